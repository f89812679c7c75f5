import threading
from datetime import date, timedelta
from functools import partial

import pandas as pd
import polars as pl
import pytest

import arena
from tests.leagues import MONDAY, write_prices
from tests.support import ROOT, arena_json, run_page

SMALL = {"seeds": 2, "warmup": 5}
COUNTING = """
calls = []
def decide(obs):
    calls.append(obs.time)
    return {"A": 0.5} if len(calls) % 3 else {"B": 0.5}
"""


def own(board, name):
    (row,) = (row for row in board.rows if row.name == name)
    return row.raw_return, row.z


def test_the_page(tmp_path, monkeypatch):
    for section in "A backtest", "A league":
        run_page(ROOT / "docs/python.md", tmp_path, monkeypatch, section)


def test_a_function_with_a_memory_scores_as_its_file_does_on_the_command_line(tmp_path):
    prices, calls = write_prices(tmp_path / "prices.csv"), []
    (file := tmp_path / "decide.py").write_text(COUNTING)
    (rules := tmp_path / "rules.toml").write_text("seeds = 2\nwarmup = 5")

    def decide(obs):
        calls.append(obs.time)
        return {"A": 0.5} if len(calls) % 3 else {"B": 0.5}

    printed = arena_json("run", file, "--data", prices, "--rules", rules)
    board = arena.run(decide, tmp_path / "prices.csv", rules=rules)
    assert board.rows == printed["rows"] and own(board, "decide")[0]


def test_every_shape_of_frame_gives_the_board_of_its_file(tmp_path):
    prices = write_prices(tmp_path / "prices.csv")
    long = pd.read_csv(prices, parse_dates=["date"])
    wide = long.pivot(index="date", columns="symbol", values="close")
    levels = long.pivot(index="date", columns="symbol")
    frames = long, wide, levels, long.set_index(["date", "symbol"]), pl.read_csv(prices)
    results = {own(arena.run("builtin:momentum", data, **SMALL), "momentum") for data in frames}
    assert results == {own(arena.run("builtin:momentum", prices, **SMALL), "momentum")}
    with pytest.raises(ValueError, match="data frame: it is not a table"):
        arena.run("builtin:momentum", 7)


def test_a_failing_function_shows_why_and_its_name_stays_text(tmp_path):
    prices = write_prices(tmp_path / "prices.csv")
    board = arena.run({"<b>\x1b": lambda obs: 1 / 0}, prices, **SMALL)
    assert "ZeroDivisionError" in repr(board) and "\x1b" not in repr(board)
    assert "<td>&lt;b&gt;" in board._repr_html_()
    assert list(board.to_pandas()["name"]) == [row.name for row in board.rows]
    lock = threading.Lock()
    with pytest.raises(ValueError, match="make that inside the function"):
        arena.run(lambda obs: lock.locked(), prices)


def test_a_live_entry_posts_a_series_and_the_host_gives_a_frame(tmp_path, clock):
    league = arena.League.init(tmp_path / "league", SMALL | {"forward": {"bars": 3}})
    assert league.open(deadline=date(2030, 1, 6))["evidence"] in ("forward", "sealed")
    league.commit("live:", "ada")
    league.post("ada", pd.Series({"A": 0.5}), bar=MONDAY)
    clock.wait(days=7)
    assert league.advance(pd.read_csv(write_prices(tmp_path / "prices.csv"))) == ["w1"]
    stranger = arena.League(tmp_path / "league")
    assert own(stranger.board(), "ada")[0] and stranger.verify().ok
    assert stranger.log(type="decision_opened")[0]["payload"]["weights"] == {"A": 0.5}


def test_every_copy_is_compared_and_a_failed_report_is_false(tmp_path):
    prices = write_prices(tmp_path / "prices.csv")
    league, frame = arena.League.init(tmp_path / "league", SMALL), pd.read_csv(prices)
    league.open(frame)
    league.advance()
    other = frame[["date", "symbol"]].assign(close=frame["close"] * 1.01)
    assert league.verify(data=frame).compared_prices == league.verify(data=prices).compared_prices
    assert league.verify(data=frame)
    assert not league.verify(data=[other, frame])


def test_a_partial_function_runs_with_its_arguments(tmp_path):
    def hold(obs, symbol):
        return {symbol: 0.5}

    entries = {"partial": partial(hold, symbol="B"), "plain": lambda obs: {"B": 0.5}}
    board = arena.run(entries, write_prices(tmp_path / "prices.csv"), **SMALL)
    assert own(board, "partial")[0] == pytest.approx(own(board, "plain")[0], abs=1e-3)
    with pytest.raises(ValueError, match="whole number from 1 to"):
        arena.run(entries, trials=0)


@pytest.mark.parametrize("weights", [[0.5], {"A": None}, {"A": "60%"}])
def test_weights_that_are_no_numbers_are_refused(tmp_path, weights):
    league = arena.League.init(tmp_path / "league", {"forward": {"bars": 3}})
    league.open(deadline=timedelta(days=1))
    league.commit("live:", "ada")
    with pytest.raises(ValueError, match="a number for each symbol"):
        league.post("ada", weights)


def test_what_only_a_host_can_do_is_refused_at_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="only the host"):
        arena.League.init("http://127.0.0.1:1/league")
    with pytest.raises(ValueError, match="only the host"):
        arena.League("http://127.0.0.1:1").advance()
