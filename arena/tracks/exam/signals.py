"""The `rule_signal` scorer: trading signals, their market context, and constraints on both."""

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from itertools import product
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from arena.core.models import Json, Model
from arena.llm.reading import as_number, read_object
from arena.tracks.exam.marking import Marks, Scorer, canonical, same, scorer

SIGNALS = ("BUY", "SELL", "HOLD")
CONTEXT = {"trend": ("bullish", "bearish", "sideways"), "volatility": ("high", "medium", "low")}

Kind = Literal[
    "timeframe", "max_signals", "confidence", "no_volume", "trend", "volatility", "sell_priority"
]
# For a constraint given in prose alone. The first match decides; its group is the value.
_KEYWORDS: dict[Kind, str] = {
    "sell_priority": r"priority",
    "timeframe": r"timeframe(?:\D*(\d+[a-z]+))?",
    "confidence": r"confidence",
    "no_volume": r"volume",
    "volatility": r"volatility",
    "trend": r"trend",
    "max_signals": r"(?:at most|last|max\w*)\s+(\d+)",
}


class Constraint(Model):
    id: str | int = ""
    kind: Kind
    value: int | str | None = None
    rule: str = ""

    @model_validator(mode="before")
    @classmethod
    def _infer_kind(cls, values: Any) -> Any:
        if not isinstance(values, Mapping) or "kind" in values:
            return values
        rule = str(values.get("rule", ""))
        for kind, keywords in _KEYWORDS.items():
            if match := re.search(keywords, rule, re.IGNORECASE):
                value = match[1] if match.lastindex else None
                return {"kind": kind, "value": value, **values}
        raise ValueError(
            f"cannot tell how to check {rule!r}: give a kind, of {', '.join(_KEYWORDS)}"
        )

    @model_validator(mode="after")
    def _count_is_given(self) -> Self:
        if self.kind == "max_signals" and not str(self.value).isdecimal():
            raise ValueError("a max_signals constraint needs a whole number as its value")
        return self


class Signal(Model):
    model_config = ConfigDict(extra="ignore")  # keys often say which rule fired

    timestamp: str | int
    type: str


class Signals(Model):
    timeframe: str | None = None
    signals: list[Signal] = Field(min_length=1)
    market_context: dict[str, str] | None = None


@scorer("rule_signal")
class RuleSignal(Scorer):
    """The share of all checks passed.

    Keeping to the constraints takes no reading of the data. Under `constraints_multiply` it earns
    nothing by itself: the share of right labels is multiplied by the share of constraints kept.
    """

    expected: Signals
    constraints: tuple[Constraint, ...] = ()
    constraints_multiply: bool = False

    def mark(self, text: str) -> Marks:
        given = read_object(text)
        if given is None:
            return Marks.share({"object": False})
        signals = listed if isinstance(listed := given.get("signals"), list) else []
        context = stated if isinstance(stated := given.get("market_context"), dict) else {}
        labels = self._signal_checks(signals)
        for key, label in (self.expected.market_context or {}).items():
            labels[key] = same(context.get(key), label)
        kept = {
            f"constraint {number} ({constraint.kind})": self._keeps(
                constraint, given, signals, context
            )
            for number, constraint in enumerate(self.constraints, 1)
            if constraint.kind != "sell_priority"
        }
        if self.constraints_multiply and kept:
            return Marks(Marks.share(labels).score * Marks.share(kept).score, labels | kept)
        return Marks.share(labels | kept)

    def guesses(self) -> Mapping[str, str]:
        """One label throughout, in a well-formed answer."""
        answers = {}
        for label, *context in product(SIGNALS, *CONTEXT.values()):
            signals = [
                {"timestamp": signal.timestamp, "type": label, "confidence": 0.5}
                for signal in self.expected.signals
            ]
            answer = {
                "timeframe": self.expected.timeframe,
                "signals": signals,
                "market_context": dict(zip(CONTEXT, context, strict=True)),
            }
            answers[" ".join((label, *context))] = json.dumps(answer)
        return answers

    def _signal_checks(self, signals: list[Any]) -> dict[str, bool]:
        types: dict[Hashable, list[Hashable]] = defaultdict(list)
        for signal in signals:
            if isinstance(signal, dict):
                types[canonical(signal.get("timestamp"))].append(canonical(signal.get("type")))
        return {
            f"signal {signal.timestamp}": types[canonical(signal.timestamp)]
            == [canonical(signal.type)]
            for signal in self.expected.signals
        }

    def _keeps(self, rule: Constraint, given: Json, signals: list[Any], context: Json) -> bool:
        match rule.kind:
            case "timeframe":
                wanted = rule.value or self.expected.timeframe
                return "timeframe" in given and same(given["timeframe"], wanted)
            case "max_signals":
                return 1 <= len(signals) <= int(rule.value or 0)
            case "confidence":
                return bool(signals) and all(map(_states_confidence, signals))
            case "no_volume":
                return bool(signals) and "volume" not in json.dumps(signals).lower()
            case _:
                return canonical(context.get(rule.kind)) in CONTEXT[rule.kind]


def _states_confidence(signal: Any) -> bool:
    confidence = as_number(signal.get("confidence")) if isinstance(signal, dict) else None
    return confidence is not None and 0 <= confidence <= 1
