"""Choose among candidates by a percentile of their resampled utility, not by their best showing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from arena.core.models import unknown
from arena.core.user_files import Source
from arena.scoring.series import Series
from arena.sim.reading import DEFAULTS, ReadOptions
from arena.stats.arrays import Floats, as_series, map_rows
from arena.stats.inference import RESAMPLED_CELLS, resample
from arena.stats.summary import moments_of_each
from arena.tools import columns

Utility = Literal["mean_return", "sharpe"]

_TIMID = 0.3


@dataclass(frozen=True)
class Candidate:
    name: str
    point_utility: float
    percentile_utility: float
    optimism_gap: float


@dataclass(frozen=True)
class Choice:
    selected: str
    point_argmax: str
    agrees_with_point_argmax: bool
    point_winner_optimism: float
    utility: Utility
    alpha: float
    candidates: list[Candidate]
    notes: tuple[str, ...] = ()


def select(
    candidates: Mapping[str, ArrayLike], utility: Utility = "mean_return", alpha: float = 0.5
) -> Choice:
    """Pick the best `alpha` percentile over stationary resamples. The first wins a tie.

    The candidates' returns cover the same bars, and share their resamples. Utility is per period.
    """
    if utility not in ("mean_return", "sharpe"):
        raise ValueError(unknown("utility", utility, ["mean_return", "sharpe"]))
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, such as 0.5, not {alpha}")
    several = [Series(name, as_series(values, repr(name))) for name, values in candidates.items()]
    if not several or min(len(each.values) for each in several) < 2:
        raise ValueError("there is nothing to choose from: give candidates of 2 returns or more")
    rows, _ = columns.on_shared_bars(several)
    figures = map_rows(lambda batch: _utilities(batch, utility, alpha), list(rows), RESAMPLED_CELLS)
    judged = [
        Candidate(each.name, point, percentile, point - percentile)
        for each, (point, percentile) in zip(several, figures, strict=True)
    ]
    robust = max(judged, key=lambda each: each.percentile_utility)
    naive = max(judged, key=lambda each: each.point_utility)
    warning = f"An alpha below {_TIMID} tends to pick whichever candidate does least."
    notes = (warning,) if alpha < _TIMID else ()
    return Choice(
        robust.name, naive.name, robust is naive, naive.optimism_gap, utility, alpha, judged, notes
    )


def select_files(
    sources: Sequence[Source],
    options: ReadOptions = DEFAULTS,
    utility: Utility = "mean_return",
    alpha: float = 0.5,
) -> Choice:
    """Choose among every series in these files, on the dates that they share."""
    found = columns.read_series(sources, options)
    rows, notes = columns.on_shared_bars(found.series)
    named = {each.name: row for each, row in zip(found.series, rows, strict=True)}
    choice = select(named, utility, alpha)
    return replace(choice, notes=found.notes + notes + choice.notes)


def _utilities(rows: Floats, utility: Utility, alpha: float) -> Iterator[tuple[float, float]]:
    for shape, drawn in zip(moments_of_each(list(rows)), resample(rows), strict=True):
        if utility == "sharpe":
            point, resampled = shape.sharpe, drawn.sharpes(shape.mean)
        else:
            point, resampled = shape.mean, shape.mean + drawn.shifts
        yield point, float(np.sort(resampled)[math.floor(alpha * len(resampled))])
