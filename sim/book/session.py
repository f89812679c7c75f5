"""Play a strategy through a day, or replay the decisions that it made."""

import gc
import signal
import sys
import threading
import time
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from arena.sim.book.accounts import Decisions, Result, settle
from arena.sim.book.day import Day
from arena.sim.book.exchange import Exchange
from arena.sim.book.strategy import Brief, Prints, Reply, StrategyError, load_strategy
from arena.sim.book.terms import PROSPERITY, Match, Terms

MAIN = "strategy.py"  # the file that stands for a folder
CALL_SECONDS = 0.9
HANG_SECONDS = 15.0
MAX_ORDERS = 5_000_000  # a day


class TooManyOrdersError(StrategyError):
    pass


@dataclass
class Fault:
    """One kind of misbehaviour: every tick that had it, and what it was the first time."""

    first: str
    ticks: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Session:
    result: Result
    faults: dict[str, Fault]  # by the kinds in `strategy.FAULTS`
    printed: dict[int, str]  # by tick, if it was asked for
    slowest_seconds: float


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A day makes a million small objects and no cycles, and looking for some is a large cost."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def brief(day: Day, terms: Terms, match: Match) -> Brief:
    return Brief(day.round, day.number, day.products, terms.convertible, match == "queue")


def play_file(
    strategy: Path,
    day: Day,
    terms: Terms = PROSPERITY,
    match: Match = "queue",
    *,
    call_seconds: float = CALL_SECONDS,
    keep_printed: bool = False,
) -> Session:
    """Run a strategy in this process, with all of the user's rights."""
    file = strategy / MAIN if strategy.is_dir() else strategy
    with load_strategy(file, brief(day, terms, match)) as loaded, _watched(loaded.act) as act:
        return play(act, day, terms, match, call_seconds=call_seconds, keep_printed=keep_printed)


@_collecting_seldom()
def play(
    act: Callable[..., Reply],
    day: Day,
    terms: Terms,
    match: Match,
    *,
    call_seconds: float = CALL_SECONDS,
    keep_printed: bool = False,
    clock: Callable[[], float] = time.perf_counter,
) -> Session:
    """Hand one tick at a time to a strategy's `act`, in this process or in a sandbox.

    Under the queue model, an answer that takes over `call_seconds` comes too late to trade.
    """
    exchange = Exchange(day, terms, match)
    sent, counts, conversions = array("q"), [], []
    faults: dict[str, Fault] = {}
    output: dict[int, str] = {}
    trades: tuple[Prints, Prints] = ({}, {})
    slowest = 0.0
    ticks = zip(day.timestamps.tolist(), day.books(), strict=True)
    for tick, (timestamp, book) in enumerate(ticks):
        began = clock()
        orders, conversion, noted, printed = act(
            timestamp, book, day.observations.get(timestamp), exchange.position, trades
        )
        took = clock() - began
        if took > slowest:
            slowest = took
        if took > call_seconds:
            noted["overrun"] = f"{took * 1000:,.0f} ms, of {call_seconds * 1000:,.0f} allowed"
            if match == "queue":
                orders, conversion = [], 0
        if conversion and (cause := exchange.convert(tick, conversion)):
            noted["conversion"] = cause
        trades = exchange.step(tick, orders)
        sent.fromlist(orders)
        counts.append(len(orders) // 3)
        conversions.append(conversion)
        for kind, detail in noted.items():
            faults.setdefault(kind, Fault(detail)).ticks.append(tick)
        if printed and keep_printed:
            output[tick] = printed
        if len(sent) > 3 * MAX_ORDERS:
            raise TooManyOrdersError(f"the strategy sent over {MAX_ORDERS:,} orders in one day")
    decisions = Decisions(
        np.repeat(np.arange(len(counts)), counts),
        np.frombuffer(sent, np.int64).reshape(-1, 3),
        np.array(conversions, np.int64),
    )
    return Session(settle(exchange, decisions), faults, output, slowest)


@_collecting_seldom()
def replay(decisions: Decisions, day: Day, terms: Terms, match: Match) -> Result:
    """Return what recorded decisions earn, with no strategy."""
    exchange = Exchange(day, terms, match)
    for _ in rerun(exchange, decisions):
        pass
    return settle(exchange, decisions)


def rerun(exchange: Exchange, decisions: Decisions) -> Iterator[tuple[Prints, Prints]]:
    """Step a new exchange through recorded decisions, and yield each tick's trades."""
    for tick, (orders, conversion) in enumerate(decisions.by_tick()):
        if conversion:
            exchange.convert(tick, conversion)
        yield exchange.step(tick, orders)


class _Hung(BaseException):
    """Not an `Exception`, so that neither `act` nor most strategies swallow it."""


@contextmanager
def _watched(act: Callable[..., Reply]) -> Iterator[Callable[..., Reply]]:
    """Interrupt a call that hangs. Only a Unix process's main thread can be interrupted."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield act
        return
    timestamp, deadline = 0, float("inf")

    def timed(now: int, *rest: Any) -> Reply:
        nonlocal timestamp, deadline
        timestamp, deadline = now, time.monotonic() + HANG_SECONDS
        reply = act(now, *rest)
        deadline = float("inf")
        return reply

    def check(*_: Any) -> None:
        if time.monotonic() > deadline:
            raise _Hung

    before = signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, HANG_SECONDS / 10, HANG_SECONDS / 10)
    try:
        yield timed
    except _Hung:
        raise StrategyError(
            f"the strategy hung at timestamp {timestamp}: one call ran for {HANG_SECONDS:g} s"
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
