"""Measure a Parquet row group before it is decoded.

A decoder allocates what each page's header asks for, whatever the footer says, and pyarrow shows
no page headers. So they are read here. Each is a struct in Thrift's compact protocol, with the
field numbers of `PageHeader` in parquet.thrift.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

_UNCOMPRESSED, _COMPRESSED, _DATA, _DICTIONARY, _DATA_V2 = 2, 3, 5, 7, 8
_VALUE_COUNT = 1
_ENCODING = {_DATA: 2, _DICTIONARY: 2, _DATA_V2: 4}
_SPELLED_OUT = (0, 6)  # The encodings PLAIN and DELTA_LENGTH_BYTE_ARRAY.
_TRUE, _FALSE, _I32, _I64, _BINARY, _STRUCT = 1, 2, 5, 6, 8, 12


class Page(NamedTuple):
    size: int
    """Bytes that decoding it takes."""
    plain: bool
    """Whether each value is spelled out, so that a few bytes cannot stand for many."""


class _Unreadable(io.BufferedIOBase):
    """A file with a size, and nothing else.

    Its inherited `read` raises outside Python, so pyarrow has no traceback to spend time on.
    """

    def __init__(self, size: int) -> None:
        self._size = size

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def seek(self, offset: int, whence: int = 0, /) -> int:
        return self._size


def schema_of(footer: Any) -> Any:
    """Unlike `footer.schema`, this makes no cycle, in which a megabyte awaits the collector."""
    return pq.ParquetSchema(footer)


def chunks(file: memoryview, footer: Any, group: int, columns: Sequence[int]) -> list[Any]:
    """Return what the footer says of these columns of a row group.

    Asked outright for one that is malformed, pyarrow aborts the process. While it sets up a read
    it raises instead, so a read is set up first, and stopped before anything is decoded.
    """
    source = pa.PythonFile(_Unreadable(len(file)), "r")
    trial = pq.ParquetFile(source, metadata=footer, buffer_size=1, pre_buffer=False)
    with suppress(io.UnsupportedOperation):
        trial.reader.read_row_group(group, list(columns), use_threads=False)
    return list(map(footer.row_group(group).column, columns))


def pages(file: memoryview, chunk: Any) -> Iterator[Page]:
    """Yield the pages of a column chunk. Raises ValueError or IndexError if they are malformed."""
    at = chunk.data_page_offset
    if chunk.has_dictionary_page and 0 < chunk.dictionary_page_offset < at:
        at = chunk.dictionary_page_offset
    end, values = at + chunk.total_compressed_size, 0
    while at < end:
        header, at = _struct(file, at, depth=0)
        (kind,) = header.keys() & _ENCODING.keys()
        count = header[kind][_VALUE_COUNT]
        values += 0 if kind == _DICTIONARY else count
        at += header[_COMPRESSED]
        yield Page(
            size=header[_UNCOMPRESSED] + 16 * count + 256,  # Empty values and pages cost too.
            plain=kind != _DICTIONARY and header[kind][_ENCODING[kind]] in _SPELLED_OUT,
        )
    # A decoder that is short of values may read on, into pages that were not measured.
    if at != end or values != chunk.num_values:
        raise ValueError("its pages do not match its footer")


def spelled_out_size(column: Any) -> int:
    """Return the bytes of text that a column, read as a dictionary, stands for."""
    import pyarrow.compute as pc

    return sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        for chunk in column.chunks
    )


def _struct(file: memoryview, at: int, depth: int) -> tuple[dict[int, Any], int]:
    fields: dict[int, Any] = {}
    number = 0
    while tag := file[at]:
        kind, step, at = tag & 15, tag >> 4, at + 1
        number += step
        if not step or number > 16:
            raise ValueError("a page header has an unknown field")
        if kind in (_I32, _I64):
            zigzag, at = _varint(file, at)
            # Sizes are never negative, nor so large that a decoder would cut them short.
            fields[number] = 1 << 62 if zigzag & 1 else zigzag >> 1
        elif kind == _BINARY:
            length, at = _varint(file, at)
            at += length
        elif kind == _STRUCT and depth < 2:
            fields[number], at = _struct(file, at, depth + 1)
        elif kind not in (_TRUE, _FALSE):
            raise ValueError("a page header has an unknown type")
    return fields, at + 1


def _varint(file: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte, at = file[at], at + 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
    raise ValueError("a page header has an endless number")
