"""Seeded days: given each product's true value by tick, draw the quotes and trades around it.

Only arithmetic is used, on draws from BLAKE3, so a seed gives the same day on every machine.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from arena.sim.arrays import Floats, Ints
from arena.sim.book.day import ABSENT, ASK, BID, DEPTH, Day
from arena.sim.book.strategy import Print
from arena.stats import ordered_sum
from arena.stats.draws import derive_seed, uniforms

STEP = 100  # between timestamps


class Dice:
    """A stream of draws. Each call gives new ones, so the order of calls is part of the result."""

    def __init__(self, seed: bytes) -> None:
        self._seed, self._calls = seed, 0

    def uniform(self, count: int) -> Floats:
        self._calls += 1
        return uniforms(derive_seed(self._seed, self._calls), count)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * float(self.uniform(1)[0])

    def integers(self, count: int, low: int, high: int) -> Ints:
        """Return draws from `low` to `high`, both included."""
        return low + (self.uniform(count) * (high - low + 1)).astype(np.int64)

    def signs(self, count: int) -> Ints:
        return 2 * self.integers(count, 0, 1) - 1

    def noise(self, count: int) -> Floats:
        """Return bell-shaped draws of mean 0 and variance 1: twelve uniforms less 6."""
        return ordered_sum(self.uniform(12 * count).reshape(count, 12)) - 6

    def walk(self, count: int, start: float, step: float) -> Floats:
        return start + np.cumsum(step * self.noise(count))

    def wobble(self, count: int, deviation: float, ticks: float) -> Floats:
        """Return a series of that deviation around 0, which forgets its past over about `ticks`."""
        keep = 1 - 1 / ticks
        shocks = deviation * self.noise(count)
        shocks[1:] *= np.sqrt(1 - keep * keep)
        return fading(shocks, keep)


def fading(shocks: Floats, keep: float) -> Floats:
    """Return the running sum of shocks, of which the share `keep` survives each tick."""
    return np.array(list(accumulate(shocks.tolist(), lambda level, shock: keep * level + shock)))


@dataclass(frozen=True)
class Product:
    """Dealers quote large size around `value`. Passers-by sometimes quote small size inside."""

    name: str
    value: Floats
    half_spread: float
    size: int = 25  # of a dealer's quote, about
    trade_rate: float = 0.1  # the share of ticks at which someone trades at the touch
    stray_rate: float = 0.0  # the share of ticks with a passer-by, who may misprice
    planted: Sequence[tuple[int, int, str]] = ()  # further trades: tick, sign and trader


def draw_day(
    number: int,
    products: Sequence[Product],
    dice: Dice,
    traders: Sequence[str] = ("",),
    observations: Floats | None = None,
) -> Day:
    """Return a day of round 0. `observations` is ticks × fields."""
    products = sorted(products, key=lambda product: product.name)
    books = [_quotes(product, dice) for product in products]
    prices, volumes = np.stack(books, axis=2).astype(np.int32)
    timestamps = STEP * np.arange(len(prices))
    trades = [
        trade
        for index, product in enumerate(products)
        for trade in _trades(product, prices[:, index, :, 0].tolist(), dice, traders)
    ]
    bids, asks = prices[:, :, BID, 0], prices[:, :, ASK, 0]
    rows = [] if observations is None else observations.tolist()
    return Day(
        0,
        number,
        timestamps,
        tuple(product.name for product in products),
        prices,
        volumes,
        np.where(bids == ABSENT, asks, (bids + asks) / 2),
        sorted(trades, key=lambda trade: trade[5]),
        {STEP * tick: tuple(row) for tick, row in enumerate(rows)},
    )


def _quotes(product: Product, dice: Dice) -> Ints:
    """Return (price, volume) × ticks × sides × levels."""
    ticks, size = len(product.value), product.size
    book = np.full((2, ticks, 2, DEPTH), ABSENT)
    prices, volumes = book
    bids = np.floor(product.value - product.half_spread + 0.5)
    asks = np.maximum(np.floor(product.value + product.half_spread + 0.5), bids + 1)
    prices[:, BID, :2] = bids[:, None] - (0, 1)
    prices[:, ASK, :2] = asks[:, None] + (0, 1)
    volumes[:, :, :2] = dice.integers(4 * ticks, size * 4 // 5, size * 6 // 5).reshape(ticks, 2, 2)

    strays = (dice.uniform(ticks) < product.stray_rate) & (asks - bids > 1)
    sides, units = dice.integers(ticks, BID, ASK), dice.integers(ticks, 1, size // 3)
    inside = bids + 1 + np.floor(dice.uniform(ticks) * (asks - bids - 1))
    for side in (BID, ASK):
        at = strays & (sides == side)
        book[:, at, side, 1:] = book[:, at, side, :-1]
        prices[at, side, 0], volumes[at, side, 0] = inside[at], units[at]
    book[:, prices < 1] = ABSENT  # nobody bids for what is worthless
    return book


def _trades(
    product: Product, touch: list[list[int]], dice: Dice, traders: Sequence[str]
) -> list[Print]:
    ticks = np.flatnonzero(dice.uniform(len(touch)) < product.trade_rate).tolist()
    # Whoever has planted trades makes no others, or that trader's record would be mostly noise.
    crowd = sorted(set(traders) - {trader for *_, trader in product.planted})
    takers = [crowd[index] for index in dice.integers(len(ticks), 0, len(crowd) - 1)]
    wanted = [*zip(ticks, dice.signs(len(ticks)).tolist(), takers, strict=True), *product.planted]
    makers = dice.integers(len(wanted), 0, len(crowd) - 1)
    sizes = dice.integers(len(wanted), 1, product.size // 3).tolist()
    trades = []
    for (tick, sign, taker), maker, units in zip(wanted, makers, sizes, strict=True):
        price = touch[tick][ASK if sign > 0 else BID]
        buyer, seller = (taker, crowd[maker])[::sign]
        if price != ABSENT:
            trades.append((product.name, price, units, buyer, seller, STEP * tick))
    return trades
