"""The trajectory: one row for each order, conversion and lost tick, by task and then by time."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arena.sim import buffers
from arena.sim.arrays import Ints
from arena.sim.book.accounts import Decisions
from arena.sim.book.day import Day
from arena.sim.book.session import MAX_ORDERS, Session
from arena.sim.book.strategy import INVALID

ORDERS = pa.schema(
    [
        ("task", pa.string()),
        ("timestamp", pa.int64()),
        ("action", pa.string()),
        ("symbol", pa.string()),  # empty unless the action is a valid order
        ("price", pa.int64()),
        ("quantity", pa.int64()),
    ]
)
LOST = ("error", "shape", "overrun")  # the faults that cost a strategy its tick
_ACTIONS = ("order", "convert", *LOST)
_ORDER, _CONVERT = 0, 1


def record(task: str, session: Session) -> pa.Table:
    day, decisions = session.result.day, session.result.decisions
    converted = np.flatnonzero(decisions.conversions)
    parts = [
        _rows(decisions.ticks, _ORDER, *decisions.orders.T),
        _rows(converted, _CONVERT, INVALID, 0, decisions.conversions[converted]),
        *(
            _rows(np.array(fault.ticks), _ACTIONS.index(kind), INVALID, 0, 0)
            for kind, fault in sorted(session.faults.items())
            if kind in LOST
        ),
    ]
    rows = np.hstack(parts)
    ticks, actions, products, prices, quantities = rows[:, np.argsort(rows[0], kind="stable")]
    columns = [
        _spelt([task], np.zeros_like(ticks)),
        buffers.to_arrow(day.timestamps[ticks]),
        _spelt(_ACTIONS, actions),
        _spelt(["", *day.products], products - INVALID),
        buffers.to_arrow(prices),
        buffers.to_arrow(quantities),
    ]
    return pa.Table.from_arrays(columns, schema=ORDERS)


def split(trajectory: pa.Table, tasks: Sequence[str]) -> list[pa.Table]:
    """Return each task's rows."""
    if not trajectory.schema.equals(ORDERS) or any(c.null_count for c in trajectory.columns):
        raise ValueError(f"a trajectory has the columns {', '.join(ORDERS.names)}, with no nulls")
    places = _places(trajectory, "task", tasks)
    return [trajectory.filter(buffers.to_arrow(places == place)) for place in range(len(tasks))]


def decisions_in(rows: pa.Table, day: Day) -> tuple[Decisions, int]:
    """Return one task's decisions, and how many ticks it lost."""
    timestamps, prices, quantities = (
        buffers.to_numpy(buffers.whole(rows[name]), np.int64)
        for name in ("timestamp", "price", "quantity")
    )
    actions = _places(rows, "action", _ACTIONS)
    products = _places(rows, "symbol", ["", *day.products]) + INVALID
    ticks = np.searchsorted(day.timestamps, timestamps).clip(max=len(day.timestamps) - 1)
    if (day.timestamps[ticks] != timestamps).any() or (np.diff(ticks) < 0).any():
        raise ValueError("the trajectory's timestamps are not the day's, in order")
    ordered, converted = actions == _ORDER, actions == _CONVERT
    if (
        (prices < 0).any()
        or (quantities == np.iinfo(np.int64).min).any()
        or ordered.sum() > MAX_ORDERS
    ):
        raise ValueError("the trajectory has orders that no strategy can send")
    conversions = np.zeros(len(day.timestamps), np.int64)
    conversions[ticks[converted]] = quantities[converted]
    orders = np.column_stack([products, prices, quantities])[ordered]
    lost = len(np.unique(ticks[~ordered & ~converted]))
    return Decisions(ticks[ordered], orders, conversions), lost


def _rows(ticks: Ints, *fields: Ints | int) -> Ints:
    return np.stack(np.broadcast_arrays(ticks, *fields)).astype(np.int64)


def _spelt(words: Sequence[str], indices: Ints) -> pa.Array:
    return buffers.strings(words).take(buffers.to_arrow(indices))


def _places(rows: pa.Table, column: str, words: Sequence[str]) -> Ints:
    found = buffers.whole(pc.index_in(rows[column], buffers.strings(words)))
    if found.null_count:
        raise ValueError(f"the trajectory has an unknown {column}")
    return buffers.to_numpy(found, np.int32).astype(np.int64)
