"""Check a file of returns, perhaps against a benchmark in it or in another file."""

from dataclasses import replace
from pathlib import Path

from arena.checking.report import Report
from arena.checking.results import Reading, Result
from arena.checking.verdicts import Keeper, judge
from arena.core.models import unknown
from arena.scoring.series import Series, only_one
from arena.sim.reading import DEFAULTS, ReadOptions, ReturnsFile, read_returns
from arena.sim.reading.vocabulary import key
from arena.sim.splits import described


def check_file(
    source: str | Path,
    trials: int | None,
    options: ReadOptions = DEFAULTS,
    *,
    periods_per_year: float | None = None,
    benchmark: str | None = None,
    risk_free: float = 0.0,
    keeper: Keeper | None = None,
) -> Report:
    """Check each series in a file. `benchmark` is the path of another, or one of its columns."""
    name = "stdin" if source == "-" else Path(source).name
    elsewhere = benchmark is not None and Path(benchmark).is_file()
    if benchmark and not elsewhere:
        columns = options.columns and (*options.columns, benchmark)
        options = replace(options, columns=columns, benchmark=benchmark)
    file = read_returns(source, options)
    several, notes, against = _series(file, name), file.notes, None
    splits = file.splits
    if benchmark and elsewhere:
        other = _read_benchmark(benchmark, options)
        against = only_one(_series(other, benchmark))
        against = replace(against, name=Path(benchmark).name)
        notes += tuple(f"In the benchmark: {note}" for note in other.notes)
        splits += other.splits
    elif benchmark is not None:
        against = _column(several, benchmark, name)
        several = [each for each in several if each is not against]
    if trials is None and len(several) == 1 and not keeper:
        raise ValueError(
            "say how many variants you tried, as in --trials 20: count every parameter set, "
            "rule and market that you looked at, this one too"
        )
    reading = Reading(name, file.periods_per_year, file.periods_source, file.unit, notes)
    if periods_per_year is not None:
        reading = replace(reading, periods_per_year=periods_per_year, periods_source="given")
    report = judge(several, trials, reading, against, risk_free, keeper)
    if report.best.sharpe is None and not against:
        beyond = f", less {report.hurdle}," if report.hurdle else ""
        raise ValueError(
            f"{name}: the returns{beyond} are constant. They do not vary, so there is no Sharpe "
            "ratio: give a series that does"
        )
    return _warned(report, described(splits))


def _warned(report: Report, warnings: list[str]) -> Report:
    def add(result: Result) -> Result:
        return replace(result, warnings=(*warnings, *result.warnings))

    sweep = report.sweep and replace(report.sweep, best=add(report.sweep.best))
    return replace(report, results=list(map(add, report.results)), sweep=sweep)


def _series(file: ReturnsFile, source: str) -> list[Series]:
    found = [
        Series(name, values, file.times.get(name), file.reordered)
        for name, values in file.columns.items()
    ]
    for series in found:
        if len(series.values) < 2:
            raise ValueError(
                f"{source}: {series.name!r} has too few returns for a Sharpe ratio: "
                "give at least 2, or choose other series with --column"
            )
    return found


def _read_benchmark(path: str, options: ReadOptions) -> ReturnsFile:
    # How dates are written follows the user. What the numbers are does not.
    try:
        return read_returns(path, ReadOptions(date_order=options.date_order, accept=options.accept))
    except ValueError as error:
        raise ValueError(
            f"the benchmark {error} (options apply to it only as a column of the checked file)"
        ) from None


def _column(several: list[Series], wanted: str, source: str) -> Series:
    names = [each.name for each in several]
    found = [each for each in several if each.name == wanted]
    found = found or [each for each in several if key(each.name) == key(wanted)]
    if not found:
        raise ValueError(f"--benchmark is not a file, and is an {unknown('column', wanted, names)}")
    if len(several) == 1:
        raise ValueError(f"{source} has only the benchmark: give a series to check against it")
    return found[0]
