"""The exchange: the true book and positions, stepped one tick at a time."""

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from arena.sim.book.day import ASK, BID, MAX_PRICE, Day
from arena.sim.book.matching import Interest, displayed, match
from arena.sim.book.strategy import INVALID, Print, Prints
from arena.sim.book.terms import Match, Terms

US = "SUBMISSION"


Fill = tuple[int, int, int, int, bool, int]
"""Tick, product, price, quantity (negative for a sale), whether passive, and the order's number."""


class Exchange:
    """Keeps what `accounts` needs: `fills`, `conversions` and what the limits `refused`."""

    def __init__(self, day: Day, terms: Terms, model: Match) -> None:
        terms.check(day.products, day.name)
        self.day, self.terms, self.model = day, terms, model
        self.position: dict[str, int] = {}  # as a strategy sees it: no key before the first fill
        self.fills: list[Fill] = []
        self.conversions: list[tuple[int, int]] = []  # tick, units
        self.refused: list[tuple[int, int]] = []  # tick, product
        self._timestamps = day.timestamps.tolist()
        self._indices = {product: index for index, product in enumerate(day.products)}
        # Each list by product has a last place for INVALID, whose limit of 0 refuses every order.
        self._limits = [*(terms.limits[product] for product in day.products), 0]
        self._held = [0] * len(self._limits)
        self._reach = _reach(day)
        self._tape = _by_tick_and_symbol(day.trades, terms.names)
        self._orders_seen = 0

    def convert(self, tick: int, units: int) -> str | None:
        """Trade abroad before the tick's orders, or return why that is not allowed."""
        if self.model != "queue":
            return None
        product, cap = self.terms.convertible, self.terms.conversion_limit
        held = self.position.get(product, 0)
        if self._timestamps[tick] not in self.day.observations:
            return f"{units} at a tick with no quote abroad"
        if abs(units) > cap:
            return f"{units} is over the limit of {cap} a tick"
        if units * held >= 0 or abs(units) > abs(held):
            return f"{units} does not shrink the position of {held} in {product}"
        self.conversions.append((tick, units))
        self._move(self._indices[product], units)
        return None

    def step(self, tick: int, orders: Sequence[int]) -> tuple[Prints, Prints]:
        """Match a tick's flat list of orders. Return our trades and the market's, by symbol."""
        tape = self._tape.get(self._timestamps[tick], {})
        own: Prints = {}
        market = dict(tape)
        # In order of product, which is the order in which strategies meet their own trades.
        for product, live in sorted(self._screen(tick, orders)) if orders else ():
            symbol = self.day.products[product]
            prints, left = self._trade(tick, product, live, tape.get(symbol, []))
            if prints:
                own[symbol] = prints
            if symbol in tape:
                market[symbol] = left
        return own, market

    def _screen(self, tick: int, orders: Sequence[int]) -> Iterable[tuple[int, list[Interest]]]:
        """Apply the limit rule, and return by product the orders that some price could fill.

        Most orders reach neither the book nor a trade. Passing them by here is the engine's speed.
        """
        highest_buyer, lowest_seller = self._reach[tick].tolist()
        longest, shortest, limits = self._held.copy(), self._held.copy(), self._limits
        live: dict[int, list[Interest]] = {}
        refused = set()
        fields = iter(orders)
        for number, product, price, quantity in zip(
            count(self._orders_seen), fields, fields, fields
        ):
            if quantity > 0:
                longest[product] = reached = longest[product] + quantity
                if reached > limits[product]:
                    refused.add(product)
                elif price >= lowest_seller[product]:
                    live.setdefault(product, []).append(Interest(price, quantity, 1, number))
            elif quantity:
                shortest[product] = reached = shortest[product] + quantity
                if -reached > limits[product]:
                    refused.add(product)
                elif price <= highest_buyer[product]:
                    live.setdefault(product, []).append(Interest(price, -quantity, -1, number))
        self._orders_seen += len(orders) // 3
        if refused:
            self.refused += [(tick, product) for product in sorted(refused - {INVALID})]
            return [item for item in live.items() if item[0] not in refused]
        return live.items()

    def _trade(
        self, tick: int, product: int, orders: list[Interest], trades: list[Print]
    ) -> tuple[list[Print], list[Print]]:
        day, timestamp = self.day, self._timestamps[tick]
        symbol = day.products[product]
        book = displayed(day.prices[tick, product].tolist(), day.volumes[tick, product].tolist())
        executions, left = match(self.model, orders, book, trades)
        own: list[Print] = []
        if not executions:
            return own, trades
        for order, price, units, passive, party in executions:
            assert order.order is not None
            self.fills.append((tick, product, price, order.sign * units, passive, order.order))
            self._move(product, order.sign * units)
            buyer, seller = (US, party) if order.sign > 0 else (party, US)
            own.append((symbol, price, units, buyer, seller, timestamp))
        market = [
            (symbol, price, units, buyer, seller, timestamp)
            for (_, price, _, buyer, seller, _), units in zip(trades, left, strict=True)
            if units
        ]
        return own, market

    def _move(self, product: int, units: int) -> None:
        self._held[product] += units
        self.position[self.day.products[product]] = self._held[product]


def _reach(day: Day) -> NDArray[np.int32]:
    """Return the highest bid or trade, and the lowest ask or trade, as ticks × 2 × products."""
    reach = np.empty((len(day.timestamps), 2, len(day.products) + 1), np.int32)
    ticks = {timestamp: tick for tick, timestamp in enumerate(day.timestamps.tolist())}
    places = {product: place for place, product in enumerate(day.products)}
    trades = [
        (ticks[trade[5]], places[trade[0]], trade[1])
        for trade in day.trades
        if trade[5] in ticks and trade[0] in places
    ]
    at, products, prices = np.array(trades, np.int32).reshape(-1, 3).T
    for side, pick, nowhere in ((BID, np.maximum, -MAX_PRICE), (ASK, np.minimum, MAX_PRICE)):
        reach[:, side] = nowhere
        reach[:, side, :-1] = np.nan_to_num(day.touch(side), nan=nowhere)
        pick.at(reach[:, side], (at, products), prices)
    return reach


def _by_tick_and_symbol(trades: Sequence[Print], names: bool) -> dict[int, Prints]:
    """A trade of no units is left out, but its row still replaces the list that strategies see."""
    tape: dict[int, Prints] = {}
    for trade in trades:
        symbol, price, units, _, _, timestamp = trade
        listed = tape.setdefault(timestamp, {}).setdefault(symbol, [])
        if units:
            listed.append(trade if names else (symbol, price, units, "", "", timestamp))
    return tape
