"""Which of a delivery's bars the host signs, and what it logs when it cannot."""

from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import pyarrow as pa

from arena.core.dataset import Dataset
from arena.core.models import Json
from arena.league.host.host import Host
from arena.league.protocol import checks, deliveries, disclosure, forward
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import Session, spelt
from arena.league.protocol.deliveries import tick_of, time_of
from arena.league.protocol.stalls import Stall, accepting
from arena.league.protocol.window import Window
from arena.sim.market import Market
from arena.sim.panel.arrivals import of_symbols
from arena.sim.wording import listed

MOST_REVISIONS = 2_000  # in one event
_LARGEST = 1e30
_A_DAILY_FILE = 15  # Fewer bars are hardly meant as a history.


@dataclass(frozen=True)
class Delivery:
    """Prices as they arrived."""

    window: Window
    dataset: Dataset
    written: datetime | None = None  # when its file last changed
    unattended: bool = False  # taken from the source, and not handed in by the host

    @cached_property
    def market(self) -> Market:
        return deliveries.as_planned(Market.from_table(self.dataset.table), self.window)

    @cached_property
    def tables(self) -> Mapping[str, pa.Table]:
        """Its features and news of the window's symbols, under their first names."""
        return of_symbols(self.dataset.tables, self.window.symbols, self.window.first_names)

    def is_final(self, session: Session, now: datetime) -> bool:
        """Say whether what it lacks of a bar is not just late."""
        later = self.market.times[-1] > tick_of(session.time)
        return bool(later) or self.window.is_overdue(session, now)

    def was_saved_during(self, session: Session) -> bool:
        return bool(self.written and session.open <= self.written < session.close)

    def require(
        self, market: Market, session: Session, now: datetime, halted: Container[str]
    ) -> list[str]:
        """Raise Stall unless `market` ends on a whole bar. Return the symbols halted on it."""
        window, bar, final = self.window, spelt(session.time), self.is_final(session, now)
        if self.was_saved_during(session):
            reason = f"The data was saved while the bar {bar} was still trading."
            raise Stall(reason, patient=not final)
        if market.times[-1] != tick_of(session.time) or np.isnan(market.close[-1]).all():
            raise self.lacking(session, patient=not final)
        missing = checks.unpriced(market, window)
        new = checks.unaccepted(window, [s for s in missing if s not in halted], session.time)
        # Most of a market does not halt at once, but a file does get cut short.
        if new and (not final or 2 * len(new) > len(market.symbols)):
            reason = f"The data has no price for {listed(new)} on {bar}."
            raise Stall(reason, [accepting(new, session.time)], patient=not final)
        return missing

    def lacking(self, session: Session, patient: bool) -> Stall:
        """Say that a bar is absent. Data that starts well after it is no sign of a holiday."""
        bar, start = spelt(session.time), time_of(self.market.times[0])
        if any(session.time < each < start for each in self.window.bars):
            return Stall(f"The data starts on {spelt(start)}, and must reach back past {bar}.")
        closed = {"change": "closed", "date": bar}
        return Stall(f"The data has no bar for {bar}.", [closed], patient)


def history(delivery: Delivery, now: datetime) -> Market:
    """Return the bars that a season's entries are shown first."""
    window, eve = delivery.window, delivery.window.terms.eve
    assert eve
    given = delivery.market
    times = given.times[given.times <= tick_of(eve.time)]
    times = times[[not window.was_closed(time_of(each)) for each in times]] if len(times) else times
    market = deliveries.amended(given.on(times, sorted(window.plan.symbols)), window)
    priced = ~np.isnan(market.close)
    if not priced.any():
        reason = f"The data has no price of the season's symbols up to {spelt(eve.time)}."
        raise Stall(reason, patient=not delivery.is_final(eve, now))
    market = market.on(market.times[priced.any(axis=1)], market.symbols)
    wanted = window.track.history_bars(window.track_rules)
    market = market.between(-wanted, None)
    if not window.was_closed(eve.time):
        delivery.require(market, eve, now, ())
    absent = checks.named(market, ~priced.any(axis=0))
    for symbol in checks.unaccepted(window, checks.unpriced(market, window), eve.time):
        if symbol in absent:
            remedies = [accepting([symbol], eve.time), {"change": "delist", "symbol": symbol}]
            raise Stall(f"The data has no {symbol} at all: it may be spelt otherwise.", remedies)
    short = len(market.times) < min(wanted, _A_DAILY_FILE)
    if short and checks.unaccepted(window, [ev.EVERY_SYMBOL], eve.time):
        reason = (
            f"Entries are shown {wanted:,} bars up to {spelt(eve.time)} (the rule `warmup`), "
            f"and the data has only {len(market.times)}. None can be added later."
        )
        raise Stall(reason, [accepting([ev.EVERY_SYMBOL], eve.time)])
    check(market, window, len(market.times))
    return market


def next_bar(
    delivery: Delivery, signed: Market, session: Session, now: datetime
) -> tuple[Market, Json]:
    """Return a season's next bar, and what `data_revealed` says of it."""
    window = delivery.window
    bar, scales = deliveries.chained(signed, delivery.market, window, session)
    earlier = next((r.data.event.halted for r in reversed(window.rounds) if r.data.event.bar), ())
    # A price that has come since was only late, and so today's may be.
    since = delivery.market.on(signed.times[-1:], earlier)
    whole = signed.followed_by(bar)
    halted = delivery.require(whole, session, now, checks.named(since, np.isnan(since.close[0])))
    check(whole, window, 1)
    delisted = checks.named(bar, deliveries.ended(bar))
    return bar, {"bar": session.time, "scales": scales, "halted": halted, "delisted": delisted}


def forward_bars(
    delivery: Delivery, now: datetime, interim: bool, gaps: str | None
) -> tuple[pa.Table, str | None]:
    """Return a forward window's bars, amended and checked, and why any are missing."""
    window, table = delivery.window, delivery.dataset.table
    if not window.is_amendable or not deliveries.is_market(table):
        return disclosure.used_forward(window, table, now, interim=interim, gaps=bool(gaps)), gaps
    table = deliveries.as_amended(table, window)
    excused = bool(gaps or delivery.unattended or window.amendments)
    market = Market.from_table(forward.cut(table, window, now, interim=interim, gaps=excused))
    gaps = gaps or _halts(delivery, market, now)
    used = disclosure.used_forward(window, table, now, interim=interim, gaps=bool(gaps))
    if delivery.dataset.tradable:
        check(shown := Market.from_table(used), window, len(shown.times))
    return used, gaps


def _halts(delivery: Delivery, market: Market, now: datetime) -> str | None:
    """Say which prices are missing. A host who hands the data in is asked about each."""
    window, halted = delivery.window, set[str]()
    for session in window.over_by(now):
        so_far = market.between(0, int((market.times <= tick_of(session.time)).sum()))
        if not len(so_far.times):
            raise delivery.lacking(session, patient=False)
        missing = delivery.require(so_far, session, now, halted)
        doubted = checks.unaccepted(window, missing, session.time)
        if doubted and not delivery.unattended:
            delist = {"change": "delist", "symbol": doubted[0]}
            remedies = [accepting(doubted, session.time), delist]
            reason = f"The data has no price for {listed(doubted)} on {spelt(session.time)}."
            excuse = "If it never traded, `arena advance --gaps REASON` says why."
            raise Stall(f"{reason} {excuse}", remedies)
        halted.update(checks.named(market, np.isnan(so_far.close[-1])))
    return f"{listed(sorted(halted))} did not trade on every bar" if halted else None


def notice_revisions(host: Host, window: Window, signed: Market, delivery: Delivery) -> None:
    found = checks.Gaps.of(signed, delivery.market, window).revisions()
    if new := [each for each in found if each not in window.revised][:MOST_REVISIONS]:
        with host.writing() as batch:
            batch.add(ev.RevisionNoticed(window=window.name, returns=tuple(new)))


def log_stall(host: Host, name: str, stall: Stall) -> None:
    """Have `status` and the site say why a window waits, unless they do, or that may yet pass."""
    with suppress(ValueError, OSError), host.writing() as batch:  # the cause may stop this too
        stalled = batch.state.windows[name].stalled
        if not stall.patient and (stalled and stalled.event.reason) != stall.reason:
            batch.add(ev.WindowStalled(window=name, reason=stall.reason, remedies=stall.options))


def check(market: Market, window: Window, new: int) -> None:
    sizes = np.abs([*market.grids.values()])
    if ((sizes > _LARGEST) | ((sizes > 0) & (sizes < 1 / _LARGEST))).any():
        raise Stall(f"The data has a value outside {1 / _LARGEST:g} to {_LARGEST:g}.")
    checks.check_moves(market, window, new)
