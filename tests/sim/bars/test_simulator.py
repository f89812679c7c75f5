import numpy as np
import pytest

from arena.sim.bars import PROFILES, VIOLATIONS, Costs, Risk, Simulator, Tape, Venue
from arena.sim.bars.costs import remainder_factor
from arena.sim.bars.state import total
from arena.sim.synthetic import synthetic_market
from tests.sim.bars.markets import HOLD, NAN, equity_of, market_of, play


def violations(history):
    return [VIOLATIONS[code] for code in history.violations[:, 0]]


def test_an_order_fills_at_the_next_open_and_never_at_the_close_that_prompted_it():
    history = play(market_of([[100, 110]], open=[[99, 108]]), [[1]])
    assert equity_of(history) == pytest.approx([110 / 108])


def test_without_opens_an_order_fills_at_the_next_close():
    history = play(market_of([[100, 110, 121]]), [[1]])
    assert equity_of(history) == pytest.approx([1, 1.1])
    assert history.net_exposure[:, 0] == pytest.approx([0, 1])


def test_a_missing_price_is_not_zero_and_fills_nothing():
    history = play(market_of([[50, 50, NAN, 55, 44]]), [[1]])
    assert equity_of(history) == pytest.approx([1, 1, 1.1, 0.88])
    waiting = play(market_of([[50, NAN, 55, 44]]), [[1]])
    assert waiting.orders[:, 0].tolist() == [0, 1, 0]
    assert equity_of(waiting) == pytest.approx([1, 1, 0.8])


def test_a_delisted_symbol_keeps_its_last_price_and_cannot_be_traded():
    market = market_of([[10, 10, 11, 12, 13], [20, 20, 18, NAN, NAN]])
    history = play(market, [[0.5, 0.5], [HOLD, HOLD], [HOLD, 0]])
    assert equity_of(history)[-1] == pytest.approx(1.1)
    assert history.orders[:, 0].tolist() == [2, 0, 0, 0]


@pytest.mark.parametrize(("method", "equity"), [(1, 1), (2, 0.25)])
def test_a_long_halt_takes_its_move_where_method_1_paid_it_out(method, equity):
    history = play(market_of([[10] * 35, [20, 20, *[NAN] * 32, 5]]), [[0, 1]], method=method)
    assert history.gross_exposure[-3:, 0].tolist() == [method - 1] * 3
    assert equity_of(history)[-1] == equity


@pytest.mark.parametrize("last", [20, NAN])
@pytest.mark.parametrize(("weight", "final", "equity"), [(0.5, -1, 0.5), (-0.5, -0.4, 1.2)])
def test_a_delisting_return_is_taken_on_its_bar_and_closes_positions(last, weight, final, equity):
    delisting = [[NAN] * 5, [NAN, NAN, final, NAN, NAN]]
    market = market_of([[10] * 5, [20, 20, last, NAN, NAN]], delisting_return=delisting)
    history = play(market, [[0, weight]])
    assert equity_of(history) == pytest.approx([1, equity, equity, equity])
    assert history.gross_exposure[-1, 0] == 0


def test_only_shorts_pay_the_borrowing_fee_and_by_elapsed_time():
    market = market_of([[10] * 3] * 2, hours=24 * 73)
    history = play(market, [[0.3, -0.5]], Costs(borrow_rate=0.005))
    assert history.returns[:, 0] == pytest.approx([0, -0.5 * 0.005 * 73 / 365.25])


def test_a_price_below_zero_values_a_share_at_nothing_and_trades_nothing():
    market = market_of([[20, 20, -37, 10], [5, 5, 5, 5]])
    history = play(market, [[0.5, 0.5], [0, HOLD]])
    assert equity_of(history) == pytest.approx([1, 0.5, 0.75])
    assert history.orders[:, 0].tolist() == [2, 0, 1]


def test_dividends_go_to_the_holdings_before_the_trade():
    market = market_of([[100] * 3], dividend=[[0, 5, 2]])
    assert play(market, [[1], [0]]).returns[:, 0] == pytest.approx([0, 0.02])


@pytest.mark.parametrize("hours", [6, 24, 168])
def test_financing_accrues_by_elapsed_time(hours):
    market = market_of([[100] * (2 + 672 // hours)], hours)
    equity = equity_of(play(market, [[2]], Costs(financing_rate=0.05)))
    assert 1 - equity[-1] == pytest.approx(0.05 * 28 / 365.25, rel=0.01)


def test_impact_grows_with_the_root_of_the_share_of_volume():
    market = market_of([[100, 100]], volume=[[1e6, 1e6]])
    costs = [
        -play(market, [[1]], Costs(impact_bps=50), capital=c).returns[0, 0] for c in (1e6, 4e6)
    ]
    assert costs == pytest.approx([0.005 * 0.1, 0.005 * 0.2])


def test_a_capped_order_goes_on_filling_after_its_delay():
    market = market_of([[100] * 8], volume=[[3e4] * 8])
    history = play(market, [[0.7]], Costs(max_participation=0.1, delay_bars=2))
    assert history.turnover[:, 0] == pytest.approx([0, 0, 0.3, 0.3, 0.1, 0, 0])


def test_slippage_is_one_to_two_times_its_rate_and_more_seeds_only_add_runs():
    market, costs = market_of([[100, 100]]), Costs(slippage_bps=10)
    paid = -play(market, [[1]], costs, seeds=200).returns[0] * 1e4
    assert 10 <= paid.min() < 10.5 and 19.5 < paid.max() <= 20
    assert np.array_equal(-play(market, [[1]], costs, seeds=3).returns[0] * 1e4, paid[:3])
    assert play(market, [[1]], costs, seed=b"other").returns[0, 0] * -1e4 != paid[0]


def test_noise_makes_a_quarter_of_orders_late_and_fills_the_rest_by_parts():
    history = play(market_of([[100] * 16]), [[1]], Costs(noise=True), seeds=2000)
    first = history.turnover[0]
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.03)
    assert first[first > 0].min() >= 0.5
    assert first[first > 0].mean() == pytest.approx(0.75, abs=0.02)
    assert history.turnover[1, first == 0].min() >= 0.5
    assert history.turnover.sum(axis=0) == pytest.approx(np.ones(2000))


def test_noise_adds_slippage_of_up_to_the_bars_move():
    history = play(market_of([[100, 102]]), [[1]], Costs(noise=True), seeds=2000)
    filled = history.turnover[0] > 0
    rate = -history.returns[0, filled] / history.turnover[0, filled]
    assert rate.max() <= 0.02 and rate.mean() == pytest.approx(0.01, abs=0.001)


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ([0, 0], [1, 0], 0.99),
        ([1, 0], [0, 0], 0.99),
        ([1, 0], [0, 1], 0.99**2),
        ([1, 0], [1, 0], 1),
    ],
)
def test_the_turnover_model_charges_each_purchase_and_sale(old, new, left):
    old, new = np.array([old], float).T, np.array([new], float).T
    assert remainder_factor(old, new, 0.01) == pytest.approx([left])


def test_the_turnover_model_reaches_the_returns():
    history = play(market_of([[100] * 3]), [[1]], Costs(turnover_rate=0.01))
    assert history.returns[:, 0] == pytest.approx([-0.01, 0])


def test_ruin_loses_everything_once_and_ends_the_run():
    history = play(market_of([[100, 100, 30, 90, 200]]), [[2], [HOLD], [1], [1]])
    assert history.returns[:, 0].tolist() == [0, -1, 0, 0]
    assert violations(history) == ["", "ruin", "", ""]


@pytest.mark.parametrize(
    ("risk", "decision", "violation"),
    [
        (Risk(), [1.5, -0.5], ""),
        (Risk(), [1.5, -0.6], "leverage"),
        (Risk(), [np.inf, 0], "non_finite_weight"),
        (Risk(max_position=0.5), [0.5, -0.5], ""),
        (Risk(max_position=0.5), [0.1, -0.6], "position_cap"),
        (Risk(deny=("B",)), [1, 0], ""),
        (Risk(deny=("B",)), [0.5, -0.01], "denied_symbol"),
    ],
)
def test_the_gate_drops_a_bad_decision_whole(risk, decision, violation):
    history = play(market_of([[10, 10], [10, 10]]), [decision], risk=risk)
    assert violations(history) == [violation]
    assert history.orders.any() == (not violation)


def test_leverage_cannot_be_built_up_one_symbol_at_a_time():
    decisions = [[1, HOLD, HOLD], [HOLD, 1, HOLD], [HOLD, HOLD, 1]]
    history = play(market_of([[10] * 4] * 3), decisions, Costs(delay_bars=2))
    assert violations(history) == ["", "", "leverage"]


def test_drifting_past_a_limit_is_no_violation():
    history = play(market_of([[100, 100, 80, 80]]), [[2], [HOLD], [2.5]])
    assert violations(history) == ["", "", ""]


def test_hindsight_is_stopped_before_it_overflows():
    history = play(market_of([[1, 1e6] * 100]), [[0], [1]] * 99)
    assert np.isfinite(history.returns).all() and not history.returns[50:].any()
    assert set(violations(history)) == {"", "runaway_equity"}


def test_a_halted_run_is_closed_and_may_not_order_again():
    market = market_of([[100, 100, 70, 70, 140, 200]])
    history = play(market, [[1], [HOLD], [HOLD], [0], [1]], risk=Risk(drawdown_halt=0.2))
    assert equity_of(history) == pytest.approx([1, 0.7, 0.7, 0.7, 0.7])
    assert violations(history) == ["", "", "", "", "drawdown_halt"]


@pytest.mark.parametrize("profile", PROFILES)
def test_a_restored_state_plays_out_the_same_way(profile):
    simulator = Simulator(Venue(Tape.of(synthetic_market(b"", 3, 151)), PROFILES[profile]), 2)
    actions = np.random.default_rng(0).random((150, 2, 3)) / 2
    for action in actions[:50]:
        simulator.step(action)
    saved = simulator.state
    first = [simulator.step(action).returns for action in actions[50:]]
    assert simulator.done
    simulator.state = saved
    assert np.array_equal([simulator.step(action).returns for action in actions[50:]], first)


@pytest.mark.parametrize("runs", [1, 2, 3, 9000])
def test_sums_over_symbols_go_from_first_to_last(runs):
    values = np.random.default_rng(0).normal(size=(runs, 150)).T
    assert np.array_equal(total(values), sum(values[1:], values[0]))
