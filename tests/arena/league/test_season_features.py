"""Features and news in a season: they come with each bar, and never change an earlier one."""

import json

import pytest

import arena
from arena.sim.panel.arrivals import Arrivals
from tests.leagues import code
from tests.seasons import Season, wave

ENTRY = code("""
import json
def decide(obs):
    seen = obs.features["x"][-4:, :2].tolist() if "x" in obs.features else None
    print(json.dumps([obs.time.day, seen, [item.text for item in obs.news]]))
    return {"A": obs.features["x"][-1, 0] / 100} if seen else None
""")
HISTORY = ["2029-11-01,A,0", "2029-12-01,A,1", "2029-12-01,B,2", "2030-01-06,A,3"]


@pytest.fixture
def season(request, tmp_path, clock):
    season = Season(tmp_path, clock, wave(), **getattr(request, "param", {}))
    season.league.commit(ENTRY, "ada")
    return season


def play(season, day, features, news=()):
    """Deliver beside the prices, and later than them."""
    for name, column, rows in (("features", "x", features), ("news", "text", news)):
        if rows:
            lines = [f"available_at,symbol,{column}", *rows]
            season.file.with_name(f"{name}.csv").write_text("\n".join(lines))
    season.play(f"2030-01-{day:02}", trust="ada")


def seen(season):
    lines = (line for line in season.league.entry_log("ada").splitlines() if line[:1] == "[")
    return {day: rest for day, *rest in map(json.loads, lines)}


def four_days(season):
    news = ["2030-01-01,,Old", "2030-01-06 09:00,,Eve", "2030-01-07 09:00,a,Monday"]
    play(season, 7, [*HISTORY, "2030-01-07 12:00,B,4", "2030-01-09 12:00,A,9"], news)
    # History is rewritten, B's latest is revised, and an item turns up a day late.
    rewritten = ["2029-12-01,A,50", *HISTORY[2:], "2030-01-07 12:00,B,5"]
    play(season, 8, rewritten, [*news, "2030-01-07 10:00,B,Late"])
    play(season, 9, ["2030-01-01,A,60", "2030-01-07 13:00,B,6", "2030-01-09 12:00,A,7"])
    play(season, 10, [])


def test_a_delivery_never_changes_a_bar_that_was_decided_on(season):
    four_days(season)
    assert seen(season) == {
        6: [[[1, 2], [1, 2], [1, 2], [1, 2]], ["Eve"]],
        7: [[[1, 2], [1, 2], [1, 2], [3, 4]], ["Monday"]],
        8: [[[1, 2], [1, 2], [3, 4], [3, 5]], ["Late"]],
        9: [[[1, 2], [3, 4], [3, 5], [7, 6]], []],
    }
    assert season.verify().boards == 4


def test_a_host_that_backdates_fails_verification(season, monkeypatch):
    play(season, 7, HISTORY)
    with monkeypatch.context() as patch:
        patch.setattr(Arrivals, "due", lambda self, delivered, *_: dict(delivered))
        patch.setattr(Arrivals, "_append", lambda *_: None)
        play(season, 8, ["2030-01-03,A,50"])
    assert "dated outside its bar" in arena.League(season.folder).verify().error


@pytest.mark.parametrize("season", [{"publish_data": False}], indirect=True)
def test_private_ones_are_verified_from_what_the_host_signed(season, arena_home):
    four_days(season)
    features, news, prices = sorted((arena_home / "fetched").glob("w1-*"))
    assert season.verify(data=prices).boards == 0
    assert season.verify(data=prices, features=features, news=news).boards == 4
    vendors = season.file.with_name("features.csv")
    assert not season.league.verify(data=prices, features=vendors, news=news).ok


def test_the_file_given_at_the_opening_is_read_again_and_may_gain_a_column(tmp_path, clock):
    season = Season(tmp_path, clock, wave())
    season.league.cancel("w1", "It had no features")
    (file := tmp_path / "mine.csv").write_text("available_at,y\n2030-01-01,1\n")
    season.league.open(features=file)
    season.league.commit(ENTRY, "ada")
    season.play("2030-01-07", trust="ada")
    file.write_text("available_at,y,x\n2030-01-01,1,8\n")
    season.play("2030-01-09", trust="ada")
    assert [each and each[-1] for each, _ in seen(season).values()] == [None, None, [8, 8]]
    file.unlink()
    with pytest.raises(ValueError, match="put them back"):
        season.play("2030-01-10", trust="ada")
    season.verify()
