"""Decisions as they are made, kept a stretch of bars at a time without what repeats."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from arena.agents.protocol import Decisions
from arena.sim.arrays import Floats
from arena.sim.bars.state import Flags
from arena.sim.buffers import to_arrow
from arena.sim.panel.timeline import TIME
from arena.tracks.bars.material import Material
from arena.tracks.bars.trajectory import schema, spelled_out

STRETCH_CELLS = 1 << 20  # weights that are held in full


class _Weights(NamedTuple):
    targets: Floats  # 0 where it is held
    held: Flags

    def at(self, *index: slice | Flags) -> "_Weights":
        return _Weights(self.targets[index], self.held[index])

    def differ(self, other: "_Weights") -> Flags:
        """Compare along the last axis, bit by bit."""
        bits = self.targets.view(np.int64) != other.targets.view(np.int64)
        differs: Flags = (bits | (self.held != other.held)).any(axis=-1)
        return differs


class Recording:
    """Decisions are written in order of their bars. One that is never written holds."""

    def __init__(self, material: Material, alike: bool = False) -> None:
        """With `alike`, one seed's decisions stand for those of all."""
        self._material = material
        shape = (material.rules.seeds, len(material.decision_bars))
        self._confidence, self._cost = np.full(shape, np.nan), np.full(shape, np.nan)
        self._rationale: dict[tuple[int, int], str] = {}
        self._has_row, self._unchanged = np.zeros(shape, bool), np.zeros(shape, bool)
        self._kept: list[list[_Weights]] = [[] for _ in range(shape[0])]  # those that changed
        seeds, symbols = 1 if alike else shape[0], len(material.symbols)
        self._first, self._length = 0, min(max(1, STRETCH_CELLS // (seeds * symbols)), shape[1])
        # A stretch follows the last decision of the one before.
        stretch = (seeds, 1 + self._length, symbols)
        self._stretch = _Weights(np.zeros(stretch), np.ones(stretch, bool))

    @classmethod
    def planned(cls, material: Material, weights: Floats, confidence: Floats | None = None) -> Self:
        """Give all seeds the same decisions: a row for each of the material's bars. NaN holds."""
        recording, decided = cls(material, alike=True), slice(material.start, -1)
        if confidence is not None:
            recording._confidence[:] = confidence[decided]
        targets, held = recording._stretch
        while len(part := weights[decided][recording._first :][: recording._length]):
            targets[0, 1:][: len(part)], held[0, 1:][: len(part)] = part, np.isnan(part)
            recording._keep_stretch()
        return recording

    def write(self, bar: int, decisions: Decisions) -> None:
        row = bar - self._material.start
        while row >= self._first + self._length:
            self._keep_stretch()
        (targets, held), at = self._stretch, 1 + row - self._first
        targets[:, at] = decisions.targets
        held[:, at] = False if decisions.held is None else decisions.held
        if decisions.confidence is not None:
            self._confidence[:, row] = decisions.confidence
        if decisions.cost is not None:
            self._cost[:, row] = decisions.cost
        for seed, text in enumerate(decisions.rationale or ()):
            if text:
                self._rationale[seed, row] = text.encode(errors="replace").decode()

    def to_table(self) -> pa.Table:
        """End the recording."""
        material = self._material
        while self._first < len(material.decision_bars):
            self._keep_stretch()
        seed, decision = rows = np.nonzero(self._has_row)
        rationale = pa.nulls(len(seed), pa.string())
        if self._rationale:
            keys = zip(seed.tolist(), decision.tolist(), strict=True)
            rationale = pa.array(map(self._rationale.get, keys), pa.string())
        columns = [
            to_arrow(seed.astype(np.int32)),
            to_arrow(material.times[material.start + decision].view(np.int64), TIME),
            to_arrow(self._confidence[rows]),
            to_arrow(self._cost[rows]),
            rationale,
            *self._weight_columns(self._unchanged[rows]),
            to_arrow(self._unchanged[rows]),
        ]
        table = pa.Table.from_arrays(columns, schema=schema(material.symbols, compact=True))
        return table if material.method > 1 else spelled_out(table)

    def _keep_stretch(self) -> None:
        stretch, span = self._stretch, slice(self._first, self._first + self._length)
        has_row, unchanged = self._has_row[:, span], self._unchanged[:, span]
        np.copyto(stretch.targets, 0.0, where=stretch.held)
        now, before = (stretch.at(slice(None), slice(s, s + has_row.shape[1])) for s in (1, 0))
        has_row[:] = now.differ(now.at(slice(1))) | self._notes_differ(span)
        has_row[0] = True
        unchanged[:] = ~now.differ(before)
        if not self._first:
            has_row[:, 0], unchanged[:, 0] = True, False
        for seed, changed in enumerate(has_row & ~unchanged):
            own = min(seed, len(now.held) - 1)
            self._kept[seed].append(_Weights(now.targets[own, changed], now.held[own, changed]))
        stretch.targets[:, 0], stretch.held[:, 0] = stretch.targets[:, -1], stretch.held[:, -1]
        stretch.held[:, 1:] = True
        self._first = span.stop

    def _notes_differ(self, span: slice) -> Flags:
        """Mark, for seeds × decisions, where any note is not that of the first seed."""
        numbers = np.stack([self._confidence[:, span], self._cost[:, span]]).view(np.int64)
        differs: Flags = (numbers != numbers[:, :1]).any(axis=0)
        said = self._rationale.get
        for seed, at in np.ndindex(differs.shape) if self._rationale else ():
            differs[seed, at] |= said((seed, span.start + at)) != said((0, span.start + at))
        return differs

    def _weight_columns(self, unchanged: Flags) -> list[pa.Array]:
        shape = len(self._material.symbols), len(unchanged)
        targets, stated = np.zeros(shape), np.zeros(shape, bool)
        rows = np.flatnonzero(~unchanged)
        for pieces in self._kept:
            for piece in pieces:
                these, rows = np.split(rows, [len(piece.held)])
                targets[:, these], stated[:, these] = piece.targets.T, ~piece.held.T
            pieces.clear()
        validity = np.packbits(stated, axis=1, bitorder="little")
        return [
            pa.Array.from_buffers(pa.float64(), len(unchanged), list(map(pa.py_buffer, buffers)))
            for buffers in zip(validity, targets, strict=True)
        ]
