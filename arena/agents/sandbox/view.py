"""The file system that bubblewrap shows: programs, Python and a short list of its libraries.

It starts empty, and only what is named here is added. Paths stay as they are on the host, since
compiled libraries find each other by them.
"""

import shutil
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from arena.agents.sandbox.backend import PACKAGES
from arena.core.home import home

PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()  # not a venv's copy

# Other packages stay out, because many ship market data.
LIBRARIES = ("numpy", "scipy", "pandas", "dateutil", "pytz", "tzdata", "six", "jsonpickle")

_RUNTIMES = ("node", "deno", "bun")  # single files, which are often installed under a home folder
_SYSTEM = (
    *("bin", "lib", "lib64", "usr/bin", "usr/lib", "usr/lib64", "usr/libexec"),
    *("usr/local/bin", "usr/local/lib", "etc/alternatives", "etc/ld.so.cache", "etc/java*"),
    *("usr/share/java", "usr/share/nodejs", "usr/share/perl*", "usr/share/zoneinfo"),
)
_DEVICES = ("/dev/null", "/dev/full", "/dev/random", "/dev/urandom")
_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
    "/dev/shm": "/tmp",
    "/dev/zero": "/dev/full",  # reads the same, but cannot be mapped as memory that nobody counts
    "/programs/python": str(PYTHON),
    "/programs/python3": str(PYTHON),
}


def environment() -> dict[str, str]:
    return {
        "PATH": "/programs:/usr/local/bin:/usr/bin:/bin",
        "PYTHONPATH": ":".join([PACKAGES, *dict.fromkeys(str(p.parent) for p in _libraries())]),
        "LD_LIBRARY_PATH": str(Path(sys.base_prefix, "lib").resolve()),
        "HOME": "/tmp",
        "USER": "entry",
        "LANG": "C.UTF-8",
    }


def mounts(
    entry: Path, writable: Iterable[str], disk_bytes: int | None, packages: Path | None = None
) -> list[str]:
    """Return bubblewrap's options for the whole file system."""
    system, shown = _system(), _shown()
    hidden = _covered(shown, Path.cwd())
    links = {**_LINKS, **{str(path): str(path.resolve()) for path in system if path.is_symlink()}}
    runtimes = {name: program for name in _RUNTIMES if (program := shutil.which(name))}
    disk = ["--perms", "0777", *(["--size", str(disk_bytes)] if disk_bytes else []), "--tmpfs"]
    plan = {
        Path("/proc"): ["--proc"],
        Path("/entry"): ["--ro-bind", str(entry)],
        **({Path(PACKAGES): ["--ro-bind", str(packages)]} if packages else {}),
        **{Path(folder): disk for folder in writable},
        **{Path(device): ["--dev-bind", device] for device in _DEVICES},
        **{Path(link): ["--symlink", target] for link, target in links.items()},
        **{Path("/programs", name): ["--ro-bind", file] for name, file in runtimes.items()},
        **{path: ["--ro-bind", str(path)] for path in shown},
        **{path: ["--tmpfs"] for path in hidden},
    }
    # Left to bubblewrap, the folders on the way would be closed to all but their owner.
    plan = {parent: ["--dir"] for path in plan for parent in path.parents[:-1]} | plan
    # Parents sort first, so a library shows through the cover on the folder around it.
    options = [word for path in sorted(plan) for word in (*plan[path], str(path))]
    for path in [*hidden, Path("/")]:
        options += ["--remount-ro", str(path)]
    return [*options, "--chdir", "/entry"]


def check_hidden(path: Path) -> None:
    """Raise ValueError if an entry could read `path`, wherever the host then starts it from."""
    shown, real = _shown(), path.resolve()
    marked = shown | _covered(shown)
    nearest = next((place for place in (real, *real.parents) if place in marked), None)
    if nearest in shown:
        raise ValueError(
            f"entries could read {path}, because the sandbox shows them {nearest}: "
            "move it out of that folder"
        )


def _system() -> list[Path]:
    return [path for pattern in _SYSTEM for path in Path("/").glob(pattern)]


def _shown() -> set[Path]:
    return {path.resolve() for path in [*_system(), *_python(), *_libraries()] if path.exists()}


def _covered(shown: set[Path], *more: Path) -> set[Path]:
    return {path for path in [*_private(shown), *more] if shown.intersection(path.parents)} - shown


def _python() -> list[Path]:
    return [PYTHON, Path(sys.base_prefix, "lib"), Path(sysconfig.get_path("stdlib"))]


@cache
def _libraries() -> list[Path]:
    paths = []
    for spec in filter(None, map(find_spec, LIBRARIES)):
        if spec.origin:
            file = Path(spec.origin)
            path = (file.parent if spec.submodule_search_locations else file).resolve()
            paths += [path, path.with_name(f"{path.name}.libs")]
    return paths


def _private(shown: Iterable[Path]) -> Iterator[Path]:
    """Yield the folders that must be covered if they lie inside something that is shown."""
    folders: list[str | Path] = [
        home(),
        Path.home(),
        tempfile.gettempdir(),
        Path(__file__).parents[3],  # the checkout, or the packages that arena is installed among
        *site.getsitepackages(),
    ]
    for root in shown:
        if root.name.startswith("lib"):
            folders += [*root.glob("python*/*-packages"), root / "node_modules"]
    yield from (path for folder in folders if (path := Path(folder).resolve()).is_dir())
