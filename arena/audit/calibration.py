"""How often the gates certify luck, and how often they find skill, by simulation."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from arena.audit.attack_parts import YEAR, outcome
from arena.audit.simulated import score_field
from arena.scoring.deflation import CONFIDENCE, deflate_each
from arena.scoring.field import Competitor, Field
from arena.stats import normal_quantile
from arena.stats.arrays import Floats

ENTRIES = 50
NULL_BARS = (126, 189, 252, 756)
POWER_BARS = (252, 756, 2520)
SHARPES = (1, 2, 3)
DEVIATION = 0.10 / math.sqrt(YEAR)
GOAL = 0.05
_FIELDS_AT_ONCE = 40
_LOGNORMAL_SIGMA = 0.98886  # gives a skew of 6

Shape = tuple[int, int]


@dataclass(frozen=True)
class Rate:
    """The share of fields, or for power of entries, in which one was certified."""

    returns: str
    bars: int
    certified: float  # by all five gates
    deflation_alone: float  # as in `check`; no board can certify more


@dataclass(frozen=True)
class Calibration:
    fields: int
    entries: int
    false_certification: list[Rate]
    power: list[Rate]


def _autoregressive(noise: Floats, rho: float) -> Floats:
    noise[:, 1:] *= math.sqrt(1 - rho * rho)
    for bar in range(1, noise.shape[1]):
        noise[:, bar] += rho * noise[:, bar - 1]
    return noise


def _smoothed(random: Generator, shape: Shape, step: int) -> Floats:
    """Average five bars that lie `step` apart."""
    records, bars = shape
    noise = random.normal(size=(records, bars + 4 * step))
    return np.asarray(sum(noise[:, lag * step :][:, :bars] for lag in range(5)) / math.sqrt(5))


def _stopped_once_ahead(noise: Floats) -> Floats:
    """Stop as soon as the record, with the idle bars to come, would be over the bar."""
    sums, squares = noise.cumsum(1), (noise * noise).cumsum(1)
    ahead = sums > 4 * np.sqrt(squares)
    return np.asarray(noise * (ahead.cumsum(1) - ahead == 0))


def _reversed_gamma(random: Generator, shape: Shape, skew: float) -> Floats:
    order = 4 / skew**2
    return (order - random.gamma(order, size=shape)) / math.sqrt(order)


def _reversed_lognormal(random: Generator, shape: Shape) -> Floats:
    mean = math.exp(_LOGNORMAL_SIGMA**2 / 2)
    losses = random.lognormal(0, _LOGNORMAL_SIGMA, shape)
    return (1 - losses / mean) / math.sqrt(mean * mean - 1)


# Each has a mean of 0, and a deviation of 1 while it trades.
NULLS: Mapping[str, Callable[[Generator, Shape], Floats]] = {
    "normal": lambda random, shape: random.normal(size=shape),
    "Student t4": lambda random, shape: random.standard_t(4, shape) / math.sqrt(2),
    "AR(1) 0.5": lambda random, shape: _autoregressive(random.normal(size=shape), 0.5),
    "AR(1) 0.9": lambda random, shape: _autoregressive(random.normal(size=shape), 0.9),
    "smoothed": lambda random, shape: _smoothed(random, shape, 1),
    "stops once ahead": lambda random, shape: _stopped_once_ahead(random.normal(size=shape)),
    "skew -2, gamma": lambda random, shape: _reversed_gamma(random, shape, 2),
    "skew -6, lognormal": _reversed_lognormal,
    "skew -6, gamma": lambda random, shape: _reversed_gamma(random, shape, 6),
    "smoothed at even lags": lambda random, shape: _smoothed(random, shape, 2),
}


def calibrate(
    fields: int = 800, seed: int = 0, report: Callable[[int, int], None] = lambda done, total: None
) -> Calibration:
    """Simulate so many fields for each null and length, and as many entries for each skill."""
    nulls = [partial(false_certification, *cell) for cell in product(NULLS, NULL_BARS)]
    jobs = [*nulls, *(partial(power, *cell) for cell in product(SHARPES, POWER_BARS))]
    rates = []
    for number, measure in enumerate(jobs):
        rates.append(measure(fields, np.random.default_rng([seed, number])))
        report(number + 1, len(jobs))
    return Calibration(fields, ENTRIES, rates[: len(nulls)], rates[len(nulls) :])


def false_certification(null: str, bars: int, fields: int, random: Generator) -> Rate:
    """Return how often some entry is certified, among 50 with no skill."""
    passed = [
        _passed(NULLS[null](random, (count * ENTRIES, bars)) * DEVIATION)
        for count in _batches(fields, _FIELDS_AT_ONCE)
    ]
    return Rate(null, bars, *np.hstack(passed).reshape(2, fields, ENTRIES).any(2).mean(1).tolist())


def power(annual_sharpe: float, bars: int, entries: int, random: Generator) -> Rate:
    """Return how often an entry with this true Sharpe ratio is certified, as one of 50 trials."""
    passed = [
        _passed(random.normal(annual_sharpe / math.sqrt(YEAR), 1, (count, bars)) * DEVIATION)
        for count in _batches(entries, _FIELDS_AT_ONCE * ENTRIES // 4)
    ]
    return Rate(f"Sharpe {annual_sharpe}", bars, *np.hstack(passed).mean(1).tolist())


def _batches(total: int, size: int) -> Iterator[int]:
    return (min(size, total - start) for start in range(0, total, size))


def _passed(records: Floats) -> NDArray[np.bool_]:
    """Say of each record whether it passes every gate, and whether it passes deflation.

    No rival moves a verdict, so only the few with a high enough z need to be scored in full.
    """
    least = normal_quantile(CONFIDENCE) - 0.01
    hopeful = [
        index for index, each in enumerate(deflate_each(list(records), ENTRIES)) if each.z > least
    ]
    passed = np.zeros((2, len(records)), dtype=bool)
    for start in range(0, len(hopeful), ENTRIES):
        entrants = [
            Competitor(str(index), "entrant", ("w",), {"w": outcome(records[index])})
            for index in hopeful[start : start + ENTRIES]
        ]
        for row in score_field(Field(entrants, "sealed", ENTRIES)):
            passed[:, int(row["name"])] = row["eligible"], "deflation" not in row["failed_gates"]
    return passed
