"""The name of each page, which is also the link to it.

The log keeps windows' and entries' names plain, and distinct whatever their case. A prefix keeps
them clear of our own pages and of the names that Windows reserves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from arena.contest.track import HOUSE_SUFFIX
from arena.core.models import Json

PAGE_ROWS = 100


def window_page(name: str) -> str:
    return f"window-{name}.html"


def entry_page(name: str) -> str:
    return f"entry-{name}.html"


def row_page(row: Json) -> str:
    if row["role"] == "entrant":
        return entry_page(row["name"])
    return f"house-{row['name'].removesuffix(HOUSE_SUFFIX)}.html"


@dataclass(frozen=True)
class Listing:
    """A long table. Its first rows stand on the page `home`, and the rest on pages of their own."""

    rows: Sequence[Any]
    home: str
    anchor: str

    @property
    def numbers(self) -> range:
        return range(1, (len(self.rows) - 1) // PAGE_ROWS + 2)

    def page(self, number: int) -> Sequence[Any]:
        return self.rows[(number - 1) * PAGE_ROWS : number * PAGE_ROWS]

    def address(self, number: int) -> str:
        return f"{self.home}#{self.anchor}" if number == 1 else f"{self.anchor}{number}-{self.home}"
