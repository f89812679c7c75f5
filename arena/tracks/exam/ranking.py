"""Rank models by score, and say which differences are more than the luck of the questions.

Questions are resampled within each dimension. Rounds are averaged first, since asking again adds
no new question. All models share the resamples, so every comparison is paired.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from arena.contest.methods import NEWEST_METHOD
from arena.core.columns import Column
from arena.core.models import Json
from arena.entries.failures import EXPLANATIONS, Failure
from arena.scoring import places
from arena.stats import Bootstrap, ordered_mean, ordered_sum
from arena.stats.arrays import Floats
from arena.stats.draws import derive_seed
from arena.stats.inference import percentile_interval
from arena.stats.multiple import snooping_from_resamples
from arena.tracks.exam.marking import mean
from arena.tracks.exam.results import CaseResult, Mark, by_case, figures, grouped

ALPHA = 0.05
LEAST_COVERAGE = 0.9
COMPARED_BELOW = 20  # each model is compared with this many of the next, so work grows linearly

GATES = {
    "process": "Its run did not fail.",
    "coverage": f"At least {LEAST_COVERAGE:.0%} of its calls got an answer, in every dimension.",
    "floor": "It beats trivial answers by more than luck, allowing for the number of models.",
}
COLUMNS = (
    *places.COLUMNS,
    Column("score", "Score", ".3f", "The mean over dimensions, from 0 to 1."),
    Column("score_low", "Low", ".3f", "The lower end of a 95% interval over questions."),
    Column("score_high", "High", ".3f", "The upper end of that interval."),
    Column("tie_group", "Group", "d", "The questions cannot tell models of one group apart."),
    Column("pass_k", "pass^k", ".0%", "The share of questions fully right in every round."),
    Column("json_compliance", "JSON", ".0%", "How well answers kept to the format asked for."),
    Column("tokens", "Tokens", ",d"),
    Column("cost", "Cost $", ",.4f", "A dash means that no price is known."),
)
FURTHER_COLUMNS = (
    Column("floor_p", "Floor p", ".3f", "The step-down p-value of its lead on trivial answers."),
    Column("pass_rate", "Passed", ".0%", "The share of answers that were fully right."),
    Column("coverage", "Coverage", ".0%", "The share of calls that got an answer."),
    Column("truncated", "Cut off", "d", "Answers that ran out of tokens or time, and scored 0."),
    Column("refused", "Refused", "d", "Answers that were withheld, and scored 0."),
)


@dataclass(frozen=True)
class Ranking:
    rows: list[Json]  # in board order
    comparisons: list[Json]  # each has `better`, `worse`, `gap`, `low`, `high` and `p`


def rank(
    sheets: Mapping[str, Sequence[Mark]],
    floor: str,
    failures: Mapping[str, Collection[Failure]],
    method: int = NEWEST_METHOD,
    interim: bool = False,
) -> Ranking:
    """Judge each model's marks against those of `floor`, which has a mark for every case."""
    results = {name: by_case(marks) for name, marks in sheets.items()}
    grid = _Grid(results[floor])
    scores = {name: grid.spread(results[name]) for name in sheets}
    rows = {name: {"name": name, **figures(sheets[name], results[name])} for name in sheets}
    order = sorted(sheets, key=lambda name: (-(rows[name]["score"] or 0), name))
    models = [name for name in order if name != floor]

    _, shifts = grid.resample([scores[name] for name in order])
    for name, moved in zip(order, shifts, strict=True):
        rows[name] |= _interval(rows[name]["score"], moved)
    margins = grid.test([scores[name] - scores[floor] for name in models])
    for name, margin in zip(models, margins, strict=True):
        rows[name]["floor_p"] = margin["p"]
    for name, row in rows.items():
        row |= _verdict(row, sorted(set(failures.get(name, ()))), name == floor)

    ranked = [rows[name] for name in models if rows[name]["eligible"]]
    comparisons = _compare([row["name"] for row in ranked], scores, grid)
    _number(ranked, comparisons)
    board = ranked + [rows[name] for name in order if not rows[name]["eligible"]]
    if method > 1:
        contenders = {
            name: places.Contender(rows[name]["score"], rows[name]["score"] + moved)
            for name, moved in zip(order, shifts, strict=True)
            if _has_record(rows[name])
        }
        board = places.award(board, contenders, interim)
    return Ranking(board, comparisons)


def explain(row: Json) -> list[str]:
    if row["role"] != "entrant":
        return ["This is the floor: the best that answers which ignore the question can do."]
    if row["failures"]:
        return [EXPLANATIONS[failure] for failure in row["failures"]]
    if "coverage" in row["failed_gates"]:
        return [f"{row['errors']} of its {row['calls']} calls failed, too many to judge it."]
    return [f"It does not beat trivial answers by more than luck (p = {row['floor_p']:.2f})."]


class _Grid:
    """Lays scores out over all cases, NaN where there is none, and resamples them."""

    def __init__(self, cases: Mapping[str, CaseResult]) -> None:
        self._cases = sorted(cases)
        results = [cases[name] for name in self._cases]
        dimensions = grouped(range(len(results)), lambda index: results[index].dimension)
        # Each dimension's units × cases, padded with an index past the last case.
        self._units = {
            name: _padded(list(grouped(indices, lambda i: results[i].unit).values()), len(results))
            for name, indices in sorted(dimensions.items())
        }

    def spread(self, results: Mapping[str, CaseResult]) -> Floats:
        means = [mean(results[c].scores) if c in results else np.nan for c in self._cases]
        return np.array([*means, np.nan])

    def resample(self, series: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Return each series' mean over dimensions, and how far each resample moves that."""
        table = np.array(series)
        means, shifts, present = zip(*(self._within(table, d) for d in self._units), strict=True)
        dimensions = np.maximum(np.count_nonzero(present, axis=0), 1)
        return ordered_sum(means, 0) / dimensions, ordered_sum(shifts, 0) / dimensions[:, None]

    def _within(self, table: Floats, dimension: str) -> tuple[Floats, Floats, Floats]:
        values = table[:, self._units[dimension]]
        counts = np.count_nonzero(~np.isnan(values), axis=2)
        sums = ordered_sum(np.nan_to_num(values))
        cases, units = np.maximum(counts.sum(1), 1), np.count_nonzero(counts, axis=1)
        means = ordered_sum(sums) / cases
        # Each unit's pull on the mean. The root undoes the bootstrap's narrowness in small samples.
        scale = counts.shape[1] / cases * np.sqrt(units / np.maximum(units - 1, 1))
        pulls = (sums - counts * means[:, None]) * scale[:, None]
        pulls -= ordered_mean(pulls)[:, None]
        return means, Bootstrap(block=1, seed=derive_seed(b"", dimension)).means(pulls), units

    def test(self, gaps: Sequence[Floats]) -> list[Json]:
        """Return each gap's mean, interval, and step-down p-value of being 0 or less."""
        if not gaps:
            return []
        means, shifts = self.resample(gaps)
        adjusted = snooping_from_resamples(means, shifts, [1] * len(gaps)).step_down_p
        tests = []
        for gap, centre, moved, p in zip(gaps, means.tolist(), shifts, adjusted, strict=True):
            interval = percentile_interval(centre, centre + moved, 1 - ALPHA)
            p = max(p, self._luck_of_winning_all(gap))
            tests.append({"gap": centre, "low": interval.low, "high": interval.high, "p": p})
        return tests

    def _luck_of_winning_all(self, gap: Floats) -> float:
        """Three wins of three do not vary in any resample, yet luck gives them one time in 8."""
        sums = (ordered_sum(np.nan_to_num(gap[units])) for units in self._units.values())
        return math.ldexp(1, -sum(int(np.count_nonzero(each)) for each in sums))


def _padded(lists: Sequence[list[int]], filler: int) -> NDArray[np.intp]:
    width = max(map(len, lists))
    return np.array([each + [filler] * (width - len(each)) for each in lists])


def _interval(score: float | None, shifts: Floats) -> Json:
    if score is None:
        return {"score_low": None, "score_high": None}
    interval = percentile_interval(score, np.clip(score + shifts, 0, 1), 1 - ALPHA)
    return {"score_low": interval.low, "score_high": interval.high}


def _verdict(row: Json, failures: list[Failure], is_floor: bool) -> Json:
    passed = {
        "process": not failures,
        "coverage": row["coverage"] >= LEAST_COVERAGE and None not in row["dimensions"].values(),
        "floor": not is_floor and row["floor_p"] < ALPHA,
    }
    return {
        "role": "reference" if is_floor else "entrant",
        "rank": None,
        "eligible": all(passed.values()),
        "failed_gates": [gate for gate in GATES if not passed[gate]],
        "failures": failures,
    }


def _compare(names: Sequence[str], scores: Mapping[str, Floats], grid: _Grid) -> list[Json]:
    pairs = [(a, b) for i, a in enumerate(names, 1) for b in names[i : i + COMPARED_BELOW]]
    gaps = [scores[better] - scores[worse] for better, worse in pairs]
    # The order came from the data, so each pair's reverse belongs to the family too.
    tests = grid.test([*gaps, *(-gap for gap in gaps)])
    return [{"better": a, "worse": b, **test} for (a, b), test in zip(pairs, tests, strict=False)]


def _has_record(row: Json) -> bool:
    """A model that failed every run has only the zeros that it was given."""
    return "coverage" not in row["failed_gates"] and bool(row["score"] or not row["failures"])


def _number(ranked: Sequence[Json], comparisons: Sequence[Json]) -> None:
    """Number the rows. A new group starts with the first model that one of this group beats."""
    beaten = {(each["better"], each["worse"]) for each in comparisons if each["p"] < ALPHA}
    groups: list[list[str]] = []
    for rank_, row in enumerate(ranked, 1):
        if not groups or any((member, row["name"]) in beaten for member in groups[-1]):
            groups.append([])
        groups[-1].append(row["name"])
        row |= {"rank": rank_, "tie_group": len(groups), "tied_with_next": False}
    for row, following in pairwise(ranked):
        row["tied_with_next"] = (row["name"], following["name"]) not in beaten
