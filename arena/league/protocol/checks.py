"""What looks wrong in a delivery: odd moves, repeated rows, gaps and changed returns."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from arena.core.models import Json
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import spelt
from arena.league.protocol.deliveries import amended, ended, tick_of, time_of
from arena.league.protocol.stalls import Stall, accepting
from arena.league.protocol.window import Window
from arena.sim.bars.tape import carry_forward
from arena.sim.market import Grid, Market
from arena.sim.splits import HISTORY, find_splits
from arena.sim.wording import listed

SAME_RETURN = 2e-4  # beyond what rounding to a tick explains


def check_moves(market: Market, window: Window, new: int) -> None:
    """Raise Stall for the first of the last `new` bars that looks wrong and is not accepted."""
    recent = market.between(max(len(market.times) - new - HISTORY - 1, 0), None)
    start = max(len(recent.times) - new, 1)
    doubts = [*_repeats(recent, window, start), *_splits(recent, window, start)]
    if doubts:
        raise min(doubts, key=lambda doubt: doubt[0])[1]


def _splits(market: Market, window: Window, start: int) -> Iterator[tuple[datetime, Stall]]:
    for split in find_splits(market, start):
        symbol, bar, ratio = split.symbol, time_of(split.time), split.ratio
        if unaccepted(window, [symbol], bar):
            like = f"a split ({ratio.numerator}-for-{ratio.denominator}) or a change of unit"
            move, where = split.after / split.before - 1, {"symbol": symbol, "date": spelt(bar)}
            remedies: list[Json] = [
                {"change": "split", "ratio": float(ratio), **where},
                {"change": "accept", **where},
            ]
            reason = f"{symbol} moves {move:+.0%} on {spelt(bar)}, which looks like {like}."
            yield bar, Stall(reason, remedies)


def _repeats(market: Market, window: Window, start: int) -> Iterator[tuple[datetime, Stall]]:
    """One price may stand still. All of them do not, nor does a row with its volume."""
    now, before = market.between(start, None), market.between(start - 1, -1)
    same = now.close > 0
    for name in now.grids.keys() & {"close", "open", "high", "low", "volume"}:
        same &= np.isclose(now.grids[name], before.grids[name], 1e-12, 0, equal_nan=True)
    traded = same & (now.volume > 0) if now.volume is not None else np.zeros_like(same)
    everything = (same == (now.close > 0)).all(axis=1) & (same.sum(axis=1) > 1)
    for row in np.flatnonzero(everything | traded.any(axis=1)):
        bar, which = time_of(now.times[row]), same[row] if everything[row] else traded[row]
        doubted = unaccepted(window, named(now, which), bar)
        if doubted and bar in window.sessions:
            remedies = [{"change": "closed", "date": spelt(bar)}] * int(everything[row])
            reason = f"On {spelt(bar)} the data repeats the bar before, for {listed(doubted)}."
            yield bar, Stall(reason, [*remedies, accepting(doubted, bar)])


def unaccepted(window: Window, symbols: Iterable[str], bar: datetime) -> list[str]:
    events = (each.logged.event for each in window.amended("accept"))
    accepted = {window.first_name(event.symbol) for event in events if event.covers(bar)}
    return [] if ev.EVERY_SYMBOL in accepted else [s for s in symbols if s not in accepted]


def unpriced(market: Market, window: Window) -> list[str]:
    """Name the symbols that should have a price on the last bar, and have none."""
    bar = time_of(market.times[-1])
    cutoff = window.sessions[bar].open if bar in window.sessions else window.opened.time
    excused = {a.logged.event.symbol for a in window.amended("add") if a.logged.time >= cutoff}
    trading = named(market, ~np.isnan(market.close[-1]) | ended(market))
    return sorted(set(window.symbols or market.symbols) - {*trading, *excused, *window.delisted})


def barred(market: Market, window: Window) -> list[str]:
    """Name the symbols that have a price before they were added, or after they were delisted."""
    dropped = np.isnan(amended(market, window).close) & ~np.isnan(market.close)
    return named(market, dropped.any(axis=0))


class Gaps(NamedTuple):
    """How a delivery's returns differ from the signed ones, on each bar and symbol."""

    bars: Market
    closes: Grid  # the return from the last close, as a ratio less 1
    opens: Grid  # that from the open, at which orders filled
    allowed: Grid

    @classmethod
    def of(cls, signed: Market, delivery: Market, window: Window, history: bool = False) -> Self:
        """Compare the scored bars, or else the `history` before them."""
        first = int(np.searchsorted(signed.times, tick_of(window.scheduled[0].time)))
        signed = signed.between(0, first) if history else signed.between(max(first - 1, 0), None)
        given = amended(delivery.on(signed.times, signed.symbols), window)
        shared = (signed.close > 0) & (given.close > 0)

        def growth(market: Market) -> Grid:
            close = np.where(shared, market.close, np.nan)
            paid = 0 if market.dividend is None else np.nan_to_num(market.dividend[1:])
            start = np.full_like(close, np.nan) if market.open is None else market.open
            from_open = close / np.where(start > 0, start, np.nan)
            return np.array([(close[1:] + paid) / carry_forward(close)[:-1], from_open[1:]])

        closes, opens = growth(given) / growth(signed) - 1
        rounding = 2 * _tick(given.close) / given.close[1:]
        return cls(signed.between(1, None), closes, opens, SAME_RETURN + rounding)

    def revisions(self) -> list[tuple[str, datetime]]:
        rows, columns = np.nonzero(np.fmax(abs(self.closes), abs(self.opens)) > self.allowed)
        return [
            (self.bars.symbols[column], time_of(self.bars.times[row]))
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        ]


def _tick(close: Grid) -> Grid:
    """Return what each symbol's closes are rounded to, if to two, three or four decimals."""
    tick = np.zeros(close.shape[1])
    for step in (1e-4, 1e-3, 1e-2):
        off = np.abs(close / step - np.rint(close / step)) > 1e-4
        tick = np.where(off.any(axis=0), tick, step)
    return tick


def named(market: Market, chosen: ArrayLike) -> list[str]:
    return [market.symbols[column] for column in np.flatnonzero(chosen)]
