"""The two forms of a forecast: as files in Numerai's or M6's layout, as posts and as grids."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from arena.sim.arrays import Floats
from arena.sim.wording import listed
from arena.stats.exact import ordered_sum
from arena.stats.forecasts import CLASSES
from arena.tracks.forecast.rules import Form

if TYPE_CHECKING:
    from arena.sim.reading import Table

COLUMNS: Mapping[Form, tuple[str, ...]] = {
    "ranking": ("prediction",),
    "quintiles": (*(f"Rank{n}" for n in range(1, CLASSES + 1)), "Decision"),
}
ROUNDING = 0.001 + 1e-12  # by which a sum may miss 1, as three times 0.333 does

_SYMBOL = (
    "symbol",
    "id",
    "ticker",
    "numerai_ticker",
    "bloomberg_ticker",
    "composite_figi",
    "sedol",
)
_PREDICTION = ("prediction", "signal", "probability")
_EACH: Mapping[Form, str] = {
    "ranking": "one prediction for each symbol",
    "quintiles": "five probabilities for each symbol (Rank1 to Rank5), and perhaps a Decision",
}


def form_of(table: "Table") -> Form:
    return "quintiles" if any(map(table.find, COLUMNS["quintiles"][:CLASSES])) else "ranking"


def read(table: "Table", symbols: Sequence[str], bar: datetime | None = None) -> dict[str, Any]:
    """Return a table's forecast by symbol. A row with no numbers is left out."""
    from arena.sim.reading.series import check_dated

    if kind := table.find("data_type"):  # Numerai's files may hold past rounds as well
        table = table.of_rows(table.matching(kind, "(?i)^live$"))
    # Numerai dates a forecast by its data, from the week before the round.
    check_dated(table, bar, days_before=7 if kind or table.find("friday_date") else 0)
    key = table.require(*_SYMBOL, *table.unnamed)
    names = _known(table, key, symbols)
    if form_of(table) == "ranking":
        columns = [table.require(*_PREDICTION)]
    else:
        *classes, decision = COLUMNS["quintiles"]
        columns = [*map(table.require, classes), *filter(None, [table.find(decision)])]
    grid = np.array([table.numbers(column) for column in columns])
    if found := fault(grid):
        row, problem = found
        raise table.error(key, row, problem)
    given = np.flatnonzero(~np.isnan(grid).all(axis=0)).tolist()
    if not given:
        raise ValueError(f"{table.name} has no numbers under {listed(columns)}")
    if len(columns) == 1:
        return {names[row]: float(grid[0, row]) for row in given}
    return {names[row]: tuple(np.nan_to_num(grid[:, row]).tolist()) for row in given}


def as_grid(posted: Mapping[str, Any], form: Form, symbols: Sequence[str]) -> Floats:
    """Return what a post says of `symbols`, or raise ValueError if it is not of this form."""
    grid = np.full((len(COLUMNS[form]), len(symbols)), np.nan)
    for column, symbol in enumerate(symbols):
        if (value := posted.get(symbol)) is not None:
            numbers = value if isinstance(value, list | tuple) else [value]
            if len(numbers) not in ((1,) if form == "ranking" else (CLASSES, CLASSES + 1)):
                raise ValueError(
                    f"this window takes {_EACH[form]}, and {symbol} has {len(numbers)}"
                )
            grid[: len(numbers), column] = numbers
    return grid


def check(grid: Floats, symbols: Sequence[str]) -> None:
    if found := fault(grid):
        raise ValueError(f"{symbols[found[0]]} {found[1]}")


def fault(grid: Floats) -> tuple[int, str] | None:
    """Return the first symbol whose numbers are no forecast, and why."""
    for at in np.flatnonzero(np.isinf(grid).any(axis=0)).tolist():
        return at, "has a number that is not finite"
    if len(grid) == 1:
        return None
    chances, given = grid[:CLASSES], ~np.isnan(grid).all(axis=0)
    for at in np.flatnonzero(given & ~((chances >= 0) & (chances <= 1)).all(axis=0)).tolist():
        return at, "needs five probabilities, each from 0 to 1"
    sums = ordered_sum(chances, axis=0)
    for at in np.flatnonzero(np.abs(sums - 1) > ROUNDING).tolist():
        return at, f"has probabilities that sum to {sums[at]:.6g}: make them sum to 1"
    sizes = np.minimum(np.abs(np.nan_to_num(grid[CLASSES:])), 2).cumsum()
    for at in np.flatnonzero(sizes > 1 + ROUNDING).tolist():
        return at, "takes the sizes of the decisions past 1 in all: scale them down"
    return None


def _known(table: "Table", key: str, symbols: Sequence[str]) -> list[str]:
    """Return each row's symbol as the data spells it. Numerai writes `AAPL US`, and `BRK/B US`."""
    names, known = table.unique(key), set(symbols)
    rows: dict[str, int] = {}
    for row, name in enumerate(names if known else ()):
        plain = re.sub(r"\sUS(\sEQUITY)?$", "", name.upper())
        spellings = name, plain, plain.replace("/", "."), plain.replace("/", "-")
        symbol = next((each for each in spellings if each in known), None)
        if symbol is None:
            raise table.error(key, row, f"is not among the symbols, which are {listed(symbols)}")
        if rows.setdefault(symbol, row) != row:
            line = table.lines[rows[symbol]]
            raise table.error(key, row, f"is on line {line} too: keep one row for it")
    return list(rows) or names
