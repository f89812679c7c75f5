"""The scorers of numbers, words and lists."""

import re
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, StringConstraints, model_validator

from arena.core.models import Json, Model
from arena.llm.reading import NUMBER, as_number, read_list, read_number, read_object
from arena.tracks.exam.marking import Marks, Scorer, canonical, f1, phrase, scorer, within

Words = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1),
    BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value),
]
_CHOICES = (("YES", "NO"), ("TRUE", "FALSE"), ("BUY", "SELL", "HOLD"))
_MACD_VALUE = re.compile(rf"\b(DIF|DEA|MACD)\s*+[=:]\s*+({NUMBER})", re.IGNORECASE | re.ASCII)
_LABELS = ("bias", "kind", "type")
_PRICES = ("top", "bottom", "pivot_price", "level")


@scorer("numeric_tolerance")
class NumericTolerance(Scorer):
    expected: float
    tolerance: NonNegativeFloat = 0.5

    def mark(self, text: str) -> Marks:
        return Marks.share({"within": within(read_number(text), self.expected, self.tolerance)})

    def guesses(self) -> Mapping[str, str]:
        return {number: number for number in ("0", "1", "50")}


class MacdLines(Model):
    DIF: float
    DEA: float
    MACD: float


@scorer("macd_tolerance")
class MacdTolerance(Scorer):
    expected: MacdLines
    tolerance_pct: NonNegativeFloat = 0.01
    tolerance_abs: NonNegativeFloat = 1.0

    def mark(self, text: str) -> Marks:
        bare = re.sub(r"""["'*`]""", "", text)
        given = {name.upper(): number for name, number in _MACD_VALUE.findall(bare)}
        checks = {}
        for name, value in self.expected:
            tolerance = max(self.tolerance_pct * abs(value), self.tolerance_abs)
            checks[name] = within(given.get(name), value, tolerance)
        return Marks.share(checks)

    def guesses(self) -> Mapping[str, str]:
        return {"zeros": "DIF=0, DEA=0, MACD=0"}


@scorer("binary")
class Binary(Scorer):
    expected: Words
    choices: tuple[Words, ...] = ()

    @model_validator(mode="after")
    def _expected_is_a_choice(self) -> Self:
        if self.expected.upper() not in self._choices():
            raise ValueError(f"the expected word {self.expected!r} is not among the choices")
        return self

    def mark(self, text: str) -> Marks:
        choices = self._choices()
        pattern = "|".join(f"({phrase(choice)})" for choice in choices)
        last = [match.lastindex or 0 for match in re.finditer(pattern, text, re.IGNORECASE)][-1:]
        return Marks.share({"choice": last == [choices.index(self.expected.upper()) + 1]})

    def guesses(self) -> Mapping[str, str]:
        choices = self._choices()
        return {choice: choice for choice in choices} if len(choices) > 1 else {}

    def _choices(self) -> list[str]:
        """Longest first, so that STRONG BUY is not read as BUY."""
        word = self.expected.upper()
        choices = self.choices or next((group for group in _CHOICES if word in group), (word,))
        return sorted(map(str.upper, choices), key=len, reverse=True)


class Extreme(Model):
    row: int = Field(ge=0, le=10**9)
    price: float
    timestamp: str | None = None


@scorer("highlow_match")
class HighLowMatch(Scorer):
    expected: Extreme
    price_tolerance: NonNegativeFloat = 0.005

    def mark(self, text: str) -> Marks:
        given = read_object(text) or {}
        row = within(given.get("row"), self.expected.row, 0)
        price = within(given.get("price"), self.expected.price, self.price_tolerance)
        return Marks.share({"row": row, "price": price})

    def guesses(self) -> Mapping[str, str]:
        return {"first row": '{"row": 1}'}


class ListScorer(Scorer):
    """F1 between the expected items and the given ones."""

    def mark(self, text: str) -> Marks:
        given = read_list(text)
        return Marks(0.0, {"readable": False}) if given is None else self.compare(given)

    @abstractmethod
    def compare(self, given: list[Any]) -> Marks: ...

    def guesses(self) -> Mapping[str, str]:
        return {"empty list": "[]"}


@dataclass(frozen=True, eq=False)
class _Wanted:
    labels: list[tuple[str, Hashable]]
    prices: list[tuple[str, float]]

    @classmethod
    def of(cls, item: Json) -> Self:
        prices = [
            (name, price) for name in _PRICES if (price := as_number(item.get(name))) is not None
        ]
        if len(prices) < len(item.keys() & _PRICES):
            raise ValueError(f"a price in the expected item {item} is not a number")
        return cls([(name, canonical(item[name])) for name in _LABELS if name in item], prices)

    def accepts(self, given: Json, tolerance: float) -> bool:
        for name, price in self.prices:
            if not within(given.get(name), price, tolerance):
                return False
        return all(canonical(given.get(name)) == label for name, label in self.labels)


@scorer("smc_f1")
class SmcF1(ListScorer):
    expected: list[Json]
    match_key: str = "timestamp"
    price_tolerance: NonNegativeFloat = 50

    @model_validator(mode="after")
    def _items_can_be_matched(self) -> Self:
        _require_keys(self.expected, self.match_key)
        _ = self._wanted
        return self

    @cached_property
    def _wanted(self) -> dict[Hashable, list[_Wanted]]:
        """The expected items, by their key."""
        wanted = defaultdict(list)
        for item in self.expected:
            wanted[canonical(item[self.match_key])].append(_Wanted.of(item))
        return dict(wanted)

    def compare(self, given: list[Any]) -> Marks:
        key, wanted = self.match_key, self._wanted
        options: dict[_Wanted, list[int]] = defaultdict(list)
        for index, item in enumerate(given):
            if isinstance(item, dict) and key in item:
                for candidate in wanted.get(canonical(item[key]), ()):
                    if candidate.accepts(item, self.price_tolerance):
                        options[candidate].append(index)
        return f1(_largest_matching(list(options.values())), len(given), len(self.expected))


@scorer("f1_set")
class F1Set(ListScorer):
    expected: list[Any]
    match_key: str | None = None

    def compare(self, given: list[Any]) -> Marks:
        ours, theirs = set(map(self._value, self.expected)), set(map(self._value, given))
        return f1(len(ours & theirs), len(theirs), len(ours))

    def _value(self, item: Any) -> Hashable:
        keyed = isinstance(item, dict) and self.match_key in item
        return canonical(item[self.match_key] if keyed else item)


@scorer("anomaly_f1")
class AnomalyF1(ListScorer):
    expected: list[Json]

    @model_validator(mode="after")
    def _items_can_be_matched(self) -> Self:
        _require_keys(self.expected, "row", "type")
        return self

    @cached_property
    def _wanted(self) -> Counter[Hashable]:
        return _faults(self.expected)

    def compare(self, given: list[Any]) -> Marks:
        return f1((self._wanted & _faults(given)).total(), len(given), len(self.expected))


class ChecklistItem(Model):
    contains: Words
    label: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_words(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping) else {"contains": value}


@scorer("checklist")
class Checklist(Scorer):
    expected: list[ChecklistItem] = Field(min_length=1)

    def mark(self, text: str) -> Marks:
        found = [bool(re.search(phrase(i.contains), text, re.IGNORECASE)) for i in self.expected]
        labels = (item.label or item.contains for item in self.expected)
        return Marks(sum(found) / len(found), dict(zip(labels, found, strict=True)))


def _faults(items: Sequence[Any]) -> Counter[Hashable]:
    return Counter(
        (canonical(item.get("row")), canonical(item.get("type")))
        for item in items
        if isinstance(item, dict)
    )


def _require_keys(items: Sequence[Json], *keys: str) -> None:
    for item in items:
        if not item.keys() >= set(keys):
            raise ValueError(f"the expected item {item} needs {' and '.join(map(repr, keys))}")


def _largest_matching(options: Sequence[Sequence[int]]) -> int:
    """Count the expected items that can each have a given item of their own (Kuhn's method)."""
    if len({each[0] for each in options}) == len(options):
        return len(options)  # no two want the same one first
    holder: dict[int, int] = {}

    def place(item: int, tried: set[int]) -> bool:
        # Free options first. Among as many options as there are items, one is always free.
        for option in sorted(options[item][: len(options)], key=holder.__contains__):
            if option not in tried:
                tried.add(option)
                if option not in holder or place(holder[option], tried):
                    holder[option] = item
                    return True
        return False

    return sum(place(item, set()) for item in range(len(options)))
