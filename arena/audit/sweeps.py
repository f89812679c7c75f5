"""Searches with no skill whose variants are alike, judged at their effective trials."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.random import Generator

from arena.audit import nulls
from arena.audit.markets import DEVIATION
from arena.audit.verdicts import ENTRIES, Verdicts, could_pass, deflation_passed
from arena.stats.arrays import Floats
from arena.stats.trials import effective_trials

Sweep = Callable[[Generator, int], Floats]
"""Draws variants × so many bars."""

_LONGEST_AVERAGE = 200


def alike(
    random: Generator,
    bars: int,
    correlation: float,
    families: int = 1,
    null: nulls.Null = nulls.normal,
) -> Floats:
    shared = null(random, (families, bars))[np.arange(ENTRIES) % families]
    own = null(random, (ENTRIES, bars))
    return math.sqrt(correlation) * shared + math.sqrt(1 - correlation) * own


def crossovers(random: Generator, bars: int) -> Floats:
    """Long or short a fat-tailed random walk, as a fast average is above a slow one or below."""
    changes = nulls.student(random, (1, _LONGEST_AVERAGE + bars))[0]
    totals = np.concatenate([[0], changes.cumsum().cumsum()])
    known = np.arange(_LONGEST_AVERAGE, len(changes))  # prices, before each bar that is traded

    def averages(lengths: range) -> Floats:
        return np.array([(totals[known] - totals[known - n]) / n for n in lengths])

    fast, slow = averages(range(2, 22, 4)), averages(range(38, _LONGEST_AVERAGE + 1, 18))
    return np.asarray(np.sign(fast[:, None] - slow).reshape(ENTRIES, bars) * changes[known])


SWEEPS: Mapping[str, Sweep] = {
    **{f"correlation {rho}": partial(alike, correlation=rho) for rho in (0.5, 0.9, 0.99)},
    "5 families at 0.95": partial(alike, correlation=0.95, families=5),
    "0.9, skew -2": partial(alike, correlation=0.9, null=partial(nulls.gamma, skew=-2)),
    "0.9, AR(1) 0.5": partial(
        alike, correlation=0.9, null=partial(nulls.autoregressive, memory=0.5)
    ),
    "0.9, drifting mean 0.95": partial(
        alike, correlation=0.9, null=partial(nulls.drifting, memory=0.95)
    ),
    "moving averages": crossovers,
}


def checked(random: Generator, records: int, bars: int, sweep: Sweep) -> Verdicts:
    """Judge sweeps as `check` does when it is given no count. It has the one gate."""
    passed = np.zeros((records // ENTRIES, ENTRIES), dtype=bool)
    for verdicts in passed:
        edges = sweep(random, bars) * DEVIATION
        if len(could_pass(edges, trials=1)):  # counting the trials takes longest
            verdicts[:] = deflation_passed(edges, effective_trials(list(edges)))
    return np.tile(passed.ravel(), (2, 1))
