"""What becomes of a submission: a score on the held-out day, or a commitment to a league."""

from pathlib import Path

from arena.api.league import League
from arena.core.models import Json
from arena.entries import Entry
from arena.league.client import entrant
from arena.league.readers import boards
from arena.league.readers.reader import LeagueReader
from arena.ledger.files import lock
from arena.research.record import TASKS, WORKSPACE, Record, Seat, amend
from arena.tracks.book.contest import evaluate
from arena.tracks.book.tasks import Task

_AGENT = "agent"
# Never its log or error text, in which a strategy could spell out the held-out day.
_SHOWN = ("score", "gap", "gap_low", "gap_high", "failures")


def entry_for(task: str, strategy: str) -> Entry:
    """Return an entry that plays this task and no other."""
    return Entry("code", "", {f"{task}.py": strategy.encode()})


def check_seat(seat: Seat, task: str) -> Entry:
    """Return what already stands under the seat's name, to which this task can still be added."""
    league = LeagueReader(seat.league)
    if not league.state.window(seat.window).takes_entries(league.now()):
        raise ValueError(f"window {seat.window} takes no more entries: the host must open another")
    standing = _standing(seat)
    if standing.kind != "code" or standing.spec or f"{task}.py" in standing.files:
        raise ValueError(
            f"{seat.name} has already handed in a strategy for {task}, and that is final: "
            "another try needs an episode with another --name"
        )
    return standing


def settle(folder: Path) -> Record:
    """Score or commit what was submitted, unless that is done. It is safe to repeat."""
    record = Record.read(folder)
    if record.strategy is None or record.result is not None:
        return record
    entry = entry_for(record.task, record.strategy)
    if record.seat:
        with lock(folder.parent):  # other episodes may be adding to the same entry
            result = _commit(record.seat, record.task, entry)
    else:
        board = evaluate({_AGENT: entry}, [Task.read(folder / TASKS / record.task)], record.rules)
        (row,) = (row for row in board.rows if row["name"] == _AGENT)
        result = {key: row[key] for key in _SHOWN}
    return amend(folder, lambda latest: {"result": latest.result or result})


def outcome(record: Record) -> Json:
    """Return all that the agent is told of how its episode stands."""
    score = 0.0 if record.stage == "out of time" else None
    return {"stage": record.stage, "score": score, **(record.result or {}), **record.times()}


def report(folder: Path) -> Json:
    """Return how an episode stands, for its host. Finish a submission that a crash cut short."""
    try:
        record = settle(folder)
        found = _from_board(record.seat, record.task) if record.seat and record.result else {}
    except ValueError as error:
        record, found = Record.read(folder), {"problem": str(error)}
    return {
        "episode": folder.name,
        "task": record.task,
        **outcome(record),
        **found,
        "seat": record.seat,
        "outages": record.outages,
        "workspace": folder / WORKSPACE,
    }


def _standing(seat: Seat) -> Entry:
    committed = LeagueReader(seat.league).state.window(seat.window).entries.get(seat.name)
    envelope = entrant.own_copy(committed.event) if committed else None
    return envelope.entry() if envelope else Entry("code")


def _commit(seat: Seat, task: str, entry: Entry) -> Json:
    """Episodes with one name build one entry, a task at a time."""
    if not entry.files.items() <= _standing(seat).files.items():
        whole = Entry("code", "", {**check_seat(seat, task).files, **entry.files})
        League(seat.league).commit(whole, seat.name, window=seat.window, journal=False)
    return {"committed_as": seat.name, "window": seat.window}


def _from_board(seat: Seat, task: str) -> Json:
    league = LeagueReader(seat.league)
    rows = boards.board(league, seat.window).rows if league.state.window(seat.window).final else []
    for row in rows:
        if row["name"] == seat.name:
            return {"score": row["tasks"].get(task, 0.0), "failures": row["failures"]}
    return {}
