"""The figures that have no axes to share, as shapes and labels on a sheet. Its y runs downwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from arena.stats.arrays import Floats
from arena.web.charts.chart import Chart, chart

WIDTH = 520
MUTED = -1  # the colour of what is there for comparison


class Shape(NamedTuple):
    points: Floats  # rows of x and y
    colour: int | None = None  # grey, without it
    filled: bool = False


class Label(NamedTuple):
    x: float
    y: float
    text: str
    anchor: str = "middle"
    colour: int | None = None


@dataclass(frozen=True)
class Sketch:
    height: int
    shapes: list[Shape] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def titled(self, title: str, note: str) -> Chart:
        return chart("sketch", title=title, sketch=self, width=WIDTH, note=note)

    def legend(self, names: Sequence[str], palette: Sequence[str]) -> None:
        for row, name in enumerate(names):
            colour = _colour(name, palette)
            self.labels.append(Label(0, 10 + 16 * row, f"● {name[:24]}", "start", colour))


def radar(
    axes: Sequence[str], scores: Mapping[str, Sequence[float]], palette: Sequence[str]
) -> Sketch:
    """Draw scores from 0 at the centre to 1 at the rim. Names outside `palette` are grey."""
    sheet, centre = Sketch(310), np.array([320, 165])
    spokes = 135 * _directions(np.arange(len(axes) + 1) / len(axes))
    sheet.shapes.extend(Shape(centre + spokes * ring / 4) for ring in range(1, 5))
    for name, spoke in zip(axes, spokes, strict=False):
        sheet.shapes.append(Shape(np.array([centre, centre + spoke])))
        sheet.labels.append(_beside(centre + spoke * 1.09, spoke, name))
    for name, values in scores.items():
        reach, colour = np.array([*values, values[0]])[:, None], _colour(name, palette)
        sheet.shapes.append(Shape(centre + spokes * reach, colour, filled=len(scores) < 4))
    sheet.legend(list(scores), palette)
    return sheet


def violins(samples: Mapping[str, Floats], palette: Sequence[str]) -> Sketch:
    """Draw each sample's density from 0 to 1, with a stroke at its median."""
    left, span, row = 130, WIDTH - 145, 40
    bottom = row * len(samples)
    sheet = Sketch(bottom + 22)
    for tick in np.linspace(0, 1, 6):
        x = left + span * tick
        sheet.shapes.append(Shape(np.array([[x, 0], [x, bottom]])))
        sheet.labels.append(Label(x, bottom + 12, f"{tick:.1f}"))
    for index, (name, values) in enumerate(samples.items()):
        width = max(values.std() * len(values) ** -0.2, 0.005)  # Scott's rule
        at = np.linspace(values.min() - 2 * width, values.max() + 2 * width, 60).clip(0, 1)
        density = np.exp(-(((at[:, None] - values) / width) ** 2) / 2).sum(1)
        x, y, half = left + span * at, row * (index + 0.5), 16 * density / density.max()
        outline = np.column_stack(
            [[*x, *x[::-1], x[0]], y + np.array([*half, *-half[::-1], half[0]])]
        )
        middle, colour = left + span * np.median(values), _colour(name, palette)
        sheet.shapes.append(Shape(outline, colour, filled=True))
        sheet.shapes.append(Shape(np.array([[middle, y - 9], [middle, y + 9]]), colour))
        sheet.labels.append(Label(0, y, name[:20], "start"))
    return sheet


def spanning_tree(correlation: Floats, symbols: Sequence[str], classes: Sequence[str]) -> Sketch:
    """Join assets by their strongest correlations, with one line of the sheet for each."""
    children = _strongest_links(correlation)
    order = _depth_first(int(correlation.sum(0).argmax()), children)
    step = min(70, (WIDTH - 240) / max(max(depth for _, depth, _ in order), 1))
    names, sheet = list(dict.fromkeys(classes)), Sketch(max(16 * len(order), 100) + 4)
    places = {asset: (130 + step * depth, 10 + 16 * i) for i, (asset, depth, _) in enumerate(order)}
    for asset, _, parent in order:
        (x, y), text = places[asset], f"● {symbols[asset][:16]}"
        if parent is not None:
            (across, down), text = places[parent], f"{text}  {correlation[asset, parent]:.2f}"
            sheet.shapes.append(Shape(np.array([[across + 4, down + 6], [across + 4, y], [x, y]])))
        sheet.labels.append(Label(x, y, text, "start", names.index(classes[asset])))
    sheet.legend(names, names)
    return sheet


def _colour(name: str, palette: Sequence[str]) -> int:
    return palette.index(name) if name in palette else MUTED


def _strongest_links(correlation: Floats) -> dict[int, list[int]]:
    """Return each asset's neighbours in the maximum spanning tree, by Prim's method."""
    links: dict[int, list[int]] = {0: []}
    best, source = correlation[0].copy(), np.zeros(len(correlation), int)
    while len(links) < len(correlation):
        best[list(links)] = -np.inf
        asset = int(best.argmax())
        links[asset] = [int(source[asset])]
        links[source[asset]].append(asset)
        source[correlation[asset] > best] = asset
        best = np.maximum(best, correlation[asset])
    return links


def _depth_first(root: int, links: Mapping[int, list[int]]) -> list[tuple[int, int, int | None]]:
    """Return each asset with its depth and its parent."""
    order: list[tuple[int, int, int | None]] = []
    waiting = [*order, (root, 0, None)]
    while waiting:
        order.append(waiting.pop())
        asset, depth, parent = order[-1]
        waiting += [
            (other, depth + 1, asset) for other in reversed(links[asset]) if other != parent
        ]
    return order


def _directions(turns: Floats) -> Floats:
    return np.column_stack([np.sin(2 * np.pi * turns), -np.cos(2 * np.pi * turns)])


def _beside(place: Floats, outward: Floats, text: str) -> Label:
    anchor = "middle" if abs(outward[0]) < 1 else "start" if outward[0] > 0 else "end"
    return Label(place[0], place[1], text, anchor)
