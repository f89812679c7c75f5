"""Queries, in a DuckDB that holds only copies and can reach no file."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from threading import Timer

import duckdb
import pyarrow as pa

from arena.journal.store import Store
from arena.league.readers.reader import LeagueReader
from arena.sql.views import JOURNAL_VIEWS, VIEWS, View, joined, parts_of

MAX_BYTES = 8 << 30  # of the views that one query names


def query(source: LeagueReader | Store, sql: str, seconds: float | None = None) -> pa.Table:
    """Run SQL on the views. With `seconds` it is stopped after that time, or at 2 GB.

    Raises:
        ValueError: If DuckDB refuses it.
    """
    # Building a view can mean reading every trajectory, so only those that it may use are built.
    views = JOURNAL_VIEWS if isinstance(source, Store) else VIEWS
    words = set(re.findall(r"\w+", sql.lower()))
    catalogue = words & {"show", "information_schema", "duckdb_tables", "duckdb_views"}
    used = {name: view for name, view in views.items() if catalogue or name in words}
    with duckdb.connect() as database:
        for name, table in _built(used, source).items():
            database.register(name, table)
        database.execute("SET TimeZone = 'UTC'; SET temp_directory = ''")
        if seconds:
            database.execute("SET memory_limit = '2GB'")
        database.execute("SET enable_external_access = false")
        database.execute("SET python_enable_replacements = false; SET lock_configuration = true")
        alarm = Timer(seconds or 0, database.interrupt)
        try:
            if seconds:
                alarm.start()
            result = database.sql(sql)
            return pa.table({}) if result is None else _plain(result)
        except duckdb.Error as error:
            unknown = isinstance(error, duckdb.CatalogException)
            hint = f"\nThe views are {', '.join(views)}." if unknown else ""
            raise ValueError(f"{error}{hint}") from None
        finally:
            alarm.cancel()


def _built(views: Mapping[str, View], source: LeagueReader | Store) -> dict[str, pa.Table]:
    parts, size = defaultdict(list), 0
    for name, part in parts_of(views, source):
        parts[name].append(part)
        if (size := size + part.get_total_buffer_size()) > MAX_BYTES:
            raise ValueError(
                f"the view {name} takes a query past {MAX_BYTES >> 30} GiB of memory: "
                "write the league out with `arena export`, and query that with DuckDB"
            )
    return {name: joined(own) for name, own in parts.items()}


def _plain(result: duckdb.DuckDBPyRelation) -> pa.Table:
    """Return a result that JSON can hold: no two columns share a name, and numbers are numbers."""
    table = result.to_arrow_table()
    names: list[str] = []
    for name in table.column_names:
        numbered = (f"{name}_{number}" for number in count(1))
        taken = {*names, *table.column_names}
        names.append(next(n for n in numbered if n not in taken) if name in names else name)
    return pa.Table.from_arrays(list(map(_without_decimals, table.columns)), names)


def _without_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """DuckDB gives a decimal for `1.5`, and for any sum of integers."""
    if not pa.types.is_decimal(column.type):
        return column
    with suppress(pa.ArrowInvalid):  # past 64 bits
        if column.type.scale == 0:
            return column.cast(pa.int64())
    return column.cast(pa.string()).cast(pa.float64())  # a direct cast misses the nearest double
