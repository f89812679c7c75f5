"""Turn an entry, a command or an address into an agent that the bar simulator can step."""

import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from arena.agents import transports
from arena.agents.json_wire import JsonAgent
from arena.agents.limits import Limits
from arena.agents.manifest import HISTORY, read_manifest
from arena.agents.protocol import Agent, Stage
from arena.agents.python_agent import python_agent
from arena.entries import Entry
from arena.entries.contents import Extended
from arena.entries.failures import EntryFailedError


@contextmanager
def open_agent(
    entry: Entry, stage: Stage, limits: Limits, trusted: bool = False
) -> Iterator[Agent]:
    """Start an entry's code: in the sandbox, unless it is `trusted`.

    Raises:
        EntryFailedError: If the entry is at fault. Only one that cannot be started at all raises
            it here; all others do from `decide`.
        OSError: If the machine is at fault, or has no sandbox.
    """
    try:
        manifest = read_manifest(entry, stage.asked.function)
    except ValueError as error:
        raise EntryFailedError("crashed", str(error)) from None
    if manifest.main:
        with python_agent(manifest.main, entry.files, stage, limits, trusted) as agent:
            yield agent
    else:
        files = Extended(entry.files, {".briefing": stage.briefing.encode()})
        with transports.processes(manifest.command, files, stage, limits, trusted) as runs:
            yield JsonAgent(runs, stage, manifest.history)


@contextmanager
def command_agent(command: str | Sequence[str], stage: Stage, limits: Limits) -> Iterator[Agent]:
    """Start the user's own command once for each seed, in the present folder and no sandbox."""
    program, *arguments = _split(command) or [""]
    found = shutil.which(program)
    if not found and program != "python":  # which is always there, as our own
        raise ValueError(f"cannot run {command!r}: name a program that is on the PATH, or its path")
    with transports.processes([found or program, *arguments], {}, stage, limits, True) as runs:
        yield JsonAgent(runs, stage, HISTORY)


@contextmanager
def http_agent(address: str, stage: Stage, limits: Limits) -> Iterator[Agent]:
    """Talk to a server at `HOST:PORT` or a URL."""
    if len(stage.seeds) != 1:
        raise ValueError("an HTTP agent cannot tell runs apart, so it gets one seed: use --seeds 1")
    with transports.server(address, limits) as server:
        yield JsonAgent(server, stage, HISTORY)


def _split(command: str | Sequence[str]) -> Sequence[str]:
    if not isinstance(command, str):
        return command
    try:
        # On Windows a backslash is part of a path.
        return shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command)
    except ValueError as error:
        raise ValueError(f"cannot run {command!r}: {error}") from None
