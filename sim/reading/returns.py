"""Files of returns, or of the levels that give them, to series of simple returns."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from arena.sim import calendar
from arena.sim.arrays import Floats
from arena.sim.market import Market, has_row
from arena.sim.reading import crsp, fields, meaning, prices, series, strategies, trades
from arena.sim.reading.cells import Mask
from arena.sim.reading.dates import month_of
from arena.sim.reading.numbers import LARGEST, Numbers, refuse_tiny
from arena.sim.reading.options import DEFAULTS, ReadOptions
from arena.sim.reading.series import Rows, Times
from arena.sim.reading.table import Table, read_table
from arena.sim.reading.vocabulary import export_of, says
from arena.sim.splits import Split, find_splits, unaccepted
from arena.sim.wording import counted, listed

_LABELS = "agent|strategy|fund|portfolio|series|model|variable|entry"
_FRENCH_GAPS = (-99.99, -999.0)  # how the Fama-French library marks a missing return


@dataclass(frozen=True)
class ReturnsFile:
    columns: dict[str, Floats]  # simple returns as fractions, oldest first, with no NaN
    times: dict[str, Times]  # when each return ended; empty if the file has no dates
    periods_per_year: float | None
    periods_source: str
    unit: str  # "fraction" or "percent", as the file has its returns, or "level" if it has none
    from_levels: bool  # whether any series was prices or an account's value
    notes: tuple[str, ...]
    splits: tuple[Split, ...] = ()  # suspected among dated levels


@dataclass(frozen=True)
class _Series:
    """The cells of one series that hold a number, oldest first."""

    column: int
    rows: Rows
    values: Floats
    signed: Mask  # which had a percent sign
    times: Times | None


def read_returns(source: str | Path, options: ReadOptions = DEFAULTS) -> ReturnsFile:
    """Read every series in a file, or in standard input if `source` is "-"."""
    table = read_table(source, options)
    if grid := _grid_columns(table):
        return _convert(table, {table.stem: _by_month(table, *grid)})
    if closed := trades.closed(table):
        return _convert(closed[0], _each_trade(*closed), calendar.counted_per_year)
    crsp.decode(table)
    crsp.count_delistings(table)
    line = series.timeline(table)
    if line and options.kind != "returns" and _is_price_file(table, line):
        return _from_prices(prices.prices_in(table, line))
    return _convert(table, _all_series(table, line))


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


def _all_series(table: Table, line: series.Timeline | None) -> dict[str, _Series]:
    label = series.label_column(table, line, _LABELS) if line else _undated_label(table)
    names, group, amounts = _labelled(table, line, label)
    times, rows = None, np.argsort(group, kind="stable")
    if line:
        times = series.bar_times(table, line, group)
        rows = series.in_order(table, line, times, group, [a.values for a in amounts.values()])
    return _split(table, names, group, amounts, times, rows)


def _each_trade(table: Table, line: series.Timeline | None) -> dict[str, _Series]:
    """Return a series for each strategy. Its trades may be in any number of symbols."""
    export = export_of(table.names)
    label = table.find(export.label) if export and export.label else table.find("strategy")
    if label and (len(table.labels(label)[0]) == 1):
        label = None
    names, group, amounts = _labelled(table, line, table.names.index(label) if label else None)
    times = trades.exit_times(table, line, group) if line else None
    rows = np.lexsort((group,) if times is None else (times, group))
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
) -> dict[str, _Series]:
    found = {}
    for name, part in zip(
        names, np.split(rows, np.flatnonzero(np.diff(group[rows])) + 1), strict=True
    ):
        for index, (values, signed) in amounts.items():
            title = _title(table, name, index, len(amounts))
            present = ~np.isnan(values[part]) & ~np.isin(values[part], _FRENCH_GAPS)
            _note_holes(table, title, part, present)
            if (kept := part[present]).size:
                stamps = None if times is None else times[kept]
                found[title] = _Series(index, kept, values[kept], signed[kept], stamps)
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
            "profit in money says nothing of the capital: add one, or pick a series with --column"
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
                "loss: give returns, or pick with --column a series that allows for it"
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


def _by_month(table: Table, year: int, *columns: int) -> _Series:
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
    return _Series(
        year, rows[np.nonzero(present)[0]], grid[present], signs[present], times[present]
    )


def _convert(
    table: Table,
    found: dict[str, _Series],
    frequency: Callable[[Times], calendar.Frequency] = calendar.returns_per_year,
) -> ReturnsFile:
    dated = [one.times for one in found.values() if one.times is not None]
    periods, source = None, "the file has no dates"
    if dated:
        periods, source = frequency(max(dated, key=len))
    kinds = _kinds(table, found)
    rates = {name: one for name, one in found.items() if kinds[name] != "levels"}
    if rates and table.headers == [("0",)]:
        _refuse_doubtful_zero(table)
    percent = _in_percent(table, rates, kinds, periods)
    columns, times = {}, {}
    for name, one in found.items():
        values = np.where(one.signed | (name not in percent), one.values, one.values / 100)
        columns[name] = _simple(table, one, values, kinds[name])
        if one.times is not None:
            times[name] = one.times[len(one.times) - len(columns[name]) :]
    for kind in sorted(set(kinds.values()) - {"returns"}):
        names = [name for name in found if kinds[name] == kind]
        table.notes.append(f"Read {listed(names)} as {kind}, and turned them into simple returns.")
    if scaled := [name for name, one in rates.items() if name in percent or one.signed.any()]:
        which = "the returns" if len(scaled) == len(rates) else listed(scaled)
        table.notes.append(f"Read {which} as percent.")
        unit = "percent"
    else:
        unit = "fraction" if rates else "level"
    levels = [
        Market(one.times, (name,), one.values[:, None])
        for name, one in found.items()
        if name not in rates and one.times is not None
    ]
    splits = unaccepted(chain.from_iterable(map(find_splits, levels)), table.options.accept)
    return ReturnsFile(
        columns, times, periods, source, unit, len(rates) < len(found), (*table.notes,), splits
    )


def _refuse_doubtful_zero(table: Table) -> None:
    """Take a lone 0 for the header that pandas writes only above numbers as long as Python's."""
    if not table.options.columns and not table.matching(0, r"[1-9]\d{15}").any():
        raise ValueError(
            f"{table.name}: the 0 on its first line may be a return, or the header that pandas "
            "writes: write 0.0 if it is a return, or pass --column 0"
        )


def _kinds(table: Table, found: dict[str, _Series]) -> dict[str, meaning.Kind]:
    stated = table.options.kind
    losing = [one.values for one in found.values() if np.mean(one.values < 0) > 0.1]
    scale = max((float(np.abs(values).max()) for values in losing), default=0.0)
    kinds = {}
    for name, one in found.items():
        header = table.names[one.column]
        try:
            kinds[name] = meaning.kind_of(header, one.values, bool(one.signed.any()), stated, scale)
        except ValueError as error:
            raise ValueError(f"{table.name}: {name!r} {error}") from None
    return kinds


def _in_percent(
    table: Table, rates: dict[str, _Series], kinds: dict[str, meaning.Kind], periods: float | None
) -> set[str]:
    """Name the series whose returns are in percent, though they have no percent sign."""
    export = export_of(table.names)
    known = export and all(
        table.names[o.column] == table.find(export.series) for o in rates.values()
    )
    if unit := table.options.unit or (export.unit if export and known else None):
        return set(rates) if unit == "percent" else set()
    for one in rates.values():
        if one.signed.any() and (bare := one.rows[~one.signed & (one.values != 0)]).size:
            problem = "has no % sign, unlike others in its column: add one, or pass --unit"
            raise table.error(one.column, bare[0], problem)
    moves = {
        name: np.diff(one.values, prepend=0) if kinds[name] == "cumulative returns" else one.values
        for name, one in rates.items()
        if not one.signed.any() and kinds[name] not in ("gross returns", "basis points")
    }
    headed = {name for name in moves if meaning.names_percent(table.names[rates[name].column])}
    try:
        return meaning.in_percent(moves, headed, periods) if moves else set()
    except ValueError as error:
        raise ValueError(f"{table.name}: the returns {error}") from None


def _simple(table: Table, one: _Series, values: Floats, kind: meaning.Kind) -> Floats:
    if kind == "returns":
        return values
    if kind == "log returns":
        if (vast := values > np.log(LARGEST)).any():
            problem = "is too large for a log return: correct it, or pass --unit percent"
            raise table.error(one.column, one.rows[vast.argmax()], problem)
        return np.expm1(values)
    if kind == "basis points":
        return one.values / 10_000
    if kind == "gross returns":
        return values - 1
    if kind == "cumulative returns":  # counted from a level of 1, which a first row of 0 is
        values = 1 + values if values[0] == 0 else np.concatenate([[1], 1 + values])
    faulty = np.append(values[:-1] <= 0, values[-1] < 0)[-len(one.rows) :]  # it may end in ruin
    if faulty.any():
        problem = (
            "is a level of zero or less: empty the cell if it is missing, or pass --kind returns"
        )
        raise table.error(one.column, one.rows[faulty.argmax()], problem)
    if kind == "levels":
        with table.blaming(one.column):
            refuse_tiny(table.amounts(one.column).values)
    return values[1:] / values[:-1] - 1
