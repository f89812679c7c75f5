"""Accounts as a table, so that they can go on with later bars, and with no earlier ones.

There is a row for each run and symbol, in that order. It holds the account, and what the tape
remembers of the symbol. The runs go on with the same bits as if they had never stopped.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.sim.arrays import Floats
from arena.sim.bars.simulator import Simulator
from arena.sim.bars.state import State
from arena.sim.bars.tape import Tape
from arena.sim.bars.venue import Venue
from arena.sim.buffers import distinct, strings, to_arrow, to_numpy, whole
from arena.sim.market import Market

_OF_RUNS = ("cash", "gross", "equity", "peak")
_OF_POSITIONS = ("units", "values")


def save(simulator: Simulator) -> pa.Table:
    """Return every account as it stands after the simulator's last step."""
    state, tape = simulator.state, simulator.tape
    symbols, runs = state.units.shape
    grids: dict[str, Any] = {
        "bar": np.int64(simulator.venue.bars_before + state.bar),
        "mark": tape.mark[state.bar, :, None],
        "ended": tape.ended[state.bar, :, None],
        "has_shown_volume": tape.has_shown_volume[state.bar, :, None],
        **{name: getattr(state, name) for name in (*_OF_RUNS, *_OF_POSITIONS)},
        "stopped": False if state.stopped is None else state.stopped,
        "working": np.nan if state.working is None else state.working,
        **{f"delayed_{age}": orders for age, orders in enumerate(state.delayed)},
    }

    def column(grid: Any, kind: pa.DataType | None = None) -> pa.Array:
        return to_arrow(np.broadcast_to(grid, (symbols, runs)).T.flatten(), kind)

    columns = {
        "run": column(np.arange(runs)),
        "symbol": strings(tape.symbols).take(column(np.arange(symbols)[:, None])),
        "time": column(tape.times[state.bar].astype(np.int64), pa.timestamp("us", "UTC")),
        **{name: column(grid) for name, grid in grids.items()},
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def resume(
    saved: pa.Table,
    later: Market,
    venue: Callable[[Tape], Venue],
    seeds: int = 1,
    joining: int = 0,
) -> Simulator:
    """Return the saved runs, and then `joining` more entries in cash, ready for the `later` bars.

    `venue` gives a tape the terms that the runs had. A symbol that `later` lacks is halted.
    """
    known, symbol_of_row = distinct(whole(saved["symbol"]))
    symbols = tuple(sorted({*known, *later.symbols}))
    place = np.searchsorted(symbols, known)[symbol_of_row]
    run = np.arange(saved.num_rows) // len(known)
    runs = saved.num_rows // len(known)
    if runs % seeds or np.bincount(symbol_of_row).tolist() != [runs] * len(known):
        raise ValueError(f"saved accounts need a row for each symbol in each of {seeds} seeds")

    def read(name: str, dtype: Any = np.float64) -> NDArray[Any]:
        return to_numpy(whole(saved[name]), dtype, np.nan)

    def spread(name: str, start: Any, where: Any) -> NDArray[Any]:
        grid = np.array(start)
        grid[where] = read(name, bool if grid.dtype == bool else np.float64)
        return grid

    time, nothing = read("time", "M8[us]")[:1], np.zeros(len(symbols), bool)
    if not (later.times > time).all():
        raise ValueError(f"the accounts were saved at {time[0]}: give only later bars")
    last_bar = {
        "close": spread("mark", np.zeros(len(symbols)), place),
        "volume": spread("has_shown_volume", nothing, place).astype(float),
        "delisting_return": np.where(spread("ended", nothing, place), 0.0, np.nan),
    }
    terms = venue(Tape.of(_joined(time, symbols, last_bar, later)))
    terms = replace(terms, bars_before=int(read("bar", np.int64)[0]))
    simulator = Simulator(terms, seeds, runs // seeds + joining)
    cash = simulator.state
    working = spread("working", np.full_like(cash.units, np.nan), (place, run))
    stopped = spread("stopped", np.zeros(len(cash.equity), bool), run)
    simulator.state = State(
        bar=0,
        **{name: spread(name, getattr(cash, name), run) for name in _OF_RUNS},
        **{name: spread(name, getattr(cash, name), (place, run)) for name in _OF_POSITIONS},
        delayed=tuple(
            spread(f"delayed_{age}", none, (place, run)) for age, none in enumerate(cash.delayed)
        ),
        working=None if np.isnan(working).all() else working,
        stopped=stopped if stopped.any() else None,
    )
    return simulator


def _joined(
    time: NDArray[np.datetime64], symbols: tuple[str, ...], first: dict[str, Floats], later: Market
) -> Market:
    shape, columns = (1 + len(later.times), len(symbols)), np.searchsorted(symbols, later.symbols)
    grids = {name: np.full(shape, np.nan) for name in (*first, *later.grids)}
    for name, row in first.items():
        grids[name][0] = row
    for name, grid in later.grids.items():
        grids[name][1:, columns] = grid
    return replace(later, symbols=symbols).with_bars(np.concatenate([time, later.times]), grids)
