"""SharpeBench's wire: one JSON observation out, one JSON decision back.

Nothing is added to an observation, because a strict agent would refuse it.
"""

import json
from collections import deque
from collections.abc import Sequence
from typing import Annotated, Literal, NotRequired, Protocol

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic_core import to_json
from typing_extensions import TypedDict

from arena.agents.protocol import Decisions, Holdings, Stage
from arena.agents.stated import MAX_COST, Listings, invalid, rationale
from arena.core.models import first_fault
from arena.sim.arrays import Floats
from arena.sim.panel.timeline import Cursor

_STRICT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
_Tokens = Annotated[int, Field(ge=0, le=int(MAX_COST))]


@with_config(_STRICT)
class Order(TypedDict):
    symbol: str
    action: Literal["buy", "sell", "hold", "close"]
    target_weight: Annotated[float, Field(ge=-1, le=1)]
    confidence: NotRequired[Annotated[float, Field(ge=0, le=1)]]
    rationale: NotRequired[str]


@with_config(_STRICT)
class Cost(TypedDict, total=False):
    cost_usd: Annotated[float, Field(ge=0, le=MAX_COST)]
    tokens_in: _Tokens
    tokens_out: _Tokens
    reasoning_tokens: _Tokens


@with_config(_STRICT)
class Decision(TypedDict):
    orders: list[Order]
    reasoning: NotRequired[str]
    cost: NotRequired[Cost | None]


_DECISION = TypeAdapter(Decision)


class Transport(Protocol):
    @property
    def log(self) -> str: ...

    def exchange(self, observations: Sequence[bytes]) -> Sequence[bytes]:
        """Send each run its observation, and return their replies."""
        ...


class JsonAgent:
    def __init__(self, transport: Transport, stage: Stage, history: int) -> None:
        self._transport = transport
        self._market = market = stage.market
        self._shape = len(stage.seeds), len(market.symbols)
        self._listings = Listings(market)
        self._columns: dict[str, int] = {}
        self._names = [json.dumps(symbol) for symbol in market.symbols]
        self._closes: list[deque[str]] = [deque(maxlen=history) for _ in market.symbols]
        self._prices = np.zeros(len(market.symbols))
        self._shares, self._entry_prices = np.zeros(self._shape), np.zeros(self._shape)
        self._seen = 0
        self._news, features = stage.timeline.news, stage.timeline.features
        self._features, self._cursor = features.names, Cursor(features, features.names)
        self._values = np.full((len(features.names), len(market.symbols)), np.nan)
        self._fundamentals = ["{}"] * len(market.symbols)
        self._texts: dict[str, list[str]] = {}

    @property
    def log(self) -> str:
        return self._transport.log

    def decide(self, bar: int, holdings: Holdings) -> Decisions:
        self._advance(bar)
        self._book(holdings)
        replies = self._transport.exchange(self._observations(bar, holdings))
        return self._decisions([_parse(reply) for reply in replies])

    def _advance(self, bar: int) -> None:
        if self._listings.advance(bar):
            columns = sorted(self._listings.columns)
            self._columns = {self._market.symbols[column]: column for column in columns}
        for closes in self._market.close[self._seen : bar + 1]:
            np.copyto(self._prices, closes, where=~np.isnan(closes))
            for history, close in zip(self._closes, closes.tolist(), strict=True):
                if close == close:
                    history.append(repr(close))
        self._texts = {}
        for item in self._news.between(self._seen or bar, bar + 1):
            self._texts.setdefault(item.symbol, []).append(json.dumps(item.text))
        if self._features:
            self._spell_fundamentals(self._cursor.advance(bar))
        self._seen = bar + 1

    def _spell_fundamentals(self, latest: Floats) -> None:
        """Writing numbers is slow, so a symbol keeps its text until one of them changes."""
        changed = (latest != self._values) & ~np.isnan(latest)
        for column in np.flatnonzero(changed.any(axis=0)).tolist():
            values = zip(self._features, latest[:, column].tolist(), strict=True)
            stated = {name: value for name, value in values if value == value}
            self._fundamentals[column] = to_json(stated).decode()
        self._values[:] = latest

    def _news_of(self, column: int) -> str:
        if not self._texts:
            return ""
        own = self._texts.get(self._market.symbols[column], ())
        return ",".join([*self._texts.get("", ()), *own])

    def _book(self, holdings: Holdings) -> None:
        """Keep each position's average price, taking a purchase at the close that followed it."""
        shares = np.array(holdings.shares)
        size = np.abs(shares)
        kept = np.where(shares * self._shares > 0, np.minimum(size, np.abs(self._shares)), 0)
        paid = kept * self._entry_prices + (size - kept) * self._prices
        self._entry_prices = np.divide(paid, size, out=np.zeros(self._shape), where=size > 0)
        self._shares = shares

    def _observations(self, bar: int, holdings: Holdings) -> list[bytes]:
        # The closes are most of the text and the same for every run, so each is written once.
        names, columns = self._names, self._columns.values()
        symbols = ",".join(
            f'{{"symbol":{names[column]},"close_history":[{",".join(self._closes[column])}],'
            f'"fundamentals":{self._fundamentals[column]},"news":[{self._news_of(column)}]}}'
            for column in columns
        )
        date = str(self._market.times[bar].astype("M8[s]")).removesuffix("T00:00:00")
        cash = holdings.equity * (1 - holdings.weights.sum(axis=1))
        observations = []
        for money, shares, prices in zip(
            cash.tolist(), self._shares.tolist(), self._entry_prices.tolist(), strict=True
        ):
            portfolio = ",".join(
                f'{{"symbol":{names[column]},"shares":{shares[column]},"avg_price":{prices[column]}}}'
                for column in columns
            )
            own = f'"cash":{money},"portfolio":[{portfolio}]'
            observations.append(f'{{"date":"{date}","symbols":[{symbols}],{own}}}'.encode())
        return observations

    def _decisions(self, decisions: list[Decision]) -> Decisions:
        targets, held = np.zeros(self._shape), np.ones(self._shape, dtype=bool)
        for run, decision in enumerate(decisions):
            columns = self._ordered_columns(decision["orders"])
            targets[run, columns] = [order["target_weight"] for order in decision["orders"]]
            held[run, columns] = False
        confidence = np.array([_confidence(decision) for decision in decisions])
        cost = np.array([_cost(decision) for decision in decisions])
        return Decisions(targets, held, confidence, cost, [_rationale(d) for d in decisions])

    def _ordered_columns(self, orders: list[Order]) -> list[int]:
        try:
            columns = [self._columns[order["symbol"]] for order in orders]
        except KeyError as error:
            raise invalid(f"it ordered {str(error)[:80]}, which it was not shown") from None
        if len(set(columns)) < len(columns):
            raise invalid("it gave two orders for one symbol")
        return columns


def _parse(reply: bytes) -> Decision:
    try:
        return _DECISION.validate_json(reply)
    except ValidationError as error:
        quoted = reply[:80].decode(errors="replace")
        raise invalid(f"{first_fault(error)[:200]}, in its answer {quoted!r}") from None


def _confidence(decision: Decision) -> float:
    stated = [order["confidence"] for order in decision["orders"] if "confidence" in order]
    return sum(stated) / len(stated) if stated else np.nan


def _cost(decision: Decision) -> float:
    if not (cost := decision.get("cost")):
        return np.nan
    return cost.get("cost_usd") or float(cost.get("tokens_in", 0) + cost.get("tokens_out", 0))


def _rationale(decision: Decision) -> str | None:
    parts = [decision.get("reasoning", "")]
    parts += [f"{o['symbol']}: {o['rationale']}" for o in decision["orders"] if o.get("rationale")]
    return rationale("; ".join(filter(None, parts)))
