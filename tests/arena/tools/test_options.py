import math
from dataclasses import asdict

import pytest

from arena.tools.options import Book, value_book, value_option
from tests.arena.tools.files import document
from tests.stats.vectors import cases
from tests.support import arena, arena_json, refusal

MARKET = {"spot": 100, "rate": 0.03, "vol": 0.25}


def leg(qty, strike=100, t_years=0.5, is_call=True):
    return {"strike": strike, "t_years": t_years, "is_call": is_call, "qty": qty}


@cases("greeks")
def test_vectors(case):
    case.check(lambda: asdict(value_option(**case.args)))


@pytest.mark.parametrize("is_call", [True, False])
@pytest.mark.parametrize("vol", [0.3, 0.0])
def test_each_greek_is_a_slope_of_the_price(is_call, vol):
    terms = {"spot": 95, "strike": 105, "t_years": 0.7, "rate": -0.01, "vol": vol}

    def slope(name, of=lambda valuation: valuation.price):
        low = max(terms[name] - 1e-5, 0) if name == "vol" else terms[name] - 1e-5
        ends = [of(value_option(**terms | {name: x}, is_call=is_call)) for x in (low, low + 2e-5)]
        return (ends[1] - ends[0]) / 2e-5

    slopes = {
        "delta": slope("spot"),
        "gamma": slope("spot", lambda valuation: valuation.greeks.delta),
        "theta": -slope("t_years"),
        "vega": slope("vol"),
        "rho": slope("rate"),
    }
    assert asdict(value_option(**terms, is_call=is_call).greeks) == pytest.approx(slopes, abs=1e-6)


def test_with_nothing_uncertain_the_price_is_intrinsic():
    assert value_option(110, 100, 0, 0.05, 0.2, True).price == 10
    assert value_option(110, 100, 0, 0.05, 0.2, False).price == 0
    assert value_option(100, 100, 1, 0.05, 0, True).price == pytest.approx(100 - 100 / math.e**0.05)


def test_a_conversion_is_a_bond():
    legs = [leg(-1), leg(1, is_call=False)]
    valuation = value_book(Book(**MARKET, legs=legs, underlying=1))
    assert valuation.price == pytest.approx(100 * math.exp(-0.015))
    assert (valuation.greeks.delta, valuation.greeks.gamma, valuation.greeks.vega) == (0, 0, 0)
    assert not any(asdict(valuation.risk).values())


@pytest.mark.parametrize(
    ("legs", "underlying", "short_gamma", "unbounded"),
    [
        ([leg(-1)], 0, True, True),
        ([leg(-1, 400)], 0, True, True),
        ([leg(-1)], 1, True, False),
        ([leg(-1), leg(1, 130)], 0, True, False),
        ([leg(-1, is_call=False)], 0, True, False),
        ([leg(-0.1), leg(-0.2), leg(0.3)], 0, False, False),
        ([leg(-1, t_years=0.1), leg(1, t_years=1)], 0, True, False),
        ([leg(-1, t_years=1), leg(1, 200, t_years=0.01)], 0, True, True),
        ([leg(1, is_call=False)], -1, False, True),
    ],
)
def test_risk_of_a_book(tmp_path, legs, underlying, short_gamma, unbounded):
    book = document(tmp_path / "book.json", MARKET | {"legs": legs, "underlying": underlying})
    risk = arena_json("greeks", "--book", book)["risk"]
    assert (risk["net_short_gamma"], risk["unbounded_loss"]) == (short_gamma, unbounded)
    assert risk["naked_short_gamma"] == (short_gamma and unbounded)


def test_the_command_takes_negative_numbers_and_percent():
    expected = asdict(value_option(100, 90, 2, -0.01, 0.2, False, -3))
    assert arena_json("greeks", 100, 90, 2, -0.01, 0.2, "put", "--quantity", -3) == expected
    assert arena_json("greeks", "--quantity", -3, 100, 90, 2, "-1%", "20%", "PUT") == expected
    assert "Naked short" in arena("greeks", 100, 90, 2, 0, 0.2, "call", "--quantity=-1").output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("100 100 1 0.05 -0.2 call", "volatility cannot be negative"),
        ("100 100 -1 0.05 0.2 call", "time to expiry cannot be negative"),
        ("100 100 1 0.05 20 call", "0.2 for 20%"),
        ("0 100 1 0.05 0.2 put", "spot"),
        ("100 nan 1 0.05 0.2 put", "strike"),
        ("100 100 1", "give SPOT STRIKE"),
        ("100 100 1 0.05 0.2 put --book b.json", "or only --book"),
    ],
)
def test_refusals(arguments, cause):
    assert cause in refusal("greeks", *arguments.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"vol": 1, "vol": 2}', "'vol' is there twice"),
        ('{"leg": []}', "did you mean 'legs'"),
    ],
    ids=range(4),
)
def test_a_faulty_book(tmp_path, text, cause):
    (tmp_path / "book.json").write_text(text)
    assert cause in refusal("greeks", "--book", tmp_path / "book.json")
