import shutil

import pytest
from nacl.signing import SigningKey

from arena.core.home import home
from arena.league.host.advance import advance
from arena.league.host.host import Host
from arena.league.host.windows import open_window
from arena.league.protocol.commitments import signed
from arena.league.protocol.events import EntryCommitted
from arena.league.readers import reader as reading
from arena.league.readers.boards import board, standings
from arena.league.readers.reader import LeagueReader
from arena.league.readers.status import status
from arena.verify import verify_league
from tests.leagues import enter, fork_of
from tests.support import arena


@pytest.fixture
def cached(host, monkeypatch):
    monkeypatch.setattr(reading, "SNAPSHOT_EVERY", 2)
    for _ in range(3):
        open_window(Host(host.folder), "dice")
        enter(Host(host.folder), "ada")
        advance(Host(host.folder))
    LeagueReader(host.folder).refresh()
    return host


def test_a_snapshot_gives_what_the_log_gives_without_folding_it(cached, monkeypatch):
    expected = status(cached), board(cached, "w1").rows
    monkeypatch.setattr(reading, "follow", None)
    league = LeagueReader(cached.folder)
    assert status(league) == expected[0]
    assert "entries" not in vars(league.state.windows["w1"])
    assert board(league, "w1").rows == expected[1]


def test_standings_keep_no_events_of_past_windows_in_memory(cached):
    league = LeagueReader(cached.folder)
    assert standings(league)[0].rows == standings(cached)[0].rows
    first = league.state.windows["w1"]
    assert not {*first.LARGE, "entries"} & vars(first).keys()
    assert not {*first.final.LARGE} & vars(first.final).keys()


def test_a_league_written_from_snapshots_verifies(cached):
    assert verify_league(cached.folder).boards == 3


def test_a_damaged_snapshot_is_ignored(cached):
    (snapshot,) = home().glob("cache/*")
    snapshot.write_bytes(snapshot.read_bytes()[:40])
    assert LeagueReader(cached.folder).state.trials == 3


def test_a_snapshot_with_a_damaged_part_is_deleted_and_never_believed(cached):
    (snapshot,) = home().glob("cache/*")
    head, _, tail = snapshot.read_bytes().rpartition(b"entrant")
    snapshot.write_bytes(head + b"Entrant" + tail)
    with pytest.raises(OSError, match="repeat the command"):
        board(LeagueReader(cached.folder))
    assert board(LeagueReader(cached.folder)).rows == board(cached).rows


def test_a_league_past_the_threshold_is_published_again_and_again(host):
    open_window(host, "dice")
    key, fields = SigningKey.generate(), {"kind": "code", "trials": 1, "held": False}
    with host.writing() as batch:
        for n in range(reading.SNAPSHOT_EVERY + 1):
            terms = {"window": "w1", "name": f"e{n % 5}", "digest": f"{n:064x}", "carry": False}
            batch.add(signed(EntryCommitted, host.state.id, key, **terms, **fields))
    for _ in range(2):
        arena("publish", host.folder)
    assert list(home().glob("cache/*"))


def test_a_snapshot_of_another_history_is_ignored(cached, tmp_path):
    fork = fork_of(cached, earlier := tmp_path / "earlier")
    for host, name in ((cached, "lost"), (fork, "kept")):
        open_window(host, "dice", name=name)
        advance(host)
        LeagueReader(host.folder).refresh()
    shutil.rmtree(cached.folder)
    earlier.rename(cached.folder)
    assert list(LeagueReader(cached.folder).state.windows)[-1] == "kept"
