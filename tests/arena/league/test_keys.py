import os
import stat

import pytest

from arena.league.host import keys
from arena.league.host.advance import advance
from arena.league.host.host import Host, stored_key
from arena.league.host.windows import open_window
from arena.ledger import Ledger
from arena.verify import verify_league
from tests.leagues import code, enter, new_league
from tests.support import ROOT, arena, arena_json, refusal, run_page


def test_a_league_carries_on_after_a_rotation_and_either_key_pins_it(host):
    old = host.log.key
    open_window(host, "dice")
    receipt = enter(host, "ada").receipt
    new = arena_json("key", "rotate", host.folder)["key"]
    assert arena_json("key", "show", host.folder) == {"key": new, "earlier": [old]}
    assert advance(Host(host.folder)) == ["w1"]
    assert all(verify_league(host.folder, key=key, since=receipt).ok for key in (old, new))


def test_a_writer_that_can_find_keys_outlives_a_rotation(host):
    running = Ledger(host.folder, stored_key)
    keys.rotate(host)
    running.append([("noted", {})])
    assert running.size == 3


def test_a_key_that_cannot_be_stored_is_not_rotated_to(host, monkeypatch):
    def fail(*_):
        raise OSError("the disk is full")

    monkeypatch.setattr(keys, "write_key", fail)
    assert "full" in refusal("key", "rotate", host.folder)
    assert host.log.size == 1


@pytest.fixture
def move_home(tmp_path, monkeypatch):
    return lambda: monkeypatch.setenv("ARENA_HOME", str(tmp_path / "new-home"))


def test_a_sealed_window_is_scored_from_a_backup_in_an_empty_home(host, tmp_path, move_home):
    open_window(host, "dice")
    enter(host, "ada", code("99"))
    arena("key", "backup", host.folder, backup := tmp_path / "backup")
    assert os.name != "posix" or stat.S_IMODE(backup.stat().st_mode) == 0o600
    move_home()
    assert "only the host" in refusal("advance", host.folder)
    for _ in range(2):
        assert arena_json("key", "restore", host.folder, backup)["missing"] == []
    assert arena_json("advance", host.folder)["scored"] == ["w1"]
    assert verify_league(host.folder).replayed == 2


def test_a_stale_backup_says_what_it_lacks(host, tmp_path, move_home):
    arena("key", "backup", host.folder, before_rotation := tmp_path / "first")
    keys.rotate(host)
    arena("key", "backup", host.folder, before_window := tmp_path / "second")
    open_window(host, "dice")
    enter(host, "ada")
    move_home()
    assert "since the last rotation" in refusal("key", "restore", host.folder, before_rotation)
    missing = arena_json("key", "restore", host.folder, before_window)["missing"]
    assert missing == ["the salt of window w1", "entry ada of window w1"]


def test_a_stale_backup_names_the_live_weights_that_would_fail_an_entry(
    tmp_path, toy_track, clock, move_home
):
    host = new_league(tmp_path / "league", track="toy", forward={"bars": 2})
    open_window(host, deadline=clock.after(hours=1))
    enter(host, "ada", "live:")
    arena("key", "backup", host.folder, backup := tmp_path / "backup")
    arena("post", host.folder, "A=1", "--name", "ada")
    move_home()
    (missing,) = arena_json("key", "restore", host.folder, backup)["missing"]
    assert missing.startswith("the weights of ada for 2030-01-05")


def test_a_backup_is_never_public_misplaced_or_damaged_unseen(host, tmp_path):
    other, backup = new_league(tmp_path / "other", track="toy"), tmp_path / "backup"
    assert "would be public" in refusal("key", "backup", host.folder, host.folder / "site/b")
    for _ in range(2):
        arena("key", "backup", host.folder, backup)
    assert "no backup of this league" in refusal("key", "backup", other.folder, backup)
    assert "another league" in refusal("key", "restore", other.folder, backup)
    content = backup.read_bytes()
    for damaged in (
        content[:-30],
        content.replace(bytes(stored_key(host.log.key)), bytes(32)),
    ):
        backup.write_bytes(damaged)
        assert "is damaged" in refusal("key", "restore", host.folder, backup)


def test_an_entrants_key_file(host, tmp_path):
    public = arena_json("key", "new", file := tmp_path / "team.key")["key"]
    assert "never replaced" in refusal("key", "new", file)
    assert arena("key", "show", file).stdout == f"{public}\n"
    open_window(host, "dice")
    arena("commit", host.folder, "builtin:1", "--name", "team", "--key", file)
    assert host.refresh().owners["team"] == ("team", public)


def test_the_page(tmp_path, monkeypatch):
    assert any("Verified" in out for out in run_page(ROOT / "docs/keys.md", tmp_path, monkeypatch))
