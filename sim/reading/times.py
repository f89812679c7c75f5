"""Columns of dates and times: text, epochs, spreadsheet serials and Parquet's own types."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arena.sim.buffers import distinct, to_arrow, to_numpy
from arena.sim.calendar import DAY, HOUR, SHORTEST_DAY, Ticks
from arena.sim.reading import dates
from arena.sim.reading.cells import CellError, as_text, cast, matches, refuse_any, replace

T = TypeVar("T")

_WORD = "[a-zà-ÿ]"
_MONTH = (
    "(j[aä]n|ene|gen|f[eé][bv]|m[aä][rgiye]|m[re][tzi]|a[pbv]r|ju[nli]|giu|lug|a[ug][go]|ao[uû]"
    rf"|se[pt]|o[cktu]t|nov|d[eéi][cz]){_WORD}{{0,7}}"
)
DATE = (
    rf"(?i)^({_WORD}+[.,]* )?(\d{{1,4}}[-/.] ?\d\d?[-/.] ?\d|\d{{4}}([-/]\d\d?$|[- ]?[QMW]\d|年)"
    r"|\d\d?[-/]\d{4}$|Q\d[- /]?\d{4}|\d{8}[ T]+\d"
    rf"|(\d{{1,4}}[a-z]{{0,2}}[-/. ]*(de |of )?)?{_MONTH}[-/., ']*(de )?"
    r"(\d\d?[a-z]{0,2}[-/., ]+)?\d\d(\d\d)?($|[ ,T]+\d\d?:))"
)
"""Looks like a date in text: enough to tell data from titles, though it may yet be refused."""

_FIRST_ROWS = 10_000
_SECOND = 1_000_000
_STAMP = (
    r"^(?P<date>[^:]*?)(?:[ ,T_]+(?P<clock>\d\d?:\d\d(?::\d\d)?)(?P<part>[.,]\d+)?(?P<zone>.*))?$"
)
_ZONES = {"": 0, "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "JST": 9, "HKT": 8}
_ZONES |= {"EST": -5, "EDT": -4, "CDT": -5, "PST": -8, "PDT": -7}
_PLACE = r"^( *(?:[AP]M)?) *(?:[A-Za-z]+(?:/[A-Za-z_-]+)+|ET|CT|PT)$"  # such as US/Eastern
_SHORT_PLACES = {"ET": "America/New_York", "CT": "America/Chicago", "PT": "America/Los_Angeles"}
_PERIODS = {"Y": "Y", "A": "Y", "Q": "3M", "M": "M", "D": "D"}  # pandas' units, and numpy's
_UNKNOWN_TIME = "has an unknown time of day or zone: write it like 09:30:00-05:00"
_EXCEL_1970 = 25569  # the serial number of 1970-01-01


@dataclass(frozen=True)
class Stamps:
    local: Ticks  # by the clock on the wall
    offset: Ticks | None = None  # local less UTC, if the file says
    note: str | None = None

    def of_bars(self, series: NDArray[np.intp] | None = None) -> NDArray[np.datetime64]:
        """Return trading dates if no series has two times in a day, and otherwise times in UTC."""
        exact = self.local if self.offset is None else self.local - self.offset
        # Where the first rows already have a series twice in a day, the rest need no look.
        for rows in (slice(_FIRST_ROWS), slice(None)):
            if not has_clock(exact[rows]):  # UTC days, perhaps shown in another zone
                days = exact
            else:
                own = None if series is None else series[rows]
                days, crowded, close = _trading_days(self.local[rows], exact[rows], own)
                if crowded or (close and rows.stop is None):
                    return exact.view("M8[us]")
        return days.view("M8[us]")


def has_clock(ticks: Ticks) -> bool:
    """Tell whether any time is not a midnight."""
    return any((part // DAY * DAY != part).any() for part in (ticks[:_FIRST_ROWS], ticks))


def in_time_order(ticks: Ticks, series: NDArray[np.intp] | None) -> NDArray[np.intp]:
    """Return the rows by series and then time. Files mostly have them in time order already."""
    if not (ticks[1:] >= ticks[:-1]).all():
        return np.lexsort((ticks,) if series is None else (ticks, series))
    if series is None or not series.any():
        return np.arange(len(ticks))
    return np.argsort(series.astype(np.min_scalar_type(series.max())), kind="stable")


def _trading_days(
    local: Ticks, exact: Ticks, series: NDArray[np.intp] | None
) -> tuple[Ticks, bool, bool]:
    """Return the dates, whether a series has one twice, and whether its times are mostly close."""
    if np.isin(local % DAY, (0, 23 * HOUR)).all() and (local % DAY == 0).any():
        local = local + HOUR * (local % DAY > 0)  # London's midnight in summer, as UTC
    order = in_time_order(exact, series)
    gaps, days = np.diff(exact[order]), np.diff(local[order] // DAY)
    steps = gaps > 0 if series is None else (gaps > 0) & (np.diff(series[order]) == 0)
    close = 2 * np.count_nonzero(gaps[steps] < SHORTEST_DAY) > steps.sum()
    return local // DAY * DAY, not days[steps].all(), bool(close)


def parse(column: pa.Array, order: str | None) -> Stamps:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _typed(column)
    texts = as_text(column)
    if matches(texts[:1], r"^\d{4}-\d\d-\d\d").all():
        with suppress(pa.ArrowInvalid):
            return _iso(texts)
    if matches(texts[:1], r"^\d+\.0$").all():  # whole numbers that passed through a float
        texts = replace(texts, r"\.0$")
    if matches(texts[:1], r"^(\d{5}|\d{9,19})([.,]\d+)?$|^\d(\.\d+)?[eE]\+?\d+$").all():
        if not matches(texts, r"^(19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d(\d\d)?$").all():
            return _counted(replace(texts, ",", "."))
        texts = replace(texts, r"^(\d{8})", r"\1 ")
    return _written(texts, order)


def of_periods(ordinals: pa.Array, frequency: str) -> pa.Array:
    """Return when pandas' periods start, from their count since 1970."""
    if frequency not in _PERIODS:
        raise ValueError(f"it has periods of {frequency!r}: save it after to_timestamp()")
    starts = to_numpy(ordinals, np.int64).view(f"M8[{_PERIODS[frequency]}]")
    return to_arrow(starts.astype("M8[us]").view(np.int64), pa.timestamp("us"))


def clock(column: pa.Array) -> Ticks:
    """Read a column of times of day, such as 09:30 or 93000."""
    texts = as_text(column)
    if matches(texts, r"^\d{1,6}$").all():
        width = 6 if matches(texts, r"^\d{5}").any() else 4
        texts = replace(pc.utf8_lpad(texts, width, "0"), r"^(\d\d)(\d\d)", r"\1:\2:")
    stamps = _written(replace(replace(texts, ":$"), "^(.)", r"1970-01-01 \1"), None)
    return stamps.local


def _iso(texts: pa.Array) -> Stamps:
    """Let Arrow read ISO 8601, which raises ArrowInvalid unless all cells have one form."""
    zone = re.search(r":\d\d(?:\.\d+)?(Z|[-+]\d\d:\d\d)$", texts[0].as_py())
    if zone is None:
        return Stamps(cast(texts, pa.timestamp("us"), np.int64))
    exact = to_numpy(texts.cast(pa.timestamp("us", "UTC")), np.int64)
    if not matches(texts, "Z$" if zone[1] == "Z" else r"[-+]\d\d:\d\d$").all():
        return _written(texts, None)
    local = _ticks(pc.utf8_slice_codeunits(texts, 0, -len(zone[1])))
    return Stamps(local, local - exact)


def _typed(column: pa.Array) -> Stamps:
    refuse_any(to_numpy(column.is_null(), bool), dates.NOT_A_DATE)
    if not getattr(column.type, "tz", None):
        return Stamps(_ticks(column))
    local = _ticks(pc.local_timestamp(column))
    return Stamps(local, local - _ticks(column))


def _ticks(column: pa.Array) -> Ticks:
    return to_numpy(column.cast(pa.timestamp("us"), safe=False), np.int64)


def _counted(texts: pa.Array) -> Stamps:
    """Read spreadsheet serials and epochs. Each has its own unit: feeds change it mid-file."""
    refuse_any(~matches(texts, r"^\d+(\.\d+)?([eE]\+?\d+)?$"), dates.NOT_A_DATE)
    refuse_any(
        matches(texts, r"^\d(\.\d{0,5})?E"),
        "is a time that a spreadsheet has rounded: export it again, formatted as a whole number",
    )
    values = to_numpy(texts.cast(pa.float64()), np.float64)
    if (values < 1e5).all():
        refuse_any(values < 1e4, dates.NOT_A_DATE)
        seconds = np.rint((values - _EXCEL_1970) * 86400).astype(np.int64)
        return Stamps(seconds * _SECOND, note="Read the dates as a spreadsheet's serial numbers.")
    scales = np.select([values < 1e11, values < 1e14, values < 1e17], [1e6, 1e3, 1.0], 1e-3)
    micros = values * scales
    refuse_any((micros < 1e14) | (micros > 8e15), dates.NOT_A_DATE)  # 1973 to 2223
    return Stamps(np.rint(micros).astype(np.int64), np.zeros(len(values), np.int64))


def _written(texts: pa.Array, order: str | None) -> Stamps:
    """Split each text into its parts, and read each distinct part once."""
    texts = replace(texts, r"^(\d{8})[ T]+(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4")
    texts = replace(texts, r"^(\d{8})[ T]+(\d\d)(\d\d)$", r"\1 \2:\3")
    parts = pc.extract_regex(texts, _STAMP)
    refuse_any(to_numpy(parts.is_null(), bool), dates.NOT_A_DATE)
    (days, note), day_of = _each(parts.field("date"), lambda seen: dates.parse(seen, order))
    clocks, clock_of = _each(parts.field("clock"), _all(_clock))
    zones, zone_of = _each(replace(parts.field("zone"), _PLACE, r"\1"), _all(_zone))
    ticks = np.array(clocks)[clock_of]
    halves, offsets = np.array(zones)[zone_of].T
    ticks = np.where(halves >= 0, ticks % (12 * HOUR) + halves * 12 * HOUR, ticks)
    micros = pc.utf8_rpad(pc.utf8_slice_codeunits(parts.field("part"), 1, 7), 6, "0")
    local = np.array(days)[day_of] * DAY + ticks + to_numpy(micros.cast(pa.int64()), np.int64)
    if matches(parts.field("zone"), _PLACE).any():
        offsets = offsets + _offsets_at_places(parts.field("zone"), local)
    zoned = matches(parts.field("zone"), r"(?i)[^ apm.]").any()
    return Stamps(local, offsets if zoned else None, note)


def _offsets_at_places(zones: pa.Array, local: Ticks) -> Ticks:
    """Return the offset from UTC of each time whose zone is named by its place, and else zero."""
    offsets, named = np.zeros(len(local), np.int64), matches(zones, _PLACE)
    places, place_of = distinct(replace(zones, r"^ *([AP]M)? *"))
    for index in np.unique(place_of[named]):
        rows = np.flatnonzero(place_of == index)
        try:
            zone = ZoneInfo(_SHORT_PLACES.get(places[index], places[index]))
        except (ZoneInfoNotFoundError, OSError):
            raise CellError(rows[0], _UNKNOWN_TIME) from None
        hours, hour_of = np.unique(local[rows].view("M8[us]").astype("M8[h]"), return_inverse=True)
        first, second = (
            np.array([_offset(zone, hour, fold) for hour in hours.tolist()])[hour_of]
            for fold in (0, 1)
        )
        if (unsure := first != second).any():
            problem = "is in the hour when clocks change: write its offset, like 01:30-05:00"
            raise CellError(rows[unsure.argmax()], problem)
        offsets[rows] = first
    return offsets


def _offset(zone: ZoneInfo, hour: datetime, fold: int) -> int:
    return (zone.utcoffset(hour.replace(fold=fold)) or timedelta()) // timedelta(microseconds=1)


def _each(texts: pa.Array, read: Callable[[list[str]], T]) -> tuple[T, NDArray[np.int32]]:
    encoded = texts.dictionary_encode()
    indices = to_numpy(encoded.indices, np.int32)
    try:
        return read(encoded.dictionary.to_pylist()), indices
    except CellError as error:
        raise CellError(int((indices == error.row).argmax()), str(error)) from None


def _all(read: Callable[[str], T | None]) -> Callable[[list[str]], list[T]]:
    def read_all(texts: list[str]) -> list[T]:
        values = [read(text) for text in texts]
        if None in values:
            raise CellError(values.index(None), _UNKNOWN_TIME)
        return [value for value in values if value is not None]

    return read_all


def _clock(text: str) -> int | None:
    hours, minutes, seconds = [*map(int, (text or "0:0").split(":")), 0][:3]
    valid = hours < 24 and minutes < 60 and seconds < 60
    return ((hours * 60 + minutes) * 60 + seconds) * _SECOND if valid else None


def _zone(text: str) -> tuple[int, int] | None:
    """Return the half of the day (0 for AM, 1 for PM, else -1) and the offset from UTC."""
    pattern = r"(?:([AP])\.?M\.?)?([A-Z]*)(?:([-+])(\d\d?):?(\d\d)?)?(?:\[.*\]|\(.*\))?"
    match = re.fullmatch(pattern, re.sub(r"\s", "", text).upper())
    if not match or match[2] not in _ZONES:
        return None
    half, name, sign, hours, minutes = match.groups("")
    offset = (60 * int(hours or 0) + int(minutes or 0)) * (-1 if sign == "-" else 1)
    return "AP".index(half) if half else -1, _ZONES[name] * HOUR + offset * 60 * _SECOND
