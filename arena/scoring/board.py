"""From records to signed rows: measure, judge, order, then compare the field.

Only ranks, places and the field tests depend on an entry's rivals. No verdict does.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from arena.core.models import Json
from arena.scoring import gates, places
from arena.scoring.deflation import (
    INTERVAL_LEVEL,
    BaseDeflation,
    deflate_each,
    min_bars,
    min_effective_observations,
)
from arena.scoring.field import Scores
from arena.scoring.records import Performance, Record
from arena.scoring.rules import ScoringRules
from arena.stats import Bootstrap, Moments
from arena.stats.arrays import Floats, map_rows
from arena.stats.inference import RESAMPLED_CELLS, percentile_interval, resample, widening
from arena.stats.multiple import snooping_from_resamples
from arena.stats.risk import drawdowns_of_rows, equity_of_rows
from arena.stats.summary import moments_of_each

MIN_RESAMPLED_BARS = 10  # on fewer, the bootstrap cannot say how sure a place is

_SETBACK = 1e6  # more than any Sharpe ratio
_FIELD_TESTS = ("reality_check_p", "spa_p", "spa_consistent_p")
_FIGURES = (
    *("score", "z", "dsr", "annual_sharpe", "annual_sharpe_low", "annual_sharpe_high"),
    *("observations", "effective_observations", "min_effective_observations", "bars_needed"),
    *("periods_per_year", "copies", "market_beta", "raw_return", "max_drawdown", "bootstrap_p"),
    *("cells", "weak_cells", "idle_cells", "step_down_p", "step_down_significant"),
    *_FIELD_TESTS,
)


@dataclass(frozen=True)
class Judged:
    """A row, and what the comparisons with its rivals need."""

    row: Json
    mean: float
    shifts: Floats
    errors: Floats  # how far each resample moves its Sharpe ratio, per bar


def score_records(
    records: Sequence[Record],
    rules: ScoringRules,
    trials: int,
    *,
    looks: int = 1,
    interim: bool = False,
) -> Scores:
    """Judge, rank and place a field.

    `trials` is the N that its entries share, and `looks` multiplies every N where the same
    records will be tested again.
    """
    finished = [(record, record.performance) for record in records if record.performance]
    measured = deflate_each([performance.edge for _, performance in finished])
    deflations = {
        record.name: gates.on_board(
            replace(each, trials=record.trials * looks, market=performance.market),
            performance,
            rules,
        )
        for (record, performance), each in zip(finished, measured, strict=True)
    }
    judged = judge(records, deflations, rules)
    scores = ranked(records, judged, rules, trials)
    longest = max((each.row["observations"] for each in judged), default=0)
    incomplete = {record.name for record, _ in finished if record.incomplete}
    traded = {record.name for record, own in finished if own.traded}
    contenders = {
        each.row["name"]: _contender(
            each, deflations[each.row["name"]], longest, each.row["name"] in incomplete
        )
        for each in judged
        if each.row["name"] in traded and "mandate" not in each.row["failed_gates"]
    }
    rows = [row | {"looks": looks, "incomplete": row["name"] in incomplete} for row in scores.rows]
    rows = places.award(rows, contenders, interim)
    facts = {
        "eligible": sum(row["eligible"] for row in rows),
        "looks": looks,
        "bars": longest,
        "min_bars": min_bars(trials * looks),
    }
    return Scores(rows, scores.summary | facts)


def judge(
    records: Sequence[Record],
    deflations: Mapping[str, BaseDeflation],
    rules: ScoringRules,
    allow_for_short: bool = True,
) -> list[Judged]:
    """Put each record that has results through the gates, and order them by verdict and z.

    `allow_for_short` makes up for the variance that the resamples of a short series lack, and
    calls no record near constant on its first few bars.
    """
    finished = [(record, record.performance) for record in records if record.performance]
    shapes = [deflations[record.name].moments for record, _ in finished]
    measured = _measure([performance for _, performance in finished], shapes, rules)
    judged = [
        _judge(record, performance, measures, deflations[record.name], rules, allow_for_short)
        for (record, performance), measures in zip(finished, measured, strict=True)
    ]
    return sorted(
        judged, key=lambda each: (not each.row["eligible"], -each.row["z"], each.row["name"])
    )


def ranked(
    records: Sequence[Record], judged: Sequence[Judged], rules: ScoringRules, trials: int
) -> Scores:
    """Number the certified, test the whole field, and add the entries with no results."""
    field_tests = _compare(judged) if judged else dict.fromkeys(_FIELD_TESTS)
    unfinished = [_blank_row(record, rules) for record in records if not record.performance]
    rows = [each.row for each in judged] + sorted(unfinished, key=lambda row: row["name"])
    for rank, row in enumerate(rows, 1):
        row.update(field_tests, rank=rank if row["eligible"] else None)
    summary = {
        "entries": sum(row["role"] == "entrant" for row in rows),
        "eligible": sum(row["eligible"] for row in rows),
        "trials": trials,
    }
    return Scores(rows, summary | field_tests)


def _contender(
    judged: Judged, deflation: BaseDeflation, longest: int, incomplete: bool
) -> places.Contender:
    """Place by the edge's Sharpe ratio, as if a shorter record had sat in cash for the rest.

    Otherwise whoever joined last, with the noisiest ratio, would most often win. An incomplete
    record comes after all others, or an entry could crash to wipe out each window that it lost.
    """
    shape = deflation.moments
    share = math.sqrt(shape.observations / longest)
    # One bar has no deviation, and nor have two once a beta is fitted to them.
    unmeasured = shape.observations <= 2 and not shape.deviation
    sharpe = shape.mean / deflation.min_deviation if unmeasured else deflation.sharpe
    score = sharpe * share - _SETBACK * incomplete
    enough = longest >= MIN_RESAMPLED_BARS
    return places.Contender(score, score + judged.errors * share if enough else None)


def _measure(
    performances: Sequence[Performance], shapes: Sequence[Moments], rules: ScoringRules
) -> Iterator[gates.Measures]:
    edges = [each.edge for each in performances]
    returns = [each.returns for each in performances]
    cells = iter(moments_of_each([cell for each in performances for cell in each.cells]))
    bootstrap = partial(resample, bootstrap=Bootstrap(rules.resamples))
    return map(
        gates.Measures,
        shapes,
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
    record: Record,
    performance: Performance,
    measures: gates.Measures,
    deflation: BaseDeflation,
    rules: ScoringRules,
    allow_for_short: bool,
) -> Judged:
    edge, year, copies = measures.edge, performance.periods_per_year, performance.copies
    verdict = gates.apply_gates(record, performance, measures, deflation, rules, allow_for_short)
    mean = edge.mean if edge.deviation else 0.0  # a constant series shows nothing
    sharpes = measures.resampled.sharpes(mean, deflation.min_deviation)
    errors = (sharpes - deflation.sharpe) * math.sqrt(copies)
    if allow_for_short:
        errors *= widening(edge.observations)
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
    row = _blank_row(record, rules) | verdict | figures
    return Judged(row, mean / math.sqrt(copies), measures.resampled.shifts, errors)


def _compare(judged: Sequence[Judged]) -> Json:
    """Add each row's step-down test, and return the tests of the whole field."""
    tests = snooping_from_resamples(
        np.array([each.mean for each in judged]),
        np.array([each.shifts for each in judged]),
        [each.row["observations"] for each in judged],
        gates.ALPHA,
    )
    for each, p, significant in zip(judged, tests.step_down_p, tests.step_down, strict=True):
        each.row.update(step_down_p=p, step_down_significant=significant)
    return {name: getattr(tests, name) for name in _FIELD_TESTS}
