"""The runs in a journal, and the trials that they amount to."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from arena.checking.results import Measured
from arena.journal.events import Record, Run, TrialsDeclared
from arena.journal.records import Blobs
from arena.journal.store import Store, Stored
from arena.scoring.deflation import MAX_TRIALS, MIN_BARS, luck_bar, min_effective_observations
from arena.scoring.series import Series, trials_in
from arena.stats import expected_max_sharpe


@dataclass(frozen=True)
class Finished:
    number: int  # from 1, among all runs
    run: Run
    record: Record
    stored: Stored

    @property
    def annual_sharpe(self) -> float | None:
        sharpe, year = self.record.sharpe, self.record.periods_per_year
        return sharpe * math.sqrt(year) if sharpe is not None and year else None


class Runs:
    """The journal as it is now."""

    def __init__(self, store: Store) -> None:
        self.all = store.all(Run)
        self.earlier = sum(each.trials for each, _ in store.all(TrialsDeclared))
        self.finished = [
            Finished(number, run, run.record, stored)
            for number, (run, stored) in enumerate(self.all, 1)
            if run.record
        ]
        self._blobs = Blobs()

    @cached_property
    def distinct(self) -> list[Finished]:
        """The first run of each edge, whatever its name, parameters or code."""
        firsts: dict[tuple[str | None, str], Finished] = {}
        for each in self.finished:
            firsts.setdefault((each.record.times, each.record.edge), each)
        return list(firsts.values())

    def trials(self, first: int | None = None) -> int:
        """Return the effective trials of all distinct runs, or of the `first` so many."""
        return min(self.earlier + trials_in(self._edges[:first]), MAX_TRIALS)

    def measured(self, one: Finished) -> Measured:
        return self._blobs.measured(one.run.name, one.record, one.stored.log)

    @cached_property
    def _edges(self) -> list[Series]:
        return [
            self._blobs.series(each.run.name, each.record.edge, each.record, each.stored.log)
            for each in self.distinct
        ]


def standing(trials: int) -> Callable[[Finished], tuple[float, ...]]:
    """Order runs as a check orders a sweep, but with brief tries and generated markets last."""
    bar = luck_bar(max(trials, 1))
    least = min_effective_observations(expected_max_sharpe(1.0, max(trials, 1)))

    def key(each: Finished) -> tuple[float, ...]:
        record = each.record
        passes = record.t >= bar and record.effective_bars >= least
        return not each.run.generated, record.bars >= MIN_BARS, passes, record.t

    return key
