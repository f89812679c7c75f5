"""What can be scored with no work. A model is ranked only if it does better."""

from collections import defaultdict
from collections.abc import Sequence

from arena.tracks.exam.cases import Case
from arena.tracks.exam.results import grouped

FLOOR = "trivial answers"


def trivial_answers(cases: Sequence[Case]) -> dict[str, str]:
    """Return an answer to each case, by id.

    Cases of one dimension, scorer and task all get the same guess: whichever, with hindsight,
    scores best on them.
    """
    answers: dict[str, str] = {}
    for group in grouped(cases, lambda c: (c.dimension, c.scoring_method, str(c.task))).values():
        guesses = {case.id: {**case.scorer.guesses(), **case.guesses} for case in group}
        totals: dict[str, float] = defaultdict(float)
        for case in group:
            for name, guess in guesses[case.id].items():
                totals[name] += case.scorer.mark(guess).score
        best = max(totals, key=totals.__getitem__, default="")
        answers |= {case.id: guesses[case.id].get(best, "") for case in group}
    return answers
