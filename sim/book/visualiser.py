"""A log in Prosperity's own layout, for https://jmerle.github.io/imc-prosperity-3-visualizer/.

That page reads each tick's state from a line that its `Logger` class has a strategy print. Here
the line is written from the exchange's records, so a strategy needs no such class.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from arena.sim.book.exchange import Exchange
from arena.sim.book.files import PRICES_HEADER, price_lines
from arena.sim.book.generator import STEP
from arena.sim.book.session import Session, rerun
from arena.sim.book.strategy import INVALID, Print, Prints

_compact = json.JSONEncoder(separators=(",", ":")).encode


def log_paths(names: Sequence[str], path: Path) -> dict[str, Path]:
    """Return where each strategy's log goes: `path` or, for several, beside it with a number."""
    return {
        name: path.with_stem(f"{path.stem}-{number}") if len(names) > 1 else path
        for number, name in enumerate(names, 1)
    }


def logs(sessions: Sequence[tuple[str, Session]], path: Path) -> dict[Path, str]:
    """Return a log for each strategy, by its path."""
    paths = log_paths(list(dict(sessions)), path)
    return {
        paths[name]: _log([session for played_by, session in sessions if played_by == name])
        for name in paths
    }


def _log(sessions: Sequence[Session]) -> str:
    """Return one strategy's days, laid end to end in time. Each day's profit starts from 0."""
    states: list[str] = []
    activities: list[str] = []
    trades: list[str] = []
    offset = 0
    for session in sessions:
        result, day = session.result, session.result.day
        for state, prints in _ticks(session, offset):
            states.append(state)
            trades += map(_trade, prints)
        marks = np.nan_to_num(result.marks)
        activities += price_lines(day, day.timestamps + offset, marks, result.pnl)
        offset += int(day.timestamps[-1]) + STEP
    sections = [
        "\n".join(["Sandbox logs:", *states]),
        "\n".join(["Activities log:", PRICES_HEADER, *activities]),
        "\n".join(["Trade History:", "[", ",\n".join(trades), "]\n"]),
    ]
    return "\n\n\n\n".join(sections)


def _ticks(session: Session, offset: int) -> Iterator[tuple[str, list[Print]]]:
    """Yield each tick's entry in the log, and the trades that followed."""
    result, day = session.result, session.result.day
    exchange = Exchange(day, result.terms, result.match)
    steps = rerun(exchange, result.decisions)
    listings = [(product, product, 1) for product in day.products]
    remarks = _remarks(session)
    own: Prints = {}
    market: Prints = {}
    ticks = zip(day.timestamps.tolist(), day.books(), result.decisions.by_tick(), strict=True)
    for tick, (timestamp, book, (flat, conversion)) in enumerate(ticks):
        quote = day.observations.get(timestamp)
        given, kept, printed = _logged(session.printed.get(tick, ""))
        state = [
            timestamp + offset,
            given,
            listings,
            dict(zip(day.products, zip(*book, strict=True), strict=True)),
            _listed(own),
            _listed(market),
            exchange.position,
            [{}, {result.terms.convertible: quote} if quote else {}],
        ]
        orders = [
            (day.products[product], price, quantity)
            for product, price, quantity in zip(flat[::3], flat[1::3], flat[2::3], strict=True)
            if product != INVALID
        ]
        entry = {
            "sandboxLog": "\n".join(remarks.get(tick, ())),
            "lambdaLog": _compact([state, orders, conversion, kept, printed]),
            "timestamp": timestamp + offset,
        }
        ours, theirs = (_shifted(prints, offset) for prints in next(steps))
        own |= ours
        market |= theirs
        yield json.dumps(entry, indent=2), _listed(ours) + _listed(theirs)


def _logged(printed: str) -> tuple[Any, Any, Any]:
    """Return traderData in and out, which only a `Logger`'s line has, and the strategy's words."""
    try:
        state, _, _, kept, words = json.loads(printed)
        return state[1], kept, words
    except (ValueError, TypeError, LookupError, RecursionError):
        return "", "", printed


def _remarks(session: Session) -> dict[int, list[str]]:
    remarks: dict[int, list[str]] = {}
    for tick, index in session.result.refused.tolist():
        product = session.result.day.products[index]
        remarks.setdefault(tick, []).append(f"Orders for {product} rejected by its position limit")
    for kind, fault in session.faults.items():
        for tick in fault.ticks:
            detail = fault.first if tick == fault.ticks[0] else "again"
            remarks.setdefault(tick, []).append(f"{kind}: {detail}")
    return remarks


def _shifted(prints: Prints, offset: int) -> Prints:
    return {
        symbol: [(*trade[:5], trade[5] + offset) for trade in trades]
        for symbol, trades in prints.items()
    }


def _listed(prints: Prints) -> list[Print]:
    return [trade for trades in prints.values() for trade in trades]


def _trade(trade: Print) -> str:
    symbol, price, quantity, buyer, seller, timestamp = trade
    parties = {"timestamp": timestamp, "buyer": buyer, "seller": seller, "symbol": symbol}
    return json.dumps({**parties, "currency": "SEASHELLS", "price": price, "quantity": quantity})
