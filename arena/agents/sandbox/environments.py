"""Folders of Python packages, built once from pins, which the sandbox shows read-only.

A verifier builds from a stranger's pins. So pip is given only names and versions, takes only
wheels and only from this machine's own index, and nothing in them runs outside the sandbox.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from blake3 import blake3

from arena.agents.sandbox.backend import Backend
from arena.core.home import private_folder
from arena.ledger import files

_PIP = (sys.executable, "-P", "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
_WHEELS_ALONE = ("--only-binary=:all:", "--ignore-installed", "--no-user", "--no-input")


def resolve(requirements: Sequence[str], sandbox: type[Backend]) -> list[str]:
    """Return `name==version` for each requirement and for all that it needs. None is installed."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        _pip(requirements, sandbox, Path(folder), "--dry-run", f"--report={report}")
        found = [each["metadata"] for each in json.loads(report.read_bytes())["install"]]
    return [f"{each['name']}=={each['version']}" for each in found]


def built(pins: Sequence[str], sandbox: type[Backend]) -> Path:
    """Return the folder that holds exactly these packages, building it if this home has none."""
    identity = json.dumps([sorted(pins), sandbox.python()])
    folder = private_folder("environments") / blake3(identity.encode()).hexdigest(16)
    if not folder.exists():
        with files.lock(folder.parent):
            if not folder.exists():  # unless another worker has just built it
                _build(pins, sandbox, folder)
    return folder


def check_installed(pins: Sequence[str]) -> None:
    """Trusted code imports from this Python. Raise OSError if that lacks a pinned package."""
    if not pins:
        return
    from importlib.metadata import Distribution

    if lacking := [pin for pin in pins if not any(Distribution.discover(name=pin.split("==")[0]))]:
        raise OSError(
            f"trusted code has only your own packages, which lack {' '.join(lacking)}: "
            "run it in the sandbox, or install those if you trust them"
        )


def _build(pins: Sequence[str], sandbox: type[Backend], folder: Path) -> None:
    with files.new_folder(folder) as draft:
        _pip(pins, sandbox, draft, "--no-deps", "--no-compile")
        # Entries cannot save bytecode, so each start would compile all that it imports.
        subprocess.run(sandbox.compiling(draft), capture_output=True)
        for path in [draft, *draft.rglob("*")]:  # an entry runs as another user, whatever the umask
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)


def _pip(wanted: Sequence[str], sandbox: type[Backend], target: Path, *options: str) -> None:
    command = [*_PIP, *_WHEELS_ALONE, *sandbox.python().pip_options, f"--target={target}", *options]
    done = subprocess.run(
        [*command, "--", *wanted], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines() or ["it gave no reason"]
        said = [line for line in lines if line.startswith("ERROR") and "help visit" not in line]
        raise OSError(
            f"pip found no wheels of the rules' packages for Python {sandbox.python().version} "
            f"({(said or lines)[-1].removeprefix('ERROR: ')[:300]}): check their names, and that "
            "pip reaches its index"
        )
