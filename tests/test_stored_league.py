"""The stored league must verify in every release. If it fails, mend the code and not the league."""

import json

from arena.league.readers.reader import LeagueReader
from tests.support import ROOT, arena_json, on_older_cpu

LEAGUE = ROOT / "leagues" / "example"
PINNED = ["verify", LEAGUE, "--key", LEAGUE / "key.txt"]
WHOLE = {"ok": True, "events": 82, "replayed": 26, "boards": 4}


def test_it_verifies():
    assert arena_json(*PINNED).items() >= WHOLE.items()


def test_it_verifies_on_an_older_processor():
    assert json.loads(on_older_cpu("-m", "arena.cli", *PINNED, "--json")).items() >= WHOLE.items()


def test_it_opens_whole_with_a_window_of_each_track():
    windows = LeagueReader(LEAGUE).state.windows.values()
    assert {window.rules.track for window in windows} == {"bars", "book", "exam", "portfolio"}
    assert all(arena_json("board", LEAGUE, "--window", window.name)["rows"] for window in windows)
    assert len(arena_json("board", LEAGUE, "--standings")["standings"]) == 4
    for view in ("decisions", "returns", "scores", "leaderboard"):
        query = f"SELECT count(DISTINCT window_name) AS windows FROM {view}"
        assert arena_json("sql", LEAGUE, query) == [{"windows": 4}]
