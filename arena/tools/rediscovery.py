"""Is a strategy a known one again, perhaps levered or turned around?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from arena.core.user_files import Source
from arena.scoring.series import Series, check_order
from arena.scoring.sharing import SAME_STRATEGY, bars_to_compare
from arena.sim.reading import DEFAULTS, ReadOptions
from arena.stats.arrays import Floats, as_series
from arena.tools import columns


@dataclass(frozen=True)
class Rediscovery:
    is_rediscovery: bool
    max_similarity: float  # the largest |cosine|
    nearest: str
    nearest_index: int  # among the known, from 0
    inverted: bool
    shared_bars: int
    threshold: float
    compared: int
    skipped: int  # those that share too few bars, or are flat on them
    notes: tuple[str, ...] = ()


def rediscover(
    submitted: ArrayLike | Series,
    known: Mapping[str, ArrayLike] | Sequence[Series],
    center: bool = False,
    threshold: float = SAME_STRATEGY,
) -> Rediscovery:
    """Find the nearest known strategy: on shared dates if both have dates, else from the start.

    `center` takes off the means, which makes the similarity a correlation.
    """
    if not 0 < threshold <= 1:
        raise ValueError(f"the threshold must be above 0 and at most 1, not {threshold}")
    own = submitted if isinstance(submitted, Series) else Series("", as_series(submitted))
    if isinstance(known, Mapping):
        known = [Series(name, as_series(values, repr(name))) for name, values in known.items()]
    cosines = np.array([_cosine(*_shared(own, other), center) for other in known])
    skipped = int(np.isnan(cosines).sum())
    if skipped == len(known):
        raise ValueError(
            "no known strategy can be compared with this one: give some that share "
            f"{bars_to_compare(len(own.values)):.0f} or more of its bars, on which neither is flat"
        )
    index = int(np.nanargmax(np.abs(cosines)))
    similarity = min(abs(float(cosines[index])), 1.0)
    return Rediscovery(
        is_rediscovery=similarity >= threshold - 1e-12,
        max_similarity=similarity,
        nearest=known[index].name,
        nearest_index=index,
        inverted=bool(cosines[index] < 0),
        shared_bars=len(_shared(own, known[index])[0]),
        threshold=threshold,
        compared=len(known) - skipped,
        skipped=skipped,
    )


def rediscover_files(
    submitted: Source,
    known: Sequence[Source],
    options: ReadOptions = DEFAULTS,
    center: bool = False,
    threshold: float = SAME_STRATEGY,
) -> Rediscovery:
    """Compare one series with every series in the `known` files."""
    own = columns.read_series([submitted], options)
    library = columns.read_series(known, columns.every_column(options))
    result = rediscover(own.only(), library.series, center, threshold)
    return replace(result, notes=own.notes + library.notes)


def _shared(own: Series, other: Series) -> tuple[Floats, Floats]:
    """Return both on the bars that they share, or on none if those are too few to tell by."""
    check_order([own, other])
    ours, theirs = own.values, other.values
    needed = bars_to_compare(max(len(ours), len(theirs)))
    if own.times is not None and other.times is not None and len(theirs):
        mine, yours = own.times.view(np.int64), other.times.view(np.int64)
        if not np.array_equal(mine, yours):
            places = yours.searchsorted(mine).clip(max=len(yours) - 1)
            both = yours[places] == mine
            ours, theirs = ours[both], theirs[places[both]]
    bars = min(len(ours), len(theirs))
    return (ours[:bars], theirs[:bars]) if bars >= needed else (ours[:0], theirs[:0])


def _cosine(one: Floats, other: Floats, center: bool) -> float:
    if center and len(one):
        one, other = one - one.mean(), other - other.mean()
    sizes = math.sqrt(one @ one), math.sqrt(other @ other)
    return float(one @ other) / math.prod(sizes) if min(sizes) > 1e-14 else math.nan
