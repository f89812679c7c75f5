"""JSON from a stranger: no NaN, no great depth, and no exception."""

import json
from itertools import chain
from typing import Any, Final

NOTHING: Final = object()
"""Stands for no JSON at all, which None cannot: that is `null`."""

MAX_DEPTH = 64  # deeper JSON is unreadable, whatever the interpreter's stack would allow


def parse_json(text: str) -> Any:
    """Return the whole text as strict JSON, or NOTHING."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return NOTHING
    few_brackets = text.count("[") + text.count("{") <= MAX_DEPTH
    return value if few_brackets or _is_shallow(value) else NOTHING


def _is_shallow(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for item in chain.from_iterable(members) if isinstance(item, dict | list)]
    return not level


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)
