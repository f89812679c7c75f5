"""What a server does unasked. Each duty has its own thread, so a long run delays no cutoff
and no opening.
"""

import logging
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Thread

from arena.league.host import sources
from arena.league.host.advance import Orders, advance_window, open_scheduled
from arena.league.host.attestation import attest
from arena.league.host.host import Host
from arena.league.protocol.calendar import spelt
from arena.league.readers.reader import LeagueReader
from arena.league.readers.status import next_step, stuck
from arena.server.alerts import Alerts
from arena.site import publish

logger = logging.getLogger("arena.server")

SHORTEST_BACKOFF, LONGEST_BACKOFF = 0.5, 60.0  # seconds


def start_scheduler(folder: Path, orders: Orders | None, webhook: str | None = None) -> None:
    """Keep the site fresh and, with `orders`, move the league along."""
    _repeat("publish", _publisher(folder), pause=1.0)
    if webhook:
        _repeat("webhook", Alerts(LeagueReader(folder), webhook).send_due, pause=1.0)
    if orders:
        _repeat("open", partial(open_scheduled, Host(folder)), pause=0.25)
        _repeat("advance", advancer(Host(folder), orders), pause=0.25)
        _repeat("attest", partial(attest, Host(folder), back_off=True), pause=0.1)


class _Duty:
    """Work that is put off after a failure, for twice as long after each further one."""

    def __init__(self, name: str, work: Callable[[], object]) -> None:
        self._name, self._work = name, work
        self._backoff = self._due = 0.0

    def attempt(self) -> None:
        if time.monotonic() < self._due:
            return
        try:
            self._work()
            self._backoff = 0.0
        except Exception as error:  # a source or a witness may be back in a while
            self._backoff = min(2 * self._backoff or SHORTEST_BACKOFF, LONGEST_BACKOFF)
            self._due = time.monotonic() + self._backoff
            expected = isinstance(error, ValueError | OSError)
            logger.warning("%s: %s", self._name, error, exc_info=not expected)


def advancer(host: Host, orders: Orders) -> Callable[[], None]:
    """Return one pass over the windows. Each backs off alone, so a stuck one delays no other."""
    duties: dict[str, _Duty] = {}

    def advance(name: str) -> None:
        if advance_window(host, name, orders):
            logger.info("window %s has a new board", name)
        window, now = host.state.windows[name], host.now()
        awaited = window.awaited if window.season and window.plan.is_automatic else None
        if awaited and awaited.close + sources.delay(window.plan) <= now:
            # Backing off spares the source, which would else be read four times a second.
            late = host.late.get(name, f"waiting for the bar {spelt(awaited.time)}")
            raise ValueError(stuck(window, now) or late)

    def advance_all() -> None:
        for name in [name for name, w in host.refresh().windows.items() if not w.finished]:
            duties.setdefault(name, _Duty(f"window {name}", partial(advance, name))).attempt()

    return advance_all


def _publisher(folder: Path) -> Callable[[], None]:
    league, published = LeagueReader(folder), object()

    def publish_if_stale() -> None:
        nonlocal published
        state, now = league.refresh(), league.now()
        # The clock alone can change what a window waits for.
        waits = [
            (next_step(w, now), stuck(w, now)) for w in state.windows.values() if not w.finished
        ]
        if (shown := (state.size, waits)) != published:
            start = time.monotonic()
            time.sleep(1)  # events come in bursts
            publish(folder)
            published = shown
            time.sleep(4 * (time.monotonic() - start - 1))  # leave most of the time to entrants

    return publish_if_stale


def _repeat(name: str, work: Callable[[], object], pause: float) -> None:
    def loop() -> None:
        duty = _Duty(name, work)
        while True:
            duty.attempt()
            time.sleep(pause)

    Thread(target=loop, name=name, daemon=True).start()
