"""What questions are generated from."""

from dataclasses import dataclass

from arena.contest.methods import NEWEST_METHOD
from arena.sim.market import Market

MAX_SEGMENTS = 200
DIMENSIONS = {"t1": "indicators", "t2": "structure", "t4": "rules", "t5": "anomalies"}


@dataclass(frozen=True)
class Source:
    market: Market
    seed: bytes
    segments: int = 3  # stretches of data for each task
    first_new: int = 0  # each stretch ends on this bar or later
    method: int = NEWEST_METHOD
