"""A league, through the command line."""

import subprocess

from arena.entries import Entry
from arena.league.client.entrant import commit
from arena.league.host.intake import FolderClient
from arena.league.host.windows import open_window
from tests.benchmarks.harness import Figure, process
from tests.leagues import new_league
from tests.support import ARENA

ENTRY = """
def decide(obs):
    rose = obs.closes[-1] > obs.closes[-{lookback}]
    return {{symbol: 0.05 for symbol, up in zip(obs.symbols, rose) if up}}
"""


def timed(job, goal, *words, repeat=3, note=""):
    took, memory = min(process(ARENA, *words) for _ in range(repeat))
    return Figure(job, took, "s", at_most=goal, note=f"{note}{memory:.0f} MB" if note else "")


def measure(folder):
    league = folder / "league"
    host = new_league(league, synthetic={"symbols": 20, "bars": 252 + 2520})
    open_window(host, "synthetic")
    for number in range(19):
        source = ENTRY.format(lookback=20 + 10 * number).encode()
        commit(FolderClient(host), Entry("code", "a.py", {"a.py": source}), f"entry-{number}")
    (entry := folder / "entry.py").write_text(ENTRY.format(lookback=10))
    size = "20 Python entries × 8 seeds × 2,520 bars × 20 symbols; "
    yield timed("`--help`", 0.2, "--help")
    yield timed("`commit`", 1, "commit", league, entry, "--name", "last")
    yield timed("`advance`", 60, "advance", league, repeat=1, note=size)
    yield timed("`verify` of that league", 5, "verify", league, repeat=2, note="The same; ")
    first = folder / "first.json"
    first.write_bytes(subprocess.check_output([ARENA, "verify", league, "--json"]))
    yield timed("`verify --resume`, with nothing new", None, "verify", league, "--resume", first)
    yield timed("`board`", 1, "board", league)
    yield timed("`status`", 1, "status", league)
    yield timed("`publish`", None, "publish", league, repeat=1)
    yield timed("`demo`", 15, "demo", folder / "demo", repeat=1)

    times = []
    for jobs in (1, 2):
        host = new_league(folder / f"jobs-{jobs}", synthetic={"symbols": 5, "bars": 252 + 1008})
        open_window(host, "synthetic")
        for number in range(100):
            commit(FolderClient(host), entry, f"entry-{number}")
        times.append(process(ARENA, "advance", host.folder, "--jobs", jobs)[0])
    note = f"100 entries × 1,008 bars × 5 symbols: {times[0]:.1f} s and {times[1]:.1f} s"
    yield Figure(
        "`advance`, two workers over one", times[0] / times[1], "×", at_least=1.7, note=note
    )
