import json
import shlex
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arena.api.backtest import Entrants
from arena.api.capture import destination
from arena.core import tables
from tests.support import ROOT, arena, arena_json, need, refusal, run_page

PRICES = ("--data", "prices.csv", "--costs", "frictionless", "--jobs", 1)
BUY = {"orders": [{"symbol": "A", "action": "buy", "target_weight": 1}]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A is bought at 108, the open after the first decision, and ends at 135."""
    monkeypatch.chdir(tmp_path)
    bars = [(99, 100), (108, 110), (112, 120), (121, 135)]
    rows = [f"2024-01-0{day},A,{start},{end}" for day, (start, end) in enumerate(bars, 1)]
    Path("prices.csv").write_text("\n".join(["date,symbol,open,close", *rows]))
    Path("mine.py").write_text("def decide(obs):\n    return {'A': 1}\n")
    Path("bad.py").write_text("def decide(obs):\n    return 1 / 0\n")


def rows_of(document):
    return {row["name"]: row for row in document["rows"]}


def test_an_entry_runs_beside_the_house_and_a_failed_one_shows_its_traceback():
    result = arena("run", "mine.py", "bad.py", "builtin:random", *PRICES, "--trials", 8, "--json")
    board = json.loads(result.stdout)
    rows = rows_of(board)
    assert board["evidence"] == "backtest"
    assert {"random", "buy-and-hold", "momentum", "risk-managed", "luck-floor-00"} < set(rows)
    assert rows["mine"]["raw_return"] == pytest.approx(135 / 108 - 1)
    assert rows["mine"]["trials"] == 57
    assert rows["bad"]["failed_gates"] == ["process"]
    assert "return 1 / 0" in result.stderr and "ZeroDivisionError" not in result.stdout


def test_the_sandbox_gives_the_same_board():
    need("bwrap")
    boards = [arena_json("run", "mine.py", *PRICES, *extra) for extra in ([], ["--sandbox"])]
    assert boards[0] == boards[1]


def test_entries_with_one_name_are_told_apart_by_their_paths():
    Path("other").mkdir()
    Path("other/mine.py").write_text("def decide(obs):\n    return None\n")
    rows = rows_of(arena_json("run", "mine.py", "other/mine.py", *PRICES))
    assert rows["mine.py"]["raw_return"] > rows["other/mine.py"]["raw_return"] == 0


def test_a_command_and_a_server_take_part():
    dates = []

    class Agent(BaseHTTPRequestHandler):
        def do_POST(self):
            dates.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["date"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(BUY).encode())

    script = f"import sys\nfor _ in sys.stdin: print({json.dumps(BUY)!r}, flush=True)"
    with HTTPServer(("127.0.0.1", 0), Agent) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        command = shlex.join([sys.executable, "-c", script])
        done = arena("run", "--cmd", command, "--http", address, *PRICES, "--seeds", 2, "--json")
        rows = rows_of(json.loads(done.stdout))
        assert "one seed" in done.stderr
        assert "--scenario" in refusal("stress", "--http", address)
        server.shutdown()
    assert rows["cmd"]["raw_return"] == rows["http"]["raw_return"] == pytest.approx(0.25)
    assert dates == ["2024-01-01", "2024-01-02", "2024-01-03"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.py"], "no entry at absent.py"),
        (["run", "--data", "absent.csv"], "no file or bundled dataset"),
        (["run", "--costs", "cheap"], "unknown cost profile"),
        (["run", "--seeds", 0], "seeds"),
        (["run", "--rules", "mine.py"], "not TOML"),
        (["stress", "--scenario", "crash"], "did you mean 'flash-crash'"),
        (["capture", *PRICES], "exactly one entry"),
        (["capture", "bad.py", *PRICES], "nothing to capture"),
        (["capture", "mine.py", *PRICES, "-o", "prices.csv"], "is an input"),
        (["capture", "mine.py", *PRICES, "-o", "bad.py"], "is no capture"),
        (["capture", "mine.py", *PRICES, "-o", "absent/file"], "no folder absent"),
        (["verify-trajectory", "prices.csv"], "not a captured trajectory"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refusal(*arguments)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_stress_shows_what_a_crash_does():
    rows = arena_json("stress", "--scenario", "calm", "--scenario", "flash-crash")["rows"]
    calm, crash = (row for row in rows if row["name"] == "buy-and-hold")
    assert (1 + crash["raw_return"]) / (1 + calm["raw_return"]) == pytest.approx(0.7, abs=0.001)
    assert calm["within_mandate"] and not crash["within_mandate"]


def test_a_capture_verifies_on_its_own_data_only():
    captured = arena_json("capture", "mine.py", *PRICES)
    file = captured["file"]
    verdict = arena_json("verify-trajectory", file, "--data", "prices.csv")
    assert verdict["ok"] and verdict["row"] == captured["row"]
    assert "give your copy with --data" in refusal("verify-trajectory", file)
    Path("prices.csv").write_text(Path("prices.csv").read_text().replace("135", "136"))
    failed = arena("verify-trajectory", file, "--data", "prices.csv", exit_code=1)
    assert "the data is not" in failed.output


def test_a_model_is_captured_beside_the_user_and_not_in_its_providers_folder():
    entrants = Entrants.load(["llm:local/trader"])
    assert destination(entrants, None, []) == Path("local-trader.trajectory.parquet")


def halved(table):
    return table.set_column(5, "weight:A", pa.array([0.5] * len(table)))


@pytest.mark.parametrize(
    ("change", "claim", "problem"),
    [
        (halved, lambda table, old: {}, "not those that were captured"),
        (halved, lambda table, old: {"trajectory_digest": tables.digest(table)}, "other returns"),
        (lambda t: t[1:], lambda table, old: {"trajectory_digest": tables.digest(table)}, "a row"),
        (lambda t: t, lambda table, old: {"row": old["row"] | {"z": 9.0}}, "claims z = 9.0"),
        (lambda t: t, lambda table, old: {"rules": old["rules"] | {"cash": 0}}, "other returns"),
    ],
)
def test_a_changed_capture_fails(change, claim, problem):
    arena("capture", "builtin:buy-and-hold", *PRICES, "-o", "file")
    table = pq.read_table("file")
    old = json.loads(table.schema.metadata[b"arena.capture"])
    table = change(table.replace_schema_metadata(None))
    metadata = {"arena.capture": json.dumps(old | claim(table, old))}
    pq.write_table(table.replace_schema_metadata(metadata), "file")
    verdict = arena_json("verify-trajectory", "file", "--data", "prices.csv", exit_code=1)
    assert not verdict["ok"] and problem in verdict["problem"]


def test_the_page_runs(tmp_path, monkeypatch):
    outputs = run_page(ROOT / "docs/simulator.md", tmp_path, monkeypatch)
    assert "Backtest on stocks" in outputs[1] and "Verified" in outputs[-1]


def test_a_capture_from_method_1_still_verifies():
    verdict = arena_json("verify-trajectory", ROOT / "tests/stored/capture-method-1.parquet")
    assert (verdict["ok"], verdict["method"]) == (True, 1)
