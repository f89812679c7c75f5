"""Ranking, PBO and SPA beside sharpebench and arch, and the scorer at scale."""

import sys
from functools import partial

import numpy as np

import arena
from arena.scoring.rules import ScoringRules
from tests.arena.scoring.fields import SCORER, competitor, field, outcome
from tests.benchmarks.harness import Figure, process, ratio, seconds

LARGE_BOARD = """
import arena, numpy
returns = numpy.random.default_rng(0).normal(0.0003, 0.01, (2000, 2520))
arena.rank({str(index): [run] for index, run in enumerate(returns)})
"""


def returns(*shape):
    return 0.0003 + 0.007 * np.random.default_rng(shape).standard_t(4, shape)


def measure(folder):
    yield from ranking()
    yield from field_tests()
    yield from league_board()
    time, memory = process(sys.executable, "-c", LARGE_BOARD)
    yield Figure("`arena.rank`, 2,000 entries × 2,520 bars, with start-up", time, "s", at_most=10)
    yield Figure("The same, peak memory", memory, "MB", at_most=2000)


def ranking():
    import sharpebench

    boards = [(10, 1, 252, 2), (100, 1, 1000, 25), (100, 4, 250, 25), (200, 1, 2520, 50)]
    for entries, runs, bars, goal in boards:
        board = {str(i): each.tolist() for i, each in enumerate(returns(entries, runs, bars))}
        ours = seconds(partial(arena.rank, board))
        theirs = seconds(partial(sharpebench.rank_returns, board), repeat=3 if entries < 50 else 1)
        job = f"`arena.rank`, {entries} entries × {runs * bars:,} bars"
        yield ratio(job + f" in {runs} runs" * (runs > 1), ours, "sharpebench", theirs, goal)


def field_tests():
    import sharpebench
    from arch.bootstrap import SPA

    table = returns(1000, 100)
    rows = table.tolist()
    ours = seconds(lambda: arena.stats.probability_of_backtest_overfitting(rows, 16))
    theirs = seconds(lambda: sharpebench.probability_of_backtest_overfitting(rows, 16), repeat=1)
    yield ratio("PBO, 1,000 bars × 100 strategies, 16 blocks", ours, "sharpebench", theirs, 10)
    ours = seconds(lambda: arena.stats.snooping_tests(table))
    theirs = seconds(lambda: SPA(np.zeros(1000), -table, 10, reps=2000, seed=0).compute())
    yield ratio("SPA, 1,000 bars × 100 strategies, 2,000 resamples", ours, "arch", theirs, 10)


def league_board():
    market, rules = returns(2520), ScoringRules()
    outcomes = [outcome(runs, market_return=market) for runs in returns(35, 8, 2520)]
    board = field(*(competitor(str(index), each) for index, each in enumerate(outcomes)))
    rows = SCORER.score(board, rules).rows
    size = "35 entries × 8 seeds × 2,520 bars"
    yield Figure(f"Scoring {size}", seconds(lambda: SCORER.score(board, rules)), "s")
    yield Figure("Their diagnostics", seconds(lambda: SCORER.diagnose(board, rules, rows)), "s")
