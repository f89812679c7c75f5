"""A run's series as blobs, and back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.checking.results import Hurdle, Measured
from arena.journal.events import Record
from arena.ledger import Reader, VerificationError, blob_name
from arena.scoring.series import Series

_LAYOUTS = {"f64": "<f8", "i64": "<M8[us]"}


def record_of(
    measured: Measured, year: float | None, hurdle: Hurdle, blobs: dict[str, bytes]
) -> Record:
    """Describe a run, and add its arrays to `blobs`. Runs on one calendar share its blob."""

    def keep(array: NDArray[Any], extension: str) -> str:
        content = array.astype(_LAYOUTS[extension]).tobytes()
        blobs[name := blob_name(content, extension)] = content
        return name

    returns, edge, beta = measured
    deflation, times = measured.deflated(1, year), edge.times
    first, last = (None, None) if times is None else times[[0, -1]].astype("M8[D]").tolist()
    return Record(
        returns=keep(returns.values + 0.0, "f64"),  # −0 is the same return as 0
        edge=keep(edge.values + 0.0, "f64"),
        times=None if times is None else keep(times, "i64"),
        first=first,
        last=last,
        bars=len(edge.values),
        periods_per_year=year,
        hurdle=hurdle.words,
        beta=beta,
        net_of_interest=hurdle.has_interest,
        sharpe=deflation.moments.sharpe if deflation.moments.deviation else None,
        t=deflation.t,
        effective_bars=deflation.effective_observations,
    )


@dataclass
class Blobs:
    """Reads records, and each calendar among them only once."""

    _calendars: dict[str, NDArray[Any]] = field(default_factory=dict)

    def series(self, name: str, blob: str, record: Record, log: Reader) -> Series:
        """Return `record.returns` or `record.edge`, whichever `blob` is."""
        if record.times and record.times not in self._calendars:
            self._calendars[record.times] = _array(log, record.times, "i64", record.bars)
        times = self._calendars[record.times] if record.times else None
        return Series(name, _array(log, blob, "f64", record.bars), times)

    def measured(self, name: str, record: Record, log: Reader) -> Measured:
        returns, edge = (self.series(name, b, record, log) for b in (record.returns, record.edge))
        return Measured(returns, edge, record.beta)


def _array(log: Reader, name: str, extension: str, bars: int) -> NDArray[Any]:
    if len(content := log.read_blob(name)) != 8 * bars:
        raise VerificationError(f"{name} does not hold the {bars:,} bars of its run")
    return np.frombuffer(content, _LAYOUTS[extension])
