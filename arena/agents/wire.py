"""The protocol between a host and Python code in a sandbox, and the program at the far end.

This file is that program, so it imports nothing of arena. It runs a track's *guest*: a module whose
generator `replies(*setup)` loads the entry and yields a reply, and then one for each question
that it is sent. It may return the reason why the entry cannot go on. Where it needs more from the
host in the middle of an answer, it sends a reply of its own through `interject`.

A frame is its length, as four little-endian bytes, and then its content. In order:

    host    the guest's source, after that of the modules which it imports
    guest   an empty frame. Any fault up to here is the machine's
    host    the setup, and later each question
    guest   a reply: a line of notes in JSON, empty for none, and then packed numbers;
            or REFUSAL, and the reason as text

The host is trusted, and sends pickles of plain values. It never unpickles.
"""

import json
import os
import pickle
import select
import sys
import traceback
from time import monotonic
from types import ModuleType
from typing import Any

Reply = tuple[bytes, Any]  # numbers and notes
REFUSAL = b"!"


class Vigil:
    """Watches a pipe for a moment before a read would block on it.

    Waking an idle core takes longer than a typical answer does, twice for every bar. On a busy
    machine a yield can instead lose the core for milliseconds, so after one such it rests.
    """

    WATCH_SECONDS = 0.0002
    LOST_SECONDS = 0.001
    REST_SECONDS = 0.25

    def __init__(self, descriptor: int) -> None:
        self._resting_until = 0.0
        if sys.platform == "linux":
            self._pipe = select.poll()
            self._pipe.register(descriptor, select.POLLIN)

    def wait(self) -> None:
        now = start = monotonic()
        if sys.platform == "linux" and start >= self._resting_until:
            while not self._pipe.poll(0) and now - start < self.WATCH_SECONDS:
                os.sched_yield()
                now = monotonic()
            if now - start > self.LOST_SECONDS:
                self._resting_until = now + self.REST_SECONDS


class Wire:
    """The guest's end. It takes over the standard streams, out of the entry's reach."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        self._vigil = Vigil(self._input.fileno())
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        # One write for each line, where unbuffered streams would make one for each word.
        sys.stdout = sys.stderr = os.fdopen(2, "w", 1, "utf-8", "replace", closefd=False)

    def ask(self, frame: bytes) -> Any:
        self._output.write(len(frame).to_bytes(4, "little") + frame)
        self._output.flush()
        return self.receive()

    def receive(self) -> Any:
        self._vigil.wait()
        if not (size := self._input.read(4)):
            sys.exit()
        return pickle.loads(self._input.read(int.from_bytes(size, "little")))


def _load(name: str, source: str, given: dict[str, Any]) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(given)
    exec(compile(source, f"<{name}>", "exec"), vars(module))
    return module


def _load_guest(sources: list[tuple[str, str]], **given: Any) -> ModuleType:
    *imported, (_, guest) = sources
    for name, source in imported:
        package = name
        while package := package.rpartition(".")[0]:
            sys.modules.setdefault(package, ModuleType(package))
        _load(name, source, given)
    return _load("__guest__", guest, given)


def _plain(value: Any) -> Any:
    """Let an entry answer with numpy's numbers, or a pandas series."""
    return dict(value.items()) if hasattr(value, "items") else value.tolist()


def main() -> None:
    wire, folder = Wire(), os.getcwd() + os.sep  # noqa: PTH109
    encode, question = json.JSONEncoder(default=_plain).encode, None

    def exchange(numbers: bytes, notes: Any) -> Any:
        return wire.ask((b"" if notes is None else encode(notes).encode()) + b"\n" + numbers)

    replies = _load_guest(wire.receive(), interject=exchange).replies(*wire.ask(b""))
    try:
        while True:
            question = exchange(*replies.send(question))
    except StopIteration as stop:
        wire.ask(REFUSAL + str(stop.value).encode(errors="replace"))
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename.startswith("<"):  # ours and importlib's
            frames = frames.tb_next
        report = "".join(traceback.format_exception(type(error), error, frames))
        print(report.replace(folder, ""), end="", flush=True)
        os._exit(1)  # without waiting for the entry's threads


if __name__ == "__main__":
    main()
