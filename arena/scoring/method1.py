"""Method 1's scorer, kept for the windows that it scored. None of its figures may change.

    V = max(1 − γ3·SR + (γ4 − 1)/4·SR², 1 + SR²/2)
    z = (SR·√m − E(N))/√V

Its rows are ordered by z, and have tie groups in place of places.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from arena.scoring import board, gates
from arena.scoring.deflation import (
    CONFIDENCE,
    MIN_BARS,
    NEVER,
    BaseDeflation,
    min_effective_observations,
)
from arena.scoring.field import Scores
from arena.scoring.records import Record
from arena.scoring.rules import ScoringRules
from arena.stats import normal_quantile
from arena.stats.multiple import ties_from_resamples
from arena.stats.sharpe import sharpe_variance
from arena.stats.summary import moments_of_each


@dataclass(frozen=True)
class SharpeDeflation(BaseDeflation):
    @cached_property
    def variance(self) -> float:
        sharpe, shape = self.sharpe, self.moments
        return max(sharpe_variance(sharpe, shape.skew, shape.kurtosis), 1 + sharpe * sharpe / 2)

    @cached_property
    def z(self) -> float:
        root = math.sqrt(self.effective_observations)
        hurdle = self.luck * max(1.0, self.spread * root)
        return (self.sharpe * root - hurdle) / math.sqrt(self.variance)

    @property
    def bars_needed(self) -> int | None:
        if self.passed:
            return 0
        surplus = self.sharpe - self.spread * self.luck
        if surplus <= 0:
            return None
        margin = normal_quantile(CONFIDENCE) * math.sqrt(self.variance)
        root = max((self.luck + margin) / self.sharpe, margin / surplus)
        effective = max(root * root, min_effective_observations(self.luck))
        more = max(1 + effective / self.bar_worth, MIN_BARS) - self.moments.observations
        return max(1, math.ceil(more)) if more < NEVER else None


def score_records(records: Sequence[Record], rules: ScoringRules, trials: int) -> Scores:
    finished = [(record, record.performance) for record in records if record.performance]
    shapes = moments_of_each([performance.edge for _, performance in finished])
    deflations = {
        record.name: gates.on_board(SharpeDeflation(shape, record.trials), performance, rules)
        for (record, performance), shape in zip(finished, shapes, strict=True)
    }
    judged = board.judge(records, deflations, rules, allow_for_short=False)
    resampled_z = []
    for each in judged:
        deflation = deflations[each.row["name"]]
        scale = math.sqrt(deflation.effective_observations / deflation.variance)
        resampled_z.append(deflation.z + each.errors * scale)
    groups = dict(
        zip((j.row["name"] for j in judged), ties_from_resamples(resampled_z), strict=True)
    )
    scores = board.ranked(records, judged, rules, trials)
    rows = [row | {"tie_group": groups.get(row["name"])} for row in scores.rows]
    return Scores(rows, scores.summary)
