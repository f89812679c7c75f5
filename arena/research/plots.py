"""Columns of a table as a PNG, and the same in figures for a model that cannot see."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from arena.core.extras import require
from arena.core.models import Json, unknown
from arena.research.tools import Plot
from arena.sim.arrays import Floats
from arena.sim.reading import Table, read_table
from arena.sim.reading.cells import Mask

_MAX_SERIES = 12
_SAMPLES = 20
_BINS = 50

Panels = dict[str, dict[str, tuple[Floats, Floats]]]  # x and y, by product and then by column


def plot(text: str, wanted: Plot) -> tuple[Json, bytes]:
    require("matplotlib", "plot")
    from arena.web.charts.images import painted

    panels = _panels(text, wanted)
    figures = {
        f"{product} {column}".strip(): _described(*points)
        for product, series in panels.items()
        for column, points in series.items()
    }
    return figures, painted(partial(_paint, panels, wanted), "png", dpi=100)


def _panels(text: str, wanted: Plot) -> Panels:
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, Path(wanted.path).name)).write_bytes(text.encode())
        table = read_table(file)
    x = wanted.x or table.find("timestamp")
    across = table.numbers(x) if x else np.arange(len(table), dtype=float)
    low, high = wanted.x_range or (-np.inf, np.inf)
    kept = (across >= low) & (across <= high)
    products = _rows_by_product(table, wanted.product)
    if len(products) * len(wanted.y) > _MAX_SERIES:
        raise ValueError(f"that is over {_MAX_SERIES} series: choose a `product`, or fewer columns")
    panels: Panels = {}
    for column in wanted.y:
        values = table.numbers(column)
        for product, rows in products.items():
            if (shown := rows & kept & np.isfinite(values)).any():
                panels.setdefault(product, {})[column] = across[shown], values[shown]
    if not panels:
        raise ValueError("no row has numbers to plot: check the columns and `x_range`")
    return panels


def _rows_by_product(table: Table, only: str | None) -> dict[str, Mask]:
    if (column := table.find("product", "symbol")) is None:
        if only:
            raise ValueError(f"{table.name} has no column of products: leave `product` out")
        return {"": np.ones(len(table), bool)}
    products, indices = table.labels(column)
    if only and only not in products:
        raise ValueError(unknown("product", only, products[:50]))
    chosen = [only] if only else products[: _MAX_SERIES + 1]
    return {name: indices == products.index(name) for name in chosen}


def _described(xs: Floats, ys: Floats) -> Json:
    rows = np.linspace(0, len(xs) - 1, min(len(xs), _SAMPLES), dtype=int)
    figures = {"min": ys.min(), "max": ys.max(), "mean": ys.mean(), "deviation": ys.std()}
    return {
        "points": len(xs),
        **{name: float(value) for name, value in figures.items()},
        "sample": np.column_stack([xs[rows], ys[rows]]).tolist(),
    }


def _paint(panels: Panels, wanted: Plot, figure: Any) -> None:
    """Each product has axes of its own, since their prices are far apart."""
    histogram = wanted.kind == "histogram"
    figure.set_size_inches(10, max(5, 1.6 * len(panels)))
    grid = figure.subplots(len(panels), sharex=not histogram, squeeze=False)
    for axes, (product, series) in zip(grid.flat, panels.items(), strict=True):
        for xs, ys in series.values():
            if histogram:
                axes.hist(ys, _BINS, histtype="step")
            else:
                axes.plot(xs, ys, "-" if wanted.kind == "line" else ".")
        axes.set_title(product or wanted.path)
        axes.grid(alpha=0.3)
        marks = [*axes.lines, *axes.patches]
        axes.legend(marks, list(series), loc="upper left", bbox_to_anchor=(1, 1))
