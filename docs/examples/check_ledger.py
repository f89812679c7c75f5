"""Check a ledger's chain and signatures without arena: `python check_ledger.py LEAGUE`."""

import base64
import hashlib
import json
import sys

import duckdb
from blake3 import blake3
from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey


def require(holds, problem):
    if not holds:
        sys.exit(f"event {size - 1}: {problem}")


def sha256(*parts):
    return hashlib.sha256(b"".join(parts)).digest()


def signed(text, line, key):
    name, key_id, public = key.split("+", 2)
    raw = base64.b64decode(line.removeprefix(f"— {name} "))
    try:
        VerifyKey(base64.b64decode(public)[1:]).verify(text.encode(), raw[4:])
    except BadSignatureError:
        return False
    return raw[:4].hex() == key_id


rows = duckdb.execute(
    'SELECT seq, epoch_us(time), type, payload, prev, hash, "checkpoint"'
    " FROM read_parquet(?) ORDER BY seq",
    [f"{sys.argv[1]}/ledger/*.parquet"],
).fetchall()
keys, peaks, last_hash, last_time = [], [], "0" * 64, 0

for size, (seq, time, kind, payload, prev, hash, note) in enumerate(rows, 1):
    content = f"arena-event-v1\n{seq}\n{time}\n{kind}\n{prev}\n{payload}"
    require(seq == size - 1 and prev == last_hash and time >= last_time, "out of order")
    require(blake3(content.encode()).hexdigest() == hash, "wrong hash")
    require((seq == 0) == (kind == "league_created"), "wrong type")
    last_hash, last_time = hash, time

    # Keep the root of each full subtree: one for each set bit of the size.
    peaks.append(sha256(b"\0", bytes.fromhex(hash)))
    while len(peaks) > size.bit_count():
        peaks[-2:] = [sha256(b"\1", *peaks[-2:])]

    if kind in ("league_created", "key_rotated"):
        keys.append(json.loads(payload)["key"])
    if note is None:
        require(kind != "key_rotated" and size < len(rows), "no checkpoint")
        continue
    root = peaks[-1]
    for peak in reversed(peaks[:-1]):
        root = sha256(b"\1", peak, root)
    text = f"{keys[0].split('+')[0]}\n{size}\n{base64.b64encode(root).decode()}\n"
    require(note.startswith(text + "\n"), "the checkpoint signs another history")
    lines = note.removeprefix(text + "\n").splitlines()
    signers = keys[-2:] if kind == "key_rotated" else keys[-1:]
    for key in signers:
        require(any(signed(text, line, key) for line in lines), f"not signed by {key}")

print(f"{len(rows)} events check out. Make sure that this is the host's key: {keys[-1]}")
