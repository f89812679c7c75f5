"""A small league from start to finish, through the functions that any host would call."""

import shutil
from importlib.resources import files
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from arena.contest.boards import Board
from arena.league.client.entrant import commit
from arena.league.host.advance import Orders, advance
from arena.league.host.host import Host, create_league
from arena.league.host.intake import FolderClient
from arena.league.host.windows import open_window
from arena.league.protocol.rules import Rules
from arena.league.readers.boards import board

ENTRIES = Path(str(files("arena.leagues"))) / "demo"
WINDOWS = {"planted-edge": "synthetic-edge", "real-stocks": "stocks"}


def start(folder: str | Path) -> Host:
    return create_league(folder, Rules.read(ENTRIES / "rules.toml"))


def play(host: Host, window: str) -> Board:
    """Open a window, enter the example entries, and score them.

    Their code ships with arena, so it is trusted, and the demo needs no sandbox.
    """
    open_window(host, WINDOWS[window], name=window)
    # `steady` goes first, or the board would call it a copy of the one that varies it.
    entries = {path.stem: path for path in sorted(ENTRIES.glob("*.py"), reverse=True)}
    for name, path in entries.items():
        commit(FolderClient(host), path, name)
    advance(host, Orders(trust=entries))
    return board(host, window)


def tampered_copy(host: Host, folder: Path) -> str:
    """Copy a league with one loser's score doctored, and say what was changed."""
    shutil.copytree(host.folder, folder, ignore=shutil.ignore_patterns("site"))
    last = list(host.state.windows.values())[-1].rounds[-1]
    victim = list(last.scores.values())[-1]
    segment = max(path for path in folder.glob("ledger/*.parquet") if int(path.stem) <= victim.seq)
    table = pq.read_table(segment)
    payloads, row = table["payload"].to_pylist(), victim.seq - int(segment.stem)
    payloads[row] = payloads[row].replace('"eligible":false', '"eligible":true')
    pq.write_table(table.set_column(3, table.field(3), pa.array(payloads)), segment)
    return f"event {victim.seq} now says that {victim.event.name} is eligible"
