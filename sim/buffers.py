"""Arrow arrays to numpy and back, through their buffers.

pyarrow's own conversions import pandas where it is installed, which would double a short
command's start-up.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_numpy(array: pa.Array, dtype: Any, missing: Any = 0) -> NDArray[Any]:
    """Return a fixed-width array's values as `dtype`, which has its width. Nulls are `missing`."""
    if not len(array):
        return np.empty(0, dtype)
    validity, data = array.buffers()
    part = slice(array.offset, array.offset + len(array))
    values = _bits(data)[part] if dtype is bool else np.frombuffer(data, dtype, part.stop)[part]
    return np.where(_bits(validity)[part], values, missing) if array.null_count else values


def to_arrow(values: NDArray[Any], kind: pa.DataType | None = None) -> pa.Array:
    """Return a one-dimensional array, in which NaN has become null."""
    data = _pack(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    validity = _pack(~np.isnan(values)) if values.dtype.kind == "f" else None
    kind = kind or pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [validity, data])


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def from_rows(rows: Iterable[Sequence[Any]], schema: pa.Schema) -> pa.Table:
    """Return a table of texts, numbers and times in ticks. Among floats, None is null."""
    columns = list(zip(*rows, strict=True)) or [()] * len(schema)
    arrays = [
        strings(cells) if kind == pa.string() else to_arrow(np.array(cells, _dtype(kind)), kind)
        for cells, kind in zip(columns, schema.types, strict=True)
    ]
    return pa.Table.from_arrays(arrays, schema=schema)


def to_rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    """Undo `from_rows`."""
    plain = (c.cast(pa.int64()) if pa.types.is_timestamp(c.type) else c for c in table.columns)
    return zip(*(column.to_pylist() for column in plain), strict=True)


def in_arrows_memory(*parts: bytes) -> pa.Buffer:
    """Return a copy of bytes for a reader of files.

    An Arrow thread that lets go of Python's memory while Python is exiting aborts the process.
    """
    copy = pa.allocate_buffer(sum(map(len, parts)))
    writer = pa.FixedSizeBufferWriter(copy)
    for part in parts:
        writer.write(part)
    return copy


def whole(column: pa.ChunkedArray) -> pa.Array:
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks or [pa.nulls(0, column.type)])


def distinct(texts: pa.Array) -> tuple[list[str], NDArray[np.intp]]:
    """Return the sorted distinct strings, and each row's index among them."""
    encoded = texts.dictionary_encode()
    seen = encoded.dictionary.to_pylist()
    order = sorted(range(len(seen)), key=seen.__getitem__)
    ranks = np.empty(len(seen), np.intp)
    ranks[order] = np.arange(len(seen))
    return [seen[index] for index in order], ranks[to_numpy(encoded.indices, np.int32)]


def distinct_numbers(values: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Like `np.unique` with its inverse, in a third of the memory where values repeat."""
    encoded = to_arrow(values).dictionary_encode()
    seen, ranks = np.unique(to_numpy(encoded.dictionary, np.int64), return_inverse=True)
    return seen, ranks[to_numpy(encoded.indices, np.int32)]


def _dtype(kind: pa.DataType) -> str:
    return f"{'f' if pa.types.is_floating(kind) else 'i'}{kind.byte_width}"


def _bits(buffer: pa.Buffer) -> NDArray[np.bool_]:
    return np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little").view(bool)


def _pack(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
