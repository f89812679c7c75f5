"""A near copy is flagged only where chance would seldom give one."""

import numpy as np
import pytest

from arena.scoring.market_ratios import MarketRatios
from arena.scoring.outcome import with_market_ratios
from arena.scoring.sharing import Overlay
from tests.arena.scoring.fields import SCORER, competitor, field, outcome


def flagged(series, choices=None):
    return any(Overlay.of(list(series), [None] * len(series)).originals(True, choices))


@pytest.mark.parametrize(("entries", "bars"), [(10, 4), (10, 5), (40, 8)])
def test_honest_fields_are_seldom_flagged_on_a_few_bars(entries, bars):
    fields = np.random.default_rng(0).standard_t(3, (300, entries, bars))
    assert sum(map(flagged, fields)) <= 3


def test_a_copy_is_flagged_at_once_and_a_disguised_one_in_time():
    series = np.random.default_rng(0).normal(size=(11, 63))
    assert flagged([*series[:9, :5], -2 * series[0, :5]])
    assert flagged([*series[:9], series[0] + series[10] / 6])


def test_holding_still_among_three_symbols_is_no_copy():
    random = np.random.default_rng(0)
    edges = random.normal(size=(10, 2)) @ random.normal(0, 0.01, (2, 500))
    bought = (np.arange(500) == 0) * 1.0
    outcomes = [
        with_market_ratios(outcome(e, turnover=bought), MarketRatios((1.0,), 2)) for e in edges
    ]
    found = SCORER.fingerprints(field(*(competitor(str(n), o) for n, o in enumerate(outcomes))))
    assert flagged(edges)
    assert not flagged(edges, [each.choices for each in found.values()])
