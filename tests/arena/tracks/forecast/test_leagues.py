"""Posted files and code, in a forward window and in a season."""

from datetime import timedelta

import pytest
from scipy.stats import spearmanr

import arena
from tests.leagues import code
from tests.seasons import day, utc, wave
from tests.support import ROOT, refusal, run_page

PRICES = wave(symbols="ABCDE")
RULES = {"track": "forecast", "horizon": 2, "warmup": 10, "resamples": 100, "adjusted": True}
PLAN = {"calendar": "24/7", "symbols": [*"ABCDE"]}
RANKING = "ticker,signal\nA US,0.1\nB US,0.5\nC US,0.3\nD US,0.9\nE US,0.7\n"
COUNTER = """
calls = []
def predict(obs):
    calls.append([item.text for item in obs.news])
    assert len(calls) != 2 or calls[1] == ["7", "8"], calls
    return obs.closes[-1] * (-1) ** len(calls)
"""


def expected(prediction, first):
    start, end = (PRICES[day(first) + timedelta(n)] for n in (0, 2))
    return spearmanr(prediction, [end[each] / start[each] for each in "ABCDE"]).statistic


def write_prices(file, until):
    rows = (f"{d},{s},{p}" for d in PRICES if d <= day(until) for s, p in PRICES[d].items())
    file.write_text("\n".join(["date,symbol,close", *rows]))
    return file


def by_round(league, name, column="spearman"):
    query = f"SELECT {column} FROM returns WHERE name = '{name}' ORDER BY time"
    return league.sql(query)[column].to_pylist()


def test_a_season_scores_each_round_when_its_horizon_is_over(tmp_path, clock):
    plan = PLAN | {"first": "2030-01-07", "last": "2030-01-13"}
    league, file = arena.League.init(tmp_path / "l", RULES | {"season": plan}), tmp_path / "f.csv"
    news = tmp_path / "news.csv"
    news.write_text("available_at,text\n2030-01-07 12:00,7\n2030-01-08 12:00,8\n")

    def play(until):
        clock.now = utc(until) + timedelta(hours=29)
        league.advance(data=write_prices(tmp_path / "p.csv", until), news=news, trust=["code"])
        return {row.name: row for row in league.board().rows}

    league.open()
    league.commit(code(COUNTER), name="code")
    league.commit("live:", name="ann")
    file.write_text(RANKING + "F US,0.2\n")
    assert "line 7, column 'ticker'" in refusal("post", tmp_path / "l", file, "--name", "ann")
    file.write_text("ID,Rank1,Rank2,Rank3,Rank4,Rank5\nA,1,0,0,0,0\n")
    assert "takes one prediction" in refusal("post", tmp_path / "l", file, "--name", "ann")
    file.write_text(RANKING.replace("0.1", "0.1234567"))
    league.post("ann", file)
    assert "1234567" not in str(league.sql("SELECT payload FROM events").to_pylist())
    assert play("2030-01-07")["ann"].place is None
    assert "1234567" in str(league.sql("SELECT payload FROM events").to_pylist())
    assert league.board().headline == "No rounds have been scored yet."
    assert play("2030-01-09")["ann"].spearman == pytest.approx(
        expected([1, 3, 2, 5, 4], "2030-01-07")
    )
    league.commit("live:", name="late")
    league.post("late", {"A": 2, "B": 1})
    rows = play("2030-01-13")
    assert by_round(league, "ann", "forecasts") == [5, 0, 0]
    assert by_round(league, "late") == pytest.approx(
        [0, 0, expected([2, 0, 1, 1, 1], "2030-01-11")]
    )
    starts = {"2030-01-07": -1, "2030-01-09": 1, "2030-01-11": -1}
    own = [sign * expected(range(5), first) for first, sign in starts.items()]
    assert by_round(league, "code") == pytest.approx(own)
    assert sorted(rows[name].place for name in ("ann", "code", "late")) == [1, 2, 3]
    assert by_round(league, "ann", "contribution")[0] is not None
    report = league.verify()
    assert report.ok, report.error


def test_a_forward_window_takes_m6s_files_for_its_rounds_only(tmp_path, clock):
    rules = RULES | {"form": "quintiles", "forward": PLAN | {"bars": 5}}
    league, file = arena.League.init(tmp_path / "l", rules), tmp_path / "m6.csv"
    with pytest.raises(ValueError, match="score nothing in so few bars"):
        league.open(rules=rules | {"horizon": 5})
    league.open(deadline="2030-01-06 12:00")
    league.commit("live:", name="ann")
    file.write_text("ID,Rank1,Rank2,Rank3,Rank4,Rank5,Decision\nA,1,0,0,0,0,1\n")
    with pytest.raises(ValueError, match="no bar of window w1"):
        league.post("ann", file, bar="2030-01-08")
    league.post("ann", file, bar="2030-01-09")
    for until in ("2030-01-07", "2030-01-11"):
        clock.now = utc(until) + timedelta(hours=29)
        league.advance(data=write_prices(tmp_path / "p.csv", until), interim=until < "2030-01-11")
    assert by_round(league, "ann", "forecasts") == [0, 1]
    missed, posted = by_round(league, "ann", "rps")
    assert missed == pytest.approx(0.16) and posted != missed
    assert [ir is None for ir in by_round(league, "ann", "ir")] == [True, False]
    report = league.verify()
    assert report.ok, report.error


def test_the_page_of_the_docs_leads_to_a_verified_board(tmp_path, monkeypatch):
    *_, tried, _, board, verified, _ = run_page(ROOT / "docs/forecast.md", tmp_path, monkeypatch)
    assert "Two runs agree" in tried and "Verified" in verified
    assert "ada: It did no better than the neutral forecast." in board
