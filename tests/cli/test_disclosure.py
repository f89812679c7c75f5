"""A league publishes no data that its windows did not use, and none that its rules withhold."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.model_server import ModelServer
from tests.support import arena, arena_json, refusal

DAYS = np.busday_offset("2021-01-04", np.arange(500))
SPAN = f"start = {DAYS[300]}\nend = {DAYS[360]}\nresamples = 100\n"
BARS = f"seeds = 1\nwarmup = 30\n{SPAN}"
PORTFOLIO = f'track = "portfolio"\n{SPAN}[classes]\nA = "equities"\nB = "bonds"\nLATE = "bonds"\n'
TALKER = """
def decide(obs):
    close = float(obs.closes[-1, 0])
    remarks = {"rationale": f"SAW {close}", "confidence": close / 1e4, "cost": close}
    return {"weights": {"A": 0.5}, **remarks}
"""
ADVISER = """
def interpret(snapshot):
    return {"asset_views": {"A": 0.5}, "macro_summary": "SAW it", "confidence": 4321.5}

def decide(snapshot):
    return {"weights": {"A": 0.5, "B": 0.5}, "expected_return": 4321.5}
"""


@pytest.fixture(autouse=True)
def prices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("prices.csv", DAYS)


def write(file, days, mended=1.0):
    closes = 100 * np.cumprod(1 + np.random.default_rng(1).normal(0, 0.01, (len(days), 3)), axis=0)
    closes[330] *= mended
    lines = [
        f"{day},{symbol},{close:.2f},{close + 1:.2f},{close - 1:.2f},{close:.2f},1000"
        for bar, day in enumerate(days)
        for symbol, close in zip(("A", "B", "LATE"), closes[bar], strict=True)
        if symbol != "LATE" or bar > 400
    ]
    Path(file).write_text("\n".join(["date,symbol,open,high,low,close,volume", *lines]))


def start(rules, entry="builtin:momentum", opening=("--data", "prices.csv", "--sealed")):
    Path("rules.toml").write_text(rules)
    arena("init", "league", "--rules", "rules.toml")
    arena("open", "league", *opening)
    if "\n" in entry:
        Path("mine.py").write_text(entry)
    arena("commit", "league", "mine.py" if "\n" in entry else entry, "--name", "ada")


def blobs():
    return [pq.read_table(path) for path in Path("league/blobs").glob("*.parquet")]


def published_prices():
    return [table for table in blobs() if "close" in table.column_names]


def days_of(table):
    return np.unique(table["time"].to_numpy()).astype("M8[D]").tolist()


@pytest.mark.parametrize(
    ("rules", "entry", "first"),
    [(BARS, "builtin:momentum", 270), (PORTFOLIO, "builtin:sixty_forty", 40)],
    ids=["bars", "portfolio"],
)
@pytest.mark.parametrize("reveal", ["score", "retire"])
def test_only_what_was_shown_or_scored_is_published(rules, entry, first, reveal):
    start(f'reveal = "{reveal}"\n{rules}', entry)
    arena("advance", "league", "--data", "prices.csv", "--jobs", 1)
    write("mended.csv", DAYS, 1.01)
    arena("correct", "league", "w1", "--data", "mended.csv", "--reason", "a typo")
    if reveal == "retire":
        arena("retire", "league")
    assert len(published_prices()) == 2
    for table in published_prices():
        assert days_of(table) == DAYS[first:361].tolist()
        assert set(table["symbol"].to_pylist()) == {"A", "B"}
    assert arena_json("verify", "league")["boards"] == 2


def test_a_forward_window_publishes_only_its_warm_up(clock):
    days = np.datetime64("2030-01-09") - np.arange(500)[::-1]
    write("prices.csv", days)
    start(
        "seeds = 1\nwarmup = 30\n[forward]\nbars = 3\n", opening=("--deadline", "2030-01-06T23:00Z")
    )
    clock.wait(days=7)
    arena("advance", "league", "--data", "prices.csv", "--jobs", 1)
    assert [days_of(table) for table in published_prices()] == [days[-33:].tolist()]
    assert arena_json("verify", "league")["boards"] == 1


def test_a_short_warm_up_keeps_the_length_of_a_year():
    days = np.datetime64("2021-01-04") + np.arange(500)
    write("prices.csv", days)
    start(f"seeds = 1\nwarmup = 1\nstart = {days[351]}\nend = {days[353]}\n")  # Tuesday to Thursday
    arena("advance", "league", "--jobs", 1)
    assert {row["periods_per_year"] for row in arena_json("board", "league")["rows"]} == {365}


@pytest.mark.parametrize(
    ("rules", "entry"), [(BARS, TALKER), (PORTFOLIO, ADVISER)], ids=["bars", "portfolio"]
)
def test_an_entry_cannot_repeat_private_prices(rules, entry):
    start(f"publish_data = false\nopen_code = true\n{rules}", entry)
    arena("advance", "league", "--jobs", 1)
    said = arena_json("sql", "league", "SELECT * FROM decisions WHERE name = 'ada'")
    assert said and "SAW" not in str(said) and "4321.5" not in str(said)
    assert not any(row.get("cost") or row.get("confidence") for row in said)
    report = arena_json("verify", "league", "--data", "prices.csv", "--rerun")
    assert report["boards"] == 1 and report["rerun"] == report["replayed"]


def test_with_public_data_an_entry_keeps_its_say():
    start(BARS, TALKER)
    arena("advance", "league", "--jobs", 1)
    assert "SAW" in str(arena_json("sql", "league", "FROM decisions WHERE name = 'ada'"))


def test_an_exam_on_private_candles_publishes_marks_and_no_answers(monkeypatch):
    def echo(request):
        closes = [float(line.split(",")[2]) for line in request.prompt.splitlines()[-12:-2]]
        return f"SAW {request.prompt} so {sum(closes) / 10}"

    exam = 'track = "exam"\ndimensions = ["t1"]\n[llm]\nproviders = ["local"]\n'
    with ModelServer(lambda request: echo(request) if "SMA" in request.prompt else "SAW") as server:
        monkeypatch.setenv("LOCAL_BASE_URL", server.url)
        start(f"publish_data = false\n{exam}", "llm:local/echo")
        arena("advance", "league", "--jobs", 1)
    assert not any("SAW" in str(table.to_pylist()) for table in blobs())
    rows = {row["name"]: row for row in arena_json("board", "league")["rows"]}
    assert rows["ada"]["score"] == pytest.approx(1 / 3)
    assert arena_json("sql", "league", "SELECT score FROM decisions WHERE name = 'ada'")
    assert arena_json("verify", "league", "--data", "prices.csv")["boards"] == 1


def test_a_post_that_the_limits_would_block_is_refused_at_once():
    deadline = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    risk = '[risk]\nmax_position = 0.9\nmax_leverage = 1\ndeny = ["gme"]\n[forward]\nbars = 5\n'
    start(risk, "live:", ("--deadline", deadline))
    for weights, cause in {
        "SPY=60": "SPY is 60, and `max_position` is 0.9",
        "SPY=0.6 TLT=-0.6": "add up to 1.2, and `max_leverage` is 1",
        "GME=0.1": "GME is on the `deny` list",
    }.items():
        said = refusal("post", "league", *weights.split(), "--name", "ada")
        assert cause in said and "60 percent is written 0.6 or 60%" in said
    assert "decision_posted" not in arena("log", "league").stdout
    arena("post", "league", "SPY=60%", "TLT=0.3", "GLD=0.1", "GME=0", "--name", "ada")
