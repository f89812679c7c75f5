"""On real days, which come from the installed peers and never from this repository."""

import json
import runpy
import sys
from functools import lru_cache
from itertools import islice

import numpy as np
import pytest

from arena.sim.book.files import read_day
from arena.sim.book.score import Performance
from arena.sim.book.session import play_file
from arena.sim.book.terms import PROSPERITY
from tests.sim.book.days import VECTORS, real_prices

CASES = json.loads((VECTORS / "expected.json").read_text())["cases"]


@lru_cache(maxsize=1)
def real_day(round_, day):
    return read_day(real_prices(round_, day))


@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: "{strategy}-{round}-{day}-{match_trades}".format(**case)
)
def test_recorded_results_of_prosperity3bt(case):
    day = real_day(case["round"], case["day"])
    result = play_file(VECTORS / case["strategy"], day, match=case["match_trades"]).result
    traded = sorted(set(result.fills[:, 1].tolist()))
    found = {
        "total_pnl": result.equity[-1],
        "pnl": dict(zip(day.products, result.pnl[-1].tolist(), strict=True)),
        "end_position": {day.products[index]: result.positions[-1, index] for index in traded},
        "fills": len(result.fills),
        "filled_volume": np.abs(result.fills[:, 3]).sum(),
        "limit_rejections": len(result.refused),
    }
    assert found == {key: case[key] for key in found}


def test_the_queue_model_on_a_real_day():
    result = play_file(VECTORS / "maker.py", real_day(1, 0), call_seconds=np.inf).result
    performance = Performance.of(result.equity)
    assert result.pnl[-1].tolist() == [1839, 5353, -2542]
    assert result.flow()["units"]["passive"].sum() == 10_180
    assert (performance.drawdown, round(performance.sharpe, 3)) == (2201, 0.587)


def compare_with_prosperity3bt(strategy, round_, day, match, monkeypatch):
    from prosperity3bt import datamodel, file_reader, models, runner

    ours = play_file(strategy, real_day(round_, day), match=match, keep_printed=True)
    monkeypatch.setitem(sys.modules, "datamodel", datamodel)
    for name in ("PROSPERITY3BT_ROUND", "PROSPERITY3BT_DAY"):
        monkeypatch.setenv(name, "")  # so that what it sets is undone
    trader, reader = runpy.run_path(strategy)["Trader"](), file_reader.PackageResourcesReader()
    mode = models.TradeMatchingMode(match)
    theirs = runner.run_backtest(trader, reader, round_, day, False, mode, True, False)
    printed = [row.lambda_log for row in theirs.sandbox_logs if row.lambda_log]
    assert [text.rstrip() for text in ours.printed.values()] == printed
    assert ours.result.pnl.ravel().tolist() == [row.columns[-1] for row in theirs.activity_logs]
    return ours.result


@pytest.mark.parametrize(("match", "day"), [("all", 5), ("worse", 1), ("none", 1)])
def test_an_erratic_strategy_sees_and_earns_the_same_at_every_tick(match, day, monkeypatch):
    result = compare_with_prosperity3bt(VECTORS / "erratic.py", 6, day, match, monkeypatch)
    assert len(result.fills) > 500
    assert len(result.refused) > 20


def test_every_product_of_prosperity_4_has_its_limit():
    from prosperity4bt.data import LIMITS

    assert LIMITS.items() <= PROSPERITY.limits.items()  # it lists only the last round's
    for round_, day in enumerate((-1, 0, 0, 0, 1, 2)):
        with real_prices(round_, day, year=4).open() as file:
            products = {line.split(";")[2] for line in islice(file, 1, 200)}
        assert products <= PROSPERITY.limits.keys()


def test_prosperity4btest_earns_the_same_but_an_empty_book_makes_no_drawdown(monkeypatch):
    from prosperity4bt import datamodel, file_reader, models, runner

    day, strategy = read_day(real_prices(1, 0, year=4)), VECTORS / "maker.py"
    ours = play_file(strategy, day, match="all").result
    monkeypatch.setitem(sys.modules, "datamodel", datamodel)
    for name in ("PROSPERITY4BT_ROUND", "PROSPERITY4BT_DAY"):
        monkeypatch.setenv(name, "")
    trader, reader = runpy.run_path(strategy)["Trader"](), file_reader.PackageResourcesReader()
    options = False, models.TradeMatchingMode.all, False, False, dict(PROSPERITY.limits)
    logs = runner.run_backtest(trader, reader, 1, 0, *options).activity_logs
    theirs, quoted = np.reshape([row.columns[-1] for row in logs], day.mids.shape), day.mids > 0
    assert quoted[-1].all() and np.array_equal(ours.pnl[quoted], theirs[quoted])
    falls = [Performance.of(equity).drawdown for equity in (ours.equity, theirs.sum(1))]
    assert falls[0] < 10_000 < 100_000 < falls[1]
