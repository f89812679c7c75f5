"""Short windows are pooled as one, which must change no figure."""

import numpy as np
import pytest

from arena.scoring import pooling
from arena.scoring.rules import ScoringRules
from tests.arena.scoring.fields import SCORER, competitor, field, outcome

SEEDS = [3, 3, 3, 2, 2, 3, 3, 3, 3, 3]
FIRST_DAYS = [0, 10, 13, 30, 40, 50, 60, 2, 70, 80]  # some overlap, in part or in whole


def record(random, name, skipped=(), first_window=0):
    outcomes = []
    for index, (seeds, day) in list(enumerate(zip(SEEDS, FIRST_DAYS, strict=True)))[first_window:]:
        shape = seeds, 4 + index % 3
        drawn = {key: random.random(shape) for key in ("net_exposure", "turnover", "confidence")}
        drawn["market_return"] = np.random.default_rng(index).normal(0, 0.01, shape[1])
        played = outcome(random.normal(0, 0.01, shape), day, cash_return=1e-4, **drawn)
        outcomes.append(None if index in skipped else played)
    return competitor(name, *outcomes, first_window=first_window)


def test_joining_short_windows_changes_no_score_and_no_diagnostic(monkeypatch):
    random, rules = np.random.default_rng(0), ScoringRules()
    entries = (
        record(random, "all"),
        record(random, "some", (1, 2, 6)),
        record(random, "late", (), 2),
    )
    pooled = field(*entries, pooled=True)
    joined = SCORER.score(pooled, rules)
    figures = SCORER.diagnose(pooled, rules, joined.rows)
    monkeypatch.setattr(pooling, "_joined", list)
    assert SCORER.score(pooled, rules) == joined
    for name, expected in SCORER.diagnose(pooled, rules, joined.rows).items():
        assert figures[name] == pytest.approx(expected)
