"""Where, and on what terms, runs trade."""

from dataclasses import dataclass, field

from arena.sim.bars.costs import Costs
from arena.sim.bars.risk import Risk
from arena.sim.bars.tape import Tape


@dataclass(frozen=True)
class Venue:
    tape: Tape
    costs: Costs = field(default_factory=Costs)
    risk: Risk = field(default_factory=Risk)
    seed: bytes = b""  # of the execution noise
    capital: float = 1e6  # what equity of 1 stands for, beside the data's volume
    bars_before: int = 0  # that runs played before the tape's first, which the noise counts
