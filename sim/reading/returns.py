"""Find the series in a file of returns, levels, bars or trades."""

from pathlib import Path

import numpy as np

from arena.sim import calendar
from arena.sim.arrays import Floats
from arena.sim.market import Market, has_row
from arena.sim.reading import crsp, fields, meaning, prices, series, strategies, trades
from arena.sim.reading.cells import Mask
from arena.sim.reading.conversion import Cells, ReturnsFile, convert
from arena.sim.reading.dates import month_of
from arena.sim.reading.numbers import Numbers
from arena.sim.reading.options import DEFAULTS, ReadOptions
from arena.sim.reading.series import Rows, Times
from arena.sim.reading.table import Table, read_table
from arena.sim.reading.vocabulary import export_of, says
from arena.sim.wording import counted, listed

_LABELS = "agent|strategy|fund|portfolio|series|model|variable|entry"
_FRENCH_GAPS = (-99.99, -999.0)  # how the Fama-French library marks a missing return


def read_returns(source: str | Path, options: ReadOptions = DEFAULTS) -> ReturnsFile:
    """Read every series in a file, or in standard input if `source` is "-"."""
    table = read_table(source, options)
    if grid := _grid_columns(table):
        return convert(table, {table.stem: _by_month(table, *grid)})
    if closed := trades.closed(table):
        return convert(closed[0], _each_trade(*closed), calendar.counted_per_year)
    crsp.decode(table)
    crsp.count_delistings(table)
    line = series.timeline(table)
    if line and options.kind != "returns" and _is_price_file(table, line):
        return _from_prices(prices.prices_in(table, line))
    return convert(table, _all_series(table, line))


def _is_price_file(table: Table, line: series.Timeline) -> bool:
    if any(table.find(name) for name in table.options.columns):
        return False
    names = [name for name in table.names if not says(name, "change|chg|delisting")]
    has_returns = any(map(meaning.names_returns, names))
    return not has_returns and fields.has_bars(table, line)


def _from_prices(read: prices.PriceFile) -> ReturnsFile:
    market, columns, times = read.market, {}, {}
    for column, symbol in enumerate(market.symbols):
        columns[symbol], times[symbol] = _total_returns(market, column)
    income = "" if market.dividend is None else " and dividends"
    notes = (*read.notes, f"Turned closing prices{income} into returns.")
    frequency = calendar.periods_per_year(market.times)
    return ReturnsFile(columns, times, *frequency, "level", True, notes, read.splits)


def _total_returns(market: Market, column: int) -> tuple[Floats, Times]:
    """Return what holding a symbol earned. A dividend with no price counts at the next one."""
    own = {name: grid[:, column] for name, grid in market.grids.items()}
    rows = np.flatnonzero(has_row(own))
    bars = np.union1d(np.flatnonzero(~np.isnan(own["close"])), rows[-1:])
    closes = own["close"][bars]
    if np.isnan(closes[-1]):
        closes[-1] = closes[-2]
    worth = closes.copy()
    if "delisting_return" in own:
        worth[-1] *= 1 + np.nan_to_num(own["delisting_return"][bars[-1]])
    if "dividend" in own:
        paid = np.nan_to_num(own["dividend"][rows])
        worth += np.bincount(np.searchsorted(bars, rows), paid, len(bars))
    return worth[1:] / closes[:-1] - 1, market.times[bars[1:]]


def _all_series(table: Table, line: series.Timeline | None) -> dict[str, Cells]:
    label = series.label_column(table, line, _LABELS) if line else _undated_label(table)
    names, group, amounts = _labelled(table, line, label)
    times, rows = None, np.argsort(group, kind="stable")
    if line:
        times = series.bar_times(table, line, group)
        rows = series.in_order(table, line, times, group, [a.values for a in amounts.values()])
    return _split(table, names, group, amounts, times, rows)


def _each_trade(table: Table, line: series.Timeline | None) -> dict[str, Cells]:
    """Return a series for each strategy. Its trades may be in any number of symbols."""
    export = export_of(table.names)
    label = table.find(export.label) if export and export.label else table.find("strategy")
    if label and (len(table.labels(label)[0]) == 1):
        label = None
    names, group, amounts = _labelled(table, line, table.names.index(label) if label else None)
    times = trades.exit_times(table, line, group) if line else None
    rows = np.lexsort((group,) if times is None else (times, group))
    if ((np.diff(rows) < 0) & (np.diff(group[rows]) == 0)).any():
        table.notes.append(series.SORTED)
    return _split(table, names, group, amounts, times, rows)


def _labelled(
    table: Table, line: series.Timeline | None, label: int | None
) -> tuple[list[str], Rows, dict[int, Numbers]]:
    """Return the labels, each row's index among them, and the columns to read."""
    names, group = [""], np.zeros(len(table), np.intp)
    if label is not None:
        names, group = series.labels(table, label, line)
    others = [
        i for i in range(len(table.names)) if i not in (*(line.columns if line else ()), label)
    ]
    return names, group, {i: table.amounts(i) for i in _value_columns(table, others, names)}


def _split(
    table: Table,
    names: list[str],
    group: Rows,
    amounts: dict[int, Numbers],
    times: Times | None,
    rows: Rows,
) -> dict[str, Cells]:
    found = {}
    for name, part in zip(
        names, np.split(rows, np.flatnonzero(np.diff(group[rows])) + 1), strict=True
    ):
        for index, (values, signed) in amounts.items():
            title = _title(table, name, index, len(amounts))
            own, kept = values[part], part
            if not (present := ~np.isnan(own) & ~np.isin(own, _FRENCH_GAPS)).all():
                _note_holes(table, title, part, present)
                own, kept = own[present], part[present]
            if kept.size:
                stamps = None if times is None else times[kept]
                found[title] = Cells(index, kept, own, signed[kept], stamps)
    if not found:
        raise ValueError(f"{table.name} has no numbers to read: check the step that wrote it")
    if names != [""] and not any(map(table.find, table.options.columns)):
        return {name: found[name] for name in series.chosen(table, list(found))}
    return found


def _undated_label(table: Table) -> int | None:
    name = table.find("symbol", "ticker", "name", *_LABELS.split("|"))
    return table.names.index(name) if name and table.is_text(name) else None


def _value_columns(table: Table, columns: list[int], labels: list[str]) -> list[int]:
    """Return the columns asked for, or else those that measure performance."""
    asked = table.options.columns
    if asked and (labels == [""] or any(map(table.find, asked))):
        names = [table.names[index] for index in columns]
        if not any(map(table.find, asked)):
            names = [_title(table, "", index, len(columns)) for index in columns]
        return [columns[names.index(name)] for name in series.chosen(table, names)]
    export = export_of(table.names)
    wanted = {table.require(export.series)} if export else _strategies(table, columns)
    wanted.add(table.find(table.options.benchmark or "") or "")
    kept = [index for index in columns if table.names[index] in wanted]
    if len({table.names[index] for index in kept}) < len(kept):
        for index in kept:
            table.find(table.names[index])  # refuses the name that is there twice
    series.note_unused(table, [table.names[index] for index in columns if index not in kept])
    return kept


def _strategies(table: Table, columns: list[int]) -> set[str]:
    numeric = [i for i in columns if not table.is_text(i) or meaning.names_returns(table.names[i])]
    numeric = [index for index in numeric if not series.is_row_number(table, index)]
    values = {table.names[i]: table.amounts(i).values for i in numeric if _is_filled(table, i)}
    kept = strategies.among(values) if len(values) > 1 else list(values)
    if not kept and table.options.kind:
        return set(values)
    if values and not kept:
        raise ValueError(
            f"{table.name} has no returns or account's value among {listed(list(values))}, and "
            "profit in money says nothing of the capital: add one, or pass --column"
        )
    if not any(map(meaning.names_returns, kept)):
        _refuse_flows(table, [name for name in values if name not in kept])
    return set(kept)


def _is_filled(table: Table, column: int) -> bool:
    """Tell a series from an empty column, or from a few sums in the margin, under no header."""
    filled = float(np.mean(~np.isnan(table.amounts(column).values)))
    in_margin = not any(table.headers[column]) and any(map(any, table.headers))
    return filled > (0.5 if in_margin else 0)


def _refuse_flows(table: Table, names: list[str]) -> None:
    for name in names:
        if strategies.is_flow(name, np.nan_to_num(table.numbers(name))):
            raise ValueError(
                f"{table.name}: {name!r} is money paid in or out, which would count as profit or "
                "loss: give returns, or pass --column for a series that allows for it"
            )


def _title(table: Table, label: str, column: int, columns: int) -> str:
    name = table.names[column]
    if columns == 1 and (label or name == "0" or not any(table.headers[column])):
        return label or table.stem
    return table.readable(f"{label} {name}".strip())


def _note_holes(table: Table, title: str, rows: Rows, present: Mask) -> None:
    """Note the gaps inside a series. One that starts late or ends early has none."""
    if (holes := rows[_within(present) & ~present]).size and len(table.notes) < 20:
        table.notes.append(
            f"Skipped {counted(len(holes), 'missing value')} in {title}, "
            f"from line {table.lines[holes[0]]}."
        )


def _within(marked: Mask) -> Mask:
    """Mark all from the first that is marked to the last."""
    return np.asarray(np.maximum.accumulate(marked) & np.maximum.accumulate(marked[::-1])[::-1])


def _grid_columns(table: Table) -> list[int]:
    """Return the columns of a fund's factsheet, if it is one: the year, and twelve months."""
    months = {month_of(name): index for index, name in enumerate(table.names)}
    if not all(month in months for month in range(1, 13)):
        return []
    years = [i for i in range(len(table.names)) if table.holds(i, r"^(19|20)\d\d(\.0)?$")]
    return [years[0], *(months[month] for month in range(1, 13))] if years else []


def _by_month(table: Table, year: int, *columns: int) -> Cells:
    line = series.Timeline(table.stamps(year), (year,))
    years = line.stamps.of_bars()
    values, signed = zip(*map(table.amounts, columns), strict=True)
    rows = series.in_order(table, line, years, np.zeros(len(table), np.intp), values)
    grid, signs = np.column_stack(values)[rows], np.column_stack(signed)[rows]
    times = (years[rows].astype("M8[M]")[:, None] + np.arange(12, dtype="m8[M]")).astype("M8[us]")
    stated = ~np.isnan(grid)
    present = stated & _within(np.nan_to_num(grid).ravel() != 0).reshape(grid.shape)
    table.notes.append("Read the grid of years and months as one monthly series.")
    if not present.any():
        raise ValueError(f"{table.name} has only zeros in its months: check the step that wrote it")
    if padding := int((stated & ~present).sum()):
        table.notes.append(
            f"Left out {counted(padding, 'zero')} before its start or after its end."
        )
    return Cells(year, rows[np.nonzero(present)[0]], grid[present], signs[present], times[present])
