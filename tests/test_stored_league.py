"""What a release stored must work in every later one. On a failure, mend the code and not these."""

import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from arena.contest.methods import NEWEST_METHOD
from arena.ledger import Reader
from arena.tracks import find_track
from tests.stored.reading import pins, shown_boards
from tests.support import ROOT, arena, arena_json

STORED = ROOT / "tests" / "stored"
EXPECTED = {
    path.parent.name: json.loads(path.read_text())
    for path in sorted(STORED.glob("*/expected.json"))
}
EXPECTED["0.1.0"] |= {
    "method": 1,
    "finishing": [
        ["2016-06-10T12:00", "reveal {league} --name bob --window sealed"],
        ["2016-06-10T12:00", "advance {league} --window sealed --trust ada"],
        ["2016-06-10T12:00", "retire {league}"],
        ["2016-06-10T12:00", "advance {league} --data {prices}"],
    ],
}
every_release = pytest.mark.parametrize("release", EXPECTED)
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


def whole(report):
    keys = ("ok", "events", "blobs", "replayed", "rerun", "boards", "checkpoint")
    return {key: report[key] for key in keys}


def without_blob_names(value):
    """Parquet's bytes, unlike a table's digest, depend on the library that wrote them."""
    if not isinstance(value, dict):
        return str(value).endswith(".parquet") or value
    return {key: without_blob_names(each) for key, each in value.items()}


@every_release
def test_it_verifies_on_an_older_processor(release, on_older_cpu):
    report = on_older_cpu("-m", "arena.cli", "verify", STORED / release / "finished", "--json")
    assert whole(json.loads(report)) == whole(EXPECTED[release]["verified"])


@every_release
def test_it_verifies_even_once_every_event_and_rule_has_a_new_optional_field(release):
    command = [sys.executable, "-c", WITH_MORE_FIELDS, STORED / release / "finished"]
    report = subprocess.check_output(command)
    assert whole(json.loads(report)) == whole(EXPECTED[release]["verified"])


@every_release
def test_it_shows_the_boards_and_standings_that_it_did(release):
    assert shown_boards(STORED / release / "finished") == EXPECTED[release]["boards"]


@every_release
def test_open_windows_are_finished_as_the_release_would_have_and_the_league_goes_on(
    release, tmp_path, arena_home, clock
):
    stored, expected = STORED / release, EXPECTED[release]
    shutil.copytree(stored / "home", arena_home, dirs_exist_ok=True)
    league = shutil.copytree(stored / "unfinished", tmp_path / "league")
    size, paths = Reader(league).size, {"league": league, "prices": stored / "prices.csv"}
    for moment, line in expected["finishing"]:
        clock.now = datetime.fromisoformat(moment).replace(tzinfo=UTC)
        arena(*(word.format(**paths) for word in line.split()))
    ours = [(event.type, event.payload) for event in Reader(league).events(size)]
    for (kind, payload), (their_kind, theirs) in zip(ours, expected["ending"], strict=True):
        assert kind == their_kind
        assert without_blob_names(json.loads(payload)) == without_blob_names(json.loads(theirs))

    arena("open", league, "--data", "synthetic", "--window", "later")
    arena("commit", league, "builtin:momentum", "--name", "ada")
    arena("advance", league)
    openings = (event for event in Reader(league).events() if event.type == "window_opened")
    *earlier, latest = (json.loads(event.payload)["method"] for event in openings)
    assert ({*earlier}, latest) == ({expected["method"]}, NEWEST_METHOD)
    pooled = arena_json("board", league, "--standings")["standings"][0]["windows"]
    assert (pooled[0], pooled[-1]) == ("sealed", "later")
    assert arena_json("verify", league)["standings"] > 0


@pytest.mark.parametrize(
    ("release", "name"),
    [(release, name) for release in EXPECTED for name in EXPECTED[release]["pins"]],
)
def test_a_method_keeps_its_rules_house_agents_generators_and_datasets(release, name):
    track, pinned = find_track(name, EXPECTED[release]["method"]), EXPECTED[release]["pins"][name]
    assert pins(track, track.read_rules(pinned["rules"]), pinned["generated"]) == pinned


def test_a_stored_journal_verifies_and_counts_as_it_did(tmp_path):
    project = shutil.copytree(STORED / "0.2.0" / "project", tmp_path / "project")
    assert arena_json("verify", project)["ok"]
    assert arena_json("journal", "show", project).items() >= EXPECTED["0.2.0"]["journal"].items()


def test_the_example_league_verifies_and_has_every_track_in_sql():
    league = ROOT / "leagues" / "example"
    report = arena_json("verify", league, "--key", league / "key.txt")
    assert report.items() >= {"ok": True, "events": 82, "replayed": 26, "boards": 4}.items()
    for view in ("decisions", "returns", "scores", "leaderboard"):
        query = f"SELECT count(DISTINCT window_name) AS windows FROM {view}"
        assert arena_json("sql", league, query) == [{"windows": 4}]
