"""Find the number, JSON or list in a model's answer. Nothing here raises, and all is linear."""

import math
import re
from collections.abc import Iterator
from typing import Any

from arena.core.strict_json import NOTHING, parse_json

NUMBER = r"[-+]?\$?[-+]?(?:(?:\d{1,3}(?:,\d{3}(?!\d))+|\d++)(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d++)?"
_NUMBER = re.compile(NUMBER, re.ASCII)
# A word is consumed whole, so that the digits in `EMA20` or `SMA-10` never start a number.
_WORD = r"[A-Za-z]\w*+(?:-\d\w*+)*"
_TOKEN = re.compile(rf"[()]|{_WORD}|(?<=\d)-|({NUMBER})(-?{_WORD})?", re.ASCII)
_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL | re.IGNORECASE)
_FENCED = re.compile(r"```[A-Za-z]*+(.*?)```", re.DOTALL)
_OPENER = re.compile(r"[\[{]")
_BRACKET_OR_STRING = re.compile(r'[\[\]{}]|"(?:[^"\\]++|\\.)*"?', re.DOTALL)


def visible(response: str) -> str:
    """Return a response without its thinking, and with ordinary minus signs."""
    spoken = _THINKING.sub("", response) if "<" in response else response
    return spoken.replace("\u2212", "-").strip()


def as_number(value: Any) -> float | None:
    """Return a finite number from a JSON number or a numeric string. A boolean is neither."""
    if isinstance(value, str) and _NUMBER.fullmatch(value := value.strip()):
        value = value.replace("$", "").replace(",", "")
    elif isinstance(value, bool) or not isinstance(value, int | float):
        return None
    try:
        number = float(value)
    except (OverflowError, ValueError):
        return None
    return number if math.isfinite(number) else None


def read_number(text: str) -> float | None:
    """Return the last free-standing number outside parentheses, else the last inside them."""
    outside = inside = None
    open_groups: list[str | None] = []  # the last number in each
    for token in _TOKEN.finditer(text):
        if token[0] == "(":
            open_groups.append(None)
        elif token[0] == ")":
            if open_groups:
                open_groups.pop()
        elif token[1] and not token[2]:
            if open_groups:
                open_groups[-1] = inside = token[1]
            else:
                outside = token[1]
    unclosed = next(filter(None, reversed(open_groups)), None)  # never closed, so not an aside
    return as_number(unclosed or outside or inside)


def read_json(text: str) -> Any:
    """Return the whole text, else the last fenced block, else the last bracketed span, as JSON.

    If none of them parses, return NOTHING.
    """
    for candidate in _candidates(text):
        if (value := parse_json(candidate)) is not NOTHING:
            return value
    return NOTHING


def read_object(text: str) -> dict[str, Any] | None:
    value = read_json(text)
    return value if isinstance(value, dict) else None


def read_list(text: str) -> list[Any] | None:
    """Return an array, the array that is an object's only value, or another object as one item."""
    value = read_json(text)
    if isinstance(value, dict):
        values = list(value.values())
        return values[0] if len(values) == 1 and isinstance(values[0], list) else [value]
    return value if isinstance(value, list) else None


def fenced_blocks(text: str) -> list[str]:
    return _FENCED.findall(text)


def _candidates(text: str) -> Iterator[str]:
    yield text
    yield from reversed(fenced_blocks(text))
    yield from reversed(list(_outermost_spans(text)))


def _outermost_spans(text: str) -> Iterator[str]:
    position = 0
    while opener := _OPENER.search(text, position):
        depth = 0
        for token in _BRACKET_OR_STRING.finditer(text, opener.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if not depth:
                break
        else:
            return  # cut off: what lies inside is a part of an answer, not one
        position = token.end()
        yield text[opener.start() : position]
