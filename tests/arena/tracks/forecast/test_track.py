from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from arena.contest.playing import run_contest
from arena.contest.track import Conditions, Setting
from arena.contest.workers import Workers
from arena.core.dataset import Dataset
from arena.entries import Entry
from arena.scoring.field import Competitor, Field
from arena.sim.synthetic import synthetic_market
from arena.tracks import find_track
from arena.tracks.forecast import TRACK
from arena.tracks.forecast.rounds import outcome
from arena.tracks.forecast.rules import ForecastRules
from tests.leagues import code

MARKET = synthetic_market(b"forecast", 12, 60)
RULES = ForecastRules(warmup=10, horizon=3, resamples=100)
LAST_MOVE = "obs.closes[-1] / obs.closes[-2]"


def prepared(market=MARKET, **rules):
    return TRACK.prepare(Setting(market.to_table(), RULES.model_copy(update=rules), b""))


def run(answer, material):
    entry = code(f"def predict(obs):\n    return {answer}")
    return TRACK.run("a", entry, material, Conditions(trusted=True))


def judged(edges, rules=RULES, unadjusted=False):
    """Return the row of one entry, from its edges by window and the day on which each starts."""
    outcomes = {}
    for day, own in edges.items():
        starts = (day + rules.step * np.arange(len(own))).astype("M8[D]")
        values = {"forecasts": own != 0, "edge": own, "spearman": own}
        outcomes[str(day)] = outcome(starts, starts + rules.horizon, values, rules, unadjusted)
    field = Field([Competitor("a", "entrant", tuple(outcomes), outcomes)], "sealed", 1)
    return TRACK.score(field, rules).rows[0]


@pytest.mark.parametrize("delay", [0, 1])
def test_a_round_scores_the_return_that_starts_after_its_delay(delay):
    material, close = prepared(delay=delay), MARKET.close
    (scored,) = TRACK.replay([run(LAST_MOVE, material).trajectory], material)
    expected = [
        spearmanr(close[t] / close[t - 1], close[t + delay + 3] / close[t + delay]).statistic
        for t in range(9, 57 - delay, 3)
    ]
    assert scored["spearman"].to_pylist() == pytest.approx(expected)


def test_a_symbol_sits_out_until_it_is_listed_and_where_its_first_price_is_stale():
    close = MARKET.close.copy()
    close[:11, 0] = close[13, 1] = np.nan
    material = prepared(replace(MARKET, close=close, open=None, volume=None))
    trajectory = run(f"dict(zip(obs.symbols, {LAST_MOVE}))", material).trajectory
    assert TRACK.replay([trajectory], material)[0]["symbols"].to_pylist()[:3] == [11, 11, 12]


def test_a_halted_symbol_sits_out_even_where_its_last_price_is_repeated():
    close, volume = MARKET.close.copy(), MARKET.volume.copy()
    close[8:17, 0], volume[10, 1] = close[7, 0], 0
    material = prepared(replace(MARKET, close=close, open=None, high=None, low=None, volume=volume))
    (scored,) = TRACK.replay([run(LAST_MOVE, material).trajectory], material)
    assert scored["symbols"].to_pylist()[:4] == [11, 11, 11, 12]


def test_a_delisting_inside_the_horizon_counts_at_what_holders_got():
    close, delisting = MARKET.close.copy(), np.full(MARKET.close.shape, np.nan)
    close[12:, 0], delisting[12, 0] = np.nan, -1
    material = prepared(replace(MARKET, close=close, open=None, delisting_return=delisting))
    (scored,) = TRACK.replay([run("{'SYN00': 0, 'SYN01': 1}", material).trajectory], material)
    returns = np.append(-1, close[13, 1:] / close[10, 1:] - 1)
    assert scored["spearman"][0].as_py() == pytest.approx(spearmanr([0, 2, *[1] * 10], returns)[0])
    assert scored["symbols"].to_pylist()[:2] == [12, 11]


@pytest.mark.parametrize(
    ("form", "answer", "detail"),
    [
        ("ranking", "{'NOPE': 1}", "'NOPE' is not in obs.symbols"),
        ("ranking", "[1, 2]", "one number for each of 12 symbols"),
        ("quintiles", "{'SYN03': [0.3] * 5}", "SYN03 has probabilities that sum to 1.5"),
    ],
)
def test_an_answer_that_is_no_forecast_fails_with_its_cause(form, answer, detail):
    failed = run(answer, prepared(form=form))
    assert failed.failure == "invalid_decision" and detail in failed.log


def test_private_data_leaves_only_ranks_which_score_the_same():
    material = prepared()
    said = run("dict(zip(obs.symbols[2:], obs.closes[-1]))", material).trajectory
    public = TRACK.without_remarks(said, "code", material)
    assert set(public["prediction"].to_pylist()) <= {None, *np.arange(0, 10, 0.5)}
    assert TRACK.without_remarks(public, "code", material) == public
    assert TRACK.replay([public], material) == TRACK.replay([said], material)
    with pytest.raises(ValueError, match="rounds and symbols"):
        TRACK.replay([said[1:]], material)


def test_quintiles_are_placed_by_their_score_and_a_planted_edge_is_certified():
    data = Dataset(synthetic_market(b"", 40, 200, edge=3).to_table(), "planted", "generated")
    rules = RULES.model_copy(update={"form": "quintiles", "horizon": 1})
    lean = "[[.15, .2, .2, .2, .25, .01] if up else [.25, .2, .2, .2, .15, -.01] for up in {}]"
    answers = {"trend": lean.format("obs.closes[-1] > obs.closes[-4]"), "silent": "None"}
    entries = {name: code(f"def predict(obs):\n    return {a}") for name, a in answers.items()}
    entries["lucky"] = Entry("builtin", "random")
    board = run_contest(TRACK, rules, data, entries, seed=b"", trusted=True, workers=Workers(1))
    rows = {row["name"]: row for row in board.rows}
    assert [rows[name]["place"] for name in entries] == [1, None, 2]
    assert rows["trend"]["eligible"] and rows["trend"]["rps"] < 0.16 and rows["trend"]["ir"] is None
    assert rows["silent"]["rps"] == rows["neutral"]["rps"] == pytest.approx(0.16)
    assert rows["silent"]["reasons"] == ["It gave no forecast, so it has no place."]
    assert not rows["lucky"]["eligible"]


def test_the_house_shows_what_quintiles_gain_with_no_view_of_direction():
    swings = np.random.default_rng(0).normal(size=MARKET.close.shape) * np.geomspace(1e-3, 0.05, 12)
    market = replace(MARKET, close=np.exp(swings.cumsum(0)), open=None, high=None, low=None)
    data = Dataset(market.to_table(), "noise", "generated")
    rules = RULES.model_copy(update={"form": "quintiles", "horizon": 1})
    board = run_contest(TRACK, rules, data, {}, seed=b"", trusted=True, workers=Workers(1))
    best = min(board.rows, key=lambda row: row["rps"])
    assert best["name"] == "volatility" and best["rps"] < 0.158
    assert "volatility" not in TRACK.house(RULES)


def test_nothing_counts_twice_and_missed_rounds_make_no_record_longer():
    edges = np.random.default_rng(1).normal(0.08, 0.1, 200)
    assert judged({0: edges})["eligible"]
    assert judged({0: edges}, unadjusted=True)["failed_gates"] == ["process"]
    overlapping = judged({0: edges}, RULES.model_copy(update={"round_every": 1}))
    assert (overlapping["observations"], overlapping["failed_gates"]) == (67, ["deflation"])
    assert judged({0: edges[:60], 30: edges[:60]})["observations"] == 70
    padded = judged({0: np.append(edges[:60], np.zeros(140))})
    assert padded["failed_gates"][:2] == ["deflation", "reliability"]
    assert padded["spearman"] == pytest.approx(edges[:60].sum() / 200)


def test_standings_score_the_windows_before_an_entry_joined_as_neutral():
    def played(day, edges):
        starts = (day + 3 * np.arange(len(edges))).astype("M8[D]")
        values = {"forecasts": edges != 0, "edge": edges, "spearman": edges, "corr": edges}
        return outcome(starts, starts + 3, values, RULES, unadjusted=False)

    edges = np.random.default_rng(1).normal(0.1, 0.1, 200)
    first, second = played(0, np.full(600, 0.04)), played(1800, edges)
    early = Competitor("early", "entrant", ("a", "b"), {"a": first})
    late = Competitor("late", "entrant", ("b",), {"b": second})
    rows = TRACK.score(Field([late, early], "sealed", 2, pooled=True), RULES).rows
    assert [(row["name"], row["eligible"]) for row in rows] == [("late", True), ("early", False)]
    assert [row["corr"] for row in rows] == pytest.approx([edges.mean() / 4, 0.03])


def test_method_1_has_no_such_track():
    with pytest.raises(ValueError, match="method 1 has no forecast track"):
        find_track("forecast", 1)


BITS = """
import numpy as np
from blake3 import blake3
from arena.stats.draws import uniforms
from arena.stats.forecasts import information_ratio, rank_scores, ranked_probability_scores

rows, returns = uniforms(b"rows", (8, 5000)), uniforms(b"returns", 5000) - 0.5
rows[:3] = np.rint(rows[:3] * 40)
rows[2:4, ::7] = np.nan
chances = uniforms(b"chances", (2, 5, 5000)) / 2.5
ir = information_ratio(returns / 2500, uniforms(b"moves", (60, 5000)) - 0.5)
found = [*rank_scores(rows, returns), ranked_probability_scores(chances, returns), [ir]]
print(blake3(np.concatenate(found).tobytes()).hexdigest())
"""


def test_an_older_processor_gives_the_same_bits(capsys, on_older_cpu):
    exec(BITS, {})
    assert on_older_cpu("-c", BITS) == capsys.readouterr().out
