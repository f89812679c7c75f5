"""The scorers of portfolio questions. Each reads one JSON object, and an omission earns nothing."""

import json
from collections import defaultdict
from collections.abc import Hashable, Mapping
from math import copysign, fsum
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from arena.core.models import Model
from arena.llm.reading import as_number, read_object
from arena.sim.panel.classes import ASSET_CLASSES
from arena.sim.panel.regimes import Regime
from arena.tracks.exam.marking import Marks, Scorer, canonical, same, scorer

_MOVES = {"+": "increase", "-": "decrease", "0": "neutral"}
PLAYBOOK = {
    regime: dict(zip(ASSET_CLASSES, map(_MOVES.__getitem__, signs), strict=True))
    for regime, signs in {
        "bull": "+-0++-",
        "bear": "-+0--+",
        "sideways": "0000-+",
        "crisis": "-++--+",
    }.items()
}
_CONSTANTS = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 5)
_STEPS = (10, 11, 12, 13, 15, 16, 18, 20, 22, 24, 27, 30, 33, 36, 40, 45, 50, 55, 60, 70, 80, 90)
_FINE_CONSTANTS = tuple(step / scale for scale in (1000, 100, 10) for step in _STEPS)


@scorer("json_choice")
class JsonChoice(Scorer):
    expected: str
    field: str
    choices: tuple[str, ...]

    def mark(self, text: str) -> Marks:
        return Marks.share(
            {self.field: same(_answer(text).get(canonical(self.field)), self.expected)}
        )

    def guesses(self) -> Mapping[str, str]:
        return {choice: json.dumps({self.field: choice}) for choice in self.choices}


@scorer("relative_error")
class RelativeError(Scorer):
    """With a `reach`, the score falls to 0 at that relative error, and not at 1."""

    expected: float
    field: str
    reach: float | None = Field(None, gt=0, le=1)

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        if not self.expected:
            raise ValueError("no error is relative to 0: use numeric_tolerance")
        return self

    def mark(self, text: str) -> Marks:
        given = _answer(text).get(canonical(self.field))
        return Marks(_within(_closeness(given, self.expected), self.reach))

    def guesses(self) -> Mapping[str, str]:
        sizes = _FINE_CONSTANTS if self.reach else _CONSTANTS
        return {str(c): json.dumps({self.field: copysign(c, self.expected)}) for c in sizes}


@scorer("weights_overlap")
class WeightsOverlap(Scorer):
    """1 − L1/2, which is the share of the portfolio that is in the right place.

    With a `reach`, the score falls to 0 where that much of the portfolio is in the wrong place.
    """

    expected: dict[str, NonNegativeFloat] = Field(min_length=1)
    reach: float | None = Field(None, gt=0, le=1)

    def mark(self, text: str) -> Marks:
        answer = _answer(text)
        given = _shares(_fields(answer["weights"]) if "weights" in answer else answer)
        wanted = _shares(_fields(self.expected))
        overlap = fsum(min(share, given[name]) for name, share in wanted.items())
        return Marks(round(_within(overlap, self.reach), 12), {"readable": any(given.values())})

    def guesses(self) -> Mapping[str, str]:
        first = next(iter(self.expected))
        guesses = {"equal": dict.fromkeys(self.expected, 1), "first": {first: 1}}
        if self.reach and len(self.expected) == 2:  # no one split is then near enough to the rest
            splits = (dict(zip(self.expected, (n, 10 - n), strict=True)) for n in range(10))
            guesses |= {f"{split[first]} tenths": split for split in splits}
        return {name: json.dumps(weights) for name, weights in guesses.items()}


class Trade(Model):
    asset: str
    side: Literal["buy", "sell"]
    size: PositiveFloat


@scorer("rebalance_trade")
class RebalanceTrade(Scorer):
    """Where a trade is due: 0.4 for saying so, and 0.3 each for side and asset, scaled by size."""

    expected: Trade | Literal[False]

    def mark(self, text: str) -> Marks:
        answer, trade = _answer(text), self.expected
        if not any(same(answer.get("rebalance"), word) for word in _words_for(bool(trade))):
            return Marks(0.0, {"decision": False})
        if not trade:
            return Marks(1.0, {"decision": True})
        side, asset = same(answer.get("side"), trade.side), same(answer.get("asset"), trade.asset)
        size = _closeness(answer.get("size"), trade.size)
        checks = {"decision": True, "side": side, "asset": asset, "size": size}
        return Marks((4 + 3 * (side + asset) * size) / 10, checks)

    def guesses(self) -> Mapping[str, str]:
        trade = {"rebalance": True, "asset": "A", "side": "sell", "size": 0.07}
        return {"no": '{"rebalance": false}', "yes": json.dumps(trade)}


@scorer("regime_moves")
class RegimeMoves(Scorer):
    expected: Regime

    def mark(self, text: str) -> Marks:
        answer = _answer(text)
        regime, given = same(answer.get("regime"), self.expected), _fields(answer.get("moves"))
        moves = {
            name: same(given.get(name), move) for name, move in PLAYBOOK[self.expected].items()
        }
        return Marks((regime + Marks.share(moves).score) / 2, {"regime": regime, **moves})

    def guesses(self) -> Mapping[str, str]:
        return {name: json.dumps({"regime": name, "moves": m}) for name, m in PLAYBOOK.items()}


def _answer(text: str) -> dict[Hashable, Any]:
    return _fields(read_object(text))


def _fields(value: Any) -> dict[Hashable, Any]:
    return {canonical(key): item for key, item in value.items()} if isinstance(value, dict) else {}


def _words_for(decision: bool) -> tuple[str, str]:
    return ("true", "yes") if decision else ("false", "no")


def _closeness(given: Any, expected: float) -> float:
    number = as_number(given.removesuffix("%") if isinstance(given, str) else given)
    return 0.0 if number is None else max(0.0, 1 - abs(number - expected) / abs(expected))


def _within(score: float, reach: float | None) -> float:
    return max(1 - (1 - score) / reach, 0.0) if reach else score


def _shares(weights: Mapping[Hashable, Any]) -> Mapping[Hashable, float]:
    """Rescale weights to add up to 1. With one that is negative or no number, nothing is held."""
    sizes = {name: n for name, w in weights.items() if (n := as_number(w)) is not None and n >= 0}
    if len(sizes) < len(weights) or not (largest := max(sizes.values(), default=0)):
        return defaultdict(float)
    total = fsum(size / largest for size in sizes.values())  # which cannot overflow
    return defaultdict(float, {name: size / largest / total for name, size in sizes.items()})
