from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.sim.market import Market
from arena.sim.panel import preparation
from arena.sim.panel.classes import benchmark, read_classes
from arena.sim.panel.known import Document, Known, Reading, end_of_day, read_documents, read_macro
from arena.sim.panel.regimes import regimes
from arena.sim.panel.texts import excerpt
from arena.sim.panel.timeline import LAST_SECOND

NAN = np.nan


def walk(seed, days=330, symbols=2):
    return 100 * np.cumprod(1 + np.random.default_rng(seed).normal(0, 0.015, (days, symbols)), 0)


def days_from(first, count):
    return (np.datetime64(first) + np.arange(count)).astype("M8[us]")


def slow_regime(closes):
    short, long = closes[-50:].mean(), closes[-200:].mean() if len(closes) >= 100 else NAN
    if closes[-1] <= 0.8 * closes[-200:].max():
        return "crisis"
    return "bear" if max(short, closes[-1]) < long else "bull" if short > long else "sideways"


def test_regimes_agree_with_a_slow_loop():
    closes = walk(2, 1500)[:, 0]
    assert regimes(closes) == [slow_regime(closes[: n + 1]) for n in range(1500)]
    assert len(set(regimes(closes))) == 4


def test_regimes_at_the_edges():
    assert regimes([NAN, 1, 0.8, NAN]) == ["sideways", "sideways", "crisis", "crisis"]
    assert set(regimes([0.1] * 300)) == {"sideways"} and regimes([]) == []


@settings(max_examples=10)
@given(st.integers(1, 329), st.integers(1, 99))
def test_no_feature_or_regime_depends_on_later_data(day, seed):
    closes = walk(0)
    closes[40:46, 1] = NAN
    other = walk(seed)
    other[other > 110] = NAN
    changed = np.vstack([closes[:day], other[day:]])
    one, two = (preparation.features(preparation.filled(each)) for each in (closes, changed))
    assert np.array_equal(np.array(one)[:, :day], np.array(two)[:, :day], equal_nan=True)
    assert regimes(closes[:, 1])[:day] == regimes(changed[:, 1])[:day]


def test_a_crash_is_clipped_in_the_feature_and_kept_in_the_return():
    closes = walk(1)
    closes[-1] = closes[-2] * 0.6
    found = preparation.features(closes)
    window = found.log_return[-252:, 0]
    assert found.simple_return[-1, 0] == pytest.approx(-0.4)
    assert found.winsorised[-1, 0] == pytest.approx(np.quantile(window, 0.01))
    assert found.z_score[-1, 0] == pytest.approx((window[-1] - window.mean()) / window.std(ddof=1))
    assert np.isnan(found.z_score[:20]).all() and not np.isnan(found.z_score[20:]).any()


def test_weekends_fold_into_monday_and_gaps_are_filled_for_three_days():
    closes = np.column_stack([np.arange(1.0, 12), [5] + [NAN] * 9 + [6]])
    aligned = preparation.on_business_days(Market(days_from("2024-01-05", 11), ("A", "B"), closes))
    assert aligned.close[:, 0].tolist() == [1, 4, 5, 6, 7, 8, 11]
    filled = preparation.filled(aligned.close)[:, 1]
    assert np.array_equal(filled, [5, 5, 5, 5, NAN, NAN, 6], equal_nan=True)


@pytest.mark.parametrize(
    ("count", "starts"), [(4018, ["2023-01-01", "2024-01-01"]), (101, ["2015-03-12", "2015-03-27"])]
)
def test_splits_end_with_a_year_where_they_can(count, starts):
    times = days_from("2015-01-01", count)
    _, val, test = preparation.splits(times).values()
    assert [str(times[rows.start])[:10] for rows in (val, test)] == starts


def test_moments_use_the_rows_that_each_pair_shares():
    returns = np.diff(np.log(walk(3, symbols=3)), axis=0)
    returns[:100, 1] = returns[10:, 2] = NAN
    correlation, covariance = preparation.pairwise_moments(returns)
    assert correlation[0, 1] == pytest.approx(np.corrcoef(returns[100:, :2].T)[0, 1])
    assert covariance[0, 1] == pytest.approx(252 * np.cov(returns[100:, :2].T)[0, 1])
    assert np.isnan(correlation[2]).all()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", "Ticker;Asset Class\nbtc;Crypto\n\nVNQ;Real Estate\nX;other\n"),
        ("c.csv", "BTC,cryptocurrency\nVNQ,REITs\n"),
        ("c.json", '{"BTC": "crypto", "VNQ": "real_estate"}'),
    ],
)
def test_a_class_map_is_read_as_people_write_it(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    classes = read_classes(path, ["BTC", "VNQ"])
    assert (
        classes == {"BTC": "cryptocurrency", "VNQ": "real_estate"} and benchmark(classes) == "VNQ"
    )
    with pytest.raises(ValueError, match="misses SPY"):
        read_classes(path, ["BTC", "SPY"])


@pytest.mark.parametrize(("rows", "words"), [("A,art", "for A, 'art'"), ("A,bond\nA,cash", "both")])
def test_a_wrong_class_is_named(tmp_path, rows, words):
    (path := tmp_path / "c.csv").write_text(f"symbol,class\n{rows}\n")
    with pytest.raises(ValueError, match=words):
        read_classes(path, ["A"])


def test_a_symbol_that_json_puts_in_two_classes_is_refused(tmp_path):
    (path := tmp_path / "c.json").write_text('{"A": "bonds", "A": "cash"}')
    with pytest.raises(ValueError, match="both bonds and cash"):
        read_classes(path, ["A"])


def test_no_change_is_taken_from_a_level_of_next_to_nothing():
    day = [end_of_day(f"2020-{month}-01") - LAST_SECOND for month in ("01", "04", "07")]
    known = Known([Reading(day[1], "GDPC1", day[0], 1e-308), Reading(day[2], "GDPC1", day[1], 9)])
    assert known.macro_before(np.datetime64("2020-07-02")) == {}


def test_macro_figures_are_those_of_the_day(tmp_path):
    (path := tmp_path / "macro.csv").write_text(
        "series,date,value,known\n"
        "GDPC1,2020-01-01,100,2020-04-29\nGDPC1,2020-04-01,90,2020-07-30\n"
        "GDPC1,2020-01-01,200,2020-08-27\nGDPC1,2020-04-01,190,2020-08-27\n"
    )
    known = Known.from_tables(*Known(read_macro(path)).to_tables())
    days = ("2020-07-30T12", "2020-07-31", "2020-08-28", "2022-01-01")
    figures = [list(known.macro_before(np.datetime64(day)).values()) for day in days]
    assert figures == [[], [pytest.approx(-10)], [pytest.approx(-5)], []]


@pytest.mark.parametrize(
    ("row", "words"), [("u,2020-01-01,2", "contradicts"), (",2020-01-01,1", "no series")]
)
def test_a_doubtful_macro_row_is_refused(tmp_path, row, words):
    (path := tmp_path / "m.csv").write_text(
        f"series,date,value,known\nU,2020-01-01,1,2020-02-07\n{row},2020-02-07\n"
    )
    with pytest.raises(ValueError, match=f"line 3.*{words}"):
        read_macro(path)


def test_a_revision_of_an_old_period_does_not_replace_the_latest():
    known = Known([Reading(1, "U", 0, 1.0), Reading(2, "U", 1, 2.0), Reading(3, "U", 0, 9.0)])
    assert known.macro_before(np.datetime64(date(1970, 1, 2))) == {"U": 2.0}


def test_documents_are_shown_only_once_known(tmp_path):
    (path := tmp_path / "news.csv").write_text(
        'Date,Ticker,Headline\n2024-01-02,a,"Up, a lot"\n2024-01-02,B,Other\n2024-01-03,,Later\n'
    )
    found = Known(documents=read_documents(path)).documents_before(
        np.datetime64("2024-01-03"), ["A"]
    )
    assert found == [Document(end_of_day("2024-01-02"), "A", "news", "Up, a lot")]


def test_excerpts_are_plain_and_short():
    assert excerpt("<p>a &lt; b</p><script>x</script>c < d, AT&T", "news") == "a < b c < d, AT&T"
    assert [len(excerpt("x" * 9999, "news", crypto=coin)) for coin in (False, True)] == [3000, 2000]
    once = excerpt("a" * 6000 + "b" * 5000 + "c" * 3000, "10-K")
    assert once == excerpt(once, "10-K") == "a" * 6000 + "…" + "c" * 3000


@pytest.mark.parametrize(
    "markup",
    [
        "<description><![CDATA[Profit <b>rose</b>]]></description>",
        "<![foo]>Profit <![ ]>rose",
        "<head><title>News</title><body>Profit rose",
    ],
)
def test_no_markup_loses_the_text(markup):
    assert excerpt(markup, "news") == "Profit rose"
