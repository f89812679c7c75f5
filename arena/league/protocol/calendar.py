"""When a forward window's bars open and close, and when a schedule's windows open."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count, islice
from typing import NamedTuple

from arena.core.times import Instant, duration
from arena.league.protocol.rules import ForwardPlan, Schedule

# Bars are whole multiples of their length from a Monday's midnight, so weeks start on Mondays.
_ANCHOR = datetime(1970, 1, 5, tzinfo=UTC)
DAY, WEEK = duration("1d"), duration("1w")


class Session(NamedTuple):
    """One bar's hours. Its open is the cutoff for decisions."""

    time: Instant  # in the data: midnight UTC of its day or its Monday, or a shorter bar's open
    open: Instant
    close: Instant


def bar_starts(plan: ForwardPlan, close: datetime) -> list[datetime]:
    """Return the start of each bar of a plan with no calendar, given when commitments end."""
    return list(islice(_starts_after(plan, close), plan.bars or 0))


def bar_of(time: datetime, every: str) -> datetime:
    """Return the start of the day, week or other bar in which `time` falls."""
    return time - (time - _ANCHOR) % duration(every)


def spelt(bar: datetime) -> str:
    """Return a bar's time as people type it."""
    return f"{bar:%Y-%m-%dT%H:%M:%SZ}".removesuffix("T00:00:00Z")


def _starts_after(plan: ForwardPlan, time: datetime) -> Iterator[datetime]:
    every, holidays = duration(plan.every), set(plan.holidays)
    while True:
        time = _ANCHOR + ((time - _ANCHOR) // every + 1) * every
        if time.date() in holidays or (plan.weekdays and time.weekday() >= 5):
            time += DAY - (time - _ANCHOR) % DAY - time.resolution
        else:
            yield time


def open_slots(schedule: Schedule, now: datetime) -> Iterator[tuple[str, datetime]]:
    """Yield the name and deadline of each window that should be taking entries now.

    One whose deadline passed while the host was down is skipped: nobody could have entered it.
    """
    every, open_for = duration(schedule.every), duration(schedule.open_for)
    for index in count(max(0, (now - schedule.first - open_for) // every + 1)):
        opening = schedule.first + index * every
        if opening > now or (schedule.windows and index >= schedule.windows):
            return
        yield f"{opening:%Y-%m-%dT%H%M%S}".removesuffix("T000000"), opening + open_for
