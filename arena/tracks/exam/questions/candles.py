"""Stretches of one symbol's candles, drawn by seed and rounded as a prompt shows them."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from arena.sim.market import Market
from arena.stats.arrays import Floats
from arena.stats.draws import derive_seed
from arena.tracks.exam.cases import Case
from arena.tracks.exam.questions.source import Source

T = TypeVar("T")

FEWEST_CANDLES = 50
COLUMNS = ("row", "timestamp", "open", "high", "low", "close", "volume")
_SIGNIFICANT = 10_000  # the lowest price shows at least five digits
_MOST_DECIMALS = 15
_DAY = 86_400
_UNITS = (("w", 7 * _DAY), ("d", _DAY), ("h", 3600), ("m", 60), ("s", 1))


@dataclass(frozen=True, eq=False)
class Candles:
    symbol: str
    times: NDArray[np.datetime64]
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats
    decimals: int

    @property
    def tick(self) -> float:
        return float(f"1e-{self.decimals}")

    @cached_property
    def stamps(self) -> list[str]:
        texts = np.datetime_as_string(self.times, unit="auto").tolist()
        if any("T" in text for text in texts):
            unit = "us" if any("." in text for text in texts) else "s"
            texts = np.datetime_as_string(self.times.astype(f"M8[{unit}]")).tolist()
        return [text.replace("T", " ") for text in texts]

    @property
    def timeframe(self) -> str:
        seconds = max(1, int(np.diff(self.times).min() // np.timedelta64(1, "s")))
        return next(f"{seconds // size}{unit}" for unit, size in _UNITS if seconds % size == 0)

    def show(self, price: float) -> str:
        return f"{price:.{self.decimals}f}"

    def rows(self) -> list[dict[str, str]]:
        prices = zip(self.open, self.high, self.low, self.close, strict=True)
        return [
            dict(
                zip(COLUMNS, (str(row), stamp, *map(self.show, four), f"{volume:.0f}"), strict=True)
            )
            for row, stamp, four, volume in zip(count(1), self.stamps, prices, self.volume)
        ]


def as_csv(rows: Sequence[Mapping[str, str]], columns: Sequence[str] | None = None) -> str:
    columns = columns or list(rows[0])
    return "\n".join([",".join(columns), *(",".join(row[c] for c in columns) for row in rows)])


def worded_twice(
    dimension: str, task: str, number: int, candles: Candles, prompts: Iterable[str], **key: Any
) -> Iterator[Case]:
    """Yield one question with full definitions, and again in the few words that an expert needs."""
    segment = f"{candles.symbol} to {candles.stamps[-1]}"
    for prompt, full in zip(prompts, (True, False), strict=True):
        yield Case(
            id=f"{dimension}_{task}_{'full' if full else 'brief'}_{number}",
            dimension=dimension,
            prompt=prompt,
            metadata={"task": task, "with_definition": full, "data_segment": segment},
            **key,
        )


class Sampler:
    """Draws numbers and candles from a source's seed."""

    def __init__(self, source: Source) -> None:
        self._market, self._seed, self._draws = source.market, source.seed, count()
        self._bars = sound_bars(source.market, source.method)
        self._first_new = [int(np.searchsorted(bars, source.first_new)) for bars in self._bars]
        pairs = zip(self._bars, self._first_new, strict=True)
        self._longest = max((len(bars) for bars, first in pairs if first < len(bars)), default=0)
        if self._longest < FEWEST_CANDLES:
            raise ValueError(
                f"questions need {FEWEST_CANDLES} complete candles of one symbol, ending on a "
                f"scored bar; the data has {self._longest}: give more"
            )

    def below(self, limit: int) -> int:
        return int.from_bytes(derive_seed(self._seed, next(self._draws))) % limit

    def shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self.below(1 << 64))

    def in_turns(self, items: Collection[T]) -> Iterator[T]:
        """Yield items without end, each once before any comes again."""
        while True:
            yield from self.shuffled(items)

    def stretches(self, length: int) -> Iterator[Candles]:
        """Yield stretches without end, all equally likely. Short data gives shorter ones."""
        length = min(length, self._longest)
        choices = [
            max(0, len(bars) - max(length - 1, first))
            for bars, first in zip(self._bars, self._first_new, strict=True)
        ]
        ends = list(accumulate(choices))
        while True:
            choice = self.below(ends[-1])
            symbol = bisect_right(ends, choice)
            stop = len(self._bars[symbol]) - (ends[symbol] - 1 - choice)
            yield _candles(self._market, symbol, self._bars[symbol][stop - length : stop])


def sound_bars(market: Market, method: int) -> list[NDArray[np.intp]]:
    """Return each symbol's complete bars, less any that would pass for a planted anomaly."""
    if market.open is None or market.high is None or market.low is None:
        raise ValueError("questions need open, high, low and close: give a file that has all four")
    sound = (market.open > 0) & (market.high > 0) & (market.low > 0)
    sound &= (market.close > market.open / 3) & (market.close < market.open * 1.5)
    if method > 1 and (market.low[sound] < 1 / 10**_MOST_DECIMALS).any():
        raise ValueError(f"a question cannot show a price below 1e-{_MOST_DECIMALS}: scale them up")
    return [np.flatnonzero(column) for column in sound.T]


def _candles(market: Market, symbol: int, bars: NDArray[np.intp]) -> Candles:
    grids = market.grids
    prices = np.array([grids[name][bars, symbol] for name in ("open", "high", "low", "close")])
    lowest, decimals = prices.min(), 2
    while lowest * 10**decimals < _SIGNIFICANT and decimals < _MOST_DECIMALS:
        decimals += 1
    prices = np.rint(prices * 10**decimals) / 10**decimals
    volume = np.zeros(len(bars)) if market.volume is None else market.volume[bars, symbol]
    return Candles(
        market.symbols[symbol],
        market.times[bars],
        open=prices[0],
        high=prices.max(0),  # vendors' highs and lows sometimes miss the open or close
        low=prices.min(0),
        close=prices[3],
        volume=np.where(volume > 0, volume, 0),
        decimals=decimals,
    )
