"""Which of a table's bars a forward window scores. The host cuts; the verifier cuts again."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.core.times import EPOCH, duration, from_micros, show, to_micros
from arena.league.protocol.calendar import DAY
from arena.league.protocol.rules import ALWAYS_OPEN
from arena.league.protocol.window import MAY_BE_LATE, Window
from arena.sim import buffers

_TIME = pa.timestamp("us", "UTC")
_DAY = 86_400_000_000  # microseconds
_LEAST_HISTORY = 252  # bars
_OVERLAP = 20  # signed bars that a season fetches again, to chain to and to compare


def has_bars(table: pa.Table) -> bool:
    return {"time", "symbol"} <= set(table.column_names)


def until(table: pa.Table, time: datetime) -> pa.Table:
    """Return the bars that had started by `time`."""
    return _where(table, _micros(table) <= to_micros(time)) if has_bars(table) else table


def since(table: pa.Table, time: datetime) -> pa.Table:
    """Return the bars that start at `time` or later."""
    return _where(table, _micros(table) >= to_micros(time)) if has_bars(table) else table


def fetched_from(window: Window) -> datetime:
    """Return when the history starts that a host fetches for a window."""
    plan, every = window.plan, duration(window.plan.every)
    first, bars = window.bars[0], max(getattr(window.track_rules, "warmup", 0), _LEAST_HISTORY)
    if window.history and window.last_bar:
        first, bars = window.last_bar, _OVERLAP
    slack = 1.5 if window.rules.forward.weekdays else 1
    if plan.calendar not in (None, ALWAYS_OPEN):
        slack = 1.5 if every >= DAY else 6
    return first - min(every * bars * slack, first - EPOCH)


def cut(
    table: pa.Table, window: Window, now: datetime, *, interim: bool = False, gaps: bool = False
) -> pa.Table:
    """Keep the planned symbols' history, and the bars that start after the close and are over.

    Raises:
        ValueError: If there is no such bar, or if a scheduled one is missing or not yet over.
    """
    if not has_bars(table):
        raise ValueError("a forward window needs bars with a time and a symbol")
    plan, close = window.rules.forward, window.close
    assert close
    table = _of_symbols(table, window)
    times, start, end = _micros(table), last_unscored(table, window), to_micros(now)
    if not (times > start).any():
        raise ValueError(
            f"the data has no bar that starts after the close ({show(close)}): give later data"
        )
    if plan.bars:
        due = _scheduled(window, now, interim)
        table = _where(table, (times <= start) | np.isin(times, due))
        if not gaps:
            _require_every_bar(table, window, due, now)
        return table
    distinct = np.unique(times)
    length = _bar_length(distinct)
    if distinct[-1] > end or not ((distinct > start) & (distinct + length <= end)).any():
        last = show(from_micros(int(distinct[-1])))
        raise ValueError(f"the data's bar at {last} is not over yet: advance once it is")
    return _where(table, times + length <= end)


def last_unscored(table: pa.Table, window: Window) -> int:
    """Return the time, in microseconds, up to which a bar may have started before the close."""
    plan, close = window.rules.forward, window.close
    assert close
    if plan.calendar:
        return to_micros(window.scheduled[0].time) - 1
    length = 0 if plan.bars else _bar_length(np.unique(_micros(table)))
    # With no calendar to say, a week or a month may be dated at its end.
    return to_micros(close) + (length + 3 * _DAY if length > 4 * _DAY else 0)


def _bar_length(distinct: NDArray[np.int64]) -> int:
    return int(np.diff(distinct).min()) if len(distinct) > 1 else 0


def restricted(table: pa.Table, model: pa.Table) -> pa.Table | None:
    """Return the rows of `table` with the times and symbols of `model`'s, if it has them all."""
    if not (has_bars(table) and has_bars(model)):
        return None
    wanted = set(_keys(model))
    table = table.filter([key in wanted for key in _keys(table)])
    return table if table.num_rows == len(wanted) else None


def _keys(table: pa.Table) -> Iterator[tuple[int, str]]:
    return zip(_micros(table).tolist(), table["symbol"].to_pylist(), strict=True)


def _scheduled(window: Window, now: datetime, interim: bool) -> NDArray[np.int64]:
    needed = window.sessions[window.bars[0 if interim else -1]].close
    if needed > now:
        raise ValueError(f"the scheduled bars are not over until {show(needed)}: advance then")
    return np.array([to_micros(each.time) for each in window.over_by(now)], np.int64)


def _of_symbols(table: pa.Table, window: Window) -> pa.Table:
    if not window.plan.symbols:
        return table
    symbols, of_row = buffers.distinct(buffers.whole(table["symbol"]))
    if missing := sorted(set(window.plan.symbols) - set(symbols)):
        raise ValueError(f"the data has no {', '.join(missing)}, which the window names")
    wanted = set(window.symbols)
    return _where(table, np.array([symbol in wanted for symbol in symbols], bool)[of_row])


def _require_every_bar(
    table: pa.Table, window: Window, due: NDArray[np.int64], now: datetime
) -> None:
    over = to_micros(now - duration(window.plan.every) - MAY_BE_LATE)  # later bars may yet come
    symbols, of_row = buffers.distinct(buffers.whole(table["symbol"]))
    by_symbol = np.split(_micros(table)[np.argsort(of_row)], np.bincount(of_row).cumsum()[:-1])
    for symbol, times in zip(symbols or ["every symbol"], by_symbol, strict=True):
        missing = np.setdiff1d(due, times)
        if len(missing):
            # A gap is declared for good, so it is never the advice for bars that may yet come.
            late = missing[0] > max(times.max(initial=0), over)
            remedy = (
                "the source may only be late, so wait and advance again"
                if late
                else "give complete data or, if they never traded, say why with "
                "`arena advance --gaps REASON` or `arena amend`"
            )
            raise ValueError(
                f"{len(missing)} scheduled bars of {symbol} are missing, the first at "
                f"{show(from_micros(int(missing[0])))}: {remedy}"
            )


def _micros(table: pa.Table) -> NDArray[np.int64]:
    return buffers.to_numpy(buffers.whole(table["time"].cast(_TIME)), np.int64)


def _where(table: pa.Table, kept: NDArray[np.bool_]) -> pa.Table:
    return table.filter(buffers.to_arrow(kept))
