"""Black-Scholes prices and greeks of European options with no dividends, alone or as a book."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated

from pydantic import AfterValidator, Field

from arena.core.models import Model
from arena.stats.exact import quick_normal_cdf

MAX_LEGS = 100_000
_LARGEST = 1e15
_ROUNDING = 1e-12


def _within(name: str, low: float, high: float, example: str) -> AfterValidator:
    def check(value: float) -> float:
        if not low <= value <= high:
            cause = "cannot be negative" if value < 0 <= low else f"must be {low:g} to {high:g}"
            raise ValueError(f"the {name} {cause}, and is {value:g}: write it as in {example}")
        return value

    return AfterValidator(check)


Price = Annotated[float, _within("price", 1 / _LARGEST, _LARGEST, "100")]
Years = Annotated[float, _within("time to expiry", 0, 200, "0.5 for six months")]
Rate = Annotated[float, _within("rate", -1, 1, "0.05 for 5% a year")]
Volatility = Annotated[float, _within("volatility", 0, 10, "0.2 for 20% a year")]
Quantity = Annotated[float, _within("quantity", -_LARGEST, _LARGEST, "-10 for ten sold")]


class Leg(Model):
    strike: Price
    t_years: Years
    is_call: bool
    qty: Quantity  # in units of the underlying, negative if sold
    vol: Volatility | None = None  # the book's, if not given


class Book(Model):
    """Options on one underlying, and how much of that is held beside them."""

    spot: Price
    rate: Rate
    vol: Volatility
    legs: list[Leg] = Field(min_length=1, max_length=MAX_LEGS)
    underlying: Quantity = 0.0


@dataclass(frozen=True)
class Greeks:
    delta: float
    gamma: float
    theta: float  # per year
    vega: float  # per 1.00 of volatility
    rho: float  # per 1.00 of rate


@dataclass(frozen=True)
class Risk:
    net_short_gamma: bool
    short_vega: bool
    unbounded_loss: bool
    naked_short_gamma: bool  # short gamma with unbounded loss: unhedged tail selling


@dataclass(frozen=True)
class Valuation:
    price: float
    greeks: Greeks
    risk: Risk


def value_option(
    spot: float,
    strike: float,
    t_years: float,
    rate: float,
    vol: float,
    is_call: bool,
    qty: float = 1.0,
) -> Valuation:
    """Value a position in one option."""
    terms = {"strike": strike, "t_years": t_years, "is_call": is_call, "qty": qty}
    book = {"spot": spot, "rate": rate, "vol": vol, "legs": [Leg.parse(terms, "the option")]}
    return value_book(Book.parse(book, "the option"))


def value_book(book: Book) -> Valuation:
    """Sum a book's legs and its holding of the underlying."""
    parts = [[leg.qty * figure for figure in _black_scholes(book, leg)] for leg in book.legs]
    parts.append([book.underlying * book.spot, book.underlying, 0, 0, 0, 0])
    price, *totals = map(_net, zip(*parts, strict=True))
    greeks, unbounded = Greeks(*totals), _has_uncovered_calls(book)
    short_gamma = greeks.gamma < 0
    return Valuation(
        price, greeks, Risk(short_gamma, greeks.vega < 0, unbounded, short_gamma and unbounded)
    )


def _black_scholes(book: Book, leg: Leg) -> tuple[float, ...]:
    """Return one option's price, and then its greeks."""
    spot, years, side = book.spot, leg.t_years, 1 if leg.is_call else -1
    vol = book.vol if leg.vol is None else leg.vol
    strike = leg.strike * math.exp(-book.rate * years)
    spread = vol * math.sqrt(years)
    if spread > _ROUNDING:
        d1 = math.log(spot / strike) / spread + spread / 2
        delta, exercised = (side * quick_normal_cdf(side * d) for d in (d1, d1 - spread))
        density = math.exp(-d1 * d1 / 2) / math.sqrt(math.tau)
        gamma, vega = density / (spot * spread), spot * density * math.sqrt(years)
    else:  # nothing is uncertain, so the option is a forward or is worthless
        delta = exercised = side / 2 if spot == strike else side * (side * (spot - strike) > 0)
        gamma = vega = 0.0
    owed = strike * exercised
    theta = -vega * vol / (2 * years) - book.rate * owed if years else 0.0
    return max(spot * delta - owed, 0.0), delta, gamma, theta, vega, years * owed


def _net(amounts: tuple[float, ...]) -> float:
    """Return a sum, or 0 where its parts cancel but for rounding."""
    total = math.fsum(amounts)
    return total if abs(total) > _ROUNDING * max(map(abs, amounts)) else 0.0


def _has_uncovered_calls(book: Book) -> bool:
    """Tell whether a rise loses without limit, now or once the nearer options have expired."""
    calls: dict[float, float] = defaultdict(float)
    for leg in book.legs:
        calls[leg.t_years] += leg.qty * leg.is_call
    latest_first = [calls[years] for years in sorted(calls, reverse=True)]
    slack = _ROUNDING * sum(abs(leg.qty) for leg in book.legs)
    return book.underlying + min(accumulate(latest_first)) < -slack
