"""Where a project's journal is. Commands that may have none import only this."""

from os import PathLike
from pathlib import Path

from arena.ledger.layout import EVENTS

FOLDER = ".arena-journal"  # hidden, so that it is no part of an entry


def find(start: str | PathLike[str] = ".") -> Path | None:
    """Return the journal of the project that `start` lies in, as git finds its repository."""
    here = Path(start).resolve()
    if not here.is_dir():
        raise ValueError(f"there is no folder {start}: check the path")
    return next((each / FOLDER for each in (here, *here.parents) if (each / FOLDER).is_dir()), None)


def is_journal(place: str) -> bool:
    """Tell a journal, or its project's own folder, from a league."""
    path = Path(place)
    if (path / EVENTS).is_dir() and any((path / EVENTS).glob("*.parquet")):
        return False
    return (path / FOLDER).is_dir() or (path.is_dir() and path.resolve().name == FOLDER)


def ledgers_in(journal: Path) -> list[Path]:
    return sorted(each for each in journal.iterdir() if any(each.glob(f"{EVENTS}/*.parquet")))
