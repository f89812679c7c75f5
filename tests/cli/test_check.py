"""`arena check`, on files as people have them."""

import json
import os

import pandas as pd
import pytest
from pytest import approx

import arena as library
from tests.arena.scoring.fields import noise
from tests.browser import browse, overflows
from tests.support import ROOT, arena, arena_json, refusal, run_page

INPUTS = ROOT / "tests/sim/reading/inputs/returns"
EXPECTED = json.loads((INPUTS / "expected.json").read_text())
CAUSES = {
    "refuse_ambiguous_dates.csv": "--date-order",
    "refuse_conflicting_duplicates.csv": "line 52",
    "refuse_text_cell.csv": "#DIV/0!",
    "refuse_empty.csv": "empty",
    "refuse_constant.csv": "do not vary",
}
DAYS = pd.bdate_range("2021-01-04", periods=504, name="date")
TENTH = noise(0, 520, 0.1 * 252**0.5)  # a Sharpe ratio of 0.1 a bar


def check(path, *options):
    return arena_json("check", path, "--trials", 20, *options)


def write(path, index=DAYS, **columns):
    pd.DataFrame(columns, index).to_csv(path)
    return path


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in CAUSES])
def test_sample_files(name):
    expected = EXPECTED[name]
    (found,) = check(INPUTS / name, *expected["args"])["results"]
    for key in ("observations", "periods_per_year", "sharpe", "total_return", "max_drawdown"):
        assert found[key] == approx(expected[key], abs=1e-9)
    year = expected["periods_per_year"]
    assert found["annual_sharpe"] == (year and approx(expected["sharpe"] * year**0.5))
    assert (found["dsr"], found["verdict"]) == (approx(0.3450, abs=1e-3), "fail")


@pytest.mark.parametrize("name", CAUSES)
def test_refused_sample_files(name):
    assert CAUSES[name] in refusal("check", INPUTS / name, "--trials", 20)


def test_several_columns_are_all_checked_as_a_sweep():
    found = check(INPUTS / "several_strategies.csv")
    sharpes = {each["name"]: each["sharpe"] for each in found["results"]}
    assert sharpes == approx(EXPECTED["several_strategies.csv"]["columns"])
    assert found["sweep"]["best"]["name"] == "momentum"
    text = arena("check", INPUTS / "several_strategies.csv", "--trials", 20).stdout
    assert f"Overfitting (PBO)  {found['sweep']['pbo']:.0%}" in text


def sessions(days, bars):
    return pd.DatetimeIndex(
        [day + pd.Timedelta(minutes=570 + 15 * bar) for day in DAYS[:days] for bar in range(bars)]
    )


@pytest.mark.parametrize(
    ("times", "annual", "source"),
    [
        (pd.date_range("2021-01-01", periods=520), 1.9105, "365 (daily dates, weekends included)"),
        (pd.period_range("1980-01", periods=520, freq="M"), 0.3464, "12 (monthly dates)"),
        (sessions(20, 26), 8.094, "6,552 (26 bars a day on 252 days)"),
        (pd.bdate_range("2024-03-04", periods=520, tz="Asia/Tokyo"), 1.5875, "252 (daily"),
    ],
)
def test_a_year_is_counted_from_the_dates_and_the_count_is_shown(tmp_path, times, annual, source):
    path = write(tmp_path / "r.csv", times, returns=TENTH)
    assert check(path)["results"][0]["annual_sharpe"] == approx(annual, abs=5e-4)
    assert source in arena("check", path, "--trials", 1).stdout


def test_the_command_and_python_agree_even_on_standard_input():
    text = "\n".join(map(str, TENTH))
    found = arena_json("check", "-", "--trials", 7, "--periods-per-year", 52, input=text)
    ours = library.check({"stdin": TENTH}, 7, 52).to_json()["results"]
    assert found["results"] == json.loads(json.dumps(ours))


def test_a_benchmark_is_a_column_or_a_file_and_a_rate_is_either_way(tmp_path):
    market, alpha = noise(1, 504, 4), noise(2, 504, 0.5, 0.002)
    both = write(tmp_path / "both.csv", fund=market + alpha, SPY=market)
    prices = write(tmp_path / "spy.csv", close=100 * (1 + market).cumprod())
    assert check(both, "--column", "fund")["results"][0]["verdict"] == "pass"
    for options in (["--benchmark", "spy"], ["--benchmark", "spy", "--column", "fund"]):
        (found,) = check(both, *options)["results"]
        assert (found["annual_sharpe"], found["verdict"]) == (approx(0.5, abs=0.03), "fail")
    (found,) = check(both, "--column", "fund", "--benchmark", prices)["results"]
    assert found["sharpe"] == approx(library.stats.sharpe_ratio(alpha[1:]), abs=0.002)
    assert check(both, "--risk-free", "4%") == check(both, "--risk-free", "0.04") != check(both)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("monthly.csv", "how many variants"),
        ("monthly.csv --trials 0", "whole number"),
        ("missing.csv --trials 1", "No such file"),
        ("monthly.csv --trials 1 --risk-free 4", "0.04"),
        ("monthly.csv --trials 1 --risk-free four", "4%"),
        ("monthly.csv --trials 1 --periods-per-year nan", "above 0"),
        ("no_header.csv --trials 1 --risk-free 4%", "--periods-per-year"),
        ("several_strategies.csv --trials 1 --benchmark cary", "did you mean 'carry'"),
        ("monthly.csv --trials 1 --benchmark several_strategies.csv", "several series"),
    ],
)
def test_refusals(monkeypatch, arguments, words):
    monkeypatch.chdir(INPUTS)
    assert words in refusal("check", *arguments.split())


def test_the_tearsheet_never_replaces_the_returns_or_a_pipe(tmp_path):
    path = write(tmp_path / "r.csv", returns=TENTH[:504])
    before = path.read_bytes()
    assert "would be lost" in refusal("check", path, "--trials", 1, "--html", path)
    assert path.read_bytes() == before
    os.mkfifo(pipe := tmp_path / "pipe")
    assert "ordinary file" in refusal("check", path, "--trials", 1, "--html", pipe)


def test_the_tearsheet_in_a_browser(tmp_path):
    name, returns = "<img src=x onerror=alert(1)>", noise(0, 504, 3)
    path = write(tmp_path / "sweep.csv", **{name: returns, "other": noise(1, 504)})
    arena("check", path, "--trials", 20, "--html", tmp_path / "sheet.html")
    with browse(width=375) as page:
        page.goto((tmp_path / "sheet.html").as_uri())
        assert page.inner_text("h1") == name
        assert page.inner_text(".notice").startswith("Pass.")
        text = page.inner_text("main").replace("−", "-")
        for part in ("Luck, in 20 trials", "last peak", "last 126 bars", "Overfitting"):
            assert part in text
        assert f"{(1 + returns[DAYS < '2021-02']).prod() - 1:.1%}" in text
        assert not overflows(page)


def test_the_manual_runs_and_shows_what_is_printed(tmp_path, monkeypatch):
    page = ROOT / "docs/check.md"
    first, *_ = run_page(page, tmp_path, monkeypatch)
    assert first.partition("\nNext:")[0] in page.read_text()
    assert [
        key for key in vars(library.check(TENTH).best) if f"`{key}`" not in page.read_text()
    ] == []


def test_a_sweep_needs_no_count():
    found = arena_json("check", INPUTS / "several_strategies.csv")
    assert 1 < found["sweep"]["effective_trials"] <= found["sweep"]["series"]
    assert found["sweep"]["best"]["trials"] == found["sweep"]["effective_trials"]
