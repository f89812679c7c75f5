"""Axes: where a value falls, from 0 to 1, and the round values that are labelled."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from arena.sim.arrays import Floats
from arena.web.numbers import number

Tick = tuple[float, str]

_MOST_TICKS = 7
# Calendar steps, finest first: numpy's unit, how many of it, and how a tick is written.
_TIME_STEPS = [
    *(("s", count, "%H:%M:%S") for count in (1, 5, 15, 30)),
    *(("m", count, "%H:%M") for count in (1, 2, 5, 15, 30)),
    *(("h", count, "%H:%M") for count in (1, 3, 6, 12)),
    *(("D", count, "%d %b") for count in (1, 2, 4, 7, 14)),
    *(("M", count, "%b %Y") for count in (1, 2, 3, 6)),
    *(("Y", count, "%Y") for count in (1, 2, 5, 10, 20, 50, 100, 500, 2000)),
]
# numpy counts from Thursday 1 January 1970; ticks belong on round years and on Mondays.
_TIME_SHIFTS = {"Y": 1970, "D": 3}


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[Tick]
    log: bool = False
    caption: str = ""  # what the ticks leave out

    def place(self, values: ArrayLike) -> Floats:
        scale = np.log if self.log else np.asarray
        low, high = scale(self.low), scale(self.high)
        return np.asarray((scale(values) - low) / (high - low), dtype=np.float64)


def as_floats(values: ArrayLike) -> Floats:
    """Return numbers as they are, and times as microseconds since 1970."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return np.where(np.isnat(array), np.nan, array.astype("M8[us]").astype(np.float64))
    return array.astype(np.float64)


def linear_axis(low: float, high: float, spec: str = "", whole: bool = False) -> Axis:
    """Label multiples of 1, 2 or 5 times a power of ten; of at least 1 if `whole`."""
    if math.isclose(low, high):
        margin = 1 if whole else abs(low) / 100 or 1
        low, high = low - margin, high + margin
    least = max((high - low) / (_MOST_TICKS - 1), whole)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return Axis(low, high, _labelled([step * multiple for multiple in multiples], spec))


def place_axis(last: float) -> Axis:
    """Run from the last place up to the first, which is always labelled."""
    margin, ticks = max(last - 1, 1) * 0.04, linear_axis(1, max(last, 2), whole=True).ticks
    clear = [tick for tick in ticks if tick[0] > 1 + 2 * margin]
    return Axis(max(last, 2) + margin, 1 - margin, [(1, "1"), *clear])


def log_axis(low: float, high: float, spec: str = "") -> Axis:
    """Label 1, 2 and 5 in each decade, or fewer where that would crowd the axis."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        rounds = (factor * 10.0**decade for decade in decades for factor in factors)
        values = [value for value in rounds if low <= value <= high]
        if len(values) <= _MOST_TICKS:
            break
    values = values[:: math.ceil(len(values) / _MOST_TICKS)]
    return Axis(low, high, [_labelled([value], spec)[0] for value in values], log=True)


def time_axis(low: float, high: float, daily: bool = False) -> Axis:
    """Label round calendar times between two instants, given in microseconds; days if `daily`."""
    if low == high:
        low, high = low - 86_400e6, high + 86_400e6
    ends = np.array([low - 1, high]).astype("M8[us]")
    fitting = [step for step in _TIME_STEPS if not daily or step[0] in "DMY"]
    for unit, count, pattern in fitting:  # noqa: B007 (the pattern is used below)
        shift = _TIME_SHIFTS.get(unit, 0)
        before, last = (ends.astype(f"M8[{unit}]").astype(np.int64) + shift) // count
        if last - before <= _MOST_TICKS - (unit == "M"):  # "Nov 2022" is the widest label
            break
    steps = np.arange(before + 1, last + 1) * count - shift
    times = steps.astype(f"M8[{unit}]").astype("M8[us]")
    labels = [
        time.strftime("%d %b" if "%H" in pattern and f"{time:%H%M%S}" == "000000" else pattern)
        for time in times.tolist()
    ]
    days = dict.fromkeys(np.array([low, high]).astype("M8[us]").astype("M8[D]").astype(str))
    caption = "" if "%Y" in pattern else " to ".join(days)
    return Axis(
        low, high, list(zip(as_floats(times).tolist(), labels, strict=True)), caption=caption
    )


def _labelled(values: list[float], spec: str) -> list[Tick]:
    """Write round values with the fewest decimals that are exact, as percentages if `spec` is."""
    percent = spec.endswith("%")
    shown = [value * 100 if percent else value for value in values]
    largest = max(map(abs, shown))
    if largest >= 1e15 or 0 < largest < 1e-6:
        labels = [number(value, ".10g") for value in shown]
    else:
        exact = (
            places
            for places in range(16)
            if all(math.isclose(round(value, places), value, rel_tol=1e-12) for value in shown)
        )
        places = next(exact, 16)
        labels = [number(value, f",.{places}f") for value in shown]
    return [(value, label + "%" * percent) for value, label in zip(values, labels, strict=True)]
