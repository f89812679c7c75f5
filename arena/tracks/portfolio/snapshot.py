"""All that an agent may know at a rebalance. Nothing here comes from that day or a later one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arena.core.models import Json
from arena.sim.bars import State
from arena.sim.market import Market
from arena.sim.panel.known import Document
from arena.sim.panel.timeline import Features
from arena.stats import allocation, ordered_sum
from arena.stats.arrays import Floats
from arena.tracks.portfolio.rules import PortfolioRules


@dataclass(frozen=True)
class Snapshot:
    """Grids are bars × the symbols on offer, and end on the bar before the rebalance."""

    rules: PortfolioRules
    bar: int
    time: datetime  # of the last close; made up, if the rules mask
    columns: NDArray[np.intp]  # where the symbols are in the market
    symbols: tuple[str, ...]
    classes: tuple[str, ...]
    shown: Market  # about a year of every symbol, as observed
    features: Features  # over all `bars`, of which an agent is sent only those of `shown`
    bars: int
    prices: Floats  # the last of each symbol
    returns: Floats  # over the lookback, dividends included
    trend: Floats  # the benchmark's price, and what the regime rule compares it with
    macro: Mapping[str, float]
    news: Sequence[Document]  # the newest first
    briefing: str

    def grid(self, field: str) -> Floats:
        absent = np.broadcast_to(np.nan, self.shown.close.shape)
        return self.shown.grids.get(field, absent)[:, self.columns]

    @cached_property
    def growth(self) -> Floats:
        """What 1 grew to over the lookback, from before its first return to after its last."""
        return np.vstack([np.ones(len(self.symbols)), 1 + self.returns]).cumprod(0)

    @cached_property
    def covariance(self) -> Floats:
        return allocation.covariance(self.returns)

    @cached_property
    def correlation(self) -> Floats:
        return allocation.correlation(self.covariance)

    def named(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.symbols, values.tolist(), strict=True))


@dataclass(frozen=True)
class Turn:
    """One agent at one rebalance: the snapshot, its account, and its stages' outputs so far."""

    snapshot: Snapshot
    account: Callable[[], State]  # worked out only if it is asked for
    run: int = 0  # which of the accounts is this agent's
    outputs: dict[str, Json] = field(default_factory=dict)  # empty for a stage that failed

    @cached_property
    def holdings(self) -> Floats:
        return np.asarray(self.account().weights[self.run, self.snapshot.columns])

    @property
    def nav(self) -> float:
        return float(self.account().equity[self.run]) * self.snapshot.rules.initial_nav

    @property
    def rebalances(self) -> bool:
        return bool(self.outputs.get("weigh"))

    @property
    def targets(self) -> Floats:
        """The agent's own weights, rescaled to add up to 1. With none, it keeps its holdings."""
        if not self.rebalances:
            return self.holdings
        stated = self.outputs["weigh"]["weights"]
        weights = np.array([stated.get(symbol, 0.0) for symbol in self.snapshot.symbols])
        return np.asarray(weights / ordered_sum(weights))

    @property
    def target_returns(self) -> Floats:
        """What the targets would have earned on each day of the lookback."""
        return ordered_sum(self.snapshot.returns * self.targets)
