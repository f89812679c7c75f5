import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

from arena.core import tables
from arena.scoring.deflation import deflate
from arena.scoring.pooling import folds
from arena.scoring.rules import ScoringRules
from tests.arena.scoring.fields import SCORER, competitor, field, noise, outcome, rows

RULES = ScoringRules()
SKILL = noise(0, 756, 4)
MARKET = noise(1, 756, 4)
CASH = 0.04 / 252
SCORE_FILES = """
import json, pathlib, sys
from arena.core import tables
from arena.scoring.rules import ScoringRules
from arena.tracks.trading import TradingTrack
from arena.scoring.field import Competitor, Field

class Scorer(TradingTrack):
    load = admit = prepare = run = replay = None

field = Field([
    Competitor(path.stem, "entrant", ("w",), {"w": tables.from_parquet(path.read_bytes())})
    for path in sorted(pathlib.Path(sys.argv[1]).glob("*.parquet"))
], "sealed", 17)
rules = ScoringRules(resamples=200, cell_psr=0.6)
rows = Scorer().score(field, rules).rows
Scorer().diagnose(field, rules, rows)
assert not {"pandas", "scipy"} & set(sys.modules)
print(json.dumps(rows))
"""


def row(*outcomes, **options):
    return rows(competitor("a", *outcomes), **options)["a"]


def test_skill_is_certified_and_seeds_add_nothing():
    one, eight = row(outcome(SKILL)), row(outcome([SKILL] * 8))
    assert (one["rank"], one["cells"], eight["cells"]) == (1, 3, 24)
    assert one["score"] == one["z"] == deflate(SKILL, 10).z == approx(eight["z"])
    assert SCORER.explain(one) == []


@pytest.mark.parametrize(
    ("options", "trials"),
    [
        ({"evidence": "forward"}, 10),
        ({"evidence": "sealed", "commitments": 23}, 23),
        ({"evidence": "backtest", "commitments": 23}, 50),
        ({"evidence": "forward", "pooled": True}, 50),
        ({"evidence": "backtest", "commitments": 80}, 80),
    ],
)
def test_trials(options, trials):
    short = outcome(SKILL[:20])
    house = [competitor(f"luck-{n}", short, role="luck") for n in range(12)]
    found = rows(competitor("a", short, declared_trials=5), *house, **options)
    assert (found["a"]["trials"], found["luck-0"]["trials"]) == (trials + 4, trials)


@pytest.mark.parametrize("share", [0.5, 1, 2])
def test_owning_the_market_is_not_skill(share):
    returns = share * MARKET + noise(2, 756, 0, 0.0005)
    found = row(outcome(returns, market_return=MARKET, net_exposure=share, cash_return=CASH))
    assert found["market_beta"] == approx(share, abs=0.01)
    assert abs(found["annual_sharpe"]) < 0.2
    assert "deflation" in found["failed_gates"]
    assert "process" not in found["failed_gates"]


def test_a_money_market_fund_is_not_skill():
    fund = 2 * CASH + noise(2, 756, 0, 0.0005)
    assert row(outcome(fund, net_exposure=2))["eligible"]
    assert not row(outcome(fund, net_exposure=2, cash_return=CASH))["eligible"]


def test_the_edge_is_the_documented_formula():
    exposure = np.sin(np.arange(756))
    returns = SKILL + 0.4 * MARKET
    excess, market = returns - CASH * exposure.clip(0), MARKET - 0.9 * CASH
    edge = excess - np.polyfit(market, excess, 1)[0] * market
    columns = {"net_exposure": exposure, "market_exposure": 0.9, "cash_return": CASH}
    found = row(outcome(returns, market_return=MARKET, **columns))
    assert found["z"] == approx(deflate(edge, 10).z)
    assert found["raw_return"] == approx(np.prod(1 + returns) - 1)


def test_an_edge_that_lost_money_is_not_reliable():
    found = row(outcome(noise(2, 756, 4, 0.002) - MARKET / 2, market_return=MARKET))
    assert "deflation" not in found["failed_gates"]
    assert "reliability" in found["failed_gates"]
    assert any("made no money" in reason for reason in SCORER.explain(found))


@pytest.mark.parametrize(
    ("bars", "lengths"), [(1, [1]), (251, [251]), (253, [127, 126]), (2000, [667, 667, 666])]
)
def test_folds(bars, lengths):
    assert [len(range(bars)[fold]) for fold in folds(bars)] == lengths


def test_one_bad_cell_fails_reliability():
    found = row(outcome([SKILL, SKILL, np.r_[SKILL[:504], noise(3, 252, -0.1)]]))
    assert found["failed_gates"] == ["reliability"]
    assert "1 of 9 cells" in SCORER.explain(found)[0]


@pytest.mark.parametrize(("active", "failed"), [(504, []), (252, ["reliability"])])
def test_idle_cells_are_skipped_up_to_half(active, failed):
    held = (np.arange(756) < active) * 1.0
    found = row(outcome(noise(0, 756, 7) * held, gross_exposure=held, net_exposure=held))
    assert [gate for gate in found["failed_gates"] if gate != "deflation"] == failed


def test_faults_fail_process_with_their_cause():
    violation = np.where(np.arange(756) == 9, "leverage", None)
    found = rows(
        competitor("levered", outcome(SKILL, violation=violation)),
        competitor("ruined", outcome([SKILL] * 7 + [np.r_[SKILL[:-1], -1]])),
        competitor("crashed", None, failures=("crashed",)),
        competitor("absent", None, failures=("unrevealed",)),
        competitor("idle", outcome(np.zeros(756), gross_exposure=0, net_exposure=0)),
    )
    assert list(found) == ["levered", "ruined", "idle", "absent", "crashed"]
    assert [each["faults"] for each in found.values()] == [
        [fault] for fault in ("leverage", "ruin", "near_constant", "unrevealed", "crashed")
    ]
    assert all("process" in each["failed_gates"] for each in found.values())
    assert found["crashed"]["z"] is found["crashed"]["raw_return"] is None
    assert SCORER.explain(found["crashed"]) == ["It crashed."]
    assert set(found["crashed"]) == set(found["levered"])
    json.dumps(found, allow_nan=False)


def test_nothing_is_certified_on_untradable_data():
    found = row(outcome(SKILL), tradable=False)
    assert found["failed_gates"] == ["process"]
    assert "nobody could trade" in SCORER.explain(found)[0]


def test_a_field_with_no_results():
    for empty in (field(), field(competitor("a", None, failures=("crashed",)))):
        scores = SCORER.score(empty, RULES)
        assert scores.summary["eligible"] == 0
        assert SCORER.diagnose(empty, RULES, scores.rows) == {}
        assert SCORER.curves(empty, RULES) is None


def test_the_rules_set_the_cap_and_the_spread():
    capped = row(outcome(SKILL), rules=ScoringRules(max_drawdown=0.01))
    assert capped["failed_gates"] == ["mandate"]
    assert row(outcome(SKILL), rules=ScoringRules(trial_spread=2))["failed_gates"] == ["deflation"]


def test_pooled_windows_are_one_track_whatever_their_seeds():
    pieces = outcome([SKILL[:100]] * 2), outcome([SKILL[100:]] * 4, 100)
    found = row(*pieces, pooled=True)
    assert found["z"] == approx(deflate(SKILL, 500).z)
    assert found["cells"] == 12


def test_the_first_window_decides_a_bar():
    first, second = outcome(SKILL[:400]), outcome(np.r_[np.full(100, 0.05), SKILL[400:]], 300)
    assert row(first, second, pooled=True, fixed_end=True)["z"] == deflate(SKILL, 50).z
    weekly = outcome(np.full(50, 0.05), 3, 52, step_days=7)
    assert row(first, weekly, pooled=True) == row(first, pooled=True)


def test_generated_windows_never_overlap():
    halves = map(outcome, np.split(SKILL, 2))
    assert row(*halves, generated=frozenset({"w0", "w1"}))["z"] == deflate(SKILL, 10).z


def test_a_skipped_window_earns_zero_even_where_a_later_one_overlaps():
    windows = outcome(SKILL[:300]), outcome(SKILL[300:500], 300), outcome(SKILL[400:], 400)
    found = rows(
        competitor("house", *windows, role="reference"),
        competitor("skipper", windows[0], None, windows[2]),
        competitor("failer", windows[0], None, windows[2], failures=("timed_out",)),
        competitor("late", windows[2], first_window=2),
        pooled=True,
    )
    assert found["skipper"]["z"] == deflate(np.r_[SKILL[:300], [0] * 200, SKILL[500:]], 500).z
    assert found["failer"]["faults"] == ["timed_out"]
    assert found["late"]["observations"] == 356
    assert found["house"]["rank"] == 1


def test_one_bar_windows_do_not_hide_the_market():
    windows = [outcome([value], day, market_return=value) for day, value in enumerate(MARKET[:40])]
    found = row(*windows, pooled=True)
    assert (found["market_beta"], found["annual_sharpe"]) == (1, 0)


def test_mixed_frequencies_annualise_by_the_years_covered():
    found = row(outcome(SKILL[:252]), outcome(SKILL[:52], 400, 52, step_days=7), pooled=True)
    assert found["periods_per_year"] == approx(304 / 2)


def test_diagnostics_read_sliced_and_chunked_outcomes():
    runs = np.array([SKILL, SKILL / 2])
    confidence = np.where(np.arange(756) % 3, 0.8, None)
    table = outcome(runs, confidence=confidence, cost=0.5, orders=2, turnover=0.1)
    sliced = pa.concat_tables([table.slice(0, 5), table]).combine_chunks().slice(5)
    chunked = pa.concat_tables([table.slice(0, 11), table.slice(11)])
    for each in (table, sliced, chunked):
        board = field(competitor("a", each), competitor("x", None, failures=("crashed",)))
        scored = SCORER.score(board, RULES).rows
        found = SCORER.diagnose(board, RULES, scored)["a"]
        stated = np.arange(756) % 3 > 0
        assert found["calibration_brier"] == approx(((0.8 - (SKILL[stated] > 0)) ** 2).mean())
        assert (found["turnover"], found["cost"], found["annual_traded"]) == approx(
            (1512, 756, 25.2)
        )
        assert found["worst_run_drawdown"] > scored[0]["max_drawdown"]
        assert {column.key for column in SCORER.diagnostic_columns} <= set(found | scored[0])
        json.dumps(found, allow_nan=False)


def test_curves_start_when_an_entry_joins():
    def luck(size):
        return competitor(str(size), outcome([size]), outcome([0, 0], 1), role="luck")

    late = competitor("late", outcome([0.1, 0.1], 1), first_window=1)
    curves = SCORER.curves(field(late, luck(0.2), luck(-0.1)), RULES)
    assert curves.x.astype("M8[D]").astype(int).tolist() == [0, 1, 2]
    assert curves.lines["late"] == approx(np.array([np.nan, 1.1, 1.21]), nan_ok=True)
    assert np.array(curves.luck_band) == approx(np.array([[0.9] * 3, [1.2] * 3]))


def test_rows_have_the_same_bits_on_an_older_processor(tmp_path, on_older_cpu):
    for index in range(4):
        runs = [noise(9 * index + seed, 401, index) + MARKET[:401] / 3 for seed in range(3)]
        if index == 3:  # one with echoes
            runs = [np.resize(run[:150], 401) for run in runs]
        table = outcome(runs, market_return=MARKET[:401], cash_return=CASH)
        (tmp_path / f"{index}.parquet").write_bytes(tables.to_parquet(table))
    arguments = ["-c", SCORE_FILES, tmp_path]
    here = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert len(json.loads(here.stdout)) == 4, here.stderr
    assert on_older_cpu(*arguments) == here.stdout


def test_on_a_few_bars_the_net_exposure_stands_in_for_beta():
    market = np.array([0.01, -0.02])
    ahead, behind = (
        outcome(market / 2 + gain, market_return=market, net_exposure=0.5)
        for gain in ([0.001, 0.004], [0.002, -0.003])
    )
    found = rows(competitor("ahead", ahead), competitor("behind", behind))
    assert [found[name]["place"] for name in ("ahead", "behind")] == [1, 2]
    assert found["ahead"]["market_beta"] == 0.5
    assert found["ahead"]["annual_sharpe"] == approx(
        0.0025 / np.std([0.001, 0.004], ddof=1) * 252**0.5
    )
