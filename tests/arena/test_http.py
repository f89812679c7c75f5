import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler

import pytest

from arena.core import http
from arena.league.client.remote import MARK, HttpClient
from arena.league.readers.mirror import opened
from tests.attestors import listening


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(http, "sleep", (waits := []).append)
    return waits


def answering(*replies):
    """Serve each (status, headers, body) in turn, and the last for ever."""
    left = list(replies)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = left.pop(0) if len(left) > 1 else left[0]
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    return listening(Handler)


def test_retry_after_is_read_as_seconds_or_as_a_date():
    assert http.retry_after({"retry-after": "9"}) == 9
    assert http.retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    soon = time.time() + 60
    for date in (formatdate(soon, usegmt=True), time.asctime(time.gmtime(soon))):
        assert 55 < http.retry_after({"retry-after": date}) <= 60


@pytest.mark.parametrize("text", ["", "soon", "nan", "-1", formatdate(0, usegmt=True)])
def test_a_wait_that_makes_no_sense_is_ignored(text):
    assert http.retry_after({"retry-after": text}) is None


def test_the_backoff_doubles_up_to_its_bound(waits):
    def call():
        raise http.Busy("answered 503")

    with pytest.raises(http.Busy):
        http.Retries(5, first_wait=1, longest_backoff=4).run(call)
    assert all(0.75 * most <= wait <= most for wait, most in zip(waits, [1, 2, 4, 4], strict=True))


def test_the_league_client_waits_as_it_is_told(waits):
    with answering((429, {"Retry-After": "7"}, b""), (200, {MARK: "1"}, b'{"ok": 1}')) as url:
        assert HttpClient(url).get("status") == {"ok": 1}
    assert waits == [7]


def test_the_league_client_ends_with_the_hosts_own_words(waits):
    busy = (503, {MARK: "1"}, b'{"error": "the disk is full"}')
    with answering(busy) as url, pytest.raises(ValueError, match="the disk is full"):
        HttpClient(url).status()
    assert len(waits) == 5


def test_a_long_wait_is_reported_and_not_waited_out(waits):
    with (
        answering((503, {"Retry-After": "3600"}, b"")) as url,
        pytest.raises(OSError, match="answered 503: try again in 3600 seconds"),
    ):
        HttpClient(url).status()
    assert not waits


def test_a_download_is_tried_again(waits):
    with (
        answering((503, {"Retry-After": "2"}, b""), (404, {}, b"")) as url,
        pytest.raises(ValueError, match="is not a league"),
        opened(url),
    ):
        pass
    assert waits == [2]
