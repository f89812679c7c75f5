"""The first rows of a sheet: where its data starts, and the header above that."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.sim.buffers import to_arrow
from arena.sim.reading.cells import MISSING, matches
from arena.sim.reading.numbers import NUMBER
from arena.sim.reading.times import DATE
from arena.sim.reading.vocabulary import only_about, role, says

Header = tuple[str, ...]
"""A column's name, with a part for each row of the header."""

_DAY_NUMBER = r"^(\d{5,19}|(18|19|20)\d\d)(\.0+)?$"
_UNIT = re.compile(r"(?i)|[(\[].*[)\]]|\W+|in \S+|percent|usd|eur|gbp|shares|[ymd]+\W[ymd\W]+")
_MOST_LEVELS = 6
_IDENTIFIER = re.compile(r"(?i)id|sedol|cusip|\w*(symbol|ticker|figi)")
# A decimal or a date with one slip in it, such as 0.0l2, O.012 or 2024-O1-12. "1.5x" is a name.
_MISSPELT = re.compile(
    r"(?![\d.]{3}x$)(?=(\D*\d){2})\W?[Ool]?\d{0,3}(\D?[.,]\d+|[.,]\d*\S?\d*)%?"
    r"|[-+]?\d*[.,]\d+%? *[*†‡(\[].*"  # with a footnote
    r"|-?\d[.,]\d{6}.*|(?=(\D*\d){5})(?=.*[-/.].*[-/.])[\d/.-]*\S?[\d/.-]*"
)


def _is_known(name: str) -> bool:
    """Tell whether a cell is a usual name for a column."""
    usual = only_about(name, "returns", "weights", "signals", "equity")
    return usual or bool(role(name)) or says(name, "prediction|probability|target")


class Head:
    """Rows × columns of text, with what each cell looks like.

    The `anchor` is the column that best shows whether a row is data: the dates, if `dated`.
    It is `keyed` if a header says that its first column has symbols.
    """

    def __init__(self, columns: list[pa.Array], rows: NDArray[np.int64]) -> None:
        cells = pa.concat_arrays([column.take(to_arrow(rows)) for column in columns])
        shape = (len(columns), len(rows))
        self.rows = rows
        self.texts = np.array(cells.to_pylist(), object).reshape(shape).T
        self.filled = ~matches(cells, MISSING).reshape(shape).T
        self.number = matches(cells, NUMBER).reshape(shape).T
        self.date = matches(cells, DATE).reshape(shape).T
        self.day_number = matches(cells, _DAY_NUMBER).reshape(shape).T
        self.value = self.number | self.date
        # Columns that are mostly values, leaving aside a title and a header.
        self.of_values = 2 * self.value.sum(0) >= np.maximum(self.filled.sum(0) - 2, 1)
        corner = self.texts[:_MOST_LEVELS, 0]
        roles = set(map(role, corner))
        identified = any(map(_IDENTIFIER.fullmatch, corner)) and "time" not in roles
        self.keyed = identified or "symbol" in roles
        if identified and self.of_values[1:].any() and not self.date[:, 0].any():
            self.of_values[0] = False  # 7203 and 2046251 are symbols as much as 130A is
        self.anchor, self.dated = self._anchor()

    def _anchor(self) -> tuple[int, bool]:
        first = np.arange(len(self.of_values)) == 0
        for kind in (self.date, self.day_number & first):
            dated = self.of_values & kind.any(0) & (2 * kind.sum(0) >= self.value.sum(0))
            if dated.any():
                return int(dated.argmax()), True
        counts = self.value.sum(0) * self.of_values
        return int((counts >= max(counts.max() - 1, 1)).argmax()), False

    def row_of_dates(self) -> int | None:
        """Return the row in which dates run across the sheet, if they do not run down it."""
        counts = self.date.sum(1)
        row = int(counts.argmax())
        across = counts[row] >= 3 and counts.sum() - counts[row] < 2 and row + 1 < len(counts)
        return row if across else None

    def first_data_row(self) -> int:
        if not self.of_values.any():  # with no numbers, the header is the first full row
            counts = (self.texts != "").sum(1)
            usual = Counter(counts[len(counts) // 2 :].tolist()).most_common(1)[0][0]
            return int((counts >= usual).argmax()) + 1
        anchored = (self.date | self.day_number if self.dated else self.value)[:, self.anchor]
        clean = ~(self.filled & ~self.value)[:, self.of_values].any(1)
        sure = anchored & clean & (self.filled.sum(1) >= min(2, int(self.of_values.sum())))
        start = int(sure.argmax() if sure.any() else anchored.argmax())
        if self._is_numbered_header(start):
            return start + 1
        while start and self._is_faulty_data(start - 1):
            start -= 1
        return start

    def _is_numbered_header(self, row: int) -> bool:
        """Tell the 0, 1, 2 that pandas gives unnamed columns, or a sweep's 10, 20, from data."""
        names = [text for text in self.texts[row] if text]
        counts = names == [str(number) for number in range(len(names))]
        if counts and len(names) > 1:
            return True
        below = self.texts[row + 1 :][self.filled[row + 1 :]]
        if row or self.dated or not all(map(str.isdigit, names)) or any(map(str.isdigit, below)):
            return False
        small = all(re.match(r"-?0[.,]|.*e-", text) for text in below)
        losses = any(text.startswith("-") for text in below)
        return len(below) > 0 and (counts or (small and losses and len(set(names)) > 1))

    def _is_faulty_data(self, row: int) -> bool:
        """Tell a first row with gaps or a bad cell, which must not pass for the header."""
        label = self.texts[row, self.anchor]
        if not self.filled[row].any() or (self.dated and self.value[row, self.anchor]):
            return True
        if re.fullmatch(r"#[A-Z/0]+[!?]|null|inf|nan", label):  # a formula's error, or JSON's
            return True
        others = self.texts[row, self.of_values & self.filled[row] & ~self.value[row]]
        if len(others) == 1 and _MISSPELT.fullmatch(others[0][:40]):
            return True
        if self._is_labelled_data(row):
            return True
        if (self.filled[:row].sum(1) < self.filled[row].sum()).all():
            return False
        if not self.filled[row, self.of_values].any():
            return not self.dated
        if not self.filled[row, self.anchor] and self.value[row].any():
            return self._has_names_above(row) and not (self.dated and self.anchor == 0)
        fractions = any(re.search(r"\d[.,]\d", text) for text in self.texts[row, self.number[row]])
        return fractions and bool(label) and role(label) != "time"

    def _is_labelled_data(self, row: int) -> bool:
        """Tell "KO,tbd" below a header from a header below a title, where no date shows which."""
        above, own = self.texts[row - 1], self.texts[row]
        if self.dated or len(own) < 2 or not own[0] or any(map(_is_known, own)):
            return False
        bad = self.of_values & ~self.value[row]
        is_label = self.number[row, 0] or own[0] in self.texts[row + 1 :, 0]
        named = self._has_names_above(row) and bad.sum() == 1
        return bool(named and (is_label or _is_known(above[bad.argmax()])))

    def _has_names_above(self, row: int) -> bool:
        """Tell whether an earlier row gives each column of values a name of its own."""
        names = np.where(self.value, "", self.texts)[:row, self.of_values]
        return any(len({*each} - {""}) == len(each) for each in names)

    def header(self, start: int) -> tuple[int, list[Header]]:
        """Return the first row of the header that ends above `start`, and each column's name."""
        if start > 1 and self._holds_units(start - 1):
            top, headers = self.header(start - 1)
            marks = [" (%)" * bool(re.search("%|percent", unit)) for unit in self.texts[start - 1]]
            return top, [(*h[:-1], h[-1] + mark) for h, mark in zip(headers, marks, strict=True)]
        top = max(start - 1, 0)
        while top and start - top < _MOST_LEVELS and self._continues_above(top):
            top -= 1
        if self.filled[top:start].sum() == 1 and self.of_values.sum() > 2:
            top = start  # a title, above a table with no header
        levels = self.texts[top:start].copy()
        for depth, level in enumerate(levels[:-1]):  # a merged cell names the columns it spans
            for column in np.flatnonzero((levels[depth + 1 :] != "").any(0) & (level == "")):
                level[column] = level[column - 1] if column > self.anchor + 1 else ""
        return top, [tuple(parts) for parts in levels.T.tolist()]

    def _holds_units(self, row: int) -> bool:
        named_above = (self.filled[row - 1] | ~self.of_values).all()
        return bool(named_above) and all(map(_UNIT.fullmatch, self.texts[row]))

    def _continues_above(self, row: int) -> bool:
        """Tell another level of the header, as pandas and terminals write it, from a title."""
        others = np.arange(len(self.of_values)) != self.anchor
        above, below = ([text for text in self.texts[r, others] if text] for r in (row - 1, row))
        if not above or self.rows[row] - self.rows[row - 1] > 2:
            return False
        if len(below) < len(above) and not self.filled[row, self.of_values & others].any():
            return True  # this row names only the index
        if len(set(below)) < len(below) or len(set(above)) < len(above):
            return len(above) > 1 and len(below) % len(above) == 0
        corners = self.texts[row - 1 : row + 1, self.anchor]
        roles = set(map(role, corners))
        return len(above) == len(below) and (
            roles == {"price", "symbol"} or (not corners[1] and "time" in roles)
        )
