"""Price files to a market: long or wide, with any number of fields for each symbol."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from arena.sim.arrays import Floats
from arena.sim.market import FIELDS, Market, has_row, informative
from arena.sim.reading import crsp, previous_closes, series
from arena.sim.reading.cells import Mask
from arena.sim.reading.fields import CLOSES, RANGE, Fields, columns_by_symbol
from arena.sim.reading.layout import NO_ROWS
from arena.sim.reading.numbers import refuse_tiny
from arena.sim.reading.options import DEFAULTS, ReadOptions
from arena.sim.reading.source import Source
from arena.sim.reading.table import Table, read_table
from arena.sim.reading.vocabulary import role
from arena.sim.splits import Split, find_splits, unaccepted
from arena.sim.wording import counted, listed

_PARTLY_ADJUSTED = "Some symbols have no adjusted close, so their plain one is used."


@dataclass(frozen=True)
class PriceFile:
    market: Market
    notes: tuple[str, ...]  # what was skipped, sorted, merged or rescaled
    has_dividends: bool  # in a column or in the closes; otherwise nobody knows what was paid
    splits: tuple[Split, ...] = ()  # suspected, and not accepted as real moves


class NotPositive(ValueError):
    """A price is zero or less. `prices` is the reading, for a caller who knows it untradable."""

    def __init__(self, message: str, prices: PriceFile) -> None:
        super().__init__(message)
        self.prices = prices


def read_prices(source: Source, options: ReadOptions = DEFAULTS) -> PriceFile:
    """Read bars from a file or a data frame, or from standard input if `source` is "-"."""
    table = read_table(source, options)
    crsp.decode(table)
    return prices_in(table, series.timeline(table))


def prices_in(table: Table, line: series.Timeline | None) -> PriceFile:
    if line is None and role(table.cell(0, len(table) - 1)) == "time":
        raise ValueError(f"{table.name}: {NO_ROWS}")  # it is all header, as yfinance leaves it
    if line is None:
        raise ValueError(
            f"{table.name} has no column of dates among {listed(table.names)}: add one named date"
        )
    label = series.label_column(table, line, "symbol|ticker")
    groups = columns_by_symbol(table, line, label)
    for fields in groups.values():
        previous_closes.adjust(table, line, label, fields)
    if label is None:
        groups = {name: groups[name] for name in series.chosen(table, list(groups))}
        market = _wide(table, line, groups)
    else:
        market = _long(table, line, label, *groups.values())
    known = table.options.adjusted or all(_has_dividends(table, f) for f in groups.values())
    notes = tuple(dict.fromkeys(table.notes))
    if table.options.untradable:
        return PriceFile(market, notes, known)
    prices = PriceFile(market, notes, known, unaccepted(find_splits(market), table.options.accept))
    if (market.close <= 0).any():
        raise NotPositive(_where_not_positive(table, groups), prices)
    return prices


def _has_dividends(table: Table, fields: Fields) -> bool:
    """Say whether every close is adjusted, or else has a column of dividends beside it."""
    if "adjusted" in fields and not np.isnan(table.numbers(fields["adjusted"])).all():
        return _PARTLY_ADJUSTED not in table.notes
    return bool(fields.keys() & {"dividend", "splits"})


def _where_not_positive(table: Table, groups: dict[str, Fields]) -> str:
    columns = [fields[close] for fields in groups.values() for close in CLOSES if close in fields]
    column = next(column for column in columns if (table.numbers(column) <= 0).any())
    remedy = "leave the cell empty if it is missing, give a delisting_return of -1 for a total loss"
    if np.mean(table.numbers(column) < 0) > 0.25:
        remedy = "give prices and not returns"
    problem = f"is a zero or negative price: {remedy}, or pass --untradable for rates or spreads"
    return str(table.error(column, int((table.numbers(column) <= 0).argmax()), problem))


def _bars(table: Table, fields: Fields, symbol_of_row: series.Rows) -> dict[str, Floats]:
    """Read one group's fields, adjusted exactly once."""
    values = {
        field: table.amounts(index).values for field, index in fields.items() if field != "splits"
    }
    for name in values.keys() & {*CLOSES}:
        with table.blaming(fields[name]):
            refuse_tiny(values[name])
    close = next(values[name] for name in ("close", "price", "adjusted") if name in values)
    bars = {field: values[field] for field in FIELDS if field in values} | {"close": close}
    for field in (
        bars.keys() - {"close", "delisting_return"} if not table.options.untradable else ()
    ):
        if (negative := bars[field] < 0).any():
            raise table.error(fields[field], int(negative.argmax()), "is negative: correct it")
        if field in RANGE and (zero := bars[field] == 0).any():
            bars[field] = np.where(zero, np.nan, bars[field])
            table.notes.append("Read zeros among the opens, highs and lows as missing.")
    adjusted = values.get("adjusted", close[:0])
    if is_adjusted := not np.isnan(adjusted).all():
        has_adjusted = (np.bincount(symbol_of_row, ~np.isnan(adjusted)) > 0)[symbol_of_row]
        bars["close"] = np.where(has_adjusted, adjusted, close)
        factor = bars["close"] / np.where(close == 0, np.nan, close)
        bars |= {field: bars[field] * factor for field in RANGE if field in bars}
        table.notes.append("Used the adjusted close, and scaled opens, highs and lows to match.")
        if not has_adjusted[~np.isnan(close)].all():
            table.notes.append(_PARTLY_ADJUSTED)
    # Only yfinance writes "Stock Splits", and its prices are adjusted unless it says otherwise.
    if "dividend" in bars and (is_adjusted or "splits" in fields):
        del bars["dividend"]
        table.notes.append("Left out dividends and splits, which the prices already allow for.")
    if "delisting_return" in bars:
        bars["delisting_return"] = bars["delisting_return"].copy()  # zeros may yet be emptied
        bars["close"] = np.where(
            (bars["close"] == 0) & (bars["delisting_return"] == -1), np.nan, bars["close"]
        )
    return bars


def _in_order(
    table: Table,
    line: series.Timeline,
    times: series.Times,
    symbol_of_row: series.Rows,
    groups: list[tuple[Fields, dict[str, Floats]]],
) -> series.Rows:
    """Return the rows by symbol and time, having checked that each delisting ends its symbol."""
    every = [column for _, bars in groups for column in bars.values()]
    rows = series.in_order(table, line, times, symbol_of_row, every)
    for fields, bars in groups:
        if "delisting_return" in bars:
            _check_delistings(table, fields["delisting_return"], bars, rows, symbol_of_row)
    return rows


def _check_delistings(
    table: Table,
    column: int,
    bars: dict[str, Floats],
    rows: series.Rows,
    symbol_of_row: series.Rows,
) -> None:
    stated = bars["delisting_return"]
    if (beyond := stated < -1).any():
        problem = "is a loss of more than everything: write -1 or -100% for a total loss"
        raise table.error(column, int(beyond.argmax()), problem)

    def too_early() -> series.Rows:
        own = rows[has_row(bars)[rows]]
        followed = own[:-1].compress(np.diff(symbol_of_row[own]) == 0)
        return followed.compress(~np.isnan(stated[followed]))

    if (stated[too_early()] == 0).any():
        stated[stated == 0] = np.nan
        table.notes.append("Read the zeros that fill the delisting returns as no delisting.")
    if (early := too_early()).size:
        problem = "is not on its symbol's last row: move it there, or rename the later listing"
        raise table.error(column, int(early[0]), problem)


def _wide(table: Table, line: series.Timeline, groups: dict[str, Fields]) -> Market:
    alone = np.zeros(len(table), np.intp)
    values = {name: _bars(table, fields, alone) for name, fields in groups.items()}
    times = series.bar_times(table, line)
    rows = _in_order(table, line, times, alone, [(groups[n], values[n]) for n in groups])
    empty = [name for name, bars in values.items() if np.isnan(bars["close"]).all()]
    symbols = sorted(values.keys() - set(empty))
    _note_gaps(table, symbols, empty)
    absent = np.full(len(table), np.nan)
    grids = {
        field: np.column_stack([values[name].get(field, absent)[rows] for name in symbols])
        for field in FIELDS
        if any(field in values[name] for name in symbols)
    }
    stands = np.asarray(has_row(grids).any(1))
    _note_unpriced(table, ~stands)
    kept = _index(stands)
    return Market(times[rows[kept]], tuple(symbols), **_of_rows(grids, kept))


def _long(table: Table, line: series.Timeline, label: int, columns: Fields) -> Market:
    symbols, symbol_of_row = series.labels(table, label, line)
    bars = _bars(table, columns, symbol_of_row)
    _drop_text(table, columns)
    times = series.bar_times(table, line, symbol_of_row)
    kept = np.zeros(len(table), bool)
    kept[_in_order(table, line, times, symbol_of_row, [(columns, bars)])] = True
    wanted = set(series.chosen(table, symbols))
    kept &= np.array([symbol in wanted for symbol in symbols])[symbol_of_row]
    present = np.zeros(len(symbols), bool)
    present[symbol_of_row[kept & ~np.isnan(bars["close"])]] = True
    stands = has_row(bars) & present[symbol_of_row]
    _note_unpriced(table, kept & ~stands)
    rows = _index(kept & stands)
    names = [symbols[index] for index in np.flatnonzero(present)]
    _note_gaps(table, names, sorted(wanted - set(names)))
    indices = (np.cumsum(present) - 1)[symbol_of_row[rows]]
    return Market.from_rows(times[rows], names, indices, _of_rows(bars, rows))


def _drop_text(table: Table, fields: Fields) -> None:
    """Free the cells that no message will quote, which are most of a large file's memory."""
    for field, index in fields.items():
        values = table.amounts(index).values if field in (*RANGE, *CLOSES, "volume") else None
        if values is not None and not (field in CLOSES and (values <= 0).any()):
            table.revise(index, values)
    pa.default_memory_pool().release_unused()


def _index(kept: Mask) -> series.Rows | slice:
    """Return the rows that are kept, as a slice if that is all, so that nothing is copied."""
    return slice(None) if kept.all() else np.flatnonzero(kept)


def _of_rows(fields: dict[str, Floats], rows: series.Rows | slice) -> dict[str, Any]:
    """Return the fields in `rows`. Where there is no close, only a payment stands."""
    kept = {field: values[rows] for field, values in fields.items()}
    unpriced, absent = np.isnan(kept["close"]), ~has_row(kept)
    for field, values in kept.items() if unpriced.any() else ():
        void = absent if field in ("dividend", "delisting_return") else unpriced
        kept[field] = np.where(void, np.nan, values)
    return informative(kept)


def _note_unpriced(table: Table, unpriced: Mask) -> None:
    if unpriced.any():
        table.notes.append(f"Skipped {counted(int(unpriced.sum()), 'row')} with no price.")


def _note_gaps(table: Table, symbols: list[str], empty: list[str]) -> None:
    if not symbols:
        raise ValueError(f"{table.name} has dates but no prices: check the step that wrote it")
    if empty:
        table.notes.append(f"Left out {listed(empty)}, with no prices at all.")
