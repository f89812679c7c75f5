import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest

from arena.contest.playing import run_contest
from arena.contest.shared import shared
from arena.contest.workers import Workers
from arena.league.protocol.rules import Rules
from arena.ledger import canonical_json
from tests.leagues import SMALL_BARS, code

SOURCE = """
import pathlib, time
gate = pathlib.Path({gate!r})
gate.with_suffix(".reached").touch()
while not gate.exists():
    time.sleep(0.02)
def decide(obs):
    return {{obs.symbols[0]: {weight}}}
"""


def contest(gate, workers):
    track, rules = Rules.from_flat(SMALL_BARS, "").for_track()
    entries = {f"e{n}": code(SOURCE.format(gate=str(gate), weight=n / 4)) for n in (1, 2, 3)}
    data = track.load("synthetic", rules, b"")
    board = run_contest(track, rules, data, entries, seed=b"", trusted=True, workers=workers)
    assert not any(run.failure for run in board.runs.values())
    return canonical_json(board.rows)


@pytest.fixture
def cluster(tmp_path):
    """The address of a real Dask scheduler on loopback, and its two workers' processes."""
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1"]
            options = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            options += ["--scheduler-file", tmp_path / "scheduler.json"]
            process = subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        from distributed import Client

        with Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
            address = client.scheduler.address
        yield address, workers


def test_scores_are_the_same_bytes_anywhere_and_a_killed_worker_loses_nothing(cluster, tmp_path):
    address, workers = cluster
    gate = tmp_path / "gate"

    def kill_one_at_work():
        for _ in range(3000):
            if gate.with_suffix(".reached").exists():
                break
            time.sleep(0.02)
        os.kill(workers[0].pid, signal.SIGKILL)
        gate.touch()

    threading.Thread(target=kill_one_at_work).start()
    on_cluster = contest(gate, Workers(scheduler=address))
    assert workers[0].wait(5) == -signal.SIGKILL
    assert on_cluster == contest(gate, Workers(jobs=1)) == contest(gate, Workers(jobs=2))


def test_local_workers_end_with_a_host_that_is_killed():
    program = """if True:
        import time
        from arena.contest.workers import Workers
        def work():
            print("working", flush=True)
            time.sleep(100)
        list(Workers(jobs=2)._attempt({"a": work, "b": work}))
    """
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", program], stdout=pipe, stderr=pipe) as host:
        assert host.stdout.readline().startswith(b"working")
        host.kill()
        host.communicate(timeout=30)  # which waits for every process that holds the pipes


def test_workers_map_one_private_file_that_is_gone_afterwards(tmp_path):
    grid = np.arange(100_000.0).reshape(100, -1)
    with shared({"grid": grid, "column": grid[:, 3]}, tmp_path) as value:
        sent = [pickle.dumps(value) for _ in range(2)]
        (folder,) = tmp_path.iterdir()
        assert len(sent[0]) < 1_000 and folder.stat().st_mode & 0o077 == 0
        first, second = map(pickle.loads, sent)
        first["grid"][0] = -1
        assert (second["grid"] == grid).all() and (second["column"] == grid[:, 3]).all()
    assert not any(tmp_path.iterdir())
