"""Lines, areas, bands and points on shared axes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from arena.sim.arrays import Floats
from arena.web.charts.axes import Axis, as_floats, linear_axis, log_axis, place_axis, time_axis
from arena.web.charts.chart import Chart, chart
from arena.web.charts.marks import (
    GRID,
    Area,
    Band,
    Line,
    Mark,
    Points,
    pixels,
    scattered,
    stretches,
    trace,
)
from arena.web.numbers import number

_COLOURS = 6  # as many as the stylesheet has; after them they return, dashed
_LOG_FROM = 5  # over a smaller ratio, a log scale looks like a linear one
_NAME_HEIGHT = 6.0  # in percent of a plot's height


@dataclass(frozen=True)
class _Drawn:
    name: str
    kind: str
    look: str
    summary: str
    end: float | None  # the height of its last point, in percent from the top
    stroke: str = ""
    fill: str = ""
    shape: str = ""
    points: list[list[float]] = field(default_factory=list)  # in percent of the plot


def plot(
    title: str,
    *marks: Mark,
    format: str = ",.2f",
    log: bool = False,
    level: float | None = None,
    x_label: str = "",
    note: str = "",
    short: bool = False,
    name_ends: bool = False,
    palette: Sequence[str] = (),
    places: bool = False,
) -> Chart:
    """Draw marks; where they overlap, the first is on top, and bands are behind all.

    Args:
        format: How a value is written. If it ends in `%`, the axis is in percent too.
        log: Use a log scale if it helps: all values are positive and span a wide ratio.
        level: A value to rule off and keep in view, such as 0, or 1 for growth.
        note: A sentence under the chart.
        short: Take less height, for a chart that supports another.
        name_ends: Where there is room, name each line and band at its end, with no legend.
        palette: Names in the order of their colours, so that each keeps its own across charts.
        places: The values are places on a board, so 1 is at the top.
    """
    xs = _finite([as_floats(mark.x) for mark in marks])
    ys = _finite([values for mark in marks for values in _values(mark)])
    if not len(xs) or not len(ys):
        return chart("empty", title=title, note=note)
    if level is None and any(isinstance(mark, Area) for mark in marks):
        level = 0
    across = _x_axis(marks, xs)
    up = _y_axis(ys if level is None else np.append(ys, level), format, log)
    up = place_axis(ys.max()) if places else up
    drawn = [
        _draw(mark, look, across, up, format)
        for mark, look in zip(marks, _looks(marks, palette), strict=True)
    ]
    return chart(
        "plot",
        title=title,
        series=marks,
        marks=drawn,
        legend=_legend(drawn),
        ends=_ends(drawn) if name_ends else [],
        across=across,
        up=up,
        grid=GRID,
        level=level,
        x_label=x_label or across.caption,
        note=note,
        short=short,
    )


def _values(mark: Mark) -> list[Floats]:
    columns = map(as_floats, (mark.low, mark.high) if isinstance(mark, Band) else (mark.y,))
    return [np.where(np.isfinite(column), column, np.nan) for column in columns]


def _finite(arrays: Sequence[Floats]) -> Floats:
    joined: Floats = np.concatenate([np.empty(0), *arrays])
    return joined[np.isfinite(joined)]


def _x_axis(marks: Sequence[Mark], xs: Floats) -> Axis:
    if any(np.asarray(mark.x).dtype.kind == "M" for mark in marks):
        return time_axis(xs.min(), xs.max(), daily=not (xs % 86_400e6).any())
    return linear_axis(xs.min(), xs.max(), whole=bool((xs == np.rint(xs)).all()))


def _y_axis(ys: Floats, spec: str, log: bool) -> Axis:
    low, high = float(ys.min()), float(ys.max())
    if log and low > 0 and high / low >= _LOG_FROM:
        margin = (high / low) ** 0.04
        return log_axis(low / margin, high * margin, spec)
    margin = (high - low) * 0.04
    return linear_axis(low and low - margin, high and high + margin, spec)  # zero stays the edge


def _looks(marks: Sequence[Mark], palette: Sequence[str]) -> Iterator[str]:
    spare = count(len(palette))
    for mark in marks:
        if isinstance(mark, Band) or (isinstance(mark, Line) and mark.muted):
            yield "grey"
        else:
            index = palette.index(mark.name) if mark.name in palette else next(spare)
            lap, colour = divmod(index, _COLOURS)
            yield f"c{colour}" + " dashed" * (lap % 2)


def _draw(mark: Mark, look: str, across: Axis, up: Axis, spec: str) -> _Drawn:
    values = _values(mark)
    edges = [pixels(across.place(as_floats(mark.x)), up.place(column)) for column in values]
    heights = _finite([np.mean([edge[:, 1] for edge in edges], axis=0)]) * 100 / GRID
    summary = _summary(mark.name, _finite(values), spec)
    common = (mark.name, mark.kind, look, summary, heights[-1] if len(heights) else None)
    if isinstance(mark, Points):
        points = scattered(edges[0]) * 100 / GRID
        return _Drawn(*common, shape=mark.shape, points=points.tolist())
    if isinstance(mark, Band):
        for edge in edges:
            edge[np.isnan(values[0] + values[1]), 1] = np.nan
        sides = zip(*map(stretches, edges), strict=True)
        return _Drawn(*common, fill="".join(trace(np.vstack([a, b[::-1]])) for a, b in sides))
    parts = stretches(edges[0])
    stroke = "".join(map(trace, parts))
    if isinstance(mark, Line):
        return _Drawn(*common, stroke=stroke)
    zero = np.clip(np.rint((1 - up.place(up.low if up.log else 0)) * GRID), 0, GRID)
    fill = "".join(f"{trace(part)}V{zero:.0f}H{part[0, 0]:.0f}" for part in parts)
    return _Drawn(*common, stroke=stroke, fill=fill)


def _legend(drawn: Sequence[_Drawn]) -> list[tuple[_Drawn, str]]:
    """Give marks that look alike one key, under all their names."""
    alike: dict[tuple[str, str], list[_Drawn]] = {}
    for mark in drawn:
        alike.setdefault((mark.kind, mark.look), []).append(mark)
    return [(same[0], ", ".join(dict.fromkeys(m.name for m in same))) for same in alike.values()]


def _ends(drawn: Sequence[_Drawn]) -> list[tuple[_Drawn, float]]:
    """Place names as near to their marks' ends as they can be without touching."""
    ends = sorted(((m.end, m) for m in drawn if m.end is not None), key=lambda pair: pair[0])
    room = np.arange(len(ends)) * _NAME_HEIGHT
    wanted = np.array([end for end, _ in ends]) - room
    # Halfway between pushing every name down and pushing every name up.
    even = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
    heights = np.clip(even, 0, 100 - room.max(initial=0)) + room
    return [(mark, height) for (_, mark), height in zip(ends, heights.round(1), strict=True)]


def _summary(name: str, values: Floats, spec: str) -> str:
    if not len(values):
        return f"{name}: no data."
    return f"{name}: between {number(values.min(), spec)} and {number(values.max(), spec)}."
