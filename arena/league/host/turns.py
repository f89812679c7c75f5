"""Asking a season's entries, each once for each bar.

What code or a model answered waits in the vault until it is logged, beside the entry's memory. So
a host that is killed meanwhile asks nobody again.
"""

import json
import os
import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from arena.contest.track import Conditions, Run, Season
from arena.contest.workers import KeptProcesses, Workers
from arena.core import tables
from arena.core.models import Json
from arena.entries.failures import EXPLANATIONS
from arena.league.host import intake
from arena.league.host.host import Batch, Host
from arena.league.protocol import commitments, disclosure, judging
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import spelt
from arena.league.protocol.window import Logged, Window

Committed = Logged[ev.EntryCommitted]
KEPT_LOG_BYTES = 256 << 10


class Turn(NamedTuple):
    run: Run
    trusted: bool = False
    salt: str | None = None


class Runners(ExitStack):
    """Threads that each wait on a sandbox, and the processes that are kept for further bars."""

    def __init__(self, workers: Workers, keep: bool) -> None:
        super().__init__()
        self.kept = self.enter_context(KeptProcesses()) if keep and not workers.scheduler else None
        pool = ThreadPoolExecutor(workers.jobs or os.cpu_count())
        self.callback(pool.shutdown, cancel_futures=True)
        self.workers = replace(workers, pool=pool)


def record_decisions(
    host: Host,
    window: Window,
    season: Season,
    runners: Runners,
    trust: Collection[str],
    give_up: Collection[str],
) -> None:
    """Log what everyone decided for the running round's bar, which none of them is shown."""
    round_ = window.rounds[-1]
    bar, field, accounts = round_.data.event.bar, window.field_in(round_), window.accounts(round_)
    assert bar
    turns, waiting, used = {}, {}, []
    for name, committed in field.items():
        kind, seal = committed.event.kind, round_.seals.get(committed.seq)
        if kind == "live" and name in round_.posts and not round_.posts[name].opened:
            turns[name] = Turn(Run(None, "not_run"))
        if kind not in ("code", "llm"):
            continue
        used.append(key := _turn_name(window, committed, seal.event.bar if seal else bar))
        turn = _kept_turn(host, key)
        if kind == "llm" and not seal and not (turn and turn.run.failure):
            turn = Turn(Run(None, "late", EXPLANATIONS["late"]))
        if turn or name in give_up:
            turns[name] = turn or Turn(Run(None, "not_run"))
        elif seal:
            host.vault.need(key, f"the sealed decision of {name}")
        else:
            waiting[name] = committed
    turns |= _ask(host, window, season, runners, waiting, bar, trust)
    for name, entry in judging.logged_entries(window, round_).items():
        if name not in turns:
            turns[name] = Turn(season.decide(accounts[name], entry, Conditions()))
    with host.writing() as batch:
        _record(host, batch, window, bar, {name: turns[name] for name in sorted(turns)})
    host.vault.drop(used)


def models_due(window: Window, now: datetime) -> dict[str, Committed]:
    """Return the models to ask: once every bar that closes before the next cutoff is signed."""
    session, unsigned = window.next_cutoff(now), window.unsigned
    if not (session and unsigned and window.history) or unsigned.close < session.open:
        return {}
    return {
        name: committed
        for name, committed in window.entries.items()
        if committed.event.kind == "llm" and (session.time, committed.seq) not in window.seals
    }


def ask_models(host: Host, window: Window, season: Season, runners: Runners) -> None:
    """Ask the models that are due, and log the salted digest of each answer before the cutoff."""
    now = host.now()
    due, session = models_due(window, now), window.next_cutoff(now)
    if not (due and session):
        return
    bar = session.time
    asked = {name: _kept_turn(host, _turn_name(window, due[name], bar)) for name in due}
    for name, turn in asked.items():
        if turn:
            _seal(host, window, due[name], bar, turn)
    waiting = {name: due[name] for name in due if not asked[name]}
    for name, turn in _ask(host, window, season, runners, waiting, bar, ()):
        _seal(host, window, due[name], bar, turn)


def _seal(host: Host, window: Window, committed: Committed, bar: datetime, turn: Turn) -> None:
    if turn.run.trajectory is None or turn.salt is None:
        return
    digest = commitments.table_commitment(turn.salt, tables.digest(turn.run.trajectory))
    name, seq = committed.event.name, committed.seq
    with host.writing() as batch, suppress(ValueError):  # too late by now, or replaced: it holds
        host.check_clock()
        batch.add(
            ev.DecisionSealed(window=window.name, name=name, commitment=seq, bar=bar, digest=digest)
        )


def _ask(
    host: Host,
    window: Window,
    season: Season,
    runners: Runners,
    entries: Mapping[str, Committed],
    bar: datetime,
    trust: Collection[str],
) -> Iterator[tuple[str, Turn]]:
    scratch = host.vault.folder / "scratch" / window.terms.seed_commitment[:16]
    tasks = {
        name: (
            intake.held_entry(host, committed.event),
            Conditions(
                committed.event.kind == "code" and name in trust,
                scratch / name,
                host.vault.get(_memory_name(window, committed)) or b"",
                runners.kept.place_for(committed.seq) if runners.kept else None,
            ),
        )
        for name, committed in entries.items()
    }
    for name, run in runners.workers.call(season.decide, tasks):
        committed, (entry, conditions) = entries[name], tasks[name]
        salt = secrets.token_hex(32) if entry.kind == "llm" and not run.failure else None
        public = disclosure.remarks_withheld(window, entry.kind, run, None)
        turn = Turn(replace(public, memory=b""), conditions.trusted, salt)
        kept = {_turn_name(window, committed, bar): _packed(turn)}
        host.vault.put(kept | {_memory_name(window, committed): run.memory})
        shutil.rmtree(scratch / name, ignore_errors=True)
        yield name, turn


def _record(
    host: Host, batch: Batch, window: Window, bar: datetime, turns: Mapping[str, Turn]
) -> None:
    accounts = window.accounts(window.rounds[-1])
    made = {accounts[name]: turn.run.trajectory for name, turn in turns.items()}
    table = tables.stacked({name: each for name, each in made.items() if each is not None})
    shared = None if table is None else host.store(batch, window, table)
    for name, (run, trusted, salt) in turns.items():
        if run.log:
            earlier = host.vault.get(key := intake.log_name(window, name)) or b""
            text = f"Before the bar {spelt(bar)}:\n{run.log.rstrip()}\n".encode(errors="replace")
            batch.secrets[key] = (earlier + text)[-KEPT_LOG_BYTES:]
        fields: Json = {"window": window.name, "name": name, "trusted": trusted}
        fields |= {"salt": salt} if salt else {}
        own = None if run.trajectory is None else shared
        batch.add(ev.TrajectoryRecorded(trajectory=own, failure=run.failure, **fields))


def _packed(turn: Turn) -> bytes:
    run = turn.run
    facts = json.dumps([run.failure, run.log, turn.trusted, turn.salt]).encode()
    return facts + b"\n" + (b"" if run.trajectory is None else tables.to_parquet(run.trajectory))


def _kept_turn(host: Host, name: str) -> Turn | None:
    if (kept := host.vault.get(name)) is None:
        return None
    facts, _, table = kept.partition(b"\n")
    failure, log, trusted, salt = json.loads(facts)
    return Turn(Run(tables.from_parquet(table) if table else None, failure, log), trusted, salt)


def _turn_name(window: Window, committed: Committed, bar: datetime) -> str:
    return f"turn/{window.terms.seed_commitment}/{committed.seq}/{spelt(bar)}"


def _memory_name(window: Window, committed: Committed) -> str:
    """A model's goes with its name, or each new commitment would renew the spending cap."""
    owner = f"model/{committed.event.name}" if committed.event.kind == "llm" else committed.seq
    return f"memory/{window.terms.seed_commitment}/{owner}"
