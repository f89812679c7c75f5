"""Spot candles from Binance, through its own SDK. They need no key."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from arena.core.extras import require
from arena.core.http import Busy
from arena.core.times import to_micros
from arena.datasets.collect.collector import TIMEOUT, Collector, Missing, bars

PAGE = 1_000  # the most candles in one answer
_INVALID_SYMBOL = -1121


class Binance(Collector):
    title = "Binance"
    home = "https://data-api.binance.vision"
    terms = "Binance's terms of use apply."
    name_pattern, example = r"[A-Z0-9]{2,20}", "BTCUSDT"
    bar_lengths = tuple("1d 1w 1s 1m 3m 5m 15m 30m 1h 2h 4h 6h 8h 12h".split())  # noqa: SIM905
    pause = 0.1

    def collect(self, name: str) -> pa.Table:
        require("binance_sdk_spot", "collect")
        since, pages = to_micros(self.request.start) // 1000, []
        while True:
            page = self.patiently(partial(self._candles, name, since))
            pages.append(np.array([candle[:6] for candle in page], np.float64).reshape(-1, 6))
            if len(page) < PAGE or page[-1][0] < since:
                break
            since = page[-1][0] + 1
        opened, *columns = np.concatenate(pages).T
        fields = dict(zip(("open", "high", "low", "close", "volume"), columns, strict=True))
        return bars(name, opened.astype(np.int64).view("M8[ms]"), **fields)

    def _candles(self, symbol: str, since: int) -> list[list[Any]]:
        from binance_common import errors

        until = to_micros(self.end) // 1000 - 1
        try:
            reply = self._api.klines(symbol, self.request.every, since, until, limit=PAGE)
        except errors.TooManyRequestsError as error:
            raise Busy("answered 429", error.retry_after or 60) from None
        except errors.RateLimitBanError as error:
            raise Busy("has banned this address for now", error.retry_after or 3600) from None
        except (errors.ServerError, errors.NetworkError) as error:
            raise Busy(f"did not answer ({type(error).__name__})") from None
        except errors.Error as error:
            if getattr(error, "status_code", None) == _INVALID_SYMBOL:
                raise Missing(f"no such pair; write it like {self.example}") from None
            raise OSError(f"Binance refused: {getattr(error, 'error_message', error)}") from None
        candles = reply.data()  # an empty page comes wrapped in a model
        return candles if isinstance(candles, list) else list(candles.root)

    @cached_property
    def _api(self) -> Any:
        from binance_common.configuration import ConfigurationRestAPI
        from binance_sdk_spot.spot import Spot

        settings = ConfigurationRestAPI(base_path=self.address, timeout=1000 * TIMEOUT, retries=0)
        return Spot(settings).rest_api
