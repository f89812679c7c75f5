"""The `arena` command, to which each module of `arena.cli.commands` adds its own."""

import atexit
import gc
import os
from importlib import import_module
from pkgutil import iter_modules

from arena.cli import commands
from arena.cli.group import main as main

# Matrices here are small. On a busy machine, threads that wait for each other take twice as long.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Imports make many objects and no garbage. Searching them, also at exit, is a sixth of a command.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

# Command modules import what is heavy inside their functions, so loading them all is cheap.
for _module in iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{_module.name}")
