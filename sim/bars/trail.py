"""What runs held and traded in each symbol, for those who ask. No score rests on it."""

from dataclasses import dataclass, field

from arena.sim.arrays import Floats


@dataclass
class Trail:
    """Each list gains an item with each step: symbols × runs, or in `prices` just symbols."""

    runs: slice  # those that are followed
    weights: list[Floats] = field(default_factory=list)  # at the close, of the equity then
    traded: list[Floats] = field(default_factory=list)  # of the equity before the bar; sales < 0
    costs: list[Floats] = field(default_factory=list)  # likewise
    prices: list[Floats] = field(default_factory=list)  # that orders got, before costs

    def add(self, weights: Floats, traded: Floats, costs: Floats, prices: Floats) -> None:
        for kept, grid in ((self.weights, weights), (self.traded, traded), (self.costs, costs)):
            kept.append(grid[:, self.runs].copy())
        self.prices.append(prices)
