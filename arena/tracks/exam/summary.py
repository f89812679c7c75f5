"""A run's results as one JSON document."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter

from arena.core.models import Json
from arena.llm.replies import Reply, Usage
from arena.tracks.exam.cases import Case
from arena.tracks.exam.exams import Exam, Slot
from arena.tracks.exam.floor import FLOOR, trivial_answers
from arena.tracks.exam.marking import mean
from arena.tracks.exam.ranking import explain, rank
from arena.tracks.exam.results import Mark, by_case, grouped, mark, pass_rate

# Scores are broken down by whichever of these keys the cases' metadata has.
BREAKDOWNS = ("task", "with_definition", "data_length", "template", "regime", "market_regime")


def summarise(exam: Exam, replies: Iterable[tuple[Slot, Reply | None]]) -> Json:
    """Return `rows`, `comparisons`, `breakdown`, `errors`, `cases` and `calls`.

    A reply of None is a call that was never made, which counts as an error.
    """
    unmade = Reply(status="error", error="the run stopped before this call", usage=Usage())
    sheets: dict[str, list[Mark]] = {name: [] for name in exam.models}
    errors: Counter[tuple[str, str]] = Counter()
    calls = []
    for slot, saved in replies:
        reply = saved or unmade
        usage = reply.usage
        result = mark(slot.case, slot.round, reply.status, reply.text, usage.tokens, usage.cost)
        sheets[slot.model].append(result)
        calls.append({"model": slot.model, **result._asdict(), "latency": reply.latency})
        if reply.error:
            errors[slot.model, reply.error] += 1
    guesses = trivial_answers(exam.cases)
    floor = [mark(case, 1, "ok", guesses[case.id]) for case in exam.cases]
    ranking = rank({**sheets, FLOOR: floor}, FLOOR, {})
    return {
        "origin": exam.origin,
        "rounds": exam.rounds,
        "rows": [
            row | {"reasons": [] if row["eligible"] else explain(row)} for row in ranking.rows
        ],
        "comparisons": ranking.comparisons,
        "breakdown": _breakdown(exam.cases, {**sheets, FLOOR: floor}),
        "errors": [{"model": m, "error": e, "calls": n} for (m, e), n in errors.most_common()],
        "cases": [row for name, marks in sheets.items() for row in _case_rows(name, marks)],
        "calls": calls,
    }


def _case_rows(model: str, marks: Sequence[Mark]) -> Iterator[Json]:
    for case, rounds in grouped(marks, lambda each: each.case).items():
        scores = [each.score for each in rounds if each.score is not None]
        yield {
            "model": model,
            "case": case,
            "scores": [each.score for each in rounds],
            "mean": mean(scores) if scores else None,
            "best": max(scores, default=None),
            "pass_rate": pass_rate(scores) if scores else None,
        }


def _breakdown(cases: Sequence[Case], sheets: Mapping[str, Sequence[Mark]]) -> Json:
    """Return mean scores by metadata key, then by its value, then by model."""
    means = {
        name: {case: mean(result.scores) for case, result in by_case(marks).items()}
        for name, marks in sheets.items()
    }
    tables: Json = {}
    for key in BREAKDOWNS:
        having = [(str(case.metadata[key]), case.id) for case in cases if key in case.metadata]
        for value, group in grouped(having, itemgetter(0)).items():
            scores = ([own[case] for _, case in group if case in own] for own in means.values())
            averages = (mean(each) if each else None for each in scores)
            tables.setdefault(key, {})[value] = dict(zip(means, averages, strict=True))
    if tables.get("task") == tables.get("template"):  # as where all questions are on portfolios
        tables.pop("task", None)
    return tables
