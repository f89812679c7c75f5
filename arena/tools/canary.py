"""Put a canary in a file, and look for it in what a model wrote."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from arena.core.canary import Canary, canary_in
from arena.core.canary import make_canary as make_canary
from arena.core.user_files import MAX_DATA_BYTES, Source, read_bytes, write_new

_COMMENTABLE = (".csv", ".tsv", ".txt", ".md", ".yaml", ".yml", ".toml")


@dataclass(frozen=True)
class Detection:
    leaked: bool
    id: str
    searched: int
    leaks: list[str]  # the names of the outputs that hold the token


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
