from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from arena.datasets import load_dataset
from arena.sim.splits import HISTORY, find_splits, unaccepted

BAR, COLUMN = 2_300, 6  # JNJ in 2013


def planted(market, ratio, fields=("close", "open", "high", "low"), symbols=COLUMN):
    grids = {name: grid.copy() for name, grid in market.grids.items()}
    for name in grids.keys() & fields:
        grids[name][BAR:, symbols] /= float(ratio)
    return replace(market, **grids)


@pytest.fixture(params=["bars", "closes"])
def stocks(request):
    market = load_dataset("stocks").market
    if request.param == "bars":
        return market
    return market.with_bars(market.times, {"close": market.close})


def test_the_crash_of_2008_and_the_francs_jump_are_no_splits(stocks):
    assert find_splits(stocks) == find_splits(load_dataset("fx").market) == []


@pytest.mark.parametrize("ratio", ["3/2", "2", "7", "20", "1/2", "1/10", "100"])
def test_a_split_is_found_in_a_whole_file_and_in_a_new_bar_alike(stocks, ratio):
    market = planted(stocks, Fraction(ratio))
    (found,) = find_splits(market)
    assert (found.symbol, found.time, found.ratio) == ("JNJ", market.times[BAR], Fraction(ratio))
    assert find_splits(market.between(BAR - HISTORY - 1, BAR + 1), HISTORY + 1) == [found]
    assert find_splits(market, BAR + 1) == []


@pytest.mark.parametrize("ratio", [100, 1e-7])
def test_a_change_of_unit_is_found_even_if_every_symbol_makes_it(stocks, ratio):
    assert len(find_splits(planted(stocks, ratio, symbols=slice(None)))) == 20


def test_a_fall_after_the_open_or_by_a_dividend_is_no_split():
    market = load_dataset("stocks").market.between(0, BAR + 1)
    assert find_splits(planted(market, 2, {"close", "low"})) == []
    paid = np.zeros_like(market.close)
    paid[BAR, COLUMN] = market.close[BAR - 1, COLUMN] / 2
    assert find_splits(replace(planted(market, 2), dividend=paid)) == []


@pytest.mark.parametrize(
    ("symbol", "date", "left"),
    [
        ("jnj", "2013-02-22", 0),
        ("all", "2013-02-22", 0),
        ("JNJ", "all", 0),
        ("JNJ", "2013-02-21", 1),
        ("KO", "all", 1),
    ],
)
def test_accepting_a_move_takes_its_symbol_and_date(symbol, date, left):
    found = find_splits(planted(load_dataset("stocks").market, 2))
    assert len(unaccepted(found, [(symbol, date)])) == left
