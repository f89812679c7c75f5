"""The forecast track on a whole window's bars, which entries see as they do on the bar track."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from arena.agents.protocol import Agent
from arena.contest.track import Conditions, Run
from arena.entries import Entry
from arena.sim.bars import State
from arena.tracks.bars import material as bars
from arena.tracks.bars.live import posts_of
from arena.tracks.forecast import entries, forms
from arena.tracks.forecast.rounds import Layout, Target, outcome_of
from arena.tracks.forecast.rules import ForecastRules


@dataclass(frozen=True)
class Material:
    rules: ForecastRules
    bars: bars.Material

    @cached_property
    def seen(self) -> list[int]:
        """The last bar that each round's forecast sees."""
        return [self.bars.start + at for at in self.rules.rounds(len(self.bars.decision_bars))]

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.rules.form, self.bars.times[self.seen], self.bars.symbols)


def run_built_in(name: str, agent: str, material: Material) -> Run:
    forecasts, tape, form = material.layout.blank(), material.bars.venue.tape, material.rules.form
    for at, seen in enumerate(material.seen):
        forecasts[at] = entries.built_in(agent, name, tape, seen, material.bars.seed, form)
    return Run(material.layout.write(forecasts, built_in=True))


def run_code(name: str, entry: Entry, material: Material, conditions: Conditions) -> Run:
    from arena.agents.launch import open_agent

    def record(agent: Agent) -> pa.Table:
        forecasts, tape = material.layout.blank(), material.bars.venue.tape
        nothing = State.all_cash(0, len(tape.symbols), 1, 0)
        for at, seen in enumerate(material.seen):
            forecasts[at] = entries.answered(agent.decide(seen, nothing), tape, seen)
        return material.layout.write(forecasts)

    stage = entries.asking(material.bars.stage(name), material.rules)
    return Run.of(open_agent(entry, stage, material.rules.limits, conditions.trusted), record)


def run_live(entry: Entry, material: Material) -> Run:
    """If bars are missing, a post waits for the next round."""
    layout, posts = material.layout, posts_of(entry)
    if posts is None:
        return Run(None, "unrevealed")
    forecasts, firsts = layout.blank(), material.bars.times[1:][material.seen]
    try:
        for start, post in posts.items():
            if (at := np.searchsorted(firsts, start)) < len(firsts):
                forecasts[at] = forms.as_grid(post, material.rules.form, layout.symbols)
                forms.check(forecasts[at], layout.symbols)
    except ValueError:
        return Run(None, "invalid_decision")
    return Run(layout.write(forecasts))


def replay(trajectories: Sequence[pa.Table], material: Material) -> list[pa.Table]:
    rules, tape, count = material.rules, material.bars.venue.tape, len(trajectories)
    forecasts, built_in = np.empty((count, *material.layout.shape)), np.empty(count, bool)
    for at, each in enumerate(trajectories):
        forecasts[at], built_in[at] = material.layout.read(each)
    rounds = []
    for at, seen in enumerate(material.seen if count else ()):
        target = Target.after(tape, seen, rules)
        rounds.append((target, target.score(forecasts[:, at], ~built_in)))
    return [outcome_of(at, rounds, rules, tape.dividends_unknown) for at in range(count)]
