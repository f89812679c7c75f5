"""Which columns are series, and what they hold, where a header's word could mislead."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from arena.sim.calendar import iso
from arena.sim.reading import read_returns
from tests.support import arena_json

DAYS = pd.bdate_range("2021-01-04", periods=200, name="date")
OURS, THEIRS = np.random.default_rng(0).normal(0.0005, 0.01, (2, len(DAYS)))
EQUITY, MARKET = 100 * np.cumprod(1 + np.array([OURS, THEIRS]), axis=1)


@pytest.fixture
def read(tmp_path):
    def through_a_file(columns, index=DAYS):
        pd.DataFrame(columns, index).to_csv(tmp_path / "file.csv")
        return read_returns(tmp_path / "file.csv").columns

    return through_a_file


@pytest.mark.parametrize(
    "name",
    [
        *("BP", "MA", "DD", "COST", "sma_20", "run_1", "log_reg", "low_vol"),
        *("stop 2%", "top 10 percent", "cost_5bps", "take_profit_2", "Dividend Fund"),
    ],
)
def test_a_ticker_or_a_variant_may_be_named_like_a_unit_or_bookkeeping(read, name):
    assert read({name: OURS, "other": THEIRS})[name] == pytest.approx(OURS)
    assert read({name: OURS * 100, "other": THEIRS * 100})[name] == pytest.approx(OURS)
    assert read({name: EQUITY, "other": MARKET})[name] == pytest.approx(OURS[1:])


def test_a_signal_as_small_as_returns_is_a_series(read):
    assert list(read({"signal": OURS, "other": THEIRS})) == ["signal", "other"]


def test_returns_may_be_named_like_prices_and_levels_like_returns(read):
    assert read({"open": THEIRS, "close": OURS})["close"] == pytest.approx(OURS)
    assert len(read({"Absolute Return Fund": EQUITY, "Index": MARKET})) == 2


@pytest.mark.parametrize(
    "beside",
    [
        {"Change": np.diff(EQUITY, prepend=100)},
        {"Daily Change ($)": np.diff(EQUITY, prepend=100)},
        {"cash": MARKET / 9, "holdings": EQUITY - MARKET / 9},
        {"sma_20": pd.Series(EQUITY, DAYS).rolling(20).mean(), "signal": np.tanh(THEIRS * 99)},
        {"market_cap": EQUITY * 1e6},
        {"Deposits": np.r_[100, np.zeros(len(DAYS) - 1)]},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_what_stands_beside_an_accounts_value_is_left_out(read, beside):
    (found,) = read({"Account": EQUITY, **beside}).values()
    assert found == pytest.approx(OURS[1:])


def test_a_return_to_date_is_not_a_return_for_each_bar(read):
    assert list(read({"returns": OURS, "algorithm_period_return": EQUITY / 100 - 1})) == ["returns"]
    with pytest.raises(ValueError, match="running total"):
        read({"Total Return": EQUITY / 100 - 1})


def test_a_deposit_is_not_a_profit(read):
    paid = 500.0 * (np.arange(len(DAYS)) == 50)
    account = {"Balance": EQUITY + paid.cumsum(), "Deposits": paid}
    with pytest.raises(ValueError, match="'Deposits' is money paid in or out"):
        read(account)
    assert list(read(account | {"Return": OURS})) == ["Return"]


def test_percent_in_one_column_does_not_shrink_the_fractions_in_another(read):
    found = read({"ours": OURS, "theirs (%)": THEIRS * 100})
    np.testing.assert_allclose(list(found.values()), [OURS, THEIRS])
    found = read({"ours (%)": OURS * 100, "bonds": THEIRS * 20, "bills": 0.02})
    assert (found["bonds"], found["bills"]) == (pytest.approx(THEIRS / 5), pytest.approx(0.0002))
    with pytest.raises(ValueError, match="fractions in 'ours' and percent in 'Mkt'"):
        read({"ours": OURS, "Mkt": THEIRS * 100, "SMB": THEIRS * 70})


@pytest.mark.parametrize("labels", [{}, {"strategy": "trend"}])
def test_a_parameter_tells_apart_the_series_of_a_long_file(read, labels):
    columns = {**labels, "lookback": np.repeat([10, 20], len(DAYS)), "ret": np.r_[OURS, THEIRS]}
    found = read(columns, DAYS.append(DAYS))
    assert (found["10"], found["20"]) == (pytest.approx(OURS), pytest.approx(THEIRS))


def test_rows_that_are_all_there_twice_are_not_split_by_their_position(read):
    columns = {"position": np.tile([0, 1], len(DAYS)), "ret": np.tile(OURS, 2)}
    assert read(columns, DAYS.append(DAYS))["ret"] == pytest.approx(OURS)


def test_a_column_that_would_be_left_out_can_be_the_benchmark(tmp_path):
    pd.DataFrame({"return": OURS, "Index level": MARKET}, DAYS).to_csv(path := tmp_path / "f.csv")
    (result,) = arena_json("check", path, "--trials", 1, "--benchmark", "index level")["results"]
    edge = (OURS - np.polyfit(THEIRS[1:], OURS[1:], 1)[0] * THEIRS)[1:]
    assert result["sharpe"] == pytest.approx(edge.mean() / edge.std(ddof=1))


@pytest.mark.parametrize(("unit", "second"), [("Q", "2020-04-01"), ("M", "2020-02-01")])
def test_periods_of_pandas_in_parquet_are_dates(tmp_path, unit, second):
    periods = pd.period_range("2020-01-01", periods=len(OURS), freq=unit)
    pd.DataFrame({"r": OURS}, periods).to_parquet(path := tmp_path / "file.parquet")
    assert iso(read_returns(path).times["r"])[1] == second
    # Without pandas loaded, Arrow reads the same column as plain integers.
    code = f"from arena.sim.reading import read_returns as r; print(r({str(path)!r}).times['r'][1])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).startswith(second)
