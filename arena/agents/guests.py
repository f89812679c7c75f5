"""A guest is a program of ours that runs inside the sandbox, beside an entry, and talks for it."""

from pathlib import Path, PurePosixPath
from types import ModuleType

from arena.agents import wire
from arena.agents.sandbox import Child
from arena.entries.failures import EntryFailedError

COMMAND = ("python", "desk/guest.py")


def guest_files(guest: ModuleType, *imported: ModuleType) -> dict[str, bytes]:
    """Return all of arena that the sandbox then holds: the guest, the wire, and `imported`."""
    files = {COMMAND[1]: Path(str(guest.__file__)).read_bytes()}
    for module in (wire, *imported):
        path = PurePosixPath("desk", *module.__name__.split("."))
        files |= {f"{package}/__init__.py": b"" for package in path.parents[:-2]}
        files[f"{path}.py"] = Path(str(module.__file__)).read_bytes()
    return files


def await_start(child: Child, seconds: float) -> None:
    """Take a guest's first frame. No entry's code has run yet, so a failure is the machine's."""
    try:
        child.receive(seconds)
    except EntryFailedError as error:
        raise OSError(
            f"Python cannot start within the rules' limits in this machine's sandbox: {error}"
        ) from None
