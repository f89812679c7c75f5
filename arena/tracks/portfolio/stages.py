"""The five stages, and how whatever an agent says becomes a stage's output.

An output maps fields to a number, a word, or one of those for each symbol. A field that cannot be
read is left out, and earns nothing. Reading an output again changes nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from arena.agents.stated import rationale
from arena.core.models import Json
from arena.llm.reading import as_number
from arena.sim.panel.regimes import REGIMES
from arena.tracks.portfolio.snapshot import Turn

Status = Literal["ok", "invalid", "refused"]
_LARGEST = 1e18
_FLAGS = {"true": 1.0, "yes": 1.0, "1.0": 1.0, "false": 0.0, "no": 0.0, "0.0": 0.0}


class Answer(NamedTuple):
    output: Json  # empty unless the status is ok
    status: Status = "ok"
    cost: float | None = None  # in dollars if they are known, else in tokens


Agent = Callable[[str, Turn], Answer | None]
"""Answers a stage, or returns None for one that it does not attempt."""


def _number(value: Any) -> float | None:
    number = as_number(value)
    return number if number is not None and abs(number) < _LARGEST else None


def _text(value: Any) -> str | None:
    parts = value if isinstance(value, list) else [value]
    return rationale("; ".join(part for part in parts if isinstance(part, str)))


def _flag(value: Any) -> float | None:
    return _FLAGS.get(str(value).strip().lower())


def _one_of(*words: str) -> Callable[[Any], str | None]:
    return lambda value: word if (word := str(value).strip().lower()) in words else None


class Field(NamedTuple):
    read: Callable[[Any], float | str | None]
    form: str  # as a prompt describes it
    by_symbol: bool = False
    scored: bool = False


STAGES: Mapping[str, Mapping[str, Field]] = {
    "interpret": {
        "asset_views": Field(_number, "number from -1 to 1", by_symbol=True, scored=True),
        "detected_regime": Field(_one_of(*REGIMES), " or ".join(f'"{r}"' for r in REGIMES)),
        "confidence": Field(_number, "number from 0 to 1"),
        "macro_summary": Field(_text, "one sentence"),
    },
    "signal": {
        "signals": Field(_one_of("buy", "hold", "sell"), '"buy" or "hold" or "sell"', True, True),
        "strengths": Field(_number, "number from 0 to 1", by_symbol=True),
        "reasoning": Field(_text, "one sentence"),
    },
    "weigh": {
        "weights": Field(_number, "number from 0 to 1", by_symbol=True, scored=True),
        "expected_return": Field(_number, "annual fraction"),
        "expected_vol": Field(_number, "annual fraction"),
        "sharpe_estimate": Field(_number, "number"),
    },
    "execute": {
        "turnover": Field(_number, "fraction of NAV", scored=True),
        "total_cost": Field(_number, "amount of money"),
        "orders": Field(_number, "amount of money, negative to sell", by_symbol=True),
        "executed_weights": Field(_number, "number from 0 to 1", by_symbol=True),
    },
    "monitor": {
        "portfolio_var": Field(_number, "fraction, negative for a loss", scored=True),
        "portfolio_drawdown": Field(_number, "fraction", scored=True),
        "weight_drift": Field(_number, "fraction"),
        "alerts": Field(_text, "list of strings"),
        "rebalance_needed": Field(_flag, "true or false", scored=True),
    },
}


def read_output(stage: str, stated: Any, symbols: Sequence[str]) -> Json:
    """Return a stage's output, or raise ValueError with a sentence for the agent."""
    if not isinstance(stated, dict):
        raise ValueError("The answer is not a JSON object.")
    spelling = {symbol.casefold(): symbol for symbol in symbols} | {s: s for s in symbols}
    output: Json = {}
    for name, field in STAGES[stage].items():
        value = stated.get(name)
        if not field.by_symbol:
            output[name] = field.read(value)
        elif isinstance(value, dict):
            pairs = [(key, spelling.get(key) or spelling.get(key.casefold())) for key in value]
            read = {symbol: field.read(value[key]) for key, symbol in pairs if symbol}
            output[name] = {symbol: item for symbol, item in read.items() if item is not None}
    output = {name: value for name, value in output.items() if value not in (None, {})}
    scored = [name for name, field in STAGES[stage].items() if field.scored]
    if not output.keys() & scored:
        raise ValueError(f"The answer has no usable {' or '.join(scored)}.")
    if stage == "weigh":
        _check_weights(output["weights"], len(stated["weights"]))
    return output


def _check_weights(weights: Mapping[str, float], stated: int) -> None:
    """Weights are traded, so none may be dropped in silence."""
    if len(weights) < stated:
        raise ValueError("Each weight must be a number, for a symbol on offer, given once.")
    if min(weights.values()) < 0 or max(weights.values()) < 1 / _LARGEST:
        raise ValueError("No weight may be negative, and at least one must be positive.")
