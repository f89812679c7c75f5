"""What a plot can draw, each as an SVG path on a square grid that the page stretches to fit."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arena.sim.arrays import Floats

GRID = 2000
_SLICES = 400  # of the width; each keeps its lowest and its highest point
_MOST_POINTS = 600

Pixels = NDArray[np.float64]  # rows of whole (x, y) on the grid, y downwards; NaN for a gap


@dataclass(frozen=True)
class Line:
    """A muted line is thin and grey: there for comparison."""

    name: str
    x: ArrayLike
    y: ArrayLike
    muted: bool = False
    kind: ClassVar[str] = "line"


@dataclass(frozen=True)
class Area:
    """A line, filled down or up to zero."""

    name: str
    x: ArrayLike
    y: ArrayLike
    kind: ClassVar[str] = "area"


@dataclass(frozen=True)
class Band:
    """A grey range, such as what luck alone spans."""

    name: str
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    kind: ClassVar[str] = "band"


@dataclass(frozen=True)
class Points:
    """Markers. Of those that would hide one another, one is drawn."""

    name: str
    x: ArrayLike
    y: ArrayLike
    shape: Literal["dot", "up", "down"] = "dot"
    kind: ClassVar[str] = "points"


Mark = Line | Area | Band | Points


def pixels(across: Floats, up: Floats) -> Pixels:
    """Return places from 0 to 1 as points on the grid, ordered from left to right."""
    order = np.argsort(across, kind="stable")
    return np.rint(np.column_stack([across[order], 1 - up[order]]) * GRID)


def stretches(points: Pixels) -> list[Pixels]:
    """Thin a series to its ends and each slice's extremes, and cut it at gaps that would show."""
    points = points[~np.isnan(points[:, 0])]
    present = np.flatnonzero(~np.isnan(points[:, 1]))
    if not len(present):
        return []
    points = points[present]
    slices = points[:, 0] * _SLICES // GRID
    gaps = np.flatnonzero((np.diff(present) > 1) & (np.diff(slices) > 1)) + 1
    return [_extremes(part) for part in np.split(points, gaps)]


def _extremes(points: Pixels) -> Pixels:
    starts = np.flatnonzero(np.diff(points[:, 0] * _SLICES // GRID, prepend=-1))
    # With the index in its low digits, the least or greatest key also says where it is.
    keys = points[:, 1].astype(np.int64) * len(points) + np.arange(len(points))
    found = [pick.reduceat(keys, starts) % len(points) for pick in (np.minimum, np.maximum)]
    return points.take(np.unique(np.concatenate([[0, len(points) - 1], *found])), axis=0)


def scattered(points: Pixels) -> Pixels:
    """Keep one point in each cell, of cells as small as the limit on points allows."""
    points = points[~np.isnan(points).any(axis=1)]
    cell = 4
    while len(points) > _MOST_POINTS:
        _, firsts = np.unique((points // cell) @ (GRID + 1, 1), return_index=True)
        points, cell = points[firsts], cell * 2
    return points


def trace(points: Pixels) -> str:
    """Return SVG path data through the points. A lone point is a step of no length: a dot."""
    whole = points.astype(np.int64)
    steps = " ".join(map(str, np.diff(whole, axis=0).ravel().tolist())).replace(" -", "-")
    return f"M{whole[0, 0]} {whole[0, 1]}l{steps or '0 0'}"
