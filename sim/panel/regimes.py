"""The one rule that names a market's regime, from trailing closes alone.

It feeds signed scores, so it uses only arithmetic that gives the same bits on every machine.
"""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from arena.sim.arrays import Floats

Regime = Literal["bull", "bear", "sideways", "crisis"]
REGIMES: tuple[Regime, ...] = ("bull", "bear", "sideways", "crisis")
SHORT, LONG = 50, 200  # bars
CRISIS_FALL = 0.2
RULE = (
    f"crisis if the price is {CRISIS_FALL:.0%} or more below its highest close of the last {LONG} "
    f"days; else bear if both the price and its {SHORT}-day average are below the {LONG}-day "
    f"average; else bull if the {SHORT}-day average is above the {LONG}-day average; else sideways"
)
_TIE = 1e-9  # a sum's rounding must not turn a flat price into a trend


def regimes(closes: ArrayLike) -> list[Regime]:
    """Return the regime as of each close of one series, from that close and those before it.

    A decision on bar t may use `regimes(closes)[t - 1]`. A bar with no close (NaN) keeps the
    regime before it. An average needs half its window, so the first 99 closes have no trend.
    """
    series = np.asarray(closes, np.float64)
    priced = ~np.isnan(series)
    price = series[priced]
    high, short, long = measures(price)
    below = long * (1 - _TIE)
    found = np.select(
        [
            price <= high * (1 - CRISIS_FALL + _TIE),
            (short < below) & (price < below),
            short > long * (1 + _TIE),
        ],
        ["crisis", "bear", "bull"],
        "sideways",
    )
    labels: list[Regime] = np.append("sideways", found)[priced.cumsum()].tolist()
    return labels


def measures(closes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return what the rule compares at each close: the high, the short average and the long."""
    padded = np.concatenate([np.full(LONG, -np.inf), closes])
    high = sliding_window_view(padded, LONG)[1:].max(1)
    return high, _average(closes, SHORT), _average(closes, LONG)


def _average(closes: Floats, window: int) -> Floats:
    padded = np.concatenate([np.zeros(window), closes])
    sums = np.zeros(len(closes))
    for start in range(1, window + 1):  # oldest first, so that only the window decides the bits
        sums += padded[start : start + len(closes)]
    counts = np.minimum(np.arange(1, len(closes) + 1), window)
    return np.where(2 * counts >= window, sums / counts, np.nan)
