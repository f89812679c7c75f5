from dataclasses import asdict

import numpy as np
import pytest

from arena.sim.market import Market
from arena.tools.realism import assess_market, assess_realism
from arena.tracks.bars import TRACK
from tests.arena.tools.files import days, noise, table
from tests.support import arena, arena_json, refusal


@pytest.mark.parametrize("source", ["synthetic", "synthetic-edge"])
@pytest.mark.parametrize("secret", range(4))
def test_the_default_synthetic_market_is_realistic(source, secret):
    dataset = TRACK.load(source, TRACK.rules_model(), bytes([secret]))
    assert assess_market(Market.from_table(dataset.table)).failures == []


@pytest.mark.parametrize("name", ["stocks", "energy"])  # oil once closed below zero
def test_real_markets_are_realistic(name):
    assert arena("realism", name).output.startswith("Realistic")


def test_a_random_walk_is_not(folder):
    prices = table(folder / "p.csv", date=days(5000), close=100 * np.cumprod(1 + noise(0, 5000)))
    found = arena_json("realism", prices, exit_code=1)
    assert found["observations"] == 4999 and "excess_kurtosis" in found["failures"]


def test_short_normal_noise_seldom_passes():
    passed = sum(assess_realism([noise(seed, 100)]).realistic for seed in range(500))
    assert passed <= 3  # a fixed bar of 0.5 lets about 18 through


def test_a_rare_close_below_zero_is_left_out_of_a_file_too(folder):
    closes = 100 * np.cumprod(1 + noise(2, 100))
    closes[50] = -3
    file = table(folder / "p.csv", date=days(100), close=closes)
    found = arena_json("realism", file, exit_code=1)
    kept = [part[1:] / part[:-1] - 1 for part in (closes[:50], closes[51:])]
    assert found["observations"] == 97 and "zero or less" in found["notes"][0]
    assert found["excess_kurtosis"] == pytest.approx(assess_realism(kept).excess_kurtosis)
    closes[40:60] = 0
    assert "--kind" in refusal("realism", table(file, date=days(100), close=closes))


def test_the_facts_against_plain_loops():
    returns = (noise(1, 103) ** 3 * 1e4).tolist()

    def moment(values, power):
        return np.mean((np.array(values) - np.mean(values)) ** power) / np.std(values) ** power

    def lead(earlier, later, lag):
        x, y = np.mean(earlier), np.mean(later)
        total = sum((earlier[t] - x) * (later[t + lag] - y) for t in range(103 - lag))
        return total / 103 / np.std(earlier) / np.std(later)

    sizes, squares, lags = [abs(r) for r in returns], [r * r for r in returns], range(1, 11)
    sums = [sum(returns[start : start + 5]) for start in range(0, 100, 5)]
    asymmetries = [lead(returns, squares, k) - lead(squares, returns, k) for k in lags]
    expected = {
        "excess_kurtosis": moment(returns, 4) - 3,
        "abs_return_autocorr": lead(sizes, sizes, 1),
        "aggregational_gaussianity": moment(returns, 4) - moment(sums, 4),
        "zumbach_asymmetry": np.mean(asymmetries),
        "gain_loss_skew": moment(returns, 3),
        "vol_clustering_acf": np.mean([lead(squares, squares, k) for k in lags]),
    }
    found = asdict(assess_realism([returns[:50], returns[50:]]))
    assert {key: found[key] for key in expected} == pytest.approx(expected)


def test_too_little_to_judge(folder):
    assert "40 returns or more" in refusal("realism", table(folder / "r.csv", ret=noise(0, 39)))
    assert "constant" in refusal("realism", table(folder / "r.csv", ret=[0.01] * 50))


def test_the_facts_do_not_depend_on_the_scale():
    returns = np.random.default_rng(0).standard_t(4, 200)
    small, vast = (assess_realism([returns * scale]) for scale in (0.01, 1e29))
    assert vast.vol_clustering_acf == pytest.approx(small.vol_clustering_acf)
