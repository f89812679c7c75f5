from concurrent.futures import ThreadPoolExecutor

import pytest

from arena.league.host.advance import Orders, advance, open_scheduled
from arena.league.host.host import Host
from arena.league.host.windows import open_window
from arena.ledger import files
from arena.server.scheduler import advancer
from tests.leagues import new_league, write_prices


def test_a_stuck_window_backs_off_alone(tmp_path, toy_track, clock, monkeypatch, caplog):
    plan = {"source": "folder:../feed", "bars": 2}
    host = new_league(tmp_path / "league", track="toy", forward=plan)
    monkeypatch.setattr("arena.server.scheduler.time.monotonic", lambda: clock.now.timestamp())
    open_window(host, deadline=clock.after(hours=1))
    one_pass = advancer(Host(host.folder), Orders(unattended=True))
    clock.wait(days=5)
    for _ in range(9):
        clock.wait(minutes=1)
        one_pass()
    open_window(host, "dice", deadline=clock.after(seconds=1))
    clock.wait(seconds=1)
    one_pass()
    assert host.refresh().windows["w2"].final
    assert len([record for record in caplog.records if "window w1" in record.message]) == 9
    (tmp_path / "feed").mkdir()
    write_prices(tmp_path / "feed" / "prices.csv")
    clock.wait(minutes=1)
    one_pass()
    assert host.refresh().windows["w1"].final


def scheduled(folder, clock, data):
    schedule = {"first": clock.now, "every": "1h", "open_for": "1h", "data": data}
    return new_league(folder, track="toy", schedule=schedule)


def test_a_window_opens_once_and_while_another_is_being_scored(tmp_path, toy_track, clock):
    host = scheduled(tmp_path / "league", clock, "dice")
    with ThreadPoolExecutor(4) as pool, files.lock(host.vault.folder):
        list(pool.map(open_scheduled, [Host(host.folder) for _ in range(4)], timeout=60))
    assert len(host.refresh().windows) == 1


def test_a_window_that_cannot_open_holds_up_no_other(tmp_path, toy_track, clock):
    host = scheduled(tmp_path / "league", clock, str(tmp_path / "missing.csv"))
    open_window(host, "dice")
    with pytest.raises((ValueError, OSError), match=r"missing\.csv"):
        advance(host)
    assert host.refresh().windows["w1"].final
