"""False certification and power, by simulation through the real scorer."""

import numpy as np
import pytest
from pytest import approx

from arena import stats
from arena.audit import calibration
from arena.audit.attack_parts import outcome
from arena.audit.calibration import DEVIATION, NULLS, false_certification, power
from arena.audit.simulated import score_field
from arena.scoring.field import Competitor, Field

SHAPES = {"AR(1) 0.9": ("autocorrelation", 0.9), "smoothed": ("autocorrelation", 0.8)} | {
    name: ("skew", int(name[5:7])) for name in NULLS if name.startswith("skew")
}


@pytest.mark.parametrize("null", NULLS)
def test_a_null_has_no_edge_and_the_shape_that_it_is_named_for(null):
    shape = stats.moments(NULLS[null](np.random.default_rng(0), (500, 1000)).ravel())
    assert (shape.mean, shape.deviation) == approx((0, 1), abs=0.02)
    if null in SHAPES:
        figure, value = SHAPES[null]
        assert getattr(shape, figure) == approx(value, rel=0.12)


@pytest.mark.parametrize(
    "null", [name for name in NULLS if "-6" not in name and "even lags" not in name]
)
def test_the_best_of_fifty_with_no_skill_is_seldom_certified(null):
    assert false_certification(null, 189, 100, np.random.default_rng(0)).certified <= 0.05


@pytest.mark.parametrize(("sharpe", "share"), [(2, 0.31), (3, 0.88)])
def test_power_on_three_years(sharpe, share):
    assert power(sharpe, 756, 600, np.random.default_rng(sharpe)).certified == approx(
        share, abs=0.05
    )


def test_scoring_only_the_hopeful_gives_the_whole_boards_verdicts():
    records = np.random.default_rng(0).normal(0.2, 1, (50, 378)) * DEVIATION
    entrants = [
        Competitor(f"{n:02}", "entrant", ("w",), {"w": outcome(t)}) for n, t in enumerate(records)
    ]
    rows = sorted(score_field(Field(entrants, "sealed", 50)), key=lambda row: row["name"])
    eligible = [row["eligible"] for row in rows]
    assert 5 < sum(eligible) < 45
    assert calibration._passed(records)[0].tolist() == eligible
