"""Agents in any language: as a folder entry, a command and a server."""

import json
import socket
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from arena.agents.json_wire import JsonAgent
from arena.agents.launch import command_agent, http_agent
from arena.agents.limits import Limits
from arena.entries.failures import EntryFailedError
from tests.arena.agents.support import (
    RISK,
    Portfolio,
    failure,
    flat,
    folder,
    make_stage,
    play,
    step,
)

ORDER = {"symbol": "S01", "action": "buy", "target_weight": 0.4}
BUY = json.dumps({"orders": [ORDER]})


class Canned:
    log = ""

    def __init__(self, *replies):
        self.replies = [reply.encode() for reply in replies]
        self.seen = []

    def exchange(self, observations):
        self.seen += map(json.loads, observations)
        return self.replies


def answer(*replies):
    stage = make_stage(seeds=len(replies))
    return JsonAgent(Canned(*replies), stage, 20).decide(0, flat(stage))


def test_an_observation_has_sharpebenchs_keys_and_no_others():
    stage, wire = make_stage(bars=30, seeds=1), Canned(BUY)
    close = stage.market.close
    close[:26, 0] = close[24, 2] = np.nan
    stage = replace(stage, market=replace(stage.market, symbols=("A", 'B"\n', "S01")))
    held = Portfolio(np.array([[0, 0.25, 0]]), np.array([2.0]), np.array([[0, 0.005, 0]]))
    JsonAgent(wire, stage, 20).decide(25, held)
    blank = {"fundamentals": {}, "news": []}
    assert wire.seen == [
        {
            "date": "2020-01-26",
            "cash": 1.5,
            "symbols": [
                {"symbol": 'B"\n', "close_history": [*close[6:26, 1]], **blank},
                {"symbol": "S01", "close_history": [*close[5:24, 2], close[25, 2]], **blank},
            ],
            "portfolio": [
                {"symbol": 'B"\n', "shares": 0.005, "avg_price": pytest.approx(close[25, 1])},
                {"symbol": "S01", "shares": 0, "avg_price": 0},
            ],
        }
    ]


def test_the_average_price_follows_purchases_and_not_sales():
    stage, wire = make_stage(bars=5, symbols=1, seeds=1), Canned('{"orders": []}')
    stage.market.close[:, 0] = [10, 20, 40, 50, 60]
    agent = JsonAgent(wire, stage, 20)
    for bar, shares in enumerate([1.0, 2.0, 1.0, -1.0, 0.0]):
        agent.decide(bar, replace(flat(stage), shares=np.array([[shares]])))
    assert [seen["portfolio"][0]["avg_price"] for seen in wire.seen] == [10, 15, 15, 50, 0]


def test_a_symbol_with_no_order_is_held_and_what_is_stated_is_kept():
    orders = [ORDER | {"confidence": 0.5, "rationale": "cheap"}]
    orders.append({"symbol": "S00", "action": "hold", "target_weight": -1, "confidence": 1})
    tokens = {"tokens_in": 900, "tokens_out": 40, "reasoning_tokens": 7}
    decisions = answer(
        json.dumps({"orders": orders, "reasoning": "calm", "cost": tokens | {"cost_usd": 0.01}}),
        json.dumps({"orders": [], "cost": tokens}),
    )
    assert decisions.targets[0].tolist() == [-1, 0.4, 0]
    assert decisions.held.tolist() == [[False, False, True], [True] * 3]
    np.testing.assert_array_equal(decisions.confidence, [0.75, np.nan])
    assert decisions.cost.tolist() == [0.01, 940]
    assert decisions.rationale == ["calm; S01: cheap", None]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "starting up",
        "[" * 100_000,
        "{}",
        '{"orders": [], "extra": 1}',
        '{"orders": [], "cost": {"cost_usd": -1}}',
        '{"orders": [], "cost": {"tokens_in": 1%s}}' % ("0" * 400),
        json.dumps({"orders": [ORDER, ORDER]}),
        *(
            json.dumps({"orders": [ORDER | change]})
            for change in [
                {"symbol": "NOPE"},
                {"action": "pray"},
                {"target_weight": 1.01},
                {"target_weight": "0.4"},
                {"target_weight": float("nan")},
                {"confidence": None},
                {"confidence": 1.5},
            ]
        ),
    ],
    ids=lambda reply: reply[-40:],
)
def test_nonsense_is_an_invalid_decision(reply):
    with pytest.raises(EntryFailedError) as caught:
        answer(reply)
    assert caught.value.failure == "invalid_decision"


@pytest.mark.usefixtures("bubblewrap")
def test_a_folder_entry_gets_a_process_for_each_seed():
    source = """
        import json, os, sys
        for count, line in enumerate(open("/dev/stdin"), 1):
            history = len(json.loads(line)["symbols"][0]["close_history"])
            told = [os.environ["ARENA_SEED"], os.environ["ARENA_RISK"], open(".briefing").read()]
            print(json.dumps({"orders": [], "reasoning": json.dumps([count, history, *told])}))
    """
    entry = folder({"arena.toml": 'command = "python a.py"\nhistory = 4', "a.py": source})
    decisions, _ = play(entry, make_stage(briefing="News"), first=3)
    assert [json.loads(text) for text in decisions[-1].rationale] == [
        [3, 4, seed, json.dumps(RISK), "News"] for seed in ("11", "12")
    ]


@pytest.mark.usefixtures("bubblewrap")
def test_a_folder_entry_that_prints_on_the_wire_is_told_what_was_read():
    error = failure(folder({"arena.toml": 'command = ["sh", "-c", "read line; echo Loading"]'}))
    assert error.failure == "invalid_decision"
    assert "'Loading'" in error.detail


def test_a_command_runs_in_the_users_folder_and_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REPLY", BUY)
    (tmp_path / "my agent.py").write_text(
        "import os, sys\nfor line in sys.stdin: print(os.environ['REPLY'], end='\\r\\n')"
    )
    stage = make_stage()
    with command_agent(f"{sys.executable} 'my agent.py'", stage, Limits()) as agent:
        assert step(agent, stage)[-1].targets.tolist() == [[0, 0.4, 0]] * 2


@pytest.mark.parametrize("command", ["", "no-such-program x", "node 'unclosed"])
def test_a_mistyped_command_is_refused(command):
    with (
        pytest.raises(ValueError, match="cannot run"),
        command_agent(command, make_stage(), Limits()),
    ):
        pass


@contextmanager
def serving(reply):
    """Yield an address and the requests to it. `reply(count)` gives a status and a body."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            requests.append((self.path, json.loads(body)))
            status, text = reply(len(requests))
            with suppress(ConnectionError):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def test_a_server_sees_each_bar_in_order_and_a_hiccup_is_retried():
    stage = make_stage(bars=3, seeds=1)
    with (
        serving(lambda count: (503, "") if count == 2 else (200, BUY)) as (address, requests),
        http_agent(address, stage, Limits()) as agent,
    ):
        assert step(agent, stage)[-1].targets.tolist() == [[0, 0.4, 0]]
    assert {path for path, _ in requests} == {"/decide"}
    assert [body["date"][-1] for _, body in requests] == ["1", "2", "2", "3"]


@pytest.mark.parametrize(
    ("reply", "expected", "attempts"),
    [
        (lambda _: (500, ""), "crashed", 3),
        (lambda _: (200, "<html>"), "invalid_decision", 1),
        (lambda _: (200, " " * (2 << 20)), "too_much_output", 1),
        (lambda _: time.sleep(0.4) or (200, BUY), "timed_out", 1),
    ],
)
def test_a_failing_server(reply, expected, attempts):
    stage = make_stage(seeds=1)
    limits = Limits(reply_mb=1, decision_seconds=0.1 if expected == "timed_out" else 30)
    with (
        serving(reply) as (address, requests),
        http_agent(f"http://{address}/", stage, limits) as agent,
        pytest.raises(EntryFailedError) as caught,
    ):
        step(agent, stage)
    assert (caught.value.failure, len(requests)) == (expected, attempts)


def test_a_server_that_is_not_there_or_several_seeds_are_refused():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        for where, seeds, message in [
            (address, 1, "start it first"),
            (address, 2, "one seed"),
            ("127.0.0.1:port", 1, "not an address"),
        ]:
            stage = make_stage(seeds=seeds)
            with (
                pytest.raises(ValueError, match=message),
                http_agent(where, stage, Limits()) as agent,
            ):
                step(agent, stage)
