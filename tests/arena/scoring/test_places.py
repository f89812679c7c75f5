"""Places, how sure they are, and the sentence that says so."""

import numpy as np
from pytest import approx

import arena
from arena.contest.boards import Board, present
from arena.scoring.rules import ScoringRules
from arena.stats.places import PlaceRange, place_ranges
from arena.tracks import find_track
from tests.arena.scoring.fields import SCORER, competitor, field, noise, outcome, rows

RULES = ScoringRules()


def board(*competitors, **options):
    everyone = field(*competitors, **options)
    scores = SCORER.score(everyone, RULES)
    shown = present(SCORER, RULES, everyone, scores)
    return Board(
        SCORER, RULES, everyone, "sealed", shown, scores.summary, "", interim=everyone.interim
    )


def entrant(name, returns, **columns):
    return competitor(name, outcome(returns, **columns))


def test_a_tie_for_first_is_not_passed_off_as_a_win():
    tied = (entrant(name, noise(0, 63, 4)) for name in "ab")
    found = board(*tied, entrant("c", noise(1, 63, -4)))
    assert found.headline.startswith("a is first of 3, level with b, and does best in")


def test_a_term_of_63_bars_names_a_winner_and_says_once_that_it_is_too_short():
    found = board(*(entrant(f"e{n}", noise(n, 63, 4 - n)) for n in range(10)))
    assert [(row["name"], row["place"], row["rank"]) for row in found.rows] == [
        (f"e{n}", n + 1, None) for n in range(10)
    ]
    first = found.rows[0]
    assert found.to_json()["headline"] == (
        f"e0 is first of 10, and does best in {first['chance_first']:.0%} of resamples; "
        "no skill is certified, which takes at least 91 bars, and there are 63."
    )
    assert 0.2 < first["chance_first"] < 0.7
    assert sum(row["chance_first"] for row in found.rows) == approx(1)
    assert all(row["place_low"] <= row["place"] <= row["place_high"] for row in found.rows)
    assert not any(row["reasons"] for row in found.rows)
    short, long = (str(arena.rank({"a": [noise(0, bars, 4)]})) for bars in (63, 252))
    assert "deflation" not in short and "DSR" not in short and "DSR" in long
    assert "It decides places" in short


def test_who_has_a_place():
    blocked = np.where(np.arange(756) == 9, "leverage", None)
    found = board(
        entrant("certified", noise(0, 756, 4)),
        entrant("blocked", noise(1, 756, 6), violation=blocked),
        entrant("loser", noise(2, 756, -1, 0.002)),
        entrant("idle", np.zeros(756), gross_exposure=0, net_exposure=0),
        entrant("reckless", noise(3, 756, 2, 0.08)),
        competitor("crashed", None, failures=("crashed",)),
        competitor("house", outcome(noise(4, 756, 1)), role="reference"),
    )
    assert [(row["name"], row["place"]) for row in found.rows if row["place"]] == [
        ("certified", 1),
        ("blocked", 2),
        ("loser", 3),
    ]
    assert [row["place"] for row in found.rows[:3]] == [1, 2, 3]
    assert found.headline.endswith("; its skill is certified.")
    reasons = {row["name"]: row["reasons"] for row in found.rows}
    assert reasons["idle"] == ["It never traded, so it has no place."]


def test_cash_with_a_token_holding_does_not_beat_those_who_lost():
    def holding(name, size):
        return entrant(name, size * noise(0, 63, 1), gross_exposure=size, turnover=size)

    found = board(entrant("loser", noise(1, 63, -1)), holding("token", 1e-6))
    assert [(row["name"], row["place"]) for row in found.rows] == [("loser", 1), ("token", None)]
    assert found.rows[1]["reasons"] == ["It never held 0.5% of equity, so it has no place."]
    assert board(holding("small", 0.01)).rows[0]["place"] == 1


def test_an_interim_board_places_and_certifies_nobody():
    entrants = entrant("a", noise(0, 756, 4)), entrant("b", noise(1, 756, 6))
    assert board(*entrants).summary["eligible"] == 2
    found = board(*entrants, interim=True)
    assert [(r["name"], r["place"], r["rank"], r["eligible"]) for r in found.rows] == [
        ("b", 1, None, False),
        ("a", 2, None, False),
    ]
    assert "so far" in found.headline
    assert found.summary["eligible"] == 0


def test_joining_late_does_not_win_on_a_few_lucky_bars():
    early, late = noise(0, 200, 2), noise(1, 10, 6)
    found = rows(
        competitor("early", outcome(early[:190]), outcome(early[190:], 190)),
        competitor("late", outcome(late, 190), first_window=1),
        pooled=True,
    )
    assert (found["early"]["place"], found["late"]["place"]) == (1, 2)


def test_a_first_day_has_places_and_claims_no_certainty():
    found = board(entrant("a", [-0.01]), entrant("b", [0.01]))
    assert [(r["name"], r["place_high"], r["chance_first"]) for r in found.rows] == [
        ("b", 2, None),
        ("a", 2, None),
    ]
    assert "too little to say" in found.headline


def test_equal_scores_share_their_chance_and_their_places():
    resampled = np.array([[2.0] * 20, [2.0] * 20, [1.0] * 19 + [3.0]])
    tied = PlaceRange(1, 2, approx(0.475))
    assert place_ranges(resampled) == [tied, tied, PlaceRange(3, 3, approx(0.05))]


def test_method_1_has_tie_groups_and_no_places():
    track = find_track("bars", 1)
    everyone = field(entrant("a", noise(0, 756, 4)), interim=True)
    (row,) = track.score(everyone, track.rules_model()).rows
    assert (row["rank"], row["tie_group"], "place" in row, "looks" in row) == (1, 1, False, False)


def test_crashing_to_wipe_out_a_lost_window_wins_no_place():
    good, bad, fair = noise(0, 60, 5), noise(1, 60, -3), noise(2, 120, 1)
    found = board(
        competitor("honest", outcome(fair[:60]), outcome(fair[60:], 60)),
        competitor("loser", outcome(bad), outcome(bad, 60)),
        competitor("quitter", outcome(good), None, failures=("crashed",)),
        competitor("absent", outcome(good), None),
        pooled=True,
    )
    assert [row["name"] for row in found.rows] == ["absent", "honest", "loser", "quitter"]
    assert (found.rows[-1]["place"], found.rows[-1]["chance_first"]) == (4, 0)
    assert "could hide a loss" in found.rows[-1]["reasons"][-1]


def test_opening_a_window_too_short_to_certify_says_so(tmp_path):
    league = arena.League.init(tmp_path / "league")
    term = {"start": "2015-01-02", "end": "2015-04-02"}
    assert (
        "63 scored bars, and certifying skill takes at least 123"
        in league.open("stocks", rules=term)["notes"][-1]
    )


def test_opening_a_season_too_short_to_certify_says_so(tmp_path, clock):
    plan = {"calendar": "24/7", "first": "2030-01-07", "last": "2030-01-31", "symbols": ["A"]}
    league = arena.League.init(tmp_path / "league", {"season": plan | {"source": "by hand"}})
    assert "25 scored bars, and certifying skill takes at least 91" in league.open()["notes"][-1]
    assert not any("certify" in note for note in league.open("stocks")["notes"])
