"""From records to signed rows: measure, judge, order, then compare the field.

Only `rank`, `tie_group` and the field tests depend on an entry's rivals, and they decide nothing.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from arena.core.models import Json
from arena.scoring import gates
from arena.scoring.deflation import INTERVAL_LEVEL, min_effective_observations
from arena.scoring.field import Scores
from arena.scoring.records import Performance, Record
from arena.scoring.rules import ScoringRules
from arena.stats import Bootstrap
from arena.stats.arrays import Floats, map_rows
from arena.stats.inference import RESAMPLED_CELLS, percentile_interval, resample
from arena.stats.multiple import snooping_from_resamples, ties_from_resamples
from arena.stats.risk import drawdowns_of_rows, equity_of_rows
from arena.stats.summary import moments_of_each

_FIELD_TESTS = ("reality_check_p", "spa_p", "spa_consistent_p")
_FIGURES = (
    *("score", "z", "dsr", "annual_sharpe", "annual_sharpe_low", "annual_sharpe_high"),
    *("observations", "effective_observations", "min_effective_observations", "bars_needed"),
    *("periods_per_year", "copies", "market_beta", "raw_return", "max_drawdown", "bootstrap_p"),
    *("cells", "weak_cells", "idle_cells", "tie_group", "step_down_p", "step_down_significant"),
    *_FIELD_TESTS,
)


@dataclass(frozen=True)
class _Judged:
    """A row, and what the comparisons with its rivals need."""

    row: Json
    mean: float
    shifts: Floats
    resampled_z: Floats


def score_records(records: Sequence[Record], rules: ScoringRules, trials: int) -> Scores:
    """Judge and order a field. `trials` is the N that its entries share."""
    finished = [(record, record.performance) for record in records if record.performance]
    measured = _measure([performance for _, performance in finished], rules)
    judged = [_judge(*pair, each, rules) for pair, each in zip(finished, measured, strict=True)]
    judged.sort(key=lambda each: (not each.row["eligible"], -each.row["z"], each.row["name"]))
    field_tests = _compare(judged) if judged else dict.fromkeys(_FIELD_TESTS)
    unfinished = [_blank_row(record, rules) for record in records if not record.performance]
    rows = [each.row for each in judged] + sorted(unfinished, key=lambda row: row["name"])
    for place, row in enumerate(rows, 1):
        row.update(field_tests, rank=place if row["eligible"] else None)
    summary = {
        "entries": sum(row["role"] == "entrant" for row in rows),
        "eligible": sum(row["eligible"] for row in rows),
        "trials": trials,
    }
    return Scores(rows, summary | field_tests)


def _measure(performances: Sequence[Performance], rules: ScoringRules) -> Iterator[gates.Measures]:
    edges = [each.edge for each in performances]
    returns = [each.returns for each in performances]
    cells = iter(moments_of_each([cell for each in performances for cell in each.cells]))
    bootstrap = partial(resample, bootstrap=Bootstrap(rules.resamples))
    return map(
        gates.Measures,
        moments_of_each(edges),
        moments_of_each(returns),
        [list(islice(cells, len(each.cells))) for each in performances],
        map_rows(lambda rows: (equity_of_rows(rows)[:, -1] - 1).tolist(), returns),
        map_rows(lambda rows: drawdowns_of_rows(rows).max(1).tolist(), returns),
        map_rows(bootstrap, edges, RESAMPLED_CELLS),
    )


def _blank_row(record: Record, rules: ScoringRules) -> Json:
    """Return the row of an entry with no results."""
    return {
        "name": record.name,
        "role": record.role,
        "rank": None,
        "eligible": False,
        "failed_gates": ["process"],
        "faults": sorted(record.faults) or ["no_results"],
        "trials": record.trials,
        "drawdown_cap": rules.max_drawdown,
        "cell_psr": rules.cell_psr,
        **dict.fromkeys(_FIGURES),
    }


def _judge(
    record: Record, performance: Performance, measures: gates.Measures, rules: ScoringRules
) -> _Judged:
    edge, year, copies = measures.edge, performance.periods_per_year, performance.copies
    deflation = gates.board_deflation(edge, record.trials, year, rules, copies)
    verdict = gates.apply_gates(record, performance, measures, deflation, rules)
    mean = edge.mean if edge.deviation else 0.0  # a constant series shows nothing
    sharpes = measures.resampled.sharpes(mean, deflation.min_deviation)
    errors = (sharpes - deflation.sharpe) * math.sqrt(copies)
    interval = percentile_interval(deflation.sharpe, deflation.sharpe + errors, INTERVAL_LEVEL)
    figures = {
        "eligible": not verdict["failed_gates"],
        "score": deflation.z,
        "z": deflation.z,
        "dsr": deflation.dsr,
        "annual_sharpe": interval.estimate * math.sqrt(year),
        "annual_sharpe_low": interval.low * math.sqrt(year),
        "annual_sharpe_high": interval.high * math.sqrt(year),
        "observations": edge.observations,
        "effective_observations": deflation.effective_observations,
        "min_effective_observations": min_effective_observations(deflation.luck),
        "bars_needed": deflation.bars_needed,
        "periods_per_year": year,
        "copies": copies,
        "market_beta": performance.market_beta,
    }
    return _Judged(
        _blank_row(record, rules) | verdict | figures,
        mean / math.sqrt(copies),
        measures.resampled.shifts,
        deflation.z + errors * math.sqrt(deflation.effective_observations / deflation.variance),
    )


def _compare(judged: Sequence[_Judged]) -> Json:
    """Add each row's tie group and step-down test, and return the tests of the whole field."""
    tests = snooping_from_resamples(
        np.array([each.mean for each in judged]),
        np.array([each.shifts for each in judged]),
        [each.row["observations"] for each in judged],
        gates.ALPHA,
    )
    groups = ties_from_resamples([each.resampled_z for each in judged])
    for each, group, p, significant in zip(
        judged, groups, tests.step_down_p, tests.step_down, strict=True
    ):
        each.row.update(tie_group=group, step_down_p=p, step_down_significant=significant)
    return {name: getattr(tests, name) for name in _FIELD_TESTS}
