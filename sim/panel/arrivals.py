"""Features and news that come a bar at a time, as in a season.

What is signed with a bar became available after the close before it, and by its own. A row that
is delivered later than that is stamped anew, so that no bar which was decided on ever changes.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.sim.buffers import distinct, to_arrow, to_numpy, whole
from arena.sim.calendar import DAY, Ticks
from arena.sim.market import Market
from arena.sim.panel.timeline import (
    FEATURES,
    NONE,
    Rows,
    Timeline,
    keys,
    merged,
    numbers,
    of_rows,
    table_of,
)

STALE_NEWS = 7 * DAY  # an item that comes later than this is no news

Tables = Mapping[str, pa.Table]


class Arrivals:
    """All that has been signed so far, and the close of each bar."""

    def __init__(self, tables: Tables, closes: Ticks) -> None:
        self.closes, self.tables = closes, dict[str, pa.Table]()
        self._first = len(closes)  # the first bar after the history
        self._timeline: Timeline | None = None
        self._append(tables, None)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_timeline": None}

    def add(self, tables: Tables, close: int) -> None:
        """Take a bar's tables. Raise ValueError if a row is dated outside that bar."""
        after, self.closes = int(self.closes[-1]), np.append(self.closes, close)
        self._append(tables, after)

    def timeline(self, market: Market) -> Timeline:
        """`market` has a bar for each close."""
        if self._timeline is None:
            self._timeline = Timeline.of(self.tables, market, self.closes)
        return self._timeline

    def due(self, delivered: Tables, close: int, late: bool = True) -> dict[str, pa.Table]:
        """Return what to sign with the next bar. With `late`, add what earlier ones missed."""
        after, due = int(self.closes[-1]), {}
        for name, table in delivered.items():
            start, stop = _times(table).searchsorted([after, close], "right").tolist()
            part, signed = table[start:stop], self.tables.get(name, table[:0])
            if late and start:
                find = self._late_features if name == FEATURES else self._late_news
                part = merged([_stamped(find(table[:start], signed), after + 1), part])
            known = signed.column_names if name in self.tables else ()
            if part.num_rows or set(part.column_names) - set(known):  # if only for a new name
                due[name] = part
        return due

    def _append(self, tables: Tables, after: int | None) -> None:
        self._timeline = None
        for name, table in tables.items():
            times, _ = keys(name, table, ())
            early = after is not None and (times <= after).any()
            if early or (times > self.closes[-1]).any():
                raise ValueError(f"its {name} have a row that is dated outside its bar")
            parts = [self.tables[name], table] if name in self.tables else [table]
            self.tables[name] = pa.concat_tables(parts, promote_options="default")

    def _late_features(self, delivered: pa.Table, signed: pa.Table) -> pa.Table:
        """Return each symbol's latest values, where they are news to the season."""
        symbols, theirs = distinct(whole(delivered["symbol"]))
        named, ours = distinct(whole(signed["symbol"]))
        place = {symbol: index for index, symbol in enumerate(symbols)}
        ours = np.array([place.get(symbol, len(symbols)) for symbol in named], np.intp)[ours]
        their_times, our_times = _times(delivered), _times(signed)
        # A row that was stamped anew has lost its own time, and so yields to any later delivery.
        our_times = np.where(np.isin(our_times, self.closes + 1), np.iinfo(np.int64).min, our_times)
        known, columns = dict(numbers(signed)), {}
        for name, values in numbers(delivered):
            time, value = _latest(their_times, theirs, values, len(symbols))
            if name in known:
                since, old = _latest(our_times, ours, known[name], len(symbols))
                value = np.where((value != old) & (time >= since), value, np.nan)
            columns[name] = value
        arrays = {name: to_arrow(values) for name, values in columns.items()}
        table = table_of(np.zeros(len(symbols), np.int64), symbols, np.arange(len(symbols)), arrays)
        return of_rows(table, np.asarray(~np.isnan([*columns.values()]).all(0)))

    def _late_news(self, delivered: pa.Table, signed: pa.Table) -> pa.Table:
        first = self.closes[self._first - 2] if self._first > 1 else self.closes[0] - DAY
        since = max(self.closes[-1] - STALE_NEWS, first)
        delivered, signed = (
            t[_times(t).searchsorted(since, "right") :] for t in (delivered, signed)
        )
        left, missed = Counter(_contents(signed)), []
        for item in _contents(delivered):
            left[item] -= 1
            missed.append(left[item] < 0)
        return of_rows(delivered, np.array(missed, bool))


def of_symbols(tables: Tables, symbols: Sequence[str], aliases: Mapping[str, str]) -> Tables:
    """Keep the rows of `symbols` and of the market, under those names, which `aliases` map to."""
    spellings, names = [*symbols, *aliases], sorted({"", *symbols})
    index = np.array([names.index(aliases.get(each, each)) for each in [*spellings, ""]])
    kept = {}
    for name, table in tables.items():
        times, columns = keys(name, table, spellings)
        ours = columns != NONE
        kept[name] = table_of(times[ours], names, index[columns[ours]], _rest(of_rows(table, ours)))
    return kept


def _stamped(table: pa.Table, time: int) -> pa.Table:
    times = np.full(table.num_rows, time, np.int64)
    return table_of(times, *distinct(whole(table["symbol"])), _rest(table))


def _latest(
    times: Ticks, symbols: Rows, values: NDArray[np.float64], count: int
) -> tuple[Ticks, NDArray[np.float64]]:
    """Return the time and value of each symbol's last stated row, or the earliest time and NaN."""
    stated, last = np.flatnonzero(~np.isnan(values)), np.full(count + 1, -1)
    np.maximum.at(last, symbols[stated], stated)
    rows = last[:count]
    return np.append(times, np.iinfo(np.int64).min)[rows], np.append(values, np.nan)[rows]


def _times(table: pa.Table) -> Ticks:
    return to_numpy(whole(table["available_at"]), np.int64)


def _rest(table: pa.Table) -> dict[str, pa.Array]:
    return {name: whole(table[name]) for name in table.column_names[2:]}


def _contents(news: pa.Table) -> list[tuple[str, ...]]:
    return list(zip(*news.drop_columns("available_at").to_pydict().values(), strict=True))
