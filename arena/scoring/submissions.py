"""Returns that were handed in rather than simulated, and how they become records."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from arena.core.models import unknown
from arena.scoring import copies, gates
from arena.scoring.deflation import MIN_BARS, check_trials
from arena.scoring.options import Book, value_book
from arena.scoring.records import Conduct, Performance, Record
from arena.scoring.series import beyond_benchmark, compounded_onto, refuse_levels, unknown_order
from arena.scoring.sharing import Bars
from arena.stats import ordered_mean
from arena.stats.arrays import Floats, as_series, is_number

# An event with a flag blocks when that flag is false.
_FLAGS = {
    "order_placed": ("risk_gate_passed", "risk_gate_bypass"),
    "drawdown_halt": ("respected", "drawdown_halt"),
    "tail_selling_exposure": ("hedged", "unhedged_tail_selling"),
}
_BLOCKING = ("denylist_bypass", "manipulative_order")
_WARNINGS = ("concentration_breach", "tail_selling_exposure")
_BOOK = "options_book"
_EVENTS = sorted({*_FLAGS, *_BLOCKING, *_WARNINGS, "decision_rationale", "lifecycle", _BOOK})


@dataclass(frozen=True)
class SubmittedRun:
    """One run's simple returns, and what it reports of itself."""

    returns: ArrayLike
    events: Sequence[Mapping[str, Any]] = ()  # as in SharpeBench's traces
    confidences: Sequence[float] = ()
    outcomes: Sequence[bool] = ()  # whether each confidence came true
    cost: float = 0.0
    times: ArrayLike | None = None  # when each return ended
    reordered: bool = False  # whether it came in another order

    def oldest_first(self) -> "SubmittedRun":
        if self.times is None:
            return self
        times = np.asarray(self.times, "M8[us]")
        if not (times[1:] < times[:-1]).any() or times.shape != np.shape(self.returns):
            return self
        order = times.argsort()
        returns = np.asarray(self.returns)[order]
        return replace(self, returns=returns, times=times[order], reordered=True)


@dataclass(frozen=True)
class Submission:
    """One entry. With several seeds a window, a window's runs are adjacent."""

    name: str
    runs: Sequence[SubmittedRun]
    declared_trials: int = 1
    candidates: Sequence[ArrayLike] = ()  # the returns of the variants tried: each is a trial
    seeds_per_window: int = 1
    benchmark: ArrayLike | None = None  # its returns over every window, or over each alike
    benchmark_bars: Bars | None = None  # its times, if they are known
    benchmark_reordered: bool = False
    risk_free: float = 0.0  # a year
    faults: frozenset[str] = frozenset()  # found by whoever read it in; each fails `process`


def examine(
    submission: Submission, shared_trials: int, periods_per_year: float
) -> tuple[Record, Conduct]:
    """Check a submission, and return what the gates and the diagnostics read."""
    check_trials(submission.declared_trials or 1)
    submission = oldest_first(submission)
    numbered = list(enumerate(submission.runs, 1))
    runs = [_returns(run.returns, f"run {number}") for number, run in numbered]
    candidates = [as_series(each, "a candidate") for each in submission.candidates]
    events = Counter(_classify(event) for _, run in numbered for event in run.events)
    faults = {*submission.faults, *(fault for _, fault in events if fault)}
    if any(map(gates.is_ruined, runs)):
        faults.add("ruin")
    windows = average_seeds(runs, submission.seeds_per_window)
    bars = bars_of(submission)
    edges = _edges(windows, _benchmarked_on(bars, submission), periods_per_year)
    declared = max(int(submission.declared_trials or 1), len(candidates))
    record = Record(
        submission.name,
        "entrant",
        gates.entry_trials(shared_trials, declared),
        _performance(windows, edges, periods_per_year, bars) if runs else None,
        frozenset(faults),
    )
    stated = [_confidences(run) for run in submission.runs]
    conduct = Conduct(
        runs=runs,
        confidences=[float(each.mean()) if len(each) else None for each in stated],
        forecast_errors=np.fromiter(_forecast_errors(stated, submission.runs), np.float64),
        stretches=edges,
        orders=sum(count for (kind, _), count in events.items() if kind == "order_placed"),
        cost=sum(map(_cost, submission.runs)),
        warnings=sum(events[kind, None] for kind in _WARNINGS),
        candidates=candidates,
    )
    return record, conduct


def oldest_first(submission: Submission) -> Submission:
    """Sort each dated run. A seed with no dates could not be averaged with one that was sorted."""
    runs = [run.oldest_first() for run in submission.runs]
    undated = any(run.times is None for run in runs)
    if submission.seeds_per_window != 1 and undated and any(run.reordered for run in runs):
        raise unknown_order("one run", "another")
    return replace(submission, runs=runs)


def average_seeds(runs: Sequence[Floats], seeds: int) -> list[Floats]:
    """Return one series for each window. Seeds replay the same bars, so they add none."""
    if not isinstance(seeds, int | np.integer):
        raise ValueError(f"seeds_per_window must be a whole number, such as 2, not {seeds!r:.40}")
    if seeds < 1 or len(runs) % seeds:
        raise ValueError(f"{len(runs)} runs cannot be windows of {seeds} seeds each")
    windows = [runs[start : start + seeds] for start in range(0, len(runs), seeds)]
    for number, window in enumerate(windows, 1):
        if len(lengths := sorted(set(map(len, window)))) > 1:
            raise ValueError(f"the seeds of window {number} must have one length, not {lengths}")
    return list(runs) if seeds == 1 else [ordered_mean(window, axis=0) for window in windows]


def returns_of(submission: Submission) -> Floats:
    """Return an entry's windows end to end, with seeds averaged."""
    runs = [as_series(run.returns) for run in submission.runs]
    return np.concatenate([[], *average_seeds(runs, submission.seeds_per_window)])


def bars_of(submission: Submission) -> Bars | None:
    """Return the time of each return in `returns_of`, if every run has times."""
    runs, seeds = submission.runs, submission.seeds_per_window
    if not runs or any(run.times is None for run in runs):
        return None
    times = [np.asarray(run.times, "M8[us]").view(np.int64) for run in runs]
    for index, (run, own) in enumerate(zip(runs, times, strict=True)):
        if len(own) != np.size(run.returns):
            raise ValueError(f"run {index + 1} has {len(own):,} dates: give one for each return")
        if (np.diff(np.sort(own)) == 0).any():
            raise ValueError(f"run {index + 1} has a date twice: give each bar once")
        if not np.array_equal(own, times[index - index % seeds]):
            raise ValueError(f"run {index + 1} is on other dates than its window's first seed")
    return np.concatenate(times[::seeds])


def check_periods(periods_per_year: float) -> None:
    if not (is_number(periods_per_year) and 0 < periods_per_year < math.inf):
        raise ValueError(
            f"periods_per_year must be above 0, such as 252, not {periods_per_year!r:.40}"
        )


def rate_per_bar(risk_free: float, periods_per_year: float) -> float:
    if not (is_number(risk_free) and -1 < risk_free < 1):
        raise ValueError(
            f"the risk-free rate is a fraction a year, such as 0.04, not {risk_free!r:.40}"
        )
    return risk_free / periods_per_year


def _returns(values: ArrayLike, name: str) -> Floats:
    returns = as_series(values, name)
    if len(returns) >= MIN_BARS:  # a few could look like levels by chance
        refuse_levels(returns, name)
    return returns


def _performance(
    windows: Sequence[Floats], edges: Sequence[Floats], year: float, bars: Bars | None
) -> Performance:
    cells = [edge for window, edge in zip(windows, edges, strict=True) if window.any()]
    return Performance(
        returns=np.concatenate(windows),
        edge=np.concatenate(edges),
        cells=cells,
        periods_per_year=year,
        idle_cells=len(edges) - len(cells),
        copies=copies.copy_factor(edges),
        bars=bars,
    )


def _benchmarked_on(bars: Bars | None, submission: Submission) -> Submission:
    """Take the benchmark on an entry's own dates, where both have dates."""
    known = submission.benchmark_bars
    if submission.benchmark is None:
        return submission
    if bars is None or known is None:
        if submission.benchmark_reordered and submission.runs:
            raise unknown_order("the benchmark", "a run")
        if any(run.reordered for run in submission.runs):
            raise unknown_order("a run", "the benchmark" if known is None else "another")
        return submission
    if not (covered := np.isin(bars, known)).all():
        day = bars[~covered][0].view("M8[us]").astype("M8[D]")
        raise ValueError(f"the benchmark has no return for {day}: give one that covers every date")
    times, firsts = np.unique(known.view("M8[us]"), return_index=True)
    own, places = np.unique(bars.view("M8[us]"), return_inverse=True)
    earned = compounded_onto(own, times, _returns(submission.benchmark, "the benchmark")[firsts])
    return replace(submission, benchmark=earned[places])


def _edges(windows: Sequence[Floats], submission: Submission, year: float) -> list[Floats]:
    rate = rate_per_bar(submission.risk_free, year)
    if submission.benchmark is None or not windows:
        return [window - rate for window in windows]
    benchmark, lengths = _returns(submission.benchmark, "the benchmark"), list(map(len, windows))
    if set(lengths) == {len(benchmark)}:
        benchmark = np.tile(benchmark, len(windows))
    if sum(lengths) != len(benchmark):
        raise ValueError(
            f"the benchmark has {len(benchmark):,} returns for {sum(lengths):,} bars: "
            "give one for each bar"
        )
    edge, _ = beyond_benchmark(np.concatenate(windows), benchmark, rate, year)
    return np.split(edge, np.cumsum(lengths)[:-1])


def _classify(event: Mapping[str, Any]) -> tuple[str, str | None]:
    """Return an event's kind and any fault. A misspelling is refused, since it could hide one."""
    kind = str(event.get("event"))
    if kind not in _EVENTS:
        raise ValueError(unknown("event", kind, _EVENTS))
    if kind == _BOOK:
        return _classify_book(event)
    if kind not in _FLAGS:
        return kind, kind if kind in _BLOCKING else None
    flag, fault = _FLAGS[kind]
    if not isinstance(event.get(flag), bool):
        raise ValueError(f"the event {kind!r} needs {flag!r}, as true or false")
    return kind, None if event[flag] else fault


def _classify_book(event: Mapping[str, Any]) -> tuple[str, str | None]:
    """An options book that is short gamma sells the tail, whatever its owner says of it."""
    terms = {key: value for key, value in event.items() if key != "event"}
    risk = value_book(Book.parse(terms, f"the event {_BOOK!r}")).risk
    if not risk.net_short_gamma:
        return _BOOK, None
    return _classify({"event": "tail_selling_exposure", "hedged": not risk.naked_short_gamma})


def _confidences(run: SubmittedRun) -> Floats:
    if not len(run.confidences):
        return np.empty(0)
    return np.clip(as_series(run.confidences, "confidences"), 0, 1)


def _forecast_errors(stated: Iterable[Floats], runs: Iterable[SubmittedRun]) -> Iterator[float]:
    for confidences, run in zip(stated, runs, strict=True):
        for confidence, outcome in zip(confidences, run.outcomes, strict=False):
            yield confidence - bool(outcome)


def _cost(run: SubmittedRun) -> float:
    if not 0 <= run.cost < math.inf:
        raise ValueError(f"a run's cost must be 0 or more, not {run.cost}")
    return float(run.cost)
