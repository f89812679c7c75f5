"""Figures that describe an entry and decide nothing. They are never signed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from statistics import fmean, linear_regression

import numpy as np

from arena.core.models import Json
from arena.scoring import gates
from arena.scoring.deflation import deflate_each, textbook_dsr
from arena.scoring.records import Conduct, Performance
from arena.scoring.rules import ScoringRules
from arena.scoring.sharing import Overlay
from arena.stats import Moments, Selection
from arena.stats.arrays import Floats, map_rows
from arena.stats.exact import quick_normal_cdf
from arena.stats.risk import drawdowns_of_rows, rolling_sharpe_of_rows
from arena.stats.sharpe import sharpe_z
from arena.stats.summary import moments_of_each

ROLLING_BARS = 21
_NO_EDGE = 1e-9
_NO_COST = 1e-100  # by which a division could overflow


def diagnose(
    entries: Mapping[str, tuple[Performance, Conduct]], rows: Sequence[Json], rules: ScoringRules
) -> dict[str, Json]:
    """Return the diagnostics of each entry that has results, by name."""
    if not entries:
        return {}
    performances, conducts = zip(*entries.values(), strict=True)
    row_of = {row["name"]: row for row in rows}
    scored = [row_of[name] for name in entries]
    edges = [each.edge for each in performances]
    stretches = iter(moments_of_each([part for each in conducts for part in each.stretches]))
    runs = iter(map_rows(_run_figures, [run for each in conducts for run in each.runs]))
    returns = moments_of_each([each.returns for each in performances])
    groups = [
        map(_of_returns, returns, scored, conducts),
        map(_of_edge, moments_of_each(edges), map_rows(_downside, edges), scored),
        map_rows(_rolling, edges),
        [_decay(list(islice(stretches, len(each.stretches)))) for each in conducts],
        [_of_runs(list(islice(runs, len(each.runs))), each) for each in conducts],
        [_selection(*each, rules) for each in zip(performances, conducts, scored, strict=True)],
        _against_field(performances),
        _pareto(returns, scored, conducts),
    ]
    return {
        name: {key: value for part in parts for key, value in part.items()}
        for name, *parts in zip(entries, *groups, strict=True)
    }


def half_life(means: Sequence[float]) -> float | None:
    """Return the steps in which |mean| halves, by a log-linear fit, or None if it does not fall."""
    points = [
        (step, math.log(abs(mean))) for step, mean in enumerate(means) if abs(mean) > _NO_EDGE
    ]
    if len(points) < 3:
        return None
    steps, logs = zip(*points, strict=True)
    slope = linear_regression(steps, logs).slope
    return math.log(2) / -slope if slope < -1e-12 else None


def _of_returns(returns: Moments, row: Json, conduct: Conduct) -> Json:
    root, cost = math.sqrt(row["periods_per_year"]), conduct.cost
    blocked = "process" in row["failed_gates"]
    return {
        "raw_mean_return": returns.mean,
        "raw_annual_sharpe": returns.sharpe * root,
        "annual_volatility": returns.deviation * root,
        "realized_floored_return": 0.0 if blocked else returns.mean,
        "process_score": 0.0 if blocked else max(0.0, 1 - conduct.warnings / 10),
        "process_warnings": conduct.warnings,
        "cost": cost,
        "dsr_per_cost": row["dsr"] / cost if cost > _NO_COST else None,
        "return_per_cost": returns.mean / cost if cost > _NO_COST else None,
    }


def _of_edge(edge: Moments, downside: float, row: Json) -> Json:
    return {
        "textbook_dsr": textbook_dsr(edge, row["trials"]),
        "psr": quick_normal_cdf(sharpe_z(edge)),
        "sortino": edge.mean / downside if downside else None,
        "downside_deviation": downside,
    }


def _downside(edges: Floats) -> Iterator[float]:
    return map(math.sqrt, np.square(np.minimum(edges, 0)).mean(1))


def _rolling(edges: Floats) -> Iterator[Json]:
    sharpes = rolling_sharpe_of_rows(edges, ROLLING_BARS)
    worst = np.fmin.reduce(sharpes, axis=1, initial=np.inf).tolist()
    for low, good in zip(worst, np.count_nonzero(sharpes > 0, axis=1).tolist(), strict=True):
        defined = low < math.inf
        yield {
            "rolling_min_sharpe": low if defined else None,
            "rolling_frac_positive": good / sharpes.shape[1] if defined else None,
        }


def _decay(stretches: Sequence[Moments]) -> Json:
    sharpes = [each.sharpe if each.deviation else each.mean for each in stretches]
    first, later = sharpes[0], fmean(sharpes[1:]) if sharpes[1:] else None
    return {
        "edge_half_life": half_life([each.mean for each in stretches]),
        "in_sample_sharpe": first,
        "out_of_sample_sharpe": later,
        "retention": later / first if later is not None and first > 0 else None,
        "monotone_decay": later is not None and all(a > b for a, b in pairwise(sharpes)),
    }


def _run_figures(runs: Floats) -> Iterator[tuple[float, float]]:
    return zip(runs.mean(1).tolist(), drawdowns_of_rows(runs).max(1).tolist(), strict=True)


def _of_runs(runs: Sequence[tuple[float, float]], conduct: Conduct) -> Json:
    stated = [each for each in conduct.confidences if each is not None]
    usual = fmean(stated or [1.0])
    weights = [usual if each is None else each for each in conduct.confidences]
    means, errors = [mean for mean, _ in runs], conduct.forecast_errors
    return {
        "worst_run_drawdown": max((drawdown for _, drawdown in runs), default=0.0),
        "confidence_weighted_return": fmean(means, weights) if any(weights) else None,
        "calibration_brier": float(np.square(errors).mean()) if len(errors) else None,
        "turnover": _orders_per_run(conduct),
        "annual_traded": conduct.traded,
    }


def _orders_per_run(conduct: Conduct) -> float:
    return conduct.orders / max(len(conduct.runs), 1)


def _selection(performance: Performance, conduct: Conduct, row: Json, rules: ScoringRules) -> Json:
    if not conduct.candidates:
        return {"selection_median_dsr": None, "selection_gap": None}
    selection = Selection.of(
        gates.on_board(each, replace(performance, copies=1.0), rules).dsr
        for each in deflate_each(conduct.candidates, row["trials"])
    )
    return {"selection_median_dsr": selection.median_dsr, "selection_gap": selection.gap}


def _against_field(performances: Sequence[Performance]) -> Iterator[Json]:
    """Regress each entry on the field's mean, and correlate it with its rivals, on shared bars."""
    # Handed-in series start together. In standings, entries join one by one and end together.
    bars = [
        each.bars if each.market_beta is None else np.arange(-len(each.returns), 0)
        for each in performances
    ]
    overlay = Overlay.of([each.returns for each in performances], bars)
    for (alpha, beta), crowding in zip(overlay.regressions(), overlay.crowdedness(), strict=True):
        yield {"alpha": alpha, "beta": beta, "field_crowdedness": crowding}


def _pareto(
    returns: Sequence[Moments], rows: Sequence[Json], conducts: Sequence[Conduct]
) -> Iterator[Json]:
    """Mark the entries that no other matches on return, drawdown and turnover and beats on one."""
    costs = np.array(
        [
            [-each.mean for each in returns],
            [row["max_drawdown"] for row in rows],
            [_orders_per_run(each) for each in conducts],
        ]
    )
    front = np.empty((3, 0))
    optimal = [False] * len(rows)
    for index in np.lexsort(costs):  # whatever dominates an entry comes before it
        own = costs[:, index, None]
        if not ((front <= own).all(0) & (front < own).any(0)).any():
            optimal[index] = returns[index].deviation > 0
            front = np.hstack([front, own])
    return ({"pareto_optimal": each} for each in optimal)
