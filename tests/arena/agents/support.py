"""Small markets and entries, and a loop that steps an agent without the simulator."""

import os
import secrets
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

from arena.agents.launch import open_agent
from arena.agents.limits import Limits
from arena.agents.protocol import Stage
from arena.agents.sandbox import launch
from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.sim.market import Market

RISK = {"max_leverage": 2.0, "max_position": None, "deny": [], "drawdown_halt": None}


@dataclass
class Portfolio:
    weights: np.ndarray
    equity: np.ndarray
    shares: np.ndarray


def make_stage(bars=6, symbols=3, seeds=2, briefing=""):
    times = np.datetime64("2020-01-01", "us") + np.arange(bars) * np.timedelta64(1, "D")
    close = 100 + np.random.default_rng(1).random((bars, symbols))
    names = tuple(f"S{number:02}" for number in range(symbols))
    market = Market(times, names, close, volume=close * 1000)
    return Stage(market, list(range(11, 11 + seeds)), RISK, briefing)


def flat(stage):
    shape = len(stage.seeds), len(stage.market.symbols)
    return Portfolio(np.zeros(shape), np.ones(shape[0]), np.zeros(shape))


def step(agent, stage, first=0):
    return [agent.decide(bar, flat(stage)) for bar in range(first, len(stage.market.times))]


def script(source, name="agent.py"):
    return Entry("code", name, {name: dedent(source).encode()})


def folder(files):
    return Entry("code", "", {name: dedent(text).encode() for name, text in files.items()})


def play(entry, stage=None, trusted=False, first=0, **limits):
    """Return an entry's decisions and its log."""
    stage = stage or make_stage()
    with open_agent(entry, stage, Limits(**limits), trusted) as agent:
        decisions = step(agent, stage, first)
    return decisions, agent.log


def failure(entry, **options):
    with pytest.raises(EntryFailedError) as caught:
        play(entry, make_stage(seeds=1), **options)
    return caught.value


def python(source, limits=None, **options):
    """Launch Python source text."""
    return launch(["python", "-c", dedent(source)], {}, Limits(**(limits or {})), **options)


def output(source, limits=None, **options):
    with python(source, limits, **options) as child:
        code, printed = child.finish()
    assert code == 0, child.log
    return printed.decode().strip()


def processes_named(mark):
    """Return the living processes that have `mark` in their command line."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if mark.encode() in file.read_bytes():
                found.append(file.parent.name)
        except OSError:
            continue
    return found


def killed_host_leaves(trusted, scratch):
    """Kill a host whose command ignores its input, and return the processes that stay."""
    mark = secrets.token_hex(8)
    program = f"""
        import sys, time
        from arena.agents.limits import Limits
        from arena.agents.sandbox import launch
        source = "import os, time; os.fork() and print(); time.sleep(60)  # {mark}"
        with launch(["python", "-c", source], {{}}, Limits(), {trusted}) as child:
            print(child.receive_line(), flush=True)
            time.sleep(60)
    """
    command, environment = (
        [sys.executable, "-c", dedent(program)],
        os.environ | {"TMPDIR": str(scratch)},
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as host:
        host.stdout.readline()
        running = processes_named(mark)
        host.kill()
    assert len(running) > 2
    deadline = time.monotonic() + 20
    while processes_named(mark) and time.monotonic() < deadline:
        time.sleep(0.02)
    return processes_named(mark)
