"""A column of a board, in the terminal and on a page."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Column:
    """How boards show one key of a row or of its diagnostics."""

    key: str
    title: str
    format: str = ".2f"
    help: str = ""
    floored: bool = False  # to thousandths, so that it is never rounded up to a pass mark

    def value(self, row: Mapping[str, Any]) -> Any:
        exact = row.get(self.key)
        return math.floor(exact * 1000) / 1000 if self.floored and exact else exact

    def show(self, row: Mapping[str, Any]) -> str:
        value = self.value(row)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "-" if value is None else format(value, self.format)
