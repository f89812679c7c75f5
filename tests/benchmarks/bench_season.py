"""A season: a day's advance, a year's size, and a rehearsal.

Each `advance` is a whole process on the real clock, so the seasons here end yesterday.
"""

import secrets
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq

import arena
from arena.core.dataset import Dataset
from arena.core.home import own_key
from arena.core.times import to_micros
from arena.datasets.loading import load_dataset
from arena.league.host import intake
from arena.league.host.host import Host
from arena.league.protocol import commitments
from arena.league.protocol.events import DecisionPosted
from arena.league.protocol.requests import Post
from arena.sim.synthetic import synthetic_market
from tests.benchmarks.harness import Figure, process
from tests.support import ARENA

HISTORY = 252
ENTRY = """
import numpy as np

held = 0

def decide(obs):
    global held
    held += 1
    rose = np.flatnonzero(obs.closes[-1] > obs.closes[-{days}])
    return {{obs.symbols[column]: 1 / len(rose) for column in rose}}
"""


def post_all(host, bar, weights):
    """Post for every entry in one append, as a busy server would."""
    key = own_key("entrant")
    with host.writing() as batch:
        for number, own in enumerate(weights):
            name = f"posting-{number}"
            fields = {"window": "w1", "name": name, "bar": bar}
            digest = commitments.decision_commitment(salt := secrets.token_hex(32), name, bar, own)
            event = commitments.signed(DecisionPosted, batch.state.id, key, digest=digest, **fields)
            intake.take(host, batch, Post(event=event, salt=salt, weights=own))


def play(folder, symbols, days, posting, python):
    """Play a season up to its last bar but one, which closed at the last midnight but one."""
    folder, symbols, days, posting, python = (
        Path(folder),
        *map(int, (symbols, days, posting, python)),
    )
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    now = first = today - timedelta(days)
    market = synthetic_market(b"season", symbols, HISTORY + days)
    times = np.datetime64(first.date(), "us") + np.arange(-HISTORY, days) * np.timedelta64(1, "D")
    market = market.with_bars(times, market.grids)
    (folder / "prices").mkdir(parents=True)
    pq.write_table(market.to_table(), folder / "prices" / "prices.parquet")
    plan = {"calendar": "24/7", "first": first.date(), "last": today.date() + timedelta(9)}
    plan |= {"symbols": market.symbols, "source": "folder:../prices"}
    rng = np.random.default_rng(0)

    def clock():
        return to_micros(now - timedelta(hours=1)) * 1000

    with (
        patch("arena.ledger.writer.time_ns", clock),
        patch("arena.league.readers.reader.time_ns", clock),
    ):
        league = arena.League.init(folder / "league", {"season": plan, "adjusted": True})
        league.open()
        for number in range(posting):
            league.commit("live:", f"posting-{number}")
        for number in range(python):
            (entry := folder / "entry.py").write_text(ENTRY.format(days=2 + number))
            league.commit(entry, f"python-{number}")
        host = Host(folder / "league")
        for day in range(days):
            drawn = rng.dirichlet(np.ones(symbols), posting).round(4).tolist()
            post_all(
                host,
                first + timedelta(day),
                [dict(zip(market.symbols, w, strict=True)) for w in drawn],
            )
            now = first + timedelta(days=day + 1)
            if day:
                league.advance(Dataset(market.between(0, HISTORY + day).to_table(), "past", "file"))
    arena.League(folder / "league").status()  # as the day's earlier commands would have


def one_day(folder, **size):
    script = f"from {__name__} import play; import sys; play(*sys.argv[1:])"
    process(sys.executable, "-c", script, folder, *size.values())
    took, memory = process(ARENA, "advance", folder / "league")
    assert arena.League(folder / "league").status()["windows"][0]["boards"] == size["days"]
    return took, memory


def measure(folder):
    note = "30 posting entries, 20 symbols"
    for days in (10, 250):
        took, _ = one_day(folder / f"{days}", symbols=20, days=days, posting=30, python=0)
        yield Figure(f"`advance` on day {days}", took, "s", at_most=3, note=note)
    size = sum(path.stat().st_size for path in (folder / "250" / "league").rglob("*.*"))
    yield Figure("That year's league", size / 1e6, "MB", at_most=50)
    yield Figure("Verifying it", process(ARENA, "verify", folder / "250" / "league")[0], "s")

    took, memory = one_day(folder / "wide", symbols=500, days=2, posting=0, python=100)
    note = "100 Python entries, 500 symbols"
    yield Figure("A day's `advance`", took, "s", at_most=60, note=note)
    yield Figure("Its memory", memory, "MB", at_most=1500, note="of the host's process")
    shutil.rmtree(folder / "wide")

    entries = [folder / f"entry-{number}.py" for number in range(10)]
    for number, entry in enumerate(entries):
        entry.write_text(ENTRY.format(days=2 + number))
    rules = folder / "quarter.toml"
    symbols = list(load_dataset("stocks").market.symbols)
    plan = f'calendar = "XNYS"\nfirst = 2016-10-03\nlast = 2016-12-30\nsymbols = {symbols}'
    rules.write_text(f"[season]\n{plan}")
    took, _ = process(ARENA, "rehearse", rules, "--data", "stocks", *entries, cwd=folder)
    yield Figure("Rehearsing a quarter", took, "s", at_most=60, note="10 Python entries, 20 stocks")
