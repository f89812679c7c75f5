"""A check as one page: the verdict, growth against luck, drawdowns, steadiness and months."""

import math
from calendar import month_abbr
from pathlib import Path

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from arena import stats
from arena.checking import words
from arena.checking.results import Findings
from arena.core.columns import Column
from arena.scoring.deflation import Deflation, deflate
from arena.scoring.series import Series, Times
from arena.sim.wording import counted
from arena.stats.arrays import Floats
from arena.web import pages
from arena.web.charts import Area, Band, Line, heatmap, plot

SHOWN_SERIES = 200
SHOWN_YEARS = 60
TONES = {"pass": "pass", "borderline": "warn", "fail": "fail"}
_DETAILS = (
    Column("textbook_dsr", "Textbook DSR", ".3f", "By the published formula. It decides nothing."),
    Column("beta", "Beta", ".2f", "Its slope on the benchmark, if there is one."),
    Column("psr", "PSR", ".3f", "One minus its p-value, before any deflation."),
    Column("bootstrap_p", "Bootstrap p", ".4f", "How often one trial with no edge looks as good."),
    Column("observations", "Bars", ",d"),
    Column("effective_observations", "Effective bars", ",.0f", "Their worth in independent bars."),
    Column("annual_volatility", "Volatility", ".1%", "A year."),
    Column("sortino", "Sortino", ".3f", "Mean over downside deviation, per bar."),
    Column("skew", "Skew", ".2f", "Below 0, large moves tend to be losses."),
    Column("kurtosis", "Kurtosis", ".1f", "Above 3, tails are fatter than normal."),
    Column("autocorrelation", "Autocorrelation", ".2f", "How much a bar repeats the last."),
)


def render(report: Findings) -> str:
    returns = report.returns
    return pages.render(
        Path(__file__).with_name("tearsheet.html"),
        title=report.best.name,
        report=report,
        best=report.best,
        figures=vars(report.best),
        tone=TONES[report.best.verdict],
        words=words,
        details=_DETAILS,
        sweep_rows=words.sweep_rows(report)[:SHOWN_SERIES],
        growth=_growth(report),
        drawdown=_drawdown(returns),
        rolling=_rolling(report.edge, report.best.periods_per_year),
        months="" if returns.times is None else _months(returns.values, returns.times),
    )


def luck_band(deflation: Deflation) -> tuple[Floats, Floats]:
    """Return the growth that no-skill trials of this volatility seldom leave, at any one bar."""
    shape = deflation.moments
    bars = np.arange(1, shape.observations + 1)
    width = (
        deflation.hurdle(shape.observations) * shape.deviation * np.sqrt(bars / deflation.bar_worth)
    )
    drag = bars * shape.deviation**2 / 2
    low, high = np.exp(np.clip([-drag - width, -drag + width], -600, 600))
    return low, high


def _axis(series: Series) -> ArrayLike:
    return np.arange(1, len(series.values) + 1) if series.times is None else series.times


def _label(series: Series) -> str:
    return "Bar" if series.times is None else ""


def _growth(report: Findings) -> Markup:
    edge, trials = report.edge, report.best.trials
    band = luck_band(deflate(edge.values, trials))
    return plot(
        f"Growth of 1, less {report.hurdle}" if report.hurdle else "Growth of 1",
        Line(edge.name, _axis(edge), stats.equity_curve(edge.values)),
        Band(f"Luck, in {counted(trials, 'trial')}", _axis(edge), *band),
        log=True,
        level=1,
        x_label=_label(edge),
        note="With no skill and the same volatility, the best trial seldom ends above the band.",
    )


def _drawdown(returns: Series) -> Markup:
    depth = Area("Drawdown", _axis(returns), -stats.drawdowns(returns.values))
    return plot("Fall from the last peak", depth, format=".0%", x_label=_label(returns), short=True)


def _rolling(edge: Series, year: float | None) -> Markup:
    bars = len(edge.values)
    window = max(12, min(round(year or 252), bars // 4), bars // 50)
    sharpes = stats.rolling_sharpe(edge.values, window) * math.sqrt(year or 1)
    return plot(
        f"{'Annual Sharpe' if year else 'Sharpe a bar'} over the last {window:,} bars",
        Line("Sharpe", np.asarray(_axis(edge))[window - 1 :], sharpes),
        level=0,
        x_label=_label(edge),
        short=True,
    )


def _months(returns: Floats, times: Times) -> Markup:
    """Compound by calendar month, with a row for each of the latest years."""
    months, starts = np.unique(times.astype("M8[M]").astype(np.int64), return_index=True)
    years, rows = np.unique(months // 12 + 1970, return_inverse=True)
    grid = np.full((len(years), 12), np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        grid[rows, months % 12] = np.multiply.reduceat(np.maximum(1 + returns, 0), starts) - 1
    labels = list(map(str, years[-SHOWN_YEARS:]))
    return heatmap("Monthly returns", labels, month_abbr[1:], grid[-SHOWN_YEARS:], ".1%")
