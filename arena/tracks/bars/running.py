"""From an agent to its trajectory."""

from contextlib import AbstractContextManager

import numpy as np
import pyarrow as pa

from arena.agents import house
from arena.agents.protocol import Agent
from arena.contest.track import Run
from arena.tracks.bars.material import Material
from arena.tracks.bars.recording import Recording
from arena.tracks.bars.trajectory import as_orders


def run_built_in(name: str, agent: str, material: Material) -> Run:
    plan = house.plan(agent, material.brief(name))
    return Run(Recording.planned(material, plan.weights, plan.confidence).to_table())


def run_agent(opening: AbstractContextManager[Agent], material: Material) -> Run:
    """Open an agent, and take all of its seeds through the bars in lockstep."""

    def record(agent: Agent) -> pa.Table:
        recording, simulator = Recording(material), material.simulator()
        with np.errstate(over="ignore"):  # the gate blocks such weights
            for bar in material.decision_bars:
                decisions = agent.decide(bar, simulator.state)
                recording.write(bar, decisions)
                simulator.step(as_orders(decisions.targets, decisions.held))
        return recording.to_table()

    return Run.of(opening, record)
