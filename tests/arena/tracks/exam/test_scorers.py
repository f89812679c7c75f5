import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.core.strict_json import NOTHING
from arena.llm.reading import read_json, read_number
from arena.tracks.exam.cases import Case
from arena.tracks.exam.json_checks import JsonSpec
from arena.tracks.exam.marking import SCORERS

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())
SPEC = {"type": "array", "array_item_fields": {"row": {"type": "int", "enum": [1]}}}


def case(method, expected, json_spec=None, **params):
    values = {"scoring_method": method, "expected": expected, "scoring_params": params}
    return Case.parse({"id": "c", "prompt": "?", "json_spec": json_spec, **values}, "case")


CASES = [case(v["scoring_method"], v["expected"], SPEC, **v["params"]) for v in VECTORS["scorers"]]


@pytest.mark.parametrize("vector", VECTORS["scorers"], ids=lambda vector: vector["id"])
def test_scorer_vectors(vector):
    graded = case(vector["scoring_method"], vector["expected"], **vector["params"])
    assert graded.grade(vector["response"]).score == pytest.approx(vector["score"], abs=1e-4)


@pytest.mark.parametrize("vector", VECTORS["json_compliance"], ids=lambda vector: vector["id"])
def test_compliance_vectors(vector):
    grade = case("numeric_tolerance", 1, vector["json_spec"]).grade(vector["response"])
    assert grade.json_compliance == pytest.approx(vector["score"])


def test_the_vectors_cover_all_ten_scorers():
    assert len({each.scoring_method for each in CASES} & SCORERS.keys()) == 10


KEYS = st.sampled_from(
    [
        "row",
        "type",
        "price",
        "timestamp",
        "top",
        "bias",
        "level",
        "signals",
        "market_context",
        "trend",
        "confidence",
        "timeframe",
        "qty",
    ]
)
LEAVES = st.sampled_from(
    [
        None,
        True,
        17,
        10**400,
        1e308,
        "",
        "1e999",
        "--1",
        "BUY",
        "EQH",
        "2031-03-04 03:00:00",
        "0001-01-01T00:00+23:59",
        "9999-99-99",
        "�",
    ]
)
VALUES = st.recursive(LEAVES, lambda x: st.lists(x, max_size=3) | st.dictionaries(KEYS, x))
SCRAPS = st.sampled_from([*'[]{}()"\\,:-$.e٣ ', "```", "<think>", "DIF=", "9" * 5000, "NaN", "1"])


@settings(max_examples=100)
@given(st.lists(VALUES.map(json.dumps) | SCRAPS | st.text(), max_size=6).map("".join))
def test_no_answer_makes_a_scorer_raise(response):
    for each in CASES:
        grade = each.grade(response)
        assert 0 <= grade.score <= 1
        assert 0 <= grade.json_compliance <= 1


@pytest.mark.parametrize("depth", [65, 900, 5000])
def test_deep_json_is_unreadable(depth):
    assert read_json("[" * depth + "]" * depth) is NOTHING
    assert read_json("[" * 64 + "]" * 64) is not NOTHING


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("The SMA(10) is -$1,234.50.", -1234.5),
        ("EMA20 and SMA-10 give 7", 7),
        ("7 is what EMA20 gives over 30bars", 7),
        ("(about 5)", 5),
        ("1) sum is 50 :( so 5", 5),
        ("12,34", 34),
        ("1,000,0005", 5),
        ("RSI为58.3。", 58.3),
        ("between 10-20", 20),
        ("__58.3__", 58.3),
        ("55%", 55),
        ("1e999", None),
    ],
)
def test_reading_a_number(text, number):
    assert read_number(text) == number


def test_matching_is_the_largest_and_not_the_first():
    levels = case("smc_f1", [{"type": "EQH", "level": x} for x in (100, 60)], match_key="type")
    assert levels.grade('[{"type":"eqh","level":70},{"type":"EQH","level":140}]').score == 1


def test_the_longer_choice_is_read_whole():
    rating = case("binary", "buy", choices=["buy", "strong buy"])
    assert [rating.grade(text).score for text in ("Strong  buy!", "**Buy**")] == [0, 1]


def test_only_an_error_goes_unscored():
    number = case("numeric_tolerance", 5)
    scores = [number.grade("5", status).score for status in ("ok", "truncated", "refused", "error")]
    assert scores == [1, 0, 0, None]


def test_an_optional_field_is_checked_only_when_present():
    spec = JsonSpec(fields={"note": {"required": False}})
    assert [spec.compliance(text).score for text in ("{}", '{"note": 1}')] == [1, 5 / 6]


@pytest.mark.parametrize(
    ("method", "expected", "params", "message"),
    [
        ("numeric", 1, {}, "unknown scoring_method"),
        ("numeric_tolerance", "high", {}, "expected: Input should be a valid number"),
        ("numeric_tolerance", 1, {"tolerence": 1}, "did you mean 'tolerance'"),
        ("binary", "maybe", {"choices": ["yes", "no"]}, "not among the choices"),
        ("anomaly_f1", [{"row": 1}], {}, "needs 'row' and 'type'"),
        ("smc_f1", [{"timestamp": 1, "top": "high"}], {}, "not a number"),
        ("highlow_match", {"row": 10**400, "price": 1}, {}, "row: Input should be less"),
        ("checklist", [], {}, "at least 1 item"),
        (
            "rule_signal",
            {"signals": [{"timestamp": 1, "type": "BUY"}]},
            {"constraints": [{"id": "C1", "rule": "be polite"}]},
            "give a kind",
        ),
    ],
)
def test_a_key_that_cannot_be_marked_is_refused(method, expected, params, message):
    with pytest.raises(ValueError, match=message):
        case(method, expected, **params)
