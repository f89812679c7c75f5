"""Strike every command at each of its file operations: kill it, fill the disk, or fail a sync.

python -m tests.arena.league.crashes FOLDER [STRIDE]

With a stride, only every so many operations are struck. It prints how many strikes each took.
"""

import itertools
import json
import os
import shutil
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest

from arena import tracks
from arena.contest.workers import Workers
from arena.league.client.entrant import commit, post, reveal
from arena.league.host.advance import Orders, advance, correct
from arena.league.host.host import Host
from arena.league.host.intake import FolderClient
from arena.league.host.invitations import invite
from arena.league.host.keys import back_up, restore, rotate
from arena.league.host.windows import cancel_window, open_window, retire_window
from arena.ledger import Reader
from arena.server.commit_queue import CommitQueue
from arena.site import publish
from arena.verify import verify_league
from tests.leagues import MONDAY, TOY_TRACK, Clock, code, enter, new_league, write_prices
from tests.ledger.stress import DONE, UNTOUCHED, fork, suffer, wait

RULES = {"track": "toy", "reveal": "retire", "open_code": True, "forward": {"bars": 2}}


def orders(root, file):
    return Orders("w1", str(root / file), workers=Workers(jobs=1))


def correct_or_resume(host, root):
    if host.state.windows["w1"].running:
        return advance(host, Orders(workers=Workers(jobs=1)))
    return correct(host, orders(root, "right.csv"), "Why")


def invite_and_join(host, _):
    """An invitation that was handed out admits a key, through the server's own writer."""
    (token,), client, commit_queue = (
        invite(host),
        FolderClient(host),
        CommitQueue(Host(host.folder)),
    )
    client.submit = lambda request: commit_queue.submit(request, token).result()
    commit(client, "builtin:1", "ada")


def back_up_and_restore(host, root):
    back_up(host, root / "backup")
    os.environ["ARENA_HOME"] = str(root / "new-home")
    assert restore(host.folder, root / "backup") == []


# Each with the kind of event that it must end on. One that logs none is always repeated.
COMMANDS = {
    "init": (None, "league_created"),
    "open": (lambda h, _: open_window(h, deadline=MONDAY - timedelta(hours=1)), "window_opened"),
    "invite": (invite_and_join, "entry_committed"),
    "commit": (lambda h, _: enter(h, "ada", code("7"), digest_only=True), "entry_committed"),
    "commit live": (lambda h, _: enter(h, "bob", "live:"), "entry_committed"),
    "post": (lambda h, _: post(FolderClient(h), "bob", {"A": 1}), "decision_posted"),
    "key rotate": (lambda h, _: rotate(h), "key_rotated"),
    "key backup": (back_up_and_restore, None),
    "publish": (lambda h, _: publish(h.folder), None),
    "reveal": (lambda h, _: reveal(FolderClient(h), "ada"), "entry_revealed"),
    "advance": (lambda h, root: advance(h, orders(root, "wrong.csv")), "board_published"),
    "correct": (correct_or_resume, "board_published"),
    "retire": (lambda h, _: retire_window(h), "window_retired"),
    "open another": (lambda h, _: open_window(h, "dice"), "window_opened"),
    "cancel": (lambda h, _: cancel_window(h, "w2", "Why"), "window_cancelled"),
}


def events_of(root):
    exists = any(root.glob("league/ledger/*.parquet"))
    return list(Reader(root / "league").events()) if exists else []


def perform(name, root):
    os.environ["ARENA_HOME"] = str(root / "home")
    if name == "init":
        new_league(root / "league", **RULES)
    else:
        COMMANDS[name][0](Host(root / "league"), root)


def survives(name, root, before, outcome):
    """What was there still is, the league verifies, and repeating the command finishes it."""

    def landed():
        events = events_of(root)
        assert events[: len(before)] == before
        assert not events or verify_league(root / "league").error is None
        kinds = [event.type for event in events[len(before) :]]
        # Standings follow in an append of their own, which the next advance makes up for.
        return [kind for kind in kinds if kind != "standings_published"][-1:] == [COMMANDS[name][1]]

    os.environ["ARENA_HOME"] = str(root / "home")
    silent = COMMANDS[name][1] is None
    if not landed():
        assert silent or outcome != DONE
        perform(name, root)
        assert landed() or silent
    if name == "key rotate":
        rotate(Host(root / "league"))  # The key that the log names is the one that was kept.
    if name == "publish":
        assert {path.name for path in (root / "league").iterdir()} == {"ledger", "site"}


def main(folder, stride=1):
    tracks.__path__.append(str(TOY_TRACK))
    clock, good, trial = Clock(pytest.MonkeyPatch()), folder / "good", folder / "trial"
    good.mkdir(parents=True)
    write_prices(good / "wrong.csv")
    write_prices(good / "right.csv", seed=1)
    report, strikes = os.open(os.devnull, os.O_WRONLY), dict.fromkeys(COMMANDS, 0)
    for number, name in enumerate(COMMANDS):
        if name == "reveal":
            clock.wait(days=9)
        before = events_of(good)
        steps = itertools.count(number % stride, stride)
        for step, fault in ((step, fault) for step in steps for fault in ("kill", "error")):
            shutil.rmtree(trial, ignore_errors=True)
            shutil.copytree(good, trial)
            outcome = wait(fork(suffer, partial(perform, name), trial, step, fault, report))
            if outcome == UNTOUCHED:
                break
            assert outcome != 1, (name, step, fault)  # 1: anything but an OSError
            survives(name, trial, before, outcome)
            strikes[name] += 1
        perform(name, good)
    print(json.dumps(strikes))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
