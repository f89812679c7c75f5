"""The risk gate, which every decision passes on its way to the market."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.sim.arrays import Floats
from arena.sim.bars.state import State, overlay, total

Codes = NDArray[np.int8]

VIOLATIONS = (
    "",
    "non_finite_weight",
    "denied_symbol",
    "position_cap",
    "leverage",
    "drawdown_halt",
    "ruin",
    "runaway_equity",
    "short_without_dividends",
)
"""What each code in `Step.violations` stands for. Code 0 is none."""
_NON_FINITE, _DENIED, _POSITION, _LEVERAGE, _HALT, RUINED, RAN_AWAY, UNPAID_SHORT = range(1, 9)

MAX_LEVERAGE = 100
_ROUNDING = 1e-9  # weights scaled to a limit may add up to a hair over it


@dataclass(frozen=True)
class Risk:
    """Limits on decisions. Prices may carry a position past one: only adding to it is blocked."""

    max_leverage: float = 2.0  # Σ |weights|
    max_position: float | None = None  # |weight| in any one symbol
    deny: tuple[str, ...] = ()
    drawdown_halt: float | None = None  # past this fall from its peak, a run is closed for good

    def __post_init__(self) -> None:
        if not 0 < self.max_leverage <= MAX_LEVERAGE:
            raise ValueError(f"max_leverage must be above 0 and at most {MAX_LEVERAGE}")
        if self.max_position is not None and not self.max_position > 0:
            raise ValueError("max_position must be above 0; leave it out for no cap")
        if self.drawdown_halt is not None and not 0 < self.drawdown_halt < 1:
            raise ValueError("drawdown_halt must be between 0 and 1, such as 0.2 for 20%")

    def objection(self, weights: Mapping[str, float]) -> str | None:
        """Say which limit would block an account in cash from taking these weights."""
        denied = {symbol.casefold() for symbol in self.deny}
        for symbol, weight in weights.items():
            if weight and symbol.casefold() in denied:
                return f"{symbol} is on the `deny` list"
            if self.max_position is not None and abs(weight) > self.max_position + _ROUNDING:
                return f"{symbol} is {weight:g}, and `max_position` is {self.max_position:g}"
        if (gross := sum(map(abs, weights.values()))) > self.max_leverage + _ROUNDING:
            return f"their sizes add up to {gross:g}, and `max_leverage` is {self.max_leverage:g}"
        return None


class Gate:
    def __init__(self, risk: Risk, symbols: Sequence[str]) -> None:
        self._risk = risk
        self._denied = [index for index, symbol in enumerate(symbols) if symbol in risk.deny]
        leverage_only = not self._denied and risk.max_position is None
        self._plain_gross = risk.max_leverage + _ROUNDING if leverage_only else -1.0

    def waves_through(self, gross: Any) -> Any:
        """Say whether weights whose sizes add up to `gross` plainly break no limit. NaN may."""
        return gross <= self._plain_gross

    @np.errstate(over="ignore")  # an infinite sum is past the limit, as it should be
    def preview(self, orders: Floats) -> tuple[list[bool], list[bool]]:
        """Say of each bar, for all runs, whether its orders are plainly harmless, and complete.

        `orders` are bars × symbols × runs. It is harmless to leave every position alone.
        """
        plain = self.waves_through(total(np.abs(orders), axis=1))
        complete = plain.all(axis=1)
        if complete.all() or self._denied:
            return complete.tolist(), complete.tolist()
        return (plain | np.isnan(orders).all(axis=1)).all(axis=1).tolist(), complete.tolist()

    @np.errstate(over="ignore")
    def screen(self, orders: Floats, state: State) -> tuple[Floats, Codes]:
        """Return the orders that go on, and each run's violation. A bad decision is dropped."""
        before = np.abs(state.intended())
        after = overlay(before, np.abs(orders))
        gross = total(after)
        codes = np.zeros(np.shape(gross), dtype=np.int8)
        codes[gross > np.maximum(total(before), self._risk.max_leverage) + _ROUNDING] = _LEVERAGE
        if (cap := self._risk.max_position) is not None:
            codes[(after > np.maximum(before, cap) + _ROUNDING).any(axis=0)] = _POSITION
        if self._denied:
            codes[(after[self._denied] > 0).any(axis=0)] = _DENIED
        if not np.isfinite(gross).all():
            codes[np.isinf(orders).any(axis=0)] = _NON_FINITE
        if codes.any():
            orders = np.where(codes, np.nan, orders)
        if state.stopped is not None:
            if self._risk.drawdown_halt is not None:
                codes[state.stopped & (np.abs(orders) > 0).any(axis=0)] = _HALT
            codes[state.equity == 0] = 0  # ruin is recorded once, when it happens
            orders = np.where(state.stopped, 0.0, orders)
        return orders, codes
