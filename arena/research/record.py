"""What is kept of an episode, in a private folder that no tool can name.

episode.json   the record
tasks/TASK/    the task: in a league, only its public part
workspace/     the agent's files
calls.jsonl    each call of a tool
"""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from arena.core.home import private_folder
from arena.core.models import Json, Model, unknown
from arena.core.times import Instant
from arena.league.protocol.events import check_name
from arena.ledger import files
from arena.research import clock
from arena.research.clock import Span
from arena.tracks.book.rules import BookRules

RECORD, TASKS, WORKSPACE, CALLS = "episode.json", "tasks", "workspace", "calls.jsonl"


class Seat(Model):
    """Where an episode's strategy is committed."""

    league: Path
    window: str
    name: str
    deadline: Instant | None


class Outage(Model):
    start: Instant
    end: Instant
    reason: str


class Record(Model):
    task: str
    rules: BookRules
    seat: Seat | None = None
    spans: tuple[Span, ...] = ()
    outages: tuple[Outage, ...] = ()
    strategy: str | None = None  # its source, once it is submitted
    result: Json | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / RECORD).is_file():
            if known := sorted(path.parent.name for path in folder.parent.glob(f"[!.]*/{RECORD}")):
                raise ValueError(unknown("episode", folder.name, known))
            raise ValueError(f"{folder.parent} has no episode: make one by `arena research start`")
        return cls.model_validate_json((folder / RECORD).read_bytes())

    def write(self, folder: Path) -> None:
        files.write_file(folder / RECORD, self.model_dump_json().encode(), 0o600, draft=".draft")

    @property
    def budget_seconds(self) -> float:
        hours = self.rules.task_hours.get(self.task, self.rules.research_hours)
        return 3600 * min(hours, 1e6)  # more is no limit either, and may overflow

    @property
    def excused_seconds(self) -> float:
        outages = [(each.start.timestamp(), each.end.timestamp()) for each in self.outages]
        return clock.overlap(self.spans, outages)

    @property
    def used_seconds(self) -> float:
        return min(self.budget_seconds, clock.length(self.spans) - self.excused_seconds)

    @property
    def seconds_left(self) -> float:
        return self.budget_seconds - self.used_seconds

    @property
    def stage(self) -> str:
        if self.strategy is not None:
            return "submitted"
        return "open" if self.seconds_left > 0 else "out of time"

    def times(self) -> Json:
        deadline = self.seat and self.seat.deadline
        return {
            "time_left": clock.show(self.seconds_left),
            "seconds_left": round(self.seconds_left, 1),
            "budget_seconds": self.budget_seconds,
            "used_seconds": round(self.used_seconds, 1),
            "excused_seconds": round(self.excused_seconds, 1),
            **({"window_closes": deadline.isoformat()} if deadline else {}),
        }


def folder_of(name: str) -> Path:
    return private_folder("episodes") / check_name(name)


def amend(folder: Path, changes: Callable[[Record], Json]) -> Record:
    """Change some fields of a record. The host's commands do so beside a running server."""
    with files.lock(folder):
        record = Record.read(folder)
        if changed := changes(record):
            record = record.model_copy(update=changed)
            record.write(folder)
        return record


def confirm_outage(folder: Path, start: datetime, end: datetime, reason: str) -> Record:
    """Give back the active time between two instants. Only the host can: it is not a tool."""
    if not start < end <= datetime.now(UTC):
        raise ValueError("an outage must end after it starts, and be over: check the times (UTC)")
    if not clock.overlap(Record.read(folder).spans, [(start.timestamp(), end.timestamp())]):
        raise ValueError(
            f"episode {folder.name} was not being served then, so that time was never counted: "
            "check the times (UTC)"
        )
    outage = Outage(start=start, end=end, reason=reason)
    return amend(folder, lambda record: {"outages": (*record.outages, outage)})
