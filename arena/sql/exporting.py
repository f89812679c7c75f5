"""Every view of a league, written out whole or not at all."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from arena.core.user_files import check_new
from arena.league.readers.reader import LeagueReader
from arena.ledger.files import new_folder, writing
from arena.sql.views import VIEWS, joined, parts_of

DATABASES = (".duckdb", ".ddb", ".db")
_BATCH_ROWS = 1 << 19
_PACKED = pa.ipc.IpcWriteOptions(compression="lz4")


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
    with TemporaryDirectory(prefix="arena-") as scratch:
        views = _spooled(league, Path(scratch))
        if is_database:
            _as_database(views, Path(scratch, "league.duckdb"), target)
        else:
            _as_parquet(views, target)
    return {name: view.rows for name, view in views.items()}


@dataclass
class _Spooled:
    """A view on disk, since it may not fit in memory, and any part may add a column."""

    blank: pa.Table  # with the columns so far
    files: list[Path] = field(default_factory=list)
    rows: int = 0

    def add(self, part: pa.Table, file: Path) -> None:
        with pa.ipc.new_stream(str(file), part.schema, options=_PACKED) as stream:
            stream.write_table(part, _BATCH_ROWS)
        self.blank = joined([self.blank, part.schema.empty_table()])
        self.files.append(file)
        self.rows += part.num_rows

    def stretches(self) -> Iterator[pa.Table]:
        """Yield the rows with every column, and many at a time: small row groups scan slowly."""
        parts, rows = [self.blank], 0
        for file in self.files:
            with pa.OSFile(str(file)) as source:
                for batch in pa.ipc.open_stream(source):
                    parts.append(pa.table(batch))
                    if (rows := rows + len(batch)) >= _BATCH_ROWS:
                        yield joined(parts)
                        parts, rows = [self.blank], 0
        yield joined(parts)


def _spooled(league: LeagueReader, folder: Path) -> dict[str, _Spooled]:
    views: dict[str, _Spooled] = {}
    for number, (name, part) in enumerate(parts_of(VIEWS, league)):
        view = views.setdefault(name, _Spooled(part.schema.empty_table()))
        view.add(part, folder / str(number))
    return views


def _as_parquet(views: dict[str, _Spooled], folder: Path) -> None:
    with new_folder(folder) as draft:
        for name, view in views.items():
            file = draft / f"{name}.parquet"
            with pq.ParquetWriter(file, view.blank.schema, compression="zstd") as writer:
                for stretch in view.stretches():
                    writer.write_table(stretch)


def _as_database(views: dict[str, _Spooled], draft: Path, file: Path) -> None:
    try:
        with duckdb.connect(draft) as database:
            for name, view in views.items():
                database.from_arrow(view.blank).create(name)
                for stretch in view.stretches():
                    database.from_arrow(stretch).insert_into(name)
    except duckdb.IOException as error:
        raise OSError(f"{file} could not be written: {error}") from None
    with draft.open("rb") as source, writing(file) as copy:
        shutil.copyfileobj(source, copy)
