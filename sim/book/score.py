"""The score of one day's equity curve against a reference's on the same day.

With P the final profit, D the largest fall from a peak, and S the mean over the sample deviation
of the N tick changes times √N:

    Q = S/(S + 10)      C = max(0, P − D/10)·Q      r = C/C_ref
    score = 80·r up to r = 1, and then min(100, 60 + 20·r)

Leagues sign these figures, so they use only arithmetic and sums in a fixed order.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from arena.sim.arrays import Floats
from arena.stats import Bootstrap, ordered_sum

REFERENCE_SCORE = 80.0
_DRAWDOWN_WEIGHT = 0.1
_HALF_QUALITY_SHARPE = 10.0
_STRETCHES = 100  # that a day is cut into, to be resampled
_RESAMPLES = 1000
_MEAN_BLOCK = 3  # stretches


@dataclass(frozen=True)
class Performance:
    pnl: float
    drawdown: float
    sharpe: float | None  # None if every tick's change is the same
    combined: float

    @classmethod
    def of(cls, equity: Floats) -> "Performance":
        """Measure a curve that has one point for each tick, and started from 0."""
        changes = np.diff(equity, prepend=0.0)
        pnl, drawdown = float(equity[-1]), float(_falls(equity).max())
        centred = changes - pnl / len(changes)
        sharpe = float(_sharpe(pnl, ordered_sum(centred * centred), len(changes)))
        return cls(
            pnl,
            drawdown,
            sharpe if np.isfinite(sharpe) else None,
            float(combined(pnl, drawdown, sharpe)),
        )


def combined(pnl: ArrayLike, drawdown: ArrayLike, sharpe: ArrayLike) -> Floats:
    """Return C. A profit with no deviation has an infinite Sharpe ratio, and so Q = 1."""
    positive = np.fmax(sharpe, 0.0)
    quality = 1 - _HALF_QUALITY_SHARPE / (positive + _HALF_QUALITY_SHARPE)
    kept = np.asarray(pnl) - _DRAWDOWN_WEIGHT * np.asarray(drawdown)
    return np.asarray(np.maximum(kept, 0.0) * quality, float)


def normalised(ratio: ArrayLike) -> Floats:
    """Return the score for r = C/C_ref."""
    r = np.asarray(ratio, float)
    return np.asarray(np.where(r <= 1, REFERENCE_SCORE * r, np.minimum(100.0, 60 + 20 * r)), float)


def resampled(equity: Floats, seed: bytes) -> Floats:
    """Return C for each stationary-bootstrap resample of a day. One seed pairs all its curves.

    The day is resampled in stretches. Profit and Sharpe ratio are those of the resample. A resample
    has no order in time, so the drawdown is kept at the day's own.
    """
    changes = np.diff(equity, prepend=0.0)
    stretches = min(_STRETCHES, len(changes))
    ends = np.arange(1, stretches + 1) * len(changes) // stretches - 1
    running = np.stack([changes, changes * changes, np.ones_like(changes)]).cumsum(axis=1)
    totals = np.diff(running[:, ends], prepend=0.0)
    pnl, squares, ticks = Bootstrap(_RESAMPLES, _MEAN_BLOCK, seed).means(totals) * stretches
    sharpe = _sharpe(pnl, np.maximum(squares - pnl * pnl / ticks, 0.0), ticks)
    return combined(pnl, _falls(equity).max(), sharpe)


def _falls(equity: Floats) -> Floats:
    return np.maximum.accumulate(np.maximum(equity, 0.0)) - equity


def _sharpe(pnl: ArrayLike, centred_squares: ArrayLike, ticks: ArrayLike) -> Floats:
    count = np.asarray(ticks, float)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(pnl / np.sqrt(count * centred_squares / np.maximum(count - 1, 1)))
