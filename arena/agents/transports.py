"""How JSON observations reach an agent: as lines to one process for each run, or over HTTP."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from arena.agents.limits import MB, Limits
from arena.agents.protocol import Stage
from arena.agents.sandbox import Child, launch
from arena.agents.sandbox.child import out_of_time, too_long, unanswered
from arena.core import http
from arena.entries.failures import EntryFailedError

if TYPE_CHECKING:
    import httpx

_RETRIES = http.Retries(3, first_wait=0.1)


class Processes:
    def __init__(self, children: Sequence[Child], limits: Limits) -> None:
        self._children = children
        self._limits = limits
        self._starting = True
        self._last_asked = children[0]

    @property
    def log(self) -> str:
        """The log of the run that failed, or else of the last."""
        return self._last_asked.log

    def exchange(self, observations: Sequence[bytes]) -> list[bytes]:
        # The wire has no greeting, so the first answer is part of starting up.
        seconds = self._limits.decision_seconds
        seconds = max(seconds, self._limits.startup_seconds) if self._starting else seconds
        for child, observation in zip(self._children, observations, strict=True):
            self._last_asked = child
            child.send_line(observation, seconds)
        replies = []
        for child in self._children:
            self._last_asked = child
            replies.append(child.receive_line(seconds))
            if self._starting:
                child.note_started()
        self._starting = False
        if sum(child.seconds_used for child in self._children) > self._limits.run_seconds:
            raise out_of_time(self._limits)
        return replies


@contextmanager
def processes(
    command: Sequence[str], files: Mapping[str, bytes], stage: Stage, limits: Limits, trusted: bool
) -> Iterator[Processes]:
    told = {"ARENA_RISK": json.dumps(stage.risk)}
    with ExitStack() as stack:
        launches = (
            launch(command, files, limits, trusted, environment={**told, "ARENA_SEED": str(seed)})
            for seed in stage.seeds
        )
        yield Processes([stack.enter_context(child) for child in launches], limits)


class Server:
    """`POST /decide`. A request is repeated only if the connection or the server fails."""

    log = ""

    def __init__(self, client: "httpx.Client", url: "httpx.URL", limits: Limits) -> None:
        self._client = client
        self._url = url
        self._limits = limits
        self._reached = False

    def exchange(self, observations: Sequence[bytes]) -> list[bytes]:
        import httpx

        (observation,) = observations
        try:
            return [_RETRIES.run(lambda: self._try(observation))]
        except http.Busy as busy:
            absent = isinstance(busy.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
            if absent and not self._reached:
                raise ValueError(
                    f"no agent answers at {self._url} ({busy}): start it first"
                ) from None
            raise EntryFailedError("crashed", str(busy).partition("\n")[0]) from None

    def _try(self, observation: bytes) -> bytes:
        import httpx

        try:
            return self._post(observation)
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            raise unanswered(self._limits.decision_seconds) from None
        except httpx.HTTPError as error:  # No Retry-After: an entry cannot ask for more time.
            raise http.Busy(str(error)) from error

    def _post(self, observation: bytes) -> bytes:
        deadline, reply = time.monotonic() + self._limits.decision_seconds, bytearray()
        with self._client.stream("POST", self._url, content=observation) as response:
            self._reached = True
            response.raise_for_status()
            for chunk in response.iter_raw():  # raw, so that no small body unpacks to a huge one
                reply += chunk
                if len(reply) > self._limits.reply_mb * MB:
                    raise too_long(self._limits)
                if time.monotonic() > deadline:
                    raise unanswered(self._limits.decision_seconds)
        return bytes(reply)


@contextmanager
def server(address: str, limits: Limits) -> Iterator[Server]:
    import httpx

    try:
        url = httpx.URL(address if "://" in address else f"http://{address}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError(f"{address!r} is not an address: give HOST:PORT or a URL")
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
    # A proxy from the environment would carry the market data somewhere that nobody named.
    with http.client(headers=headers, timeout=limits.decision_seconds, trust_env=False) as client:
        yield Server(client, url.copy_with(path="/decide") if url.path == "/" else url, limits)
