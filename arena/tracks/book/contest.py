"""A task outside any league: backtest on its training days, or be scored on its held-out day."""

from collections.abc import Mapping, Sequence

from arena.contest.boards import Board
from arena.contest.playing import run_contest
from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.sim.book.session import MAIN, Session
from arena.tracks.book.rules import BookRules
from arena.tracks.book.sandboxed import main_file, play_sandboxed
from arena.tracks.book.tasks import TRAINING, Task
from arena.tracks.book.track import TRACK, dataset_of


def backtest(entry: Entry, task: Task, rules: BookRules, trusted: bool = False) -> list[Session]:
    """Play each training day in the sandbox, keeping what is printed. `task.public()` is enough.

    Raises:
        EntryFailedError: If the strategy does not load, hangs, or breaks a limit of the sandbox.
    """
    main, terms = main_file(entry, task.name), task.sheet.terms
    if main is None:
        raise EntryFailedError("crashed", f"the entry has neither {task.name}.py nor {MAIN}")
    return [
        play_sandboxed(entry, main, day, terms, rules, trusted=trusted, keep_printed=True)
        for day in task.days(TRAINING)
    ]


def evaluate(
    entries: Mapping[str, Entry], tasks: Sequence[Task], rules: BookRules, trusted: bool = False
) -> Board:
    """Score entries on the held-out days, just as a league would. A failed one scores 0."""
    name = ", ".join(task.name for task in tasks)
    dataset = dataset_of(tasks, name, all(task.sheet.generated for task in tasks))
    return run_contest(TRACK, rules, dataset, entries, seed=b"", trusted=trusted)
