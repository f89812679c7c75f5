"""One model's marks, and the plain figures that follow from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import fsum
from typing import NamedTuple, TypeVar

from arena.core.models import Json
from arena.llm.replies import Status
from arena.tracks.exam.cases import Case
from arena.tracks.exam.marking import mean

T = TypeVar("T")
K = TypeVar("K")


class Mark(NamedTuple):
    """The result of one call. One that failed has no score, and is left out of every mean."""

    case: str
    dimension: str
    unit: str  # cases of one unit are resampled together
    round: int
    status: Status
    score: float | None
    json_compliance: float | None = None
    tokens: int = 0
    cost: float | None = 0.0


def mark(
    case: Case, round_: int, status: Status, text: str, tokens: int = 0, cost: float | None = 0.0
) -> Mark:
    grade = case.grade(text, status)
    labels = (case.id, case.dimension, case.unit, round_, status)
    return Mark(*labels, grade.score, grade.json_compliance, tokens, cost)


class CaseResult(NamedTuple):
    dimension: str
    unit: str
    scores: list[float]  # of the rounds that were answered


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def by_case(marks: Iterable[Mark]) -> dict[str, CaseResult]:
    results: dict[str, CaseResult] = {}
    for each in marks:
        if each.score is not None:
            if each.case not in results:
                results[each.case] = CaseResult(each.dimension, each.unit, [])
            results[each.case].scores.append(each.score)
    return results


def pass_rate(scores: Sequence[float]) -> float:
    return scores.count(1) / len(scores)


def by_dimension(
    results: Mapping[str, CaseResult], figure: Callable[[Sequence[float]], float] = mean
) -> dict[str, float]:
    """Return each dimension's mean of a figure that is worked out over a case's rounds."""
    groups = grouped(results.values(), lambda result: result.dimension)
    return {name: mean(figure(each.scores) for each in groups[name]) for name in sorted(groups)}


def figures(marks: Sequence[Mark], results: Mapping[str, CaseResult]) -> Json:
    """Return a row's figures. Dimensions weigh equally, however many cases each has."""

    def overall(figure: Callable[[Sequence[float]], float]) -> float | None:
        return mean(by_dimension(results, figure).values()) if results else None

    statuses = [each.status for each in marks]
    formats = [each.json_compliance for each in marks if each.json_compliance is not None]
    costs = [each.cost for each in marks if each.cost is not None]
    return {
        "score": overall(mean),
        "dimensions": dict.fromkeys(sorted({m.dimension for m in marks})) | by_dimension(results),
        "pass_rate": overall(pass_rate),
        "pass_k": overall(lambda scores: min(scores) == 1),
        "json_compliance": mean(formats) if formats else None,
        "calls": len(marks),
        "coverage": 1 - statuses.count("error") / len(marks) if marks else 0.0,
        "errors": statuses.count("error"),
        "truncated": statuses.count("truncated"),
        "refused": statuses.count("refused"),
        "tokens": sum(each.tokens for each in marks),
        "cost": round(fsum(costs), 10) if len(costs) == len(marks) else None,
    }
