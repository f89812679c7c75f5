"""Many records through the real scorer, each as one of 50 trials.

No rival moves a verdict, so only the few records that could pass need to be scored in full.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.audit.attack_parts import YEAR
from arena.audit.simulated import score_field
from arena.core.models import Json
from arena.scoring.board import score_records
from arena.scoring.deflation import deflate_each, luck_bar
from arena.scoring.field import Competitor, Field
from arena.scoring.rules import ScoringRules
from arena.scoring.submissions import Submission, SubmittedRun, examine
from arena.stats.arrays import Floats
from arena.stats.growth import max_stake

ENTRIES = 50

Verdicts = NDArray[np.bool_]
"""2 × records: whether each passes every gate, and whether it passes deflation."""


def could_pass(edges: Floats, trials: float = ENTRIES) -> NDArray[np.intp]:
    """Return the rows whose G may reach the bar: ln(1 + y) ≤ y − y²/(2 + 2·the largest y)."""
    totals, squares = edges.sum(1), np.einsum("ij,ij->i", edges, edges)
    worst = np.maximum(-edges.min(1), np.sqrt(squares / edges.shape[1]))
    slack = worst + max_stake(edges.shape[1]) * edges.max(1)
    return np.flatnonzero(
        (totals > 0) & (totals**2 * slack > luck_bar(trials) ** 2 * squares * worst)
    )


def deflation_passed(edges: Floats, trials: int) -> NDArray[np.bool_]:
    """Say of each row whether it passes the one gate that `check` applies."""
    passed, likely = np.zeros(len(edges), dtype=bool), could_pass(edges, trials)
    passed[likely] = [each.passed for each in deflate_each(list(edges[likely]), trials)]
    return passed


def of_handed_in(returns: Floats) -> Verdicts:
    """Judge records × bars as `arena.rank` does."""
    hopeful = np.flatnonzero(deflation_passed(returns, ENTRIES))
    submissions = [Submission(str(index), [SubmittedRun(returns[index])]) for index in hopeful]
    records = [examine(each, ENTRIES, YEAR)[0] for each in submissions]
    return of_rows(score_records(records, ScoringRules(), ENTRIES).rows, len(returns))


def of_outcomes(outcomes: Sequence[pa.Table], pooled: bool = False) -> Verdicts:
    """Judge outcomes of one market as a league's board does, or with `pooled` its standings."""
    entrants = [Competitor(str(n), "entrant", ("w",), {"w": o}) for n, o in enumerate(outcomes)]
    fields = (entrants[first : first + ENTRIES] for first in range(0, len(entrants), ENTRIES))
    rows = (row for each in fields for row in score_field(Field(each, "sealed", ENTRIES, pooled)))
    return of_rows(rows, len(outcomes))


def of_rows(rows: Iterable[Json], records: int) -> Verdicts:
    passed = np.zeros((2, records), dtype=bool)
    for row in rows:
        passed[:, int(row["name"])] = row["eligible"], "deflation" not in row["failed_gates"]
    return passed
