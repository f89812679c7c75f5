"""A window's training data, as an entrant takes it."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from arena.agents.observation import GRIDS, column_name
from arena.core import tables
from arena.core.dataset import Dataset
from arena.core.user_files import check_new
from arena.league.protocol.window import Window
from arena.league.readers.mirror import league_at
from arena.league.readers.reader import LeagueReader
from arena.ledger.files import make_folder, write_file
from arena.sim.buffers import to_arrow
from arena.sim.market import Market, has_row
from arena.sim.panel.timeline import Timeline


def window_to_enter(league: LeagueReader, name: str | None) -> Window | None:
    """Without a name, return the latest window that is open, or else the latest."""
    state, now = league.state, league.now()
    windows = [state.window(name)] if name else list(state.windows.values())
    fitting = [each for each in windows if each.takes_entries(now)] or windows
    return fitting[-1] if fitting else None


def published(league: LeagueReader, window: Window) -> Dataset | None:
    """Return the prices, features and news that a window's opening gave out to train on."""
    terms = window.terms
    if not (terms.training and window.track.tables):
        return None
    named = {name: league.public_table(each) for name, each in terms.training_tables.items()}
    return Dataset(league.public_table(terms.training), "training", "file", tables=named)


def download(address: str, name: str | None) -> dict[str, pa.Table]:
    with league_at(address) as league:
        if (window := window_to_enter(league, name)) is None:
            raise ValueError(f"{address} has no window yet: its host opens one with `arena open`")
        if (dataset := published(league, window)) is None:
            remedy = "see `arena book export`" if window.terms.training else "ask its host"
            raise ValueError(f"window {window.name} has no bars to train on: {remedy}")
    return {"prices": dataset.table, **dataset.tables, "frame": _frame(dataset)}


def save(named: dict[str, pa.Table], folder: Path) -> list[Path]:
    """Write each table as Parquet, replacing no file that holds anything else."""
    files = {folder / f"{name}.parquet": tables.to_parquet(table) for name, table in named.items()}
    for path, content in files.items():
        if not path.is_file() or path.read_bytes() != content:
            check_new(path)
    make_folder(folder)
    for path, content in files.items():
        write_file(path, content)
    return list(files)


def _frame(dataset: Dataset) -> pa.Table:
    """Return each row of prices with the features that an entry sees on its bar."""
    market = Market.from_table(dataset.table)
    present, features = has_row(market.grids), Timeline.of(dataset.tables, market).features
    absent = np.broadcast_to(np.nan, present.shape)
    frame = market.to_table().select(["time", "symbol"]).replace_schema_metadata()
    for name in GRIDS:
        frame = frame.append_column(name, to_arrow(market.grids.get(name, absent)[present]))
    grids = features.grids(features.names, 0, len(market.times))
    for name, grid in zip(features.names, grids, strict=True):
        frame = frame.append_column(column_name(name), to_arrow(grid[present]))
    return frame
