"""A live entry: weights that its owner posted before each bar, with no code to run."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from arena.contest.track import Run
from arena.entries import Entry
from arena.sim.bars import Risk
from arena.tracks.bars.material import Material
from arena.tracks.bars.recording import Recording


def check_weights(weights: Mapping[str, Any], risk: Risk) -> None:
    """Refuse a post now, while its owner can mend it, that would later fail the entry."""
    if any(isinstance(weight, tuple) for weight in weights.values()):
        raise ValueError("this track takes one weight for each symbol")
    if reason := risk.objection(weights):
        raise ValueError(
            f"the window's limits would block these weights: {reason}. Post others. A weight is "
            "a share of equity, so 60 percent is written 0.6 or 60%"
        )


def posts_of(entry: Entry) -> dict[np.datetime64, Any] | None:
    """Return a window's posts in order, by their bar's start, or None if one was never opened."""
    if not entry.files:
        raise ValueError("a live entry has nothing to run: it posts to a league")
    posted = json.loads(entry.files["decisions.json"])
    if None in posted.values():
        return None
    return {np.datetime64(int(start), "us"): posted[start] for start in sorted(posted, key=int)}


def run_live(entry: Entry, material: Material) -> Run:
    """Turn posted weights into a trajectory.

    A bar with none holds the position. Weights for a bar that the data lacks wait for the next,
    and those for a symbol that it lacks stay in cash.
    """
    if (posts := posts_of(entry)) is None:
        return Run(None, "unrevealed")
    weights = np.full((len(material.times), len(material.symbols)), np.nan)
    for start, post in posts.items():
        decided = max(int(np.searchsorted(material.times, start)) - 1, material.start)
        weights[decided] = [post.get(symbol, 0.0) for symbol in material.symbols]
    return Run(Recording.planned(material, weights).to_table())
