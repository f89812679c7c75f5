"""Price files to a market: long or wide, with any number of fields for each symbol."""

from dataclasses import dataclass

import numpy as np

from arena.sim.calendar import iso
from arena.sim.market import FIELDS, Market
from arena.sim.reading import series
from arena.sim.reading.cells import Floats, Mask
from arena.sim.reading.fields import CLOSES, RANGE, Fields, columns_by_symbol
from arena.sim.reading.layout import NO_ROWS
from arena.sim.reading.options import DEFAULTS, ReadOptions
from arena.sim.reading.source import Source
from arena.sim.reading.table import Table, read_table
from arena.sim.reading.vocabulary import role
from arena.sim.wording import counted, listed

_SPLITS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 50, 100])
_SPLIT_TOLERANCE = 0.04  # the day's own move


@dataclass(frozen=True)
class PriceFile:
    market: Market
    notes: tuple[str, ...]  # what was skipped, sorted, merged or rescaled, or looks wrong


class NotPositive(ValueError):
    """A price is zero or less. `prices` is the reading, for a caller who knows it untradable."""

    def __init__(self, message: str, prices: PriceFile) -> None:
        super().__init__(message)
        self.prices = prices


def read_prices(source: Source, options: ReadOptions = DEFAULTS) -> PriceFile:
    """Read bars from a file or a data frame, or from standard input if `source` is "-"."""
    table = read_table(source, options)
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
    if label is None:
        groups = {name: groups[name] for name in series.chosen(table, list(groups))}
        market = _wide(table, line, groups)
    else:
        market = _long(table, line, label, *groups.values())
    if table.options.untradable:
        return PriceFile(market, tuple(dict.fromkeys(table.notes)))
    prices = PriceFile(market, (*dict.fromkeys(table.notes), *_missed_splits(market)))
    if (market.close <= 0).any():
        raise NotPositive(_where_not_positive(table, groups), prices)
    return prices


def _where_not_positive(table: Table, groups: dict[str, Fields]) -> str:
    columns = [fields[close] for fields in groups.values() for close in CLOSES if close in fields]
    column = next(column for column in columns if (table.numbers(column) <= 0).any())
    remedy = "leave the cell empty if it is missing"
    if np.mean(table.numbers(column) < 0) > 0.25:
        remedy = "give prices and not returns"
    problem = f"is a zero or negative price: {remedy}, or pass --untradable for rates or spreads"
    return str(table.error(column, int((table.numbers(column) <= 0).argmax()), problem))


def _bars(table: Table, fields: Fields, symbol_of_row: series.Rows) -> dict[str, Floats]:
    """Read one group's fields, adjusted exactly once."""
    values = {field: table.numbers(index) for field, index in fields.items() if field != "splits"}
    close = next(values[name] for name in ("close", "price", "adjusted") if name in values)
    bars = {field: values[field] for field in FIELDS if field in values} | {"close": close}
    for field in bars.keys() - {"close"} if not table.options.untradable else ():
        if (negative := bars[field] < 0).any():
            raise table.error(fields[field], int(negative.argmax()), "is negative: correct it")
        if field in RANGE and (zero := bars[field] == 0).any():
            bars[field] = np.where(zero, np.nan, bars[field])
            table.notes.append("Read zeros among the opens, highs and lows as missing.")
    adjusted = values.get("adjusted", np.full(len(close), np.nan))
    has_adjusted = (np.bincount(symbol_of_row, ~np.isnan(adjusted)) > 0)[symbol_of_row]
    if has_adjusted.any():
        bars["close"] = np.where(has_adjusted, adjusted, close)
        factor = bars["close"] / np.where(close == 0, np.nan, close)
        bars |= {field: bars[field] * factor for field in RANGE if field in bars}
        table.notes.append("Used the adjusted close, and scaled opens, highs and lows to match.")
    # Only yfinance writes "Stock Splits", and its prices are adjusted unless it says otherwise.
    if "dividend" in bars and (has_adjusted.any() or "splits" in fields):
        del bars["dividend"]
        table.notes.append("Left out dividends and splits, which the prices already allow for.")
    return bars


def _wide(table: Table, line: series.Timeline, groups: dict[str, Fields]) -> Market:
    alone = np.zeros(len(table), np.intp)
    values = {name: _bars(table, fields, alone) for name, fields in groups.items()}
    times = series.bar_times(table, line)
    every = [column for bars in values.values() for column in bars.values()]
    rows = series.in_order(table, line, times, alone, every)
    empty = [name for name, bars in values.items() if np.isnan(bars["close"]).all()]
    symbols = sorted(values.keys() - set(empty))
    _note_gaps(table, symbols, empty)
    absent = np.full(len(table), np.nan)
    grids = {
        field: np.column_stack([values[name].get(field, absent)[rows] for name in symbols])
        for field in FIELDS
        if any(field in values[name] for name in symbols)
    }
    priced = ~np.isnan(grids["close"])
    kept = _priced_rows(table, np.asarray(priced.any(1)))
    grids = {field: np.where(priced, grid, np.nan)[kept] for field, grid in grids.items()}
    return Market(times[rows[kept]], tuple(symbols), **_informative(grids))


def _long(table: Table, line: series.Timeline, label: int, columns: Fields) -> Market:
    symbols, symbol_of_row = series.labels(table, label, line)
    bars = _bars(table, columns, symbol_of_row)
    times = series.bar_times(table, line, symbol_of_row)
    rows = series.in_order(table, line, times, symbol_of_row, list(bars.values()))
    wanted = set(series.chosen(table, symbols))
    rows = rows[np.array([symbol in wanted for symbol in symbols])[symbol_of_row[rows]]]
    rows = rows[_priced_rows(table, ~np.isnan(bars["close"][rows]))]
    present, indices = np.unique(symbol_of_row[rows], return_inverse=True)
    names = [symbols[index] for index in present]
    _note_gaps(table, names, sorted(wanted - set(names)))
    fields = _informative({field: column[rows] for field, column in bars.items()})
    return Market.from_rows(times[rows], names, indices, fields)


def _informative(fields: dict[str, Floats]) -> dict[str, Floats]:
    """Drop empty fields. Currency and index feeds write zero for the volume that they lack."""
    return {name: v for name, v in fields.items() if name == "close" or np.nan_to_num(v).any()}


def _priced_rows(table: Table, priced: Mask) -> series.Rows:
    if not priced.all():
        table.notes.append(f"Skipped {counted(int((~priced).sum()), 'row')} with no price.")
    return np.flatnonzero(priced)


def _note_gaps(table: Table, symbols: list[str], empty: list[str]) -> None:
    if not symbols:
        raise ValueError(f"{table.name} has dates but no prices: check the step that wrote it")
    if empty:
        table.notes.append(f"Left out {listed(empty)}, with no prices at all.")


def _missed_splits(market: Market) -> list[str]:
    """Point out moves by a whole ratio. They are never repaired, since crashes do happen."""
    symbols, bars = np.nonzero(market.close.T > 0)
    closes = market.close[bars, symbols]
    ratios = np.maximum(closes[1:] / closes[:-1], closes[:-1] / closes[1:])
    jumps = np.flatnonzero((ratios > 1.5) & (np.diff(symbols) == 0))
    near = (np.abs(ratios[jumps, None] / _SPLITS - 1) < _SPLIT_TOLERANCE).any(1)
    notes = [
        f"{market.symbols[symbols[at]]} goes from {closes[at]:g} to {closes[at + 1]:g} on "
        f"{iso(market.times[bars[at + 1]][None])[0]}, which looks like a missed split. "
        "If it is one, use adjusted prices."
        for at in jumps[near][:5]
    ]
    more = int(near.sum()) - len(notes)
    return notes + ([f"{more:,} more moves look like missed splits."] if more else [])
