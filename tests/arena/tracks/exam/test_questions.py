"""Keys are checked against what the prompts show, with TA-Lib or by the obvious loop."""

import csv
import json
import re
from collections import Counter
from dataclasses import replace
from statistics import mean

import numpy as np
import pytest
import talib

from arena.sim.market import Market
from arena.tracks.exam.floor import trivial_answers
from arena.tracks.exam.generators import Source, generate
from arena.tracks.exam.questions import indicators, structure
from arena.tracks.exam.questions.source import DIMENSIONS
from tests.arena.tracks.exam.papers import MARKETS, hourly, paper
from tests.arena.tracks.exam.test_scorers import VECTORS


@pytest.fixture(params=MARKETS)
def cases(request):
    return paper(request.param)


def shown(case):
    (table,) = (part for part in case.prompt.split("\n\n") if re.match(r"(row,)?timestamp,", part))
    return list(csv.DictReader(table.splitlines()))


def column(case, name):
    return np.array([float(row[name]) for row in shown(case)])


def of_task(cases, *tasks):
    found = [case for case in cases if case.metadata["task"] in tasks]
    assert found
    return found


def our_lines(high, low, close):
    dif, dea = indicators.macd(close)
    upper, lower = indicators.bollinger(close)
    return {
        "sma_10": indicators.sma(close, 10),
        "ema_20": indicators.ema(close, 20),
        "rsi_14": indicators.rsi(close),
        "macd_dif": dif,
        "macd_dea": dea,
        "bb_upper": upper,
        "bb_lower": lower,
        "atr_14": indicators.atr(high, low, close),
    }


def talib_lines(high, low, close):
    dif = talib.EMA(close, 12) - talib.EMA(close, 26)
    upper, _, lower = talib.BBANDS(close, 20)
    lines = (talib.SMA(close, 10), talib.EMA(close, 20), talib.RSI(close), dif, talib.EMA(dif, 9))
    return [*lines, upper, lower, talib.ATR(high, low, close)]


def test_indicator_vectors():
    vector = VECTORS["indicators"]
    for name, line in our_lines(*(np.array(vector[k]) for k in ("high", "low", "close"))).items():
        np.testing.assert_allclose(line, np.array(vector[name], float), atol=1e-7)


def test_indicators_agree_with_talib_on_fresh_data():
    market = hourly(100, seed=7)
    prices = [grid[:, 0] for grid in (market.high, market.low, market.close)]
    for ours, theirs in zip(our_lines(*prices).values(), talib_lines(*prices), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-8)


def test_rsi_without_losses():
    assert indicators.rsi(np.arange(20.0))[-1] == pytest.approx(100)
    assert indicators.rsi(np.ones(20))[-1] == 50


def test_structure_vectors():
    vector = VECTORS["structure"]
    high, low, close = (np.array(vector[name]) for name in ("high", "low", "close"))

    def values(name):
        return [list(item.values()) for item in vector[name]]

    assert [[s.bar + 1, *s[1:]] for s in structure.swings(high, low, 3)] == values("swings")
    gaps = structure.fair_value_gaps(high, low)
    assert [[gap.bar + 1, gap.bias, gap.top, gap.bottom] for gap in gaps] == values("fvg")
    levels = structure.equal_levels(high, low, close)
    assert [[e.type, e.anchor + 1, e.confirmed + 1, e.level] for e in levels] == values(
        "equal_levels"
    )
    for event, wanted in zip(structure.breaks(high, low, close, 3), values("breaks"), strict=True):
        block = structure.order_block(high, low, event)
        zone = {"row": block.bar + 1, "top": block.top, "bottom": block.bottom}
        assert [event.pivot.bar + 1, event.bar + 1, event.pivot.price, *event[2:], zone] == wanted


def test_true_answers_score_1(cases):
    assert Counter(case.dimension for case in cases) == {"t1": 18, "t2": 36, "t4": 12, "t5": 9}
    for case in cases:
        grade = case.grade(json.dumps(case.expected))
        assert (grade.score, grade.json_compliance) in ((1, 1), (1, None)), case.id


def test_no_constant_or_trivial_answer_scores_over_two_fifths(cases):
    floor = trivial_answers(cases)
    for dimension in DIMENSIONS:
        own = [case for case in cases if case.dimension == dimension]
        constants = {json.dumps(case.expected) for case in own} | {"[]", "{}", "0", "50", "HOLD"}
        for constant in constants:
            assert mean(case.grade(constant).score for case in own) <= 0.4
        assert mean(case.grade(floor[case.id]).score for case in own) <= 0.4


def test_talib_answers_the_indicator_prompts(cases):
    for case in of_task(cases, "sma", "rsi", "macd"):
        close = column(case, "close")
        close, scale = close / close[0], close[0]  # TA-Lib rounds tiny prices' moves to zero
        sma, _, rsi, dif, dea = (line[-1] for line in talib_lines(close, close, close)[:5])
        macd = f"DIF={dif * scale}, DEA={dea * scale}, MACD={2 * (dif - dea) * scale}"
        answer = {"sma": f"{sma * scale}", "rsi": f"{rsi}", "macd": macd}[case.metadata["task"]]
        assert case.grade(answer).score == 1, case.id


def test_structure_keys_follow_from_the_table_shown(cases):
    for case in of_task(cases, "highest", "lowest"):
        high, low = column(case, "high"), column(case, "low")
        best = high.argmax() if case.metadata["task"] == "highest" else low.argmin()
        assert case.expected["row"] == best + 1
    for case in of_task(cases, "fvg"):
        high, low, rows = column(case, "high"), column(case, "low"), shown(case)
        middles = np.flatnonzero((low[2:] > high[:-2]) | (high[2:] < low[:-2])) + 1
        assert [gap["timestamp"] for gap in case.expected] == [
            rows[i]["timestamp"] for i in middles
        ]


def test_signals_follow_from_the_table_shown_and_are_balanced(cases):
    seen = Counter()
    for case in of_task(cases, "flat"):
        for text, signal in zip(shown(case)[5:], case.expected["signals"], strict=True):
            assert text.pop("timestamp") == signal["timestamp"]
            close, rsi, dif, dea, _, ema, upper, lower = map(float, text.values())
            sell = (rsi > 65 and dif < dea) or (close > upper and close > ema)
            buy = (rsi < 35 and dif > dea) or (close < lower and close < ema)
            assert signal["type"] == ("SELL" if sell else "BUY" if buy else "HOLD")
            assert upper > lower
            seen[signal["type"]] += 1
    assert max(seen.values()) <= 0.4 * seen.total()


def test_nested_labels_follow_from_the_prompt(cases):
    for case in of_task(cases, "nested"):
        first, *_, last = ([float(x) for x in list(row.values())[1:]] for row in shown(case))
        close, rsi, _, _, histogram, ema, upper, lower = last
        high, medium = map(float, re.findall(r"(?:over|width >) (\d[\d.]*\d)", case.prompt))
        up, down = ema > first[5] and close > ema, ema < first[5] and close < ema
        flat = not up and not down
        buy = (up and rsi < 40 and histogram > 0) or (down and rsi < 20) or (flat and close < lower)
        sell = (
            (up and rsi > 80) or (down and rsi > 60 and histogram < 0) or (flat and close > upper)
        )
        width = (upper - lower) / close
        assert case.expected["signals"][0]["type"] == ("BUY" if buy else "SELL" if sell else "HOLD")
        assert case.expected["market_context"] == {
            "trend": "bullish" if up else "bearish" if down else "sideways",
            "volatility": ("low", "medium", "high")[(width > medium) + (width > high)],
        }


def test_the_prompts_definitions_find_exactly_the_planted_faults(cases):
    papers = of_task(cases, "anomaly")
    for case in papers:
        rows, found = shown(case), []
        for before, row in zip([{}, *rows], rows, strict=False):
            faults = {
                "missing_value": "" in row.values(),
                "ohlc_logic_error": float(row["high"]) < float(row["low"]),
                "duplicate_timestamp": row["timestamp"] == before.get("timestamp"),
                "price_spike": float(row["close"] or "inf") < float(row["open"]) / 5,
                "volume_anomaly": float(row["volume"]) < 0,
            }
            found += [{"row": row["row"], "type": kind} for kind in faults if faults[kind]]
        assert case.grade(json.dumps(found)).score == 1
    assert sorted(len(case.expected) for case in papers) == list(range(9))
    assert {len(shown(case)) for case in papers} == {50, 200, 500}


def test_the_seed_decides_and_dimensions_do_not_affect_each_other():
    source = Source(MARKETS["cheap"](), b"cheap")
    anomalies = [case for case in paper("cheap") if case.dimension == "t5"]
    assert generate(source, ["t5"]) == anomalies
    assert generate(replace(source, seed=b"other"), ["t5"]) != anomalies


def test_every_stretch_ends_on_a_new_bar():
    cases = generate(Source(hourly(100, bars=120), b"", first_new=118), ["t1", "t2", "t5"])
    assert {shown(case)[-1]["row"] for case in cases} == {"30", "40", "50", "120"}
    ends = {case.metadata["data_segment"] for case in cases if case.dimension != "t5"}
    assert ends == {"COIN to 2031-03-08 22:00:00", "COIN to 2031-03-08 23:00:00"}


def test_flat_prices_and_no_volume_still_give_fair_questions():
    flat = np.ones((60, 1))
    market = Market(hourly(1, 60).times, ("X",), flat, flat, flat, flat)
    for case in generate(Source(market, b"", 1), list(DIMENSIONS)):
        assert case.grade(json.dumps(case.expected)).score == 1


@pytest.mark.parametrize(
    ("market", "message"),
    [
        (hourly(1, bars=49), "the data has 49"),
        (replace(hourly(1), high=None), "need open, high"),
        (replace(hourly(1), low=hourly(1).low * 1e-25), "below 1e-15"),
    ],
)
def test_unfit_data_is_refused(market, message):
    with pytest.raises(ValueError, match=message):
        generate(Source(market, b""), ["t1"])
