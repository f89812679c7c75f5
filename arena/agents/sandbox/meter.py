"""What processes use, read from Linux's /proc. Any of them may end while it is being read."""

import errno
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_RESIDENT = re.compile(rb"^(?:RssAnon|VmSwap|VmPTE):\s+(\d+)", re.M)
_OWN_SHARE = re.compile(rb"^(?:Pss_Anon|SwapPss):\s+(\d+)", re.M)
_PAGE_TABLES = re.compile(rb"^VmPTE:\s+(\d+)", re.M)
_SOCKET_BYTES = 256 << 10  # what the kernel may be holding for one
_INODE_BYTES = 1 << 10
_FROZEN_SECONDS = 1.0
_ENDED_OR_HIDDEN = (errno.ENOENT, errno.ESRCH, errno.EINVAL, errno.EACCES, errno.EPERM)


class Delay:
    """Counts the part of a wait for which the machine, and not the command, is to blame."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._waited = 0.0
        self._threads: dict[Path, tuple[int, int]] = {}

    def sample(self, folders: Iterable[Path], waited: float) -> None:
        """Take stock of these processes, for which the host has by now `waited` in all."""
        ran, queued, threads = 0, 0, {}
        for thread in (thread for folder in folders for thread in processes(folder / "task")):
            if fields := _read(thread / "schedstat").split():
                ran_before, queued_before = self._threads.get(thread, (0, 0))
                threads[thread] = int(fields[0]), int(fields[1])
                ran += int(fields[0]) - ran_before
                queued += int(fields[1]) - queued_before
        elapsed = waited - self._waited
        # Threads that queue behind each other earn nothing: one of them was running meanwhile.
        starved = min(queued / 1e9, elapsed - ran / 1e9)
        # Samples come several times a second, unless the host itself was stopped.
        self.seconds += max(0.0, starved, elapsed - _FROZEN_SECONDS)
        self._waited, self._threads = waited, threads


def processes(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if path.name.isdigit()]
    except (FileNotFoundError, ProcessLookupError):
        return []


def memory(proc: Path, disks: Sequence[Path], exact_above: int) -> int:
    """Return the bytes that a sandbox's processes, sockets and files hold together.

    The quick sum counts a page twice if a fork shares it. The exact one walks the page tables.
    """
    sockets = _number(rb"sockets: used (\d+)", proc / "1/net/sockstat")
    outside = sockets * _SOCKET_BYTES + sum(map(_stored, disks))
    threads = [_living_thread(process) for process in processes(proc)]
    quick = outside + sum(_total(_RESIDENT, status) for _, status in threads)
    if quick <= exact_above:
        return quick
    return outside + sum(_own_share(thread, status) for thread, status in threads)


def written(disk: Path) -> int:
    """Return the bytes in a file system's files."""
    usage = os.statvfs(disk)
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize


def oom_kills() -> int:
    """Return how many processes the kernel has killed for want of memory."""
    return _number(rb"oom_kill (\d+)", Path("/proc/vmstat"))


def _living_thread(process: Path) -> tuple[Path, bytes]:
    """Return a thread and its status. A process whose first thread has ended shows no memory."""
    if _RESIDENT.search(status := _read(process / "status")):
        return process, status
    for thread in processes(process / "task"):
        if _RESIDENT.search(status := _read(thread / "status")):
            return thread, status
    return process, b""


def _own_share(thread: Path, status: bytes) -> int:
    if share := _total(_OWN_SHARE, _read(thread / "smaps_rollup")):
        return share + _total(_PAGE_TABLES, status)
    return _total(_RESIDENT, _read(thread / "status"))


def _stored(disk: Path) -> int:
    usage = os.statvfs(disk)
    return written(disk) + (usage.f_files - usage.f_ffree) * _INODE_BYTES


def _total(kilobytes: re.Pattern[bytes], text: bytes) -> int:
    return sum(map(int, kilobytes.findall(text))) << 10


def _number(pattern: bytes, file: Path) -> int:
    return int(match[1]) if (match := re.search(pattern, _read(file))) else 0


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        if error.errno not in _ENDED_OR_HIDDEN:
            raise
        return b""
