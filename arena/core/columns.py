"""A column of a board, in the terminal and on a page."""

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

    def show(self, row: Mapping[str, Any]) -> str:
        value = row.get(self.key)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "-" if value is None else format(value, self.format)
