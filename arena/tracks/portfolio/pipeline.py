"""Take an agent through the stages, and replay what it answered with no agent."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
import pyarrow as pa

from arena.contest.track import Run
from arena.entries.failures import EntryFailedError
from arena.scoring.market_ratios import MarketRatios
from arena.scoring.outcome import OUTCOME, with_market_ratios
from arena.sim.bars import VIOLATIONS, History, Simulator, State
from arena.sim.buffers import strings, to_arrow
from arena.sim.panel.classes import YEAR
from arena.stats import ordered_sum
from arena.stats.arrays import Floats
from arena.tracks.portfolio import trajectory
from arena.tracks.portfolio.builtin import sixty_forty
from arena.tracks.portfolio.marking import Key, mark, marks_of
from arena.tracks.portfolio.material import Material
from arena.tracks.portfolio.snapshot import Snapshot, Turn
from arena.tracks.portfolio.stages import STAGES, Agent, read_output
from arena.tracks.portfolio.trajectory import Answers

_HELD, _BENCHMARK = -2, -1  # two more runs beside the agents': buy-and-hold, and 60/40


def run(opening: AbstractContextManager[Agent], material: Material) -> Run:
    """Open an agent and record its answers. Its own faults are returned, and not raised."""
    agent, table, failure, detail = None, None, None, ""
    try:
        with opening as agent:
            table = trajectory.to_table(_ask(agent, material), material)
    except EntryFailedError as error:
        failure, detail = error.failure, error.detail
    printed = getattr(agent, "log", "").rstrip()  # only code has one, and only now is it complete
    return Run(table, failure, "\n".join(filter(None, (printed, detail))))


def _ask(agent: Agent, material: Material) -> Answers:
    simulator, hold = material.simulator(), material.no_orders()
    orders: dict[int, Floats] = {}

    def account(bar: int) -> State:
        while simulator.bar < bar - 1:
            simulator.step(orders.pop(simulator.bar + 1, hold))
        return simulator.state

    answers: Answers = {}
    for bar in material.rebalances:
        turn, answers[bar] = Turn(material.snapshot(bar), partial(account, bar)), {}
        for stage in STAGES:
            if answer := agent(stage, turn):
                answers[bar][stage], turn.outputs[stage] = answer, answer.output
        if turn.rebalances:
            free = material.free_share(account(bar))[:, None]
            orders[bar] = _order(turn.targets, turn.snapshot, material) * free
    return answers


class Replay:
    """Trajectories traded side by side, and marked. A malformed one raises ValueError."""

    def __init__(
        self, trajectories: Sequence[pa.Table], material: Material, follow: bool = False
    ) -> None:
        self._material, self._first = material, material.rebalances[0]
        self._answers = [trajectory.from_table(table, material) for table in trajectories]
        bars = len(material.times) - self._first
        self._noted = (*marks_of(material.method), "cost")
        self._notes = np.full((len(trajectories), len(self._noted), bars), np.nan)
        self.weights: dict[int, tuple[Floats, Floats]] = {}  # by rebalance: held, and ordered
        simulator = material.simulator(len(trajectories) + 2)
        if follow:
            self.trail, held = simulator.follow(slice(_HELD)), simulator.weights.T
            self.trail.add(held, 0 * held, 0 * held, material.tape.mark[simulator.bar])
        history = History.joined(map(simulator.play, self._orders(simulator)))
        history.net_exposure[0] = history.gross_exposure[0] = 1  # accounts start fully invested
        self.outcomes = [self._outcome(history, run) for run in range(len(trajectories))]
        if material.method > 1:
            ratios = MarketRatios.of(material.returns[self._first :].T, history.returns[:, _HELD])
            self.outcomes = [with_market_ratios(each, ratios) for each in self.outcomes]

    def _orders(self, simulator: Simulator) -> Iterator[Floats]:
        material, hold = self._material, self._material.no_orders(len(self._answers) + 2)
        stops = [*material.rebalances[1:], len(material.times)]
        for bar, stop in zip(material.rebalances, stops, strict=True):
            snapshot, orders = material.snapshot(bar), hold.copy()
            hindsight = material.rules.oracle_mode == "ex_post"
            ahead = material.returns[bar:stop, snapshot.columns] if hindsight else None
            key = Key(snapshot, material.regimes[bar - 1], ahead)
            for run in range(len(self._answers)):
                turn = Turn(snapshot, lambda: simulator.state, run)
                self._mark(turn, key)
                if turn.rebalances:
                    orders[run] = _order(turn.targets, snapshot, material)
            orders[_BENCHMARK] = _order(sixty_forty(snapshot.classes), snapshot, material)
            orders *= material.free_share(simulator.state)[:, None]
            self.weights[bar] = simulator.state.weights, orders
            yield np.array([orders, *[hold] * (stop - bar - 1)])

    def _mark(self, turn: Turn, key: Key) -> None:
        snapshot = turn.snapshot
        answers = self._answers[turn.run][snapshot.bar]
        for stage, (output, status, _) in answers.items():
            read = read_output(stage, output, snapshot.symbols) if status == "ok" else {}
            turn.outputs[stage] = read
        notes = mark(turn, key, self._material.method)
        costs = [answers[stage].cost or 0 for stage in STAGES if stage in answers]
        if any(costs):
            notes["cost"] = float(ordered_sum(costs))
        self._notes[turn.run, :, snapshot.bar - self._first] = [
            notes.get(n, np.nan) for n in self._noted
        ]

    def _outcome(self, history: History, run: int) -> pa.Table:
        times = self._material.times[self._first :]
        numbers = {
            "return": history.returns[:, run],
            "net_exposure": history.net_exposure[:, run],
            "gross_exposure": history.gross_exposure[:, run],
            "cash_return": self._material.cash_return[self._first :],
            "market_return": history.returns[:, _HELD],
            "market_exposure": history.net_exposure[:, _HELD],
            "turnover": history.turnover[:, run],
            "confidence": np.full(len(times), np.nan),
            "benchmark_return": history.returns[:, _BENCHMARK],
            "riskless": self._material.riskless[self._first :],
            **dict(zip(self._noted, self._notes[run], strict=True)),
        }
        codes = history.violations[:, run]
        names = pa.concat_arrays([pa.nulls(1, pa.string()), strings(VIOLATIONS[1:])])
        columns = {
            "seed": to_arrow(np.zeros(len(times), np.int32)),
            "time": to_arrow(times.view(np.int64), trajectory.TIME),
            "orders": to_arrow(history.orders[:, run]),
            "violation": names.take(to_arrow(codes)),
            **{name: to_arrow(values + 0.0) for name, values in numbers.items()},  # no -0.0
        }
        schema = _schema(self._material)
        return pa.Table.from_arrays([columns[name] for name in schema.names], schema=schema)


def _schema(material: Material) -> pa.Schema:
    own = ("benchmark_return", "riskless", *marks_of(material.method))
    return pa.schema(
        [*OUTCOME, *((name, pa.float64()) for name in own)],
        metadata={"periods_per_year": repr(float(YEAR))} | material.assumed,
    )


def _order(targets: Floats, snapshot: Snapshot, material: Material) -> Floats:
    weights = np.zeros(len(material.symbols))
    weights[snapshot.columns] = targets
    return weights
