"""A window's dates: what comes next, and its bars month by month."""

from calendar import Calendar
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from typing import NamedTuple

from arena.league.protocol.window import Window

_MOST_MONTHS = 13


class Coming(NamedTuple):
    what: str
    when: datetime
    exact: bool = True  # otherwise that is the earliest


class Day(NamedTuple):
    number: int
    state: str  # "played", "next", "ahead", "closed", or "" for a day with no bar
    about: str


class Month(NamedTuple):
    title: str
    weeks: list[list[Day | None]]


def day(time: date) -> str:
    return f"{time:%a} {time.day} {time:%b %Y}"


def minute(time: datetime) -> str:
    return f"{day(time)}, {time:%H:%M} UTC"


def bar(time: datetime) -> str:
    """A daily bar is stamped with its midnight."""
    return minute(time) if time.hour or time.minute else day(time)


def coming(window: Window, now: datetime) -> list[Coming]:
    """Return the dates that are still ahead, the soonest first."""
    if window.finished:
        return []
    dates = []
    if not window.season and window.takes_entries(now) and window.terms.deadline:
        dates.append(Coming("Entries close", window.terms.deadline))
    elif cutoff := window.next_cutoff(now):
        dates.append(Coming("Next cutoff", cutoff.open))
    if last := window.unsigned if window.season else window.awaited:
        dates.append(Coming("Next board" if window.season else "Final board", last.close, False))
    return sorted((each for each in dates if each.when > now), key=lambda each: each.when)


def months(window: Window, now: datetime, leaders: Mapping[datetime, str]) -> list[Month]:
    """Lay out the scheduled bars: of a long window, the months around the latest that is played."""
    days = dict(_days(window, now, leaders))
    firsts = sorted({each.replace(day=1) for each in days})
    reached = sum(first <= (window.last_bar or now).date() for first in firsts)
    start = max(min(reached - _MOST_MONTHS // 2, len(firsts) - _MOST_MONTHS), 0)
    return [_month(first, days) for first in firsts[start : start + _MOST_MONTHS]]


def _days(
    window: Window, now: datetime, leaders: Mapping[datetime, str]
) -> Iterator[tuple[date, Day]]:
    """Of several bars in a day, the last speaks for it, unless one is the next to decide."""
    upcoming = None if window.finished else window.next_cutoff(now)
    for session in [*window.scheduled, *filter(None, [upcoming])]:
        time = session.time
        if time not in window.sessions:
            state, about = "closed", "The market was closed."
        elif window.last_bar and time <= window.last_bar:
            state, about = "played", f"{leaders[time]} led." if time in leaders else "Played."
        elif window.cancelled:
            continue
        else:
            state = "next" if session == upcoming else "ahead"
            about = f"Cutoff: {minute(session.open)}."
        yield time.date(), Day(time.day, state, about)


def _month(first: date, days: Mapping[date, Day]) -> Month:
    weeks = [
        [days.get(d, Day(d.day, "", "")) if d.month == first.month else None for d in week]
        for week in Calendar().monthdatescalendar(first.year, first.month)
    ]
    return Month(f"{first:%B %Y}", weeks)
