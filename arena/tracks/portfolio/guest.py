"""The portfolio's guest. Its notes are the entry's functions, and then each stage's answer."""

import random
import runpy
import sys
from collections.abc import Generator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np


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
        for name, (content, shape) in arrays.items():
            seen[name] = np.frombuffer(content).reshape(shape)
        notes = entry[function](SimpleNamespace(**seen))
