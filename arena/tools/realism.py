"""Do these returns show the stylised facts of real markets? (Cont, 2001; Zumbach, 2009.)"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import sqrt
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from arena.core.user_files import Source
from arena.datasets.loading import bundled, load_dataset
from arena.sim.market import Market
from arena.sim.reading import DEFAULTS, ReadOptions, read_prices, read_returns
from arena.sim.reading.prices import NotPositive
from arena.stats import moments
from arena.stats.arrays import Floats, as_series

FEWEST_RETURNS = 40
_THRESHOLDS = {
    "excess_kurtosis": 0.5,
    "abs_return_autocorr": 0.02,
    "aggregational_gaussianity": 0.1,
    "zumbach_asymmetry": 0.005,  # of either sign
}
_LAGS = range(1, 11)
_SUMMED_BARS = 5
_RARE = 0.05  # a column with more values of zero or less is not one of prices
_STANDARD_ERRORS = 3  # by which kurtosis must pass that of normal returns, in a short series


@dataclass(frozen=True)
class Realism:
    realistic: bool
    failures: list[str]  # the keys of `thresholds` that fall short
    thresholds: dict[str, float]
    observations: int
    excess_kurtosis: float
    abs_return_autocorr: float
    aggregational_gaussianity: float
    zumbach_asymmetry: float
    gain_loss_skew: float
    vol_clustering_acf: float
    notes: tuple[str, ...] = ()


def assess_realism(series: Iterable[ArrayLike]) -> Realism:
    """Judge the returns of one or more symbols, laid end to end."""
    returns = np.concatenate([np.empty(0), *map(as_series, series)])
    if len(returns) < FEWEST_RETURNS:
        raise ValueError(f"realism needs {FEWEST_RETURNS} returns or more, not {len(returns)}")
    shape = moments(returns)
    if not shape.deviation:
        raise ValueError("the returns are constant, so they have no shape: give some that vary")
    sums = returns[: len(returns) // _SUMMED_BARS * _SUMMED_BARS].reshape(-1, _SUMMED_BARS).sum(1)
    scaled = returns / np.abs(returns).max()  # so that no square is out of range
    level, size, square = map(_unit, (scaled, np.abs(scaled), scaled * scaled))
    facts = {
        "excess_kurtosis": shape.kurtosis - 3,
        "abs_return_autocorr": _lead(size, size, 1),
        "aggregational_gaussianity": shape.kurtosis - moments(sums).kurtosis,
        "zumbach_asymmetry": fmean(
            _lead(level, square, k) - _lead(square, level, k) for k in _LAGS
        ),
        "gain_loss_skew": shape.skew,
        "vol_clustering_acf": fmean(_lead(square, square, k) for k in _LAGS),
    }
    judged = facts | {"zumbach_asymmetry": abs(facts["zumbach_asymmetry"])}
    by_chance = _STANDARD_ERRORS * sqrt(24 / len(returns))
    thresholds = _THRESHOLDS | {"excess_kurtosis": max(_THRESHOLDS["excess_kurtosis"], by_chance)}
    failures = [name for name, least in thresholds.items() if judged[name] < least]
    return Realism(not failures, failures, thresholds, len(returns), **facts, notes=())


def assess_market(market: Market) -> Realism:
    """Judge each symbol's returns from close to close, where both are above zero."""
    series = []
    for closes in market.close.T:
        priced = closes[~np.isnan(closes)]
        usable = (priced[:-1] > 0) & (priced[1:] > 0)
        if usable.any():
            series.append(priced[1:][usable] / priced[:-1][usable] - 1)
    return assess_realism(series)


def assess_realism_file(source: Source, options: ReadOptions = DEFAULTS) -> Realism:
    """Judge a bundled dataset, or a file of prices or of returns."""
    if source in [info.name for info in bundled()]:
        return assess_market(load_dataset(source, options).market)
    try:
        file = read_returns(source, options)
    except ValueError:
        if (market := _prices_through_zero(source, options)) is None:
            raise
        note = "Left out the returns to and from each close of zero or less."
        return replace(assess_market(market), notes=(note,))
    found = [values for values in file.columns.values() if len(values)]
    return replace(assess_realism(found), notes=file.notes)


def _prices_through_zero(source: Source, options: ReadOptions) -> Market | None:
    """Return a file's prices if a rare close is zero or less, as oil's once was."""
    try:
        read_prices(source, options)
    except NotPositive as refusal:
        closes = refusal.prices.market.close
        if np.sum(closes <= 0) <= _RARE * np.sum(closes > 0):
            return refusal.prices.market
    except ValueError:
        pass
    return None


def _unit(values: Floats) -> Floats:
    """Return values less their mean, scaled to length 1, or zeros if they are constant."""
    centred = values - values.mean()
    return np.asarray(centred / (np.linalg.norm(centred) if moments(values).deviation else np.inf))


def _lead(earlier: Floats, later: Floats, lag: int) -> float:
    """Return the correlation at a lag, by the whole sample's means and variances."""
    return float(earlier[:-lag] @ later[lag:])
