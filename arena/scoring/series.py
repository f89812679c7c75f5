"""Returns as callers hold them, and the edge that is left over a benchmark or a rate."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from arena.scoring.gates import MIN_ANNUAL_DEVIATION
from arena.sim import calendar
from arena.sim.shapes import is_running_total
from arena.stats.arrays import Floats, as_series
from arena.stats.summary import moments, slope
from arena.stats.trials import Clock, effective_trials

Times = NDArray[np.datetime64]

_MONTHLY = 12
_LONGEST_CLOSURE = np.timedelta64(5, "D")  # from one bar to the next, as over Easter
_ISO = r"\d{4}-\d\d(-\d\d([T ][\d:.]+)?)?"


@dataclass(frozen=True)
class Series:
    """Simple returns, oldest first, and when each ended if that is known."""

    name: str
    values: Floats
    times: Times | None = None
    reordered: bool = False  # whether it came in another order

    def take(self, bars: NDArray[np.intp]) -> "Series":
        times = None if self.times is None else self.times[bars]
        return replace(self, values=self.values[bars], times=times)


def series_of(data: Any, unnamed: str = "returns") -> list[Series]:
    """Return each series in a list, array, mapping, or pandas or polars object.

    Dates come from a column, or from a pandas index: the whole's, or each series' own. Gaps before
    a series starts and after it ends are dropped, as `pct_change` leaves one.
    """
    columns = list(_columns(data, unnamed))
    dates = [index_dates(data), *(dates_in(values) for _, values in columns)]
    times = next((each for each in dates if each is not None), None)
    found = [
        _checked(name, values, index_dates(values) if times is None else times)
        for (name, values), dated in zip(columns, dates[1:], strict=True)
        if dated is None
    ]
    if not found:
        raise ValueError(f"there are no {unnamed} to check: give at least one series")
    return found


def only_one(benchmarks: Sequence[Series]) -> Series:
    if len(benchmarks) > 1:
        first, second, *_ = (each.name for each in benchmarks)
        raise ValueError(f"the benchmark has several series, {first!r} and {second!r}: keep one")
    return benchmarks[0]


def unknown_order(dated: str, undated: str) -> ValueError:
    return ValueError(
        f"{dated} is not oldest first and {undated} has no dates, so its order is unknown: "
        "give both with dates, or both oldest first"
    )


def check_order(several: Sequence[Series]) -> None:
    """Refuse to pair by position with a series that was sorted: the other may run either way."""
    reordered = next((each for each in several if each.reordered), None)
    undated = next((each for each in several if each.times is None), None)
    if reordered and undated:
        raise unknown_order(repr(reordered.name), repr(undated.name))


def refuse_levels(values: Floats, name: str) -> None:
    """Refuse prices and cumulative returns, which as returns would outshine any skill."""
    if values.min() > 0.5:
        raise ValueError(
            f"{name} gains over 50% on every bar, so it looks like prices or 1 + returns: "
            "give simple returns, such as prices.pct_change()"
        )
    if is_running_total(values):
        raise ValueError(
            f"{name} drifts like a running total: give each bar's return, such as "
            "(1 + cumulative).pct_change()"
        )


def beyond_benchmark(
    returns: Floats, benchmark: Floats, rate: float, periods_per_year: float
) -> tuple[Floats, float]:
    """Return (returns − rate) − β·(benchmark − rate), and β. Owning more of it is not skill.

    A benchmark as steady as cash is a rate to beat, on which a slope would be noise: its β is 1.
    """
    steady = moments(benchmark).deviation * math.sqrt(periods_per_year) < MIN_ANNUAL_DEVIATION
    beta = 1.0 if steady else slope(returns, benchmark)
    return returns - beta * benchmark - (1 - beta) * rate, beta


def beside_benchmark(series: Series, benchmark: Series) -> tuple[Series, Floats]:
    """Match a series with a benchmark, over the period that both cover, or else bar by bar."""
    if series.times is None or benchmark.times is None:
        check_order([series, benchmark])
        if len(series.values) != len(benchmark.values):
            raise ValueError(
                f"the benchmark has {len(benchmark.values):,} returns and {series.name!r} has "
                f"{len(series.values):,}: give both with dates, or one for each bar"
            )
        return series, benchmark.values
    ours, theirs = map(calendar.returns_per_year, (series.times, benchmark.times))
    if not 2 / 3 < ours.value / theirs.value < 3 / 2:
        raise ValueError(
            f"{series.name!r} has {ours.source} and the benchmark {theirs.source}: "
            "give a benchmark of the same frequency"
        )
    unit = "M8[M]" if ours.value <= _MONTHLY else "M8[us]"  # any day may stand for its month
    _, own, other = np.intersect1d(
        series.times.astype(unit), benchmark.times.astype(unit), return_indices=True
    )
    if 2 * len(own) < len(series.values):
        raise ValueError(
            f"the benchmark has only {len(own):,} of the {len(series.values):,} dates of "
            f"{series.name!r}: give one for the same period, with the same times of day"
        )
    if unit == "M8[M]":
        return series.take(own), benchmark.values[other]
    covered = np.flatnonzero(_covers(benchmark.times, series.times))
    times = series.times[covered]
    return series.take(covered), compounded_onto(times, benchmark.times, benchmark.values)


def compounded_onto(own: Times, times: Times, returns: Floats) -> Floats:
    """Return what a benchmark earns over each bar of another calendar. Both are oldest first.

    A fund that is closed at weekends earns its index's weekend on Monday, and that is not skill.
    """
    inside = _covers(own, times)
    bars, returns = np.searchsorted(own, times[inside]), returns[inside]
    filled, firsts, counts = np.unique(bars, return_index=True, return_counts=True)
    earned, growth = np.zeros(len(own)), np.multiply.reduceat(1 + returns, firsts)
    earned[filled] = np.where(counts == 1, returns[firsts], growth - 1)
    return earned


def _covers(own: Times, times: Times) -> NDArray[np.bool_]:
    """Say of each time whether it is a bar of `own`, or falls in its weekends or holidays."""
    after = np.searchsorted(own, times)
    closed = np.concatenate([[False], np.diff(own) <= _LONGEST_CLOSURE, [False]])
    return np.asarray(closed[after] | np.isin(times, own))


def shared_bars(several: Sequence[Series]) -> Floats:
    """Return bars × series on the shared dates. Unless all have dates, lengths must agree."""
    dated = [each.times for each in several if each.times is not None]
    if len(dated) == len(several) and not all(np.array_equal(times, dated[0]) for times in dated):
        common = reduce(np.intersect1d, dated)
        several = [
            each.take(np.searchsorted(times, common))
            for each, times in zip(several, dated, strict=True)
        ]
    if len({len(each.values) for each in several}) > 1:
        return np.empty((0, len(several)))
    return np.array([each.values for each in several]).T


def trials_in(several: Sequence[Series]) -> int:
    """Return the independent trials that these variants amount to, whatever their dates."""
    calendars: dict[bytes, Clock] = {}  # so that each is cut into stretches only once

    def clock(times: Times) -> Clock:
        ticks = times.astype("M8[us]", copy=False).view(np.int64)
        return calendars.setdefault(blake3(ticks.tobytes()).digest(), ticks)

    clocks = [None if each.times is None else clock(each.times) for each in several]
    return effective_trials([each.values for each in several], clocks)


def index_dates(data: Any) -> Times | None:
    """Return the dates that a pandas object is indexed by, if any."""
    return dates_in(getattr(data, "index", None))


def _columns(data: Any, unnamed: str) -> Iterator[tuple[str, Any]]:
    if hasattr(data, "columns") or isinstance(data, Mapping):
        yield from ((str(name), data[name]) for name in getattr(data, "columns", data))
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        yield from ((f"column {number}", each) for number, each in enumerate(data.T, 1))
    else:
        yield str(getattr(data, "name", None) or unnamed), data


def dates_in(values: Any) -> Times | None:
    """Return a column or index as times, if it holds any. Daily bars keep their local date."""
    if hasattr(values, "start_time"):  # periods
        values = values.start_time
    if getattr(values, "nlevels", 1) > 1:
        raise ValueError("the index has several levels: unstack it, to a column for each series")
    values = getattr(values, "array", values)
    if getattr(values, "tz", None):  # pandas
        return _local_if_daily(values.tz_localize(None), values.tz_convert(None))
    if getattr(getattr(values, "dtype", None), "time_zone", None):  # polars
        return _local_if_daily(values.dt.replace_time_zone(None), values)
    if not hasattr(values, "dtype") or not (array := np.asarray(values)).size:
        return None
    # `read_csv` leaves dates as text, and `.dt.date` as objects.
    written = array.dtype.kind in "OU" and re.fullmatch(_ISO, str(array.flat[0]))
    try:
        return array.astype("M8[us]") if written or array.dtype.kind == "M" else None
    except ValueError:
        raise ValueError(
            f"a column starts with the date {array.flat[0]} but holds other things too: "
            "give each bar's return, with dates written like 2024-01-31"
        ) from None


def _local_if_daily(local: Any, utc: Any) -> Times:
    times = np.asarray(local, "M8[us]")
    return times if (times == times.astype("M8[D]")).all() else np.asarray(utc, "M8[us]")


def without_end_gaps(column: Any, name: str) -> tuple[Floats, NDArray[np.intp]]:
    """Return a column as numbers, and its bars from the first that is present to the last."""
    try:
        values = np.atleast_1d(np.asarray(column, dtype=np.float64))
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"{name} must hold only numbers ({error}): give each bar's return, a backtest's "
            "whole result, or a dict of those by name"
        ) from None
    present = ~np.isnan(values)
    inside = np.maximum.accumulate(present) & np.maximum.accumulate(present[::-1])[::-1]
    return as_series(np.where(inside, values, 0), name), np.flatnonzero(inside)


def _checked(name: str, column: Any, times: Times | None) -> Series:
    values, bars = without_end_gaps(column, repr(name))
    if times is not None:
        if len(np.unique(times[~np.isnat(times)])) != len(values):
            raise ValueError(f"{name!r} needs one date for each return, none missing or repeated")
        bars = bars[np.argsort(times[bars])]
    refuse_levels(as_series(values[bars], repr(name)), repr(name))
    return Series(name, values, times, bool((np.diff(bars) < 0).any())).take(bars)
