import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize_scalar

from arena.scoring.deflation import deflate, deflate_each, luck_bar, min_bars, textbook_dsr
from arena.scoring.market_ratios import MarketRatios, goes_quiet, times_the_index
from arena.scoring.method1 import SharpeDeflation
from arena.stats import deflated_sharpe_ratio, moments
from arena.stats.echoes import echoes_of_rows
from arena.stats.exact import folded_sum, series_log
from tests.arena.scoring.fields import noise

QUANTILE = NormalDist().inv_cdf
DRAWS = np.random.default_rng(0).exponential(0.01, 300)
SMOOTHED = np.convolve(noise(1, 300, 2), [0.5, 0.3, 0.2])
SERIES = [noise(0, 300, 2), DRAWS - 0.008, 0.012 - DRAWS, SMOOTHED, noise(3, 1500, 1), DRAWS[:70]]


def plain_rho(x):
    centred = x - x.mean()
    lagged = centred[1:] @ centred[:-1] / (centred @ centred)
    return np.clip(lagged + (1 + 3 * lagged) / len(x), 0, 0.99)


def plain_ratio(x, b):
    n = len(x)
    sums = np.array([x[i : i + b].sum() - b * x.mean() for i in range(n - b + 1)])
    return sums @ sums / (b * (n - b + 1) * (1 - b / n)) / x.var(ddof=1)


def plain_z(x, trials):
    n, rho = len(x), plain_rho(x)
    most = np.clip(n**0.5 / 72, 0.35, 0.7) / max(-x.min(), (x @ x / n) ** 0.5)
    best = minimize_scalar(lambda bet: -np.log1p(bet * x).sum(), bounds=(0, most))
    growth = -2 * best.fun
    ts = [growth * (1 - rho) / (1 + rho), growth / echoes_of_rows(x[None])[0]]
    for b in (b for b in 2 ** np.arange(1, 20) if b <= n / 6):
        nu = 0.9 * 3 * b * n / ((2 * b - 1) * (b - 1))
        lacking = max(math.log2(64 / b), 0) if 2 * b > n / 6 else 0
        ts.append(nu * math.log(1 + growth / (plain_ratio(x, b) * (1 + lacking / 10) * nu)))
    return min(ts) ** 0.5 - QUANTILE(0.95 ** (1 / (2 * trials))) + QUANTILE(0.95)


@pytest.mark.parametrize("trials", [1, 2.5, 50, 100_000])
def test_z_is_the_documented_formula(trials):
    for edge in SERIES:
        found = deflate(edge, trials)
        assert found.z == approx(plain_z(edge, trials), abs=1e-4)
        assert found.dsr == approx(NormalDist().cdf(found.z))
    assert (luck_bar(1), luck_bar(50)) == approx((1.955, 3.28), abs=0.005)


@pytest.mark.parametrize("trials", [1, 50])
def test_method_1_keeps_its_formula(trials):
    g = np.euler_gamma
    best = trials > 1 and (1 - g) * QUANTILE(1 - 1 / trials) + g * QUANTILE(1 - 1 / trials / np.e)
    for x in SERIES:
        sharpe, standard, rho = x.mean() / x.std(ddof=1), (x - x.mean()) / x.std(), plain_rho(x)
        v = 1 - (standard**3).mean() * sharpe + ((standard**4).mean() - 1) / 4 * sharpe**2
        t = sharpe * ((len(x) - 1) * (1 - rho) / (1 + rho)) ** 0.5
        expected = (t - best) / max(v, 1 + sharpe**2 / 2) ** 0.5
        assert SharpeDeflation(moments(x), trials).z == approx(expected)


@given(st.floats(1e-300, 1e300))
def test_the_series_logarithm_is_the_logarithm(x):
    assert series_log(x) == approx(math.log(x), rel=1e-15, abs=1e-17)


def test_a_series_has_the_same_bits_alone_and_in_a_batch():
    rows = np.random.default_rng(0).standard_t(3, (7, 1237)) + 0.1
    assert folded_sum(rows) == approx(rows.sum(1))
    assert deflate_each(list(rows), 9) == [deflate(row, 9) for row in rows]


def test_z_orders_losers_and_winners_alike():
    zs = [deflate(noise(0, 300, sharpe), 20).z for sharpe in (-3, -1, -0.01, 0.01, 1, 3)]
    assert zs == sorted(set(zs))


def test_one_series_has_no_deviation_floor_and_may_never_lose():
    assert deflate(noise(0, 500, 3) / 1000, 20).z == approx(deflate(noise(0, 500, 3), 20).z)
    assert 2 < deflate(DRAWS, 20).z < 20


@pytest.mark.parametrize(("trials", "bars"), [(1, 30), (10, 91), (50, 123)])
def test_a_short_series_fails_however_good(trials, bars):
    zigzag = 2 + (-1.0) ** np.arange(bars)
    assert min_bars(trials) == bars
    assert deflate(zigzag, trials).passed
    assert not deflate(zigzag[1:], trials).passed


@pytest.mark.parametrize("spread", [0, 0.02])
@pytest.mark.parametrize("sharpe", [1.2, 2])
def test_the_bars_needed_bring_z_to_the_bar(sharpe, spread):
    found = replace(deflate(noise(0, 500, sharpe), 20), spread=spread)
    bars = 500 + found.bars_needed
    later = replace(found, growth=found.growth * bars / 500)
    assert later.t == approx(found.hurdle(bars), rel=0.01)
    assert later.t >= found.hurdle(bars)


def test_no_bars_rescue_a_loser_a_constant_or_a_sharpe_under_the_spread():
    assert deflate(noise(0, 99, -1), 5).bars_needed is None
    assert replace(deflate(noise(0, 99, 1), 50), spread=0.1).bars_needed is None
    constant = deflate([0.001] * 120, 1)
    assert (constant.dsr, constant.passed, constant.bars_needed) == (0, False, None)


def test_the_trials_at_which_the_verdict_flips():
    found = deflate(noise(0, 756, 2.6), 1)
    flip = found.fails_from_trials
    assert replace(found, trials=flip - 1).passed
    assert not replace(found, trials=flip).passed
    assert deflate(noise(0, 756, 0.2), 9).fails_from_trials == 1


def test_the_textbook_dsr_takes_luck_s_own_spread():
    edge = noise(0, 401, 2)
    assert textbook_dsr(moments(edge), 20) == approx(deflated_sharpe_ratio(edge, 20, 1 / 20))


@pytest.mark.parametrize("trials", [0, -1, 0.5, 10**13, float("nan")])
def test_bad_trials_are_refused(trials):
    with pytest.raises(ValueError, match="trials must be from 1"):
        deflate([0.1, 0.2], trials)


def test_a_market_s_ratios_are_those_of_what_the_index_leaves():
    random = np.random.default_rng(0)
    own = random.normal(size=(12, 3001))
    returns = own[:, 1:] + own[:, :-1] + 5 * random.normal(size=3000)
    found = MarketRatios.of(np.vstack([returns, np.zeros(3000)]), returns.mean(0))
    assert found.ratios[:3] == approx((1.5, 1.75, 1.875), abs=0.06)
    assert found.symbols == approx(11, abs=0.3)
    assert MarketRatios.from_text(found.to_text()) == found
    for lonely in (returns[:1], returns[[0, 0]], 0 * returns):
        assert MarketRatios.of(lonely, returns[0]) == MarketRatios()


def test_a_simulated_entry_has_its_market_s_ratios_unless_its_own_are_far_higher():
    calm = MarketRatios((1.0,) * 6, 19)
    honest = deflate(noise(0, 756, 2.2), 50)
    assert (
        replace(honest, market=calm).z
        > honest.z
        > replace(honest, market=MarketRatios((3.0,) * 6, 19)).z
    )
    smooth = deflate(np.convolve(noise(1, 756, 1), [0.1] * 10, "same"), 50)
    assert replace(smooth, market=calm).z == smooth.z


def test_a_market_says_nothing_for_an_index_timer_or_an_entry_that_goes_quiet():
    market, picks, net = noise(0, 600), noise(1, 600), np.repeat([0.0, 1.0] * 10, 30)
    assert times_the_index((net - 0.5) * market + picks / 5, net, market)
    assert not times_the_index(picks, net, market)
    assert goes_quiet(picks * np.where(np.arange(600) < 480, 1, 0.3))
    assert not goes_quiet(picks)


def test_echoes_count_repeats_at_any_lag_and_not_a_weekly_cycle():
    assert 3 <= deflate(np.tile(noise(0, 200, 2), 3), 1).echoes < 5
    mondays = noise(1, 756) + np.resize([0.03, 0, 0, 0, 0], 756)
    assert deflate(mondays, 1).echoes == deflate(noise(2, 756, 2), 1).echoes == 1
