"""Judge series by the deflation gate, with the trials as given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from arena import stats
from arena.checking.report import Report
from arena.checking.results import (
    BORDERLINE,
    MIN_SWEEP_BARS,
    PBO_BLOCKS,
    Reading,
    Result,
    Sweep,
    Verdict,
    standing,
)
from arena.scoring import gates
from arena.scoring.deflation import (
    INTERVAL_LEVEL,
    Deflation,
    check_trials,
    min_effective_observations,
)
from arena.scoring.series import Series, less_benchmark, series_of, shared_bars
from arena.scoring.submissions import check_periods, rate_per_bar
from arena.sim import calendar
from arena.stats.arrays import map_rows
from arena.stats.inference import RESAMPLED_CELLS, Resampled, percentile_interval, resample

_TRADING_DAYS = 252.0


def check(
    returns: Any,
    trials: int = 20,
    periods_per_year: float | None = None,
    *,
    benchmark: Any = None,
    risk_free: float = 0.0,
) -> Report:
    """Say whether a Sharpe ratio is more than the best that luck gives in so many trials.

    Args:
        returns: Simple returns as fractions: a list, an array, or a pandas or polars series. A
            data frame, a 2-D array of bars × strategies or a dict by name is a sweep.
        trials: Every variant that was tried, this one too.
        periods_per_year: By default it is inferred from the dates, and with none it is 252.
        benchmark: Returns to subtract, matched by date where both have dates.
        risk_free: A rate a year to subtract instead, such as 0.04.

    Raises:
        ValueError: If the returns have gaps or are not numbers, or an option is out of range.
    """
    several = series_of(returns)
    reading = Reading(periods_per_year=periods_per_year)
    if periods_per_year is None:
        times = max(several, key=lambda each: len(each.values)).times
        periods = (_TRADING_DAYS, "assumed") if times is None else calendar.periods_per_year(times)
        reading = Reading("returns", *periods)
    against = None if benchmark is None else only_one(series_of(benchmark, "benchmark"))
    return judge(several, trials, reading, against, risk_free)


def only_one(benchmarks: Sequence[Series]) -> Series:
    if len(benchmarks) > 1:
        first, second, *_ = (each.name for each in benchmarks)
        raise ValueError(f"the benchmark has several series, {first!r} and {second!r}: keep one")
    return benchmarks[0]


def judge(
    several: Sequence[Series],
    trials: int,
    reading: Reading,
    benchmark: Series | None = None,
    risk_free: float = 0.0,
) -> Report:
    """`check`, for series that are already read."""
    check_trials(trials)
    year = reading.periods_per_year
    if year is not None:
        check_periods(year)
    edges, hurdle = _edges(several, year, benchmark, risk_free)
    resampled = map_rows(resample, [edge.values for edge in edges], RESAMPLED_CELLS)
    measured = list(zip(several, edges, resampled, strict=True))
    results = [_result(*each, int(trials), year) for each in measured]
    best = max(range(len(results)), key=lambda index: standing(results[index]))
    sweep = None
    varying = [edge for edge, result in zip(edges, results, strict=True) if result.z is not None]
    if len(results) > 1:
        # Picking the best of a sweep is itself a search, whatever count was declared.
        searched = max(int(trials), len(varying))
        sweep = _sweep(_result(*measured[best], searched, year), varying)
    if lost := len(several[best].values) - len(edges[best].values):
        note = f"Left out the bars on which the benchmark has no return: {lost:,}."
        reading = replace(reading, notes=(*reading.notes, note))
    return Report(results, sweep, reading, several[best], edges[best], hurdle)


def _edges(
    several: Sequence[Series], year: float | None, benchmark: Series | None, risk_free: float
) -> tuple[list[Series], str]:
    if risk_free and year is None:
        raise ValueError("a risk-free rate needs dates or --periods-per-year, to give a bar's rate")
    rate = rate_per_bar(risk_free, year or 1, benchmark is not None)
    if benchmark:
        edges = [less_benchmark(each, benchmark) for each in several]
        return edges, f"the benchmark {benchmark.name}"
    edges = [replace(each, values=each.values - rate) for each in several]
    return edges, f"a risk-free rate of {risk_free * 100:g}% a year" if risk_free else ""


def _result(
    series: Series, edge: Series, resampled: Resampled, trials: int, year: float | None
) -> Result:
    shape = stats.moments(edge.values)
    deflation = Deflation(shape, trials)
    interval = percentile_interval(shape.sharpe, resampled.sharpes(shape.mean), INTERVAL_LEVEL)
    length = stats.min_track_record_length(shape)

    def defined(value: float) -> float | None:
        return value if shape.deviation else None

    def annual(value: float) -> float | None:
        return defined(value * math.sqrt(year)) if year else None

    return Result(
        name=series.name,
        verdict=_verdict(deflation),
        dsr=deflation.dsr,
        z=defined(deflation.z),
        trials=trials,
        fails_from_trials=deflation.fails_from_trials,
        bars_needed=deflation.bars_needed,
        observations=shape.observations,
        effective_observations=deflation.effective_observations,
        min_effective_observations=min_effective_observations(deflation.luck),
        periods_per_year=year,
        sharpe=defined(shape.sharpe),
        sharpe_low=defined(interval.low),
        sharpe_high=defined(interval.high),
        annual_sharpe=annual(shape.sharpe),
        annual_sharpe_low=annual(interval.low),
        annual_sharpe_high=annual(interval.high),
        luck_sharpe=defined(deflation.luck / math.sqrt(deflation.effective_observations or 1)),
        haircut_sharpe=defined(shape.sharpe * deflation.dsr),
        psr=stats.probabilistic_sharpe_ratio(shape),
        min_track_record_length=length if length < math.inf else None,
        bootstrap_p=resampled.studentised_p_value(shape.sharpe),
        sortino=stats.sortino_ratio(edge.values),
        skew=shape.skew,
        kurtosis=shape.kurtosis,
        autocorrelation=shape.autocorrelation,
        annual_volatility=annual(shape.deviation),
        total_return=stats.total_return(series.values),
        max_drawdown=stats.max_drawdown(series.values),
        warnings=tuple(_warnings(series, deflation, resampled, year)),
    )


def _verdict(deflation: Deflation) -> Verdict:
    if deflation.passed:
        return "pass"
    return "borderline" if deflation.dsr >= BORDERLINE else "fail"


def _warnings(
    series: Series, deflation: Deflation, resampled: Resampled, year: float | None
) -> Iterator[str]:
    edge = deflation.moments
    if gates.is_ruined(series.values):
        yield "One bar lost 100% or more, which no account survives. Are these percentages?"
    if edge.deviation and gates.is_near_constant(edge, year or _TRADING_DAYS):
        yield "It barely moves, so its risk is hidden or absent. No board would rank it."
    if edge.autocorrelation > 0.3:
        yield (
            f"Its returns look smoothed (autocorrelation {edge.autocorrelation:.2f}), which "
            "inflates the Sharpe ratio. The verdict allows for that."
        )
    if resampled.shifts.var() * deflation.effective_observations > 2 * edge.deviation**2 > 0:
        yield (
            "Its returns repeat at longer lags, which the verdict does not allow for. "
            "Trust the interval more."
        )
    if edge.skew < -2:
        yield (
            f"It makes small gains and rare large losses (skew {edge.skew:.1f}). No test on "
            "returns can see a loss that has not happened yet."
        )


def _sweep(best: Result, edges: Sequence[Series]) -> Sweep:
    table = shared_bars(edges)
    if len(edges) < 2 or len(table) < MIN_SWEEP_BARS:
        return Sweep(best, len(edges), len(table))
    tests = stats.snooping_tests(table)
    return Sweep(
        best,
        len(edges),
        len(table),
        stats.probability_of_backtest_overfitting(table, PBO_BLOCKS),
        tests.reality_check_p,
        tests.spa_p,
        tests.spa_consistent_p,
        {edge.name: p for edge, p in zip(edges, tests.step_down_p, strict=True)},
    )
