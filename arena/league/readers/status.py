"""Where a league stands: what happens next, when, and who must act."""

from datetime import datetime
from typing import NamedTuple

from arena.core.models import Json
from arena.core.times import show
from arena.league.protocol.calendar import spelt
from arena.league.protocol.order import reveals_end
from arena.league.protocol.rules import Intake
from arena.league.protocol.state import State
from arena.league.protocol.window import Window
from arena.league.readers import notes
from arena.league.readers.reader import LeagueReader


class Next(NamedTuple):
    """What a window waits for. In a command, LEAGUE stands for its folder or URL."""

    what: str
    who: str  # "entrants" or "host"
    when: datetime | None  # by when entrants must act, or from when the host can
    commands: list[str]


def status(league: LeagueReader) -> Json:
    state, now = league.state, league.now()
    several = sum(not window.finished for window in state.windows.values()) > 1
    windows = [_window_status(window, now, several) for window in state.windows.values()]
    return {
        "title": league.title,
        "id": state.id,
        "origin": league.log.origin,
        "key": league.log.key,
        "checkpoint": league.log.head().note,
        "events": state.size,
        "trials": state.trials,
        "entry_mb": max(intake.entry_mb for intake in intakes(state)),
        "rehearsal": state.created.event.rehearsal,
        "has_season": state.rules.season is not None,
        "stuck": any(window["stuck"] for window in windows),
        "windows": windows,
    }


def intakes(state: State) -> list[Intake]:
    """Return the limits in force: those of each unfinished window, or else the league's."""
    unfinished = [window.rules.intake for window in state.windows.values() if not window.finished]
    return unfinished or [state.rules.intake]


def _window_status(window: Window, now: datetime, several: bool) -> Json:
    revealed = window.rounds[-1].data.event if window.rounds else None
    source = revealed.source if revealed else window.terms.source
    coming = None if window.finished else window.next_cutoff(now)
    step, which = next_step(window, now), f" --window {window.name}" * several
    return {
        "name": window.name,
        "track": window.rules.track,
        "stage": window.stage(now),
        "evidence": (revealed or window).evidence,
        "data": source.name if source else None,
        "deadline": _iso(window.terms.deadline),
        "next_bar": _iso(coming and coming.time),
        "next_cutoff": _iso(coming and coming.open),
        "symbols": window.postable_symbols if coming else [],
        "packages": list(window.rules.pins) if window.terms.method > 1 else None,
        "entries": window.entry_count,
        "commitments": window.commitment_count,
        "boards": len(window.published),
        "season": _season(window),
        "waiting_for": step and step.what,
        "next": step
        and {
            "who": step.who,
            "when": _iso(step.when),
            "commands": [c + which for c in step.commands],
        },
        "stuck": stuck(window, now),
        "amendments": [notes.amendment(window, each) for each in window.amendments],
        "notes": list(notes.of_round(window, window.rounds[-1])) if window.rounds else [],
    }


def _season(window: Window) -> Json | None:
    if not window.season:
        return None
    return {
        "calendar": window.season.calendar,
        "first": spelt(window.bars[0]),
        "last": spelt(window.bars[-1]),
        "bars": len(window.bars),
        "signed": sum(round_.data.event.bar is not None for round_ in window.rounds),
        "symbols": window.symbols,
        "join_by": window.season.join_by and window.season.join_by.isoformat(),
    }


def stuck(window: Window, now: datetime) -> str | None:
    """Say why a window will not go on by itself: its host logged why, or a bar is overdue."""
    if window.finished:
        return None
    if window.stalled:
        return window.stalled.event.reason
    awaited = window.awaited if window.season else None
    if awaited and window.is_overdue(awaited, now):
        return f"The bar {spelt(awaited.time)} closed at {show(awaited.close)}, and is not signed."
    return None


def next_step(window: Window, now: datetime) -> Next | None:
    """Say what an unfinished window needs before it can go on."""
    advance, enter = ["arena advance LEAGUE"], ["arena commit LEAGUE ENTRY --name NAME"]
    with_data = advance if window.plan.is_automatic else ["arena advance LEAGUE --data FILE"]
    if window.finished:
        due = window.withheld and not window.cancelled
        return Next("retirement", "host", None, ["arena retire LEAGUE"]) if due else None
    if stalled := window.stalled and window.stalled.event:
        amend = [f"arena amend LEAGUE {options} --reason TEXT" for options in stalled.remedies]
        what = "better data, or else an amendment" if amend else "the host, as it is stuck"
        return Next(what, "host", None, amend + with_data)
    deadline, end, awaited = window.terms.deadline, reveals_end(window), window.awaited
    if window.season and awaited and not window.running:
        coming, bar = window.next_cutoff(now), spelt(awaited.time)
        if awaited.close <= now:
            return Next(
                f"the prices {'of' if window.history else 'up to'} {bar}", "host", None, with_data
            )
        if coming and (coming.open <= awaited.close or not window.history):
            what = f"entries and posts for {spelt(coming.time)}, until {show(coming.open)}"
            return Next(what, "entrants", coming.open, enter)
        return Next(
            f"the bar {bar} to close, at {show(awaited.close)}", "host", awaited.close, with_data
        )
    if window.takes_entries(now) and not window.season:
        what = f"entries, until {show(deadline) if deadline else 'the host advances'}"
        return Next(what, "entrants", deadline, enter)
    if window.running or window.season or not window.closed:
        return Next("the host to advance", "host", None, advance)
    unrevealed = [name for name in window.entries if name not in window.reveals]
    if unrevealed and end and now < end:
        what = f"{len(unrevealed)} of its entries to be revealed, until {show(end)}"
        return Next(what, "entrants", end, ["arena reveal LEAGUE --name NAME"])
    if awaited and awaited.close > now:
        what = f"its bars, the last of which ends at {show(awaited.close)}"
        return Next(what, "host", awaited.close, with_data)
    if window.is_forward:
        return Next("its data", "host", None, with_data)
    return Next("the host to advance", "host", None, advance)


def _iso(time: datetime | None) -> str | None:
    return time.isoformat() if time else None
