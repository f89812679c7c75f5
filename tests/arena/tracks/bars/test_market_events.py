"""Halts, bankruptcies, dividends, shorts and splits, from a user's file to a board."""

from pathlib import Path

import numpy as np
import pytest

from arena import League, run
from arena.api.backtest import read_rules
from arena.contest.track import Setting
from arena.datasets import load_dataset
from arena.league.host.windows import open_window
from arena.sim.reading import ReadOptions, read_prices, read_returns
from arena.sim.treasury import cash_rates
from arena.tracks import find_track
from arena.tracks.bars import TRACK
from arena.tracks.bars.recording import Recording
from arena.tracks.bars.track import read_dataset
from tests.support import arena, arena_json, refusal

DAYS = np.busday_offset("2012-01-02", np.arange(60))
WANDERING = 100 * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.01, 60))
QUICK = ("--seeds", 1, "--jobs", 1)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(rows_of_b, more=""):
    """Write a file in which A wanders. Each of B's rows is a close, and then `more`."""
    blank = "," * more.count(",")
    lines = [f"{day},A,{close}{blank}" for day, close in zip(DAYS, WANDERING, strict=True)]
    lines += [f"{day},B,{row}" for day, row in zip(DAYS, rows_of_b, strict=False)]
    Path("prices.csv").write_text("\n".join([f"date,symbol,close{more}", *lines]))
    return "prices.csv"


def holding_b(file, weight=0.5, options=None, **rules):
    """Return the outcome of one purchase of B."""
    rules = read_rules(**{"seeds": 1, "warmup": 0, "costs": "frictionless"} | rules)
    material = TRACK.prepare(Setting(read_dataset(file, options).table, rules, b""))
    plan = np.full((len(material.times), 2), np.nan)
    plan[0] = 0, weight
    return TRACK.replay([Recording.planned(material, plan).to_table()], material)[0]


def growth(returns):
    return np.prod(1 + np.array(returns))


@pytest.mark.parametrize(
    ("more", "rows", "of_b"),
    [
        (",delisting_return", ["10,", "10,", "10,-1"], 0),
        (",delisting_return", ["10,", "10,", "0,-100%"], 0),
        (",DLRET", ["10,", "10,", "8,", ",-0.5"], 0.4),
        (",delisting_return", ["10,0", "10,0", "10,0.2"], 1.2),
        (",dividend", ["10,", "10,", ",1", "10,"], 1.1),
        (",dividend", ["10,", "10,", ",1"], 1.1),
    ],
)
def test_holders_get_what_a_row_pays_with_or_without_a_price(more, rows, of_b):
    file = save(rows, more)
    assert growth(holding_b(file)["return"]) == pytest.approx(0.5 + 0.5 * of_b)
    assert growth(read_returns(file).columns["B"]) == pytest.approx(of_b)


@pytest.mark.parametrize("seeds", [1, 2])
def test_a_halt_lends_no_leverage(seeds):
    file = save(["10"] * 3 + [""] * 7 + ["10"] * 50)
    rules = read_rules(seeds=seeds, warmup=0, costs="frictionless")
    material = TRACK.prepare(Setting(read_dataset(file).table, rules, b""))
    plan = np.full((len(material.times), 2), np.nan)
    plan[0], plan[4], plan[12] = (0, 1.5), (2, 0), (2, 0)
    (outcome,) = TRACK.replay([Recording.planned(material, plan).to_table()], material)
    gross = outcome["gross_exposure"].to_pylist()
    assert [gross[5], gross[10], gross[13]] == pytest.approx([2, 0.5, 2], abs=0.02)
    assert outcome["violation"].null_count == outcome.num_rows


def test_a_wide_file_has_delistings_too(tmp_path):
    (tmp_path / "wide.csv").write_text(
        "date,A_close,B_close,B_delisting_return\n2012-01-03,5,10,\n2012-01-04,6,,-1\n"
    )
    assert read_prices("wide.csv").market.delisting_return[1, 1] == -1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["10,", "0,"], "give a delisting_return of -1"),
        (["10,", "10,-30"], "more than everything"),
        (["10,-1", "10,"], "not on its symbol's last row"),
    ],
)
def test_a_bankruptcy_that_is_written_wrongly_is_refused(rows, message):
    assert message in refusal("data", "inspect", save(rows, ",delisting_return"))


def test_shorts_cost_the_certificate_until_the_dividends_are_known():
    def faults(*arguments, **settings):
        return set(holding_b(*arguments, **settings)["violation"].drop_null().to_pylist())

    plain = save(["10"] * 9)
    assert faults(plain, -0.5) == {"short_without_dividends"}
    assert faults(plain, -0.5, mask=True) == {"short_without_dividends"}
    assert not faults(plain, 0.5)
    assert not faults(plain, -0.5, ReadOptions(adjusted=True))
    assert not faults(plain, -0.5, adjusted=True)
    assert not faults(save(["10,0"] * 9, ",dividend"), -0.5)
    assert faults(save(["10,10"] * 9, ",adj_close"), -0.5)  # A has none
    assert load_dataset("stocks").has_dividends


def test_a_host_hears_at_open_that_shorts_would_pay_no_dividend():
    arena("init", "league")
    opening = "open", "league", "--data", save(["10"] * 9)
    assert "leave out dividends" in arena(*opening).output
    assert "dividends" not in arena(*opening, "--adjusted").output


def test_a_board_says_what_was_assumed_and_why_a_short_is_not_certified(tmp_path):
    (tmp_path / "short.py").write_text("def decide(obs):\n    return {'A': -0.5}\n")
    board = arena_json("run", "short.py", "--data", save(["10"] * 30), *QUICK)
    frozen, impact = board["caveats"]
    assert "B (since 2012-02-10) stay frozen" in frozen
    assert impact == "The data has no volume, so trades pay no market impact."
    (row,) = (row for row in board["rows"] if row["name"] == "short")
    assert not row["eligible"]
    assert "--adjusted" in row["reasons"][0]


def test_with_no_volume_a_purchase_pays_only_the_fee_and_slippage():
    outcome = holding_b(save(["10"] * 9), 1, costs="typical")
    assert 5 <= -1e4 * outcome["return"][0].as_py() <= 8


def test_cash_is_the_treasury_yield_of_the_bar_before_where_that_is_known():
    days = ["1989-12-28", "1989-12-29", "2012-01-03", "2024-12-31", "2025-01-02", "2025-01-03"]
    rates = cash_rates(np.array(days, "M8[us]"))
    assert rates == pytest.approx([0.04, 0.04, 0.04, 0.0002, 0.0437, 0.04])
    assert sum(holding_b(save(["10"] * 9))["cash_return"].to_pylist()) < 0.001 * 60 / 252
    rules = read_rules(synthetic={"bars": 40})
    made_up = TRACK.prepare(Setting(TRACK.load("synthetic", rules, b"").table, rules, b""))
    assert made_up.cash_return.min() == pytest.approx(0.04 / 365.25)


def test_a_suspect_move_stops_open_and_stands_beside_other_verdicts():
    file = save([str(close / (1.5 if at >= 40 else 1)) for at, close in enumerate(WANDERING)])
    accept = ("--accept", "B", "2012-02-27")
    arena("init", "league")
    assert " ".join(accept) in " ".join(refusal("open", "league", "--data", file).split())
    assert not arena_json("status", "league")["windows"]
    arena("open", "league", "--data", file, *accept)
    short_of_it = {"end": "2012-02-24"}
    assert "split" not in str(League("league").open(file, rules=short_of_it))
    assert "split" not in str(run("builtin:momentum", file, seeds=1, **short_of_it))

    assert (
        "(3-for-2)" in arena_json("run", "builtin:momentum", "--data", file, *QUICK)["caveats"][0]
    )
    checking = ("check", file, "--trials", 1)
    assert "Warning: B goes from" in arena(*checking).output
    assert "goes from" not in arena(*checking, *accept).output


@pytest.mark.parametrize("method", [1, 2])
def test_a_verifier_needs_only_the_hosts_file_whatever_the_method(method):
    file = save([f"{close}," for close in WANDERING[:30]] + [",-1"], ",delisting_return")
    league = League.init("league", {"publish_data": False, "seeds": 1})
    data = read_dataset(file, ReadOptions(adjusted=True))
    open_window(league._host, data, method=method)
    league.commit("builtin:buy-and-hold", name="holder")
    league.advance()
    (row,) = (row for row in league.board().rows if row["name"] == "holder")
    assert (row["raw_return"] < -0.4) == (method == 2)
    arena("verify", "league", "--data", file)
    arena("verify", "league", "--data", file, "--date-order", "ymd")


def test_method_1_reads_a_file_as_it_always_did():
    file = save(["10,,", ",1,", "10,,-1"], ",dividend,delisting_return")
    table = find_track("bars", 1).load(file, read_rules(), b"").table
    assert (table.column_names, table.num_rows) == (["time", "symbol", "close"], 62)
    assert not table.schema.metadata


def test_a_forward_window_keeps_the_hosts_word_for_its_later_data():
    arena("init", "league")
    arena("open", "league", "--adjusted")
    assert League("league")._host.state.windows["w1"].track_rules.adjusted
