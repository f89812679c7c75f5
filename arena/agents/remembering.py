"""Ask an entry's code about one bar, so that it remembers the bars that it was asked about before.

A Python entry's variables are saved after each bar. One whose variables cannot be, and one in
another language, is first shown those earlier bars again, and what it says of them is ignored.
"""

import io
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

from arena.agents import season_guest
from arena.agents.guests import Guest, start_guest
from arena.agents.launch import open_agent
from arena.agents.limits import MB, Limits
from arena.agents.manifest import read_manifest
from arena.agents.protocol import Agent, Decisions, Stage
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
    """A guest that can serve several bars. Each starts from the saved memory all the same."""

    guest: Guest
    logged = 0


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
    symbols = stage.market.symbols
    before, variables, log = Memory.read(memory, symbols), b"", ""
    accounts = [*before.since, account]
    result: Decisions | EntryFailedError
    try:
        main = read_manifest(entry, stage.asked.function).main
    except ValueError:
        main = None  # which `open_agent` charges to the entry
    if main:
        setup = *setup_of(main, stage), before.variables, limits.reply_mb * MB - _FRAME
        result, variables, log = _ask_python(entry, stage, accounts, setup, limits, trusted, kept)
    else:
        agent = None
        try:
            with open_agent(entry, stage, limits, trusted) as agent:
                result = _last_answer(agent, accounts)
        except EntryFailedError as error:
            result = error
        log = agent.log if agent else ""
    if isinstance(result, EntryFailedError):
        return Answer(result, memory, log)
    after = Memory(variables) if variables else Memory(before.variables, accounts)
    return Answer(result, after.write(symbols), log)


def _ask_python(
    entry: Entry,
    stage: Stage,
    accounts: Sequence[Account],
    setup: Sequence[Any],
    limits: Limits,
    trusted: bool,
    kept: dict[str, Any] | None,
) -> tuple[Decisions | EntryFailedError, bytes, str]:
    result: Decisions | EntryFailedError
    with ExitStack() as stack:
        process = stack.enter_context((kept or {}).pop("process", None) or _Process())
        variables, sound = b"", False
        try:
            if hasattr(process, "guest"):
                process.guest.restart(setup)
            else:
                modules = [_pickler(), *GUEST, season_guest]
                starting = start_guest(modules, entry.files, setup, limits, trusted)
                process.guest = process.enter_context(starting)
            result = _last_answer(PythonAgent(process.guest, stage), accounts)
            with suppress(EntryFailedError):  # The decision is made, and stands.
                variables, sound = process.guest.ask()[0], True
        except EntryFailedError as error:
            if not hasattr(process, "guest"):
                return error, b"", ""
            result = error
        child = process.guest.child
        # Limits on a whole run must not be met sooner than by a new process for each bar.
        fresh = len(child.log) < LOG_BYTES and child.seconds_used < limits.run_seconds / 20
        if kept is not None and sound and fresh:
            kept["process"] = process
            stack.pop_all()
    log = child.log
    start, process.logged = process.logged, len(log)
    return result, variables, log[start:]


def _last_answer(agent: Agent, accounts: Sequence[Account]) -> Decisions:
    return [agent.decide(account.bar, account) for account in accounts][-1]


def _pickler() -> ModuleType:
    """Return a stand-in that names cloudpickle's one file, whose source goes to the guest."""
    spec, module = find_spec("cloudpickle"), ModuleType(season_guest.PICKLER)
    assert spec and spec.origin
    module.__file__ = str(Path(spec.origin).with_name("cloudpickle.py"))
    return module
