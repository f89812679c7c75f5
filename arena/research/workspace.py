"""The agent's files, and Python to run on them."""

import errno
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from arena.agents.limits import MB, Limits
from arena.agents.sandbox import folders, launch
from arena.core.models import Json
from arena.entries.failures import EntryFailedError
from arena.ledger.files import write_file
from arena.sim.book import datamodel

GIVEN = "task"  # the folder of what the agent is given, and cannot change
LIMITS = Limits(memory_mb=2048, disk_mb=256)
MAX_READ_BYTES = 64 * MB
MAX_SHOWN = 20_000  # characters in one answer

_MAX_NAME_BYTES = 200
_SCRIPT = "script.py"
# Both streams go to the log, which keeps their order and outlasts a timeout.
_START = f"""
import os
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
os.chdir("../workspace")
os.symlink("../entry/{GIVEN}", "{GIVEN}")
os.environ["PYTHONPATH"] = os.environ.get("PYTHONPATH", "") + ":."
os.execvp("python", ["python", "../entry/{_SCRIPT}"])
"""


class Workspace:
    """Paths are relative, with `/`. Those under `task/` are the given files."""

    def __init__(self, folder: Path, given: Mapping[str, bytes]) -> None:
        self._folder = folder.resolve()
        self._given = {f"{GIVEN}/{name}": content for name, content in given.items()}

    def sizes(self) -> dict[str, int]:
        given = {name: len(content) for name, content in sorted(self._given.items())}
        return given | self._own_sizes()

    def read(self, path: str) -> str:
        name = _plain(path)
        content = self._given.get(name)
        if content is None:
            file = self._inside(name)
            if not file.is_file():
                raise ValueError(f"there is no file {name!r}: list_files shows them all")
            if file.stat().st_size > MAX_READ_BYTES:
                raise ValueError(f"{name} is over {MAX_READ_BYTES // MB} MB: use run_python on it")
            content = file.read_bytes()
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError(f"{name} is not text in UTF-8: use run_python on it") from None

    def write(self, texts: Mapping[str, str]) -> None:
        contents = {_plain(path): text.encode(errors="replace") for path, text in texts.items()}
        if any(name.split("/")[0] == GIVEN for name in contents):
            raise ValueError(f"{GIVEN}/ cannot be changed: write anywhere else")
        self._check_room(contents)
        for name, content in contents.items():
            try:
                write_file(self._inside(name), content)
            except OSError as error:
                if error.errno not in (errno.EEXIST, errno.ENOTDIR, errno.EISDIR):
                    raise
                raise ValueError(f"a file or folder is in the way of {name}: rename it") from None

    def run_python(self, code: str, seconds: float) -> Json:
        """Run a script in the sandbox, on a copy of the files, and keep what it changed."""
        modules = {
            _SCRIPT: code.encode(errors="replace"),
            "datamodel.py": Path(datamodel.__file__).read_bytes(),
        }
        command, files = ["python", "-c", _START], self._given | modules
        child = exit_code = stopped = None
        try:
            with launch(command, files, LIMITS, workspace=self._folder) as child:
                exit_code, _ = child.finish(seconds)
        except EntryFailedError as error:
            stopped = str(error)
        finally:  # a script may have put something of its own where the given files go
            shutil.rmtree(self._folder / GIVEN, ignore_errors=True)
            (self._folder / GIVEN).unlink(missing_ok=True)
        output = clipped(child.log) if child else ""
        return {"exit_code": exit_code, "stopped": stopped, "output": output}

    def _inside(self, name: str) -> Path:
        file = self._folder / name
        if file.resolve() != file:
            raise ValueError(f"{name} is a link, and only ordinary files can be used")
        return file

    def _own_sizes(self) -> dict[str, int]:
        names = sorted(folders.listing(self._folder, LIMITS))
        return {name: (self._folder / name).stat().st_size for name in names}

    def _check_room(self, contents: Mapping[str, bytes]) -> None:
        """Stay well inside the sandbox's limits, or no script could run to clear files away."""
        sizes = self._own_sizes() | {name: len(content) for name, content in contents.items()}
        items = sum(1 for _ in self._folder.rglob("*")) + sum(n.count("/") + 1 for n in contents)
        if 2 * sum(sizes.values()) > LIMITS.disk_mb * MB or 2 * items > folders.MAX_FILES:
            raise ValueError("the workspace is full: delete some files with run_python")


def clipped(text: str, most: int = MAX_SHOWN) -> str:
    """Keep the start and the end of a long text."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[the middle is left out]\n{text[-most // 2 :]}"


def _plain(path: str) -> str:
    """Return a path in its shortest spelling, if it cannot lead out on any system."""
    parsed = PurePosixPath(path)
    odd = not path.isprintable() or {"\\", ":"} & set(path) or len(path.encode()) > _MAX_NAME_BYTES
    if odd or parsed.is_absolute() or ".." in parsed.parts or not parsed.parts:
        raise ValueError(
            f"{path[:80]!r} is not a short path inside the workspace: write one like strategy.py"
        )
    return str(parsed)
