"""The one bootstrap: every series' resampled means from one matrix product.

A resample is a row of counts: how often it draws each bar. Values are rounded to integers so small
that every partial sum is exact. So the product has the same bits on any BLAS, and a series' result
does not depend on the others in its batch. Series of one length share their resamples, which makes
comparisons between them paired.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from arena.stats.arrays import Floats
from arena.stats.draws import derive_seed, words
from arena.stats.exact import ordered_sum

MAX_RESAMPLES = 100_000
MAX_STEPS = 8192  # a longer series is resampled in this many stretches of adjacent bars
_DRAWN_CELLS = 1 << 16  # counts drawn from one seed; changing it changes every resample
_MULTIPLIED_CELLS = 1 << 18
_LENGTH_BITS = 12


@dataclass(frozen=True, slots=True)
class Bootstrap:
    """Politis and Romano's stationary bootstrap: wrapping blocks of geometric length.

    `block` is their mean length. With `block=1` observations are drawn independently.
    """

    resamples: int = 2000
    block: float = 10.0
    seed: bytes | int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.resamples <= MAX_RESAMPLES:
            raise ValueError(f"resamples must be from 1 to {MAX_RESAMPLES:,}, not {self.resamples}")
        if not 1 <= self.block <= MAX_STEPS:
            raise ValueError(f"block must be from 1 to {MAX_STEPS:,} bars, not {self.block}")

    def means(self, rows: Floats) -> Floats:
        """Return series × resamples of means, from finite values shaped series × bars."""
        bars = rows.shape[1]
        steps = bars if self.block == 1 else min(bars, MAX_STEPS)
        integers, exponents = _quantise(rows)
        integers = np.vstack([integers, np.ones(bars)])  # the last row counts the bars drawn
        if steps < bars:
            integers = np.add.reduceat(integers, np.arange(steps) * bars // steps, axis=1)
        sums = np.hstack([integers @ counts.T for counts in self.counts(steps)])
        means: Floats = np.ldexp(sums[:-1] / sums[-1], exponents)
        return means + 0.0  # a BLAS may give −0 or 0

    def variance_kept(self, bars: int) -> float:
        """Return the share of a mean's variance that resamples of independent bars show.

        It is 1 − (1 + 2·Σ (1 − k/n)·(1 − 1/block)ᵏ)/n: a short series has few blocks to draw from.
        """
        steps = min(bars, MAX_STEPS)
        lags = np.arange(1, steps)
        joined = np.full(len(lags), 1 - 1 / self.block).cumprod()
        return 1 - (1 + 2 * float(ordered_sum((1 - lags / steps) * joined))) / steps

    def counts(self, bars: int) -> Iterator[Floats]:
        """Yield resamples × bars of counts, a few resamples at a time. Each row sums to `bars`."""
        seed = self.seed if isinstance(self.seed, bytes) else derive_seed(b"", self.seed)
        drawn = max(1, _DRAWN_CELLS // bars)
        multiplied = drawn * (_MULTIPLIED_CELLS // _DRAWN_CELLS)
        for first in range(0, self.resamples, multiplied):
            counts = np.empty((min(multiplied, self.resamples - first), bars))
            for row in range(0, len(counts), drawn):
                part = counts[row : row + drawn]
                part[:] = self._draw(derive_seed(seed, "bootstrap", bars, first + row), *part.shape)
            yield counts

    def _draw(self, seed: bytes, resamples: int, bars: int) -> NDArray[np.int64]:
        expected = bars / self.block
        blocks = int(expected + 4 * math.sqrt(expected * (1 - 1 / self.block))) + 2
        bits = words(seed, (resamples, blocks))
        starts = ((bits >> np.uint64(32)) * np.uint64(bars) >> np.uint64(32)).view(np.int64)
        lengths = _block_lengths(self.block).take(bits.view(np.int64) & (1 << _LENGTH_BITS) - 1)
        filled = np.minimum(lengths.cumsum(1), bars)
        filled[:, -1] = bars  # in the rare resample that runs out of blocks, the last one stretches
        ends = starts + filled
        ends[:, 1:] -= filled[:, :-1]
        wrapped = ends >= bars
        ends -= wrapped * bars
        # A count rises by one where a block starts, and falls by one where it ends.
        offsets = np.arange(resamples)[:, None] * bars
        changes = np.bincount((starts + offsets).ravel(), minlength=resamples * bars)
        changes -= np.bincount((ends + offsets).ravel(), minlength=resamples * bars)
        changes[::bars] += wrapped.sum(1)
        return changes.reshape(resamples, bars).cumsum(1)


STATIONARY = Bootstrap()
INDEPENDENT = Bootstrap(block=1)


@lru_cache(maxsize=16)
def _block_lengths(mean: float) -> NDArray[np.int64]:
    """Return evenly spaced quantiles of the geometric distribution."""
    ended = 1 - np.full(int(10 * mean), 1 - 1 / mean).cumprod()
    return 1 + np.searchsorted(ended, (np.arange(1 << _LENGTH_BITS) + 0.5) / (1 << _LENGTH_BITS))


def _quantise(rows: Floats) -> tuple[Floats, NDArray[np.int32]]:
    """Return whole numbers, which no resample sums to 2⁵³, and each row's binary exponent."""
    bits = 52 - rows.shape[1].bit_length()
    exponents = np.frexp(np.abs(rows).max(1, keepdims=True))[1] - bits
    return np.rint(np.ldexp(rows, -exponents)), exponents
