"""One round of 1,000 rankings of 5,000 symbols, beside numerai-tools."""

import sys

import numpy as np

from arena.contest.track import Setting
from arena.sim.market import Market
from arena.stats.forecasts import RankScores
from arena.tracks.forecast import TRACK
from arena.tracks.forecast.rules import ForecastRules
from tests.benchmarks.harness import Figure, process, ratio, seconds

ENTRIES, SYMBOLS = 1_000, 5_000


def inputs():
    random = np.random.default_rng(0)
    return random.random((ENTRIES, SYMBOLS)), random.normal(0, 0.03, SYMBOLS)


def replaying(predictions, returns):
    """Return the track's whole job: from recorded forecasts, which it checks, to outcomes."""
    times = np.arange(3).astype("M8[D]").astype("M8[us]")
    symbols, flat = tuple(f"S{n:04}" for n in range(SYMBOLS)), np.ones(SYMBOLS)
    market = Market(times=times, symbols=symbols, close=np.array([flat, flat, 1 + returns]))
    rules = ForecastRules(warmup=1, horizon=1)
    material = TRACK.prepare(Setting(market.to_table(), rules, b""))
    recorded = [material.layout.write(each[None, None]) for each in predictions]
    return lambda: TRACK.replay(recorded, material)


def theirs(predictions, returns):
    import pandas as pd
    from numerai_tools import scoring

    frame, target = pd.DataFrame(predictions.T), scoring.tie_kept_rank(pd.Series(returns, name="y"))
    field = scoring.gaussian(scoring.tie_kept_rank(frame)).mean(axis=1)
    return [
        frame.apply(lambda column: scoring.spearman_correlation(target, column)),
        scoring.numerai_corr(frame, target),
        scoring.correlation_contribution(frame, field, target),
    ]


def measure(_):
    _, megabytes = process(sys.executable, "-m", __name__)
    given, found = inputs(), []
    theirs(given[0][:2], given[1])  # its imports are not timed
    peer = seconds(lambda: found.append(theirs(*given)), repeat=1)
    replay = replaying(*given)
    ours = [[each[key][0].as_py() for each in replay()] for key in RankScores._fields]
    assert np.allclose(ours, found[0], rtol=0, atol=1e-9)
    job = f"Score {ENTRIES:,} rankings of {SYMBOLS:,} symbols"
    yield ratio(job, seconds(replay), "numerai-tools", peer, at_least=10)
    yield Figure(f"{job}: peak memory", megabytes, "MB", at_most=1_000)


if __name__ == "__main__":
    replaying(*inputs())()
