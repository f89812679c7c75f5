"""How places have changed: since the board before, and over all of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from arena.core.models import Json
from arena.core.times import to_micros
from arena.league.readers.history import PastBoard, place_of
from arena.web.charts import Band, Line, plot


class Standing(NamedTuple):
    """One entry on one board."""

    at: int  # a time in µs, or a window's number
    place: int
    low: int
    high: int


def moves(rows: Sequence[Json], before: PastBoard | None) -> dict[str, int | None]:
    """Return how many places each entrant has gained, or None if it had no place before."""
    if not (before and (was := before.places)):
        return {}
    now = {row["name"]: place for row in rows if (place := place_of(row))}
    return {name: was[name] - place if name in was else None for name, place in now.items()}


def by_entry(boards: Sequence[PastBoard], dated: bool) -> Mapping[str, Sequence[Standing]]:
    """Where a correction scored a bar again, only its board counts."""
    points = {to_micros(b.time) if dated else number: b for number, b in enumerate(boards, 1)}
    found: dict[str, list[Standing]] = {}
    for at, board in points.items():
        for row in board.rows:
            if place := place_of(row):
                span = row.get("place_low", place), row.get("place_high", place)
                found.setdefault(row["name"], []).append(Standing(at, place, *span))
    return found


def chart(standings: Sequence[Standing], dated: bool) -> Markup:
    if len(standings) < 2:
        return Markup()
    at, place, low, high = np.array(standings).T
    x = at.astype("M8[us]") if dated else at
    return plot(
        "Place over time",
        Line("Place", x, place),
        Band("Where luck could have put it", x, low, high),
        format=".0f",
        places=True,
        x_label="" if dated else "Window, from the first",
    )


def ordinal(place: int) -> str:
    last = 0 if 11 <= place % 100 <= 13 else place % 10
    return f"{place:,}{({1: 'st', 2: 'nd', 3: 'rd'}).get(last, 'th')}"
