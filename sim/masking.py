"""Hides which market is being shown, from a model that may have read about it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arena.sim.market import Grid, Market
from arena.stats.draws import uniforms

FIRST_PRICE = 100.0
FIRST_VOLUME = 1e6
FIRST_TIME = np.datetime64("2100-01-01", "us")


def anonymise(market: Market, seed: bytes) -> tuple[Market, tuple[str, ...]]:
    """Return the market with symbols shuffled, renamed and rebased, and their real names.

    Returns and traded values stay as they were, so it trades as the real one does.
    """
    order = np.argsort(uniforms(seed, len(market.symbols)), kind="stable")
    scale = FIRST_PRICE / _first_positive(market.close)

    def rescaled(grid: Grid | None, factor: Grid) -> Grid | None:
        return None if grid is None else (grid * factor).take(order, axis=1)

    digits = max(3, len(str(len(order) - 1)))
    anonymous = replace(
        market,
        symbols=tuple(f"ASSET_{index:0{digits}}" for index in range(len(order))),
        close=(market.close * scale).take(order, axis=1),
        open=rescaled(market.open, scale),
        high=rescaled(market.high, scale),
        low=rescaled(market.low, scale),
        volume=rescaled(market.volume, 1 / scale),
        dividend=rescaled(market.dividend, scale),
        delisting_return=rescaled(market.delisting_return, np.ones_like(scale)),
    )
    return anonymous, tuple(market.symbols[index] for index in order)


def rebasing(market: Market, symbols: Sequence[str]) -> Grid:
    """Return what `anonymise` multiplied the prices of these symbols by."""
    scale = FIRST_PRICE / _first_positive(market.close)
    return scale[[market.symbols.index(symbol) for symbol in symbols]]


def disguise(market: Market) -> Market:
    """Return the market to show: volumes rebased, and evenly spaced times that hide holidays."""
    spacing = np.sort(np.diff(market.times))[(len(market.times) - 2) // 2]
    volume = market.volume
    return replace(
        market,
        times=FIRST_TIME + spacing * np.arange(len(market.times)),
        volume=None if volume is None else volume * (FIRST_VOLUME / _first_positive(volume)),
    )


def _first_positive(grid: Grid) -> Grid:
    first = grid[(grid > 0).argmax(axis=0), np.arange(grid.shape[1])]
    return np.where(first > 0, first, 1.0)
