"""Three kinds of doubt about a result. Each has its own remedy, so they are never added."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from arena.core.user_files import Source
from arena.scoring.series import check_order
from arena.sim.reading import DEFAULTS, ReadOptions, read_table
from arena.stats import moments
from arena.stats.arrays import Floats, as_series
from arena.tools import columns

_HEADERS = ("outcome", "outcomes", "hit", "hits")
_HITS = ("1", "1.0", "true", "yes")
_MISSES = ("0", "0.0", "false", "no")


@dataclass(frozen=True)
class Uncertainty:
    """Each is from 0 to 1, or None without its input."""

    aleatoric: float | None  # chance in the outcomes, which more data does not remove
    epistemic: float | None  # thin or disputed evidence; a lower bound
    distributional: float | None  # how unlike the reference the returns are
    notes: tuple[str, ...] = ()


def split_uncertainty(
    returns: ArrayLike,
    outcomes: ArrayLike | None = None,
    confidences: Sequence[ArrayLike] = (),
    reference: ArrayLike | None = None,
) -> Uncertainty:
    """`outcomes` are hits and misses. `confidences` are several judges' views of the same calls."""
    series = as_series(returns)
    return Uncertainty(
        None if outcomes is None else _aleatoric(as_series(outcomes, "outcomes")),
        _epistemic([as_series(each, "confidences") for each in confidences]),
        None if reference is None else _distributional(series, as_series(reference, "reference")),
    )


def split_uncertainty_files(
    returns: Source,
    outcomes: Source | None = None,
    confidences: Sequence[Source] = (),
    reference: Source | None = None,
    options: ReadOptions = DEFAULTS,
) -> Uncertainty:
    """Every column of numbers in a file of `confidences` is one judge's."""
    found, others = columns.read_series([returns], options), columns.every_column(options)
    usual = columns.read_series([reference], others) if reference else None
    judges = [
        each for path in confidences for each in columns.plain_series(read_table(path, others))
    ]
    check_order(judges)
    streams, notes = [each.values for each in judges], found.notes + (usual.notes if usual else ())
    if judges and all(each.times is not None for each in judges):
        rows, shared = columns.on_shared_bars(judges)
        streams, notes = list(rows), notes + shared
    result = split_uncertainty(
        found.only().values,
        _read_outcomes(outcomes, others) if outcomes else None,
        streams,
        usual.only().values if usual else None,
    )
    return replace(result, notes=notes)


def _read_outcomes(source: Source, options: ReadOptions) -> Floats:
    table = read_table(source, options)
    named = table.find(*_HEADERS)
    candidates = [table.names.index(named)] if named else columns.value_columns(table)
    if len(candidates) != 1:
        raise ValueError(f"{table.name}: head its column of hits and misses outcome")
    words = columns.words(table, candidates[0], _HEADERS, _HITS + _MISSES)
    if odd := next((word for word in words if word not in _HITS + _MISSES), None):
        raise ValueError(f"{table.name}: {odd!r} is not an outcome: write 1 or 0, or true or false")
    return np.array([word in _HITS for word in words], np.float64)


def _aleatoric(outcomes: Floats) -> float:
    if not np.isin(outcomes, (0, 1)).all():
        raise ValueError("an outcome is neither a hit nor a miss: give 1 or 0, or true or false")
    hits = float(outcomes.mean())
    return 4 * hits * (1 - hits)


def _epistemic(streams: Sequence[Floats]) -> float | None:
    if not streams:
        return None
    for stream in streams:
        if (outside := stream[(stream < 0) | (stream > 1)]).size:
            raise ValueError(f"a confidence is {outside[0]:g}: give it from 0 to 1, such as 0.7")
    calls = min(map(len, streams))
    disagreement = 4 * float(np.var([stream[:calls] for stream in streams], axis=0).mean())
    return 1 - (1 - disagreement) * calls / (calls + 1)


def _distributional(returns: Floats, reference: Floats) -> float:
    now, usual = moments(returns), moments(reference)
    if not usual.deviation:
        raise ValueError("the reference is constant, so it sets no scale: give returns that vary")
    shift = max(abs(now.mean - usual.mean), abs(now.deviation - usual.deviation)) / usual.deviation
    return shift / (1 + shift)
