"""The order book: whole processes beside prosperity3bt on its real days, and replay."""

import os
from pathlib import Path

from arena.sim.book.files import read_day
from arena.sim.book.session import play_file
from arena.sim.book.terms import PROSPERITY
from arena.tracks.book import TRACK, orders
from arena.tracks.book.rules import BookRules
from arena.tracks.book.strategies import BUILT_IN
from arena.tracks.book.track import Exam, Material
from tests.benchmarks.harness import Figure, process, ratio, seconds
from tests.sim.book.days import VECTORS, real_prices
from tests.support import ARENA

PEER = Path(ARENA).with_name("prosperity3bt")
STRATEGIES = {"idle": BUILT_IN["idle"], "market maker": VECTORS / "maker.py"}
DAYS = {(5, 3): 3, (1, 0): 1.5}  # and how many times faster we must be


def best(*command, env):
    return min(process(*command, env=env) for _ in range(2))


def measure(folder):
    (folder / "datamodel.py").write_text("from prosperity3bt.datamodel import *")
    # Installed packages come compiled, so let a checkout be compiled too.
    ours = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    theirs = {**os.environ, "PYTHONPATH": str(folder)}
    peak = 0
    for (round_, day), goal in DAYS.items():
        for name, strategy in STRATEGIES.items():
            job = f"Backtest, round {round_} day, {name}"
            command = (ARENA, "book", "run", strategy, "--prices", real_prices(round_, day))
            quiet = ("--no-out", "--no-progress")  # its fastest way
            peer, _ = best(PEER, strategy, f"{round_}-{day}", *quiet, env=theirs)
            for label, options, least in (
                (job, (), goal),
                (f"{job}, sandboxed", ("--sandbox",), 1),
            ):
                took, memory = best(*command, *options, env=ours)
                peak = max(peak, memory)
                yield ratio(label, took, "prosperity3bt", peer, least)
    yield Figure("Backtest, peak memory", peak, "MB", at_most=300)

    day = read_day(real_prices(5, 3))
    session = play_file(STRATEGIES["market maker"], day)
    trajectory = orders.record("task", session)
    exam = Exam("task", day, PROSPERITY, trajectory, session.result.equity)
    took = seconds(lambda: TRACK.replay([trajectory], Material([exam], BookRules())))
    yield Figure("Replay a round 5 day", took, "s", at_most=1, note=f"{len(trajectory):,} orders")
