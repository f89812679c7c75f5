"""Turns one bar's orders into fills, and charges for them."""

from math import isnan

import numpy as np

from arena.sim.arrays import Floats
from arena.sim.bars.batch import Batch
from arena.sim.bars.costs import BASIS_POINT, remainder_factor
from arena.sim.bars.noise import Draws
from arena.sim.bars.state import DUST, RUIN, Flags, bars_with, overlay
from arena.sim.bars.venue import Venue
from arena.stats.draws import derive_seed

# Execution noise. Sizes are shares of equity.
LATE_CHANCE = 0.25
LEAST_FILL = 0.5
SMALL_REMAINDER = 0.001
LARGE_TRADE = 0.1
_BOUNDLESS = 1e200  # a participation that caps no trade, and overflows at no depth


class Execution:
    def __init__(self, venue: Venue, batch: Batch, seeds: int, entries: int) -> None:
        tape, costs = venue.tape, venue.costs
        self._costs, self._total, self._maximum = costs, batch.total, batch.maximum
        self._impact = np.array(costs.impact_bps * BASIS_POINT)
        self._last: tuple[Floats, Floats, Floats | None]  # the trades, their costs and any charge
        self._fills_in_full = not costs.noise and costs.max_participation is None

        def draws(purpose: str, low: float = 0.0, high: float = 1.0) -> Draws:
            shape = (len(tape.symbols), seeds, entries)
            return Draws(derive_seed(venue.seed, purpose), shape, venue.bars_before, low, high)

        fee, slippage = costs.fee_bps * BASIS_POINT, costs.slippage_bps * BASIS_POINT
        self._flat_rate = draws("slippage", fee + slippage, fee + 2 * slippage)
        self._lateness = draws("lateness")
        self._filled_share = draws("fill", LEAST_FILL)
        self._extra_slippage = draws("extra slippage")

        # Each bar's row, and which bars need extra work.
        self._fill, self._quote = batch.shared(tape.fill), batch.shared(tape.quote)
        self._tradable, self._move = batch.shared(tape.tradable), batch.shared(tape.move)
        self._depth = batch.shared(tape.traded_value / venue.capital)
        no_volume = np.isnan(tape.traded_value)
        self._lacks_volume, self._has_volume = bars_with(no_volume), bars_with(~no_volume)
        self._impact_needs_volume = tape.method > 1
        self._has_gaps = bars_with(~tape.tradable)
        self._has_halts = bars_with(~tape.tradable & (tape.quote > 0) & (tape.method > 1))
        self._max_leverage = venue.risk.max_leverage
        self._quote_differs = bars_with(tape.quote != tape.fill)

    def trade(
        self,
        bar: int,
        cash: Floats,
        units: Floats,
        orders: Floats,
        working: Floats | None,
        complete: bool,
    ) -> tuple[Floats, Floats, Floats, Floats | None]:
        """Return cash, units, the value traded, and the orders left working.

        `complete` promises that `orders` has no NaN.
        """
        if not (complete or self._costs.turnover_rate) and working is None and _idle(orders):
            nothing = np.zeros(orders.shape)
            self._last = nothing, nothing, None
            return cash, units, nothing, None
        price, total = self._fill[bar], self._total
        values = units * price
        worth = total(units * self._quote[bar] if self._quote_differs[bar] else values)
        equity = self._maximum(cash + worth, RUIN)
        depth = self._depth[bar] if self._has_volume[bar] else equity
        if self._has_volume[bar] and self._lacks_volume[bar]:
            depth = np.where(np.isnan(depth), equity, depth)

        targets = orders if complete or working is None else overlay(working, orders)
        if self._has_halts[bar]:
            targets = self._beside_halted(bar, targets, abs(units) * self._quote[bar] / equity)
        trade = wanted = targets * equity - values
        in_full, working = self._fills_in_full and not self._has_gaps[bar], None
        if complete and in_full:
            units = (values + trade) / price
        else:
            ordered = ~np.isnan(wanted)
            trade, filling = self._obtainable(bar, wanted, ordered, orders, equity, depth)
            units = np.where(filling, (values + trade) / price, units)
            if not in_full and (unfilled := ordered & ~(filling & (trade == wanted))).any():
                working = np.where(unfilled, targets, np.nan)

        size, rate = abs(trade), self._flat_rate.at(bar)
        if self._costs.impact_bps and (self._has_volume[bar] or not self._impact_needs_volume):
            impact = self._impact * np.sqrt(size / depth)
            if self._lacks_volume[bar] and self._impact_needs_volume:
                impact = np.where(np.isnan(self._depth[bar]), 0.0, impact)
            rate = rate + impact
        if self._costs.noise:
            swing = self._extra_slippage.at(bar) * np.abs(self._move[bar])
            rate = rate + swing * np.minimum(size / (LARGE_TRADE * equity), 1)
        paid, charge = size * rate, None
        cash = cash - total(trade + paid)
        if self._costs.turnover_rate:
            charge = self._turnover_charge(bar, values, trade, equity)
            cash = cash - charge
        self._last = trade, paid, charge
        return cash, units, size, working

    def last_fills(self) -> tuple[Floats, Floats]:
        """Return the value of the last bar's trades, with sales negative, and what each cost."""
        trade, paid, charge = self._last
        if charge is not None:
            paid = paid + charge * abs(trade) / self._maximum(self._total(abs(trade)), RUIN)
        return trade, paid

    def _beside_halted(self, bar: int, targets: Floats, held: Floats) -> Floats:
        """Shrink the orders that can fill, where halted positions leave them too little leverage.

        The gate takes an order to sell as done. Blocking here would punish a halt nobody foresaw.
        """
        tradable, total = self._tradable[bar], self._total
        moving = tradable & ~np.isnan(targets)
        asked, kept = total(np.where(moving, abs(targets), 0.0)), total(held * ~moving)
        if not np.any(asked > self._max_leverage - kept):
            return targets
        room = self._maximum(total(held), self._max_leverage) - kept
        over = (asked > room + DUST) & (total(held * ~tradable) > 0)
        return np.where(moving & over, targets * (room / self._maximum(asked, DUST)), targets)

    def _obtainable(
        self,
        bar: int,
        trade: Floats,
        filling: Flags,
        new_orders: Floats,
        equity: Floats,
        depth: Floats,
    ) -> tuple[Floats, Flags]:
        """Cut trades, and where they are, down to what this bar gives."""
        if self._has_gaps[bar]:
            filling = filling & self._tradable[bar]
        if self._costs.noise:
            filling = filling & (np.isnan(new_orders) | (self._lateness.at(bar) >= LATE_CHANCE))
            part = trade * self._filled_share.at(bar)
            trade = np.where(np.abs(trade - part) < SMALL_REMAINDER * equity, trade, part)
        if self._costs.max_participation is not None:
            most = min(self._costs.max_participation, _BOUNDLESS) * depth
            trade = np.minimum(np.maximum(trade, -most), most)
        return np.where(filling, trade, 0.0), filling

    def _turnover_charge(self, bar: int, values: Floats, trade: Floats, equity: Floats) -> Floats:
        old = values * self._tradable[bar]
        kept = remainder_factor(old / equity, (old + trade) / equity, self._costs.turnover_rate)
        return (1 - kept) * equity


def _idle(orders: Floats) -> bool:
    return isnan(orders.item(0)) and bool(np.isnan(orders).all())
