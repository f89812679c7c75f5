import json

import pytest

from arena.sim.book.files import day_files
from arena.sim.book.markets import generate
from arena.tracks.book.catalog import reference_file
from tests.sim.book.days import VECTORS, real_prices, strategy
from tests.support import ROOT, arena, arena_json, need, refusal, run_page

MAKER = VECTORS / "maker.py"


@pytest.fixture
def days(tmp_path):
    """Three short days of one market, as prices files."""
    for number in range(3):
        for name, content in day_files(generate("drift", b"seed", number, 200)):
            (tmp_path / name).write_bytes(content)
    return sorted(tmp_path.glob("prices*"))


def test_run_gives_the_same_in_and_out_of_the_sandbox(days):
    need("bwrap")
    command = ("book", "run", VECTORS / "erratic.py", "--prices", days[0], "--match", "all")
    inside, outside = arena_json(*command, "--sandbox"), arena_json(*command)
    assert inside["pnl"] == outside["pnl"] == {"KELP": outside["total"]}
    assert inside["runs"][0]["units"] == outside["runs"][0]["units"]


def test_several_strategies_and_days_are_reported(days, tmp_path):
    rude = strategy(tmp_path, "raise ValueError('<script>')")
    report = tmp_path / "report.html"
    found = arena_json("book", "run", MAKER, rude, "--prices", tmp_path, "--report", report)
    assert [(run["strategy"], run["day"]) for run in found["runs"][:3]] == [
        ("maker", 0),
        ("mine", 0),
        ("maker", 1),
    ]
    assert found["total"] == sum(run["total"] for run in found["runs"]) > 0
    page = report.read_text()
    assert "Our bid" in page
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_a_missing_trades_file_is_loud(days):
    days[0].with_name("trades_round_0_day_0.csv").unlink()
    assert "NO TRADES FILE" in arena("book", "run", MAKER, "--prices", days[0], "--json").stderr


def test_a_task_file_or_an_option_gives_other_limits(days, tmp_path):
    days[0].write_text(days[0].read_text().replace("KELP", "PEARLS"))
    (tmp_path / "other.toml").write_text("[limits]\nPEARLS = 5")
    command = ("book", "run", MAKER, "--prices", days[0])
    assert "no position limit for PEARLS" in refusal(*command)
    for option, rejections in {
        ("--task", tmp_path / "other.toml"): 200,
        ("--limit", "PEARLS=50"): 0,
    }.items():
        assert arena_json(*command, *option)["runs"][0]["limit_rejections"] == rejections


def test_the_log_reads_as_the_visualiser_reads_it(days, tmp_path):
    talker = strategy(tmp_path, 'print("a ] b:"); return {"KELP": [Order("KELP", 9999, 1)]}')
    log = tmp_path / "day.log"
    found = arena_json(
        "book", "run", talker, "--prices", days[0], "--prices", days[1], "--log", log
    )
    lines = log.read_text().split("\n")
    start = lines.index("Activities log:")
    rows = [
        json.loads(json.loads(f'"{line[line.index("[[") : line.rindex("]") + 1]}"'))
        for line in lines[:start]
        if line.startswith('  "lambdaLog": ')
    ]
    assert not any(line.endswith(":") for line in lines[1:start])
    assert [row[0][0] for row in rows] == list(range(0, 40_000, 100))
    state, orders, _, _, printed = rows[2]
    assert (state[6], orders, printed) == ({"KELP": 2}, [["KELP", 9999, 1]], "a ] b:\n")
    assert state[4][0][3:] == ["SUBMISSION", "", 100]
    last = lines[lines.index("", start) - 1].split(";")
    assert (last[1], float(last[16])) == ("39900", found["runs"][1]["total"])
    assert json.loads("".join(lines[lines.index("Trade History:") + 1 :]))[0]["symbol"] == "KELP"


def test_the_log_unwraps_what_a_logger_class_printed(days, tmp_path):
    logger = strategy(tmp_path, 'print(json.dumps([[0, "in"], [], 0, "out", "words"])); return {}')
    arena("book", "run", logger, "--prices", days[0], "--log", tmp_path / "day.log")
    entry = json.loads("".join((tmp_path / "day.log").read_text().split("\n")[1:6]))
    state, *rest = json.loads(entry["lambdaLog"])
    assert (state[1], rest) == ("in", [[], 0, "out", "words"])


def importing(folder, training, held_out, reference=MAKER):
    options = ("--train", training, "--held-out", held_out, "--reference", reference)
    return "book", "import", folder, *options, "--trust"


def test_an_imported_task_keeps_its_references_orders_and_not_its_code(days, tmp_path):
    task = tmp_path / "task"
    arena(*importing(task, days[0], days[1]))
    assert not list(task.rglob("*.py"))
    better = tmp_path / "better.py"
    better.write_bytes(reference_file("drift").read_bytes())
    board = arena_json("book", "score", MAKER, better, "builtin:idle", "--data", task, "--trust")
    rows = {row["name"]: row for row in board["rows"]}
    assert [rows[name]["score"] for name in ("maker", "reference", "idle")] == [80, 80, 0]
    assert rows["maker"]["gap_low"] == rows["maker"]["gap_high"] == 0
    assert rows["better"]["gap_low"] < rows["better"]["gap"] <= rows["better"]["gap_high"]
    assert "already exists" in refusal(*importing(task, days[0], days[1]))


def test_import_refuses_a_day_that_training_shows(days, tmp_path):
    task = tmp_path / "task"
    lines = days[0].read_text().splitlines(keepends=True)
    days[1].write_text("".join([lines[0], *reversed(lines[60:])]))
    assert "same prices for KELP" in refusal(*importing(task, days[0], days[1]))
    assert "same prices" in refusal(*importing(task, real_prices(0, -1), real_prices(6, 0)))
    idle = strategy(tmp_path, "return {}")
    assert "worth nothing" in refusal(*importing(task, days[0], days[2], idle))
    assert not task.exists()


def test_the_docs_page(tmp_path, monkeypatch):
    need("bwrap")
    outputs = run_page(ROOT / "docs" / "order-book.md", tmp_path, monkeypatch)
    assert any("withheld" in output for output in outputs)
    assert "of a budget of 6 h" in outputs[-3] and "of a budget of 2 h" in outputs[-1]
    assert (tmp_path / "day.html").exists()


def test_a_limit_for_no_product_is_named(days):
    told = arena("book", "run", MAKER, "--prices", days[0], "--limit", "kelp=80").stderr
    assert "no day lists kelp" in told


def test_research_may_be_endless(tmp_path):
    need("bwrap")
    (rules := tmp_path / "rules.toml").write_text(
        'track = "book"\nreveal = "retire"\nticks = 200\nresearch_hours = 1e308'
    )
    arena("init", league := tmp_path / "league", "--rules", rules)
    arena("open", league, "--data", "steady")
    assert arena_json("research", "start", "ada", "--league", league)["budget_seconds"] == 3.6e9
