"""What cash paid: the shipped 3-month Treasury yield.

Scores depend on it, so the file is pinned here: later yields belong in a new file and method.
"""

import gzip
import hashlib
import re
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

FLAT_RATE = 0.04
"""A year, on dates that the yields do not cover."""

_FILE = "treasury_yields_1d.csv.gz"
_SHA256 = "cb0c419ecfdf682a4b8f350a7fa536eec0b498dad8c249e4b465947fb9c82ccd"


def cash_rates(times: NDArray[np.datetime64]) -> NDArray[np.float64]:
    """Return the yearly rate over each bar: the latest yield by the day of the bar before."""
    dates, rates = _yields()
    days = np.concatenate([times[:1], times[:-1]]).astype("M8[D]")
    latest = np.searchsorted(dates, days, "right") - 1
    return np.where((latest >= 0) & (days <= dates[-1]), rates[latest], FLAT_RATE)


@cache
def _yields() -> tuple[NDArray[np.datetime64], NDArray[np.float64]]:
    packed = (files("arena.data") / _FILE).read_bytes()
    if hashlib.sha256(packed).hexdigest() != _SHA256:
        raise ValueError(f"the bundled file {_FILE} fails its checksum: install arena again")
    rows = re.findall(r"\n(.{10}),UST3M,(.+)", gzip.decompress(packed).decode())
    dates, percents = zip(*rows, strict=True)
    return np.array(dates, "M8[D]"), np.array(list(map(float, percents))) / 100
