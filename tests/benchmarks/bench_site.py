"""Publishing the site of a large league."""

import sys

from arena.league.client.entrant import commit
from arena.league.host.advance import advance
from arena.league.host.host import create_league
from arena.league.host.intake import FolderClient
from arena.league.host.windows import open_window
from arena.league.protocol.rules import Rules
from tests.benchmarks.bench_season import play
from tests.benchmarks.harness import Figure, process
from tests.support import ARENA

RULES = {"seeds": 1, "warmup": 20, "resamples": 200, "synthetic": {"bars": 272, "symbols": 2}}


def build(folder, sizes):
    """Make a league with a window for each of `sizes`, which is its number of entries."""
    host = create_league(folder, Rules.from_flat(RULES, "rules"))
    for size in sizes:
        open_window(host, "synthetic")
        for number in range(size):
            commit(FolderClient(host), "builtin:momentum", f"entry-{number}")
        advance(host)


def measure(folder):
    build(folder / "league", [10] * 9 + [200])
    took, memory = process(ARENA, "publish", folder / "league")
    largest = max(page.stat().st_size for page in (folder / "league/site").iterdir())
    job = "`arena publish`, 200 entries and 10 windows of 252 bars"
    yield Figure(job, took, "s", note=f"{memory:.0f} MB; largest page {largest / 1000:.0f} kB")

    script = f"from {play.__module__} import play; import sys; play(sys.argv[1], 20, 80, 200, 0)"
    process(sys.executable, "-c", script, folder / "season")
    league, note = folder / "season" / "league", "200 entries that each trade 20 symbols daily"
    took, _ = process(ARENA, "publish", league)
    yield Figure("`publish` of a season's 79 days, with no cache", took, "s", note=note)
    process(ARENA, "advance", league)
    took, memory = process(ARENA, "publish", league)
    yield Figure("`publish` after the next day", took, "s", at_most=10, note=f"{memory:.0f} MB")
    size = sum((league / "site" / name).stat().st_size for name in ("index.html", "style.css"))
    yield Figure("Its front page, with the stylesheet", size / 1000, "kB", at_most=300)
