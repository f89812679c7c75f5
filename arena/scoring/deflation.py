"""The deflation gate: does an edge stand out from the best that luck gives in N trials?

    G   = the log growth of the best constant bet on it, twice (`arena.stats.growth`)
    t₀  = √(G/f), with f = (1 + ρ)/(1 − ρ) for its lag-1 autocorrelation ρ, or its echoes
    t_b = √(ν·ln(1 + G/(VR·ν))), for its variance ratio VR at each horizon b, known to ν degrees
    z   = the least t − Φ⁻¹(0.95^(1/2N)) + Φ⁻¹(0.95)

No rival's result moves the bar, and there is no prior to get wrong. It judges any series of edges,
a bar's or a round's.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from numpy.typing import ArrayLike

from arena.scoring.market_ratios import MarketRatios
from arena.stats import Moments, expected_max_sharpe, normal_cdf, normal_quantile
from arena.stats.arrays import Floats, as_series, is_number, map_rows
from arena.stats.echoes import echoes_of_rows
from arena.stats.exact import exp_less_one, natural_log, quick_normal_cdf, series_log
from arena.stats.growth import growth_of_rows
from arena.stats.sharpe import sharpe_z
from arena.stats.summary import moments_of_each
from arena.stats.variance_ratios import freedom, horizons, variance_ratios_of_rows

CONFIDENCE = 0.95
INTERVAL_LEVEL = 0.90  # each end is a one-sided 95% bound, as the gates are
MIN_BARS = 30
MAX_TRIALS = 10**12
NEVER = 1e9  # bars
OWN_RATIO_ERRORS = 2  # so many standard errors above its market's, an entry's own ratio counts
OWN_FREEDOM = 0.9  # of ν, which assumes independent bars: a drifting mean leaves a ratio less sure
DRIFT_HORIZONS = 6  # up to 64 bars, over which a slowly drifting mean shows itself
DRIFT_STEP = 0.1  # about what such a mean adds to the ratio, from each of those to the next
_LEAST_RATIO = 1e-9


@dataclass(frozen=True)
class BaseDeflation(ABC):
    """What every method's gate shares. Every figure is per period."""

    moments: Moments
    trials: float
    copies: float = 1.0  # D: how many times over the series holds its information
    spread: float = 0.0  # of the trials' Sharpe ratios; it counts where wider than luck's
    min_deviation: float = 0.0

    @property
    @abstractmethod
    def z(self) -> float:
        """The score, on the scale of a standard normal."""

    @property
    @abstractmethod
    def bars_needed(self) -> int | None:
        """How many more bars like these would pass: 0 if it passes, None if no number would."""

    @cached_property
    def sharpe(self) -> float:
        """SR, with the deviation at its floor or above. A constant series has 0."""
        deviation = self.moments.deviation
        return self.moments.mean / max(deviation, self.min_deviation) if deviation else 0.0

    @cached_property
    def bar_worth(self) -> float:
        """How much of an independent observation each bar is."""
        rho = persistence(self.moments)
        return (1 - rho) / (1 + rho) / self.copies

    @property
    def effective_observations(self) -> float:
        """m."""
        return (self.moments.observations - 1) * self.bar_worth

    @cached_property
    def luck(self) -> float:
        """E(N): the best of N standard normal draws, on average."""
        return expected_max_sharpe(1.0, self.trials)

    @cached_property
    def dsr(self) -> float:
        """Φ(z), or 0 for a constant series."""
        return normal_cdf(self.z) if self.moments.deviation else 0.0

    @property
    def long_enough(self) -> bool:
        enough = self.effective_observations >= min_effective_observations(self.luck)
        return enough and self.moments.observations >= MIN_BARS

    @property
    def passed(self) -> bool:
        return self.dsr >= CONFIDENCE and self.long_enough


class Horizon(NamedTuple):
    bars: int
    ratio: float  # VR
    freedom: float  # ν
    own: bool = True  # or else its market's


@dataclass(frozen=True, kw_only=True)
class Deflation(BaseDeflation):
    """One series against one number of trials, which need not be whole."""

    growth: float  # G
    ratios: tuple[float, ...]  # its own, at each horizon
    echoes: float  # what repeats at single lags multiply the variance of its mean by
    market: MarketRatios = field(default_factory=MarketRatios)  # if the simulator ran it

    @cached_property
    def horizons(self) -> list[Horizon]:
        """The ratio that counts at each horizon: its market's, unless its own is far higher."""
        bars, found = round(self.moments.observations / self.copies), []
        for index, (span, own) in enumerate(zip(horizons(bars), self.ratios, strict=False)):
            # Copies have the bias of the one series that they repeat.
            unbiased = own * ((1 - span / self.moments.observations) / (1 - span / bars))
            nu = freedom(span, bars)
            horizon = Horizon(span, max(unbiased, _LEAST_RATIO), OWN_FREEDOM * nu)
            if index < len(self.market.ratios):
                usual = max(self.market.ratios[index], _LEAST_RATIO)
                excess = series_log(horizon.ratio / usual)
                if excess <= OWN_RATIO_ERRORS * math.sqrt(2 / nu):
                    horizon = Horizon(span, usual, nu * self.market.symbols, False)
            found.append(horizon)
        return found

    @cached_property
    def t(self) -> float:
        """The least of t₀ and every t_b. A series that loses has SR·√m, which is negative."""
        if self.sharpe <= 0:
            return self.sharpe * math.sqrt(self.effective_observations) + 0.0
        growth = self._counted_growth
        longer = (nu * series_log(1 + growth / (vr * nu)) for vr, nu in self._counted_ratios)
        return math.sqrt(min([growth / self._persistence_factor, *longer]))

    @cached_property
    def z(self) -> float:
        return self.t - self.hurdle(self.moments.observations) + normal_quantile(CONFIDENCE)

    def hurdle(self, bars: int) -> float:
        """Return the t that passes on so many bars. A wide spread of trials adds to it."""
        wider = self.spread * math.sqrt((bars - 1) * self.bar_worth) - 1
        return luck_bar(self.trials) + self.luck * max(wider, 0.0)

    @property
    def bars_needed(self) -> int | None:
        """G grows with the bars, and the horizons stretch with them."""
        if self.passed:
            return 0
        if self.sharpe <= 0 or not self._counted_growth:
            return None
        have = self.moments.observations
        least = 1 + min_effective_observations(self.luck) / self.bar_worth
        bars = max(have + 1, MIN_BARS, math.ceil(least))
        while (needed := have * self._growth_for(self.hurdle(bars)) / self._counted_growth) > bars:
            if needed > NEVER:
                return None
            bars = max(math.ceil(needed), bars + bars // 100)  # only a spread raises it again
        return bars - have

    @property
    def fails_from_trials(self) -> int | None:
        """The fewest trials at which the gate fails, or None if it survives `MAX_TRIALS`."""

        def fails(trials: int) -> bool:
            return not replace(self, trials=trials).passed

        # Most series fail within a few trials, so find the order of magnitude first.
        limit = next((n for n in (1, 10**2, 10**6, MAX_TRIALS) if fails(n)), None)
        return limit and bisect_left(range(limit), True, 1, key=fails)

    @cached_property
    def _counted_growth(self) -> float:
        """G, less for copies, and for a deviation under its floor."""
        deviation = self.moments.deviation
        risked = deviation / max(deviation, self.min_deviation) if deviation else 0.0
        return self.growth * risked * risked / self.copies

    @cached_property
    def _counted_ratios(self) -> list[tuple[float, float]]:
        """Each VR and ν. A short record's longest ratio also stands for those that it lacks."""
        counted = [(each.ratio, each.freedom) for each in self.horizons]
        if 0 < len(counted) < DRIFT_HORIZONS and self.horizons[-1].own:
            ratio, nu = counted[-1]
            counted[-1] = ratio * (1 + DRIFT_STEP * (DRIFT_HORIZONS - len(counted))), nu
        return counted

    @property
    def _persistence_factor(self) -> float:
        """f. Where the market's ratio counts at two bars, ρ is the market's too: that less 1."""
        first = self.horizons[0] if self.horizons else None
        rho = persistence(self.moments) if not first or first.own else first.ratio - 1
        rho = min(max(rho, 0.0), 0.99)
        return max((1 + rho) / (1 - rho), self.echoes / self.copies)

    def _growth_for(self, t: float) -> float:
        longer = (vr * nu * exp_less_one(min(t * t / nu, 100)) for vr, nu in self._counted_ratios)
        return max([t * t * self._persistence_factor, *longer])


def deflate(returns: ArrayLike, trials: float) -> Deflation:
    """Deflate one series, taking `trials` as given and putting no floor under its deviation."""
    if not 1 <= trials <= MAX_TRIALS:
        raise ValueError(f"trials must be from 1 to {MAX_TRIALS:,}, not {trials}")
    return deflate_each([as_series(returns)], trials)[0]


def deflate_each(edges: Sequence[Floats], trials: float = 1) -> list[Deflation]:
    """Deflate many checked series, of any lengths, much faster than one by one."""

    def of_rows(rows: Floats) -> Iterator[tuple[float, tuple[float, ...], float]]:
        figures = growth_of_rows(rows), variance_ratios_of_rows(rows), echoes_of_rows(rows)
        return zip(*figures, strict=True)

    measured = zip(moments_of_each(edges), map_rows(of_rows, edges), strict=True)
    return [
        Deflation(shape, trials, growth=growth, ratios=ratios, echoes=echoes)
        for shape, (growth, ratios, echoes) in measured
    ]


@lru_cache(maxsize=4096)
def luck_bar(trials: float) -> float:
    """Return Φ⁻¹(0.95^(1/2N)). Counting each trial twice allows for odd tails and for drift."""
    return -normal_quantile(-exp_less_one(natural_log(CONFIDENCE) / (2 * trials)))


def textbook_dsr(shape: Moments, trials: float) -> float:
    """Return Bailey and López de Prado's DSR, with luck's own spread. It is never signed."""
    best = expected_max_sharpe(1 / math.sqrt(max(shape.observations - 1, 1)), trials)
    return quick_normal_cdf(sharpe_z(shape, best))


def check_trials(trials: int) -> None:
    if not (is_number(trials) and 1 <= trials <= MAX_TRIALS and trials == int(trials)):
        raise ValueError(
            f"trials must be a whole number from 1 to {MAX_TRIALS:,}, not {trials!r:.40}: "
            "count every variant that was tried, this one too"
        )


def persistence(shape: Moments) -> float:
    """Return ρ, corrected for its small-sample bias. Smoothed returns repeat one another."""
    rho = shape.autocorrelation
    return min(max(rho + (1 + 3 * rho) / shape.observations, 0.0), 0.99)


def min_effective_observations(luck: float) -> float:
    """Return the m below which z is too far from normal, this deep in its tail, to be trusted."""
    return 15 + 47 * luck


def min_bars(trials: float) -> int:
    """Return the fewest bars on which anything passes."""
    least = min_effective_observations(expected_max_sharpe(1.0, trials))
    return max(math.ceil(least) + 1, MIN_BARS)
