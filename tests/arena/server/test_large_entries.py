"""An entry with a trained model, from the entrant's folder to a verifier's sandbox."""

import json
import os
import tracemalloc
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest

from arena.core.home import home
from arena.entries import Entry
from arena.entries.contents import PIECE, held
from arena.entries.secrets import check_no_secrets
from arena.league.host.windows import open_window
from arena.ledger import Reader
from arena.server.app import create_app
from tests.arena.server.served import in_a_thread
from tests.leagues import SMALL_BARS, new_league
from tests.support import arena_json, need, refusal

SIZE = 40 << 20
AGENT = f"""
import os
assert os.path.getsize("model.bin") == {SIZE}
def decide(obs): return {{obs.symbols[0]: 0.5}}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "ada").mkdir()
    (folder / "main.py").write_text(AGENT)
    (folder / "model.bin").write_bytes(os.urandom(PIECE) * (SIZE // PIECE))
    return folder


def lightly(*command):
    """Run a command, in which neither it nor the server may hold half of the entry."""
    tracemalloc.start()
    try:
        result = arena_json(*command)
        assert tracemalloc.get_traced_memory()[1] < SIZE / 2, command
    finally:
        tracemalloc.stop()
    return result


def test_it_is_never_held_in_memory(folder, tmp_path, monkeypatch):
    need("bwrap")
    host = new_league("league", open_code=True, intake={"open": True}, **SMALL_BARS)
    open_window(host, "synthetic")
    with in_a_thread(create_app(host.folder)) as url:
        lightly("commit", url, "ada", "--name", "ada", "--digest-only")
        lightly("reveal", url, "--name", "ada")
        lightly("commit", url, "ada", "--name", "ada")
        reply = httpx.post(f"{url}/api/reveals/zip", headers={"arena-request": "{"})
        assert reply.status_code == 422
    assert not list(home().rglob(".upload-*"))
    lightly("key", "backup", "league", "backup.zip")
    with pytest.raises(ValueError, match="backup of a league's key"):
        check_no_secrets(Entry.load("backup.zip"))

    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "restored"))
    lightly("key", "restore", "league", "backup.zip")
    lightly("advance", "league", "--jobs", "1")
    assert next(r for r in arena_json("board", "league")["rows"] if r["name"] == "ada")[
        "raw_return"
    ]
    # A verifier reserves memory that it never touches, so watch what it reads whole instead.
    read, whole = [], Reader.read_blob
    monkeypatch.setattr(
        Reader, "read_blob", lambda log, name: read.append(name) or whole(log, name)
    )
    report = arena_json("verify", "league", "--rerun")
    assert report["rerun"] == report["replayed"]
    assert {Path(name).suffix for name in read} == {".parquet"}


def test_an_upload_that_stalls_is_ended_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("arena.server.uploads.GRACE_SECONDS", 0.05)
    monkeypatch.setattr("arena.server.uploads.FROM_ONE_ADDRESS", 1)
    request = json.dumps(
        {"window": "w1", "name": "a", "envelope": {"salt": "0" * 64, "archive": ""}}
    )
    host = new_league(tmp_path / "league")
    (left := host.vault.folder / ".upload-of-a-killed-server").mkdir()
    os.utime(left, (0, 0))
    with in_a_thread(create_app(host.folder)) as url:
        for _ in range(2):
            with closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
                headers = {"arena-request": request, "content-length": "1000"}
                connection.request("POST", "/api/reveals/zip", b"PK", headers)
                assert connection.getresponse().status == 408
    assert not list(home().rglob(".upload-*"))


def test_its_digest_is_that_of_the_same_files_in_memory(folder):
    entry = Entry.load(folder)
    assert entry.digest() == Entry("code", "", held(entry.files)).digest()


def test_a_key_is_found_across_two_pieces(folder):
    key = bytes(range(32))
    Path("ada/model.bin").write_bytes(bytes(PIECE - 9) + key.hex().encode() + bytes(PIECE))
    with pytest.raises(ValueError, match="your signing key"):
        check_no_secrets(Entry.load(folder), key)


def test_one_past_the_rules_is_refused_before_it_is_sent(folder):
    os.truncate("ada/model.bin", 101 << 20)
    open_window(new_league("league", **SMALL_BARS), "synthetic")
    assert "the rules allow 100" in refusal("commit", "league", "ada", "--name", "ada")
