"""An entry as it is committed: a name for something built in, or a set of files."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path, PurePosixPath
from typing import IO, Literal, Self, cast, get_args

from blake3 import blake3

from arena.core.user_files import parse_toml, read_bytes
from arena.entries.contents import (
    PIECE,
    Archive,
    Files,
    InArchive,
    InFolder,
    held,
    sizes_of,
    streamed,
)

Kind = Literal["code", "builtin", "llm", "live"]

MAX_BYTES = 500 << 20  # so that it fits in one of a ledger's blobs
MAX_FILES = 2_000
MAX_PATH = 255  # characters
_LEFT_OUT = {"__pycache__", "venv"}


@dataclass(frozen=True)
class Entry:
    """What an entrant hands in.

    For code, `spec` is the name of the only file, or empty for a folder. For the other kinds it
    is what follows the colon: `momentum` in `builtin:momentum`. A model may have one file, with
    its own prompt.
    """

    kind: Kind
    spec: str = ""
    files: Files = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(longest := max(self.files, key=len, default="")) > MAX_PATH:
            raise ValueError(f"the entry's path {longest[:40]!r}... is over {MAX_PATH} characters")
        folders = {str(parent) for name in self.files for parent in PurePosixPath(name).parents}
        for name in self.files:
            if {"", ".", ".."} & set(name.split("/")) or {"\\", ":", "\0"} & set(name):
                raise ValueError(f"the entry's file {name!r} is not a plain path inside it")
            if name in folders:
                raise ValueError(f"the entry has both a file and a folder named {name!r}")
        if self.kind == "code" and self.spec and self.spec not in self.files:
            raise ValueError(f"the entry has no file {self.spec!r}")

    @classmethod
    def load(cls, reference: str | PathLike[str]) -> Self:
        """Read `FILE`, `FOLDER` or `KIND:SPEC`. Hidden files, such as `.env`, stay behind."""
        if not isinstance(reference, str | PathLike):
            raise ValueError(
                f"{reference!r:.60} is no entry: give a file, a folder or builtin:NAME"
            )
        kind, colon, spec = fspath(reference).partition(":")
        if colon and kind != "code" and kind in get_args(Kind):
            return cls(cast(Kind, kind), spec)
        path = Path(reference)
        if not path.exists():
            raise ValueError(f"no entry at {path}: give a file, a folder or builtin:NAME")
        if path.suffix.lower() == ".toml" and path.is_file():
            stated = parse_toml(content := read_bytes(path, PIECE), str(path))
            # One that names its `provider` apart is for an exam, which reads it as a file.
            if isinstance(stated.get("model"), str) and "provider" not in stated:
                return cls("llm", stated["model"].removeprefix("llm:"), {path.name: content})
        root, paths = (path, list(_files_in(path))) if path.is_dir() else (path.parent, [path])
        if not paths:
            raise ValueError(f"the entry's folder {path} has no files")
        return cls(
            "code", "" if path.is_dir() else path.name, _within_limits(InFolder(root, paths))
        )

    @classmethod
    def from_zip(cls, archive: Archive) -> Self:
        """Undo `to_zip`. A file must stay for as long as the entry is used."""
        files = InArchive(archive)
        kind, _, spec = files.comment.partition(":")
        if kind not in get_args(Kind):
            raise ValueError(f"the entry's archive is of unknown kind {kind!r}")
        return cls(cast(Kind, kind), spec, _within_limits(files))

    @property
    def size(self) -> int:
        return sum(sizes_of(self.files).values())

    def to_zip(self) -> bytes:
        self.write_zip(buffer := io.BytesIO())
        return buffer.getvalue()

    def write_zip(self, file: IO[bytes]) -> None:
        """Write an ordinary zip file, with `KIND:SPEC` as its comment."""
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = f"{self.kind}:{self.spec}".encode()
            for name, size, pieces in streamed(self.files):
                member = zipfile.ZipInfo(name)
                # Deflating a trained model would take twenty times as long as all the rest.
                member.compress_type = zipfile.ZIP_STORED if size > PIECE else zipfile.ZIP_DEFLATED
                with archive.open(member, "w") as packed:
                    packed.writelines(pieces)

    def digest(self) -> str:
        """Return the BLAKE3 of kind, spec and each name and content, all length-prefixed."""
        hasher = blake3(_prefixed(self.kind) + _prefixed(self.spec))
        for name, size, pieces in streamed(self.files):
            hasher.update(_prefixed(name) + size.to_bytes(8, "big"))
            for piece in pieces:
                hasher.update(piece)
        return hasher.hexdigest()


def check_size(entry: Entry, allowed_mb: int) -> None:
    """Raise ValueError if an entry is too large for a server whose rule `entry_mb` is that."""
    # Rules from before large entries counted the zipped size, and let it unpack to 64 MiB.
    if entry.size > (most := max(allowed_mb, 64)) << 20:
        raise ValueError(
            f"the entry has {entry.size / 2**20:,.1f} MiB, and the rules allow {most}: leave out "
            "what it does not need to run, such as training data"
        )


def _prefixed(text: str) -> bytes:
    return len(text.encode()).to_bytes(8, "big") + text.encode()


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in _LEFT_OUT:
            continue
        # A link could smuggle in a file of whoever packs the entry, such as the host's key.
        if path.is_symlink() or not (path.is_dir() or path.is_file()):
            raise ValueError(f"{path} is a link or a device: an entry holds only ordinary files")
        yield from _files_in(path) if path.is_dir() else [path]


def _within_limits(files: Files) -> Files:
    size = sum(sizes_of(files).values())
    if len(files) > MAX_FILES or size > MAX_BYTES:
        raise ValueError(
            f"the entry has {len(files):,} files of {size:,} bytes; "
            f"the limits are {MAX_FILES:,} files and {MAX_BYTES >> 20} MiB"
        )
    return held(files) if size <= PIECE else files
