"""From the simulator's outcomes to records: join windows, average seeds, find the edge."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from math import inf
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.scoring import gates
from arena.scoring.field import Competitor, Field
from arena.scoring.market_ratios import MarketRatios, goes_quiet, times_the_index
from arena.scoring.records import Conduct, Performance, Record
from arena.sim.buffers import to_arrow, whole
from arena.stats import ordered_mean, ordered_sum
from arena.stats.arrays import Floats, map_rows
from arena.stats.summary import slope

FOLD_BARS = 126
MAX_FOLDS = 3
MIN_FITTED_BARS = 10  # on fewer, a fitted beta is mostly noise, and leaves little or no edge
_SHORT_ROWS = 1_000  # of an outcome that takes longer to reach than to read

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Window:
    """A window's calendar, which is the same for everyone in it."""

    times: NDArray[np.int64]  # µs, which compare far faster than datetime64
    periods_per_year: float
    generated: bool
    market: MarketRatios


@dataclass(frozen=True)
class Part:
    """One window of one competitor's record."""

    window: Window
    counted: Mask  # the bars that no earlier window covered
    outcome: pa.Table | None  # None if it was skipped or failed

    def grid(self, name: str) -> Floats:
        """Return a column as seeds × counted bars. A window with no outcome earns zero."""
        if self.outcome is None:
            return np.zeros((1, np.count_nonzero(self.counted)))
        grid = _column(self.outcome, name).reshape(-1, len(self.counted))
        return grid if self.counted.all() else grid[:, self.counted]


def record_parts(field: Field) -> Iterator[tuple[Competitor, list[Part]]]:
    """Yield each competitor with the parts of its record, oldest window first."""
    windows: dict[str, Window] = {}
    for competitor in field.competitors:
        for name, outcome in competitor.outcomes.items():
            if name not in windows and outcome.num_rows:
                windows[name] = _window(outcome, name in field.generated)
    counted = cache(lambda names: list(_counted(names, windows)))
    for who in field.competitors:
        outcome = who.outcomes.get
        yield who, [Part(windows[name], bars, outcome(name)) for name, bars in counted(who.windows)]


def new_bars(window: Window, earlier: Sequence[Window]) -> Mask:
    """Mark the bars that lie outside every earlier window's span.

    The first window decides a bar, even if the entrant skipped it, so no entrant can choose among
    its results. Spans are compared, so the same days at another hour or frequency are not new.
    """
    new = np.ones(len(window.times), dtype=bool)
    for other in earlier:
        if not (window.generated or other.generated or other.times[-1] < window.times[0]):
            new &= (window.times < other.times[0]) | (window.times > other.times[-1])
    return new


def average_seeds(grids: Sequence[Floats]) -> Floats:
    """Join windows of seeds × bars into one series. Seeds replay the same bars, so add none."""
    return np.concatenate([ordered_mean(grid, axis=0) for grid in grids])


def cash_charge(cash_return: Floats, net_exposure: Floats) -> Floats:
    """Return what the money that is net long would have earned in cash."""
    return cash_return * np.maximum(net_exposure, 0)


def market_beta(excess: Floats, market: Floats) -> float:
    """Return how much of the market a record carries. Owning it is not skill."""
    return slope(excess, market)


def folds(bars: int) -> list[slice]:
    """Cut a record into consecutive parts whose lengths differ by one bar at most."""
    count = min(max(bars // FOLD_BARS, 1), MAX_FOLDS)
    size, extra = divmod(bars, count)
    starts = [index * size + min(index, extra) for index in range(count + 1)]
    return list(map(slice, starts, starts[1:]))


def record_of(
    competitor: Competitor,
    parts: Sequence[Part],
    field: Field,
    min_fitted_bars: int = MIN_FITTED_BARS,
) -> Record:
    """Gather what the gates read. A fault counts even on a bar whose return does not."""
    faults: set[str] = set(competitor.failures)
    if competitor.outcomes and (rows := _together(competitor.outcomes.values())).num_rows:
        if rows["violation"].null_count < rows.num_rows:
            faults.update(filter(None, rows["violation"].unique().to_pylist()))
        if gates.is_ruined(_column(rows, "return")):
            faults.add("ruin")
    if not field.tradable:
        faults.add("untradable")
    trials = gates.entry_trials(shared_trials(field), competitor.declared_trials)
    performance = _performance(parts, min_fitted_bars) if competitor.outcomes and parts else None
    incomplete = bool(competitor.failures) and any(part.outcome is None for part in parts)
    return Record(
        competitor.name, competitor.role, trials, performance, frozenset(faults), incomplete
    )


def shared_trials(field: Field) -> int:
    """Return the N that a field shares. House agents are not trials."""
    entrants = sum(competitor.role == "entrant" for competitor in field.competitors)
    return gates.field_trials(max(field.commitments, entrants), field.evidence, field.pooled)


def looks(field: Field) -> int:
    """Return what multiplies N. Standings with no end are tested again after every window."""
    return gates.ENDLESS_LOOKS if field.pooled and not field.fixed_end else 1


def conduct_of(parts: Sequence[Part], performance: Performance) -> Conduct:
    """Gather what the diagnostics read. Decay is measured over windows, or one window's folds."""
    joined = _joined(parts)
    played = [part for part in joined if part.outcome is not None]
    by_window = [part for part in parts if part.outcome is not None]
    returns = [part.grid("return") for part in by_window]
    confidences: list[float | None] = [None] * sum(map(len, returns))
    errors = [np.empty(0)]
    if any(not np.isnan(part.grid("confidence")).all() for part in played):
        stated = [np.clip(part.grid("confidence"), 0, 1) for part in by_window]
        errors = [(said - (run > 0)).ravel() for said, run in zip(stated, returns, strict=True)]
        confidences = map_rows(_stated_means, [run for grid in stated for run in grid])
    missed = np.concatenate(errors)
    edge, ends = performance.edge, np.cumsum([np.count_nonzero(part.counted) for part in parts])
    traded = average_seeds([part.grid("turnover") for part in joined])
    return Conduct(
        runs=[run for grid in returns for run in grid],
        confidences=confidences,
        forecast_errors=missed[~np.isnan(missed)],
        stretches=np.split(edge, ends[:-1]) if parts[1:] else [edge[f] for f in folds(len(edge))],
        orders=sum(int(part.grid("orders").sum()) for part in played),
        cost=sum(float(np.nansum(part.grid("cost"))) for part in played),
        traded=float(traded.mean()) * performance.periods_per_year,
    )


def _stated_means(runs: Floats) -> list[float | None]:
    sums, counts = np.nansum(runs, axis=1).tolist(), (~np.isnan(runs)).sum(axis=1).tolist()
    return [total / count if count else None for total, count in zip(sums, counts, strict=True)]


def _counted(names: Sequence[str], windows: Mapping[str, Window]) -> Iterator[tuple[str, Mask]]:
    earlier: list[Window] = []
    latest = -inf  # the end of all that are earlier
    for name in filter(windows.__contains__, names):
        window = windows[name]
        counted = new_bars(window, earlier if window.times[0] <= latest else ())
        if not window.generated:
            earlier.append(window)
            latest = max(latest, window.times[-1])
        if counted.any():
            yield name, counted


def _joined(parts: Sequence[Part]) -> list[Part]:
    """Make one part of each stretch of short ones with equal seeds: every bar keeps its bits."""

    def seeds(part: Part) -> int | None:
        rows = 0 if part.outcome is None else part.outcome.num_rows
        return rows // len(part.counted) if rows <= _SHORT_ROWS else None

    joined = []
    for count, group in groupby(parts, seeds):
        alike = list(group)
        joined += alike if count is None or len(alike) == 1 else [_as_one(alike, count)]
    return joined


def _as_one(parts: Sequence[Part], seeds: int) -> Part:
    times = np.concatenate([part.window.times for part in parts])
    counted, outcome = np.concatenate([part.counted for part in parts]), None
    if seeds:
        bars = np.array([len(part.counted) for part in parts])
        before = np.repeat(np.cumsum(bars) - bars, bars)
        first_seed = np.arange(len(times)) + (seeds - 1) * before
        rows = first_seed + np.arange(seeds)[:, None] * np.repeat(bars, bars)
        outcome = _together(part.outcome for part in parts).take(to_arrow(rows.ravel()))
    return Part(replace(parts[0].window, times=times), counted, outcome)


def _together(outcomes: Iterable[pa.Table]) -> pa.Table:
    """Two methods' outcomes may differ in their columns."""
    return pa.concat_tables(list(outcomes), promote_options="default")


def _performance(windows: Sequence[Part], min_fitted_bars: int) -> Performance:
    parts = _joined(windows)
    returns, excess, market = [], [], []
    for part in parts:
        cash = part.grid("cash_return")
        returns.append(part.grid("return"))
        excess.append(returns[-1] - cash_charge(cash, part.grid("net_exposure")))
        market.append(part.grid("market_return") - cash_charge(cash, part.grid("market_exposure")))
    # One beta for the whole record: a short window alone would give none worth having.
    played = [index for index, part in enumerate(parts) if part.outcome is not None] or [0]
    fitted = [average_seeds([grids[i] for i in played]) for grids in (excess, market)]
    if len(fitted[0]) >= min_fitted_bars:
        beta = market_beta(*fitted)
    else:
        beta = float(ordered_mean(average_seeds([parts[i].grid("net_exposure") for i in played])))
    edges = [own - beta * index for own, index in zip(excess, market, strict=True)]
    by_seed, held = _by_seed(edges), _by_seed([part.grid("gross_exposure") for part in parts])
    cuts = folds(by_seed.shape[1])
    cells = [cell for cut in cuts for cell in by_seed[:, cut][held[:, cut].any(1)]]
    edge = average_seeds(edges)
    # An order that fills at a close is a trade on that bar, and is held only through the next.
    staked = np.maximum(held, _by_seed([part.grid("turnover") for part in parts]))
    in_play = (staked >= gates.MIN_POSITION).any(0)
    return Performance(
        returns=average_seeds(returns),
        edge=edge,
        cells=cells,
        periods_per_year=_periods_per_year(windows),
        idle_cells=len(cuts) * len(by_seed) - len(cells),
        market_beta=beta,
        market=_market_ratios(windows, parts, edge, average_seeds(market)),
        bars_in_play=len(edge) - int(in_play.argmax()) if in_play.any() else 0,
    )


def _market_ratios(
    windows: Sequence[Part], parts: Sequence[Part], edge: Floats, market: Floats
) -> MarketRatios:
    """Return the ratios that may stand for an entry's own, if any."""
    bars = [int(np.count_nonzero(part.counted)) for part in windows]
    joined = MarketRatios.joined([part.window.market for part in windows], bars)
    if not joined.ratios:
        return joined
    net = average_seeds([part.grid("net_exposure") for part in parts])
    return MarketRatios() if times_the_index(edge, net, market) or goes_quiet(edge) else joined


def _by_seed(grids: Sequence[Floats]) -> Floats:
    """Join windows seed by seed. One with fewer seeds than the others repeats its own."""
    seeds = np.arange(max(map(len, grids)))
    return np.hstack([grid[seeds % len(grid)] for grid in grids])


def _periods_per_year(parts: Sequence[Part]) -> float:
    rates = [part.window.periods_per_year for part in parts]
    if len(set(rates)) == 1:
        return rates[0]
    bars = np.array([part.counted.sum() for part in parts])
    return float(bars.sum() / ordered_sum(bars / rates))


def _window(outcome: pa.Table, generated: bool) -> Window:
    seeds = _column(outcome, "seed")
    times = _values(whole(outcome["time"]), "<i8")[seeds == seeds[0]]
    stated = outcome.schema.metadata
    market = MarketRatios.from_text(stated.get(b"market_ratios"))
    return Window(times, float(stated[b"periods_per_year"]), generated, market)


def _column(outcome: pa.Table, name: str) -> Floats:
    """Return a column as floats, with NaN for null."""
    array = whole(outcome[name])
    values = _values(array, "<i4" if pa.types.is_int32(array.type) else "<f8")
    if array.null_count:
        bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
        values = np.where(bits[array.offset :][: len(array)], values, np.nan)
    return values.astype(np.float64, copy=False)


def _values(array: pa.Array, dtype: str) -> NDArray[Any]:
    # Arrow's own `to_numpy` imports pandas where it is installed, which takes longer than scoring.
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
