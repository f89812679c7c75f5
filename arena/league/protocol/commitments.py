"""Salted hashes and entrants' signatures: what binds someone before the facts are public.

A salted hash is the BLAKE3, keyed with the 32-byte salt, of a JSON list whose first item says
what is being hashed. An entrant signs `arena-entrant-v1`, the league's id, the event's type and
its payload without `signature`, one to a line.
"""

import json
import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypeVar

from blake3 import blake3
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from arena.core.times import to_micros
from arena.entries import Entry
from arena.league.protocol.events import Posted, SignedByEntrant
from arena.ledger import canonical_json
from arena.stats.draws import derive_seed

SignedT = TypeVar("SignedT", bound=SignedByEntrant)


def seed_commitment(salt: str) -> str:
    return _salted(salt, "seed")


def data_seed(salt: str) -> bytes:
    """Return what a window's data is generated from."""
    return derive_seed(bytes.fromhex(salt), "data")


def table_commitment(salt: str, digest: str) -> str:
    return _salted(salt, "table", digest)


def entry_commitment(salt: str, league: str, window: str, entrant: str, entry: Entry) -> str:
    return _salted(salt, "entry", league, window, entrant, entry.digest())


def decision_commitment(salt: str, name: str, bar: datetime, weights: Mapping[str, Any]) -> str:
    return _salted(salt, "decision", name, to_micros(bar), as_posted(weights))


def as_posted(weights: Mapping[str, Any]) -> Posted:
    """Return each symbol's number, or its several numbers, as floats."""
    return {
        symbol: tuple(map(float, value)) if isinstance(value, list | tuple) else float(value)
        for symbol, value in weights.items()
    }


def not_finite(posted: Posted) -> list[str]:
    """Name the symbols with a NaN or an infinity, which no JSON can hold."""
    rows = {symbol: each if isinstance(each, tuple) else [each] for symbol, each in posted.items()}
    return [symbol for symbol, row in rows.items() if not all(map(math.isfinite, row))]


def public_key(key: SigningKey) -> str:
    return bytes(key.verify_key).hex()


def signed(kind: type[SignedT], league: str, key: SigningKey, /, **fields: Any) -> SignedT:
    """Return an event of `kind` as the holder of `key` signs it."""
    draft = kind.parse({**fields, "entrant": public_key(key), "signature": "0" * 128}, "refused")
    signature = key.sign(_message(league, draft.type, draft.payload())).signature.hex()
    return draft.model_copy(update={"signature": signature})


def is_signed(league: str, kind: str, payload: str) -> bool:
    """Check a payload as it is stored, whatever this release's model would make of it."""
    try:
        fields = json.loads(payload)
        key = VerifyKey(bytes.fromhex(fields["entrant"]))
        key.verify(_message(league, kind, fields), bytes.fromhex(fields["signature"]))
    except (CryptoError, KeyError, TypeError, ValueError):
        return False
    return True


def _message(league: str, kind: str, fields: Mapping[str, Any]) -> bytes:
    payload = canonical_json({key: fields[key] for key in fields if key != "signature"})
    return f"arena-entrant-v1\n{league}\n{kind}\n{payload}".encode()


def _salted(salt: str, *parts: Any) -> str:
    return blake3(canonical_json(list(parts)).encode(), key=bytes.fromhex(salt)).hexdigest()
