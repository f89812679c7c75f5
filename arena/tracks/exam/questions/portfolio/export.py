"""Questions as files: JSONL for each split, their statistics, and a paper for the exam."""

import json
from collections import Counter
from collections.abc import Sequence

from arena.core.models import Json
from arena.sim.panel.preparation import splits
from arena.tracks.exam.case_files import case_file
from arena.tracks.exam.cases import Case
from arena.tracks.exam.floor import trivial_answers
from arena.tracks.exam.marking import mean
from arena.tracks.exam.questions.portfolio.sampling import Question, chosen, require_history, sample
from arena.tracks.exam.questions.portfolio.scene import Panel
from arena.tracks.exam.results import grouped

PAPER = "exam.yaml"


def export(
    panel: Panel,
    seed: bytes,
    templates: Sequence[str] = (),
    count: int = 1000,
    exam_count: int = 50,
) -> tuple[Json, dict[str, str]]:
    """Return statistics, and each file's text by name.

    Each template gets up to `count` questions, shared among the splits by their lengths, and up to
    `exam_count` of the test split in the paper.
    """
    templates, total = chosen(templates), len(panel.times)
    require_history(range(total))
    parts, sampled = splits(panel.times), {}
    for split, days in parts.items():
        share = count * days.stop // total - count * days.start // total
        sampled[split] = [q for name in templates for q in sample(panel, name, days, share, seed)]
    paper = [
        q.case() for name in templates for q in sample(panel, name, parts["test"], exam_count, seed)
    ]
    if not paper:
        raise ValueError(
            f"the test split allows no question of {', '.join(templates)}: give more data"
        )
    stats = {
        "questions": sum(map(len, sampled.values())),
        "splits": {split: _counts(questions) for split, questions in sampled.items()},
        "exam": {"questions": len(paper), "constant_answer_scores": _floors(paper)},
    }
    return stats, {
        **{f"{split}.jsonl": _lines(questions, split) for split, questions in sampled.items()},
        PAPER: case_file(paper).decode(),
        "stats.json": json.dumps(stats, indent=2),
    }


def _counts(questions: Sequence[Question]) -> Json:
    return {
        "templates": dict(Counter(question.template for question in questions)),
        "regimes": dict(Counter(question.regime for question in questions)),
    }


def _floors(cases: Sequence[Case]) -> dict[str, float]:
    guesses = trivial_answers(cases)
    return {
        template: mean(case.scorer.mark(guesses[case.id]).score for case in own)
        for template, own in grouped(cases, lambda case: str(case.task)).items()
    }


def _lines(questions: Sequence[Question], split: str) -> str:
    return "".join(json.dumps(question.record(split)) + "\n" for question in questions)
