import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.sim.book.accounts import FATES, Abroad
from arena.sim.book.session import replay
from arena.sim.book.terms import Terms
from tests.sim.book.days import BOOK, MACARONS, TERMS, make_day, scripted

QUOTE = (100.0, 101.5, 2.0, 4.0, -3.0, 200.0, 55.0)


def fills(session):
    return [
        (price, units, bool(passive)) for _, _, price, units, passive, _ in session.result.fills
    ]


def flow(session, measure="units"):
    return {fate: int(n.sum()) for fate, n in session.result.flow()[measure].items()}


@pytest.mark.parametrize(
    ("match", "price", "filled"),
    [("queue", 100, 3), ("all", 100, 8), ("worse", 100, 0), ("none", 101, 0), ("queue", 101, 8)],
)
def test_a_resting_bid_meets_a_seller(match, price, filled):
    session = scripted(make_day([BOOK], [(0, 100, 8)]), [[(price, 10)]], match)
    assert fills(session) == ([(price, filled, True)] if filled else [])
    assert flow(session)["expired"] == 10 - filled


def test_an_order_walks_the_book_and_its_remainder_waits():
    day = make_day([({100: 5}, {103: 2, 104: 0, 105: 3})], [(0, 100, 4)])
    session = scripted(day, [[(104, 9), (105, 1)]])
    assert fills(session) == [(103, 2, False), (105, 1, False), (104, 4, True)]
    assert list(flow(session).values()) == [10, 0, 3, 4, 3]
    assert list(flow(session, "orders").values()) == [2, 0, 1, 0, 1]


def test_a_trade_is_spent_once_by_price_and_then_by_list_order():
    seen, day = [], make_day([({100: 2, 99: 3}, {103: 5})] * 2, [(0, 99, 9), (0, 99, 4)])
    session = scripted(day, [[(99, 5), (100, 1), (101, 2), (99, 5), (102, -1)]], seen=seen)
    assert session.result.fills[:, [2, 3, 5]].tolist() == [
        [101, 2, 2],
        [100, 1, 1],
        [99, 1, 0],
        [99, 4, 0],
    ]
    position, own, market = seen[1]
    assert position == {"KELP": 8}
    assert own["KELP"][0] == ("KELP", 101, 2, "SUBMISSION", "S", 0)
    assert market == {"KELP": [("KELP", 99, 5, "B", "S", 0)]}


def test_a_trade_inside_the_spread_fills_nothing():
    assert not fills(scripted(make_day([BOOK], [(0, 101, 8)]), [[(102, 5), (101, -5)]]))


def test_one_order_too_many_rejects_all_of_the_product():
    session = scripted(make_day([BOOK] * 2), [[(103, 5)], [(103, 40), (90, 6), (100, -1)]])
    assert fills(session) == [(103, 5, False)]
    assert flow(session)["rejected"] == 47


def test_a_task_may_hide_names():
    seen, terms = [], Terms(TERMS.limits, names=False)
    scripted(make_day([BOOK] * 2, [(0, 100, 8)]), [[(101, 1)]], terms=terms, seen=seen)
    assert [trades["KELP"][0][3:5] for trades in seen[1][1:]] == [("SUBMISSION", ""), ("", "")]


def test_marks_survive_one_sided_and_empty_books():
    books = [({}, {}), ({}, {9: 1}), BOOK, ({}, {}), ({}, {110: 1}), ({}, {99: 1}), ({105: 1}, {})]
    marks = make_day(books).marks()[:, 0]
    assert np.array_equal(marks, [np.nan, 9, 101.5, 101.5, 101.5, 99, 105], equal_nan=True)


def test_conversions_pay_each_cost_and_longs_pay_storage():
    day = make_day([({100: 20}, {103: 20})] * 4, quote=QUOTE, product=MACARONS)
    orders = [[(100, -10)], [(103, 6)], [], []]
    result = scripted(day, orders, conversions={1: 10, 3: -4}).result
    assert result.positions[:, 0].tolist() == [-10, 6, 6, 2]
    assert result.abroad == Abroad(10, 4, -615, -28, 14, pytest.approx(-1.4))
    assert result.equity[-1] == pytest.approx(1000 - 618 - 615 - 28 + 14 - 1.4 + 2 * 101.5)


@pytest.mark.parametrize(("held", "units"), [(-12, 11), (-5, 6), (-5, -1), (0, 1)])
def test_a_conversion_may_only_shrink_a_position_within_the_cap(held, units):
    day = make_day([({100: 20}, {103: 20})] * 2, quote=QUOTE, product=MACARONS)
    session = scripted(day, [[(100, held)]], conversions={1: units})
    assert session.result.positions[-1, 0] == held
    assert session.faults["conversion"].ticks == [1]


def test_a_product_needs_a_limit():
    with pytest.raises(ValueError, match="--limit PEARLS=N"):
        scripted(make_day([BOOK], product="PEARLS"), [])


def side(low, high, reverse):
    levels = st.dictionaries(st.integers(low, high), st.integers(0, 6), max_size=3)
    return levels.map(lambda found: dict(sorted(found.items(), reverse=reverse)))


PRICES = st.integers(95, 106)
TICKS = st.tuples(
    st.tuples(side(96, 100, True), side(101, 105, False)),
    st.lists(st.tuples(PRICES, st.integers(0, 9)), max_size=3),
    st.lists(st.tuples(PRICES, st.integers(-7, 7)), max_size=4),
    st.integers(-4, 4),
)


@settings(max_examples=80)
@given(st.lists(TICKS, min_size=3, max_size=8), st.sampled_from(["queue", "queue", "all", "worse"]))
def test_the_accounts_follow_from_the_fills(ticks, match):
    books, trades, orders, conversions = zip(*ticks, strict=True)
    tape = [(tick, *trade) for tick, listed in enumerate(trades) for trade in listed]
    day, terms, seen = make_day(books, tape, QUOTE, MACARONS), Terms({MACARONS: 10}), []
    session = scripted(day, orders, match, dict(enumerate(conversions)), terms, seen)
    result, held, cash, mid = session.result, 0, 0.0, 0.0
    for tick, units in enumerate(conversions):
        assert seen[tick][0].get(MACARONS, 0) == held
        mid = day.mids[tick, 0] if any(books[tick]) else mid
        opening = cash + held * mid
        if match == "queue" and units * held < 0 and abs(units) <= abs(held):
            held, cash = held + units, cash - units * (100.5 if units > 0 else 94)
        for _, _, price, quantity, _, _ in result.fills[result.fills[:, 0] == tick].tolist():
            held, cash = held + quantity, cash - price * quantity
            assert abs(held) <= 10
        assert result.positions[tick, 0] == held
        if match == "queue":
            cash -= 0.1 * max(held, 0)
            passive = result.fills[(result.fills[:, 0] == tick) & (result.fills[:, 4] == 1), 3]
            assert np.abs(passive).sum() <= sum(quantity for _, quantity in trades[tick])
        closing = cash + (held and held * result.marks[tick, 0])
        assert result.equity[tick] == pytest.approx(closing if match == "queue" else opening)

    sizes = [abs(quantity) for listed in orders for _, quantity in listed if quantity]
    for measure, submitted in {"units": sum(sizes), "orders": len(sizes)}.items():
        counts = flow(session, measure)
        assert counts["submitted"] == submitted == sum(counts[fate] for fate in FATES)
        assert min(counts.values()) >= 0
    assert np.array_equal(replay(result.decisions, day, terms, match).pnl, result.pnl)
