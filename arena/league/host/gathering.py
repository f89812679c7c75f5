"""One delivery from several files in a season's folder, such as one for each day or symbol."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from arena.league.host import sources
from arena.league.host.bars import Delivery
from arena.league.host.host import Host
from arena.league.host.loading import load
from arena.league.protocol.deliveries import filled_from, tick_of
from arena.league.protocol.window import Window
from arena.sim.market import Market


def gathered(host: Host, newest: Delivery, now: datetime) -> Delivery:
    """Take what the source's newest file lacks from the others, reading no more than needed."""
    window, dataset, market = newest.window, newest.dataset, newest.market
    if not newest.unattended or _is_whole(market, window, now):
        return newest
    for path, written in _older_files(host, window):
        with suppress(ValueError):  # such as a README, or another window's bars
            other = load(window.track, window.track_rules, str(path), host.salt(window))
            market = filled_from(market, _finished(Delivery(window, other, written)))
            origin = "fetched" if other.origin == "fetched" else dataset.origin
            dataset = replace(dataset, origin=origin, tradable=dataset.tradable and other.tradable)
        if _is_whole(market, window, now):
            break
    return replace(newest, dataset=replace(dataset, table=market.to_table()))


def _older_files(host: Host, window: Window) -> Iterator[tuple[Path, datetime]]:
    """Yield those that may have the last signed bar or a later one, with when they were saved."""
    folder = sources.folder_of(window, host.folder)
    signed = window.sessions.get(window.last_bar, window.terms.eve) if window.last_bar else None
    for path in sources.price_files(folder, window)[1:] if folder else ():
        written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        if not signed or written >= signed.close:
            yield path, written


def _is_whole(market: Market, window: Window, now: datetime) -> bool:
    """Say whether it prices every symbol on the last signed bar, and on each that is due."""
    assert window.terms.eve
    since = window.last_bar or window.terms.eve.time
    due = (each.time for each in window.over_by(now) if since < each.time)
    times = np.array([tick_of(bar) for bar in (since, *due)])
    wanted = 0 if window.history else window.track.history_bars(window.track_rules)
    priced = market.on(times, sorted(window.symbols)).close > 0
    return bool(priced.all() and np.count_nonzero(market.times <= times[0]) >= wanted)


def _finished(delivery: Delivery) -> Market:
    """Return its bars, less one that was still trading when it was saved."""
    window, market = delivery.window, delivery.market
    sessions = filter(None, (window.terms.eve, *window.scheduled))
    trading = [tick_of(each.time) for each in sessions if delivery.was_saved_during(each)]
    return market.on(market.times[~np.isin(market.times, trading)], market.symbols)
