"""Charts of named things. Their labels are ordinary text, which wraps and can be read aloud."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from arena.web.charts.axes import as_floats, linear_axis
from arena.web.charts.chart import Chart, chart

_SHADES = 5  # on each side of the centre, as in the stylesheet


@dataclass(frozen=True)
class Bar:
    """A muted bar is grey: there for comparison."""

    label: str
    value: float | None
    interval: tuple[float, float] | None = None
    muted: bool = False


def bars(
    title: str,
    items: Sequence[Bar],
    format: str = ",.2f",
    level: float | None = None,
    note: str = "",
) -> Chart:
    """Draw horizontal bars from zero, in the order given. `level` rules off a threshold."""
    if not items:
        return chart("empty", title=title, note=note)
    ends = np.array([(bar.value, *(bar.interval or (None, None))) for bar in items], dtype=float)
    shown = np.append(ends[np.isfinite(ends)], [0, level or 0])
    axis = linear_axis(shown.min(), shown.max(), format)
    places = np.round(np.clip(axis.place(ends), 0, 1) * 100, 2).tolist()
    return chart(
        "bars",
        title=title,
        items=list(zip(items, places, strict=True)),
        axis=axis,
        format=format,
        level=level,
        note=note,
    )


def heatmap(
    title: str,
    rows: Sequence[str],
    columns: Sequence[str],
    values: ArrayLike,
    format: str = ",.2f",
    centre: float = 0.0,
    note: str = "",
    sharp: bool = False,
) -> Chart:
    """Shade a table of rows × columns: blue above `centre`, orange below, blank for NaN.

    `sharp` is for a centre that is a limit: the nearest values too show clearly which side they
    are on, and the centre itself is blue.
    """
    if not len(rows) or not len(columns):
        return chart("empty", title=title, note=note)
    cells = as_floats(values).reshape(len(rows), len(columns))
    offsets = np.where(np.isfinite(cells), cells - centre, 0)
    shades = np.rint(offsets / (np.abs(offsets).max() or 1) * _SHADES).astype(int)
    if sharp:
        shades = np.where(offsets < 0, np.minimum(shades, -3), np.maximum(shades, 1))
    return chart(
        "heatmap",
        title=title,
        columns=columns,
        rows=list(zip(rows, cells.tolist(), shades.tolist(), strict=True)),
        deepest=_SHADES,
        format=format,
        note=note,
    )
