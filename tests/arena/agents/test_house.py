import numpy as np
import pytest

from arena.agents import house
from arena.sim.bars import Risk, Tape
from arena.sim.synthetic import synthetic_market
from tests.sim.bars.markets import NAN, market_of, play

NAMES = [*house.REFERENCES, "random"]


def weights_of(name, market, risk=None):
    return house.plan(name, house.Brief(Tape.of(market), risk or Risk(), 0, 252)).weights


@pytest.mark.parametrize("name", NAMES)
def test_no_decision_depends_on_a_later_bar(name):
    market = synthetic_market(b"", 4, 300)
    market.close[:70, 1] = market.open[:70, 1] = market.close[150:, 2] = market.open[150:, 2] = NAN
    whole = weights_of(name, market)
    for bars in (2, 16, 64, 151, 200):
        assert np.array_equal(weights_of(name, market.between(0, bars)), whole[:bars], True)
    assert not np.nan_to_num(whole[:70, 1]).any()


@pytest.mark.parametrize("name", NAMES)
def test_they_trade_and_keep_to_the_limits(name):
    market, risk = synthetic_market(b"", 4, 200), Risk(0.5, 0.2, ("SYN01",))
    history = play(market, weights_of(name, market, risk)[:-1], risk=risk)
    assert history.orders.any() and not history.violations.any()


def test_momentum_holds_what_rose_over_twenty_closes():
    market = market_of([[9, 1, *[5] * 19], [1, 9, *[5] * 19], [1, 4, *[5] * 19]])
    assert weights_of("momentum", market)[-1].tolist() == [0.5, 0, 0.5]


def test_risk_managed_waits_follows_the_trend_and_scales_down():
    calm = weights_of("risk-managed", market_of([[*range(100, 130), *range(130, 100, -1)]]))[:, 0]
    assert calm[:15].max() == 0 and calm[15:30].min() == 1 and calm[-10:].max() == 0
    rough = np.cumprod([1.05, 1.01] * 15)
    assert weights_of("risk-managed", market_of([rough]))[-1, 0] == pytest.approx(0.5, abs=0.01)


def test_risk_managed_stays_out_after_a_loss_until_the_trend_turns_anew():
    closes = [*1.03 ** np.arange(30)]
    closes += [closes[-1] * move for move in (0.89, 0.92, 0.5, 2)]
    exposure = weights_of("risk-managed", market_of([closes]))[:, 0]
    assert closes[30] > np.mean(closes[16:31])
    assert (exposure[29:] > 0).tolist() == [True, False, False, False, True]


def test_luck_draws_a_new_portfolio_each_quarter():
    weights = weights_of("random", synthetic_market(b"", 5, 200))
    drawn = np.flatnonzero(~np.isnan(weights[:, 0]))
    assert drawn.tolist() == [0, 63, 126, 189]
    assert weights[drawn].sum(axis=1) == pytest.approx(1)
    alone = weights_of("random", synthetic_market(b"", 1, 2000))[::63]
    assert alone.min() == 0 < alone.max() < 1


@pytest.mark.parametrize(("method", "start", "share"), [(1, 0, 0), (2, 0, 0.5), (2, 5, 0)])
def test_a_dormant_symbol_keeps_its_share_only_where_it_could_be_held(method, start, share):
    tape = Tape.of(market_of([[10] * 40, [20] * 3 + [np.nan] * 37]), method)
    weights = house.plan("buy-and-hold", house.Brief(tape, Risk(), start, 252)).weights
    assert weights[-1].tolist() == [1 - share, share]
