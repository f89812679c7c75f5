"""`arena.check`, on whatever a researcher holds."""

import json
import math
import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import arena
from arena.checking.tearsheet import luck_band
from arena.scoring.deflation import deflate
from tests.arena.scoring.fields import noise
from tests.stats.vectors import cases

GOOD = noise(0, 756, 2.5)
DAYS = pd.bdate_range("2021-01-04", periods=756)


@cases("is_my_sharpe_real")
def test_figures_that_do_not_depend_on_the_gates_match_sharpebench(case):
    given = case.args
    found = arena.check(given["returns"], given["n_trials"], given.get("periods_per_year", 252))
    ours = {"sharpe": found.sharpe, "n_obs": found.observations, "n_trials": found.trials}
    ours |= {"skew": found.skew, "kurtosis": found.kurtosis}
    if "sr_benchmark" not in given:
        ours["probabilistic_sharpe"] = found.psr
        ours["min_track_record_len"] = found.min_track_record_length
    if found.sharpe is None:
        ours = {"verdict": found.verdict, "deflated_sharpe": found.dsr}
    case.match(ours, {key: case.expected[key] for key in ours})


@pytest.mark.parametrize(
    "held",
    [
        list(GOOD),
        GOOD[:, None],
        {"a": GOOD},
        pd.Series([np.nan, *GOOD]),
        pd.Series(GOOD, DAYS)[::-1],
        pd.Series([None, *GOOD], dtype="Float64"),
        pd.DataFrame({"day": DAYS.tz_localize("Asia/Tokyo"), "a": GOOD}),
        pl.Series([None, *GOOD]),
        pl.DataFrame({"day": DAYS.to_numpy().astype("M8[D]"), "a": GOOD}),
    ],
)
def test_any_kind_of_series(held):
    found = arena.check(held, trials=20)
    assert (found.dsr, found.verdict) == (deflate(GOOD, 20).dsr, "pass")
    assert (found.periods_per_year, found.annual_sharpe) == (252, approx(2.5))
    assert found.max_drawdown == arena.stats.max_drawdown(GOOD)


def test_a_year_comes_from_the_dates_unless_it_is_given():
    monthly = pd.Series(GOOD[:60], pd.period_range("2019-01", periods=60, freq="M"))
    assert arena.check(monthly).periods_per_year == 12
    assert arena.check(monthly, periods_per_year=4).periods_per_year == 4


def test_the_verdict_flips_where_it_says():
    first = arena.check(GOOD, 1).fails_from_trials
    assert arena.check(GOOD, first - 1).verdict == "pass"
    assert arena.check(GOOD, first).verdict == "borderline"
    assert f"It stops passing at {first:,} trials" in " ".join(str(arena.check(GOOD, 1)).split())
    failed = arena.check(GOOD, 100 * first)
    assert failed.verdict == "fail"
    assert f"at most {first - 1:,} trials" in failed.to_json()["results"][0]["explanation"]


def test_a_dazzling_short_record_is_only_borderline():
    found = arena.check(noise(1, 25, 20), 1)
    assert (found.verdict, found.dsr > 0.99) == ("borderline", True)
    assert "too short" in str(found)


def test_the_interval_is_about_that_of_theory():
    found, error = arena.check(GOOD), 1.645 * math.sqrt(252 / 756)
    bounds = found.annual_sharpe_low, found.annual_sharpe_high
    assert bounds == approx((2.5 - error, 2.5 + error), abs=0.2)


def test_a_constant_series_has_no_sharpe_and_no_pass():
    found = arena.check([0.001] * 120, 1)
    assert (found.sharpe, found.dsr, found.verdict) == (None, 0, "fail")


def test_every_statistic_sees_the_same_excess_returns():
    found = arena.check(noise(0, 500, 252**0.5, 0.0001), 1, risk_free=0.0504)
    assert (found.sharpe, found.psr, found.dsr) == approx((-1, 0, 0), abs=1e-9)
    assert found.total_return > 0


def test_a_benchmark_is_matched_by_date():
    market = pd.Series(noise(1, 756, 3), DAYS)
    found = arena.check((market + GOOD)[100:], benchmark=market.drop(DAYS[200:210]))
    index, fund = (each.drop(DAYS[200:210])[100:] for each in (market, market + GOOD))
    beta = np.polyfit(index, fund, 1)[0]
    assert (found.beta, found.sharpe) == approx(
        (beta, arena.stats.sharpe_ratio(fund - beta * index))
    )
    assert "without the 10 bars on" in found.reading.notes[0]
    ends = pd.Series(GOOD[:60], pd.date_range("2019-01-31", periods=60, freq="ME"))
    assert arena.check(ends, benchmark=ends.to_period() / 2).observations == 60


def test_a_benchmark_that_closes_on_other_days_loses_no_return_of_either():
    days = pd.date_range("2021-01-04", periods=1097)
    coin = pd.Series(1 + noise(1, 1097, 1) + 0.004 * (days.day_of_week > 4), days).cumprod()
    fund = coin[days.day_of_week < 5]  # which holds the coin over weekends too
    coin, fund = (each.pct_change().dropna() for each in (coin, fund))
    held = arena.check(fund, 1, benchmark=coin)
    assert (held.verdict, held.beta) == ("fail", approx(1))
    (row,) = arena.rank({"fund": fund}, benchmark=coin).rows
    assert row.annual_sharpe == approx(0, abs=1e-6)
    whole = arena.check(coin, 1, benchmark=fund)
    assert whole.total_return == approx((1 + coin[: fund.index[-1]]).prod() - 1)
    assert whole.periods_per_year == 365


def test_the_crumbs_that_a_benchmark_leaves_are_not_skill():
    index = noise(1, 756, 1)
    found = arena.check(2 * index + noise(2, 756, 3, 1e-6), 1, benchmark=index)
    assert (found.verdict, found.annual_sharpe > 2) == ("fail", True)
    assert "strays under 2% a year" in found.warnings[0]


def test_a_leveraged_index_fund_is_not_skill_and_a_pass_says_what_it_assumed():
    index = noise(1, 756, 4)
    fund = 2 * index + noise(2, 756, 0, 0.001)
    alone = arena.check(fund)
    assert (alone.verdict, alone.beta, alone.reading.trials_assumed) == ("pass", None, True)
    opening = " ".join(str(alone).splitlines()[:4])
    assert "market was not taken off" in opening
    assert "20 trials were assumed" in opening
    against = arena.check(fund, 20, benchmark=index)
    assert (against.verdict, against.beta) == ("fail", approx(2, abs=0.02))
    assert "assumed:" not in str(against)
    assert arena.check(2 * index, 20, benchmark=index).verdict == "fail"


def test_cash_earns_the_rate_on_what_is_not_in_the_benchmark():
    index = noise(1, 756, 1)
    half = (index + 0.06 / 252) / 2 + noise(2, 756, 0, 0.0003)
    assert "Interest was not taken off" in " ".join(
        str(arena.check(half, 1, benchmark=index)).split()
    )
    assert arena.check(half, 1, benchmark=index, risk_free=0.06).verdict == "fail"
    bills = 0.0002 + noise(3, 756, 0, 1e-5)
    assert arena.check(GOOD, 1, benchmark=bills).beta == 1


def test_the_best_of_a_sweep_answers_for_every_series():
    table = np.column_stack([noise(0, 500, 1.6), *(noise(seed, 500) for seed in range(1, 40))])
    found = arena.check(table, trials=1)
    assert (found.results[0].verdict, found.results[0].trials) == ("pass", 1)
    assert (found.name, found.verdict) == ("column 1", "fail")
    assert 34 <= found.trials == found.sweep.effective_trials <= 40
    assert found.sweep.pbo == arena.stats.probability_of_backtest_overfitting(table)
    assert found.sweep.spa_p == arena.stats.snooping_tests(table).spa_p


def test_a_sweep_counts_its_own_trials_and_a_larger_count_still_holds():
    alike = np.column_stack([GOOD + noise(seed, 756) / 20 for seed in range(200)])
    found = arena.check(alike)
    assert (found.verdict, found.trials, found.reading.trials_from) == ("pass", 2, "sweep")
    assert "200 series, which amount to 2 independent trials" in " ".join(str(found).split())
    assert "Only these series were counted" in " ".join(str(found).split())
    assert arena.check(alike[:, :3], trials=70).trials == 70


def test_a_sweep_is_tested_on_the_bars_that_all_share():
    frame = pd.DataFrame({"a": GOOD, "late": noise(1, 756), "cash": 0.0}, DAYS)
    frame.loc[: DAYS[99], "late"] = np.nan
    found = arena.check(frame)
    assert (found.sweep.series, found.sweep.shared_bars) == (2, 656)
    assert found.sweep.spa_p == arena.stats.snooping_tests(frame[100:][["a", "late"]]).spa_p
    assert arena.check({"a": GOOD, "b": GOOD[:50]}).sweep.pbo is None


@pytest.mark.parametrize(
    ("returns", "words"),
    [
        (GOOD, None),
        ([*GOOD, -1], "lost 100%"),
        (0.001 + GOOD / 1e4, "barely moves"),
        (np.convolve(GOOD, [0.2] * 5), "smoothed"),
        (np.convolve(GOOD, [0.2, 0] * 5), "longer lags"),
        ([*GOOD, -0.2], "rare large losses"),
    ],
)
def test_what_a_verdict_cannot_see_is_a_warning(returns, words):
    warnings = arena.check(returns).warnings
    assert words in " ".join(warnings) if words else not warnings


def test_the_top_of_the_luck_band_is_about_where_a_pass_begins():
    for sharpe in (1.5, 2.8):
        returns = noise(0, 756, sharpe)
        above = arena.stats.equity_curve(returns)[-1] > luck_band(deflate(returns, 20))[1][-1]
        assert above == deflate(returns, 20).passed == (sharpe > 2)


@given(st.lists(st.floats(-1e6, 1e6), max_size=40), st.integers(1, 10**12))
def test_any_returns_give_a_report(returns, trials):
    found = pickle.loads(pickle.dumps(arena.check([0.0, *returns], trials)))
    json.dumps(found.to_json(), allow_nan=False)
    assert str(found).startswith(found.verdict.upper())
    assert found.verdict.capitalize() in found.to_html()


@pytest.mark.parametrize(
    ("returns", "options", "words"),
    [
        ([], {}, "empty"),
        ({}, {}, "at least one series"),
        ([0.01, np.nan, 0.02], {}, "nan at position 1"),
        (["a", "b"], {}, "only numbers"),
        ([[0.01, 0.02], [0.03, 0.04]], {}, "one series"),
        (100 + GOOD, {}, "looks like prices"),
        (pd.Series(GOOD[:2], DAYS[[0, 0]]), {}, "repeated"),
        (GOOD, {"trials": 0}, "whole number"),
        (GOOD, {"periods_per_year": 0}, "above 0"),
        (GOOD, {"risk_free": 4}, "fraction"),
        (GOOD, {"benchmark": GOOD[1:]}, "one for each bar"),
        (pd.Series(GOOD, DAYS), {"benchmark": pd.Series(GOOD, DAYS)[::21]}, "same frequency"),
        (pd.Series(GOOD, DAYS), {"benchmark": pd.Series(GOOD, DAYS)[:90]}, "same period"),
    ],
)
def test_bad_input_is_refused_by_name(returns, options, words):
    with pytest.raises(ValueError, match=words):
        arena.check(returns, **options)


def test_dates_may_be_the_text_that_read_csv_leaves():
    months = pd.date_range("1950-01-31", periods=len(GOOD), freq="ME").astype(str)
    frame = pd.DataFrame({"date": months, "r": GOOD})
    for data in (frame, frame.set_index("date")["r"], pl.DataFrame(frame.to_dict("list"))):
        assert arena.check(data).periods_per_year == 12
        assert arena.rank({"a": data}).rows[0].z == arena.rank({"a": GOOD}).rows[0].z


RETURNS = pd.Series(GOOD, DAYS)
LEVELS = 100 * (1 + RETURNS).cumprod()
BACKTEST = SimpleNamespace(has_run=True, name="trend", strategy=SimpleNamespace(prices=LEVELS))
RESULTS = {
    "backtesting.py": pd.Series(
        {"Return [%]": 1.0, "_strategy": "trend", "_equity_curve": LEVELS.to_frame("Equity")}
    ),
    "bt's backtest": BACKTEST,
    "bt's result": SimpleNamespace(backtests={"trend": BACKTEST}),
    "one strategy of bt's": SimpleNamespace(prices=LEVELS.rename("trend")),
    "vectorbt": SimpleNamespace(returns=lambda: RETURNS[1:].rename("trend")),
    "several by name": {"trend": BACKTEST, "worse": -RETURNS},
}


@pytest.mark.parametrize("tool", RESULTS)
def test_a_backtesters_result_is_known_by_its_shape(tool):
    found = arena.check(RESULTS[tool], trials=1)
    assert (found.name, found.observations, found.periods_per_year) == ("trend", 755, 252)
    assert found.total_return == approx(LEVELS.iloc[-1] / LEVELS.iloc[0] - 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_weights_in_a_frame_are_no_strategies(frame):
    share = np.random.default_rng(0).uniform(0.2, 0.8, len(GOOD))
    found = arena.check(frame({"day": DAYS.values, "trend": GOOD, "A": share, "B": 1 - share}))
    assert [result.name for result in found.results] == ["trend"]
    assert found.reading.notes == ("Left out 2 columns: A, B.",)
    assert found.returns.times[0] == DAYS[0]


def test_a_cumulative_return_with_a_flat_start_is_refused():
    returns = np.r_[np.zeros(30), GOOD[:100]]
    with pytest.raises(ValueError, match="running total"):
        arena.check(np.cumprod(1 + returns) - 1)
    assert arena.check(returns).observations == 130


def test_returns_in_bursts_are_not_annualised_as_daily():
    bursts = RETURNS[np.arange(len(DAYS)) % 30 < 3]
    assert arena.check(bursts).periods_per_year == approx(26.1, rel=0.04)


def test_a_shorter_benchmark_sets_the_period_of_every_figure():
    market = pd.Series(noise(1, 756, 0.5), DAYS)[200:]
    found = arena.check(RETURNS, benchmark=market)
    assert found.best == arena.check(RETURNS[200:], benchmark=market).best
    page = found.to_html()
    assert f"Every figure is for {DAYS[200]:%F} to {DAYS[-1]:%F}" in page
    assert f"{DAYS[0]:%F}" not in page


def test_series_in_a_dict_keep_their_own_dates():
    months = pd.date_range("2000-01-31", periods=120, freq="ME")
    early, late = pd.Series(noise(0, 100), months[:100]), pd.Series(noise(1, 100), months[20:])
    found = arena.check({"early": early, "late": late}, 5)
    assert (found.periods_per_year, found.sweep.shared_bars) == (12, 80)
    beta = np.polyfit(late[:80], early[20:], 1)[0]
    assert arena.check({"early": early}, 5, benchmark=late).beta == approx(beta)
    assert arena.check({"early": early, "late": late, "plain": noise(2, 100)}).sweep.series == 3


def test_a_sweep_of_two_calendars_is_not_annualised_by_one():
    monthly = pd.Series(GOOD[:60], pd.date_range("2019-01-31", periods=60, freq="ME"))
    both = {"daily": pd.Series(GOOD, DAYS), "monthly": monthly}
    with pytest.raises(ValueError, match="and 'monthly' monthly dates"):
        arena.check(both)
    assert json.dumps(arena.check(both, periods_per_year=np.int64(12)).to_json())


def test_daily_bars_in_polars_keep_their_local_date():
    local = pl.Series("date", DAYS.values).dt.replace_time_zone("Asia/Tokyo")
    frame = pl.DataFrame([local, pl.Series("own", GOOD)])
    assert arena.check(frame, benchmark=pd.Series(GOOD / 2, DAYS)).beta == approx(2)
    for other in frame.lazy(), frame.to_arrow():
        with pytest.raises(ValueError, match="give a data frame"):
            arena.check(other)


def test_copies_do_not_count_as_overfitting():
    good, poor = np.random.default_rng(0).normal([[0.01], [-0.01]], 0.01, (2, 64))
    copies = {"a": good, "b": good, "levered": (2 * good).round(6)}
    alone = arena.check(copies)
    assert alone.sweep.pbo is None and "copies of one" in str(alone)
    assert arena.check(copies | {"c": good, "poor": poor}).sweep.pbo == 0
