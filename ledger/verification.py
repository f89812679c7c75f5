"""Check a ledger's whole history, trusting nothing in its folder."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.ledger.audit import Audit, resumed
from arena.ledger.errors import NewerArenaError, VerificationError
from arena.ledger.events import FORMAT
from arena.ledger.history import NodeIndex, events_between
from arena.ledger.layout import segment_name, segment_starts
from arena.ledger.merkle import (
    Nodes,
    Tree,
    check_consistency,
    frontier_of,
    leaf_hashes,
    prove_consistency,
)
from arena.ledger.notes import (
    Checkpoint,
    UnknownKeyError,
    open_checkpoint,
    parse_checkpoint,
    parse_key,
    to_base64,
)
from arena.ledger.reader import Reader
from arena.ledger.segments import segments_from


@dataclass(frozen=True, slots=True)
class Verified:
    """A ledger that passed: its newest checkpoint, and every key that it has had, in order."""

    checkpoint: Checkpoint
    keys: tuple[str, ...]

    @property
    def events(self) -> int:
        return self.checkpoint.size

    @property
    def origin(self) -> str:
        return self.checkpoint.origin


def verify(
    folder: str | os.PathLike[str],
    key: str | None = None,
    since: str | Checkpoint | None = None,
    *,
    resume: str | Checkpoint | None = None,
) -> Verified:
    """Check every event, signature and summary. Blobs are checked as they are read, not here.

    Args:
        key: A verifier key that the ledger must have had. Any of them pins it all: a key signs the
            history before it, and the handover to the next.
        since: A checkpoint that the host once signed, and that the ledger must extend.
        resume: The checkpoint that an earlier call returned. The ledger must extend it, and the
            events that it covers are not read again.

    Raises:
        VerificationError: At the first event that fails.
        ValueError: If the folder is no ledger or is in a newer format, or an argument is malformed.
    """
    path = Reader(folder).folder
    pinned = None if key is None else str(parse_key(key.strip()))
    earlier = [_as_checkpoint(each) for each in (since, resume) if each is not None]
    # Listed before the walk, so that a segment that is begun meanwhile is not taken for a stray.
    starts = segment_starts(path)
    audit = (resume is not None and resumed(path, earlier[-1])) or Audit()
    audit.wanted = {checkpoint.size for checkpoint in earlier}
    skipped = audit.size
    first = max((start for start in starts if start < skipped), default=0)
    unvisited = {start for start in starts if start >= first}
    for segment in segments_from(path, first):
        audit.add_segment(segment)
        unvisited.discard(segment.first)
    if unvisited:
        stray = min(unvisited)
        raise VerificationError(
            f"{segment_name(stray)} does not start where a segment ends", min(stray, audit.size)
        )
    verified = Verified(audit.head(), tuple(audit.keys))
    if pinned is not None and pinned not in verified.keys:
        raise VerificationError(f"the ledger was never signed by {pinned}, but by {audit.keys[0]}")
    for checkpoint in earlier:
        if checkpoint.size <= skipped:
            nodes = NodeIndex(path).nodes(skipped)
            audit.roots[checkpoint.size] = _proven_root(nodes, checkpoint.size, earlier[-1])
        _check_extends(path, verified, checkpoint, audit.roots.get(checkpoint.size))
    if audit.false_summary:
        raise audit.false_summary
    # Last, so that nobody escapes a failure by claiming a newer format.
    for created in events_between(path, 0, 0 if skipped else 1):
        if (stated := json.loads(created.payload)["format"]) > FORMAT:
            raise NewerArenaError(f"it is in format {stated}")
    return verified


def _as_checkpoint(given: str | Checkpoint) -> Checkpoint:
    try:
        return parse_checkpoint(given if isinstance(given, str) else given.note)
    except VerificationError as error:
        raise ValueError(f"{error}; give a checkpoint exactly as it was saved") from None


def _proven_root(nodes: Nodes, size: int, trusted: Checkpoint) -> bytes:
    root = frontier_of(nodes, size).root
    proof = prove_consistency(nodes, size, trusted.size)
    check_consistency(size, trusted.size, proof, root, trusted.root)
    return root


def _check_extends(folder: Path, now: Verified, earlier: Checkpoint, root: bytes | None) -> None:
    """Raise unless the ledger, whose root at that size is `root`, began as `earlier` says."""
    evidence: dict[str, Any] = {
        "origin": now.origin,
        "keys": list(now.keys),
        "earlier": earlier.note,
        "current": now.checkpoint.note,
    }
    if not any(_signs(key, earlier) for key in now.keys):
        raise VerificationError(
            "no key of this ledger signed the earlier checkpoint: either it is another league's,"
            " or this ledger was replaced, or cut before a change of key",
            evidence={"kind": "other_key", **evidence},
        )
    if root is None:
        raise VerificationError(
            f"the ledger was cut: it ends before this, but its host signed {earlier.size} events",
            now.events,
            {"kind": "cut", **evidence},
        )
    if root != earlier.root:
        proof = _recomputed_proof(folder, earlier.size, now.events)
        raise VerificationError(
            "the ledger was rewritten or forked: its host signed another history up to here",
            earlier.size - 1,
            {"kind": "fork", **evidence, "root": to_base64(root), "proof": proof},
        )


def _signs(key: str, checkpoint: Checkpoint) -> bool:
    try:
        open_checkpoint(checkpoint.note, key)
    except UnknownKeyError:
        return False
    except VerificationError as error:
        raise VerificationError(f"the earlier checkpoint is not genuine: {error}") from None
    return True


def _recomputed_proof(folder: Path, old_size: int, size: int) -> list[str]:
    # From the events: a host that forks its log could spoil the summaries to spoil the evidence.
    digests = (bytes.fromhex(event.hash) for event in events_between(folder, 0, size))
    tree = Tree(hashes=leaf_hashes(digests))
    return [to_base64(step) for step in prove_consistency(tree.node, old_size, size)]
