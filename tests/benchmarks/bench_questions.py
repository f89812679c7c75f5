"""Generating portfolio questions, and preparing and checking a full universe."""

import json
from dataclasses import replace

import numpy as np

from arena.core import tables
from arena.datasets.loading import universe
from arena.sim.synthetic import synthetic_market
from tests.benchmarks.harness import Figure, process
from tests.support import ARENA


def measure(folder):
    market = replace(synthetic_market(b"bench", 183, 2870), symbols=tuple(sorted(universe())))
    days = np.busday_offset("2015-01-01", np.arange(2870)).astype("M8[us]")
    prices = folder / "universe.parquet"
    prices.write_bytes(tables.to_parquet(replace(market, times=days).to_table()))

    for title, data in (("18", "synthetic"), ("183", prices)):
        out = folder / f"questions-{title}"
        seconds, memory = process(ARENA, "data", "questions", out, "--data", data)
        count = json.loads((out / "stats.json").read_text())["questions"]
        job = f"`arena data questions`, {title} symbols over 11 years"
        yield Figure(f"{job}: questions", count, "", at_least=6000)
        yield Figure(f"{job}: time", seconds, "s", at_most=10)
        yield Figure(f"{job}: memory", memory, "MB", at_most=1000)

    seconds, memory = process(ARENA, "data", "prepare", folder / "prepared", "--data", prices)
    yield Figure("`arena data prepare`, 183 symbols: time", seconds, "s")
    yield Figure("`arena data prepare`, 183 symbols: memory", memory, "MB", at_most=1000)
    yield Figure("`arena data check`, 183 symbols", process(ARENA, "data", "check", prices)[0], "s")
