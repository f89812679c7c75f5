"""What a verifier brings along: keys, a checkpoint or receipt, and its own earlier result."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from arena.core.times import duration
from arena.core.user_files import decoded, read_bytes
from arena.ledger import Receipt
from arena.verify.attestations import Trust
from arena.verify.report import Earlier
from arena.witness.stamps import read_roots

MAX_BYTES = 64 << 20


def read_key(given: str) -> str:
    """Return a verifier key that is given as itself, or as the path of a file."""
    return _text(given).strip() if os.path.isfile(given) else given.strip()  # noqa: PTH113


def read_trust(
    witnesses: Sequence[str],
    tsa_roots: Sequence[str | os.PathLike[str]],
    quorum: int | None,
    grace: str | None,
) -> Trust:
    roots = [root for path in tsa_roots for root in read_roots(Path(path))]
    allowed = None if grace is None else duration(grace)
    return Trust([read_key(key) for key in witnesses], roots, quorum, allowed)


def read_since(path: str) -> str | Receipt:
    """Return the receipt in a file, or else its checkpoint: bare, in evidence, or in any JSON."""
    text = _text(path)
    if not text.lstrip().startswith("{"):
        return text.strip() + "\n"
    match _json(text, path):
        case {"receipt": dict(receipt)} | ({"proof": _, "event": _} as receipt):
            return Receipt.from_json(receipt)
        case {"evidence": {"earlier": str(note)}} | {"earlier": str(note)}:
            return note
        case {"checkpoint": str(note)}:
            return note
    raise ValueError(f"{path} holds no checkpoint: give a receipt, or what `verify --json` said")


def read_earlier(path: str) -> Earlier:
    match _json(_text(path), path):
        case {"ok": True, "checkpoint": str(note), "left_out": list(left_out)}:
            return Earlier(note, tuple(map(str, left_out)))
    raise ValueError(
        f"{path} is not what `verify --json` said of a league that passed: "
        "leave out --resume, or give that file to --since"
    )


def read_evidence(path: str) -> Any:
    """Return the evidence in a file, which may be all that `verify --json` said."""
    match _json(_text(path), path):
        case {"evidence": evidence} | evidence:
            return evidence


def _json(text: str, path: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None


def _text(path: str) -> str:
    return decoded(read_bytes(path, MAX_BYTES), errors="replace")
