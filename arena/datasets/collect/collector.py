"""What every collector shares: a request, a pace, three tries, and keys that stay secret."""

import json
import logging
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from time import monotonic, sleep
from typing import Any, ClassVar, Self, TypeVar

import httpx
import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from arena.core import http
from arena.core.times import instant
from arena.datasets.frozen import Content
from arena.llm.providers import variable
from arena.sim.market import Market
from arena.sim.reading import DEFAULTS, ReadOptions

T = TypeVar("T")
RETRIES = http.Retries(3, first_wait=5)
MAX_BYTES = 1 << 30
TIMEOUT = 60


@dataclass(frozen=True)
class Request:
    collector: str
    names: tuple[str, ...]  # symbols, series or files; the collector's usual ones if empty
    start: datetime
    end: datetime | None = None  # not included; the present without it
    every: str = "1d"
    content: Content | None = None  # the collector's usual one without it
    options: ReadOptions = DEFAULTS  # for a service that sends a file

    @classmethod
    def typed(
        cls, collector: str, names: Sequence[str], start: str, end: str | None, **rest: Any
    ) -> Self:
        """Read a request as people type it: names may have commas, and a last day is included."""
        listed = tuple(filter(None, (part.strip() for name in names for part in name.split(","))))
        stop = None if end is None else instant(end) + timedelta(days=":" not in end)
        return cls(collector.lower(), listed, instant(start), stop, **rest)


class Missing(ValueError):
    """The service has nothing under a name."""


class Refused(ValueError):
    """The service has turned a request down, and would do so again."""

    def __init__(self, service: str, status: int, reason: str, wait: float | None) -> None:
        super().__init__(f"{service} answered {status}: {reason}")
        self.status, self.wait = status, wait


class Collector(ABC):
    """One fetch from one service. What must be closed after it goes on `resources`."""

    title: ClassVar[str]
    home: ClassVar[str]  # the service's address
    terms: ClassVar[str]
    name_pattern: ClassVar[str]
    example: ClassVar[str]  # of a name
    contents: ClassVar[tuple[Content, ...]] = ("prices",)
    bar_lengths: ClassVar[tuple[str, ...]] = ("1d",)
    pause: ClassVar[float]  # the least seconds from one request to the next

    def __init__(self, request: Request, end: datetime, resources: ExitStack) -> None:
        self.request, self.end, self.resources = request, end, resources
        self.content = request.content or self.contents[0]
        # Never from `.env`, where a stranger's folder could point the user's key elsewhere.
        self.mirror = os.environ.get(f"{request.collector.upper()}_BASE_URL", "").rstrip("/")
        self.address = self.mirror or self.home
        self._secrets: list[str] = []
        self._ready = 0.0

    @abstractmethod
    def collect(self, name: str) -> pa.Table:
        """Return one name's rows, as `Market`, `macro_table` or `documents_table` lays them out."""

    def usual_names(self) -> Sequence[str]:
        raise ValueError(f"name what to fetch from {self.title}, such as {self.example}")

    def spelling(self, name: str) -> str:
        """Return a name as the service spells it."""
        return name.upper()

    def why_untradable(self, names: Sequence[str]) -> str | None:
        return None

    @property
    def days(self) -> tuple[date, date]:
        """The first day asked for, and the last that is over."""
        return self.request.start.date(), (self.end - timedelta(days=1)).date()

    def secret(self, name: str) -> str:
        """Return a variable that no message or log may show. It is empty if it is not set."""
        if value := variable(name):
            self._secrets += [value, str(httpx.QueryParams({"": value}))[1:]]
        if not (value.isascii() and value.isprintable()):
            raise ValueError(f"{name} holds a character that cannot be sent: use plain ASCII")
        return value

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text

    def patiently(self, call: Callable[[], T]) -> T:
        """Make a request at the service's pace, and again while it raises Busy."""

        def paced() -> T:
            sleep(max(0, self._ready - monotonic()))
            try:
                return call()
            finally:
                self._ready = monotonic() + self.pause

        try:
            return RETRIES.run(paced)
        except http.Busy as busy:
            raise busy.given_up(self.title) from None

    def get(self, url: str, query: Mapping[str, Any] | None = None, **options: Any) -> bytes:
        """Return a page. `options` are those of httpx, which redirects no login to another host."""
        return self.patiently(lambda: self._get(url, params=query, **options))

    def get_json(self, url: str, query: Mapping[str, Any] | None = None, **options: Any) -> Any:
        return json.loads(self.get(url, query, **options))

    def _get(self, url: str, **options: Any) -> bytes:
        body = bytearray()
        with http.stream(self._client, "GET", url, **options) as reply:
            for piece in reply.iter_bytes():
                body += piece
                if len(body) > MAX_BYTES:
                    raise ValueError(f"{self.title} sent over 1 GiB: ask for less")
        if not reply.is_success:
            words = re.sub(r"<[^<>]*>", " ", self.redact(body[:5_000].decode(errors="replace")))
            reason = " ".join(words.split())[:300]
            raise Refused(self.title, reply.status_code, reason, http.retry_after(reply.headers))
        return bytes(body)

    @cached_property
    def _client(self) -> httpx.Client:
        log = logging.getLogger("httpx")  # which notes every address, query and all
        log.addFilter(self._redact_record)
        self.resources.callback(log.removeFilter, self._redact_record)
        return self.resources.enter_context(http.client(timeout=TIMEOUT, follow_redirects=True))

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.redact(record.getMessage()), ()
        return True


def bars(symbol: str, times: NDArray[np.datetime64], **fields: ArrayLike) -> pa.Table:
    """Return one symbol's prices. A bar with no close is left out."""
    grids: dict[str, Any]
    grids = {name: np.asarray(values, np.float64)[:, None] for name, values in fields.items()}
    return Market(times.astype("M8[us]"), (symbol,), **grids).to_table()
