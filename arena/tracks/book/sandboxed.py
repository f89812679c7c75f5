"""Play a day with the strategy in the sandbox, where it is sent no tick before its time."""

from array import array
from pathlib import Path
from typing import Any

from arena.agents.guests import Guest, forged, start_guest
from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.sim.book import datamodel, strategy
from arena.sim.book.day import Day
from arena.sim.book.session import MAIN, Session, TooManyOrdersError, brief, play
from arena.sim.book.strategy import FAULTS, INVALID, MAX_PRINTED, Brief, Reply
from arena.sim.book.terms import Match, Terms
from arena.tracks.book import guest as book_guest
from arena.tracks.book.rules import BookRules


def main_file(entry: Entry, task: str = "") -> str | None:
    """Return the file that plays a task: the only one, or else TASK.py, or else strategy.py."""
    return next((name for name in (entry.spec, f"{task}.py", MAIN) if name in entry.files), None)


def play_sandboxed(
    entry: Entry,
    main: str,
    day: Day,
    terms: Terms,
    rules: BookRules,
    *,
    match: Match = "queue",
    trusted: bool = False,
    keep_printed: bool = False,
) -> Session:
    """Run the file `main` of an entry, in a process of its own for this one day.

    Raises:
        EntryFailedError: If it does not load, hangs, or breaks a limit of the sandbox.
    """
    told = brief(day, terms, match)
    modules, setup = (datamodel, strategy, book_guest), (main, tuple(told))
    with start_guest(modules, entry.files, setup, rules.limits, trusted) as guest:
        guest.load()  # or the first tick would be charged for it
        try:
            return play(
                lambda *question: _ask(guest, question, told),
                day,
                terms,
                match,
                call_seconds=rules.call_seconds,
                keep_printed=keep_printed,
                clock=lambda: guest.child.seconds_used,
            )
        except TooManyOrdersError as error:
            raise EntryFailedError("too_much_output", str(error)) from None


def play_file_sandboxed(
    path: Path, day: Day, terms: Terms, match: Match, *, keep_printed: bool = False
) -> Session:
    """Like `session.play_file`, under a league's default limits."""
    entry = Entry.load(path)
    try:
        return play_sandboxed(
            entry,
            entry.spec or MAIN,
            day,
            terms,
            BookRules(),
            match=match,
            keep_printed=keep_printed,
        )
    except EntryFailedError as error:
        raise ValueError(f"{path} failed on {day.name}: {error}") from None


def _ask(guest: Guest, question: tuple[Any, ...], told: Brief) -> Reply:
    packed, notes = guest.ask(*question)
    if len(packed) % 24 != 8:
        raise forged()
    orders = array("q", packed).tolist()
    if min(orders) == -(1 << 63):  # It has no absolute value.
        raise forged()
    conversion = orders.pop()
    if orders and not (
        INVALID <= min(orders[::3]) <= max(orders[::3]) < len(told.products)
        and (min(orders[1::3]) >= 0 or not told.strict)
    ):
        raise forged()
    if notes is None:
        return orders, conversion, {}, ""
    match notes:
        case [dict(faults), str(printed)] if faults.keys() <= FAULTS.keys():
            details = {kind: str(detail)[:MAX_PRINTED] for kind, detail in faults.items()}
            return orders, conversion, details, printed[:MAX_PRINTED]
    raise forged()
