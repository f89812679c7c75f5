"""A window of 3,000 symbols and ten years."""

import sys
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq

from arena.sim.synthetic import synthetic_market
from tests.benchmarks.harness import Figure, process
from tests.leagues import code, enter, new_league
from tests.support import ARENA

BARS = 252 + 2520
ENTRY = """
def decide(obs):
    gain = (obs.closes[-1] / obs.closes[-{lookback}] - 1).clip(0, 1)
    gain[gain != gain] = 0
    return dict(zip(obs.symbols, (gain / max(gain.sum(), 1)).tolist()))
"""


def write_file(path, symbols):
    """Six fields, in cents, of symbols that list late, end early and miss days."""
    market, random = synthetic_market(b"wide", symbols, BARS), np.random.default_rng(0)
    bar = np.arange(BARS)[:, None]
    first, last = random.integers(-9 * BARS, BARS - 300, (2, symbols))
    priced = (bar >= first) & ((bar < BARS - last) | (first > 0))
    priced &= random.random(priced.shape) > 0.001
    close, opens = (np.where(priced, 20 + g, np.nan).round(2) for g in (market.close, market.open))
    fields = {"high": np.maximum(close, opens) + 0.01, "low": np.minimum(close, opens) - 0.01}
    fields["dividend"] = priced * (bar % 63 == 0) * 0.05
    market = replace(market, close=close, open=opens, volume=market.volume.round(), **fields)
    pq.write_table(market.to_table(), path)


def window(league, data, entries, **rules):
    """Return the time and memory of each command on a new league."""
    host = new_league(league, **rules)
    took = {"open": process(ARENA, "open", league, "--data", data)}
    for number in range(entries):
        enter(host, f"entry-{number}", code(ENTRY.format(lookback=20 + 10 * number)))
    return took | {name: process(ARENA, name, league) for name in ("advance", "verify", "publish")}


def figures(job, took):
    for name, (seconds, memory) in took.items():
        goal = None if name == "open" else 2000
        yield Figure(f"`{name}`, {job}", memory, "MB", at_most=goal, note=f"{seconds:.0f} s")


def measure(folder):
    small, large = (
        window(folder / str(n), "synthetic", 2, synthetic={"symbols": n}) for n in (500, 3000)
    )
    yield from figures("generated, with 2 Python entries", large)
    for name in ("advance", "verify"):
        growth = large[name][0] / small[name][0]
        yield Figure(f"`{name}`, six times the symbols", growth, "× the time", at_most=7)
    # In a process of its own, whose memory the commands do not inherit.
    script = f"from {__name__} import write_file; import sys; write_file(sys.argv[1], 3000)"
    process(sys.executable, "-c", script, file := folder / "prices.parquet")
    yield from figures("from a file with gaps", window(folder / "file", file, 2))
