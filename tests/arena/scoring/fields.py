"""Outcome tables made by hand, and the scorer that reads them."""

import numpy as np
import pyarrow as pa

from arena.scoring.field import Competitor, Field
from arena.scoring.outcome import OUTCOME
from arena.scoring.rules import ScoringRules
from arena.tracks.trading import TradingTrack


class Scorer(TradingTrack):
    load = admit = prepare = run = replay = None


SCORER = Scorer()


def noise(seed, bars, annual_sharpe=0.0, deviation=0.01):
    """Return daily returns whose sample Sharpe ratio and deviation are exactly those given."""
    draws = np.random.default_rng(seed).normal(size=bars)
    return ((draws - draws.mean()) / draws.std(ddof=1) + annual_sharpe / 252**0.5) * deviation


def outcome(returns, first_day=0, periods_per_year=252, step_days=1, **columns):
    """Return the outcome of seeds × bars of returns: fully invested, with no market or cash."""
    returns = np.atleast_2d(returns)
    seeds, bars = returns.shape
    values = {
        "seed": np.arange(seeds)[:, None],
        "time": (first_day + step_days * np.arange(bars)) * 86_400_000_000,
        "return": returns,
        **dict.fromkeys(["net_exposure", "gross_exposure", "market_exposure"], 1.0),
        **dict.fromkeys(["cash_return", "market_return", "turnover", "orders"], 0),
        **dict.fromkeys(["confidence", "cost", "violation"]),
        **columns,
    }
    arrays = [
        pa.array(np.broadcast_to(values[field.name], returns.shape).ravel(), field.type)
        for field in OUTCOME
    ]
    schema = OUTCOME.with_metadata({"periods_per_year": str(periods_per_year)})
    return pa.table(arrays, schema=schema)


def competitor(name, *outcomes, role="entrant", first_window=0, **options):
    """Return a competitor in windows "w0", "w1" and so on. An outcome of None was skipped."""
    windows = {f"w{index}": each for index, each in enumerate(outcomes, first_window)}
    played = {window: each for window, each in windows.items() if each is not None}
    return Competitor(name, role, tuple(windows), played, **options)


def field(*competitors, evidence="sealed", commitments=1, **options):
    return Field(competitors, evidence, commitments, **options)


def rows(*competitors, rules=None, **options):
    """Return a field's rows by name."""
    scores = SCORER.score(field(*competitors, **options), rules or ScoringRules())
    return {row["name"]: row for row in scores.rows}
