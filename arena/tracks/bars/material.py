"""A window's data, cut to its bars and made ready to trade."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.agents import house
from arena.agents.protocol import Stage
from arena.contest.methods import NEWEST_METHOD
from arena.core.models import unknown
from arena.scoring.caveats import assumptions
from arena.scoring.market_ratios import MarketRatios
from arena.sim.arrays import Floats
from arena.sim.bars import Risk, Simulator, Tape, Venue, simulate
from arena.sim.market import Market
from arena.sim.masking import anonymise, disguise, rebasing
from arena.sim.panel.timeline import Timeline, closing_times, shown
from arena.sim.treasury import FLAT_RATE, cash_rates
from arena.stats.draws import derive_seed
from arena.tracks.bars.rules import MAX_WEIGHTS, TREASURY, BarsRules

WARMUP_SHARE = 4  # of short data, one bar in this many is warm-up
_TELLING_SPAN = np.timedelta64(21, "D")  # less cannot show on which days a market is open
LARGEST = 1e30  # of prices and volumes, so that no bar can overflow


@dataclass(frozen=True)
class Material:
    """Decisions are made on each bar from `start` to the last but one. Each scores the next."""

    rules: BarsRules
    method: int
    venue: Venue
    shown: Market  # what entries see: masked, if the rules say so
    times: NDArray[np.datetime64]  # the real ones
    symbols: tuple[str, ...]  # the real names, in the order of `shown`
    start: int
    periods_per_year: float
    cash_return: Floats  # these three are for each scored bar
    market_return: Floats
    market_exposure: Floats
    seed: bytes
    briefing: str
    assumed: dict[str, str]  # for the metadata of outcomes
    timeline: Timeline  # beside `shown`
    rebased: Floats | float = 1.0  # the tape's prices over the real ones

    @property
    def decision_bars(self) -> range:
        return range(self.start, len(self.times) - 1)

    @cached_property
    def market_ratios(self) -> MarketRatios:
        return market_ratios(self.venue.tape, self.market_return)

    def simulator(self, entries: int = 1) -> Simulator:
        return Simulator(self.venue, self.rules.seeds, entries, self.start)

    def stage(self, name: str) -> Stage:
        shown = stage(name, self.shown, self.rules, self.venue.risk, self.seed, self.briefing)
        return replace(shown, timeline=self.timeline)

    def brief(self, name: str) -> house.Brief:
        """Return what the built-in agent called `name` plans from."""
        seed = derive_seed(self.seed, "built in", name)
        return house.Brief(
            self.venue.tape, self.venue.risk, self.start, self.periods_per_year, seed
        )


def prepare(
    market: Market,
    rules: BarsRules,
    seed: bytes,
    scored_from: np.datetime64 | None = None,
    briefing: str = "",
    method: int = NEWEST_METHOD,
    *,
    tables: Mapping[str, pa.Table] | None = None,
    opens_known: bool = True,
) -> Material:
    """Raise ValueError if the data has too few bars to score, or does not suit the rules."""
    scored = scored_bars(market, rules, scored_from)
    _check_size(scored, market, rules, least=2 if scored_from is None else 1)
    check_magnitudes(market)
    shown_from = _first_shown(scored, rules)
    start = scored.start - shown_from - 1
    real = market.between(shown_from, scored.stop)
    if rules.adjusted:
        real = replace(real, dividends_unknown=False)
    traded, symbols = (
        anonymise(real, derive_seed(seed, "mask")) if rules.mask else (real, real.symbols)
    )
    tape = Tape.of(traded if opens_known else replace(traded, open=None), method)
    aliases = dict(zip(symbols, traded.symbols, strict=True))
    equal = house.buy_and_hold(house.Brief(tape, Risk(), start, market.periods_per_year)).weights
    benchmark = simulate(Venue(tape), equal[start:-1, None], bar=start)
    risk = enforced(rules.risk, aliases)
    venue = Venue(tape, rules.costs, risk, execution_seed(seed), rules.capital)
    timeline, seen = Timeline.of(tables or {}, real), traded
    if rules.mask:
        seen = disguise(traded)
        timeline = timeline.masked(real.symbols, symbols, seen)
    return Material(
        rules=rules,
        method=method,
        venue=venue,
        shown=seen,
        times=real.times,
        symbols=symbols,
        start=start,
        periods_per_year=market.periods_per_year,
        cash_return=cash_return(rules.cash, real, tape, aliases)[start + 1 :],
        market_return=benchmark.returns[:, 0],
        market_exposure=benchmark.net_exposure[:, 0],
        seed=seed,
        rebased=rebasing(real, symbols) if rules.mask else 1.0,
        briefing=briefing,
        assumed=assumptions(venue, symbols, start + 1) if method > 1 else {},
        timeline=timeline,
    )


def enforced(risk: Risk, aliases: Mapping[str, str]) -> Risk:
    """Return the rules' limits, with what they deny under the names that it is traded by."""
    denied = {symbol.casefold() for symbol in risk.deny}
    return replace(risk, deny=tuple(aliases[s] for s in aliases if s.casefold() in denied))


def stage(
    name: str, shown: Market, rules: BarsRules, risk: Risk, seed: bytes, briefing: str
) -> Stage:
    """Return what the entry called `name` is shown. Its seeds say nothing of the window's."""
    derived = (derive_seed(seed, "entry", name, run) for run in range(rules.seeds))
    seeds = [int.from_bytes(each[:4], "big") for each in derived]
    deny = list(risk.deny)
    if not rules.mask:
        # The whole list, or it would give away which of them are going to be listed.
        spelling = {symbol.casefold(): symbol for symbol in deny}
        deny = [spelling.get(symbol.casefold(), symbol) for symbol in rules.risk.deny]
    return Stage(shown, seeds, asdict(risk) | {"deny": deny}, briefing)


def market_ratios(tape: Tape, market_return: Floats) -> MarketRatios:
    """Measure the last bars of a tape, which `market_return` is for."""
    returns = [tape.total_return(symbol)[-len(market_return) :] for symbol in tape.symbols]
    return MarketRatios.of(np.array(returns), market_return)


def used(market: Market, rules: BarsRules, scored_from: np.datetime64 | None = None) -> Market:
    """Return the warm-up and the scored bars, which `prepare` treats as it does the whole."""
    scored = scored_bars(market, rules, scored_from)
    _check_size(scored, market, rules, least=1)
    kept = market.between(first := _first_shown(scored, rules), scored.stop)
    if kept.periods_per_year == market.periods_per_year:
        return kept
    telling = int(np.searchsorted(market.times, kept.times[-1] - _TELLING_SPAN))
    return market.between(min(first, telling), scored.stop)


def used_tables(
    tables: Mapping[str, pa.Table],
    market: Market,
    rules: BarsRules,
    scored_from: np.datetime64 | None = None,
) -> dict[str, pa.Table]:
    """Return the features and news that some decision sees. None is made on the last bar."""
    scored = scored_bars(market, rules, scored_from)
    closes = closing_times(market.between(first := _first_shown(scored, rules), scored.stop))
    return shown(tables, market.symbols, closes[:-1], news_from=scored.start - 1 - first)


def _first_shown(scored: range, rules: BarsRules) -> int:
    return max(scored.start - max(rules.warmup, 1), 0)


def execution_seed(window_seed: bytes) -> bytes:
    return derive_seed(window_seed, "execution")


def scored_bars(
    market: Market, rules: BarsRules, scored_from: np.datetime64 | None = None
) -> range:
    """Return the bars that count. The very first never does: no decision comes before it."""
    stop = len(market.times)
    if rules.end:
        stop = int(np.searchsorted(market.times, np.datetime64(rules.end) + np.timedelta64(1, "D")))
    starts = [time for time in (scored_from, rules.start) if time is not None]
    if starts:
        first = int(np.searchsorted(market.times, np.array(starts, "M8[us]").max()))
    else:
        first = min(rules.warmup, stop // WARMUP_SHARE)
    return range(max(first, 1), stop)


def _check_size(scored: range, market: Market, rules: BarsRules, least: int) -> None:
    if len(scored) < least:
        remedy = "move `start` or `end`" if rules.start or rules.end else "give longer data"
        days = np.datetime_as_string(market.times, "D")
        span = f" ({days[0]} to {days[-1]})" if len(days) else ""
        raise ValueError(
            f"too short to score: of the data's {len(days):,} bars{span}, {len(scored)} would "
            f"count after the warm-up, and at least {least} must; {remedy}"
        )
    if rules.seeds * len(scored) * len(market.symbols) > MAX_WEIGHTS:
        raise ValueError(
            f"{rules.seeds} seeds × {len(scored):,} bars × {len(market.symbols):,} symbols is over "
            f"the limit of {MAX_WEIGHTS:,} weights an entry: use fewer seeds, or less data"
        )


def check_magnitudes(market: Market) -> None:
    for name, grid in market.grids.items():
        size = np.abs(grid)
        if (absurd := (size > LARGEST) | ((size > 0) & (size < 1 / LARGEST))).any():
            bar, column = np.argwhere(absurd)[0]
            raise ValueError(
                f"the {name} of {market.symbols[column]} at {market.times[bar].astype('M8[s]')} is "
                f"{grid[bar, column]:g}, outside {1 / LARGEST:g} to {LARGEST:g}: correct the data"
            )


def cash_return(cash: float | str, market: Market, tape: Tape, aliases: dict[str, str]) -> Floats:
    if not isinstance(cash, str):
        return cash * tape.years
    if cash in aliases:
        return tape.total_return(aliases[cash])
    if cash == TREASURY:
        # On a generated market, real rates would be an edge that anyone could look up.
        return (FLAT_RATE if market.invented_dates else cash_rates(market.times)) * tape.years
    problem = unknown("symbol", cash, list(aliases))
    raise ValueError(f'the rule `cash` is "treasury", a rate such as 0.04, or a symbol: {problem}')
