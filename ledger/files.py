"""Durable writes and locks. No other module syncs, renames or locks a file."""

import os
import secrets
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

# Each lock that is held, with its holder. A forked child holds none of its parent's.
_held: set[tuple[int, int, Path]] = set()


def write_file(
    path: str | os.PathLike[str],
    content: bytes | Path,
    mode: int = 0o644,
    *,
    draft: str | None = None,
) -> None:
    """Do as `writing` does, with some bytes or with the content of another file."""
    with writing(path, mode, draft=draft) as file:
        if isinstance(content, Path):
            with content.open("rb") as source:
                shutil.copyfileobj(source, file)
        else:
            file.write(content)


@contextmanager
def writing(
    path: str | os.PathLike[str], mode: int = 0o644, *, draft: str | None = None
) -> Iterator[IO[bytes]]:
    """Create or replace a file, whole or not at all, and end once it would survive power loss.

    Missing folders are made. If only the last sync fails, the new file is in place although
    OSError is raised. A caller that holds a lock may name the `draft`, so that what a killed
    process left is reused and does not pile up.
    """
    path = Path(path)
    make_folder(path.parent)
    temporary = path.with_name(draft or f".{secrets.token_hex(8)}.tmp")
    temporary.unlink(missing_ok=True)
    try:
        # The mode is set at creation, so a secret is never readable by others, even briefly.
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            _sync(file.fileno())  # Or the rename could reach the disk before the content.
        _rename(temporary, path)
    except BaseException as error:
        with suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError) and error.filename in (None, temporary, str(temporary)):
            error.filename = str(path)
        raise
    sync_folder(path.parent)  # Or power loss could undo the rename.


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a private draft, which becomes `folder` if the block ends well. It is not synced."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
    try:
        yield draft
        _rename(draft, folder)
    finally:
        _discard(draft)


@contextmanager
def replaced_folder(folder: Path) -> Iterator[Path]:
    """Like `new_folder`, but public, and any old folder stays until the new one is whole."""
    draft, old = (folder.with_name(f".{folder.name}-{part}") for part in ("draft", "old"))
    with lock(folder.parent):
        _discard(draft, old)  # left by a process that was killed
        try:
            draft.mkdir()
            yield draft
            if folder.exists() or folder.is_symlink():
                _rename(folder, old)
            _rename(draft, folder)
        finally:
            _discard(draft, old)


def _discard(*paths: Path) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    """Make a folder and its parents, each durably."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":  # Windows cannot open a folder; NTFS journals renames itself.
        with _opened(folder) as descriptor:
            _sync(descriptor)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    # Never retried: a second sync can succeed although the data is gone.
    if sys.platform == "darwin":
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # There, fsync stops at the drive's cache.
    else:
        os.fsync(descriptor)


def _rename(source: Path, target: Path) -> None:
    # Windows refuses to replace a file for as long as a reader has it open.
    for _ in range(500 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.01)
    source.replace(target)


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    """Keep other threads and processes out of `folder`. The holder may enter again."""
    holder = (os.getpid(), threading.get_ident(), folder.resolve())
    if holder in _held:
        yield
        return
    with _exclusive(folder):
        _held.add(holder)
        try:
            yield
        finally:
            _held.remove(holder)


def file_lock(path: Path, seconds: float = -1) -> AbstractContextManager[object]:
    """Return a lock that any thread may release. After `seconds` of waiting, TimeoutError."""
    from filelock import FileLock

    return FileLock(path, seconds, thread_local=False)


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    if sys.platform == "win32":
        with file_lock(folder / ".lock"):
            yield
    else:
        # Locking the folder itself leaves no file to copy or commit, and dies with the process.
        with _opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(descriptor, fcntl.LOCK_UN)  # A forked child may share the descriptor.
