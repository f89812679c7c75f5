"""An entry with a key in it is refused, and `commit` says what it took."""

import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support import arena, arena_json, refusal


@pytest.fixture(autouse=True)
def league(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules.toml").write_text("open_code = true\n")
    arena("init", "league", "--rules", "rules.toml")
    arena("open", "league", "--data", "synthetic")
    Path("mine/deep").mkdir(parents=True)
    Path("mine/agent.py").write_text("def decide(obs):\n    return {}\n")
    arena("key", "new", "ada.key")


def zipped(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("ada.key")


def tarred(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.add("ada.key")


PLANTED = {
    "key": lambda path: arena("key", "new", path),
    "key saved on Windows": lambda path: path.write_text("AB" * 32 + "\r\n", "utf-16"),
    "own key in a setting": lambda path: path.write_text(f"KEY={Path('ada.key').read_text()}"),
    "backup": lambda path: arena("key", "backup", "league", path),
    "zipped key": zipped,
    "key in a tar file": tarred,
    "PEM": lambda path: path.write_text(f"-----BEGIN {'PRIVATE'} KEY-----\n{'A' * 64}\n"),
}


@pytest.mark.parametrize("kind", PLANTED)
def test_an_entry_with_a_secret_is_refused(kind):
    PLANTED[kind](Path("mine/deep/notes"))
    for how in ((), ("--digest-only",)):
        said = refusal("commit", "league", "mine", "--name", "ada", "--key", "ada.key", *how)
        assert "deep/notes holds" in said
    assert "entry_committed" not in arena("log", "league").stdout


def test_a_vault_is_refused_by_try_too(arena_home):
    shutil.copy(next(arena_home.rglob("vault.sqlite")), "mine/copy")
    assert "copy holds the secrets" in refusal("try", "mine", "league")


def test_the_host_refuses_what_an_older_client_lets_through(monkeypatch):
    monkeypatch.setattr("arena.league.client.entrant.check_no_secrets", lambda *_: None)
    shutil.copy("ada.key", "mine")
    assert "ada.key holds a signing key" in refusal("commit", "league", "mine", "--name", "ada")


def test_commit_lists_the_files_that_it_takes():
    Path("mine/deep/sums.txt").write_text(f"{'ab' * 32}  model.bin\n")
    shutil.copy("ada.key", "mine/.key")  # hidden files stay behind
    taken = ["agent.py", "deep/sums.txt"]
    assert arena_json("commit", "league", "mine", "--name", "ada")["files"] == taken
    assert "\n  ".join(taken) in arena("commit", "league", "mine", "--name", "ada").stdout
