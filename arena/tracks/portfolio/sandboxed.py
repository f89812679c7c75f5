"""A Python entry as an agent. It runs in the sandbox, and is sent no bar before its time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from arena.agents import observation
from arena.agents.guests import Guest, forged, start_guest
from arena.agents.limits import Limits
from arena.agents.manifest import read_manifest
from arena.agents.stated import invalid
from arena.core.models import Json
from arena.entries import Entry
from arena.sim.bars import Risk
from arena.stats.arrays import Floats
from arena.tracks.portfolio import guest as portfolio_guest
from arena.tracks.portfolio.snapshot import Snapshot, Turn
from arena.tracks.portfolio.stages import Answer, read_output


def main_file(entry: Entry) -> str:
    """Raise ValueError unless the entry is Python that defines `decide`."""
    if not (main := read_manifest(entry).main):
        raise ValueError("a portfolio entry is written in Python, and defines decide(obs)")
    return main


class PythonEntry:
    """`decide` answers the stage `weigh`, and each other stage has a function of its own name."""

    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        self._shown = -1
        self._unread: set[str] = set()
        self._features: dict[str, Floats] = {}  # those that it has read, over all bars

    @property
    def log(self) -> str:
        return self._guest.child.log

    def __call__(self, stage: str, turn: Turn) -> Answer | None:
        function, defined = "decide" if stage == "weigh" else stage, self._guest.load()
        if not isinstance(defined, list) or function not in defined:
            return None
        values, arrays = ({}, {}) if self._shown == turn.snapshot.bar else _observation(turn)
        if values:
            self._shown, self._unread = turn.snapshot.bar, set(values["features"])
        values["outputs"], arrays["targets"] = turn.outputs, turn.targets
        packed = {name: (array.tobytes(), array.shape) for name, array in arrays.items()}
        wants_feature, stated = self._guest.ask(function, values, packed)
        while wants_feature:
            grid = self._feature(stated, turn.snapshot)
            wants_feature, stated = self._guest.ask(grid.tobytes(), grid.shape)
        if stated is None:
            return None
        if stage == "weigh" and not (isinstance(stated, dict) and "weights" in stated):
            stated = {"weights": stated}
        try:
            return Answer(read_output(stage, stated, turn.snapshot.symbols))
        except ValueError as fault:
            raise invalid(f"{function}: {fault}") from None

    def _feature(self, name: object, snapshot: Snapshot) -> Floats:
        if not isinstance(name, str) or name not in self._unread:
            raise forged()
        self._unread.remove(name)
        if name not in self._features:
            (self._features[name],) = snapshot.features.grids([name], 0, snapshot.bars)
        shown = slice(snapshot.bar - len(snapshot.shown.times), snapshot.bar)
        return self._features[name][shown, snapshot.columns]


@contextmanager
def python_entry(entry: Entry, seed: bytes, limits: Limits, trusted: bool) -> Iterator[PythonEntry]:
    setup = main_file(entry), int.from_bytes(seed[:4], "big")
    with start_guest([observation, portfolio_guest], entry.files, setup, limits, trusted) as guest:
        yield PythonEntry(guest)


def _observation(turn: Turn) -> tuple[Json, dict[str, Floats]]:
    snapshot, rules = turn.snapshot, turn.snapshot.rules
    values = {
        **{key: getattr(snapshot, key) for key in ("symbols", "classes", "time", "briefing")},
        "macro": dict(snapshot.macro),
        "news": [tuple(document) for document in snapshot.news],
        "features": snapshot.features.names,
        "times": snapshot.shown.times.astype("M8[us]").tobytes(),
        "nav": turn.nav,
        "equity": turn.nav / rules.initial_nav,
        "profile": {"name": rules.profile, **rules.investor._asdict()},
        "risk": asdict(Risk(max_leverage=1.0)),
    }
    arrays = {f"{field}s": snapshot.grid(field) for field in observation.GRIDS}
    arrays |= {key: getattr(snapshot, key) for key in ("returns", "correlation")}
    return values, arrays | {"weights": turn.holdings}
