"""Steps many runs through the bars together.

An agent that has seen bar t is filled on bar t + 1. Within that bar, in order: interest and
dividends go to the holdings as they were, orders fill at the open (or else the close), and the
account is valued at the close.

Every run's bits are its own: a branch that looks at the whole batch only skips work that would
change nothing.
"""

from typing import NamedTuple

import numpy as np

from arena.sim.arrays import Floats
from arena.sim.bars.batch import batch_of
from arena.sim.bars.execution import Execution
from arena.sim.bars.history import History
from arena.sim.bars.risk import RAN_AWAY, RUINED, UNPAID_SHORT, Codes, Gate
from arena.sim.bars.state import DUST, RUIN, Flags, State, bars_with
from arena.sim.bars.trail import Trail
from arena.sim.bars.venue import Venue

RUNAWAY = 1e100
"""Only hindsight gets to such equity. The run is closed there, before its numbers overflow."""

_STRETCH_CELLS = 1 << 17  # weights that `play` takes at a time, to stay in the processor's cache


class Step(NamedTuple):
    """What one bar did to each run."""

    returns: Floats
    traded: Floats  # the value of each fill, symbols × runs
    violations: Codes  # indices into VIOLATIONS


class Simulator:
    """Runs `entries` × `seeds` accounts, each entry's seeds side by side, from the close of `bar`.

    To go back, keep `state` and assign it later. To go on another day, see `saving`.
    """

    def __init__(self, venue: Venue, seeds: int = 1, entries: int = 1, bar: int = 0) -> None:
        tape, costs, runs = venue.tape, venue.costs, seeds * entries
        self.venue, self.tape, self._halt = venue, tape, venue.risk.drawdown_halt
        self._batch = batch = batch_of(runs, len(tape.symbols))
        self._shape = (runs, len(tape.symbols))
        self.state = State.all_cash(bar, len(tape.symbols), runs, costs.delay_bars)
        self._gate = Gate(venue.risk, tape.symbols)
        self._execution = Execution(venue, batch, seeds, entries)
        self._clean = np.zeros(runs, dtype=np.int8)
        self._mark, self._dividend = batch.shared(tape.mark), batch.shared(tape.dividend)
        self._delisted = batch.shared(tape.delisted)
        self._pays, self._delists = bars_with(tape.dividend), bars_with(tape.delisted)
        self._interest = (tape.years * costs.financing_rate).tolist()
        self._borrow_fee = (tape.years * costs.borrow_rate).tolist()
        self._trail: Trail | None = None

    @property
    def state(self) -> State:
        return self._batch.outer_state(self._state)

    @state.setter
    def state(self, state: State) -> None:
        self._state, self._has_shorts = self._batch.inner_state(state), _any_short(state.units)

    @property
    def bar(self) -> int:
        return self._state.bar

    @property
    def weights(self) -> Floats:
        """Each position as a share of equity, runs × symbols."""
        return self._batch.outer(self._state.held()).T

    @property
    def done(self) -> bool:
        return self._state.bar == len(self._interest) - 1

    def follow(self, runs: slice) -> Trail:
        """Return a trail that each later step adds to, with the holdings and fills of `runs`."""
        self._trail = Trail(runs)
        return self._trail

    def step(self, targets: Floats) -> Step:
        """Take target weights, runs × symbols, and move on one bar.

        NaN leaves a position, and any order still working for it, alone.
        """
        batch, old = self._batch, self._state
        orders = batch.orders(targets)
        plain = self._gate.waves_through(batch.largest(batch.total(abs(orders))))
        traded, violations = self._advance(orders, plain, plain)
        base = old.equity if old.stopped is None else np.maximum(old.equity, RUIN)
        returns = batch.by_run((self._state.equity - old.equity) / base)
        codes = self._clean if violations is None else batch.by_run(violations)
        return Step(returns, batch.outer(traded), codes)

    def play(self, targets: Floats) -> History:
        """Take a step for each row of `targets`, bars × runs × symbols, with the same bits."""
        left = len(self._interest) - 1 - self.bar
        if targets.shape[1:] != self._shape or not 0 < len(targets) <= left:
            raise ValueError(
                f"expected targets for 1 to {left} bars × {self._shape[0]} runs × "
                f"{self._shape[1]} symbols, got the shape {targets.shape}"
            )
        size = max(1, _STRETCH_CELLS // targets[0].size)
        stretches = (targets[first : first + size] for first in range(0, len(targets), size))
        return History.joined(map(self._play_stretch, stretches))

    def _play_stretch(self, targets: Floats) -> History:
        orders = np.array(targets.transpose(0, 2, 1), np.float64, order="C")
        fills, codes = np.empty_like(orders), np.zeros(targets.shape[:2], np.int8)
        inner, state = self._batch.inner, self._state
        has_opens = self.tape.has_opens[state.bar + 1 :][: len(orders)]
        accounts, filled = [(state.equity, state.cash, state.gross)], inner(fills)
        for row, decision in enumerate(
            zip(inner(orders), *self._gate.preview(orders), strict=True)
        ):
            filled[row], violations = self._advance(*decision)
            if violations is not None:
                codes[row] = violations
            state = self._state
            accounts.append((state.equity, state.cash, state.gross))
        return History.of(
            self._batch.outer(np.array(accounts, np.float64)), fills, codes, has_opens
        )

    def _advance(
        self, orders: Floats, harmless: bool, complete: bool
    ) -> tuple[Floats, Codes | None]:
        """Trade one bar, and return the fills, and the violations if there may be any.

        `harmless` promises that the orders break no limit, and `complete` that they have no NaN.
        """
        old, batch, violations = self._state, self._batch, None
        bar, total = old.bar + 1, batch.total
        if not harmless or old.stopped is not None:
            orders, violations = self._gate.screen(orders, old)
            complete = False
        if self._has_shorts and self.tape.dividends_unknown:
            violations = _flag_shorts(old, violations)
        delayed = old.delayed
        if delayed:
            orders, delayed, complete = delayed[0], (*delayed[1:], orders), False

        cash, units = self._accrue(old, bar)
        cash, units, traded, working = self._execution.trade(
            bar, cash, units, orders, old.working, complete
        )

        values = units * self._mark[bar]
        gross = worth = total(values)
        self._has_shorts = _any_short(units)
        if self._has_shorts:
            gross = total(abs(values))
        equity = cash + worth
        self._state = new = State(
            bar, cash, units, values, gross, equity, old.peak, delayed, working, old.stopped
        )
        if self._halt or batch.least(equity) <= RUIN or batch.largest(equity) > RUNAWAY:
            violations = self._enforce(old, new, violations)
        if self._trail:
            fills = (each / np.maximum(old.equity, RUIN) for each in self._execution.last_fills())
            bought, paid = map(batch.outer, fills)
            self._trail.add(batch.outer(new.held()), bought, paid, self.tape.fill[bar])
        return traded, violations

    def _accrue(self, old: State, bar: int) -> tuple[Floats, Floats]:
        """Return cash and units after interest, dividends and the payout of what is delisted."""
        cash, units, total = old.cash, old.units, self._batch.total
        borrowing = old.gross > old.equity
        if self._batch.any(borrowing):
            cash = cash - (old.gross - old.equity) * borrowing * self._interest[bar]
        if self._has_shorts and self._borrow_fee[bar]:
            cash = cash + total(np.minimum(old.values, 0.0)) * self._borrow_fee[bar]
        if self._pays[bar]:
            cash = cash + total(units * self._dividend[bar])
        if self._delists[bar]:
            gone = self._delisted[bar]
            cash, units = cash + total(old.values * gone), np.where(gone, 0.0, units)
        return cash, units

    def _enforce(self, old: State, new: State, violations: Codes | None) -> Codes | None:
        """Stop the runs that cannot go on, and return the violations with theirs added."""
        equity = new.equity
        if self._batch.any(equity <= RUIN):
            violations = _with(violations, (equity <= RUIN) & (old.equity > 0), RUINED)
            _wipe_out(new, equity <= RUIN)
        if self._batch.any(equity > RUNAWAY):
            violations = _with(violations, equity > RUNAWAY, RAN_AWAY)
            _stop(new, equity > RUNAWAY)
        if self._halt is not None:
            new.peak = np.maximum(old.peak, equity)
            _stop(new, equity < (1 - self._halt) * new.peak)
        return violations


def simulate(venue: Venue, targets: Floats, seeds: int = 1, bar: int = 0) -> History:
    """Play `targets` from cash at `bar`. Each entry has `seeds` runs side by side."""
    return Simulator(venue, seeds, targets.shape[1] // seeds, bar).play(targets)


def _any_short(units: Floats) -> bool:
    return units.item(units.argmin()) < 0  # several times quicker than `min`


def _with(violations: Codes | None, runs: Flags, code: int) -> Codes:
    return np.where(runs, np.int8(code), 0 if violations is None else violations)


def _flag_shorts(old: State, violations: Codes | None) -> Codes:
    """Mark the runs that would owe any dividend of this bar, unless they broke a rule besides."""
    short = old.gross - (old.equity - old.cash) > DUST * np.maximum(old.equity, RUIN)
    return _with(
        violations, short if violations is None else short & (violations == 0), UNPAID_SHORT
    )


def _wipe_out(new: State, ruined: Flags) -> None:
    """Close the ruined runs at nothing: a run cannot lose more than it has."""
    new.cash, new.units, new.values, new.gross, new.equity = (
        np.where(ruined, 0.0, part)
        for part in (new.cash, new.units, new.values, new.gross, new.equity)
    )
    _stop(new, ruined)


def _stop(new: State, runs: Flags) -> None:
    """Turn the outstanding orders of `runs` into orders to close, as the gate will all others."""
    if np.any(runs):
        new.stopped = runs if new.stopped is None else runs | new.stopped
        new.delayed = tuple(np.where(runs, 0.0, orders) for orders in new.delayed)
