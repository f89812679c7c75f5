"""Does an edge fade faster than crowding alone would make it?"""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from arena.core.user_files import Source
from arena.scoring.diagnostics import half_life
from arena.sim.reading import DEFAULTS, ReadOptions, read_table
from arena.stats.arrays import as_series
from arena.tools import columns

ANOMALOUS_RATIO = 0.5
_LARGEST = 1e15


@dataclass(frozen=True)
class Crowding:
    """An edge decays at theta + delta_max·adoption^curvature a period. No rate has a default."""

    adoption: float  # the share of the market that trades the signal, clipped to [0, 1]
    theta: float
    delta_max: float
    curvature: float = 1.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not abs(value) <= _LARGEST or (value < 0 and name != "adoption"):
                raise ValueError(f"{name} must be a number from 0 to {_LARGEST:g}, not {value}")

    def half_life(self) -> float | None:
        rate = self.theta + self.delta_max * math.pow(min(max(self.adoption, 0), 1), self.curvature)
        return math.log(2) / rate if rate else None


@dataclass(frozen=True)
class Decay:
    """Half-lives are in the series' periods, and None where there is no decay."""

    measured_half_life: float | None
    expected_half_life: float | None
    ratio: float | None
    anomalous: bool


def compare_decay(measured_ic: ArrayLike, crowding: Crowding) -> Decay:
    """Compare the half-life of a series of information coefficients with what crowding predicts."""
    series = as_series(measured_ic, "the measured IC")
    if len(series) < 3:
        raise ValueError(f"a half-life needs 3 or more values of the IC, not {len(series)}")
    measured, expected = half_life(series.tolist()), crowding.half_life()
    if measured is None:
        return Decay(None, expected, None, False)
    ratio = measured / expected if expected else 0.0  # any decay is too fast if none is expected
    return Decay(measured, expected, ratio, ratio < ANOMALOUS_RATIO)


def compare_decay_file(
    source: Source, crowding: Crowding, options: ReadOptions = DEFAULTS
) -> Decay:
    found = columns.Found(columns.plain_series(read_table(source, options)), ())
    return compare_decay(found.only().values, crowding)
