"""Entries are compared with each other only on the bars that they share, pair by pair.

So one short entry takes nothing from the comparisons between the others. None of this is signed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arena.stats.arrays import Floats

Bars = NDArray[np.int64]
"""A label for each return of a series, such as its time, which is the same in every series."""

SAME_STRATEGY = 0.97
FALSE_FLAGS = 0.01  # the share of honest fields in which any pair may be flagged
MAX_CELLS = 50_000_000  # of uneven series: past it, the least widely shared bars are left out

_ENOUGH_BARS = 20
_PAIRS_AT_ONCE = 1 << 20
_FLAT = 1e-28


def bars_to_compare(longer: ArrayLike) -> Floats:
    """Return how many bars two series must share, since on a handful any two look alike."""
    return np.maximum(np.minimum(np.divide(longer, 2), _ENOUGH_BARS), 3)


def _are_rare(cosines: Floats, dimensions: Floats, chance: float) -> NDArray[np.bool_]:
    """Say where two random directions have under this `chance` of so large a cosine."""
    sines, half = 1 - cosines**2, np.maximum(dimensions - 1, 0) / 2
    tail = sines**half  # an upper bound, which settles plain copies with no slow import
    if (tail >= chance).any():
        from scipy.special import betainc

        tail = betainc(half, 0.5, sines)
    return (dimensions > 1.5) & (tail < chance)


@dataclass(frozen=True)
class Overlay:
    """Series × the bars that two or more of them have."""

    values: Floats  # 0 where a series lacks the bar
    present: Floats  # 1 or 0
    lengths: NDArray[np.int64]

    @classmethod
    def of(cls, series: Sequence[Floats], bars: Sequence[Bars | None]) -> Self:
        """Unless every series has labels, all are taken to start together."""
        lengths = np.array([len(each) for each in series], np.int64)
        labels = [each for each in bars if each is not None]
        if len(labels) < len(series):
            labels = list(map(np.arange, lengths))
        if all(np.array_equal(each, labels[0]) for each in labels):
            values = np.array(series, ndmin=2)
            return cls(values, np.ones_like(values), lengths)
        axis, counts = np.unique(np.concatenate(labels), return_counts=True)
        widest = np.argsort(-counts, kind="stable")[: MAX_CELLS // len(series)]
        axis = np.sort(axis[widest[counts[widest] > 1]])
        values, present = np.zeros((2, len(series), len(axis)))
        for row, (own, label) in enumerate(zip(series, labels, strict=True)):
            _, theirs, ours = np.intersect1d(axis, label, return_indices=True)
            values[row, theirs], present[row, theirs] = own[ours], 1
        return cls(values, present, lengths)

    def cosines(self, center: bool) -> Iterator[Floats]:
        """Yield each series' cosine with every one: NaN if they share too few bars, or flat ones.

        With `center`, means on the shared bars are taken off, which gives correlations.
        """
        values, present = self._centred() if center else self.values, self.present
        squares, step = values * values, max(1, _PAIRS_AT_ONCE // max(len(values), 1))
        for start in range(0, len(self.lengths), step):
            rows = slice(start, start + step)
            shared, cross = present[rows] @ present.T, values[rows] @ values.T
            own, other = squares[rows] @ present.T, present[rows] @ squares.T
            floor = _FLAT + 1e-12 * own, _FLAT + 1e-12 * other  # what centring leaves of a constant
            if center:
                ours, theirs = values[rows] @ present.T, present[rows] @ values.T
                count = np.maximum(shared, 1)
                cross, own = cross - ours * theirs / count, own - ours * ours / count
                other = other - theirs * theirs / count
            needed = bars_to_compare(np.maximum.outer(self.lengths[rows], self.lengths))
            defined = (shared >= needed) & (own > floor[0]) & (other > floor[1])
            yield from (cross / np.sqrt(np.where(defined, own * other, np.nan))).clip(-1, 1)

    def originals(
        self, center: bool, choices: Sequence[float] | None = None
    ) -> Iterator[tuple[int, float] | None]:
        """Yield for each series the first before it that is nearly the same, and their cosine.

        Chance must give so close a pair in under 1% of such fields. `choices` bounds how many
        independent numbers make up each series, where that is fewer than its bars.
        """
        pairs = len(self.lengths) * (len(self.lengths) - 1) / 2
        most = np.array(choices or [np.inf] * len(self.lengths))
        for index, cosines in enumerate(self.cosines(center)):
            alike = np.flatnonzero(np.abs(cosines[:index]) >= SAME_STRATEGY)
            if len(alike):
                bars = np.minimum(
                    self.present[alike] @ self.present[index] - center, self._moves(index)
                )
                free = np.minimum(bars, np.maximum(most[alike], most[index]))
                alike = alike[_are_rare(cosines[alike], free, FALSE_FLAGS / pairs)]
            yield (int(alike[0]), float(cosines[alike[0]])) if len(alike) else None

    def _moves(self, index: int) -> float:
        """Return how many bars make up a series' variance: few, if one move dwarfs the rest."""
        squares = np.square(self.values[index] / np.abs(self.values[index]).max())
        return float(squares.sum() ** 2 / (squares @ squares)) + 1

    def crowdedness(self) -> list[float | None]:
        """Return each series' mean correlation with the others."""
        if not self.present.all() or (self.lengths > self.values.shape[1]).any():
            rows = (np.delete(row, index) for index, row in enumerate(self.cosines(center=True)))
            return [None if np.isnan(row).all() else float(np.nanmean(row)) for row in rows]
        # On one calendar the correlations sum in a single pass, with no pairs.
        centred = self._centred()
        squares = np.einsum("ij,ij->i", centred, centred)
        varies = squares > _FLAT
        weights, rivals = 1 / np.sqrt(np.where(varies, squares, np.inf)), int(varies.sum()) - 1
        totals = centred @ (weights @ centred) * weights - 1
        return [
            float(total) / rivals if defined and rivals else None
            for total, defined in zip(totals, varies, strict=True)
        ]

    def regressions(self) -> Iterator[tuple[float, float] | tuple[None, None]]:
        """Yield each series' intercept and slope on the mean of those present, itself included."""
        field = self.values.sum(0) / self.present.sum(0)
        level = float(field.mean()) if len(field) else 0.0
        field, counts = field - level, self.present.sum(1)
        own, theirs = (
            each / np.maximum(counts, 1) for each in (self.values.sum(1), self.present @ field)
        )
        squares = self.present @ (field * field)
        spread = squares - counts * theirs * theirs
        slopes = self._centred() @ field
        slopes /= np.where(spread > _FLAT + 1e-12 * squares, spread, np.inf)
        for count, alpha, beta in zip(counts, own - slopes * (theirs + level), slopes, strict=True):
            yield (float(alpha), float(beta)) if count else (None, None)

    def _centred(self) -> Floats:
        means = self.values.sum(1) / np.maximum(self.present.sum(1), 1)
        return np.asarray(self.values - means[:, None] * self.present)
