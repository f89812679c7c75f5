"""`arena new` and `arena try`, and the pages that describe them."""

import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from arena.agents.limits import Limits
from arena.sim.synthetic import synthetic_market
from tests.attestors import listening
from tests.support import ROOT, arena, arena_json, need, refusal, run_page

pytestmark = pytest.mark.usefixtures("bubblewrap")


@pytest.fixture
def league(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules.toml").write_text("""
        seeds = 2
        start = 2001-01-01
        cash = "BIL"
        synthetic.bars = 100
        forward.symbols = ["SPY", "BIL", "GLD"]
        risk = {max_position = 0.3, deny = ["GLD"]}
        limits.decision_seconds = 7
    """)
    arena("init", "league", "--rules", "rules.toml")
    return "league"


@pytest.fixture
def short_market(monkeypatch):
    monkeypatch.setattr(
        "arena.tracks.bars.track.synthetic_market",
        lambda seed, symbols, bars, edge: synthetic_market(seed, symbols, 90, edge=edge),
    )


def tried(source, league, *options):
    Path("mine.py").write_text(source)
    return arena_json("try", "mine.py", league, *options)


@pytest.mark.parametrize("language", ["python", "javascript"])
def test_a_new_entry_passes_even_under_strict_rules(language, league):
    need("node")
    path = arena_json("new", "fresh", "--language", language)["path"]
    report = arena_json("try", path, league)
    assert report["ok"] and report["sandboxed"] and report["deterministic"], report
    usage = {item["limit"]: item for item in report["usage"]}
    assert 0 < usage["decision_seconds"]["used"] < usage["decision_seconds"]["allowed"] == 7
    assert "already exists" in refusal("new", "fresh", "--language", language)


def test_the_stand_in_has_the_leagues_symbols_and_a_broken_rule_is_named(league):
    report = tried("def decide(obs): return {'GLD': 0.1}", league)
    assert (report["ok"], report["failure"], len(report["violations"])) == (False, None, 1)


def test_a_league_at_a_url_is_tried_under_its_open_window(league):
    arena("open", league)
    arena("open", league, "--template", "default")
    arena("cancel", league, "w2", "--reason", "Opened by mistake")
    Path("prices.csv").write_text("date,GLD\n01/02/2020,9\n02/02/2020,8\n03/02/2020,9\n")
    source, data = "def decide(obs): return {'GLD': 0.1}", ["--data", "prices.csv"]
    with listening(partial(SimpleHTTPRequestHandler, directory=league)) as url:
        assert tried(source, url)["violations"] == ["denied_symbol"]
        assert tried(source, url, "--window", "w2", *data, "--date-order", "dmy")["ok"]


def test_runs_that_disagree_are_reported(league):
    source = "import os\ndef decide(obs): return {'SPY': os.urandom(1)[0] / 1000}"
    report = tried(source, league, "--trust")
    assert (report["ok"], report["deterministic"], report["sandboxed"]) == (False, False, False)


def test_a_crash_shows_its_traceback_as_plain_text(league):
    Path("mine.py").write_text("def decide(obs):\n    raise KeyError(print('\\x1b[2J'))")
    printed = arena("try", "mine.py", league).output
    assert 'File "mine.py", line 2' in printed and "It crashed." in printed
    assert "\\x1b[2J" in printed and "\x1b" not in printed


def test_another_track_is_tried_on_data_like_its_windows(tmp_path):
    arena("init", tmp_path / "book", "--template", "book")
    arena("open", tmp_path / "book", "--data", "steady")
    report = arena_json("try", ROOT / "leagues/strategies/idle.py", tmp_path / "book")
    assert (report["ok"], report["track"], report["data"]) == (True, "book", "steady")


def test_with_no_sandbox_the_remedy_is_an_option_of_this_command(league, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "takes --trust" in refusal("try", arena_json("new", "fresh")["path"], league)


def test_bad_input_is_refused(league):
    Path("broken.py").write_text("def decide(obs)")
    assert "broken.py, line 1" in refusal("try", "broken.py")
    assert "no entry at" in refusal("try", "missing.py")
    assert "for code" in refusal("try", "llm:openai/some-model")
    assert "nowhere" in refusal("try", "builtin:momentum", "nowhere")


@pytest.mark.usefixtures("short_market")
def test_the_entrants_page(tmp_path, monkeypatch):
    need("node")
    printed = run_page(ROOT / "docs/entries.md", tmp_path, monkeypatch)
    assert sum("Two runs agree" in text for text in printed) == 3
    assert arena_json("try", "dip.py", "league")["ok"]


@pytest.mark.usefixtures("short_market")
def test_the_sandboxs_page_gives_the_real_defaults(tmp_path, monkeypatch):
    assert "Two runs agree" in run_page(ROOT / "docs/sandbox.md", tmp_path, monkeypatch)[-1]
    assert tomllib.loads(Path("rules.toml").read_text())["limits"] == Limits().model_dump()
