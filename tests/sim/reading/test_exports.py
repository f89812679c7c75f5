"""What backtesters, brokers and vendors export, in other orders and spellings than the samples'."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from arena.sim.reading import ReadOptions, read_prices, read_returns

RANDOM = np.random.default_rng(5)
DAYS = pd.bdate_range("2021-01-04", periods=150, name="date")
OURS, THEIRS = RANDOM.normal(0.0005, 0.01, (2, len(DAYS)))
EQUITY, MARKET = 100 * np.cumprod(1 + np.array([OURS, THEIRS]), axis=1)
SHARES = RANDOM.dirichlet([3, 3, 3], len(DAYS)).T
EXITS = pd.Timestamp("2020-01-06 15:00") + pd.to_timedelta(
    np.cumsum(np.resize([1, 1, 1, 25], len(DAYS))), "D"
)
ENTRIES = EXITS - pd.Timedelta(hours=5)
A_YEAR = approx(365.25 / 7, rel=0.03)


@pytest.fixture(params=[1, -1], ids=["as written", "columns reversed"])
def save(request, tmp_path):
    def write(columns):
        table = pd.DataFrame(columns)
        table.iloc[:, :: request.param].to_csv(tmp_path / "file.csv", index=False)
        return tmp_path / "file.csv"

    return write


def only(path, **options):
    (values,) = read_returns(path, ReadOptions(**options)).columns.values()
    return values


@pytest.mark.parametrize("name", ["trend", "Portfolio Return", "ret"])
@pytest.mark.parametrize(
    "beside",
    [
        dict(zip("ABC", SHARES, strict=True)),
        dict(zip("ABC", 100 * SHARES, strict=True)),
        {"w_A": SHARES[0] - 0.3, "B weight": SHARES[1] - 0.4},
        {"invested": np.round(SHARES[0], 1)},
        {"Size": np.round(THEIRS * 9000)},
        {"Risk-free rate": 0.0001 + np.arange(len(DAYS)) / 1e7},
        {"benchmark_return": THEIRS},
        {"cum_return": EQUITY / 100 - 1},
    ],
    ids=lambda columns: " ".join(columns),
)
def test_what_stands_beside_returns_is_no_strategy(save, name, beside):
    assert only(save({"date": DAYS, name: OURS, **beside})) == approx(OURS)


@pytest.mark.parametrize("name", ["Size", "equal_weight", "Allocation 60/40", "Value"])
def test_a_factor_or_a_fund_may_be_named_like_a_size(save, name):
    found = read_returns(save({"date": DAYS, name: 100 * OURS, "Momentum": 100 * THEIRS})).columns
    assert found[name] == approx(OURS)


def test_weights_alone_are_refused(save):
    with pytest.raises(ValueError, match=r"no returns.*--column"):
        read_returns(save({"date": DAYS, **dict(zip("ABC", SHARES, strict=True))}))


@pytest.mark.parametrize(
    ("names", "judged"),
    [
        (("strategy_return", "return"), {"strategy_return"}),
        (("Daily Return", "SPY"), {"Daily Return"}),
        (("strategy", "returns"), {"strategy", "returns"}),
        (("Strategy Return", "Strategy B Return"), {"Strategy Return", "Strategy B Return"}),
        (("return", "return_2"), {"return", "return_2"}),
    ],
)
def test_plain_returns_win_over_all_but_their_like(save, names, judged):
    path = save({"date": DAYS, **dict(zip(names, (OURS, THEIRS), strict=True))})
    assert read_returns(path).columns.keys() == judged


@pytest.mark.parametrize("name", ["Equity", "portfolio_value", "Net Liquidation", "total"])
def test_the_accounts_value_wins_over_the_price_that_it_trades(save, name):
    path = save({"date": DAYS, "price": MARKET, "spread": THEIRS, name: EQUITY, "cash": 5.0})
    assert only(path) == approx(OURS[1:])


@pytest.mark.parametrize("bars", [40, 150])
def test_a_cumulative_return_with_a_flat_start(save, bars):
    returns = np.r_[np.zeros(20), OURS[20:bars]]
    path = save({"date": DAYS[:bars], "mine": np.cumprod(1 + returns) - 1})
    with pytest.raises(ValueError, match="--kind cumulative"):
        read_returns(path)
    assert only(path, kind="cumulative") == approx(returns[1:])
    assert only(save({"date": DAYS[:bars], "mine": returns})) == approx(returns)


def test_returns_in_bursts_are_counted_and_one_long_gap_is_not(save):
    assert read_returns(save({"date": EXITS.date, "r": OURS})).periods_per_year == A_YEAR
    halted = DAYS[:70].append(DAYS[70:] + pd.Timedelta(weeks=30))
    assert read_returns(save({"date": halted, "r": OURS})).periods_per_year == 252


def two_rows(entry, exit):
    return pd.concat([pd.DataFrame(entry), pd.DataFrame(exit)]).sort_index(kind="stable")


NUMBERS, SYMBOLS = np.arange(1, len(DAYS) + 1), np.resize(["A", "B", "C"], len(DAYS))
TRADES = {
    "Freqtrade": {
        "pair": SYMBOLS,
        "open_date": ENTRIES,
        "close_date": EXITS,
        "open_rate": MARKET,
        "profit_ratio": OURS,
        "profit_abs": 1000 * OURS,
    },
    "by hand": {"Ticker": SYMBOLS, "Entry Date": ENTRIES, "Exit Date": EXITS, "P/L %": 100 * OURS},
    "one still open": {
        "opened": [*ENTRIES, EXITS[-1]],
        "closed": [*EXITS, None],
        "return": [*OURS, 0.5],
    },
    "older TradingView": two_rows(
        {"Trade #": NUMBERS, "Type": "Entry Long", "Date/Time": ENTRIES, "Profit %": 100 * OURS},
        {"Trade #": NUMBERS, "Type": "Exit Long", "Date/Time": EXITS, "Profit %": 100 * OURS},
    )[::-1],
    "partly in another language": two_rows(
        {"Trade #": NUMBERS, "Type": "Entry", "Date": ENTRIES, "Return": OURS},
        {"Trade #": NUMBERS, "Type": ["Exit", "Sortie"] * 75, "Date": EXITS, "Return": OURS},
    ),
    "two rows and no words": two_rows(
        {"trade_id": NUMBERS, "time": ENTRIES, "side": "buy", "return": OURS},
        {"trade_id": NUMBERS, "time": EXITS, "side": "sell", "return": OURS},
    ),
}


@pytest.mark.parametrize("tool", TRADES)
def test_each_closed_trade_counts_once(save, tool):
    read = read_returns(save(TRADES[tool]))
    assert (*read.columns.values(), read.periods_per_year) == (approx(OURS), A_YEAR)


def test_trades_that_end_together_or_state_only_money_are_refused(save):
    with pytest.raises(ValueError, match=r"line 3.*also ends the trade on line 2"):
        read_returns(save({"exit_time": EXITS[:75].repeat(2), "return": OURS}))
    with pytest.raises(ValueError, match="trades with no return"):
        read_returns(save({"time": EXITS, "side": "Buy", "qty": 5, "price": MARKET}))


def test_days_in_and_out_of_the_market_are_not_trades(save):
    state = np.where(THEIRS > 0, "in", "out")
    assert only(save({"date": DAYS, "state": state, "return": OURS})) == approx(OURS)


@pytest.mark.parametrize("order", [1, -1])
def test_a_deposit_among_deals_is_no_profit(save, order):
    deals = [
        ("2024.01.02 09:00", "balance", "", 1000),
        ("2024.01.03 09:00", "buy", "in", 990),
        ("2024.01.04 09:00", "sell", "out", 1100),
        ("2024.01.05 09:00", "balance", "", 2000),
        ("2024.01.08 09:00", "sell", "in", 2000),
        ("2024.01.19 09:00", "buy", "out", 1950),
        ("2024.01.19 09:00", "buy", "out", 1900),
    ]
    table = pd.DataFrame(deals[::order], columns=["Time", "Type", "Direction", "Balance"])
    assert only(save(table.assign(Deal=range(7)))) == approx([0.1, -0.05])


def test_a_section_is_chosen_as_a_sheet_is(tmp_path):
    (path := tmp_path / "statement.csv").write_text(
        "Statement,Header,Field,Value\nStatement,Data,Period,2024\nNAV,Header,Date,Total\n"
        "NAV,Data,2024-01-15,100\nNAV,Data,2024-01-16,102\nNAV,Data,2024-01-17,oops\nNAV,Total,,9\n"
    )
    with pytest.raises(ValueError, match=r"sections \(NAV, Statement\).*--sheet"):
        read_returns(path)
    with pytest.raises(ValueError, match=r"line 6.*oops"):
        read_returns(path, ReadOptions(sheet="nav"))
    path.write_text(path.read_text().replace("oops", "96.9"))
    assert only(path, sheet="nav") == approx([0.02, -0.05])


def test_a_lone_zero_is_a_header_only_when_that_is_said(tmp_path):
    (path := tmp_path / "file.csv").write_text("0\n0.01\n-0.02\n")
    assert only(path, columns=("0",)).tolist() == [0.01, -0.02]
    path.write_text("0\n0.01\n0\n-0.02\n")
    assert only(path).tolist() == [0, 0.01, 0, -0.02]


RAW = (
    EQUITY
    * np.where(np.arange(len(DAYS)) < 60, 2, 1)
    * np.where(np.arange(len(DAYS)) < 90, 1.01, 1)
)
BEFORE = RAW / (1 + OURS)


@pytest.mark.parametrize(
    "columns",
    [
        {"close": RAW, "Prev Close": BEFORE},
        {"code": "A", "close": RAW, "preclose": BEFORE},
        {"permno": 10001, "prc": RAW * np.resize([1, 1, -1], len(DAYS)), "ret": ["C", *OURS[1:]]},
    ],
    ids=lambda columns: " ".join(columns),
)
def test_a_previous_close_or_a_total_return_carries_the_adjustment(save, columns):
    table = pd.DataFrame({"date": DAYS, **columns})
    read = read_prices(save(pd.concat([table, table[59:61]])[::-1]))
    assert (read.market.close[:, 0], read.splits, read.has_dividends) == (approx(EQUITY), (), True)
    assert only(save(table)) == approx(OURS[1:])


def test_a_previous_close_does_not_erase_the_moves_of_missing_rows(save):
    table = pd.DataFrame({"date": DAYS, "close": EQUITY, "pre_close": EQUITY / (1 + OURS)})
    assert read_prices(save(table[::5])).market.close[:, 0] == approx(EQUITY[::5])


def test_a_ticker_named_prc_keeps_its_losses(save):
    assert read_returns(save({"date": DAYS, "PRC": OURS, "B": THEIRS})).columns["PRC"] == approx(
        OURS
    )
