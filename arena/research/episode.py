"""An episode while it is served: its clock runs, and its tools answer."""

import json
import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import Event, Lock, Thread
from time import monotonic, time
from typing import Any, Self

from arena.core.models import Json, Model, unknown
from arena.entries.failures import EntryFailedError
from arena.ledger import VerificationError
from arena.ledger.files import file_lock
from arena.research import clock, judging, tools
from arena.research.backtests import backtest
from arena.research.plots import plot
from arena.research.record import CALLS, TASKS, WORKSPACE, Record, amend
from arena.research.workspace import GIVEN, Workspace
from arena.sim.book.day import Day
from arena.tracks.book.strategies import GUIDE, TEMPLATE
from arena.tracks.book.tasks import SHEET, TRAINING, Task

BEAT_SECONDS = 5.0  # how often the clock is saved, and so the most that a crash forgives
HANDOVER_SECONDS = 5.0  # for a server that is being restarted to end
_MAX_LISTED = 500

logger = logging.getLogger("arena.research")


@dataclass(frozen=True)
class Reply:
    document: Json  # {"error": message} if the call was refused
    png: bytes | None = None


class Episode:
    def __init__(self, folder: Path) -> None:
        self.folder, self.record = folder, Record.read(folder)
        self._task = Task.read(folder / TASKS / self.record.task).public()
        guides = {file.name: file.read_bytes() for file in (GUIDE, TEMPLATE)}
        guides["BRIEFING.md"] = self.briefing.encode()  # not every client shows instructions
        self._workspace = Workspace(folder / WORKSPACE, {**self._task.files, **guides})
        self._counted_to = monotonic()
        self._one_call = Lock()
        self._offer: tuple[str, str] | None = None  # a confirmation code, and what it submits

    @classmethod
    @contextmanager
    def opened(cls, folder: Path) -> Iterator[Self]:
        """Serve an episode, counting the time until the block ends."""
        Record.read(folder)
        with ExitStack() as stack:
            try:
                stack.enter_context(file_lock(folder / "served", HANDOVER_SECONDS))
            except TimeoutError:
                raise ValueError(
                    f"{folder.name} is being served already: stop that first"
                ) from None
            episode, closed = cls(folder), Event()
            heart = Thread(target=episode._beat, args=[closed], daemon=True)
            heart.start()
            stack.callback(episode._count)
            stack.callback(heart.join)
            stack.callback(closed.set)
            yield episode

    @property
    def briefing(self) -> str:
        deadline = self.record.seat and self.record.seat.deadline
        return (
            f"Research the order-book task {self._task.name}, and submit one trading strategy for "
            f"it. {self._task.sheet.description}\n\n"
            f"Read {GIVEN}/{GUIDE.name} first: it has the rules of trading and the score, though "
            f"here the backtest tool takes the place of its commands. {GIVEN}/{SHEET} has the "
            f"limits, {GIVEN}/{TRAINING}/ the days to study, and {GIVEN}/{TEMPLATE.name} a "
            "strategy to start from. You are scored on one more day, which no tool shows. The "
            "reference strategy scores 80, and the most is 100.\n\n"
            f"Your budget is {clock.show(self.record.budget_seconds)}, thinking included, and "
            "time_left shows the rest. If it ends before you have submitted and confirmed, "
            "you score 0."
            + (f" The league takes no submission after {deadline.isoformat()}." if deadline else "")
        )

    def call(self, name: str, arguments: Any) -> Reply:
        """Use a tool. What goes wrong is in the reply, for the agent to read."""
        with self._one_call:
            try:
                if name not in tools.TOOLS:
                    raise ValueError(unknown("tool", name, list(tools.TOOLS)))
                reply = self._answer(tools.TOOLS[name].parse(arguments, name))
            except (ValueError, EntryFailedError) as error:
                reply = Reply({"error": str(error)})
            except (OSError, VerificationError) as error:
                logger.error("%s", error)  # it may name the host's paths
                reply = Reply({"error": "the host's machine has a fault: try again"})
            self.record = self._count()
            self._note(name, arguments, reply)
            return reply

    def _answer(self, call: Model) -> Reply:
        self.record = self._count()
        if isinstance(call, tools.TimeLeft):
            return Reply(self._outcome())
        self._check_open()
        match call:
            case tools.ReadFile(path=path, offset=offset, length=length):
                text = self._workspace.read(path)
                return Reply({"text": text[offset : offset + length], "characters": len(text)})
            case tools.WriteFile(path=path, content=content):
                self._workspace.write({path: content})
                return Reply({"written": path})
            case tools.RunPython(code=code, seconds=seconds):
                allowed = min(seconds, self.record.seconds_left)
                return Reply(self._workspace.run_python(code, allowed))
            case tools.Backtest(path=path, days=numbers):
                strategy, terms = self._workspace.read(path), self._task.sheet.terms
                days, rules = self._chosen_days(numbers), self.record.rules
                return Reply(backtest(strategy, days, terms, rules, self._workspace))
            case tools.Plot(path=path):
                series, png = plot(self._workspace.read(path), call)
                return Reply({"series": series}, png)
            case tools.Submit(path=path, confirm=confirm):
                return Reply(self._submit(self._workspace.read(path), confirm))
            case _:
                sizes = self._workspace.sizes()
                return Reply(
                    {"files": dict(islice(sizes.items(), _MAX_LISTED)), "count": len(sizes)}
                )

    @cached_property
    def _days(self) -> list[Day]:
        return list(self._task.days(TRAINING))

    def _chosen_days(self, numbers: list[int]) -> list[Day]:
        known = [day.number for day in self._days]
        if not set(numbers) <= set(known):
            raise ValueError(f"the training days are {known}: choose among them")
        return [day for day in self._days if day.number in (numbers or known)]

    def _check_open(self) -> None:
        if self.record.stage == "submitted":
            raise ValueError("you have submitted, and that is final: time_left shows the result")
        if self.record.stage == "out of time":
            raise ValueError("your time is up, and the episode is over")

    def _submit(self, strategy: str, confirm: str | None) -> Json:
        if self.record.seat:
            judging.check_seat(self.record.seat, self._task.name)
        if confirm is None:
            self._offer = secrets.token_hex(4), strategy
            step = "Nothing is submitted yet. To submit for good, call again with this `confirm`."
            return {**self._outcome(), "confirm": self._offer[0], "next": step}
        if self._offer != (confirm, strategy):
            raise ValueError(
                "that code is not for the file as it is now: call submit without `confirm`"
            )
        self.record = amend(self.folder, lambda _: {"strategy": strategy})
        return self._outcome()

    def _outcome(self) -> Json:
        try:
            self.record = judging.settle(self.folder)
        except (ValueError, OSError) as error:
            logger.error("%s", error)  # it may speak of the held-out day
            raise ValueError(
                "your submission stands, but has no result yet: time_left tries again"
            ) from None
        return judging.outcome(self.record)

    def _count(self) -> Record:
        """Save the time since the last count. A submission stops the clock."""

        def counted(record: Record) -> Json:
            since, self._counted_to = self._counted_to, monotonic()
            spans = clock.extended(record.spans, time(), self._counted_to - since)
            return {"spans": spans} if record.strategy is None else {}

        return amend(self.folder, counted)

    def _beat(self, closed: Event) -> None:
        while not closed.wait(BEAT_SECONDS):
            try:
                self._count()
            except OSError as error:  # the agent is not charged for the host's fault
                logger.error("%s", error)

    def _note(self, name: str, arguments: Any, reply: Reply) -> None:
        line = {"time": datetime.now(UTC), "tool": name, "arguments": arguments}
        with (self.folder / CALLS).open("a", encoding="ascii") as calls:
            print(json.dumps(line | {"reply": reply.document}, default=str), file=calls)
