"""SharpeBench's submissions JSON, read so that no slip of the pen can flatter an entry.

SharpeBench ignores unknown keys, so `in_sample_trails` or `traces` silently waives a gate. Here an
unknown key is refused if it could be such a slip, and otherwise ignored with a note.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena.core.models import Json, Model, unknown
from arena.core.user_files import read_bytes_or_stdin, without_repeats
from arena.scoring.ranking import Board, rank_submissions
from arena.scoring.rules import ScoringRules
from arena.scoring.submissions import Submission, SubmittedRun, bars_of, oldest_first, returns_of

MAX_BYTES = 512 << 20
MAX_ENTRIES = 5_000
SHAPE = '[{"agent_id": "a", "runs": [{"returns": [0.01, -0.02]}]}]'
_SHOWN_NOTES = 10
_ISO = r"^\d{4}-\d\d-\d\d([T ][\d:.]+Z?)?$"


class _Trace(Model, extra="allow", strict=True):
    events: list[Json]


class _Run(Model, extra="allow", strict=True):
    returns: list[float]
    trace: _Trace | None = None
    confidences: list[float] = Field(default_factory=list)
    outcomes: list[bool] = Field(default_factory=list)
    cost: float = 0.0
    dates: list[Annotated[str, Field(pattern=_ISO)]] | None = None  # SharpeBench ignores these
    reordered: bool = False  # by the importer


class _Entry(Model, extra="allow", strict=True):
    agent_id: str
    runs: list[_Run]
    in_sample_trials: int = Field(0, ge=0)
    candidates: list[list[float]] = Field(default_factory=list)
    # SharpeBench keeps these two in its configuration, and ignores them here.
    seeds_per_window: int = Field(1, ge=1)
    periods_per_year: float | None = Field(None, gt=0)


_KEYS = [key for model in (_Entry, _Run, _Trace) for key in model.model_fields]


@dataclass(frozen=True)
class Submissions:
    entries: list[Submission]
    periods_per_year: float | None  # if the entries state it
    notes: tuple[str, ...]
    unanimous: bool = True  # whether all of them do


def score(
    submissions: Any,
    periods_per_year: float | None = None,
    *,
    seeds_per_window: int | None = None,
    benchmark: str | None = None,
    risk_free: float = 0.0,
    **rules: float,
) -> Board:
    """Rank a field in SharpeBench's submissions format.

    Args:
        submissions: The parsed JSON, or what `parse_submissions` made of it.
        periods_per_year: By default what the entries state, or else 252.
        seeds_per_window: How many adjacent runs replay the same bars. They are averaged.
        benchmark: The name of an entry, whose returns are taken off the others', times their beta.
        risk_free: A rate a year that cash earns, which is taken off too.
        **rules: Any of `ScoringRules`, such as `max_drawdown=0.2`.
    """
    field = submissions if isinstance(submissions, Submissions) else parse_submissions(submissions)
    entries = [replace(each, risk_free=risk_free) for each in field.entries]
    if seeds_per_window is not None:
        entries = [replace(each, seeds_per_window=seeds_per_window) for each in entries]
    notes = list(field.notes)
    if benchmark is not None:
        entries = _against(entries, benchmark)
        notes.append(f"Each entry is judged on its returns less beta times those of {benchmark}.")
    year = field.periods_per_year if periods_per_year is None else periods_per_year
    if year is None:
        year = 252
        notes.append("A year is taken to be 252 bars: see --periods-per-year.")
    elif periods_per_year is None and year != 252:
        if not field.unanimous:  # the floors under volatility are annual, so it moves verdicts
            raise ValueError(
                f"only some entries state {year:g} periods a year: pass --periods-per-year for all"
            )
        notes.append(f"A year is {year:g} bars, as the entries state: see --periods-per-year.")
    board = rank_submissions(entries, year, ScoringRules.parse(rules, "the rules"))
    return replace(board, notes=tuple(notes))


def read_submissions(source: str | Path) -> Submissions:
    """Read a file, or standard input if `source` is "-"."""
    content = read_bytes_or_stdin(source, MAX_BYTES, "split the field")
    try:
        return parse_submissions(json.loads(content, object_pairs_hook=without_repeats))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(
            f"{source} is not JSON ({error}): `arena import csv` converts tables of returns"
        ) from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def parse_submissions(document: Any) -> Submissions:
    """Check parsed JSON. A ValueError names the entry and the key at fault."""
    if not isinstance(document, list) or not all(isinstance(each, dict) for each in document):
        raise ValueError(f"submissions are a list of entries, as in {SHAPE}")
    if len(document) > MAX_ENTRIES:
        raise ValueError(f"there are over {MAX_ENTRIES:,} entries: split the field")
    entries, years, notes = [], set(), dict[str, None]()
    for number, values in enumerate(document, 1):
        where = f"entry {values.get('agent_id', number)!r}"
        entry = _Entry.parse(values, where)
        notes |= dict.fromkeys(_notes(entry, where))
        years.add(entry.periods_per_year)
        entries.append(_submission(entry))
    stated = sorted(filter(None, years))
    if stated[1:]:
        raise ValueError(
            f"entries have {stated[0]:g} and {stated[1]:g} periods a year: score them apart"
        )
    shown = tuple(notes)[:_SHOWN_NOTES]
    return Submissions(entries, stated[0] if stated else None, shown, len(years) == 1)


def _submission(entry: _Entry) -> Submission:
    runs = [
        SubmittedRun(
            np.array(run.returns),
            run.trace.events if run.trace else (),
            run.confidences,
            run.outcomes,
            run.cost,
            [date.removesuffix("Z") for date in run.dates] if run.dates else None,
            run.reordered,
        )
        for run in entry.runs
        if run.returns
    ]
    whole = len(runs) == len(entry.runs)
    return Submission(
        entry.agent_id,
        runs,
        declared_trials=max(entry.in_sample_trials, 1),
        candidates=entry.candidates,
        seeds_per_window=entry.seeds_per_window if whole else 1,
        faults=frozenset(() if whole else ["empty_run"]),
    )


def _notes(entry: _Entry, where: str) -> Iterator[str]:
    traces = [run.trace for run in entry.runs if run.trace]
    for part in (entry, *entry.runs, *traces):
        for key, value in (part.model_extra or {}).items():
            if key == "_import_note":
                yield f"The importer noted: {str(value)[:300]!r}"
            elif not key.startswith("_"):
                if doubt := _doubt(key, value, part):
                    raise ValueError(f"{where}: {doubt} If it is only a remark, name it '_{key}'.")
                yield f"Ignored the key {key!r}."


def _doubt(key: str, value: Any, part: Model) -> str | None:
    """Say why an unknown key might hold what counts against its entry."""
    spelt = key.casefold()
    if close := get_close_matches(
        "in_sample_trials" if "trial" in spelt else spelt, _KEYS, 1, 0.75
    ):
        misplaced = "" if close[0] in type(part).model_fields else ", which belongs elsewhere"
        return f"unknown key {key!r}; did you mean {close[0]!r}{misplaced}?"
    inside = set(_keys_within(value))
    if "event" in inside or "legs" in {*inside, key}:  # an options book is an event too
        return f"unknown key {key!r} holds events, which belong in a run's trace.events."
    if "returns" in inside:
        return f"unknown key {key!r} holds returns, which belong in 'runs'."
    if any("trial" in each.casefold() for each in inside):
        return f"unknown key {key!r} holds trials; did you mean 'in_sample_trials'?"
    if isinstance(part, _Entry) and type(value) in (int, float) and value > 1:
        return f"unknown key {key!r} holds a count; did you mean 'in_sample_trials'?"
    if isinstance(value, list) and value and isinstance(value[0], list):
        return f"unknown key {key!r} holds several series; did you mean 'candidates'?"
    return None


def _keys_within(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        match waiting.pop():
            case Mapping() as mapping:
                yield from mapping
                waiting.extend(mapping.values())
            case list() as items:
                waiting.extend(items)


def _against(entries: list[Submission], name: str) -> list[Submission]:
    chosen = next((each for each in entries if each.name == name), None)
    if chosen is None:
        raise ValueError(f"--benchmark: {unknown('entry', name, [e.name for e in entries[:50]])}")
    others = [each for each in entries if each is not chosen]
    chosen = oldest_first(chosen)
    returns, bars = returns_of(chosen), bars_of(chosen)
    reordered = any(run.reordered for run in chosen.runs)
    return [
        replace(each, benchmark=returns, benchmark_bars=bars, benchmark_reordered=reordered)
        for each in others
    ]
