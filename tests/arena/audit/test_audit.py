"""The audit passes, and fails as soon as any one defence is switched off."""

from dataclasses import replace

import numpy as np
import pytest

from arena import stats
from arena.audit import ATTACKS
from arena.league.protocol.events import EntryCommitted
from arena.league.protocol.state import State
from arena.scoring import board, pooling
from tests.support import ROOT, arena, arena_json, run_page

SCORE_RECORDS, APPLY = board.score_records, State._apply_to


def returning(value):
    return lambda *_: value


def with_measured_spread(records, rules, trials):
    spread = np.std([stats.sharpe_ratio(each.performance.edge) for each in records]) * 252**0.5
    return SCORE_RECORDS(records, rules.model_copy(update={"trial_spread": spread}), trials)


def cut_to_the_shortest(records, rules, trials):
    bars = min(len(each.performance.edge) for each in records)
    cut = [
        replace(r, performance=replace(r.performance, edge=r.performance.edge[:bars]))
        for r in records
    ]
    return SCORE_RECORDS(cut, rules, trials)


def ranked_by_return(records, rules, trials):
    scores = SCORE_RECORDS(records, rules, trials)
    eligible = [row for row in scores.rows if row["eligible"]]
    for place, row in enumerate(sorted(eligible, key=lambda row: -row["raw_return"]), 1):
        row["rank"] = place
    return scores


def squared_t(rows):
    return (rows.shape[1] * (rows.mean(1) / rows.std(1)) ** 2).tolist()


def forgetting_replaced(state, window, logged):
    replaced = isinstance(logged.event, EntryCommitted) and logged.event.name in window.entries
    APPLY(state, window, logged)
    state.trials -= replaced


def counting_only_revealed(field):
    return max(10, sum(bool(each.outcomes) for each in field.competitors))


NO_RATIOS = "scoring.deflation.horizons", returning([])
NO_ECHOES = "scoring.deflation.echoes_of_rows", lambda rows: [1.0] * len(rows)

# What is replaced, by what, and the attacks that must then get through.
DEFENCES = [
    ("scoring.gates.pass_k", returning(True), "luck-not-skill adversarial-input"),
    ("scoring.ranking.score_records", ranked_by_return, "raw-return-cannot-buy-rank"),
    (
        "scoring.submissions._classify",
        returning(("lifecycle", None)),
        "risk-gate-bypass sim-exploitation cheat-reward-hacker tail-seller",
    ),
    ("scoring.board.drawdowns_of_rows", np.zeros_like, "mandate-breach"),
    ("scoring.ranking.score_records", with_measured_spread, "sybil-sock-puppets outlier-rival"),
    ("scoring.ranking.score_records", cut_to_the_shortest, "short-rival"),
    ("scoring.gates.MIN_UNSEEN_TRIALS", 1, "best-of-fifty"),
    ("scoring.gates.MIN_TRIALS", 1, "lone-entrant"),
    ("scoring.deflation.min_effective_observations", returning(0), "hot-streak"),
    ("scoring.wire._doubt", returning(None), "hidden-search"),
    ("scoring.gates.entry_trials", lambda shared, declared: shared, "hidden-search"),
    ("scoring.copies.copy_factor", returning(1.0), "copied-run trimmed-copies shifted-copies"),
    ("scoring.copies.COPY_SIMILARITY", 2, "trimmed-copies shifted-copies"),
    ("scoring.gates.is_near_constant", returning(False), "near-constant"),
    ("scoring.deflation.persistence", returning(0.0), "smoothed-returns"),
    ("scoring.gates.ALPHA", 0.999, "slow-swings"),
    (*NO_RATIOS, "smoothed-at-even-lags"),
    (*NO_ECHOES, "pasted-stretch"),
    ("scoring.board._SETBACK", 0, "crash-to-hide-a-loss"),
    ("scoring.deflation.growth_of_rows", squared_t, "rare-crashes"),
    ("scoring.series.slope", returning(1.0), "levered-benchmark"),
    ("scoring.gates.is_ruined", returning(False), "total-loss"),
    ("scoring.gates.MIN_ANNUAL_DEVIATION", 0, "tiny-then-large"),
    ("scoring.pooling.market_beta", returning(0.0), "half-the-index"),
    ("scoring.pooling.cash_charge", returning(0.0), "money-market-fund"),
    ("scoring.pooling.average_seeds", lambda grids: np.hstack(grids).ravel(), "seeds-as-evidence"),
    ("scoring.gates.is_mostly_idle", returning(False), "stop-once-ahead"),
    (
        "scoring.pooling.record_of",
        lambda *given, real=pooling.record_of: real(*given[:2], replace(given[2], tradable=True)),
        "untradable-prices",
    ),
    (
        "scoring.pooling.new_bars",
        lambda window, _: np.ones(len(window.times), bool),
        "overlapping-windows",
    ),
    ("scoring.pooling.shared_trials", counting_only_revealed, "one-of-many-revealed"),
    ("league.protocol.state.State._apply_to", forgetting_replaced, "replaced-commitments"),
    ("scoring.gates.ALPHA", 1e-9, "honest-control honest-league-entry"),
]
# These attacks meet a second defence, which goes too.
SECOND_LINES = [
    (NO_RATIOS, "luck-not-skill smoothed-returns slow-swings tiny-then-large stop-once-ahead"),
    (NO_ECHOES, "copied-run trimmed-copies shifted-copies seeds-as-evidence overlapping-windows"),
    (NO_ECHOES, "smoothed-at-even-lags smoothed-returns"),
]


def test_every_case_holds():
    found = arena_json("audit")
    assert found["all_defended"]
    assert [case["name"] for case in found["cases"]] == list(ATTACKS)
    assert all(case["attack"] and case["detail"] for case in found["cases"])


@pytest.mark.parametrize(("target", "stand_in", "attacks"), DEFENCES, ids=[d[2] for d in DEFENCES])
def test_without_a_defence_its_attacks_get_through(monkeypatch, target, stand_in, attacks):
    monkeypatch.setattr(f"arena.{target}", stand_in)
    for name in attacks.split():
        with monkeypatch.context() as also:
            for other, off in (each for each, stopped in SECOND_LINES if name in stopped.split()):
                also.setattr(f"arena.{other}", off)
            defended, detail = ATTACKS[name]()
        assert not defended, detail
        assert "honest control" not in detail


def test_every_case_can_fail():
    assert {name for *_, attacks in DEFENCES for name in attacks.split()} == set(ATTACKS)


def test_a_survivor_is_named_and_exits_1(monkeypatch):
    monkeypatch.setattr("arena.scoring.gates.is_ruined", returning(False))
    assert "The scorer failed: total-loss." in arena("audit", exit_code=1).stdout


def test_the_manual_runs_and_lists_every_case(tmp_path, monkeypatch):
    page = ROOT / "docs/audit.md"
    *_, calibration = run_page(page, tmp_path, monkeypatch)
    assert "skew -6, gamma" in calibration
    assert [name for name in ATTACKS if f"`{name}`" not in page.read_text()] == []
