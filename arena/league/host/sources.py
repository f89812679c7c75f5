"""Taking a forward window's data from the source that its opening named."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from arena.core import http, tables
from arena.core.home import private_folder
from arena.core.models import unknown
from arena.core.times import duration
from arena.core.user_files import saved_files
from arena.league.host.supplements import is_supplement
from arena.league.protocol.forward import fetched_from
from arena.league.protocol.rules import ForwardPlan, Plan
from arena.league.protocol.window import Window

MAX_DOWNLOAD_BYTES = 1 << 30
_PUBLISHING = timedelta(minutes=15)  # just after the close, a service may still quote the session


def delay(plan: Plan) -> timedelta:
    """Return how long after its close a season takes a bar from its source."""
    return min(_PUBLISHING, duration(plan.every) / 10) * (not plan.source.startswith("folder:"))


def check(plan: Plan) -> None:
    """Refuse a source that could never deliver: an opening cannot be mended later."""
    if plan.is_automatic and isinstance(plan, ForwardPlan) and not plan.bars:
        raise ValueError("a source that is read unattended needs `bars` under [forward]")
    if plan.source.startswith("fetch:"):
        from arena.datasets.collect.fetching import COLLECTORS

        collector, _, name = plan.source.removeprefix("fetch:").partition(":")
        if collector not in COLLECTORS:
            raise ValueError(f"source: {unknown('collector', collector, list(COLLECTORS))}")
        if not (name or plan.symbols):
            raise ValueError(f"the source fetch:{collector} needs `symbols` under [forward]")


@contextmanager
def taken(window: Window, league: Path, now: datetime) -> Iterator[str]:
    """Yield the path of a file with what the source has now.

    `{window}` stands for the window's name, and `$NAME` for an environment variable, which keeps
    an access key out of the public ledger.
    """
    named = window.plan.source
    source = _spelt_out(window)
    if place := folder_of(window, league):
        yield str(price_files(place, window)[0])
        return
    with tempfile.TemporaryDirectory(dir=private_folder("fetched")) as folder:
        if source.startswith("fetch:"):
            # Verifiers need a copy. Of a season, that is the bars as they were signed.
            kept = Path(folder) if window.season else private_folder("fetched")
            yield str(_fetched(window, source.removeprefix("fetch:"), kept, now))
            return
        path = Path(folder, Path(urlsplit(named).path).name or "download")
        _download(source, path, named)
        yield str(path)


def folder_of(window: Window, league: Path) -> Path | None:
    source = _spelt_out(window)
    return league / source.removeprefix("folder:") if source.startswith("folder:") else None


def _spelt_out(window: Window) -> str:
    return os.path.expandvars(window.plan.source.replace("{window}", window.name))


def _fetched(window: Window, source: str, folder: Path, now: datetime) -> Path:
    """Fetch the window's bars and their history. A season's history is fetched only once."""
    from arena.datasets import frozen
    from arena.datasets.collect.collector import Request
    from arena.datasets.collect.fetching import collect

    plan = window.plan
    collector, _, name = source.partition(":")
    names, every = (name,) if name else (*window.symbols, *window.first_names), duration(plan.every)
    last = max((bar for bar in window.bars if bar <= now or not window.season), default=now)
    start, end = fetched_from(window), last + every
    # The league cuts off what is not over, by the host's clock.
    request = Request(collector, names, start, end, plan.every, "prices")
    table, provenance = collect(request, end, bool(window.season or window.amendments))
    path = folder / f"{window.name}-{tables.digest(table)[:12]}.parquet"
    frozen.write(path, table, provenance)
    return path


def price_files(folder: Path, window: Window) -> list[Path]:
    """Return a source folder's files, newest first: only the window's own, if it has any."""
    supplements = window.terms.method > 1  # method 1 takes no features or news
    found = [path for path in saved_files(folder) if not (supplements and is_supplement(path))]
    own = [path for path in found if path.name.startswith(f"{window.name}.")]
    if not found:
        raise ValueError(f"the source folder {folder.resolve()} has no file yet: put prices there")
    return sorted(own or found, key=lambda path: (path.stat().st_mtime_ns, path), reverse=True)


def _download(url: str, path: Path, shown: str) -> None:
    client = http.client(timeout=60, follow_redirects=True)
    try:  # once only: a window that cannot go on is tried again as a whole
        with client, http.stream(client, "GET", url) as reply:
            if not reply.is_success:
                raise OSError(f"the source {shown} answered {reply.status_code}")
            with path.open("wb") as file:
                for piece in reply.iter_bytes():
                    file.write(piece)
                    if file.tell() > MAX_DOWNLOAD_BYTES:
                        raise ValueError(f"the source {shown} sent more than 1 GiB")
    except http.Busy as busy:
        raise OSError(f"the source {shown} {busy}") from None
