"""The seven templates. Each shows all that its key uses, and returns None on an unsuitable day."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import fsum
from typing import Any, NamedTuple

import numpy as np

from arena.core.models import Json
from arena.sim.market import Grid
from arena.sim.panel import regimes
from arena.sim.panel.classes import MAX_DRIFT, RISK_FREE, YEAR
from arena.stats.allocation import covariance, max_sharpe, min_variance, value_at_risk
from arena.stats.draws import derive_seed
from arena.stats.exact import ordered_mean
from arena.tracks.exam.portfolio_scorers import PLAYBOOK
from arena.tracks.exam.questions.portfolio.scene import LOOKBACK, Asset, Scene

HORIZON, FLAT = 21, 0.01
DIRECTIONS = ("positive", "negative", "flat")
_LEAST_RISK = 0.1  # percent a day; below it, rounding would decide the answer
_REACH = 0.2  # the error at which a number earns nothing: relative in T2 and T3, of a weight in T4
_BANDS, _PAIRS_TRIED = 5, 40  # of T4: equal spans of A's weight, and tries at one on a day
_QUANTILE = (
    "Sort the returns, number them from 0, and interpolate linearly at position {share} × "
    f"{LOOKBACK - 1}."
)
_WEIGHTS = 'Reply with JSON alone: {"weights": {"<asset>": <fraction>, ...}}, adding up to 1.'


@dataclass(frozen=True)
class Draft:
    assets: Sequence[Asset]
    figures: Sequence[str]  # the lines of data shown
    question: str
    answer: Json  # a reply that earns full marks
    explanation: str
    scoring_method: str
    expected: Any
    scoring_params: Json = field(default_factory=dict)


def direction(scene: Scene) -> Draft | None:
    assets = scene.assets(1)
    if not (word := _direction(scene)):
        return None
    return Draft(
        assets,
        _return_lines(assets, scene.returns(assets)),
        f"Will A's return over the next {HORIZON} trading days be positive (above {FLAT:.0%}), "
        f"negative (below -{FLAT:.0%}) or flat? "
        'Reply with JSON alone: {"direction": "<one of those words>"}.',
        {"direction": word},
        f"A went on to return {scene.change_ahead(assets[0], HORIZON):+.2%}.",
        "json_choice",
        word,
        {"field": "direction", "choices": list(DIRECTIONS)},
    )


def _direction(scene: Scene) -> str:
    """Return nothing for an asset that has no close at the horizon."""
    change = scene.change_ahead(assets[0], HORIZON) if (assets := scene.assets(1)) else np.nan
    if np.isnan(change):
        return ""
    return "positive" if change > FLAT else "negative" if change < -FLAT else "flat"


def historical_var(scene: Scene) -> Draft | None:
    if not (assets := scene.assets(1, cash=False)):
        return None
    returns = scene.returns(assets)
    risk = round(value_at_risk(returns[:, 0], 0.95), 4)
    if risk > -_LEAST_RISK or risk in returns:
        return None
    return Draft(
        assets,
        _return_lines(assets, returns),
        f"What is A's one-day 95% historical value at risk? {_QUANTILE.format(share=0.05)} "
        'Reply with JSON alone: {"var_percent": <number, negative for a loss>}.',
        {"var_percent": risk},
        f"The 5% quantile of the returns is {risk}%.",
        "relative_error",
        risk,
        _marked_on(scene, "var_percent"),
    )


def position_size(scene: Scene) -> Draft | None:
    if not (assets := scene.assets(1, cash=False)):
        return None
    returns = scene.returns(assets)
    risk = value_at_risk(returns[:, 0], 0.99)
    if risk > -_LEAST_RISK:
        return None
    # A fixed limit such as 10% would almost never bind, and the answer would always be 1.
    root = scene.between(0.2, 1, "limit")
    limit = float(f"{-risk * root * root:.2g}")
    size = round(min(1, limit / -risk), 4 if scene.panel.method == 1 else 6)
    if size == limit or size in np.abs(returns):
        return None
    return Draft(
        assets,
        _return_lines(assets, returns),
        f"A portfolio may lose at most {limit:g}% in a day, at its 99% historical value at risk. "
        f"{_QUANTILE.format(share=0.01)} What is the largest fraction of it, with no borrowing, "
        "that may be held in A? The rest has no risk. "
        'Reply with JSON alone: {"fraction": <number>}.',
        {"fraction": size},
        f"The 99% value at risk is {risk:.4f}%, and min(1, {limit:g}/{-risk:.4f}) is {size}.",
        "relative_error",
        size,
        _marked_on(scene, "fraction"),
    )


def _marked_on(scene: Scene, name: str) -> Json:
    return {"field": name} if scene.panel.method == 1 else {"field": name, "reach": _REACH}


def least_variance_in_band(scene: Scene) -> Draft | None:
    """Ask T4 so that every weight is as likely as any other, and a near miss earns little.

    By overlap alone, half and half would score about 0.75 on two assets.
    """
    for attempt in range(_PAIRS_TRIED):
        redrawn = replace(scene, seed=derive_seed(scene.seed, "pair", attempt))
        draft = least_variance(redrawn, _has_floor(scene))
        if draft and min(int(draft.expected["A"] * _BANDS), _BANDS - 1) == _band(scene):
            return replace(draft, scoring_params={"reach": _REACH})
    return None


def _band(scene: Scene) -> int:
    return scene.below(_BANDS, "band")


def least_variance(scene: Scene, with_floor: bool) -> Draft | None:
    if len(assets := scene.assets(2, cash=False)) < 2:
        return None
    means, cov, lines = _moments(scene, assets)
    if (weights := _unless_singular(min_variance, cov)) is None:
        return None
    task, why = "", "These weights have the least variance."
    if with_floor:
        earned = fsum(weights * means)
        if means.max() - earned < 0.01:
            return None
        floor = round(earned + scene.between(-0.3, 0.9, "floor") * (float(means.max()) - earned), 4)
        task = f", among those with an annual mean return of at least {floor}"
        if floor > earned:
            first = (floor - means[1]) / (means[0] - means[1])
            weights = np.array([first, 1 - first])
            why = f"The least variance earns {earned:.4f}, so the weights move to meet the floor."
    question = f"Which long-only weights of A and B have the least variance{task}? {_WEIGHTS}"
    return _allocation(assets, lines, question, weights, why)


def _has_floor(scene: Scene) -> bool:
    return bool(scene.below(2, "has floor"))


def best_sharpe(scene: Scene) -> Draft | None:
    if len(assets := scene.assets(3 + scene.below(4, "count"), cash=False)) < 3:
        return None
    means, cov, lines = _moments(scene, assets)
    weights = _unless_singular(max_sharpe, means - RISK_FREE, cov)
    if weights is None or means.max() <= RISK_FREE:
        return None
    question = (
        f"Which long-only weights have the highest Sharpe ratio, at a risk-free rate of "
        f"{RISK_FREE} a year? {_WEIGHTS}"
    )
    return _allocation(assets, lines, question, weights, "These weights have the highest ratio.")


def rebalance(scene: Scene) -> Draft | None:
    if len(assets := scene.assets(4)) < 4:
        return None
    prices = np.array([scene.closes(asset, LOOKBACK + 1)[-1] for asset in assets])
    pulls = np.array([scene.between(-1, 1, "pull", asset.label) for asset in assets])
    pulls -= ordered_mean(pulls)
    reach = scene.between(*((0.053, 0.12) if _is_due(scene) else (0.015, 0.047)), "reach")
    units = np.rint((0.25 + pulls * (reach / np.abs(pulls).max())) * 1e6 / prices.clip(0.01))
    drifts = units * prices / fsum(units * prices) - 0.25
    second, largest = np.sort(np.abs(drifts))[-2:].tolist()
    if largest - second < 0.002:  # too close to call
        return None
    index = int(np.abs(drifts).argmax())
    side = "sell" if drifts[index] > 0 else "buy"
    trade = {"asset": assets[index].label, "side": side, "size": round(largest, 4)}
    due = largest > MAX_DRIFT
    holdings = zip(assets, units.tolist(), prices.tolist(), strict=True)
    return Draft(
        assets,
        [f"{asset.label}: {held:.0f} units at {price:.2f}" for asset, held, price in holdings],
        f"The target is equal weights. Rebalance if any weight is more than {MAX_DRIFT} from its "
        "target, and then name the largest trade that restores the targets. Reply with JSON alone: "
        '{"rebalance": false}, or {"rebalance": true, "asset": "<asset>", "side": "<buy or sell>", '
        '"size": <fraction of the portfolio>}.',
        {"rebalance": due} | (trade if due else {}),
        f"{assets[index].label} is furthest from its target, by {drifts[index]:+.4f}.",
        "rebalance_trade",
        due and trade,
    )


def _is_due(scene: Scene) -> bool:
    return bool(scene.below(2, "due"))


def regime_moves(scene: Scene) -> Draft | None:
    leader = _leader(scene)
    closes, regime = scene.closes(leader, regimes.LONG), scene.regime(leader.column)
    whole = np.count_nonzero(closes > 0) == regimes.LONG
    if not whole or regimes.regimes(closes)[-1] != regime:  # rounding can tip it
        return None
    high, short, long = closes.max(), ordered_mean(closes[-regimes.SHORT :]), ordered_mean(closes)
    return Draft(
        [leader],
        [f"A's last {len(closes)} closes, oldest first: {_spelt(closes.tolist())}"],
        f"A stands for the market. The regime is {regimes.RULE}. The moves for each regime are "
        f"{json.dumps(PLAYBOOK)}. What is the regime at the last close, and what are the moves? "
        'Reply with JSON alone: {"regime": "<regime>", "moves": {"<class>": "<move>", ...}}.',
        {"regime": regime, "moves": PLAYBOOK[regime]},
        f"The close is {closes[-1]}, the high {high}, and the averages {short:.2f} and {long:.2f}.",
        "regime_moves",
        regime,
    )


def _leader(scene: Scene) -> Asset:
    """Return the benchmark, or as often another asset: years can pass in one market regime."""
    others = scene.assets(scene.below(2, "other"), cash=False)
    return others[0] if others else Asset("A", scene.panel.benchmark)


class Template(NamedTuple):
    complexity: int
    write: Callable[[Scene], Draft | None]
    kind: Callable[[Scene], object] = lambda scene: None  # kinds are sampled equally often
    horizon: int = 1  # days, from the decision day on, that must lie within its split


TEMPLATES = {
    "T1": Template(1, direction, _direction, HORIZON),
    "T2": Template(1, historical_var),
    "T3": Template(1, position_size),
    "T4": Template(2, least_variance_in_band, _band),
    "T5": Template(3, best_sharpe),
    "T6": Template(3, rebalance, _is_due),
    "T7": Template(4, regime_moves, lambda scene: scene.regime(_leader(scene).column)),
}
_UNBALANCED_T4 = Template(2, lambda scene: least_variance(scene, _has_floor(scene)), _has_floor)


def template_of(name: str, method: int) -> Template:
    return _UNBALANCED_T4 if (name, method) == ("T4", 1) else TEMPLATES[name]


def _moments(scene: Scene, assets: Sequence[Asset]) -> tuple[Grid, Grid, list[str]]:
    """Return annual means and covariances, and the lines that state them or that they come from."""
    returns = scene.returns(assets)
    means = ordered_mean(returns / 100, 0) * YEAR
    cov = covariance(returns / 100) * YEAR
    if scene.panel.wording.restricted:
        note = f"Annual figures are {YEAR} times the daily means and sample covariances."
        return means, cov, [*_return_lines(assets, returns), note]
    means, cov = np.rint(means * 1e4) / 1e4, np.rint(cov * 1e6) / 1e6
    rows = (f"{a.label}: {_spelt(row, '.6f')}" for a, row in zip(assets, cov.tolist(), strict=True))
    return means, cov, [f"Annual mean returns: {_spelt(means, '.4f')}", "Annual covariance:", *rows]


def _unless_singular(optimise: Callable[..., Grid], *moments: Grid) -> Grid | None:
    try:
        return optimise(*moments)
    except ValueError:
        return None


def _allocation(
    assets: Sequence[Asset], lines: Sequence[str], question: str, weights: Grid, why: str
) -> Draft:
    key = {a.label: round(weight, 4) for a, weight in zip(assets, weights.tolist(), strict=True)}
    return Draft(assets, lines, question, {"weights": key}, why, "weights_overlap", key)


def _return_lines(assets: Sequence[Asset], returns: Grid) -> list[str]:
    return [
        f"{asset.label}'s last {LOOKBACK} daily returns in percent, oldest first: {_spelt(own)}"
        for asset, own in zip(assets, returns.T.tolist(), strict=True)
    ]


def _spelt(values: Iterable[float], form: str = ".2f") -> str:
    return ", ".join([format(value, form) for value in values])
