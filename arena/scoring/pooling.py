"""From the simulator's outcomes to records: join windows, average seeds, find the edge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.scoring import gates
from arena.scoring.field import Competitor, Field
from arena.scoring.market_ratios import MarketRatios, goes_quiet, times_the_index
from arena.scoring.records import Conduct, Performance, Record
from arena.stats import ordered_mean, ordered_sum
from arena.stats.arrays import Floats
from arena.stats.summary import slope

FOLD_BARS = 126
MAX_FOLDS = 3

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
    for competitor in field.competitors:
        yield competitor, list(_parts(competitor, windows))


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


def record_of(competitor: Competitor, parts: Sequence[Part], field: Field) -> Record:
    """Gather what the gates read. A fault counts even on a bar whose return does not."""
    faults: set[str] = set(competitor.failures)
    for outcome in competitor.outcomes.values():
        if outcome["violation"].null_count < outcome.num_rows:
            faults.update(filter(None, outcome["violation"].to_pylist()))
        if outcome.num_rows and gates.is_ruined(_column(outcome, "return")):
            faults.add("ruin")
    if not field.tradable:
        faults.add("untradable")
    trials = gates.entry_trials(shared_trials(field), competitor.declared_trials)
    performance = _performance(parts) if competitor.outcomes and parts else None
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
    played = [part for part in parts if part.outcome is not None]
    runs = [run for part in played for run in part.grid("return")]
    stated = [np.clip(run, 0, 1) for part in played for run in part.grid("confidence")]
    errors = np.concatenate(
        [[], *(said - (run > 0) for said, run in zip(stated, runs, strict=True))]
    )
    edge, ends = performance.edge, np.cumsum([part.counted.sum() for part in parts])
    traded = average_seeds([part.grid("turnover") for part in parts])
    return Conduct(
        runs=runs,
        confidences=[None if np.isnan(run).all() else float(np.nanmean(run)) for run in stated],
        forecast_errors=errors[~np.isnan(errors)],
        stretches=np.split(edge, ends[:-1]) if parts[1:] else [edge[f] for f in folds(len(edge))],
        orders=sum(int(part.grid("orders").sum()) for part in played),
        cost=sum(float(np.nansum(part.grid("cost"))) for part in played),
        traded=float(traded.mean()) * performance.periods_per_year,
    )


def _parts(competitor: Competitor, windows: Mapping[str, Window]) -> Iterator[Part]:
    earlier: list[Window] = []
    for name in filter(windows.__contains__, competitor.windows):
        counted = new_bars(windows[name], earlier)
        earlier.append(windows[name])
        if counted.any():
            yield Part(windows[name], counted, competitor.outcomes.get(name))


def _performance(parts: Sequence[Part]) -> Performance:
    returns, excess, market = [], [], []
    for part in parts:
        cash = part.grid("cash_return")
        returns.append(part.grid("return"))
        excess.append(returns[-1] - cash_charge(cash, part.grid("net_exposure")))
        market.append(part.grid("market_return") - cash_charge(cash, part.grid("market_exposure")))
    # One beta for the whole record: a short window alone would give none worth having.
    played = [index for index, part in enumerate(parts) if part.outcome is not None] or [0]
    beta = market_beta(*(average_seeds([grids[i] for i in played]) for grids in (excess, market)))
    edges = [own - beta * index for own, index in zip(excess, market, strict=True)]
    by_seed, held = _by_seed(edges), _by_seed([part.grid("gross_exposure") for part in parts])
    cuts = folds(by_seed.shape[1])
    cells = [cell for cut in cuts for cell in by_seed[:, cut][held[:, cut].any(1)]]
    edge = average_seeds(edges)
    return Performance(
        returns=average_seeds(returns),
        edge=edge,
        cells=cells,
        periods_per_year=_periods_per_year(parts),
        idle_cells=len(cuts) * len(by_seed) - len(cells),
        market_beta=beta,
        market=_market_ratios(parts, edge, average_seeds(market)),
    )


def _market_ratios(parts: Sequence[Part], edge: Floats, market: Floats) -> MarketRatios:
    """Return the ratios that may stand for an entry's own, if any."""
    bars = [int(part.counted.sum()) for part in parts]
    joined = MarketRatios.joined([part.window.market for part in parts], bars)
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
    times = _values(outcome["time"].combine_chunks(), "<i8")[seeds == seeds[0]]
    stated = outcome.schema.metadata
    market = MarketRatios.from_text(stated.get(b"market_ratios"))
    return Window(times, float(stated[b"periods_per_year"]), generated, market)


def _column(outcome: pa.Table, name: str) -> Floats:
    """Return a column as floats, with NaN for null."""
    array = outcome[name].combine_chunks()
    values = _values(array, "<i4" if pa.types.is_int32(array.type) else "<f8")
    if array.null_count:
        bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
        values = np.where(bits[array.offset :][: len(array)], values, np.nan)
    return values.astype(np.float64, copy=False)


def _values(array: pa.Array, dtype: str) -> NDArray[Any]:
    # Arrow's own `to_numpy` imports pandas where it is installed, which takes longer than scoring.
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
