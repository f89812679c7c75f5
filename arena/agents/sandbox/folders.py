"""Files on their way into a sandbox, and out of it."""

import errno
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from arena.agents.limits import MB, Limits
from arena.agents.sandbox.backend import out_of_disk
from arena.entries.contents import streamed
from arena.entries.failures import EntryFailedError

MAX_FILES = 10_000
MAX_PATH_BYTES = 512
_BAD_NAME = (errno.ENAMETOOLONG, errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.EILSEQ)


def stage(files: Mapping[str, bytes], root: Path) -> None:
    """Lay out `entry` and `workspace`. Any user may reach them, since `root` keeps others out."""
    for name, mode in (("entry", 0o755), ("workspace", 0o777)):
        (root / name).mkdir()
        (root / name).chmod(mode)
    for name in files:
        if {"", ".", ".."} & set(name.split("/")) or len(os.fsencode(name)) > MAX_PATH_BYTES:
            raise EntryFailedError(
                "crashed", f"{name[:80]!r} is not a short path inside its folder"
            )
    try:
        _write(files, root / "entry", 0o755)
    except OSError as error:
        if error.errno not in _BAD_NAME:
            raise
        raise EntryFailedError(
            "crashed", f"a file has an unusable name: {error.strerror}"
        ) from None


@contextmanager
def lent(folder: Path, copy: Path, limits: Limits) -> Iterator[None]:
    """Copy `folder` in, and afterwards bring back what changed. Past a limit, nothing changes."""
    before = _read(folder, limits)
    _write(before, copy, 0o777)
    try:
        yield
    finally:
        after = _read(copy, limits, unlock=True)
        for name in before.keys() - after.keys():
            (folder / name).unlink()
        for name, content in after.items():
            if content != before.get(name):
                if (folder / name).is_dir():
                    shutil.rmtree(folder / name)
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)


def listing(folder: Path, limits: Limits, unlock: bool = False) -> list[str]:
    """Return the names of the ordinary files under `folder`, following no link.

    Args:
        unlock: First take back the right to read them, which a command may have removed.

    Raises:
        EntryFailedError: If they are too large, too many or too deep.
    """
    names, pending, count, size = [], [""], 0, 0
    while pending:
        parent = pending.pop()
        if unlock:
            _unlock(folder / parent)
        with os.scandir(folder / parent) as items:
            for item in items:
                name, count = parent + item.name, count + 1
                if count > MAX_FILES or len(os.fsencode(name)) > MAX_PATH_BYTES:
                    raise EntryFailedError("too_much_output", "its files are too many or too deep")
                if item.is_dir(follow_symlinks=False):
                    pending.append(f"{name}/")
                elif item.is_file(follow_symlinks=False):
                    names.append(name)
                    size += item.stat(follow_symlinks=False).st_size
                    if unlock:
                        _unlock(folder / name)
    if size >= limits.disk_mb * MB:
        raise out_of_disk(limits)
    return names


def _unlock(path: Path) -> None:
    if not os.access(path, os.R_OK | (os.X_OK if path.is_dir() else 0)):
        path.chmod(0o700)


def _read(folder: Path, limits: Limits, unlock: bool = False) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in listing(folder, limits, unlock)}


def _write(files: Mapping[str, bytes], folder: Path, mode: int) -> None:
    for name, _, pieces in streamed(files):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            file.writelines(pieces)
        for part in (PurePosixPath(name), *PurePosixPath(name).parents[:-1]):
            (folder / part).chmod(mode)
