"""Append to a ledger.

An append takes the lock, writes its blobs, and replaces the last segment or starts the next. Its
events and their signature land in that one rename, so there is never anything to recover.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from time import time_ns
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from nacl.signing import SigningKey

from arena.ledger import files
from arena.ledger.errors import VerificationError
from arena.ledger.events import (
    CREATED,
    FORMAT,
    KEY_EVENTS,
    KEY_ROTATED,
    MAX_TIME,
    NO_HASH,
    Batch,
    Event,
    canonical_jsons,
    check_payloads,
    check_type,
    link,
)
from arena.ledger.layout import (
    BLOB_NAME,
    BLOBS,
    EVENTS,
    MAX_FILE_BYTES,
    blob_name,
    segment_name,
    segment_starts,
)
from arena.ledger.merkle import Tree, prove_inclusion
from arena.ledger.notes import Checkpoint, sign_checkpoint, verifier_key
from arena.ledger.packing import pack
from arena.ledger.reader import Reader, Tip
from arena.ledger.receipts import Receipt
from arena.ledger.segments import Segment
from arena.ledger.summaries import Summary

NewEvent = tuple[str, Mapping[str, Any]]
FindKey = Callable[[str], SigningKey]
MAX_APPEND_EVENTS = 2_000_000
_DRAFT = ".draft.tmp"  # Outside the glob *.parquet, and no blob's name.
_NO_BLOBS: Mapping[str, bytes] = MappingProxyType({})


class _Append(NamedTuple):
    """An append that is signed, and perhaps not yet on disk."""

    batch: Batch
    tree: Tree
    summary: Summary
    checkpoint: Checkpoint
    first: int
    content: bytes


class Ledger(Reader):
    """A ledger that its host can append to, from any number of threads and processes.

    `signing_key` may be a function that finds the signing key of a verifier key. The ledger then
    carries on when another writer rotates the key.

    Raises:
        ValueError: If the folder holds no ledger, or `signing_key` is not its current key.
    """

    def __init__(self, folder: str | os.PathLike[str], signing_key: SigningKey | FindKey) -> None:
        super().__init__(folder)
        self._find_key = signing_key if callable(signing_key) else None
        self._signing_key = signing_key(self.key) if callable(signing_key) else signing_key
        self._latest: _Append | None = None
        self._signer(self._tip())

    @classmethod
    def create(
        cls,
        folder: str | os.PathLike[str],
        origin: str,
        signing_key: SigningKey,
        details: Mapping[str, Any] | None = None,
        time: int | None = None,
    ) -> Self:
        """Start a ledger named `origin`. `details` join the payload of its first event."""
        path = Path(folder)
        identity = {"format": FORMAT, "origin": origin, "key": verifier_key(origin, signing_key)}
        if taken := identity.keys() & (details or {}).keys():
            raise ValueError(f"the ledger sets {', '.join(sorted(taken))} itself; leave it out")
        payload = {**identity, **(details or {})}
        time = time_ns() // 1000 if time is None else time
        first = _prepare(None, [(CREATED, payload)], time, origin, [signing_key])
        files.make_folder(path / EVENTS)
        with files.lock(path / EVENTS):
            if segment_starts(path):
                raise ValueError(f"{folder} already holds a ledger; choose another folder")
            # Whoever made the folders may have died before syncing them.
            files.sync_folder(path.absolute().parent)
            files.sync_folder(path)
            files.write_file(path / segment_name(0), first.content, draft=_DRAFT)
            return cls(folder, signing_key)

    def locked(self) -> AbstractContextManager[None]:
        """Keep other writers out, so that what is read inside is still true at an append."""
        return files.lock(self.folder / EVENTS)

    def now(self) -> int:
        """Return the time in microseconds, never before the last event if the clock steps back."""
        return max(time_ns() // 1000, self._tip().last.time)

    def append(
        self,
        events: Iterable[NewEvent],
        blobs: Mapping[str, bytes | Path] = _NO_BLOBS,
        time: int | None = None,
    ) -> list[Event]:
        """Add (type, payload) pairs, all or none, and return them once they are durable.

        `blobs` are keyed by `blob_name`. `time` is an earlier reading of `now`, under `locked`.

        Raises:
            ValueError: If anything is malformed. Nothing is written.
            OSError: If the disk fails. If that was after the rename, the events are in the
                log, so look before trying again.
        """
        events = list(events)
        if reserved := {kind for kind, _ in events}.intersection(KEY_EVENTS):
            raise ValueError(f"only the ledger itself writes {min(reserved)}")
        _check_blobs(blobs)
        if not events:
            if blobs:
                raise ValueError("blobs need an event that refers to them")
            return []
        with self.locked():
            return self._append(events, blobs, time)

    def rotate_key(self, new_signing_key: SigningKey) -> Event:
        """Hand the ledger to a new key, in an event that both sign. Store the new key first."""
        with self.locked():
            key = verifier_key(self.origin, new_signing_key)
            if key == self.key:
                raise ValueError("that key already signs this ledger; make a new one")
            try:
                (event,) = self._append([(KEY_ROTATED, {"key": key})], {}, None, new_signing_key)
                return event
            finally:
                if self.key == key:  # It can have landed although the last sync failed.
                    self._signing_key = new_signing_key

    def receipt(self, seq: int) -> Receipt:
        latest = self._latest
        if latest and seq in latest.batch.seqs and latest.checkpoint == self.head():
            proof = prove_inclusion(latest.tree.node, seq, latest.tree.size)
            event = latest.batch.event(seq - latest.batch.seqs[0])
            return Receipt(event, tuple(proof), latest.checkpoint.note)
        return super().receipt(seq)

    def _signer(self, tip: Tip) -> SigningKey:
        origin = tip.checkpoint.origin
        if verifier_key(origin, self._signing_key) != tip.key:
            found = self._find_key(tip.key) if self._find_key else None
            if found is None or verifier_key(origin, found) != tip.key:
                raise ValueError(f"this is not the ledger's current key; use the one for {tip.key}")
            self._signing_key = found
        return self._signing_key

    def _append(
        self,
        events: Sequence[NewEvent],
        blobs: Mapping[str, bytes | Path],
        time: int | None,
        *new_signers: SigningKey,
    ) -> list[Event]:
        tip = self._tip()
        signers = [self._signer(tip), *new_signers]
        if time is None:
            time = self.now()
        elif not isinstance(time, int) or not tip.last.time <= time <= MAX_TIME:
            raise ValueError(f"the time must be whole microseconds from {tip.last.time} on: {time}")
        new = _prepare(tip, events, time, tip.checkpoint.origin, signers)
        with self._storing(blobs, tip):
            if new.first != tip.segment.first:
                # The full segment's writer may have died before syncing. It must land first.
                files.sync_folder(self.folder / EVENTS)
            files.write_file(self.folder / segment_name(new.first), new.content, draft=_DRAFT)
        self._latest = new
        segment = Segment(self.folder, new.first)
        key = verifier_key(tip.checkpoint.origin, signers[-1])
        self._known_tip = Tip(segment, new.summary, new.batch.event(-1), key, new.checkpoint)
        return new.batch.events()

    @contextmanager
    def _storing(self, blobs: Mapping[str, bytes | Path], tip: Tip) -> Iterator[None]:
        """Make blobs durable, and take new ones back if the events that publish them fail."""
        new = [path for path in map(self.blob_path, blobs) if not path.exists()]
        try:
            for name, content in blobs.items():
                if not self._has_blob(name):
                    files.write_file(self.blob_path(name), content, draft=_DRAFT)
            if blobs:  # What was already there may be from a writer that died before syncing.
                files.sync_folder(self.folder / BLOBS)
                files.sync_folder(self.folder)
            yield
        except BaseException:
            with suppress(OSError):
                if self.head() == tip.checkpoint:
                    for path in new:
                        path.unlink(missing_ok=True)
            raise

    def _has_blob(self, name: str) -> bool:
        try:
            self.checked_blob(name)
        except VerificationError:
            return False
        return True


def _check_blobs(blobs: Mapping[str, bytes | Path]) -> None:
    for name, content in blobs.items():
        size = content.stat().st_size if isinstance(content, Path) else len(content)
        if size > MAX_FILE_BYTES:
            raise ValueError(f"a blob may hold {MAX_FILE_BYTES >> 20} MiB; split {name}")
        if not BLOB_NAME.fullmatch(name) or name != blob_name(content, name.partition(".")[2]):
            raise ValueError(f"{name!r:.100} is not its content's name; use blob_name")


def _prepare(
    tip: Tip | None,
    new: Sequence[NewEvent],
    time: int,
    origin: str,
    signers: Sequence[SigningKey],
) -> _Append:
    """Chain, sign and encode events, touching no file."""
    if len(new) > MAX_APPEND_EVENTS:
        raise ValueError(f"one append may hold {MAX_APPEND_EVENTS:,} events; split it")
    tail = tip.segment if tip and not tip.segment.full else None
    before = Summary() if tip is None else tip.summary if tail else tip.summary.next_segment()
    batch, digests = _chain(new, before.frontier.size, time, tip.last.hash if tip else NO_HASH)
    tree = before.grow(digests)
    summary = before.after(batch.types, tree)
    checkpoint = sign_checkpoint(origin, tree.size, summary.frontier.root, *signers)
    batch = batch._replace(checkpoints=[*batch.checkpoints[:-1], checkpoint.note])
    content = pack(tail, batch, summary)
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"one append may take {MAX_FILE_BYTES >> 20} MiB; split it")
    first = tail.first if tail else before.frontier.size
    return _Append(batch, tree, summary, checkpoint, first, content)


def _chain(new: Sequence[NewEvent], first: int, time: int, prev: str) -> tuple[Batch, list[bytes]]:
    seqs, times = range(first, first + len(new)), [time] * len(new)
    types = [kind for kind, _ in new]
    payloads = canonical_jsons(value for _, value in new)
    # Never sign what `verify` would refuse.
    for kind in set(types):
        check_type(kind)
    check_payloads(payloads)
    links, digests = link(prev, seqs, times, types, payloads)
    return Batch(seqs, times, types, payloads, links[:-1], links[1:], [None] * len(new)), digests
