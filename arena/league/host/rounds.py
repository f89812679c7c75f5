"""One round of a window on the host's side: reveal the data, run the entries, sign the scores."""

import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress

import pyarrow as pa

from arena.contest.track import Conditions, Run
from arena.contest.workers import Workers
from arena.core import tables
from arena.core.dataset import Dataset
from arena.core.models import Json
from arena.league.host import intake
from arena.league.host.bars import Delivery, forward_bars
from arena.league.host.host import Batch, Host
from arena.league.host.loading import source_of
from arena.league.protocol import commitments, deliveries, disclosure, forward, judging, labels
from arena.league.protocol import events as ev
from arena.league.protocol.order import publishes_data
from arena.league.protocol.window import Window


def reveal_data(
    host: Host,
    batch: Batch,
    window: Window,
    delivery: Delivery,
    *,
    interim: bool = False,
    gaps: str | None = None,
    correction: str | None = None,
) -> None:
    """Start a round on a delivery, or raise ValueError if the window cannot be scored on it."""
    dataset = delivery.dataset
    terms, table, salt = window.terms, dataset.table, host.salt(window)
    source, evidence = terms.source or source_of(dataset), window.evidence
    if correction is not None and window.final:
        previous = window.final.data.event
        source, evidence, gaps = previous.source, previous.evidence, previous.gaps
        table = deliveries.as_amended(table, window) if window.amendments else table
        table = _same_bars(window, table, host.stored(window, previous.data))
    elif window.is_forward and window.close:
        if not terms.deadline and any(isinstance(e, ev.WindowClosed) for e in batch.events):
            raise ValueError(
                f"window {window.name} is still open, so the data has no bar that starts after "
                "the close: advance without --data to close it, and give later bars once they end"
            )
        table, gaps = forward_bars(delivery, batch.time, interim, gaps)
    else:
        table, state = _committed(window, table, salt), batch.state
        if evidence == "sealed" and source.origin != "generated":
            seen = labels.seen_in(
                state, window.track, window.track_rules, table, host.stored, window.name, state.size
            )
            evidence = "backtest" if seen else "sealed"
    named, public = _named_tables(host, window, dataset, table), publishes_data(window, source)
    if correction is not None and window.final:
        _check_correction(host, window, window.final.data.event, table, named)
        if public and dataset.tables and dataset.origin == "fetched":
            raise ValueError("this window publishes its data, and what was fetched may not be")
    judging.prepare(window, table, named, salt)  # Once logged, a round has to be finished.
    fields: Json = {
        "window": window.name,
        "source": source,
        "evidence": evidence,
        "data": host.store(batch, window, table, public),
        "salt": None if interim or window.withheld else salt,
        "interim": interim,
        "gaps": gaps,
    }
    if named:
        fields["tables"] = {name: host.store(batch, window, named[name], public) for name in named}
    if correction is None:
        batch.add(ev.DataRevealed.parse(fields, "refused"))
    else:
        batch.add(ev.DataCorrected.parse({**fields, "reason": correction.strip()}, "refused"))


def finish_round(host: Host, window: Window, trust: Collection[str], workers: Workers) -> None:
    """Run whoever has not been run, recording each as it ends, and publish the board."""
    round_, host.judged = window.rounds[-1], {}
    revealed = round_.data.event
    salt = None if revealed.interim else host.salt(window)
    named = host.stored_tables(window, revealed)
    material = judging.prepare(window, host.stored(window, revealed.data), named, salt)
    track = window.track
    scratch = (
        host.vault.folder / "scratch" / f"{window.terms.seed_commitment[:16]}-{round_.data.seq}"
    )
    logged = judging.logged_entries(window, round_)
    tasks = {}
    for name in [*window.reveals, *window.house_in(round_)]:
        if name not in round_.trajectories:
            entry = logged.get(name) or intake.held_entry(host, window.entries[name].event)
            (scratch / name).mkdir(parents=True, exist_ok=True)
            memory = entry.kind == "llm" and host.vault.get(_memory_name(window, name))
            trusted = entry.kind == "code" and name in trust
            tasks[name] = entry, Conditions(trusted, scratch / name, memory or b"")
    for name, run in workers.run(track, material, tasks, scratch):
        run = disclosure.public_run(window, name, run, material)
        with host.writing() as batch:
            _record(host, batch, window, name, run, tasks[name][1].trusted)
        del run, batch  # before the next is made
    # Scores come from what was stored, through the same replay that a verifier calls.
    artifacts = {name: logged.event.trajectory for name, logged in round_.trajectories.items()}
    stored = ((name, host.stored(window, kept)) for name, kept in artifacts.items() if kept)
    outcomes = workers.replay(track, material, stored)
    # Scored before the lock is taken, so that commitments to other windows do not wait.
    draft = Batch(host.state, host.now())
    events = judging.judge(window, round_, outcomes, lambda _, t: host.store(draft, window, t))
    with host.writing() as batch:
        batch.blobs, batch.secrets = draft.blobs, draft.secrets
        for event in events:
            batch.add(event)
    if not window.withheld:
        host.judged = {round_.data.seq: outcomes}  # for the standings and the board, which follow
    shutil.rmtree(scratch, ignore_errors=True)


def give_up(host: Host, window: Window, names: Collection[str]) -> None:
    """Record that entries could not be run, so that an endless outage holds up no one else."""
    with host.writing() as batch:
        for name in sorted(set(names) & set(window.unrun)):
            _record(host, batch, window, name, Run(None, "not_run"), trusted=False)


def _memory_name(window: Window, name: str) -> str:
    """A model's answers are kept from board to board, since it may since have learnt what came."""
    return f"answers/{window.terms.seed_commitment}/{name}"


def _record(host: Host, batch: Batch, window: Window, name: str, run: Run, trusted: bool) -> None:
    if run.memory and window.is_forward:
        batch.secrets[_memory_name(window, name)] = run.memory
    if run.log:
        batch.secrets[intake.log_name(window, name)] = run.log.encode(errors="replace")
    trajectory = None if run.trajectory is None else host.store(batch, window, run.trajectory)
    batch.add(
        ev.TrajectoryRecorded(
            window=window.name,
            name=name,
            trajectory=trajectory,
            failure=run.failure,
            trusted=trusted,
        )
    )


def _committed(window: Window, given: pa.Table, salt: str) -> pa.Table:
    """Return what the opening committed to: the used part, or the whole if 0.1.0 opened it."""

    def matches(table: pa.Table) -> bool:
        return (
            commitments.table_commitment(salt, tables.digest(table)) == window.terms.data_commitment
        )

    if matches(given):
        return given
    with suppress(ValueError):
        if matches(used := disclosure.used_data(window, given)):
            return used
    raise ValueError(
        f"that data does not match the commitment of window {window.name}: "
        "leave out --data, and the copy kept at the opening is used"
    )


def _named_tables(
    host: Host, window: Window, dataset: Dataset, data: pa.Table
) -> Mapping[str, pa.Table]:
    """Return the tables that come with the data, and any other that the window has already."""
    given = disclosure.used_tables(window, data, dataset.tables)
    if window.final:
        return {**host.stored_tables(window, window.final.data.event), **given}
    if window.rounds and (lacking := sorted({*window.rounds[-1].data.event.tables} - {*given})):
        raise ValueError(
            f"the last board had {lacking[0]}, so this needs them: give --{lacking[0]}"
        )
    if {*window.terms.table_commitments} - {*given}:
        return {**host.committed(window).tables, **given}
    return given


def _check_correction(
    host: Host,
    window: Window,
    before: ev.DataRevealed,
    data: pa.Table,
    named: Mapping[str, pa.Table],
) -> None:
    same = data.equals(host.stored(window, before.data))
    if same and named == host.stored_tables(window, before):
        raise ValueError("that data is the same as the window's: there is nothing to correct")


def _same_bars(window: Window, corrected: pa.Table, before: pa.Table) -> pa.Table:
    table = forward.restricted(corrected, before)
    if table is None:
        raise ValueError("a correction changes values only: give every bar that the window had")
    if (used := disclosure.used_data(window, table)).num_rows == table.num_rows:
        table = used  # which may have fewer columns
    return table
