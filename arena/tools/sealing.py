"""Encrypt a held-out dataset, so that it can be published now and opened later.

    arena-sealed-v1\\n  COMMITMENT\\n  NONCE CIPHERTEXT TAG

Each file has a new 32-byte secret, from which two keys derive. One keys the commitment, a BLAKE3
of the data, so that nobody can confirm a guess at the data before the secret is out. The other is
for XChaCha20-Poly1305, which also authenticates the two lines.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from blake3 import blake3
from nacl.exceptions import CryptoError
from nacl.secret import Aead
from nacl.signing import SigningKey

from arena.core.home import private_folder, read_key, write_key
from arena.core.user_files import MAX_DATA_BYTES, Source, check_new, read_bytes, write_new
from arena.ledger.errors import VerificationError
from arena.stats.draws import derive_seed

SUFFIX = ".sealed"

_HEADER = re.compile(rb"arena-sealed-v1\n([0-9a-f]{64})\n")
_OVERHEAD = 1024  # more than the header, nonce and tag take


@dataclass(frozen=True)
class Seal:
    commitment: str
    file: Path  # what was written
    key_file: Path
    size: int  # of the data, in bytes


def seal(data: bytes, secret: bytes) -> bytes:
    header = f"arena-sealed-v1\n{_commit(data, secret)}\n".encode()
    return header + _cipher(secret).encrypt(data, header)


def unseal(sealed: bytes, secret: bytes) -> bytes:
    """Raise VerificationError unless the data is whole, and is what was committed to."""
    header = _header(sealed)
    try:
        data = _cipher(secret).decrypt(sealed[header.end() :], header[0])
    except (CryptoError, ValueError):
        raise VerificationError("the key is not this file's, or the file was changed") from None
    if _commit(data, secret) != commitment_of(sealed):
        raise VerificationError("the data is not what the file's commitment was made to")
    return data


def commitment_of(sealed: bytes) -> str:
    return _header(sealed)[1].decode()


def seal_file(source: Source, target: Source | None = None, key_file: Source | None = None) -> Seal:
    """Write `source` sealed, and its new key: by default in the private home."""
    data, key = read_bytes(source, MAX_DATA_BYTES), SigningKey.generate()
    if not data:
        raise ValueError(f"{source} is empty: check the step that wrote it")
    sealed = seal(data, bytes(key))
    commitment = commitment_of(sealed)
    result = Seal(
        commitment, Path(target or f"{source}{SUFFIX}"), _key_path(commitment, key_file), len(data)
    )
    check_new(result.file)
    check_new(result.key_file)
    if result.file.resolve() == result.key_file.resolve():
        raise ValueError(f"{result.file} cannot be both the key and the sealed file: name two")
    write_key(result.key_file, key)  # first, so that no sealed file is ever without its key
    write_new(result.file, sealed, 0o644)
    return result


def unseal_file(
    source: Source,
    target: Source | None = None,
    key_file: Source | None = None,
    commitment: str | None = None,
) -> Seal:
    """Write the data, for its owner alone. `commitment` is the one that was published."""
    sealed = read_bytes(source, MAX_DATA_BYTES + _OVERHEAD)
    stated = commitment_of(sealed)
    if commitment is not None and commitment.strip().lower() != stated:
        raise VerificationError(f"{source} commits to {stated}, and not to {commitment}")
    key_path = _key_path(stated, key_file)
    if not key_file and not key_path.exists():
        raise ValueError(
            f"the key of {source} is not in {key_path.parent}: give it with --key-file"
        )
    if not target and Path(source).suffix != SUFFIX:
        raise ValueError(f"{source} does not end in {SUFFIX}: name the file to write with --out")
    data = unseal(sealed, bytes(read_key(key_path)))
    result = Seal(stated, Path(target or Path(source).with_suffix("")), key_path, len(data))
    write_new(result.file, data, 0o600)
    return result


def _header(sealed: bytes) -> re.Match[bytes]:
    if header := _HEADER.match(sealed):
        return header
    raise ValueError("this is not a sealed file: give one that `arena seal` wrote")


def _key_path(commitment: str, given: Source | None) -> Path:
    return Path(given) if given else private_folder("seals") / f"{commitment}.key"


def _commit(data: bytes, secret: bytes) -> str:
    return blake3(data, key=derive_seed(secret, "seal", "commitment")).hexdigest()


def _cipher(secret: bytes) -> Aead:
    return Aead(derive_seed(secret, "seal", "cipher"))
