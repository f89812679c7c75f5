"""Bootstrap tests and intervals for one series, or a pair. The same bits on every machine.

Pass `INDEPENDENT` as the bootstrap where observations have no order, such as an exam's cases.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from arena.stats.arrays import Floats, as_series, check_probability
from arena.stats.resampling import STATIONARY, Bootstrap
from arena.stats.summary import centre, moments

RESAMPLED_CELLS = 1 << 21  # how many values to give `resample` at once


@dataclass(frozen=True, slots=True)
class Interval:
    """An estimate and its percentile interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Resampled:
    """One series' resamples: how far each one's mean moved, and its sample deviation."""

    shifts: Floats
    deviations: Floats

    def studentised_p_value(self, sharpe: float) -> float:
        """Return how often a series with no mean shows this Sharpe ratio or more."""
        return float(p_value(self.shifts >= sharpe * self.deviations)) if sharpe > 0 else 1.0

    def sharpes(self, mean: float, min_deviation: float = 0.0) -> Floats:
        """Return each resample's Sharpe ratio, or 0 where it is constant."""
        deviations = np.maximum(self.deviations, min_deviation)
        return (mean + self.shifts) / np.where(deviations > 0, deviations, np.inf)


def resample(rows: Floats, bootstrap: Bootstrap = STATIONARY) -> list[Resampled]:
    """Resample each row of series × bars."""
    bars = rows.shape[1]
    _, centred = centre(rows)
    shifts, squares = np.split(bootstrap.means(np.vstack([centred, centred * centred])), 2)
    variances = squares - shifts * shifts
    variances[variances < 1e-9 * squares] = 0  # a constant resample, but for rounding
    return list(map(Resampled, shifts, np.sqrt(variances * (bars / max(bars - 1, 1)))))


@lru_cache(maxsize=256)
def widening(bars: int, bootstrap: Bootstrap = STATIONARY) -> float:
    """Return the factor that gives a short series' resampling errors their true size."""
    return 1 / math.sqrt(bootstrap.variance_kept(bars)) if bars > 1 else 1.0


def p_value(hits: ArrayLike) -> Floats:
    """Return (1 + hits)/(1 + resamples), along the last axis."""
    return np.asarray((1 + np.count_nonzero(hits, axis=-1)) / (1 + np.shape(hits)[-1]))


def percentile_interval(estimate: float, resampled: Floats, level: float) -> Interval:
    """Return the interval that leaves out equally many resamples on either side."""
    check_probability(level, "level")
    outside = math.floor((1 - level) / 2 * len(resampled) + 1e-9)
    ordered = np.sort(resampled)
    return Interval(estimate, float(ordered[outside]) + 0.0, float(ordered[-1 - outside]) + 0.0)


def bootstrap_p_value(
    values: ArrayLike, bootstrap: Bootstrap = STATIONARY, *, studentised: bool = False
) -> float:
    """Return the one-sided p-value of "the mean is 0 or less". It is 1 if the sample's is."""
    series = as_series(values, "values")
    shape = moments(series)
    (resampled,) = resample(series[None], bootstrap)
    if studentised:
        return resampled.studentised_p_value(shape.sharpe)
    testable = shape.mean > 0 and shape.observations > 1
    return float(p_value(resampled.shifts >= shape.mean)) if testable else 1.0


def mean_interval(
    values: ArrayLike, level: float = 0.95, bootstrap: Bootstrap = STATIONARY
) -> Interval:
    """Return the mean and its interval."""
    (mean,), centred = centre(as_series(values, "values")[None])
    return percentile_interval(float(mean), mean + bootstrap.means(centred)[0], level)


def paired_interval(
    first: ArrayLike, second: ArrayLike, level: float = 0.95, bootstrap: Bootstrap = STATIONARY
) -> Interval:
    """Return the mean of first − second, observation by observation, and its interval."""
    left, right = as_series(first, "first"), as_series(second, "second")
    if len(left) != len(right):
        raise ValueError(f"paired series need one length, not {len(left)} and {len(right)}")
    return mean_interval(left - right, level, bootstrap)


def sharpe_interval(
    returns: ArrayLike, level: float = 0.95, bootstrap: Bootstrap = STATIONARY
) -> Interval:
    """Return the Sharpe ratio per period and its interval."""
    series = as_series(returns)
    shape = moments(series)
    if not shape.deviation:
        return Interval(0.0, 0.0, 0.0)
    (resampled,) = resample(series[None], bootstrap)
    return percentile_interval(shape.sharpe, resampled.sharpes(shape.mean), level)
