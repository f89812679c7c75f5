"""Live entries on the bar track."""

from datetime import timedelta

import pytest

from arena import League
from arena.league.client.weights import read_weights
from arena.league.host.advance import Orders, advance
from arena.league.host.windows import open_window
from arena.league.readers.boards import board
from arena.sql import query
from arena.tracks import find_track
from arena.verify import verify_league
from tests.leagues import MONDAY, code, enter, new_league, rows_by_name, write_prices
from tests.support import arena, arena_json, refusal

SAME_IN_CODE = """
def decide(obs):
    by_last_bar = {"2030-01-06": {"A": 0.5, "B": 0.25}, "2030-01-08": {"B": 1.0}}
    return by_last_bar.get(str(obs.time)[:10])
"""


def test_posted_weights_score_as_the_same_decisions_in_code_do(tmp_path, clock):
    plan = {"source": "A vendor", "symbols": ["A", "B"], "bars": 5}
    host = new_league(tmp_path / "league", seeds=2, forward=plan)
    open_window(host, deadline=MONDAY - timedelta(hours=1))
    enter(host, "coded", code(SAME_IN_CODE))
    for name in ("live", "unopened"):
        enter(host, name, "live:")
    (tmp_path / "weights.csv").write_text("Ticker;Weight\nA;0,5\nB;0,25\n")
    arena("post", host.folder, tmp_path / "weights.csv", "--name", "live")
    arena("post", host.folder, "B=100%", "--name", "live", "--bar", "2030-01-09")
    arena("post", host.folder, "A=1", "--name", "unopened")
    lost = host.refresh().windows["w1"].decisions["unopened"][MONDAY].posted.event.digest
    host.vault.put({f"decision/{lost}": b""})
    clock.wait(days=9)
    advance(host, Orders(data=write_prices(tmp_path / "prices.csv"), trust=["coded"]))
    rows = rows_by_name(board(host))
    assert rows["live"]["raw_return"] == rows["coded"]["raw_return"] != 0
    assert rows["live"]["provenance"] == "entrant-signed"
    assert "process" in rows["unopened"]["failed_gates"] and rows["unopened"]["z"] is None
    held = "SELECT list(weight ORDER BY time) FROM decisions WHERE name = 'live' AND symbol = 'B'"
    assert query(host, f"{held} AND seed = 0")[0][0].as_py() == [0.25, None, 1.0, None, None]
    assert verify_league(host.folder).error is None


@pytest.mark.parametrize(
    ("words", "message"),
    [(["A=1", "A=0"], "A has 2 weights"), (["A=x"], "not SYMBOL=WEIGHT"), (["=1"], "no symbol")],
)
def test_weights_that_make_no_sense_are_refused(words, message):
    with pytest.raises(ValueError, match=message):
        read_weights(words)


def test_a_post_finds_its_window_among_several(tmp_path, toy_track, clock):
    host = new_league(tmp_path / "league", track="toy", forward={"bars": 9})
    open_window(host, deadline=MONDAY - timedelta(hours=1))
    enter(host, "ada", "live:", carry=True)
    open_window(host, deadline=MONDAY + timedelta(days=3))
    enter(host, "bob", "live:", window="w2")
    for name, window in {"ada": "w1", "bob": "w2"}.items():
        assert arena_json("post", host.folder, "A=1", "--name", name)["window"] == window
    shared = refusal("post", host.folder, "A=1", "--name", "ada", "--bar", "2030-01-12")
    assert "choose w1 or w2 with --window" in shared
    assert "a live entry eve" in refusal("post", host.folder, "A=1", "--name", "eve")


@pytest.mark.parametrize(("weight", "message"), [(1.7e308, "add up to inf"), (10**309, "a number")])
def test_a_vast_weight_gets_one_message(tmp_path, clock, weight, message):
    host = new_league(tmp_path / "league", forward={"symbols": ["A", "B"], "bars": 5})
    open_window(host, deadline=MONDAY - timedelta(hours=1))
    enter(host, "ada", "live:")
    with pytest.raises(ValueError, match=message):
        League(host.folder).post("ada", {"A": weight, "B": weight})


def test_weights_under_a_percent_sign_are_never_taken_for_shares(tmp_path):
    def posted(text):
        (file := tmp_path / "weights.csv").write_text(text)
        return find_track("bars").read_post(read_weights([str(file)]), ())

    with pytest.raises(ValueError, match=r"'1\.5' may be a share or a percentage"):
        posted("symbol,Weight (%)\nKO,1.5\nXOM,0.4\n")
    assert posted("symbol,Weight (%)\nKO,1.5%\nXOM,0\n") == {"KO": 0.015, "XOM": 0}
    assert posted(",weight\nKO,0.6\nXOM,0.4\n") == {"KO": 0.6, "XOM": 0.4}


def test_a_dated_file_is_posted_only_for_its_bar(tmp_path, clock):
    host = new_league(tmp_path / "league", forward={"symbols": ["A", "B"], "bars": 5})
    open_window(host, deadline=MONDAY - timedelta(hours=1))
    enter(host, "ada", "live:")

    def post(first, second, *options):
        (file := tmp_path / "w.csv").write_text(f"date,symbol,weight\n{first},A,.5\n{second},B,.5")
        return "post", host.folder, file, "--name", "ada", *options

    assert arena_json(*post("2030-01-07", "2030-01-07"))["name"] == "ada"
    assert arena_json(*post("20300108", "20300108", "--bar", "2030-01-08"))["name"] == "ada"
    wrong = "is not the bar that this post is for, 2030-01-07"
    assert f"'2030-01-04' {wrong}" in refusal(*post("2030-01-04", "2030-01-04"))
    assert f"'2030-01-08' {wrong}" in refusal(*post("2030-01-07", "2030-01-08"))


def test_numerais_dates_are_of_the_week_before(tmp_path):
    def posted(friday):
        (file := tmp_path / "f.csv").write_text(f"ticker,friday_date,signal\nA,{friday},0.5\n")
        return find_track("forecast").read_post(read_weights([str(file)]), (), MONDAY)

    assert posted(20300104) == {"A": 0.5}
    with pytest.raises(ValueError, match="'20291228' is not the bar"):
        posted(20291228)
