"""The strategy's side: load its file, show it one tick, and turn its answer into integers.

Orders leave here as one flat list: product index, price, quantity, and so on. An order that cannot
be sent keeps its place and size under the index `INVALID`, so that it is counted as rejected.
"""

import io
import math
import numbers
import os
import sys
import traceback
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from itertools import starmap
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from arena.sim.book import datamodel
from arena.sim.book.datamodel import (
    ConversionObservation,
    Listing,
    Observation,
    OrderDepth,
    Trade,
    TradingState,
)

Levels = dict[int, int]
Print = tuple[str, int, int, str, str, int]  # a trade: the arguments of `Trade`
Prints = dict[str, list[Print]]
Reply = tuple[list[int], int, dict[str, str], str]
"""Orders, the conversion, a detail for each kind of fault, and what was printed."""

INVALID = -1
MAX_TRADER_DATA = 50_000  # characters
MAX_PRINTED = 4_096  # characters kept of what one call prints
_HUGE = 1 << 63
_MODULE = "trader"

FAULTS = {
    "error": "raised an exception, so the tick was lost",
    "shape": "returned the wrong shape, so the tick was lost",
    "overrun": "ran past the time allowed for a call",
    "order": "sent an invalid order, which was rejected",
    "conversion": "asked for a conversion that is not allowed, which was ignored",
    "trader_data": f"returned traderData other than text of up to {MAX_TRADER_DATA:,} characters",
    "output": f"printed over {MAX_PRINTED:,} characters in a call; the rest was dropped",
}


class StrategyError(ValueError):
    """A strategy cannot be loaded, or cannot go on."""


class Brief(NamedTuple):
    """All that a strategy is told before the first tick."""

    round: int
    day: int
    products: Sequence[str]
    convertible: str
    strict: bool  # refuse negative prices and cut traderData, which prosperity3bt does not


class Strategy:
    """One strategy for one day. It may edit what it is handed: the exchange reads none of it."""

    def __init__(self, trader: Any, brief: Brief, output: "_Output") -> None:
        self._trader, self._brief, self._output = trader, brief, output
        self._indices = {product: index for index, product in enumerate(brief.products)}
        self._listings = {product: Listing(product, product, 1) for product in brief.products}
        self._own: dict[str, list[Trade]] = {}
        self._market: dict[str, list[Trade]] = {}
        self._data: Any = ""

    def act(
        self,
        timestamp: int,
        book: tuple[list[Levels], list[Levels]],
        abroad: tuple[float, ...] | None,
        position: dict[str, int],
        trades: tuple[Prints, Prints],
    ) -> Reply:
        """Answer one tick. `trades` are our own and the market's from the tick before."""
        own, market = trades
        for symbol, prints in own.items():
            self._own[symbol] = [*starmap(Trade, prints)]
        for symbol, prints in market.items():
            self._market[symbol] = [*starmap(Trade, prints)]
        depths, new = {}, object.__new__
        for product, bids, asks in zip(self._indices, *book, strict=True):
            depth = depths[product] = new(OrderDepth)
            depth.buy_orders = bids
            depth.sell_orders = asks
        quotes = {self._brief.convertible: ConversionObservation(*abroad)} if abroad else {}
        state = TradingState(
            self._data,
            timestamp,
            self._listings.copy(),
            depths,
            self._own.copy(),
            self._market.copy(),
            position.copy(),
            Observation({}, quotes),
        )
        faults: dict[str, str] = {}
        orders, conversion = self._ask(state, faults)
        printed = self._output.take()
        if len(printed) > MAX_PRINTED:
            faults["output"], printed = "", printed[:MAX_PRINTED]
        return orders, conversion, faults, printed

    def _ask(self, state: TradingState, faults: dict[str, str]) -> tuple[list[int], int]:
        try:
            answer = self._trader.run(state)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            faults["error"] = _trace(error)
            return [], 0
        try:
            orders, conversion, data = _parts(answer, self._data)
            flat = self._flatten(orders, faults)
        except Exception:  # whatever the strategy's own objects raise
            faults["shape"] = (
                f"expected ({{symbol: [Order, ...]}}, conversions, traderData), got {_show(answer)}"
            )
            return [], 0
        self._keep(data, faults)
        units = 0 if conversion is None else _whole(conversion)
        if units is None and self._brief.strict:
            faults["conversion"] = f"{_show(conversion)} is not a whole number"
        return flat, units or 0

    def _flatten(self, orders: Any, faults: dict[str, str]) -> list[int]:
        flat: list[int] = []
        indices = self._indices
        for key, listed in orders.items():
            index = indices.get(key)
            for order in listed:
                price = order.price
                quantity = order.quantity
                # The usual order, in the comparisons that Python is quickest at.
                if (
                    type(price) is int
                    and type(quantity) is int
                    and price >= 0
                    and price < 1_000_000_000
                    and quantity < 1_000_000_000
                    and quantity > -1_000_000_000
                    and order.symbol == key
                    and index is not None
                ):
                    flat.append(index)
                    flat.append(price)
                    flat.append(quantity)
                else:
                    flat += self._mend(key, order, faults)
        return flat

    def _mend(self, key: Any, order: Any, faults: dict[str, str]) -> tuple[int, int, int]:
        """Take an order in other kinds of number, or note why it is invalid."""
        price, quantity = _whole(order.price), _whole(order.quantity)
        if key not in self._indices:
            cause = "names a product that this day does not list"
        elif order.symbol != key:
            cause = f"is listed under {_show(key)}"
        elif price is None or quantity is None:
            cause = "needs whole numbers, of 64 bits at most, for its price and quantity"
        elif price < 0 and self._brief.strict:
            cause = "has a negative price"
        else:
            return self._indices[key], price, quantity
        faults.setdefault("order", f"{_show(order)} {cause}")
        return INVALID, 0, _size(order.quantity)

    def _keep(self, data: Any, faults: dict[str, str]) -> None:
        if not self._brief.strict:
            self._data = data
        elif data is None:
            self._data = ""
        elif not isinstance(data, str):
            faults["trader_data"] = f"a {type(data).__name__} was dropped"
        else:
            self._data = data[:MAX_TRADER_DATA]
            if len(data) > MAX_TRADER_DATA:
                faults["trader_data"] = f"{len(data):,} characters were cut"


@contextmanager
def load_strategy(file: Path, brief: Brief) -> Iterator[Strategy]:
    """Load a strategy afresh. Until the block ends, it takes in all that is printed.

    Raises:
        StrategyError: If the file fails to load, or has no `Trader` with a `run`.
    """
    source, output = file.read_bytes(), _OUTPUT
    output.take()
    with _surroundings(file, brief) as module, redirect_stdout(output), redirect_stderr(output):
        try:
            exec(compile(source, str(file), "exec", dont_inherit=True), vars(module))
            trader = module.Trader() if hasattr(module, "Trader") else None
        except (Exception, SystemExit) as error:
            raise StrategyError(
                f"{file.name} does not load under Python {sys.version.split()[0]}:\n"
                + _trace(error)
            ) from None
        if not callable(getattr(trader, "run", None)):
            raise StrategyError(f"{file.name} must define `class Trader` with `run(self, state)`")
        yield Strategy(trader, brief, output)


@contextmanager
def _surroundings(file: Path, brief: Brief) -> Iterator[ModuleType]:
    """Give a strategy its module, our `datamodel` and its neighbours, and take them back after."""
    folder, module = file.resolve().parent, ModuleType(_MODULE)
    module.__file__ = str(file)
    told = {"ROUND": str(brief.round), "DAY": str(brief.day)}
    variables = {f"PROSPERITY{year}BT_{name}": told[name] for year in (3, 4) for name in told}
    supplied = {_MODULE: module, "datamodel": datamodel}
    loaded, path = set(sys.modules), list(sys.path)
    with _overridden(os.environ, variables), _overridden(sys.modules, supplied):
        sys.path.append(str(folder))
        try:
            yield module
        finally:
            sys.path[:] = path
            for name in sys.modules.keys() - loaded:
                if _lies_in(folder, name):
                    del sys.modules[name]


@contextmanager
def _overridden(mapping: MutableMapping[str, Any], values: dict[str, Any]) -> Iterator[None]:
    before = {key: mapping[key] for key in values if key in mapping}
    mapping.update(values)
    try:
        yield
    finally:
        for key in values:
            mapping.pop(key, None)
        mapping.update(before)


def _lies_in(folder: Path, name: str) -> bool:
    """Say whether a module was imported from `folder`, and not from an environment below it."""
    file, top = getattr(sys.modules[name], "__file__", None), name.partition(".")[0]
    return bool(file) and Path(str(file)).with_suffix("").is_relative_to(folder / top)


class _Output(io.TextIOBase):
    """Keeps the start of what is printed, however much that is."""

    encoding = "utf-8"
    _text = ""

    def write(self, text: str) -> int:
        if len(self._text) <= MAX_PRINTED:
            self._text += text[: MAX_PRINTED + 1]
        return len(text)

    def take(self) -> str:
        text, self._text = self._text, ""
        return text


_OUTPUT = _Output()  # the same on every day, since `logging` keeps the stream that it first found


def _parts(answer: Any, data: Any) -> tuple[Any, Any, Any]:
    """Return orders, conversions and traderData from the answer of any year."""
    if isinstance(answer, dict):
        return answer, 0, data
    if len(answer) == 2:
        orders, second = answer
        return (orders, 0, second) if isinstance(second, str) else (orders, second, data)
    orders, conversion, data = answer
    return orders, conversion, data


def _whole(value: Any) -> int | None:
    """Return any kind of number with a whole value as an int."""
    try:
        whole = int(value)
    except (TypeError, ValueError, ArithmeticError):
        return None
    return whole if whole == value and abs(whole) < _HUGE else None


def _size(quantity: Any) -> int:
    """Return the units that an invalid order counts for: rounded up, or 1 if not a number."""
    if isinstance(quantity, numbers.Real):
        with suppress(OverflowError):
            if (size := abs(float(quantity))) < _HUGE:
                return math.ceil(size)
    return 1


def _show(value: Any) -> str:
    try:
        return repr(value)[:200]
    except Exception:
        return f"a {type(value).__name__}"


def _trace(error: BaseException) -> str:
    """Return the end of a traceback, from the strategy's own frames on."""
    frames = error.__traceback__.tb_next if error.__traceback__ else None
    return "".join(traceback.format_exception(type(error), error, frames))[-MAX_PRINTED:].rstrip()
