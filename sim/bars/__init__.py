"""The bar simulator: target weights in, fills and returns out."""

from arena.sim.bars.costs import PROFILES, Costs
from arena.sim.bars.history import History
from arena.sim.bars.risk import VIOLATIONS, Risk
from arena.sim.bars.saving import resume, save
from arena.sim.bars.simulator import Simulator, Step, simulate
from arena.sim.bars.state import State
from arena.sim.bars.tape import Tape
from arena.sim.bars.venue import Venue

__all__ = [
    "PROFILES",
    "VIOLATIONS",
    "Costs",
    "History",
    "Risk",
    "Simulator",
    "State",
    "Step",
    "Tape",
    "Venue",
    "resume",
    "save",
    "simulate",
]
