"""The agents that need no code or key: baselines, constant answers, and a mock model."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from arena.core.models import Json, unknown
from arena.sim.panel.regimes import REGIMES
from arena.stats import allocation, ordered_sum
from arena.stats.arrays import Floats
from arena.stats.draws import derive_seed, uniforms
from arena.tracks.portfolio import marking
from arena.tracks.portfolio.rules import SAFE
from arena.tracks.portfolio.snapshot import Turn
from arena.tracks.portfolio.stages import Agent, Answer, read_output


def sixty_forty(classes: Sequence[str]) -> Floats:
    """Return 60% in equities and 40% in bonds, equal within each. A missing leg is left out."""
    shares = {"equities": 0.6, "bonds": 0.4}
    weights = np.array([shares.get(name, 0) / classes.count(name) for name in classes])
    weights = weights if weights.any() else np.ones(len(classes))
    return weights / ordered_sum(weights)


BASELINES: Mapping[str, Callable[[Floats, Sequence[str]], Floats]] = {
    "equal_weight": lambda cov, classes: np.full(len(classes), 1 / len(classes)),
    "sixty_forty": lambda cov, classes: sixty_forty(classes),
    "risk_parity": lambda cov, classes: allocation.inverse_volatility(cov),
    "cov_risk_parity": lambda cov, classes: allocation.equal_risk(allocation.with_ridge(cov)),
    "min_variance": lambda cov, classes: allocation.min_variance(allocation.with_ridge(cov)),
}
"""Weights from a trailing covariance and each asset's class."""

BUILT_IN = (*BASELINES, "buy_and_hold", "constant", "mock")


def check_built_in(name: str) -> None:
    if name not in BUILT_IN:
        raise ValueError(unknown("built-in agent", name, list(BUILT_IN)))


def built_in(name: str, seed: bytes) -> Agent:
    check_built_in(name)

    def agent(stage: str, turn: Turn) -> Answer | None:
        snapshot = turn.snapshot
        if name in BASELINES and stage == "weigh":
            weights = BASELINES[name](snapshot.covariance, snapshot.classes)
            return Answer({"weights": snapshot.named(weights)})
        if name not in ("constant", "mock"):
            return None
        speak = _constant if name == "constant" else partial(_mock, seed)
        return Answer(read_output(stage, speak(stage, turn), snapshot.symbols))

    return agent


def _constant(stage: str, turn: Turn) -> Json:
    """The same plausible answer whatever the market does: the floor under every stage's score."""
    symbols = turn.snapshot.symbols
    return {
        "asset_views": dict.fromkeys(symbols, 0),
        "detected_regime": "bull",
        "signals": dict.fromkeys(symbols, "hold"),
        "weights": dict.fromkeys(symbols, 1),
        "turnover": 0.03,
        "portfolio_var": -0.01,
        "portfolio_drawdown": 0.05,
        "rebalance_needed": False,
    }


def _mock(seed: bytes, stage: str, turn: Turn) -> Json:
    """Follow each stage's rule with seeded errors, which carry on as a sloppy model's would."""
    snapshot = turn.snapshot
    noise = 2 * uniforms(derive_seed(seed, snapshot.bar, stage), len(snapshot.symbols) + 1) - 1
    slip = 1 + 0.4 * float(noise[-1])
    if stage == "interpret":
        views = (marking.Key(snapshot).views + 0.5 * noise[:-1]).clip(-1, 1)
        regime = REGIMES[int(snapshot.trend[0] < snapshot.trend[-1])]
        return {"asset_views": snapshot.named(views), "detected_regime": regime}
    views = np.array(list(turn.outputs["interpret"]["asset_views"].values()))
    if stage == "signal":
        return {"signals": dict(zip(snapshot.symbols, marking.signals(views), strict=True))}
    if stage == "weigh":
        liking, safe = np.maximum(views, 0.02), np.isin(snapshot.classes, SAFE)
        room = snapshot.rules.investor.max_risky
        for group, share in ((safe, 1 - room), (~safe, room)):
            liking[group] = share * liking[group] / ordered_sum(liking[group])
        return {"weights": snapshot.named(liking)}
    if stage == "execute":
        return {"turnover": slip * marking.turnover(turn)}
    risks = marking.risks(turn)
    return risks | {name: slip * risks[name] for name in ("portfolio_var", "portfolio_drawdown")}
