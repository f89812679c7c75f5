"""The host's side of a Python entry on the bar track. `arena.agents.bars_guest` is the other."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from arena.agents import bars_guest, observation, predictions
from arena.agents.guests import Guest, forged, start_guest
from arena.agents.limits import Limits
from arena.agents.protocol import Decisions, Holdings, Stage
from arena.agents.stated import MAX_COST, Listings, invalid, rationale
from arena.sim.arrays import Floats
from arena.sim.panel.timeline import Cursor

GUEST = observation, predictions, bars_guest


class PythonAgent:
    """One process holds every run, so that a bar takes one round trip however many seeds."""

    def __init__(self, guest: Guest, stage: Stage) -> None:
        self._guest = guest
        self._market = market = stage.market
        self._times = market.times.astype("<M8[us]").view(np.int64)
        absent = np.broadcast_to(np.nan, market.close.shape)
        self._grids = [market.grids.get(name, absent) for name in observation.GRIDS]
        self._listings = Listings(market)
        self._runs, self._every = len(stage.seeds) * stage.asked.numbers, stage.asked.every
        self._sent = 0
        self._columns: slice | list[int] = slice(0)
        self._features, self._news = stage.timeline.features, stage.timeline.news
        self._unread = set(self._features.names)
        self._cursor = Cursor(self._features)

    @property
    def log(self) -> str:
        return self._guest.child.log

    def decide(self, bar: int, holdings: Holdings) -> Decisions:
        names, listed = self._listings.advance(bar), self._listings.columns
        if names:
            in_order = listed == list(range(len(listed)))  # a slice is far quicker than a list
            self._columns = slice(len(listed)) if in_order else listed
        new = slice(self._sent, bar + 1)
        parts = [grid[new, self._columns].tobytes() for grid in self._grids]
        parts += holdings.weights[:, self._columns].tobytes(), holdings.equity.tobytes()
        question = [self._times[new].tolist(), names, b"".join(parts)]
        if self._features.values or self._news.items:
            question += self._beside_prices(bar)
        self._sent = bar + 1
        numbers, notes = self._guest.ask(*question)
        while isinstance(notes, dict):
            numbers, notes = self._guest.ask(self._history(notes.get("feature"), bar))
        return self._decisions(numbers, notes)

    def _beside_prices(self, bar: int) -> list[Any]:
        """Return the news, the new bars of the features that were read, and at first all names."""
        since = self._sent or max(bar + 1 - self._every, 0)
        news = [tuple(item) for item in self._news.between(since, bar + 1)]
        rows = []
        if len(self._unread) < len(self._features.values):
            for each in range(self._sent, bar + 1):
                latest = self._cursor.advance(each)
                if each < bar:
                    latest = np.where(self._features.listed <= each, latest, np.nan)
                rows.append(latest[:, self._columns].tobytes())
        return [news, rows, () if self._sent else self._features.names]

    def _history(self, name: Any, bar: int) -> bytes:
        """Return a feature's bars so far. From now on it is sent with each bar."""
        if not isinstance(name, str) or name not in self._unread:
            raise forged()
        self._unread.remove(name)
        return self._cursor.follow(name, bar)[:, self._columns].tobytes()

    def _decisions(self, numbers: bytes, notes: Any) -> Decisions:
        listed = len(self._listings.columns)
        if len(numbers) != 8 * self._runs * (listed + bars_guest.EXTRAS):
            raise forged()
        rows = np.frombuffer(numbers).reshape(self._runs, -1)
        targets, symbols = rows[:, :listed], len(self._market.symbols)
        if self._columns != slice(symbols):
            targets = np.zeros((self._runs, symbols))
            targets[:, self._columns] = rows[:, :listed]
        holds, confidence, cost = rows[:, listed:].T.tolist()
        held = None
        if any(holds):
            held = np.repeat(rows[:, listed, None] != 0, symbols, axis=1)
        return Decisions(
            targets,
            held,
            _stated(confidence, 1, "a confidence must be from 0 to 1"),
            _stated(cost, MAX_COST, f"a cost must be from 0 to {MAX_COST:g}"),
            None if notes is None else self._rationales(notes),
        )

    def _rationales(self, words: Any) -> list[str | None]:
        if not isinstance(words, list) or len(words) != self._runs:
            raise forged()
        return [rationale(item) if isinstance(item, str) else None for item in words]


def _stated(values: list[float], most: float, rule: str) -> Floats | None:
    given = [value for value in values if value == value]
    if given and not 0 <= min(given) <= max(given) <= most:
        raise invalid(rule)
    return np.array(values) if given else None


def setup_of(main: str, stage: Stage) -> tuple[Any, ...]:
    """Return the arguments of `bars_guest.replies`."""
    seeds, (function, numbers, _) = [int(seed) for seed in stage.seeds], stage.asked
    return main, seeds, stage.risk, stage.briefing, function, numbers


@contextmanager
def python_agent(
    main: str, files: Mapping[str, bytes], stage: Stage, limits: Limits, trusted: bool
) -> Iterator[PythonAgent]:
    with start_guest(GUEST, files, setup_of(main, stage), limits, trusted) as guest:
        yield PythonAgent(guest, stage)
