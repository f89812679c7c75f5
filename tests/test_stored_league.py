"""What a release stored must work in every later one. On a failure, mend the code and not these."""

import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from arena.core.tables import digest
from arena.ledger import Reader
from arena.tracks import find_track
from tests.support import ROOT, arena, arena_json, on_older_cpu

STORED = ROOT / "tests" / "stored" / "0.1.0"
FINISHED = STORED / "finished"
EXPECTED = json.loads((STORED / "expected.json").read_text())
WHOLE = {
    key: EXPECTED["verified"][key]
    for key in ("ok", "events", "blobs", "replayed", "rerun", "boards", "checkpoint")
}
WITH_MORE_FIELDS = """
import sys
from pydantic.fields import FieldInfo
from arena.core.models import Model

def add_a_field(model, **_):
    if model.__module__.endswith(("events", "rules", "limits")):
        model.__pydantic_fields__["added_later"] = FieldInfo(annotation=int, default=7)

Model.__pydantic_init_subclass__ = classmethod(add_a_field)
from arena.cli.main import main
from arena.league.readers.reader import LeagueReader

window = LeagueReader(sys.argv[1]).state.windows["bars"]
parts = window.entries["ada"].event, window.final.board.event, window.rules, window.track_rules
assert [part.added_later for part in parts] == [7] * 4
main(["verify", sys.argv[1], "--json"])
"""


def places(board):
    return [[row["name"], row["rank"], row["score"]] for row in board["rows"]]


def without_blob_names(value):
    """Parquet's bytes, unlike a table's digest, depend on the library that wrote them."""
    if not isinstance(value, dict):
        return str(value).endswith(".parquet") or value
    return {key: without_blob_names(each) for key, each in value.items()}


@pytest.fixture
def unfinished(tmp_path, arena_home, clock):
    shutil.copytree(STORED / "home", arena_home, dirs_exist_ok=True)
    clock.now = datetime(2016, 6, 10, 12, tzinfo=UTC)
    return shutil.copytree(STORED / "unfinished", tmp_path / "league")


def test_it_verifies_on_an_older_processor():
    report = json.loads(on_older_cpu("-m", "arena.cli", "verify", FINISHED, "--json"))
    assert report.items() >= WHOLE.items()


def test_it_verifies_even_once_every_event_and_rule_has_a_new_optional_field():
    output = subprocess.check_output([sys.executable, "-c", WITH_MORE_FIELDS, FINISHED])
    assert json.loads(output).items() >= WHOLE.items()


def test_it_shows_the_boards_and_standings_that_it_did():
    names = [window["name"] for window in arena_json("status", FINISHED)["windows"]]
    boards = [arena_json("board", FINISHED, "--window", name) for name in names]
    boards += arena_json("board", FINISHED, "--standings")["standings"]
    assert {board["title"]: places(board) for board in boards} == EXPECTED["boards"]


def test_open_windows_are_finished_as_the_release_would_have_and_the_league_goes_on(unfinished):
    size = Reader(unfinished).size
    arena("reveal", unfinished, "--name", "bob", "--window", "sealed")
    arena("advance", unfinished, "--window", "sealed", "--trust", "ada")
    arena("retire", unfinished)
    arena("advance", unfinished, "--data", STORED / "prices.csv")
    ours = [(event.type, event.payload) for event in Reader(unfinished).events(size)]
    for (kind, payload), (expected_kind, expected) in zip(ours, EXPECTED["ending"], strict=True):
        assert kind == expected_kind
        assert without_blob_names(json.loads(payload)) == without_blob_names(json.loads(expected))
    arena("open", unfinished, "--data", "synthetic")
    arena("commit", unfinished, "builtin:momentum", "--name", "ada")
    arena("advance", unfinished)
    openings = (e for e in Reader(unfinished).events() if e.type == "window_opened")
    assert [json.loads(event.payload)["method"] for event in openings] == [1, 1, 2]
    pooled = arena_json("board", unfinished, "--standings")["standings"][0]
    assert pooled["windows"] == ["sealed", "w3"]
    assert arena_json("verify", unfinished).items() >= {"boards": 3, "standings": 1}.items()


@pytest.mark.parametrize("name", EXPECTED["pins"])
def test_method_1_keeps_its_rules_house_agents_generators_and_datasets(name):
    track, pinned = find_track(name, 1), EXPECTED["pins"][name]
    rules = track.read_rules(pinned["rules"])
    generated = {each: track.load(each, rules, bytes(32)).table for each in pinned["generated"]}
    assert pinned == {
        "rules": track.write_rules(rules),  # A new rule must be among the track's `added_rules`.
        "house": [[key, one.entry.spec, one.role] for key, one in track.house(rules).items()],
        "generated": {source: digest(table) for source, table in generated.items()},
        "shipped": {each.name: [digest(each.table), each.tradable] for each in track.shipped()},
    }


def test_the_example_league_verifies_and_has_every_track_in_sql():
    league = ROOT / "leagues" / "example"
    report = arena_json("verify", league, "--key", league / "key.txt")
    assert report.items() >= {"ok": True, "events": 82, "replayed": 26, "boards": 4}.items()
    for view in ("decisions", "returns", "scores", "leaderboard"):
        query = f"SELECT count(DISTINCT window_name) AS windows FROM {view}"
        assert arena_json("sql", league, query) == [{"windows": 4}]
