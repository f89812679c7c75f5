"""A league window's tasks, as far as they are public."""

from pathlib import Path

from arena.league.readers.reader import LeagueReader
from arena.tracks.book.tasks import Task, from_table


def public_tasks(folder: Path, name: str | None = None) -> list[Task]:
    """Return the training days of a window (by default the latest), or all of it once retired."""
    league = LeagueReader(folder)
    if not league.state.windows:
        raise ValueError(f"{folder} has no window yet: its host opens one with `arena open`")
    window = league.state.window(name or [*league.state.windows][-1])
    if window.rules.track != "book":
        raise ValueError(f"window {window.name} is on the {window.rules.track} track, not on book")
    revealed = window.rounds[-1].data.event.data if window.rounds else None
    for artifact in (revealed, window.terms.training):
        if (table := league.table(window, artifact)) is not None:
            return from_table(table)
    raise ValueError(
        f"window {window.name} is on imported data, of which the league holds only a hash: ask its "
        "host for the training days"
    )
