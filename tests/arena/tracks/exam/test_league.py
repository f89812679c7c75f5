"""The exam in a league: the host asks, and anyone can mark the answers again offline."""

import pickle
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from arena.contest.track import Conditions
from arena.entries import Entry
from arena.tracks.exam import TRACK
from arena.tracks.exam.track import ExamRules
from tests.arena.tracks.exam.papers import perfect, standings, window_paper
from tests.model_server import ModelServer, failure
from tests.support import ROOT, arena, arena_json, refusal

RULES = 'track = "exam"\ndimensions = ["t1"]\n[llm]\nproviders = ["local"]\nmax_retries = 0\n'


def careful(request):
    """A model that can average, and no more."""
    if "SMA" not in request.prompt or request.model == "lazy":
        return "I would rather not."
    closes = [float(line.split(",")[2]) for line in request.prompt.splitlines()[-12:-2]]
    return str(sum(closes) / 10)


@pytest.fixture
def server(monkeypatch):
    with ModelServer(careful) as server:
        monkeypatch.setenv("LOCAL_BASE_URL", server.url)
        yield server


def open_league(rules=RULES, **entries):
    Path("rules.toml").write_text(rules)
    arena("init", "league", "--rules", "rules.toml")
    arena("open", "league", "--data", "stocks")
    for name, entry in entries.items():
        arena("commit", "league", entry, "--name", name)


def rows():
    return {row["name"]: row for row in arena_json("board", "league")["rows"]}


def test_a_league_survives_an_outage_and_verifies_offline(server):
    Path("mine.toml").write_text('provider = "local"\nmodel = "careful"\nprompt = "Take care."')
    rules = "open_code = true\n" + RULES.replace("[llm]", "segments = 2\n[llm]")
    open_league(rules, mine="mine.toml", lazy="llm:local/lazy", ghost="llm:local/ghost")

    def flaky(request):
        if request.model == "ghost":
            return failure(404, "no such model")
        return failure(503) if down and "RSI" in request.prompt else careful(request)

    server.script, down = flaky, True
    assert "through no fault of the entry" in refusal("advance", "league", "--jobs", 1)
    down = False
    arena("advance", "league", "--jobs", 1)
    sums = [r for r in server.requests if r.model == "careful" and "SMA" in r.prompt]
    assert len(sums) == 4
    assert sums[0].body["messages"][0] == {"role": "system", "content": "Take care."}

    board = rows()
    assert board["mine"]["score"] == pytest.approx(1 / 3)
    assert (board["mine"]["tokens"], board["mine"]["t1"]) == (12 * 110, board["mine"]["score"])
    assert (board["lazy"]["score"], board["lazy"]["failed_gates"]) == (0, ["floor"])
    assert board["ghost"]["failures"] == ["crashed"]
    server.requests.clear()
    report = arena_json("verify", "league", "--rerun")
    assert (report["ok"], report["replayed"], server.requests) == (True, 3, [])
    arena("publish", "league")
    assert arena_json("sql", "league", "SELECT count(*) AS n FROM decisions") == [{"n": 36}]


def test_a_model_that_hangs_holds_up_nobody(server):
    def script(request):
        if request.model == "mute" or "RSI" in request.prompt:
            time.sleep(2)
        return careful(request)

    server.script = script
    rules = RULES.replace("[llm]", "segments = 1\nconcurrency = 6\n[llm]") + "timeout = 1\n"
    open_league(rules, mute="llm:local/mute", slow="llm:local/slow")
    arena("advance", "league")
    board = rows()
    assert board["mute"]["failures"] == ["timed_out"]
    assert (board["slow"]["truncated"], board["slow"]["score"]) == (2, pytest.approx(1 / 3))
    assert arena_json("verify", "league")["ok"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (Entry("llm", "openai/dear"), "the rules open local to entries, and not 'openai'"),
        (Entry("llm", "local"), "names no model"),
        (Entry("builtin", "momentum"), "an exam entry is llm:PROVIDER/MODEL"),
        (Entry("code", "a.py", {"a.py": b""}), "an exam entry is llm:PROVIDER/MODEL"),
        (Entry("code", "a.toml", {"a.toml": b"model ="}), "is not TOML"),
        (
            Entry("code", "a.yaml", {"a.yaml": b"{provider: local, model: m, base_url: x}"}),
            "unknown key 'base_url'",
        ),
    ],
)
def test_an_entry_cannot_choose_where_calls_go(entry, message):
    with pytest.raises(ValueError, match=message):
        TRACK.admit(entry, ExamRules(llm={"providers": ["local"]}))


def test_the_template_is_valid_and_data_needs_candles():
    arena("init", "league", "--template", "exam")
    assert "need open, high, low and close" in refusal("open", "league", "--data", "fx")


def test_a_forward_window_asks_about_its_own_bars():
    material = pickle.loads(
        pickle.dumps(window_paper(scored_from=np.datetime64("2031-03-07T07", "us")))
    )
    assert {case.metadata["data_segment"] for case in material.cases} == {
        "COIN to 2031-03-07 07:00:00"
    }


def test_questions_past_the_cap_score_0_and_a_missing_key_is_the_hosts_fault(server):
    price = {"local/careful": {"input": 1000, "output": 0}}
    material = window_paper(
        llm={"providers": ["local", "openai"], "max_cost": 0.25, "prices": price}, concurrency=1
    )
    run = TRACK.run("a", Entry("llm", "local/careful"), material, Conditions())
    assert TRACK.replay([run.trajectory], material)[0]["score"].to_pylist() == [1, 1] + [0] * 10
    with pytest.raises(ValueError, match="give no price"):
        TRACK.admit(Entry("llm", "local/other"), material.rules)
    material = window_paper(
        llm={"gateways": {"own": {"base_url": server.url, "api_key_env": "NO_KEY"}}}
    )
    with pytest.raises(OSError, match="set NO_KEY"):
        TRACK.run("a", Entry("llm", "own/model"), material, Conditions())


def test_a_trajectory_cannot_leave_out_a_question():
    material = window_paper()
    good = perfect(material)
    for bad in (
        good.slice(1),
        good.take(list(range(11, -1, -1))),
        good.drop_columns("cost"),
        good.set_column(2, "status", pa.array(["error"] * 12)),
        good.set_column(3, "response", pa.nulls(12, pa.string())),
    ):
        with pytest.raises(ValueError, match="trajectory"):
            TRACK.replay([bad], material)


def test_standings_give_a_skipped_window_zero():
    assert [(row["name"], row["score"], row["rank"]) for row in standings()[0][:3]] == [
        ("latecomer", 1, 1),
        ("steady", 1, 2),
        ("skipper", 0.5, 3),
    ]


def test_questions_and_scores_are_the_same_on_an_older_processor(monkeypatch, on_older_cpu):
    monkeypatch.chdir(ROOT)
    program = "from tests.arena.tracks.exam.papers import standings; print(standings()[1])"
    assert on_older_cpu("-c", program).strip() == standings()[1]
