"""Variance ratios: the variance of b bars' sum, over that of b independent bars.

They are above 1 for a series that is smoothed or trends. The same bits on every machine.

Source: Lo and MacKinlay, "Stock Market Prices Do Not Follow Random Walks" (1988), with overlapping
sums and their correction for bias.
"""

import numpy as np

from arena.stats.arrays import Floats
from arena.stats.exact import folded_sum

MIN_SPANS = 6  # of the longest horizon, in a series


def horizons(bars: int) -> list[int]:
    """Return 2, 4, 8 … up to a sixth of the bars."""
    return [1 << power for power in range(1, (bars // MIN_SPANS).bit_length())]


def freedom(horizon: int, bars: int) -> float:
    """Return ν, such that the ratio of independent bars has the variance 2/ν."""
    return 3 * horizon * bars / ((2 * horizon - 1) * (horizon - 1))


def variances_by_horizon(rows: Floats) -> Floats:
    """Return series × horizons of variances per bar, with that of single bars first."""
    bars = rows.shape[1]
    sums = rows - (folded_sum(rows) / bars)[:, None]
    variances = [folded_sum(sums * sums) / max(bars - 1, 1)]
    for horizon in horizons(bars):
        sums = sums[:, horizon // 2 :] + sums[:, : -horizon // 2]
        count = horizon * (bars - horizon + 1) * (1 - horizon / bars)
        variances.append(folded_sum(sums * sums) / count)
    return np.stack(variances, 1)


def variance_ratios_of_rows(rows: Floats) -> list[tuple[float, ...]]:
    """Return each row's ratio at each of `horizons`. A constant row has zeros."""
    variances = variances_by_horizon(rows)
    single = np.where(variances[:, :1] > 0, variances[:, :1], np.inf)
    return list(map(tuple, (variances[:, 1:] / single).tolist()))
