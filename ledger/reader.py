"""Read a ledger, with no lock and no write access, while others append to it."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from blake3 import blake3

from arena.ledger.errors import VerificationError, at_event
from arena.ledger.events import Event, announced_key, own_digest
from arena.ledger.history import NodeIndex, events_between, segments_over, summary_of
from arena.ledger.layout import (
    BLOB_NAME,
    BLOBS,
    EVENTS,
    file_hash,
    open_inside,
    segment_name,
    segment_starts,
)
from arena.ledger.merkle import Nodes, check_inclusion, prove_consistency, prove_inclusion
from arena.ledger.notes import Checkpoint, open_checkpoint
from arena.ledger.receipts import Receipt
from arena.ledger.segments import Segment, segments_from, stamp
from arena.ledger.summaries import Summary


@dataclass(frozen=True, slots=True)
class Tip:
    """The end of the log at one instant: all that the next append needs."""

    segment: Segment
    summary: Summary
    last: Event
    key: str
    checkpoint: Checkpoint


class Reader:
    """The ledger in a folder. Each call sees it as of one whole append, the latest.

    A reader checks the newest checkpoint against the key that the ledger itself names. Only
    `verify` checks the history. Threads may share a reader.

    Raises:
        ValueError: If the folder holds no ledger.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        if not segment_starts(self.folder):
            raise ValueError(
                f"{folder} is not a league: it has no {EVENTS}/*.parquet. Check the path"
            )
        self._index = NodeIndex(self.folder)
        self._known_tip: Tip | None = None

    @property
    def origin(self) -> str:
        return self.head().origin

    @property
    def key(self) -> str:
        """The verifier key that signs now."""
        return self._tip().key

    @property
    def size(self) -> int:
        return self.head().size

    @property
    def last(self) -> Event:
        return self._tip().last

    def head(self) -> Checkpoint:
        return self._tip().checkpoint

    def events(self, start: int = 0, stop: int | None = None) -> Iterator[Event]:
        """Stream the events from `start` up to `stop`, or to the end as of this call."""
        if start < 0:
            raise ValueError(f"events are numbered from 0, not {start}")
        size = self.size
        return events_between(self.folder, start, size if stop is None else min(stop, size))

    def event(self, seq: int) -> Event:
        (event,) = self.events(seq, seq + 1)
        return event

    def table(self) -> Any:
        """Return every event as one `pyarrow.Table`."""
        size = self.size
        segments = segments_over(self.folder, 0, size)
        return pa.concat_tables([table for each in segments for table in each.tables(0, size)])

    def blob_names(self) -> list[str]:
        paths = (self.folder / BLOBS).glob("*")
        return sorted(path.name for path in paths if BLOB_NAME.fullmatch(path.name))

    def blob_path(self, name: str) -> Path:
        """Return where a blob belongs. What is there is not checked."""
        if not BLOB_NAME.fullmatch(name):
            raise VerificationError(f"{name!r:.100} is not the name of a blob")
        return self.folder / BLOBS / name

    def read_blob(self, name: str) -> bytes:
        """Return a blob's content, or raise VerificationError if it is missing or changed."""
        self.checked_blob(name)  # first, so that a huge false blob takes no memory
        with open_inside(self.folder, f"{BLOBS}/{name}") as file:
            content = file.read()
        _check_blob(name, blake3(content).hexdigest())
        return content

    def checked_blob(self, name: str) -> Path:
        """Like `read_blob`, but return its path."""
        path = self.blob_path(name)
        with open_inside(self.folder, f"{BLOBS}/{name}") as file:
            _check_blob(name, file_hash(file))
        return path

    def inclusion_proof(self, seq: int, size: int) -> list[bytes]:
        """Prove that event `seq` is among the first `size`."""
        return prove_inclusion(self._nodes(size), seq, size)

    def consistency_proof(self, old_size: int, size: int) -> list[bytes]:
        """Prove that the first `size` events begin with the first `old_size`."""
        return prove_consistency(self._nodes(size), old_size, size)

    def receipt(self, seq: int) -> Receipt:
        """Return an event with its proof against the newest checkpoint."""
        head = self.head()
        proof, event = self.inclusion_proof(seq, head.size), self.event(seq)
        with at_event(seq):
            check_inclusion(own_digest(event), seq, head.size, proof, head.root)
        return Receipt(event, tuple(proof), head.note)

    def handovers(self) -> Iterator[Receipt]:
        """Yield each `key_rotated` event, with its proof against the checkpoint on it."""
        for seq in self._tip().summary.key_events[1:]:
            event = self.event(seq)
            yield Receipt(event, tuple(self.inclusion_proof(seq, seq + 1)), event.checkpoint or "")

    def _nodes(self, size: int) -> Nodes:
        # A log only grows, so a size that it once had needs no look at the disk.
        known = self._known_tip.checkpoint.size if self._known_tip else 0
        if not (0 <= size <= known or 0 <= size <= self.size):
            raise ValueError(f"the ledger has {self.size} events, not {size}")
        return self._index.nodes(size)

    def _tip(self) -> Tip:
        tip = self._known_tip
        if tip is None or not self._is_current(tip.segment):
            tip = self._known_tip = self._read_tip()
        return tip

    def _is_current(self, segment: Segment) -> bool:
        try:
            unchanged = stamp((self.folder / segment.name).lstat()) == segment.stamp
        except FileNotFoundError:
            return False
        return unchanged and not os.path.lexists(self.folder / segment_name(segment.end))

    def _read_tip(self) -> Tip:
        newest = max(segment_starts(self.folder), default=0)
        (segment,) = deque(segments_from(self.folder, newest), maxlen=1)
        summary = summary_of(self.folder, segment)
        last = next(segment.batches(segment.end - 1, segment.end)).event(0)
        key = self._newest_key(segment, summary)
        with at_event(last.seq):
            own_digest(last)
            if last.checkpoint is None:
                raise ValueError("the last event has no checkpoint")
            checkpoint = open_checkpoint(last.checkpoint, key)
            if (checkpoint.size, checkpoint.root) != (segment.end, summary.frontier.root):
                raise ValueError(f"its checkpoint does not match {segment.name}")
        return Tip(segment, summary, last, key, checkpoint)

    def _newest_key(self, newest: Segment, summary: Summary) -> str:
        if self._known_tip and self._known_tip.summary.key_events == summary.key_events:
            return self._known_tip.key
        seq = max(summary.key_events, default=0)
        if newest.first <= seq < newest.end:  # whose footer need not be read again
            event = next(newest.batches(seq, seq + 1)).event(0)
        else:
            (event,) = events_between(self.folder, seq, seq + 1)
        with at_event(seq):
            return announced_key(event)


def _check_blob(name: str, digest: str) -> None:
    if not name.startswith(digest):
        raise VerificationError(f"{BLOBS}/{name} has changed: its content has another hash")
