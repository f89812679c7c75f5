"""What attacks are made of. Each is built so that only one defence stands in its way."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from arena.core.models import Json
from arena.scoring.outcome import OUTCOME
from arena.sim.buffers import to_arrow
from arena.sim.calendar import DAY
from arena.stats.arrays import Floats
from arena.stats.draws import derive_seed, uniforms

YEAR = 252


class Finding(NamedTuple):
    defended: bool
    detail: str


def draws(label: str, *shape: int) -> Floats:
    """Return near-normal draws, from bits that no release of numpy changes."""
    return np.asarray(uniforms(derive_seed(b"audit", label), (*shape, 12)).sum(-1) - 6)


def record(label: str, bars: int, annual_sharpe: float, deviation: float = 0.005) -> Floats:
    """Return daily returns with exactly this Sharpe ratio and deviation."""
    noise = draws(label, bars)
    standard = (noise - noise.mean()) / noise.std(ddof=1)
    return np.asarray((standard + annual_sharpe / math.sqrt(YEAR)) * deviation)


def outcome(returns: ArrayLike, first_day: int = 0, **columns: ArrayLike) -> pa.Table:
    """Return what the simulator would record of seeds × bars, invested whenever they move."""
    grid = np.atleast_2d(returns)
    seeds, bars = grid.shape
    values = {
        "seed": np.arange(seeds)[:, None],
        "time": (first_day + np.arange(bars)) * DAY,
        "return": grid,
        **dict.fromkeys(["net_exposure", "gross_exposure"], grid != 0),
        **dict.fromkeys(["cash_return", "market_return", "turnover", "orders"], 0),
        "market_exposure": 1,
        **columns,
    }

    def column(field: pa.Field) -> pa.Array:
        if field.name not in values:
            return pa.nulls(grid.size, field.type)
        kind = "f8" if pa.types.is_floating(field.type) else f"i{field.type.bit_width // 8}"
        return to_arrow(
            np.broadcast_to(values[field.name], grid.shape).astype(kind).ravel(), field.type
        )

    schema = OUTCOME.with_metadata({"periods_per_year": str(YEAR)})
    return pa.Table.from_arrays(list(map(column, OUTCOME)), schema=schema)


def unranked(rows: Iterable[Json], gate: str | None = None) -> Finding:
    """Find an attack defended if none of its rows ranks, and each fails `gate` if one is named."""
    rows = list(rows)
    for row in rows:
        if row["eligible"]:
            return Finding(False, f"{row['name']} was ranked, at z = {row['z']:.2f}")
        if gate and gate not in row["failed_gates"]:
            return Finding(False, f"{row['name']} passed {gate}")
    faults = f" ({', '.join(rows[0]['faults'])})" if rows[0]["faults"] else ""
    return Finding(True, f"fails {', '.join(rows[0]['failed_gates'])}{faults}")


def ranked_first(row: Json) -> Finding:
    if row["rank"] == 1:
        return Finding(True, f"ranked first, at z = {row['z']:.2f}")
    return Finding(False, f"not first; it fails {', '.join(row['failed_gates']) or 'no gate'}")
