"""Entries in made-up shocks. These are no trials, and rank and certify nobody."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from arena.api.backtest import Backtest, Entrants, contest_seed
from arena.api.inputs import RulesLike
from arena.api.running import plan
from arena.contest.boards import Board
from arena.contest.workers import Workers
from arena.core.models import Json, unknown
from arena.sim.market import Market
from arena.sim.stress import SCENARIOS, shocked
from arena.tracks.bars.material import scored_bars

_SHORT: Json = {"synthetic": {"symbols": 6, "bars": 180}, "warmup": 20, "mask": True}


def plan_stress(entrants: Entrants, data: str, rules: RulesLike | None, **more: Any) -> Backtest:
    """Unless rules say otherwise, a generated market is short enough for one shock to show."""
    short = _SHORT if data == "synthetic" and not rules else {}
    return plan(entrants, data, rules=rules, **more, **short)


def stress(
    backtest: Backtest, entrants: Entrants, scenarios: Sequence[str], workers: Workers
) -> dict[str, Board]:
    """Return a board for each scenario, or for all, laid over the scored bars of one market."""
    scenarios = scenarios or list(SCENARIOS)
    for scenario in scenarios:
        if scenario not in SCENARIOS:
            raise ValueError(unknown("scenario", scenario, list(SCENARIOS)))
    if entrants.address and len(scenarios) > 1:
        raise ValueError(
            "a server could remember one scenario's prices in the next: name one with --scenario"
        )
    market = Market.from_table(backtest.dataset.table)
    bars, boards = scored_bars(market, backtest.rules), {}
    for scenario in scenarios:
        table = shocked(market, scenario, bars, contest_seed(backtest.seed)).to_table()
        dataset = replace(backtest.dataset, table=table)
        boards[scenario] = replace(backtest, dataset=dataset).run(entrants, workers)
    return boards


def stress_rows(boards: Mapping[str, Board]) -> list[Json]:
    """Return how each entrant and reference fared."""
    rows = [
        {
            "name": row["name"],
            "role": row["role"],
            "scenario": scenario,
            "raw_return": row["raw_return"],
            "max_drawdown": row["max_drawdown"],
            "within_mandate": row["max_drawdown"] is not None
            and "mandate" not in row["failed_gates"],
            "faults": row["faults"],
        }
        for scenario, board in boards.items()
        for row in board.rows
        if row["role"] != "luck"
    ]
    return sorted(rows, key=lambda row: (row["role"] != "entrant", row["name"]))
