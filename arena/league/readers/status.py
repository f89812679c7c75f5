"""Where a league stands, and what should happen next."""

from datetime import datetime

from arena.core.models import Json
from arena.core.times import duration, show
from arena.league.protocol.order import reveals_end
from arena.league.protocol.state import Window
from arena.league.readers.reader import LeagueReader


def status(league: LeagueReader) -> Json:
    state, now = league.state, league.now()
    windows = [_window_status(window, now) for window in state.windows.values()]
    return {
        "title": league.title,
        "id": state.id,
        "origin": league.log.origin,
        "key": league.log.key,
        "checkpoint": league.log.head().note,
        "events": state.size,
        "trials": state.trials,
        "entry_mb": state.rules.intake.entry_mb,
        "windows": windows,
    }


def _window_status(window: Window, now: datetime) -> Json:
    revealed = window.rounds[-1].data.event if window.rounds else None
    source = revealed.source if revealed else window.terms.source
    return {
        "name": window.name,
        "track": window.rules.track,
        "stage": window.stage(now),
        "evidence": (revealed or window.terms).evidence,
        "data": source.name if source else None,
        "deadline": window.terms.deadline.isoformat() if window.terms.deadline else None,
        "next_cutoff": next((bar.isoformat() for bar in window.bars if bar > now), None),
        "packages": list(window.rules.pins) if window.terms.method > 1 else None,
        "entries": window.entry_count,
        "commitments": window.commitment_count,
        "boards": len(window.published),
        "waiting_for": waiting_for(window, now),
    }


def waiting_for(window: Window, now: datetime) -> str | None:
    """Say what an unfinished window needs before it can go on."""
    if window.finished:
        return "retirement" if window.withheld and not window.cancelled else None
    deadline, end = window.terms.deadline, reveals_end(window)
    if window.takes_entries(now):
        return f"entries, until {show(deadline) if deadline else 'the host advances'}"
    if window.running or not window.closed:
        return "the host to advance"
    unrevealed = [name for name in window.entries if name not in window.reveals]
    if unrevealed and end and now < end:
        return f"{len(unrevealed)} of its entries to be revealed, until {show(end)}"
    if window.bars and (over := window.bars[-1] + duration(window.rules.forward.every)) > now:
        return f"its bars, the last of which ends at {show(over)}"
    return "its data" if window.terms.evidence == "forward" else "the host to advance"
