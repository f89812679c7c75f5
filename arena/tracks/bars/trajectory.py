"""An entry's raw decisions, as a table.

Rows are ordered by seed and then by time, which is that of the last bar seen. Each symbol has a
column `weight:SYMBOL`, in which null leaves the position alone.

Method 1 spells out a row for each seed and decision. From method 2 on, a seed other than the first
has a row only for its first decision and where it differs from the first seed. A last column,
`unchanged`, marks a row whose weights are left out, being those of its seed's decision before.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import isnan
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.contest.holdings import Statement
from arena.core import tables
from arena.sim.arrays import Floats
from arena.sim.bars.state import Flags
from arena.sim.buffers import strings, to_arrow, to_numpy, whole
from arena.sim.panel.timeline import TIME
from arena.tracks.bars.material import Material
from arena.tracks.bars.rules import MAX_SEEDS

WEIGHT, UNCHANGED = "weight:", "unchanged"
_NOTES = [("confidence", pa.float64()), ("cost", pa.float64()), ("rationale", pa.string())]
_COMPARED_COLUMNS = 64  # spelled out at a time


class MalformedTrajectoryError(ValueError):
    pass


class Layout(NamedTuple):
    """Which row of a trajectory has what, for each of seeds × decisions."""

    times: NDArray[np.datetime64]
    notes: NDArray[np.intp]
    weights: NDArray[np.intp]

    @classmethod
    def of(cls, trajectory: pa.Table) -> Self:
        seed = to_numpy(whole(trajectory["seed"]), np.int32, -1).astype(np.intp)
        time = to_numpy(whole(trajectory["time"]), np.int64)
        times, seeds = time[seed == 0], int(seed.max(initial=0)) + 1
        decision = np.searchsorted(times, time).clip(max=len(times) - 1)
        if not (
            len(times)
            and seed[0] == 0
            and np.count_nonzero(decision == 0) == seeds <= MAX_SEEDS
            and (times[decision] == time).all()
            and (np.diff(seed * len(times) + decision) > 0).all()
        ):
            raise MalformedTrajectoryError(
                "the trajectory needs a row for each decision, in order of seed and then of time"
            )
        notes = np.tile(np.arange(len(times)), (seeds, 1))
        notes[seed, decision] = np.arange(len(seed))
        weights = notes
        if UNCHANGED in trajectory.schema.names:
            unchanged = to_numpy(whole(trajectory[UNCHANGED]), bool, False)[notes]
            first = _carried(notes[:1], unchanged[:1])
            own = notes >= len(times)
            weights = _carried(np.where(own, notes, first), unchanged & own)
        return cls(times.view("M8[us]"), notes, weights)


class Stored:
    """A trajectory that suits its material, read in place."""

    def __init__(self, trajectory: pa.Table, material: Material) -> None:
        """Raise MalformedTrajectoryError unless the table is a trajectory for this material."""
        if not trajectory.schema.equals(schema(material.symbols, compact=material.method > 1)):
            raise MalformedTrajectoryError(
                "the trajectory's columns are not those of this window's symbols"
            )
        self._table, self._layout = trajectory, Layout.of(trajectory)
        seeds, times = material.rules.seeds, material.times[material.start : -1]
        if (
            len(self._layout.notes) != seeds
            or not np.array_equal(self._layout.times, times)
            or (material.method == 1 and trajectory.num_rows != seeds * len(times))
        ):
            raise MalformedTrajectoryError(
                f"the trajectory needs a row for each of {seeds} seeds and {len(times):,} decisions"
            )
        for name, highest in (("confidence", 1.0), ("cost", np.finfo(float).max)):
            stated = to_numpy(whole(trajectory[name]), np.float64)
            if not ((stated >= 0) & (stated <= highest)).all():
                raise MalformedTrajectoryError(
                    f"the trajectory has a {name} that is negative, too large or NaN"
                )
        self._columns = [_in_place(trajectory[WEIGHT + symbol]) for symbol in material.symbols]

    def noted(self, name: str) -> Floats:
        """Return a column of numbers as seeds × decisions, with NaN where it states none."""
        return to_numpy(whole(self._table[name]), np.float64, np.nan)[self._layout.notes]

    def orders(self, decisions: slice) -> Floats:
        """Return decisions × symbols × seeds, in the form that `as_orders` gives."""
        wanted = self._layout.weights[:, decisions].T
        rows, places = np.unique(wanted, return_inverse=True)
        targets = np.empty((len(self._columns), len(rows)))
        held = np.zeros(targets.shape, bool)
        for symbol, (values, nulls) in enumerate(self._columns):
            targets[symbol] = values[rows]
            if nulls is not None:
                held[symbol] = nulls[rows]
        by_row = np.ascontiguousarray(as_orders(targets, held).T)
        return by_row[places.reshape(wanted.shape)].transpose(0, 2, 1)


def schema(symbols: Sequence[str], compact: bool) -> pa.Schema:
    weights = [(WEIGHT + symbol, pa.float64()) for symbol in symbols]
    marks = [(UNCHANGED, pa.bool_())] if compact else []
    return pa.schema([("seed", pa.int32()), ("time", TIME), *_NOTES, *weights, *marks])


def as_orders(targets: Floats, held: Flags | None = None) -> Floats:
    """Return weights as the simulator takes them, where NaN holds and so a stated NaN is inf."""
    orders = np.fmin(targets, np.inf)
    return orders if held is None else np.where(held, np.nan, orders)


def spelled_out(trajectory: pa.Table, seeds: int | None = None, last: int = 0) -> pa.Table:
    """Return a trajectory as method 1 has it: of the first `seeds`, and the `last` decisions."""
    layout = Layout.of(trajectory)
    notes, weights = layout.notes[:seeds, -last:], layout.weights[:seeds, -last:]
    rows = [to_arrow(each.ravel()) for each in (notes, weights)]
    names = [name for name in trajectory.column_names[2:] if name != UNCHANGED]
    columns = [trajectory[name].take(rows[name.startswith(WEIGHT)]) for name in names]
    keys = seed_and_time(layout.times[-last:], len(notes))
    return pa.Table.from_arrays([*keys, *columns], ["seed", "time", *names])


def first_difference(left: pa.Table, right: pa.Table) -> str | None:
    """Compare what was decided, since a last bit may settle which rows are left out."""
    found = tables.first_difference(left, right)
    if not (found and UNCHANGED in right.schema.names and left.schema.equals(right.schema)):
        return found
    names = left.column_names[2:-1]
    for first in range(0, len(names), _COMPARED_COLUMNS):
        some = ["seed", "time", *names[first : first + _COMPARED_COLUMNS], UNCHANGED]
        if found := tables.first_difference(*(spelled_out(t.select(some)) for t in (left, right))):
            return found
    return None


def blanked(trajectory: pa.Table, names: Iterable[str]) -> pa.Table:
    """Return a trajectory in which those columns state nothing."""
    for name in names:
        index = trajectory.schema.get_field_index(name)
        blank = pa.nulls(trajectory.num_rows, trajectory.field(index).type)
        trajectory = trajectory.set_column(index, name, blank)
    return trajectory


def long_form(trajectory: pa.Table) -> pa.Table:
    """Return a row for each seed, time and symbol. A null weight leaves the position alone."""
    if UNCHANGED in trajectory.schema.names:
        trajectory = spelled_out(trajectory)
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
    seeds = int(seed.max(initial=0)) + 1
    if "symbol" in trajectory.column_names:
        rows = trajectory.filter(to_arrow(seed == 0))
    else:
        rows = long_form(spelled_out(trajectory, 1, last))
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


def _carried(rows: NDArray[np.intp], unchanged: Flags) -> NDArray[np.intp]:
    """Replace each seed's rows that are `unchanged` with the last before them that is not."""
    latest = np.maximum.accumulate(np.where(unchanged, 0, np.arange(rows.shape[1])), axis=1)
    return np.take_along_axis(rows, latest, axis=1)


def _in_place(chunks: pa.ChunkedArray) -> tuple[Floats, Flags | None]:
    """Return a column's numbers, and where they are null if they ever are."""
    column = whole(chunks)
    validity, data = column.buffers()

    def values(kind: pa.DataType, buffer: pa.Buffer, dtype: type) -> NDArray[Any]:
        array = pa.Array.from_buffers(kind, len(column), [None, buffer], offset=column.offset)
        return to_numpy(array, dtype)

    nulls = ~values(pa.bool_(), validity, bool) if column.null_count else None
    return values(pa.float64(), data, np.float64), nulls
