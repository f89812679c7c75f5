"""Who is on a board, and what scoring makes of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.core.models import Json
from arena.entries.failures import Failure

Evidence = Literal["forward", "sealed", "backtest", "self-reported"]
Role = Literal["entrant", "reference", "luck"]


class Fingerprint(NamedTuple):
    """A series in which two competitors correlate if one is a copy of the other."""

    times: NDArray[np.int64]
    values: NDArray[np.float64]
    choices: float = math.inf  # the independent numbers behind it, if fewer than its values


@dataclass(frozen=True)
class Competitor:
    """One row to be. A window in `windows` with no outcome was skipped or failed."""

    name: str
    role: Role
    windows: tuple[str, ...]  # those that it answers for, oldest first
    outcomes: Mapping[str, pa.Table]  # by window
    failures: tuple[Failure, ...] = ()
    declared_trials: int = 1


@dataclass(frozen=True)
class Field:
    """Everyone on one board: a single window's, or the standings over several."""

    competitors: Sequence[Competitor]
    evidence: Evidence
    commitments: int  # in the league so far, replaced and unrevealed ones too
    pooled: bool = False
    tradable: bool = True
    generated: frozenset[str] = frozenset()  # windows whose bars are their own, whatever the dates
    interim: bool = False  # its window is still running, so it certifies nobody
    fixed_end: bool = False  # pooled, but tested once: its last window was fixed before results


@dataclass(frozen=True)
class Scores:
    """Rows in board order, and facts about the whole field. Both hold only finite JSON values.

    Each row has `name`, `role`, `rank` (None unless eligible), `eligible`, `failed_gates` and
    `score`. From method 2 on it also has the keys of `arena.scoring.places`.
    """

    rows: list[Json]
    summary: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Curves:
    """One line for each competitor, and the band that the luck floor spans."""

    label: str
    x: NDArray[np.datetime64] | NDArray[np.int64]
    lines: Mapping[str, NDArray[np.float64]]
    luck_band: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None
    origin: float | None = None  # where every line stood before the first `x`, if that is known

    def since(self, start: np.datetime64) -> "Curves":
        """Return them with a first point at the origin, so that one bar makes a line."""
        if (origin := self.origin) is None:
            return self
        lines = {name: np.append(origin, line) for name, line in self.lines.items()}
        band = self.luck_band and (
            np.append(origin, self.luck_band[0]),
            np.append(origin, self.luck_band[1]),
        )
        return Curves(self.label, np.append(start, self.x).astype("M8[us]"), lines, band)
