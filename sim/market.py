"""Bars for a set of symbols, on one time axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.sim import calendar
from arena.sim.buffers import distinct, distinct_numbers, strings, to_arrow, to_numpy, whole

Grid = NDArray[np.float64]
"""Bars × symbols, NaN where the data has no value."""

FIELDS = ("close", "open", "high", "low", "volume", "dividend", "delisting_return")
MAX_CELLS = 200_000_000  # over all grids: a small table of scattered rows can span a vast one
FACTS = ("dividends_unknown", "invented_dates")
"""What a table's metadata may say of its market."""
_STRETCH_ROWS = 1 << 20
_TIME = pa.timestamp("us", "UTC")
_EARLIEST, _LATEST = np.datetime64("0001-01-01", "us"), np.datetime64("9999-12-31", "us")


@dataclass(frozen=True, eq=False)
class Market:
    """Prices as they were observed: nothing is filled in.

    `times` rise strictly, and `symbols` are sorted. A daily or longer bar is timed at midnight
    UTC of its trading date, and a shorter one at its start. A grid that the data lacks is None.
    """

    times: NDArray[np.datetime64]  # in microseconds
    symbols: tuple[str, ...]
    close: Grid
    open: Grid | None = None
    high: Grid | None = None
    low: Grid | None = None
    volume: Grid | None = None
    dividend: Grid | None = None  # cash per share, on the ex-dividend bar
    delisting_return: Grid | None = None  # from the last price to what holders get; -1 is nothing
    dividends_unknown: bool = False  # the closes may leave out what holders were paid
    invented_dates: bool = False

    @property
    def grids(self) -> dict[str, Grid]:
        """The grids that the data has, by field."""
        return {name: grid for name in FIELDS if (grid := getattr(self, name)) is not None}

    @cached_property
    def periods_per_year(self) -> float:
        return calendar.periods_per_year(self.times).value

    def between(self, start: int | None, stop: int | None) -> "Market":
        """Return the bars from index `start` up to `stop`, with every symbol kept."""
        grids = {name: grid[start:stop] for name, grid in self.grids.items()}
        return self.with_bars(self.times[start:stop], grids)

    def with_bars(self, times: NDArray[np.datetime64], grids: Mapping[str, Any]) -> "Market":
        fields: dict[str, Any] = {name: grids.get(name) for name in FIELDS}
        return replace(self, times=times, **fields)

    def on(self, times: NDArray[np.datetime64], symbols: Sequence[str]) -> "Market":
        """Return a copy with exactly these bars and symbols, both sorted. What it lacks is NaN."""
        _, rows, own_rows = np.intersect1d(times, self.times, True, return_indices=True)
        place = {symbol: column for column, symbol in enumerate(self.symbols)}
        columns = [column for column, symbol in enumerate(symbols) if symbol in place]
        own = own_rows[:, None], [place[symbols[column]] for column in columns]
        grids = {name: np.full((len(times), len(symbols)), np.nan) for name in self.grids}
        for name, grid in self.grids.items():
            grids[name][rows[:, None], columns] = grid[own]
        return replace(self, symbols=tuple(symbols)).with_bars(times, grids)

    def followed_by(self, later: "Market") -> "Market":
        """Return these bars and then later ones, with the symbols and fields of both."""
        symbols = sorted({*self.symbols, *later.symbols})
        times = np.concatenate([self.times, later.times])
        whole = later.on(times, symbols)
        earlier = self if self.symbols == whole.symbols else self.on(self.times, symbols)
        grids = whole.grids
        for name, grid in earlier.grids.items():
            grids.setdefault(name, np.full_like(whole.close, np.nan))[: len(grid)] = grid
        return whole.with_bars(times, grids)

    def only_priced(self) -> "Market":
        """Return the closes and what stands beside them, with no delistings and no `FACTS`."""
        plain = replace(self, dividends_unknown=False, invented_dates=False)
        priced = ~np.isnan(self.close)
        if self.delisting_return is None and np.array_equal(priced, has_row(self.grids)):
            return plain
        bars, grids = priced.any(1), self.grids
        grids.pop("delisting_return", None)
        kept = {name: np.where(priced, grid, np.nan)[bars] for name, grid in grids.items()}
        return plain.with_bars(self.times[bars], informative(kept))

    def to_table(self) -> pa.Table:
        """Return a row for each close or payment, by time and then symbol. Gaps are null."""
        present = has_row(self.grids)
        bars, symbols = np.nonzero(present)
        columns = {
            "time": to_arrow(self.times.astype("M8[us]").view(np.int64)[bars], _TIME),
            "symbol": strings(self.symbols).take(to_arrow(symbols)),
            **{name: to_arrow(grid[present], pa.float64()) for name, grid in self._floats()},
        }
        facts = {fact: "true" for fact in FACTS if getattr(self, fact)}
        return pa.Table.from_arrays(list(columns.values()), list(columns), metadata=facts or None)

    def _floats(self) -> list[tuple[str, Grid]]:
        return [(name, np.asarray(grid, np.float64)) for name, grid in self.grids.items()]

    @classmethod
    def from_table(cls, table: pa.Table) -> "Market":
        """Return the market in any rows of `to_table`'s form. Raise ValueError for other tables."""
        _check_schema(table)
        times = to_numpy(whole(table["time"]), "M8[us]")
        if not ((times >= _EARLIEST) & (times <= _LATEST)).all():
            raise ValueError("a market table has a time outside the years 1 to 9999")
        ticks, cells = distinct_numbers(times.view(np.int64))
        del times
        symbols, symbol_of_row = distinct(whole(table["symbol"]))
        cells *= len(symbols)
        cells += symbol_of_row
        del symbol_of_row
        market = cls._blank(ticks, symbols, table.column_names[2:])
        for batch in table.to_batches(_STRETCH_ROWS):
            fields = {name: to_numpy(batch[name], np.float64, np.nan) for name in market.grids}
            if not has_row(fields).all() or any(np.isinf(v).any() for v in fields.values()):
                raise ValueError("a market table has a missing close or an infinite value")
            market._put(cells[: len(batch)], fields)
            cells = cells[len(batch) :]
        if np.count_nonzero(has_row(market.grids)) != table.num_rows:
            raise ValueError("a market table has two rows for one time and symbol")
        stated = table.schema.metadata or {}
        facts: dict[str, Any] = {fact: fact.encode() in stated for fact in FACTS}
        return replace(market, **facts)

    @classmethod
    def from_rows(
        cls,
        times: NDArray[np.datetime64],
        symbols: Sequence[str],
        symbol_of_row: NDArray[np.intp],
        fields: Mapping[str, NDArray[Any]],
    ) -> "Market":
        """Spread rows, in any order, over grids. `symbols` are sorted."""
        ticks, bar_of_row = distinct_numbers(times.view(np.int64))
        market = cls._blank(ticks, symbols, list(fields))
        market._put(bar_of_row * len(symbols) + symbol_of_row, fields)
        return market

    @classmethod
    def _blank(
        cls, ticks: NDArray[np.int64], symbols: Sequence[str], fields: Sequence[str]
    ) -> "Market":
        if len(ticks) * len(symbols) * len(fields) > MAX_CELLS:
            raise ValueError(
                f"{len(ticks):,} bars of {len(symbols):,} symbols come to over {MAX_CELLS:,} "
                "values: use fewer symbols or longer bars"
            )
        grids: dict[str, Any]
        grids = {name: np.full((len(ticks), len(symbols)), np.nan) for name in fields}
        return cls(ticks.view("M8[us]"), tuple(symbols), **grids)

    def _put(self, cells: NDArray[np.intp], fields: Mapping[str, NDArray[Any]]) -> None:
        for name, values in fields.items():
            getattr(self, name).ravel()[cells] = values


def has_row(fields: Mapping[str, Grid]) -> NDArray[np.bool_]:
    """Mark where there is a close, a dividend or a delisting."""
    present = ~np.isnan(fields["close"])
    if "dividend" in fields:
        present |= fields["dividend"] > 0
    if "delisting_return" in fields:
        present |= ~np.isnan(fields["delisting_return"])
    return present


def informative(fields: Mapping[str, Grid]) -> dict[str, Any]:
    """Drop empty fields. Currency and index feeds write zero for the volume that they lack."""

    def says_something(name: str, values: Grid) -> bool:
        stated = ~np.isnan(values)
        return name == "close" or bool(
            (stated & ((values != 0) | (name == "delisting_return"))).any()
        )

    return {name: values for name, values in fields.items() if says_something(name, values)}


def _check_schema(table: pa.Table) -> None:
    names = table.column_names
    expected = ["time", "symbol", "close", *(name for name in FIELDS[1:] if name in names)]
    types = [_TIME, pa.string(), *[pa.float64()] * (len(expected) - 2)]
    if names != expected or table.schema.types != types:
        found = ", ".join(f"{field.name} ({field.type})" for field in list(table.schema)[:10])
        raise ValueError(
            "a market table has the columns time (microseconds, UTC), symbol and close, then any "
            f"of {', '.join(FIELDS[1:])} as doubles; this one has {found or 'none'}"
        )
    if table["time"].null_count or table["symbol"].null_count:
        raise ValueError("a market table has a row with no time or no symbol")
