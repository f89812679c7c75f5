"""What a scorer is, how one is registered, and when two values count as the same."""

import json
import math
import re
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Self, TypeVar

from arena.core.models import Model
from arena.llm.reading import as_number

SLACK = 1e-9  # so that 1.1 is within 0.1 of 1.0
_LONGEST_LABEL = 100
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[-+]\d\d:?\d\d)?)?")


@dataclass(frozen=True)
class Marks:
    """A score from 0 to 1, and the checks or counts behind it."""

    score: float
    checks: Mapping[str, bool | float] = field(default_factory=dict)

    @classmethod
    def share(cls, checks: Mapping[str, bool]) -> Self:
        return cls(sum(checks.values()) / len(checks), checks)


class Scorer(Model):
    """A case's key. Its fields are `expected` and the `scoring_params`, checked on load."""

    @abstractmethod
    def mark(self, text: str) -> Marks:
        """Mark an answer from which thinking has been removed. No text may make this raise."""

    def guesses(self) -> Mapping[str, str]:
        """Return answers that take no work, by name. The best of them is the floor."""
        return {}


ScorerT = TypeVar("ScorerT", bound=type[Scorer])
SCORERS: dict[str, type[Scorer]] = {}


def scorer(method: str) -> Callable[[ScorerT], ScorerT]:
    """Register a class under the name that cases give as their `scoring_method`."""

    def register(cls: ScorerT) -> ScorerT:
        if method in SCORERS:
            raise ValueError(f"there is already a scorer named {method!r}: choose another name")
        SCORERS[method] = cls
        return cls

    return register


def mean(values: Iterable[float]) -> float:
    """Return a mean whose sum is exact, and so the same in any order and on any machine."""
    values = list(values)
    return math.fsum(values) / len(values)


def within(given: Any, expected: float, tolerance: float) -> bool:
    number = given if type(given) is float else as_number(given)
    return number is not None and abs(number - expected) <= tolerance + SLACK


def canonical(value: Any) -> Hashable:
    """Return what a JSON value is compared by: a number, an instant, or a label in any case."""
    if isinstance(value, str):
        return _canonical_text(value) if len(value) <= _LONGEST_LABEL else value.strip().casefold()
    number = as_number(value)
    return json.dumps(value, sort_keys=True).casefold() if number is None else number


@lru_cache(maxsize=1 << 16)  # answers repeat the same few labels and timestamps
def _canonical_text(text: str) -> Hashable:
    if _TIME.fullmatch(stamp := text.strip().removesuffix(" UTC")):
        with suppress(ValueError):
            time = datetime.fromisoformat(stamp[:11] + stamp[11:].replace(" ", ""))
            return time if time.tzinfo else time.replace(tzinfo=UTC)
    number = as_number(text)
    return text.strip().casefold() if number is None else number


def same(given: Any, expected: Any) -> bool:
    return canonical(given) == canonical(expected)


def f1(matches: int, given: int, expected: int) -> Marks:
    score = 2 * matches / (given + expected) if given + expected else 1.0
    return Marks(score, {"matches": matches, "given": given, "expected": expected})


def phrase(words: str) -> str:
    """Return a pattern for words standing whole, with any white space between them."""
    return r"(?<![^\W_])" + r"\s+".join(map(re.escape, words.split())) + r"(?![^\W_])"
