"""Every view of a league, written out whole or not at all."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from arena.core.user_files import check_new
from arena.league.readers.reader import LeagueReader
from arena.ledger.files import new_folder, writing
from arena.sql.views import VIEWS, built

DATABASES = (".duckdb", ".ddb", ".db")
_Tables = Iterator[tuple[str, pa.Table]]


def export(league: LeagueReader, target: Path) -> dict[str, int]:
    """Write one DuckDB file, or a folder of Parquet files. Return each view's number of rows."""
    is_database = target.suffix.lower() in DATABASES
    if target.suffix.lower() in (".parquet", ".csv", ".json", ".xlsx", ".sqlite"):
        raise ValueError(
            f"{target} would be one file, and there are {len(VIEWS)} views: name a folder for "
            "Parquet files, or a file that ends in .duckdb"
        )
    if is_database or not target.is_dir() or any(target.iterdir()):
        check_new(target)
    target = target.resolve()
    own = ((league.folder / part).resolve() for part in ("ledger", "blobs", "site"))
    if any(map(target.is_relative_to, own)):
        raise ValueError(f"{target} is among the league's own files: name a place outside them")
    return (_as_database if is_database else _as_parquet)(built(VIEWS, league), target)


def _as_parquet(tables: _Tables, folder: Path) -> dict[str, int]:
    rows = {}
    with new_folder(folder) as draft:
        for name, table in tables:
            pq.write_table(table, draft / f"{name}.parquet", compression="zstd")
            rows[name] = table.num_rows
    return rows


def _as_database(tables: _Tables, file: Path) -> dict[str, int]:
    rows = {}
    with TemporaryDirectory(prefix="arena-") as scratch:
        draft = Path(scratch, "league.duckdb")
        try:
            with duckdb.connect(draft) as database:
                for name, table in tables:
                    database.from_arrow(table).create(name)
                    rows[name] = table.num_rows
        except duckdb.IOException as error:
            raise OSError(f"{file} could not be written: {error}") from None
        with draft.open("rb") as source, writing(file) as copy:
            shutil.copyfileobj(source, copy)
    return rows
