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

    def value(self, row: Mapping[str, Any]) -> Any:
        return row.get(self.key)

    def show(self, row: Mapping[str, Any]) -> str:
        value = self.value(row)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "-" if value is None else format(value, self.format)


class FlooredColumn(Column):
    """Thousandths of a figure with a pass mark, which is never rounded up to one that it missed."""

    def value(self, row: Mapping[str, Any]) -> float | None:
        exact = row.get(self.key)
        return None if exact is None else math.floor(exact * 1000) / 1000
