"""Read one Parquet file of events, in bounded memory, whoever wrote it."""

import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from arena.ledger.errors import VerificationError, at_event
from arena.ledger.events import Batch, Event
from arena.ledger.layout import open_inside, segment_name
from arena.ledger.pages import chunks, pages, schema_of, spelled_out_size
from arena.ledger.summaries import Summary, summary_field

SCHEMA = pa.schema(
    [
        ("seq", pa.int64()),
        ("time", pa.timestamp("us", "UTC")),
        *[(name, pa.string()) for name in Event._fields[2:]],
    ]
)
FULL_BYTES = 1 << 20
MAX_FOOTER_BYTES = 8 << 20
MAX_GROUP_BYTES = 128 << 20
MAX_EXPANSION = 200
BATCH_EVENTS = 4096

_DAMAGE = (pa.ArrowException, OSError, ValueError, LookupError, TypeError, RecursionError)


def stamp(status: os.stat_result) -> tuple[int, int, int]:
    """Identify one version of a file. No field does alone: inodes are reused, clocks are coarse."""
    return status.st_ino, status.st_size, status.st_mtime_ns


class Segment:
    """One version of the file that holds events `first` to `end` - 1. Later appends do not show."""

    def __init__(self, folder: Path, first: int) -> None:
        self.first = first
        self.name = segment_name(first)
        with at_event(first), open_inside(folder, self.name) as file:
            status = os.fstat(file.fileno())
            self.stamp = stamp(status)
            self.full = status.st_size >= FULL_BYTES
            # A mapped file cannot be replaced on Windows, but a full segment never is.
            self.content = memoryview(
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if self.full else file.read()
            )
        with self._decoding(first):
            self.footer_bytes = int.from_bytes(self.content[-8:-4], "little")
            if self.footer_bytes > MAX_FOOTER_BYTES:
                raise ValueError("it does not end with a Parquet footer of a reasonable size")
            self.footer = self._parquet().metadata
            self.end: int = first + self.footer.num_rows
            self._check_shape()

    def _parquet(self, **options: Any) -> Any:
        source = pa.BufferReader(pa.py_buffer(self.content))
        return pq.ParquetFile(
            source, pre_buffer=False, thrift_container_size_limit=1 << 16, **options
        )

    @contextmanager
    def _decoding(self, seq: int) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise VerificationError(f"{self.name} is damaged: {str(error)!r:.200}", seq) from None

    def _check_shape(self) -> None:
        found = schema_of(self.footer).to_arrow_schema()
        if found.names != SCHEMA.names or not all(map(_same_type, found.types, SCHEMA.types)):
            raise ValueError(f"its columns are not {', '.join(SCHEMA.names)}, of the right types")
        groups = range(self.footer.num_row_groups)
        self._rows: list[int] = [self.footer.row_group(index).num_rows for index in groups]
        if not 0 < sum(self._rows) == self.footer.num_rows or min(self._rows) < 0:
            raise ValueError("it is empty, or miscounts its rows")

    @cached_property
    def summary(self) -> Summary | None:
        """The footer's summary. A file that another program wrote may have none."""
        with self._decoding(self.first):
            text = (self.footer.metadata or {}).get(summary_field(self.end))
            return None if text is None else Summary.from_json(text, self.first, self.end)

    def tables(
        self, start: int, stop: int, columns: Sequence[str] = Event._fields
    ) -> Iterator[Any]:
        """Yield those of the events `start` to `stop` - 1 that are here, a row group at a time."""
        seq, allowance = self.first, MAX_EXPANSION * len(self.content)
        for index, rows in enumerate(self._rows):
            low, high = max(start, seq), min(stop, seq + rows)
            if low < high:
                with self._decoding(low):
                    table, size = self._read_group(index, columns, min(allowance, MAX_GROUP_BYTES))
                allowance -= size
                yield table.slice(low - seq, high - low)
            seq += rows

    def _read_group(self, index: int, columns: Sequence[str], limit: int) -> tuple[Any, int]:
        """Return a row group and the bytes that it unpacked to, which never pass `limit`."""
        group = self.footer.row_group(index)
        size, packed = 0, set()
        described = chunks(
            self.content, self.footer, index, list(map(Event._fields.index, columns))
        )
        for name, chunk in zip(columns, described, strict=True):
            if chunk.num_values != group.num_rows or chunk.file_path:
                raise ValueError(f"its column {name} is incomplete")
            for page in pages(self.content, chunk):
                size = _within(limit, size + page.size)
                if not page.plain and SCHEMA.field(name).type == pa.string():
                    packed.add(name)
        # Text that a dictionary repeats is measured before it is spelled out.
        file = self._parquet(metadata=self.footer, read_dictionary=list(packed))
        table = file.read_row_group(index, list(columns), use_threads=False)
        table.validate(full=True)
        size = _within(limit, size + sum(spelled_out_size(table[name]) for name in packed))
        if table.num_rows != group.num_rows:
            raise ValueError("it miscounts its rows")
        schema = pa.schema([SCHEMA.field(name) for name in columns])
        return table if table.schema.equals(schema) else table.cast(schema), size

    def batches(self, start: int, stop: int) -> Iterator[Batch]:
        """Yield the same events as `tables`. They are numbered right; nothing else is checked."""
        seq = max(start, self.first)
        for table in self.tables(start, stop):
            for rows in table.to_batches(BATCH_EVENTS):
                seqs, times, *texts = rows.columns
                columns = [seqs, times.view(pa.int64()), *texts]
                batch = Batch(*[column.to_pylist() for column in columns])
                incomplete = any(column.null_count for column in rows.columns[:-1])
                if incomplete or batch.seqs != list(range(seq, seq + len(rows))):
                    yield from self._up_to_fault(batch, seq)
                yield batch
                seq += len(rows)

    def _up_to_fault(self, batch: Batch, first: int) -> Iterator[Batch]:
        """Yield the rows before a bad one, since one of them may fail a later check, then raise."""
        for seq, event in enumerate(batch.events(), first):
            if event.seq != seq or None in event[:-1]:
                if seq > first:
                    yield batch.rows(0, seq - first)
                fault = "an empty column" if event.seq == seq else f"seq {event.seq} in its place"
                raise VerificationError(f"{self.name} has {fault}", seq)


def _same_type(found: Any, wanted: Any) -> bool:
    # Other writers ask Arrow for other layouts of the same Parquet strings.
    is_text = pa.types.is_large_string(found) or pa.types.is_string_view(found)
    return bool(found == wanted or (is_text and wanted == pa.string()))


def _within(limit: int, size: int) -> int:
    if size > limit:
        raise ValueError(
            f"it unpacks to over {MAX_EXPANSION} times its size,"
            f" or to over {MAX_GROUP_BYTES >> 20} MiB in one row group"
        )
    return size


def segments_from(folder: Path, first: int) -> Iterator[Segment]:
    """Yield a segment and those after it.

    Each is found by where the one before ends, so a writer at work cannot open a gap or an overlap.
    """
    while True:
        segment = Segment(folder, first)
        yield segment
        first = segment.end
        if not os.path.lexists(folder / segment_name(first)):
            return
