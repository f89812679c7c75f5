"""One round: what came about, and what each forecast scores on it.

A trajectory has a row for each round and symbol, and an outcome one for each round.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from arena.sim.arrays import Floats
from arena.sim.bars import Tape
from arena.sim.bars.state import Flags
from arena.sim.bars.tape import ratio
from arena.sim.buffers import strings, to_arrow, to_numpy, whole
from arena.sim.panel.timeline import TIME
from arena.stats.exact import ordered_sum
from arena.stats.forecasts import (
    CLASSES,
    information_ratio,
    rank_scores,
    ranked_probability_scores,
    ranks,
)
from arena.tracks.forecast.forms import COLUMNS, check
from arena.tracks.forecast.rules import ForecastRules, Form

Times = NDArray[np.datetime64]
Scored = Mapping[str, NDArray[Any]]  # by column of an outcome, a value for each entry

FIGURES: Mapping[Form, tuple[str, ...]] = {
    "ranking": ("spearman", "corr", "contribution"),
    "quintiles": ("rps", "ir"),
}
FROZEN_BARS = 5  # a price that has not moved in so many is taken for a halt


@dataclass(frozen=True)
class Target:
    """Total returns from one close to a later one. A symbol with no price keeps its last."""

    start: np.datetime64
    end: np.datetime64
    scored: Flags  # for each of the market's symbols; the next two have only these
    returns: Floats
    moves: Floats  # bars × symbols

    @classmethod
    def between(cls, tape: Tape, first: int, last: int, among: Flags) -> Self:
        scored = among & tape.listed[first]
        marks, paid = (
            tape.mark[first : last + 1, scored],
            tape.dividend[first + 1 : last + 1, scored],
        )
        returns = (marks[-1] - marks[0] + ordered_sum(paid, axis=0)) / marks[0]
        moves = ratio(marks[1:] - marks[:-1] + paid, marks[:-1])
        return cls(tape.times[first], tape.times[last], scored, returns, moves)

    @classmethod
    def after(cls, tape: Tape, seen: int, rules: ForecastRules) -> Self:
        """A stale first price would reward news that is already out, so its symbol sits out."""
        first = seen + rules.delay
        fresh = tape.listed[seen] & tape.tradable[first]
        if first >= FROZEN_BARS:  # some vendors repeat a halted symbol's last price, with no volume
            fresh &= (tape.mark[first - FROZEN_BARS : first] != tape.mark[first]).any(axis=0)
        return cls.between(tape, first, seen + rules.reach, fresh)

    def score(self, forecasts: Floats, field: Flags) -> Scored:
        """Score entries × numbers × symbols. `edge` is what the gates test: above 0 is skill."""
        entries = len(forecasts)
        if not self.scored.all():
            forecasts = forecasts.compress(self.scored, axis=2)
        given = np.count_nonzero(~np.isnan(forecasts[:, 0]), axis=1)
        counts = {"symbols": np.full(entries, len(self.returns)), "forecasts": given}
        form: Form = "ranking" if forecasts.shape[1] == 1 else "quintiles"
        if len(self.returns) < 2:
            blank = dict.fromkeys(FIGURES[form], np.full(entries, np.nan))
            return counts | blank | {"edge": np.zeros(entries)}
        if form == "ranking":
            scores = rank_scores(forecasts[:, 0], self.returns, field & (given > 0))
            return counts | scores._asdict() | {"edge": scores.spearman}
        chances = np.nan_to_num(forecasts[:, :CLASSES], nan=1 / CLASSES)
        uniform = np.full_like(chances[:1], 1 / CLASSES)
        rps, usual = (ranked_probability_scores(each, self.returns) for each in (chances, uniform))
        ir = [
            information_ratio(weights, self.moves) if weights.any() else np.nan
            for weights in np.nan_to_num(forecasts[:, CLASSES])
        ]
        return counts | {"rps": rps, "ir": np.array(ir), "edge": usual - rps}


def outcome_of(
    entry: int, rounds: Sequence[tuple[Target, Scored]], rules: ForecastRules, unadjusted: bool
) -> pa.Table:
    starts, ends = [each.start for each, _ in rounds], [each.end for each, _ in rounds]
    names = rounds[0][1] if rounds else ()
    own = {name: [scored[name][entry] for _, scored in rounds] for name in names}
    return outcome(starts, ends, own, rules, unadjusted)


def outcome(
    starts: ArrayLike,
    ends: ArrayLike,
    values: Mapping[str, ArrayLike],
    rules: ForecastRules,
    unadjusted: bool,
) -> pa.Table:
    columns = {"start": _times(starts), "time": _times(ends)}
    for name in ("symbols", "forecasts", *FIGURES[rules.form], "edge"):
        kind = np.int64 if name in ("symbols", "forecasts") else np.float64
        columns[name] = to_arrow(np.array(values.get(name, np.zeros(len(columns["time"]))), kind))
    facts = {"overlap": rules.overlap, "delay": rules.delay, "dividends_unknown": int(unadjusted)}
    metadata = {key: str(value) for key, value in facts.items()}
    return pa.Table.from_arrays([*columns.values()], [*columns], metadata=metadata)


class Layout:
    """The trajectories of some rounds and symbols. `times` are those of the last bars seen."""

    def __init__(self, form: Form, times: Times, symbols: Sequence[str]) -> None:
        self.symbols, self._names = symbols, [name.lower() for name in COLUMNS[form]]
        self.shape = len(times), len(self._names), len(symbols)
        symbol = strings(symbols).take(to_arrow(np.tile(np.arange(len(symbols)), len(times))))
        self._keys = {"time": _times(times.repeat(len(symbols))), "symbol": symbol}
        self._schema = self.write(self.blank()).schema

    def blank(self) -> Floats:
        """Return rounds × numbers × symbols that forecast nothing."""
        return np.full(self.shape, np.nan)

    def write(self, forecasts: Floats, built_in: bool = False) -> pa.Table:
        columns = self._keys | {
            name: to_arrow(forecasts[:, at].ravel()) for at, name in enumerate(self._names)
        }
        columns["built_in"] = to_arrow(np.full(len(columns["time"]), built_in))
        return pa.Table.from_arrays([*columns.values()], [*columns])

    def read(self, trajectory: pa.Table) -> tuple[Floats, bool]:
        """Undo `write`, or raise ValueError."""
        same = trajectory.schema.equals(self._schema) and all(
            whole(trajectory[name]).equals(column) for name, column in self._keys.items()
        )
        if not same:
            raise ValueError("a trajectory lacks a forecast's columns, or its rounds and symbols")
        columns = [to_numpy(whole(trajectory[name]), np.float64, np.nan) for name in self._names]
        forecasts = np.stack([each.reshape(self.shape[::2]) for each in columns], axis=1)
        for grid in forecasts:
            check(grid, self.symbols)
        return forecasts, bool(to_numpy(whole(trajectory["built_in"]), bool, False).any())


def as_ranks(predictions: Floats) -> Floats:
    """Return rounds × symbols that score the same, and show nothing but their order."""
    missing = np.isnan(predictions)
    return np.where(missing, np.nan, ranks(np.where(missing, np.inf, predictions)) / 2)


def only_ranks(trajectory: pa.Table) -> pa.Table:
    """A prediction could spell out a private price, which its rank cannot."""
    if "prediction" not in trajectory.column_names or not trajectory.num_rows:
        return trajectory
    rounds = len(trajectory["time"].unique())
    values = to_numpy(whole(trajectory["prediction"]), np.float64, np.nan).reshape(rounds, -1)
    return trajectory.set_column(2, "prediction", to_arrow(as_ranks(values).ravel()))


def _times(times: ArrayLike) -> pa.Array:
    return to_arrow(np.array(times, "M8[us]").view(np.int64), TIME)
