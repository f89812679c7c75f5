"""Every sample file gives the reading that its folder's expected.json records."""

import json
from pathlib import Path

import numpy as np
import pytest

from arena.sim.reading import ReadOptions, read_prices, read_returns
from tests.support import arena_json, refusal

INPUTS = Path(__file__).with_name("inputs")
CAUSES = {
    "refuse_ambiguous_dates.csv": "--date-order",
    "refuse_conflicting_duplicates.csv": "different values",
    "refuse_text_cell.csv": "is not a number",
    "refuse_zero_price.csv": "zero or negative price",
    "refuse_no_rows.csv": "no data rows",
    "refuse_empty.csv": "empty",
}


def samples(folder, refused):
    expected = json.loads((INPUTS / folder / "expected.json").read_text())
    return [
        pytest.param(INPUTS / folder / name, facts, id=name)
        for name, facts in expected.items()
        if ("refuse" in facts) == refused and name != "refuse_constant.csv"
    ]


def assert_names_the_cause(message, path, expected):
    assert CAUSES[path.name] in message
    if "line" in expected:
        assert f"line {expected['line']}" in message
        assert expected["cell"] in message


@pytest.mark.parametrize(("path", "expected"), samples("prices", refused=False))
def test_prices(path, expected):
    found = arena_json("data", "inspect", path)
    for fact in ("symbols", "bars", "first", "last"):
        assert found[fact] == expected[fact]
    for fact in ("first_close", "last_close"):
        assert found[fact] == pytest.approx(expected[fact], rel=1e-9)
    assert found["spans"] == expected.get("spans", found["spans"])
    assert found["tradable"]


@pytest.mark.parametrize(("path", "expected"), samples("prices", refused=True))
def test_refused_prices(path, expected):
    assert_names_the_cause(refusal("data", "inspect", path), path, expected)


@pytest.mark.parametrize(("path", "expected"), samples("returns", refused=False))
def test_returns(path, expected):
    read = read_returns(path, ReadOptions(columns=tuple(expected["args"][1:])))
    (returns,) = read.columns.values()
    assert len(returns) == expected["observations"]
    assert read.periods_per_year == expected["periods_per_year"]
    assert returns.mean() / returns.std(ddof=1) == pytest.approx(expected["sharpe"], abs=1e-9)
    equity = np.cumprod([1, *(1 + returns)])
    assert equity[-1] - 1 == pytest.approx(expected["total_return"], abs=1e-9)
    drawdown = 1 - (equity / np.maximum.accumulate(equity)).min()
    assert drawdown == pytest.approx(expected["max_drawdown"], abs=1e-9)


@pytest.mark.parametrize(("path", "expected"), samples("returns", refused=True))
def test_refused_returns(path, expected):
    with pytest.raises(ValueError) as error:
        read_returns(path)
    assert_names_the_cause(str(error.value), path, expected)


FIELD = json.loads((INPUTS / "field/expected.json").read_text())


@pytest.mark.parametrize("name", [name for name in FIELD if FIELD[name]["command"][0] == "check"])
def test_exports_of_returns(name):
    right = FIELD[name]["right"]
    results = arena_json(*FIELD[name]["command"], INPUTS / "field" / name)["results"]
    for figure in ("observations", "sharpe", "total_return"):
        assert results[0][figure] == pytest.approx(right[figure], abs=1e-5)
    assert results[0]["periods_per_year"] == pytest.approx(right["periods_per_year"], rel=0.01)
    assert {result["name"] for result in results}.isdisjoint(right.get("not_judged", ()))
    assert ("split" in " ".join(results[0]["warnings"])) == ("says" in right)


@pytest.mark.parametrize("name", [name for name in FIELD if FIELD[name]["command"][0] == "data"])
def test_exports_of_prices(name):
    right, command = FIELD[name]["right"], [*FIELD[name]["command"], INPUTS / "field" / name]
    if name == "chinese_bars.csv":
        assert "UTF-8" in refusal(*command)
        command += ["--encoding", "gbk"]
    found = arena_json(*command)
    assert (found["bars"], len(found["symbols"])) == (right["bars"], right["symbols"])
    gains = [found["last_close"][s] / found["first_close"][s] - 1 for s in found["symbols"]]
    assert sorted(gains) == pytest.approx(sorted(right["total_return"]), abs=1e-5)


def test_a_constant_series_is_read_as_it_is_for_the_statistics_to_refuse():
    assert set(read_returns(INPUTS / "returns/refuse_constant.csv").columns["return"]) == {0.001}


def test_every_series_is_read_when_none_is_named():
    sweep = read_returns(INPUTS / "returns/several_strategies.csv")
    assert list(sweep.columns) == ["mean_reversion", "momentum", "carry"]
    factors = read_returns(INPUTS / "returns/french_style_daily.csv")
    assert factors.unit == "percent"
    assert "RF" not in factors.columns
    bills = read_returns(INPUTS / "returns/french_style_daily.csv", ReadOptions(benchmark="RF"))
    assert bills.columns["RF"] == pytest.approx([0.00021] * 120)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("returns/newest_first.csv", "Sorted"),
        ("returns/duplicates_identical.csv", "Merged 3 duplicate rows"),
        ("returns/title_rows.csv", "Skipped 3 title lines"),
        ("returns/title_rows.csv", "'Total'"),
        ("returns/nav_curve.csv", "as levels"),
        ("returns/percent_strings.csv", "as percent"),
        ("returns/workbook.xlsx", "sheet 'Returns'"),
        ("prices/yahoo_adj_close.csv", "Skipped 2 rows with no price"),
        ("prices/tradingview_1h.csv", "Left out 1 column: MA"),
        ("prices/yfinance_history.csv", "Left out dividends"),
    ],
)
def test_what_reading_did_is_noted(name, words):
    read = read_returns if name.startswith("returns") else read_prices
    assert words in " ".join(read(INPUTS / name).notes)
