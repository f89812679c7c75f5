"""A table with named columns, whose errors point at the line and cell."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arena.sim.arrays import Floats
from arena.sim.buffers import distinct, strings, to_arrow, whole
from arena.sim.calendar import Ticks
from arena.sim.reading import layout, numbers, sections, source, times
from arena.sim.reading.cells import (
    MISSING,
    CellError,
    Mask,
    as_text,
    matches,
    select,
)
from arena.sim.reading.head import Header
from arena.sim.reading.layout import Layout
from arena.sim.reading.numbers import Numbers
from arena.sim.reading.options import DEFAULTS, ReadOptions
from arena.sim.reading.times import Stamps
from arena.sim.reading.vocabulary import in_method_1, key
from arena.sim.wording import listed

Column = str | int
"""A column's name, in any case and punctuation, or its index."""

_UNNAMED = re.compile(r"Unnamed: \d+(_level_\d+)?|__index_level_\d+__")
_SAMPLED, _FEWEST_SAMPLED = 10_000, 30  # cells of a table, and of each column
_UNDECODED = "\ufffd"
_NOT_UNICODE = (
    "is not Unicode: save the file as UTF-8, or pass --encoding (Excel's is often cp1252)"
)


class Table:
    """`names` are the headers, or "column 1" and so on. `notes` say what reading has done."""

    def __init__(self, name: str, found: Layout, separator: str, options: ReadOptions) -> None:
        self.name = name  # the file's, with no folder
        self.headers = [_tidy(header) for header in found.headers]
        if options.method_1:
            self.headers = [tuple(map(in_method_1, header)) for header in self.headers]
        self.lines = found.lines
        self.notes = found.notes
        self.options = options
        self._columns = found.columns
        self._commas = separator == ";"
        self._verdicts: dict[str, Mask] = {}
        self._amounts: dict[int, Numbers] = {}
        self._labels: dict[int, tuple[list[str], NDArray[np.intp]]] = {}

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def stem(self) -> str:
        """The file's name without its extensions, to stand in for a name that it lacks."""
        return Path(re.sub(r"(?i)\.(gz|bz2|xz)$", "", self.name)).stem

    @cached_property
    def names(self) -> tuple[str, ...]:
        joined = (" ".join(" ".join(header).split()) for header in self.headers)
        return tuple(name or f"column {index}" for index, name in enumerate(joined, 1))

    @property
    def unnamed(self) -> list[str]:
        """The names of the columns with no header, as pandas leaves an index."""
        return [name for name, own in zip(self.names, self.headers, strict=True) if not any(own)]

    @cached_property
    def keys(self) -> set[str]:
        return set(map(key, self.names))

    def find(self, *spellings: str) -> str | None:
        """Return the name of the column that has the first of `spellings` to be present."""
        for spelling in spellings:
            found = [name for name in self.names if name == spelling]
            found = found or [name for name in self.names if key(name) == key(spelling)]
            if len(found) > 1:
                self.readable(found[0])
                raise ValueError(f"{self.name} has two columns named {spelling!r}: rename one")
            if found:
                return found[0]
        return None

    def require(self, *spellings: str) -> str:
        """Like `find`, but refuse a table that has none of them."""
        if (name := self.find(*spellings)) is None:
            raise ValueError(
                f"{self.name} has no column {spellings[0]!r}: its columns are {listed(self.names)}"
            )
        return name

    def numbers(self, column: Column) -> Floats:
        """Return a column's numbers, NaN where missing. 5% is 0.05."""
        return self.amounts(column).values.copy()

    def amounts(self, column: Column) -> Numbers:
        """Return the numbers, and which of them had a percent sign."""
        index = self._index(column)
        if index not in self._amounts:
            with self.blaming(index):
                self._amounts[index] = numbers.parse(
                    self._columns[index], self.options.decimal, lambda: self._mark, self._commas
                )
        return self._amounts[index]

    def revise(self, column: Column, values: Floats) -> None:
        """Put numbers in place of a column's cells."""
        index = self._index(column)
        self._columns[index] = to_arrow(values)
        self._amounts[index] = Numbers(values, np.zeros(len(values), bool))

    def erase(self, column: Column, pattern: str) -> None:
        """Empty the cells that match `pattern`, which are codes for a missing value."""
        index = self._index(column)
        texts = pc.replace_substring_regex(as_text(self._columns[index]), pattern, "")
        self._columns[index] = texts
        self._amounts.pop(index, None)

    def of_rows(self, rows: Mask) -> "Table":
        """Return some of the rows, as a table that shares this one's notes."""
        if not rows.any():
            raise ValueError(f"{self.name}: {layout.NO_ROWS}")
        columns = [select(column, rows) for column in self._columns]
        found = Layout(self.headers, columns, self.lines[rows], self.notes)
        return Table(self.name, found, ";" * self._commas, self.options)

    def matching(self, column: Column, pattern: str) -> Mask:
        return matches(as_text(self._cells(column)), pattern)

    def text(self, column: Column) -> list[str]:
        """Return a column's cells, trimmed, and empty where missing."""
        labels, indices = self.labels(column)
        return [labels[index] for index in indices.tolist()]

    def unique(self, column: Column) -> list[str]:
        """Return a column's cells, refusing one that is empty or repeats another."""
        first: dict[str, int] = {}
        for row, text in enumerate(self.text(column)):
            if not text:
                raise self.error(column, row, "must name a symbol")
            if first.setdefault(text, row) != row:
                line = self.lines[first[text]]
                raise self.error(column, row, f"is on line {line} too: keep one row for it")
        return list(first)

    def labels(self, column: Column) -> tuple[list[str], NDArray[np.intp]]:
        """Return a column's sorted distinct texts, and each row's index among them."""
        index = self._index(column)
        if index not in self._labels:
            labels, indices = distinct(as_text(self._columns[index]))
            if any(spoilt := [_UNDECODED in label for label in labels]):
                raise self.error(index, int(np.array(spoilt)[indices].argmax()), _NOT_UNICODE)
            self._labels[index] = labels, indices
        return self._labels[index]

    def times(self, column: Column) -> NDArray[np.datetime64]:
        """Return trading dates, or times in UTC if a day has several, in the rows' order."""
        return self.stamps(column).of_bars()

    def stamps(self, column: Column) -> Stamps:
        with self.blaming(column):
            stamps = times.parse(self._cells(column), self.options.date_order)
        if stamps.note and stamps.note not in self.notes:
            self.notes.append(stamps.note)
        return stamps

    def clock(self, column: Column) -> Ticks:
        """Return times of day, in microseconds since midnight."""
        with self.blaming(column):
            return times.clock(self._cells(column))

    def joined_stamps(self, columns: tuple[int, ...]) -> Stamps:
        """Return the dates whose year, month and perhaps day have a column each."""
        parts = [as_text(self._cells(column)) for column in columns]
        with self.blaming(columns[0]):
            return times.parse(pc.binary_join_element_wise(*parts, strings(["/"])[0]), None)

    def holds(self, column: Column, pattern: str) -> bool:
        """Tell whether most of a column's sampled cells, of those not missing, match `pattern`."""
        if pattern not in self._verdicts:  # for all columns at once, as there may be thousands
            hits = matches(self._sample, pattern).reshape(self._present.shape) & self._present
            self._verdicts[pattern] = 2 * hits.sum(1) >= np.maximum(self._present.sum(1), 1)
        return bool(self._verdicts[pattern][self._index(column)])

    def is_text(self, column: Column) -> bool:
        written = bool(self._present[self._index(column)].any())
        return written and not self.holds(column, numbers.NUMBER)

    def cell(self, column: Column, row: int) -> str:
        return str(as_text(self._cells(column)[row : row + 1])[0].as_py())

    def error(self, column: Column, row: int, problem: str) -> ValueError:
        """Return an error that names a cell. `problem` goes on from it: "is not a number"."""
        cell = self.cell(column, row)
        place = f"{self.name}, line {self.lines[row]}, column {self.names[self._index(column)]!r}"
        problem = _NOT_UNICODE if _UNDECODED in cell else problem
        return ValueError(f"{place}: {repr(cell[:60]) if cell else 'the empty cell'} {problem}")

    @contextmanager
    def blaming(self, column: Column) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise self.error(column, error.row, str(error)) from None

    def readable(self, name: str) -> str:
        """Return a header that is about to name a series, unless decoding has spoilt it."""
        if _UNDECODED in name:
            raise ValueError(f"{self.name}: the header {name!r} {_NOT_UNICODE}")
        return name

    @cached_property
    def _sample(self) -> pa.Array:
        """Evenly spaced cells of every column, end to end."""
        count = min(len(self), source.HEAD, max(_FEWEST_SAMPLED, _SAMPLED // len(self._columns)))
        rows = to_arrow(np.linspace(0, len(self) - 1, count, dtype=int))
        return pa.concat_arrays([as_text(column.take(rows)) for column in self._columns])

    @cached_property
    def _mark(self) -> str | None:
        return numbers.shown_mark(self._sample)

    @cached_property
    def _present(self) -> Mask:
        return ~matches(self._sample, MISSING).reshape(len(self._columns), -1)

    def _cells(self, column: Column) -> pa.Array:
        return self._columns[self._index(column)]

    def _index(self, column: Column) -> int:
        return column if isinstance(column, int) else self.names.index(self.require(column))


def read_table(
    path: source.Source, options: ReadOptions = DEFAULTS, *, widen: bool = False
) -> Table:
    """Read the table in a file or a data frame, or in standard input if `path` is "-".

    A 32-bit float is read as the decimal that it stands for or, with `widen`, bit for bit.
    """
    name = source.name_of(path)
    try:
        content = source.load(path, options)
        if isinstance(content, source.Sheet):
            return Table(
                name,
                layout.find(sections.one_of(content, options.sheet)),
                content.separator,
                options,
            )
        return Table(name, _typed(content, widen), "", options)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _tidy(header: Header) -> Header:
    """Undo what pandas does to a header that is empty, or has several levels."""
    if len(header) == 1 and header[0].startswith("('"):
        header = tuple(re.findall(r"'(.*?)'", header[0]))
    return tuple(_UNNAMED.sub("", part) for part in header)


def _typed(table: pa.Table, widen: bool) -> Layout:
    if not table.num_rows:
        raise ValueError(layout.NO_ROWS)
    if widen:
        wide = [f.with_type(pa.float64()) if f.type == pa.float32() else f for f in table.schema]
        table = table.cast(pa.schema(wide))
    flat = [index for index, field in enumerate(table.schema) if not pa.types.is_nested(field.type)]
    headers: list[Header] = [(table.column_names[index],) for index in flat]
    columns = [_plain_type(table.field(index), whole(table.column(index))) for index in flat]
    return Layout(headers, columns, np.arange(1, table.num_rows + 1), [])


def _plain_type(field: pa.Field, column: pa.Array) -> pa.Array:
    # Arrow knows pandas' periods by their type only once pandas has been imported.
    if isinstance(column, pa.ExtensionArray):
        column, described = column.storage, getattr(field.type, "freq", "")
    else:
        described = (field.metadata or {}).get(b"ARROW:extension:metadata", b"").decode()
    if period := re.fullmatch(r'(?:\{"freq": ")?([a-zA-Z]+)(-\w+)?("\})?', described):
        return times.of_periods(column, period[1])
    kept = (pa.types.is_integer, pa.types.is_float64, pa.types.is_timestamp, pa.types.is_date)
    return column if any(is_kind(column.type) for is_kind in kept) else as_text(column)
