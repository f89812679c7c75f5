import os
import sys

import pytest

from arena.sim.book import session as sessions
from arena.sim.book.session import play_file
from arena.sim.book.strategy import MAX_PRINTED, StrategyError
from arena.sim.book.summary import summarise
from tests.sim.book.days import BOOK, MACARONS, TERMS, make_day, strategy

DAY = make_day([BOOK] * 3, [(0, 100, 8)])
BUY = '{"KELP": [Order("KELP", 103, 1)]}'


@pytest.fixture
def run(tmp_path):
    def play(body, top="", day=DAY, **options):
        return play_file(strategy(tmp_path, body, top), day, TERMS, keep_printed=True, **options)

    return play


def bought(session):
    return session.result.positions[-1, 0]


@pytest.mark.parametrize("answer", [BUY, f'{BUY}, "x"', f"{BUY}, 0", f"[{BUY}, None, None]"])
def test_the_answers_of_every_year_are_taken(run, answer):
    session = run(f"return {answer}")
    assert bought(session) == 3
    assert not session.faults


@pytest.mark.parametrize(
    "answer", ["None", "[], 0, ''", "{'KELP': [(103, 1)]}, 0, ''", "1, 2, 3, 4"]
)
def test_a_wrong_shape_loses_the_tick(run, answer):
    assert run(f"return {answer}").faults["shape"].ticks == [0, 1, 2]


def test_any_whole_number_is_taken_and_other_orders_are_rejected(run):
    session = run(
        """
        good = [Order("KELP", np.float64(103), np.int64(1)), Order("KELP", 103.0, 1)]
        bad = [(102.5, 2), (103, 1.5), (-1, -1), (float("nan"), 1), ("103", 1), (103, 10**30)]
        bad = [Order("KELP", *order) for order in bad] + [Order("JAMS", 103, 1)]
        return {"KELP": good + bad, "PEARLS": [Order("PEARLS", 1, 1)]}, 0, ""
        """,
        "import numpy as np",
    )
    summary = summarise(session)
    assert bought(session) == 6
    assert summary["orders"] == {
        "submitted": 30,
        "rejected": 24,
        "aggressive": 6,
        "passive": 0,
        "expired": 0,
    }
    assert "(KELP, 102.5, 2) needs whole numbers" in summary["warnings"][0]


@pytest.mark.parametrize("size", ["1e308", "10**400", "np.int64(-2**63)", "Fraction(2**64 - 5, 2)"])
def test_an_order_of_a_vast_size_is_rejected_as_one_unit(run, size):
    top = "import numpy as np\nfrom fractions import Fraction"
    units = summarise(run(f'return {{"KELP": [Order("KELP", 103, {size})]}}', top))["units"]
    assert units["submitted"] == units["rejected"] == 3


def test_an_exception_loses_one_tick_and_keeps_the_trader_data(run):
    session = run(f"""
        print(state.traderData, end="")
        1 / (state.timestamp - 100)
        return {BUY}, 0, state.traderData + "x"
    """)
    assert bought(session) == 2
    assert session.printed == {1: "x", 2: "x"}
    assert "mine.py" in session.faults["error"].first
    assert "book/strategy.py" not in session.faults["error"].first


def test_editing_the_state_changes_nothing(run):
    session = run("""
        depth = state.order_depths["KELP"]
        print(depth.sell_orders, state.position, end="")
        depth.sell_orders[1] = -50
        state.position["KELP"] = -50
        return {"KELP": [Order("KELP", 103, 10)]}, 0, ""
    """)
    assert session.result.fills[:, 2:4].tolist() == [[103, 5], [103, 5], [103, 5], [103, 5]]
    assert session.printed[1] == "{103: -5} {'KELP': 10}"


def test_the_state_has_the_official_shape(run):
    day = make_day([BOOK] * 3, [(0, 100, 8)], (1, 2, 3, 4, 5, 6, 7), MACARONS)
    session = run(
        f"""
        assert state.listings[{MACARONS!r}]["symbol"] and Dict and List
        assert state.observations.conversionObservations[{MACARONS!r}].humidity == 7
        assert "bidPrice" in str(state.observations)
        assert jsonpickle.decode(jsonpickle.encode(state)).toJSON() == state.toJSON()
        print(state.market_trades, sorted(json.loads(state.toJSON())["listings"][{MACARONS!r}]))
        return {{}}
        """,
        day=day,
    )
    assert not session.faults
    assert f"[({MACARONS}, B << S, 100, 8, 0)]" in session.printed[2]
    assert "['denomination', 'product', 'symbol']" in session.printed[2]


def test_floods_of_output_and_trader_data_are_cut(run, capsys):
    session = run("""
        print(len(state.traderData), "x" * 3_000_000)
        return {}, 0, "y" * 60_000
    """)
    assert session.printed[1].startswith("50000 x")
    assert len(session.printed[1]) == MAX_PRINTED
    assert set(session.faults) == {"output", "trader_data"}
    assert not capsys.readouterr().out


@pytest.mark.parametrize(("match", "units"), [("queue", 0), ("none", 3)])
def test_a_late_answer_is_counted_and_under_the_queue_model_dropped(run, match, units):
    session = run(f"return {BUY}", match=match, call_seconds=0)
    assert (len(session.faults["overrun"].ticks), bought(session)) == (3, units)


def test_a_hang_is_interrupted(run, monkeypatch):
    monkeypatch.setattr(sessions, "HANG_SECONDS", 0.05)
    with pytest.raises(StrategyError, match="hung at timestamp 0"):
        run("while True: time.sleep(0.01)", "import time")


def test_each_day_starts_afresh_and_our_datamodel_wins(run, tmp_path):
    (tmp_path / "datamodel.py").write_text("raise SystemExit")
    (tmp_path / "neighbour.py").write_text("calls = []")
    for _ in range(2):
        body = "calls.append(1); print(len(calls), os.environ['PROSPERITY3BT_DAY']); return {}"
        assert run(body, "import os\nfrom neighbour import calls").printed[2] == "3 0\n"
    assert "neighbour" not in sys.modules
    assert "PROSPERITY3BT_DAY" not in os.environ


@pytest.mark.parametrize(
    ("source", "cause"), [("def f(:", "SyntaxError"), ("x = 1", "class Trader"), ("exit()", "Exit")]
)
def test_a_file_that_does_not_load_is_refused(tmp_path, source, cause):
    (tmp_path / "bad.py").write_text(source)
    with pytest.raises(StrategyError, match=cause):
        play_file(tmp_path / "bad.py", DAY, TERMS)


def test_what_is_logged_is_kept_on_every_day(tmp_path, monkeypatch):
    monkeypatch.setattr("logging.root.handlers", [])
    file = strategy(tmp_path, "logging.error('low'); return {}", "import logging")
    for _ in range(2):
        session = play_file(file, make_day([BOOK]), TERMS, keep_printed=True)
        assert session.printed == {0: "ERROR:root:low\n"}
