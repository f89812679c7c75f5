"""The walk along a ledger: the rules that each event must pass, given those before it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from arena.ledger.errors import VerificationError, at_event
from arena.ledger.events import (
    CREATED,
    KEY_EVENTS,
    KEY_ROTATED,
    MAX_TIME,
    NO_HASH,
    Batch,
    Event,
    announced_key,
    check_payloads,
    check_type,
    link,
    own_digest,
)
from arena.ledger.history import NodeIndex, events_between, segments_over, summary_of
from arena.ledger.merkle import Tree, check_inclusion, frontier_of, prove_inclusion
from arena.ledger.notes import Checkpoint, open_checkpoint, parse_checkpoint, parse_key, split_note
from arena.ledger.segments import Segment
from arena.ledger.summaries import Summary


@dataclass
class Audit:
    """The state of a walk along the log."""

    summary: Summary = field(default_factory=Summary)
    keys: list[str] = field(default_factory=list)
    last: Event | None = None
    wanted: set[int] = field(default_factory=set)
    """Sizes whose roots to keep, in `roots`."""
    roots: dict[int, bytes] = field(default_factory=dict)
    false_summary: VerificationError | None = None
    """Reported last: whatever is wrong with the events themselves says more."""

    @property
    def size(self) -> int:
        return self.summary.frontier.size

    def add_segment(self, segment: Segment) -> None:
        self.summary = self.summary.next_segment()
        for batch in segment.batches(self.size, segment.end):
            try:
                digests = _chained(batch, self.last)
            except ValueError:
                self._find_fault(batch)
            else:
                self._add(batch, digests)
        if (stored := segment.summary) and not self.false_summary:
            # A resumed walk has seen only the last tiles of its first segment.
            seen = stored.tiles[len(stored.tiles) - len(self.summary.tiles) :]
            if replace(stored, tiles=seen) != self.summary:
                reason = f"the summary in {segment.name} does not match its events"
                self.false_summary = VerificationError(reason, segment.first)

    def _find_fault(self, batch: Batch) -> None:
        """Go through a bad batch one event at a time, so as to raise at the first that fails."""
        for row, seq in enumerate(batch.seqs):
            single = batch.rows(row, row + 1)
            with at_event(seq):
                self._add(single, _chained(single, self.last))

    def _add(self, batch: Batch, digests: list[bytes]) -> None:
        tree = self.summary.grow(digests)
        for seq, kind, note in zip(batch.seqs, batch.types, batch.checkpoints, strict=True):
            if note is not None or kind in KEY_EVENTS or not seq:
                with at_event(seq):
                    self._check_signatures(batch.event(seq - self.size), tree)
        for size in self.wanted:
            if self.size < size <= tree.size:
                self.roots[size] = tree.frontier(size).root
        self.summary = self.summary.after(batch.types, tree)
        self.last = batch.event(-1)

    def _check_signatures(self, event: Event, tree: Tree) -> None:
        if (event.seq == 0) != (event.type == CREATED):
            raise ValueError(f"the first event, and no other, must be {CREATED}")
        if event.type in KEY_EVENTS:
            self.keys.append(_new_key(event, self.keys))
        if event.checkpoint is None:
            if event.type == KEY_ROTATED:
                raise ValueError("a new key needs a checkpoint signed by the old key and the new")
            return
        checkpoint = _signed_by_host(event.checkpoint, event, self.keys)
        if checkpoint.size != event.seq + 1:
            raise ValueError(f"its checkpoint is for {checkpoint.size} events, not {event.seq + 1}")
        if checkpoint.root != tree.frontier(checkpoint.size).root:
            raise ValueError("its checkpoint signs another history than the events up to here")

    def head(self) -> Checkpoint:
        if self.last is None or self.last.checkpoint is None:
            raise VerificationError("the last event has no checkpoint", self.size - 1)
        return parse_checkpoint(self.last.checkpoint)


def _chained(batch: Batch, last: Event | None) -> list[bytes]:
    """Return the digests of events that may follow `last`, or raise ValueError."""
    seqs, times, types, payloads, prevs, hashes, _ = batch
    links, digests = link(last.hash if last else NO_HASH, seqs, times, types, payloads)
    if prevs != links[:-1]:
        raise ValueError("its prev is not the hash of the event before it")
    if hashes != links[1:]:
        raise ValueError("its content does not match its hash")
    if (bounded := [last.time if last else 0, *times, MAX_TIME]) != sorted(bounded):
        raise ValueError("its time is before that of the event before it, or out of range")
    for kind in set(types):
        check_type(kind)
    check_payloads(payloads)
    return digests


def _new_key(event: Event, keys: Sequence[str]) -> str:
    key, fields = announced_key(event), json.loads(event.payload)
    if not keys and (type(fields.get("format")) is not int or fields["format"] < 1):
        raise ValueError("its format is not a whole number from 1 up")
    origin = parse_key(keys[0]).name if keys else fields.get("origin")
    if parse_key(key).name != origin:
        raise ValueError(f"its key is not named after the origin, {origin!r:.80}")
    if key in keys[-1:]:
        raise ValueError("its new key is the old one")
    return key


def _signed_by_host(note: str, event: Event, keys: Sequence[str]) -> Checkpoint:
    """Open the checkpoint on an event, which the keys of that moment and no others must sign."""
    signers = keys[-2:] if event.type == KEY_ROTATED else keys[-1:]
    checkpoints = [open_checkpoint(note, key) for key in signers]
    # Else anyone could add a line, and `resume` could not tell from a note which key is current.
    if len(split_note(note)[1]) != len(signers):
        raise ValueError("its checkpoint has a signature that is not the host's")
    return checkpoints[0]


def resumed(folder: Path, trusted: Checkpoint) -> Audit | None:
    """Return the audit as it stood at a checkpoint, with every part proven against its root.

    Return None if the ledger cannot prove them. A walk from the start then finds out why.
    """
    size = trusted.size

    def proven(seq: int) -> Event:
        (event,) = events_between(folder, seq, seq + 1)
        proof = prove_inclusion(nodes, seq, size)
        check_inclusion(own_digest(event), seq, size, proof, trusted.root)
        return event

    try:
        (segment,) = segments_over(folder, max(size - 1, 0), size)
        nodes = NodeIndex(folder).nodes(size)
        frontier, last = frontier_of(nodes, size), proven(size - 1)
        key_events = sorted({seq for seq in summary_of(folder, segment).key_events if seq < size})
        keys = [announced_key(proven(seq)) for seq in key_events]
        if not keys or (last.type == KEY_ROTATED and last.seq not in key_events):
            return None
        _signed_by_host(trusted.note, last, keys)
    except (VerificationError, ValueError):
        return None
    if frontier.root != trusted.root or last.checkpoint != trusted.note:
        return None
    return Audit(Summary(frontier, tuple(key_events)), keys, last)
