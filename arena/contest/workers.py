"""Where runs and replays happen: in this process, on the local cores, or on a Dask cluster."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from arena.contest.shared import Shared, shared
from arena.contest.track import Conditions, Run, Track
from arena.core.extras import require
from arena.core.home import private_folder
from arena.entries import Entry
from arena.entries.contents import held

ATTEMPTS = 3
REPLAY_BATCH = 64  # trajectories that are held at a time,
REPLAY_BYTES = 64 << 20  # or as few as pass this size

T = TypeVar("T")
Tasks = Mapping[str, Callable[[], T]]
Ended = Iterator[tuple[str, Callable[[], T]]]  # each gives its result, or raises its error


@dataclass(frozen=True)
class Workers:
    """No result depends on these settings."""

    jobs: int | None = None  # every core, without it
    scheduler: str | None = None
    progress: Callable[[int, int], None] = lambda done, total: None
    pool: Executor | None = None  # in place of local processes, for runs that only wait on others

    def run(
        self,
        track: Track[Any, Any],
        material: Any,
        entries: Mapping[str, tuple[Entry, Conditions]],
        scratch: Path | None = None,
    ) -> Iterator[tuple[str, Run]]:
        """Yield each entry's run over a whole window, as it ends.

        `scratch` is a private folder, in which local workers may be left the material.
        """
        programs = sum(entry.kind == "code" for entry, _ in entries.values())
        with ExitStack() as stack:
            if programs > 1 and self.jobs != 1 and not self.scheduler:
                folder = scratch or private_folder("scratch")
                material = stack.enter_context(shared(material, folder))
            yield from self.call(partial(_run, track, material), entries)

    def call(
        self,
        play: Callable[[str, Entry, Conditions], Run],
        entries: Mapping[str, tuple[Entry, Conditions]],
    ) -> Iterator[tuple[str, Run]]:
        """Yield what `play` returns for each entry, as it ends.

        Raises:
            OSError: After all the others have ended, if the machine kept failing for some.
        """
        if self.scheduler:  # other machines cannot read a large entry where it lies
            entries = {n: (replace(e, files=held(e.files)), c) for n, (e, c) in entries.items()}
        left = {name: partial(play, name, *task) for name, task in entries.items()}
        faults: dict[str, Exception] = {}
        for _ in range(ATTEMPTS):
            for name, result in self._by_kind(left, entries):
                try:
                    run = result()
                except (OSError, BrokenExecutor) as fault:
                    faults[name] = fault
                    continue
                del left[name]
                self.progress(len(entries) - len(left), len(entries))
                yield name, run
                del run, result
        if left:
            raise OSError(
                f"could not run {', '.join(left)}, through no fault of the entry: "
                f"{faults[next(iter(left))]}. Mend that, and repeat the command"
            )

    def _by_kind(
        self, tasks: Tasks[Run], entries: Mapping[str, tuple[Entry, Conditions]]
    ) -> Ended[Run]:
        """Only code goes to workers. Built-in agents are done here, while those start."""
        kinds: dict[str, dict[str, Callable[[], Run]]] = defaultdict(dict)
        for name, task in tasks.items():
            kind = entries[name][0].kind
            kinds[kind if kind in ("code", "llm") else "quick"][name] = task
        if self.pool:
            yield from _side_by_side({n: (entries[n][0].spec, t) for n, t in kinds["llm"].items()})
        else:
            yield from kinds["llm"].items()
        yield from self._attempt(kinds["code"], meanwhile=kinds["quick"])

    def replay(
        self, track: Track[Any, Any], material: Any, trajectories: Iterator[tuple[str, pa.Table]]
    ) -> dict[str, pa.Table]:
        """Return each trajectory's outcome, holding few trajectories in memory at a time."""
        outcomes: dict[str, pa.Table] = {}
        spread = self.scheduler and not track.replays_field
        while batch := dict(trajectories if track.replays_field else next_batch(trajectories)):
            # One process replays a batch faster than the local ones could be sent it.
            shares = [[name] for name in batch] if spread else [list(batch)]
            tasks = {
                share[0]: partial(_replay, track, material, {name: batch[name] for name in share})
                for share in shares
            }
            for _, result in self._attempt(tasks):
                outcomes |= result()
            del batch, tasks, result  # before the next are read
        return outcomes

    def _attempt(self, tasks: Tasks[T], meanwhile: Tasks[T] | None = None) -> Ended[T]:
        here = (meanwhile or {}).items()
        if not tasks or (not self.scheduler and (self.jobs == 1 or len(tasks) == 1)):
            yield from chain(here, tasks.items())
            return
        with self._executor(len(tasks)) as executor:
            names = {executor.submit(task): name for name, task in tasks.items()}
            yield from here
            for future in as_completed(names):
                yield names.pop(future), future.result

    @contextmanager
    def _executor(self, tasks: int) -> Iterator[Executor]:
        if self.scheduler:
            require("distributed", "cluster")
            from distributed import Client

            with Client(self.scheduler, timeout=10, set_as_default=False) as client:
                yield client.get_executor(pure=False)
            return
        if self.pool:
            yield self.pool
            return
        import loky  # unlike multiprocessing, it does not run the caller's script again

        size = min(tasks, self.jobs or loky.cpu_count())
        pool = loky.ProcessPoolExecutor(
            size, timeout=10, initializer=_end_with, initargs=(os.getpid(),)
        )
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


class KeptProcesses(ExitStack):
    """Where entries' processes wait while several bars are played, since each is slow to start."""

    MOST = 24

    def __init__(self) -> None:
        super().__init__()
        self._places: dict[Hashable, dict[str, Any]] = {}

    def place_for(self, entry: Hashable) -> dict[str, Any] | None:
        """Return an entry's `Conditions.kept`, if there is room."""
        if entry not in self._places and len(self._places) < self.MOST:
            self.callback(_close_all, self._places.setdefault(entry, {}))
        return self._places.get(entry)


def next_batch(trajectories: Iterator[tuple[str, pa.Table]]) -> Iterator[tuple[str, pa.Table]]:
    size = 0
    for name, table in islice(trajectories, REPLAY_BATCH):
        yield name, table
        if (size := size + table.get_total_buffer_size()) > REPLAY_BYTES:
            return


def _close_all(kept: Mapping[str, Any]) -> None:
    for process in kept.values():
        process.close()


def _side_by_side(tasks: Mapping[str, tuple[str, Callable[[], T]]]) -> Ended[T]:
    """Ask different models at once, so that a slow one makes no other miss a cutoff.

    Entries of one model take turns: in its server's queue, they would be timed out for waiting.
    """
    lanes = {model: ThreadPoolExecutor(1) for model, _ in tasks.values()}
    try:
        names = {lanes[model].submit(task): name for name, (model, task) in tasks.items()}
        for future in as_completed(names):
            yield names[future], future.result
    finally:
        for lane in lanes.values():
            lane.shutdown(wait=False, cancel_futures=True)


def _end_with(host: int) -> None:
    """End this worker, and so its sandboxes, if the host is killed. Windows waits for idleness."""

    def watch() -> None:
        while os.getppid() == host:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _run(
    track: Track[Any, Any], material: Any, name: str, entry: Entry, conditions: Conditions
) -> Run:
    own = material.value if isinstance(material, Shared) else material
    return track.run(name, entry, own, conditions)


def _replay(
    track: Track[Any, Any], material: Any, trajectories: Mapping[str, pa.Table]
) -> dict[str, pa.Table]:
    outcomes = track.replay(list(trajectories.values()), material)
    return dict(zip(trajectories, outcomes, strict=True))
