"""Datasets, trajectories and outcomes are Arrow tables. Here they are stored and compared.

A table's columns are flat: booleans, numbers, timestamps, strings or bytes, with or without nulls.
Small facts about the whole table go in its schema's metadata.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from blake3 import blake3
from numpy.typing import NDArray

from arena.ledger.pages import chunks, pages, schema_of, spelled_out_size
from arena.sim.buffers import distinct, strings, to_arrow, to_numpy, whole

MAX_BYTES = 12 << 30  # unpacked, with 16 bytes for each cell besides its value
MAX_EXPANSION = 200
FREE_BYTES = 256 << 20  # what a file of any size may unpack to
MAX_FOOTER_BYTES = 32 << 20
_GROUP_BYTES = 1 << 16  # charged for each row group, since even an empty one takes time
RERUN_TOLERANCE = 1e-9


def from_rows(rows: Sequence[Mapping[str, Any]], **known: pa.DataType) -> pa.Table:
    """Return rows whose keys may differ as a table that, even if empty, has the `known` columns."""
    types = known | {key: known.get(key) for row in rows for key in row}
    return pa.table({key: pa.array([row.get(key) for row in rows], types[key]) for key in types})


def stacked(by_name: Mapping[str, pa.Table]) -> pa.Table | None:
    """Return tables of one schema as one, whose first column says whose each row is."""
    names = sorted(name for name, table in by_name.items() if table.num_rows)
    if not names:
        return None
    parts = [by_name[name] for name in names]
    owners = np.repeat(np.arange(len(names)), [part.num_rows for part in parts])
    column = strings(names).take(to_arrow(owners))
    return pa.concat_tables(parts).combine_chunks().add_column(0, "name", column)


def split(table: pa.Table) -> dict[str, pa.Table]:
    """Undo `stacked`, or raise ValueError."""
    if table.schema.names[:1] != ["name"] or table["name"].type != pa.string():
        raise ValueError("a table of several entries starts with a column of names")
    names, owners = distinct(whole(table["name"]))
    if table["name"].null_count or (np.diff(owners) < 0).any():
        raise ValueError("a table of several entries is in the order of its names")
    starts, rows = np.searchsorted(owners, range(len(names) + 1)).tolist(), table.remove_column(0)
    return {name: rows[starts[index] : starts[index + 1]] for index, name in enumerate(names)}


def sharing(table: pa.Table, other: pa.Table) -> pa.Table:
    """Return `table`, with the memory of `other` in each column in which they are equal."""
    if not table.schema.equals(other.schema):
        return table
    pairs = zip(table.columns, other.columns, strict=True)
    columns = [theirs if ours.equals(theirs) else ours for ours, theirs in pairs]
    return pa.Table.from_arrays(columns, schema=table.schema)


def to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    text = [field.name for field in table.schema if pa.types.is_string(field.type)]
    # With no rows, a dictionary would be a page that the footer does not lead to.
    pq.write_table(table, sink, compression="zstd", use_dictionary=text if table.num_rows else [])
    content = bytes(sink.getvalue())
    # A large table that is nearly constant packs as well as a bomb does. Zeros before the footer,
    # which no reader looks at, keep it within what `from_parquet` takes.
    unpacked = 3 * table.nbytes + 32 * table.num_rows * table.num_columns
    if unpacked <= _allowance(content):
        return content
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    padding = bytes(max(0, unpacked // MAX_EXPANSION + 1 - len(content)))
    return content[:footer] + padding + content[footer:]


def from_parquet(content: bytes) -> pa.Table:
    """Decode a table, whoever wrote it, refusing one that would unpack past the limits."""
    try:
        if int.from_bytes(content[-8:-4], "little") > MAX_FOOTER_BYTES:
            raise ValueError("it does not end with a footer of a reasonable size")
        file = pq.ParquetFile(pa.BufferReader(content))
        left, packed = _measure_pages(content, file.metadata)
        if packed:
            _measure_text(content, file.metadata, packed, left)
        table = file.read(use_threads=False)
        table.validate(full=True)
        return table
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise ValueError(f"not a readable Parquet table: {error}") from None


def _allowance(content: bytes) -> int:
    return min(max(FREE_BYTES, MAX_EXPANSION * len(content)), MAX_BYTES)


def _spend(left: int, size: int) -> int:
    if size > left:
        raise ValueError(
            f"it unpacks to over {MAX_EXPANSION} times its size, or over {MAX_BYTES >> 30} GiB"
        )
    return left - size


def _measure_pages(content: bytes, footer: Any) -> tuple[int, list[int]]:
    """Return what the pages leave of the allowance, and the text columns that repeat values."""
    columns = list(schema_of(footer))
    kinds = [column.physical_type for column in columns]
    if "FIXED_LEN_BYTE_ARRAY" in kinds or any(each.max_repetition_level for each in columns):
        raise ValueError("it has a column of a kind that no table holds")
    file, left, stored, packed = memoryview(content), _allowance(content), 0, set()
    for group in range(footer.num_row_groups):
        rows = footer.row_group(group).num_rows
        left = _spend(left, _GROUP_BYTES)
        for index, chunk in enumerate(chunks(file, footer, group, range(len(kinds)))):
            stored += max(chunk.total_compressed_size, 0)
            if chunk.num_values != rows or chunk.file_path or stored > len(content):
                raise ValueError("its columns are incomplete, or overlap")
            for page in pages(file, chunk):
                left = _spend(left, page.size)
                if kinds[index] == "BYTE_ARRAY" and not page.plain:
                    packed.add(index)
    return left, sorted(packed)


def _measure_text(content: bytes, footer: Any, packed: list[int], left: int) -> None:
    file = pq.ParquetFile(pa.BufferReader(content), metadata=footer, read_dictionary=packed)
    columns = file.reader.read_all(packed, use_threads=False).columns
    parts = [chunk for column in columns for chunk in column.chunks]
    # The exact size takes `pyarrow.compute`, which is slow to import and seldom needed.
    if sum(part.dictionary.get_total_buffer_size() * len(part) for part in parts) > left:
        _spend(left, sum(map(spelled_out_size, columns)))


def digest(table: pa.Table) -> str:
    """Return a BLAKE3 of the values, which unlike Parquet's bytes no writer's version moves."""
    hasher = blake3()
    for part in _canonical_parts(table):
        hasher.update(len(part).to_bytes(8, "big"))
        hasher.update(part)
    return hasher.hexdigest()


def first_difference(left: pa.Table, right: pa.Table) -> str | None:
    """Say where two trajectories differ by more than a rerun may, or return None."""
    if not left.schema.equals(right.schema, check_metadata=True):
        return "their columns differ"
    if left.num_rows != right.num_rows:
        return f"one has {left.num_rows} rows and the other {right.num_rows}"
    for name, one, other in zip(left.column_names, left.columns, right.columns, strict=True):
        if one.equals(other):
            continue
        same = _nulls(one) == _nulls(other)
        if pa.types.is_floating(one.type):
            same &= np.isclose(one.to_numpy(), other.to_numpy(), 0, RERUN_TOLERANCE, True)
        else:
            same &= [a == b for a, b in zip(one.to_pylist(), other.to_pylist(), strict=True)]
        if not same.all():
            return f"column {name!r} differs first in row {int(same.argmin())}"
    return None


def _canonical_parts(table: pa.Table) -> Iterator[bytes]:
    metadata = sorted((table.schema.metadata or {}).items())
    yield f"{table.num_rows} {table.num_columns} {len(metadata)}".encode()
    for pair in metadata:
        yield from pair
    for name, column in zip(table.column_names, table.columns, strict=True):
        yield name.encode()
        yield np.packbits(_nulls(column)).tobytes() if column.null_count else b""
        yield from _value_parts(column.drop_null() if column.null_count else column)


def _value_parts(column: pa.ChunkedArray) -> Iterator[bytes]:
    kind = column.type
    if pa.types.is_string(kind) or pa.types.is_binary(kind):
        lengths, text = _spelt(whole(column))
        yield b"text"
        yield lengths.astype("<i8").tobytes()
        yield text
    elif pa.types.is_floating(kind):
        floats = to_numpy(whole(column), f"f{kind.byte_width}").astype("<f8")
        floats[np.isnan(floats)] = np.nan  # a computed NaN's sign differs between processors
        yield b"float"
        yield floats.tobytes()
    elif pa.types.is_timestamp(kind):
        yield b"time"
        yield to_numpy(whole(column), f"M8[{kind.unit}]").astype("<M8[us]").tobytes()
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        yield b"integer"
        sign = "u" if pa.types.is_unsigned_integer(kind) else "i"
        dtype = bool if pa.types.is_boolean(kind) else f"{sign}{kind.byte_width}"
        yield to_numpy(whole(column), dtype).astype("<i8").tobytes()
    else:
        raise ValueError(f"a table cannot hold a column of type {kind}")


def _spelt(texts: pa.Array) -> tuple[NDArray[np.int32], bytes]:
    """Return the length of each text, and all of them end to end."""
    if not len(texts):
        return np.empty(0, np.int32), b""
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32, texts.offset + len(texts) + 1)[texts.offset :]
    return np.diff(ends), data[ends[0] : ends[-1]].to_pybytes() if data else b""


def _nulls(column: pa.ChunkedArray) -> NDArray[Any]:
    return to_numpy(whole(column.is_null()), bool)
