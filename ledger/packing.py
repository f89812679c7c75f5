"""Make the next version of a segment, without moving any byte that a reader may be about to use.

DuckDB reads a file's footer, opens the file again, and applies that footer to whatever is there by
then. So a new version keeps all of the old one's data in place, adds row groups after it, and ends
with a new footer. Many small row groups are slow to scan, so from time to time the new row groups
repeat all the events, and the footer stops listing the old ones.
"""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, repeat
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from arena.ledger.events import MAX_PAYLOAD_BYTES, Batch, Event
from arena.ledger.pages import schema_of
from arena.ledger.segments import BATCH_EVENTS, FULL_BYTES, SCHEMA, Segment
from arena.ledger.summaries import Summary, summary_field

MAX_GROUPS_WHILE_OPEN = 128
MAX_GROUPS_WHEN_FULL = 16
_GROUP_CHARACTERS = 2 * MAX_PAYLOAD_BYTES
_MAGIC = b"PAR1"
# Snappy shrinks nothing more than 22-fold, so no payload makes our own file look like a bomb.
_COMPRESSION = dict.fromkeys(Event._fields, "zstd") | {"payload": "snappy"}


def pack(tail: Segment | None, batch: Batch, summary: Summary) -> bytes:
    """Return the file that holds `tail`'s events, if any, and then `batch`."""
    footer = _empty_footer(summary)
    if tail is None:
        return _file(_MAGIC, batch, footer)
    data = bytes(tail.content[: -8 - tail.footer_bytes])
    groups = tail.footer.num_row_groups
    # A file from another program may declare its columns in a way that ours cannot join.
    if groups < MAX_GROUPS_WHILE_OPEN and schema_of(tail.footer).equals(schema_of(footer)):
        footer.append_row_groups(tail.footer)
        content = _file(data, batch, footer)
        if len(content) < FULL_BYTES or groups < MAX_GROUPS_WHEN_FULL:
            return content
    parts = zip(*tail.batches(tail.first, tail.end), batch, strict=True)
    whole = Batch(*[list(chain.from_iterable(column)) for column in parts])
    return _file(data, whole, _empty_footer(summary))


def _writer(sink: Any, footers: list[Any]) -> Any:
    return pq.ParquetWriter(
        sink,
        SCHEMA,
        compression=_COMPRESSION,
        use_dictionary=False,
        write_statistics=["seq", "time", "type"],
        store_schema=False,
        metadata_collector=footers,
    )


def _empty_footer(summary: Summary) -> Any:
    footers: list[Any] = []
    with _writer(pa.BufferOutputStream(), footers) as writer:
        writer.add_key_value_metadata({summary_field(summary.frontier.size): summary.to_json()})
    return footers[0]


def _file(data: bytes, batch: Batch, footer: Any) -> bytes:
    """Return `data`, row groups of `batch`, and `footer` with those row groups added."""
    sink, ending = pa.BufferOutputStream(), pa.BufferOutputStream()
    footers: list[Any] = []
    with _writer(sink, footers) as writer:
        # The writer has put the magic, and takes its offsets from the sink's position.
        sink.write(data[len(_MAGIC) :])
        for group in _groups(batch):
            writer.write_table(_table(group))
        data_end = sink.tell()
    footer.append_row_groups(footers[0])
    footer.write_metadata_file(ending)
    return b"".join([sink.getvalue()[:data_end], ending.getvalue()[len(_MAGIC) :]])


def _groups(batch: Batch) -> Iterator[Batch]:
    """Cut a batch into row groups, each short in events and in text."""
    ends = [0, *accumulate(map(len, batch.payloads))]
    start = 0
    while start < len(batch.seqs):
        fitting = bisect_right(ends, ends[start] + _GROUP_CHARACTERS) - 1
        stop = min(fitting, start + BATCH_EVENTS)
        yield batch.rows(start, stop)
        start = stop


# Arrays are made from buffers because pyarrow.array imports pandas, wherever that is installed.
def _table(batch: Batch) -> Any:
    seqs, times, *texts, notes = batch
    rows = len(seqs)
    signed = sum(1 << row for row, note in enumerate(notes) if note is not None)
    buffers = [
        [None, _buffer("q", seqs)],
        [None, _buffer("q", times)],
        *[[None, *_strings(column)] for column in texts],
        [
            pa.py_buffer(signed.to_bytes(rows // 8 + 1, "little")),
            *_strings([note or "" for note in notes]),
        ],
    ]
    arrays = map(pa.Array.from_buffers, SCHEMA.types, repeat(rows), buffers)
    return pa.Table.from_arrays(list(arrays), schema=SCHEMA)


def _strings(texts: Sequence[str]) -> list[Any]:
    """Return the offsets and the bytes of an Arrow array."""
    joined = "".join(texts)
    sizes = map(len, texts) if joined.isascii() else map(len, map(str.encode, texts))
    return [_buffer("i", [0, *accumulate(sizes)]), pa.py_buffer(joined.encode())]


def _buffer(code: str, numbers: Iterable[int]) -> Any:
    return pa.py_buffer(array(code, numbers))
