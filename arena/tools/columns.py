"""What the tools take from the table reader: series, plain columns, and shared bars."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import median
from unicodedata import normalize

import numpy as np

from arena.core.user_files import Source
from arena.scoring.series import Series, check_order, shared_bars
from arena.sim.reading import ReadOptions, Table, read_returns, series
from arena.sim.wording import listed
from arena.stats.arrays import Floats

_TITLE_LINES = 5


@dataclass(frozen=True)
class Found:
    """The series in some files, and what reading did to them."""

    series: list[Series]
    notes: tuple[str, ...]

    def only(self) -> Series:
        if len(self.series) > 1:
            names = listed([each.name for each in self.series])
            raise ValueError(f"expected one series, and found {names}: keep one, or pass --column")
        return self.series[0]


def read_series(sources: Sequence[Source], options: ReadOptions) -> Found:
    """Read every series of returns in these files. Names that clash get their file's in front."""
    if not sources:
        raise ValueError("there is nothing to read: give at least one file")
    files = {str(source): read_returns(source, options) for source in sources}
    notes = [f"{Path(path).name}: {note}" for path, file in files.items() for note in file.notes]
    for path, file in files.items():
        if not file.times and (gap := next((n for n in file.notes if "missing value" in n), "")):
            raise ValueError(
                f"{path} has no dates, so a gap would shift every later bar: fill it, or add "
                f"dates ({gap.removeprefix('Skipped ').rstrip('.')})"
            )
    names = [name for source in sources for name in files[str(source)].columns]
    clash = len(set(names)) < len(names)
    found = [
        Series(
            _title(path, name, len(file.columns)) if clash else name,
            values,
            file.times.get(name),
            file.reordered,
        )
        for path, file in ((str(source), files[str(source)]) for source in sources)
        for name, values in file.columns.items()
    ]
    return Found(found, tuple(notes))


def _title(path: str, name: str, columns: int) -> str:
    return path if columns == 1 else f"{path}: {name}"


def every_column(options: ReadOptions) -> ReadOptions:
    """Return the options for a further file, to which `--column` does not apply."""
    return replace(options, columns=())


def on_shared_bars(several: Sequence[Series]) -> tuple[Floats, tuple[str, ...]]:
    """Return series × bars on the dates that all have, and a note if that leaves some out."""
    check_order(several)
    longest = max(several, key=lambda each: len(each.values))
    shortest = min(several, key=lambda each: len(each.values))
    if len(longest.values) > len(shortest.values) and any(each.times is None for each in several):
        raise ValueError(
            f"unequal lengths: {longest.name!r} has {len(longest.values):,} values and "
            f"{shortest.name!r} has {len(shortest.values):,}. Give one for each bar, or date all"
        )
    dated = [each for each in several if each.times is not None]
    if len(dated) < len(several) and dated and len(shared_bars(dated)) < len(longest.values):
        raise ValueError("the dated series cover different dates, and others have none: date all")
    rows = np.ascontiguousarray(shared_bars(several).T)
    shared, most = rows.shape[1], len(longest.values)
    if not shared:
        raise ValueError(
            f"{listed([each.name for each in several])} share no date: give one period"
        )
    _check_frequencies(dated)
    note = f"Compared on the {shared:,} dates that all share, of up to {most:,}."
    return rows, (note,) if shared < most else ()


def _check_frequencies(dated: Iterable[Series]) -> None:
    steps = {each.name: step for each in dated if (step := _usual_step(each))}
    if steps and max(steps.values()) > 1.5 * min(steps.values()):
        slow, fast = max(steps, key=steps.__getitem__), min(steps, key=steps.__getitem__)
        raise ValueError(f"{slow!r} has longer bars than {fast!r}: give both at one frequency")


def _usual_step(one: Series) -> float | None:
    """Return the usual time between bars, in microseconds, if dates tell it."""
    if one.times is None or len(one.times) < 6:
        return None
    ticks: list[int] = one.times[:100].view(np.int64).tolist()
    return median(later - earlier for earlier, later in pairwise(ticks))


def value_columns(table: Table) -> list[int]:
    """Return the columns that are neither dates nor row numbers."""
    line = series.timeline(table)
    dates = line.columns if line else ()
    others = [index for index in range(len(table.names)) if index not in dates]
    return [index for index in others if not series.is_row_number(table, index)] or others


def in_time_order(table: Table, columns: dict[str, Floats]) -> list[Series]:
    """Return columns of a table as series: oldest first, if it has dates."""
    if (line := series.timeline(table)) is None:
        return [Series(name, values) for name, values in columns.items()]
    times, one_group = line.stamps.of_bars(), np.zeros(len(table), np.intp)
    rows = series.in_order(table, line, times, one_group, list(columns.values()))
    reordered = series.SORTED in table.notes
    return [Series(name, values[rows], times[rows], reordered) for name, values in columns.items()]


def plain_series(table: Table) -> list[Series]:
    """Return each column of numbers as it is written, for those that are not returns."""
    columns = value_columns(table)
    numeric = [index for index in columns if not table.is_text(index)] or columns[:1]
    if not numeric:
        raise ValueError(f"{table.name} has only dates: add a column of numbers")
    names = [table.names[index] for index in numeric]
    return in_time_order(table, {name: filled(table, name) for name in series.chosen(table, names)})


def filled(table: Table, name: str) -> Floats:
    """Return a column's numbers, refusing a gap."""
    values = table.numbers(table.require(name))
    if (gaps := np.flatnonzero(np.isnan(values))).size:
        raise table.error(name, gaps[0], "is not a number: fill it in, or delete the row")
    return values


def words(
    table: Table, column: int, headers: Container[str], known: Container[str] = ()
) -> list[str]:
    """Return a column of words in lower case, refusing a gap.

    In a bare list of words no number shows where the data starts. It starts below any of
    `headers`, or else at the top if the first word is `known` or comes again.
    """
    top, *cells = map(_word, (table.names[column], *table.text(column)))
    if "" in cells:
        raise table.error(column, cells.index(""), "says nothing: fill it in")
    if len(table.names) > 1 or top in headers:
        return cells
    if header := next((cell for cell in cells[:_TITLE_LINES] if cell in headers), None):
        return cells[cells.index(header) + 1 :]
    return [top, *cells] if top in known or top in cells else cells


def _word(cell: str) -> str:
    """Return a cell without what only typing changes."""
    return " ".join(normalize("NFKC", cell).casefold().split()).rstrip(".")
