"""The shape of the package: who imports whom, and what the wheel holds."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

from arena.contest.track import Track
from arena.tracks import find_track, track_names
from tests.support import ROOT

FOLDERS = ("arena", "cli", "data", "leagues", "ledger", "sim", "stats")
IMPORTED_AS = {"dask": "distributed", "pynacl": "nacl", "python-dotenv": "dotenv", "pyyaml": "yaml"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def loaded_by(statement):
    script = (
        f"import sys; before = set(sys.modules); {statement}; print(*set(sys.modules) - before)"
    )
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def libraries(modules):
    tops = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    return {top for top in tops if not top.startswith("_")}


def test_the_declared_dependencies_are_the_imported_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    needs = project["dependencies"] + [
        need for extra in extras.keys() - {"dev", "peers"} for need in extras[extra]
    ]
    names = {re.match(r"[\w-]+", need)[0] for need in needs}
    declared = {IMPORTED_AS.get(name, name.replace("-", "_")) for name in names}
    paths = (
        path for folder in set(FOLDERS) - {"leagues"} for path in (ROOT / folder).rglob("*.py")
    )
    imported = libraries(name for path in paths for name in imports_of(path)) - {"arena"}
    # Entries are given scipy, pip is run, and a provider's SDK is imported by its name.
    # `obs.frame()` takes the pandas of the entry's sandbox.
    assert declared == imported - {"pandas"} | {"scipy", "pip", "openai", "anthropic"}


def test_every_module_that_is_offered_as_a_track_is_one():
    assert all(isinstance(find_track(name), Track) for name in track_names())


def test_the_statistics_bring_in_numpy_and_little_else():
    assert libraries(loaded_by("import arena.stats")) <= {"arena", "numpy", "blake3", "mpmath"}


def test_the_command_starts_with_click_alone():
    assert libraries(loaded_by("import arena.cli.main")) == {"arena", "click"}


def test_the_wheel_holds_every_module_and_data_file(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder,
            source / folder,
            symlinks=True,
            ignore=shutil.ignore_patterns("__pycache__"),
        )
    files = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()]
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    wheel = zipfile.ZipFile(next(tmp_path.glob("*.whl")))
    packed = wheel.namelist()
    scripts = wheel.read(next(name for name in packed if name.endswith("entry_points.txt")))
    assert {b"arena", b"arena-ledger"} <= set(scripts.split())
    expected = {name if name.startswith("arena/") else f"arena/{name}" for name in files}
    assert {name for name in packed if ".dist-info/" not in name} == expected
