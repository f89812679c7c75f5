"""Whatever callers hand in becomes a checked float array here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
T = TypeVar("T")

LARGEST = 1e50  # its fourth power is still a float
_CACHED_CELLS = 1 << 15


def as_series(values: ArrayLike, name: str = "returns") -> Floats:
    """Return one series, from a list, an array, or a pandas or polars column.

    Raises:
        ValueError: If it is empty, has several columns, or holds anything but finite numbers.
    """
    array = _as_floats(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must be one series of numbers, not of shape {array.shape}")
    return array


def as_rows(table: ArrayLike, name: str = "returns") -> Floats:
    """Return a table of bars × strategies with one *row* for each strategy."""
    array = _as_floats(table, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be a table of bars × strategies, not of shape {array.shape}")
    return np.ascontiguousarray(np.atleast_2d(array.T))


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating)


def check_probability(value: float, name: str) -> None:
    if not 0 < value < 1:
        raise ValueError(f"{name} must lie between 0 and 1, such as 0.95, not {value}")


def map_rows(
    function: Callable[[Floats], Iterable[T]], series: Sequence[Floats], cells: int = _CACHED_CELLS
) -> list[T]:
    """Return a result for each series, from a function that takes many of one length as rows.

    A call gets about `cells` numbers at most: by default, what fits the processor's cache.
    """
    by_length = defaultdict(list)
    for index, values in enumerate(series):
        by_length[len(values)].append(index)
    results: dict[int, T] = {}
    for length, indices in by_length.items():
        step = max(1, cells // length)
        for start in range(0, len(indices), step):
            batch = indices[start : start + step]
            results.update(zip(batch, function(np.array([series[i] for i in batch])), strict=True))
    return [results[index] for index in range(len(series))]


def _as_floats(values: ArrayLike, name: str) -> Floats:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "mMc":
            raise TypeError(f"found {array.dtype}")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"{name} must hold only numbers, in columns of one length: {error}"
        ) from None
    if array.size == 0:
        raise ValueError(f"{name} is empty: give at least one number")
    usable = np.abs(array) <= LARGEST
    if not usable.all():
        place = np.argwhere(~np.atleast_1d(usable))[0].tolist()
        raise ValueError(
            f"{name} has {array[~usable][0]} at position {', '.join(map(str, place))}: "
            f"remove or fill values that are missing, or beyond {LARGEST:g}"
        )
    return array
