"""A sweep's figures."""

from collections.abc import Iterator, Sequence

import numpy as np

from arena.core.models import Json
from arena.scoring import pooling
from arena.sim.bars import Tape
from arena.sim.panel.classes import ASSET_CLASSES
from arena.sim.panel.preparation import pairwise_moments, simple_returns
from arena.sim.panel.regimes import REGIMES
from arena.stats.arrays import Floats
from arena.tracks.portfolio.material import trading_days
from arena.tracks.portfolio.measures import class_correlations
from arena.tracks.portfolio.plan import Plan
from arena.tracks.portfolio.results import Results
from arena.tracks.portfolio.rules import PROFILES
from arena.tracks.portfolio.scoring import by_rebalance
from arena.tracks.portfolio.stages import STAGES
from arena.tracks.portfolio.track import TRACK
from arena.web.charts import Bar, Chart, Line, Points, bars, heatmap, plot, sketches

Named = Iterator[tuple[str, Chart]]
_WINDOW, _POINTS = 126, 120  # the correlation over time: days behind a point, and about how many
_FLOOR = "constant answers"
_METRICS = (("cagr", "Growth a year", "+.1%"), ("cvar", "Mean of the worst 5% of days", ".2%"))


def investor(results: Results, profile: str) -> Named:
    """Yield the figures of risk and return for one investor."""
    plan, limit = results.plan, PROFILES[profile].max_drawdown
    rows = [row for row in results.ranking if row["profile"] == profile]
    gaps = [
        Bar(row["name"], row["sharpe_gap"], _interval(row, "sharpe_gap"), not row["passed"])
        for row in rows
    ]
    note = (
        "Over all periods. Each 90% interval stands alone, while the verdict allows for the whole "
        "field. Grey ones have no place."
    )
    title = f"Sharpe ratio less that of 60/40 ({profile})"
    yield "ranking", bars(title, gaps, "+.2f", note=note)
    names, periods = [row["name"] for row in rows], _spaced(list(rows[0]["drawdowns"]))
    falls = -np.array([list(row["drawdowns"].values()) for row in rows], float)
    title = f"Deepest fall, against a limit of {limit:.0%} ({profile})"
    note = "In the worst repeat. Blue is within the limit, orange is past it, blank did not finish."
    yield "drawdown", heatmap(title, names, periods, falls, ".1%", -limit, note, sharp=True)
    cells = [cell for cell in results.cells if cell.profile == profile]
    for number, (cell, period) in enumerate(zip(cells, periods, strict=True), 1):
        if curves := TRACK.curves(results.cells[cell].field, plan.materials[cell].rules):
            nav, title = plan.config.initial_nav, f"NAV ({profile}, {period})"
            lines = [Line(name, curves.x, nav * line) for name, line in curves.lines.items()]
            note = "The mean of its repeats." * (plan.config.repeats > 1)
            chart = plot(title, *lines, format=",.0f", level=nav, note=note, palette=[*plan.agents])
            yield f"nav-{number}", chart
    last = {row["name"]: row for row in results.cells[cells[-1]].rows}
    for key, title, spec in _METRICS:
        items = [Bar(name, last[name].get(key)) for name in names]
        yield key, bars(f"{title} ({profile}, {periods[-1]})", items, spec)


def stages(results: Results) -> Named:
    """Yield the figures of the pipeline's marks, over all investors and periods."""
    names, profiles = list(results.plan.agents), list(results.pooled)
    records = [pair for field in results.pooled.values() for pair in pooling.record_parts(field)]
    parts = {name: [p for who, own in records if who.name == name for p in own] for name in names}
    keys = (*STAGES, "ceps")
    marks = {name: [_mean(by_rebalance(parts[name], key)) for key in keys] for name in names}
    marks[_FLOOR] = [_mean([own[key] for own in results.constant_answers.values()]) for key in keys]
    note = "A blank is a stage not tried, which counts as 0 in CEPS."
    table = list(marks.values())
    columns = [*STAGES, "CEPS"]
    yield "heatmap", heatmap("Mean scores", list(marks), columns, table, centre=0.5, note=note)
    whole = {name: own[:-1] for name, own in marks.items() if not np.isnan(own).any()}
    note = "From 0 at the centre to 1 at the rim, for those that try all five."
    yield "radar", sketches.radar(list(STAGES), whole, names).titled("Scores by stage", note)
    samples = {name: own for name in names if len(own := by_rebalance(parts[name], "ceps"))}
    note = "The stroke is the median."
    yield "violin", sketches.violins(samples, names).titled("CEPS at each rebalance", note)
    scored = [row for row in results.rows if row["ceps"] is not None]
    dots = [
        Points(
            name, *np.array([(r["ceps"], r["raw_return"]) for r in scored if r["name"] == name]).T
        )
        for name in samples
    ]
    note = "A dot for each investor and period. The first two stages reward only momentum."
    title = "Return against CEPS"
    yield (
        "return",
        plot(title, *dots, format=".0%", level=0, x_label="CEPS", note=note, palette=names),
    )
    aligned = {(row["name"], row["profile"]): row["alignment"] for row in results.ranking}
    table = [[aligned[name, profile] for profile in profiles] for name in names]
    title, note = "Alignment with the investor", "1 keeps to the limits on risk, safety and VaR."
    yield "alignment", heatmap(title, names, profiles, table, centre=0.75, note=note)


def questions(breakdown: Json) -> Named:
    """Yield the mean scores of the questions, by template and by regime."""
    note = "A score means little unless it is above that of trivial answers."
    for key, scores in breakdown.items():
        models = list(next(iter(scores.values())))
        table = [list(own.values()) for own in scores.values()]
        title = f"Questions by {key.replace('_', ' ')}"
        yield key, heatmap(title, list(scores), models, table, centre=0.5, note=note)


def market(plan: Plan) -> Named:
    """Yield figures of the whole data. No agent sees these."""
    data = trading_days(plan.data.market, dict(plan.classes))
    classes = np.array(list(plan.classes.values()))
    names = [name for name in ASSET_CLASSES if name in classes]
    priced, labels = ~np.isnan(data.close), _spaced(names)
    years, starts = np.unique(data.times.astype("M8[Y]"), return_index=True)
    coverage = [
        [year[:, classes == n].mean() for n in names] for year in np.split(priced, starts[1:])
    ]
    yield "coverage", heatmap("Days with a price", list(map(str, years)), labels, coverage, ".0%")
    mixes = {
        cell.period.name: [np.mean(np.array(m.regimes[m.rebalances[0] :]) == r) for r in REGIMES]
        for cell, m in plan.materials.items()
    }
    periods, shares = _spaced(list(mixes)), list(mixes.values())
    yield "regimes", heatmap("Days in each regime", periods, REGIMES, shares, ".0%")
    returns = simple_returns(np.where(priced, Tape.of(data).mark, np.nan))
    matrix = _correlation(returns)
    order = [list(dict.fromkeys(classes)).index(name) for name in names]
    means = class_correlations(matrix, classes.tolist())[np.ix_(order, order)]
    means[np.diag([np.count_nonzero(classes == name) < 2 for name in names])] = np.nan
    yield "correlation", heatmap("Mean correlation by class", labels, labels, means)
    baskets = np.column_stack([_row_means(returns[:, classes == name]) for name in names])
    window = min(_WINDOW, len(returns) // 2)
    ends = np.arange(window, len(returns), len(returns) // _POINTS + 1)
    rolling = np.array([pairwise_moments(baskets[e - window : e])[0][0] for e in ends], ndmin=2)
    lines = [Line(name, data.times[ends], y) for name, y in zip(labels, rolling.T, strict=False)]
    title = f"Correlation with {labels[0]}, over {window} days"
    yield "correlation-over-time", plot(title, *lines[1:], level=0)
    tree = sketches.spanning_tree(matrix, data.symbols, _spaced(classes.tolist()))
    note = "The strongest correlations that join all assets. Each number is that of one link."
    yield "spanning-tree", tree.titled("Spanning tree", note)


def _correlation(returns: Floats) -> Floats:
    matrix = np.nan_to_num(pairwise_moments(returns)[0])
    np.fill_diagonal(matrix, 1)
    return matrix


def _row_means(grid: Floats) -> Floats:
    counts = np.count_nonzero(~np.isnan(grid), axis=1)
    return np.asarray(np.nansum(grid, 1) / np.where(counts, counts, np.nan))


def _mean(values: Sequence[float] | Floats) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def _interval(row: Json, key: str) -> tuple[float, float] | None:
    return None if row[key] is None else (row[f"{key}_low"], row[f"{key}_high"])


def _spaced(names: Sequence[str]) -> list[str]:
    return [name.replace("_", " ") for name in names]
