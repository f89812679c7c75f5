"""Bytes to cells: archives, text, workbooks, Parquet and Feather, told apart by their content."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import sys
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from arena.sim.buffers import in_arrows_memory, strings, to_arrow, whole
from arena.sim.reading.cells import as_text, matches
from arena.sim.reading.options import ReadOptions
from arena.sim.wording import listed

Source: TypeAlias = str | Path | Any  # a file, or a pandas, Polars or Arrow table

MAX_BYTES = 1 << 30
MAX_CELLS = 200_000_000
MAX_COLUMNS = 20_000
HEAD = 200  # rows in which the separator and the header are looked for

EMPTY = "the file is empty: check the step that wrote it"

_BLOCK = 1 << 24  # bytes that Arrow parses at a time, which must hold the longest row
_SHARED_BLOCK = 1 << 21  # likewise, on each of several threads
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ZIP, _OLD_EXCEL, _PARQUET, _FEATHER = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"ARROW1"
_ONE_NUMBER = re.compile(r"[-−+($€£ ]*\d{1,3}([ .]\d{3})*(,\d+([eE][-+]?\d+)?|(\.\d+)?)[ %€)]*")


@dataclass(frozen=True)
class Sheet:
    """Every cell of a file, as trimmed text, titles and footers included."""

    columns: list[pa.Array]
    widths: NDArray[np.int64]  # how many cells each row had before it was padded
    separator: str = ""
    notes: tuple[str, ...] = ()
    transposed: bool = False


def name_of(source: Source) -> str:
    if not isinstance(source, str | Path):
        return "data frame"
    return "stdin" if source == "-" else Path(source).name


def load(source: Source, options: ReadOptions) -> Sheet | pa.Table:
    """Return a file's cells, or its table if it has names and types of its own."""
    if not isinstance(source, str | Path):
        return _frame(source)
    if source == "-":
        content = _bounded(sys.stdin.buffer)
    else:
        with Path(source).open("rb") as file:
            content = _bounded(file)
    try:
        content = _unpack(content)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as e:
        raise ValueError(f"the archive is damaged or locked ({e}): get a fresh copy") from None
    if content.startswith(_PARQUET):
        return _parquet(content)
    if content.startswith(_FEATHER):
        return _feather(content)
    if content.startswith((_ZIP, _OLD_EXCEL)):
        return _workbook(content, options.sheet)
    content = _as_utf8(content, options.encoding)
    if re.match(rb"\s*\[\s*[\[{]", content):
        return _json(content)
    separator, width, content = _dialect(content)
    quoted, copy = b'"' in content, in_arrows_memory(content, b"\n")
    del content  # a large file is held only once while it is parsed
    try:
        table, ragged = _parse(copy, separator, width, quoted)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise _not_csv(error) from None
    del copy
    return _sheet(table, ragged, separator, quoted)


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    encoding = encoding or json.detect_encoding(content)
    if encoding != "utf-8" or not content.isascii():
        try:
            content = content.decode(encoding, "replace").lstrip("\ufeff").encode()
        except LookupError:
            raise ValueError(f"--encoding {encoding} is unknown: try cp1252") from None
    return content.rstrip(b"\x1a")


def _frame(frame: Any) -> pa.Table:
    try:
        return pa.table(frame.to_frame() if hasattr(frame, "to_frame") else frame)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise ValueError(f"it is not a table with named, typed columns ({error})") from None


def _bounded(file: IO[bytes]) -> bytes:
    content = file.read(MAX_BYTES + 1)
    _check_size(len(content))
    return content


def _check_size(size: int, cells: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES or cells > MAX_CELLS or columns > MAX_COLUMNS:
        raise ValueError(
            f"it is past the limit of {MAX_BYTES >> 20:,} MiB unpacked, {MAX_CELLS:,} cells "
            f"or {MAX_COLUMNS:,} columns: split it"
        )


def _unpack(content: bytes) -> bytes:
    for magic, unpacker in _UNPACKERS.items():
        if content.startswith(magic):
            return _bounded(unpacker(io.BytesIO(content)))
    if not content.startswith(_ZIP):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    _check_size(sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        return _with_errors_as_text(archive) or content  # a workbook
    if len(names) != 1:
        raise ValueError(f"the archive holds {listed(names) or 'nothing'}: unpack the one to read")
    return _bounded(archive.open(names[0]))


def _with_errors_as_text(archive: zipfile.ZipFile) -> bytes | None:
    """Retype a workbook's #DIV/0! cells, if any, which calamine would pass off as empty."""
    parts = {name: archive.read(name) for name in archive.namelist()}
    error = re.compile(rb'(<c [^<>]*)t="e"')
    if not any(b't="e"' in part for part in parts.values()):
        return None
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
        for name, part in parts.items():
            copy.writestr(name, error.sub(rb'\1t="str"', part))
    return buffer.getvalue()


def _parquet(content: bytes) -> pa.Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(in_arrows_memory(content))
        facts = file.metadata
        size = sum(facts.row_group(n).total_byte_size for n in range(facts.num_row_groups))
        _check_size(size, facts.num_rows * facts.num_columns, facts.num_columns)
        return file.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"the Parquet file is damaged ({error}): get a fresh copy") from None


def _feather(content: bytes) -> pa.Table:
    try:
        file = pa.ipc.open_file(in_arrows_memory(content))
        batches, size = [], 0
        for batch in map(file.get_batch, range(file.num_record_batches)):
            batch.validate(full=True)
            batches.append(batch)
            _check_size(size := size + batch.nbytes, 0, batch.num_columns)
        return pa.Table.from_batches(batches, file.schema)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"the Feather file is damaged ({error}): get a fresh copy") from None


def _json(text: bytes) -> Sheet:
    """Read a list of rows, each a list of cells or an object with the same keys."""
    _check_size(0, 10 * text.count(b","))
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error}): get a fresh copy") from None
    if all(isinstance(row, dict) for row in rows):
        names = list({name: None for row in rows for name in row})
        _check_size(0, 10 * len(rows) * len(names), len(names))
        rows = [names, *([row.get(name) for name in names] for row in rows)]
    elif isinstance(rows[0], list) and not any(isinstance(cell, str) for cell in rows[0]):
        rows[0] = [
            "null" if cell is None else cell for cell in rows[0]
        ]  # lest it pass for a header
    if not all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        raise ValueError("its rows differ in length: give a list of rows with the same fields")
    _check_size(0, 0, len(rows[0]))
    return _of_rows(rows)


def _of_rows(rows: list[list[Any]], notes: tuple[str, ...] = ()) -> Sheet:
    columns = [strings([_spell(cell) for cell in column]) for column in zip(*rows, strict=True)]
    return Sheet(columns, np.full(len(rows), len(columns)), notes=notes)


def _workbook(content: bytes, wanted: str | None) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [n for n in book.sheet_names if not wanted or n.casefold() == wanted.casefold()]
        if not names:
            raise ValueError(f"it has no sheet {wanted!r}: choose from {listed(book.sheet_names)}")
        sheets = {}
        for name in names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            height, width = sheet.end or (0, 0)
            _check_size(0, 10 * height * width)  # a cell costs ten times as much as one of text
            sheets[name] = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(f"the workbook cannot be read ({error}): save it as CSV") from None
    name = _sheet_of_data(sheets)
    return _of_rows(sheets[name], (f"Read the sheet {name!r}.",) * (len(book.sheet_names) > 1))


def _sheet_of_data(sheets: dict[str, list[list[Any]]]) -> str:
    """Choose the sheet with far more rows of numbers than any other, such as a cover or notes."""
    sizes = {
        name: 10 * sum(any(isinstance(cell, int | float) for cell in row) for row in rows)
        + len(rows)
        for name, rows in sheets.items()
    }
    rivals = [name for name, size in sizes.items() if 4 * size >= max(sizes.values())]
    if len(rivals) > 1 and any(sizes.values()):
        raise ValueError(f"several sheets hold data ({listed(rivals)}): keep one, or pass --sheet")
    return rivals[0]


def _spell(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e19:
        return str(int(cell))
    return "" if cell is None else str(cell).strip()


def _dialect(content: bytes) -> tuple[str, int, bytes]:
    """Return the separator, the cells in a row, and the text with runs of spaces as one, if so."""
    lines = content[: 1 << 20].splitlines()[:HEAD]
    head = [line.decode(errors="ignore") for line in lines if line]
    if not content or content.isspace():
        raise ValueError(EMPTY)
    if "\0" in "".join(head) or re.match(rb"(?i)\s*(<[!?]|<html|[{\[]\s*[\"{\[]|%PDF)", content):
        raise ValueError("it is not a table: give CSV, a workbook, Parquet or a JSON list of rows")
    try:
        separator = _separator(head)
        if separator == " ":
            content, head = _squeeze(content.decode()).encode(), list(map(_squeeze, head))
        width = max([1, *(_cells_in(line, separator) for line in head)])
    except csv.Error as error:
        raise _not_csv(error) from None
    if width * len(content) > MAX_CELLS or width > MAX_COLUMNS:
        _check_size(0, width * content.count(b"\n"), width)
    return separator, width, content


def _not_csv(error: Exception) -> ValueError:
    return ValueError(f"it is not valid CSV ({str(error)[:100]}): check its quotes")


def _separator(head: list[str]) -> str:
    """Return the first separator that splits about as many lines as any other does."""
    lone = [line.strip()[-1000:] for line in head]
    numbers = sum(bool(_ONE_NUMBER.fullmatch(line)) for line in lone)
    words = [line for line in lone if re.search(r"[^\W\deE]", line)]
    if 2 * numbers > len(lone) and not (words and "," in words[0]):
        return "\t"  # one column, whose commas are decimal marks
    split = {mark: sum(_cells_in(line[:1000], mark) > 1 for line in head) for mark in "\t;|,"}
    spaced = sum(bool(re.search(r"[\"\w] +[-+]?\.?\d[\d.eE+-]*%?$", line[-60:])) for line in lone)
    if spaced > 2 * max(split.values()) and 2 * spaced > len(lone):
        return " "
    return next(mark for mark, lines in split.items() if 5 * lines >= 4 * max(split.values()))


def _squeeze(text: str) -> str:
    return re.sub(r"(?m)^ +| +(?=[ \r\n]|$)", "", text)


def _cells_in(line: str, separator: str) -> int:
    if '"' not in line:
        return line.count(separator) + 1
    return len(next(csv.reader([line], delimiter=separator)))


def _parse(
    content: pa.Buffer, separator: str, width: int, quoted: bool
) -> tuple[list[pa.ChunkedArray], dict[int, list[str]]]:
    """Return the columns of the rows that have `width` cells, and the other rows by number."""
    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = next(csv.reader(io.StringIO(row.text), delimiter=separator), [])
        return "skip"

    names = [str(index) for index in range(width)]

    def read(threads: bool) -> list[pa.ChunkedArray]:
        block = _SHARED_BLOCK if threads else _BLOCK
        table = pyarrow.csv.read_csv(
            content,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=threads, block_size=block),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        return list(table.columns)

    if content.size > _SHARED_BLOCK:
        with suppress(pa.ArrowInvalid):  # threads cannot say which row is ragged
            return read(threads=True), {}
    return read(threads=False), ragged


def _sheet(
    chunked: list[pa.ChunkedArray], ragged: dict[int, list[str]], separator: str, quoted: bool
) -> Sheet:
    """Pad the ragged rows and put them back. `chunked` is emptied, to free each column in turn."""
    width, height = len(chunked), len(chunked[0])
    columns = []
    while chunked:
        columns.append(whole(chunked.pop(0)))
        if columns[-1].nbytes > _BLOCK:
            pa.default_memory_pool().release_unused()
    widths = np.full(height + len(ragged), width)
    if ragged:
        widths[list(ragged)] = [len(cells) for cells in ragged.values()]
        order = np.argsort(np.argsort(widths != width, kind="stable"))
        rows = [_fit(cells, width) for cells in ragged.values()]
        if any(len(cells) > width and any(cells[width:]) for cells in ragged.values()):
            columns.append(strings([""] * height))
        columns = [
            pa.concat_arrays([column, strings([row[index] for row in rows])]).take(to_arrow(order))
            for index, column in enumerate(columns)
        ]
    for column in columns if quoted else ():
        if (swallowed := matches(column, rf"[\r\n]\d[^\n]*[{separator}][-\w]")).any():
            line = swallowed.argmax() + 1
            raise ValueError(f"a quote on line {line} runs on over other rows: close or delete it")
    return Sheet([as_text(column) for column in columns], widths, separator)


def _fit(cells: list[str], width: int) -> list[str]:
    """Return `width` cells, and one more that holds all beyond them."""
    return [*(cells + [""] * width)[:width], " ".join(cells[width:])]
