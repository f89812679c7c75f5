"""Find the table in a sheet: its header below any titles, and its rows above any totals."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.sim.buffers import strings, to_arrow
from arena.sim.reading.cells import (
    MISSING,
    Mask,
    blank,
    ends,
    has_byte,
    is_digit,
    matches,
    matches_among,
    select,
)
from arena.sim.reading.head import Head, Header
from arena.sim.reading.numbers import NUMBER
from arena.sim.reading.source import EMPTY, HEAD, Sheet
from arena.sim.reading.times import DATE
from arena.sim.wording import counted

Rows = NDArray[np.int64]

_DECORATION = r"^(#|[-=_]{3,}|```\w*|sep=.?)$"
_TOTAL = r"(?i)^((sub|grand )?-?totals?|sum(me)?|gesamt):?$"
_SUMMARY = (
    r"(?i)(\d{4} )?((sub|grand )?-?totals?|sum(me)?|gesamt|average|avg|mean|median|std|stdev|min"
    r"|max|count|ytd|sharpe|cumulative|annuali[sz]ed)\b"
)
_TICKER = r"[A-Z.]{1,5}( [A-Z]{2})?"
_DAY = rf"{DATE}|^(19|20)\d{{6}}$"
_PROSE = r"[^\W\d]{2}\s+[^\W\d]{2}"
NO_ROWS = "it has a header but no data rows: check the step that wrote it"


@dataclass(frozen=True)
class Layout:
    headers: list[Header]  # empty tuples if the file has no header
    columns: list[pa.Array]
    lines: Rows
    notes: list[str]


def find(sheet: Sheet) -> Layout:
    rows, notes = _written_rows(sheet)
    head = Head(sheet.columns, rows[:HEAD])
    if (across := head.row_of_dates()) is not None and not sheet.transposed:
        return find(_transposed(sheet, rows[across:]))
    start = head.first_data_row()
    top, headers = head.header(start)
    if top:
        notes.append(f"Skipped {counted(top, 'title line')}.")
    if [header for header in headers if any(header)] == [("0",)] and not head.dated:
        notes.append("Read the 0 on the first line as the header that pandas writes.")
    body = _without_asides(sheet, rows[start:], head, headers, notes)
    if not len(body):
        raise ValueError(NO_ROWS)
    if start > top:
        headers = _aligned(sheet, body, head, headers, sheet.widths[rows[top:start]].max(), notes)
    else:
        headers = _commented_header(sheet, body[0]) or headers
    keep = _marked(sheet, body)
    columns = [select(column, keep) for column in sheet.columns]
    used = [n for n, column in enumerate(columns) if any(headers[n]) or not blank(column).all()]
    return Layout([headers[n] for n in used], [columns[n] for n in used], body + 1, notes)


def _marked(sheet: Sheet, rows: Rows) -> Mask:
    marked = np.zeros(len(sheet.widths), bool)
    unbroken = rows.size and rows[-1] - rows[0] < rows.size
    marked[slice(rows[0], rows[-1] + 1) if unbroken else rows] = True
    return marked


def _written_rows(sheet: Sheet) -> tuple[Rows, list[str]]:
    """Return the rows that are neither empty nor comments."""
    filled = np.zeros(len(sheet.widths), np.int16)
    for column in sheet.columns:
        filled += ~blank(column)
    if not filled.any():
        raise ValueError(EMPTY)
    first = sheet.columns[0]
    comments = matches_among(first, _DECORATION, filled == 1)
    if has_byte(first, "#"):
        comments |= matches_among(first, "^# ", ends(first)[0] == ord("#"))
    if not (rows := np.flatnonzero((filled > 0) & ~comments)).size:
        raise ValueError(NO_ROWS)
    skipped = [f"Skipped {counted(int(comments.sum()), 'comment line')}."] if comments.any() else []
    return rows, [*sheet.notes, *skipped]


def _transposed(sheet: Sheet, rows: Rows) -> Sheet:
    cells = [column.take(to_arrow(rows)).to_pylist() for column in sheet.columns]
    columns = [strings(row) for row in zip(*cells, strict=True)]
    notes = (*sheet.notes, "Dates run across the file, so its columns were read as lines.")
    return Sheet(columns, np.full(len(cells), len(columns)), sheet.separator, notes, True)


def _commented_header(sheet: Sheet, first: int) -> list[Header] | None:
    """Return the header that numpy writes, as a comment just above the data."""
    if first == 0 or not sheet.columns[0][first - 1].as_py().startswith("#"):
        return None
    cells = [column[first - 1].as_py().lstrip("# ") for column in sheet.columns]
    names = [cell for cell in cells if cell]
    if len(names) != sheet.widths[first]:
        return None
    return [(name,) for name in names + [""] * (len(cells) - len(names))]


def _without_asides(
    sheet: Sheet, body: Rows, head: Head, headers: list[Header], notes: list[str]
) -> Rows:
    """Drop totals, remarks and repeated headers. Any other odd row stays, to be refused."""
    in_body = _marked(sheet, body)
    marks, firsts = (select(sheet.columns[n], in_body) for n in (head.anchor, 0))
    first, last = ends(marks)
    doubtful = ~((is_digit(first) | (first == ord("-"))) & is_digit(last)) | blank(marks)
    doubtful[-HEAD:] = True  # where footnotes are
    totals = matches_among(firsts, _TOTAL, doubtful | (head.anchor > 0))
    odd = (doubtful & ~matches_among(marks, f"{DATE}|{NUMBER}", doubtful)) | totals
    if odd.all() or not odd.any():
        return body
    last_of_data = np.flatnonzero(~odd)[-1]
    places = np.flatnonzero(odd & (head.dated | ~matches(marks, MISSING) | totals))
    texts = [column.take(to_arrow(body[places])).to_pylist() for column in sheet.columns]
    levels = set(zip(*headers, strict=True))
    aside = np.zeros(len(body), bool)
    lower_case = head.keyed and firsts[int(last_of_data)].as_py().islower()
    for place, cells in zip(places.tolist(), zip(*texts, strict=True), strict=True):
        if cells in levels and head.dated and aside[place - 1] and _restarts(marks, place):
            aside[place:] = True  # a second table, such as yearly figures below monthly ones
            break
        aside[place] = cells in levels or (
            not _is_of_a_symbol(cells, head, lower_case)
            and _is_aside(cells, head, last=place > last_of_data)
        )
    if aside.any():
        first = body[aside][0]
        text = next(cell for column in sheet.columns if (cell := column[first].as_py()))
        notes.append(
            f"Skipped {counted(int(aside.sum()), 'line')} of totals, remarks or headers, "
            f"from line {first + 1} ({text[:30]!r})."
        )
    return body[~aside]


def _restarts(marks: pa.Array, place: int) -> bool:
    first, following = marks[0].as_py(), "".join(marks[place + 1 : place + 2].to_pylist())
    return bool(following == first or (first.isdigit() and len(following) != len(first)))


def _is_of_a_symbol(cells: tuple[str, ...], head: Head, lower_case: bool) -> bool:
    """SUM, MAX and TOTAL are real tickers. In `lower_case`, so are those of the other rows."""
    name = cells[0].swapcase() if lower_case else cells[0]
    if not re.fullmatch(_TICKER, name) or (head.dated and head.anchor == 0):
        return False
    has_date = any(re.search(_DAY, cell) for cell in cells[1:])
    return has_date or (head.keyed and not head.dated and name != "TOTAL")


def _is_aside(cells: tuple[str, ...], head: Head, last: bool) -> bool:
    written = [cell for cell in cells if not re.match(MISSING, cell)]
    if not written:
        return head.dated
    if re.match(_SUMMARY, written[0]):
        return head.dated or last
    if re.match(r"\W*\d", cells[head.anchor]):
        return last and len(written) == 1 and bool(re.search(_PROSE, written[0]))  # a footnote
    no_numbers = not any(re.fullmatch(r"[\W\d]+", cell) for cell in written)
    if head.dated:
        return last or no_numbers
    return no_numbers and written == [cells[0]] and " " in cells[0]


def _aligned(
    sheet: Sheet, body: Rows, head: Head, headers: list[Header], width: int, notes: list[str]
) -> list[Header]:
    """Check rows against the header's width, allowing for R, which gives row names no header."""
    widths = sheet.widths[body]
    beyond = [~blank(column)[body] for column in sheet.columns[width:]]
    if (widths == width + 1).all() and beyond[0].any() and _has_row_names(sheet, body, head):
        return [("",) * len(headers[0]), *headers[:-1]]
    if beyond and (long := np.any(beyond, axis=0)).any():
        raise ValueError(
            f"line {body[long.argmax()] + 1} has more cells than the header has names: "
            f"put quotes around any value that holds {sheet.separator!r}"
        )
    named = max((index + 1 for index, header in enumerate(headers) if any(header)), default=0)
    short = widths < named
    if named > 2 and short.any() and head.of_values[named - 1]:
        gaps = blank(sheet.columns[named - 1])[body]
        if gaps.sum() == 1 and not short[0]:  # no telling which of its cells is the missing one
            raise ValueError(
                f"line {body[short.argmax()] + 1} has fewer cells than all others, as if cut "
                "short: complete or delete it"
            )
    if short.any():
        notes.append(
            f"Read {counted(int(short.sum()), 'short line')} as ending in empty cells, "
            f"from line {body[short.argmax()] + 1}."
        )
    return headers


def _has_row_names(sheet: Sheet, body: Rows, head: Head) -> bool:
    first, last = (sheet.columns[n].take(to_arrow(body[:HEAD])) for n in (0, -1))
    counts = first.to_pylist() == [str(number + 1) for number in range(len(first))]
    split_number = sheet.separator == "," and matches(last, r"^\d+%?$").all()
    return bool(counts or (head.dated and head.anchor == 0 and not split_number))
