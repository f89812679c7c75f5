"""Prices on business days, features that look only backwards, and splits in time."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from arena.sim.calendar import iso
from arena.sim.market import Grid, Market
from arena.sim.panel.classes import YEAR

LONGEST_FILL = 3  # business days
LARGEST_MOVE = 1e9  # from one close to the next, as a factor
WINDOW, FEWEST = 252, 20  # returns behind a feature, and the least that will do
TAIL = 0.01
SPLITS = ("train", "val", "test")
_SHARES = (70, 85)  # percent of the span, before the second split and the third

Days = NDArray[np.datetime64]


class Features(NamedTuple):
    """Each row depends on the closes up to its own, and on no later one."""

    simple_return: Grid
    log_return: Grid
    winsorised: Grid
    z_score: Grid


def check_moves(market: Market) -> None:
    """Refuse a move that no market makes, and whose square or logarithm would overflow."""
    closes = np.where(market.close > 0, market.close, np.nan)
    ratios = closes[1:] / np.take_along_axis(closes, _latest_rows(closes), 0)[:-1]
    if (absurd := (ratios > LARGEST_MOVE) | (ratios < 1 / LARGEST_MOVE)).any():
        bar, column = np.argwhere(absurd)[0]
        raise ValueError(
            f"the close of {market.symbols[column]} on {iso(market.times)[bar + 1]} is "
            f"{ratios[bar, column]:.2g} times the one before: correct the data"
        )


def on_business_days(market: Market) -> Market:
    """Return each weekday's last close, NaN where there is none. A weekend's move is Monday's."""
    days = market.times.astype("M8[D]")
    if len(days) < 2 or market.periods_per_year < 200:
        raise ValueError("this needs daily or shorter bars, and at least two: give other prices")
    span = np.arange(days[0], days[-1] + np.timedelta64(1, "D"))
    weekdays = span[np.is_busday(span)]
    if not len(weekdays):
        raise ValueError("the prices are all from one weekend: give more")
    rows = _latest_rows(market.close)[np.searchsorted(days, weekdays, "right") - 1]
    closes = np.take_along_axis(market.close, rows, 0)
    closes[days[rows] != weekdays[:, None]] = np.nan
    return Market(weekdays.astype("M8[us]"), market.symbols, closes)


def filled(closes: Grid) -> Grid:
    """Carry each close over at most `LONGEST_FILL` missing rows."""
    rows = _latest_rows(closes)
    recent = np.arange(len(closes))[:, None] - rows <= LONGEST_FILL
    return np.where(recent, np.take_along_axis(closes, rows, 0), np.nan)


def simple_returns(closes: Grid) -> Grid:
    """Return each close's change on the row before: NaN unless both are positive."""
    prices = np.where(closes > 0, closes, np.nan)
    return np.vstack([np.full_like(prices[:1], np.nan), prices[1:] / prices[:-1] - 1])


def features(closes: Grid) -> Features:
    """Return the returns as they were, then clipped and scaled by the last `WINDOW` of them."""
    simple = simple_returns(closes)
    logs = np.log1p(simple)
    clipped, scores = zip(*map(_trailing, logs.T), strict=True)
    return Features(simple, logs, np.column_stack(clipped), np.column_stack(scores))


def splits(times: Days) -> dict[str, range]:
    """Return the rows of each split: 70, 15 and 15% of the span, cut at the nearest new years.

    Where that would leave a split with under a twentieth of the rows, the cuts are not moved.
    """
    days = times.astype("M8[D]")
    exact = days[0] + (days[-1] - days[0]) * np.array(_SHARES) // 100
    for cuts in ((exact + np.timedelta64(182, "D")).astype("M8[Y]").astype("M8[D]"), exact):
        edges = [0, *np.searchsorted(days, cuts).tolist(), len(days)]
        if 20 * np.diff(edges).min() >= len(days):
            break
    return dict(zip(SPLITS, map(range, edges, edges[1:]), strict=False))


def pairwise_moments(returns: Grid) -> tuple[Grid, Grid]:
    """Return correlations and annual covariances, each over the rows that its pair both have.

    They are NaN for a pair that shares fewer than `FEWEST` rows.
    """
    present, values = (~np.isnan(returns)).astype(float), np.nan_to_num(returns)
    counts = present.T @ present
    counts[counts < FEWEST] = np.nan
    sums = values.T @ present
    products = values.T @ values - sums * sums.T / counts
    squares = (values * values).T @ present - sums * sums / counts
    squares[squares < 1e-20] = np.nan  # a constant has no correlation
    correlation = (products / np.sqrt(squares * squares.T)).clip(-1, 1)
    return correlation, products / (counts - 1) * YEAR


def _latest_rows(closes: Grid) -> NDArray[np.intp]:
    """Return the row of each symbol's latest close so far, or 0 before its first."""
    rows = np.where(np.isnan(closes), 0, np.arange(len(closes))[:, None])
    return np.maximum.accumulate(rows)


def _trailing(returns: Grid) -> tuple[Grid, Grid]:
    padded = np.concatenate([np.full(WINDOW - 1, np.nan), returns])
    windows = np.sort(sliding_window_view(padded, WINDOW))  # NaN goes last
    missing = np.isnan(windows)
    counts = np.maximum(WINDOW - missing.sum(1), 2)
    low, high = (_quantiles(windows, counts, share) for share in (TAIL, 1 - TAIL))
    windows[missing] = 0
    mean = windows.sum(1) / counts
    variance = (np.einsum("ij,ij->i", windows, windows) - counts * mean * mean) / (counts - 1)
    returns = np.where(counts >= FEWEST, returns, np.nan)
    deviation = np.sqrt(np.where(variance > 1e-18, variance, np.nan))
    return returns.clip(low, high), (returns - mean) / deviation


def _quantiles(ordered: Grid, counts: NDArray[np.intp], share: float) -> Grid:
    rows, place = np.arange(len(ordered)), share * (counts - 1)
    below, above = (ordered[rows, place.astype(int) + step] for step in (0, 1))
    return np.asarray(below + (above - below) * (place % 1))
