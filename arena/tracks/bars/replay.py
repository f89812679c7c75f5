"""From trajectories to outcomes, with no agent."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.contest.holdings import holdings_table
from arena.scoring.outcome import OUTCOME
from arena.sim.arrays import Floats
from arena.sim.bars import VIOLATIONS, History, Simulator
from arena.sim.buffers import strings, to_arrow
from arena.tracks.bars.material import Material
from arena.tracks.bars.trajectory import Stored, seed_and_time

BATCH_CELLS = 1 << 14  # weights in one step: more would fall out of the processor's cache
BATCH_ROWS = 1 << 21  # of outcomes that are made together
BLOCK_CELLS = 1 << 21  # weights that are unpacked at a time


def replay(trajectories: Sequence[pa.Table], material: Material) -> list[pa.Table]:
    seeds, bars = material.rules.seeds, len(material.decision_bars)
    size = max(1, min(BATCH_CELLS // len(material.symbols), BATCH_ROWS // bars) // seeds)
    outcomes, blank = [], _blank_outcome(material)
    for first in range(0, len(trajectories), size):
        batch = [Stored(each, material) for each in trajectories[first : first + size]]
        simulator = material.simulator(len(batch))
        history = History.joined(map(simulator.play, _orders(batch, material, seeds)))
        for index, stored in enumerate(batch):
            columns = account_columns(history, slice(index * seeds, (index + 1) * seeds))
            columns["confidence"] = _earning_confidence(stored.noted("confidence"), material)
            columns["cost"] = to_arrow(stored.noted("cost").ravel())
            outcomes.append(_filled(blank, columns))
    return outcomes


def holdings(
    trajectories: Mapping[str, pa.Table], material: Material, first_seed: bool
) -> Iterator[pa.Table]:
    stored = [Stored(each, material) for each in trajectories.values()]
    seeds = 1 if first_seed else material.rules.seeds  # a seed's draws depend on no later one
    simulator = Simulator(material.venue, seeds, len(stored), material.start)
    names, lag = list(trajectories), 1 + material.rules.costs.delay_bars
    for orders in _orders(stored, material, seeds):
        trail = simulator.follow(slice(None))
        simulator.play(orders)
        times = material.times[: simulator.bar + 1]
        yield holdings_table(trail, names, material.symbols, times, lag, material.rebased)


def _orders(batch: Sequence[Stored], material: Material, seeds: int) -> Iterator[Floats]:
    """Yield the orders of the first `seeds` a block at a time, bars × runs × symbols."""
    size = max(1, BLOCK_CELLS // (len(batch) * material.rules.seeds * len(material.symbols)))
    for first in range(0, len(material.decision_bars), size):
        by_entry = [stored.orders(slice(first, first + size))[..., :seeds] for stored in batch]
        yield np.concatenate(by_entry, axis=2).transpose(0, 2, 1)


def _blank_outcome(material: Material) -> pa.Table:
    """Return the columns that every outcome shares, and nulls in the others."""
    seeds = material.rules.seeds
    keys = seed_and_time(material.times[material.start + 1 :], seeds)
    nulls = {kind: pa.nulls(len(keys[0]), kind) for kind in set(OUTCOME.types[2:])}
    stated = {"periods_per_year": repr(float(material.periods_per_year))} | material.assumed
    columns = [*keys, *map(nulls.get, OUTCOME.types[2:])]
    shared = {
        name: to_arrow(np.tile(getattr(material, name) + 0.0, seeds))
        for name in ("cash_return", "market_return", "market_exposure")
    }
    return _filled(pa.Table.from_arrays(columns, schema=OUTCOME.with_metadata(stated)), shared)


def _filled(blank: pa.Table, columns: Mapping[str, pa.Array]) -> pa.Table:
    stated = {name: each for name, each in columns.items() if each.null_count < len(each)}
    arrays = [stated.get(name, blank[name]) for name in blank.column_names]
    return pa.Table.from_arrays(arrays, schema=blank.schema)


def account_columns(history: History, runs: slice) -> dict[str, pa.Array]:
    """Return the columns of an outcome that the simulator fills, by run and then by bar."""

    def of(by_run: NDArray[Any]) -> NDArray[Any]:
        return by_run[:, runs].T.ravel()

    return {
        "return": to_arrow(of(history.returns) + 0.0),  # adding zero turns -0.0 into 0.0
        "net_exposure": to_arrow(of(history.net_exposure) + 0.0),
        "gross_exposure": to_arrow(of(history.gross_exposure) + 0.0),
        "turnover": to_arrow(of(history.turnover) + 0.0),
        "orders": to_arrow(of(history.orders)),
        "violation": _violation_names(of(history.violations)),
    }


def _earning_confidence(stated: Floats, material: Material) -> pa.Array:
    """Move each stated confidence to the first bar that its position earns."""
    at_close = ~material.venue.tape.has_opens[material.start + 1 :]
    decision = np.arange(len(at_close)) - at_close - material.venue.costs.delay_bars
    return to_arrow(np.where(decision >= 0, stated[:, np.maximum(decision, 0)], np.nan).ravel())


def _violation_names(codes: NDArray[np.int8]) -> pa.Array:
    if not codes.any():
        return pa.nulls(len(codes), pa.string())
    names = pa.concat_arrays([pa.nulls(1, pa.string()), strings(VIOLATIONS[1:])])
    return names.take(to_arrow(codes))
