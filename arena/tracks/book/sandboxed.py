"""Play a day with the strategy in the sandbox, where it is sent no tick before its time."""

import json
import pickle
from array import array
from pathlib import Path
from typing import Any

from arena.agents import guests
from arena.agents.sandbox import Child, launch
from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.sim.book import datamodel, desk
from arena.sim.book.day import Day
from arena.sim.book.desk import FAULTS, INVALID, MAX_PRINTED, Brief, Reply
from arena.sim.book.session import MAIN, Session, TooManyOrdersError, brief, play
from arena.sim.book.terms import Match, Terms
from arena.tracks.book import guest
from arena.tracks.book.rules import BookRules

_FOLDER = "strategy"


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
    files = {f"{_FOLDER}/{name}": content for name, content in entry.files.items()}
    told = brief(day, terms, match)
    files |= guests.guest_files(guest, desk, datamodel)
    with launch(guests.COMMAND, files, rules.limits, trusted) as child:
        guests.await_start(child, rules.limits.startup_seconds)
        child.send(pickle.dumps((_FOLDER, main, tuple(told))))
        if (refusal := child.receive(rules.limits.startup_seconds)) != b"null":
            raise EntryFailedError("crashed", str(_decoded(refusal))[: 2 * MAX_PRINTED])
        child.note_started()
        try:
            return play(
                lambda *question: _ask(child, question, told),
                day,
                terms,
                match,
                call_seconds=rules.call_seconds,
                keep_printed=keep_printed,
                clock=lambda: child.seconds_used,
            )
        except TooManyOrdersError as error:
            raise EntryFailedError("too_much_output", str(error)) from None


def play_file_sandboxed(
    strategy: Path, day: Day, terms: Terms, match: Match, *, keep_printed: bool = False
) -> Session:
    """Like `session.play_file`, under a league's default limits."""
    entry = Entry.load(strategy)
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
        raise ValueError(f"{strategy} failed on {day.name}: {error}") from None


def _ask(child: Child, question: tuple[Any, ...], told: Brief) -> Reply:
    """Return a tick's reply. The strategy shares the desk's process, so none of it is believed."""
    child.send(pickle.dumps(question))
    notes, _, packed = child.receive().partition(b"\n")
    if len(packed) % 24 != 8:
        raise _forged()
    orders = array("q", packed).tolist()
    if min(orders) == -(1 << 63):  # It has no absolute value.
        raise _forged()
    conversion = orders.pop()
    if orders and not (
        INVALID <= min(orders[::3]) <= max(orders[::3]) < len(told.products)
        and (min(orders[1::3]) >= 0 or not told.strict)
    ):
        raise _forged()
    if not notes:
        return orders, conversion, {}, ""
    match _decoded(notes):
        case [dict(faults), str(printed)] if faults.keys() <= FAULTS.keys():
            details = {kind: str(detail)[:MAX_PRINTED] for kind, detail in faults.items()}
            return orders, conversion, details, printed[:MAX_PRINTED]
    raise _forged()


def _decoded(frame: bytes) -> Any:
    try:
        return json.loads(frame.decode())
    except (ValueError, RecursionError):
        raise _forged() from None


def _forged() -> EntryFailedError:
    return EntryFailedError("invalid_decision", "it wrote to the host itself, instead of returning")
