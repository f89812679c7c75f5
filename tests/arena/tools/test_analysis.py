import math
import statistics
from dataclasses import asdict

import numpy as np
import pytest

from arena.stats import STATIONARY
from arena.tools.allocation import score_allocation
from arena.tools.decay import Crowding, compare_decay
from arena.tools.regimes import compare_regimes
from arena.tools.selection import select
from arena.tools.uncertainty import split_uncertainty
from tests.arena.tools.files import days, document, noise, table
from tests.stats.vectors import cases
from tests.support import arena, arena_json, refusal

A, B = np.r_[noise(1, 30, 0.01), noise(2, 10, -0.01)], noise(3, 40)
LABELS = ["calm"] * 30 + ["crisis"] * 10


def test_a_regime_by_hand():
    a, b = [0.01, 0.03, 0, -0.02, 0.5], [0, 0, 0.02, 0.04, 0.1]
    result = compare_regimes(a, b, ["x"] * 4 + ["y"])
    x, y = result.regimes
    assert asdict(x.a) == pytest.approx(
        {
            "mean": 0.005,
            "zero_mass": 0.25,
            "positive_share": 2 / 3,
            "cont_mean": 0.02 / 3,
            "cont_sd": statistics.stdev([0.01, 0.03, -0.02]),
            "cont_median": 0.01,
            "gamma_shape": 4,
            "gamma_rate": 200,
        }
    )
    gaps = x.zero_mass_gap, x.mean_gap, x.cont_mean_gap, x.ks_statistic, x.edge_sign
    assert gaps == pytest.approx((-0.25, -0.01, 0.02 / 3 - 0.03, 2 / 3, -1))
    assert result.pooled_mean_gap == pytest.approx(0.072) and y.a.cont_sd is None
    assert not (x.counted or result.pooled_hides_reversal) and result.edge_dispersion is None


def test_a_pooled_win_that_reverses_in_a_crisis():
    result = compare_regimes(A, B, LABELS)
    assert result.pooled_mean_gap > 0 and result.reversal_regimes == ["crisis"]
    assert result.edge_dispersion == pytest.approx((A - B)[:30].mean() - (A - B)[30:].mean())


def test_regimes_from_files_of_every_shape(folder):
    expected = [asdict(each) for each in compare_regimes(A, B, LABELS).regimes]
    a, b = table(folder / "a.csv", ret=A), table(folder / "b.csv", ret=B)
    bare, titled = folder / "bare.csv", folder / "titled.csv"
    bare.write_text("\n".join(["Calm ", "ｃａｌｍ.", *LABELS[2:]]))
    titled.write_text("\n".join(["My regimes", "", "Regime", *LABELS]))
    both = table(folder / "both.csv", date=days(40), a=A, b=B)
    backwards = table(folder / "back.csv", date=days(45)[::-1], mood=(LABELS + ["late"] * 5)[::-1])
    one = table(folder / "one.csv", date=days(40), a=A, regime=LABELS, b=B)
    for files in (a, b, bare), (a, b, titled), (both, backwards), (one,):
        assert arena_json("regime", *files)["regimes"] == expected
    coded = table(folder / "coded.csv", a=A, b=B, regime=[2] * 30 + [5] * 10)
    assert arena_json("regime", coded)["reversal_regimes"] == ["5"]
    assert "40 dates that all share" in arena("regime", both, backwards).output


def test_series_that_cannot_be_paired_are_refused(folder):
    a, labels = table(folder / "a.csv", ret=A), table(folder / "r.csv", regime=LABELS)
    assert "unequal lengths" in refusal("regime", a, table(folder / "b.csv", ret=B[1:]), labels)
    assert "expected two series" in refusal("regime", a, labels)
    holed = table(folder / "b.csv", ret=[*B[:5], "NaN", *B[5:]])
    assert "line 7" in refusal("regime", a, holed, labels)
    daily = table(folder / "daily.csv", date=days(40), a=A)
    assert "share no date" in refusal("select", daily, table(holed, date=days(40, 50), b=B))
    assert "one frequency" in refusal("select", daily, table(holed, date=days(200)[::5], b=B))


@pytest.mark.parametrize("utility", ["mean_return", "sharpe"])
def test_selection_against_resamples_drawn_one_by_one(utility):
    counts = np.vstack(list(STATIONARY.counts(40))).astype(int)
    resamples = np.array([np.repeat(A, row) for row in counts])
    scale = (resamples.std(1, ddof=1), A.std(ddof=1)) if utility == "sharpe" else (1, 1)
    percentile = np.sort(resamples.mean(1) / scale[0])[800]
    candidate = select({"a": A, "b": B}, utility, 0.4).candidates[0]
    assert candidate.percentile_utility == pytest.approx(percentile)
    assert candidate.optimism_gap == pytest.approx(A.mean() / scale[1] - percentile)


def test_selection_passes_over_one_lucky_bar(folder):
    lucky, steady = np.r_[0.2, noise(1, 99) / 10], noise(2, 100) / 10 + 0.0015
    files = table(folder / "lucky.csv", ret=lucky), table(folder / "steady.csv", ret=steady)
    choice = arena_json("select", *(each.name for each in files), "--alpha", 0.2)
    assert (choice["selected"], choice["point_argmax"]) == ("steady.csv", "lucky.csv")
    assert not choice["agrees_with_point_argmax"] and "below 0.3" in choice["notes"][0]
    assert "alpha" in refusal("select", *files, "--alpha", 1)
    with pytest.raises(ValueError, match="nothing to choose"):
        select({})


def test_uncertainty_by_hand(folder):
    (folder / "hits.csv").write_text("false\nTRUE\ntrue\nyes\n")
    table(folder / "judges.csv", one=[0.2, 0.5, 1], two=[0.6, 0.5, 0])
    table(folder / "live.csv", ret=[0.01, 0.03, 0.05])
    table(folder / "past.csv", ret=[-0.01, 0, 0.01])
    options = "--outcomes hits.csv --confidences judges.csv --reference past.csv"
    result = arena_json("uncertainty", "live.csv", *options.split())
    disagreement = 4 * (0.04 + 0 + 0.25) / 3
    legs = result["aleatoric"], result["epistemic"], result["distributional"]
    assert legs == pytest.approx((0.75, 1 - (1 - disagreement) * 3 / 4, 3 / 4))
    assert arena("uncertainty", "live.csv").output.count("needs --") == 3
    assert split_uncertainty(A, confidences=[[0.9] * 9]).epistemic == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"outcomes": [1, 2]}, "neither a hit nor a miss"),
        ({"confidences": [[70]]}, "from 0 to 1"),
        ({"confidences": [[math.nan]]}, "nan at position 0"),
        ({"reference": [0.01, 0.01]}, "constant"),
    ],
)
def test_uncertainty_refusals(inputs, cause):
    with pytest.raises(ValueError, match=cause):
        split_uncertainty(A, **inputs)


def test_decay_by_hand(folder):
    halving = 0.4 * 0.5 ** (np.arange(12) / 2)
    table(folder / "ic.csv", date=days(12)[::-1], ic=halving[::-1])
    command = ["decay-prior", "--measured-ic", "ic.csv", "--theta", 0.05, "--delta-max", 0.4]
    assert arena_json(*command, "--adoption", 0.5, "--curvature", 2) == pytest.approx(
        {
            "measured_half_life": 2,
            "expected_half_life": math.log(2) / 0.15,
            "ratio": 0.3 / math.log(2),
            "anomalous": True,
        }
    )
    clipped = arena_json(*command, "--adoption", 7)
    assert clipped["expected_half_life"] == pytest.approx(math.log(2) / 0.45)
    assert not clipped["anomalous"]
    assert compare_decay(halving[::-1], Crowding(1, 1, 1)).ratio is None
    assert compare_decay(halving, Crowding(0, 0, 1)).anomalous
    assert "adoption" in refusal(*command, "--adoption", "nan")
    assert "theta must be" in refusal(*command, "--adoption", 1, "--theta", 1e308)


@cases("score_allocation")
def test_allocation_vectors(case, folder):
    file, code = document(folder / "steps.json", case.args), int(not case.expected["valid"])
    case.check(lambda: arena_json("score-allocation", file, exit_code=code))


def test_allocations_from_tables(folder):
    wide = table(folder / "wide.csv", date=days(2)[::-1], x=["0%", "60%"], y=["-150%", "40%"])
    long = table(
        folder / "long.csv", date=days(2)[[0, 0, 1]], asset=["x", "y", "y"], weight=[0.6, 0.4, -1.5]
    )
    for file in wide, long:
        score = arena_json("score-allocation", file, "--allow-shorts", "--max-gross", 1.5)
        assert score["total_turnover"] == pytest.approx(1 + 0.6 + 1.9)
        assert "Step 2: weight 2 is -1.5" in arena("score-allocation", file, exit_code=1).output
    assert "line 3" in refusal("score-allocation", table(wide, x=[0.5, 0.5], y=[0.5, "NaN"]))


def test_a_weight_that_is_not_finite_is_a_violation():
    score = score_allocation([[0.5, math.nan], [math.inf]])
    assert [each["violation"] for each in score.weight_violations] == ["non_finite_weight"] * 2
    assert score.total_turnover == 1 and not score.valid
    with pytest.raises(ValueError, match="past the limit"):
        score_allocation([[0] * 10_000, *[[]] * 10_000])
