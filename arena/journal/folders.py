"""Where a project's journal is. Commands that may have none import only this."""

import os
from os import PathLike
from pathlib import Path

from arena.ledger.layout import EVENTS

FOLDER = ".arena-journal"  # hidden, so that it is no part of an entry


def find(start: str | PathLike[str] = ".") -> Path | None:
    """Return the journal of the project that `start` lies in, as git finds its repository."""
    here = Path(start).resolve()
    # Unlike `Path.is_dir`, this takes a folder that may not be entered for none.
    return next(filter(os.path.isdir, (each / FOLDER for each in (here, *here.parents))), None)


def is_journal(place: str) -> bool:
    """Tell a journal, or its project's own folder, from a league."""
    path = Path(place)
    if (path / EVENTS).is_dir() and any((path / EVENTS).glob("*.parquet")):
        return False
    return (path / FOLDER).is_dir() or (path.is_dir() and path.resolve().name == FOLDER)


def ledgers_in(journal: Path) -> list[Path]:
    return sorted(each for each in journal.iterdir() if any(each.glob(f"{EVENTS}/*.parquet")))
