"""Run code that nobody vouches for, and talk to it.

    with launch(["python", "main.py"], {"main.py": source}, limits) as child:
        child.send_line(b"question")
        answer = child.receive_line()

Whatever goes wrong before the command starts is the host's fault, and raises OSError. Whatever
goes wrong afterwards is the entry's, and raises EntryFailedError, unless the kernel or the
container engine says otherwise. Nothing that the command prints or returns decides which.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from arena.agents.limits import Limits
from arena.agents.sandbox import environments, folders
from arena.agents.sandbox.backend import WITHOUT_ONE, Backend, Job
from arena.agents.sandbox.bubblewrap import Bubblewrap
from arena.agents.sandbox.child import Child
from arena.agents.sandbox.container import Docker, Podman
from arena.agents.sandbox.plain import Plain
from arena.core.models import unknown

__all__ = ["Child", "find_sandbox", "launch"]

_SANDBOXES: dict[str, type[Backend]] = {
    "bubblewrap": Bubblewrap,
    "podman": Podman,
    "docker": Docker,
}
_working: set[str] = set()  # programs; one that failed is tried again, since it may be mended

# A rerun must agree with the first run, so neither hashes nor thread counts are left to chance.
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "TZ": "UTC",
}


def find_sandbox() -> type[Backend]:
    """Return the sandbox that $ARENA_SANDBOX names, or else the first that can run here.

    Raises:
        OSError: If there is none, which is the machine's fault and never an entry's or a league's.
    """
    wanted = os.environ.get("ARENA_SANDBOX", "").lower()
    if wanted and wanted not in _SANDBOXES:
        raise OSError(f"ARENA_SANDBOX: {unknown('sandbox', wanted, list(_SANDBOXES))}")
    obstacles = []
    for kind in [_SANDBOXES[wanted]] if wanted else _SANDBOXES.values():
        if program := shutil.which(kind.program):
            if program in _working or not (obstacle := kind.obstacle(program)):
                _working.add(program)
                return kind
            obstacles.append(f"{kind.name} is installed, but {obstacle}")
    if obstacles:
        remedies = "\n\n".join([*obstacles, f"Or {WITHOUT_ONE}."])
        raise OSError(f"an entry's code runs in a sandbox, and none can start.\n\n{remedies}")
    usual = (
        "bubblewrap (`apt install bubblewrap`)" if sys.platform == "linux" else "Docker or Podman"
    )
    raise OSError(
        f"an entry's code runs in a sandbox, and none was found: install {wanted or usual}, "
        f"or {WITHOUT_ONE}"
    )


@contextmanager
def launch(
    command: Sequence[str],
    files: Mapping[str, bytes],
    limits: Limits,
    trusted: bool = False,
    *,
    workspace: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> Iterator[Child]:
    """Start `command`, and end it with all that it started when the block ends.

    Args:
        command: The program `python` is a Python with numpy, scipy and the limits' pins.
        files: By relative path. They are read-only, in the folder where the command starts.
        trusted: Run a plain subprocess, with only the limits on time and output. With no files,
            it starts in the present folder.
        workspace: A folder of which the command gets a writable copy, at `../workspace`. Its
            ordinary files, and never a link, are copied back when the block ends.
        environment: Further variables.

    Raises:
        OSError: If the machine is at fault, or has no sandbox.
        EntryFailedError: If the command or its files are.
    """
    kind = Plain if trusted else find_sandbox()
    if trusted:
        environments.check_installed(limits.pins)
    packages = environments.built(limits.pins, kind) if limits.pins and not trusted else None
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="arena-sandbox-")))
        folders.stage(files, root)
        variables = {**_ENVIRONMENT, **(environment or {})}
        backend = kind(Job(command, root, limits, variables, bool(workspace), packages), stack)
        if workspace:
            stack.enter_context(folders.lent(workspace, backend.workspace, limits))
        stack.callback(backend.stop)  # before the workspace is read
        backend.release()
        child = Child(backend, limits)
        stack.callback(child.close)
        yield child
