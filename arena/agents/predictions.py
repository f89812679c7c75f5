"""What `predict` may return. This runs in the sandbox, so it imports nothing of arena."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_grid(answer: Any, columns: Mapping[str, int], numbers: int) -> NDArray[np.float64]:
    """Return numbers × symbols, NaN where none is given. Of several, the last is optional.

    An answer is None, has values by symbol (a dict, or pandas' series or frame), or is an array
    in the order of `columns`.
    """
    grid = np.full((numbers, len(columns)), np.nan)
    if answer is None:
        return grid
    names = list(columns)
    if isinstance(answer, Mapping):
        names, answer = list(answer), list(answer.values())
    elif hasattr(answer, "iloc"):
        names = list(answer.index)
    if strange := [name for name in names if name not in columns]:
        raise ValueError(f"{strange[0]!r} is not in obs.symbols")
    if len(set(names)) < len(names):
        raise ValueError("it names a symbol twice")
    values = np.asarray(answer, np.float64)
    if values.ndim == 1:
        values = values[:, None]
    widths = (1,) if numbers == 1 else (numbers - 1, numbers)
    if names and values.shape not in [(len(names), width) for width in widths]:
        each = "one number" if numbers == 1 else f"{numbers - 1} or {numbers} numbers"
        raise ValueError(f"give {each} for each of {len(names)} symbols, not shape {values.shape}")
    if names:
        grid[: values.shape[1], [columns[name] for name in names]] = values.T
    return grid
