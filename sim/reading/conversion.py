"""Series as a file has them, in any kind and unit, to simple returns."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from arena.sim import calendar
from arena.sim.arrays import Floats
from arena.sim.market import Market
from arena.sim.reading import meaning
from arena.sim.reading.cells import Mask
from arena.sim.reading.numbers import LARGEST, refuse_tiny
from arena.sim.reading.series import SORTED, Rows, Times
from arena.sim.reading.table import Table
from arena.sim.reading.vocabulary import export_of
from arena.sim.splits import Split, find_splits, unaccepted
from arena.sim.wording import listed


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

    @property
    def reordered(self) -> bool:
        return SORTED in self.notes


@dataclass(frozen=True)
class Cells:
    """The cells of one series that hold a number, oldest first."""

    column: int
    rows: Rows
    values: Floats
    signed: Mask  # which had a percent sign
    times: Times | None


def convert(
    table: Table,
    found: dict[str, Cells],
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


def _kinds(table: Table, found: dict[str, Cells]) -> dict[str, meaning.Kind]:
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
    table: Table, rates: dict[str, Cells], kinds: dict[str, meaning.Kind], periods: float | None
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


def _simple(table: Table, one: Cells, values: Floats, kind: meaning.Kind) -> Floats:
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
