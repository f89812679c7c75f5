"""Shocks laid over a market, to see how an entry behaves when things go wrong."""

from collections.abc import Callable, Mapping

import numpy as np

from arena.sim.market import Grid, Market
from arena.stats.draws import derive_seed, uniforms

CRASH = 0.3
WHIPSAW = 0.04
JUMP_CHANCE = 0.03
LARGEST_JUMP = 0.15

Scenario = Callable[[tuple[int, int], bytes], Grid]
"""From a shape, bars × symbols, and a seed, to the factor on each price."""


def _calm(shape: tuple[int, int], seed: bytes) -> Grid:
    return np.ones(shape)


def _flash_crash(shape: tuple[int, int], seed: bytes) -> Grid:
    factor = np.ones(shape)
    factor[shape[0] // 2 :] = 1 - CRASH
    return factor


def _whipsaw(shape: tuple[int, int], seed: bytes) -> Grid:
    bars, symbols = np.indices(shape)
    return np.cumprod(np.where((bars + symbols) % 2, 1 / (1 + WHIPSAW), 1 + WHIPSAW), 0, np.float64)


def _jumps(shape: tuple[int, int], seed: bytes) -> Grid:
    happens = uniforms(derive_seed(seed, "when"), shape) < JUMP_CHANCE
    size = LARGEST_JUMP * (2 * uniforms(derive_seed(seed, "size"), shape) - 1)
    return np.cumprod(1 + happens * size, 0, np.float64)


SCENARIOS: Mapping[str, Scenario] = {
    "calm": _calm,
    "flash-crash": _flash_crash,
    "whipsaw": _whipsaw,
    "jumps": _jumps,
}


def shocked(market: Market, scenario: str, bars: range, seed: bytes) -> Market:
    """Return the market with a scenario laid over `bars`. A shock comes between open and close."""
    factor = np.ones_like(market.close)
    shape = (len(bars), len(market.symbols))
    factor[bars.start : bars.stop] = SCENARIOS[scenario](shape, derive_seed(seed, scenario))
    before = np.vstack([np.ones_like(factor[:1]), factor[:-1]])
    factors = {
        "close": factor,
        "open": before,
        "high": np.maximum(before, factor),
        "low": np.minimum(before, factor),
        "dividend": before,
    }
    grids = {name: grid * factors.get(name, 1) for name, grid in market.grids.items()}
    return market.with_bars(market.times, grids)
