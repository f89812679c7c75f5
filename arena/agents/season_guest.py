"""The guest of a Python entry in a season: `bars_guest`, with a memory that outlives the process.

A setup is that of `bars_guest`, a memory, and the most bytes that one may take. After the bars, an
empty question asks for the memory: the variables of the entry's own modules, with its functions and
classes, and the random generators. The reply is empty if they cannot be pickled, or are too large.
Another setup may follow. Only this side of the wire ever unpickles a memory.
"""

import io
import os
import pickle
import sys
import zlib
from collections.abc import Generator
from contextlib import suppress
from importlib import import_module
from typing import Any

from arena.agents import bars_guest

PICKLER = "_cloudpickle"  # its name here, which leaves its own to an entry's libraries
END_OF_LOG = "\0"  # follows all that was printed for one bar
_PYTHON = sys.implementation.cache_tag


def _anchors(run: bars_guest.Run) -> dict[str, Any]:
    """Name what loading the entry makes anew, and a memory therefore only refers to."""
    anchors = {"random's": run.modules["random"]._inst, "numpy's": run.generator}
    for name, module in run.modules.items():
        anchors |= {name: module, f"{name}:": vars(module)}
    return anchors


def _dump(run: bars_guest.Run) -> tuple[list[str], bytes]:
    own = {name: vars(module) for name, module in run.modules.items() if name != "random"}
    names = {id(anchor): name for name, anchor in _anchors(run).items()}

    class Pickler(sys.modules[PICKLER].Pickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> str | None:
            return names.get(id(value))

    pickler = Pickler(file := io.BytesIO())
    pickler.globals_ref |= {id(variables): variables for variables in own.values()}
    kept = {
        name: {key: value for key, value in variables.items() if not key.startswith("__")}
        for name, variables in own.items()
    }
    # The entry's modules stay out of sight, so that its code is saved with the state inside it.
    random = sys.modules["random"] = run.modules["random"]
    try:
        pickler.dump((kept, run.decide, random.getstate(), run.generator.state))
    finally:
        del sys.modules["random"]
    return list(own), file.getvalue()


def _restore(run: bars_guest.Run, modules: list[str], content: bytes) -> None:
    for name in modules:  # some may have been imported only inside a function
        run.call(import_module, name)
    anchors = _anchors(run)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return anchors[name]

    unpickler = Unpickler(io.BytesIO(content))
    kept, run.decide, state, run.generator.state = run.call(Unpickler.load, unpickler)
    run.modules["random"].setstate(state)
    for name, variables in kept.items():
        vars(run.modules[name]).update(variables)


def _memory(runs: list[bars_guest.Run], most: int) -> bytes:
    try:
        memory = zlib.compress(pickle.dumps((_PYTHON, [_dump(run) for run in runs])), 1)
        if len(memory) < most:
            return memory
        cause = f"they take over {most >> 20} MB"
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
    print(f"The entry's variables cannot be saved ({cause}), so earlier bars are shown again.")
    return b""


def _woken(file: str, seeds: list[int], function: str, memory: bytes) -> list[bars_guest.Run]:
    runs = bars_guest.load(file, seeds, function)
    try:
        python, saved = pickle.loads(zlib.decompress(memory)) if memory else (_PYTHON, ())
        if python != _PYTHON:  # Its bytecode would load, and then crash.
            raise ValueError(f"it was saved by {python}")
        for run, own in zip(runs, saved, strict=False):
            _restore(run, *own)
    except Exception as error:  # as after an upgrade of Python, which must not end its season
        print(f"The entry's memory cannot be read ({error!r}), so it starts afresh.")
        return bars_guest.load(file, seeds, function)
    return runs


def replies(*setup: Any) -> Generator[tuple[bytes, Any], Any, str]:
    while True:
        file, seeds, risk, briefing, function, width, memory, most = setup
        runs = _woken(file, seeds, function, memory)
        answers = bars_guest.answering(runs, risk, briefing, width)
        question = yield next(answers)
        while question:
            try:
                reply = answers.send(question)
            except StopIteration as stop:
                return str(stop.value)
            question = yield reply
        memory = _memory(runs, most)
        with suppress(Exception):  # the entry may have closed or replaced its streams
            sys.stderr.flush()
            os.write(2, END_OF_LOG.encode())
        setup = yield memory, None
