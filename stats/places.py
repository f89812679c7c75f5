"""How sure an order is, from resamples of the scores behind it. The same bits on every machine."""

import math
from dataclasses import dataclass

import numpy as np

from arena.stats.arrays import Floats, check_probability
from arena.stats.exact import ordered_mean


@dataclass(frozen=True, slots=True)
class PlaceRange:
    low: int  # the best place in the interval
    high: int
    chance_first: float  # a resample in which several are best is shared among them


def place_ranges(resampled: Floats, level: float = 0.90) -> list[PlaceRange]:
    """Return the interval of each one's place, from competitors × resamples. Higher is better."""
    check_probability(level, "level")
    scores = np.ascontiguousarray(resampled.T)
    best = scores == scores.max(1, keepdims=True)
    chances = ordered_mean(best / np.count_nonzero(best, axis=1, keepdims=True), axis=0)
    outside = math.floor((1 - level) / 2 * len(scores) + 1e-9)
    # Equal scores get equal counts, so the order in which a sort leaves them does not matter.
    order = np.argsort(scores, axis=1)
    ascending = np.take_along_axis(scores, order, 1)
    below = _before_first_equal(ascending)
    above = _before_first_equal(ascending[:, ::-1])[:, ::-1]

    def seldom_under(counts: np.ndarray) -> list[int]:
        by_competitor = np.empty_like(counts)
        np.put_along_axis(by_competitor, order, counts, 1)
        return list(np.sort(by_competitor.T, axis=1)[:, outside].tolist())

    found = zip(seldom_under(above), seldom_under(below), chances.tolist(), strict=True)
    return [PlaceRange(1 + ahead, len(resampled) - behind, p) for ahead, behind, p in found]


def _before_first_equal(ordered: Floats) -> np.ndarray:
    """Count, in sorted rows, the values before the first that equals each."""
    counts = np.zeros(ordered.shape, np.int32)
    counts[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) * np.arange(1, ordered.shape[1], dtype="i4")
    return np.maximum.accumulate(counts, axis=1)
