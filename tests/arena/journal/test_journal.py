import json
import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from blake3 import blake3

import arena as api
from arena.datasets import load_dataset
from arena.journal.chart import progress
from tests.support import ROOT, arena, arena_json, need, refusal, run_page

DAYS = pd.bdate_range("2018-01-01", periods=756)


def noise(seed, sharpe=0.0, days=DAYS):
    values = np.random.default_rng(seed).normal(sharpe / 252**0.5, 1, len(days)) / 100
    return pd.Series(values, days)


@pytest.fixture
def journal(tmp_path, monkeypatch):
    journal = api.Journal.init(tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    return journal


def counts(*arguments):
    shown = arena_json("journal", "show", *arguments)
    return shown["runs"], shown["distinct"], shown["effective_trials"]


def column(query):
    return api.Journal().sql(query).columns[0].to_pylist()


def test_an_empty_journal_shows_verifies_and_answers(journal):
    assert counts() == (0, 0, 0)
    assert "No run is logged" in arena("journal", "show", "--html").stdout
    assert arena_json("verify", ".")["ok"]
    assert column("FROM runs") == column("FROM returns") == []
    assert [view["view"] for view in arena_json("sql", ".")] == ["events", "runs", "returns"]


def test_repeated_flat_and_crashed_runs_are_logged_and_are_no_trials(journal):
    for name in ("first", "again"):
        journal.log(noise(0), name=name)
    journal.log(noise(0) * 0)
    journal.log(None, {"window": 9999})
    assert counts() == (4, 2, 1)
    assert journal.show().best.name == "first"
    assert column("SELECT repeated FROM runs") == [False, True, False, False]
    assert column("SELECT params->>'window' FROM runs WHERE failed") == ["9999"]
    assert column("SELECT return FROM returns WHERE run = 2") == noise(0).tolist()
    assert journal.verify().ok


def test_the_best_run_has_the_verdict_of_a_check_at_the_same_count(journal, monkeypatch):
    market = noise(99, 1)
    journal.log(pd.DataFrame({seed: noise(seed) for seed in range(12)}), benchmark=market)
    journal.log(lucky := noise(12, 2) + market, benchmark=market, risk_free=0.02, name="returns")
    shown = journal.show()
    monkeypatch.chdir("..")
    alone = api.check(lucky, shown.effective_trials, benchmark=market, risk_free=0.02)
    assert shown.best.best == alone.best and 11 <= shown.effective_trials <= 13
    best, bar = progress(shown.logged, shown.effective_trials).layout["series"]
    assert best.y[-1] == pytest.approx(alone.annual_sharpe)
    assert (best.y[-1] > bar.y[-1]) == (alone.verdict == "pass") and bar.y[-1] > bar.y[0]


def test_other_dates_and_frequencies_share_a_journal(journal):
    journal.log(noise(0))
    journal.log(noise(0)[20:])
    journal.log(noise(1, days=pd.date_range("1990", periods=200, freq="ME")))
    journal.log(noise(2, days=pd.date_range("2024", periods=5000, freq="min", tz="Asia/Tokyo")))
    journal.log(noise(3).tolist())
    assert counts() == (5, 5, 5)
    assert column("SELECT periods_per_year FROM runs")[:3] == [252, 252, 12]
    assert journal.verify().ok and "Best run so far" in journal.show().to_html()


def test_parameters_stay_plain_and_code_is_hashed(journal):
    class Client:
        def __repr__(self):
            return "Client(password='hunter2')"

    given = {"n": np.int64(3), "w": np.arange(2), "gap": np.nan, "from": DAYS[0], "by": Client()}
    journal.log(noise(0), given | {"rule": np.mean}, name="<b>\x1b[2J")
    (leader,) = journal.show().leaders
    plain = {"n": 3, "w": [0, 1], "gap": None, "from": "2018-01-01T00:00:00", "by": "Client"}
    assert leader["params"] == plain | {"rule": "mean"}
    assert leader["code"] == blake3(Path(__file__).read_bytes()).hexdigest()
    assert "\x1b" not in arena("journal", "show", "--html").stdout
    assert "<b>" not in Path("journal.html").read_text()


def test_code_that_was_sent_to_a_worker_is_hashed_too(journal):
    Path("search.py").write_text(source := "def one(journal): journal.log([0.01, -0.02])\n")
    other = source.replace("0.02", "0.03")
    for names, text in ({"__file__": "search.py"}, source), ({}, source), ({}, other):
        names["__name__"] = "__main__"
        exec(text, names)
        pickle.loads(cloudpickle.dumps(names["one"]))(journal)
    script, cell, edited = column("SELECT code FROM runs")
    assert script == blake3(source.encode()).hexdigest()
    assert cell and cell != edited


def test_bad_input_logs_nothing(journal):
    for returns, params in ([0.01, np.nan, 0.02], {}), (noise(0), [1]), (1 + noise(0), {}):
        with pytest.raises(ValueError):
            journal.log(returns, params)
    assert counts() == (0, 0, 0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_parallel_workers_lose_no_run(journal):
    with get_context("fork").Pool(3) as processes, ThreadPoolExecutor(3) as threads:
        forked = processes.map_async(journal.log, map(noise, range(15)), chunksize=1)
        list(threads.map(pickle.loads(pickle.dumps(journal)).log, map(noise, range(15, 30))))
        forked.get(60)
    assert counts()[:2] == (30, 30) and journal.verify().ok


def test_check_logs_from_a_subfolder_and_takes_the_larger_count(journal, monkeypatch):
    journal.log(pd.DataFrame({seed: noise(seed) for seed in range(3)}))
    Path("deep/er").mkdir(parents=True)
    monkeypatch.chdir("deep/er")
    noise(5).rename("mine").to_csv("mine.csv", index_label="date")
    found = arena_json("check", "mine.csv")
    assert (found["results"][0]["trials"], found["reading"]["trials_from"]) == (4, "journal")
    assert [api.check(noise(0), told).trials for told in (None, 2, 30)] == [4, 4, 30]
    assert counts() == (7, 4, 4)
    assert "already has a journal" in refusal("journal", "init")
    assert "no folder" in refusal("journal", "show", "typo")


def test_commit_declares_the_journals_trials_unless_told_more(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arena("journal", "init", "--trials", 30)
    api.Journal().log(noise(0))
    (league := api.League.init("league")).open("synthetic")
    assert "31 trials" in arena("commit", "league", "builtin:momentum", "--name", "a").stdout
    league.commit("builtin:momentum", "b", trials=40)
    assert league.sql("SELECT trials FROM commitments")["trials"].to_pylist() == [31, 40]


def test_a_clone_needs_no_secret_and_merges_back(journal, tmp_path, monkeypatch, arena_home):
    def git(*arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
        subprocess.run([need("git"), *identity, *arguments], check=True, capture_output=True)

    def save():
        git("add", ".")
        git("commit", "-m", "Log")

    journal.log(noise(0))
    git("init")
    save()
    git("clone", ".", "../clone")
    journal.log(noise(1))
    save()
    key = (arena_home / "keys/journal.key").read_text().strip()
    held = b"".join(file.read_bytes() for file in journal.folder.rglob("*") if file.is_file())
    assert key.encode() not in held and bytes.fromhex(key) not in held
    monkeypatch.chdir("../clone")
    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "elsewhere"))
    api.Journal().log(noise(2))
    save()
    git("pull", "--no-rebase", "--no-edit")
    assert counts() == (3, 3, 3) and arena_json("verify", ".")["ok"]
    git("checkout", "HEAD~2")
    assert counts() == (1, 1, 1)
    git("checkout", "-")
    shutil.rmtree(Path(".arena-journal", journal.store.logs()[0].folder.name))
    assert "which is gone" in arena_json("verify", ".", exit_code=1)["error"]


def test_verify_finds_changed_returns_and_a_cut(journal, tmp_path):
    journal.log(noise(0))
    shutil.copytree(journal.folder, tmp_path / "before")
    journal.log(noise(1))
    Path("seen.json").write_text(json.dumps(arena_json("verify", journal.folder)))
    assert arena_json("verify", ".", "--since", "seen.json")["ok"]
    assert "for a league" in refusal("verify", ".", "--rerun")
    shutil.rmtree(journal.folder)
    shutil.copytree(tmp_path / "before", journal.folder)
    assert "cut" in arena_json("verify", ".", "--since", "seen.json", exit_code=1)["error"]
    (blob,) = journal.folder.rglob("*.f64")
    blob.write_bytes(noise(0, 3).to_numpy().tobytes())
    assert arena_json("verify", ".", exit_code=1)["failed_event"] == 1
    assert "has changed" in arena("journal", "show", exit_code=1).stderr


def test_a_try_on_a_few_bars_is_not_the_best_run(journal):
    journal.log(noise(0)[:10] + 0.05, name="smoke test")
    journal.log(noise(1), name="whole")
    shown = journal.show()
    assert [row["name"] for row in shown.leaders] == ["whole", "smoke test"]
    assert shown.leaders[0]["t"] < shown.leaders[1]["t"]


def test_a_hold_out_is_cut_off_and_opens_once(journal):
    journal.log(noise(0)[:"2019"])
    assert "name 2020-01-01 or later" in refusal("journal", "hold-out", "2019-06-01")
    assert "no dates are held out" in refusal("journal", "open")
    assert "not a date" in refusal("journal", "hold-out", "soon")
    arena("journal", "hold-out", "2020-01-01")
    assert "cannot be moved" in refusal("journal", "hold-out", "2020-06-01")
    assert api.check(noise(0)).observations == len(noise(0)[:"2019"])
    for returns, cause in (noise(0).to_numpy(), "has no dates"), (noise(0)["2020":], "lies in"):
        with pytest.raises(ValueError, match=cause):
            journal.log(returns)
    assert "1 run came with held-out bars" in journal.show().hold_out()
    assert journal.open() == date(2020, 1, 1)
    assert "opens once" in refusal("journal", "open")
    journal.log(noise(0), {"fast": 5}, name="chosen")
    journal.log(noise(1, 9), name="second thought")
    look = arena_json("journal", "show")["hold_out"]["first_look"]
    assert (look["name"], look["params"], look["trials"]) == ("chosen", {"fast": 5}, 1)
    assert "at the hold-out, chosen (fast=5)" in str(journal.show())
    assert look["total_return"] == pytest.approx((1 + noise(0)["2020":]).prod() - 1)
    assert "hold_out_opened" in column("SELECT type FROM events")


def test_no_option_of_run_reaches_the_hold_out(journal):
    prices = 100 * (1 + pd.DataFrame({"A": noise(0), "B": noise(1)})[:200]).cumprod()
    prices.to_csv("prices.csv", index_label="date")
    journal.hold_out("2018-07-02")
    Path("peek.py").write_text(
        "def decide(obs):\n    print('saw', obs.time)\n    return {'A': 1}\n"
    )
    Path("late.toml").write_text("end = 2030-01-01\nwarmup = 5\n")
    given = ("peek.py", "--data", "prices.csv", "--seeds", 1, "--jobs", 1, "--rules", "late.toml")
    for command in (["stress", "--scenario", "calm"], ["capture"]):
        seen = [line for line in arena(*command, *given).stderr.splitlines() if "saw" in line]
        assert seen and "2018-06-28" in seen[-1]
    assert arena_json("verify-trajectory", "peek.trajectory.parquet", "--data", "prices.csv")["ok"]
    entries = {"momentum": "builtin:momentum", "lambda": partial(lambda obs, by: 1 / by, by=0)}
    board = api.run(entries, prices, seeds=1, end="2019-01-01")
    assert any("holds out" in caveat for caveat in board.caveats)
    with pytest.raises(ValueError, match="has no others"):
        api.run("builtin:momentum", prices, start="2018-08-01")
    runs = {row["name"]: row for row in journal.sql("FROM runs").to_pylist()}
    assert runs.keys() == {"peek", "momentum", "lambda"} and runs["lambda"]["faults"]
    assert json.loads(runs["lambda"]["params"]).items() >= {"by": 0, "seeds": 1}.items()
    assert runs["peek"]["last"] == runs["momentum"]["last"] == date(2018, 6, 29)
    (row,) = (row for row in board.rows if row.name == "momentum")
    assert runs["momentum"]["annual_sharpe"] == pytest.approx(row.annual_sharpe)


def test_a_search_of_500_moving_averages_ends_in_one_honest_verdict(journal):
    market = load_dataset("stocks").market
    closes = pd.DataFrame(market.close, market.times)
    changes = closes.pct_change()
    means = {n: closes.rolling(n).mean().shift().to_numpy() for n in range(2, 300, 2)}
    index, returns = changes.mean(axis=1), changes.to_numpy()
    for fast in range(2, 42, 2):
        earned = {n: ((means[fast] > means[n]) * returns).mean(1) for n in range(50, 300, 10)}
        journal.log(pd.DataFrame(earned, closes.index), {"fast": fast}, benchmark=index)
    shown = arena_json("journal", "show")
    assert (shown["runs"], shown["distinct"], shown["best"]["verdict"]) == (500, 500, "fail")
    assert 3 <= shown["best"]["trials"] == shown["effective_trials"] <= 50


def test_the_page_of_the_docs(tmp_path, monkeypatch):
    assert (
        "the first look at the hold-out"
        in run_page(ROOT / "docs/journal.md", tmp_path, monkeypatch)[-1]
    )
