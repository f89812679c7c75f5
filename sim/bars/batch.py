"""The shapes in which the simulator works: symbols × runs, or for a lone run just symbols.

A call to numpy costs as much as the arithmetic on hundreds of numbers. Without its axis, a lone
run's cash and equity are scalars, and the same formulas take under half the time.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.sim.bars.state import State, total

_FEW_SYMBOLS = 12  # which Python adds faster than numpy
_accumulate = np.add.accumulate


@dataclass(frozen=True, slots=True)
class Batch:
    inner: Callable[[Any], Any]  # from an array whose last axis is the runs
    outer: Callable[[Any], NDArray[Any]]  # and back
    by_run: Callable[[Any], Any]  # likewise, for one value a run
    orders: Callable[[Any], Any]  # a copy of targets, runs × symbols
    inner_state: Callable[[State], State]
    outer_state: Callable[[State], State]
    shared: Callable[[Any], Any]  # bars × symbols, so that a row broadcasts over the runs
    total: Callable[[Any], Any]  # over symbols, from first to last
    # These take a value for each run.
    maximum: Callable[[Any, float], Any]
    any: Callable[[Any], Any]
    least: Callable[[Any], float]
    largest: Callable[[Any], float]  # NaN if any is


def batch_of(runs: int, symbols: int) -> Batch:
    if runs > 1:
        return _MANY
    return _LONE if symbols > _FEW_SYMBOLS else replace(_LONE, total=_add_few)


def _same(value: Any) -> Any:
    return value


def _without_runs(values: Any) -> Any:
    return values.item() if values.ndim == 1 else values[..., 0]


def _with_runs(values: Any) -> Any:
    return np.asarray(values)[..., None]


def _add(values: Any) -> Any:
    return _accumulate(values).item(-1)


def _add_few(values: Any) -> float:
    added = -0.0  # which alone changes no first term; and `sum` would compensate for rounding
    for value in values.tolist():
        added += value
    return added


def _larger(one: float, other: float) -> float:
    return other if other > one else one


_LONE = Batch(
    inner=_without_runs,
    outer=lambda values: values[..., None],
    by_run=lambda value: np.array((value,)),
    orders=lambda targets: targets[0].astype(np.float64),
    inner_state=lambda state: state.map(_without_runs),
    outer_state=lambda state: state.map(_with_runs),
    shared=_same,
    total=_add,
    maximum=_larger,
    any=bool,
    least=float,
    largest=float,
)
_MANY = Batch(
    inner=_same,
    outer=_same,
    by_run=_same,
    orders=lambda targets: targets.T.astype(np.float64, "C"),
    inner_state=_same,
    outer_state=_same,
    shared=_with_runs,
    total=total,
    maximum=np.maximum,
    any=np.count_nonzero,
    least=lambda values: values.item(values.argmin()),
    largest=lambda values: values.item(values.argmax()),
)
