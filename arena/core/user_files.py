"""A user's files other than tables: read within a limit of size, and never overwritten."""

import codecs
import json
import os
import re
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

MAX_JSON_BYTES = 64 << 20
MAX_DATA_BYTES = 1 << 30

Source = str | Path
_UNSAVED = re.compile(r"^[.~]|(~|\.(part|partial|crdownload|download|tmp)|^desktop\.ini)$", re.I)


def is_json(source: Source) -> bool:
    return Path(source).suffix.lower() == ".json"


def read_bytes(source: Source, limit: int, remedy: str = "give a smaller file") -> bytes:
    with Path(source).open("rb") as file:
        _check_size(source, os.fstat(file.fileno()).st_size, limit, remedy)
        content = file.read(limit + 1)
    _check_size(source, len(content), limit, remedy)  # a pipe states no size
    return content


def read_bytes_or_stdin(source: Source, limit: int, remedy: str = "give a smaller file") -> bytes:
    """Like `read_bytes`, but "-" is standard input."""
    if source != "-":
        return read_bytes(source, limit, remedy)
    content = sys.stdin.buffer.read(limit + 1)
    _check_size("standard input", len(content), limit, remedy)
    return content


def decoded(content: bytes, errors: str = "strict") -> str:
    """Return text in UTF-8, or in the UTF-16 that PowerShell's `>` writes, with plain line ends."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig", errors).replace("\r\n", "\n")


def read_json(source: Source, shape: str) -> Any:
    """Parse a file. `shape` shows what is expected, for the message if it is not JSON."""
    content = read_bytes(source, MAX_JSON_BYTES)
    try:
        return json.loads(content, object_pairs_hook=without_repeats)
    except RecursionError:
        raise ValueError(f"{source} is nested too deeply: check the step that wrote it") from None
    except ValueError as error:
        raise ValueError(f"{source} is not valid JSON ({error}): write it as {shape}") from None


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object. Programs disagree on which of two equal keys counts, so none does."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(
                f"{key!r} is there twice: keep one, as the same key twice hides a value"
            )
        found[key] = value
    return found


def parse_toml(content: bytes, where: str) -> dict[str, Any]:
    try:
        return tomllib.loads(decoded(content))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{where} is not TOML in UTF-8: {error}") from None


def check_new(target: Source) -> None:
    if Path(target).exists():
        raise ValueError(f"{target} exists, and would be lost: name another file, or move it")


def write_new(target: Source, content: bytes, mode: int) -> None:
    from arena.ledger.files import write_file

    check_new(target)
    write_file(target, content, mode)


def check_output(target: Source, inputs: Iterable[Source | None]) -> None:
    """Refuse to write over an input, by any name or link. A folder stands for all that is in it."""
    path = Path(target)
    if not path.exists():
        return
    if not path.is_file():
        raise ValueError(
            f"{target} is a folder, a pipe or a device: choose an ordinary file to write"
        )
    for given in map(Path, filter(None, inputs)):
        for file in given.rglob("*") if given.is_dir() else [given]:
            if file.exists() and path.samefile(file):
                raise ValueError(
                    f"{target} is an input, and would be lost: choose another file to write"
                )


def write_output(target: Source, content: bytes, inputs: Iterable[Source | None]) -> None:
    """Write a command's result whole, but never over a file that it was made from."""
    from arena.ledger.files import write_file

    check_output(target, inputs)
    write_file(Path(target).resolve(), content)  # through a link, and not over it


def _check_size(source: Source, size: int, limit: int, remedy: str) -> None:
    if size > limit:
        most = f"{limit >> 20:,} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise ValueError(f"{source} is over the limit of {most}: {remedy}")


def saved_files(folder: Path) -> list[Path]:
    """Return a folder's files, less those that a download, an editor or a desktop keeps there."""
    found = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in found if path.is_file() and not _UNSAVED.search(path.name)]
