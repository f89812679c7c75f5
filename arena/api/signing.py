"""A board's file, signed or checked with whichever key the user names."""

import json
from pathlib import Path

from arena.core.home import home, own_key, read_key
from arena.core.models import Json
from arena.core.user_files import write_output
from arena.tools.signing import check_board, read_board, read_secret, sign_board


def sign_file(board: str, key_file: str | None, hmac: str | None, output: str | None) -> Json:
    """Return the signed board, and write it to any `output`. With no key, one's own signs."""
    if key_file and hmac is not None:
        raise ValueError("give --key or --hmac, not both")
    document = read_board(board)
    if hmac is None:
        signed = sign_board(document, read_key(Path(key_file)) if key_file else own_key("entrant"))
    else:
        signed = sign_board(document, read_secret(hmac))
    if output is not None:
        secret = hmac.removeprefix("file:") if hmac and hmac.startswith("file:") else None
        inputs = [board, key_file, secret, home() / "keys"]
        write_output(output, json.dumps(signed, indent=2).encode() + b"\n", inputs)
    return signed


def check_file(board: str, key: str | None, hmac: str | None) -> Json:
    """Return who vouches for a board and what that leaves open, or raise VerificationError."""
    pinned = key if hmac is None else read_secret(hmac)
    signed = check_board(read_board(board), pinned)
    unchecked = ["A signature shows who vouches for a board. Only a league's scores are replayed."]
    if pinned is None:
        unchecked.append("The key was read from the board itself: pin it with --key.")
    return vars(signed) | {"unchecked": unchecked}
