"""Limits on size and rate, applied before a request's body is read."""

from collections import Counter
from collections.abc import Callable
from time import monotonic

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.league.client.remote import MARK, VERSION, ZIP
from arena.league.protocol.rules import Intake
from arena.server.admission import most_zipped

JSON_MB = 8  # such a body is held in memory


class Guard:
    """It cannot yet tell which window a request is for, so it holds each to the most generous."""

    def __init__(self, app: ASGIApp, intakes: Callable[[], list[Intake]]) -> None:
        self.app, self.intakes = app, intakes
        self._minute, self._requests = 0, Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/api/"):
            return await self.app(scope, receive, send)

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)[MARK] = VERSION
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive, marked)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        minute, second = divmod(int(monotonic()), 60)
        if minute != self._minute:
            self._minute, self._requests = minute, Counter()
        address = scope["client"][0] if scope["client"] else ""
        self._requests[address] += 1
        if self._requests[address] > max(each.requests_per_minute for each in self.intakes()):
            error = f"too many requests: try again in {60 - second} s"
            return JSONResponse({"error": error}, 429, {"retry-after": str(60 - second)})
        headers = Headers(scope=scope)
        # The HTTP parser holds a body to its stated length, so only a chunked one is unbounded.
        if "transfer-encoding" in headers:
            return JSONResponse({"error": "state the body's Content-Length"}, 411)
        allowed = max(each.entry_mb for each in self.intakes())
        length = int(headers.get("content-length", 0))
        if scope["path"].endswith(ZIP):
            most = most_zipped(allowed)
        else:
            most = (min(allowed, JSON_MB) << 20) * 4 // 3 + 4096  # in base64
        if length > most:
            error = f"the rules allow {allowed} MiB for an entry, once zipped"
            if allowed > JSON_MB and not scope["path"].endswith(ZIP):
                error = f"JSON may hold {JSON_MB} MiB: send a larger entry to the route's {ZIP}"
            return JSONResponse({"error": error}, 413)
        return None
