"""The returns in what a backtester hands back: its result object, or a frame of many columns.

backtesting.py, bt and vectorbt are known by the shape of their results, and never imported.
"""

from dataclasses import replace
from inspect import isroutine
from typing import Any

import numpy as np

from arena.scoring.series import Series, dates_in, series_of
from arena.sim.wording import counted, listed


def series_in(data: Any, unnamed: str = "returns") -> tuple[list[Series], tuple[str, ...]]:
    """Return each strategy's series, and a note of any columns that are no strategy."""
    if hasattr(type(data), "column_names") or hasattr(type(data), "sink_parquet"):
        raise ValueError("give a data frame: to_pandas() of an Arrow table, or collect() if lazy")
    if hasattr(data, "columns"):  # first, since a frame's columns would pass for attributes
        if not (others := _other_columns(data)):
            return series_of(data, unnamed), ()
        kept = data[[name for name in data.columns if name not in others]]
        note = f"Left out {counted(len(others), 'column')}: {listed(list(map(str, others)))}."
        return series_of(kept, unnamed), (note,)
    named = getattr(data, "backtests", data)  # bt's own prices cover only the dates that all share
    if isinstance(named, dict) and any(_returns_of(each) is not each for each in named.values()):
        return [
            replace(series, name=f"{name} {series.name}" if len(found) > 1 else str(name))
            for name, each in named.items()
            for found in [series_of(_returns_of(each), unnamed)]
            for series in found
        ], ()
    return series_of(_returns_of(data), unnamed), ()


def _returns_of(result: Any) -> Any:
    """Return a backtest's return for each bar. Other data comes back as it is."""
    if hasattr(result, "_equity_curve"):  # backtesting.py
        return _changes(result._equity_curve["Equity"]).rename(str(result._strategy))
    if isroutine(getattr(result, "returns", None)):  # vectorbt
        return result.returns()
    if getattr(result, "has_run", False):  # bt's Backtest
        return _changes(result.strategy.prices).rename(result.name)
    if hasattr(getattr(result, "prices", None), "shift"):  # one strategy in bt's Result
        return _changes(result.prices)
    if hasattr(type(result), "records_readable"):
        raise ValueError("these are records of trades or orders: check their portfolio instead")
    if isroutine(getattr(result, "run", None)):
        raise ValueError("this backtest is not a result: run it, and check what that returns")
    return result


def _changes(levels: Any) -> Any:
    """Return the changes up to the end, or up to the bar that left nothing."""
    before = levels.shift()
    return (levels / before - 1)[before > 0]


def _other_columns(frame: Any) -> list[Any]:
    """Name the columns beside a frame's strategies, as the reader of files would, but for dates."""
    from arena.sim.reading import strategies

    arrays = {name: np.asarray(frame[name]) for name in frame.columns}
    numbers = {
        str(name): values.astype(np.float64)
        for name, values in arrays.items()
        if values.dtype.kind in "fiu" and values.ndim == 1 and np.isfinite(values).any()
    }
    with np.errstate(all="ignore"):  # numbers out of range are refused afterwards
        kept = set(strategies.among(numbers)) if len(numbers) > 1 else set(numbers)
    if len(kept) in (0, len(numbers)):
        return []
    return [n for n in arrays if str(n) not in kept and dates_in(frame[n]) is None]
