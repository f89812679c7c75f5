"""The whole verification: the chain and its signatures, and then each event in turn."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from arena import ledger
from arena.contest.workers import KeptProcesses, Workers
from arena.core.dataset import NO_SUPPLEMENT, Given, Supplement
from arena.league.protocol import events as ev
from arena.league.protocol.rules import ALWAYS_OPEN
from arena.league.protocol.state import State
from arena.league.protocol.window import Logged
from arena.league.readers import mirror
from arena.league.readers.reader import LeagueReader, follow, typed
from arena.ledger import Event, Receipt, VerificationError
from arena.ledger.errors import NewerArenaError, machine_fault
from arena.ledger.events import NO_HASH, own_digest
from arena.verify.attestations import Attestations, Trust, require_quorum
from arena.verify.copies import OwnData
from arena.verify.discretion import on_the_hosts_word
from arena.verify.replay import Replay
from arena.verify.report import Earlier, Report, blaming_event
from arena.verify.rerun import FindCopy, Rerun
from arena.verify.standings import check_standings, unsigned_standings


def verify_league(
    place: str | Path,
    *,
    key: str | None = None,
    since: str | Receipt | None = None,
    resume: Earlier | None = None,
    trust: Trust | None = None,
    data: Sequence[Given] = (),
    supplement: Supplement = NO_SUPPLEMENT,
    rerun: bool = False,
    own_copy: FindCopy | None = None,
    workers: Workers | None = None,
) -> Report:
    """Check everything that can be checked, and name the first event that fails.

    Args:
        place: A league's folder, or the URL of its server or of a static copy.
        key: The host's verifier key, from somewhere other than the folder.
        since: A receipt, or a checkpoint that the host once signed, which the log must extend.
        resume: This verifier's own earlier result. Only what came after it is checked.
        trust: The witnesses and timestamp authorities whose word counts.
        data: Files with the verifier's own copies of windows' data.
        rerun: Run published code again, in the sandbox. Built-in agents always are.
            It also scores every version of the standings again.
        own_copy: Finds an entrant's own private code, so that `rerun` covers it too.

    Raises:
        ValueError: If there is no league, a newer arena made it, or an argument is malformed.
        OSError: If this machine or the network is at fault.
    """
    report, trust = Report(), trust or Trust()
    note = since.checkpoint if isinstance(since, Receipt) else since
    try:
        _reserve_matrix_memory()
        with mirror.league_at(place) as league, KeptProcesses() as processes:
            verified = ledger.verify(league.folder, key, note, resume=resume and resume.checkpoint)
            report.events, report.origin = verified.events, verified.origin
            report.key, report.checkpoint = verified.keys[-1], verified.checkpoint.note
            if isinstance(since, Receipt):
                _check_receipt(since, report)
            if resume:
                report.resumed_from = ledger.parse_checkpoint(resume.checkpoint).size
                report.unchecked += resume.left_out
            own_data = OwnData(data, supplement, report)
            reruns = Rerun(league, report, rerun, own_copy)
            replay = Replay(league, report, own_data, reruns, workers or Workers(jobs=1), processes)
            attestations = Attestations(league.log, verified.checkpoint, trust)
            state = _walk(league, replay, attestations, report)
            own_data.finish(state)
        if note:
            attestations.add_own(note)
        report.windows = list(attestations.verdicts(state))
        if trust.needed:
            require_quorum(state, report.windows)
    except Exception as error:
        if fault := machine_fault(error):
            raise OSError(f"the league was not checked, because {fault}") from error
        if not isinstance(error, VerificationError):
            raise
        report.error, report.failed_event, report.evidence = str(error), error.seq, error.evidence
        return report
    report.left_out = list(dict.fromkeys(report.unchecked))
    limits = _limits(state, trust, pinned=key is not None, extends=bool(since or resume))
    report.ok = True
    report.unchecked = [*report.left_out, *on_the_hosts_word(state, own_data.compared), *limits]
    return report


def _reserve_matrix_memory() -> None:
    """Have OpenBLAS take its 32 MiB now: if it cannot, it exits with 1, which means a forgery."""
    square = np.ones((256, 256))
    np.empty(40 << 20, np.uint8)  # raises MemoryError instead
    square @ square


def _check_receipt(receipt: Receipt, report: Report) -> None:
    """The log extends its checkpoint, so the log holds the event if the proof does."""
    signed, event = ledger.parse_checkpoint(receipt.checkpoint), receipt.event
    try:
        ledger.check_inclusion(
            own_digest(event), event.seq, signed.size, receipt.proof, signed.root
        )
    except (ValueError, VerificationError) as error:
        raise VerificationError(f"the receipt is not genuine: {error}") from None
    report.receipt_event = event.seq


def _walk(
    league: LeagueReader, replay: Replay, attestations: Attestations, report: Report
) -> State:
    state, named, prev = None, set[str](), NO_HASH
    newer = None
    for stored in league.log.events(0, report.events):
        old = stored.seq < report.resumed_from
        with blaming_event(stored.seq, stored.type):
            try:
                state, logged = _recall(state, stored, prev) if old else follow(state, stored)
            except NewerArenaError as error:  # raised once all that came before it has passed
                newer = error
                break
            event, prev = logged.event, stored.hash
            attestations.add(stored, event, checked_before=old)
            replay.note(stored)
            for blob in set(event.blobs()) - named:
                named.add(blob)
                if not old:
                    league.log.checked_blob(blob)
                    report.blobs += 1
            if isinstance(event, ev.WindowEvent) and not old:
                replay.check(state, event)
    # One that no event names is harmless, as a crash can leave it, but must still be whole.
    for blob in set(league.log.blob_names()) - named:
        league.log.checked_blob(blob)
    if state:
        check_standings(league, state, report, every=replay.rerun.wanted)
    if newer:
        raise newer
    assert state
    return state


def _recall(state: State | None, stored: Event, prev: str) -> tuple[State, Logged[ev.LeagueEvent]]:
    """Fold in an event that an earlier run passed.

    New scores rest on it, so it is hashed again: its chain leads to the checkpoint of that run.
    """
    own_digest(stored)
    if stored.prev != prev:
        raise ValueError("its prev is not the hash of the event before it")
    if state is None:
        return follow(None, stored)
    logged = typed(stored)
    state.apply(logged)
    return state, logged


def _limits(state: State, trust: Trust, pinned: bool, extends: bool) -> Iterator[str]:
    for window in state.windows.values():
        if window.withheld and window.rounds:
            yield f"Window {window.name} is not replayed: its results are still withheld."
        elif window.running:
            yield f"Window {window.name} is still being scored."
    if any(window.plan.calendar not in (None, ALWAYS_OPEN) for window in state.windows.values()):
        yield "An exchange's hours are those that the host logged, and are not looked up again."
    if state.created.event.rehearsal:
        yield "This league is a rehearsal: its clock was made up, and its prices were known."
    yield from unsigned_standings(state)
    if not pinned:
        yield "The host's key was read from the league itself: pin it with --key."
    if not extends:
        yield "A log can be cut short or forked unseen: give a receipt with --since."
    if not trust.voters and state.attestations:
        yield "The log has attestations, but only keys that you bring count: see --witness."
    if trust.needed and 2 * trust.needed <= len(trust.witnesses):
        yield "With a quorum of half the witnesses or fewer, two forks could each reach it."
    if trust.roots and not trust.witnesses:
        yield "A host can have many forks stamped and show one: only --witness rules that out."
