"""How pages and charts write a figure."""

import math
from typing import Any

MISSING = "–"


def number(value: Any, spec: str = ".2f") -> str:
    """Return `format(value, spec)` with a true minus sign. Text stays as it is."""
    if value is None or value != value:  # NaN, of any float type
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    if value in (math.inf, -math.inf):
        return "∞" if value > 0 else "−∞"
    text = format(value, spec)
    if not text.strip("+-0.%"):  # what rounds to zero has no sign
        return text.lstrip("+-")
    return "−" + text[1:] if text.startswith("-") else text
