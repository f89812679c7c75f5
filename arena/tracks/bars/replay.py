"""From trajectories to outcomes, with no agent."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.agents.protocol import Floats
from arena.contest.holdings import holdings_table
from arena.scoring.outcome import OUTCOME
from arena.sim.bars import VIOLATIONS, History
from arena.sim.buffers import strings, to_arrow, to_numpy, whole
from arena.tracks.bars.material import Material
from arena.tracks.bars.trajectory import StoredOrders, check, seed_and_time

BATCH_CELLS = 1 << 14  # weights in one step: more would fall out of the processor's cache
BLOCK_BARS = 512  # unpacked at a time


def replay(trajectories: Sequence[pa.Table], material: Material) -> list[pa.Table]:
    for trajectory in trajectories:
        check(trajectory, material)
    size = max(1, BATCH_CELLS // (material.rules.seeds * len(material.symbols)))
    batches = (trajectories[first : first + size] for first in range(0, len(trajectories), size))
    return [outcome for batch in batches for outcome in _replay_together(batch, material)]


def holdings(
    trajectories: Mapping[str, pa.Table], material: Material, first_seed: bool
) -> pa.Table:
    for trajectory in trajectories.values():
        check(trajectory, material)
    rules, simulator = material.rules, material.simulator(len(trajectories))
    trail = simulator.follow(slice(None, None, rules.seeds if first_seed else 1))
    for orders in _orders(list(trajectories.values()), material):
        simulator.play(orders)
    lag = 1 + rules.costs.delay_bars
    return holdings_table(
        trail, list(trajectories), material.symbols, material.times, lag, material.rebased
    )


def _replay_together(trajectories: Sequence[pa.Table], material: Material) -> Iterator[pa.Table]:
    seeds, simulator = material.rules.seeds, material.simulator(len(trajectories))
    history = History.joined(map(simulator.play, _orders(trajectories, material)))
    for index, trajectory in enumerate(trajectories):
        yield _outcome(history, slice(index * seeds, (index + 1) * seeds), trajectory, material)


def _orders(trajectories: Sequence[pa.Table], material: Material) -> Iterator[Floats]:
    """Yield the orders a block at a time, bars × runs × symbols."""
    seeds = material.rules.seeds
    stored = [[StoredOrders(t, symbol, seeds) for t in trajectories] for symbol in material.symbols]
    for first in range(0, len(material.decision_bars), BLOCK_BARS):
        block = slice(first, first + BLOCK_BARS)
        by_symbol = [np.vstack([entry.read(block) for entry in field]).T for field in stored]
        # Laid out as the simulator works, so that a step reads one piece of memory.
        orders = np.empty((len(by_symbol[0]), len(stored), len(trajectories) * seeds))
        yield np.stack(by_symbol, axis=1, out=orders).transpose(0, 2, 1)


def _outcome(history: History, runs: slice, trajectory: pa.Table, material: Material) -> pa.Table:
    seeds = material.rules.seeds

    def own(by_run: Floats) -> pa.Array:
        return to_arrow(by_run[:, runs].T.ravel() + 0.0)  # adding zero turns -0.0 into 0.0

    def shared(by_bar: Floats) -> pa.Array:
        return to_arrow(np.tile(by_bar + 0.0, seeds))

    columns = [
        *seed_and_time(material.times[material.start + 1 :], seeds),
        own(history.returns),
        own(history.net_exposure),
        own(history.gross_exposure),
        shared(material.cash_return),
        shared(material.market_return),
        shared(material.market_exposure),
        own(history.turnover),
        to_arrow(history.orders[:, runs].T.ravel()),
        _earning_confidence(trajectory, material),
        whole(trajectory["cost"]),
        violation_names(history.violations[:, runs].T.ravel()),
    ]
    schema = OUTCOME.with_metadata(
        {"periods_per_year": repr(float(material.periods_per_year))} | material.assumed
    )
    return pa.Table.from_arrays(columns, schema=schema)


def _earning_confidence(trajectory: pa.Table, material: Material) -> pa.Array:
    """Move each stated confidence to the first bar that its position earns."""
    stated = to_numpy(whole(trajectory["confidence"]), np.float64, np.nan)
    at_close = ~material.venue.tape.has_opens[material.start + 1 :]
    decision = np.arange(len(at_close)) - at_close - material.venue.costs.delay_bars
    moved = stated.reshape(material.rules.seeds, -1)[:, np.maximum(decision, 0)]
    return to_arrow(np.where(decision >= 0, moved, np.nan).ravel())


def violation_names(codes: NDArray[np.int8]) -> pa.Array:
    if not codes.any():
        return pa.nulls(len(codes), pa.string())
    names = pa.concat_arrays([pa.nulls(1, pa.string()), strings(VIOLATIONS[1:])])
    return names.take(to_arrow(codes))
