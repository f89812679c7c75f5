"""Spot candles from Binance's public market data. They need no key."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from arena.core.http import Busy
from arena.core.times import to_micros
from arena.datasets.collect.collector import Collector, Missing, Refused, bars

PAGE = 1_000  # the most candles in one answer
_CLOSE_TIME = 6  # its place in a candle
_INVALID_SYMBOL, _BANNED = "-1121", 418


class Binance(Collector):
    title = "Binance"
    home = "https://data-api.binance.vision"
    terms = "Binance's terms of use apply."
    name_pattern, example = r"[A-Z0-9]{2,20}", "BTCUSDT"
    bar_lengths = tuple("1d 1w 1s 1m 3m 5m 15m 30m 1h 2h 4h 6h 8h 12h".split())  # noqa: SIM905
    pause = 0.1

    def collect(self, name: str) -> pa.Table:
        since, pages, now = to_micros(self.request.start) // 1000, [], self._now
        query = {"symbol": name, "interval": self.request.every, "limit": PAGE}
        query["endTime"] = to_micros(self.end) // 1000 - 1
        while True:
            page = self._ask("klines", query | {"startTime": since})
            closed = [candle[:6] for candle in page if candle[_CLOSE_TIME] < now]
            pages.append(np.array(closed, np.float64).reshape(-1, 6))
            if len(page) < PAGE or page[-1][0] < since:
                break
            since = page[-1][0] + 1
        opened, *columns = np.concatenate(pages).T
        fields = dict(zip(("open", "high", "low", "close", "volume"), columns, strict=True))
        return bars(name, opened.astype(np.int64).view("M8[ms]"), **fields)

    @cached_property
    def _now(self) -> int:
        """Binance's own time, in ms. It sends the open candle too, and our clock may be ahead."""
        return int(self._ask("time")["serverTime"])

    def _ask(self, endpoint: str, query: Mapping[str, Any] | None = None) -> Any:
        try:
            return self.get_json(f"{self.address}/api/v3/{endpoint}", query)
        except Refused as refusal:
            if refusal.status == _BANNED:
                ban = Busy("has banned this address for now", refusal.wait)
                raise ban.given_up(self.title) from None
            if _INVALID_SYMBOL in str(refusal):
                raise Missing(f"no such pair; write it like {self.example}") from None
            raise
