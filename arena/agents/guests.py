"""The host's end of the wire, on which every track talks to Python code. See `wire`."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from arena.agents import wire
from arena.agents.limits import Limits
from arena.agents.sandbox import Child, launch
from arena.core.strict_json import NOTHING, parse_json
from arena.entries.failures import EntryFailedError, Failure

_MAX_REASON = 8_192  # bytes


class Guest:
    """A guest shares its process with the entry, so whoever asks must check every reply."""

    def __init__(self, child: Child, setup: Sequence[Any], limits: Limits) -> None:
        self.child = child
        self._setup, self._limits = setup, limits
        self._greeting: wire.Reply | None = None

    def load(self) -> Any:
        """Load the entry unless that is done, and return the notes of the guest's first reply.

        It waits until here, so that the caller has a log to read if the entry does not load.
        """
        if self._greeting is None:
            self._greeting = self._exchange(self._setup, "crashed", self._limits.startup_seconds)
            self.child.note_started()
        return self._greeting[1]

    def restart(self, setup: Sequence[Any]) -> None:
        """Have a guest that takes another setup load its entry again."""
        self._setup, self._greeting = setup, None

    def ask(self, *question: Any) -> wire.Reply:
        """Send plain values, and return the numbers and notes of the reply."""
        if self._greeting is None:
            self.load()
        return self._exchange(question, "invalid_decision")

    def _exchange(self, sent: Any, failure: Failure, seconds: float | None = None) -> wire.Reply:
        self.child.send(pickle.dumps(sent))
        frame = self.child.receive(seconds)
        if frame.startswith(wire.REFUSAL):
            raise EntryFailedError(failure, frame[1:_MAX_REASON].decode(errors="replace"))
        text, ended, numbers = frame.partition(b"\n")
        if not ended:
            raise forged()
        notes = parse_json(text.decode(errors="replace")) if text else None
        if notes is NOTHING:
            detail = "its answer is not JSON: it may hold NaN or infinity"
            raise EntryFailedError("invalid_decision", detail)
        return numbers, notes


def forged() -> EntryFailedError:
    return EntryFailedError("invalid_decision", "it wrote to the wire itself, instead of returning")


@contextmanager
def start_guest(
    modules: Sequence[ModuleType],
    files: Mapping[str, bytes],
    setup: Sequence[Any],
    limits: Limits,
    trusted: bool,
) -> Iterator[Guest]:
    """Start a guest among an entry's files. It is the last of `modules`, after those it imports."""
    # -P keeps the entry's files off the path, so that none can run before the first frame.
    with launch(["python", "-P", "-c", _source(wire)], files, limits, trusted) as child:
        seconds = max(limits.startup_seconds, Limits().startup_seconds)
        try:
            child.send(pickle.dumps([(each.__name__, _source(each)) for each in modules]), seconds)
            child.receive(seconds)
        except EntryFailedError as error:  # none of the entry has run, so the machine is at fault
            raise OSError(
                f"Python cannot start within the rules' limits in this machine's sandbox: {error}"
            ) from None
        yield Guest(child, setup, limits)


def _source(module: ModuleType) -> str:
    return Path(str(module.__file__)).read_text(encoding="utf-8")
