"""Features, macro series and documents, each with the time at which it became known.

A figure for March that is published in April and revised in May is two readings. A decision sees
only what was known strictly before it, so neither a late release nor a revision leaks.
"""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.sim.arrays import Floats
from arena.sim.buffers import from_rows, to_arrow, to_rows
from arena.sim.calendar import DAY, Ticks
from arena.sim.panel.timeline import KEYS, LAST_SECOND, TIME, Rows, table_of
from arena.sim.reading import DEFAULTS, ReadOptions, Table, read_table
from arena.sim.reading.numbers import LARGEST
from arena.sim.reading.source import Source
from arena.sim.reading.times import DATE
from arena.sim.reading.vocabulary import key, rank, role
from arena.sim.wording import listed

_CHANGES = {"CPIAUCSL": (12, "yearly"), "GDPC1": (3, "quarterly")}  # levels, shown as % changes
_GRACE = 31 * DAY  # a series that is silent for two of its steps and this long has ended
_KNOWN_HEADERS = (
    "available_at",
    "known",
    "known at",
    "realtime start",
    "released",
    "published",
    "published at",
    "filed",
)
_SERIES_HEADERS = ("series", "series id", "feature", "name")
_PERIOD_HEADERS = ("period", "date", "observation date")
_TRUTH = "(?i)^(true|false)$"


class Reading(NamedTuple):
    """Times here and in `Document` are microseconds since 1970, UTC."""

    known: int
    series: str
    period: int  # the start of what the value measures
    value: float


class Document(NamedTuple):
    known: int
    symbol: str  # in capitals; empty for the market as a whole
    kind: str  # such as "news" or "10-K"
    text: str


class _Headline(NamedTuple):
    known: int
    stale_after: int
    figure: float


class Known:
    """Readings and documents, in the order in which they became known."""

    def __init__(self, macro: Iterable[Reading] = (), documents: Iterable[Document] = ()) -> None:
        self.macro = sorted(macro)
        self.documents = sorted(documents)
        self._headlines = _headlines(self.macro)

    def macro_before(self, time: np.datetime64) -> dict[str, float]:
        """Return each series' latest value as it stood just before `time`, unless it was stale."""
        tick, figures = _tick(time), {}
        for name, headlines in self._headlines.items():
            count = bisect_left(headlines, (tick,))
            if count and tick <= headlines[count - 1].stale_after:
                figures[name] = headlines[count - 1].figure
        return figures

    def documents_before(
        self, time: np.datetime64, symbols: Collection[str], most: int = 3
    ) -> list[Document]:
        """Return the latest documents of the 120 days before `time`, on `symbols` or the market."""
        start, stop = (
            bisect_left(self.documents, _tick(time) - back, key=lambda document: document.known)
            for back in (120 * DAY, 0)
        )
        latest = (self.documents[index] for index in reversed(range(start, stop)))
        wanted = {"", *map(str.upper, symbols)}
        return list(islice((each for each in latest if each.symbol in wanted), most))

    def to_tables(self) -> tuple[pa.Table, pa.Table]:
        """Return the readings and the documents, as `from_tables` and the readers take them."""
        return macro_table(self.macro), documents_table(self.documents)

    @classmethod
    def from_tables(cls, macro: pa.Table, documents: pa.Table) -> "Known":
        if macro.schema != _MACRO or documents.schema != _DOCUMENTS:
            raise ValueError("a table of macro series or of documents has the wrong columns")
        if any(column.null_count for column in (*macro.columns, *documents.columns)):
            raise ValueError("a table of macro series or of documents has an empty cell")
        return cls(map(Reading._make, to_rows(macro)), map(Document._make, to_rows(documents)))


_MACRO = pa.schema({"known": TIME, "series": pa.string(), "period": TIME, "value": pa.float64()})
_DOCUMENTS = pa.schema({"known": TIME, **dict.fromkeys(Document._fields[1:], pa.string())})


def macro_table(readings: Iterable[Reading]) -> pa.Table:
    return from_rows(sorted(readings), _MACRO)


def documents_table(documents: Iterable[Document]) -> pa.Table:
    return from_rows(sorted(documents), _DOCUMENTS)


def read_features(path: Source, options: ReadOptions = DEFAULTS) -> tuple[pa.Table, list[str]]:
    """Return a table of features, and notes on the reading.

    The file has `available_at`, perhaps `symbol`, and a column for each feature. Or it has a row
    for each `series` and `value`, as macro series do.
    """
    table = read_table(path, options, widen=True)
    when, symbol = _known_column(table), _symbol_column(table)
    series = table.find("value") and table.find(*_SERIES_HEADERS)
    if series and not symbol and table.find(*_PERIOD_HEADERS):
        return _macro_features(_readings(table)), table.notes
    times = _known_times(table, when)
    symbols, of_row = table.labels(symbol) if symbol else ([""], np.zeros(len(table), np.intp))
    order = np.lexsort((of_row, times))
    fresh = np.append(True, (np.diff(times[order]) != 0) | (np.diff(of_row[order]) != 0))
    features = {}
    for name, column, values in _long(table, series) if series else _wide(table, (when, symbol)):
        if name in features or name in KEYS.names:
            raise ValueError(f"{table.name} has two columns named {name!r}: rename one")
        features[name] = to_arrow(_joined(table, column, values, order, fresh))
    if not features:
        raise ValueError(f"{table.name} has no column of finite numbers: give one for each feature")
    return table_of(times[order[fresh]], symbols, of_row[order[fresh]], features), table.notes


def read_news(path: Source, options: ReadOptions = DEFAULTS) -> tuple[pa.Table, list[str]]:
    """Return a table of news, from `available_at`, `text`, and any `symbol` and `kind`."""
    table = read_table(path, options)
    documents = _documents(table, _known_column(table))
    items = sorted({item for item in documents if item.text})
    if skipped := len(documents) - len(items):
        table.notes.append(f"Left out {skipped:,} of the items, as empty or repeated.")
    renamed = documents_table(items).rename_columns([*KEYS.names, "kind", "text"])
    return renamed, table.notes


def read_macro(path: Source, options: ReadOptions = DEFAULTS) -> list[Reading]:
    """Read the columns `series`, `period`, `value` and `known`. Empty values are skipped."""
    return _readings(read_table(path, options))


def read_documents(path: Source, options: ReadOptions = DEFAULTS) -> list[Document]:
    """Read the columns `known` (or `date`) and `text`, and any `symbol` and `kind`."""
    table = read_table(path, options)
    dated = table.find(*_KNOWN_HEADERS, "date", "datetime", "timestamp", "time")
    return _documents(table, dated or _known_column(table))


def _wide(table: Table, keys: Collection[str | None]) -> Iterator[tuple[str, int, Floats]]:
    """Yield the name, column and values of each feature that has a column."""
    others = []
    for column, name in enumerate(table.names):
        if name in keys:
            continue
        if table.holds(column, _TRUTH):
            yes, no = (table.matching(column, f"(?i)^{word}$") for word in ("true", "false"))
            yield table.readable(name), column, np.where(yes | no, yes, np.nan)
        elif table.holds(column, DATE) or table.is_text(column) or not any(table.headers[column]):
            others.append(name)
        else:
            yield table.readable(name), column, table.amounts(column).values
    if others:
        table.notes.append(f"Left out {listed(others)}: a feature is a named column of numbers.")


def _long(table: Table, series: str) -> Iterator[tuple[str, str, Floats]]:
    (names, of_row), values = table.labels(series), table.amounts("value").values
    spellings: dict[str, str] = {}
    for index, name in enumerate(names):
        rows, other = of_row == index, spellings.setdefault(name.casefold(), name)
        if not name:
            raise table.error(series, int(rows.argmax()), "names no series: fill it in")
        if other != name:
            raise table.error(series, int(rows.argmax()), f"is also spelt {other!r}: choose one")
        yield name, "value", np.where(rows, values, np.nan)


def _joined(
    table: Table, column: int | str, values: Floats, order: Rows, fresh: NDArray[np.bool_]
) -> Floats:
    """Return one value for each time and symbol. In `order`, `fresh` marks their first rows."""
    if fresh.all():
        return values if (order[1:] > order[:-1]).all() else values[order]
    values = values[order]
    highest = np.fmax.reduceat(values, np.flatnonzero(fresh))
    if (lower := values < highest[fresh.cumsum() - 1]).any():
        problem = "contradicts a row of the same time and symbol: keep one"
        raise table.error(column, int(order[lower.argmax()]), problem)
    return np.asarray(highest)


def _macro_features(readings: list[Reading]) -> pa.Table:
    """Return each series' figure for its latest period, as that was known at each time."""
    headlines = _headlines(sorted(readings), levels=True)
    times = np.unique([reading.known for reading in readings]).astype(np.int64)
    features = {}
    for name, stated in headlines.items():
        latest, values = {each.known: each.figure for each in stated}, np.full(len(times), np.nan)
        values[times.searchsorted([*latest])] = [*latest.values()]
        features[name] = to_arrow(values)
    return table_of(times, [""], np.zeros(len(times), np.intp), features)


def _readings(table: Table) -> list[Reading]:
    names, values = table.require(*_SERIES_HEADERS), table.require("value")
    rows = zip(
        _known_times(table, _known_column(table)).tolist(),
        map(str.upper, table.text(names)),
        table.stamps(table.require(*_PERIOD_HEADERS)).local.tolist(),
        table.numbers(values).tolist(),
        strict=True,
    )
    readings: dict[tuple[int, str, int], Reading] = {}
    for row, reading in enumerate(map(Reading._make, rows)):
        if math.isnan(reading.value):
            continue
        if not reading.series:
            raise table.error(names, row, "names no series: fill it in")
        if readings.setdefault(reading[:3], reading) != reading:
            raise table.error(values, row, "contradicts a row known at the same time: keep one")
    return list(readings.values())


def _documents(table: Table, when: str) -> list[Document]:
    symbol, kind = _symbol_column(table), table.find("kind", "form")
    rows = zip(
        _known_times(table, when).tolist(),
        map(str.upper, table.text(symbol)) if symbol else [""] * len(table),
        table.text(kind) if kind else ["news"] * len(table),
        table.text(table.require("text", "body", "content", "article", "headline", "title")),
        strict=True,
    )
    return [Document(*row) for row in rows]


def end_of_day(day: str) -> int:
    """Return the time by which something dated like 2024-01-31 was known."""
    return _tick(np.datetime64(day)) + LAST_SECOND


def _symbol_column(table: Table) -> str | None:
    """Find it as in a file of prices, unless its header may name a series or an author."""
    named = (name for name in table.names if role(name) == "symbol" and key(name) != "name")
    best = min(named, key=rank, default=None)
    return table.find("symbol", "ticker") or best


def _known_column(table: Table) -> str:
    if (column := table.find(*_KNOWN_HEADERS)) is None:
        raise ValueError(
            f"{table.name} has no column 'available_at', for when each row could first have been "
            "known. The date that a figure describes is earlier than its release, and would show "
            f"entries the future: add that column to {listed(table.names)}"
        )
    return column


def _known_times(table: Table, column: str) -> Ticks:
    """Return a column's times in UTC. Bare dates count from the end of their day."""
    stamps = table.stamps(column)
    bare = stamps.local % DAY == 0
    if bare.any() and (stamps.offset is not None or _is_clockwork(stamps.local)):
        bare &= ~table.matching(column, r"\d:\d\d|^\d{9}")  # elsewhere, 00:00 is a date's padding
    exact = stamps.local if stamps.offset is None else stamps.local - stamps.offset
    return np.asarray(exact + bare * LAST_SECOND)


def _is_clockwork(times: Ticks) -> bool:
    """Tell whether times come at one step, shorter than a day, so that midnight is one of them."""
    steps = np.diff(np.unique(times))
    step = steps.min(initial=DAY)
    return bool(step < DAY and 2 * np.count_nonzero(steps == step) > len(steps) > 2)


def _headlines(readings: list[Reading], levels: bool = False) -> dict[str, list[_Headline]]:
    """Return each series' latest figure after each of its readings. `levels` keeps them all."""
    vintages: dict[str, dict[int, float]] = {}
    newest: dict[str, list[int]] = {}  # the last two periods
    headlines: dict[str, list[_Headline]] = {}
    for known, series, period, value in readings:
        vintage = vintages.setdefault(series, {})
        vintage[period] = value
        periods = newest[series] = sorted({period, *newest.get(series, ())})[-2:]
        level = vintage[periods[-1]]
        figures = {series: level} if levels or series not in _CHANGES else {}
        if series in _CHANGES:  # within one vintage, since a level is rebased now and then
            months, word = _CHANGES[series]
            earlier = np.datetime64(periods[-1], "us").astype("M8[M]") - np.timedelta64(months, "M")
            if abs(base := vintage.get(_tick(earlier), 0)) > 1 / LARGEST:
                figures[f"{series} {word} change (%)"] = 100 * (level / base - 1)
        stale_after = known + 2 * (periods[-1] - periods[0] or 366 * DAY) + _GRACE
        for name, figure in figures.items():
            headlines.setdefault(name, []).append(_Headline(known, stale_after, figure))
    return dict(sorted(headlines.items()))


def _tick(time: np.datetime64) -> int:
    return int(time.astype("M8[us]").astype(np.int64))
