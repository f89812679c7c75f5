"""`test_calibration.py` measures the sweeps' rates. These show that the measure can fail."""

import numpy as np

import arena
from arena.audit import sweeps
from arena.audit.markets import DEVIATION


def test_a_sweep_gets_the_verdicts_that_check_gives():
    edges = sweeps.alike(np.random.default_rng(0), 756, 0.5) + 0.08
    found = arena.check(edges.T * DEVIATION)
    passed, _ = sweeps.checked(None, 50, 756, lambda random, bars: edges)
    assert 0 < passed.sum() < 50
    assert passed.tolist() == [result.verdict == "pass" for result in found.results]


def test_luck_passes_if_a_sweep_is_counted_as_one_trial(monkeypatch):
    monkeypatch.setattr(sweeps, "effective_trials", lambda edges: 1)
    passed, _ = sweeps.checked(np.random.default_rng(0), 50 * 100, 756, sweeps.crossovers)
    assert passed.reshape(100, 50).any(1).mean() > 0.1
