"""What an entry's page shows of its account: its holdings, and its latest trades and reasons.

All of it is the first seed's. The others differ from it only by chance.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.contest.holdings import Statement
from arena.core.times import from_micros
from arena.league.protocol.play import split
from arena.league.protocol.state import Window
from arena.league.readers import holdings
from arena.league.readers.reader import LeagueReader
from arena.sim.arrays import Floats
from arena.sim.buffers import distinct, to_numpy, whole

TURNS = 30  # that a page shows
_READ = 60  # of an entry's latest decisions, for their reasons


class Trade(NamedTuple):
    symbol: str
    share: float  # of equity; a sale is negative
    price: float


@dataclass
class Turn:
    """One decision, and what came of it."""

    time: datetime  # of its fills, or else of the decision
    trades: list[Trade] = field(default_factory=list)  # the largest first
    cost: float = 0  # as a share of equity
    stated: Statement | None = None


@dataclass
class Account:
    replayed: bool  # otherwise only what it asked for is known
    time: int = 0  # of the last bar on which it held or traded, in µs
    held: dict[str, float] = field(default_factory=dict)  # the largest first
    turns: list[Turn] = field(default_factory=list)  # the newest first
    trades: int = 0
    cost: float = 0  # the sum of their shares of equity


def accounts(league: LeagueReader, window: Window, names: Collection[str]) -> dict[str, Account]:
    """Return those behind a window's latest board, as far as they are public."""
    if not names or window.withheld:
        return {}
    stated = holdings.statements(league, window, _READ, names)
    replayed = window.track.has_holdings and holdings.is_public(window)
    found = {
        name: _replayed(rows, stated.get(name, ()))
        for table in holdings.holdings(league, window, names, first_seed=True)
        for name, rows in split(table.sort_by("name")).items()
    }
    latest = max((account.time for account in found.values()), default=0)
    for account in found.values():
        account.held = account.held if account.time == latest else {}
    for name in stated.keys() - found.keys():
        found[name] = Account(replayed, turns=_with_reasons({}, stated[name], replayed))
    return found


def _replayed(rows: pa.Table, stated: Sequence[Statement]) -> Account:
    time, decided = (to_numpy(whole(rows[name]), np.int64) for name in ("time", "decided"))
    weight, traded, cost, price = (
        to_numpy(whole(rows[name]), np.float64) for name in ("weight", "traded", "cost", "price")
    )
    known, symbol = distinct(whole(rows["symbol"]))
    fills, turns = np.flatnonzero(traded), dict[int, Turn]()
    recent = fills[np.isin(time[fills], np.unique(time[fills])[-TURNS:])]
    for at in _largest_first(recent, traded):
        if (due := int(decided[at])) not in turns:
            turns[due] = Turn(from_micros(int(time[at])))
        turns[due].trades.append(Trade(known[symbol[at]], float(traded[at]), float(price[at])))
        turns[due].cost += float(cost[at])
    last = _largest_first(np.flatnonzero((time == time[-1]) & (weight != 0)), weight)
    held = {known[symbol[at]]: float(weight[at]) for at in last}
    shown = _with_reasons(turns, stated, replayed=True)
    return Account(True, int(time[-1]), held, shown, len(fills), float(cost.sum()))


def _largest_first(rows: NDArray[np.intp], values: Floats) -> list[int]:
    return list(rows[np.argsort(-abs(values[rows]), kind="stable")].tolist())


def _with_reasons(
    turns: dict[int, Turn], stated: Sequence[Statement], replayed: bool
) -> list[Turn]:
    """A decision with no trade is shown if it says something, or if no trade is public."""
    for each in stated:
        asked = each.weights is not None and not replayed
        if each.time in turns or each.reason or each.spent or asked:
            turns.setdefault(each.time, Turn(from_micros(each.time))).stated = each
    return [turns[time] for time in sorted(turns, reverse=True)[:TURNS]]
