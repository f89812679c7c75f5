"""Which column of a price file holds which field of which symbol."""

import re

import numpy as np

from arena.sim.reading import crsp, series
from arena.sim.reading.table import Table
from arena.sim.reading.vocabulary import rank, role
from arena.sim.wording import listed

Fields = dict[str, int]
"""The column of each of a symbol's fields, by role."""

_Candidates = dict[str, list[tuple[int, int]]]  # by role: each header's rank, and its column

CLOSES = ("adjusted", "close", "price")
RANGE = ("open", "high", "low")
_ROLES = (*CLOSES, *RANGE, "volume", "dividend", "delisting_return", "splits", "previous")
_MOST_FIELDS = 12  # beside O, H, L and C, more columns than this are all tickers


def has_bars(table: Table, line: series.Timeline) -> bool:
    """Tell a table of opens, highs, lows and closes from one of separate series."""
    groups = _fields_by_symbol(table, _other_columns(table, line)).values()
    closes = (fields[name] for fields in groups for name in CLOSES if name in fields)
    has_more = any(fields.keys() - {"close", "price"} for fields in groups)
    return has_more and all(np.mean(table.numbers(index) < 0) < 0.1 for index in closes)


def _other_columns(table: Table, line: series.Timeline, label: int | None = None) -> list[int]:
    others = [index for index in range(len(table.names)) if index not in (*line.columns, label)]
    return others[1:] if others[:1] == [0] and series.is_row_number(table, 0) else others


def columns_by_symbol(table: Table, line: series.Timeline, label: int | None) -> dict[str, Fields]:
    """Return each symbol's columns. A long table has one group, which all symbols share."""
    others = _other_columns(table, line, label)
    groups = _fields_by_symbol(table, others) or _closes_by_symbol(table, others)
    if not groups or (label is not None and len(groups) > 1):
        raise ValueError(
            f"{table.name} has no column of closing prices among {listed(table.names)}: "
            "name it close"
        )
    used = {index for fields in groups.values() for index in fields.values()}
    used |= {crsp.total_return(table) or -1}
    series.note_unused(table, [table.names[index] for index in others if index not in used])
    return {table.readable(name or table.stem): fields for name, fields in groups.items()}


def _fields_by_symbol(table: Table, columns: list[int]) -> dict[str, Fields]:
    """Group the columns whose headers name fields. Return nothing unless there are closes."""
    if not any(table.headers):
        return _headerless(table, columns)
    for split in (_field_alone, _field_last, _field_first):
        groups: dict[str, _Candidates] = {}
        for index in columns:
            symbol, word = split(tuple(part for part in table.headers[index] if part) or ("",))
            if (field := role(word)) in _ROLES and field:
                groups.setdefault(symbol, {}).setdefault(field, []).append((rank(word), index))
        groups = {name: found for name, found in groups.items() if found.keys() & {*CLOSES}}
        if groups and not _are_tickers(table, groups, columns):
            return {name: _best(table, found) for name, found in groups.items()}
    return {}


def _field_alone(header: tuple[str, ...]) -> tuple[str, str]:
    return "", header[0] if len(header) == 1 else ""


def _field_last(header: tuple[str, ...]) -> tuple[str, str]:
    word = r"(?:adj\w*[ ._]*|delisting[ ._])?[a-z]{3,}(?: splits)?"
    match = re.fullmatch(rf"(?i)(.+?)[ ._:-]+({word})", header[0])
    if len(header) == 1:
        return (match[1], match[2]) if match else ("", "")
    return (" ".join(header[:-1]), header[-1]) if len(header[-1]) > 1 else ("", "")


def _field_first(header: tuple[str, ...]) -> tuple[str, str]:
    match = re.fullmatch(r"(?i)((?:adj\w*?[ ._]*close|[a-z]{3,}))[ ._:-]+(.+)", header[0])
    if len(header) == 1:
        return (match[2], match[1]) if match else ("", "")
    return " ".join(header[1:]), header[0]


def _are_tickers(table: Table, groups: dict[str, _Candidates], columns: list[int]) -> bool:
    """Tell Citigroup's C, or a fund named Large Value, from a field, by the company it keeps."""
    numeric = sum(not table.is_text(index) for index in columns)
    if "" not in groups:
        return all(len(found) == 1 for found in groups.values()) and len(groups) < numeric
    names = [table.names[index] for close in CLOSES for _, index in groups[""].get(close, [])]
    doubtful = ("c", "value", "nav") if crsp.is_theirs(table) else ("c", "value", "nav", "prc")
    if numeric == 1 or any(name.casefold() not in doubtful for name in names):
        return False
    return numeric > _MOST_FIELDS or not {*RANGE} <= groups[""].keys()


def _best(table: Table, found: _Candidates) -> Fields:
    for ranked in found.values():
        ranked.sort()
        if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
            names = [table.names[index] for _, index in ranked]
            raise ValueError(
                f"{table.name} has columns that mean the same, {listed(names)}: keep one"
            )
    fields = {field: ranked[0][1] for field, ranked in found.items()}
    return {
        field: index for field, index in fields.items() if field != "price" or "close" not in fields
    }


def _headerless(table: Table, columns: list[int]) -> dict[str, Fields]:
    """Recognise the candles of Binance and MetaTrader, whose highs and lows bound the rest."""
    if len(columns) < 4 or any(table.is_text(index) for index in columns[:4]):
        return {}
    first, high, low, last = (table.numbers(index) for index in columns[:4])
    bounded = (high >= np.maximum(first, last)) & (low <= np.minimum(first, last))
    if bounded.mean() < 0.95:
        return {}
    table.notes.append("With no header, read the columns as open, high, low, close and volume.")
    return {"": dict(zip((*RANGE, "close", "volume"), columns, strict=False))}


def _closes_by_symbol(table: Table, columns: list[int]) -> dict[str, Fields]:
    roles = {role(table.names[index]): index for index in columns if len(table.names[index]) > 1}
    if len(roles.keys() & {*RANGE, "volume"}) > 2:
        return {}
    if len(columns) == 2 and roles.keys() == {None, "volume"}:
        return {table.names[roles[None]]: {"close": roles[None], "volume": roles["volume"]}}
    numeric = [i for i in columns if not table.is_text(i) and not series.is_row_number(table, i)]
    numeric = [i for i in numeric if any(table.headers[i])] or numeric
    if len(numeric) > 1 and not any(table.headers[numeric[0]]):
        raise ValueError(f"{table.name} has no header: add one that names each column's symbol")
    if len(numeric) == 1 and table.names[numeric[0]] in ("0", f"column {numeric[0] + 1}"):
        return {"": {"close": numeric[0]}}
    groups = {table.names[index]: {"close": index} for index in numeric}
    if len(groups) < len(numeric):
        for name in groups:
            table.find(name)  # refuses the name that is there twice
    return groups
