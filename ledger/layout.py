"""Where a ledger's files are, and how to open them when the folder came from a stranger."""

import os
import re
import stat
from pathlib import Path
from typing import BinaryIO

from blake3 import blake3

from arena.ledger.errors import VerificationError

EVENTS = "ledger"
BLOBS = "blobs"
MAX_FILE_BYTES = 512 << 20

BLOB_NAME = re.compile(r"[0-9a-f]{64}(?:\.[a-z0-9]{1,16}){1,3}")
_SEGMENT_NAME = re.compile(r"[0-9]{12}\.parquet")


def file_hash(file: BinaryIO) -> str:
    """Hash in pieces, so that a huge file takes no memory."""
    hasher = blake3()
    while piece := file.read(1 << 20):
        hasher.update(piece)
    return hasher.hexdigest()


def blob_name(content: bytes | Path, ext: str) -> str:
    """Return the name under which `content` is kept: its BLAKE3 hash, a dot and `ext`."""
    if isinstance(content, Path):
        with content.open("rb") as file:
            name = f"{file_hash(file)}.{ext}"
    else:
        name = f"{blake3(content).hexdigest()}.{ext}"
    if not BLOB_NAME.fullmatch(name):
        raise ValueError(f"a blob's extension is like 'json' or 'csv.gz', not {ext!r:.80}")
    return name


def segment_name(first: int) -> str:
    return f"{EVENTS}/{first:012d}.parquet"


def segment_starts(folder: Path) -> list[int]:
    """Return the first seq of each segment, in order."""
    present = os.listdir(folder / EVENTS) if (folder / EVENTS).is_dir() else []  # noqa: PTH208
    names = sorted({name for name in present if name.lower().endswith(".parquet")})
    for name in names:
        # A query over ledger/*.parquet would show its rows as events.
        if not _SEGMENT_NAME.fullmatch(name):
            raise VerificationError(f"{EVENTS}/ holds {name!r}, which is not a segment's name")
    return [int(name[:12]) for name in names]


def open_inside(folder: Path, name: str) -> BinaryIO:
    """Open an ordinary file: no link out of the folder, no pipe that blocks, nothing endless."""
    path = folder / name
    try:
        parent, status = path.parent.lstat(), path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        raise VerificationError(f"{name} is missing") from None
    if not (stat.S_ISDIR(parent.st_mode) and stat.S_ISREG(status.st_mode)):
        raise VerificationError(f"{name} is not an ordinary file inside the league's folder")
    if status.st_size > MAX_FILE_BYTES:
        raise VerificationError(f"{name} is over {MAX_FILE_BYTES >> 20} MiB")
    return path.open("rb")
