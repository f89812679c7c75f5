import json
import subprocess
import sys
import time

import duckdb
import pytest

from arena.league.host.advance import advance
from arena.league.host.windows import open_window
from arena.ledger import Receipt
from arena.verify import verify_league
from tests.leagues import new_league
from tests.support import ROOT


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_sixteen_entrants_commit_while_stock_duckdb_queries(tmp_path, toy_track, arena_home):
    host = new_league(tmp_path / "league", track="toy")
    open_window(host, "dice")
    database, sizes = duckdb.connect(config={"threads": 1}), set()
    query = f"SELECT seq, hash FROM '{host.folder}/ledger/*.parquet' ORDER BY seq"
    command = [sys.executable, "-m", "tests.arena.league.racing", host.folder, "16", "2"]
    with subprocess.Popen(command, cwd=ROOT) as entrants:
        while entrants.poll() is None:
            seqs = [seq for seq, _ in database.sql(query).fetchall()]
            assert seqs == list(range(len(seqs)))
            sizes.add(len(seqs))
            time.sleep(0.02)
    assert entrants.returncode == 0 and len(sizes) > 3

    receipts = [Receipt.from_json(json.loads(f.read_text())) for f in arena_home.glob("receipts/*")]
    acknowledged = sorted((receipt.event.seq, receipt.event.hash) for receipt in receipts)
    assert len(acknowledged) == 32 and database.sql(query).fetchall()[2:] == acknowledged
    advance(host)  # It fails if the vault lost an entry.
    assert len(host.state.windows["w1"].reveals) == 32
    assert verify_league(host.folder).ok
