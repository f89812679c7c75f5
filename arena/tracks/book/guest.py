"""The order book's guest. Its numbers are a tick's orders and conversion, as 64-bit integers."""

from array import array
from collections.abc import Generator
from pathlib import Path
from typing import Any

from arena.sim.book.strategy import Brief, StrategyError, load_strategy


def replies(main: str, brief: tuple[Any, ...]) -> Generator[tuple[bytes, Any], Any, str]:
    try:
        with load_strategy(Path(main), Brief(*brief)) as strategy:
            tick = yield b"", None
            while True:
                orders, conversion, faults, printed = strategy.act(*tick)
                notes = [faults, printed] if faults or printed else None
                tick = yield array("q", [*orders, conversion]).tobytes(), notes
    except StrategyError as error:
        return str(error)
