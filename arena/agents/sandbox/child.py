"""The host's end of a running command: messages in and out, under the limits.

Reads and writes simply block, which works on every system. A watching
thread ends the command when it breaks a limit, and that wakes whoever was blocked on it.
"""

import itertools
import os
import re
import threading
import time
from collections.abc import Callable
from typing import NoReturn, TypeVar

from arena.agents.limits import MB, Limits
from arena.agents.sandbox.backend import Backend
from arena.agents.sandbox.meter import Delay
from arena.agents.wire import Vigil
from arena.entries.failures import EntryFailedError, Failure

T = TypeVar("T")
R = TypeVar("R")

LOG_BYTES = 64 << 10  # kept from each end of the log
_TICK_SECONDS = 0.05
_TICKS_PER_CLOCK_CHECK = 4
_PATIENCE = 20  # however busy the machine, a wait ends at this many times its limit
_STRAGGLER_SECONDS = 2.0  # outside a sandbox, a daemon may hold the log open for ever

# A command's last words choose only among the failures that are its own.
_SYMPTOMS: dict[Failure, str] = {
    "out_of_memory": r"MemoryError|out of memory|bad_alloc|allocation (of .* )?failed",
    "too_much_output": r"[Nn]o space left|[Ff]ile too large",
}


class Child:
    """Sends and receives lines, or the frames of `arena.agents.wire`.

    `seconds` defaults to the limit for one decision. Only time spent waiting on the command counts
    towards the limit for the whole run. A fault of the command raises EntryFailedError, and one of
    the machine OSError.
    """

    def __init__(self, backend: Backend, limits: Limits) -> None:
        self._backend = backend
        self._limits = limits
        self._usage = backend.usage
        self._fault: Exception | None = None
        self._delay = Delay()
        self._vigil = Vigil(backend.output.fileno())
        self._waited = 0.0
        self._wait: tuple[float, float, float] | None = None  # its start, the delay then, its limit
        self._head, self._tail = b"", bytearray()
        self._closed = threading.Event()
        errors = os.dup(backend.errors.fileno())
        self._drainer = threading.Thread(target=self._drain, args=[errors], daemon=True)
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._drainer.start()
        self._watcher.start()

    @property
    def log(self) -> str:
        """The start and end of its standard error, complete once it has ended. Never public."""
        left_out = self._usage.output_bytes - len(self._head) - len(self._tail)
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out > 0 else b""
        return (self._head + gap + self._tail).decode(errors="replace")

    @property
    def seconds_used(self) -> float:
        return max(0.0, self._waited - self._delay.seconds)

    def note_started(self) -> None:
        """Book the time so far as start-up, and not as a slow answer."""
        self._usage.startup_seconds, self._usage.decision_seconds = self.seconds_used, 0.0

    def send(self, frame: bytes, seconds: float | None = None) -> None:
        self._timed(self._write, len(frame).to_bytes(4, "little") + frame, seconds)

    def send_line(self, line: bytes, seconds: float | None = None) -> None:
        self._timed(self._write, line + b"\n", seconds)

    def receive(self, seconds: float | None = None) -> bytes:
        return self._timed(self._read_frame, self._limits.reply_mb * MB, seconds)

    def receive_line(self, seconds: float | None = None) -> bytes:
        """Return the next line, without its ending."""
        return self._timed(self._read_line, self._limits.reply_mb * MB, seconds)

    def finish(self, seconds: float | None = None) -> tuple[int, bytes]:
        """Wait for the command to end by itself. Return its exit code and remaining output."""
        return self._timed(self._read_rest, self._limits.reply_mb * MB, seconds)

    def close(self) -> None:
        self._closed.set()
        self._backend.stop()
        self._watcher.join()
        self._drainer.join(_STRAGGLER_SECONDS)
        self._usage.run_seconds = self.seconds_used

    def _timed(self, step: Callable[[T], R], argument: T, seconds: float | None) -> R:
        start, delay_before = time.monotonic(), self._delay.seconds
        self._wait = start, delay_before, seconds or self._limits.decision_seconds
        try:
            result = step(argument)
        finally:
            self._wait = None
            took = time.monotonic() - start
            self._waited += took
            if took > (slowest := self._usage.decision_seconds):
                delay = self._delay.seconds - delay_before
                self._usage.decision_seconds = max(slowest, took - delay)
        if self._fault:
            raise self._fault
        return result

    def _write(self, content: bytes) -> None:
        try:
            self._backend.input.write(content)
            self._backend.input.flush()
        except OSError:
            self._ended()

    def _read_frame(self, most: int) -> bytes:
        self._vigil.wait()
        header = self._backend.output.read(4)
        if len(header) < 4:
            self._ended()
        size = int.from_bytes(header, "little")
        if size > most:
            raise self._stop(too_long(self._limits))
        frame = self._backend.output.read(size)
        if len(frame) < size:
            self._ended()
        return frame

    def _read_line(self, most: int) -> bytes:
        self._vigil.wait()
        line = self._backend.output.readline(most + 1)
        if not line.endswith(b"\n"):
            if len(line) > most:
                raise self._stop(too_long(self._limits))
            self._ended()
        return line.rstrip(b"\r\n")

    def _read_rest(self, most: int) -> tuple[int, bytes]:
        output = self._backend.output.read(most + 1)
        if len(output) > most:
            raise self._stop(too_long(self._limits))
        return self._exit_code(), output

    def _exit_code(self) -> int:
        """Wait for the end, and raise if a limit or the machine brought it about."""
        code = self._backend.process.wait()
        self.close()
        self._fault = self._fault or self._backend.overrun() or self._backend.explain(code)
        if self._fault:
            raise self._fault
        return code

    def _ended(self) -> NoReturn:
        code = self._exit_code()
        ending = self.log[-4000:] if code else ""
        signs = (failure for failure, sign in _SYMPTOMS.items() if re.search(sign, ending))
        detail = f"it ended with exit code {code} before it answered"
        raise self._stop(EntryFailedError(next(signs, "crashed"), detail))

    def _stop(self, fault: Exception) -> Exception:
        """End the command, and return the first fault that was found."""
        self._fault = self._fault or fault
        self._backend.stop()
        return self._fault

    def _drain(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "rb", buffering=0) as errors:
            while chunk := errors.read(LOG_BYTES):
                room = LOG_BYTES - len(self._head)
                self._head += chunk[:room]
                self._tail += chunk[room:]
                del self._tail[:-LOG_BYTES]
                self._usage.output_bytes += len(chunk)
                if self._usage.output_bytes > self._limits.output_mb * MB and not self._fault:
                    detail = f"it printed over {self._limits.output_mb} MB"
                    self._fault = EntryFailedError("too_much_output", detail)

    def _watch(self) -> None:
        for tick in itertools.count(1):
            if self._closed.wait(_TICK_SECONDS):
                return
            try:
                fault = self._fault or self._backend.overrun()
                if not fault and tick % _TICKS_PER_CLOCK_CHECK == 0:
                    fault = self._overdue()
            except OSError as error:  # a command that cannot be watched must not go on
                fault = error
            if fault or self._backend.process.poll() is not None:
                self._fault = self._fault or fault
                self._backend.stop()  # whatever it left running would hold the pipes open
                return

    def _overdue(self) -> EntryFailedError | None:
        waited, wait, now = self._waited, self._wait, time.monotonic()
        waited += now - wait[0] if wait else 0
        self._delay.sample(self._backend.processes(), waited)
        if wait:
            start, delay_before, seconds = wait
            if _over(now - start, self._delay.seconds - delay_before, seconds):
                return unanswered(seconds)
        if _over(waited, self._delay.seconds, self._limits.run_seconds):
            return out_of_time(self._limits)
        return None


def too_long(limits: Limits) -> EntryFailedError:
    return EntryFailedError("too_much_output", f"its answer is over {limits.reply_mb} MB")


def unanswered(seconds: float) -> EntryFailedError:
    return EntryFailedError("timed_out", f"it gave no answer within {seconds:g} s")


def out_of_time(limits: Limits) -> EntryFailedError:
    return EntryFailedError("timed_out", f"its whole run took over {limits.run_seconds:g} s")


def _over(elapsed: float, delay: float, limit: float) -> bool:
    return elapsed - delay > limit or elapsed > _PATIENCE * limit
