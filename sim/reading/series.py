"""What files of prices and of returns share: a time for each row, and each time once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from string import digits
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from arena.sim.arrays import Floats
from arena.sim.calendar import DAY, iso
from arena.sim.reading.cells import Mask
from arena.sim.reading.numbers import NUMBER
from arena.sim.reading.table import Table
from arena.sim.reading.times import DATE, Stamps, has_clock, in_time_order
from arena.sim.reading.vocabulary import key, rank, role, says
from arena.sim.wording import counted, listed

Rows = NDArray[np.intp]
Times = NDArray[np.datetime64]

_DAY_NUMBER = r"^((19|20)\d\d[01]\d([0-3]\d(\d{4}|\d{6})?)?|1\d{9}(\d{3}){0,3})(\.0+)?$"
_ANY_TIME_NUMBER = r"^(\d{5,19}([.,]\d+)?|(18|19|20)\d\d|\d(\.\d+)?[eE]\+?\d+)$"
_GROUPED = r"^\d\d(\D\d{3}){2}$"  # 20240131, as a spreadsheet shows a large number
_CLOCK = r"^\d\d?:\d\d"
_SHORTEST_RUN = 10
SORTED = "Sorted the rows, oldest first."


@dataclass(frozen=True)
class Timeline:
    stamps: Stamps
    columns: tuple[int, ...]  # those that it was read from


def timeline(table: Table, column: int | None = None) -> Timeline | None:
    """Read the rows' times, from `column` or else from wherever they are found."""
    if column is not None:
        return _with_clock(table, column)
    if parts := _year_month_day(table):
        return parts
    everything = range(len(table.names))
    named = [index for index in everything if _names_time(table, index)]
    named.sort(key=lambda index: min(map(rank, table.headers[index])))
    found = next((index for index in named if _holds_times(table, index)), None)
    if found is None:
        found = next((index for index in everything if _shows_times(table, index)), None)
    if found is None:
        for index in (index for index in named if key(table.names[index]) == "date"):
            if table.is_text(index) or table.holds(index, _GROUPED):
                table.stamps(index)  # refuses, naming the cell
        return None
    line = _with_clock(table, found)
    _refuse_other_dates(table, found)
    return line


def holds_named_times(table: Table, column: int) -> bool:
    return table.holds(column, DATE) or (_names_time(table, column) and _holds_times(table, column))


def check_dated(table: Table, bar: datetime | None, days_before: int = 0) -> None:
    """Refuse what is posted for `bar` if it is dated otherwise, or over `days_before` earlier."""
    columns = [i for i, name in enumerate(table.names) if role(name) != "symbol"]  # such as DEC24
    if bar is None or not any(holds_named_times(table, column) for column in columns):
        return
    if (line := timeline(table)) is None:
        return
    local, offset = line.stamps.local, line.stamps.offset
    exact = local if offset is None else np.where(local % DAY, local - offset, local)
    wanted = round(bar.timestamp()) * 1_000_000
    wrong = (exact > wanted) | (exact < wanted - days_before * DAY)
    if offset is not None:  # midnight in a zone is a date, or else a shorter bar's open
        wrong &= local - offset != wanted
    if wrong.any():
        spelt = iso(np.array([wanted], "M8[us]"))[0]
        problem = (
            f"is not the bar that this post is for, {spelt}: keep only that bar's rows, or "
            "delete the dates, or pass --bar"
        )
        raise table.error(line.columns[0], int(wrong.argmax()), problem)


def _with_clock(table: Table, found: int) -> Timeline:
    stamps, clock = table.stamps(found), _clock_column(table, found)
    if clock is None:
        return Timeline(stamps, (found,))
    if not has_clock(stamps.local):
        stamps = replace(stamps, local=stamps.local + table.clock(clock))
    return Timeline(stamps, (found, clock))


def bar_times(table: Table, line: Timeline, series: Rows | None = None) -> Times:
    times = line.stamps.of_bars(series)
    if line.stamps.offset is None and has_clock(times.view(np.int64)):
        table.notes.append("The times name no zone, and were taken as UTC.")
    return times


def in_order(
    table: Table, line: Timeline, times: Times, series: Rows, values: Sequence[Floats]
) -> Rows:
    """Return the rows by series and time, with exact repeats once. Refuse any that conflict."""
    ticks = times.view(np.int64)
    if (ticks[1:] > ticks[:-1]).all() and not series.any():
        return np.arange(len(ticks))
    order = in_time_order(ticks, series)
    same_series = _repeated(series[order])
    if ((order[1:] < order[:-1]) & same_series).any():
        table.notes.append(SORTED)
    repeats = np.flatnonzero(same_series & _repeated(ticks[order]))
    earlier, later = order[repeats], order[repeats + 1]
    remedy = "delete the wrong duplicate"
    if 3 * len(repeats) > len(table):
        remedy += ", or if these are several series, name each row's in one column"
    for column in values:
        one, other = column[earlier], column[later]
        if (differs := (one != other) & ~(np.isnan(one) & np.isnan(other))).any():
            first = np.flatnonzero(differs)[later[differs].argmin()]
            problem = (
                f"is also on line {table.lines[earlier[first]]}, with different values "
                f"({one[first]:.10g} and {other[first]:.10g}): {remedy}"
            )
            raise table.error(line.columns[0], later[first], problem)
    if len(repeats):
        table.notes.append(
            f"Merged {counted(len(repeats), 'duplicate row')}, "
            f"from line {table.lines[later.min()]} ({iso(times[later.min()][None])[0]})."
        )
    return np.delete(order, repeats + 1) if len(repeats) else order


def _repeated(values: NDArray[np.int64]) -> Mask:
    return np.asarray(values[1:] == values[:-1])


def label_column(table: Table, line: Timeline, words: str) -> int | None:
    """Return the column that says which series a row is of: one named so, or else of text."""
    others = [index for index in range(len(table.names)) if index not in line.columns]
    named = [i for i in others if role(table.names[i]) == "symbol" or says(table.names[i], words)]
    texts = [index for index in others if table.is_text(index) and not table.holds(index, DATE)]
    named = [i for i in named if not table.holds(i, NUMBER) or table.holds(i, r"^\d+$")]
    repeats = 4 * np.count_nonzero(_repeated(np.sort(line.stamps.local, kind="stable"))) >= len(
        table
    )
    # A column of whole numbers, or of blanks, names series only if the rows need telling apart.
    codes = [i for i in named if i in texts or repeats or _has_one_label(table, i)]
    codes.sort(key=lambda index: rank(table.names[index]))
    if not repeats:
        return next(iter(codes), None)
    varied = (i for i in (*codes, *texts) if len(table.labels(i)[0]) > 1)
    parameters = (i for i in others if _is_parameter(table, line, i))
    return next(chain(varied, parameters, codes), None)


def _is_parameter(table: Table, line: Timeline, column: int) -> bool:
    """Tell a run's number or a setting: each value lasts for long, and has each time once."""
    if role(table.names[column]) or not table.holds(column, NUMBER):
        return False
    rows = table.labels(column)[1]
    if np.bincount(rows).min() < _SHORTEST_RUN:
        return False
    return len(np.unique([rows, line.stamps.local], axis=1).T) == len(rows)


def _has_one_label(table: Table, column: int) -> bool:
    names = table.labels(column)[0]
    return len(names) == 1 and names != [""]


def labels(table: Table, column: int, line: Timeline | None) -> tuple[list[str], Rows]:
    """Return the sorted names of the series, and each row's index among them.

    Names that differ only as typing does, and that never share a time, are one series.
    """
    names, rows = table.labels(column)
    spellings: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        if not name or re.search(r"[\x00-\x1f]", name):
            raise table.error(column, int((rows == index).argmax()), "is not a name: type one in")
        spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), []).append(index)
    merged, counts = np.arange(len(names)), np.bincount(rows)
    for alike in (indices for indices in spellings.values() if len(indices) > 1):
        times = [np.unique(line.stamps.local[rows == index]) for index in alike] if line else []
        if not line or len(np.unique(np.concatenate(times))) == sum(map(len, times)):
            merged[alike] = usual = alike[counts[alike].argmax()]
            table.notes.append(f"Read {listed([names[i] for i in alike])} as {names[usual]}.")
    kept, merged = np.unique(merged, return_inverse=True)
    return [names[index] for index in kept], merged[rows]


def is_row_number(table: Table, column: int) -> bool:
    """Tell the index that pandas and R write, or a count of steps, from a series."""
    if len(table.names) < 2 or not table.holds(column, r"^\d+$|^(19|20)\d\d\.\d+$"):
        return False
    values, name = table.numbers(column), table.names[column]
    if (values != np.floor(values)).any():
        return key(name) == "time"  # R's years with a fraction
    unnamed = column == 0 and bool(table.headers[0]) and not any(table.headers[0])
    counts = len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(unnamed or counts or role(name) == "time" or key(name) in ("step", "bar"))


def chosen(table: Table, names: Sequence[str]) -> list[str]:
    """Return those of `names` that the option `--column` asks for, or all of them."""
    picked = []
    for wanted in table.options.columns:
        found = [wanted] if wanted in names else [n for n in names if key(n) == key(wanted)]
        if len(found) != 1:
            raise ValueError(f"{table.name} has no series {wanted!r}: choose from {listed(names)}")
        picked += found
    return list(dict.fromkeys(picked)) or list(names)


def note_unused(table: Table, names: Sequence[str]) -> None:
    if names:
        table.notes.append(f"Left out {counted(len(names), 'column')}: {listed(names)}.")


def _refuse_other_dates(table: Table, dates: int) -> None:
    """Refuse series that stand side by side, each with its dates, unless those are the same."""
    names = [key(name).rstrip(digits) for name in table.names]
    others = [i for i in range(dates + 2, len(names) - 1) if names[i] == names[dates]]
    for index in (index for index in others if table.holds(index, DATE)):
        if (differs := table.stamps(index).local != table.stamps(dates).local).any():
            problem = "is not the line's first date: put the series on one column of dates"
            raise table.error(index, int(differs.argmax()), problem)


def _names_time(table: Table, column: int) -> bool:
    header = table.headers[column]
    return any(role(part) == "time" or says(part, "date|time|timestamp|datum") for part in header)


def _holds_times(table: Table, column: int) -> bool:
    counts_steps = table.cell(column, 0) in ("0", "1")
    return table.holds(column, f"{DATE}|{_ANY_TIME_NUMBER}") and not counts_steps


def _shows_times(table: Table, column: int) -> bool:
    """Tell times by their look alone. Numbers must come first, and have others beside them."""
    if table.holds(column, DATE):
        return True
    unnamed = not any(table.headers[column]) or key(table.names[column]) == "index"
    if len(table.names) < 2 or not (column == 0 or (unnamed and table.headers[column])):
        return False
    if not table.holds(column, _DAY_NUMBER + (r"|^[2-5]\d{4}$" if unnamed else "")):
        return False
    steps = np.diff(table.numbers(column))
    ordered = (steps >= 0).all() or (steps <= 0).all()
    return bool(ordered or unnamed) and _holds_times(table, column)


def _clock_column(table: Table, dates: int) -> int | None:
    for index, name in enumerate(table.names):
        if index != dates and (index == dates + 1 or role(name) == "time"):
            bare = key(name) == "time" and table.holds(index, r"^\d{1,6}$")
            if bare or table.holds(index, _CLOCK):
                return index
    return None


def _year_month_day(table: Table) -> Timeline | None:
    found = {key(name): index for index, name in enumerate(table.names)}
    columns = tuple(found[part] for part in ("year", "month", "day") if part in found)
    if "date" in found or not {"year", "month"} <= found.keys() or table.holds(columns[1], DATE):
        return None
    return Timeline(table.joined_stamps(columns), columns)
