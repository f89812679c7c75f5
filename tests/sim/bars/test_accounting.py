"""The simulator against a slow, obvious one: a single run, symbol by symbol, in plain Python."""

from dataclasses import replace
from math import inf, isinf, isnan, nan, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.core import tables
from arena.sim import bars as sim
from arena.sim.bars import (
    PROFILES,
    VIOLATIONS,
    Costs,
    History,
    Risk,
    Simulator,
    Tape,
    Venue,
    simulate,
)
from arena.sim.synthetic import synthetic_market
from tests.sim.bars.markets import market_of, play


class SlowAccount:
    def __init__(self, market, costs, risk, capital, method):
        self.method, self.ended = method, set()
        self.market, self.costs, self.risk, self.capital = market, costs, risk, capital
        self.symbols = range(len(market.symbols))
        self.cash = self.equity = self.peak = 1.0
        self.shares = [0.0 for _ in self.symbols]
        self.prices = [0.0 for _ in self.symbols]
        self.priced_at = [0 for _ in self.symbols]
        self.working, self.queue = {}, [{} for _ in range(costs.delay_bars)]
        self.halted = self.ruined = False
        self.mark(0)
        self.delist(0)

    def get(self, field, bar, s):
        grid = getattr(self.market, field)
        return nan if grid is None or s in self.ended else float(grid[bar, s])

    def mark(self, bar):
        for s in self.symbols:
            close, opening = self.get("close", bar, s), self.get("open", bar, s)
            if not isnan(close) or opening > 0:
                self.prices[s] = opening if isnan(close) else max(close, 0)
                self.priced_at[s] = bar

    def delist(self, bar):
        for s in self.symbols:
            if not isnan(final := self.get("delisting_return", bar, s)):
                self.prices[s] *= 1 + final
                self.ended.add(s)

    def violation(self, orders):
        before = {s: self.shares[s] * self.prices[s] / self.equity for s in self.symbols}
        for outstanding in (self.working, *self.queue):
            before |= outstanding
        after, cap = before | orders, self.risk.max_position or inf
        if any(map(isinf, orders.values())):
            return "non_finite_weight"
        if any(self.market.symbols[s] in self.risk.deny and w for s, w in orders.items()):
            return "denied_symbol"
        if any(abs(w) > max(cap, abs(before[s])) + 1e-9 for s, w in orders.items()):
            return "position_cap"
        limit = max(self.risk.max_leverage, sum(map(abs, before.values())))
        if sum(map(abs, after.values())) > limit + 1e-9:
            return "leverage"
        return "drawdown_halt" if self.halted and any(orders.values()) else ""

    def accrue(self, bar):
        times, day = self.market.times, np.timedelta64(1, "D")
        gross = sum(abs(n * price) for n, price in zip(self.shares, self.prices, strict=True))
        years = (times[bar] - times[bar - 1]) / day / 365.25
        self.cash -= max(gross - self.equity, 0) * self.costs.financing_rate * years
        for s in self.symbols:
            self.cash += min(self.shares[s], 0) * self.prices[s] * self.costs.borrow_rate * years
            if not isnan(dividend := self.get("dividend", bar, s)):
                self.cash += self.shares[s] * dividend
            quiet = isnan(self.get("close", bar, s)) and not self.get("open", bar, s) > 0
            last = self.priced_at[s]
            dormant = quiet and bar - last >= 5 and times[bar] - times[last] >= 30 * day
            if s in self.ended or (dormant and self.method == 1):
                self.cash += self.shares[s] * self.prices[s]
                self.shares[s] = 0.0

    def is_idle(self, bar, s):
        volumes = [self.get("volume", each, s) for each in range(bar + 1)]
        return volumes[-1] == 0 and any(volume > 0 for volume in volumes)

    def fill(self, bar):
        opens = {s: price for s in self.symbols if (price := self.get("open", bar, s)) > 0}
        if not opens:
            self.mark(bar)
        equity = self.cash + sum(
            self.shares[s] * opens.get(s, self.prices[s]) for s in self.symbols
        )
        equity = max(equity, 1e-12)
        prices = {s: opens.get(s, self.get("close", bar, s)) for s in self.symbols}
        halted = {s for s in self.symbols if not prices[s] > 0 or self.is_idle(bar, s)}
        held = [abs(self.shares[s]) * opens.get(s, self.prices[s]) / equity for s in self.symbols]
        moving = [s for s in self.working if s not in halted]
        asked = sum(abs(self.working[s]) for s in moving)
        room = max(self.risk.max_leverage - sum(held), 0) + sum(held[s] for s in moving)
        if self.method > 1 and any(held[s] for s in halted) and asked > room + 1e-9:
            self.working |= {s: self.working[s] * room / asked for s in moving}
        for s in moving:
            weight, price, volume = self.working[s], prices[s], self.get("volume", bar, s)
            depth = price * volume / self.capital if volume > 0 else equity
            wanted = weight * equity - self.shares[s] * price
            most = (self.costs.max_participation or inf) * depth
            value = max(-most, min(wanted, most))
            basis_points = self.costs.fee_bps
            if volume > 0 or self.method == 1:
                basis_points += self.costs.impact_bps * sqrt(abs(value) / depth)
            self.cash -= value + abs(value) * basis_points / 10_000
            self.shares[s] += value / price
            if value == wanted:
                del self.working[s]

    def step(self, bar, decision):
        if self.ruined:
            return 0.0, ""
        orders = {s: weight for s, weight in enumerate(decision) if not isnan(weight)}
        violation = self.violation(orders)
        if self.halted:
            self.queue = [dict.fromkeys(self.symbols, 0.0) for _ in range(len(self.queue) + 1)]
        else:
            self.queue.append({} if violation else orders)
        self.working |= self.queue.pop(0)
        self.accrue(bar)
        self.fill(bar)
        self.mark(bar)
        self.delist(bar)
        before = self.equity
        self.equity = self.cash + sum(self.shares[s] * self.prices[s] for s in self.symbols)
        if self.equity <= 1e-12:
            self.ruined = True
            return -1.0, "ruin"
        self.peak = max(self.peak, self.equity)
        if self.equity < (1 - (self.risk.drawdown_halt or inf)) * self.peak:
            self.halted, self.queue = True, [dict.fromkeys(self.symbols, 0.0) for _ in self.queue]
        return self.equity / before - 1, violation


COSTS = st.builds(
    Costs,
    fee_bps=st.sampled_from([0, 10]),
    impact_bps=st.sampled_from([0, 150]),
    financing_rate=st.sampled_from([0, 0.2]),
    borrow_rate=st.sampled_from([0, 0.1]),
    max_participation=st.sampled_from([None, 0.3]),
    delay_bars=st.sampled_from([0, 0, 2]),
)
RISKS = st.just(Risk()) | st.builds(
    Risk,
    max_leverage=st.sampled_from([1, 5]),
    max_position=st.sampled_from([None, 0.7]),
    deny=st.sampled_from([(), (), ("B",)]),
    drawdown_halt=st.sampled_from([None, 0.15]),
)


@st.composite
def contests(draw, runs=1):
    """Return a market with every kind of hole in it, and decisions × runs × symbols."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = symbols, bars = draw(st.integers(1, 4)), draw(st.sampled_from([2, 12, 24]))

    def spoilt(grid, *values):
        chance = draw(st.sampled_from([0, 0.1, 0.6]))
        odd = random.choice(values, grid.shape, p=[0.9, *[0.1 / len(values[1:])] * len(values[1:])])
        return np.where(random.random(grid.shape) < chance, odd, grid)

    def perhaps(grid):
        return grid if draw(st.booleans()) else None

    close = 50 * np.cumprod(random.uniform(0.8, 1.25, shape), axis=1)
    suspended = draw(st.integers(0, bars))
    close[0, suspended : suspended + draw(st.sampled_from([0, 4, 5, 8]))] = nan
    market = market_of(
        spoilt(close, nan, 0, -3),
        hours=draw(st.sampled_from([1, 24, 240])),
        open=perhaps(spoilt(close * random.uniform(0.9, 1.1, shape), nan, 0)),
        volume=perhaps(spoilt(random.uniform(1e3, 1e5, shape), 0, nan)),
        dividend=perhaps(spoilt(random.random(shape), nan, 0)),
        delisting_return=perhaps(random.choice([nan, -1, -0.3], shape, p=[0.94, 0.02, 0.04])),
    )
    size = draw(st.sampled_from([0.4, 1.5]))
    return market, spoilt(random.uniform(-size, size, (bars - 1, runs, symbols)), nan, 0, inf)


@settings(max_examples=200)
@given(contests(), COSTS, RISKS, st.sampled_from([1, 2, 2]))
def test_returns_and_violations_match_the_slow_simulator(contest, costs, risk, method):
    market, targets = contest
    if method == 1:
        market = replace(market, delisting_return=None)
    slow = SlowAccount(market, costs, risk, 1e6, method)
    expected = [slow.step(bar, row.tolist()) for bar, row in enumerate(targets[:, 0], 1)]
    history = play(market, targets[:, 0], costs, risk, method=method)
    assert [VIOLATIONS[code] for code in history.violations[:, 0]] == [v for _, v in expected]
    assert history.returns[:, 0] == pytest.approx([r for r, _ in expected], rel=1e-8, abs=1e-10)


@settings(max_examples=60)
@given(contests(runs=3), COSTS, RISKS, st.booleans())
def test_a_run_has_the_same_bits_alone_and_in_a_batch(contest, costs, risk, everything):
    market, targets = contest
    if everything:
        costs = Costs(**vars(costs) | {"slippage_bps": 5, "noise": True, "turnover_rate": 0.01})
    venue = Venue(Tape.of(market), costs, risk)
    together = simulate(venue, targets)
    for run in range(3):
        for name, alone in vars(simulate(venue, targets[:, run : run + 1])).items():
            assert np.isfinite(alone).all()
            assert np.array_equal(alone[:, 0], getattr(together, name)[:, run]), name


@given(contests(), COSTS, st.integers(2, 24))
def test_later_bars_change_nothing_before_them(contest, costs, bars):
    market, targets = contest
    whole = play(market, targets[:, 0], costs)
    early = play(market.between(0, bars), targets[: bars - 1, 0], costs)
    for name, values in vars(early).items():
        assert np.array_equal(values, getattr(whole, name)[: bars - 1]), name


@settings(max_examples=60)
@given(contests(runs=4), COSTS, RISKS, st.booleans())
def test_accounts_saved_after_every_bar_go_on_with_the_same_bits(contest, costs, risk, noise):
    market, targets = contest
    market = replace(market, dividends_unknown=True)

    def venue(tape):
        return Venue(tape, replace(costs, slippage_bps=5, noise=noise), risk, b"seed")

    whole = simulate(venue(Tape.of(market)), targets, seeds=2)
    saved = sim.save(Simulator(venue(Tape.of(market.between(0, 1))), seeds=2, entries=2))
    for row in range(len(targets)):
        simulator = sim.resume(saved, market.between(row + 1, row + 2), venue, seeds=2)
        for name, values in vars(simulator.play(targets[row : row + 1])).items():
            assert np.array_equal(values[0], getattr(whole, name)[row]), name
        saved = sim.save(simulator)
    assert tables.from_parquet(tables.to_parquet(saved)).equals(saved)


def test_saved_accounts_take_new_entries_and_symbols_but_no_earlier_bars():
    market = market_of([[10, 10, 11, 22], [nan, nan, 5, 4]])
    only_a = market_of([[10, 10]])
    simulator = Simulator(Venue(Tape.of(only_a)))
    simulator.step(np.ones((1, 1)))
    saved = sim.save(simulator)
    simulator = sim.resume(saved, market.between(2, 4), Venue, joining=1)
    history = simulator.play(np.array([[[nan, nan], [0, 1]]] * 2))
    assert history.returns == pytest.approx(np.array([[0.1, 0], [1, -0.2]]))
    with pytest.raises(ValueError, match="only later bars"):
        sim.resume(saved, market.between(1, 4), Venue)


@settings(max_examples=60)
@given(st.sampled_from([1, 3]).flatmap(contests), COSTS, RISKS, st.booleans())
def test_playing_gives_the_bits_of_stepping(contest, costs, risk, holding):
    market, targets = contest
    if holding:
        targets[1::2, 0] = nan
    venue = Venue(Tape.of(replace(market, dividends_unknown=True)), costs, risk)
    player, stepper = (Simulator(venue, entries=targets.shape[1]) for _ in range(2))
    history, steps = player.play(targets), list(map(stepper.step, targets))
    assert np.array_equal(history.returns, [step.returns for step in steps])
    assert np.array_equal(history.violations, [step.violations for step in steps])
    assert sim.save(player).equals(sim.save(stepper))
    with pytest.raises(ValueError, match="expected targets"):
        player.play(targets[:1])


def test_a_wide_market_has_the_same_bits_alone_in_a_batch_and_in_stretches():
    venue = Venue(Tape.of(synthetic_market(b"", 300, 501)), PROFILES["typical"])
    targets = np.random.default_rng(0).uniform(-1, 1, (500, 2, 300)) / 300
    together, simulator = simulate(venue, targets), Simulator(venue)
    alone = History.joined(map(simulator.play, np.array_split(targets[:, :1], 7)))
    for name, values in vars(alone).items():
        assert np.array_equal(values[:, 0], getattr(together, name)[:, 0]), name
