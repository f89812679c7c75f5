"""Daily bars from Yahoo Finance, adjusted for splits and dividends, through yfinance."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa

from arena.core.extras import require
from arena.core.home import private_folder
from arena.core.http import Busy
from arena.datasets.collect.collector import TIMEOUT, Collector, Missing, bars
from arena.datasets.loading import universe

_FIELDS = ("close", "open", "high", "low", "volume")


class Yahoo(Collector):
    title = "Yahoo Finance"
    home = "https://finance.yahoo.com"
    terms = "Personal use only."
    name_pattern, example = r"\^?[A-Z0-9][A-Z0-9.=&-]{0,24}", "SPY"
    pause = 1.0

    def usual_names(self) -> Sequence[str]:
        return list(universe())

    def why_untradable(self, names: Sequence[str]) -> str | None:
        index = next((name for name in names if name.startswith("^")), None)
        return index and f"{index} is an index, which nobody can deal in"

    def collect(self, name: str) -> pa.Table:
        require("yfinance", "collect")
        frame = self.patiently(lambda: self._history(name))
        days = frame.index.tz_localize(None).to_numpy().astype("M8[D]")  # the exchange's own
        return bars(name, days, **{field: frame[field.title()].to_numpy() for field in _FIELDS})

    def _history(self, symbol: str) -> Any:
        import yfinance
        from yfinance import exceptions

        session = self._session
        yfinance.data.YfData.cache_get.cache_clear()  # it would repeat a failure, or old prices
        try:
            return yfinance.Ticker(symbol, session).history(
                start=self.days[0].isoformat(), auto_adjust=True, actions=False, timeout=TIMEOUT
            )
        except exceptions.YFTickerMissingError:
            raise Missing("no prices, so it may be misspelt or delisted") from None
        except exceptions.YFRateLimitError:
            raise Busy("answered 429", wait=30) from None
        except (exceptions.YFException, OSError, ValueError) as error:
            raise Busy(f"did not answer ({type(error).__name__})") from None

    @cached_property
    def _session(self) -> Any:
        """Set yfinance up. Its own session is used, unless another address is to be asked."""
        import yfinance

        debug = yfinance.config.debug
        self.resources.callback(setattr, debug, "hide_exceptions", debug.hide_exceptions)
        debug.hide_exceptions = False
        yfinance.set_tz_cache_location(str(private_folder("yahoo")))  # its cookie goes there too
        return self.resources.enter_context(_session_to(self.mirror)) if self.mirror else None


def _session_to(address: str) -> Any:
    """yfinance has its hosts built in, but sends everything through the session it is given."""
    import requests

    class Redirected(requests.Session):
        def request(self, method: Any, url: Any, *arguments: Any, **options: Any) -> Any:
            return super().request(method, address + urlsplit(url).path, *arguments, **options)

    return Redirected()
