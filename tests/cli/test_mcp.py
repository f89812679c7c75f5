import json
import os
import re
import shlex

import pytest

from arena.cli.mcp import toolbox
from arena.cli.mcp.toolbox import WRITING, Toolbox
from arena.league.host.advance import advance
from arena.league.host.windows import open_window
from tests.arena.tools.files import document, noise, table
from tests.cli.mcp_client import connected
from tests.leagues import SMALL_BARS, enter, new_league
from tests.support import ARENA, ROOT, arena, arena_json, refusal, run_page

PAGE = ROOT / "docs" / "mcp.md"
OPTION = {"spot": 100, "strike": 90, "years": 1, "interest": -0.01, "volatility": 0.2}
CROWDING = {"adoption": 0.2, "theta": 0.05, "delta_max": 0.3}
QUERY = "SELECT seq, time, type FROM events WHERE type <> 'x' ORDER BY seq DESC; -- newest first"

# Each call, and the command line that must print the same.
CALLS = {
    "check": (
        {"file": "two.csv", "trials": 7, "benchmark": "b", "periods_per_year": 12},
        "two.csv --trials 7 --benchmark b --periods-per-year 12",
    ),
    "score": ({"file": "field.json", "risk_free": 0.04}, "field.json --risk-free 4%"),
    "disqualify": ({"source": "field.json"}, "field.json"),
    "audit": ({}, ""),
    "greeks": ({**OPTION, "kind": "put", "quantity": -2}, "100 90 1 -0.01 0.2 put --quantity -2"),
    "regime": ({"files": ["two.csv", "regimes.csv"]}, "two.csv regimes.csv"),
    "select": ({"files": ["two.csv"], "utility": "sharpe"}, "two.csv --utility sharpe"),
    "uncertainty": ({"file": "a.csv", "reference": "--b.csv"}, "a.csv --reference=--b.csv"),
    "decay_prior": (
        {"measured_ic": "ic.csv", **CROWDING},
        "--measured-ic ic.csv --adoption 0.2 --theta 0.05 --delta-max 0.3",
    ),
    "score_allocation": (
        {"file": "weights.json", "allow_shorts": True},
        "weights.json --allow-shorts",
    ),
    "rediscover": ({"submitted": "a.csv", "known": ["two.csv"]}, "a.csv two.csv"),
    "canary": ({"seed": "mine", "detect": ["a.csv"]}, "mine --detect a.csv"),
    "audit_briefing": ({"file": "briefing.json"}, "briefing.json"),
    "realism": ({"source": "two.csv", "columns": ["b"]}, "two.csv --column b"),
    "memory": ({"file": "arms.csv", "alpha": 0.1}, "arms.csv --alpha 0.1"),
    "status": ({"league": "league"}, "league"),
    "board": ({"league": "league", "standings": False}, "league"),
    "verify": ({"place": "league"}, "league"),
    "sql": ({"league": "league", "query": QUERY}, f'league "{QUERY}"'),
}
FAILING = {"score_allocation", "audit_briefing", "realism"}  # their commands exit 1


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder with a file for each tool, beside one that is outside it."""
    (root := tmp_path / "project").mkdir()
    monkeypatch.chdir(root)
    a, b = noise(1, 300, 0.002), noise(2, 300)
    table(tmp_path / "outside.csv", a=a)
    table(root / "a.csv", a=a)
    table(root / "--b.csv", b=b)
    table(root / "two.csv", a=a, b=b)
    table(root / "regimes.csv", regime=["calm", "wild"] * 150)
    table(root / "ic.csv", ic=[0.1 * 0.9**n for n in range(20)])
    table(root / "arms.csv", baseline=[0, 1] * 9, retrieval=[1, 1] * 9, oracle=[1, 1] * 9)
    document(root / "field.json", [{"agent_id": "a", "runs": [{"returns": a.tolist()}]}])
    document(root / "weights.json", {"steps": [{"weights": [0.9, -0.9]}]})
    rows = [{"text": f"Fact {n}", "kind": "fact"} for n in range(12)]
    document(root / "briefing.json", {"sections": [{"asset_area": "oil", "rows": rows}]})
    return root


def answer(box, tool, /, **arguments):
    return json.loads(box.call(tool, arguments).content[0].text)


def test_a_real_client_calls_every_tool_and_gets_the_command_lines_json(project, arena_home):
    new_league(project / "league", **SMALL_BARS)
    with connected(ARENA, ["mcp", str(project), "--write"], {"ARENA_HOME": str(arena_home)}) as mcp:
        written = {
            "init": mcp.call("init", folder="second"),
            "open": mcp.call("open", folder="league", data="synthetic"),
            "commit": mcp.call("commit", league="league", entry="builtin:momentum", name="ada"),
            "advance": mcp.call("advance", folder="league"),
            "publish": mcp.call("publish", folder="league"),
        }
        assert written["init"] == arena_json("status", "second")
        assert written["advance"] == {"scored": ["w1"], **arena_json("status", "league")}
        assert written["advance"]["windows"][0]["entries"] == 1
        assert (project / written["publish"]["index"]).is_file()
        assert mcp.refusal("retire", folder="league") in refusal("retire", "league")
        for tool, (arguments, line) in CALLS.items():
            words = [tool.replace("_", "-"), *shlex.split(line)]
            expected = arena_json(*words, exit_code=int(tool in FAILING))
            assert mcp.call(tool, **arguments) == expected, tool
        tools = mcp.tools()
        assert "leads out" in mcp.refusal("check", file="../outside.csv", trials=1)
    assert set(tools) == {*CALLS, *written, "retire"}
    assert {name for name in tools if tools[name].annotations.read_only_hint} == set(CALLS)
    assert set(re.findall(r"`(\w+)`", PAGE.read_text())) >= set(tools)
    check = tools["check"].input_schema
    assert check["required"] == ["file", "trials"]
    assert check["properties"]["trials"]["type"] == "integer"
    assert check["properties"]["unit"]["enum"] == ["fraction", "percent"]


def test_writing_is_off_unless_asked_for(project):
    box = Toolbox(project, writes=False)
    assert set(box.tools) == set(CALLS)
    for offer in WRITING:
        assert "--write" in answer(box, offer.name, folder="new")["error"]
    assert "unknown key 'html'" in answer(box, "check", file="a.csv", trials=1, html="x")["error"]
    assert "unknown key 'embed'" in answer(box, "canary", seed="s", embed=["a.csv", "x"])["error"]
    assert not {"new", "x"} & {path.name for path in project.iterdir()}


def test_no_path_leads_out_of_the_folder_or_into_the_home(project, monkeypatch):
    outside, home = project.parent / "outside.csv", project / "private" / "home"
    monkeypatch.setenv("ARENA_HOME", str(home))
    for folder in (home, project / "entry", project / "nested"):
        folder.mkdir(parents=True)
    for secret in (home / "a.csv", project / ".env"):
        secret.write_bytes(outside.read_bytes())
    links = {"out.csv": outside, "up": project.parent, "in.csv": "a.csv", "key": home / "a.csv"}
    links |= {"entry/data.csv": outside, "nested/entry": project / "entry"}
    for link, target in links.items():
        (project / link).symlink_to(target)
    os.mkfifo(project / "pipe")
    causes = {
        "leads out": [
            "../outside.csv",
            str(outside),
            "out.csv",
            "up/outside.csv",
            "../no",
            "entry",
        ],
        "is not a file": ["-", "http://127.0.0.1/a.csv", "HTTPS://127.0.0.1"],
        "$ARENA_HOME": ["private/home/a.csv", "private/home/new", "key", "private", "."],
        "hidden": [".env"],
        "not an ordinary file": ["pipe"],
        "link to a folder": ["nested"],
    }
    box = Toolbox(project, writes=True)
    for cause, paths in causes.items():
        for path in paths:
            assert cause in answer(box, "check", file=path, trials=1)["error"], path
            assert cause in answer(box, "sql", league=path, query="SELECT 1")["error"], path
    for path in ("in.csv", "entry/../a.csv", str(project / "a.csv")):
        assert answer(box, "check", file=path, trials=1)["results"][0]["observations"] == 300


def test_every_argument_that_names_a_file_is_confined(project):
    box = Toolbox(project, writes=True)
    for offer in toolbox.READING + WRITING:
        tool = offer.name.replace("-", "_")
        usual = CALLS[tool][0] if tool in CALLS else {}
        properties = offer.arguments.model_json_schema()["properties"]
        needed = {
            name: "x" for name, it in offer.arguments.model_fields.items() if it.is_required()
        }
        for name in offer.paths.split():
            path = ["../outside.csv"] if properties[name]["type"] == "array" else "../outside.csv"
            assert "leads out" in answer(box, tool, **needed | usual | {name: path})["error"]
        offered = [each for each in offer.command.params if each.name in offer.values.split()]
        assert not [each for each in offered if re.search("FILE|DIR|PATH", each.metavar or "")]


def test_sql_reaches_no_file_and_is_bounded(host, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    open_window(host, "dice")
    enter(host, "ada")
    advance(host)
    box = Toolbox(tmp_path, writes=False)

    def sql(query):
        return answer(box, "sql", league="league", query=query)

    assert {"name": "leaderboard"} in sql("SHOW TABLES")
    assert sql("DESCRIBE events")[0]["column_name"] == "seq"
    assert len(sql("FROM range(1000)")) == 1000
    for query in ("FROM range(1_000_000_000_000)", "SELECT repeat('x', 2_000_000)"):
        assert "over 1,000 rows or 1 MiB" in sql(query)["error"]
    assert "disabled" in sql(f"FROM '{host.folder}/ledger/*.parquet'")["error"]
    assert "single SELECT" in sql("COPY (SELECT 1) TO 'made.csv'")["error"]
    monkeypatch.setattr(toolbox, "SQL_SECONDS", 0.05)
    assert "nterrupt" in sql("SELECT sum(range) FROM range(1_000_000_000_000)")["error"]


def test_bad_arguments_get_one_message_and_a_tampered_league_is_a_result(host, monkeypatch):
    monkeypatch.chdir(host.folder.parent)
    box = Toolbox(host.folder.parent, writes=False)
    negative = {**OPTION, "volatility": -1, "kind": "call"}
    assert "volatility cannot be negative" in answer(box, "greeks", **negative)["error"]
    assert answer(box, "check", file="a.csv") == {"error": "check: trials: Field required"}
    assert "did you mean 'check'" in answer(box, "chek")["error"]
    assert "--seeds-per-window" in answer(box, "score", file="f", seeds_per_window=0)["error"]
    (host.folder / "blobs").mkdir(exist_ok=True)
    (host.folder / "blobs" / f"{'0' * 64}.csv").write_text("not what its name says")
    failed = box.call("verify", {"place": "league"})
    assert not failed.is_error
    assert failed.structured_content == arena_json("verify", "league", exit_code=1)
    assert "whole disk" in arena("mcp", "/", exit_code=2).stderr


def test_the_page(tmp_path, monkeypatch):
    run_page(PAGE, tmp_path, monkeypatch)
