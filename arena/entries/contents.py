"""An entry's files. Large ones stay where they lie, and pass through memory in pieces."""

import io
import zipfile
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

PIECE = 1 << 20  # bytes; an entry up to this size is simply held

Archive = bytes | Path
Files = Mapping[str, bytes]


class _Unread(Files):
    """Looking a file up reads all of it, so what may be large goes through `streamed`."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self.sizes = sizes

    @abstractmethod
    def pieces(self, names: Iterable[str]) -> Iterator[Iterable[bytes]]:
        """Yield the content of each file, which is to be read before the next is asked for."""

    def __getitem__(self, name: str) -> bytes:
        if name not in self.sizes:
            raise KeyError(name)
        (content,) = (b"".join(pieces) for pieces in self.pieces([name]))
        return content

    def __contains__(self, name: object) -> bool:
        return name in self.sizes

    def __iter__(self) -> Iterator[str]:
        return iter(self.sizes)

    def __len__(self) -> int:
        return len(self.sizes)


class InFolder(_Unread):
    def __init__(self, root: Path, paths: Iterable[Path]) -> None:
        super().__init__({path.relative_to(root).as_posix(): path.stat().st_size for path in paths})
        self._root = root.absolute()

    def pieces(self, names: Iterable[str]) -> Iterator[Iterable[bytes]]:
        for name in names:
            with (self._root / name).open("rb") as file:
                yield _pieces(file, name, self.sizes[name])


class InArchive(_Unread):
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        with _readable(), _opened(archive) as source:
            members, self.comment = source.infolist(), source.comment.decode()
        # Only with these two methods, and a length, does zipfile stop at the size that was stated.
        if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise ValueError("the files in an entry's archive must be stored or deflated")
        super().__init__({each.filename: each.file_size for each in members})

    def pieces(self, names: Iterable[str]) -> Iterator[Iterable[bytes]]:
        def unpacked(name: str) -> Iterator[bytes]:
            with _readable(), source.open(name) as file:
                yield from _pieces(file, name, self.sizes[name])

        with _opened(self._archive) as source:
            yield from map(unpacked, names)


class Extended(_Unread):
    """Some files, with small ones added."""

    def __init__(self, files: Files, added: Files) -> None:
        super().__init__(sizes_of(files) | sizes_of(added))
        self._files, self._added = files, added

    def pieces(self, names: Iterable[str]) -> Iterator[Iterable[bytes]]:
        names = list(names)
        own = _contents(self._files, [name for name in names if name not in self._added])
        for name in names:
            yield [self._added[name]] if name in self._added else next(own)


def sizes_of(files: Files) -> dict[str, int]:
    return files.sizes if isinstance(files, _Unread) else {n: len(c) for n, c in files.items()}


def streamed(files: Files) -> Iterator[tuple[str, int, Iterable[bytes]]]:
    """Yield each file's name, size and pieces, in order of name."""
    sizes, names = sizes_of(files), sorted(files)
    for name, pieces in zip(names, _contents(files, names), strict=True):
        yield name, sizes[name], pieces


def held(files: Files) -> dict[str, bytes]:
    return {name: b"".join(pieces) for name, _, pieces in streamed(files)}


def _contents(files: Files, names: list[str]) -> Iterator[Iterable[bytes]]:
    return files.pieces(names) if isinstance(files, _Unread) else ([files[n]] for n in names)


def _pieces(file: IO[bytes], name: str, size: int) -> Iterator[bytes]:
    while piece := file.read(min(size + 1, PIECE)):
        if (size := size - len(piece)) < 0:
            break
        yield piece
    if size:
        raise ValueError(f"the entry's file {name} changed in size while it was read: try again")


def _opened(archive: Archive) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(archive) if isinstance(archive, bytes) else archive)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile and its codecs share no narrower base
        if isinstance(error, OSError) and error.filename:  # this machine's fault
            raise
        raise ValueError(f"the entry's archive cannot be read: {error}") from None
