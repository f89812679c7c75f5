"""What 200 features on 500 symbols, all of which change on every bar, add to a decision."""

import statistics
import time
from dataclasses import replace

import numpy as np

from arena.agents.launch import open_agent
from arena.agents.limits import Limits
from arena.sim.buffers import to_arrow
from arena.sim.panel.timeline import Timeline, table_of
from tests.arena.agents.support import flat, make_stage, script
from tests.benchmarks.harness import Figure

FEATURES, SYMBOLS, BARS, WARMUP, SEEDS = 200, 500, 1_000, 20, 8
READER = """
def decide(obs):
    for name in list(obs.features)[:{}]:
        obs.features[name]
"""


def with_features(stage):
    bars, symbols = np.divmod(np.arange(BARS * SYMBOLS), SYMBOLS)
    random, market = np.random.default_rng(0), stage.market
    columns = {f"f{number}": to_arrow(random.random(len(bars))) for number in range(FEATURES)}
    table = table_of(market.times.view(np.int64)[bars], market.symbols, symbols, columns)
    return replace(stage, timeline=Timeline.of({"features": table}, market))


def milliseconds(stage, read):
    """Return the time of each bar, for all of its seeds."""
    holdings, times = flat(stage), []
    with open_agent(script(READER.format(read)), stage, Limits(memory_mb=2048)) as agent:
        for bar in range(WARMUP, BARS):
            start = time.perf_counter()
            agent.decide(bar, holdings)
            times.append((time.perf_counter() - start) * 1e3)
    return times[1:]


def measure(_):
    plain = make_stage(BARS, SYMBOLS, SEEDS)
    plain = replace(
        plain, market=replace(plain.market, symbols=tuple(sorted(plain.market.symbols)))
    )
    stage = with_features(plain)
    for seeds in (SEEDS, 1):
        some = {"seeds": stage.seeds[:seeds]}
        without = statistics.fmean(milliseconds(replace(plain, **some), 0))
        for read in (10, FEATURES):
            times = milliseconds(replace(stage, **some), read)
            early, late = statistics.median(times[:100]), statistics.median(times[-100:])
            yield Figure(
                f"Added to a decision that reads {read} features, with seeds = {seeds}",
                (statistics.fmean(times) - without) / seeds,
                "ms",
                at_most=1,
                note=f"a bar takes {early:.2f} ms at first, and {late:.2f} at bar {BARS:,}",
            )
