"""What trading costs, and how orders fall short of what was asked."""

from dataclasses import dataclass

import numpy as np

from arena.sim.arrays import Floats
from arena.sim.bars.state import total

BASIS_POINT = 1e-4
MAX_DELAY = 100


@dataclass(frozen=True)
class Costs:
    """The defaults cost nothing.

    A trade's participation is its value over the bar's traded value. Where the data has no
    volume, there is no impact, and `max_participation` is a share of the run's equity.
    """

    fee_bps: float = 0.0
    slippage_bps: float = 0.0  # each fill pays a seeded 1 to 2 times this
    impact_bps: float = 0.0  # times the square root of participation
    financing_rate: float = 0.0  # a year, on gross exposure beyond equity
    max_participation: float | None = None  # the rest of an order waits for the next bar
    delay_bars: int = 0  # on top of the one bar that every order waits
    noise: bool = False  # late and partial fills, and slippage that grows with the bar's move
    turnover_rate: float = 0.0  # the commission in `remainder_factor`
    borrow_rate: float = 0.0  # a year, on the value of shorts

    def __post_init__(self) -> None:
        highest = {
            "fee_bps": 10_000,
            "slippage_bps": 10_000,
            "impact_bps": 10_000,
            "financing_rate": 1,
            "borrow_rate": 1,
            "delay_bars": MAX_DELAY,
            "turnover_rate": 0.1,
        }
        for name, limit in highest.items():
            if not 0 <= (value := getattr(self, name)) <= limit:
                raise ValueError(f"{name} must be from 0 to {limit:,}, not {value}")
        if self.max_participation is not None and not self.max_participation > 0:
            raise ValueError("max_participation must be above 0; leave it out for no cap")


PROFILES = {
    "frictionless": Costs(),
    "typical": Costs(2.0, 3.0, 50.0, 0.05, borrow_rate=0.005),
    "realistic": Costs(2.0, 3.0, 50.0, 0.05, noise=True, borrow_rate=0.005),
    "stressed": Costs(
        10.0, 15.0, 150.0, 0.2, max_participation=0.1, delay_bars=2, borrow_rate=0.03
    ),
}


def remainder_factor(old: Floats, new: Floats, rate: float) -> Floats:
    """Return the share of equity left after moving between weights, each symbols × runs.

    Every purchase and sale pays the commission c, and what it takes shrinks the purchases in
    turn. With w₀ the weight of cash, the factor is the fixed point of

        μ = (1 − c·old₀ − (2c − c²)·Σ max(oldᵢ − μ·newᵢ, 0)) / (1 − c·new₀)
    """
    before, after = 1 - rate * (1 - total(old)), 1 - rate * (1 - total(new))
    factor = np.ones_like(before)
    moving = np.ones_like(before, dtype=bool)
    for _ in range(20):
        sold = total(np.maximum(old - factor * new, 0))
        better = np.clip((before - (2 * rate - rate * rate) * sold) / after, 0, 1)
        # A run that has converged stays put, whatever the rest of its batch still needs.
        factor, moving = np.where(moving, better, factor), moving & (abs(better - factor) > 1e-10)
        if not moving.any():
            break
    return factor
