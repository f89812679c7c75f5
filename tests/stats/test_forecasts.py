import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from arena.stats.exact import normal_quantiles
from arena.stats.forecasts import information_ratio, rank_scores, ranked_probability_scores, ranks

VECTORS = json.loads(Path(__file__).with_name("forecast_vectors.json").read_text())
NAN = np.nan


@pytest.mark.parametrize("case", VECTORS["ranking"]["cases"])
def test_scores_are_those_of_numerai_tools(case):
    scores = rank_scores(np.array([*case["predictions"].values()]), np.array(case["returns"]))
    for name, values in scores._asdict().items():
        assert values.tolist() == pytest.approx([*case[name].values()], abs=1e-13)


def test_many_quantiles_are_right_far_into_the_tail():
    p = np.concatenate([np.geomspace(1e-10, 0.5, 300), np.linspace(0.01, 0.5, 300)])
    assert normal_quantiles(p) == pytest.approx(stats.norm.ppf(p), rel=1e-14)


def test_an_entry_scores_the_same_bits_alone_and_in_any_order():
    random = np.random.default_rng(0)
    rows, returns = random.normal(size=(40, 1500)), random.normal(size=1500).round(1)
    rows[::3] = rows[::3].round(1)
    together, backwards = rank_scores(rows, returns), rank_scores(rows[::-1], returns)
    assert np.array_equal(together, np.array(backwards)[:, ::-1])
    for at in (0, 1, 39):
        alone = rank_scores(rows[at, None], returns)
        assert (alone.spearman, alone.corr) == (together.spearman[at], together.corr[at])
        assert alone.spearman == pytest.approx(stats.spearmanr(rows[at], returns).statistic)
        assert np.isnan(alone.contribution)


def test_what_is_left_out_ranks_in_the_middle_and_a_constant_scores_nothing():
    rows = np.array([[90, NAN, 70, NAN], [NAN] * 4, [1, 1, 1, 1], [5, 6, 7, NAN]])
    assert (ranks(rows) / 2).tolist() == [[3, 1.5, 0, 1.5], [1.5] * 4, [1.5] * 4, [0, 1.5, 3, 1.5]]
    assert not np.any(rank_scores(rows[1:3], np.arange(4.0)))


def test_symbols_that_tie_across_a_border_share_its_classes():
    returns = np.array([0, 1, 1, 1, 4, 5, 6, 7, 8, 9.0])  # places 2 to 4: a third is in class 1
    exact = np.eye(5)[:, np.arange(10) // 2]
    exact[:2, 1:4] = [[1 / 3], [2 / 3]]
    assert ranked_probability_scores(exact[None], returns) == pytest.approx([0])
    lowest = np.eye(5)[:, [0] * 10]
    both = np.array([np.full((5, 10), 0.2), lowest])
    assert ranked_probability_scores(both, np.arange(10.0)) == pytest.approx([0.16, 0.4])


def test_the_information_ratio_is_the_sum_of_logs_over_their_deviation():
    moves = np.array([[0.1, 0.0], [-0.1, 0.2], [0.04, -0.02]])
    logs = np.log([1.05, 0.9, 1.025])
    found = information_ratio(np.array([0.5, -0.25]), moves)
    assert found == pytest.approx(logs.sum() / logs.std(ddof=1), rel=1e-13)
    assert np.isnan(information_ratio(np.ones(2), moves[:1]))
