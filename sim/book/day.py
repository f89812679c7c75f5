"""One trading day: each tick's book, the market's own trades, and the quotes abroad."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from arena.sim.arrays import Floats, Ints
from arena.sim.book.strategy import Levels, Print

BID, ASK = 0, 1
DEPTH = 3
MAX_PRICE = 10**9  # and the largest volume
ABSENT = -1  # the volume of a level that is not there; real days also have levels of volume 0
_CHUNK = 1_000  # books that are built at once: few enough to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Day:
    """`timestamps` rise, and `products` are sorted. A side's levels come best price first."""

    round: int
    number: int
    timestamps: Ints
    products: tuple[str, ...]
    prices: NDArray[np.int32]  # ticks × products × sides × levels
    volumes: NDArray[np.int32]  # likewise, and unsigned
    mids: Floats  # ticks × products, as the file states them
    trades: Sequence[Print] = ()
    observations: Mapping[int, tuple[float, ...]] = field(default_factory=dict)  # by timestamp
    notes: tuple[str, ...] = ()  # what a user must know before trusting a result

    @property
    def name(self) -> str:
        return f"round {self.round} day {self.number}"

    def touch(self, side: int) -> Floats:
        """Return a side's best price by tick and product, NaN where it is empty."""
        return np.where(self.volumes[:, :, side, 0] == ABSENT, np.nan, self.prices[:, :, side, 0])

    def marks(self) -> Floats:
        """Return the price at which inventory is valued, by tick and product.

        It is the mid where both sides exist. Otherwise it is the last mark, moved to the one quote
        if it lies beyond it. Before any quote nothing can be held, and the mark is NaN.
        """
        bids, asks = self.touch(BID), self.touch(ASK)
        marks = (bids + asks) / 2
        for tick, product in np.argwhere(np.isnan(marks)).tolist():
            last = marks[tick - 1, product] if tick else np.nan
            bid, ask = bids[tick, product], asks[tick, product]
            if last != last:
                last = ask if bid != bid else bid
            marks[tick, product] = bid if last < bid else ask if last > ask else last
        return marks

    def stated_marks(self) -> Floats:
        """Return the file's mids. It states 0 for an empty book, where the last real one stays."""
        real = (self.mids != 0) | (self.volumes[:, :, :, 0] != ABSENT).any(axis=2)
        latest = np.maximum.accumulate(real * np.arange(len(real))[:, None], axis=0)
        return np.take_along_axis(self.mids, latest, axis=0)

    def books(self) -> Iterator[tuple[list[Levels], list[Levels]]]:
        """Yield each tick's bids and asks by product, as new dicts that a strategy may keep."""
        ticks = 1 + _CHUNK // len(self.products)
        for start in range(0, len(self.timestamps), ticks):
            prices, volumes = (grid[start : start + ticks] for grid in (self.prices, self.volumes))
            bids = _as_dicts(prices[:, :, BID], volumes[:, :, BID], 1)
            asks = _as_dicts(prices[:, :, ASK], volumes[:, :, ASK], -1)
            yield from zip(bids, asks, strict=True)


def _as_dicts(
    prices: NDArray[np.int32], volumes: NDArray[np.int32], sign: int
) -> list[list[Levels]]:
    """Sides of one depth are built together, since a dict display is several times faster."""
    depths = (volumes != ABSENT).sum(axis=2)
    sides = np.empty(depths.shape, object)
    for depth in range(DEPTH + 1):
        at = depths == depth
        rows = zip(
            *prices[at].T[:depth].tolist(), *(sign * volumes[at]).T[:depth].tolist(), strict=True
        )
        if depth == 0:
            built: list[Levels] = [{} for _ in range(at.sum())]
        elif depth == 1:
            built = [{p: v} for p, v in rows]
        elif depth == 2:
            built = [{p: v, q: w} for p, q, v, w in rows]
        else:
            built = [{p: v, q: w, r: x} for p, q, r, v, w, x in rows]
        sides[at] = np.fromiter(built, object, len(built))
    return sides.tolist()  # type: ignore[no-any-return]
