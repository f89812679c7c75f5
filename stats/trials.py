"""How many independent trials a search amounts to, when its variants are alike.

All variants are resampled together, with their means taken off. If the best one's statistic has
the 95th percentile q, the search is worth the N independent trials that have the same:

    Φ(q)ᴺ = 0.95

Bars are first summed into stretches, which keeps short lags together and bounds the work.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from arena.stats.arrays import Floats
from arena.stats.exact import natural_log, normal_cdf, normal_quantile
from arena.stats.resampling import INDEPENDENT

Clock = NDArray[np.int64]

LEVEL = 0.95
STRETCHES = 512
_FEWEST_STRETCHES = 60  # on fewer, unrelated series look alike by chance
_ROWS_AT_ONCE = 2048
_SAMPLED = 4096  # times of one clock, which are enough to place the stretches
_TINY = 1e-300
_ROUNDING = 0.01  # of a trial, which is all that copies can differ by


def effective_trials(series: Sequence[Floats], clocks: Sequence[Clock | None] = ()) -> int:
    """Return N, rounded up: 1 for copies, and about their number for independent series.

    `clocks` has each series' rising times, in any one unit. Series with none are taken to end
    together, and to be unrelated to the others. A constant series could not win, and counts 0.
    """
    dated, undated = [], []
    backwards = {length: np.arange(-length, 0) for length in set(map(len, series))}
    for values, clock in zip(series, clocks or [None] * len(series), strict=True):
        if values.min() == values.max():
            continue
        if clock is None:
            undated.append((values, backwards[len(values)]))
        else:
            dated.append((values, clock))
    return math.ceil(_count(dated) + _count(undated) - _ROUNDING)


def _count(variants: Sequence[tuple[Floats, Clock]]) -> float:
    """Count those that one set of stretches suits, and add the rest as if they were unrelated."""
    if len(variants) < 2:
        return len(variants)
    clocks = {id(clock): clock for _, clock in variants}
    starts = _stretch_starts(list(clocks.values()))
    cuts = {
        key: np.unique(np.searchsorted(starts, clock, "right") - 1, return_index=True)
        for key, clock in clocks.items()
    }
    rows, rest = [], []
    for values, clock in variants:
        stretches, firsts = cuts[id(clock)]
        if len(stretches) < min(len(values), _FEWEST_STRETCHES):
            rest.append((values, clock))
        else:
            rows.append(row := np.zeros(len(starts)))
            row[stretches] = np.add.reduceat(values - values.mean(), firsts)
    if rows:
        return _count_rows(rows) + _count(rest)
    rest.sort(key=lambda variant: variant[1][0])
    return _count(rest[: len(rest) // 2]) + _count(rest[len(rest) // 2 :])


def _stretch_starts(clocks: Sequence[Clock]) -> Clock:
    sample = [each[:: len(each) // _SAMPLED + 1] for each in clocks[:: len(clocks) // 256 + 1]]
    times = np.unique(np.concatenate([[min(each[0] for each in clocks)], *sample]))
    return times[:: math.ceil(len(times) / STRETCHES)]


@lru_cache(maxsize=4)
def _counts(stretches: int) -> NDArray[np.float32]:
    """Return stretches × resamples. No verifier replays N, so the product need not be exact."""
    return np.vstack(list(INDEPENDENT.counts(stretches))).astype(np.float32).T


def _count_rows(rows: Sequence[Floats]) -> float:
    """Use both tails, which halves the noise and cancels skew: the gate allows for that itself."""
    counts, resamples = _counts(len(rows[0])), INDEPENDENT.resamples
    beyond = round(2 * resamples * (1 - LEVEL))
    best, worst = np.full(resamples, -np.inf), np.full(resamples, np.inf)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        part = np.array(rows[first : first + _ROWS_AT_ONCE])
        part /= np.abs(part).max(1, keepdims=True).clip(_TINY)
        means = part.astype(np.float32) @ counts
        # Each is scaled by its own percentile, so that copies come to exactly one.
        own = np.partition(np.abs(means), -beyond, axis=1)[:, -beyond, None]
        means /= np.where(own > 0, own, np.float32(np.inf))
        best, worst = np.maximum(best, means.max(0)), np.minimum(worst, means.min(0))
    percentile = np.sort(np.concatenate([best, -worst]))[-beyond] * normal_quantile(LEVEL)
    below = normal_cdf(min(float(percentile), 8))
    return min(max(natural_log(LEVEL) / natural_log(below), 1), len(rows))
