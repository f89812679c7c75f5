"""Run agents again. A replay shows that scores follow from decisions; this, whose those were."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa

from arena.agents import packages
from arena.contest.track import Conditions, Run
from arena.entries import Entry
from arena.league.protocol import events as ev
from arena.league.protocol.disclosure import public_run
from arena.league.protocol.order import opens
from arena.league.protocol.requests import Envelope
from arena.league.protocol.state import State
from arena.league.protocol.window import Window
from arena.league.readers.reader import LeagueReader
from arena.verify.report import Report

MODELS = "That language models gave their recorded answers is the host's word."
FindCopy = Callable[[ev.EntryCommitted], Envelope | None]


@dataclass(frozen=True)
class Rerun:
    league: LeagueReader
    report: Report
    wanted: bool  # without it, no code from a league or an entrant is ever run
    own_copy: FindCopy | None
    _prepared: set[str] = field(default_factory=set)  # windows whose packages work here

    def published(self, state: State, window: Window, name: str) -> Entry | None:
        """Return an entry's code if it is public, checked against its commitment."""
        revealed = window.reveals[name].event
        if not (revealed.code and revealed.salt):
            return None
        entry = Entry.from_zip(self.league.log.checked_blob(revealed.code))
        if not opens(state, window.playing[name].event, entry, revealed.salt):
            raise ValueError(f"the published code of {name} does not match its commitment")
        return entry

    def check(
        self,
        state: State,
        window: Window,
        recorded: ev.TrajectoryRecorded,
        trajectory: pa.Table | None,
        logged_entry: Entry | None,
        material: Any,
    ) -> None:
        """Raise ValueError if the agent, run again, does not do what was recorded."""
        track, name = window.track, recorded.name
        claimed = public_run(window, name, Run(trajectory, recorded.failure), material)

        def run(entry: Entry) -> Run:
            again = track.run(name, entry, material, Conditions())
            return public_run(window, name, again, material)

        if logged_entry and logged_entry.kind in ("builtin", "live"):
            self.require_same(window, name, claimed, run(logged_entry))
        elif logged_entry or not track.runs_code or _is_model(window, name):
            self.report.unchecked.append(MODELS)
        elif entry := self.code(state, window, name):
            self.judge(window, recorded, claimed, run(entry), partial(run, entry))
        else:
            self.report.unchecked.append(not_rerun(window, name, self.wanted))

    def require_same(self, window: Window, name: str, claimed: Run, again: Run) -> None:
        """For a built-in or live entry, whose rerun has no excuse to differ."""
        if found := difference(window, claimed, again):
            raise ValueError(f"{name} does not decide as recorded: {found}")
        self.report.rerun += 1

    def judge(
        self,
        window: Window,
        recorded: ev.TrajectoryRecorded,
        claimed: Run,
        again: Run,
        once_more: Callable[[], Run],
    ) -> None:
        name = recorded.name
        if found := difference(window, claimed, again):
            excuse = _excuse(window, recorded, again, once_more())
            if excuse is None:
                raise ValueError(
                    f"the record of {name} is forged: two reruns agree with each other, "
                    f"and not with it ({found})"
                )
            self.report.unchecked.append(f"{name} in window {window.name} {excuse} ({found}).")
        else:
            self.report.rerun += 1

    def code(self, state: State, window: Window, name: str) -> Entry | None:
        if not self.wanted:
            return None
        entry = self._own_or_published(state, window, name)
        if entry and window.rules.pins and window.name not in self._prepared:
            packages.prepare(window.rules.packages, window.track_rules.limits)
            self._prepared.add(window.name)
        return entry

    def _own_or_published(self, state: State, window: Window, name: str) -> Entry | None:
        committed = window.playing[name].event
        if envelope := self.own_copy and self.own_copy(committed):
            entry = envelope.entry()
            if opens(state, committed, entry, envelope.salt):
                return entry
        return self.published(state, window, name)


def _is_model(window: Window, name: str) -> bool:
    return name in window.entries and window.entries[name].event.kind == "llm"


def difference(window: Window, claimed: Run, again: Run) -> str | None:
    if claimed.trajectory is not None and again.trajectory is not None:
        return window.track.first_difference(claimed.trajectory, again.trajectory)
    if claimed.failure == again.failure:
        return None
    return f"recorded as {claimed.failure or 'complete'}, and now {again.failure or 'complete'}"


def _excuse(window: Window, recorded: ev.TrajectoryRecorded, first: Run, second: Run) -> str | None:
    """Say why reruns that differ from the record prove nothing against the host."""
    if difference(window, first, second):
        return "is not deterministic, so no rerun can confirm it"
    if recorded.failure == "not_run":
        return "was given up by the host, and can be run here"
    if "timed_out" in (recorded.failure, first.failure):
        return "is disputed: the time limit was met on one machine and not on the other"
    if "out_of_memory" in (recorded.failure, first.failure):
        return "is disputed: it ran out of memory on one machine and not on the other"
    if recorded.trusted and first.failure:
        return "ran outside the sandbox, and fails inside it"
    return None


def not_rerun(window: Window, name: str, wanted: bool) -> str:
    if not wanted and name in window.reveals and window.reveals[name].event.code:
        return "Published code was not run again: add --rerun, without --resume."
    return (
        "Private entries' decisions are the host's word: "
        "an entrant can check their own code with --rerun."
    )
