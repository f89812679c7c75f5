"""What was known before a decision day, and the draws that make one question of it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from arena.contest.methods import NEWEST_METHOD
from arena.sim.calendar import iso
from arena.sim.market import Grid, Market
from arena.sim.panel import preparation
from arena.sim.panel.classes import ASSET_CLASSES, benchmark
from arena.sim.panel.known import Known
from arena.sim.panel.regimes import Regime, regimes
from arena.sim.panel.texts import excerpt
from arena.stats.draws import derive_seed

LOOKBACK = 60  # returns
_excerpt = lru_cache(maxsize=1024)(excerpt)


@dataclass(frozen=True)
class Wording:
    named: bool = False  # show real symbols and dates, which a model may remember
    restricted: bool = False  # show returns in place of their means and covariance


class Panel:
    """Closes on the days that the benchmark traded. `classes` may be empty."""

    def __init__(
        self,
        market: Market,
        classes: Mapping[str, str],
        known: Known,
        wording: Wording,
        method: int = NEWEST_METHOD,
    ) -> None:
        self.symbols, self.classes = market.symbols, classes
        self.known, self.wording, self.method = known, wording, method
        leader = benchmark(classes or dict.fromkeys(market.symbols, ASSET_CLASSES[0]))
        self.benchmark = market.symbols.index(leader)
        weekdays = preparation.on_business_days(market)
        traded = weekdays.close[:, self.benchmark] > 0
        self.times = weekdays.times[traded]
        self.dates = iso(self.times)
        self.close = preparation.filled(weekdays.close)[traded]
        self.returns = preparation.simple_returns(self.close)
        self.regimes = cache(lambda column: regimes(self.close[:, column]))
        self.gaps_so_far = np.isnan(self.returns).cumsum(0)
        kinds = np.array([classes.get(symbol, "") for symbol in self.symbols])
        self.members = {str(kind): np.flatnonzero(kinds == kind) for kind in np.unique(kinds)}


class Asset(NamedTuple):
    label: str  # A, B and so on, by which answers name it
    column: int


@dataclass(frozen=True)
class Scene:
    """Only `change_ahead` reads the row of the decision `day`, or any after it."""

    panel: Panel
    day: int
    seed: bytes

    def regime(self, column: int) -> Regime:
        return self.panel.regimes(column)[self.day - 1]

    def below(self, limit: int, *purpose: str | int) -> int:
        return int.from_bytes(derive_seed(self.seed, *purpose)) % limit

    def between(self, low: float, high: float, *purpose: str | int) -> float:
        return low + (high - low) * self.below(1_000_001, *purpose) / 1_000_000

    def assets(self, count: int, *, cash: bool = True) -> list[Asset]:
        """Draw up to `count` with a full history: a class first, so that no class dominates."""
        groups = [list(g) for name, g in self._listed.items() if cash or name != "cash"]
        drawn = []
        for label in "ABCDEF"[:count]:
            if groups := [group for group in groups if group]:
                group = groups[self.below(len(groups), "class", label)]
                drawn.append(Asset(label, group.pop(self.below(len(group), "member", label))))
        return drawn

    def returns(self, assets: Sequence[Asset]) -> Grid:
        """Return the last `LOOKBACK` days × assets, in percent and rounded as they are shown."""
        columns = [asset.column for asset in assets]
        return (
            np.rint(self.panel.returns[self.day - LOOKBACK : self.day, columns] * 1e4) / 100 + 0.0
        )

    def closes(self, asset: Asset, count: int) -> Grid:
        """Return up to `count` last closes, from 100 and rounded as they are shown."""
        closes = self.panel.close[max(0, self.day - count) : self.day, asset.column]
        return np.asarray(np.rint(closes / closes[0] * 1e4) / 100)

    def change_ahead(self, asset: Asset, days: int) -> float:
        closes = self.panel.close[:, asset.column]
        return float(closes[self.day - 1 + days] / closes[self.day - 1] - 1)

    def background(self, assets: Sequence[Asset]) -> list[str]:
        """Return lines on the assets, and on the macro figures and latest document if any."""
        panel, time = self.panel, self.panel.times[self.day]
        labels = {panel.symbols[asset.column]: asset.label for asset in assets}
        lines = [f"The date is {panel.dates[self.day]}."] * panel.wording.named
        lines.append(f"Assets: {', '.join(self._introduce(*pair) for pair in labels.items())}.")
        if macro := panel.known.macro_before(time):
            figures = ", ".join(f"{name} {value:.5g}" for name, value in macro.items())
            lines.append(f"Latest macro figures: {figures}.")
        for _, about, kind, text in panel.known.documents_before(time, labels, most=1):
            symbol = next((symbol for symbol in labels if symbol.upper() == about), "")
            text = _excerpt(text, kind, crypto=panel.classes.get(symbol) == "cryptocurrency")
            subject = labels.get(symbol, "the market")
            lines.append(
                f"The latest document, on {subject}: {json.dumps(text, ensure_ascii=False)}"
            )
        return lines

    def _introduce(self, symbol: str, label: str) -> str:
        facts = [symbol * self.panel.wording.named, self.panel.classes.get(symbol, "")]
        return f"{label} ({', '.join(filter(None, facts))})" if any(facts) else label

    @cached_property
    def _listed(self) -> dict[str, list[int]]:
        gaps = self.panel.gaps_so_far
        whole = gaps[self.day - 1] == gaps[self.day - 1 - LOOKBACK]
        return {name: own[whole[own]].tolist() for name, own in self.panel.members.items()}
