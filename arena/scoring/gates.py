"""The five gates. Each defence has a name of its own, so that an audit can switch it off."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from arena.core.models import Json
from arena.scoring.deflation import BaseDeflation
from arena.scoring.field import Evidence
from arena.scoring.records import Performance, Record
from arena.scoring.rules import ScoringRules
from arena.stats import Moments, normal_quantile, pass_k
from arena.stats.arrays import Floats
from arena.stats.inference import Resampled
from arena.stats.sharpe import sharpe_z

GATES: Mapping[str, str] = {
    "deflation": "Its edge beats the luckiest of all the trials (DSR ≥ 0.95), over enough bars.",
    "reliability": "It made money, and had an edge with every seed in every part of the period.",
    "significance": "A block bootstrap of its edge gives p < 0.05.",
    "process": "It finished, broke no rule, was not ruined and took real risk, on tradable data.",
    "mandate": "Its drawdown stayed within the cap.",
}

ALPHA = 0.05
MIN_TRIALS = 10
MIN_UNSEEN_TRIALS = 50  # where a search cannot be seen, or the test is repeated
ENDLESS_LOOKS = 10  # testing after every window for ever is worth so many times the trials
MIN_ANNUAL_DEVIATION = 0.02  # or an entry could trade tiny, then scale up to drown a bad start
NEAR_CONSTANT_VOLATILITY = 0.005
MIN_VOLATILITY_BARS = 10  # in play: one bar has no deviation, and a few may be alike by chance
MIN_POSITION = 0.005  # of equity, in all: or cash with a token holding would beat all who lost
MAX_IDLE_SHARE = 0.5
_WIPED_OUT = 1e-12

DeflationT = TypeVar("DeflationT", bound=BaseDeflation)


@dataclass(frozen=True)
class Measures:
    """The statistics of one performance. They are computed in batches, but depend on it alone."""

    edge: Moments
    returns: Moments
    cells: Sequence[Moments]
    total_return: float
    drawdown: float
    resampled: Resampled


def field_trials(entries: int, evidence: Evidence, pooled: bool = False) -> int:
    """Return the N that a whole board shares, from its commitments or entries."""
    unseen = pooled or evidence in ("backtest", "self-reported")
    return max(entries, MIN_UNSEEN_TRIALS if unseen else MIN_TRIALS)


def entry_trials(shared: int, declared: int) -> int:
    """Return an entry's N. Its first trial is the entry itself, which is already counted."""
    return shared + max(declared - 1, 0)


def on_board(deflation: DeflationT, performance: Performance, rules: ScoringRules) -> DeflationT:
    """Deflate as every board does: with copies, the rules' spread, and the deviation's floor."""
    root = math.sqrt(performance.periods_per_year)
    return replace(
        deflation,
        copies=performance.copies,
        spread=rules.trial_spread / root,
        min_deviation=MIN_ANNUAL_DEVIATION / root,
    )


def is_ruined(runs: Floats) -> bool:
    """Say whether any bar lost everything. Later gains would be made on nothing."""
    return bool(runs.min() <= _WIPED_OUT - 1)


def is_near_constant(shape: Moments, periods_per_year: float) -> bool:
    """Say whether a series is too smooth to have been traded: its risk is hidden, or absent."""
    return shape.deviation * math.sqrt(periods_per_year) < NEAR_CONSTANT_VOLATILITY


def cells_passed(cells: Sequence[Moments], cell_psr: float) -> list[bool]:
    """Say of each cell whether its edge has a PSR above `cell_psr`."""
    bar = normal_quantile(cell_psr)
    return [sharpe_z(cell) > bar for cell in cells]


def is_mostly_idle(idle_cells: int, cells: int) -> bool:
    """Say whether too many cells held nothing, as when an entry stops once it is ahead."""
    return idle_cells > MAX_IDLE_SHARE * cells


def apply_gates(
    record: Record,
    performance: Performance,
    measures: Measures,
    deflation: BaseDeflation,
    rules: ScoringRules,
    allow_for_short: bool,
) -> Json:
    """Return `failed_gates`, and the figures besides the deflation's that decided them."""
    cells = len(measures.cells) + performance.idle_cells
    by_cell = cells_passed(measures.cells, rules.cell_psr)
    steady = pass_k(by_cell) and not is_mostly_idle(performance.idle_cells, cells)
    p = measures.resampled.studentised_p_value(measures.edge.sharpe / math.sqrt(performance.copies))
    too_early = allow_for_short and 0 < performance.bars_in_play < MIN_VOLATILITY_BARS
    smooth = not too_early and _too_smooth(performance, measures)
    faults = record.faults | ({"near_constant"} if smooth else set())
    passed = {
        "deflation": deflation.passed,
        "reliability": steady and measures.total_return > 0,
        "significance": p < ALPHA,
        "process": not faults,
        "mandate": measures.drawdown <= rules.max_drawdown + 1e-12,  # at the cap, but for rounding
    }
    return {
        "failed_gates": [gate for gate in GATES if not passed[gate]],
        "faults": sorted(faults),
        "raw_return": measures.total_return,
        "max_drawdown": measures.drawdown,
        "bootstrap_p": p,
        "cells": cells,
        "weak_cells": by_cell.count(False),
        "idle_cells": performance.idle_cells,
    }


def _too_smooth(performance: Performance, measures: Measures) -> bool:
    year = performance.periods_per_year
    # A simulated edge is smooth when an entry follows the market. One handed in may be made up.
    handed_in = performance.market_beta is None
    return is_near_constant(measures.returns, year) or (
        handed_in and all(is_near_constant(cell, year) for cell in measures.cells)
    )
