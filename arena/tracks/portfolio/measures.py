"""Formulas that judge a portfolio or a chain of stages. Each gives a score from 0 to 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arena.stats import ordered_mean, ordered_sum
from arena.stats.arrays import Floats
from arena.tracks.portfolio.rules import RISKY, SAFE, Profile


class Diversity(NamedTuple):
    intra: float  # how little the members of its classes move together
    hedge: float  # how little its classes do
    spread: float  # how evenly it holds them

    @property
    def score(self) -> float:
        return (self.intra + self.hedge * self.spread) / 2


def clip(value: float | Floats) -> float:
    return min(max(float(value), 0.0), 1.0)


def ceps(scores: Sequence[float], propagation_weight: float) -> float:
    """Return the cross-stage error propagation score: the mean, less a share of each fall."""
    falls = np.maximum(-np.diff(scores), 0)
    return clip(ordered_mean(scores) - propagation_weight * ordered_sum(falls))


def class_correlations(correlation: Floats, classes: Sequence[str]) -> Floats:
    """Return the mean correlation over distinct pairs, for classes in their order of appearance."""
    totals = _by_class(_by_class(correlation, classes).T, classes)
    sizes = _by_class(np.ones(len(classes)), classes)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    return np.asarray((totals - np.diag(sizes)) / np.maximum(pairs, 1))


def diversity(weights: Floats, correlation: Floats, classes: Sequence[str]) -> Diversity:
    """Return the two-layer correlation score's parts.

    With W a class's weight, K the number of classes and ρ a mean correlation:

        intra  = 1 − Σ W · max(ρ within it, 0)
        hedge  = (1 − ρ between classes, weighted by both W) ÷ 2, or 0 with one class held
        spread = (1 − Σ W²) ÷ (1 − 1/K)
    """
    held, means = _by_class(weights, classes), class_correlations(correlation, classes)
    across = (np.outer(held, held) * (1 - np.eye(len(held)))).ravel()
    mixed = float(ordered_sum(across))
    return Diversity(
        1 - float(ordered_sum(held * np.maximum(means.diagonal(), 0))),
        (1 - float(ordered_sum(across * means.ravel())) / mixed) / 2 if mixed else 0.0,
        (1 - float(ordered_sum(held * held))) / (1 - 1 / len(held)) if len(held) > 1 else 0.0,
    )


def alignment(weights: Floats, classes: Sequence[str], var: float, profile: Profile) -> float:
    """Return how well a portfolio keeps to an investor's three limits."""
    risky, safe = (ordered_sum(weights[np.isin(classes, group)]) for group in (RISKY, SAFE))
    kept = (2 - risky / profile.max_risky, safe / profile.min_safe, 2 - var / profile.var_limit)
    return float(ordered_mean([clip(each) for each in kept]))


def _by_class(values: Floats, classes: Sequence[str]) -> Floats:
    names = np.array(classes)
    return np.array([ordered_sum(values[names == name], 0) for name in dict.fromkeys(classes)])
