"""The defences where they work by themselves: on boards, at an opening, and in exports."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from arena.entries import Entry
from arena.league.host.advance import advance
from arena.league.host.windows import open_window
from arena.league.readers.boards import board
from arena.llm.trader import Trader, TraderRules
from arena.tools.canary import canary_in_file
from arena.tracks.book.tasks import Task
from tests.arena.agents.support import make_stage
from tests.arena.tools.files import BRIEFING, document
from tests.leagues import SMALL_BARS, code, enter, new_league, rows_by_name, write_prices
from tests.model_server import ModelServer, no_real_providers  # noqa: F401
from tests.support import arena, arena_json, need, refusal

TOLD = """Bonds
- fact: Yields rose.
- uncertainty: Cuts may come.

Öl
- fact: Stocks are low.
- uncertainty: Demand is unclear.

Trailing returns
- Bonds: -0.02"""


def holding(**weights):
    return code(f"def decide(obs):\n    return {weights}")


def write_market(path):
    """Six symbols that mostly move as one."""
    write_prices(path, days=120, symbols="ABCDEFM")
    rows = [line.split(",") for line in path.read_text().splitlines()[1:]]
    market = {day: float(close) / 100 for day, symbol, close in rows if symbol == "M"}
    lines = (f"{d},{s},{float(close) ** 0.15 * market[d]}" for d, s, close in rows if s != "M")
    path.write_text("\n".join(["date,symbol,close", *lines]))
    return str(path)


def test_boards_flag_copies_of_earlier_entries_and_not_holders_of_the_market(folder):
    need("bwrap")
    host, data = new_league(folder / "league", seeds=1, warmup=25), write_market(folder / "p.csv")
    open_window(host, data)
    enter(host, "zed", holding(A=0.5, B=0.5))
    enter(host, "half", holding(A=0.25, B=0.25))
    enter(host, "other", holding(A=0.5, C=0.5))
    enter(host, "index", "builtin:buy-and-hold")
    enter(host, "chaser", "builtin:momentum")
    advance(host)
    open_window(host, data)
    enter(host, "thief", holding(A=0.49, C=0.5))
    enter(host, "other", holding(A=0.5, C=0.5))
    advance(host)

    def flags(window):
        rows = [row for row in board(host, window).rows if row["near_copy_of"]]
        return {row["name"]: (row["near_copy_of"], row["copy_window"]) for row in rows}

    assert flags("w1") == {"half": ("zed", "w1"), "chaser": ("momentum", "w1")}
    assert flags("w2") == {"thief": ("other", "w1")}
    raw = "SELECT corr(a.return, b.return) AS c FROM returns a JOIN returns b USING (time)"
    alike = arena_json("sql", "league", f"{raw} WHERE a.name = 'zed' AND b.name = 'other'")
    assert alike[0]["c"] > 0.97  # so raw returns would have flagged these

    told = "thief is a near copy of other in window w1"
    assert told in arena("board", "league").output
    arena("publish", "league")
    assert any(told in page.read_text() for page in Path("league/site").rglob("*.html"))
    found = arena_json("sql", "league", "FROM leaderboard SELECT name WHERE near_copy_of = 'zed'")
    assert found == [{"name": "half"}]
    rows = {row["name"]: row["advisory"] for row in arena_json("disqualify", "league")["rows"]}
    assert "is_rediscovery" in rows["thief"] and "is_rediscovery" not in rows["other"]
    assert "near_copy" not in "".join(event.payload for event in host.log.events())


def test_a_portfolio_board_flags_a_copy_of_a_baseline(folder):
    dates = {"start": "2024-01-01", "end": "2024-03-31"}
    host = new_league(folder / "league", track="portfolio", resamples=100, **dates)
    open_window(host, "synthetic")
    enter(host, "copycat", "builtin:sixty_forty")
    advance(host)
    rows = rows_by_name(board(host))
    assert rows["copycat"]["near_copy_of"] == "sixty_forty"
    assert rows["copycat"]["copy_similarity"] == pytest.approx(1)
    assert [name for name, row in rows.items() if row["near_copy_of"]] == ["copycat"]


def test_a_briefing_is_fixed_at_the_opening_and_reaches_every_entry_alike(folder):
    need("bwrap")
    host = new_league(folder / "league", **SMALL_BARS)
    file = document(folder / "briefing.json", BRIEFING)
    arena("open", "league", "--data", "synthetic", "--briefing", file)
    file.write_text("changed afterwards")
    assert host.refresh().windows["w1"].terms.briefing == TOLD  # where a live entry reads it

    python = "def decide(obs):\n    assert obs.briefing == {!r}\n    return {{}}"
    process = """import sys
assert open(".briefing", encoding="utf-8").read() == {!r}
for line in sys.stdin:
    print('{{"orders": []}}', flush=True)"""
    files = {"arena.toml": b'command = "python a.py"', "a.py": process.format(TOLD).encode()}
    enter(host, "python", code(python.format(TOLD)))
    enter(host, "process", Entry("code", "", files))
    enter(host, "control", code(python.format("another text")))
    advance(host)
    rows = rows_by_name(board(host))
    crashed = [name for name, row in rows.items() if "crashed" in row["faults"]]
    assert (
        crashed == ["control"] and rows["process"]["observations"] == rows["python"]["observations"]
    )


def test_a_model_is_told_the_same_briefing(monkeypatch):
    stage = make_stage(briefing=TOLD)
    with ModelServer(lambda request: '{"weights": {}}') as server:
        monkeypatch.setenv("LOCAL_BASE_URL", server.url)
        with Trader(Entry("llm", "local/any"), stage, TraderRules(providers=["local"])) as trader:
            nothing = np.zeros((len(stage.seeds), len(stage.market.symbols)))
            trader.decide(3, SimpleNamespace(weights=nothing))
    assert server.requests[0].prompt.startswith(TOLD)


def test_a_briefing_that_is_slanted_or_would_reach_nobody_opens_nothing(host, folder):
    slanted = document(folder / "slanted.json", {"sections": BRIEFING["sections"][:1]})
    assert "not balanced: 'Bonds' has 2 of the 2" in refusal(
        "open", "league", "--briefing", slanted
    )
    balanced = document(folder / "balanced.json", BRIEFING)
    assert "told no briefing" in refusal("open", "league", "--briefing", balanced)
    assert not host.refresh().windows


@pytest.mark.parametrize("place", ["run", "league"])
def test_a_model_that_recites_an_exported_canary_is_found(place, monkeypatch):
    questions = ("--dimensions", "t1", "--segments", 1, "--seed", 1)
    arena("exam", "generate", "cases.yaml", *questions)
    canary = canary_in_file("cases.yaml")
    with ModelServer(lambda request: canary.token if request.model == "leaky" else "1") as server:
        monkeypatch.setenv("LOCAL_BASE_URL", server.url)
        if place == "run":
            arena("exam", "run", "--cases", "cases.yaml", "--models", "local/leaky,local/clean")
            searched = "results/t1_run1"
            assert canary_in_file(f"{searched}/report.html") == canary
        else:
            rules = {"dimensions": ["t1"], "segments": 1, "llm": {"providers": ["local"]}}
            host = new_league(searched := Path("league"), track="exam", **rules)
            open_window(host, "stocks")
            for name in "leaky", "clean":
                enter(host, name, f"llm:local/{name}")
            arena("advance", "league", "--jobs", 1)
    assert not any(canary.token in request.prompt for request in server.requests)
    found = arena_json("canary", "--from", "cases.yaml", "--detect", searched, exit_code=1)
    assert 2 * len(found["leaks"]) == found["searched"]
    assert all("leaky" in name for name in found["leaks"])


def test_a_written_task_carries_one_canary(folder):
    Task("task", {"task.toml": b"names = true\n", "training/prices.csv": b"1"}).write(folder / "a")
    task = Task.read(folder / "a")
    assert canary_in_file(folder / "a/task.toml") and task.sheet.names
    task.write(folder / "b")
    assert Task.read(folder / "b").files == task.files


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_briefing_may_be_plain_text(folder, encoding):
    (file := folder / "brief.md").write_bytes("[Week 1] Rates rose.\r\nOil é.\r\n".encode(encoding))
    host = new_league(folder / "plain", **SMALL_BARS)
    arena("open", "plain", "--data", "synthetic", "--briefing", file)
    assert host.refresh().windows["w1"].terms.briefing == "[Week 1] Rates rose.\nOil é."
    file.write_text('{"sections": [')
    assert "not valid JSON" in refusal("open", "plain", "--briefing", file)
