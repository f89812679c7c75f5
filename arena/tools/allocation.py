"""Are a sequence of target weights allowed, and how much trading do they take?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from pydantic import ConfigDict

from arena.core.models import Json, Model
from arena.core.user_files import Source, is_json, read_json
from arena.sim.reading import DEFAULTS, ReadOptions, Table, read_table, series
from arena.stats.arrays import LARGEST, Floats
from arena.tools import columns

MAX_CELLS = 50_000_000  # steps × the most weights in one
LISTED_VIOLATIONS = 1000
_SLACK = 1e-9
_SHAPE = '{"steps": [{"weights": [0.5, 0.5]}]}'


@dataclass(frozen=True)
class AllocationScore:
    valid: bool
    steps: int
    total_turnover: float
    mean_turnover: float
    invalid_steps: int
    weight_violations: list[Json]  # the first `LISTED_VIOLATIONS`; `step` and `index` count from 0


class _Step(Model):
    model_config = ConfigDict(allow_inf_nan=True)
    weights: list[float | None]


class _Steps(Model):
    steps: list[_Step]


def score_allocation(
    steps: Sequence[Sequence[float]] | Floats, allow_shorts: bool = False, max_gross: float = 1.0
) -> AllocationScore:
    """Turnover is Σ|change in weight|, from no holdings. A shorter step ends in zeros."""
    if not 0 < max_gross < math.inf:
        raise ValueError(f"max_gross must be above 0, such as 1, not {max_gross}")
    weights = _padded(steps)
    finite = np.abs(weights) <= LARGEST
    held = np.where(finite, weights, 0)
    gross = np.abs(held).sum(1)
    faulty = ~finite | ((held < 0) & (not allow_shorts))
    excessive = gross > max_gross + _SLACK
    invalid = np.flatnonzero(faulty.any(1) | excessive).tolist()

    def violations(step: int) -> Iterator[Json]:
        for index in np.flatnonzero(faulty[step]).tolist():
            kind = "negative_weight" if finite[step, index] else "non_finite_weight"
            weight = float(weights[step, index]) if finite[step, index] else None
            yield {"violation": kind, "step": step, "index": index, "weight": weight}
        if excessive[step]:
            facts = {"step": step, "gross": float(gross[step]), "cap": max_gross}
            yield {"violation": "gross_exposure_exceeded", **facts}

    listed = list(
        islice((each for step in invalid for each in violations(step)), LISTED_VIOLATIONS)
    )
    turnover = float(np.abs(np.diff(held, axis=0, prepend=0)).sum())
    return AllocationScore(
        not invalid, len(held), turnover, turnover / len(held), len(invalid), listed
    )


def score_allocation_file(
    source: Source,
    allow_shorts: bool = False,
    max_gross: float = 1.0,
    options: ReadOptions = DEFAULTS,
) -> AllocationScore:
    """Read JSON steps, or a table with a column for each asset or a row for each holding."""
    if not is_json(source):
        return score_allocation(_weights_in(read_table(source, options)), allow_shorts, max_gross)
    steps = _Steps.parse(read_json(source, _SHAPE), str(source)).steps
    weights = [[math.nan if each is None else each for each in step.weights] for step in steps]
    return score_allocation(weights, allow_shorts, max_gross)


def _padded(steps: Sequence[Sequence[float]] | Floats) -> Floats:
    assets = max(map(len, steps), default=0)
    if not assets:
        raise ValueError("there are no weights to score: give at least one step with one")
    weights = _zeros(len(steps), assets)
    for row, step in zip(weights, steps, strict=True):
        row[: len(step)] = step
    return weights


def _zeros(steps: int, assets: int) -> Floats:
    if steps * assets > MAX_CELLS:
        raise ValueError(
            f"{steps:,} steps of {assets:,} assets are past the limit of {MAX_CELLS:,} weights: "
            "score them in parts"
        )
    return np.zeros((steps, assets))


def _weights_in(table: Table) -> Floats:
    line, weight = series.timeline(table), table.find("weight", "weights", "target weight")
    label = series.label_column(table, line, "asset") if line and weight else None
    if line is None or weight is None or label is None:
        if weight and any(map(table.is_text, columns.value_columns(table))):
            raise ValueError(f"{table.name} lists holdings with no dates: add a column of dates")
        return np.column_stack([each.values for each in columns.plain_series(table)])
    values, times = columns.filled(table, weight), line.stamps.of_bars()
    names, asset = series.labels(table, label, line)
    rows = series.in_order(table, line, times, asset, [values])
    dates, step = np.unique(times, return_inverse=True)
    weights = _zeros(len(dates), len(names))
    weights[step[rows], asset[rows]] = values[rows]
    return weights
