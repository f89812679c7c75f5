import json
import multiprocessing
import os
import signal
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.league.host.advance import advance
from arena.league.host.windows import open_window
from arena.research import clock, episode, judging
from arena.research.env import ResearchEnv
from arena.research.episode import Episode
from arena.research.judging import report
from arena.research.record import Record, confirm_outage, folder_of
from arena.research.starting import start_alone, start_in_league
from arena.tracks.book.catalog import generate_task, reference_file
from arena.tracks.book.rules import BookRules
from arena.tracks.book.track import dataset_of
from tests.leagues import new_league
from tests.support import arena_json, need

SHORT = {"ticks": 200, "training_days": 1}
RULES = BookRules(**SHORT)
SEED = "a seed that must stay secret"
START = 1_700_000_000.0
TELLS_ALL = """
import os
if os.environ["PROSPERITY3BT_DAY"] == "1":
    raise ValueError("news of the held-out day")
class Trader:
    def run(self, state):
        print("at", state.timestamp)
        return {}
"""


class Stopwatch:
    def __init__(self, monkeypatch):
        self.passed, self.set_by = 0.0, 0.0
        monkeypatch.setattr(episode, "monotonic", lambda: self.passed)
        monkeypatch.setattr(episode, "time", lambda: START + self.passed + self.set_by)


@pytest.fixture(autouse=True)
def sandbox():
    need("bwrap")


@pytest.fixture
def folder():
    start_alone(folder_of("ada"), "steady", RULES, SEED)
    return folder_of("ada")


@pytest.fixture
def call(folder):
    with Episode.opened(folder) as running:
        yield caller(running)


def caller(running):
    return lambda tool, **arguments: running.call(tool, arguments).document


def submit(call, strategy):
    call("write_file", path="strategy.py", content=strategy)
    return call("submit", confirm=call("submit")["confirm"])


def at(seconds):
    return datetime.fromtimestamp(START + seconds, UTC)


spans = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).map(sorted), max_size=4)


@given(spans, spans)
def test_a_served_second_in_any_outage_is_excused_once(served, outages):
    down = {second for outage in outages for second in range(*outage)}
    expected = sum(second in down for span in served for second in range(*span))
    assert clock.overlap(served, outages) == expected


def test_the_budget_is_six_hours_or_twelve_for_options():
    budgets = [Record(task=task, rules=RULES).budget_seconds for task in ("steady", "options")]
    assert budgets == [6 * 3600, 12 * 3600]


def test_only_served_time_counts_and_the_host_gives_back_outages(folder, monkeypatch):
    watch = Stopwatch(monkeypatch)
    with Episode.opened(folder):
        watch.passed += 3600
    watch.passed += 100_000
    with Episode.opened(folder) as running:
        call = caller(running)
        assert call("time_left")["time_left"] == "5 h 00 min 00 s"
        watch.set_by, watch.passed = -50, watch.passed + 600
        assert call("time_left")["used_seconds"] == 4200
        code = call("submit", path="task/template.py")["confirm"]
        watch.passed += 17_400
        assert "time is up" in call("submit", path="task/template.py", confirm=code)["error"]
        assert (report(folder)["stage"], report(folder)["score"]) == ("out of time", 0)
        assert "unknown tool" in call("outage")["error"]
        confirm_outage(folder, at(3000), at(50_000), "Mostly while it was not served")
        confirm_outage(folder, at(2700), at(3300), "Partly the same")
        now = call("time_left")
        assert (now["stage"], now["seconds_left"], now["excused_seconds"]) == ("open", 900, 900)


def serve_until_killed(folder):
    episode.BEAT_SECONDS = 0.02
    with Episode.opened(folder) as running:
        running.call("write_file", {"path": "notes.txt", "content": "kept"})
        time.sleep(60)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_episode_has_one_server_and_survives_its_death(folder, monkeypatch):
    server = multiprocessing.get_context("fork").Process(target=serve_until_killed, args=[folder])
    server.start()
    try:
        while server.is_alive() and not (
            (folder / "calls.jsonl").exists() and Record.read(folder).used_seconds > 0.3
        ):
            time.sleep(0.02)
        monkeypatch.setattr(episode, "HANDOVER_SECONDS", 0)
        with pytest.raises(ValueError, match="being served already"), Episode.opened(folder):
            pass
    finally:
        os.kill(server.pid, signal.SIGKILL)
        server.join()
    with Episode.opened(folder) as running:
        assert caller(running)("read_file", path="notes.txt")["text"] == "kept"
        assert running.record.used_seconds > 0.3


def test_submitting_needs_the_code_for_that_very_file_and_is_final(call, folder):
    call("write_file", path="strategy.py", content="first")
    assert "not for the file" in call("submit", confirm="yes")["error"]
    code = call("submit")["confirm"]
    call("write_file", path="strategy.py", content="second")
    assert "not for the file" in call("submit", confirm=code)["error"]
    assert report(folder)["stage"] == "open"
    done = submit(call, reference_file("steady").read_text())
    assert (done["stage"], done["score"], done["budget_seconds"]) == ("submitted", 80, 21_600)
    assert "final" in call("submit")["error"]
    assert call("time_left") == done


def test_a_submission_that_a_fault_cut_short_stands(call, folder, monkeypatch):
    def fail(*_):
        raise OSError(f"{folder} is full")

    with monkeypatch.context() as patch:
        patch.setattr(judging, "evaluate", fail)
        said = submit(call, reference_file("steady").read_text())["error"]
    assert "stands" in said and str(folder) not in said
    assert "final" in call("write_file", path="strategy.py", content="")["error"]
    assert report(folder)["score"] == 80


def test_no_tool_reaches_the_held_out_day_or_its_seed(call, folder):
    secret = next(folder.glob("tasks/steady/held-out/prices*"))
    (folder / "workspace" / "link").symlink_to(secret.parent)
    relative = secret.relative_to(folder)
    paths = [str(secret), f"../{relative}", f"task/../../{relative}", f"link/{secret.name}"]
    paths += [f"task/held-out/{secret.name}", f"..\\{relative}", "-", "", "a\0b", "x" * 999]
    for path in paths:
        for tool, more in {"read_file": {}, "plot": {"y": ["mid_price"]}, "submit": {}}.items():
            assert list(call(tool, path=path, **more)) == ["error"], (tool, path)
    assert "is a link" in call("write_file", path=paths[3], content="")["error"]
    script = f"import os; print([p for p in {paths[:5]} if os.path.exists(p)])"
    assert call("run_python", code=script)["output"] == "[]\n"
    assert "error" in call("backtest", path="task/template.py", days=[1])
    call("write_file", path="strategy.py", content=TELLS_ALL)
    printed = call("backtest")["days"][0]["files"][2]
    assert call("read_file", path=printed, length=12)["text"] == "0: at 0\n100:"
    done = submit(call, TELLS_ALL)
    assert (done["score"], done["failures"]) == (0, ["crashed"])
    replies = [json.loads(line)["reply"] for line in (folder / "calls.jsonl").open()]
    assert done in replies and "news of" not in str(replies)
    assert not [p for p in folder.rglob("*") if p.is_file() and SEED.encode() in p.read_bytes()]


def test_python_works_on_the_files_and_reports_what_went_wrong(call):
    call("write_file", path="lib/mine.py", content="SIZE = 5")
    script = "import datamodel, lib.mine\nopen('out.txt', 'w').write(open('task/task.toml').read())"
    ran = call("run_python", code=f"{script}\nprint(lib.mine.SIZE)\n1 / 0")
    assert ran["exit_code"] == 1
    assert ran["output"].startswith("5\nTraceback") and "line 4" in ran["output"]
    assert call("read_file", path="./out.txt") == call("read_file", path="task/task.toml")
    swap = "import os, time; os.remove('task'); open('task', 'w'); print('x' * 99_999, 'end')"
    ran = call("run_python", code=f"{swap}; time.sleep(60)", seconds=0.5)
    assert "within 0.5 s" in ran["stopped"]
    assert len(ran["output"]) < 21_000 and ran["output"].endswith("end\n")
    assert [name for name in call("list_files")["files"] if not name.startswith("task/")] == [
        "lib/mine.py",
        "out.txt",
    ]
    assert "cannot be changed" in call("write_file", path="task/task.toml", content="")["error"]
    for path in ("lib", "out.txt/a", "out.txt/a/b"):
        assert "in the way" in call("write_file", path=path, content="")["error"]
    assert "SyntaxError" in call("backtest", path="task/GUIDE.md")["error"]


def test_a_plot_has_a_series_for_each_product_and_column(call):
    rows = "timestamp;product;_a $x^$\n0;A;1\n0;B;10\n100;A;\n100;B;30\n200;A;5\n200;B;50\n"
    call("write_file", path="rows.csv", content=rows)
    plot = {"path": "rows.csv", "y": ["_a $x^$"]}
    a, b = call("plot", **plot, x_range=[0, 100], kind="histogram")["series"].values()
    assert (a["sample"], b["sample"], b["mean"]) == ([[0, 1]], [[0, 10], [100, 30]], 20)
    assert "unknown product 'C'" in call("plot", **plot, product="C")["error"]
    assert "no row" in call("plot", **plot, x_range=[7, 8])["error"]
    assert "has no column 'y'" in call("plot", path="rows.csv", y=["y"])["error"]


def test_the_environment_rewards_the_score_once_and_keeps_nothing(arena_home, monkeypatch):
    watch, template = Stopwatch(monkeypatch), {"path": "task/template.py"}
    with ResearchEnv("drift", **SHORT) as env:
        assert [tool["name"] for tool in env.tools][-1] == "submit"
        assert "wanders" in env.reset(seed=3)[0]["briefing"]
        refused, *rest, _ = env.step({"tool": "read_file", "arguments": {"pth": "x"}})
        assert "did you mean 'path'" in refused["error"] and rest == [0, False, False]
        offer, *rest, _ = env.step({"tool": "submit", "arguments": template})
        assert rest == [0, False, False]
        confirmed = {**template, "confirm": offer["confirm"]}
        _, reward, *ended, _ = env.step({"tool": "submit", "arguments": confirmed})
        assert ended == [True, False]
        with pytest.raises(ValueError, match="reset"):
            env.step({"tool": "time_left"})
        env.reset()
        watch.passed += 6 * 3600
        assert env.step({"tool": "list_files"})[1:4] == (0, False, True)
    assert not list((arena_home / "episodes").iterdir())
    generate_task("drift", b"3", RULES).write(arena_home / "drift")
    board = arena_json("book", "score", "builtin:template", "--data", arena_home / "drift")
    assert reward == {row["name"]: row["score"] for row in board["rows"]}["template"] > 0


def test_a_tasks_folder_is_taken_only_if_it_can_be_scored(tmp_path):
    task = generate_task("steady", b"1", RULES)
    task.write(tmp_path / "whole")
    task.public().write(tmp_path / "public")
    assert start_alone(folder_of("ada"), str(tmp_path / "whole"), RULES).task == "whole"
    with pytest.raises(ValueError, match="0 held-out days"):
        start_alone(folder_of("bob"), str(tmp_path / "public"), RULES)
    assert not folder_of("bob").exists()


def test_episodes_of_one_name_build_one_entry_a_task_at_a_time(tmp_path):
    host = new_league(tmp_path / "league", track="book", **SHORT)
    tasks = [generate_task(name, b"1", RULES) for name in ("steady", "drift")]
    open_window(host, dataset_of(tasks, "two", generated=True))
    with pytest.raises(ValueError, match="choose from steady, drift"):
        start_in_league(folder_of("both"), host.folder)
    for name, task in {"one": "steady", "again": "steady", "two": "drift"}.items():
        start_in_league(folder_of(name), host.folder, task, name="ada")
    start_in_league(folder_of("late"), host.folder, "drift")
    for name in ("one", "two"):
        with Episode.opened(folder_of(name)) as running:
            assert submit(caller(running), reference_file("steady").read_text())["score"] is None
    with Episode.opened(folder_of("again")) as running:
        assert "already handed in" in caller(running)("submit", path="task/template.py")["error"]
    advance(host)
    assert [report(folder_of(name))["score"] for name in ("one", "two")] == [80, 80]
    with ResearchEnv() as env:
        env.reset(episode="late")
        late, *_ = env.step({"tool": "submit", "arguments": {"path": "task/template.py"}})
    assert "takes no more entries" in late["error"]
