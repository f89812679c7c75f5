"""A market as the simulator reads it: for each bar, what can trade and what all is worth.

Each row depends on its own bar and earlier ones only.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arena.sim.arrays import Floats
from arena.sim.bars.state import Flags
from arena.sim.market import Market

YEAR = np.timedelta64(31_557_600, "s")  # 365.25 days

# A symbol is dormant once it has had no price for both this many bars and this long.
DORMANT_BARS = 5
DORMANT_TIME = np.timedelta64(30, "D")


@dataclass(frozen=True, eq=False)
class Tape:
    """Grids are bars × symbols."""

    symbols: tuple[str, ...]
    times: NDArray[np.datetime64]
    years: Floats  # elapsed since the bar before
    mark: Floats  # a share's worth at the close: its last price, and never below zero
    priced: Flags
    tradable: Flags
    fill: Floats  # the price that orders get; 1 where nothing trades
    quote: Floats  # a share's worth at the moment when orders are sized
    move: Floats  # the return from close to close, without dividends
    dividend: Floats
    traded_value: Floats  # price × volume; NaN where the data has no volume
    listed: Flags  # has had a price, and is not delisted
    dormant: Flags
    delisted: Flags  # the bar on which a position is paid out at its last mark
    has_opens: Flags  # for each bar
    ended: Flags  # for good, by a delisting return
    has_shown_volume: Flags
    method: int
    dividends_unknown: bool

    @classmethod
    def of(cls, market: Market, method: int = 2) -> Self:
        """Method 1 pays out what is dormant, and charges impact with no volume, by equity."""
        absent = np.broadcast_to(np.nan, market.close.shape)
        opens, volume, dividend = (
            absent if grid is None else grid
            for grid in (market.open, market.volume, market.dividend)
        )
        opened = opens > 0
        last = np.where(np.isnan(market.close) & opened, opens, market.close)
        price = np.where(opened, opens, last)
        priced = ~np.isnan(last)
        dormant, carried = np.zeros_like(priced), last
        if not priced.all():
            dormant, carried = _dormant(market, priced), np.nan_to_num(carry_forward(last), False)
        mark = traded_at = np.maximum(carried, 0)
        del last, carried  # in a wide market, each grid counts
        ended = gone = np.zeros_like(opened)
        if market.delisting_return is not None:
            ended, mark = _delisted(market.delisting_return, mark)
            gone = np.vstack([gone[:1], ended[:-1]])
            opened, price = opened & ~gone, np.where(gone, np.nan, price)
            dividend, traded_at = np.where(gone, 0, dividend), np.where(gone, mark, traded_at)
        unlisted = ended
        if method == 1:
            unlisted = gone = dormant
        previous = np.vstack([mark[:1], mark[:-1]])
        # Zero volume means that nothing traded, unless the symbol has never shown any.
        has_shown_volume = np.logical_or.accumulate(volume > 0)
        tradable = (price > 0) & ~((volume == 0) & has_shown_volume)
        has_opens = np.logical_or.reduce(opened, axis=1)
        # Orders at the open must not be sized with another symbol's close.
        quote = np.where(has_opens[:, None], np.where(opened, opens, previous), traded_at)
        move = ratio(mark - previous, previous)
        del previous, traded_at
        traded_value = price * volume
        traded_value[~(tradable & (volume > 0))] = np.nan
        price[~tradable] = 1.0
        paid = np.zeros(mark.shape)  # which takes no memory where nothing is written
        np.copyto(paid, dividend, where=~np.isnan(dividend))
        return cls(
            symbols=market.symbols,
            times=market.times,
            years=np.diff(market.times, prepend=market.times[:1]) / YEAR,
            mark=mark,
            priced=priced,
            tradable=tradable,
            fill=price,
            quote=quote,
            move=move,
            dividend=paid,
            traded_value=traded_value,
            listed=(mark > 0) & ~unlisted,
            dormant=dormant,
            delisted=gone & np.diff(gone, axis=0, prepend=False),
            has_opens=has_opens,
            ended=ended,
            has_shown_volume=has_shown_volume,
            method=method,
            dividends_unknown=market.dividends_unknown,
        )

    def total_return(self, symbol: str) -> Floats:
        """Return what holding `symbol` earns over each bar, dividends included."""
        column = self.symbols.index(symbol)
        previous = np.concatenate([[0.0], self.mark[:-1, column]])
        return self.move[:, column] + ratio(self.dividend[:, column], previous)


def carry_forward(grid: Floats) -> Floats:
    """Replace each NaN with the last value before it, if there is one."""
    return np.take_along_axis(grid, _latest(~np.isnan(grid)), axis=0)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Divide, giving 0 where `bottom` is not positive."""
    shape = np.broadcast_shapes(top.shape, bottom.shape)
    return np.divide(top, bottom, out=np.zeros(shape), where=bottom > 0)


def _latest(present: Flags) -> NDArray[np.intp]:
    """Return, for each cell, the last bar up to it that is `present`."""
    return np.maximum.accumulate(np.where(present, np.arange(len(present))[:, None], 0))


def _delisted(delisting_return: Floats, mark: Floats) -> tuple[Flags, Floats]:
    """Return where symbols have ended, and marks that from there on are what holders get."""
    stated = ~np.isnan(delisting_return)
    ended, first = np.logical_or.accumulate(stated), stated.argmax(axis=0)[None]
    final = np.take_along_axis(mark * (1 + delisting_return), first, axis=0)
    return ended, np.where(ended, np.maximum(final, 0), mark)


def _dormant(market: Market, priced: Flags) -> Flags:
    # The last bar on which a price would have been too long ago.
    by_time = np.searchsorted(market.times, market.times - DORMANT_TIME, "right") - 1
    return _latest(priced) <= np.minimum(by_time, np.arange(len(priced)) - DORMANT_BARS)[:, None]
