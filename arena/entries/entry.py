"""An entry as it is committed: a name for something built in, or a set of files."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal, Self, cast, get_args

from blake3 import blake3

Kind = Literal["code", "builtin", "llm", "live"]

MAX_BYTES = 64 << 20
MAX_FILES = 2_000
MAX_PATH = 255  # characters
_LEFT_OUT = {"__pycache__", "venv"}


@dataclass(frozen=True)
class Entry:
    """What an entrant hands in.

    For code, `spec` is the name of the only file, or empty for a folder. For the other kinds it
    is what follows the colon: `momentum` in `builtin:momentum`.
    """

    kind: Kind
    spec: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)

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
    def load(cls, reference: str | Path) -> Self:
        """Read `FILE`, `FOLDER` or `KIND:SPEC`. Hidden files, such as `.env`, stay behind."""
        kind, colon, spec = str(reference).partition(":")
        if colon and kind != "code" and kind in get_args(Kind):
            return cls(cast(Kind, kind), spec)
        path = Path(reference)
        if not path.exists():
            raise ValueError(f"no entry at {path}: give a file, a folder or builtin:NAME")
        root, paths = (path, list(_files_in(path))) if path.is_dir() else (path.parent, [path])
        if not paths:
            raise ValueError(f"the entry's folder {path} has no files")
        _check_size([file.stat().st_size for file in paths])
        files = {file.relative_to(root).as_posix(): file.read_bytes() for file in paths}
        return cls("code", "" if path.is_dir() else path.name, files)

    @classmethod
    def from_zip(cls, archive: bytes) -> Self:
        """Undo `to_zip`."""
        try:
            with zipfile.ZipFile(io.BytesIO(archive)) as source:
                _check_size([member.file_size for member in source.infolist()])
                files = {member.filename: _unpack(source, member) for member in source.infolist()}
                kind, _, spec = source.comment.decode().partition(":")
        except Exception as error:  # zipfile and its codecs share no narrower base
            raise ValueError(f"the entry's archive cannot be read: {error}") from None
        if kind not in get_args(Kind):
            raise ValueError(f"the entry's archive is of unknown kind {kind!r}")
        return cls(cast(Kind, kind), spec, files)

    def to_zip(self) -> bytes:
        """Return an ordinary zip file, with `KIND:SPEC` as its comment."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.comment = f"{self.kind}:{self.spec}".encode()
            for name, content in sorted(self.files.items()):
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    def digest(self) -> str:
        """Return the BLAKE3 of kind, spec and each name and content, all length-prefixed."""
        parts = [self.kind.encode(), self.spec.encode()]
        for name, content in sorted(self.files.items()):
            parts += [name.encode(), content]
        return blake3(b"".join(len(part).to_bytes(8, "big") + part for part in parts)).hexdigest()


def _unpack(source: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only with these two methods, and a length, does zipfile stop at the size that was stated.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("its files must be stored or deflated")
    with source.open(member) as file:
        return file.read(member.file_size)


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in _LEFT_OUT:
            continue
        # A link could smuggle in a file of whoever packs the entry, such as the host's key.
        if path.is_symlink() or not (path.is_dir() or path.is_file()):
            raise ValueError(f"{path} is a link or a device: an entry holds only ordinary files")
        yield from _files_in(path) if path.is_dir() else [path]


def _check_size(sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        raise ValueError(
            f"the entry has {len(sizes):,} files of {sum(sizes):,} bytes; "
            f"the limits are {MAX_FILES:,} files and {MAX_BYTES >> 20} MiB"
        )
