"""What an entry's page shows of its account: its holdings, and its latest trades and reasons.

All of it is the first seed's. The others differ from it only by chance.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.contest.holdings import Statement
from arena.core.tables import split
from arena.core.times import from_micros
from arena.league.protocol.window import Window
from arena.league.readers import holdings
from arena.league.readers.reader import LeagueReader
from arena.sim.arrays import Floats
from arena.sim.buffers import distinct, to_numpy, whole

TURNS = 30  # that a page shows
READ = 60  # of an entry's latest decisions, for their reasons
_TRADES = 8  # that a turn names


class Trade(NamedTuple):
    symbol: str
    share: float  # of equity; a sale is negative
    price: float


class Turn(NamedTuple):
    """One decision, and what came of it."""

    time: datetime  # of its fills, or else of the decision
    trades: Sequence[Trade] = ()  # the largest
    smaller: int = 0  # how many more there were
    cost: float = 0  # as a share of equity
    stated: Statement | None = None


@dataclass
class Account:
    """It takes its record in stretches, oldest first, and keeps only what is shown."""

    replayed: bool  # otherwise only what it asked for is known
    time: int = 0  # of the last bar on which it held or traded, in µs
    held: dict[str, float] = field(default_factory=dict)  # the largest first
    trades: int = 0
    cost: float = 0  # the sum of their shares of equity
    _filled: dict[int, Turn] = field(default_factory=dict)  # these two by the decision's time
    _stated: dict[int, Statement] = field(default_factory=dict)

    @property
    def turns(self) -> list[Turn]:
        """The newest first."""
        latest = sorted(self._filled.keys() | self._stated.keys(), reverse=True)[:TURNS]
        return [
            self._filled.get(time, Turn(from_micros(time)))._replace(stated=self._stated.get(time))
            for time in latest
        ]

    def add_holdings(self, rows: pa.Table) -> None:
        time, decided = (to_numpy(whole(rows[name]), np.int64) for name in ("time", "decided"))
        weight, traded, cost, price = (
            to_numpy(whole(rows[n]), np.float64) for n in ("weight", "traded", "cost", "price")
        )
        known, symbol = distinct(whole(rows["symbol"]))
        fills = np.flatnonzero(traded)
        bars = np.split(fills, np.flatnonzero(np.diff(time[fills])) + 1) if len(fills) else []
        for bar in bars[-TURNS:]:
            named = _largest_first(bar, traded)[:_TRADES]
            trades = [Trade(known[symbol[at]], traded.item(at), price.item(at)) for at in named]
            self._filled[decided.item(bar[0])] = Turn(
                from_micros(time.item(bar[0])),
                trades,
                len(bar) - len(named),
                cost[bar].sum().item(),
            )
        self._filled = dict(list(self._filled.items())[-TURNS:])
        last = _largest_first(np.flatnonzero((time == time[-1]) & (weight != 0)), weight)
        self.time, self.held = time.item(-1), {known[symbol[at]]: weight.item(at) for at in last}
        self.trades, self.cost = self.trades + len(fills), self.cost + cost.sum().item()

    def add_statements(self, stated: Iterable[Statement]) -> None:
        """The weights that it asked for are of interest only where no trade is public."""
        for each in stated:
            kept = each._replace(weights=None) if self.replayed else each
            if kept.reason or kept.spent or kept.weights is not None:
                self._stated[kept.time] = kept
        self._stated = dict(list(self._stated.items())[-READ:])


class Accounts(dict[str, Account]):
    def __init__(self, replayed: bool = False) -> None:
        self.replayed = replayed

    def __missing__(self, name: str) -> Account:
        return self.setdefault(name, Account(self.replayed))

    def add(self, tables: Iterable[pa.Table]) -> None:
        for table in tables:
            for name, rows in split(table.sort_by("name")).items():
                self[name].add_holdings(rows)
        latest = max((account.time for account in self.values()), default=0)
        for account in self.values():  # A delisting ends a position with no trade.
            account.held = account.held if account.time == latest else {}


def of_window(league: LeagueReader, window: Window, names: Collection[str]) -> Accounts:
    """Return those behind the latest board of a window that is no season, as far as is public."""
    accounts = Accounts(holdings.can_replay(window))
    if names and not window.withheld:
        for name, trajectory in league.trajectories(window, window.published[-1], names):
            accounts[name].add_statements(window.track.statements(trajectory, READ))
        accounts.add(holdings.holdings(league, window, names, first_seed=True))
    return accounts


def _largest_first(rows: NDArray[np.intp], values: Floats) -> list[int]:
    return list(rows[np.argsort(-abs(values[rows]), kind="stable")].tolist())
