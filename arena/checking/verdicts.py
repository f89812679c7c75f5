"""Judge series by the deflation gate, at the trials that were stated or counted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from arena import stats
from arena.checking.backtests import series_in
from arena.checking.report import Report
from arena.checking.results import (
    BORDERLINE,
    MIN_SWEEP_BARS,
    PBO_BLOCKS,
    TRADING_DAYS,
    Hurdle,
    Measured,
    Reading,
    Result,
    Sweep,
    TrialsFrom,
    Verdict,
    standing,
)
from arena.scoring import gates
from arena.scoring.deflation import (
    INTERVAL_LEVEL,
    MIN_BARS,
    Deflation,
    Horizon,
    check_trials,
    min_effective_observations,
    textbook_dsr,
)
from arena.scoring.series import (
    Series,
    beside_benchmark,
    beyond_benchmark,
    check_order,
    only_one,
    shared_bars,
    trials_in,
)
from arena.scoring.submissions import check_periods, rate_per_bar
from arena.sim import calendar
from arena.sim.wording import counted
from arena.stats.arrays import Floats, map_rows
from arena.stats.inference import (
    RESAMPLED_CELLS,
    Resampled,
    percentile_interval,
    resample,
    widening,
)

ASSUMED_TRIALS = 20
_COPY = 1 - 1e-6  # the cosine of two series that differ only by leverage and rounding
_COMPARED = 256  # series at a time, to bound the memory


class Keeper(Protocol):
    """What a research journal does in a check."""

    def visible(self, several: Sequence[Series]) -> tuple[list[Series], tuple[str, ...]]:
        """Return the series without any bars that are held out, and notes that say so."""

    def keep(self, several: Sequence[Measured], year: float | None, hurdle: Hurdle) -> int:
        """Log the series, and return the effective trials of all that is now logged."""


def read(
    returns: Any, periods_per_year: float | None, benchmark: Any
) -> tuple[list[Series], Reading, Series | None]:
    """Return the series in what a caller holds, how they were understood, and their benchmark."""
    several, notes = series_in(returns)
    check_order(several)
    if periods_per_year is None:
        reading = Reading("returns", *_one_year(several), notes=notes)
    else:
        check_periods(periods_per_year)
        reading = Reading(periods_per_year=float(periods_per_year), notes=notes)
    against = None if benchmark is None else only_one(series_in(benchmark, "benchmark")[0])
    return several, reading, against


def _one_year(several: Sequence[Series]) -> tuple[float, str]:
    """Return the longest series' periods a year. Another calendar would be annualised wrongly."""
    longest = max(several, key=lambda each: len(each.values))
    if longest.times is None:
        return TRADING_DAYS, "assumed"
    year = calendar.returns_per_year(longest.times)
    for each in several:
        if (
            each.times is None
            or len(each.times) < MIN_BARS
            or np.array_equal(each.times, longest.times)
        ):
            continue
        own = calendar.returns_per_year(each.times)
        if not 0.75 < own.value / year.value < 1 / 0.75:
            raise ValueError(
                f"{longest.name!r} has {year.source} and {each.name!r} {own.source}: take one "
                "calendar at a time, or give periods_per_year for all"
            )
    return year


def judge(
    several: Sequence[Series],
    trials: int | None,
    reading: Reading,
    benchmark: Series | None = None,
    risk_free: float = 0.0,
    keeper: Keeper | None = None,
) -> Report:
    """Check series that are already read. `trials` may be left to a sweep or a journal."""
    if trials is not None:
        check_trials(trials)
    if keeper:
        several, notes = keeper.visible(several)
        reading = replace(reading, notes=(*reading.notes, *notes))
    year = reading.periods_per_year
    measured, hurdle = measure(several, year, benchmark, risk_free), hurdle_of(benchmark, risk_free)
    effective = trials_in([each.edge for each in measured]) if measured[1:] else None
    logged = keeper.keep(measured, year, hurdle) if keeper else None
    trials, source = _trials(trials, effective, logged)
    reading = replace(reading, trials_from=source, trials_assumed=source == "assumed")
    report = report_on(measured, trials, reading, hurdle, effective)
    best = report.returns
    whole = next(s for s, each in zip(several, measured, strict=True) if each.returns is best)
    if (lost := len(whole.values) - len(best.values)) and best.times is not None:
        first, last = calendar.iso(best.times[[0, -1]])
        note = (
            f"Every figure is for {first} to {last}, without the {counted(lost, 'bar')} on which "
            "the benchmark has no return."
        )
        return replace(report, reading=replace(reading, notes=(*reading.notes, note)))
    return report


def measure(
    several: Sequence[Series], year: float | None, benchmark: Series | None, risk_free: float
) -> list[Measured]:
    if year is not None:
        check_periods(year)
    return [_measured(each, year, benchmark, risk_free) for each in several]


def report_on(
    measured: Sequence[Measured],
    trials: int,
    reading: Reading,
    hurdle: Hurdle,
    effective: int | None = None,
) -> Report:
    """Judge each series at `trials`. A sweep comes with its `effective` trials."""
    year = reading.periods_per_year
    resampled = map_rows(resample, [each.edge.values for each in measured], RESAMPLED_CELLS)
    pairs = zip(measured, resampled, strict=True)
    results = [_result(each, draws, trials, year) for each, draws in pairs]
    best = max(range(len(results)), key=lambda index: standing(results[index]))
    sweep = None
    if effective is not None:
        # Picking the best of a sweep is itself a search, whatever count was declared.
        picked = _result(measured[best], resampled[best], max(trials, effective), year)
        varying = [m.edge for m, r in zip(measured, results, strict=True) if r.z is not None]
        sweep = _sweep(picked, varying, effective)
    return Report(results, sweep, reading, measured[best].returns, measured[best].edge, *hurdle)


def _trials(stated: int | None, sweep: int | None, journal: int | None) -> tuple[int, TrialsFrom]:
    if journal is not None and journal >= (stated or 0):
        return max(journal, 1), "journal"
    if stated is not None:
        return int(stated), "given"
    return (ASSUMED_TRIALS, "assumed") if sweep is None else (max(sweep, 1), "sweep")


def _measured(
    series: Series, year: float | None, benchmark: Series | None, risk_free: float
) -> Measured:
    rate = rate_per_bar(risk_free, year or 1)
    if rate and year is None:
        raise ValueError("a risk-free rate needs dates or --periods-per-year, to give a bar's rate")
    if not benchmark:
        return Measured(series, replace(series, values=series.values - rate), None)
    shared, index = beside_benchmark(series, benchmark)
    edge, beta = beyond_benchmark(shared.values, index, rate, year or TRADING_DAYS)
    return Measured(shared, replace(shared, values=edge), beta)


def hurdle_of(benchmark: Series | None, risk_free: float) -> Hurdle:
    name = f" {benchmark.name}" if benchmark and benchmark.name != "benchmark" else ""
    parts = [f"beta times the benchmark{name}"] if benchmark else []
    if risk_free:
        parts.append(f"a risk-free rate of {risk_free * 100:g}% a year")
    return Hurdle(" and ".join(parts), bool(risk_free))


def _result(measured: Measured, resampled: Resampled, trials: int, year: float | None) -> Result:
    (series, edge, beta), deflation = measured, measured.deflated(trials, year)
    shape = deflation.moments
    errors = (resampled.sharpes(shape.mean) - shape.sharpe) * widening(shape.observations)
    interval = percentile_interval(shape.sharpe, shape.sharpe + errors, INTERVAL_LEVEL)
    length = stats.min_track_record_length(shape)

    def defined(value: float) -> float | None:
        return value if shape.deviation else None

    def annual(value: float) -> float | None:
        return defined(value * math.sqrt(year)) if year else None

    return Result(
        name=series.name,
        verdict=_verdict(deflation),
        dsr=deflation.dsr,
        textbook_dsr=textbook_dsr(shape, trials),
        beta=beta,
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
        warnings=tuple(_warnings(series, deflation, year)),
    )


def _verdict(deflation: Deflation) -> Verdict:
    if deflation.passed:
        return "pass"
    return "borderline" if deflation.dsr >= BORDERLINE else "fail"


def _warnings(series: Series, deflation: Deflation, year: float | None) -> Iterator[str]:
    edge = deflation.moments
    if gates.is_ruined(series.values):
        yield "One bar lost 100% or more, which no account survives. Are these percentages?"
    if 0 < edge.deviation < deflation.min_deviation:
        yield (
            f"It strays under {gates.MIN_ANNUAL_DEVIATION:.0%} a year from the benchmark. As on a "
            "board, the verdict takes its risk to be that much."
        )
    elif edge.deviation and gates.is_near_constant(edge, year or TRADING_DAYS):
        yield "It barely moves, so its risk is hidden or absent. No board would rank it."
    if edge.autocorrelation > 0.3:
        yield (
            f"Its returns look smoothed (autocorrelation {edge.autocorrelation:.2f}), which "
            "inflates the Sharpe ratio. The verdict allows for that."
        )
    elif repeating := [each for each in deflation.horizons if _repeats(each)]:
        worst = max(repeating, key=lambda each: each.ratio)
        yield (
            f"Its returns repeat at longer lags: over {worst.bars:,} bars they vary "
            f"{worst.ratio:.1f} times as much as independent ones. The verdict allows for that."
        )
    if edge.skew < -2:
        yield (
            f"It makes small gains and rare large losses (skew {edge.skew:.1f}). No test on "
            "returns can see a loss that has not happened yet."
        )


def _repeats(horizon: Horizon) -> bool:
    return horizon.ratio > max(2, 1 + 4 * math.sqrt(2 / horizon.freedom))


def _sweep(best: Result, edges: Sequence[Series], effective: int) -> Sweep:
    table = shared_bars(edges)
    if len(edges) < 2 or len(table) < MIN_SWEEP_BARS:
        return Sweep(best, len(edges), effective, len(table))
    tests, distinct = stats.snooping_tests(table), _without_copies(table)
    has_choice = distinct.shape[1] > 1
    return Sweep(
        best,
        len(edges),
        effective,
        len(table),
        stats.probability_of_backtest_overfitting(distinct, PBO_BLOCKS) if has_choice else None,
        tests.reality_check_p,
        tests.spa_p,
        tests.spa_consistent_p,
        {edge.name: p for edge, p in zip(edges, tests.step_down_p, strict=True)},
    )


def _without_copies(table: Floats) -> Floats:
    """Keep the first of each set of copies. They tie, and PBO counts a tie as overfitting."""
    sizes = np.linalg.norm(table, axis=0)
    units = table / np.where(sizes, sizes, 1)
    copied = np.zeros(len(sizes), bool)
    for start in range(0, len(sizes), _COMPARED):
        alike = units[:, start : start + _COMPARED].T @ units > _COPY
        copied |= np.triu(alike, start + 1).any(0)
    return table[:, ~copied]
