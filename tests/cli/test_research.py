import json
from base64 import b64decode

from arena.core.tables import from_parquet
from arena.league.host.host import Host
from arena.tracks.book.catalog import reference_file
from arena.tracks.book.tasks import from_table
from tests.cli.mcp_client import connected
from tests.leagues import new_league
from tests.support import arena, arena_json, need, refusal

TOOLS = "list_files read_file write_file run_python backtest plot time_left submit"
LOOK_AROUND = """
import os
print([os.path.exists(path) for path in {paths!r}])
print(sorted(os.listdir("task")), "ARENA_HOME" in os.environ)
os.symlink({paths!r}[0], "link")
open(b"not UTF-8 \\xff", "w")
"""


def test_a_real_client_plays_a_league_episode_across_a_restart(tmp_path, arena_home):
    need("bwrap")
    league = tmp_path / "league"
    new_league(league, track="book", reveal="retire", ticks=200, training_days=1, research_hours=2)
    arena("open", league, "--data", "steady")
    started = arena_json("research", "start", "ada", "--league", league)
    server, host = started["client"]["mcpServers"]["arena-research"], Host(league)
    private = [str(host.vault.path), str(arena_home), str(league), started["workspace"]]

    with connected(**server, mode="legacy") as mcp:
        assert list(mcp.tools()) == TOOLS.split()
        assert "barely moves" in mcp.client.instructions
        assert "2 h 00 min" in mcp.call("read_file", path="task/BRIEFING.md")["text"]
        mcp.call("write_file", path="strategy.py", content=reference_file("steady").read_text())
        seen = mcp.call("run_python", code=LOOK_AROUND.format(paths=private))["output"]
        assert seen.splitlines() == [
            "[False, False, False, False]",
            "['BRIEFING.md', 'GUIDE.md', 'task.toml', 'template.py', 'training'] False",
        ]
        assert "not UTF-8 ?" in mcp.call("list_files")["files"]
        paths = {private[0]: "inside the", "../episode.json": "inside the", "link": "no file"}
        for path, cause in paths.items():
            for tool, more in {"read_file": {}, "backtest": {}, "plot": {"y": ["x"]}}.items():
                assert cause in mcp.refusal(tool, path=path, **more)
        assert mcp.refusal("backtest", days=[1]) == "the training days are [0]: choose among them"
        before = mcp.call("time_left")

    with connected(**server) as mcp:
        assert before["seconds_left"] >= mcp.call("time_left")["seconds_left"] > 0
        (day,) = mcp.call("backtest")["days"]
        assert day["total"] > 0
        figures, picture = mcp.result("plot", path=day["files"][0], y=["pnl"]).content
        assert b64decode(picture.data).startswith(b"\x89PNG")
        (series,) = json.loads(figures.text)["series"].values()
        assert series["sample"][-1] == [19_900, day["total"]]
        offer = mcp.call("submit")
        assert 0 < offer["seconds_left"] < offer["budget_seconds"] == 7200
        assert arena_json("status", league)["trials"] == 0
        assert mcp.call("submit", confirm=offer["confirm"])["committed_as"] == "ada"
        assert "final" in mcp.refusal("write_file", path="strategy.py", content="")

    window = host.refresh().window("w1")
    (task,) = from_table(from_parquet(host.vault.get(f"table/{window.terms.data_commitment}")))
    kept = {path.read_bytes() for path in (arena_home / "episodes").rglob("*") if path.is_file()}
    found = {name for name, content in task.files.items() if any(content in it for it in kept)}
    assert found == set(task.public().files) < set(task.files)

    arena("advance", league)
    assert arena_json("verify", league)["replayed"] == 0
    arena("retire", league)
    verified = arena_json("verify", league)
    assert verified["ok"] and verified["replayed"] == 2
    shown = arena("research", "status", "ada").output
    assert "Score: 80.0" in shown and "of a budget of 2 h 00 min 00 s" in shown


def test_what_cannot_be_started_is_refused_by_its_cause(host):
    need("bwrap")
    short = ("--task", "steady", "--ticks", 200)
    arena("research", "start", "ada", *short, "--hours", 0.5)
    assert arena_json("research", "status", "ada")["budget_seconds"] == 1800
    for cause, words in {
        "already an episode": ("start", "ada", *short),
        "cannot be a name": ("start", "../ada", *short),
        "give --task": ("start", "bob"),
        "did you mean 'steady'": ("start", "bob", "--task", "stedy"),
        "greater than 0": ("start", "bob", *short, "--hours", 0),
        "leave out --hours": ("start", "bob", "--league", host.folder, "--hours", 99),
        "no window is open": ("start", "bob", "--league", host.folder),
        "did you mean 'ada'": ("status", "adam"),
        "not being served then": ("outage", "ada", "--from", "2020-01-01", "--reason", "Down"),
        "be over": ("outage", "ada", "--from", "2020-01-01", "--to", "+1h", "--reason", "Down"),
    }.items():
        assert cause in refusal("research", *words)
