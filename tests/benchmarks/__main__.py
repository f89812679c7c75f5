"""Print benchmarks' figures as Markdown tables: `python -m tests.benchmarks [all|NAME...]`."""

import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

LONG = ("wide", "minutes", "standings", "long_league")  # run only by name, or with "all"

every = [path.stem[6:] for path in sorted(Path(__file__).parent.glob("bench_*.py"))]
names = sys.argv[1:] or [name for name in every if name not in LONG]
if names == ["all"]:
    names = every
if len(names) > 1:
    # A process each, so that one benchmark's memory is not counted in another's children.
    runs = [subprocess.run([sys.executable, "-m", __package__, name]) for name in names]
    sys.exit(any(run.returncode for run in runs))

module = import_module(f"{__package__}.bench_{names[0]}")
print(f"\n## {module.__doc__.splitlines()[0].rstrip('.')}\n")
print("| Job | Measured | Goal | Note |\n|---|---|---|---|")
with tempfile.TemporaryDirectory() as folder:
    os.environ["ARENA_HOME"] = str(Path(folder, "home"))
    for figure in module.measure(Path(folder)):
        print(figure.row(), flush=True)
