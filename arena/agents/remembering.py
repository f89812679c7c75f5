"""Ask an entry's code about one bar, so that it remembers the bars that it was asked about before.

A Python entry's variables are saved after each bar. One whose variables cannot be, and one in
another language, is first shown those earlier bars again, and what it says of them is ignored.
"""

import io
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

from arena.agents import season_guest
from arena.agents.guests import start_guest
from arena.agents.launch import open_agent
from arena.agents.limits import MB, Limits
from arena.agents.manifest import read_manifest
from arena.agents.protocol import Agent, Decisions, Holdings, Stage
from arena.agents.python_agent import GUEST, PythonAgent, setup_of
from arena.agents.sandbox.child import LOG_BYTES
from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.sim.arrays import Floats

_FRAME = 16  # bytes of a reply that are not its numbers


class Account(NamedTuple):
    """`Holdings` at the close of a bar."""

    bar: int
    weights: Floats
    equity: Floats
    shares: Floats


@dataclass(frozen=True)
class Memory:
    variables: bytes = b""  # the entry's own bytes, which only its guest reads
    since: Sequence[Account] = ()  # the bars that it has answered since they were saved

    @classmethod
    def read(cls, content: bytes, symbols: Sequence[str]) -> Self:
        if not content:
            return cls()
        with np.load(io.BytesIO(content), allow_pickle=False) as kept:
            variables, columns = kept["variables"], np.searchsorted(symbols, kept["symbols"])
            bars, weights, equity, shares = (kept[name] for name in Account._fields)

        def widened(grid: Floats) -> Floats:
            wide = np.zeros((len(grid), len(symbols)))
            wide[:, columns] = grid
            return wide

        rows = zip(bars.tolist(), map(widened, weights), equity, map(widened, shares), strict=True)
        return cls(variables.tobytes(), [Account(*row) for row in rows])

    def write(self, symbols: Sequence[str]) -> bytes:
        arrays: dict[str, Any] = {n: [getattr(a, n) for a in self.since] for n in Account._fields}
        variables = np.frombuffer(self.variables, np.uint8)
        np.savez(file := io.BytesIO(), variables=variables, symbols=symbols, **arrays)
        return file.getvalue()


class Answer(NamedTuple):
    decisions: Decisions | EntryFailedError
    memory: bytes  # as it was, after a failure
    log: str


class _Process(ExitStack):
    """A Python agent that can serve several bars. Each starts from a saved memory all the same."""

    def __init__(self, entry: Entry, limits: Limits, trusted: bool) -> None:
        super().__init__()
        modules = [_pickler(), *GUEST, season_guest]
        self._guest = self.enter_context(start_guest(modules, entry.files, (), limits, trusted))
        self._limits, self._logged = limits, 0

    def wake(self, main: str, stage: Stage, variables: bytes) -> None:
        room = self._limits.reply_mb * MB - _FRAME
        self._guest.restart((*setup_of(main, stage), variables, room))
        self._agent, self._log_start = PythonAgent(self._guest, stage), self._logged
        self.reusable = False

    @property
    def log(self) -> str:
        """What it has printed since the last bar's log was read."""
        self._logged = len(log := self._agent.log)
        return log[self._log_start :].replace(season_guest.END_OF_LOG, "")

    def is_heard_out(self) -> bool:
        """Wait a moment for the rest of this bar's log, which the answer may have overtaken."""
        for _ in range(100):
            if season_guest.END_OF_LOG in (log := self._agent.log)[self._log_start :]:
                return len(log) < LOG_BYTES
            time.sleep(0.001)
        return False

    def decide(self, bar: int, holdings: Holdings) -> Decisions:
        return self._agent.decide(bar, holdings)

    def variables(self) -> bytes:
        """Return nothing if they cannot be saved: the decision is made, and stands."""
        try:
            saved = self._guest.ask()[0]
        except EntryFailedError:
            return b""
        # Limits on a whole run must not be met sooner than by a new process for each bar.
        self.reusable = self._guest.child.seconds_used < self._limits.run_seconds / 20
        return saved


def ask(
    entry: Entry,
    stage: Stage,
    account: Account,
    limits: Limits,
    trusted: bool,
    memory: bytes,
    kept: dict[str, Any] | None,
) -> Answer:
    """Return an entry's answer. With `kept`, its process may be left there for the next bar.

    Raises:
        OSError: If the machine is at fault.
    """
    before, main, agent = Memory.read(memory, stage.market.symbols), "", None
    accounts = [*before.since, account]
    with suppress(ValueError):  # which `open_agent` charges to the entry
        main = read_manifest(entry, stage.asked.function).main
    opening: AbstractContextManager[Agent] = (
        _woken(entry, main, stage, before.variables, limits, trusted, kept)
        if main
        else open_agent(entry, stage, limits, trusted)
    )
    try:
        with opening as agent:
            decisions = [agent.decide(each.bar, each) for each in accounts][-1]
            variables = agent.variables() if isinstance(agent, _Process) else b""
    except EntryFailedError as error:
        return Answer(error, memory, agent.log if agent else "")
    after = Memory(variables) if variables else Memory(before.variables, accounts)
    return Answer(decisions, after.write(stage.market.symbols), agent.log)


@contextmanager
def _woken(
    entry: Entry,
    main: str,
    stage: Stage,
    variables: bytes,
    limits: Limits,
    trusted: bool,
    kept: dict[str, Any] | None,
) -> Iterator[_Process]:
    process = (kept or {}).pop("process", None) or _Process(entry, limits, trusted)
    with ExitStack() as stack:
        stack.enter_context(process).wake(main, stage, variables)
        yield process
        if kept is not None and process.reusable and process.is_heard_out():
            kept["process"] = process
            stack.pop_all()


def _pickler() -> ModuleType:
    """Return a stand-in that names cloudpickle's one file, whose source goes to the guest."""
    spec, module = find_spec("cloudpickle"), ModuleType(season_guest.PICKLER)
    assert spec and spec.origin
    module.__file__ = str(Path(spec.origin).with_name("cloudpickle.py"))
    return module
