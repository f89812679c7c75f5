"""Sign a stand-alone board, and check one.

A signed board is the board's own JSON with one more key, `signature`. That covers
`arena-board-v1`, a newline, and the canonical JSON of all the rest. There is no second copy of the
rows, so what is shown is what is signed: every row, in order, with the labels around them.
"""

import hmac
import json
import os
from dataclasses import dataclass
from pathlib import Path

from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from arena.core.models import Json
from arena.core.user_files import read_bytes_or_stdin, without_repeats
from arena.ledger import VerificationError, canonical_json

MAX_BYTES = 64 << 20
MIN_SECRET_BYTES = 16


@dataclass(frozen=True)
class Signed:
    """Who vouches for a board that passed. An HMAC has no `key` that could be shown."""

    algorithm: str
    key: str | None
    rows: int


def read_board(path: str) -> Json:
    """Read the JSON of a board from a file, or from standard input if `path` is `-`."""
    content = read_bytes_or_stdin(path, MAX_BYTES)
    try:
        board = json.loads(content, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a board's JSON: {error}") from None
    if not isinstance(board, dict):
        raise ValueError(f"{path} is not a board: save what score, run or board says with --json")
    return board


def read_secret(given: str) -> bytes:
    """Return an HMAC key that is given as `env:NAME`, as `file:PATH`, or as itself."""
    kind, _, name = given.partition(":")
    if kind == "env":
        if name not in os.environ:
            raise ValueError(f"the environment variable {name} is not set")
        return os.fsencode(os.environ[name])
    return Path(name).read_bytes().strip() if kind == "file" else os.fsencode(given)


def sign_board(board: Json, key: SigningKey | bytes) -> Json:
    """Return `board` with an Ed25519 signature or, if `key` is bytes, an HMAC-SHA256."""
    if not isinstance(board.get("rows"), list):
        raise ValueError("this is not a board: save what score, run or board says with --json")
    if "signature" in board:
        raise ValueError("this board is signed already: sign the original")
    if isinstance(key, SigningKey):
        value, public = key.sign(_message(board)).signature, bytes(key.verify_key)
        signature = {"algorithm": "ed25519", "key": public.hex(), "value": value.hex()}
    else:
        signature = _mac(board, key)
    return {**board, "signature": signature}


def check_board(signed: Json, key: str | bytes | None = None) -> Signed:
    """Raise VerificationError unless the board is as it was signed.

    `key` is a public key in hex, or an HMAC's secret, and decides which kind of signature counts.
    Without it, an Ed25519 signature is checked against the key that the board itself names.
    """
    board = {name: value for name, value in signed.items() if name != "signature"}
    signature, rows = signed.get("signature"), board.get("rows")
    if not isinstance(signature, dict) or not isinstance(rows, list):
        raise VerificationError("this is not a signed board: it lacks a signature or rows")
    if isinstance(key, bytes):
        found, wanted = (json.dumps(each, sort_keys=True) for each in (signature, _mac(board, key)))
        if not hmac.compare_digest(found, wanted):
            raise VerificationError("the board was changed, or was not signed with that HMAC key")
        return Signed("hmac-sha256", None, len(rows))
    if key is None and signature.get("algorithm") == "hmac-sha256":
        raise ValueError("this board is signed with an HMAC: give its key with --hmac")
    signer = _ed25519_signer(board, signature)
    if key is not None and key.lower() != signer:
        raise VerificationError(f"the board is signed by another key, {signer}")
    return Signed("ed25519", signer, len(rows))


def _ed25519_signer(board: Json, signature: Json) -> str:
    match signature:
        case {"algorithm": "ed25519", "key": str(key), "value": str(value), **rest} if not rest:
            try:
                public = VerifyKey(bytes.fromhex(key))
                public.verify(_message(board), bytes.fromhex(value))
            except (CryptoError, ValueError):
                raise VerificationError("the board was changed after it was signed") from None
            return bytes(public).hex()
    raise VerificationError("the board has no Ed25519 signature")


def _mac(board: Json, secret: bytes) -> Json:
    if len(secret) < MIN_SECRET_BYTES:
        raise ValueError(f"that HMAC key could be guessed: use {MIN_SECRET_BYTES} bytes or more")
    value = hmac.digest(secret, _message(board), "sha256")
    return {"algorithm": "hmac-sha256", "value": value.hex()}


def _message(board: Json) -> bytes:
    return f"arena-board-v1\n{canonical_json(board)}".encode(errors="surrogatepass")
