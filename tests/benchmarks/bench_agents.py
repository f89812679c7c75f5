"""What it costs to ask an entry for a decision, in the sandbox and on each wire."""

import statistics
import time

import pytest

from arena.agents.launch import open_agent
from arena.agents.limits import Limits
from arena.agents.packages import pin, prepare
from tests.arena.agents.support import flat, folder, make_stage, play, script
from tests.benchmarks.harness import Figure, seconds
from tests.wheels import offer, only_index

SYMBOLS = 20
EQUAL = script("def decide(obs): return dict.fromkeys(obs.symbols, 0.05)")
NODE = folder(
    {
        "arena.toml": 'command = "node agent.js"',
        "agent.js": """
            require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
              const order = ({ symbol }) => ({ symbol, action: "buy", target_weight: 0.05 });
              console.log(JSON.stringify({ orders: JSON.parse(line).symbols.map(order) }));
            });
        """,
    }
)


def microseconds(entry, bars, seeds):
    """Return the time for one decision at each bar."""
    stage, times = make_stage(bars, SYMBOLS, seeds), []
    holdings = flat(stage)
    with open_agent(entry, stage, Limits()) as agent:
        for bar in range(bars):
            start = time.perf_counter()
            agent.decide(bar, holdings)
            times.append((time.perf_counter() - start) * 1e6 / seeds)
    return times


def packages_cost(place):
    """Return the time to start in a built environment, over that without one."""
    with pytest.MonkeyPatch.context() as patch:
        only_index(place / "index", patch)
        offer(place / "index", "empty", "1", "")
        pinned = Limits(pins=pin(["empty"]))
        prepare(["empty"], pinned)
    stage = make_stage(bars=1)

    def start(limits):
        with open_agent(EQUAL, stage, limits) as agent:
            agent.decide(0, flat(stage))

    return seconds(lambda: start(pinned), 7) / seconds(lambda: start(Limits()), 7)


def measure(place):
    note = f"{SYMBOLS} symbols, both sides of the wire"
    times = microseconds(EQUAL, 101_000, seeds=8)
    mean = statistics.fmean(times[1:])
    yield Figure("Python entry, one decision of 8 seeds", mean, "µs", at_most=50, note=note)
    early, late = statistics.median(times[100:1100]), statistics.median(times[100_000:])
    yield Figure(
        "The same at bar 100,000, over bar 100",
        late / early,
        "×",
        at_most=1.1,
        note=f"medians of 1,000 bars: {late:.1f} and {early:.1f} µs; a tenth is left for noise",
    )
    alone = statistics.fmean(microseconds(EQUAL, 20_000, seeds=1)[1:])
    yield Figure("Python entry, one decision of 1 seed", alone, "µs", at_most=50, note=note)
    lines = statistics.fmean(microseconds(NODE, 1_500, seeds=8)[1:])
    yield Figure("JavaScript entry, one decision of 8 seeds", lines, "µs", note=note)
    start = seconds(lambda: play(EQUAL, make_stage(bars=1, seeds=8)))
    yield Figure("Start and end a sandboxed Python entry", start, "s", note="with numpy")
    cost = packages_cost(place)
    yield Figure("The same in a built environment, over that", cost, "×", at_most=1.1)
