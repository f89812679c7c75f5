"""Adjusted closes, from a previous close that allows for the day's split or dividend.

Exchanges in China publish one, and CRSP's total return implies one.
"""

import numpy as np

from arena.sim.arrays import Floats
from arena.sim.buffers import distinct_numbers
from arena.sim.reading import crsp
from arena.sim.reading.fields import Fields
from arena.sim.reading.series import Rows, Timeline
from arena.sim.reading.table import Table
from arena.sim.wording import counted

_ROUNDING = 1e-4
_LEAST_REVERSE_SPLIT = 1.24


def adjust(table: Table, line: Timeline, label: int | None, fields: Fields) -> None:
    """Give `fields` an adjusted close in place of their previous close, if that adjusts any."""
    column, total_return = fields.pop("previous", None), crsp.total_return(table)
    if (column := total_return if column is None else column) is None or "adjusted" in fields:
        return
    close = table.numbers(fields["close"] if "close" in fields else fields["price"])
    stated = table.numbers(column)
    if column == total_return:
        stated = close / np.where(stated > -1, 1 + stated, np.nan)
    symbol = np.zeros(len(table), np.intp) if label is None else table.labels(label)[1]
    moments, moment = distinct_numbers(line.stamps.local)
    priced = np.flatnonzero(close > 0)
    _, once, place = np.unique(
        (symbol * len(moments) + moment)[priced], return_index=True, return_inverse=True
    )
    rows = priced[once]
    ratios = _ratios(table, fields, close, stated, rows)
    ratios[(starts := np.flatnonzero(np.diff(symbol[rows])))] = 1
    name, events = table.names[column], int((ratios != 1).sum())
    # Only a reverse split raises the previous close. A smaller rise is the move of a missing row.
    if ((ratios > 1) & (ratios < _LEAST_REVERSE_SPLIT)).any():
        table.notes.append(f"Left out {name}, which does not follow the closes: are rows missing?")
    elif events or column == total_return:
        later = np.split(np.append(ratios, 1), starts + 1)
        close[priced] *= np.concatenate([np.cumprod(part[::-1])[::-1] for part in later])[place]
        table.revise(column, close)
        fields["adjusted"] = column
        table.notes.append(f"{name} shows a split or dividend on {counted(events, 'bar')}.")


def _ratios(table: Table, fields: Fields, close: Floats, stated: Floats, rows: Rows) -> Floats:
    """Return each stated previous close over the real one, less any dividend that it ignores."""
    before, after = rows[:-1], rows[1:]
    ratios = stated[after] / close[before]
    usual = ~((ratios > 0) & (np.abs(ratios - 1) > _ROUNDING))
    paid = np.nan_to_num(table.numbers(fields["dividend"])[after]) if "dividend" in fields else 0
    return np.where(usual, close[after] / (close[after] + paid), ratios)
