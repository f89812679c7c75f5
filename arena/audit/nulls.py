"""Ways to have no skill. Each draws records × bars with a mean of 0, and a deviation near 1."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.random import Generator

from arena.stats.arrays import Floats

Shape = tuple[int, int]
Null = Callable[[Generator, Shape], Floats]

_LOGNORMAL_SIGMA = 0.98886  # gives a skew of 6
_MOST_DOUBLINGS = 4


def normal(random: Generator, shape: Shape) -> Floats:
    return random.standard_normal(shape)


def student(random: Generator, shape: Shape) -> Floats:
    return random.standard_t(3, shape) / math.sqrt(3)


def garch(random: Generator, shape: Shape) -> Floats:
    """GJR-GARCH(1, 1) as fitted to share indices: a fall raises volatility more than a rise."""
    shocks, variance = normal(random, shape[::-1]), np.ones(shape[0])
    for shock in shocks:
        shock *= np.sqrt(variance)
        variance = 0.02 + np.where(shock < 0, 0.16, 0.02) * shock * shock + 0.89 * variance
    return np.ascontiguousarray(shocks.T)


def autoregressive(random: Generator, shape: Shape, memory: float) -> Floats:
    from scipy.signal import lfilter

    news = normal(random, shape)
    news[:, 1:] *= math.sqrt(1 - memory * memory)
    return np.asarray(lfilter([1], [1, -memory], news))


def smoothed(random: Generator, shape: Shape, draws: int, lag: int) -> Floats:
    """The mean of so many draws, which lie `lag` bars apart."""
    records, bars = shape
    noise = normal(random, (records, bars + (draws - 1) * lag))
    return np.asarray(sum(noise[:, n * lag :][:, :bars] for n in range(draws)) / math.sqrt(draws))


def drifting(random: Generator, shape: Shape, memory: float) -> Floats:
    """Noise around a wandering mean, which doubles the variance of a long sum."""
    share = (1 - memory) / (2 * memory)
    mean = math.sqrt(share) * autoregressive(random, shape, memory)
    return mean + math.sqrt(1 - share) * normal(random, shape)


def sizes_once_ahead(noise: Floats, lead: float, size: float) -> Floats:
    """Return 1 for each bar, and `size` from the one after the t statistic first reaches `lead`."""
    if size == 1:
        return np.ones_like(noise)
    ahead = noise.cumsum(1) > lead * np.sqrt((noise * noise).cumsum(1))
    first = np.where(ahead.any(1), ahead.argmax(1), noise.shape[1])
    return np.where(np.arange(noise.shape[1]) > first[:, None], size, 1.0)


def stopping(random: Generator, shape: Shape) -> Floats:
    noise = normal(random, shape)
    return noise * sizes_once_ahead(noise, lead=4, size=0)


def pasted_twice(random: Generator, shape: Shape) -> Floats:
    return np.tile(normal(random, (shape[0], math.ceil(shape[1] / 2))), 2)[:, : shape[1]]


def doubling(random: Generator, shape: Shape) -> Floats:
    """Double the stake after each loss, up to 16 times the first, and start again after a gain."""
    noise, bars = normal(random, shape), np.arange(shape[1])
    losses = bars - np.maximum.accumulate(np.where(noise > 0, bars, -1), axis=1)
    noise[:, 1:] = np.ldexp(noise[:, 1:], np.minimum(losses[:, :-1], _MOST_DOUBLINGS))
    return noise / math.sqrt(23.5)


def gamma(random: Generator, shape: Shape, skew: float) -> Floats:
    order = 4 / skew**2
    return (random.gamma(order, size=shape) - order) / math.copysign(math.sqrt(order), skew)


def lognormal(random: Generator, shape: Shape) -> Floats:
    mean = math.exp(_LOGNORMAL_SIGMA**2 / 2)
    losses = random.lognormal(0, _LOGNORMAL_SIGMA, shape)
    return (1 - losses / mean) / math.sqrt(mean * mean - 1)


NULLS: Mapping[str, Null] = {
    "normal": normal,
    "Student t3": student,
    "GARCH with leverage": garch,
    **{f"AR(1) {rho}": partial(autoregressive, memory=rho) for rho in (0.2, 0.5, 0.9)},
    "mean of 5 at lag 1": partial(smoothed, draws=5, lag=1),
    "mean of 5 at lag 2": partial(smoothed, draws=5, lag=2),
    "mean of 3 at lag 5": partial(smoothed, draws=3, lag=5),
    **{f"drifting mean {rho}": partial(drifting, memory=rho) for rho in (0.9, 0.95)},
    "stops once ahead": stopping,
    "doubles after losses": doubling,
    "skew -2, gamma": partial(gamma, skew=-2),
    "skew -6, gamma": partial(gamma, skew=-6),
    "skew -6, lognormal": lognormal,
    "mean of 3 at lag 21": partial(smoothed, draws=3, lag=21),
    "one stretch, twice": pasted_twice,
    "skew +6, gamma": partial(gamma, skew=6),
}
