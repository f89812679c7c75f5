"""How one product's orders are filled in one tick.

Both sides go through the same code. Times `sign`, which is 1 for our buys and -1 for our sells, a
higher price is always the more eager one.
"""

from dataclasses import dataclass
from operator import attrgetter

from arena.sim.book.day import ABSENT, ASK, BID, DEPTH
from arena.sim.book.strategy import Print
from arena.sim.book.terms import Match


@dataclass(slots=True)
class Interest:
    """What is left of one of our orders, or of a displayed level."""

    price: int
    units: int
    sign: int
    order: int | None = None  # its number within the day, if it is ours


Execution = tuple[Interest, int, int, bool, str]  # our order, price, units, passive, other party
Book = tuple[list[Interest], list[Interest]]  # bids, asks

_PRICE = attrgetter("price")


def displayed(prices: list[list[int]], volumes: list[list[int]]) -> Book:
    bids, asks = [], []
    for level in range(DEPTH):
        if volumes[BID][level] != ABSENT:
            bids.append(Interest(prices[BID][level], volumes[BID][level], 1))
        if volumes[ASK][level] != ABSENT:
            asks.append(Interest(prices[ASK][level], volumes[ASK][level], -1))
    return bids, asks


def match(
    model: Match, orders: list[Interest], book: Book, trades: list[Print]
) -> tuple[list[Execution], list[int]]:
    """Return our executions, and how much of each market trade is still to be shown."""
    if model == "queue":
        return _queue(orders, book, trades)
    return _eager(model, orders, book, trades)


def _queue(
    orders: list[Interest], book: Book, trades: list[Print]
) -> tuple[list[Execution], list[int]]:
    """Remainders wait behind displayed volume, and each trade's quantity is spent once."""
    bids, asks = book
    best_bid, best_ask = bids[0].price if bids else None, asks[0].price if asks else None
    executions = [done for order in orders for done in _cross(order, book) if done[2]]
    left = []
    for _, price, units, buyer, seller, _ in trades:
        if best_bid is not None and price <= best_bid:
            sign, levels, party = 1, bids, seller
        elif best_ask is not None and price >= best_ask:
            sign, levels, party = -1, asks, buyer
        else:
            left.append(units)
            continue
        # The sort is stable: at one price, displayed volume is first and ours keep their order.
        queue = levels + [order for order in orders if order.sign == sign]
        queue.sort(key=_PRICE, reverse=sign > 0)
        unspent = units
        for interest in queue:
            if not unspent or sign * interest.price < sign * price:
                break
            taken = min(unspent, interest.units)
            interest.units -= taken
            unspent -= taken
            if taken and interest.order is not None:
                executions.append((interest, interest.price, taken, True, party))
                units -= taken
        left.append(units)
    return executions, left


def _eager(
    model: Match, orders: list[Interest], book: Book, trades: list[Print]
) -> tuple[list[Execution], list[int]]:
    """Remainders jump the queue, and each trade is offered whole to both our buys and our sells."""
    offered = {sign: [trade[2] for trade in trades] for sign in (1, -1)}
    margin = 1 if model == "worse" else 0
    executions = []
    for order in orders:
        executions += _cross(order, book)
        unused = offered[order.sign]
        for index, (_, price, _, buyer, seller, _) in enumerate(() if model == "none" else trades):
            taken = min(order.units, unused[index])
            if taken and order.sign * (order.price - price) >= margin:
                order.units -= taken
                unused[index] -= taken
                party = seller if order.sign > 0 else buyer
                executions.append((order, order.price, taken, True, party))
    return executions, list(map(min, offered[1], offered[-1]))


def _cross(order: Interest, book: Book) -> list[Execution]:
    """Take the opposite levels within an order's price. A level of volume 0 fills 0 units."""
    levels = book[ASK if order.sign > 0 else BID]
    executions = []
    while order.units and levels and order.sign * (order.price - levels[0].price) >= 0:
        level = levels[0]
        taken = min(order.units, level.units)
        executions.append((order, level.price, taken, False, ""))
        order.units -= taken
        level.units -= taken
        if not level.units:
            del levels[0]
    return executions
