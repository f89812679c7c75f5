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
# Wichura's numerators and denominators, from the highest power down.
_MIDDLE = (
    (2509.0809287301226727, 5226.4952788528545610),
    (33430.575583588128105, 28729.085735721942674),
    (67265.770927008700853, 39307.895800092710610),
    (45921.953931549871457, 21213.794301586595867),
    (13731.693765509461125, 5394.1960214247511077),
    (1971.5909503065514427, 687.18700749205790830),
    (133.14166789178437745, 42.313330701600911252),
    (3.3871328727963666080, 1.0),
)
_TAIL = (
    (7.74545014278341407640e-4, 1.05075007164441684324e-9),
    (2.27238449892691845833e-2, 5.47593808499534494600e-4),
    (2.41780725177450611770e-1, 1.51986665636164571966e-2),
    (1.27045825245236838258, 1.48103976427480074590e-1),
    (3.64784832476320460504, 6.89767334985100004550e-1),
    (5.76949722146069140550, 1.67638483018380384940),
    (4.63033784615654529590, 2.05319162663775882187),
    (1.42343711074968357734, 1.0),
)
_LOCK = threading.Lock()  # mpmath changes its context's precision while it works


def ordered_sum(values: ArrayLike, axis: int = -1) -> Floats:
    """Add along an axis from first to last, so that a row's sum is the same alone as in a batch."""
    array = np.asarray(values, dtype=np.float64)
    if array.shape[axis] == 0:
        return np.asarray(array.sum(axis))
    if axis == 0 and len(array) < array[0].size:  # down long rows, `cumsum` is 40 times slower
        total: Floats = array[0].copy()
        for row in array[1:]:
            total += row
        return total
    last: Floats = array.cumsum(axis).take(-1, axis)
    return last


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


def quick_normal_cdf(z: float) -> float:
    """Return Φ(z) from the C library: far faster, and only for figures that are never signed."""
    return math.erfc(-z / math.sqrt(2)) / 2


@lru_cache(maxsize=4096)
def normal_quantile(p: float) -> float:
    """Return Φ⁻¹(p), for 0 < p < 1."""
    check_probability(p, "a probability")
    context = _context()
    with _LOCK, context.extraprec(-math.frexp(p)[1]):  # so that 2p − 1 keeps every bit of p
        return float(context.sqrt(2) * context.erfinv(2 * context.mpf(float(p)) - 1))


def normal_quantiles(p: Floats) -> Floats:
    """Return Φ⁻¹ of many probabilities from 1e-10 to a half, to about 15 digits.

    Source: Wichura, "Algorithm AS 241: The Percentage Points of the Normal Distribution" (1988).
    """
    q = p - 0.5
    found = q * _rational(_MIDDLE, 0.180625 - q * q)
    tail = q < -0.425
    found[tail] = -_rational(_TAIL, np.sqrt([-series_log(each) for each in p[tail].tolist()]) - 1.6)
    return found


def _rational(coefficients: tuple[tuple[float, float], ...], x: Floats) -> Floats:
    top = bottom = np.zeros_like(x)
    for above, below in coefficients:
        top, bottom = top * x + above, bottom * x + below
    return top / bottom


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
