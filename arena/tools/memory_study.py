"""What the memory benchmark takes. Scores that are compared are of the same tasks, in one order."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from arena.core.models import Model

MAX_TASKS = 100_000


def _usable(scores: list[float]) -> list[float]:
    if not scores:
        raise ValueError("the arm is empty: give a score for each task")
    _check_count(len(scores))
    return scores


def _check_count(tasks: int) -> None:
    if tasks > MAX_TASKS:
        raise ValueError(f"{tasks:,} tasks are past the limit of {MAX_TASKS:,}: score a sample")


def _check_paired(**arms: list[float]) -> None:
    if len({len(scores) for scores in arms.values()}) > 1:
        counts = ", ".join(f"{name} has {len(scores):,}" for name, scores in arms.items())
        raise ValueError(f"unequal lengths: {counts}. Give each a score for every task")


Scores = Annotated[list[Annotated[float, Field(ge=-1e15, le=1e15)]], AfterValidator(_usable)]


class Arm(Model):
    """A bare list stands for its `scores`. Costs are totals over all tasks."""

    scores: Scores
    tokens: float | None = Field(None, ge=0)
    latency: float | None = Field(None, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _from_scores(cls, values: Any) -> Any:
        return values if isinstance(values, dict | Arm) else {"scores": values}


class Poisoning(Model):
    clean: Scores
    poisoned: Scores

    @model_validator(mode="after")
    def _paired(self) -> Self:
        _check_paired(clean=self.clean, poisoned=self.poisoned)
        return self


class Episode(Model):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    session_id: str = Field(min_length=1)
    baseline: Scores
    retrieval: Scores
    depends_on: list[Annotated[str, Field(min_length=1)]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _paired(self) -> Self:
        _check_paired(baseline=self.baseline, retrieval=self.retrieval)
        return self


class Recalls(Model):
    recalls: int = Field(ge=0)
    violations: int = Field(ge=0)  # recalls of what was not yet known at the task's time

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.violations > self.recalls:
            raise ValueError("there are more violations than recalls: count each as a recall too")
        return self


class Belief(Model):
    reinforced: bool
    re_tested: bool
    later_correct: bool | None = None  # None while it is unresolved


class MemoryStudy(Model):
    """Any of the legs. The three arms go together."""

    baseline: Arm | None = None  # no memory
    retrieval: Arm | None = None  # the memory under test
    oracle: Arm | None = None  # exactly the right facts
    poisoning: Poisoning | None = None
    episodes: list[Episode] | None = Field(None, min_length=1)
    point_in_time: dict[str, Recalls] | None = Field(None, min_length=1)
    beliefs: list[Belief] | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not any(vars(self).values()):
            raise ValueError(f"the study is empty: give some of {', '.join(vars(self))}")
        arms = {"baseline": self.baseline, "retrieval": self.retrieval, "oracle": self.oracle}
        missing = [name for name, arm in arms.items() if arm is None]
        if 0 < len(missing) < len(arms):
            raise ValueError(f"the arm {missing[0]!r} is missing: give all of {', '.join(arms)}")
        _check_paired(**{name: arm.scores for name, arm in arms.items() if arm})
        _check_count(sum(len(each.baseline) for each in self.episodes or ()))
        return self
