"""Written as many entrants write: it keeps its state through jsonpickle, and prints it."""

import jsonpickle
from datamodel import Order, TradingState

CAP = 10


class Memory:
    def __init__(self):
        self.fair = {}


class Trader:
    def run(self, state: TradingState):
        memory = jsonpickle.decode(state.traderData) if state.traderData else Memory()
        result = {}
        for product, depth in state.order_depths.items():
            if depth.buy_orders and depth.sell_orders:
                mid = (max(depth.buy_orders) + min(depth.sell_orders)) / 2
                fair = memory.fair[product] = 0.9 * memory.fair.get(product, mid) + 0.1 * mid
                held = state.position.get(product, 0)
                bid, ask = max(round(fair) - 2, 0), round(fair) + 2
                result[product] = [
                    Order(product, bid, CAP - held),
                    Order(product, ask, -CAP - held),
                ]
        data = jsonpickle.encode(memory)
        print(data)
        return result, 0, data
