"""From fills to profit, and what became of every order.

Leagues sign these figures, so they use only arithmetic and sums in a fixed order.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.sim.arrays import Floats, Ints
from arena.sim.book.day import Day
from arena.sim.book.exchange import Exchange
from arena.sim.book.strategy import INVALID
from arena.sim.book.terms import Match, Terms

FATES = ("rejected", "aggressive", "passive", "expired")


@dataclass(frozen=True, eq=False)
class Decisions:
    """All that a strategy asked for in a day, allowed or not."""

    ticks: Ints  # of each order, never falling
    orders: Ints  # rows of product index, price and quantity
    conversions: Ints  # by tick

    def by_tick(self) -> Iterator[tuple[list[int], int]]:
        """Yield each tick's flat list of orders and its conversion."""
        flat = self.orders.ravel()
        ends = (3 * np.searchsorted(self.ticks, np.arange(len(self.conversions) + 1))).tolist()
        for tick, conversion in enumerate(self.conversions.tolist()):
            yield flat[ends[tick] : ends[tick + 1]].tolist(), conversion


@dataclass(frozen=True)
class Abroad:
    """What conversions came to. Each amount is a gain to cash, so a cost is negative."""

    imported: int = 0
    exported: int = 0
    goods: float = 0.0
    transport: float = 0.0
    tariffs: float = 0.0
    storage: float = 0.0


@dataclass(frozen=True, eq=False)
class Result:
    """A day's accounts. Grids are ticks × products."""

    day: Day
    terms: Terms
    match: Match
    decisions: Decisions
    fills: Ints  # one row for each, with the fields of `exchange.Fill`
    refused: Ints  # rows of tick and product, whose orders the limit rule dropped
    positions: Ints  # after each tick
    marks: Floats
    pnl: Floats
    abroad: Abroad

    @property
    def equity(self) -> Floats:
        """Return the total profit at each tick."""
        return self.pnl.cumsum(axis=1)[:, -1]

    def flow(self) -> dict[str, dict[str, Ints]]:
        """Return the `units` and the `orders` that were `submitted`, and that met each of `FATES`.

        Each count is by product, with a last place for invalid orders. An order counts once, by
        how it ended: one that was filled in part has expired.
        """
        places = len(self.day.products) + 1
        products, size = self.decisions.orders[:, 0], np.abs(self.decisions.orders[:, 2])
        dropped = np.zeros((len(self.day.timestamps), places), bool)
        dropped[:, INVALID] = dropped[self.refused[:, 0], self.refused[:, 1]] = True
        rejected = size * dropped[self.decisions.ticks, products]
        *_, quantity, passive, order = self.fills.T
        aggressive, waited = (
            np.bincount(order, np.abs(quantity) * (passive == kind), len(size)) for kind in (0, 1)
        )
        expired = size - rejected - aggressive - waited
        whole = expired == 0
        units = (size, rejected, aggressive, waited, expired)
        orders = (size, rejected, aggressive * (whole & (waited == 0)), waited * whole, expired)
        place = products % places

        def tally(amounts: NDArray[Any]) -> Ints:
            return np.minimum(np.bincount(place, amounts, places), 2**53).astype(np.int64)

        names = ("submitted", *FATES)
        return {
            "units": {name: tally(each) for name, each in zip(names, units, strict=True)},
            "orders": {name: tally(each > 0) for name, each in zip(names, orders, strict=True)},
        }


def settle(exchange: Exchange, decisions: Decisions) -> Result:
    """Draw up the accounts of an exchange that has run its whole day."""
    day, terms = exchange.day, exchange.terms
    fills = np.array(exchange.fills, np.int64).reshape(-1, 6)
    ticks, products, prices, quantities = fills.T[:4]
    moves, flows = np.zeros(day.mids.shape, np.int64), np.zeros(day.mids.shape)
    np.add.at(moves, (ticks, products), quantities)
    np.add.at(flows, (ticks, products), -quantities * prices.astype(float))
    abroad = Abroad()
    if exchange.model == "queue" and terms.convertible in day.products:
        column = day.products.index(terms.convertible)
        abroad = _convert_and_store(exchange, moves[:, column], flows[:, column])
    positions = moves.cumsum(axis=0)
    if exchange.model == "queue":
        marks = day.marks()
        pnl = flows.cumsum(axis=0) + positions * np.nan_to_num(marks)
    else:  # prosperity3bt values each tick before it matches it
        marks = day.stated_marks()
        pnl = (flows.cumsum(axis=0) - flows) + (positions - moves) * marks
    refused = np.array(exchange.refused, np.int64).reshape(-1, 2)
    return Result(
        day, terms, exchange.model, decisions, fills, refused, positions, marks, pnl, abroad
    )


def _convert_and_store(exchange: Exchange, moves: Ints, flows: Floats) -> Abroad:
    """Add conversions and storage to the convertible product's units and cash by tick."""
    imported = exported = 0
    goods = transport = tariffs = 0.0
    for tick, units in exchange.conversions:
        quote = exchange.day.observations[int(exchange.day.timestamps[tick])]
        bid, ask, fee, export_tariff, import_tariff = quote[:5]
        price, tariff = (ask, import_tariff) if units > 0 else (bid, export_tariff)
        moves[tick] += units
        flows[tick] -= units * price + abs(units) * (fee + tariff)
        imported += max(units, 0)
        exported += max(-units, 0)
        goods -= units * price
        transport -= abs(units) * fee
        tariffs -= abs(units) * tariff
    stored = np.maximum(moves.cumsum(), 0)
    flows -= stored * exchange.terms.storage_cost
    storage = -int(stored.sum()) * exchange.terms.storage_cost
    return Abroad(imported, exported, goods, transport, tariffs, storage)
