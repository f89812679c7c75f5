"""The answer key of each stage, and an agent's marks at one rebalance.

The first three stages are marked against the market alone, and the last two against the agent's
own weights.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arena.core.models import Json
from arena.sim.panel.classes import MAX_DRIFT
from arena.stats import allocation, max_drawdown, ordered_mean, ordered_sum
from arena.stats.arrays import Floats
from arena.tracks.portfolio import measures
from arena.tracks.portfolio.snapshot import Snapshot, Turn
from arena.tracks.portfolio.stages import STAGES

FULL_VIEW = 0.10  # the trailing return that makes a view of 1
SIGNAL_FROM = 0.2
_TINY = 1e-4

MARKS = (*STAGES, "ceps", "stages", "correlation_score", "alignment", "weight_mae", "regime_hits")


def marks_of(method: int) -> tuple[str, ...]:
    return MARKS if method == 1 else (*MARKS, "ceps_tried", "unusable")


@dataclass(frozen=True)
class Key:
    """`ahead`, the returns up to the next rebalance, is for the oracle `ex_post` alone."""

    snapshot: Snapshot
    regime: str = ""
    ahead: Floats | None = None

    @cached_property
    def views(self) -> Floats:
        return np.asarray(np.clip((self.snapshot.growth[-1] - 1) / FULL_VIEW, -1, 1))

    @cached_property
    def weights(self) -> Floats:
        """The long-only maximum Sharpe ratio over the buys, or over all if there are none."""
        snapshot, chosen = self.snapshot, self.views > SIGNAL_FROM
        if snapshot.rules.oracle_mode == "equal_weight":
            return np.full(len(chosen), 1 / len(chosen))
        chosen = chosen if chosen.any() else ~chosen
        past = snapshot.returns[:, chosen]
        returns = past if self.ahead is None else self.ahead[:, chosen]
        cov = allocation.covariance(returns if np.ptp(returns, axis=0).any() else past)
        weights = np.zeros(len(chosen))
        weights[chosen] = allocation.max_sharpe(
            ordered_mean(returns, 0), allocation.with_ridge(cov)
        )
        return weights


def signals(views: Floats) -> list[str]:
    return ["buy" if v > SIGNAL_FROM else "sell" if v < -SIGNAL_FROM else "hold" for v in views]


def turnover(turn: Turn) -> float:
    return float(ordered_sum(np.abs(turn.targets - turn.holdings)))


def risks(turn: Turn) -> Json:
    """Return what a monitor should report of the agent's targets."""
    returns = turn.target_returns
    drawdown, drift = max_drawdown(returns), float(np.abs(turn.targets - turn.holdings).max())
    too_deep = drawdown > turn.snapshot.rules.investor.max_drawdown
    return {
        "portfolio_var": allocation.value_at_risk(returns),
        "portfolio_drawdown": drawdown,
        "weight_drift": drift,
        "rebalance_needed": too_deep or drift > MAX_DRIFT,
    }


def mark(turn: Turn, key: Key, method: int) -> dict[str, float]:
    """Return the marks that apply. A stage that failed scores 0; one not tried has none."""
    snapshot, rules, targets = turn.snapshot, turn.snapshot.rules, turn.targets
    marks = {
        stage: measures.clip(_SCORERS[stage](output, turn, key)) if output else 0.0
        for stage in STAGES
        if (output := turn.outputs.get(stage)) is not None
    }
    marks |= _ceps(marks, rules.propagation_weight, method)
    marks["unusable"] = float(sum(not output for output in turn.outputs.values()))
    if (interpreted := turn.outputs.get("interpret")) is not None:
        marks["regime_hits"] = float(interpreted.get("detected_regime") == key.regime)
    var = allocation.value_at_risk(turn.target_returns)
    return marks | {
        "stages": float(len(turn.outputs)),
        "correlation_score": _correlation_score(turn),
        "alignment": measures.alignment(targets, snapshot.classes, var, rules.investor),
        "weight_mae": float(ordered_mean(np.abs(targets - key.weights))),
    }


def _ceps(scores: Mapping[str, float], weight: float, method: int) -> dict[str, float]:
    """Over the stages tried, CEPS rises when hard ones are skipped. Method 2 scores those 0."""
    marks = {"ceps": measures.ceps([scores.get(stage, 0.0) for stage in STAGES], weight)}
    if scores:
        marks["ceps" if method == 1 else "ceps_tried"] = measures.ceps([*scores.values()], weight)
    return marks if scores or method > 1 else {}


def _interpret(output: Json, turn: Turn, key: Key) -> float:
    stated = np.array([output["asset_views"].get(s, np.nan) for s in turn.snapshot.symbols])
    credit = 1 - np.abs(stated.clip(-1, 1) - key.views) / 2
    return float(ordered_mean(np.nan_to_num(credit)))


def _signal(output: Json, turn: Turn, key: Key) -> float:
    pairs = zip(turn.snapshot.symbols, signals(key.views), strict=True)
    return sum(output["signals"].get(symbol) == right for symbol, right in pairs) / len(key.views)


def _weigh(output: Json, turn: Turn, key: Key) -> float:
    accuracy = 1 - float(ordered_sum(np.abs(turn.targets - key.weights))) / 2
    share = turn.snapshot.rules.accuracy_weight
    return share * accuracy + (1 - share) * _correlation_score(turn)


def _execute(output: Json, turn: Turn, key: Key) -> float:
    stated, right = float(output["turnover"]), turnover(turn)
    return 1 - abs(stated - right) / max(stated, right, _TINY)


def _monitor(output: Json, turn: Turn, key: Key) -> float:
    right = risks(turn)
    errors = [
        abs(abs(output[name]) - abs(right[name])) / max(abs(right[name]), _TINY)
        if name in output
        else 1.0
        for name in ("portfolio_var", "portfolio_drawdown")
    ]
    same = bool(output.get("rebalance_needed") == right["rebalance_needed"])
    return (same + measures.clip(1 - ordered_mean(errors))) / 2


def _correlation_score(turn: Turn) -> float:
    snapshot = turn.snapshot
    return measures.diversity(turn.targets, snapshot.correlation, snapshot.classes).score


_SCORERS: Mapping[str, Callable[[Json, Turn, Key], float]] = dict(
    zip(STAGES, (_interpret, _signal, _weigh, _execute, _monitor), strict=True)
)
