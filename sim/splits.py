"""Moves that look like a split, or like a change of unit, and not like trading.

A move is weighed twice, against the symbol's own recent moves: as it stands, and with the nearest
split taken out. It is suspect if the split makes it far likelier, even with fat tails. Each bar is
judged from earlier ones only, so a new bar alone gets the same answer as in a whole file.

Nothing is repaired, since crashes do happen, and no score depends on the answer.
"""

import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from arena.sim.calendar import iso
from arena.sim.market import Grid, Market

HISTORY = 60
"""A move is compared with this many before it."""

_WHOLE = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100, 1000)
# New shares for one old, and how many times likelier than a real move each must be.
_ODDS = {
    **{Fraction(shares): 100 for shares in _WHOLE},
    **{Fraction(1, shares): 100 for shares in _WHOLE},
    Fraction(3, 2): 300,
    **dict.fromkeys((Fraction(5, 2), Fraction(2, 5), Fraction(2, 3)), 1_000),
    **dict.fromkeys((Fraction(4, 3), Fraction(5, 4)), 20_000),
}
_RATIOS = list(_ODDS)
_MOVES = -np.log(np.array(_RATIOS, float))
_NEEDED = np.array(list(_ODDS.values()))
_LEAST_MOVE = 0.2  # these are all logarithms of a ratio of prices
_NEVER_TRADING = math.log(100)
_MOST_COMMON = 0.15  # that all symbols make together
_LEAST_SPREAD = 0.005
_USUAL_SPREAD = 0.02  # of a day, for a symbol with no past
_FEWEST_PEERS = 5
_MOST_IN_A_SESSION = 4
_OVERNIGHT_SHARE = 0.5  # of the spread


@dataclass(frozen=True)
class Split:
    """A move to the bar at `time`, as if each share had become `ratio` shares."""

    symbol: str
    time: np.datetime64
    before: float
    after: float
    ratio: Fraction

    @property
    def date(self) -> str:
        return str(self.time.astype("M8[D]"))

    def __str__(self) -> str:
        return (
            f"{self.symbol} goes from {self.before:g} to {self.after:g} on "
            f"{iso(np.array([self.time]))[0]}, which looks like a missed split "
            f"({self.ratio.numerator}-for-{self.ratio.denominator})."
        )


def find_splits(market: Market, start: int = 0) -> list[Split]:
    """Return the suspect moves to the bars from index `start` on, by symbol and then time."""
    found = []
    by_symbol = np.ascontiguousarray(market.close.T)
    for column, symbol in enumerate(market.symbols):
        bars = np.flatnonzero(by_symbol[column] > 0)
        closes = by_symbol[column, bars]
        moves = np.diff(np.log(closes))
        for at in np.flatnonzero((np.abs(moves) > _LEAST_MOVE) & (bars[1:] >= start)).tolist():
            before, bar = bars[at : at + 2].tolist()
            past = moves[max(at - HISTORY, 0) : at]
            if ratio := _likely_split(market, column, before, bar, past):
                found.append(Split(symbol, market.times[bar], closes[at], closes[at + 1], ratio))
    return found


def unaccepted(splits: Iterable[Split], accepted: Iterable[tuple[str, str]]) -> tuple[Split, ...]:
    """Drop the moves that are real: each is a symbol and a date, either of which may be `all`."""
    real = {(symbol.casefold(), date) for symbol, date in accepted}
    return tuple(
        split
        for split in splits
        if real.isdisjoint(
            (symbol, date)
            for symbol in (split.symbol.casefold(), "all")
            for date in (split.date, "all")
        )
    )


def described(splits: Sequence[Split], most: int = 5) -> list[str]:
    """Return a sentence for each of the first few, and then what to do."""
    if not splits:
        return []
    more = len(splits) - most
    rest = [f"There {'are' if more > 1 else 'is'} {more:,} more."] if more > 0 else []
    remedy = (
        "A split read as a gain or loss makes every result wrong: give prices adjusted for it. "
        f"If a move is real, say so with --accept {shlex.quote(splits[0].symbol)} {splits[0].date}"
        f"{' (`all` stands for any symbol or date)' if splits[1:] else ''}."
    )
    return [*map(str, splits[:most]), *rest, remedy]


def _likely_split(
    market: Market, column: int, before: int, bar: int, past: Grid
) -> Fraction | None:
    prices, share = market.close[bar], 1.0
    # A split takes effect between sessions: what follows the open is trading.
    if market.open is not None and market.periods_per_year > 52:
        session = market.open[bar, column] / prices[column]
        if 1 / _MOST_IN_A_SESSION < session < _MOST_IN_A_SESSION:
            prices, share = market.open[bar], _OVERNIGHT_SHARE
    if market.dividend is not None:
        prices = prices + np.nan_to_num(market.dividend[bar])
    priced = (prices > 0) & (market.close[before] > 0)
    peers = np.log(prices[priced]) - np.log(market.close[before, priced])
    move = peers[np.count_nonzero(priced[:column])]
    spread = _spread(past, market.periods_per_year) * math.sqrt(bar - before)
    if len(peers) > _FEWEST_PEERS and abs(common := float(np.median(peers))) < _MOST_COMMON:
        move -= common
        spread = max(spread, _deviation(peers - common))
    scale = 3 * (share * spread) ** 2  # of Student's t with 3 degrees of freedom
    odds = np.square((scale + move**2) / (scale + np.square(move - _MOVES))) / _NEEDED
    return _RATIOS[odds.argmax()] if odds.max() > 1 or abs(move) > _NEVER_TRADING else None


def _spread(past: Grid, periods_per_year: float) -> float:
    """Return the size of a symbol's usual move, which one earlier split does not change."""
    if len(past) < 5:
        return _USUAL_SPREAD * math.sqrt(max(252 / periods_per_year, 1))
    return max(_deviation(past), _deviation(past[-10:]), _LEAST_SPREAD)


def _deviation(moves: Grid) -> float:
    return 1.48 * float(np.median(np.abs(moves)))  # the standard one, were they normal
