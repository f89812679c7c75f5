"""Places, on any track. A certificate says "this is skill"; a place says who did best."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from arena.core.columns import Column
from arena.core.models import Json
from arena.stats.arrays import Floats
from arena.stats.places import PlaceRange, place_ranges

KEYS = ("place", "place_low", "place_high", "chance_first")
COLUMNS = (
    Column("place_low", "At best", "d", "The best place in the 90% interval of its place."),
    Column("place_high", "At worst", "d", "The worst place in that interval."),
    Column(
        "chance_first",
        "Best in",
        ".0%",
        "The share of resamples in which it does best. Luck flatters a leader's.",
    ),
)


class Contender(NamedTuple):
    """What an entrant is placed by. Higher is better."""

    score: float
    resampled: Floats | None  # paired with its rivals'; None if there is too little to resample


def award(
    rows: Sequence[Json], contenders: Mapping[str, Contender], interim: bool = False
) -> list[Json]:
    """Return ranked rows with `KEYS`: the certified, the other contenders by score, then the rest.

    Only entrants are placed. Equal scores keep the order given. An interim board certifies nobody.
    """
    uncertified: Json = {"rank": None, "eligible": False} if interim else {}
    blank: Json = dict.fromkeys(KEYS)
    rows = [row | blank | uncertified for row in rows]
    scores = {
        row["name"]: contenders[row["name"]].score
        for row in rows
        if row["role"] == "entrant" and row["name"] in contenders
    }
    rows.sort(key=lambda row: (row["rank"] or np.inf, -scores.get(row["name"], -np.inf)))
    placed = [row for row in rows if row["name"] in scores]
    ranges = _ranges([contenders[row["name"]].resampled for row in placed])
    for place, (row, found) in enumerate(zip(placed, ranges, strict=True), 1):
        # A certificate can lift a row above where its score alone would put it.
        row["place"] = place
        row["place_low"] = min(found.low, place) if found else 1
        row["place_high"] = max(found.high, place) if found else len(placed)
        row["chance_first"] = found.chance_first if found else None
    return rows


def _ranges(resampled: Sequence[Floats | None]) -> Sequence[PlaceRange | None]:
    known = [each for each in resampled if each is not None]
    if not known or len(known) < len(resampled):
        return [None] * len(resampled)
    return place_ranges(np.array(known))
