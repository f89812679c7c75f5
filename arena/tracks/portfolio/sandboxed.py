"""A Python entry as an agent. It runs in the sandbox, and is sent no bar before its time."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from arena.agents import guests
from arena.agents.limits import Limits
from arena.agents.manifest import read_manifest
from arena.agents.sandbox import Child, launch
from arena.agents.stated import invalid
from arena.core.models import Json
from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.llm.reading import NOTHING, parse_json
from arena.sim.bars import Risk
from arena.stats.arrays import Floats
from arena.tracks.portfolio import guest
from arena.tracks.portfolio.snapshot import Turn
from arena.tracks.portfolio.stages import Answer, read_output

_FOLDER = "entry"


def main_file(entry: Entry) -> str:
    """Raise ValueError unless the entry is Python that defines `decide`."""
    if not (main := read_manifest(entry).main):
        raise ValueError("a portfolio entry is written in Python, and defines decide(obs)")
    return main


class PythonEntry:
    """`decide` answers the stage `weigh`, and each other stage has a function of its own name."""

    def __init__(self, child: Child, main: str, seed: int, limits: Limits) -> None:
        self._child = child
        self._setup, self._limits = (_FOLDER, main, seed), limits
        self._functions: list[Any] | None = None
        self._shown = -1

    @property
    def log(self) -> str:
        return self._child.log

    def __call__(self, stage: str, turn: Turn) -> Answer | None:
        if self._functions is None:  # loading on first use leaves the caller a log to read
            names = self._ask(self._setup, self._limits.startup_seconds)
            self._functions = names if isinstance(names, list) else []
            self._child.note_started()
        function = "decide" if stage == "weigh" else stage
        if function not in self._functions:
            return None
        values, arrays = ({}, {}) if self._shown == turn.snapshot.bar else _observation(turn)
        self._shown = turn.snapshot.bar
        values["outputs"], arrays["targets"] = turn.outputs, turn.targets
        packed = {name: (array.tobytes(), array.shape) for name, array in arrays.items()}
        if (stated := self._ask((function, values, packed))) is None:
            return None
        if stage == "weigh" and not (isinstance(stated, dict) and "weights" in stated):
            stated = {"weights": stated}
        try:
            return Answer(read_output(stage, stated, turn.snapshot.symbols))
        except ValueError as fault:
            raise invalid(f"{function}: {fault}") from None

    def _ask(self, question: Any, seconds: float | None = None) -> Any:
        self._child.send(pickle.dumps(question))
        stated = parse_json(self._child.receive(seconds).decode(errors="replace"))
        if stated is NOTHING:
            raise invalid("its answer is not JSON: it may hold NaN or infinity")
        return stated


@contextmanager
def python_entry(entry: Entry, seed: bytes, limits: Limits, trusted: bool) -> Iterator[PythonEntry]:
    try:
        main = main_file(entry)
    except ValueError as error:
        raise EntryFailedError("crashed", str(error)) from None
    files = {f"{_FOLDER}/{name}": content for name, content in entry.files.items()}
    with launch(guests.COMMAND, files | guests.guest_files(guest), limits, trusted) as child:
        guests.await_start(child, max(limits.startup_seconds, Limits().startup_seconds))
        yield PythonEntry(child, main, int.from_bytes(seed[:4], "big"), limits)


def _observation(turn: Turn) -> tuple[Json, dict[str, Floats]]:
    snapshot, rules = turn.snapshot, turn.snapshot.rules
    values = {
        **{key: getattr(snapshot, key) for key in ("symbols", "classes", "time", "briefing")},
        "macro": dict(snapshot.macro),
        "news": [document._asdict() for document in snapshot.news],
        "nav": turn.nav,
        "equity": turn.nav / rules.initial_nav,
        "profile": {"name": rules.profile, **rules.investor._asdict()},
        "risk": asdict(Risk(max_leverage=1.0)),
    }
    arrays = {
        key: getattr(snapshot, key) for key in ("closes", "volumes", "returns", "correlation")
    }
    return values, arrays | {"weights": turn.holdings}
