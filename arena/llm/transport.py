"""One request through the maker's SDK. This is the only place where a key is attached."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from arena.core.extras import require
from arena.core.http import ssl_context
from arena.core.models import Json
from arena.llm.dialects import DIALECTS
from arena.llm.providers import Provider

# The SDKs add headers from variables such as OPENAI_CUSTOM_HEADERS and OPENAI_ORG_ID, whatever
# the address. Those may be credentials, so only these go out.
_HEADERS = {
    "accept",
    "accept-encoding",
    "anthropic-version",
    "content-length",
    "content-type",
    "host",
    "user-agent",
}
_CONNECT_SECONDS = 20
_SHORTEST_SECRET = 8  # a stand-in key such as "none" also occurs in honest answers


@dataclass(frozen=True)
class Response:
    status: int | None  # None if no response came, and then `text` says why
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)
    timed_out: bool = False  # the request was taken, and then nothing came


class Transport:
    """Posts to one provider from any thread. It follows no redirect and never retries."""

    def __init__(self, provider: Provider, timeout: float) -> None:
        require(provider.api, "models")
        self._provider, self._timeout = provider, timeout
        self._key = provider.key()
        self._echo = re.compile("".join(map(_as_echoed, self._key)), re.IGNORECASE)
        self._sdk = import_module(provider.api)
        self._dialect = DIALECTS[provider.api]
        self._url = provider.base_url + self._dialect.path
        # A connection for each thread: a shared pool scans all its connections on every request.
        self._clients: dict[int, Any] = {}

    def post(self, body: Json) -> Response:
        try:
            return Response(200, self._client().post(self._url, body=body, cast_to=str))
        except self._sdk.APIStatusError as error:
            return Response(error.status_code, error.response.text, error.response.headers)
        except self._sdk.APIConnectionError as error:
            # By name, since the SDKs' HTTP library differs between their versions.
            if type(error.__cause__).__name__ == "ReadTimeout":
                return Response(None, f"no answer within {self._timeout:g} s", timed_out=True)
            return Response(None, f"the connection failed: {error.__cause__}")

    def redact(self, text: str) -> str:
        """Return a provider's words without the key, and without what UTF-8 cannot hold."""
        if len(self._key) >= _SHORTEST_SECRET:
            text = self._echo.sub("[key]", text)
        return text.encode(errors="replace").decode()

    def close(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def _client(self) -> Any:
        thread = threading.get_ident()
        if thread not in self._clients:
            http = self._sdk.DefaultHttpxClient(
                follow_redirects=False,
                event_hooks={"request": [self._authorise]},
                verify=self._provider.base_url.startswith("https:") and ssl_context(),
                trust_env=not self._provider.on_this_machine,  # no proxy for a local server
            )
            self._clients[thread] = getattr(self._sdk, self._dialect.sdk_class)(
                api_key="attached-later",
                base_url=self._provider.base_url,
                timeout=self._sdk.Timeout(self._timeout, connect=_CONNECT_SECONDS),
                max_retries=0,
                http_client=http,
            )
        return self._clients[thread]

    def _authorise(self, request: Any) -> None:
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if self._key:
            name, scheme = self._dialect.key_header
            request.headers[name] = scheme + self._key


def _as_echoed(character: str) -> str:
    """Return a pattern for a key's character, as it is or as JSON, a URL or HTML escapes it."""
    if character.isalnum():
        return character
    code = ord(character)
    return rf"(?:\\?{re.escape(character)}|(?:\\u00|%){code:x}|&#(?:x{code:x}|{code});)"
