"""Rank returns that were handed in, by the same gates as a league's entries."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from arena.core.columns import Column
from arena.core.models import Json
from arena.core.text import Line
from arena.scoring import gates
from arena.scoring.board import score_records
from arena.scoring.columns import COLUMNS, DIAGNOSTIC_COLUMNS
from arena.scoring.diagnostics import diagnose
from arena.scoring.display import Displayed, Row, evidence_line
from arena.scoring.field import Evidence
from arena.scoring.headline import headline, judged, unjudged_gates
from arena.scoring.reasons import explain
from arena.scoring.rules import ScoringRules
from arena.scoring.series import (
    Series,
    dates_in,
    index_dates,
    only_one,
    series_of,
    without_end_gaps,
)
from arena.scoring.submissions import Submission, SubmittedRun, check_periods, examine
from arena.sim import calendar


@dataclass(frozen=True, repr=False)
class Board(Displayed):
    """Rows in board order, each with its diagnostics and `reasons`."""

    evidence: Evidence
    rows: list[Row]
    summary: Json
    notes: tuple[str, ...] = ()  # on how the entries were read
    unjudged_gates: Sequence[str] = ()

    @property
    def headline(self) -> str:
        return headline(self.rows, self.summary)

    def to_json(self) -> Json:
        return {"headline": self.headline} | vars(self)

    @property
    def columns(self) -> Sequence[Column]:
        return COLUMNS

    def preamble(self) -> Iterator[Line]:
        yield Line(self.headline, "heading")
        yield evidence_line(self.evidence)
        yield from (Line(textwrap.fill(note, 100), "caveat") for note in self.notes)


def rank(
    entries: Mapping[str, Any],
    periods_per_year: float | None = None,
    *,
    trials: int | Mapping[str, int] = 1,
    seeds_per_window: int = 1,
    benchmark: ArrayLike | None = None,
    risk_free: float = 0.0,
    **rules: float,
) -> Board:
    """Rank entries by the skill that survives deflation.

    Args:
        entries: Each name's runs of simple returns: a list of series, a data frame with a column
            for each run, or just one series.
        periods_per_year: By default it is inferred from each entry's dates, and with none is 252.
        trials: The variants tried to arrive at each entry: one count for all, or some by name.
        seeds_per_window: How many adjacent runs replay the same bars. They are averaged.
        benchmark: Returns to take off every entry's, times the entry's beta to them.
        risk_free: A rate a year that cash earns, which is taken off too.
        **rules: Any of `ScoringRules`, such as `max_drawdown=0.2`.

    Raises:
        ValueError: If an entry's returns are not finite numbers, or an option is out of range.
    """
    if not hasattr(entries, "keys"):
        raise ValueError('give the entries by name, as in {"momentum": [run, run]}')
    declared: Any = trials
    declared = dict(declared) if hasattr(trials, "keys") else dict.fromkeys(entries, trials)
    if strangers := [name for name in declared if name not in entries]:
        raise ValueError(
            f"trials names {strangers[0]!r}, which is not an entry: check the spelling"
        )
    against = SubmittedRun(()) if benchmark is None else _benchmark(benchmark).oldest_first()
    dates = None if against.times is None else np.asarray(against.times).view(np.int64)
    submissions = [
        Submission(
            str(name),
            _runs(runs, f"entry {name!r}"),
            declared_trials=declared.get(name, 1),
            seeds_per_window=seeds_per_window,
            benchmark=None if benchmark is None else against.returns,
            benchmark_bars=dates,
            benchmark_reordered=against.reordered,
            risk_free=risk_free,
        )
        for name, runs in entries.items()
    ]
    return rank_submissions(submissions, periods_per_year, ScoringRules.parse(rules, "rank"))


def rank_submissions(
    submissions: Sequence[Submission],
    periods_per_year: float | None = None,
    rules: ScoringRules | None = None,
) -> Board:
    """Rank submissions, which may also carry traces, confidences, costs and candidates."""
    rules = rules or ScoringRules()
    _check_field(submissions)
    if periods_per_year is not None:
        check_periods(periods_per_year)
    trials = gates.field_trials(len(submissions), "self-reported")
    records, finished = [], {}
    for submission in submissions:
        try:
            year = float(periods_per_year or _year_of(submission))
            record, conduct = examine(submission, trials, year)
        except ValueError as error:
            raise ValueError(f"entry {submission.name!r}: {error}") from None
        records.append(record)
        if record.performance:
            finished[record.name] = record.performance, conduct
    scores = score_records(records, rules, trials)
    figures = diagnose(finished, scores.rows, rules)
    blank = {column.key: None for column in (*COLUMNS, *DIAGNOSTIC_COLUMNS)}  # with no runs
    rows = [
        Row(
            row | figures.get(row["name"], blank | row),
            reasons=explain(judged(row, scores.summary)),
        )
        for row in scores.rows
    ]
    notes = () if periods_per_year else _years_note(rows)
    return Board("self-reported", rows, scores.summary, notes, unjudged_gates(scores.summary))


def _year_of(submission: Submission) -> float:
    dated = [np.asarray(run.times, "M8[us]") for run in submission.runs if run.times is not None]
    return calendar.returns_per_year(np.unique(max(dated, key=len))).value if dated else 252


def _years_note(rows: Sequence[Row]) -> tuple[str, ...]:
    years = sorted({row["periods_per_year"] for row in rows} - {None})
    spelt = " or ".join(f"{year:,g}" for year in years)
    note = f"A year is {spelt} bars, by each entry's dates if it has any: see periods_per_year."
    return (note,) if set(years) - {252} else ()


def _benchmark(given: Any) -> SubmittedRun:
    if not hasattr(given, "columns"):
        return _run(given, "the benchmark")
    return _as_run(only_one(series_of(given)))


def _as_run(series: Series) -> SubmittedRun:
    return SubmittedRun(series.values, times=series.times, reordered=series.reordered)


def _run(given: Any, name: str) -> SubmittedRun:
    """A pandas or polars series loses the gaps at its ends, as `pct_change` leaves one."""
    if not hasattr(given, "to_numpy") or not len(given) or dates_in(given) is not None:
        return SubmittedRun(given)
    (values, bars), times = without_end_gaps(given, name), index_dates(given)
    return SubmittedRun(values[bars], times=None if times is None else times[bars])


def _runs(runs: Any, name: str) -> list[SubmittedRun]:
    if hasattr(runs, "columns"):
        return [_as_run(each) for each in series_of(runs)]
    listed = [runs]  # one series, or what is refused with the entry's name when it is examined
    if np.iterable(runs) and not isinstance(runs, Mapping | str):
        parts = list(runs)
        if not parts or np.iterable(parts[0]):
            listed = parts
        elif not hasattr(runs, "dtype"):
            listed = [parts]  # it may be a generator, which is now spent
    return [_run(run, f"{name}: run {number}") for number, run in enumerate(listed, 1)]


def _check_field(submissions: Sequence[Submission]) -> None:
    if not submissions:
        raise ValueError("there is nothing to rank: give at least one entry")
    for name, count in Counter(each.name for each in submissions).items():
        if count > 1 or not name.strip():
            raise ValueError(f"each entry needs a name of its own, but {count} are named {name!r}")
