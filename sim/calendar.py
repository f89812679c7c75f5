"""How many bars make a year, judged from their times.

The figure feeds signed scores, so it is worked out in whole numbers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

HOUR = 3_600_000_000  # in microseconds, as all times here
DAY = 24 * HOUR
SHORTEST_DAY = 20 * HOUR  # clock changes and early closes bring daily bars closer than 24 hours
_YEAR = 36525 * DAY // 100
_SPACINGS = (  # the fewest and most days between bars, bars a year, name
    (6, 8, 52, "weekly"),
    (13, 15, 26, "fortnightly"),
    (27, 33, 12, "monthly"),
    (87, 95, 4, "quarterly"),
    (178, 187, 2, "half-yearly"),
    (360, 371, 1, "yearly"),
)
_TRADING_DAYS = {5: 252, 6: 312, 7: 365}  # a year's, by a week's
_SATURDAY, _SUNDAY = 5, 6

Ticks = NDArray[np.int64]


class Frequency(NamedTuple):
    value: float  # periods a year
    source: str  # where the figure came from, in words


def periods_per_year(times: NDArray[np.datetime64]) -> Frequency:
    """Return the bars in a year, and how that was decided. `times` may be in any order."""
    ticks = np.sort(np.asarray(times, "M8[us]").view(np.int64), kind="stable")
    if not (rising := ticks[1:] > ticks[:-1]).all():
        ticks = np.concatenate([ticks[:1], ticks[1:][rising]])
    if len(ticks) < 2:
        return Frequency(252.0, "assumed, for want of two dates")
    step = _median(np.diff(ticks))
    if step < SHORTEST_DAY:
        return _intraday(ticks, step)
    days = ticks // DAY
    if _median(np.diff(days)) <= 1 or _median(np.diff(_weekdays_before(days))) == 1:
        open_days = _open_days_a_week(days)
        if open_days in _TRADING_DAYS:
            week = {5: "weekdays only", 6: "six days a week", 7: "weekends included"}[open_days]
            return Frequency(float(_TRADING_DAYS[open_days]), f"daily dates, {week}")
    for fewest, most, count, name in _SPACINGS:
        if fewest <= (step + DAY // 2) // DAY <= most:
            return Frequency(float(count), f"{name} dates")
    return _counted(ticks)


def returns_per_year(times: NDArray[np.datetime64]) -> Frequency:
    """Like `periods_per_year`, unless rows are so uneven that a year holds far fewer or more.

    `times` are oldest first. One long gap, such as a suspension, is not held against them.
    """
    usual, gaps = periods_per_year(times), np.diff(np.asarray(times, "M8[us]").view(np.int64))
    span = int(gaps.sum()) - int(gaps.max(initial=0))
    if span < 28 * DAY or 0.8 < (len(gaps) - 1) * _YEAR / span / usual.value < 1.25:
        return usual
    return counted_per_year(times)


def counted_per_year(times: NDArray[np.datetime64]) -> Frequency:
    """Return how many of these events a year holds, whatever their usual spacing."""
    ticks = np.unique(np.asarray(times, "M8[us]").view(np.int64))
    return _counted(ticks) if len(ticks) > 1 else periods_per_year(times)


def iso(times: NDArray[np.datetime64]) -> list[str]:
    """Spell times as dates if all are at midnight, and otherwise in full, in UTC."""
    ticks = np.asarray(times, "M8[us]").view(np.int64)
    if not (ticks % DAY).any():
        return list(map(str, np.datetime_as_string(times, "D")))
    fractions = (ticks % 1_000_000).any()
    return list(map(str, np.datetime_as_string(times, "us" if fractions else "s", "UTC")))


def _counted(ticks: Ticks) -> Frequency:
    span = int(ticks[-1]) - int(ticks[0])
    hundredths = max(1, (100 * (len(ticks) - 1) * _YEAR + span // 2) // span)
    return Frequency(hundredths / 100, "irregular dates, counted over their span")


def _intraday(ticks: Ticks, step: int) -> Frequency:
    """Count the bars in a session: spacing alone would assume that trading runs all night."""
    clock = np.sort(ticks - ticks // DAY * DAY)
    pauses = np.diff(clock, prepend=clock[-1] - DAY)
    never_closes = int(pauses.max()) <= step
    # A session that crosses midnight UTC is one day: that in which its middle falls.
    opening = 0 if never_closes else int(clock[pauses.argmax()])
    middle = opening + (DAY - int(pauses.max())) // 2
    days = (ticks - opening) // DAY + middle // DAY
    counts = _bars_by_day(days)[1]
    if len(counts) > 2:
        bars = -_median(-counts[1:-1])  # the first and last day may be cut short
    else:
        bars = DAY // step if never_closes else int(counts.max())
    trading_days = _TRADING_DAYS[max(5, _open_days_a_week(days))]
    return Frequency(float(bars * trading_days), f"{bars:,} bars a day on {trading_days} days")


def _open_days_a_week(days: Ticks) -> int:
    """Count the days of the week that have at least half the bars of the busiest."""
    dates, counts = _bars_by_day(days)
    bars = [int(counts[(dates + 3) % 7 == day].sum()) for day in range(7)]  # 0 was a Thursday
    first, length = int(days[0]) + 3, int(days[-1] - days[0]) + 1
    chances = [(length + 6 - (weekday - first) % 7) // 7 for weekday in range(7)]
    rates = [1000 * count // max(1, chance) for count, chance in zip(bars, chances, strict=True)]
    is_open = [2 * rate >= max(rates) for rate in rates]
    if length < 14:  # too short to tell a closed weekday from a holiday, or a part of a day
        return 7 if bars[_SATURDAY] or (is_open[_SUNDAY] and not chances[_SATURDAY]) else 5
    return sum(is_open)


def _bars_by_day(days: Ticks) -> tuple[Ticks, Ticks]:
    """Return the distinct days among sorted ones, and how often each occurs."""
    starts = np.append(0, np.flatnonzero(days[1:] != days[:-1]) + 1)
    return days[starts], np.diff(starts, append=len(days))


def _weekdays_before(days: Ticks) -> Ticks:
    weeks, weekday = np.divmod(days + 3, 7)
    return np.asarray(5 * weeks + np.minimum(weekday, 5))


def _median(values: Ticks) -> int:
    """Return the lower median, which is one of the values."""
    middle = (len(values) - 1) // 2
    return int(np.partition(values, middle)[middle])
