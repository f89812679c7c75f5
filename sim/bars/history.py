"""What happened to each run on each bar."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arena.sim.arrays import Floats
from arena.sim.bars.risk import Codes
from arena.sim.bars.state import DUST, RUIN, Flags, total


@dataclass(frozen=True)
class History:
    """Each array is bars × runs, with one row for the bar after each decision."""

    returns: Floats
    net_exposure: Floats  # carried through the bar
    gross_exposure: Floats
    turnover: Floats  # value traded, over the equity before the bar
    orders: NDArray[np.int32]
    violations: Codes

    @classmethod
    def of(cls, accounts: Floats, fills: Floats, violations: Codes, has_opens: Flags) -> "History":
        """Sum up `fills`, bars × symbols × runs, and the accounts before and after each bar.

        `accounts` is (bars + 1) × 3 × runs, with equity, cash and gross value.
        """
        equity, cash, gross = accounts.swapaxes(0, 1)
        base = np.maximum(equity, RUIN)

        def carried(at_close: Floats) -> Floats:
            """A fill at the open splits the bar between the old position and the new."""
            before, after = at_close[:-1], at_close[1:]
            return np.where(has_opens[:, None], (before + after) / 2, before)

        return cls(
            returns=(equity[1:] - equity[:-1]) / base[:-1],
            net_exposure=carried((equity - cash) / base),
            gross_exposure=carried(gross / base),
            turnover=total(fills, axis=1) / base[:-1],
            orders=np.add.reduce(fills > DUST * equity[:-1, None], axis=1, dtype=np.int32),
            violations=violations,
        )

    @classmethod
    def joined(cls, parts: Iterable["History"]) -> "History":
        """Return consecutive stretches of bars as one."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))
