"""Logging what a window's opening could not know."""

from arena.core.models import Json
from arena.core.times import duration, instant
from arena.league.host.host import Host
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import DAY, bar_of, spelt
from arena.league.protocol.window import Window
from arena.ledger import files


def amend(host: Host, name: str | None, change: Json, reason: str) -> Window:
    """Log one change, given as the fields of `WindowAmended`."""
    with files.lock(host.vault.folder), host.writing() as batch:  # never between a bar's checks
        window = batch.state.choose(
            name, lambda w: w.is_forward and not w.finished, "can be amended"
        )
        if date := change.get("date"):
            change = change | {"date": _as_logged(window, change["change"], date)}
        fields = {"window": window.name, "reason": reason.strip(), **change}
        batch.add(ev.WindowAmended.parse(fields, "refused"))
    return window


def _as_logged(window: Window, change: ev.Change, date: str) -> str:
    """Return a day, a longer bar's first day, or a shorter bar's time."""
    time, every = instant(date), window.plan.every
    if duration(every) < DAY:
        return f"{time:%Y-%m-%dT%H:%M:%SZ}" if ":" in date else spelt(time)
    bar = bar_of(time, every)
    if change == "closed" and bar.date() != time.date():
        raise ValueError(
            f"a day off closes no bar of {every}: to close all of it, give {spelt(bar)}"
        )
    return spelt(bar)
