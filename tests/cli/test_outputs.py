"""No command writes over one of its inputs, by any name."""

import json
from pathlib import Path

import pytest

from tests.leagues import files_of, write_prices
from tests.support import arena, refusal

DAY = "tasks/steady/training"
STRATEGY = "class Trader:\n    def run(self, state):\n        return {}, 0, ''\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assert_spared(*arguments):
    before = files_of(".")
    assert "is an input, and would be lost" in refusal(*arguments)
    assert files_of(".") == before


@pytest.mark.parametrize("option", ["--html", "--log"])
def test_a_backtest_spares_strategies_and_days(option):
    arena("book", "generate", "steady", "tasks", "--seed", 1, "--ticks", 200)
    Path("mine").mkdir()
    for name in ("s.py", "helper.py", "mine/strategy.py", "mine/weights.json"):
        Path(name).write_text(STRATEGY)
    Path("soft").symlink_to("s.py")
    Path("hard").hardlink_to("s.py")
    Path("days").symlink_to(DAY)
    prices, trades = (next(Path(DAY).glob(f"{kind}*")) for kind in ("prices", "trades"))
    for target in ("s.py", "mine/../s.py", "soft", "hard", "helper.py", f"days/{prices.name}"):
        assert_spared("book", "run", "s.py", "--prices", prices, option, target)
    for target in (trades, "tasks/steady/task.toml", "mine/strategy.py", "mine/weights.json"):
        assert_spared("book", "run", "mine", "--task", "tasks/steady", option, target)
    for _ in range(2):  # its own earlier output is no input
        arena("book", "run", "mine", "--task", "tasks/steady", option, f"mine/day.{option[2:]}")


def test_numbered_logs_and_a_report_keep_apart():
    arena("book", "generate", "steady", "tasks", "--seed", 1, "--ticks", 200)
    for name in ("s-1.py", "s-2.py"):
        Path(name).write_text(STRATEGY)
    assert_spared("book", "run", "s-1.py", "s-2.py", "--prices", DAY, "--log", "s.py")
    both = ("--html", "out", "--log", "out")
    assert "name two files" in refusal("book", "run", "s-1.py", "--prices", DAY, *both)


def test_signing_spares_the_board_and_every_key(arena_home):
    Path("board.json").write_text(json.dumps({"rows": []}))
    Path("secret").write_text("x" * 40)
    arena("key", "new", "mine.key")
    assert_spared("sign", "board.json", "--out", "board.json")
    assert_spared("sign", "board.json", "--key", "mine.key", "--out", "mine.key")
    assert_spared("sign", "board.json", "--hmac", "file:secret", "--out", "secret")
    assert_spared("sign", "board.json", "--out", arena_home / "keys" / "entrant.key")


def test_a_tearsheet_spares_a_second_name():
    write_prices(Path("prices.csv"), symbols="A", days=90)
    Path("hard").hardlink_to("prices.csv")
    assert_spared("check", "prices.csv", "--trials", 1, "--html", "hard")


def test_force_spares_the_data_and_plugins():
    arena("data", "prepare", "out")
    assert_spared("data", "prepare", "out", "--classes", "out/asset_class_map.json", "--force")
    write_prices(Path("prices.csv"))
    Path("plugin.py").write_text("# mine\n")
    assert_spared("exam", "generate", "prices.csv", "--data", "prices.csv", "--force")
    assert_spared("exam", "generate", "plugin.py", "--plugin", "plugin.py", "--force")
