"""Features and news, laid over a market's bars so that none shows before it was available.

Both tables start with `available_at` and `symbol`, which is empty for the market as a whole, and
are sorted by those two. `features` goes on with a column of doubles for each feature, null where
a row says nothing of it. `news` goes on with `kind` and `text`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.sim.arrays import Floats
from arena.sim.buffers import distinct, strings, to_arrow, to_numpy, whole
from arena.sim.calendar import DAY, HOUR, Ticks
from arena.sim.market import Market
from arena.sim.wording import listed

FEATURES, NEWS = TABLES = "features", "news"
TIME = pa.timestamp("us", "UTC")
KEYS = pa.schema({"available_at": TIME, "symbol": pa.string()})
NEWS_SCHEMA = pa.schema([*KEYS, ("kind", pa.string()), ("text", pa.string())])
LAST_SECOND = DAY - 1_000_000  # when something that has only a date is taken to be known
ALL, NONE = -1, -2  # in place of a symbol's column: the market as a whole, and no symbol of it

Rows = NDArray[np.intp]


def closing_times(market: Market) -> Ticks:
    """Return when each bar closes, as far as its time tells, and never after the next opens."""
    starts = market.times.astype("M8[us]").view(np.int64)
    if (starts % DAY).any():
        gaps = np.diff(starts)
        length = np.sort(gaps)[(len(gaps) - 1) // 2] if len(gaps) else 0
        return np.asarray(starts + np.minimum(np.append(gaps, length), length))
    priced, saturdays = ~np.isnan(market.close), starts // DAY % 7 == 2
    rests = priced.any(0) & ~priced[saturdays].any(0)
    return starts + (_new_york_close(starts) if rests.any() else LAST_SECOND - 1)


def _new_york_close(dates: Ticks) -> Ticks:
    """Return 16:00 there in UTC, before which no market opens for the next date.

    Summer follows the rule of 2007, and no database of zones, whose updates would move a rerun.
    """
    days = dates.view("M8[us]").astype("M8[D]")
    january = days.astype("M8[Y]").astype("M8[M]")
    spring, autumn = (
        np.busday_offset((january + months).astype("M8[D]"), sundays, "forward", "Sun")
        for months, sundays in ((np.timedelta64(2, "M"), 1), (np.timedelta64(10, "M"), 0))
    )
    return np.where((spring <= days) & (days < autumn), 20 * HOUR, 21 * HOUR)


@dataclass(frozen=True, eq=False)
class Features:
    """Values in the order in which they became available. No grid is built until it is wanted."""

    values: Mapping[str, Floats] = field(default_factory=dict)  # by feature, NaN where unstated
    bars: Rows = field(default_factory=lambda: np.zeros(0, np.intp))  # that first shows each row
    columns: Rows = field(default_factory=lambda: np.zeros(0, np.intp))
    listed: Rows = field(default_factory=lambda: np.zeros(0, np.intp))  # each symbol's first bar

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.values)

    def grids(self, names: Sequence[str], start: int, stop: int) -> Floats:
        """Return features × bars × symbols: the latest values, and NaN before a listing."""
        return Cursor(self, names).through(start, stop)

    def market_wide(self) -> list[str]:
        """Return the features that no row states for a single symbol."""
        if (own := self.columns != ALL).all():
            return []
        return [name for name, values in self.values.items() if np.isnan(values[own]).all()]

    def runs(self, start: int, stop: int) -> Iterator[tuple[slice, slice | Rows]]:
        """Split rows into stretches that name no symbol twice, and yield each with its columns."""
        while start < stop:
            end = min(int(self._repeats.searchsorted(start)), stop)
            columns = self.columns[start:end]
            if columns[0] == ALL:
                yield slice(start, end), slice(None)
            elif (columns[1:] - columns[:-1] == 1).all():  # a slice is far quicker
                yield slice(start, end), slice(columns[0], columns[-1] + 1)
            else:
                yield slice(start, end), columns
            start = end

    @cached_property
    def _repeats(self) -> Rows:
        """For each row, the last one that it or an earlier row may overwrite."""
        order, last = np.argsort(self.columns, kind="stable"), np.full(len(self.columns), -1)
        same = self.columns[order[1:]] == self.columns[order[:-1]]
        last[order[1:][same]] = order[:-1][same]
        wide = self.columns == ALL
        beside = np.flatnonzero(wide[1:] | wide[:-1])
        last[beside + 1] = beside
        return np.maximum.accumulate(last)


class Cursor:
    """Follows some features from bar to bar. A step on costs only what became available in it."""

    def __init__(self, features: Features, names: Sequence[str] = ()) -> None:
        self._features, self._row = features, 0
        self._values = [features.values[name] for name in names]
        self._latest = np.full((len(names), len(features.listed)), np.nan)

    def advance(self, bar: int) -> Floats:
        """Return features × symbols at the close of `bar`. The next call overwrites it."""
        stop = int(self._features.bars.searchsorted(bar, "right"))
        if stop < self._row:
            self._row, self._latest[:] = 0, np.nan
        for rows, columns in self._features.runs(self._row, stop) if self._values else ():
            new = np.concatenate([values[rows] for values in self._values])
            new = new.reshape(len(self._values), -1)
            if (unstated := np.isnan(new)).any():
                new = np.where(unstated, self._latest[:, columns], new)
            self._latest[:, columns] = new
        self._row = stop
        return self._latest

    def through(self, start: int, stop: int) -> Floats:
        """Return features × bars × symbols for the bars from `start` up to `stop`."""
        grids = np.empty((len(self._values), stop - start, len(self._features.listed)))
        for bar in range(start, stop):
            grids[:, bar - start] = self.advance(bar)
        grids[:, np.arange(start, stop)[:, None] < self._features.listed] = np.nan
        return grids

    def follow(self, name: str, bar: int) -> Floats:
        """Move to `bar` and take in one more feature. Return its bars × symbols so far."""
        other = Cursor(self._features, [name])
        (grid,) = other.through(0, bar + 1)
        self._latest = np.vstack([self.advance(bar), other._latest])
        self._values += other._values
        return np.asarray(grid)


class Item(NamedTuple):
    available_at: int  # in microseconds since 1970, UTC
    symbol: str  # empty for the market as a whole
    kind: str  # such as "news" or "10-K"
    text: str


@dataclass(frozen=True, eq=False)
class News:
    items: Sequence[Item] = ()
    bars: Rows = field(default_factory=lambda: np.zeros(0, np.intp))  # that first shows each

    def between(self, start: int, stop: int) -> Sequence[Item]:
        """Return what is first shown on the bars from `start` up to `stop`, oldest first."""
        if not self.items:
            return ()
        return self.items[slice(*self.bars.searchsorted([start, stop]).tolist())]


@dataclass(frozen=True, eq=False)
class Timeline:
    """What came with a market, by its bars and in the order of its symbols."""

    features: Features = Features()
    news: News = News()

    @classmethod
    def of(
        cls, tables: Mapping[str, pa.Table], market: Market, closes: Ticks | None = None
    ) -> "Timeline":
        """Raise ValueError for a table of the wrong form. `closes` are those of the bars."""
        if not tables:
            return cls()
        closes, timeline = closing_times(market) if closes is None else closes, cls()
        priced = ~np.isnan(market.close)
        firsts = np.where(priced.any(0), priced.argmax(0), len(priced))
        for name, table in tables.items():
            times, columns = keys(name, table, market.symbols)
            bars, kept = closes.searchsorted(times), columns != NONE
            if name == FEATURES:
                rows = slice(None) if kept.all() else kept
                values = {name: values[rows] for name, values in numbers(table)}
                features = Features(values, bars[rows], columns[rows], firsts)
                timeline = replace(timeline, features=features)
            else:
                # News of a symbol that has no price yet would tell that it is going to have one.
                kept &= (columns == ALL) | (bars >= firsts[np.maximum(columns, 0)])
                kept &= times > closes[0] - DAY
                texts = table.select(["kind", "text"]).filter(to_arrow(kept)).to_pydict().values()
                symbols = np.array([*market.symbols, ""], object)[columns[kept]]
                items = list(map(Item, times[kept].tolist(), symbols, *texts))
                timeline = replace(timeline, news=News(items, bars[kept]))
        return timeline

    def masked(self, real: Sequence[str], order: Sequence[str], shown: Market) -> "Timeline":
        """Follow the symbols `real` into their `order` in `shown`, and take its names and times.

        Text names companies and dates in ways that nothing can disguise, so it is left out.
        """
        place = {symbol: column for column, symbol in enumerate(order)}
        moved, features = np.array([*(place[symbol] for symbol in real), ALL]), self.features
        if features.values:
            firsts = features.listed[np.argsort(moved[:-1])]
            features = replace(features, columns=moved[features.columns], listed=firsts)
        aliases = dict(zip(order, shown.symbols, strict=True)) | {"": ""}
        times = shown.times.view(np.int64).tolist()
        # Sorted anew, since their order would follow that of the real names.
        seen = sorted(
            (bar, Item(times[bar], aliases[item.symbol], "news", ""))
            for bar, item in zip(self.news.bars.tolist(), self.news.items, strict=True)
            if bar < len(times)
        )
        return Timeline(features, News([item for _, item in seen], self.news.bars[: len(seen)]))


def shown(
    tables: Mapping[str, pa.Table], symbols: Sequence[str], closes: Ticks, news_from: int = 0
) -> dict[str, pa.Table]:
    """Cut tables to what bars with these `closes` show, with news from the bar `news_from` on."""
    cut = {}
    for name, table in tables.items():
        times, columns = keys(name, table, symbols)
        kept = (columns != NONE) & (times <= closes[-1])
        if name == NEWS:
            kept &= times > (closes[news_from - 1] if news_from else closes[0] - DAY)
        else:
            early = np.flatnonzero(kept & (times <= closes[0]))
            kept[early] = False
            for _, values in numbers(table):
                kept[_last_of_each(early[~np.isnan(values[early])], columns)] = True
        cut[name] = of_rows(table, kept)
    return cut


def misfits(tables: Mapping[str, pa.Table], prices: pa.Table) -> Iterator[str]:
    """Say what of the tables no bar will show. Raise ValueError if they are for other symbols."""
    if prices.column_names[:2] != ["time", "symbol"] or not prices.num_rows:
        raise ValueError("features and news go with bars of prices: leave them out")
    symbols, starts = (
        distinct(whole(prices["symbol"]))[0],
        to_numpy(whole(prices["time"]), np.int64),
    )
    for name, table in tables.items():
        times, columns = keys(name, table, symbols)
        if (strange := columns == NONE).any():
            others = listed(distinct(whole(table["symbol"].filter(to_arrow(strange))))[0])
            if strange.all() and name == FEATURES:
                raise ValueError(
                    f"the features are for {others}, and the prices for {listed(symbols)}: "
                    "give both the same symbols"
                )
            yield f"Left out the {name} of {others}, for want of prices."
        if len(times) and times[0] > starts.max():
            yield f"No entry sees the {name}: the prices end before any is available."


def of_rows(table: pa.Table, kept: NDArray[np.bool_]) -> pa.Table:
    """Like `filter`, with no copy if the rows lie together."""
    rows = np.flatnonzero(kept)
    if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
        return table.slice(rows[0], len(rows))
    return table.filter(to_arrow(kept))


def keys(name: str, table: pa.Table, symbols: Sequence[str]) -> tuple[Ticks, Rows]:
    """Return each row's time, and its symbol's column, `ALL` or `NONE`. Case is ignored."""
    others = [(column, pa.float64()) for column in table.column_names[2:]]
    schema = {FEATURES: pa.schema([*KEYS, *others]), NEWS: NEWS_SCHEMA}.get(name)
    if table.schema != schema or len(set(table.column_names)) < table.num_columns:
        raise ValueError(f"the table {name} has the wrong columns")
    if any(cells.null_count for cells in table.columns if cells.type != pa.float64()):
        raise ValueError(f"the table {name} has a row with no time, symbol or text")
    times = to_numpy(whole(table["available_at"]), np.int64)
    if (times[1:] < times[:-1]).any():
        raise ValueError(f"the table {name} is not in the order of available_at")
    columns = {symbol.upper(): column for column, symbol in enumerate(symbols)}
    columns |= {symbol: column for column, symbol in enumerate(symbols)} | {"": ALL}
    stated, of_row = distinct(whole(table["symbol"]))
    found = [columns.get(symbol, columns.get(symbol.upper(), NONE)) for symbol in stated]
    return times, np.array(found, np.intp)[of_row]


def numbers(features: pa.Table) -> Iterator[tuple[str, Floats]]:
    for name, cells in zip(features.column_names[2:], features.columns[2:], strict=True):
        yield name, to_numpy(whole(cells), np.float64, np.nan)


def table_of(
    times: Ticks, symbols: Sequence[str], symbol_of_row: Rows, columns: Mapping[str, pa.Array]
) -> pa.Table:
    """Return rows in any order as a table of features or news. `symbols` are sorted."""
    named = strings(symbols).take(to_arrow(symbol_of_row))
    arrays = [to_arrow(times, TIME), named, *columns.values()]
    table = pa.Table.from_arrays(arrays, [*KEYS.names, *columns])
    order = np.lexsort((symbol_of_row, times))
    return table if (order[1:] > order[:-1]).all() else table.take(to_arrow(order))


def merged(tables: Sequence[pa.Table]) -> pa.Table:
    """Return the rows of several tables of one kind, with the features of all."""
    if len(tables) == 1:
        return tables[0]
    table = pa.concat_tables(tables, promote_options="default")
    columns = {name: whole(table[name]) for name in table.column_names}
    times, symbols = to_numpy(columns.pop("available_at"), np.int64), columns.pop("symbol")
    return table_of(times, *distinct(symbols), columns)


def updated(older: pa.Table, newer: pa.Table) -> pa.Table:
    """Return `newer`, after the rows of `older` that are earlier than all of its own."""
    before, after = (to_numpy(whole(each["available_at"]), np.int64) for each in (older, newer))
    return merged([older.slice(0, before.searchsorted(after[0])), newer]) if len(after) else older


def _last_of_each(rows: Rows, columns: Rows) -> Rows:
    return rows[::-1][np.unique(columns[rows][::-1], return_index=True)[1]]
