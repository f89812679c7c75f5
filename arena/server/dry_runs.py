"""Trying entrants' code on stand-in data, one at a time. Nothing of it is logged or kept."""

import asyncio
import secrets
import shutil
from collections import deque
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from time import monotonic

from fastapi import HTTPException

from arena.core.models import Json
from arena.entries import Entry
from arena.entries.failures import EXPLANATIONS

MAX_WAITING = 8
EACH_AN_HOUR, AN_ADDRESS_AN_HOUR = 10, 200  # a class may share an address
RUN_SECONDS = 60.0  # for each of the two runs, if the rules allow more
POLL_SECONDS = 20  # less than a proxy waits
LOG_CHARACTERS = 20_000
_HOUR = 3_600
_ARCHIVE = "entry.zip"


@dataclass(frozen=True)
class _Job:
    id: str
    holder: str
    address: str
    asked: float
    window: str
    folder: TemporaryDirectory[str]
    report: Future[Json] = field(default_factory=Future)


class DryRuns:
    def __init__(self, league: Path, private: Path) -> None:
        self._league, self._private = league, private
        self._jobs = deque[_Job]()  # those of the last hour; only the event loop touches them
        self._queue: SimpleQueue[_Job] = SimpleQueue()
        Thread(target=self._work, name="dry_runs", daemon=True).start()

    def check_room(self, holder: str, address: str) -> None:
        jobs = self._jobs
        while jobs and jobs[0].report.done() and jobs[0].asked < monotonic() - _HOUR:
            jobs.popleft()
        own = [job for job in jobs if job.holder == holder]
        if not all(job.report.done() for job in own):
            raise HTTPException(429, "your last dry run is not over yet: try again in a minute")
        near = [job for job in jobs if job.address == address]
        for used, most in ((own, EACH_AN_HOUR), (near, AN_ADDRESS_AN_HOUR)):
            if len(used) >= most:
                minutes = int(used[0].asked + _HOUR - monotonic()) // 60 + 1
                raise HTTPException(
                    429, f"you have had the {most} dry runs of an hour: try again in {minutes} min"
                )
        if sum(not job.report.done() for job in jobs) >= MAX_WAITING:
            raise HTTPException(429, f"{MAX_WAITING} dry runs are waiting: try again in a minute")

    def start(self, holder: str, address: str, window: str, archive: Path) -> str:
        """Take over an entry's zip file, and return the id under which its report will be."""
        self.check_room(holder, address)
        folder = TemporaryDirectory(prefix=".upload-", dir=self._private)
        shutil.move(archive, Path(folder.name, _ARCHIVE))
        job = _Job(secrets.token_hex(16), holder, address, monotonic(), window, folder)
        self._jobs.append(job)
        self._queue.put(job)
        return job.id

    async def report(self, id: str) -> Json | None:
        """Wait a while for a report, and return None if it is still to come."""
        job = next((job for job in self._jobs if job.id == id), None)
        if job is None:
            raise HTTPException(404, "the server no longer has that dry run: try the entry again")
        end = monotonic() + POLL_SECONDS
        while not job.report.done() and monotonic() < end:
            await asyncio.sleep(0.1)
        return job.report.result() if job.report.done() else None

    def _work(self) -> None:
        while job := self._queue.get():
            try:
                with job.folder as folder:
                    entry = Entry.from_zip(Path(folder, _ARCHIVE))
                    report = _report(entry, self._league, job.window)
                job.report.set_result(report)
            except Exception as error:  # it is for whoever asks for the report
                job.report.set_exception(error)


def _report(entry: Entry, league: Path, window: str) -> Json:
    from arena.api.dry_run import dry_run

    tried = dry_run(entry, str(league), window=window, run_seconds=RUN_SECONDS)
    faults = [EXPLANATIONS[tried.failure]] if tried.failure else []
    if tried.failure == "timed_out":
        faults.append(f"A dry run here may take {RUN_SECONDS:g} s, whatever the rules allow.")
    faults += [f"It broke a rule: {violation}." for violation in tried.violations]
    if tried.difference:
        faults.append(f"Two runs gave different decisions: {tried.difference}.")
    log = tried.log
    if len(log) > LOG_CHARACTERS:
        log = "(only the end is shown)\n" + log[-LOG_CHARACTERS:].split("\n", 1)[-1]
    return asdict(tried) | {"faults": faults, "log": log}
