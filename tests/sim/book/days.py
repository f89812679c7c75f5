"""Small days and strategies for tests."""

import textwrap
from importlib.util import find_spec
from pathlib import Path

from arena.sim.book.columns import File
from arena.sim.book.files import PRICES_HEADER, parse_day
from arena.sim.book.session import play
from arena.sim.book.terms import Terms

VECTORS = Path(__file__).with_name("vectors")
MACARONS = "MAGNIFICENT_MACARONS"
TERMS = Terms({"KELP": 50, "JAMS": 50, MACARONS: 75})
TRADES_HEADER = "timestamp;buyer;seller;symbol;currency;price;quantity"
QUOTES_HEADER = (
    "timestamp,bidPrice,askPrice,transportFees,exportTariff,importTariff,sugarPrice,sunlightIndex"
)
BOOK = ({100: 5}, {103: 5})


def real_prices(round_, day, year=3):
    """Return the path of a day inside the installed prosperity3bt or prosperity4btest."""
    resources = Path(find_spec(f"prosperity{year}bt").origin).with_name("resources")
    return resources / f"round{round_}" / f"prices_round_{round_}_day_{day}.csv"


def prices_text(books, product="KELP"):
    lines = [PRICES_HEADER]
    for tick, sides in enumerate(books):
        cells = [([n for level in side.items() for n in level] + [""] * 6)[:6] for side in sides]
        touch = [next(iter(side)) for side in sides if side]
        mid = sum(touch) / len(touch) if touch else 0.0
        lines.append(";".join(map(str, [0, 100 * tick, product, *cells[0], *cells[1], mid, 0.0])))
    return "\n".join([*lines, ""])


def make_day(books, trades=(), quote=None, product="KELP"):
    """`books` has bids and asks for each tick, and `trades` has (tick, price, quantity)."""
    rows = [f"{100 * tick};B;S;{product};X;{price};{units}" for tick, price, units in trades]
    quotes = [",".join(map(str, (100 * tick, *quote))) for tick in range(len(books)) if quote]
    return parse_day(
        File("prices.csv", prices_text(books, product).encode()),
        File("trades.csv", "\n".join([TRADES_HEADER, *rows]).encode()),
        File("quotes.csv", "\n".join([QUOTES_HEADER, *quotes]).encode()) if quote else None,
    )


def scripted(day, orders, match="queue", conversions=None, terms=TERMS, seen=None):
    """Play each tick's (price, quantity) pairs. `seen` gathers the positions and trades shown."""

    def act(timestamp, book, abroad, position, trades):
        tick = timestamp // 100
        if seen is not None:
            seen.append((dict(position), *trades))
        flat = [n for order in (orders[tick] if tick < len(orders) else ()) for n in (0, *order)]
        return flat, (conversions or {}).get(tick, 0), {}, ""

    return play(act, day, terms, match)


def strategy(folder, body, top="", name="mine.py"):
    """Write a strategy whose `run` has that body."""
    run = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
    head = f"from datamodel import *\n{textwrap.dedent(top)}\n"
    (folder / name).write_text(f"{head}class Trader:\n    def run(self, state):\n{run}\n")
    return folder / name
