"""Image files, which matplotlib paints. A chart comes with its scales and shades worked out."""

import io
import textwrap
from collections.abc import Callable, Mapping
from types import SimpleNamespace as Layout
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from arena.web.charts.axes import Axis, as_floats
from arena.web.numbers import number

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#c06a9b", "#d99500", "#56b4e9")  # as on the page
_GREY = "#85888e"
_SHADES = LinearSegmentedColormap.from_list("", ["#e8a67a", "#f4f2ed", "#7ab4d6"])
_MARKERS = {"dot": "o", "up": "^", "down": "v"}
_STYLE: Any = {
    "text.parse_math": False,  # a name with a dollar sign stays text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "lines.linewidth": 1,
    "lines.markersize": 4,
}


def painted(paint: Callable[[Figure], None], format: str, dpi: int = 150) -> bytes:
    with rc_context(_STYLE):
        paint(figure := Figure(layout="constrained"))
        figure.savefig(buffer := io.BytesIO(), format=format, dpi=dpi)
    return buffer.getvalue()


def of_chart(kind: str, layout: Mapping[str, Any], format: str) -> bytes:
    def paint(figure: Figure) -> None:
        figure.suptitle(layout["title"], x=0.01, ha="left", fontweight="bold")
        if note := textwrap.fill(layout["note"], 120):
            figure.supxlabel(note, x=0.01, ha="left", fontsize=8, color="#62666e")
        figure.set_size_inches(7.5, _PAINTERS[kind](figure.add_subplot(), Layout(**layout)))

    return painted(paint, format)


def _empty(axes: Any, _: Layout) -> float:
    axes.text(0.5, 0.5, "No data to draw.", ha="center")
    axes.set_axis_off()
    return 1.5


def _bars(axes: Any, chart: Layout) -> float:
    items = [bar for bar, _ in chart.items]
    for place, bar in enumerate(items):
        axes.barh(place, bar.value or 0, 0.55, color=_colour(None if bar.muted else 0))
        if bar.interval:
            axes.plot(bar.interval, [place, place], "|-", color="black")
    for level in {0, chart.level or 0}:
        axes.axvline(level, color=_GREY, linewidth=0.8)
    _mark(axes.xaxis, chart.axis)
    axes.set_yticks(range(len(items)), [bar.label for bar in items])
    values = axes.secondary_yaxis("right")
    values.set_yticks(range(len(items)), [number(bar.value, chart.format) for bar in items])
    for side in (axes, values):
        side.tick_params("y", length=0, pad=8)
        side.spines[["left", "right"]].set_visible(False)
    axes.invert_yaxis()
    return 1.2 + 0.35 * len(items)


def _heatmap(axes: Any, chart: Layout) -> float:
    names, cells, shades = zip(*chart.rows, strict=True)
    shown = np.where(np.isnan(cells), np.nan, shades)
    axes.imshow(shown, _SHADES, vmin=-chart.deepest, vmax=chart.deepest, aspect="auto")
    for (row, column), value in np.ndenumerate(cells):
        if not np.isnan(value):
            axes.text(column, row, number(value, chart.format), ha="center", va="center")
    axes.set_xticks(range(len(chart.columns)), chart.columns, fontsize=8)
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return 1.3 + 0.35 * len(names)


def _plot(axes: Any, chart: Layout) -> float:
    keys = []
    for mark, drawn in zip(chart.series, chart.marks, strict=True):
        look, _, dashed = drawn.look.partition(" ")
        x, colour = as_floats(mark.x), _colour(None if look == "grey" else int(look[1:]))
        if mark.kind in ("band", "area"):
            low, high = (mark.low, mark.high) if mark.kind == "band" else (0, mark.y)
            keys.append(axes.fill_between(x, low, high, color=colour, alpha=0.3))
        else:
            style = _MARKERS.get(drawn.shape, "--" if dashed else "-")
            keys += axes.plot(x, mark.y, style, color=colour, mfc="none" if dashed else colour)
    if chart.level is not None:
        axes.axhline(chart.level, color=_GREY, linestyle=":")
    axes.set(yscale="log" if chart.up.log else "linear", xlabel=chart.x_label)
    axes.minorticks_off()
    _mark(axes.xaxis, chart.across)
    _mark(axes.yaxis, chart.up)
    axes.legend(keys, [m.name for m in chart.marks], frameon=False, loc=2, bbox_to_anchor=(1, 1))
    return 4


def _sketch(axes: Any, chart: Layout) -> float:
    for points, colour, filled in chart.sketch.shapes:
        axes.plot(*points.T, color=_colour(colour), linewidth=0.5 if colour is None else 1.4)
        if filled:
            axes.fill(*points.T, color=_colour(colour), alpha=0.22)
    for x, y, text, anchor, colour in chart.sketch.labels:
        side = {"start": "left", "middle": "center", "end": "right"}[anchor]
        ink = "black" if colour is None else _colour(colour)
        axes.text(x, y, text, ha=side, va="center", color=ink)
    axes.set(xlim=(0, chart.width), ylim=(chart.sketch.height, 0))
    axes.set_axis_off()
    return float(0.7 + 7.5 * chart.sketch.height / chart.width)


def _mark(side: Any, axis: Axis) -> None:
    side.set_ticks([value for value, _ in axis.ticks], [label for _, label in axis.ticks])


def _colour(index: int | None) -> str:
    return _GREY if index is None or index < 0 else _COLOURS[index % len(_COLOURS)]


# Each paints the chart of a template, and returns its height in inches.
_PAINTERS = {"empty": _empty, "bars": _bars, "heatmap": _heatmap, "plot": _plot, "sketch": _sketch}
