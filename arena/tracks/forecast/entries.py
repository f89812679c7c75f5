"""How code and the house give a round's forecast."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from arena.agents.house import LUCK_FLOOR
from arena.agents.protocol import Asked, Decisions, Stage
from arena.agents.stated import invalid
from arena.sim.arrays import Floats
from arena.sim.bars import Tape
from arena.stats.draws import derive_seed, uniforms
from arena.stats.exact import ordered_sum
from arena.stats.forecasts import CLASSES
from arena.tracks.forecast.forms import COLUMNS, check
from arena.tracks.forecast.rounds import as_ranks
from arena.tracks.forecast.rules import ForecastRules, Form

FUNCTION = "predict"
MOMENTUM_BARS, REVERSAL_BARS, VOLATILITY_BARS = 126, 5, 60
VOLATILITY = "volatility"  # it has no view of direction, and yet can beat the uniform RPS
# What the house adds to each class, for the symbol that it ranks highest.
_UPWARD, _OUTWARD = np.linspace(-0.02, 0.02, CLASSES), np.array([0.08, -0.04, -0.08, -0.04, 0.08])

View = Callable[[Tape, int, bytes], Floats]  # from the last bar seen, and a seed


def _gain(tape: Tape, seen: int, bars: int) -> Floats:
    then = tape.mark[max(seen - bars, 0)]
    return np.asarray(tape.mark[seen] / np.where(then > 0, then, np.nan))


def _volatility(tape: Tape, seen: int, _: bytes) -> Floats:
    moves = tape.move[max(seen + 1 - VOLATILITY_BARS, 0) : seen + 1]
    return ordered_sum(np.abs(moves), axis=0)


def _random(tape: Tape, seen: int, seed: bytes) -> Floats:
    return uniforms(derive_seed(seed, seen), len(tape.symbols))


REFERENCES: Mapping[str, View] = {
    "neutral": lambda tape, seen, _: np.zeros(len(tape.symbols)),
    "momentum": lambda tape, seen, _: _gain(tape, seen, MOMENTUM_BARS),
    "reversal": lambda tape, seen, _: -_gain(tape, seen, REVERSAL_BARS),
    VOLATILITY: _volatility,
}
BUILT_IN: Mapping[str, View] = {**REFERENCES, **dict.fromkeys(("random", *LUCK_FLOOR), _random)}


def built_in(agent: str, name: str, tape: Tape, seen: int, seed: bytes, form: Form) -> Floats:
    view = BUILT_IN[agent](tape, seen, derive_seed(seed, "built in", name))
    order = as_ranks(np.where(tape.listed[seen], view, np.nan)[None])
    if form == "ranking":
        return order
    middle = (np.count_nonzero(~np.isnan(order)) - 1) / 2
    tilt = _OUTWARD if agent == VOLATILITY else _UPWARD
    lean = (order - middle) / max(middle, 1) * tilt[:, None]
    return np.vstack([1 / CLASSES + lean, np.full_like(order, np.nan)])


def asking(stage: Stage, rules: ForecastRules) -> Stage:
    return replace(stage, asked=Asked(FUNCTION, len(COLUMNS[rules.form]), rules.step))


def answered(decisions: Decisions, tape: Tape, seen: int) -> Floats:
    """Return code's forecast, or raise EntryFailedError. In JSON, a target weight predicts."""
    said = tape.listed[seen] if decisions.held is None else tape.listed[seen] & ~decisions.held
    grid = np.where(said, decisions.targets, np.nan)
    try:
        check(grid, tape.symbols)
    except ValueError as error:
        raise invalid(str(error)) from None
    return grid
