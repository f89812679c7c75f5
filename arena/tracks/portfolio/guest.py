"""The portfolio's guest. Its notes are the entry's functions, and then each stage's answer.

To read a feature it interjects its name, as notes beside numbers that are not empty.
"""

import random
import runpy
import sys
from collections.abc import Callable, Generator
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from arena.agents.observation import Features, Floats, Item, frame

interject: Callable[[bytes, Any], Any]  # from the wire


def _feature(name: str) -> Floats:
    content, shape = interject(b"?", name)  # noqa: F821
    return np.frombuffer(content).reshape(shape)


def replies(main: str, seed: int) -> Generator[tuple[bytes, Any], Any, None]:
    sys.path.append(str(Path(main).absolute().parent))
    random.seed(seed)
    np.random.seed(seed)
    entry = runpy.run_path(main, run_name="__entry__")
    notes: Any = [name for name, value in entry.items() if callable(value)]
    seen: dict[str, Any] = {"seed": seed}
    while True:
        function, values, arrays = yield b"", notes
        seen |= values
        if "features" in values:
            seen["features"] = Features(dict.fromkeys(values["features"]), cache(_feature))
            seen["news"] = [Item.of(*each) for each in values["news"]]
            for item in seen["news"]:
                item["known"] = round(item["available_at"].timestamp() * 1e6)
            seen["times"] = np.frombuffer(values["times"], "M8[us]")
        for name, (content, shape) in arrays.items():
            seen[name] = np.frombuffer(content).reshape(shape)
        obs = SimpleNamespace(**seen)
        obs.frame = partial(frame, obs)
        notes = entry[function](obs)
