"""A research journal: logging a run, and `show` on 10,000 of them."""

import sys
import time

import numpy as np
import pandas as pd

import arena
from tests.benchmarks.harness import Figure, process

RUNS, BARS, TIMED = 10_000, 2520, 300
DAYS = pd.bdate_range("2010-01-01", periods=BARS)


def logging_ms(journal, random):
    runs = [pd.Series(random.normal(0, 0.01, BARS), DAYS) for _ in range(TIMED)]
    start = time.perf_counter()
    for number, returns in enumerate(runs):
        journal.log(returns, {"window": number})
    return 1000 * (time.perf_counter() - start) / TIMED


def measure(folder):
    journal, random = arena.Journal.init(folder / "project"), np.random.default_rng(0)
    yield Figure("log a run of 2,520 bars", logging_ms(journal, random), "ms", at_most=20)
    for _ in range((RUNS - 2 * TIMED) // 200):
        journal.log(pd.DataFrame(random.normal(0, 0.01, (BARS, 200)), DAYS))
    yield Figure("the same, at 10,000 runs", logging_ms(journal, random), "ms", at_most=20)
    show = (sys.executable, "-m", "arena.cli", "journal", "show", folder / "project")
    for job, options in (
        ("journal show, 10,000 runs", ()),
        ("the same with its chart", ("--html", folder / "journal.html")),
    ):
        seconds, memory = process(*show, *options)
        yield Figure(job, seconds, "s", at_most=5)
        yield Figure(f"{job}: memory", memory, "MB", at_most=1024)
