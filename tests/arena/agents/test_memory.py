"""What an entry's code remembers from one bar of a season to the next."""

import pickle
import zlib

import numpy as np
import pytest

from arena.agents.launch import open_agent
from arena.agents.limits import Limits
from arena.agents.protocol import Stage
from arena.agents.remembering import Account, Memory, ask
from arena.entries import Entry
from arena.sim.synthetic import synthetic_market

MARKET = synthetic_market(b"memory", 2, 40)
EVERY_KIND_OF_STATE = {
    "main.py": """
import collections, dataclasses, random
from random import gauss
import numpy as np
import helper

count = 0
seen = collections.defaultdict(lambda: 0.0)
rng = np.random.default_rng(7)

@dataclasses.dataclass
class Average:
    value: float = 0.0
    updates = 0

average = Average()

def counter():
    calls = 0
    def step():
        nonlocal calls
        calls += 1
        return calls
    return step

step = counter()

def decide(obs, earlier=[]):
    global count
    import lazy
    count += 1
    earlier.append(obs.closes[-1, 0])
    seen["sum"] += obs.equity
    average.value += 1
    Average.updates += 1
    helper.bump()
    lazy.calls += 1
    assert isinstance(average, Average)
    counts = count, len(earlier), seen["sum"], average.value, Average.updates, step()
    chance = random.random() + gauss(0, 1) + np.random.rand() + rng.random()
    total = sum(counts) + helper.calls + lazy.calls
    return {obs.symbols[0]: total / 100, obs.symbols[1]: chance / 100}
""",
    "helper.py": "calls = 0\ndef bump():\n    global calls\n    calls += 1\n",
    "lazy.py": "calls = 0\n",
}
GENERATOR = {
    "main.py": """
steps = (n / 10 for n in range(1, 99))
def decide(obs):
    return {obs.symbols[0]: next(steps) * obs.equity}
"""
}
# Its log is passed on late, as by a container's engine, and ends in no line break.
SLOW_LOG = {
    "main.py": """
import os, threading, time

def relay(source, sink):
    while text := os.read(source, 99):
        time.sleep(0.005)
        os.write(sink, text)

if threading.active_count() == 1:
    source, sink = os.pipe()
    threading.Thread(target=relay, args=(source, os.dup(2)), daemon=True).start()
    os.dup2(sink, 2)

def decide(obs):
    print(len(obs.closes), end=" ")
"""
}
ANOTHER_LANGUAGE = {
    "arena.toml": 'command = ["python", "wire.py"]',
    "wire.py": """
import json, sys
for count, line in enumerate(sys.stdin, 1):
    symbol = json.loads(line)["symbols"][0]["symbol"]
    order = {"symbol": symbol, "action": "buy", "target_weight": count / 10}
    print(json.dumps({"orders": [order]}), flush=True)
""",
}


def entry_of(files):
    return Entry("code", "", {name: text.encode() for name, text in files.items()})


def account(bar):
    return Account(bar, np.zeros((2, 2)), np.full(2, 1 + bar / 100), np.zeros((2, 2)))


def day_by_day(entry, bars, kept=None, memory=b""):
    for bar in bars:
        stage = Stage(MARKET.between(0, bar + 1), [1, 2], {})
        answer = ask(entry, stage, account(bar), Limits(), trusted=True, memory=memory, kept=kept)
        memory = answer.memory
        yield answer


@pytest.mark.parametrize(
    ("files", "shown_again"), [(EVERY_KIND_OF_STATE, 0), (GENERATOR, 3), (ANOTHER_LANGUAGE, 3)]
)
def test_day_by_day_an_entry_decides_as_in_one_run(files, shown_again):
    entry, bars = entry_of(files), range(30, 33)
    with open_agent(entry, Stage(MARKET, [1, 2], {}), Limits(), trusted=True) as agent:
        expected = [agent.decide(bar, account(bar)).targets.tolist() for bar in bars]
    answers = list(day_by_day(entry, bars))
    assert [answer.decisions.targets.tolist() for answer in answers] == expected
    assert len(Memory.read(answers[-1].memory, MARKET.symbols).since) == shown_again
    assert ("cannot be saved" in answers[-1].log) == (files is GENERATOR)


def test_a_kept_process_starts_each_bar_from_the_memory_that_it_is_given():
    entry, kept = entry_of(EVERY_KIND_OF_STATE), {}
    first, second = day_by_day(entry, [30, 31], kept)
    with kept["process"] as process:
        (again,) = day_by_day(entry, [31], kept, first.memory)
        assert kept["process"] is process
    assert again.decisions.targets.tolist() == second.decisions.targets.tolist()


def test_each_bar_gets_its_own_log_though_the_answer_comes_first():
    kept = {}
    logs = [answer.log for answer in day_by_day(entry_of(SLOW_LOG), [30, 31, 32], kept)]
    if kept:
        kept["process"].close()
    assert logs == ["31 31 ", "32 32 ", "33 33 "]


@pytest.mark.parametrize("cause", ["damage", "another Python"])
def test_a_memory_that_cannot_be_read_costs_no_bar(cause):
    entry = entry_of(EVERY_KIND_OF_STATE)
    (first,) = day_by_day(entry, [30])
    _, runs = pickle.loads(zlib.decompress(Memory.read(first.memory, MARKET.symbols).variables))
    variables = b"?" if cause == "damage" else zlib.compress(pickle.dumps(("cpython-310", runs)))
    (answer,) = day_by_day(entry, [30], memory=Memory(variables).write(MARKET.symbols))
    assert "starts afresh" in answer.log
    assert answer.decisions.targets[0, 0] == pytest.approx(0.083)
