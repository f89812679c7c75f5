"""A small league from start to finish, through the functions that any host would call."""

import shutil
from importlib.resources import files
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from arena.api.board import Board
from arena.api.league import League

ENTRIES = Path(str(files("arena.leagues"))) / "demo"
WINDOWS = {"planted-edge": "synthetic-edge", "real-stocks": "stocks"}


def start(folder: str | Path) -> League:
    return League.init(folder, ENTRIES / "rules.toml")


def play(league: League, window: str) -> Board:
    """Open a window, enter the example entries, and score them.

    Their code ships with arena, so it is trusted, and the demo needs no sandbox.
    """
    league.open(WINDOWS[window], window=window)
    # `steady` goes first, or the board would call it a copy of the one that varies it.
    entries = {path.stem: path for path in sorted(ENTRIES.glob("*.py"), reverse=True)}
    for name, path in entries.items():
        league.commit(path, name, journal=False)
    league.advance(trust=entries)
    return league.board(window)


def tampered_copy(league: League, folder: Path) -> str:
    """Copy a league with one loser's score doctored, and say what was changed."""
    shutil.copytree(league.address, folder, ignore=shutil.ignore_patterns("site"))
    (victim,) = league.log(type="score_recorded", last=1)
    seq, name = victim["seq"], victim["payload"]["name"]
    segment = max(path for path in folder.glob("ledger/*.parquet") if int(path.stem) <= seq)
    table = pq.read_table(segment)
    payloads, row = table["payload"].to_pylist(), seq - int(segment.stem)
    payloads[row] = payloads[row].replace('"eligible":false', '"eligible":true')
    pq.write_table(table.set_column(3, table.field(3), pa.array(payloads)), segment)
    return f"event {seq} now says that {name} is eligible"
