"""Backtests as one HTML page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from markupsafe import Markup

from arena.core.columns import Column
from arena.core.models import Json
from arena.sim.arrays import Floats
from arena.sim.book.accounts import FATES, Result
from arena.sim.book.day import ASK, BID
from arena.sim.book.session import Session
from arena.sim.book.summary import summarise
from arena.web import pages
from arena.web.charts import Area, Band, Bar, Line, Points, bars, plot

_WHOLE = ",.0f"
_CLOSE_UP = 150  # ticks
_OPEN_UP_TO = 3  # products whose charts are shown unfolded

_RUNS = [
    Column("strategy", "Strategy"),
    Column("name", "Day"),
    Column("total", "P&L", _WHOLE),
    Column("drawdown", "Drawdown", _WHOLE),
    Column("sharpe", "Sharpe"),
    Column("passive_share", "Passive share", ".0%"),
]
_PRODUCTS = [
    Column("product", "Product"),
    Column("pnl", "P&L", _WHOLE),
    Column("position", "Final position", _WHOLE),
    *(Column(fate, fate.title(), _WHOLE, "In units") for fate in ("submitted", *FATES)),
]


def render_report(sessions: Sequence[tuple[str, Session]]) -> str:
    """Return the page for sessions, each with its strategy's name."""
    runs = [_run(name, session, len(sessions) == 1) for name, session in sessions]
    return pages.render(
        Path(__file__).with_name("report.html"),
        title=", ".join(dict.fromkeys(name for name, _ in sessions)),
        runs=runs,
        run_columns=_RUNS,
        product_columns=_PRODUCTS,
        comparison=bars(
            "P&L", [Bar(f"{run['strategy']}, {run['name']}", run["total"]) for run in runs], _WHOLE
        ),
    )


def _run(strategy: str, session: Session, alone: bool) -> Json:
    result, day, summary = session.result, session.result.day, summarise(session)
    products = [
        {
            "product": product,
            "pnl": summary["pnl"][product],
            "position": summary["position"][product],
            **summary["units_by_product"][product],
        }
        for product in day.products
    ]
    traded = [index for index, row in enumerate(products) if row["submitted"]]
    return {
        **summary,
        "strategy": strategy,
        "name": day.name,
        "products": products,
        "equity": plot(
            "Profit and loss",
            Area("Total", day.timestamps, result.equity),
            format=_WHOLE,
            x_label="Timestamp",
        ),
        "charts": [(products[index], _charts(result, index)) for index in traded],
        "unfolded": alone and len(traded) <= _OPEN_UP_TO,
    }


def _charts(result: Result, product: int) -> list[Markup]:
    time, fills = result.day.timestamps, result.fills[result.fills[:, 1] == product]
    busiest = np.convolve(np.bincount(fills[:, 0], minlength=len(time)), np.ones(_CLOSE_UP))
    start = max(0, int(busiest.argmax()) + 1 - _CLOSE_UP)
    limit = result.terms.limits[result.day.products[product]]
    position = Area("Position", time, result.positions[:, product])
    return [
        _prices("Price and fills", result, product, range(len(time))),
        _prices(
            f"Quotes in the busiest {min(_CLOSE_UP, len(time))} ticks",
            result,
            product,
            range(start, min(start + _CLOSE_UP, len(time))),
            quotes=True,
        ),
        plot(f"Position, of at most {limit:,}", position, format=_WHOLE, short=True),
        plot("P&L", Area("P&L", time, result.pnl[:, product]), format=_WHOLE, short=True),
    ]


def _prices(title: str, result: Result, product: int, ticks: range, quotes: bool = False) -> Markup:
    day, span = result.day, slice(ticks.start, ticks.stop)
    time, bids, asks = day.timestamps[span], *(day.touch(s)[span, product] for s in (BID, ASK))
    at, products, prices, quantities = result.fills.T[:4]
    shown = (products == product) & (at >= ticks.start) & (at < ticks.stop)
    buys, sells = shown & (quantities > 0), shown & (quantities < 0)
    if quotes:
        sides = {"Our bid": 1, "Our ask": -1}
        lines = [Line(name, time, _quotes(result, product, s)[span]) for name, s in sides.items()]
    else:
        lines = [Line("Mid", time, (bids + asks) / 2, muted=True)]
    return plot(
        title,
        Points("Bought", day.timestamps[at[buys]], prices[buys], "up"),
        Points("Sold", day.timestamps[at[sells]], prices[sells], "down"),
        *lines,
        Band("Best bid to best ask", time, bids, asks),
        format=",.1f",
        x_label="Timestamp",
    )


def _quotes(result: Result, product: int, sign: int) -> Floats:
    """Return our most eager price on one side at each tick, NaN where there was none."""
    products, prices, quantities = result.decisions.orders.T
    ours = (products == product) & (np.sign(quantities) == sign)
    best = np.full(len(result.day.timestamps), np.nan)
    np.fmax.at(best, result.decisions.ticks[ours], sign * prices[ours].astype(float))
    return best if sign > 0 else -best
