"""Exchanges' hours. A window logs them, so that nobody else needs a calendar."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby, islice

from arena.core.extras import require
from arena.core.models import unknown
from arena.core.times import duration
from arena.league.protocol.calendar import DAY, WEEK, Session, bar_of
from arena.league.protocol.rules import ALWAYS_OPEN, MAX_SESSIONS, ForwardPlan, Plan, SeasonPlan

_MARGIN = 4 * WEEK  # longer than any holiday
_Day = tuple[datetime, datetime, datetime, tuple[datetime, datetime] | None]  # with its break


def season_sessions(plan: SeasonPlan) -> tuple[Session, list[Session]]:
    """Return the last bar before a season, and then the season's own."""
    eve, own = None, list[Session]()
    for day, session in _sessions(plan, plan.first - _MARGIN, plan.last + _MARGIN):
        if day < plan.first:
            eve = session
        elif day <= plan.last and len(own) <= MAX_SESSIONS:
            own.append(session)
        else:
            break
    if not (eve and 0 < len(own) <= MAX_SESSIONS):
        found = f"over {MAX_SESSIONS:,} bars" if own else "no bar"
        raise ValueError(
            f"{plan.calendar} has {found} of {plan.every} from {plan.first} to {plan.last}: "
            "change `first`, `last` or `every` under [season]"
        )
    return eve, own


def forward_sessions(plan: ForwardPlan, close: datetime) -> list[Session]:
    """Return the planned number of bars that open after `close`."""
    assert plan.bars
    every, start = duration(plan.every), close.date() - WEEK
    reach = plan.bars * min(every * 12, 2 * max(every, DAY)) + 2 * _MARGIN
    sessions = _sessions(plan, start, start + reach)
    later = (each for day, each in sessions if each.open > close and day not in plan.holidays)
    return list(islice(later, plan.bars))


def _sessions(plan: Plan, first: date, last: date) -> Iterator[tuple[date, Session]]:
    """Yield each bar with the exchange's own date at its open."""
    every, days = duration(plan.every), _days(plan.calendar or ALWAYS_OPEN, first, last)
    if every == WEEK:
        for monday, group in groupby(days, lambda day: bar_of(day[0], plan.every)):
            week = list(group)
            yield week[0][0].date(), Session(monday, week[0][1], week[-1][2])
        return
    for midnight, start, close, pause in days:
        if every == DAY:
            yield midnight.date(), Session(midnight, start, close)
        while every < DAY and start < close:
            end = min(start + every, close)
            if not (pause and pause[0] <= start and end <= pause[1]):
                yield midnight.date(), Session(start, start, end)
            start = end


def _days(calendar: str, first: date, last: date) -> Iterator[_Day]:
    if calendar == ALWAYS_OPEN:
        start = datetime.combine(first, time(), UTC)
        midnights = (start + timedelta(days) for days in range((last - first).days + 1))
        yield from ((midnight, midnight, midnight + DAY, None) for midnight in midnights)
        return
    require("exchange_calendars", "calendars")
    import exchange_calendars

    if calendar not in (names := exchange_calendars.get_calendar_names()):
        raise ValueError(unknown("calendar", calendar, names))
    schedule = exchange_calendars.get_calendar(calendar, str(first), str(last)).schedule
    for day, *hours in schedule[["open", "close", "break_start", "break_end"]].itertuples():
        start, close, *pause = (each.to_pydatetime() for each in hours if each == each)
        yield datetime.combine(day.date(), time(), UTC), start, close, (*pause,) or None
