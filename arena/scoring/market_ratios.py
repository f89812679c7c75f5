"""How far a market's own moves repeat, which bounds how far a simulated entry's can by chance.

An entry that the simulator ran cannot smooth its marks. So its variance ratios can be taken from
its market's symbols, which know them far better than its one series does. That is not so for one
that `times_the_index` or `goes_quiet`, which is judged on its own ratios.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from arena.stats import ordered_mean, ordered_sum
from arena.stats.arrays import Floats
from arena.stats.summary import centre
from arena.stats.variance_ratios import variances_by_horizon

MAX_SYMBOLS = 100  # more, evenly spaced, would add work and no certainty that matters
MAX_TIMING_SHARE = 0.25  # of an edge's variance
MIN_QUIET_SHARE = 0.5  # of its deviation, in the quietest of `_PARTS`
_PARTS = 6
_OWN_SHARE = 1e-6  # of the symbols' variance: with less left over, they are all the market
_BITS = 16


@dataclass(frozen=True)
class MarketRatios:
    """The pooled variance ratios of the symbols' residuals against buy-and-hold."""

    ratios: tuple[float, ...] = ()  # at each horizon, from 2 up; none if the market cannot say
    symbols: float = 1.0  # how many independent ones they are worth

    @classmethod
    def of(cls, returns: Floats, market: Floats) -> Self:
        """Measure symbols × bars of total returns, which are 0 where there is no price."""
        traded = returns[2 * np.count_nonzero(returns, axis=1) >= len(market)]
        _, symbols = centre(traded[:: 1 + max(len(traded) - 1, 0) // MAX_SYMBOLS])
        _, index = centre(market)
        if len(symbols) < 2 or not index.any():
            return cls()
        betas = ordered_sum(symbols * index) / ordered_sum(index * index)
        residuals = symbols - betas[:, None] * index
        single, *longer = ordered_sum(variances_by_horizon(residuals), axis=0).tolist()
        if single * len(market) <= _OWN_SHARE * ordered_sum((symbols * symbols).ravel()):
            return cls()
        return cls(tuple(each / single for each in longer), _independent(residuals))

    @classmethod
    def joined(cls, windows: Sequence[Self], bars: Sequence[int]) -> Self:
        """Average several windows by their bars, at the horizons that all of them have."""
        shares = np.array(bars) / sum(bars)
        by_horizon = zip(*(each.ratios for each in windows), strict=False)
        ratios = tuple(float(ordered_sum(shares * each)) for each in by_horizon)
        return cls(ratios, min(each.symbols for each in windows))

    @classmethod
    def from_text(cls, text: str | bytes | None) -> Self:
        if not text:
            return cls()
        stated = json.loads(text)
        return cls(tuple(stated["ratios"]), stated["symbols"])

    def to_text(self) -> str:
        return json.dumps({"ratios": self.ratios, "symbols": self.symbols})


def times_the_index(edge: Floats, net_exposure: Floats, market: Floats) -> bool:
    """Say whether an edge is largely bets on the index, of which residuals say nothing."""
    _, (own, timing) = centre(np.array([edge, centre(net_exposure)[1] * market]))
    cross, first, second = ordered_sum([own * timing, own * own, timing * timing]).tolist()
    return bool(cross * cross > MAX_TIMING_SHARE * first * second)


def goes_quiet(edge: Floats) -> bool:
    """Say whether an edge all but rests for a part of its record, as one does that stops ahead."""
    squares = edge * edge
    quietest = min(ordered_mean(part) for part in np.array_split(squares, min(_PARTS, len(edge))))
    return bool(quietest < MIN_QUIET_SHARE * MIN_QUIET_SHARE * ordered_mean(squares))


def _independent(residuals: Floats) -> float:
    """Return (tr C)²/tr(C²) of the covariance C. Whole numbers make the product exact."""
    whole = np.rint(np.ldexp(residuals, _BITS - np.frexp(np.abs(residuals).max())[1]))
    # Below 2²¹ bars, no partial sum reaches 2⁵³.
    covariance = whole[:, : 1 << 20] @ whole[:, : 1 << 20].T
    trace = float(ordered_sum(covariance.diagonal()))
    return trace * trace / float(ordered_sum((covariance * covariance).ravel())) if trace else 1.0
