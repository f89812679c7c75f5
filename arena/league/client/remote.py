"""The client of `arena serve`."""

from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import httpx

from arena.core import http
from arena.core.models import Json
from arena.league.protocol import events as ev
from arena.league.protocol.requests import Commit, Post, Request, Reveal
from arena.league.readers.address import invitation_in
from arena.ledger import Receipt

ROUTES = {Commit: "commitments", Reveal: "reveals", Post: "decisions"}
MARK = "arena-api"  # a header on every reply of the API, which no static host or proxy sends
VERSION = "2"  # its value. A server of 0.1.0 sends 1, and its status and boards have fewer keys
ZIP = "/zip"  # ends a route on which the entry is the body
REQUEST = "arena-request"  # the header that then holds the rest
RETRIES = http.Retries(6, first_wait=0.25)


class NoServerError(ValueError):
    """Something answers at the address, but it is not a league's server."""


@cache
def _client() -> httpx.Client:
    return http.client(timeout=60)


@dataclass(frozen=True)
class _Upload:
    """A file in pieces, from its start for each try."""

    path: Path

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")


class HttpClient:
    """Every request is safe to send again, since the host logs each signed digest only once."""

    def __init__(self, url: str, invitation: str | None = None) -> None:
        self.url = url.rstrip("/")
        code = invitation and invitation_in(invitation)
        self._headers = {"authorization": f"Bearer {code}"} if code else {}
        self.version: str | None = None  # of the server, once it has answered

    def status(self) -> Json:
        league = dict(self.get("status"))
        for window in league["windows"]:  # at a server of 0.1.0, a bar is named by its cutoff
            window.setdefault("next_bar", window["next_cutoff"])
        return league

    def standing_commitment(self, window: str, name: str) -> ev.EntryCommitted:
        return ev.EntryCommitted.parse(self.get("commitment", window=window, name=name), self.url)

    def sealed_log(self, window: str, name: str) -> bytes:
        return b64decode(self.get("log", window=window, name=name)["sealed"])

    def submit(self, request: Request) -> Receipt | None:
        route, body = ROUTES[type(request)], request.model_dump_json(exclude_unset=True)
        headers, content = {"content-type": "application/json"}, cast(Any, body)
        if not isinstance(request, Post) and request.envelope and (file := request.envelope.file):
            headers = {REQUEST: body, "content-length": str(file.stat().st_size)}
            route, content = f"{route}{ZIP}", _Upload(file)
        receipt = self._call("POST", route, content=content, headers=self._headers | headers)
        return Receipt.from_json(receipt) if receipt else None

    def get(self, route: str, **query: object) -> Any:
        return self._call("GET", route, params={k: v for k, v in query.items() if v is not None})

    def _call(self, method: str, route: str, **options: Any) -> Any:
        try:
            reply = RETRIES.run(lambda: self._send(method, f"{self.url}/api/{route}", options))
        except http.Busy as busy:
            if busy.reply is None or MARK not in busy.reply.headers:
                raise busy.given_up(self.url) from None
            reply = busy.reply  # the host's own words say more
        if MARK not in reply.headers:
            moved = f": try {reply.headers['location']}" if reply.has_redirect_location else ""
            raise NoServerError(
                f"{self.url} is not a league's server (it answered {reply.status_code}){moved}"
            )
        self.version = reply.headers[MARK]
        if not reply.is_success:
            raise ValueError(reply.json()["error"])
        return reply.json()

    def _send(self, method: str, url: str, options: Json) -> httpx.Response:
        try:
            reply = _client().request(method, url, **options)
        except httpx.InvalidURL as error:
            raise ValueError(f"{self.url} is not a URL: {error}") from None
        except httpx.RequestError as error:
            raise http.Busy(f"gave no answer ({error})") from None
        http.raise_if_busy(reply)
        return reply
