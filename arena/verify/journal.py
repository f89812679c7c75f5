"""Check a research journal: each of its ledgers, and each run against its returns."""

import math
from pathlib import Path

from arena import ledger
from arena.journal.events import KINDS, VERSION, Run, Started, parse
from arena.journal.folders import ledgers_in
from arena.journal.records import Blobs
from arena.ledger import Reader, VerificationError
from arena.ledger.errors import NewerArenaError
from arena.stats import sharpe_ratio
from arena.verify.report import Report, blaming_event


def verify_journal(folder: Path, key: str | None = None, since: str | None = None) -> Report:
    """`key` must have signed every ledger, and one of them must extend the checkpoint `since`."""
    report, newest = Report(), -1
    paths = {path.name: path for path in ledgers_in(folder)}
    where = folder.name
    try:
        if not paths:
            raise VerificationError("it has no ledger")
        for where in paths:
            verified, log = ledger.verify(paths[where], key), Reader(paths[where])
            started, time = _walk(log, verified.events, report)
            for other, checkpoint in started.follows.items():
                if other not in paths:
                    raise VerificationError(f"it began beside the ledger {other!r}, which is gone")
                ledger.verify(paths[other], since=checkpoint)
            report.events += verified.events
            if time > newest:
                newest, report.origin = time, verified.origin
                report.key, report.checkpoint = verified.keys[-1], verified.checkpoint.note
        if since:
            where = ledger.parse_checkpoint(since).origin.rpartition("-")[2]
            if where not in paths:
                raise VerificationError("the checkpoint's ledger is not in this journal")
            ledger.verify(paths[where], since=since)
    except VerificationError as error:
        report.error, report.failed_event = f"{where}: {error}", error.seq
        report.evidence = error.evidence
        return report
    report.ok = True
    report.unchecked = ["A journal shows what was logged, and not that nothing else was run."]
    if not since:
        report.unchecked.append("Its owner can cut it short: give an earlier result with --since.")
    return report


def _walk(log: Reader, size: int, report: Report) -> tuple[Started, int]:
    """Return how the ledger began, and the time of its last event."""
    blobs = Blobs()
    first = log.event(0)
    if (started := parse(Started, first)).journal > VERSION:
        raise NewerArenaError(f"the journal is of version {started.journal}")
    named, time = set(), first.time
    for stored in log.events(1, size):
        with blaming_event(stored.seq, stored.type):
            if stored.type not in KINDS:
                raise ValueError("a journal has no such event")
            event, time = parse(KINDS[stored.type], stored), stored.time
            if isinstance(event, Run) and (record := event.record):
                edge = blobs.measured(event.name, record, log).edge
                named |= {record.returns, record.edge, record.times}
                if not math.isclose(sharpe_ratio(edge.values), record.sharpe or 0, abs_tol=1e-12):
                    raise ValueError("its Sharpe ratio is not that of its returns")
                last = None if edge.times is None else edge.times[-1].astype("M8[D]").item()
                if last != record.last:
                    raise ValueError("its last date is not that of its returns")
    for name in set(log.blob_names()) - named:  # as a crash can leave, but it must be whole
        log.read_blob(name)
    report.blobs += len(log.blob_names())
    return started, time
