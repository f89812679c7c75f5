"""Sums and special functions that give the same bits on every machine.

numpy orders a sum by the array's shape, and the C library's `erf` and `log` vary with the
processor. mpmath works in integers, so it does not.
"""

import math
import threading
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from arena.stats.arrays import Floats, check_probability

LN_2 = 0.6931471805599453
_ROOT_HALF = math.sqrt(0.5)
_FOLDED = 128
_BITS = 80
_LOCK = threading.Lock()  # mpmath changes its context's precision while it works


def ordered_sum(values: ArrayLike, axis: int = -1) -> Floats:
    """Add along an axis from first to last, so that a row's sum is the same alone as in a batch."""
    array = np.asarray(values, dtype=np.float64)
    if array.shape[axis] == 0:
        return np.asarray(array.sum(axis))
    total: Floats = array.cumsum(axis).take(-1, axis)
    return total


def folded_sum(rows: Floats) -> Floats:
    """Add up each row by folding it in half: a fixed order too, and faster on long rows."""
    while (length := rows.shape[-1]) > _FOLDED:
        half = length // 2
        folded = rows[..., :half] + rows[..., half : 2 * half]
        if length % 2:
            folded[..., 0] += rows[..., -1]
        rows = folded
    return ordered_sum(rows)


def ordered_mean(values: ArrayLike, axis: int = -1) -> Floats:
    """Return `ordered_sum` over the count."""
    array = np.asarray(values, dtype=np.float64)
    return ordered_sum(array, axis) / int(array.shape[axis])


def normal_cdf(z: float) -> float:
    """Return Φ(z)."""
    with _LOCK:
        return float(_context().ncdf(min(max(float(z), -40.0), 40.0)))  # 0 and 1 beyond


@lru_cache(maxsize=4096)
def normal_quantile(p: float) -> float:
    """Return Φ⁻¹(p), for 0 < p < 1."""
    check_probability(p, "a probability")
    context = _context()
    with _LOCK, context.extraprec(-math.frexp(p)[1]):  # so that 2p − 1 keeps every bit of p
        return float(context.sqrt(2) * context.erfinv(2 * context.mpf(float(p)) - 1))


@lru_cache(maxsize=4096)
def natural_log(x: float) -> float:
    """Return ln x, for x > 0."""
    with _LOCK:
        return float(_context().log(x))


@lru_cache(maxsize=4096)
def exp_less_one(x: float) -> float:
    """Return eˣ − 1, with every digit even where x is tiny."""
    with _LOCK:
        return float(_context().expm1(x))


def series_log(x: float) -> float:
    """Return ln x for x > 0, to within a few units of the last place and ten times as fast.

    It sums 2·atanh(u) = 2·(u + u³/3 + …) with u = (m − 1)/(m + 1), for x's mantissa m near 1.
    """
    mantissa, exponent = math.frexp(x)
    if mantissa < _ROOT_HALF:
        mantissa, exponent = 2 * mantissa, exponent - 1
    u = (mantissa - 1) / (mantissa + 1)
    square, total = u * u, 0.0
    for odd in range(21, 0, -2):
        total = total * square + 1 / odd
    return 2 * u * total + exponent * LN_2


@cache
def _context() -> Any:
    import mpmath

    context = mpmath.MPContext()
    context.prec = _BITS
    return context
