"""Make an episode: on its own, or for a league's open window."""

import secrets
from collections.abc import Sequence
from pathlib import Path

from arena.agents.sandbox import find_sandbox
from arena.contest.track import Setting
from arena.core.home import own_key
from arena.core.models import unknown
from arena.league.host.host import Host
from arena.league.protocol.commitments import public_key
from arena.league.protocol.events import check_name
from arena.league.protocol.rules import Rules
from arena.ledger.files import new_folder
from arena.research.exporting import public_tasks
from arena.research.judging import check_seat
from arena.research.record import TASKS, WORKSPACE, Record, Seat
from arena.tracks.book.catalog import find_tasks, is_generated
from arena.tracks.book.importing import check_held_out
from arena.tracks.book.rules import BookRules
from arena.tracks.book.tasks import Task, to_table
from arena.tracks.book.track import TRACK


def rules_alone(rules: str | None, hours: float | None, ticks: int | None) -> BookRules:
    """Return those in a league's file, or the defaults, with any other budget or day."""
    base = Rules.read(rules) if rules else Rules(track="book")
    if base.track != "book":
        raise ValueError(f'{rules} is for the {base.track} track: write track = "book" in it')
    values = dict(base.track_rules)
    if hours is not None:
        values |= {"research_hours": hours, "task_hours": {}}
    if ticks is not None:
        values |= {"ticks": ticks}
    return BookRules.parse(values, "refused")


def start_alone(folder: Path, source: str, rules: BookRules, seed: str | None = None) -> Record:
    """Start on a generated task or a task's folder. The seed is not kept."""
    _check_new(folder)
    secret = secrets.token_bytes() if seed is None else seed.encode()
    task = _one_of(find_tasks(source, secret, rules), None)
    if not is_generated(source):  # what cannot be scored is refused now, and not hours later
        check_held_out([task])
        TRACK.prepare(Setting(to_table([task]), rules, b""))
    return _create(folder, task, Record(task=task.name, rules=rules))


def start_in_league(
    folder: Path,
    league: Path,
    task: str | None = None,
    *,
    window: str | None = None,
    name: str | None = None,
) -> Record:
    """Start on the published training days of a window. `name` is the entry's, on the board."""
    _check_new(folder)
    host, name = Host(league), check_name(name or folder.name)
    chosen = host.state.choose(window, lambda each: each.takes_entries(host.now()), "is open")
    public = _one_of(public_tasks(league, chosen.name), task).public()
    ours = name, public_key(own_key("entrant"))
    if host.state.owners.get(name.lower(), ours) != ours:
        raise ValueError(f"the name {name} is taken in {league}: choose another with --name")
    deadline = chosen.terms.deadline
    seat = Seat(league=league.resolve(), window=chosen.name, name=name, deadline=deadline)
    check_seat(seat, public.name)
    rules = chosen.track_rules
    return _create(folder, public, Record(task=public.name, rules=rules, seat=seat))


def _check_new(folder: Path) -> None:
    find_sandbox()
    if folder.exists():
        raise ValueError(f"there is already an episode {folder.name}: choose another name")


def _one_of(tasks: Sequence[Task], name: str | None) -> Task:
    named = {task.name: task for task in tasks}
    if name is None and len(named) > 1:
        raise ValueError(f"an episode has one task: choose from {', '.join(named)} with --task")
    if name is not None and name not in named:
        raise ValueError(unknown("task", name, list(named)))
    return named[name] if name else tasks[0]


def _create(folder: Path, task: Task, record: Record) -> Record:
    """Make the folder, whole or not at all."""
    with new_folder(folder) as draft:
        (draft / WORKSPACE).mkdir()
        task.write(draft / TASKS / task.name)
        record.write(draft)
    return record
