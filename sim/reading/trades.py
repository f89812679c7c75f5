"""Lists of trades, to one row for each closed trade, timed at its exit."""

from dataclasses import replace

import numpy as np

from arena.sim.reading import series
from arena.sim.reading.cells import Mask
from arena.sim.reading.meaning import names_returns
from arena.sim.reading.series import Timeline
from arena.sim.reading.table import Table
from arena.sim.reading.vocabulary import about, export_of, only_about, role
from arena.sim.wording import counted

_ENTRY = r"(?i)^(entry|enter|open|in)(.(long|short))?$|^(long|short).(entry|open)$"
_EXIT = r"(?i)^(exit|close|out|out by|in/?out)(.(long|short))?$|^(long|short).(exit|close)$"
_LEG = r"(?i)entry|exit"
_SIDE = r"(?i)^(buy|sell)\b"
_TRANSFER = r"(?i)^(balance|credit|deposit|withdrawal|bonus|correction)$"
_INSTEAD = "give the account's value over time"


def closed(table: Table) -> tuple[Table, Timeline | None] | None:
    """Return the closed trades and when each ended, or None if the rows are not trades."""
    exit_time, exits = _exit_time(table), _exit_rows(table)
    if exit_time is None and exits is None and not _lists_orders(table):
        return None
    balance = next((n for n in table.names if only_about(n, "balance", "equity")), None)
    has_returns = any(names_returns(name) or about(name, "cumulative") for name in table.names)
    has_returns |= export_of(table.names) is not None
    if not (has_returns or balance or table.options.columns):
        raise ValueError(
            f"{table.name} lists trades with no return or balance for each: {_INSTEAD}, "
            "or pass --column to name their returns"
        )
    if exits is not None and balance and not has_returns and _is_wanted(table, balance):
        table = _from_balances(table, balance, exits)
    elif exits is not None:
        table.notes.append(f"Left out {counted(int((~exits).sum()), 'row')} that close no trade.")
        table = table.of_rows(exits)
    if exit_time is None:
        exit_time = next((i for i, n in enumerate(table.names) if role(n) == "time"), None)
    if exit_time is not None and not (ended := table.matching(exit_time, r"\d")).all():
        table.notes.append(f"Left out {counted(int((~ended).sum()), 'trade')} still open.")
        table = table.of_rows(ended)
    staked = ", as if it staked the whole account" if has_returns else ""
    table.notes.append(f"Read a list of trades. Each is one return{staked}.")
    return table, series.timeline(table, exit_time)


def exit_times(table: Table, line: Timeline, group: series.Rows) -> series.Times:
    """Return when each trade ended. Refuse two at once, whose returns do not compound."""
    times = line.stamps.of_bars(group)
    order = np.lexsort((times, group))
    if (together := (times[order][1:] == times[order][:-1]) & (np.diff(group[order]) == 0)).any():
        earlier, later = order[together.argmax() :][:2]
        problem = (
            f"also ends the trade on line {table.lines[earlier]}. Trades that are open together "
            f"share the capital, so their returns do not add up to the account's: {_INSTEAD}, "
            "or only trades that follow one another"
        )
        raise table.error(line.columns[0], later, problem)
    return times


def _is_wanted(table: Table, name: str) -> bool:
    return all(table.find(wanted) == name for wanted in table.options.columns)


def _exit_time(table: Table) -> int | None:
    timed = [index for index in range(len(table.names)) if series.holds_named_times(table, index)]
    if exits := [index for index in timed if about(table.names[index], "exit")]:
        return exits[0]
    # Candles have an open and a close time too.
    earns = any(about(name, "returns", "money") for name in table.names)
    if len(timed) < 2 or not earns or "high" in map(role, table.names):
        return None
    return next((index for index in timed if about(table.names[index], "closing")), None)


def _exit_rows(table: Table) -> Mask | None:
    """Mark the rows that close a trade, where others open one."""
    number = next((name for name in table.names if only_about(name, "trade")), None)
    for index in range(len(table.names)):
        if not table.holds(index, f"{_ENTRY}|{_EXIT}"):
            continue
        exits = table.matching(index, _EXIT)
        # A column may also say "in" or "out" of the market, each day.
        alternates = np.mean(exits[1:] != exits[:-1]) > 0.9 if len(exits) > 1 else False
        if exits.any() and not exits.all() and (number or alternates or table.holds(index, _LEG)):
            if (known := exits | table.matching(index, f"{_ENTRY}|{_TRANSFER}|^$")).all():
                return exits
            if (last := _second_rows(table, number)) is None:
                problem = "neither opens nor closes one of the trades: write entry or exit"
                raise table.error(index, int(known.argmin()), problem)
            return last
    return _second_rows(table, number)


def _second_rows(table: Table, number: str | None) -> Mask | None:
    """Mark the later row of each trade, if each `number` is there twice."""
    if number is None or len(table) < 3:
        return None
    rows = np.bincount(trade := table.labels(number)[1])
    if rows.max() != 2 or (rows == 1).sum() > 1 or not (line := series.timeline(table)):
        return None
    seconds = np.lexsort((line.stamps.local, trade))[np.cumsum(rows)[rows == 2] - 1]
    return np.isin(np.arange(len(table)), seconds)


def _lists_orders(table: Table) -> bool:
    sized = any(about(name, "size") for name in table.names)
    sides = (i for i, name in enumerate(table.names) if only_about(name, "side"))
    return sized and any(table.holds(index, _SIDE) for index in sides)


def _from_balances(table: Table, balance: str, exits: Mask) -> Table:
    """Return the exits, with the balance's return since the last, less what was paid in or out."""
    values, line = table.numbers(balance), series.timeline(table)
    ticks = line.stamps.local if line else np.arange(len(table))
    rows = np.flatnonzero(~np.isnan(values))[:: -1 if ticks[0] > ticks[-1] else 1]
    rows = rows[np.argsort(ticks[rows], kind="stable")]
    if (empty := rows[:-1][values[rows[:-1]] <= 0]).size:
        raise table.error(balance, empty[0], "leaves nothing to trade with: end the list there")
    texts = filter(table.is_text, range(len(table.names)))
    paid = np.any([table.matching(index, _TRANSFER) for index in texts], axis=0) & ~exits
    growth = np.cumprod(np.where(paid[rows[1:]], 1, values[rows[1:]] / values[rows[:-1]]))
    ends = np.flatnonzero(exits[rows[1:]])
    ends = ends[np.diff(ticks[rows[1:]][ends], append=-1) != 0]  # deals of one instant are one
    returns = np.full(len(table), np.nan)
    returns[rows[1:][ends]] = growth[ends] / np.append(1, growth[ends[:-1]]) - 1
    table.notes.append(f"Took the change in {balance} at each exit, less deposits and withdrawals.")
    table.options = replace(table.options, columns=(balance,), kind="returns", unit="fraction")
    table.revise(balance, returns)
    return table.of_rows(~np.isnan(returns))
