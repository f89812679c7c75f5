"""A naive Merkle tree, and the tools of someone who tampers with a ledger."""

import shutil
from base64 import b64encode
from hashlib import sha256

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from blake3 import blake3
from nacl.signing import SigningKey

from arena.ledger import Event, Ledger, Reader, VerificationError, verify
from arena.ledger.notes import sign_note
from arena.ledger.segments import SCHEMA

ORIGIN = "example.org/league"
KEY, NEW_KEY, OTHER_KEY = (SigningKey(bytes([seed]) * 32) for seed in (11, 12, 13))
FIRST_SEGMENT = "ledger/000000000000.parquet"


def _split(leaves):
    half = 1 << (len(leaves) - 1).bit_length() - 1
    return leaves[:half], leaves[half:]


def naive_root(leaves):
    if len(leaves) < 2:
        return sha256(b"\0" + leaves[0] if leaves else b"").digest()
    return sha256(b"\1" + b"".join(map(naive_root, _split(leaves)))).digest()


def naive_inclusion(index, leaves):
    if len(leaves) == 1:
        return []
    left, right = _split(leaves)
    if index < len(left):
        return [*naive_inclusion(index, left), naive_root(right)]
    return [*naive_inclusion(index - len(left), right), naive_root(left)]


def naive_consistency(old_size, leaves, whole=True):
    if old_size == len(leaves):
        return [] if whole else [naive_root(leaves)]
    left, right = _split(leaves)
    if old_size <= len(left):
        return [*naive_consistency(old_size, left, whole), naive_root(right)]
    return [*naive_consistency(old_size - len(left), right, False), naive_root(left)]


def notes(count, **fields):
    return [("noted", {"n": n, **fields}) for n in range(count)]


def filler():
    """Return an event that fills a segment by itself."""
    return ("filled", {"noise": blake3().hexdigest(600_000)})


def small_ledger(folder):
    """Nine events, with checkpoints on 0, 3, 4, 5 (a new key) and 8."""
    log = Ledger.create(folder, ORIGIN, KEY)
    log.append(notes(3))
    log.append(notes(1, name="é"))
    log.rotate_key(NEW_KEY)
    log.append(notes(3))
    return log


def leaves_of(events):
    return [bytes.fromhex(event.hash) for event in events]


def table_of(events):
    return pa.table(list(map(list, zip(*events, strict=True))), schema=SCHEMA)


def rewrite(folder, events, **options):
    """Replace a ledger with one plain Parquet file, as another program would write it."""
    shutil.rmtree(folder / "ledger", ignore_errors=True)
    (folder / "ledger").mkdir(parents=True)
    pq.write_table(table_of(events), folder / FIRST_SEGMENT, **options)
    return folder


def changed(events, row, /, **fields):
    return [*events[:row], events[row]._replace(**fields), *events[row + 1 :]]


def resigned(events, signers):
    """Chain events anew. `signers` gives the keys for each seq that gets a checkpoint."""
    result, prev = [], "0" * 64
    for seq, (_, time, kind, payload, *_) in enumerate(events):
        text = f"arena-event-v1\n{seq}\n{time}\n{kind}\n{prev}\n{payload}"
        result.append(
            Event(seq, time, kind, payload, prev, blake3(text.encode()).hexdigest(), None)
        )
        prev = result[-1].hash
        if seq in signers:
            root = b64encode(naive_root(leaves_of(result))).decode()
            note = sign_note(f"{ORIGIN}\n{seq + 1}\n{root}\n", ORIGIN, *signers[seq])
            result[-1] = result[-1]._replace(checkpoint=note)
    return result


def failure(folder, **options):
    with pytest.raises(VerificationError) as caught:
        verify(folder, **options)
    error = caught.value
    assert error.seq is None or str(error).startswith(f"event {error.seq}: ")
    return error


def events_in(folder):
    return list(Reader(folder).events())
