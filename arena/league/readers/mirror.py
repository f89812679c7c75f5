"""Download a league from its server, or from any static copy of its folder.

No listing is needed: a segment is named after where the one before it ends, and events name the
blobs. Nothing is trusted for having been downloaded.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from arena.core import http
from arena.league.protocol.events import parse_event
from arena.league.readers.reader import LeagueReader
from arena.ledger import Reader
from arena.ledger.layout import BLOB_NAME, BLOBS, MAX_FILE_BYTES, segment_name
from arena.ledger.segments import Segment

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 16 << 30
MAX_FILES = 200_000
PATIENCE_SECONDS = 30
MIN_BYTES_PER_SECOND = 10_000
RETRIES = http.Retries(3, first_wait=0.1)


@contextmanager
def mirrored(url: str, blobs: bool = True) -> Iterator[Path]:
    """Yield a temporary copy of the league at `url`, with or without its blobs.

    Raises:
        ValueError: If there is no league there.
        OSError: If the server does not answer, or sends more than the limits.
        VerificationError: If a segment is damaged.
    """
    with opened(url) as mirror:
        for name in _named_blobs(mirror) if blobs else ():
            mirror.fetch_blob(name)
        yield mirror.folder


@contextmanager
def league_at(place: str | Path) -> Iterator[LeagueReader]:
    """Yield a reader of a folder or a URL, which downloads only the blobs that it is asked for."""
    if not http.is_url(str(place)):
        yield LeagueReader(place)
        return
    with opened(str(place)) as log:
        league = LeagueReader(log.folder)
        league.log = log
        yield league


@contextmanager
def opened(url: str) -> Iterator["Mirror"]:
    # Files are taken as they are sent, so that none can unpack to more than was counted.
    client = http.client(timeout=PATIENCE_SECONDS, headers={"Accept-Encoding": "identity"})
    with client, tempfile.TemporaryDirectory(prefix="arena-") as folder:
        yield Mirror(client, url, Path(folder))


class Mirror(Reader):
    """A remote ledger's events as of now. A blob is downloaded when it is first read."""

    def __init__(self, client: "httpx.Client", url: str, folder: Path) -> None:
        self._client, self._url, self.folder = client, url.rstrip("/"), folder
        self._bytes = self._files = first = 0
        while self._fetch(segment_name(first)):
            first = Segment(folder, first).end
        if not first:
            raise ValueError(f"{url} is not a league: it has no {segment_name(0)}. Check the URL")
        super().__init__(folder)

    def checked_blob(self, name: str) -> Path:
        self.fetch_blob(name)
        return super().checked_blob(name)

    def fetch_blob(self, name: str) -> None:
        if not self.blob_path(name).exists():
            self._fetch(f"{BLOBS}/{name}")

    def _fetch(self, name: str) -> bool:
        """Download a file, and say whether there is one."""
        url = f"{self._url}/{name}"

        def download() -> bool:
            with http.stream(self._client, "GET", url) as reply:
                if found := _has_file(reply, url):
                    self._save(reply.iter_raw(), name)
                return found

        try:
            return RETRIES.run(download)
        except http.Busy as busy:
            raise busy.given_up(url) from None

    def _save(self, pieces: Iterator[bytes], name: str) -> None:
        path, started = self.folder / name, time.monotonic()
        path.parent.mkdir(exist_ok=True)
        self._files += 1
        with path.open("wb") as file:
            for piece in pieces:
                self._bytes += file.write(piece)
                too_much = self._bytes > MAX_BYTES or self._files > MAX_FILES
                if too_much or file.tell() > MAX_FILE_BYTES:
                    raise OSError(
                        f"{self._url} is over the limits for a download ({MAX_FILES:,} files, "
                        f"{MAX_FILE_BYTES >> 20} MiB each and {MAX_BYTES >> 30} GiB in all): "
                        "copy the folder by other means"
                    )
                allowed = PATIENCE_SECONDS + file.tell() / MIN_BYTES_PER_SECOND
                if time.monotonic() - started > allowed:
                    raise OSError(f"{self._url} sends {name} too slowly: try again later")


def _has_file(reply: "httpx.Response", url: str) -> bool:
    if reply.is_redirect:
        # Never followed: a stranger's server must not choose which addresses this machine visits.
        target = reply.headers.get("location", "")
        raise OSError(f"{url} has moved to {target!r:.200}: give the league's new URL")
    if reply.status_code not in (200, 403, 404, 410):
        raise OSError(f"{url} answered {reply.status_code}")
    # For a missing file, object stores answer 403, and some hosts of sites their front page.
    return reply.is_success and not reply.headers.get("content-type", "").startswith("text/html")


def _named_blobs(log: Reader) -> Iterator[str]:
    for event in log.events():
        if BLOB_NAME.search(event.payload):
            with suppress(ValueError):  # Whoever reads the copy reports a malformed event.
                yield from parse_event(event.type, event.payload).blobs()
