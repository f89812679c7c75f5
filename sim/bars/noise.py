"""The chance in execution: one draw for each seed, bar and symbol, shared by all entries."""

import numpy as np

from arena.sim.arrays import Floats
from arena.sim.bars.batch import batch_of
from arena.stats.draws import derive_seed, uniforms

_BLOCK = 64  # bars drawn at a time


class Draws:
    """Uniform draws from `low` to `high`. They depend on the bar alone, so hold no state to save.

    A batch of `entries` has each seed's column once for every entry.
    """

    def __init__(
        self, seed: bytes, shape: tuple[int, int, int], bars_before: int, low: float, high: float
    ) -> None:
        self._seed, self._bars_before = seed, bars_before
        self._symbols, self._seeds, self._entries = shape
        self._low, self._width = np.array(low), high - low
        self._first, self._drawn = -_BLOCK - bars_before, np.empty(0)

    def at(self, bar: int) -> Floats:
        """Return the draws of one bar, in the shape of the batch."""
        if not self._width:
            return self._low
        if not 0 <= (row := bar - self._first) < _BLOCK:
            block, row = divmod(self._bars_before + bar, _BLOCK)
            self._first, self._drawn = bar - row, self._draw(block)
        draws: Floats = self._drawn[row]
        if self._entries == 1:
            return draws
        return draws[:, None].repeat(self._entries, axis=1).reshape(self._symbols, -1)

    def _draw(self, block: int) -> Floats:
        drawn = uniforms(derive_seed(self._seed, block), (self._seeds, _BLOCK, self._symbols))
        scaled = (self._low + self._width * drawn).transpose(1, 2, 0)
        return np.ascontiguousarray(
            batch_of(self._seeds * self._entries, self._symbols).inner(scaled)
        )
