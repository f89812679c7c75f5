"""Run one Python command line after another in this process, which is slow to start under qemu."""

import io
import json
import os
import runpy
import sys
import traceback
from contextlib import redirect_stdout


def run(arguments, folder, environment):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[0], sys.argv[1:] = folder, arguments[2:]
    if arguments[0] == "-c":
        exec(arguments[1], {"__name__": "__main__"})
    elif arguments[0] == "-m":
        runpy.run_module(arguments[1], run_name="__main__")
    else:
        runpy.run_path(arguments[0], run_name="__main__")


class WithoutPandas:
    """As in a base install. Arrow would otherwise load it, which takes seconds."""

    @staticmethod
    def find_spec(name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)


sys.meta_path.insert(0, WithoutPandas)
for line in sys.stdin:
    printed, failure = io.StringIO(), None
    try:
        with redirect_stdout(printed):
            run(*json.loads(line))
    except SystemExit as end:
        failure = end.code and f"exit {end.code}"
    except Exception:
        failure = traceback.format_exc()
    print(json.dumps([printed.getvalue(), failure]), flush=True)
