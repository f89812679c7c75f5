"""What a simulator knows between two bars.

Inside the simulator, arrays are symbols × runs, so that a sum over symbols adds whole rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.sim.arrays import Floats

Flags = NDArray[np.bool_]

RUIN = 1e-12
"""A run whose equity falls to this has lost everything."""
DUST = 1e-9
"""Of equity: a smaller fill or position is rounding."""


def total(values: Floats, axis: int = 0) -> Floats:
    """Sum over symbols from first to last, so that a run's bits do not depend on its batch.

    numpy adds in that order along a slow axis. With a lone run, symbols are the fast axis, where
    it would add pairwise.
    """
    if values.ndim == 1 or values.shape[-1] == 1:
        return np.add.accumulate(values, axis).take(-1, axis)  # type: ignore[no-any-return]
    return np.add.reduce(np.ascontiguousarray(values), axis)  # type: ignore[no-any-return]


@dataclass(slots=True, eq=False)
class State:
    """Every run's account at the close of `bar`, in units of the starting capital.

    A step builds a new state and never changes an old one, so keeping a reference saves it.
    """

    bar: int
    cash: Floats
    units: Floats  # shares held
    values: Floats  # what they are worth
    gross: Floats  # Σ |values|
    equity: Floats
    peak: Floats  # the highest equity so far, where there is a drawdown halt
    delayed: tuple[Floats, ...]  # orders on their way to the market, oldest first
    working: Floats | None  # orders not yet filled in full, NaN elsewhere; None if there are none
    stopped: Flags | None  # runs that are closed for good; None if there are none

    @classmethod
    def all_cash(cls, bar: int, symbols: int, runs: int, delay: int) -> "State":
        nothing, one = np.zeros((symbols, runs)), np.ones(runs)
        delayed = (np.full((symbols, runs), np.nan),) * delay
        return cls(bar, one, nothing, nothing, np.zeros(runs), one, one, delayed, None, None)

    @property
    def weights(self) -> Floats:
        """Each position as a share of equity, runs × symbols."""
        return self.held().T

    @property
    def shares(self) -> Floats:
        """Shares held, runs × symbols."""
        return self.units.T

    def map(self, change: Callable[[Any], Any]) -> "State":
        """Return the state with each of its arrays changed."""
        always = (self.cash, self.units, self.values, self.gross, self.equity, self.peak)
        cash, units, values, gross, equity, peak = map(change, always)
        working = None if self.working is None else change(self.working)
        stopped = None if self.stopped is None else change(self.stopped)
        delayed = tuple(map(change, self.delayed))
        return State(self.bar, cash, units, values, gross, equity, peak, delayed, working, stopped)

    def held(self) -> Floats:
        """Return the weights, symbols first."""
        equity = self.equity if self.stopped is None else np.maximum(self.equity, RUIN)
        return self.values / equity

    def intended(self) -> Floats:
        """Return the weights that will be held once every outstanding order has filled."""
        weights = self.held()
        for orders in (self.working, *self.delayed):
            if orders is not None:
                weights = overlay(weights, orders)
        return weights


def bars_with(grid: NDArray[Any]) -> list[bool]:
    """Say, for each row of bars × symbols, whether it has anything but zeros."""
    return np.logical_or.reduce(grid, axis=1).tolist()  # type: ignore[no-any-return]


def overlay(older: Floats, newer: Floats) -> Floats:
    """Return `newer`, with `older` wherever it names no weight."""
    return np.where(np.isnan(newer), older, newer)
