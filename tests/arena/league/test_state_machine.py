"""Any order of commands leaves a league that verifies, and that agrees with a simple model."""

import tempfile
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from arena.contest.workers import Workers
from arena.league.client.entrant import reveal
from arena.league.host.advance import Orders, advance
from arena.league.host.host import Host
from arena.league.host.intake import FolderClient
from arena.league.host.windows import cancel_window, open_window, retire_window
from arena.league.protocol.rules import Rules
from arena.league.readers.boards import board
from arena.league.readers.reader import LeagueReader
from arena.verify import verify_league
from tests.leagues import code, enter, new_league

NAMES = st.sampled_from(["ada", "bob", "zero"])
WINDOWS = st.integers(0, 2)


@dataclass
class Expected:
    deadline: datetime | None
    withheld: bool
    handed_in: dict[str, bool] = field(default_factory=dict)
    trials: int | None = None  # once it is scored
    over: bool = False  # cancelled or retired


class Lifecycle(RuleBasedStateMachine):
    clock = None

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.host = new_league(Path(self.scratch.name), track="toy")
        self.windows, self.trials = {}, 0

    def pick(self, index):
        return list(self.windows.items())[-1 - index % len(self.windows)]

    def due(self, window):
        return window.deadline is None or self.clock.now >= window.deadline

    def attempt(self, allowed, command):
        size = self.host.log.size
        if allowed:
            command()
        else:
            with pytest.raises(ValueError):
                command()
            assert self.host.log.size == size
        return allowed

    @rule(timed=st.booleans(), withheld=st.booleans(), open_code=st.booleans())
    def open(self, timed, withheld, open_code):
        flat = {"reveal": "retire" if withheld else "score", "open_code": open_code}
        rules = Rules.from_flat({"track": "toy", "reveal_within": "0s", **flat}, "")
        deadline = self.clock.after(hours=1) if timed else None
        name = open_window(self.host, "dice", deadline=deadline, rules=rules).window.name
        self.windows[name] = Expected(deadline, withheld)

    @precondition(lambda self: self.windows)
    @rule(
        index=WINDOWS,
        name=NAMES,
        entry=st.sampled_from(["builtin:7", code("90"), code("nonsense")]),
        keep=st.booleans(),
    )
    def commit(self, index, name, entry, keep):
        title, window = self.pick(index)
        late = window.deadline and self.due(window)
        allowed = window.trials is None and not (window.over or late)
        if self.attempt(
            allowed, lambda: enter(self.host, name, entry, window=title, digest_only=keep)
        ):
            window.handed_in[name] = not keep
            self.trials += 1

    @precondition(lambda self: self.windows)
    @rule(index=WINDOWS, name=NAMES)
    def reveal(self, index, name):
        title, window = self.pick(index)
        if not (
            window.over or window.handed_in.get(name) or (window.deadline and self.due(window))
        ):
            allowed = name in window.handed_in and window.trials is None
            if self.attempt(allowed, lambda: reveal(FolderClient(self.host), name, window=title)):
                window.handed_in[name] = True

    @rule()
    def wait(self):
        self.clock.wait(minutes=40)

    @rule(restart=st.booleans())
    def advance(self, restart):
        self.host = Host(self.host.folder) if restart else self.host
        waiting = {name: w for name, w in self.windows.items() if w.trials is None and not w.over}
        due = [name for name, window in waiting.items() if self.due(window)]
        assert advance(self.host, Orders(workers=Workers(jobs=1))) == due
        for name in due:
            self.windows[name].trials = self.trials

    @precondition(lambda self: self.windows)
    @rule(index=WINDOWS)
    def retire(self, index):
        title, window = self.pick(index)
        allowed = window.withheld and window.trials is not None and not window.over
        if self.attempt(allowed, lambda: retire_window(self.host, title)):
            window.over, window.withheld = True, False

    @precondition(lambda self: len(self.windows) > 1)
    @rule(index=WINDOWS)
    def cancel(self, index):
        title, window = self.pick(index)
        window.over |= self.attempt(not window.over, lambda: cancel_window(self.host, title, "Why"))

    @invariant()
    def every_commitment_is_counted(self):
        assert self.host.refresh().trials == self.trials

    def teardown(self):
        stranger = LeagueReader(self.host.folder)
        for name, window in self.windows.items():
            if window.trials is not None:
                rows = [row for row in board(stranger, name).rows if row["role"] == "entrant"]
                assert {row["name"] for row in rows} == set(window.handed_in)
                assert window.withheld or all(row["trials"] == window.trials for row in rows)
                assert not any(
                    row["eligible"] and not window.handed_in[row["name"]] for row in rows
                )
        assert verify_league(self.host.folder).error is None
        self.scratch.cleanup()


def test_any_order_of_commands(toy_track, clock, monkeypatch):
    monkeypatch.setattr(Lifecycle, "clock", clock)
    run_state_machine_as_test(Lifecycle, settings=settings(max_examples=20, stateful_step_count=25))
