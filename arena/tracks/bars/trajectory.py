"""An entry's raw decisions, as a table.

There is a row for each seed and decision, ordered by seed and then by time, which is that of the
last bar seen. Each symbol has a column `weight:SYMBOL`, in which null leaves the position alone.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from math import isnan
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.agents.protocol import Decisions
from arena.contest.holdings import Statement
from arena.sim.arrays import Floats
from arena.sim.bars.state import Flags
from arena.sim.buffers import strings, to_arrow, to_numpy, whole
from arena.tracks.bars.material import Material

WEIGHT = "weight:"
TIME = pa.timestamp("us", "UTC")
_NOTES = [("confidence", pa.float64()), ("cost", pa.float64()), ("rationale", pa.string())]


class MalformedTrajectoryError(ValueError):
    pass


@dataclass
class Recording:
    """Decisions as they are made. Until one is written, it is to hold."""

    material: Material
    targets: Floats  # seeds × decisions × symbols
    held: Flags
    confidence: Floats  # seeds × decisions; NaN where none is stated
    cost: Floats
    rationale: dict[tuple[int, int], str] = field(default_factory=dict)

    @classmethod
    def blank(cls, material: Material) -> Self:
        shape = (material.rules.seeds, len(material.decision_bars), len(material.symbols))
        unstated = np.full(shape[:2], np.nan)
        return cls(material, np.zeros(shape), np.ones(shape, bool), unstated, unstated.copy())

    @classmethod
    def planned(cls, material: Material, weights: Floats, confidence: Floats | None = None) -> Self:
        """Give all seeds the same decisions: a row for each of the material's bars. NaN holds."""
        recording, decided = cls.blank(material), slice(material.start, -1)
        recording.targets[:] = np.nan_to_num(weights[decided], posinf=np.inf, neginf=-np.inf)
        recording.held[:] = np.isnan(weights[decided])
        if confidence is not None:
            recording.confidence[:] = confidence[decided]
        return recording

    def write(self, bar: int, decisions: Decisions) -> None:
        row = bar - self.material.start
        self.targets[:, row] = decisions.targets
        self.held[:, row] = False if decisions.held is None else decisions.held
        if decisions.confidence is not None:
            self.confidence[:, row] = decisions.confidence
        if decisions.cost is not None:
            self.cost[:, row] = decisions.cost
        for seed, text in enumerate(decisions.rationale or ()):
            if text:
                self.rationale[seed, row] = text.encode(errors="replace").decode()

    def to_table(self) -> pa.Table:
        weights = [
            _weight_column(self.targets[:, :, symbol].ravel(), self.held[:, :, symbol].ravel())
            for symbol in range(len(self.material.symbols))
        ]
        rationale = pa.nulls(self.cost.size, pa.string())
        if self.rationale:
            rationale = pa.array(map(self.rationale.get, np.ndindex(self.cost.shape)), pa.string())
        notes = [to_arrow(self.confidence.ravel()), to_arrow(self.cost.ravel()), rationale]
        columns = [*_keys(self.material), *notes, *weights]
        return pa.Table.from_arrays(columns, schema=_schema(self.material))


def as_orders(targets: Floats, held: Flags | None = None) -> Floats:
    """Return weights as the simulator takes them, where NaN holds and so a stated NaN is inf."""
    orders = np.fmin(targets, np.inf)
    return orders if held is None else np.where(held, np.nan, orders)


def check(trajectory: pa.Table, material: Material) -> None:
    """Raise MalformedTrajectoryError unless the table is a trajectory for this material."""
    if not trajectory.schema.equals(_schema(material)):
        raise MalformedTrajectoryError(
            "the trajectory's columns are not those of this window's symbols"
        )
    for name, expected in zip(("seed", "time"), _keys(material), strict=True):
        if not whole(trajectory[name]).equals(expected):
            raise MalformedTrajectoryError(
                f"the trajectory needs a row for each of {material.rules.seeds} seeds and "
                f"{len(material.decision_bars):,} decisions, in order: its {name} column differs"
            )
    for name, highest in (("confidence", 1.0), ("cost", np.finfo(float).max)):
        stated = to_numpy(whole(trajectory[name]), np.float64)
        if not ((stated >= 0) & (stated <= highest)).all():
            raise MalformedTrajectoryError(
                f"the trajectory has a {name} that is negative, too large or NaN"
            )


class StoredOrders:
    """One symbol's column of a checked trajectory, read in place."""

    def __init__(self, trajectory: pa.Table, symbol: str, seeds: int) -> None:
        chunks = trajectory[WEIGHT + symbol]
        column = chunks.chunk(0) if chunks.num_chunks == 1 else whole(chunks)
        validity, data = column.buffers()

        def grid(kind: pa.DataType, buffer: pa.Buffer, dtype: type) -> NDArray[Any]:
            array = pa.Array.from_buffers(kind, len(column), [None, buffer], offset=column.offset)
            return to_numpy(array, dtype).reshape(seeds, -1)

        self._targets = grid(pa.float64(), data, np.float64)
        self._held = ~grid(pa.bool_(), validity, bool) if column.null_count else None

    def read(self, decisions: slice) -> Floats:
        """Return seeds × decisions, in the form that `as_orders` gives."""
        held = None if self._held is None else self._held[:, decisions]
        return as_orders(self._targets[:, decisions], held)


def blanked(trajectory: pa.Table, names: Iterable[str]) -> pa.Table:
    """Return a trajectory in which those columns state nothing."""
    for name in names:
        index = trajectory.schema.get_field_index(name)
        blank = pa.nulls(trajectory.num_rows, trajectory.field(index).type)
        trajectory = trajectory.set_column(index, name, blank)
    return trajectory


def long_form(trajectory: pa.Table) -> pa.Table:
    """Return a row for each seed, time and symbol. A null weight leaves the position alone."""
    names = [name for name in trajectory.column_names if name.startswith(WEIGHT)]
    row, symbol = np.divmod(np.arange(trajectory.num_rows * len(names)), len(names))
    weights = pa.concat_arrays([whole(trajectory[name]) for name in names])
    return (
        trajectory.drop_columns(names)
        .take(to_arrow(row))
        .add_column(
            2, "symbol", strings([n.removeprefix(WEIGHT) for n in names]).take(to_arrow(symbol))
        )
        .add_column(3, "weight", weights.take(to_arrow(symbol * trajectory.num_rows + row)))
    )


def statements(trajectory: pa.Table, last: int) -> list[Statement]:
    """A model answers once for all seeds, each of which states its share of the cost."""
    seed = to_numpy(whole(trajectory["seed"]), np.int32)
    rows, seeds = trajectory.filter(to_arrow(seed == 0)), int(seed.max(initial=0)) + 1
    if "symbol" not in rows.column_names:
        rows = long_form(rows[-last:])
    ticks = to_numpy(whole(rows["time"]), np.int64)
    starts = np.flatnonzero(np.diff(ticks, prepend=ticks[:1] - 1)).tolist()
    weights, costs = (to_numpy(whole(rows[n]), np.float64, np.nan) for n in ("weight", "cost"))
    symbols, reasons = rows["symbol"].to_pylist(), rows["rationale"].to_pylist()
    wanted, spent = weights.tolist(), (np.nan_to_num(costs) * seeds).tolist()
    made = []
    for start, stop in pairwise([*starts[-last:], len(ticks)]):
        stated = {symbols[at]: wanted[at] for at in range(start, stop) if not isnan(wanted[at])}
        made.append(
            Statement(int(ticks[start]), stated or None, reasons[start] or "", spent[start])
        )
    return made


def seed_and_time(times: NDArray[np.datetime64], seeds: int) -> list[pa.Array]:
    """Return the two columns that start a table ordered by seed and then by time."""
    seed = np.repeat(np.arange(seeds, dtype=np.int32), len(times))
    return [to_arrow(seed), to_arrow(np.tile(times.view(np.int64), seeds), TIME)]


def _keys(material: Material) -> list[pa.Array]:
    return seed_and_time(material.times[material.start : -1], material.rules.seeds)


def _schema(material: Material) -> pa.Schema:
    weights = [(WEIGHT + symbol, pa.float64()) for symbol in material.symbols]
    return pa.schema([("seed", pa.int32()), ("time", TIME), *_NOTES, *weights])


def _weight_column(targets: Floats, held: Flags) -> pa.Array:
    stated = pa.py_buffer(np.packbits(~held, bitorder="little"))
    return pa.Array.from_buffers(pa.float64(), len(targets), [stated, pa.py_buffer(targets)])
