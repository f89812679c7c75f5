"""Scores of one round's forecasts of many symbols' returns. The same bits on every machine.

With r(v) = (average rank − ½)/n, g = Φ⁻¹(r), s(v) = sign(v)·|v|^1.5 and y = r(returns) − ½:

    spearman      the correlation of r(prediction) with y
    corr          that of s(g(prediction)) with s(y)
    contribution  the mean of 4·y·p, for p = g(prediction) less its projection on g(the mean g)

The last two are Numerai's CORR and MMC, with ranks where Numerai bins its targets. The ranked
probability score and the information ratio are those of the M6 competition.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.stats.arrays import Floats
from arena.stats.exact import folded_sum, normal_quantiles, ordered_sum, series_log
from arena.stats.summary import moments

CLASSES = 5

Ranks = NDArray[np.intp]
"""Twice the average rank, counted from 0: so whole numbers, from 0 to 2·(n − 1)."""

_CACHED_CELLS = 1 << 15
_GRAIN = float(1 << 36)  # g in such steps adds up exactly, in whatever order entries come
_WIPED_OUT = 1e-12


class RankScores(NamedTuple):
    """One value for each entry. A constant prediction scores 0."""

    spearman: Floats
    corr: Floats
    contribution: Floats  # NaN unless the field has two members


def ranks(rows: Floats) -> Ranks:
    """Rank each row. NaN takes the place of the median of the others."""
    missing = np.isnan(rows)
    if not missing.any():
        return _ranks(rows)
    given = rows.shape[1] - np.count_nonzero(missing, axis=1, keepdims=True)
    return _ranks(np.where(missing, given - 1, _ranks(np.where(missing, np.inf, rows))))


def rank_scores(
    predictions: Floats, returns: Floats, field: NDArray[np.bool_] | None = None
) -> RankScores:
    """Score entries × symbols. `field` marks those whose mean a contribution adds to."""
    entries, symbols = predictions.shape
    field = np.ones(entries, bool) if field is None else field
    gaussian, powered = _tables(symbols)
    target = _ranks(returns[None])[0] - (symbols - 1.0)
    tails = _centred(_signed_power(target / (2 * symbols)))
    grains, consensus = np.rint(gaussian * _GRAIN).astype(np.int64), np.zeros(symbols, np.int64)
    ranked = np.empty(predictions.shape, np.intp)
    scores = RankScores(np.empty(entries), np.empty(entries), np.full(entries, np.nan))
    for part in _parts(entries, symbols):
        own = ranked[part] = ranks(predictions[part])
        scores.spearman[part] = _cosines(own - (symbols - 1.0), target)
        scores.corr[part] = _cosines(_centred(powered.take(own)), tails)
        consensus += grains.take(own[field[part]]).sum(0)
    if np.count_nonzero(field) > 1:
        # Taking the projection off the target gives the same products, and is done only once.
        meta, y = gaussian.take(_ranks(consensus[None])[0]), 2 * target / symbols
        if size := folded_sum(meta * meta):
            y -= meta * (folded_sum(meta * y) / size)
        for part in _parts(entries, symbols):
            scores.contribution[part] = folded_sum(gaussian.take(ranked[part]) * y) / symbols + 0.0
    return scores


def ranked_probability_scores(probabilities: Floats, returns: Floats) -> Floats:
    """Score entries × classes × symbols, lowest class first. Lower is better.

    Symbols that tie share their places, and a place that a border cuts is shared by both classes.
    """
    symbols, ordered = len(returns), np.sort(returns)
    below, through = (np.searchsorted(ordered, returns, side) for side in ("left", "right"))
    borders = np.arange(1, CLASSES + 1)[:, None] * symbols / CLASSES
    outcome = np.clip((borders - below) / (through - below), 0, 1)
    errors = probabilities.cumsum(1) - outcome
    return folded_sum(ordered_sum(errors * errors, axis=1)) / (CLASSES * symbols)


def information_ratio(weights: Floats, moves: Floats) -> float:
    """Return Σ ln(1 + r) over their deviation, for constant weights on days × symbols of returns.

    It is NaN where they do not vary.
    """
    growth = np.maximum(1 + folded_sum(moves * weights), _WIPED_OUT)
    logs = np.array([series_log(each) for each in growth.tolist()])
    deviation = moments(logs).deviation
    return float(ordered_sum(logs)) / deviation if deviation else np.nan


def _ranks(rows: Floats | NDArray[np.int64]) -> Ranks:
    """Equal values get equal ranks, so the order in which the sort leaves them does not matter."""
    count = rows.shape[1]
    order = np.argsort(rows, axis=1)
    order += np.arange(len(rows))[:, None] * count
    ordered = rows.take(order)
    changes = ordered[:, 1:] != ordered[:, :-1]
    doubled: Ranks = 2 * np.arange(count)
    if not changes.all():
        starts = np.flatnonzero(np.insert(changes, 0, True, axis=1))
        lengths = np.diff(starts, append=rows.size)
        doubled = np.repeat(2 * (starts % count) + lengths - 1, lengths).reshape(rows.shape)
    found = np.empty(rows.size, np.intp)
    found[order] = doubled
    return found.reshape(rows.shape)


@lru_cache(maxsize=16)
def _tables(symbols: int) -> tuple[Floats, Floats]:
    """Return g and s(g) of every rank. The upper half mirrors the lower, to the last bit."""
    lower = normal_quantiles(np.arange(1, symbols + 1) / (2 * symbols))
    gaussian = np.concatenate([lower, -lower[-2::-1]])
    return gaussian, _signed_power(gaussian)


def _signed_power(values: Floats) -> Floats:
    return values * np.sqrt(np.abs(values))


def _centred(rows: Floats) -> Floats:
    return np.asarray(rows - (folded_sum(rows) / rows.shape[-1])[..., None])


def _cosines(rows: Floats, target: Floats) -> Floats:
    sizes = np.sqrt(folded_sum(rows * rows) * folded_sum(target * target))
    return folded_sum(rows * target) / np.where(sizes > 0, sizes, np.inf) + 0.0


def _parts(entries: int, symbols: int) -> Iterator[slice]:
    step = max(1, _CACHED_CELLS // symbols)
    return (slice(first, first + step) for first in range(0, entries, step))
