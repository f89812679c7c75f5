"""What entries held, traded and said, in the one shape that SQL and the site read."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.sim.arrays import Floats
from arena.sim.buffers import strings, to_arrow
from arena.sim.panel.timeline import TIME

if TYPE_CHECKING:
    from arena.sim.bars.trail import Trail

HOLDINGS = pa.schema(
    {
        "name": pa.string(),
        "seed": pa.int32(),
        "time": TIME,
        "symbol": pa.string(),
        "weight": pa.float64(),  # at the bar's close, as a share of the equity then
        "traded": pa.float64(),  # as a share of the equity before the bar; a sale is negative
        "cost": pa.float64(),  # likewise
        "price": pa.float64(),  # of the fill, before costs
        "decided": TIME,  # the time of the decision that came due on this bar
    }
)
"""A row for each symbol that a run held or traded on a bar. A run's rows are in order of time."""


class Statement(NamedTuple):
    """One decision, as its entry gave it."""

    time: int  # in µs, as in `decided`
    weights: Mapping[str, float] | None  # None if it left everything alone
    reason: str
    spent: float  # on a model's calls: dollars, or tokens with no price


def holdings_table(
    trail: "Trail",
    names: Sequence[str],
    symbols: Sequence[str],
    times: NDArray[np.datetime64],
    lag: int,
    rebased: Floats | float = 1.0,
) -> pa.Table:
    """Lay out a trail in which each of `names` has as many runs.

    `times` end with the trail's last bar, and a decision comes due `lag` bars after its own time.
    A mask multiplied each symbol's prices by `rebased`.
    """
    from arena.sim.bars.state import DUST

    weight, traded, cost = (
        np.array(grids).transpose(2, 0, 1) for grids in (trail.weights, trail.traded, trail.costs)
    )
    weight, traded = (np.where(abs(grid) > DUST, grid, 0.0) for grid in (weight, traded))
    cells = run, step, symbol = np.nonzero((weight != 0) | (traded != 0))
    entry, seed = np.divmod(run, len(weight) // len(names))
    ticks, bar = times.view(np.int64), step + len(times) - len(trail.weights)
    columns = [
        strings(names).take(to_arrow(entry)),
        to_arrow(seed.astype(np.int32)),
        to_arrow(ticks[bar], TIME),
        strings(symbols).take(to_arrow(symbol)),
        *(to_arrow(grid[cells]) for grid in (weight, traded, cost)),
        to_arrow((np.array(trail.prices) / rebased)[step, symbol]),
        to_arrow(ticks[np.maximum(bar - lag, 0)], TIME),
    ]
    return pa.Table.from_arrays(columns, schema=HOLDINGS)
