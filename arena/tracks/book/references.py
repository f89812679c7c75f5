"""Fix a task's reference: play it once on the held-out day, and keep its orders in the task.

So a verifier replays the reference without running or even seeing its code.
"""

from pathlib import Path

from arena.core import tables
from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.sim.book.score import Performance
from arena.sim.book.session import Session
from arena.tracks.book.orders import record
from arena.tracks.book.rules import BookRules
from arena.tracks.book.sandboxed import main_file, play_sandboxed
from arena.tracks.book.tasks import REFERENCE, SHEET, Task


class WeakReferenceError(ValueError):
    def __init__(self, task: str, performance: Performance) -> None:
        super().__init__(
            f"task {task} cannot be scored: on the held-out day its reference earns "
            f"{performance.pnl:,.0f} with a drawdown of {performance.drawdown:,.0f}, which is "
            "worth nothing. Name a better reference, or use a longer day"
        )


def with_reference(task: Task, session: Session, label: str) -> Task:
    """Return the task with the reference that played `session`."""
    performance = Performance.of(session.result.equity)
    if not performance.combined:
        raise WeakReferenceError(task.name, performance)
    sheet = task.sheet.model_copy(update={"reference": label})
    orders = tables.to_parquet(record(task.name, session).drop_columns("task"))
    return Task(task.name, {**task.files, SHEET: sheet.to_toml(), REFERENCE: orders})


def with_hosts_reference(task: Task, path: Path, rules: BookRules, trusted: bool = False) -> Task:
    """Play any strategy file or folder as the reference, isolated just as an entry is."""
    entry = Entry.load(path)
    main = main_file(entry, task.name)
    if main is None:
        raise ValueError(f"the reference {path} has neither {task.name}.py nor strategy.py")
    try:
        session = play_sandboxed(
            entry, main, task.held_out(), task.sheet.terms, rules, trusted=trusted
        )
    except EntryFailedError as error:
        raise ValueError(f"the reference {path} failed on task {task.name}: {error}") from None
    return with_reference(task, session, f"the host's choice, with the digest {entry.digest()}")
