"""The order book as a league's track."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pyarrow as pa

from arena.contest.track import Conditions, HouseAgent, Run, Setting, Track
from arena.core import tables
from arena.core.columns import Column
from arena.core.dataset import Dataset, Origin
from arena.core.models import Json, unknown
from arena.entries import Entry
from arena.entries.failures import EXPLANATIONS, EntryFailedError
from arena.scoring import places
from arena.scoring.field import Curves, Field, Scores
from arena.sim.arrays import Floats
from arena.sim.book.day import Day
from arena.sim.book.score import Performance
from arena.sim.book.session import MAIN, Session, play_file, replay
from arena.sim.book.summary import complaints
from arena.sim.book.terms import Terms
from arena.tracks.book import orders, scoring
from arena.tracks.book.catalog import find_tasks, follow_from, is_generated
from arena.tracks.book.importing import check_held_out, shared_prices
from arena.tracks.book.references import WeakReferenceError
from arena.tracks.book.rules import BookRules
from arena.tracks.book.sandboxed import main_file, play_sandboxed
from arena.tracks.book.strategies import BUILT_IN
from arena.tracks.book.tasks import HELD_OUT, REFERENCE, TRAINING, Task, from_table, to_table

MAX_ROWS = 10_000_000  # of one trajectory, which must fit in a blob whatever its prices are
_REFERENCE = Entry("builtin", "reference")


@dataclass(frozen=True)
class Exam:
    """One task's held-out day, and what its reference did."""

    task: str
    day: Day
    terms: Terms
    reference: pa.Table
    reference_equity: Floats


@dataclass(frozen=True)
class Material:
    exams: Sequence[Exam]
    rules: BookRules


class BookTrack(Track[BookRules, Material]):
    rules_model = BookRules
    stand_in = "core"
    gates: ClassVar[Mapping[str, str]] = {
        "process": "The strategy loaded, and reached the end of every day within the limits."
    }
    certifies = False
    columns = (
        *places.COLUMNS,
        Column("score", "Score", ".1f", "The mean over tasks. The reference is 80, twice it 100."),
        Column("gap", "Gap", "+.1f", "The score less the reference's."),
        Column("gap_low", "95% from", "+.1f", "A paired bootstrap interval for the gap."),
        Column("gap_high", "to", "+.1f"),
        Column("by_task", "By task", "s", "Each task's own score."),
    )
    public_keys = ("gap", "gap_low", "gap_high", "tasks", "by_task", "failures")

    def load(self, source: str, rules: BookRules, secret: bytes) -> Dataset:
        if is_generated(source):
            return dataset_of(find_tasks(source, secret, rules), source, generated=True)
        if rules.reference:  # a verifier loads the folder too, and must not need that code
            raise ValueError(
                "the rule `reference` is for generated tasks: a folder's reference is the one "
                "that `arena book import --reference` named"
            )
        tasks = find_tasks(source, secret, rules)
        check_held_out(tasks)
        return dataset_of(tasks, Path(source).resolve().name, generated=False)

    def generates(self, data: pa.Table, source: str, rules: BookRules, secret: bytes) -> bool:
        return follow_from(from_table(data), source, secret, rules)

    def admit(self, entry: Entry, rules: BookRules) -> None:
        if entry.kind == "builtin":
            if entry.spec not in BUILT_IN:
                raise ValueError(unknown("built-in strategy", entry.spec, list(BUILT_IN)))
        elif entry.kind != "code" or not any(
            name.endswith(".py") and "/" not in name for name in entry.files
        ):
            raise ValueError(
                "an order-book entry is a Python file that defines `class Trader`, or a folder "
                f"with {MAIN} or a TASK.py for each task"
            )

    def prepare(self, setting: Setting[BookRules]) -> Material:
        return Material([_exam(task) for task in from_table(setting.data)], setting.rules)

    def run(self, name: str, entry: Entry, material: Material, conditions: Conditions) -> Run:
        if entry == _REFERENCE:
            return Run(pa.concat_tables(exam.reference for exam in material.exams))
        recorded = [orders.ORDERS.empty_table()]
        log: list[str] = []
        for exam in material.exams:
            try:
                session = _play(entry, exam, material.rules, conditions.trusted)
            except EntryFailedError as error:
                return Run(None, error.failure, "\n".join([*log, f"{exam.task}: {error}"]))
            if session is None:
                log.append(f"{exam.task}: not played, for there is no {exam.task}.py or {MAIN}")
                continue
            recorded.append(orders.record(exam.task, session))
            if sum(map(len, recorded)) > MAX_ROWS:
                return Run(None, "too_much_output", f"it sent over {MAX_ROWS:,} orders in all")
            log += [f"{exam.task}: {complaint}" for complaint in complaints(session)]
        return Run(pa.concat_tables(recorded), log="\n".join(log))

    def replay(self, trajectories: Sequence[pa.Table], material: Material) -> list[pa.Table]:
        tasks = [exam.task for exam in material.exams]
        return [
            scoring.to_outcome(list(map(_replay, orders.split(each, tasks), material.exams)))
            for each in trajectories
        ]

    def score(self, field: Field, rules: BookRules) -> Scores:
        return scoring.score_field(field, self.method)

    def explain(self, row: Json) -> list[str]:
        causes = [EXPLANATIONS[failure] for failure in row.get("failures", ())]
        return causes or ["It has no results."]

    def describe(self, rules: BookRules) -> Sequence[str]:
        return (
            "Each entry trades every task's order book, tick by tick, on a held-out day.",
            "Its score is the mean over tasks: matching the reference strategy earns 80, and doing "
            "twice as well earns 100.",
        )

    def house(self, rules: BookRules) -> Mapping[str, HouseAgent]:
        return {"reference": HouseAgent(_REFERENCE)}

    def house_is_public(self, rules: BookRules, origin: Origin) -> bool:
        return origin == "generated" and not rules.reference

    def overlaps(self, data: pa.Table, known: pa.Table, rules: BookRules) -> bool:
        tasks, others = from_table(data), from_table(known)
        if all(task.sheet.generated for task in tasks):  # then only a copy can show the same day
            seen = {content for other in others for content in other.files.values()}
            return any(
                content in seen
                for task in tasks
                for name, content in task.files.items()
                if name.startswith(f"{HELD_OUT}/prices")
            )
        secrets = [task.held_out() for task in tasks]
        days = (
            day for other in others for part in (TRAINING, HELD_OUT) for day in other.days(part)
        )
        return any(shared_prices(secret, day) for day in days for secret in secrets)

    def curves(self, field: Field, rules: BookRules) -> Curves | None:
        lines = {
            who.name: _shares_of_reference(outcome)
            for who in (() if field.pooled else field.competitors)
            for outcome in who.outcomes.values()
        }
        if not lines:
            return None
        ticks = np.arange(len(next(iter(lines.values()))))
        return Curves("Profit as a share of the reference's, task after task", ticks, lines)


def dataset_of(tasks: Sequence[Task], name: str, generated: bool) -> Dataset:
    """Return tasks as a window's data. Of those that were not generated, only a hash is public."""
    notes = [] if generated else [note for task in tasks for note in task.held_out().notes]
    return Dataset(
        to_table(tasks),
        name,
        "generated" if generated else "fetched",
        training=to_table([task.public() for task in tasks]),
        notes=tuple(notes),
    )


def _exam(task: Task) -> Exam:
    day, terms = task.held_out(), task.sheet.terms
    if REFERENCE not in task.files:
        raise ValueError(f"task {task.name} has no reference: make it with `arena book import`")
    unnamed = tables.from_parquet(task.files[REFERENCE])
    named = unnamed.add_column(0, "task", pa.repeat(task.name, len(unnamed)))
    (rows,) = orders.split(named, [task.name])
    equity = replay(orders.decisions_in(rows, day)[0], day, terms, "queue").equity
    if not (performance := Performance.of(equity)).combined:
        raise WeakReferenceError(task.name, performance)
    return Exam(task.name, day, terms, rows, equity)


def _play(entry: Entry, exam: Exam, rules: BookRules, trusted: bool) -> Session | None:
    if entry.kind == "builtin":
        return play_file(BUILT_IN[entry.spec], exam.day, exam.terms, call_seconds=float("inf"))
    if main := main_file(entry, exam.task):
        return play_sandboxed(entry, main, exam.day, exam.terms, rules, trusted=trusted)
    return None


def _replay(rows: pa.Table, exam: Exam) -> scoring.Played:
    decisions, lost_ticks = orders.decisions_in(rows, exam.day)
    result = replay(decisions, exam.day, exam.terms, "queue")
    facts = {
        "by_product": dict(zip(exam.day.products, result.pnl[-1].tolist(), strict=True)),
        "units": {fate: int(units.sum()) for fate, units in result.flow()["units"].items()},
        "lost_ticks": lost_ticks,
    }
    return scoring.Played(
        exam.task, exam.day.timestamps, result.equity, exam.reference_equity, facts
    )


def _shares_of_reference(outcome: pa.Table) -> Floats:
    """Lay the tasks end to end, each weighted so that the reference ends at 1."""
    played = list(scoring.from_outcome(outcome))
    steps = [np.diff(each.equity, prepend=0.0) / each.reference[-1] for each in played]
    return np.cumsum(np.concatenate(steps) / len(played))


TRACK = BookTrack()
