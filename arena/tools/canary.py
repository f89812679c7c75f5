"""A tripwire for training data: a model that can recite a file's token has seen the file."""

import codecs
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from arena.core.user_files import MAX_DATA_BYTES, Source, read_bytes, write_new

_PROBE = "DO NOT TRAIN ON THIS BENCHMARK DATA. arena canary {} token"
_MARK = re.compile(rb"arena\s+canary\s+([0-9a-f]{16})\s+token\s+([0-9a-f]{64})")
_COMMENTABLE = (".csv", ".tsv", ".txt", ".md", ".yaml", ".yml", ".toml")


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


@dataclass(frozen=True)
class Detection:
    leaked: bool
    id: str
    searched: int
    leaks: list[str]  # the names of the outputs that hold the token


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


def detect(canary: Canary, outputs: Iterable[tuple[str, str]]) -> Detection:
    """Search named texts for the token, in any letter case and across line breaks."""
    searched = [(name, canary.token in "".join(text.lower().split())) for name, text in outputs]
    if not searched:
        raise ValueError("there is no output to search: give a model's answers")
    leaks = [name for name, found in searched if found]
    return Detection(bool(leaks), canary.id, len(searched), leaks)


def canary_in_file(source: Source) -> Canary:
    if canary := canary_in(read_bytes(source, MAX_DATA_BYTES)):
        return canary
    raise ValueError(f"{source} has no canary: give a file that arena exported or embedded one in")


def embed_file(canary: Canary, source: Source, target: Source) -> None:
    """Write a copy of a text file that starts with the canary."""
    content = read_bytes(source, MAX_DATA_BYTES)
    if Path(source).suffix.lower() not in _COMMENTABLE or b"\0" in content:
        raise ValueError(
            f"{source} cannot take a comment: give UTF-8 text ending in {', '.join(_COMMENTABLE)}, "
            "or put the canary's line in a field of your own"
        )
    write_new(target, canary.embedded_in(content), 0o644)


def _canary(name: str, token: str) -> Canary:
    return Canary(name, token, _PROBE.format(name), f"{_PROBE.format(name)} {token}")
