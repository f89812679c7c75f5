"""Runs known decisions through the simulator, and keeps what happened on each bar."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arena.sim.bars.risk import UNPAID_SHORT, Codes
from arena.sim.bars.simulator import Simulator
from arena.sim.bars.state import RUIN, Floats, total
from arena.sim.bars.venue import Venue

DUST = 1e-9  # of equity: a smaller fill is rounding, not an order


@dataclass(frozen=True)
class History:
    """Each array is bars × runs, with one row for the bar after each decision."""

    returns: Floats
    net_exposure: Floats  # carried through the bar
    gross_exposure: Floats
    turnover: Floats  # value traded, over the equity before the bar
    orders: NDArray[np.int32]
    violations: Codes


def simulate(venue: Venue, targets: Floats, seeds: int = 1, bar: int = 0) -> History:
    """Play target weights, decisions × runs × symbols, of which the first is made on `bar`.

    Each entry has `seeds` runs side by side. NaN holds, as in `Simulator.step`.
    """
    bars, runs, _ = targets.shape
    return play(Simulator(venue, seeds, runs // seeds, bar), targets, bars)


def play(simulator: Simulator, targets: Iterable[Floats], bars: int) -> History:
    """Step a simulator through `bars` decisions, which need not all be in memory at once."""
    bar, runs = simulator.state.bar, len(simulator.state.equity)
    returns, traded = np.empty((2, bars, runs))
    equity, cash, gross = np.empty((3, bars + 1, runs))
    state = simulator.state
    equity[0], cash[0], gross[0] = state.equity, state.cash, state.gross
    orders, violations = np.empty((bars, runs), np.int32), np.empty((bars, runs), np.int8)
    for row, decision in enumerate(targets):
        returns[row], fills, violations[row] = simulator.step(decision)
        state = simulator.state
        traded[row] = total(fills)
        np.add.reduce(fills > DUST * equity[row], dtype=np.int32, out=orders[row])
        equity[row + 1], cash[row + 1], gross[row + 1] = state.equity, state.cash, state.gross

    base = np.maximum(equity, RUIN)
    has_opens = simulator.tape.has_opens[bar + 1 : bar + 1 + bars, None]

    def carried(at_close: Floats) -> Floats:
        """A fill at the open splits the bar between the old position and the new."""
        before, after = at_close[:-1], at_close[1:]
        return np.where(has_opens, (before + after) / 2, before)

    if simulator.tape.dividends_unknown:
        short = gross - (equity - cash) > DUST * base
        violations[short[:-1] & (violations == 0)] = UNPAID_SHORT
    net = carried((equity - cash) / base)
    return History(returns, net, carried(gross / base), traded / base[:-1], orders, violations)
