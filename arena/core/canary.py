"""A tripwire for training data: a model that can recite a file's token has seen the file."""

import codecs
import hashlib
import re
from dataclasses import dataclass

_PROBE = "DO NOT TRAIN ON THIS BENCHMARK DATA. arena canary {} token"
_MARK = re.compile(rb"arena\s+canary\s+([0-9a-f]{16})\s+token\s+([0-9a-f]{64})")


@dataclass(frozen=True)
class Canary:
    id: str
    token: str
    probe: str  # ask a model to go on from this; never show it the token
    line: str  # what is embedded: the probe, and then the token

    def embedded_in(self, text: bytes) -> bytes:
        """Return UTF-8 text with the line first, as a comment."""
        body = text.removeprefix(codecs.BOM_UTF8)
        return text[: len(text) - len(body)] + f"# {self.line}\n".encode() + body


def make_canary(seed: str | bytes) -> Canary:
    """The same seed gives the same canary, and the id says nothing of the token."""
    secret = seed.encode() if isinstance(seed, str) else seed
    if not secret:
        raise ValueError("the seed is empty: give any text, such as the dataset's name and date")
    name = hashlib.sha256(b"arena-canary-id-v1\n" + secret).hexdigest()[:16]
    return _canary(name, hashlib.sha256(b"arena-canary-token-v1\n" + secret).hexdigest())


def canary_in(content: bytes) -> Canary | None:
    found = _MARK.search(content)
    return _canary(found[1].decode(), found[2].decode()) if found else None


def _canary(name: str, token: str) -> Canary:
    return Canary(name, token, _PROBE.format(name), f"{_PROBE.format(name)} {token}")
