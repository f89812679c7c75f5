"""Do whatever is due in a league. It is safe to repeat, and resumes after a crash."""

import logging
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

from arena.agents.sandbox import find_sandbox
from arena.agents.sandbox.view import check_hidden
from arena.contest.workers import Workers
from arena.core.dataset import NO_SUPPLEMENT, Dataset, Given, Supplement
from arena.core.models import unknown
from arena.core.times import EPOCH, duration
from arena.league.host import bars, intake, rounds, sources
from arena.league.host.attestation import attest
from arena.league.host.bars import Delivery
from arena.league.host.host import Host
from arena.league.host.loading import load
from arena.league.host.seasons import SeasonHost
from arena.league.host.standings import sign_standings
from arena.league.host.supplements import arriving
from arena.league.host.turns import Runners
from arena.league.host.windows import open_window
from arena.league.protocol.calendar import open_slots
from arena.league.protocol.deliveries import is_market
from arena.league.protocol.order import reveals_end
from arena.league.protocol.stalls import Stall
from arena.league.protocol.window import Window
from arena.ledger import files
from arena.sim.market import Market

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Orders:
    """What the host asks of one advance, beyond what is due anyway."""

    window: str | None = None  # only this one
    data: Given | None = None
    interim: bool = False
    gaps: str | None = None  # why `data` lacks scheduled bars
    trust: Collection[str] = ()  # entries whose code runs outside the sandbox
    give_up: Collection[str] = ()  # entries that an earlier advance could not run
    close_only: bool = False
    unattended: bool = False  # leave a window with no deadline open
    workers: Workers = field(default_factory=Workers)
    supplement: Supplement = NO_SUPPLEMENT  # features and news that come with `data`
    confirmed: date | None = None  # the host's word that it is this day
    runners: Runners | None = None  # for a season, if they are to outlast this advance


def advance(host: Host, orders: Orders | None = None) -> list[str]:
    """Return the names of the windows that got a board.

    A window that cannot go on does not hold up the others: its error is raised at the end.
    """
    orders = orders or Orders()
    if orders.supplement.tables and orders.data is None:
        raise ValueError("features and news arrive with prices: give --data too")
    scored: list[str] = []
    errors: list[Exception] = []
    if orders.confirmed:
        host.confirm_date(orders.confirmed)
    host.check_guards()  # even if nothing is due
    attest(host)  # Before any lock: a cutoff cannot wait for another advance to finish scoring.
    host.refresh()
    names = _chosen(host, orders)
    if orders.window is None and orders.data is None:
        try:
            open_scheduled(host)
        except (ValueError, OSError) as error:
            errors.append(error)
    for name in names:
        try:
            scored += [name] if advance_window(host, name, orders) else []
        except (ValueError, OSError) as error:
            errors.append(error)
        if late := host.late.pop(name, None):  # The log does not say it, so `status` cannot.
            _log.warning("window %s: %s", name, late)
    if errors:
        raise errors[0]
    sign_standings(host)  # A crash may have come between a board and its standings.
    return scored


def advance_window(host: Host, name: str, orders: Orders) -> bool:
    """Do what is due in one window, and say whether it got a board."""
    with files.lock(host.vault.folder):  # A second advance waits, and then finds nothing to do.
        window = host.refresh().window(name)
        try:
            step = _advance_season if window.season else _advance
            scored = not window.finished and step(host, window, orders)
        except (ValueError, OSError) as error:
            if stall := _as_stall(host.refresh().window(name), error, orders, host.now()):
                bars.log_stall(host, name, stall)
            raise
        if scored and window.final:
            sign_standings(host)
        return scored


def open_scheduled(host: Host) -> None:
    """Open the calendar's windows that are due. It does not wait for any scoring to end."""
    if schedule := host.state.rules.schedule:
        files.make_folder(turn := host.vault.folder / "opening")
        with files.lock(turn):
            for name, deadline in open_slots(schedule, host.now()):
                if name not in host.refresh().windows:
                    open_window(host, schedule.data, deadline=deadline, name=name)


def correct(host: Host, orders: Orders, reason: str) -> None:
    """Score a window again on corrected values. Both versions stay in the ledger."""
    if orders.window is None or (orders.data is None and not orders.supplement.tables):
        raise ValueError("a correction names its window, and gives --data, --features or --news")
    with files.lock(host.vault.folder):
        chosen = host.refresh().window(orders.window)
        if not (chosen.final or (chosen.season and chosen.rounds)):
            raise ValueError(f"window {chosen.name} has no final board to correct")
        data = orders.data
        if chosen.season and (data is None or orders.supplement.tables):
            raise ValueError("a correction of a season changes its prices only: give --data alone")
        if data is None:
            revealed = chosen.rounds[-1].data.event
            table = host.stored(chosen, revealed.data)
            data = Dataset(table, revealed.source.name, revealed.source.origin)
        delivery = _delivery(host, chosen, data, orders.supplement, correcting=True)
        if chosen.season:
            with Runners(orders.workers, keep=False) as runners:
                SeasonHost(host, chosen, runners, orders.trust).correct(delivery, reason)
        else:
            _require_sandbox(host, chosen, orders.trust)
            with host.writing() as batch:
                rounds.reveal_data(host, batch, chosen, delivery, correction=reason)
            rounds.finish_round(host, chosen, orders.trust, orders.workers)
        sign_standings(host)


def _chosen(host: Host, orders: Orders) -> list[str]:
    state = host.state
    windows = [window for window in state.windows.values() if not window.finished]
    if orders.window is not None:
        windows = [state.window(orders.window)]
    elif orders.data is not None and not state.windows:
        raise ValueError("no window could take that data: open one first, with `arena open`")
    elif orders.data is not None and windows:
        due = [window for window in windows if _may_close(window, host.now(), orders)] or windows
        due = [window for window in due if window.is_forward] or due
        names = {window.name for window in due}
        windows = [state.choose(None, lambda window: window.name in names, "could take that data")]
    entries = sorted({name for window in windows for name in window.entries})
    for name in orders.trust if windows else ():
        if name not in entries:
            raise ValueError(f"--trust: {unknown('entry', name, entries or ['none yet'])}")
    for name in orders.give_up:
        if not any(name in (w.entries if w.season else w.unrun) for w in windows):
            raise ValueError(f"--give-up: {name} is not an entry that advance has failed to run")
    return [window.name for window in windows if not window.finished]


def _as_stall(window: Window, error: Exception, orders: Orders, now: datetime) -> Stall | None:
    """Return what the public is told of an error. Its own words may name the host's paths."""
    if not window.is_amendable:
        return None
    if isinstance(error, Stall):
        return error
    if window.running:
        return Stall("Its entries could not be run: the host's `arena advance` says why.")
    awaited = window.awaited
    if orders.data is None and awaited and window.is_overdue(awaited, now):
        return Stall("Its source gave no usable data: the host's `arena advance` says why.")
    return None


def _advance_season(host: Host, window: Window, orders: Orders) -> bool:
    with host.writing() as batch:
        intake.catch_up(host, batch, window)
    if orders.close_only:
        return False
    now, deliver = host.now(), None
    if orders.data is not None:
        deliver = partial(_delivery, host, window, orders.data, orders.supplement)
    elif window.plan.is_automatic:
        now -= sources.delay(window.plan)
        if window.awaited and window.awaited.close <= now:
            deliver = partial(_from_source, host, window)
    last = window.last_bar or EPOCH
    due = [each for each in window.over_by(now) if last < each.time]
    if window.running or (deliver and due):
        _require_sandbox(host, window, [*orders.trust, *orders.give_up])
    own = nullcontext(orders.runners) if orders.runners else Runners(orders.workers, len(due) > 1)
    with own as runners:
        season = SeasonHost(host, window, runners, orders.trust, orders.give_up)
        season.advance(deliver, now)
    return season.scored


def _advance(host: Host, window: Window, orders: Orders) -> bool:
    if orders.data is None and not _may_close(window, host.now(), orders):
        return False
    if not orders.close_only and (orders.data is not None or window.terms.source):
        _require_sandbox(host, window, orders.trust)
    closing = not window.closed
    if orders.data is None or orders.close_only:
        with host.writing() as batch:
            intake.catch_up(host, batch, window)
        if closing:
            attest(host)
    if orders.close_only:
        return False
    if window.running:
        rounds.give_up(host, window, orders.give_up)
        _require_sandbox(host, window, orders.trust)
    elif not _start_round(host, window, orders):
        return False
    elif closing and orders.data is not None:
        attest(host)
    rounds.finish_round(host, window, orders.trust, orders.workers)
    return True


def _start_round(host: Host, window: Window, orders: Orders) -> bool:
    """Reveal the data, if there is any yet."""
    delivery, interim = _data_for(host, window, orders)
    if delivery is None:
        return False
    _compare_with_interim(host, window, delivery)
    # In one append with the close, so that data that is refused leaves the ledger as it was.
    with host.writing() as batch:
        intake.catch_up(host, batch, window)
        rounds.reveal_data(host, batch, window, delivery, interim=interim, gaps=orders.gaps)
    return True


def _may_close(window: Window, now: datetime, orders: Orders) -> bool:
    deadline = window.terms.deadline
    return bool(window.closed or window.season) or (
        now >= deadline if deadline else not orders.unattended
    )


def _compare_with_interim(host: Host, window: Window, delivery: Delivery) -> None:
    if window.rounds and window.is_amendable and is_market(delivery.dataset.table):
        signed = Market.from_table(host.stored(window, window.rounds[-1].data.event.data))
        bars.notice_revisions(host, window, signed, delivery)


def _delivery(
    host: Host,
    window: Window,
    data: Given,
    supplement: Supplement = NO_SUPPLEMENT,
    correcting: bool = False,
) -> Delivery:
    written = None
    if isinstance(data, str) and Path(data).is_file():
        written = datetime.fromtimestamp(Path(data).stat().st_mtime, UTC)
    dataset = load(window.track, window.track_rules, data, host.salt(window))
    if window.is_forward and dataset.origin == "generated":
        raise ValueError("a forward window needs real bars, not generated ones")
    if not correcting:
        supplement = arriving(host, window, supplement, sources.folder_of(window, host.folder))
    return Delivery(window, supplement.added_to(dataset), written)


def _from_source(host: Host, window: Window) -> Delivery:
    with sources.taken(window, host.folder, host.now()) as path:
        return replace(_delivery(host, window, path), unattended=True)


def _data_for(host: Host, window: Window, orders: Orders) -> tuple[Delivery | None, bool]:
    """Return the data for a round that is due, and whether that round is interim."""
    now, end, terms = host.now(), reveals_end(window), window.terms
    if orders.data is not None:
        return _delivery(host, window, orders.data, orders.supplement), orders.interim
    if len(window.reveals) < len(window.entries) and end and now < end:
        return None, False
    if terms.source:
        return Delivery(window, host.committed(window)), False
    plan = window.rules.forward
    over = len(window.over_by(now))
    interim = over < len(window.bars)
    if not (over and plan.is_automatic) or (interim and not _wants_interim(window, now)):
        return None, False
    _require_sandbox(host, window, orders.trust)
    return _from_source(host, window), interim


def _wants_interim(window: Window, now: datetime) -> bool:
    plan = window.rules.forward
    if plan.interim is None or window.withheld:
        return False
    last = window.rounds[-1].data.time if window.rounds else window.bars[0]
    new_bar = any(last < session.close for session in window.over_by(now))
    return new_bar and now >= last + duration(plan.interim)


def _require_sandbox(host: Host, window: Window, trust: Collection[str]) -> None:
    code = {name for name, committed in window.entries.items() if committed.event.kind == "code"}
    done = window.running.trajectories if window.running else {}
    if window.track.runs_code and code - {*trust, *done}:
        find_sandbox()
        check_hidden(host.folder)  # its blobs hold the data before any entry runs
        check_hidden(host.vault.folder)
