"""Echoes: single lags at which a series plainly repeats itself, however long they are.

Variance ratios see no further than a sixth of a series. A stretch that was pasted in twice, or an
average over bars a month apart, can lie beyond that. The same bits on every machine.
"""

import math

import numpy as np

from arena.stats.arrays import Floats
from arena.stats.exact import ordered_sum, series_log
from arena.stats.variance_ratios import horizons

_MARGIN = 0.6  # in standard errors, over the largest that chance gives among so many lags


def echoes_of_rows(rows: Floats) -> list[float]:
    """Return each row's 1 + 2·Σ (1 − k/n)·ρ_k, over the lags k at which ρ stands out from chance.

    ρ comes from the signs around the median, which neither outliers nor calm spells can sway.
    """
    bars = rows.shape[1]
    if not horizons(bars):
        return [1.0] * len(rows)
    lags = np.arange(1, bars * 3 // 4)
    medians = np.partition(rows, bars // 2)[:, bars // 2, None]
    size = _fast_size(bars + len(lags))
    spectra = np.fft.rfft(np.sign(rows - medians), size)
    # These are whole numbers, so rounding takes away whatever the processor added.
    agreements = np.rint(np.fft.irfft(spectra * spectra.conj(), size)[:, 1 : len(lags) + 1])
    least = (math.sqrt(2 * series_log(len(lags))) + _MARGIN) * np.sqrt(bars - lags)
    return [_factor(row, np.flatnonzero(row > least) + 1, bars) for row in agreements]


def _factor(agreements: Floats, lags: np.ndarray, bars: int) -> float:
    if not len(lags):
        return 1.0
    shares = agreements[lags - 1] / (bars - lags)
    # A short cycle that never fades, such as a weekday's, adds nothing to a long sum's variance.
    short = 2 * lags <= horizons(bars)[-1]
    if 2 * shares[short].max(initial=0) > shares.max() and 4 * lags[-1] > bars:
        return 1.0
    correlations = shares * (3 - shares * shares) / 2  # near sin(π·share/2), as for normal values
    return 1 + 2 * float(ordered_sum((1 - lags / bars) * correlations))


def _fast_size(least: int) -> int:
    """Round up to at most 16 times a power of two, which the FFT takes quickly."""
    step = 1 << max(least.bit_length() - 4, 0)
    return -(-least // step) * step
