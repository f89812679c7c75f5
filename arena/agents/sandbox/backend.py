"""What every way of running a command shares: the gate, and the pipes to it."""

import os
import re
import subprocess
import sys
import sysconfig
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, ClassVar, NamedTuple, cast

from arena.agents.limits import MB, Limits
from arena.agents.sandbox.usage import new_usage
from arena.entries.failures import EntryFailedError

KILLED = 128 + 9  # the gate's exit code when SIGKILL ended the command
GATE_THREADS = 2
PACKAGES = "/packages"
COMPILE = ("-I", "-m", "compileall", "-qq", "-j0", "--invalidation-mode=unchecked-hash")
WITHOUT_ONE = "run code that you trust outside it, where the command takes --trust"
_START_SECONDS = 120
_GATE = Path(__file__).with_name("gate.py").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    root: Path  # private; holds the folders `entry` and `workspace`
    limits: Limits
    environment: Mapping[str, str]
    has_workspace: bool
    packages: Path | None = None  # shown at PACKAGES

    def gate(self, python: str, **settings: int) -> list[str]:
        """Return the command line that runs the command behind the gate."""
        options = ",".join(f"{name}={value}" for name, value in settings.items())
        return [python, "-I", "-S", "-c", _GATE, options, *self.command]

    def rlimits(self) -> dict[str, int]:
        """Return the kernel's limits on each single process, as settings for the gate."""
        # Runtimes reserve more than they touch, in stacks and buffers: hence the margin.
        data = (self.limits.memory_mb + 256) * MB
        return {"DATA": data, "FSIZE": self.limits.disk_mb * MB, "NOFILE": 256, "CORE": 0}


class Python(NamedTuple):
    """What decides which wheels suit a sandbox."""

    version: str
    platform: str
    pip_options: tuple[str, ...] = ()  # where it is not the Python that runs pip


class Backend(ABC):
    """Once built, the gate is up and waiting. What must be undone is put on `stack`."""

    name: ClassVar[str]
    program: ClassVar[str]  # that must be installed
    workspace: Path  # where the host finds the writable folder, even after `stop`

    def __init__(self, job: Job, stack: ExitStack) -> None:
        self.job = job
        self.stack = stack
        self.usage = new_usage()
        self.pid = 0  # the command's, as the gate sees it

    @classmethod
    def obstacle(cls, program: str) -> str | None:
        """Try the installed program. If it cannot run a sandbox, say why and what to do."""
        return None

    @classmethod
    def python(cls) -> Python:
        return Python(sysconfig.get_python_version(), sysconfig.get_platform())

    @classmethod
    def compiling(cls, folder: Path) -> list[str]:
        """Return the command that writes a folder's bytecode for that Python, and runs none."""
        return [sys.executable, *COMPILE, str(folder)]

    def spawn(self, arguments: Sequence[str], **options: Any) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            arguments, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True, **options
        )
        self.input = cast(IO[bytes], self.process.stdin)
        self.output = cast(IO[bytes], self.process.stdout)
        self.errors = cast(IO[bytes], self.process.stderr)
        self.stack.callback(self._close)
        self._hear_gate(rb"ready\n")

    def lifeline(self) -> int:
        """Return the end of a pipe that hangs up when this process dies, however it does."""
        theirs, ours = os.pipe()
        self.stack.callback(os.close, theirs)
        self.stack.callback(os.close, ours)
        return theirs

    def release(self) -> None:
        """Let the command start. From here on, faults are the entry's."""
        self.input.write(b"\n")
        self.input.flush()
        self.pid = int(self._hear_gate(rb"\d+\n"))

    @abstractmethod
    def stop(self) -> None:
        """End every process, and wait for that. Safe to repeat, from any thread."""

    def processes(self) -> list[Path]:
        """Return the /proc folders of the command's processes, where the host can see them."""
        return []

    def overrun(self) -> EntryFailedError | None:
        """Return the limit on memory or disk that is now broken, if any."""
        return None

    def explain(self, exit_code: int) -> OSError | EntryFailedError | None:
        """Return the cause of an exit, if something other than the command vouches for one."""
        return None

    def _hear_gate(self, pattern: bytes) -> bytes:
        timer = threading.Timer(_START_SECONDS, self.stop)
        timer.start()
        try:
            line = self.output.readline(100)
        finally:
            timer.cancel()
        if not re.fullmatch(pattern, line):
            self.stop()
            cause = self.errors.read(4096).decode(errors="replace").strip() or "it did not answer"
            raise OSError(
                f"{self.name} could not start ({cause}): set it up as docs/sandbox.md says, "
                f"or {WITHOUT_ONE}"
            )
        return line

    def _close(self) -> None:
        self.stop()
        for pipe in (self.input, self.output, self.errors):
            with suppress(OSError):  # what was still to be sent has nobody to go to
                pipe.close()


def complaint_of(*command: str) -> str | None:
    """Run a short command, and return its last words if it fails."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_START_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = done.stderr.decode(errors="replace").strip().splitlines() or ["it gave no reason"]
    return said[-1][:300] if done.returncode else None


def out_of_memory(limits: Limits) -> EntryFailedError:
    return EntryFailedError("out_of_memory", f"it used over {limits.memory_mb} MB of memory")


def out_of_disk(limits: Limits) -> EntryFailedError:
    return EntryFailedError("too_much_output", f"it filled its {limits.disk_mb} MB of disk")
