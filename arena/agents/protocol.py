"""How the bar simulator talks to an agent, whatever it is made of.

All of an entry's runs, one for each seed, step through the bars together. So no process of an
entry is ever sent a bar later than one that it has still to decide on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from arena.core.models import Json
from arena.sim.arrays import Floats
from arena.sim.market import Market
from arena.sim.panel.timeline import Timeline


class Asked(NamedTuple):
    """What a track asks of an entry's code, and how often."""

    function: str = "decide"
    numbers: int = 1  # for each symbol. In `Decisions`, each is a run of its own
    every: int = 1  # bars


@dataclass(frozen=True)
class Stage:
    """What the host's side of an agent holds. It passes on no bar before its time."""

    market: Market  # already masked, if the rules say so
    seeds: Sequence[int]  # `obs.seed`, one for each run
    risk: Json  # the limits that the entry is told of
    briefing: str = ""
    timeline: Timeline = field(default_factory=Timeline)  # features and news, masked as well
    asked: Asked = field(default_factory=Asked)


class Holdings(Protocol):
    """Each run's portfolio at the close of the bar just shown. Arrays are runs × symbols."""

    @property
    def weights(self) -> Floats: ...
    @property
    def equity(self) -> Floats: ...  # one for each run, starting from 1
    @property
    def shares(self) -> Floats: ...


@dataclass(frozen=True)
class Decisions:
    """Each run's answer to one bar."""

    targets: Floats  # runs × symbols; NaN and infinity are passed on for the risk gate to record
    held: NDArray[np.bool_] | None = None  # runs × symbols; True leaves that position alone
    confidence: Floats | None = None  # for each run, from 0 to 1; NaN where none is stated
    cost: Floats | None = None  # for each run: dollars if stated, else tokens
    rationale: Sequence[str | None] | None = None


class Agent(Protocol):
    @property
    def log(self) -> str:
        """What the entry printed, complete once it is closed. It is never made public."""
        ...

    def decide(self, bar: int, holdings: Holdings) -> Decisions:
        """Answer for every run, having seen bars 0 to `bar`. Calls come in rising order.

        Raises:
            EntryFailedError: If the entry crashes, hangs or talks nonsense.
        """
        ...
