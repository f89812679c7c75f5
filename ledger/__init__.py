"""A signed append-only log with blobs and proofs. docs/ledger-format.md specifies the bytes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arena.ledger.errors import VerificationError as VerificationError
    from arena.ledger.events import Event as Event
    from arena.ledger.events import canonical_json as canonical_json
    from arena.ledger.layout import blob_name as blob_name
    from arena.ledger.merkle import check_consistency as check_consistency
    from arena.ledger.merkle import check_inclusion as check_inclusion
    from arena.ledger.notes import Checkpoint as Checkpoint
    from arena.ledger.notes import check_cosignature as check_cosignature
    from arena.ledger.notes import cosign as cosign
    from arena.ledger.notes import cosigner_key as cosigner_key
    from arena.ledger.notes import open_checkpoint as open_checkpoint
    from arena.ledger.notes import parse_checkpoint as parse_checkpoint
    from arena.ledger.notes import verifier_key as verifier_key
    from arena.ledger.reader import Reader as Reader
    from arena.ledger.receipts import Receipt as Receipt
    from arena.ledger.verification import Verified as Verified
    from arena.ledger.verification import verify as verify
    from arena.ledger.writer import Ledger as Ledger

# Loaded on first use: a verifier never imports the writer, and a witness never imports pyarrow.
_HOMES = {
    "Checkpoint": "notes",
    "Event": "events",
    "Ledger": "writer",
    "Reader": "reader",
    "Receipt": "receipts",
    "VerificationError": "errors",
    "Verified": "verification",
    "blob_name": "layout",
    "canonical_json": "events",
    "check_consistency": "merkle",
    "check_cosignature": "notes",
    "check_inclusion": "merkle",
    "cosign": "notes",
    "cosigner_key": "notes",
    "open_checkpoint": "notes",
    "parse_checkpoint": "notes",
    "verifier_key": "notes",
    "verify": "verification",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
