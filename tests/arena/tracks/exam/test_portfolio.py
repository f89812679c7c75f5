"""Portfolio questions: keys that follow from the prompt alone, and nothing from the future."""

import json
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena import League
from arena.sim.panel.known import Document, Known, Reading
from arena.sim.panel.multiasset import CLASSES, multiasset_market
from arena.tracks.exam.cases import Case
from arena.tracks.exam.floor import trivial_answers
from arena.tracks.exam.generators import Source, generate
from arena.tracks.exam.portfolio_scorers import PLAYBOOK
from arena.tracks.exam.questions.portfolio.sampling import ask, sample, scene_of
from arena.tracks.exam.questions.portfolio.scene import Panel, Wording
from arena.tracks.exam.questions.portfolio.templates import TEMPLATES
from tests.arena.tracks.exam import portfolio_papers
from tests.arena.tracks.exam.portfolio_papers import MARKET
from tests.leagues import write_prices
from tests.model_server import ModelServer
from tests.sim.test_preparation import slow_regime
from tests.support import ROOT, arena_json, refusal, run_page

NUMBER = r"-?\d+(?:\.\d+)?"


@cache
def questions(template, restricted=False):
    panel = Panel(MARKET, CLASSES, Known(), Wording(restricted=restricted))
    return sample(panel, template, range(1000, 1700), 48, b"")


def rows_after(start, prompt):
    found = re.findall(rf"{start} (.*)", prompt, re.M)
    return np.array([re.findall(NUMBER, line) for line in found], float)


def moments(prompt):
    if len(returns := rows_after("percent, oldest first:", prompt) / 100):
        return 252 * returns.mean(1), 252 * np.cov(returns)
    return rows_after("mean returns:", prompt)[0], rows_after("^[A-F]:", prompt)


def solve(prompt):
    """Answer from the words alone, by other methods than the keys'."""
    series = rows_after("oldest first:", prompt)
    if "var_percent" in prompt:
        return {"var_percent": np.quantile(series, 0.05)}
    if limit := re.search(rf"at most ({NUMBER})%", prompt):
        return {"fraction": min(1, float(limit[1]) / -np.quantile(series, 0.01))}
    if "The regime is" in prompt:
        regime = slow_regime(series[0])
        return {
            "regime": regime,
            "moves": json.loads(re.search(r'\{"bull.*?\}\}', prompt)[0])[regime],
        }
    if "Rebalance" in prompt:
        values = rows_after("^[A-F]:", prompt).prod(1)
        drifts = values / values.sum() - 0.25
        index = abs(drifts).argmax()
        trade = {"asset": "ABCD"[index], "side": "sell" if drifts[index] > 0 else "buy"}
        return {"rebalance": bool(abs(drifts[index]) > 0.05), **trade, "size": abs(drifts[index])}
    if "Which long-only" not in prompt:
        return {"direction": "flat"}
    means, cov = moments(prompt)
    if "Sharpe" in prompt:
        weights = max(
            tangents(means - 0.04, cov), key=lambda w: w @ (means - 0.04) / np.sqrt(w @ cov @ w)
        )
    else:
        grid = np.linspace([0, 1], [1, 0], 5001)
        if floor := re.search(rf"at least ({NUMBER})", prompt):
            grid = grid[grid @ means >= float(floor[1])]
        weights = grid[((grid @ cov) * grid).sum(1).argmin()]
    return {"weights": dict(zip("ABCDEF", weights, strict=False))}


def tangents(excess, cov):
    for size in range(1, len(excess) + 1):
        for held in map(list, combinations(range(len(excess)), size)):
            weights = np.zeros(len(excess))
            weights[held] = np.linalg.solve(cov[np.ix_(held, held)], excess[held])
            if (weights[held] > 0).all():
                yield weights


@pytest.mark.parametrize(
    ("template", "restricted"),
    [*((name, False) for name in list(TEMPLATES)[1:]), ("T4", True), ("T5", True)],
)
def test_each_key_follows_from_its_prompt(template, restricted):
    asked = questions(template, restricted)
    assert len(asked) == 48
    for question in asked:
        case = question.case()
        assert case.grade(json.dumps(question.draft.answer)).score == 1
        assert case.grade(json.dumps(solve(case.prompt))).score > 0.998
        assert not (restricted and "Annual covariance" in case.prompt)


def test_the_direction_is_that_of_the_next_21_days():
    for question in questions("T1"):
        day = np.searchsorted(MARKET.times, np.datetime64(question.date))
        closes = MARKET.close[:, MARKET.symbols.index(question.symbols[0])]
        change = closes[day + 20] / closes[day - 1] - 1
        word = "flat" if abs(change) <= 0.01 else "positive" if change > 0 else "negative"
        assert question.draft.expected == word and day + 20 < 1700


@pytest.mark.parametrize("template", TEMPLATES)
def test_no_prompt_contains_its_answer(template):
    wordings = set()
    for question in questions(template):
        prompt, key = question.case().prompt, question.draft.answer
        shown = set(map(float, re.findall(NUMBER, prompt)))
        assert not shown & (set(map(float, re.findall(NUMBER, json.dumps(key)))) - {0, 1})
        assert "SYN" not in prompt and question.date not in prompt
        wordings.add(re.sub(rf"Assets:.*|{NUMBER}", "", prompt))
    if template in ("T1", "T6", "T7"):  # whose answers are words: every prompt has the same ones
        assert len(wordings) == 1


@settings(max_examples=12)
@given(st.integers(201, 290), st.binary(max_size=4))
def test_no_prompt_changes_with_the_data_on_and_after_its_day(day, seed):
    market = MARKET.between(0, 320)
    other = multiasset_market(seed).close[day:320]
    changed = replace(market, close=np.vstack([market.close[:day], other]))
    ticks = market.times.view(np.int64).tolist()

    def asked(market, later):
        values = [later if tick >= ticks[day] else n for n, tick in enumerate(ticks)]
        known = Known(
            [Reading(tick, "DFF", tick, value) for tick, value in zip(ticks, values, strict=True)],
            [Document(t, "", "news", f"News {v}") for t, v in zip(ticks, values, strict=True)],
        )
        panel = Panel(market, CLASSES, known, Wording(named=True))
        found = (ask(name, scene_of(panel, name, day, seed)) for name in TEMPLATES)
        return [(q.case().prompt, q.regime) for q in found if q]

    before = asked(market, -1)
    assert before == asked(changed, -2) and len(before) >= 4
    assert all(f"DFF {day - 1}." in text and f'"News {day - 1}"' in text for text, _ in before)


def test_answers_are_balanced_and_constant_ones_do_badly():
    assert set(Counter(q.draft.expected for q in questions("T1")).values()) == {16}
    assert set(Counter(q.draft.expected for q in questions("T7")).values()) == {12}
    assert sum(q.draft.answer["rebalance"] for q in questions("T6")) == 24
    for template in TEMPLATES:
        cases = [question.case() for question in questions(template)]
        guesses = trivial_answers(cases)
        most = 0.35 if template <= "T4" else 0.75
        assert 0.1 < np.mean([case.grade(guesses[case.id]).score for case in cases]) < most


TRADE = {"asset": "B", "side": "buy", "size": 0.08}
WEIGHTS = {"A": 0.7, "B": 0.3}


@pytest.mark.parametrize(
    ("method", "expected", "answer", "score"),
    [
        ("weights_overlap", WEIGHTS, {"weights": {"a": 50, "b": "50"}}, 0.8),
        ("weights_overlap", WEIGHTS, {"A": 1e308, "C": 1e308}, 0.5),
        ("weights_overlap", WEIGHTS, {"weights": {"A": 2, "B": -1}}, 0),
        ("weights_overlap", WEIGHTS, {"weights": {}}, 0),
        ("rebalance_trade", False, {"Rebalance": "no"}, 1),
        ("rebalance_trade", False, {}, 0),
        ("rebalance_trade", TRADE, {"rebalance": False, **TRADE}, 0),
        ("rebalance_trade", TRADE, {"rebalance": True, **TRADE, "side": "sell"}, 0.7),
        ("rebalance_trade", TRADE, {"rebalance": True, **TRADE, "size": 0.04}, 0.7),
        ("regime_moves", "bear", {"regime": "Bear"}, 0.5),
        ("regime_moves", "bear", {"regime": "crisis", "moves": PLAYBOOK["crisis"]}, 5 / 12),
        ("relative_error", -2.0, {"x": "-1.5%"}, 0.75),
        ("relative_error", -2.0, {"x": 2}, 0),
        ("relative_error", -2.0, "The 1-day VaR is -2", 0),
    ],
)
def test_marks(method, expected, answer, score):
    params = {"field": "x"} if method == "relative_error" else {}
    case = Case(id="a", prompt="?", expected=expected, scoring_method=method, scoring_params=params)
    assert case.grade(json.dumps(answer)).score == pytest.approx(score)


def test_a_forward_window_is_asked_only_about_its_own_days():
    cases = generate(Source(MARKET.between(0, 300), b"", 9, first_new=270), ["portfolio"])
    assert min(case.id[-10:] for case in cases) >= str(MARKET.times[270])[:10]


def test_export_keeps_horizons_inside_their_splits(tmp_path):
    prices = write_prices(tmp_path / "p.csv", days=420, symbols="WXYZ")
    stats = arena_json("data", "questions", tmp_path, "--data", prices, "--templates", "t1,t6")
    train, val = (
        [json.loads(line) for line in (tmp_path / f"{split}.jsonl").read_text().splitlines()]
        for split in ("train", "val")
    )
    assert Counter(each["template"] for each in val) == stats["splits"]["val"]["templates"]
    last = max(each["decision_date"] for each in train if each["template"] == "T1")
    assert np.busday_count(last, min(each["decision_date"] for each in val)) >= 21
    assert "DO NOT TRAIN" in (tmp_path / "exam.yaml").read_text()
    assert "unknown template" in refusal("data", "questions", tmp_path, "--templates", "T9")
    write_prices(tmp_path / "p.csv", days=50)
    assert "61 trading days" in refusal("data", "questions", tmp_path, "--data", prices)


def test_the_manual_runs_and_its_league_verifies(tmp_path, monkeypatch):
    with ModelServer(lambda request: json.dumps(solve(request.prompt))) as server:
        monkeypatch.setenv("LOCAL_BASE_URL", server.url)
        run_page(ROOT / "docs/exam.md", tmp_path, monkeypatch, "Portfolio questions")
        rules = {"track": "exam", "dimensions": ["portfolio"], "segments": 2}
        league = League.init("league", rules | {"llm": {"providers": ["local"]}})
        league.open("synthetic")
        league.commit("llm:local/my-model", name="mine")
        arena_json("advance", "league", "--jobs", 1)
    assert league.verify().ok
    for file in (files := list(Path("results").glob("*/summary.json"))):
        breakdown = json.loads(file.read_text())["breakdown"]
        scores = breakdown["template"]["T4"]
        assert (
            max(scores.values()) > 0.99 > scores["trivial answers"] and breakdown["market_regime"]
        )
    assert len(files) == 2
    assert arena_json("board", "league")["rows"][0]["name"] == "mine"


def test_questions_and_marks_are_the_same_on_an_older_processor(on_older_cpu):
    assert on_older_cpu(portfolio_papers.__file__).strip() == portfolio_papers.signed()


def test_no_constant_split_of_two_assets_beats_chance():
    cases = [
        q.case()
        for q in sample(Panel(MARKET, CLASSES, Known(), Wording()), "T4", range(900), 100, b"")
    ]
    assert set(Counter(min(int(case.expected["A"] * 5), 4) for case in cases).values()) == {20}
    scores = [
        np.mean([case.grade(json.dumps({"A": a, "B": 1 - a})).score for case in cases])
        for a in np.linspace(0, 1, 21)
    ]
    assert max(scores) < 0.25  # a guess among five bands would get 0.2


@pytest.mark.parametrize("template", ["T2", "T3", "T4"])
def test_in_a_short_paper_no_constant_number_earns_more_than_one_question(template):
    panel = Panel(MARKET, CLASSES, Known(), Wording())
    for seed in range(8):
        paper = sample(panel, template, range(300), 3, bytes([seed]))
        keys = [json.dumps(each.draft.answer) for each in paper]  # where the marks peak
        marks = [sum(each.case().grade(key).score for each in paper) for key in keys]
        assert marks == pytest.approx([1, 1, 1])
