"""A question with its key, and how an answer to it is marked."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pydantic import Field, JsonValue, model_validator

from arena.core.models import unknown
from arena.llm.reading import visible
from arena.llm.replies import Prompt, Status
from arena.tracks.exam import portfolio_scorers, scorers, signals  # noqa: F401 (to register them)
from arena.tracks.exam.json_checks import JsonSpec
from arena.tracks.exam.marking import SCORERS, Marks, Scorer
from arena.tracks.exam.yaml_files import Section

GENERAL = "general"  # the dimension of a case that has none


@dataclass(frozen=True)
class Grade:
    """A call that failed has no score, and a case with no `json_spec` has no compliance."""

    score: float | None
    json_compliance: float | None = None
    checks: Mapping[str, bool | float] | None = None


class Case(Section):
    id: str = Field(min_length=1)
    dimension: str = Field(GENERAL, min_length=1)
    prompt: str = Field(min_length=1)
    system_prompt: str | None = None
    expected: JsonValue
    scoring_method: str
    scoring_params: dict[str, JsonValue] = Field(default_factory=dict)
    json_spec: JsonSpec | None = None
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    guesses: dict[str, str] = Field(default_factory=dict)  # trivial answers, beside the scorer's

    @model_validator(mode="after")
    def _key_suits_scorer(self) -> Self:
        _ = self.scorer
        return self

    @cached_property
    def scorer(self) -> Scorer:
        if self.scoring_method not in SCORERS:
            raise ValueError(unknown("scoring_method", self.scoring_method, list(SCORERS)))
        key = {**self.scoring_params, "expected": self.expected}
        return SCORERS[self.scoring_method].parse(key, self.scoring_method)

    @property
    def question(self) -> Prompt:
        return Prompt(self.prompt, self.system_prompt)

    @property
    def task(self) -> JsonValue:
        return self.metadata.get("task", self.metadata.get("indicator"))

    @property
    def unit(self) -> str:
        """Cases that word one task on one stretch of data differently are one observation."""
        if self.task and "data_segment" in self.metadata:
            return f"{self.task} {self.metadata['data_segment']}"
        return self.id

    def grade(self, response: str, status: Status = "ok") -> Grade:
        """Mark a response. One that was cut off or refused scores 0."""
        if status == "error":
            return Grade(None)
        text = visible(response) if status == "ok" else ""
        marks = self.scorer.mark(text) if status == "ok" else Marks(0.0)
        if not 0 <= marks.score <= 1:
            raise ValueError(f"{self.scoring_method} gave {marks.score}: a score lies from 0 to 1")
        compliance = self.json_spec.compliance(text).score if self.json_spec else None
        return Grade(float(marks.score), compliance, marks.checks)
