"""What a portfolio's row adds to the five gates: its marks, the stress gate, and 60/40."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from arena.contest.methods import NEWEST_METHOD
from arena.core.columns import Column
from arena.core.models import Json
from arena.scoring import gates, pooling
from arena.scoring.deflation import INTERVAL_LEVEL, MIN_BARS
from arena.scoring.field import Field
from arena.sim.panel.classes import RISK_FREE, YEAR
from arena.stats import Bootstrap, allocation, moments, ordered_mean, ordered_sum, risk
from arena.stats.arrays import Floats
from arena.stats.inference import mean_interval, percentile_interval, resample
from arena.stats.multiple import snooping_from_resamples
from arena.tracks.portfolio.marking import marks_of
from arena.tracks.portfolio.measures import clip
from arena.tracks.portfolio.rules import PortfolioRules

PASSED = Column("passed", "Within limit", "", "Whether its drawdown kept to the investor's limit.")
GAP = Column("sharpe_gap", "Sharpe gap", "+.2f", "Its annual Sharpe ratio less that of 60/40.")
VERSUS = Column("versus", "Against 60/40", "", "Better, worse, or a gap that luck could explain.")
CEPS = Column("ceps", "CEPS", ".3f", "The stages' mean score, less a share of each fall.")
CEPS_TRIED = Column("ceps_tried", "CEPS, tried", ".3f", "PortBench's: over the stages tried alone.")
TRIED = Column("stages", "Stages", ".2g", "How many of the five it tried.")
UNUSABLE = Column("unusable", "Unusable", ",d", "Answers that were refused or could not be read.")
COLUMNS = (PASSED, CEPS, TRIED, GAP, VERSUS)
STAGE_COLUMNS = (
    Column("interpret", "S1", ".3f", "Interpret: its views against trailing returns."),
    Column("signal", "S2", ".3f", "Signal: the share that follow from the right views."),
    Column("weigh", "S3", ".3f", "Weigh: closeness to the reference, and diversity."),
    Column("execute", "S4", ".3f", "Execute: the turnover of its own trades."),
    Column("monitor", "S5", ".3f", "Monitor: the risk of its own weights."),
)
METRIC_COLUMNS = (
    Column("cagr", "CAGR", "+.1%", "Compound growth a year."),
    Column("sharpe", "Sharpe over cash", ".2f", "Annual, over 4% a year."),
    Column("annual_sortino", "Sortino over cash", ".2f", "Annual, over 4% a year."),
    Column("calmar", "Calmar", ".2f", "CAGR over drawdown."),
    Column("var", "VaR", ".2%", "The 5% quantile of its daily returns."),
    Column("cvar", "CVaR", ".2%", "Their mean at or below that."),
    Column("information_ratio", "Information ratio", ".2f", "Annual, against 60/40."),
    Column("weight_mae", "Weight error", ".3f", "Its mean distance from a reference weight."),
    Column("correlation_score", "Diversity", ".3f", "The two-layer correlation score."),
    Column("alignment", "Alignment", ".3f", "How well it keeps to the investor's limits."),
)
FURTHER_COLUMNS = (
    Column("ceps_low", "CEPS, low", ".3f", "The lower end of its 90% interval."),
    Column("ceps_high", "CEPS, high", ".3f", "The upper end of its 90% interval."),
    Column("regime_hits", "Regimes", ".0%", "How often it named the regime."),
    Column("dd_score", "Drawdown score", ".2f", "The share of the drawdown limit left unused."),
    Column("sharpe_gap_low", "Gap, low", "+.2f", "The lower end of its 90% interval."),
    Column("sharpe_gap_high", "Gap, high", "+.2f", "The upper end of its 90% interval."),
    Column("versus_p", "Better than 60/40, p", ".3f", "Allowing for the whole field."),
)
_ROUNDING = 1e-12

Records = Mapping[str, Sequence[pooling.Part]]


def blank(method: int = NEWEST_METHOD) -> Json:
    """Return the figures of a competitor with no results, which broke no limit and kept none."""
    keys = (*(column.key for column in (*COLUMNS, *FURTHER_COLUMNS)), *marks_of(method))
    return dict.fromkeys(keys) | {"passed": False if method == 1 else None}


def figures(field: Field, rules: PortfolioRules, method: int = NEWEST_METHOD) -> dict[str, Json]:
    """Return the signed figures of each competitor that has results."""
    records, bootstrap = _records(field), Bootstrap(rules.resamples)
    gaps = _against_benchmark(records, bootstrap)
    return {
        name: _marks(parts, rules.resamples, method) | _stress(parts, rules) | gaps[name]
        for name, parts in records.items()
    }


def metrics(field: Field) -> dict[str, Json]:
    """Return the usual measures of each competitor's returns. They decide nothing."""
    return {name: _metrics(*rows[:2]) for name, rows in _paired(_records(field))}


def by_rebalance(parts: Sequence[pooling.Part], name: str) -> Floats:
    """Return a mark at each rebalance that has one. Repeated runs are averaged."""
    means = [np.empty(0)]
    for grid in (part.grid(name) for part in parts if part.outcome is not None):
        counts = np.count_nonzero(~np.isnan(grid), axis=0)
        means.append(ordered_sum(np.nan_to_num(grid), 0)[counts > 0] / counts[counts > 0])
    return np.concatenate(means)


def _records(field: Field) -> Records:
    return {who.name: parts for who, parts in pooling.record_parts(field) if who.outcomes and parts}


def _marks(parts: Sequence[pooling.Part], resamples: int, method: int) -> Json:
    series = {name: by_rebalance(parts, name) for name in marks_of(method)}
    found = {name: float(ordered_mean(values)) for name, values in series.items() if len(values)}
    if "unusable" in found:  # a count over all repeats, and no mean
        played = (part for part in parts if part.outcome is not None)
        found["unusable"] = sum(int(np.nansum(part.grid("unusable"))) for part in played)
    if (count := len(series["ceps"])) > 2:
        blocks = Bootstrap(resamples, block=max(math.isqrt(count) // 2, 1))
        interval = mean_interval(series["ceps"], INTERVAL_LEVEL, blocks)
        found |= {"ceps_low": interval.low, "ceps_high": interval.high}
    return found


def _stress(parts: Sequence[pooling.Part], rules: PortfolioRules) -> Json:
    """Judge the worst single run: an average of runs or a chain of periods is nobody's account."""
    worst = max(float(risk.drawdowns_of_rows(part.grid("return")).max()) for part in parts)
    limit = rules.investor.max_drawdown
    return {"passed": worst <= limit, "dd_score": clip(1 - worst / limit)}


def _paired(records: Records) -> Iterator[tuple[str, Floats]]:
    """Yield rows of each one's returns, those of 60/40, and those of cash.

    The last two go on through a window that it skipped.
    """
    everyone = (part for parts in records.values() for part in parts)
    played = {id(part.window): part.outcome for part in everyone if part.outcome is not None}
    for name, parts in records.items():
        filled = [replace(part, outcome=played.get(id(part.window))) for part in parts]
        own = pooling.average_seeds([part.grid("return") for part in parts])
        shared = (
            [part.grid(key)[0] for part in filled] for key in ("benchmark_return", "riskless")
        )
        yield name, np.array([own, *map(np.concatenate, shared)])


def _against_benchmark(records: Records, bootstrap: Bootstrap) -> dict[str, Json]:
    """Give a verdict on each gap in Sharpe ratio, by step-down over all that are compared."""
    found: dict[str, Json] = {}
    tested = {}
    for name, (own, benchmark, cash) in _paired(records):
        same = np.abs(own - benchmark).max() < _ROUNDING
        # Against a fixed rate, a portfolio of bills would win or lose on the level of rates alone.
        gap, gaps = _sharpe_gaps(
            np.array([benchmark if same else own, benchmark]) - cash, bootstrap
        )
        interval = percentile_interval(gap, gaps, INTERVAL_LEVEL)
        found[name] = {
            "sharpe_gap": gap,
            "sharpe_gap_low": interval.low,
            "sharpe_gap_high": interval.high,
            "versus": "same" if same else "could be luck",
        }
        if (error := moments(gaps).deviation) and len(own) >= MIN_BARS:
            tested[name] = gap / error, (gaps - gap) / error
    if tested:
        observed, null = map(np.array, zip(*tested.values(), strict=True))
        better, worse = (
            snooping_from_resamples(sign * observed, sign * null, [1] * len(tested)).step_down_p
            for sign in (1, -1)
        )
        for name, p, opposite in zip(tested, better, worse, strict=True):
            found[name]["versus_p"] = p
            if min(p, opposite) < gates.ALPHA:
                found[name]["versus"] = "better" if p < opposite else "worse"
    return found


def _sharpe_gaps(pair: Floats, bootstrap: Bootstrap) -> tuple[float, Floats]:
    """Return one row's annual Sharpe ratio less the other's, and that in each paired resample."""
    root = math.sqrt(YEAR)
    floor, shapes = gates.MIN_ANNUAL_DEVIATION / root, [moments(row) for row in pair]
    first, second = (shape.mean / max(shape.deviation, floor) for shape in shapes)
    draws = zip(resample(pair, bootstrap), shapes, strict=True)
    firsts, seconds = (drawn.sharpes(shape.mean, floor) for drawn, shape in draws)
    # Resamples in blocks lack about 2·block/days of the variance, and a short period has few
    # blocks to tell it from. Widening them by that share keeps false verdicts near their 5%.
    gap, widening = first - second, 1 + 2 * bootstrap.block / pair.shape[1]
    return gap * root, (gap + widening * (firsts - seconds - gap)) * root


def _metrics(returns: Floats, benchmark: Floats) -> Json:
    root, cash = math.sqrt(YEAR), RISK_FREE / YEAR
    with np.errstate(over="ignore"):
        cagr = float(risk.equity_curve(returns)[-1] ** (YEAR / len(returns)) - 1)
    drawdown, sortino = risk.max_drawdown(returns), risk.sortino_ratio(returns, cash)
    active = moments(returns - benchmark)
    return {
        "cagr": cagr,
        "sharpe": moments(returns - cash).sharpe * root,
        "annual_sortino": None if sortino is None else sortino * root,
        "calmar": cagr / drawdown if drawdown else None,
        "var": allocation.value_at_risk(returns),
        "cvar": allocation.conditional_value_at_risk(returns),
        "information_ratio": active.sharpe * root if active.deviation > _ROUNDING else None,
    }
