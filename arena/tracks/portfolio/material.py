"""A market cut to one period, with its rebalancing days."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.contest.methods import NEWEST_METHOD
from arena.scoring.caveats import assumptions
from arena.sim.bars import Costs, Simulator, State, Tape, Venue
from arena.sim.market import Market
from arena.sim.masking import anonymise, disguise, rebasing
from arena.sim.panel import regimes
from arena.sim.panel.classes import RISK_FREE, YEAR, benchmark, classes_of, flagships
from arena.sim.panel.known import Document, Known
from arena.sim.panel.multiasset import CLASSES
from arena.sim.panel.timeline import Cursor, Timeline, closing_times, shown
from arena.sim.treasury import cash_rates
from arena.stats import ordered_sum
from arena.stats.arrays import Floats
from arena.stats.draws import derive_seed
from arena.tracks.portfolio.rules import MIN_RETURNS, PortfolioRules
from arena.tracks.portfolio.snapshot import Snapshot

HISTORY = 260  # bars of closes in a snapshot
MAX_SYMBOLS = 1_000
_LONGEST_CLOSURE = np.timedelta64(7, "D")
_LEAST_COVERAGE = 0.7  # of a period's weekdays


@dataclass(frozen=True)
class Material:
    """Bars count from `rebalances[0]`. A rebalance is decided before its bar, and fills on it."""

    rules: PortfolioRules
    times: NDArray[np.datetime64]  # the real ones
    symbols: tuple[str, ...]  # the real names, in the order of `shown`
    classes: tuple[str, ...]
    shown: Market  # masked, if the rules say so
    tape: Tape
    returns: Floats
    cash_return: Floats  # for each bar
    riskless: Floats  # what the flagship of cash earned, or else `cash_return`
    trend: Floats
    regimes: Sequence[str]
    rebalances: Sequence[int]
    known: Known
    seed: bytes
    briefing: str
    assumed: dict[str, str]  # for the metadata of outcomes
    method: int
    timeline: Timeline  # a league's features and news
    rebased: Floats | float = 1.0  # the tape's prices over the real ones

    def on_offer(self, bar: int) -> NDArray[np.intp]:
        """Return the symbols that were listed all through the lookback before `bar`."""
        lookback = slice(max(bar - 1 - self.rules.lookback, 0), bar)
        return np.flatnonzero((self.tape.listed[lookback] & ~self.tape.dormant[lookback]).all(0))

    def free_share(self, state: State) -> Floats:
        """Return the share of each run's equity that is not frozen in a dormant symbol."""
        return 1 - ordered_sum(state.weights * self.tape.dormant[state.bar], axis=1)

    def trailing(self, bar: int) -> Floats:
        return self.returns[max(bar - self.rules.lookback, 1) : bar, self.on_offer(bar)]

    def snapshot(self, bar: int) -> Snapshot:
        columns, shown = self.on_offer(bar), self.shown.between(max(bar - HISTORY, 0), bar)
        symbols = tuple(shown.symbols[column] for column in columns)
        return Snapshot(
            rules=self.rules,
            bar=bar,
            time=shown.times[-1].item().replace(tzinfo=UTC),
            columns=columns,
            symbols=symbols,
            classes=tuple(self.classes[column] for column in columns),
            shown=shown,
            features=self.timeline.features,
            bars=len(self.times),
            prices=self.tape.mark[bar - 1, columns],
            returns=self.trailing(bar),
            trend=self.trend[bar - 1],
            macro=self.known.macro_before(self.times[bar]) | self._market_wide.get(bar, {}),
            news=self.known.documents_before(self.times[bar], symbols) or self._news(bar, symbols),
            briefing=self.briefing,
        )

    @cached_property
    def _market_wide(self) -> dict[int, dict[str, float]]:
        """Return the features of the market as a whole at each rebalance, unless it is masked."""
        if self.rules.mask or not (names := self.timeline.features.market_wide()):
            return {}
        cursor = Cursor(self.timeline.features, names)
        latest = {bar: cursor.advance(bar - 1)[:, 0].tolist() for bar in self.rebalances}
        return {
            bar: {name: value for name, value in zip(names, values, strict=True) if value == value}
            for bar, values in latest.items()
        }

    def _news(self, bar: int, symbols: Sequence[str]) -> list[Document]:
        """Return what came since the rebalance before, or in the first lookback, newest first."""
        earlier = [each for each in self.rebalances if each < bar]
        since = earlier[-1] if earlier else max(bar - self.rules.lookback, 0)
        items = () if self.rules.mask else self.timeline.news.between(since, bar)
        wanted = {"", *symbols}
        return [Document(*item) for item in reversed(items) if item.symbol in wanted]

    def simulator(self, runs: int = 1) -> Simulator:
        """Return accounts that hold equal weights at the last close before the period."""
        first, rules = self.rebalances[0], self.rules
        costs = Costs(fee_bps=rules.slippage_bps + rules.commission_bps)
        simulator = Simulator(Venue(self.tape, costs), entries=runs, bar=first - 1)
        offered = self.on_offer(first)
        values, units = np.zeros((2, len(self.symbols), runs))
        values[offered] = 1 / len(offered)
        units[offered] = values[offered] / self.tape.mark[first - 1, offered, None]
        gross = ordered_sum(values, axis=0)
        simulator.state = replace(
            simulator.state, cash=1 - gross, units=units, values=values, gross=gross
        )
        return simulator

    def no_orders(self, runs: int = 1) -> Floats:
        return np.full((runs, len(self.symbols)), np.nan)


def prepare(
    market: Market,
    rules: PortfolioRules,
    seed: bytes,
    scored_from: np.datetime64 | None = None,
    briefing: str = "",
    known: Known | None = None,
    method: int = NEWEST_METHOD,
    tables: Mapping[str, pa.Table] | None = None,
) -> Material:
    """Raise ValueError if the class map or the data does not suit the rules."""
    classes, real = _classes(market, rules), used(market, rules, scored_from)
    first = scored_bars(real, rules, scored_from).start
    traded, symbols = real, real.symbols
    if rules.mask:
        traded, symbols = anonymise(real, derive_seed(seed, "mask"))
    tape = Tape.of(traded, method)
    flagship = tape.mark[:, symbols.index(benchmark(classes))]
    priced = flagship > 0
    trend = np.full((len(flagship), 4), np.nan)
    trend[priced] = np.column_stack([flagship[priced], *regimes.measures(flagship[priced])])
    flat = method == 1 or market.invented_dates
    cash_return = (np.full(len(flagship), RISK_FREE) if flat else cash_rates(real.times)) / YEAR
    timeline = Timeline.of(tables or {}, real)
    disguised = disguise(traded) if rules.mask else traded
    material = Material(
        rules=rules,
        times=real.times,
        symbols=symbols,
        classes=tuple(classes[symbol] for symbol in symbols),
        shown=disguised,
        tape=tape,
        returns=np.column_stack([tape.total_return(symbol) for symbol in tape.symbols]),
        cash_return=cash_return,
        riskless=_riskless(tape, symbols, flagships(classes).get("cash"), cash_return),
        trend=trend,
        regimes=regimes.regimes(trend[:, 0]),
        rebalances=_rebalances(real.times, first, rules.rebalance),
        known=known if known and not rules.mask else Known(),
        seed=seed,
        rebased=rebasing(real, symbols) if rules.mask else 1.0,
        briefing=briefing,
        assumed=assumptions(Venue(tape), symbols, first) if method > 1 else {},
        method=method,
        timeline=timeline.masked(real.symbols, symbols, disguised) if rules.mask else timeline,
    )
    for bar in material.rebalances:
        _check_estimable(material, bar)
    return material


def used(market: Market, rules: PortfolioRules, scored_from: np.datetime64 | None = None) -> Market:
    """Return the days and fields that `prepare` takes."""
    market = trading_days(market, _classes(market, rules))
    scored = scored_bars(market, rules, scored_from)
    return market.between(max(scored.start - HISTORY, 0), scored.stop)


def used_tables(
    tables: Mapping[str, pa.Table],
    market: Market,
    rules: PortfolioRules,
    scored_from: np.datetime64 | None = None,
) -> dict[str, pa.Table]:
    """Return the features and news that some rebalance sees."""
    market = used(market, rules, scored_from)
    first = scored_bars(market, rules, scored_from).start
    last = _rebalances(market.times, first, rules.rebalance)[-1]
    closes = closing_times(market)[:last]
    return shown(tables, market.symbols, closes, news_from=max(first - rules.lookback, 0))


def trading_days(market: Market, classes: dict[str, str]) -> Market:
    """Drop the days on which only crypto trades, which folds its moves into the next day's."""
    if not 240 <= market.periods_per_year <= 366:
        raise ValueError(
            f"portfolios need daily bars, and the data has {market.periods_per_year:g} a year"
        )
    if len(market.symbols) > MAX_SYMBOLS:
        raise ValueError(f"the data has over {MAX_SYMBOLS:,} symbols: keep fewer")
    days = np.is_busday(market.times.astype("M8[D]"))
    if others := [i for i, name in enumerate(classes.values()) if name != "cryptocurrency"]:
        days &= ~np.isnan(market.close[:, others]).all(1)
    grids = {name: grid[days] for name, grid in market.grids.items()}
    return market.with_bars(market.times[days], grids)


def scored_bars(
    market: Market, rules: PortfolioRules, scored_from: np.datetime64 | None = None
) -> range:
    """Return the bars that count, or raise ValueError if the data does not cover them."""
    if rules.start and rules.end and rules.end < rules.start:
        raise ValueError(f"the end, {rules.end}, is before the start, {rules.start}: swap them")
    days, first, stop = market.times.astype("M8[D]"), rules.lookback + 1, len(market.times)
    if starts := [time for time in (scored_from, rules.start) if time is not None]:
        first = int(np.searchsorted(market.times, np.array(starts, "M8[us]").max()))
    if rules.end:
        stop = int(np.searchsorted(days, np.datetime64(rules.end), "right"))
    if MIN_RETURNS < first < stop:
        start, end = days[first], days[stop - 1]
        if scored_from is None:
            start, end = np.datetime64(rules.start or start), np.datetime64(rules.end or end)
        reaches = max(days[first] - start, end - days[stop - 1]) <= _LONGEST_CLOSURE
        weekdays = np.busday_count(start, end + np.timedelta64(1, "D"))
        if reaches and stop - first >= _LEAST_COVERAGE * weekdays:
            return range(first, stop)
    raise ValueError(
        f"the data ({days[0]} to {days[-1]}, {len(days):,} trading days) does not cover "
        f"{rules.start or 'a lookback and a period'}{f' to {rules.end}' if rules.end else ''} with "
        f"{MIN_RETURNS + 1} days of history before: give longer data, or choose other dates"
    )


def _classes(market: Market, rules: PortfolioRules) -> dict[str, str]:
    return classes_of((CLASSES | rules.classes).items(), market.symbols)


def _riskless(tape: Tape, symbols: Sequence[str], cash: str | None, otherwise: Floats) -> Floats:
    if cash is None:
        return otherwise
    column = symbols.index(cash)
    quoted = tape.listed[:, column] & ~tape.dormant[:, column]
    return np.where(quoted, tape.total_return(tape.symbols[column]), otherwise)


def _rebalances(times: NDArray[np.datetime64], first: int, frequency: str) -> list[int]:
    """Return the first bar, and the first of each later month, quarter, or week from Friday."""
    days, months = (times[first:].astype(unit).astype(np.int64) for unit in ("M8[D]", "M8[M]"))
    weeks = (days - 1) // 7  # day 1 was a Friday
    spans = {"weekly": weeks, "monthly": months, "quarterly": months // 3}
    return [first, *(first + 1 + np.flatnonzero(np.diff(spans[frequency]))).tolist()]


def _check_estimable(material: Material, bar: int) -> None:
    day, returns = material.times[bar].astype("M8[D]"), material.trailing(bar)
    if not returns.size:
        raise ValueError(f"no symbol has prices all through the lookback before {day}: start later")
    if len(flat := material.on_offer(bar)[np.ptp(returns, axis=0) == 0]):
        raise ValueError(
            f"the covariance before {day} is singular: the returns of {material.symbols[flat[0]]} "
            f"do not vary over {len(returns)} days. Leave it out, or give its total-return prices"
        )
