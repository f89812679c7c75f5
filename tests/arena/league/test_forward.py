import functools
from datetime import timedelta
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from arena.league.client.entrant import post
from arena.league.host.advance import Orders, advance
from arena.league.host.intake import FolderClient
from arena.league.host.windows import open_window
from arena.league.protocol.calendar import bar_starts
from arena.league.protocol.rules import ForwardPlan
from arena.league.readers.boards import board
from arena.verify import verify_league
from tests.attestors import listening
from tests.leagues import MONDAY, enter, files_of, new_league, write_prices

PLAN = {"source": "A vendor", "symbols": ["A", "B"], "bars": 5, "weekdays": True}


@pytest.fixture
def forward(tmp_path, toy_track, clock):
    """Make a league whose window closes on Friday, and scores Monday to Friday."""

    def make(publish_data=True, **plan):
        rules = {"track": "toy", "publish_data": publish_data, "forward": PLAN | plan}
        host = new_league(tmp_path / "league", **rules)
        open_window(host, deadline=clock.after(hours=1))
        enter(host, "ada")
        return host

    return make


def test_bars_skip_weekends_and_holidays_and_start_strictly_after_the_close():
    plan = ForwardPlan(bars=3, every="12h", weekdays=True, holidays=["2030-01-07"])
    starts = bar_starts(plan, MONDAY - timedelta(days=3))
    assert [f"{start:%a %H}" for start in starts] == ["Fri 12", "Tue 00", "Tue 12"]


def test_a_forward_window_keeps_only_what_was_planned(forward, tmp_path, clock):
    host = forward()
    clock.wait(days=20)
    assert advance(host) == []
    advance(host, Orders(data=write_prices(tmp_path / "prices.csv", days=50, symbols="ABC")))
    window = host.state.windows["w1"]
    data = host.table(window, window.final.data.event.data).to_pylist()
    later = [row for row in data if row["time"] > window.close]
    assert [(row["time"].day, row["symbol"]) for row in later] == [
        (day, symbol) for day in range(7, 12) for symbol in "AB"
    ]
    assert board(host).evidence == "forward"
    assert board(host).caveats == ["Forward by the host's clock."]
    assert verify_league(host.folder).ok


@pytest.mark.parametrize(
    ("days_later", "prices", "message"),
    [
        (20, {"days": 30}, "no bar that starts after the close"),
        (
            20,
            {"skip": ["2030-01-09"]},
            "1 scheduled bars of A are missing, the first at 2030-01-09",
        ),
        (20, {"skip": ["2030-01-11,B"]}, "1 scheduled bars of B are missing"),
        (20, {"symbols": "A"}, "the data has no B"),
        (7, {}, "not over until 2030-01-12"),
        (0, {}, "window w1 is open until"),
    ],
)
def test_unfit_data_is_refused_and_changes_nothing(
    forward, tmp_path, clock, days_later, prices, message
):
    host = forward()
    clock.wait(days=days_later)
    before = files_of(host.folder)
    with pytest.raises(ValueError, match=message):
        advance(host, Orders(data=write_prices(tmp_path / "prices.csv", **prices)))
    assert files_of(host.folder) == before


def test_a_last_bar_that_may_be_late_is_waited_for(forward, tmp_path, clock):
    host = forward()
    last = host.state.windows["w1"].bars[-1]
    prices = write_prices(tmp_path / "prices.csv", skip=[f"{last:%F}"])
    lines = Path(prices).read_text().splitlines()
    Path(prices).write_text("\n".join([lines[0], *(n for n in lines[1:] if n < f"{last:%F}")]))
    clock.wait(seconds=(last - clock.now).total_seconds(), hours=25)
    with pytest.raises(ValueError, match=r"only be late, so wait and advance again$"):
        advance(host, Orders(data=prices))
    clock.wait(days=5)
    with pytest.raises(ValueError, match="--gaps"):
        advance(host, Orders(data=prices))


def test_missing_bars_pass_only_with_a_reason_on_the_board(forward, tmp_path, clock):
    host = forward()
    clock.wait(days=20)
    prices = write_prices(tmp_path / "prices.csv", skip=["2030-01-09"])
    advance(host, Orders(data=prices, gaps="A day of mourning"))
    assert "Scheduled bars of window w1 are missing: A day of mourning" in board(host).caveats
    assert verify_league(host.folder).ok


def test_with_no_plan_bars_from_the_future_are_refused_and_the_board_says_who_chose(
    host, tmp_path, clock
):
    open_window(host)
    advance(host)
    prices = write_prices(tmp_path / "prices.csv")
    with pytest.raises(ValueError, match="is not over yet"):
        advance(host, Orders(data=prices))
    clock.wait(days=7)
    advance(host, Orders(data=prices))
    window = host.state.windows["w1"]
    assert max(host.table(window, window.final.data.event.data)["time"].to_pylist()).day == 10
    assert "the host chose after the close" in board(host).caveats[-1]
    assert verify_league(host.folder).ok


def test_a_folder_feeds_interim_boards_and_then_the_final_one(forward, tmp_path, clock):
    (tmp_path / "feed").mkdir()
    write_prices(tmp_path / "feed" / "prices.csv")
    host = forward(source="folder:../feed", interim="2d")
    boards = []
    for _ in range(9):
        clock.wait(days=1)
        boards += [(clock.now.day, board(host).interim)] if advance(host) else []
    assert boards == [(9, True), (11, True), (12, False)]
    salts = [round_.data.event.salt for round_ in host.state.windows["w1"].rounds]
    assert salts[:2] == [None, None] and salts[2]
    assert "Interim" in board(host, version=1).caveats[0]
    assert verify_league(host.folder).boards == 3


def test_a_url_feeds_a_window_without_its_access_key_being_logged(
    forward, tmp_path, clock, monkeypatch
):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with listening(handler) as url:
        monkeypatch.setenv("FEED_KEY", "hunter2")
        host = forward(source=f"{url}/{{window}}.csv?k=$FEED_KEY")
        clock.wait(days=20)
        with pytest.raises(OSError, match=r"k=\$FEED_KEY answered 404"):
            advance(host)
        write_prices(tmp_path / "w1.csv")
        assert advance(host) == ["w1"]
    assert not any("hunter2" in event.payload for event in host.log.events())


def test_where_only_a_hash_is_public_a_verifier_brings_the_data(forward, tmp_path, clock):
    host = forward(publish_data=False)
    clock.wait(days=20)
    advance(host, Orders(data=write_prices(tmp_path / "prices.csv")))
    alone = verify_league(host.folder)
    assert (alone.ok, alone.replayed) == (True, 0)
    assert "Bring a copy with --data" in alone.unchecked[0]
    later_copy = write_prices(tmp_path / "mine.csv", days=90)
    assert verify_league(host.folder, data=[later_copy]).replayed == 2
    other = verify_league(host.folder, data=[write_prices(tmp_path / "other.csv", seed=1)])
    assert "other.csv is not the data that was logged" in other.error


def test_a_live_decision_is_hidden_until_its_cutoff_and_refused_after_it(forward, tmp_path, clock):
    host = forward()
    enter(host, "bob", "live:")
    post(FolderClient(host), "bob", {"A": 0.123})
    post(FolderClient(host), "bob", {"A": 0.456})
    with pytest.raises(ValueError, match="has no C; it has A, B"):
        post(FolderClient(host), "bob", {"C": 1})
    with pytest.raises(ValueError, match="ada is not a live entry"):
        post(FolderClient(host), "ada", {"A": 1})
    clock.wait(days=1)
    advance(host)
    assert not any("0.456" in event.payload for event in host.log.events())
    clock.now = MONDAY
    with pytest.raises(ValueError, match="too late: the cutoff"):
        post(FolderClient(host), "bob", {"A": 1}, bar=MONDAY)
    advance(host)
    assert host.state.windows["w1"].decisions["bob"][MONDAY].opened.event.weights == {"A": 0.456}
    assert verify_league(host.folder).ok


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"source": "fetch:yaho"}, "did you mean 'yahoo'"),
        ({"source": "fetch:ecb", "symbols": []}, "needs `symbols`"),
        ({"source": "folder:feed", "bars": None}, "needs `bars`"),
    ],
)
def test_a_source_that_could_never_deliver_is_refused_at_the_opening(forward, plan, message):
    with pytest.raises(ValueError, match=message):
        forward(**plan)


def test_a_month_that_may_have_begun_before_the_close_is_not_scored(tmp_path, clock):
    host = new_league(tmp_path / "league", seeds=1)
    open_window(host)
    advance(host)
    clock.wait(days=200)
    ends = ["2029-11-30", "2029-12-31", "2030-01-31", "2030-02-28", "2030-03-31"]
    rows = (f"{end},A,{100 + n},{101 + n * n}" for n, end in enumerate(ends))
    (tmp_path / "months.csv").write_text("\n".join(["date,symbol,open,close", *rows]))
    advance(host, Orders(data=str(tmp_path / "months.csv")))
    assert board(host).rows[0]["observations"] == 2
    assert verify_league(host.folder).ok
