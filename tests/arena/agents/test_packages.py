"""The rule `packages`, with wheels that the tests make."""

import io
import tarfile
from pathlib import Path

import pytest

from arena.agents.limits import Limits
from arena.agents.manifest import read_manifest
from arena.agents.packages import check_requirements, prepare
from arena.entries import Entry
from arena.league.host.windows import open_window
from arena.league.protocol.rules import Rules
from tests.leagues import SMALL_BARS, new_league
from tests.support import arena, arena_json, refusal
from tests.wheels import offer, only_index

AGENT = """
import os, sizer
assert not os.access(sizer.__file__, os.W_OK) and os.path.exists(sizer.__cached__)
def decide(obs): return {obs.symbols[0]: sizer.SHARE}
"""


@pytest.fixture
def index(tmp_path, monkeypatch, bubblewrap):
    monkeypatch.chdir(tmp_path)
    only_index(folder := tmp_path / "index", monkeypatch)
    return folder


def test_host_entrant_and_verifier_have_the_versions_of_the_opening(index, tmp_path, monkeypatch):
    offer(index, "sizer", "1.0", "from half_life import SHARE", needs=["half_life"])
    offer(index, "half_life", "1.0", "SHARE = 0.5")
    host = new_league("league", packages=["Sizer"], open_code=True, **SMALL_BARS)
    pins = open_window(host, "synthetic").window.rules.pins
    assert pins == ("half-life==1.0", "sizer==1.0")
    offer(index, "half_life", "2.0", "SHARE = 0.25")

    Path("ada").mkdir()
    Path("ada/main.py").write_text(AGENT)
    Path("ada/requirements.txt").write_text("sizer\ntorch\n")
    commit = ("commit", "league", "ada", "--name", "ada")
    for command in (("try", "ada", "league"), commit, (*commit, "--digest-only")):
        assert "requirements.txt needs torch" in refusal(*command)
    Path("ada/requirements.txt").write_text("sizer\n")
    assert arena_json("try", "ada", "league")["ok"]
    assert "only your own packages" in refusal("try", "ada", "league", "--trust")
    arena(*commit)
    arena("advance", "league")
    assert open_window(host, "synthetic").window.rules.pins == pins
    without = arena_json("verify", "league")["rerun"]

    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "verifier"))
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "ada"))
    assert "found no wheels" in refusal("verify", "league", "--rerun")  # and so no finding
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    assert arena_json("verify", "league", "--rerun")["rerun"] == without + 1


def test_a_package_that_cannot_be_imported_is_the_machines_fault_and_ran_only_inside(index):
    mark = index / "ran"
    offer(index, "broken", "1", f"open({str(mark)!r}, 'w')")
    with pytest.raises(OSError, match="cannot be imported"):
        prepare(["broken"], Limits(pins=["broken==1"]))
    assert not mark.exists()


def test_source_is_never_built(index):
    index.mkdir()
    setup = f"open({str(index / 'ran')!r}, 'w')".encode()
    with tarfile.open(index / "raw-1.tar.gz", "w:gz") as archive:
        (member := tarfile.TarInfo("raw-1/setup.py")).size = len(setup)
        archive.addfile(member, io.BytesIO(setup))
    with pytest.raises(OSError, match="found no wheels"):
        prepare(["raw"], Limits(pins=["raw==1"]))
    assert not (index / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "-e.",
        "--pre",
        "./a",
        "a @ file:///a.whl",
        "a==1+b.whl",
        "a===1.zip",
        "a==1\n-e.",
        "a;os_name=='nt'",
    ],
)
def test_only_names_and_versions_reach_pip(text):
    for values in ({"packages": [text]}, {"limits": {"pins": [text]}}):
        with pytest.raises(ValueError, match=r"packages|pins"):
            Rules.from_flat(values, "rules")


def test_a_name_cannot_pass_for_a_file():
    rules = Rules.from_flat({"packages": ["A.tar.gz", "b[c] >= 1.2, <2"]}, "rules")
    assert rules.packages == ("a-tar-gz", "b[c]<2,>=1.2")


def check(content):
    entry = Entry("code", "", {"requirements.txt": content})
    check_requirements(entry, ["scikit-learn==1.5.0"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_are_read_as_people_save_them(encoding):
    text = (
        "# mine\r\n-i https://example.org\r\n\r\nnumpy==1.0\r\nScikit_Learn>=1.4 \\\r\n"
        "  --hash=sha256:00  # why\r\npywin32; sys_platform == 'win32'\r\n"
    )
    check(text.encode(encoding))
    with pytest.raises(ValueError, match="needs xgboost,"):
        check(f"{text}xgboost".encode(encoding))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"scikit-learn==1.2", "the league has 1.5.0"),
        (b"-r more.txt", "not a package's name"),
        (b"git+https://example.org/a.git", "not a package's name"),
    ],
)
def test_what_a_league_cannot_give_is_named(line, message):
    with pytest.raises(ValueError, match=message):
        check(line)


def test_the_trained_example_needs_only_what_its_template_gives(tmp_path):
    entry = Entry.load(arena_json("new", tmp_path / "trees", "--language", "lightgbm")["path"])
    assert read_manifest(entry).main == "agent.py"
    check_requirements(entry, [f"{name}==1" for name in Rules.template("ml").packages])
