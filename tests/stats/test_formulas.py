import math
from itertools import combinations
from statistics import NormalDist

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from arena import stats
from arena.stats.summary import moments_of_each
from tests.support import ROOT, run_page

TABLE = np.random.default_rng(0).normal(0.0005, 0.01, (203, 6))


def test_drawdown_counts_the_first_bar():
    assert stats.max_drawdown([-0.20, 0.10, 0.05]) == approx(0.20)


def test_sortino_averages_shortfalls_over_all_bars():
    assert stats.sortino_ratio([0.03, -0.01, 0.02, -0.01]) == approx(1.0607, abs=1e-4)


def test_psr_takes_raw_kurtosis():
    assert stats.probabilistic_sharpe_ratio(stats.Moments(13, 0.5, 1)) == approx(0.9488, abs=1e-4)


def test_dsr_is_per_period():
    daily = stats.Moments(252, 1.5 / 252**0.5, 1)
    assert stats.deflated_sharpe_ratio(daily, 100, 0.5 / 252**0.5) == approx(0.5924, abs=1e-4)


@pytest.mark.parametrize(
    "returns", [[0.001] * 120, np.diff(1.001 ** np.arange(121)) / 1.001 ** np.arange(120)]
)
def test_rounding_residue_is_not_a_deviation(returns):
    assert stats.sharpe_ratio(returns) == stats.probabilistic_sharpe_ratio(returns) == 0
    assert stats.min_track_record_length(returns) == math.inf
    assert stats.sharpe_interval(returns) == stats.Interval(0, 0, 0)
    assert stats.bootstrap_p_value(returns, studentised=True) == 1
    with pytest.raises(ValueError, match="constant"):
        stats.deflated_sharpe_ratio(returns, 10, 0.03)


def test_drawdowns_match_a_plain_loop_across_restarts():
    returns = np.random.default_rng(1).normal(0, 0.01, 3000)
    equity, peak, expected = 1.0, 1.0, []
    for value in returns:
        equity *= 1 + value
        peak = max(peak, equity)
        expected.append(1 - equity / peak)
    assert stats.drawdowns(returns) == approx(np.array(expected), abs=1e-12)
    assert stats.total_return(returns) == approx(equity - 1)


def test_ruin_is_final_and_riches_do_not_overflow():
    assert stats.equity_curve([0.5, -1.5, -3, 9]).tolist() == [1.5, 0, 0, 0]
    rich = [0.01] * 100_000 + [-0.25]
    assert stats.max_drawdown(rich) == approx(0.25)
    assert math.isfinite(stats.total_return(rich))


def test_rolling_sharpe_matches_each_window_alone():
    returns = np.r_[TABLE[:40, 0], np.zeros(10), TABLE[:5, 1]]
    windows = np.lib.stride_tricks.sliding_window_view(returns, 8)
    expected = [stats.sharpe_ratio(window) if window.any() else np.nan for window in windows]
    assert stats.rolling_sharpe(returns, 8) == approx(np.array(expected), nan_ok=True)
    assert len(stats.rolling_sharpe(returns, 56)) == 0


@pytest.mark.parametrize("blocks", [2, 6, 8])
def test_pbo_matches_a_plain_loop(blocks):
    table = np.c_[TABLE, TABLE[:, 0], np.full(len(TABLE), 0.001)]  # a copy, and a constant
    parts, overfit = np.array_split(table, blocks), []
    for chosen in combinations(range(blocks), blocks // 2):
        inside, outside = (
            np.array([stats.sharpe_ratio(column) for column in np.vstack(half).T])
            for half in ([p for i, p in enumerate(parts) if (i in chosen) == s] for s in (1, 0))
        )
        overfit.append((1 + (outside < outside[inside.argmax()]).sum()) / 9 <= 0.5)
    assert stats.probability_of_backtest_overfitting(table, blocks) == approx(np.mean(overfit))


@given(st.lists(st.floats(-1e6, 1e6), max_size=300))
def test_ordered_sum_adds_from_first_to_last(values):
    total = 0.0
    for value in values:
        total += value
    assert stats.ordered_sum(values) == total
    assert stats.ordered_sum(np.array([values, values]).T, axis=0).tolist() == [total, total]
    wide = np.tile(values, (len(values) + 1, 1)).T
    assert stats.ordered_sum(wide, axis=0).tolist() == [total] * (len(values) + 1)


def test_moments_do_not_depend_on_the_batch():
    series = [*TABLE.T, TABLE[:50, 0], TABLE[:1, 0]]
    assert moments_of_each(series) == list(map(stats.moments, series))


@pytest.mark.parametrize("p", [1e-300, 1e-15, 0.05, 0.5, 0.95, 1 - 1e-12])
def test_normal_functions(p):
    assert stats.normal_quantile(p) == approx(NormalDist().inv_cdf(p), rel=1e-14)
    assert stats.normal_cdf(stats.normal_quantile(p)) == approx(p, rel=1e-12, abs=0)


@pytest.mark.parametrize("kind", [list, tuple, pd.Series, pl.Series, pd.DataFrame, pl.DataFrame])
def test_any_kind_of_series(kind):
    assert stats.moments(kind(TABLE[:, 0].tolist())) == stats.moments(TABLE[:, 0])


@pytest.mark.parametrize("kind", [np.ndarray.tolist, np.asfortranarray, pd.DataFrame, pl.DataFrame])
def test_any_kind_of_table(kind):
    assert stats.snooping_tests(kind(TABLE)) == stats.snooping_tests(TABLE)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.sharpe_ratio([]), "empty"),
        (lambda: stats.sharpe_ratio(pd.Series([1.0, 2.0]).pct_change()), "nan at position 0"),
        (lambda: stats.sharpe_ratio(pl.Series([0.1, None])), "nan at position 1"),
        (lambda: stats.sharpe_ratio([0.1, math.inf]), "inf at position 1"),
        (lambda: stats.sharpe_ratio(["1%"]), "only numbers"),
        (lambda: stats.sharpe_ratio(pd.date_range("2020", periods=3)), "only numbers"),
        (lambda: stats.sharpe_ratio(TABLE), "one series"),
        (lambda: stats.snooping_tests([[1, 2], [3]]), "one length"),
        (lambda: stats.snooping_tests([[1, 2]]), "at least 2 rows"),
        (lambda: stats.probability_of_backtest_overfitting(TABLE, 5), "even"),
        (lambda: stats.probability_of_backtest_overfitting(TABLE, 40), "from 2 to 24"),
        (lambda: stats.probability_of_backtest_overfitting(TABLE[:9], 10), "at least 10 rows"),
        (lambda: stats.probability_of_backtest_overfitting(TABLE[:, 0]), "2 columns"),
        (lambda: stats.min_track_record_length(TABLE[:, 0], 0, 95), "between 0 and 1"),
        (lambda: stats.probabilistic_sharpe_ratio(TABLE[:, 0], math.nan), "benchmark"),
        (lambda: stats.expected_max_sharpe(1, -3), "count"),
        (lambda: stats.paired_interval([1, 2], [1]), "one length"),
        (lambda: stats.Bootstrap(resamples=0), "resamples"),
        (lambda: stats.Bootstrap(block=0.1), "block"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_manual_runs_and_names_everything(tmp_path, monkeypatch):
    page = ROOT / "docs/statistics.md"
    run_page(page, tmp_path, monkeypatch)
    assert [name for name in stats.__all__ if f"`{name}" not in page.read_text()] == []
