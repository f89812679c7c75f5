"""The built-in agents: three references, and the random portfolios that make the luck floor.

None looks at its own holdings, so each plans all of its decisions at once. A row of a plan
depends on its own bar and earlier ones only.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from arena.sim.arrays import Floats
from arena.sim.bars import Risk, Tape
from arena.sim.bars.state import Flags, total
from arena.sim.bars.tape import ratio
from arena.stats.draws import uniforms

MOMENTUM_CLOSES = 20
TREND_BARS = 15
TARGET_VOLATILITY = 0.01  # for one bar
STOP_LOSS = 0.1
LUCK_FLOOR = tuple(f"luck-floor-{number:02}" for number in range(10))
LUCK_DRAWS_A_YEAR = 4


@dataclass(frozen=True)
class Brief:
    tape: Tape
    risk: Risk
    start: int  # the bar of the first decision
    periods_per_year: float
    seed: bytes = b""

    @property
    def allowed(self) -> Flags:
        """A dormant symbol keeps its share if it may be held, or its money would be spent twice."""
        dealt = self.tape.tradable.copy()
        dealt[: self.start + 1] = False
        on_offer = self.tape.listed & (~self.tape.dormant | np.logical_or.accumulate(dealt))
        return on_offer & [symbol not in self.risk.deny for symbol in self.tape.symbols]


@dataclass(frozen=True)
class Plan:
    """A decision for every bar of the tape."""

    weights: Floats  # bars × symbols; NaN holds
    confidence: Floats | None = None


def buy_and_hold(brief: Brief) -> Plan:
    """Equal weights on all that is listed, restored on every bar."""
    return Plan(_normalised(brief.allowed.astype(float)))


def momentum(brief: Brief) -> Plan:
    """Equal weights on what has risen over the last 20 closes."""
    now = brief.tape.mark
    then = now[np.maximum(np.arange(len(now)) - (MOMENTUM_CLOSES - 1), 0)]
    gain = ratio(now - then, then)
    weights = _normalised((brief.allowed & (gain > 0)).astype(float))
    mean_gain = total((weights * gain).T)
    return Plan(weights, np.where(mean_gain > 0, np.minimum(0.5 + mean_gain, 1), np.nan))


def risk_managed(brief: Brief) -> Plan:
    """Equal weights while their basket trends up, scaled down when it is volatile."""
    weights = buy_and_hold(brief).weights
    moves = np.concatenate([[0.0], total((weights[:-1] * brief.tape.move[1:]).T)])
    level = np.cumprod(1 + moves)
    rising = (level > _trailing_mean(level)) & (np.arange(len(level)) >= TREND_BARS)
    variance = _trailing_mean(moves * moves) - np.square(_trailing_mean(moves))
    volatility = np.sqrt(np.maximum(variance, TARGET_VOLATILITY * TARGET_VOLATILITY))
    exposure = _with_stop_loss(rising * TARGET_VOLATILITY / volatility, moves, brief.start)
    return Plan(weights * exposure[:, None])


def random(brief: Brief) -> Plan:
    """A random long portfolio, drawn each quarter and held, so that luck outweighs costs."""
    allowed = brief.allowed
    every = max(1, round(brief.periods_per_year / LUCK_DRAWS_A_YEAR))
    due = np.arange(brief.start, len(allowed), every)
    draws = uniforms(brief.seed, (len(due), allowed.shape[1])) * allowed[due]
    alone = allowed[due].sum(axis=1, keepdims=True) == 1
    weights = np.full(allowed.shape, np.nan)
    # Fourth powers favour a few symbols. With only one, luck can lie in the timing alone.
    tilted = _normalised(np.square(np.square(draws)))
    weights[due] = np.where(alone, np.maximum(2 * draws - 1, 0), tilted)
    return Plan(weights)


REFERENCES: Mapping[str, Callable[[Brief], Plan]] = {
    "buy-and-hold": buy_and_hold,
    "momentum": momentum,
    "risk-managed": risk_managed,
}
BUILT_IN = {**REFERENCES, "random": random, **dict.fromkeys(LUCK_FLOOR, random)}


def plan(name: str, brief: Brief) -> Plan:
    """Return a built-in agent's decisions, cut down to the limits on leverage and positions."""
    free = BUILT_IN[name](brief)
    weights = free.weights * min(brief.risk.max_leverage, 1)
    return replace(free, weights=np.minimum(weights, brief.risk.max_position or np.inf))


def _normalised(scores: Floats) -> Floats:
    return ratio(scores, total(scores.T)[:, None])


def _trailing_mean(series: Floats) -> Floats:
    padded = np.concatenate([np.zeros(TREND_BARS - 1), series])
    return total(np.lib.stride_tricks.sliding_window_view(padded, len(series))) / TREND_BARS


def _with_stop_loss(wanted: Floats, moves: Floats, start: int) -> Floats:
    """After a 10% drawdown before costs, stay out until the trend turns up anew."""
    exposure = np.zeros(len(wanted))
    below_peak, held, stopped = 1.0, 0.0, False
    for bar, (size, move) in enumerate(
        zip(wanted[start:].tolist(), moves[start:].tolist(), strict=True), start
    ):
        below_peak = min(below_peak * (1 + held * move), 1.0)
        if below_peak <= 1 - STOP_LOSS:
            below_peak, stopped = 1.0, True
        stopped = stopped and size > 0
        exposure[bar] = held = 0.0 if stopped else size
    return exposure
