"""A language model as an entry of the bars track."""

import json
import time
from pathlib import Path

import pytest

from tests.model_server import ModelServer, completion, failure, in_turn
from tests.support import arena, arena_json, refusal

ANSWER = json.dumps({"weights": {"aaa": 0.5}, "confidence": 0.7, "rationale": "It rose."})
RULES = "seeds = 2\nwarmup = 5\n[llm]\nevery = 10\nhistory = 3\nmax_retries = 0\n"
RUN = ("run", "llm:local/trader", "--data", "prices.csv", "--rules", "rules.toml")


@pytest.fixture
def server(monkeypatch):
    """AAA closes at 100 plus the day of the month. LATE lists on the 20th."""
    days = [f"2031-03-{d:02},{100 + d},{50 + d % 3 if d >= 20 else ''}" for d in range(1, 32)]
    Path("prices.csv").write_text("\n".join(["date,AAA,LATE", *days]))
    Path("rules.toml").write_text(RULES)
    with ModelServer(in_turn(ANSWER)) as server:
        monkeypatch.setenv("LOCAL_BASE_URL", server.url)
        yield server


def row_of(board, name="local/trader"):
    return next(row for row in board["rows"] if row["name"] == name)


def test_it_trades_on_past_bars_alone_and_its_tokens_are_on_the_board(server):
    row = row_of(arena_json(*RUN))
    assert row["raw_return"] > 0.1
    assert row["cost"] == row["spent"] == 330
    first, second, third = (request.prompt for request in server.requests)
    assert "time,AAA\n2031-03-03,103\n2031-03-04,104\n2031-03-05,105\n\n" in first
    assert "LATE" not in first + second
    assert "2031-03-25,125,51\n\n" in third
    assert 'Your weights now: {"AAA": 0.5' in second


def test_the_help_names_this_kind_of_entry():
    assert "llm:PROVIDER/MODEL" in arena("run", "--help").output


def test_a_bad_answer_is_asked_for_again_and_then_fails_the_run(server):
    late = json.dumps({"weights": {"LATE": 1}})
    server.script = in_turn("Buy!", late, ANSWER, completion(ANSWER, "length"))
    result = arena(*RUN, "--json")
    assert "process" in row_of(json.loads(result.stdout))["failed_gates"]
    assert "invalid_decision" in result.stderr
    assert [len(request.body["messages"]) for request in server.requests] == [2, 4, 6, 2, 4, 6]
    assert "'LATE' is not a listed symbol" in server.requests[2].prompt


def test_a_model_that_hangs_fails_its_own_run(server):
    Path("rules.toml").write_text(RULES + "timeout = 0.05\n")
    server.script = lambda request: time.sleep(0.5) or ANSWER
    assert "local/trader failed (timed_out)" in arena(*RUN).stderr


def test_an_outage_repeats_no_paid_call_and_a_finished_run_keeps_none(server):
    server.script = in_turn(ANSWER, failure(503))
    assert "through no fault of the entry" in refusal(*RUN)
    server.script = in_turn(ANSWER)
    assert row_of(arena_json(*RUN))["spent"] == 330
    first = server.requests[0].prompt
    assert sum(request.prompt == first for request in server.requests) == 1
    arena(*RUN)
    assert sum(request.prompt == first for request in server.requests) == 2


def test_a_league_takes_no_model_unless_its_rules_open_a_provider(server):
    arena("init", "league", "--rules", "rules.toml")
    arena("open", "league", "--data", "prices.csv")
    assert "open no provider" in refusal("commit", "league", "llm:local/trader", "--name", "m")


@pytest.mark.parametrize("fault", [failure(503), failure(400, "You have reached your API limits")])
def test_a_league_resumes_after_an_outage_and_verifies_with_no_call(server, fault):
    opened = 'providers = ["local"]\nprices = {"local/trader" = {input = 100, output = 0}}\n'
    Path("rules.toml").write_text(RULES + opened)
    arena("init", "league", "--rules", "rules.toml")
    arena("open", "league", "--data", "prices.csv")
    arena("commit", "league", "llm:local/trader", "--name", "model")
    server.script = in_turn(ANSWER, fault)
    assert "through no fault of the entry" in refusal("advance", "league")
    server.script = in_turn(ANSWER)
    server.requests.clear()
    arena("advance", "league")
    assert arena_json("verify", "league", "--rerun")["ok"]
    assert len(server.requests) == 2
    assert row_of(arena_json("board", "league"), "model")["cost"] == pytest.approx(0.03)


def test_the_site_has_a_column_for_spending_only_where_a_model_entered(server):
    Path("rules.toml").write_text(RULES + 'providers = ["local"]')
    arena("init", "league", "--rules", "rules.toml")
    for window, entry in {"plain": "builtin:momentum", "paid": "llm:local/trader"}.items():
        arena("open", "league", "--data", "prices.csv", "--window", window)
        arena("commit", "league", entry, "--name", window)
        arena("advance", "league")
    arena("publish", "league")
    assert "Spent" in Path("league/site/window-paid.html").read_text()
    assert "Spent" not in Path("league/site/window-plain.html").read_text()
