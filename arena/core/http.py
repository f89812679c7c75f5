"""Talking to other machines: one kind of client, and one way to try again."""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from time import sleep, time
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    import ssl

    import httpx

T = TypeVar("T")
LONGEST_WAIT = 120  # seconds; whoever asks for more has shut us out for now


class Busy(OSError):
    """A try has failed, and another may not.

    `wait` is the seconds that the server asks for, and `reply` is for the caller's own use.
    """

    def __init__(self, reason: str, wait: float | None = None, reply: Any = None) -> None:
        super().__init__(reason)
        self.wait, self.reply = wait, reply

    def given_up(self, who: str) -> OSError:
        when = f"in {self.wait:.0f} seconds" if self.wait else "later"
        return OSError(f"{who} {self}: try again {when}")


class Retries(NamedTuple):
    """Unless the server names a wait, it doubles from `first_wait`, less some jitter."""

    tries: int
    first_wait: float
    longest_backoff: float = 16

    def run(self, call: Callable[[], T]) -> T:
        """Call again while it raises Busy. The last one is raised, as is one with a long wait."""
        backoff = self.first_wait
        for _ in range(self.tries - 1):
            try:
                return call()
            except Busy as busy:
                wait = backoff * random.uniform(0.75, 1) if busy.wait is None else busy.wait
                if wait > LONGEST_WAIT:
                    raise
            sleep(wait)
            backoff = min(2 * backoff, self.longest_backoff)
        return call()


def is_url(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


@cache
def ssl_context() -> "ssl.SSLContext":
    """Loading the certificates takes longer than most requests, so all clients share them."""
    import httpx

    return httpx.create_ssl_context()


def client(**options: Any) -> "httpx.Client":
    """Return a client. It follows no redirect, unless the options say so."""
    import httpx

    return httpx.Client(verify=ssl_context(), **options)


@contextmanager
def stream(
    client: "httpx.Client", method: str, url: str, **options: Any
) -> Iterator["httpx.Response"]:
    """Make one try, and yield the reply with its body unread.

    Raises:
        Busy: If no whole answer comes, or it is 429 or 5xx. The message leaves out the URL, which
            may hold a key.
    """
    import httpx

    try:
        with client.stream(method, url, **options) as reply:
            raise_if_busy(reply)
            yield reply
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Busy(f"did not answer ({type(error).__name__})") from None


def raise_if_busy(reply: "httpx.Response") -> None:
    if reply.status_code == 429 or reply.is_server_error:
        raise Busy(f"answered {reply.status_code}", retry_after(reply.headers), reply)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a reply asks for, as a number or a date (RFC 9110, 10.2.3)."""
    from email.utils import mktime_tz, parsedate_tz

    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) / per_second) >= 0:
                return seconds
    with suppress(ValueError, OverflowError):
        # A date with no zone is in GMT. One that is past may only show that clocks differ.
        date = parsedate_tz(headers.get("retry-after", ""))
        if date and (seconds := mktime_tz(date) - time()) > 0:
            return seconds
    return None
