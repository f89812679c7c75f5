"""How much a constant bet on a series would have grown: a test of its mean that respects its tail.

    G = 2 · max over λ ≥ 0 of Σ ln(1 + λ·x),  with λ·(the worst loss) ≤ `max_stake`

Without the cap this is the empirical likelihood ratio of a mean of 0. It is the squared t statistic
for normal values, and smaller where losses are rare and large. The same bits on every machine.
"""

import math

import numpy as np

from arena.stats.arrays import Floats
from arena.stats.exact import LN_2, folded_sum, series_log

_NEWTON_STEPS = 3  # stopping short of the best bet can only lower G
_FACTORS = 512  # so many mantissas, each at least a half, cannot underflow


def max_stake(bars: int) -> float:
    """Return the share of its wealth that the bet may lose on the worst bar: 0.35 to 0.7.

    The cap allows for a worse loss that has not come yet, which a long series is less likely to
    hide. Left at 0.35, it would cost ten years of fat-tailed skill a third of their power.
    """
    return min(max(math.sqrt(bars) / 72, 0.35), 0.7)


def growth_of_rows(rows: Floats) -> list[float]:
    """Return each row's G, which is 0 for a row that loses.

    The worst loss is taken as at least the root mean square, so a row with none has a finite G.
    """
    rows = np.ldexp(rows, -np.frexp(np.abs(rows).max(1, keepdims=True))[1])  # G has no scale
    totals, squares = folded_sum(rows), folded_sum(rows * rows)
    worst = np.maximum(-rows.min(1), np.sqrt(squares / rows.shape[1]))
    most = _ratio(np.full(len(rows), max_stake(rows.shape[1])), worst)
    bets = np.clip(_ratio(totals, squares), 0, most)
    for _ in range(_NEWTON_STEPS):
        slopes = rows / (1 + bets[:, None] * rows)
        bets = np.clip(bets + _ratio(folded_sum(slopes), folded_sum(slopes * slopes)), 0, most)
    return [2 * max(0.0, log) for log in _log_of_products(1 + bets[:, None] * rows)]


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.inf)


def _log_of_products(factors: Floats) -> list[float]:
    """Return each row's Σ ln with one logarithm, multiplying in order with exponents kept apart."""
    exponents = np.zeros(len(factors), np.int64)
    while factors.shape[1] > 1:
        mantissas, powers = np.frexp(factors)
        exponents += powers.sum(1)
        starts = range(0, factors.shape[1], _FACTORS)
        factors = np.stack([mantissas[:, i : i + _FACTORS].cumprod(1)[:, -1] for i in starts], 1)
    mantissas, powers = np.frexp(factors[:, 0])
    pairs = zip(mantissas.tolist(), (exponents + powers).tolist(), strict=True)
    return [series_log(mantissa) + exponent * LN_2 for mantissa, exponent in pairs]
