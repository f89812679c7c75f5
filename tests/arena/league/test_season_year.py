"""A year of the bundled stocks, day by day, with all that goes wrong in one."""

import csv
import gzip
import shutil
import signal
import subprocess
import sys
from datetime import timedelta

import pytest

import arena
from arena.core.times import to_micros
from tests.leagues import code
from tests.seasons import FREE, Season, day, utc, wave
from tests.support import ROOT, need

SYMBOLS = ["AAPL", "GE", "JPM", "KO", "XOM"]
FEE = 0.001
HOLIDAY, SPLIT, RESCALED = day("2016-02-10"), day("2016-04-12"), day("2016-05-17")
HALT, DELISTED, PAID = [day("2016-06-14"), day("2016-06-15")], day("2016-08-01"), 25.0
DOWN = [day("2016-09-13"), day("2016-09-14"), day("2016-09-15")]
JOINED, CRASHED, RETIRED = day("2016-09-08"), day("2016-09-12"), day("2016-09-21")
KILLED = day("2016-09-20")

COUNTER = """
bars = 0

def decide(obs):
    global bars
    bars += 1
    assert bars != CRASH, "the third bar"
    return {"JPM": bars / 10}
"""
KILLER = """
import os, signal, sys
import arena
from arena.league.readers import reader
from arena.ledger import Ledger, writer

reader.time_ns = writer.time_ns = lambda: int(sys.argv[2]) * 1000
append = Ledger.append

def dying(self, events, *rest):
    if any(kind == "trajectory_recorded" for kind, _ in events):
        os.kill(os.getpid(), signal.SIGKILL)
    return append(self, events, *rest)

Ledger.append = dying
arena.League(sys.argv[1]).advance()
"""


def true_prices():
    prices = {}
    with gzip.open(ROOT / "data" / "stocks_wiki_1d.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            if row["date"] >= "2015-12-01" and row["symbol"] in SYMBOLS:
                bar = prices.setdefault(day(row["date"]), {})
                bar[row["symbol"]] = float(row["open"]), float(row["close"])
    del prices[HOLIDAY]
    for each, bar in prices.items():
        for symbol in ["XOM"] * (each in HALT) + ["GE"] * (each >= DELISTED):
            del bar[symbol]
    return prices


def as_delivered(prices, today):
    """AAPL splits and is never adjusted. KO's past is rescaled, as after a dividend."""

    def quoted(each, symbol, price):
        factor = 0.25 if symbol == "AAPL" and each >= SPLIT else 1
        factor *= 0.99 if symbol == "KO" and today >= RESCALED else 1
        return tuple(value * factor for value in price)

    recent = [each for each in prices if each <= today][-12:]
    return {each: {s: quoted(each, s, p) for s, p in prices[each].items()} for each in recent}


def plain_account(prices, days, decisions):
    """Return each day's return. An order fills at the first open that its symbol has."""
    cash, shares, waiting, last, equity, returns = 1.0, {}, {}, {}, 1.0, []
    for today in days:
        bar = prices[today]
        if today == DELISTED:
            cash += shares.pop("GE", 0) * PAID
        if today in decisions:
            waiting = {symbol: decisions[today].get(symbol, 0) for symbol in SYMBOLS}
        worth = cash + sum(n * (bar[s][0] if s in bar else last[s]) for s, n in shares.items())
        for symbol in waiting.keys() & bar.keys():
            bought = waiting.pop(symbol) * worth - shares.get(symbol, 0) * bar[symbol][0]
            shares[symbol] = shares.get(symbol, 0) + bought / bar[symbol][0]
            cash -= bought + FEE * abs(bought)
        last |= {symbol: close for symbol, (_, close) in bar.items()}
        before, equity = equity, cash + sum(n * last[s] for s, n in shares.items())
        returns.append(equity / before - 1)
    return returns


def test_a_year(tmp_path, clock, monkeypatch):
    need("bwrap")
    prices = true_prices()
    days = [each for each in prices if each.year == 2016]
    clock.now = utc("2015-12-28T12:00")
    plan = {"calendar": "XNYS", "first": "2016-01-04", "last": "2016-12-30", "symbols": SYMBOLS}
    season = Season(tmp_path, clock, {}, plan, costs=FREE | {"fee_bps": 1e4 * FEE})
    league, decided = season.league, {"holder": {}, "mover": {}, "late": {}}
    for name in ("holder", "mover"):
        league.commit("live:", name)
    opens = {each.time.date(): each.open for each in season.window.scheduled}
    assert day("2016-07-04") not in opens
    assert [f"{opens[day(d)]:%H:%M}" for d in ("2016-03-11", "2016-03-14")] == ["14:30", "13:30"]

    def post(name, weights, fills):
        league.post(name, weights)
        decided[name][fills] = weights

    for number, today in enumerate(sorted([*days, HOLIDAY])):
        clock.now = opens[today] - timedelta(seconds=1)
        fills = next(each for each in days if each >= today)
        if number == 0:
            post("holder", {"AAPL": 0.3, "GE": 0.3, "KO": 0.3}, fills)
        if (number % 9 == 0 or today in (HOLIDAY, HALT[0], DOWN[1])) and today != DELISTED:
            post("mover", {"AAPL": number % 4 / 10, "KO": -0.2, "XOM": number % 7 / 10}, fills)
        if today == JOINED:
            league.commit(code(COUNTER.replace("CRASH", "3")), "late")
        if today == DOWN[0]:
            assert "the third bar" in league.entry_log("late")
            league.commit(code(COUNTER.replace("CRASH", "0")), "late")
        if today == RETIRED:
            league.commit("live:", "late")
        if today in DOWN:
            continue

        season.prices = as_delivered(prices, today)
        if today == DELISTED:
            league.amend("Bought out", delist="GE", price=PAID)
        if today == KILLED:
            clock.now = utc(f"{today}T23:00")
            season.deliver(today)
            now = str(to_micros(clock.now))
            died = subprocess.run([sys.executable, "-c", KILLER, season.folder, now])
            assert died.returncode == -signal.SIGKILL
        scored = season.play(today, hours=26, handed=number % 10 and today != SPLIT)
        assert bool(scored) == (today not in (HOLIDAY, SPLIT))
        if today == HOLIDAY:
            assert season.status["stuck"] == "The data has no bar for 2016-02-10."
            league.amend("A day of mourning", closed=today)
        if today == SPLIT:
            assert "--split AAPL 4 2016-04-12" in season.status["next"]["commands"][0]
            league.amend("4-for-1", split=("AAPL", 4, today))
            assert league.advance() == ["w1"]

    for first, end in ((JOINED, CRASHED), (DOWN[0], RETIRED)):
        played = [each for each in days if first <= each < end]
        decided["late"] |= {each: {"JPM": count / 10} for count, each in enumerate(played, 1)}
    for name, decisions in decided.items():
        expected = plain_account(prices, days, decisions)
        assert season.returns(name) == pytest.approx(expected, abs=1e-12), name
    board = league.board()
    assert not board.interim and season.status["stage"] == "scored"
    assert [row.place for row in board.rows if row.role == "entrant"] == [1, 2, 3]
    assert board.headline.startswith(f"{board.rows[0].name} is first")
    assert (season.row("late").misses, season.row("late").faults) == (1, [])
    assert not season.status["notes"] and len(season.status["amendments"]) == 3

    shutil.copytree(season.folder, tmp_path / "copy")
    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "stranger"))
    report = arena.League(tmp_path / "copy").verify()
    assert report.ok, report.error
    assert report.boards == len(days) == 251


@pytest.mark.parametrize("kind", ["season", "forward", "forward with no calendar"])
def test_in_sydney_no_post_made_after_the_open_fills_at_it(tmp_path, clock, kind):
    closes = wave(weekdays=True, symbols="A")
    prices = {each: {"A": (bar["A"] / 1.03, bar["A"])} for each, bar in closes.items()}
    plan = {"calendar": "XASX", "first": "2030-01-07", "last": "2030-01-09", "symbols": ["A"]}
    season = Season(tmp_path, clock, prices, plan)
    league = season.league
    if kind != "season":
        league.cancel("w1", "Played as a forward window")
        hours = {"calendar": "XASX"} if kind == "forward" else {"weekdays": True}
        forward = {"symbols": ["A"], "bars": 3, "source": "folder:../prices", **hours}
        rules = {"seeds": 1, "warmup": 10, "costs": FREE, "forward": forward}
        league.open(rules=rules, deadline="2030-01-05")
    league.commit("live:", "quick")

    clock.now = utc("2030-01-06T23:30")  # Monday's session opened half an hour ago
    if kind != "forward with no calendar":
        with pytest.raises(ValueError, match="the cutoff for that bar was 2030-01-06 23:00"):
            league.post("quick", {"A": 1}, bar="2030-01-07")
    league.post("quick", {"A": 1})
    season.play("2030-01-09")

    monday, tuesday = prices[day("2030-01-07")]["A"], prices[day("2030-01-08")]["A"]
    paid = monday[1] if kind == "forward with no calendar" else tuesday[0]
    assert season.returns("quick")[:2] == pytest.approx([0, tuesday[1] / paid - 1])
    season.verify()
