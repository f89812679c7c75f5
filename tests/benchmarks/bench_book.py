"""The order book: whole processes beside the peers on their real days, and replay."""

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
ROUNDS = {(0, -1): 2, (5, 2): 3}  # Prosperity 4's smallest and largest, each by one of its days
STATEFUL = VECTORS / "stateful.py"
QUIET = ("--no-out", "--no-progress")  # a peer's fastest way


def best(*command, env=None):
    return min(process(*command, env=env) for _ in range(2))


def environment_of_peer(folder, year):
    (own := folder / str(year)).mkdir()
    (own / "datamodel.py").write_text(f"from prosperity{year}bt.datamodel import *")
    return {**os.environ, "PYTHONPATH": str(own)}


def whole_rounds(folder):
    theirs, maker = environment_of_peer(folder, 4), folder / "maker.py"
    maker.write_text(STRATEGIES["market maker"].read_text().replace("CAP = 40", "CAP = 10"))
    for (round_, day), goal in ROUNDS.items():
        days = real_prices(round_, day, year=4).parent
        for name, strategy in (STRATEGIES | {"market maker": maker}).items():
            command = (PEER.with_name("prosperity4btest"), "cli", strategy, round_, *QUIET)
            peer, _ = best(*command, env=theirs)
            options = ("--prices", days, "--match", "all")
            took, _ = best(ARENA, "book", "run", strategy, *options)
            job = f"Backtest, Prosperity 4's round {round_}, {name}"
            yield ratio(job, took, "prosperity4btest", peer, goal)


def measure(folder):
    yield from whole_rounds(folder)
    theirs, peak = environment_of_peer(folder, 3), 0
    for (round_, day), goal in DAYS.items():
        for name, strategy in STRATEGIES.items():
            job = f"Backtest, round {round_} day, {name}"
            command = (ARENA, "book", "run", strategy, "--prices", real_prices(round_, day))
            peer, _ = best(PEER, strategy, f"{round_}-{day}", *QUIET, env=theirs)
            for label, options, least in (
                (job, (), goal),
                (f"{job}, sandboxed", ("--sandbox",), 1),
            ):
                took, memory = best(*command, *options)
                peak = max(peak, memory)
                yield ratio(label, took, "prosperity3bt", peer, least)
    yield Figure("Backtest, peak memory", peak, "MB", at_most=300)
    peer, _ = best(PEER, STATEFUL, "5-3", *QUIET, env=theirs)
    took, _ = best(ARENA, "book", "run", STATEFUL, "--prices", real_prices(5, 3))
    yield ratio("Backtest, round 5 day, state through jsonpickle", took, "prosperity3bt", peer, 3)

    day = read_day(real_prices(5, 3))
    session = play_file(STRATEGIES["market maker"], day)
    trajectory = orders.record("task", session)
    exam = Exam("task", day, PROSPERITY, trajectory, session.result.equity)
    took = seconds(lambda: TRACK.replay([trajectory], Material([exam], BookRules())))
    yield Figure("Replay a round 5 day", took, "s", at_most=1, note=f"{len(trajectory):,} orders")
