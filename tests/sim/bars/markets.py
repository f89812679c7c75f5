"""Tiny markets, and a short way to trade them."""

import numpy as np

from arena.sim.bars import Costs, Risk, Tape, Venue, simulate
from arena.sim.market import Market

NAN = HOLD = np.nan


def market_of(close, hours=24, **grids):
    """Each grid is given as one list for each symbol, and the symbols are A, B and so on."""
    close = np.array(close, float).T
    times = np.datetime64("2024-01-01", "us") + np.arange(len(close)) * np.timedelta64(hours, "h")
    others = {name: np.array(grid, float).T for name, grid in grids.items() if grid is not None}
    return Market(times, tuple("ABCDEFGH"[: close.shape[1]]), close, **others)


def play(market, decisions, costs=None, risk=None, seeds=1, method=2, **terms):
    """Give every seed the same decisions, and hold once they run out."""
    targets = np.full((len(market.times) - 1, seeds, len(market.symbols)), HOLD)
    targets[: len(decisions)] = np.array(decisions, float)[:, None]
    venue = Venue(Tape.of(market, method), costs or Costs(), risk or Risk(), **terms)
    return simulate(venue, targets, seeds)


def equity_of(history):
    return np.cumprod(1 + history.returns[:, 0])
