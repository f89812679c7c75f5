"""What `order` asks of seasons, calendars and amendments, beyond what it asks of every window."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from arena.core.models import unknown
from arena.core.times import duration, instant, show
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import DAY, Session, spelt
from arena.league.protocol.rules import ForwardPlan, Plan
from arena.league.protocol.window import Round, Window

Objections = Iterator[str]
_ABOUT_DELIVERIES = {ev.WindowAmended.type, ev.WindowStalled.type, ev.RevisionNoticed.type}


def opening(time: datetime, event: ev.WindowOpened) -> Objections:
    rules, forward = event.rules, event.evidence == "forward"
    if forward and event.method == 1 and (rules.season or rules.forward.calendar):
        yield "seasons and calendars began with method 2"
    if bool(event.eve) != bool(forward and rules.season):
        yield "a season names the last bar of its history, and no other window does"
    if not (event.eve and rules.season):
        due = rules.forward if forward and event.deadline else None
        yield from sessions(due, event.deadline or time, event.sessions)
        return
    yield from sessions(rules.season, time, event.sessions)
    if event.eve.close > event.sessions[0].open or event.eve.time >= event.sessions[0].time:
        yield "its history does not end before its first bar"
    if event.deadline != event.sessions[-1].open:
        yield "a season takes entries until its last cutoff"


def sessions(plan: Plan | None, after: datetime, logged: Sequence[Session]) -> Objections:
    """Check the hours that an event logs. With no plan, it should log none."""
    if bool(logged) != bool(plan and plan.calendar):
        yield "sessions are logged once, as soon as a calendar fixes them"
    if not (plan and logged):
        return
    if isinstance(plan, ForwardPlan) and len(logged) != plan.bars:
        yield f"it logs {len(logged)} sessions, and its rules plan {plan.bars}"
    if logged[0].open <= after:
        yield f"the first bar opened at {show(logged[0].open)}: give --rules with a later `first`"
    every = duration(plan.every)
    for each in logged:
        near = each.time - DAY < each.open < each.time + every
        if not (each.open < each.close and (near if every >= DAY else each.time == each.open)):
            yield f"the hours of the bar {spelt(each.time)} are not its own"
    if any(one.close > other.open or one.time >= other.time for one, other in pairwise(logged)):
        yield "its sessions are not in order"


def objections(window: Window, time: datetime, event: ev.WindowEvent) -> Objections:
    if event.type in _ABOUT_DELIVERIES:
        if not window.is_amendable:
            yield f"window {window.name} is no season, nor a forward window from method 2 on"
        if window.final:
            yield f"window {window.name} has its final board: `arena correct` changes its data"
    if isinstance(event, ev.WindowAmended):
        yield from _amendment(window, event)
    elif window.season:
        yield from _in_season(window, time, event)
    elif _needs_a_season(event):
        yield f"window {window.name} is not a season"


def _needs_a_season(event: ev.WindowEvent) -> bool:
    match event:
        case ev.DataRevealed():
            return bool({"bar", "halted", "delisted", "scales"} & event.model_fields_set)
        case ev.TrajectoryRecorded():
            return bool(event.salt) or event.failure == "late"
    return event.type in (ev.HistoryRevealed.type, ev.DecisionSealed.type)


def _in_season(window: Window, time: datetime, event: ev.WindowEvent) -> Objections:
    round_ = window.running
    match event:
        case ev.EntryCommitted():
            yield from _joining(window, time, event)
        case ev.EntryRevealed() if not round_:
            yield "an entry of a season is revealed with the first bar that it plays"
        case ev.DecisionSealed():
            yield from _seal(window, time, event)
        case ev.HistoryRevealed():
            assert window.terms.eve
            if window.history:
                yield f"the history of window {window.name} is revealed already"
            if time < window.terms.eve.close:
                yield f"its history is not over until {show(window.terms.eve.close)}"
        case ev.DataRevealed():
            yield from _next_round(window, time, event)
        case ev.TrajectoryRecorded() if round_:
            yield from _decided(window, round_, event)
        case ev.ScoreRecorded() if round_:
            if event.outcome and round_.outcomes not in (None, event.outcome):
                yield "a season's round has one table of outcomes"


def _joining(window: Window, time: datetime, event: ev.EntryCommitted) -> Objections:
    assert window.season
    if not event.held:
        yield "the host must hold a season's entries, to run them daily: leave out --digest-only"
    last_day = window.season.join_by
    if last_day and time.date() > last_day and event.name not in window.entries:
        yield f"too late: the last day to join window {window.name} was {last_day}"
    if window.takes_entries(time) and not window.next_cutoff(time):
        yield f"too late: window {window.name} has no cutoff still to come"


def _seal(window: Window, time: datetime, event: ev.DecisionSealed) -> Objections:
    committed, session = window.entries.get(event.name), window.next_cutoff(time)
    if not committed or (committed.seq, committed.event.kind) != (event.commitment, "llm"):
        yield f"event {event.commitment} is not a model that stands as {event.name}"
    if not session or session.time != event.bar:
        yield "a model is asked for the next cutoff, and before it"
    if (event.bar, event.commitment) in window.seals:
        yield f"{event.name} was asked already for that bar"


def _next_round(window: Window, time: datetime, event: ev.DataRevealed) -> Objections:
    if not window.history:
        yield f"the history of window {window.name} comes before its bars"
    if window.running:
        yield f"window {window.name} is still being scored: advance it first"
    if event.gaps:
        yield "a season's gaps are halts and amendments"
    if isinstance(event, ev.DataCorrected):
        if not window.rounds:
            yield f"window {window.name} has no board to correct"
        before = window.rounds[-1].data.event
        if event.bar or (event.source, event.interim) != (before.source, before.interim):
            yield "a correction keeps the source, and adds no bar"
        return
    session = window.unsigned
    if window.final:
        yield f"the data of window {window.name} is revealed already"
    # With no bar left, the last ones were closed after all, and only the final board is owed.
    if event.bar != (session and session.time) or not (session or window.rounds):
        yield "a season's bars are signed in order, and none is left out"
    if session and time < session.close:
        yield f"the bar {spelt(session.time)} is not over until {show(session.close)}"
    if event.interim != bool(session and session.time != window.bars[-1]):
        yield "a season's last board is final, and no other"
    last = window.rounds[-1].data if window.rounds else window.history
    if last and event.source.tradable and not last.event.source.tradable:
        yield "data that nobody could trade stays so"
    if not all(scale > 0 for scale in event.scales.values()):
        yield "a scale is above zero"


def _decided(window: Window, round_: Round, event: ev.TrajectoryRecorded) -> Objections:
    if event.trajectory and round_.decisions not in (None, event.trajectory):
        yield "a season's round has one table of decisions"
    committed = window.field_in(round_).get(event.name)
    if committed and committed.seq not in window.revealed:
        yield f"the host holds {event.name}, and has not revealed it"
    kind = committed.event.kind if committed else "builtin"
    sealed = bool(committed and committed.seq in round_.seals)
    if bool(event.salt) != (sealed and not event.failure):
        yield "a salt opens a sealed decision, and nothing else"
    if kind == "llm" and event.trajectory and not sealed:
        yield f"{event.name} sealed no decision before the cutoff, and so holds"
    if sealed and event.failure not in (None, "not_run"):
        yield f"{event.name} sealed a decision before the cutoff, which stands"
    if event.failure == "late" and kind != "llm":
        yield "only a model can be late"
    if kind == "live":
        unopened = event.name in round_.posts and not round_.posts[event.name].opened
        if unopened != (event.failure == "not_run"):
            yield f"the host opens what {event.name} posted, or is shown to have given it up"


def _amendment(window: Window, event: ev.WindowAmended) -> Objections:
    if window.running:
        yield f"window {window.name} is being scored: advance it first"
    for logged, _ in window.amended(event.change):
        if (logged.event.symbol, logged.event.date) == (event.symbol, event.date):
            yield f"it repeats event {logged.seq}"
    yield from _amended_symbol(window, event)
    if event.date is None:
        return
    last = window.last_bar if window.season or event.change == "closed" else None
    bars = [bar for bar in window.bars if event.covers(bar)]
    if last and max(bars, default=instant(event.date)) <= last:
        yield f"the bars up to {spelt(last)} are signed: only `arena correct` changes one"
    if window.scheduled and not bars and instant(event.date) >= window.scheduled[0].time:
        yield f"window {window.name} has no bar to come on {event.date}"
    if event.change == "closed" and bars and bars == window.bars:
        yield f"that would leave window {window.name} no bar: cancel it instead"


def _amended_symbol(window: Window, event: ev.WindowAmended) -> Objections:
    symbols, names = window.symbols, window.first_names
    new = event.symbol if event.change == "add" else event.new_symbol
    if new in (*symbols, *names):
        yield f"window {window.name} has {new} already"
    if event.change == "add" and not window.plan.symbols:
        yield f"window {window.name} names no symbols, and so takes all that its data has"
    known = {*symbols, *names, new, *[ev.EVERY_SYMBOL] * (event.change == "accept")}
    if event.symbol and symbols and event.symbol not in known:
        yield unknown("symbol", event.symbol, symbols[:50])
