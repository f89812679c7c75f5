"""From an agent to its trajectory."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np

from arena.agents import house
from arena.contest.track import Run
from arena.entries.failures import EntryFailedError
from arena.tracks.bars.material import Material
from arena.tracks.bars.recording import Recording
from arena.tracks.bars.trajectory import as_orders

if TYPE_CHECKING:
    from arena.agents.launch import LoggedAgent


def run_built_in(name: str, agent: str, material: Material) -> Run:
    plan = house.plan(agent, material.brief(name))
    return Run(Recording.planned(material, plan.weights, plan.confidence).to_table())


def run_agent(opening: AbstractContextManager["LoggedAgent"], material: Material) -> Run:
    """Open an agent, and take all of its seeds through the bars in lockstep."""
    recording, simulator, agent = Recording(material), material.simulator(), None
    try:
        with opening as agent, np.errstate(over="ignore"):  # the gate blocks such weights
            for bar in material.decision_bars:
                decisions = agent.decide(bar, simulator.state)
                recording.write(bar, decisions)
                simulator.step(as_orders(decisions.targets, decisions.held))
    except EntryFailedError as error:
        log = agent.log if agent else ""
        return Run(None, error.failure, "\n".join(filter(None, (log.rstrip(), error.detail))))
    return Run(recording.to_table(), log=agent.log)
