"""The host's side of a Python entry. `arena.agents.runner` is the other, and has the wire."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from arena.agents import guests, runner, wire
from arena.agents.limits import Limits
from arena.agents.protocol import Decisions, Holdings, Stage
from arena.agents.sandbox import Child, launch
from arena.agents.stated import MAX_COST, Listings, invalid, rationale
from arena.sim.arrays import Floats


class PythonAgent:
    """One process holds every run, so that a bar takes one round trip however many seeds."""

    def __init__(self, child: Child, main: str, stage: Stage, limits: Limits) -> None:
        self._child = child
        self._market = market = stage.market
        self._times = market.times.astype("<M8[us]").view(np.int64)
        self._volume = (
            np.broadcast_to(np.nan, market.close.shape) if market.volume is None else market.volume
        )
        self._listings = Listings(market)
        self._runs = len(stage.seeds)
        self._limits = limits
        self._sent = 0
        self._columns: slice | list[int] = slice(0)
        seeds = [int(seed) for seed in stage.seeds]
        self._setup = {"main": main, "seeds": seeds, "risk": stage.risk, "briefing": stage.briefing}

    @property
    def log(self) -> str:
        return self._child.log

    def decide(self, bar: int, holdings: Holdings) -> Decisions:
        if not self._sent:
            # Loading here, and not on opening, leaves the caller a log to read if it fails.
            self._child.send(json.dumps(self._setup).encode())
            self._child.receive(self._limits.startup_seconds)
            self._child.note_started()
        self._child.send(self._question(bar, holdings))
        return self._decisions(self._child.receive())

    def _question(self, bar: int, holdings: Holdings) -> bytes:
        names, listed = self._listings.advance(bar), self._listings.columns
        if names:
            in_order = listed == list(range(len(listed)))  # a slice is far quicker than a list
            self._columns = slice(len(listed)) if in_order else listed
        new = slice(self._sent, bar + 1), self._columns
        parts = [
            runner.BAR.pack(self._times[bar], bar + 1 - self._sent, len(listed)),
            self._market.close[new].tobytes(),
            self._volume[new].tobytes(),
            holdings.weights[:, self._columns].tobytes(),
            holdings.equity.tobytes(),
            json.dumps(names).encode() if names else b"",
        ]
        self._sent = bar + 1
        return b"".join(parts)

    def _decisions(self, frame: bytes) -> Decisions:
        if frame.startswith(runner.REFUSAL):
            raise invalid(frame[1:300].decode(errors="replace"))
        listed = len(self._listings.columns)
        count = self._runs * (listed + runner.EXTRAS)
        if not frame.startswith(runner.ANSWER) or len(frame) <= 8 * count:
            raise invalid("it wrote to the wire itself")
        rows = np.frombuffer(frame, "<f8", count, 1).reshape(self._runs, -1)
        targets = np.zeros((self._runs, len(self._market.symbols)))
        targets[:, self._columns] = rows[:, :listed]
        holds, confidence, cost = rows[:, listed:].T.tolist()
        held = None
        if any(holds):
            held = np.repeat(rows[:, listed, None] != 0, targets.shape[1], axis=1)
        return Decisions(
            targets,
            held,
            _stated(confidence, 1, "a confidence must be from 0 to 1"),
            _stated(cost, MAX_COST, "a cost must be a finite number, not below 0"),
            self._rationales(frame[1 + 8 * count :]),
        )

    def _rationales(self, text: bytes) -> list[str | None] | None:
        if not text:
            return None
        try:
            words = json.loads(text)
        except (ValueError, RecursionError):
            words = None
        if not isinstance(words, list) or len(words) != self._runs:
            raise invalid("it wrote to the wire itself")
        return [rationale(item) if isinstance(item, str) else None for item in words]


def _stated(values: list[float], most: float, rule: str) -> Floats | None:
    given = [value for value in values if value == value]
    if given and not 0 <= min(given) <= max(given) <= most:
        raise invalid(rule)
    return np.array(values) if given else None


@contextmanager
def python_agent(
    main: str, files: Mapping[str, bytes], stage: Stage, limits: Limits, trusted: bool
) -> Iterator[PythonAgent]:
    # Inside there is no arena to import from, so the two modules are run as one text.
    texts = (Path(str(module.__file__)).read_text(encoding="utf-8") for module in (wire, runner))
    source = "".join(texts).replace(f"from {wire.__name__} import Wire", "")
    # -P keeps the entry's files off the path, so that none can run before the first frame.
    with launch(["python", "-P", "-c", source], files, limits, trusted) as child:
        guests.await_start(child, max(limits.startup_seconds, Limits().startup_seconds))
        yield PythonAgent(child, main, stage, limits)
