"""What the scorer knows of an entry, whether the simulator ran it or its returns were handed in."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from arena.scoring.field import Role
from arena.scoring.market_ratios import MarketRatios
from arena.scoring.sharing import Bars
from arena.stats.arrays import Floats


@dataclass(frozen=True)
class Performance:
    """One return and one edge for each bar, with seeds already averaged."""

    returns: Floats
    edge: Floats
    cells: Sequence[Floats]  # the edge in each cell that held a position
    periods_per_year: float
    idle_cells: int = 0
    copies: float = 1.0
    market_beta: float | None = None  # None for returns handed in
    bars: Bars | None = None  # the times of returns handed in, if they are known
    market: MarketRatios = field(default_factory=MarketRatios)
    bars_in_play: int = 0  # from its first trade on; 0 if none is known

    @property
    def traded(self) -> bool:
        """Returns that were handed in show no positions, so any that is not zero counts."""
        return bool(self.cells if self.market_beta is None else self.bars_in_play)


@dataclass(frozen=True)
class Record:
    """All that the gates read."""

    name: str
    role: Role
    trials: int
    performance: Performance | None  # None if no run finished
    faults: frozenset[str] = frozenset()  # each fails `process`
    incomplete: bool = False  # a window that it failed is missing from its performance


@dataclass(frozen=True)
class Conduct:
    """What only the diagnostics read. A run is one seed in one window."""

    runs: Sequence[Floats]
    confidences: Sequence[float | None]  # each run's mean, if it stated any
    forecast_errors: Floats  # confidence less outcome, wherever both are known
    stretches: Sequence[Floats]  # the edge, cut into the parts over which decay is measured
    orders: int
    cost: float
    warnings: int = 0
    candidates: Sequence[Floats] = ()
    traded: float | None = None  # multiples of equity a year
