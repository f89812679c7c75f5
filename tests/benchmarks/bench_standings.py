"""Standings over five years of weekly windows."""

import sys

from arena.contest.track import Conditions
from arena.entries import Entry
from arena.league.host import intake, rounds
from arena.league.host.bars import Delivery
from arena.league.host.windows import open_window
from arena.league.protocol import events as ev
from arena.league.protocol import judging
from tests.benchmarks.harness import Figure, process
from tests.leagues import enter, new_league
from tests.support import ARENA

WINDOWS, ENTRIES = 260, 100
WEEK = {"synthetic": {"symbols": 5, "bars": 40}, "start": "2001-02-19"}


def fill(folder, windows=WINDOWS):
    """Score each window in one append, on the first one's decisions, and sign no standings."""
    host, decided, stored = new_league(folder, **WEEK), {}, {}
    for _ in range(windows):
        window = open_window(host, "synthetic").window
        for number in range(0 if decided else ENTRIES):
            enter(host, f"entry-{number}", "builtin:random", carry=True)
        with host.writing() as batch:
            intake.catch_up(host, batch, window)
            rounds.reveal_data(
                host, batch, window, Delivery(window, data := host.committed(window))
            )
            material = judging.prepare(window, data.table, {}, host.salt(window))
            for name in [*window.entries, *window.terms.house]:
                if name not in decided:
                    entry = Entry("builtin", "random" if name in window.entries else name)
                    decided[name] = window.track.run(name, entry, material, Conditions()).trajectory
                    stored[name] = host.store(batch, window, decided[name])
                fields = {"trajectory": stored[name], "failure": None, "trusted": False}
                batch.add(ev.TrajectoryRecorded(window=window.name, name=name, **fields))
            replayed = window.track.replay([*decided.values()], material)
            outcomes = dict(zip(decided, replayed, strict=True))

            def keep(_, table, batch=batch, window=window):
                return host.store(batch, window, table)

            for event in judging.judge(window, window.rounds[-1], outcomes, keep):
                batch.add(event)


def measure(folder):
    # In a process of its own, whose memory the commands below do not inherit.
    script = f"from {__name__} import fill; import sys; fill(sys.argv[1])"
    process(sys.executable, "-c", script, league := folder / "league")
    process(ARENA, "status", league)  # which builds the cache
    note = f"{WINDOWS} windows of 5 bars and {ENTRIES} entries"
    commands = {
        "Signing them": ["advance", league],
        "Showing them": ["board", league, "--standings"],
    }
    for job, words in commands.items():
        took, memory = process(ARENA, *words)
        yield Figure(job, took, "s", at_most=10, note=note)
        yield Figure(job, memory, "MB", at_most=1000)
