"""Target weights as a live entrant types or saves them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from arena.sim.reading import DEFAULTS, ReadOptions, Table, read_table


def read_weights(words: Sequence[str], options: ReadOptions = DEFAULTS) -> dict[str, float] | Table:
    """Read `SYMBOL=WEIGHT` pairs, or the one table that `words` names, for a track to interpret."""
    if len(words) == 1 and ("=" not in words[0] or Path(words[0]).is_file()):
        return read_table(words[0], options)
    symbols, weights = zip(*map(_pair, words), strict=True)
    for symbol, times in Counter(symbols).items():
        if times > 1 or not symbol:
            raise ValueError(
                f"{symbol} has {times} weights" if symbol else "a weight has no symbol"
            )
    return dict(zip(symbols, weights, strict=True))


def _pair(word: str) -> tuple[str, float]:
    symbol, _, weight = word.rpartition("=")  # a symbol may hold one itself, as in EURUSD=X
    try:
        return symbol, float(weight.removesuffix("%")) / (100 if weight.endswith("%") else 1)
    except ValueError:
        raise ValueError(f"{word!r} is not SYMBOL=WEIGHT, such as AAPL=0.25") from None
