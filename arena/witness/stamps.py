"""RFC 3161 timestamps on a checkpoint's text. One shows "no later than", and exposes no fork."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from arena.core.extras import require
from arena.core.user_files import decoded

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

_CERTIFICATES = 0xA0  # their tag in SignedData (RFC 5652, 5.1)


def request(text: str) -> bytes:
    require("rfc3161_client", "timestamps")
    from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

    builder = TimestampRequestBuilder().data(text.encode()).hash_algorithm(HashAlgorithm.SHA256)
    return builder.build().as_bytes()


def stated_time(reply: bytes, text: str) -> datetime:
    """Return the time that a reply gives for `text`, WITHOUT checking who signed it."""
    from rfc3161_client import decode_timestamp_response

    try:
        stamp = decode_timestamp_response(_in_order(reply)).tst_info
        if stamp.message_imprint.message == sha256(text.encode()).digest():
            return stamp.gen_time
    except ValueError:
        pass
    raise ValueError("its answer is not a timestamp of the checkpoint")


def read_roots(path: Path) -> "list[Certificate]":
    require("rfc3161_client", "timestamps")
    from cryptography.x509 import load_pem_x509_certificates

    try:
        return load_pem_x509_certificates(decoded(path.read_bytes(), "replace").encode())
    except ValueError:
        raise ValueError(f"{path} holds no certificate: give the authority's root as PEM") from None


def trusted_time(reply: bytes, text: str, roots: "Sequence[Certificate]") -> datetime | None:
    """Return when an authority under one of `roots` stamped `text`, or None if none did."""
    from rfc3161_client import VerifierBuilder, decode_timestamp_response

    verifier = VerifierBuilder(roots=list(roots)).build()
    try:
        response = decode_timestamp_response(_in_order(reply))
        verifier.verify_message(response, text.encode())
        return response.tst_info.gen_time
    except (MemoryError, ImportError):
        raise
    except Exception:  # The parsers of a stamp and of its certificates share no narrower base.
        return None


def _in_order(reply: bytes) -> bytes:
    """Sort a reply's certificates, which no signature covers.

    DER wants a set sorted and the parser insists, but authorities send a chain as it stands.
    """
    inside = reply
    for _ in range(4):  # the reply, its token, the token's content, SignedData: each comes last
        inside = [b"", *(body for _, body in _elements(inside))][-1]
    for element, chain in _elements(inside):
        if element[0] == _CERTIFICATES:
            return reply.replace(chain, b"".join(sorted(each for each, _ in _elements(chain))))
    return reply


def _elements(der: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield each element, whole and without its tag and length."""
    start = 0
    while start + 2 <= len(der):
        body, length = start + 2, der[start + 1]
        if length & 0x80:
            body += length & 0x7F
            length = int.from_bytes(der[start + 2 : body])
        yield der[start : body + length], der[body : body + length]
        start = body + length
