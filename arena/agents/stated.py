"""What every wire shares: which symbols an agent may know of, and what it may state."""

import numpy as np

from arena.agents.bars_guest import MAX_RATIONALE
from arena.entries.failures import EntryFailedError
from arena.sim.market import Market

MAX_COST = 1e15  # so that no sum of costs overflows


class Listings:
    """The symbols listed so far, oldest first, so that no gap or position betrays a later one."""

    def __init__(self, market: Market) -> None:
        self.columns: list[int] = []  # in the market
        self._symbols = market.symbols
        priced = ~np.isnan(market.close)
        firsts = np.where(priced.any(axis=0), priced.argmax(axis=0), len(priced)).tolist()
        self._waiting = sorted(((bar, column) for column, bar in enumerate(firsts)), reverse=True)

    def advance(self, bar: int) -> list[str]:
        """Move on to `bar`, and return the names that are new."""
        names = []
        while self._waiting and self._waiting[-1][0] <= bar:
            self.columns.append(self._waiting.pop()[1])
            names.append(self._symbols[self.columns[-1]])
        return names


def rationale(text: str) -> str | None:
    """Return an agent's words in a length and an encoding that a trajectory can hold."""
    return text[:MAX_RATIONALE].encode(errors="replace").decode() or None


def invalid(detail: str) -> EntryFailedError:
    return EntryFailedError("invalid_decision", detail)
