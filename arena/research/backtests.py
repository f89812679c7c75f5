"""A backtest for an agent: a summary of each day to read, and files to study or plot."""

from collections.abc import Sequence

import numpy as np

from arena.core.models import Json
from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.research.workspace import Workspace, clipped
from arena.sim.book.accounts import Result
from arena.sim.book.day import ASK, BID, Day
from arena.sim.book.session import MAIN, Session
from arena.sim.book.summary import summarise
from arena.sim.book.terms import Terms
from arena.sim.wording import csv_text
from arena.tracks.book.rules import BookRules
from arena.tracks.book.sandboxed import play_sandboxed

_MAX_LOG = 2_000_000  # characters of one day's prints
_SHOWN = (
    *("day", "total", "pnl", "drawdown", "sharpe", "combined", "position", "passive_share"),
    *("units_by_product", "conversions", "slowest_call_ms", "warnings"),
)


def backtest(
    strategy: str, days: Sequence[Day], terms: Terms, rules: BookRules, workspace: Workspace
) -> Json:
    """Play days just as the held-out one will be played."""
    entry = Entry("code", MAIN, {MAIN: strategy.encode()})
    summaries = []
    for day in days:
        try:
            session = play_sandboxed(entry, MAIN, day, terms, rules, keep_printed=True)
        except EntryFailedError as error:
            raise ValueError(f"the strategy failed on day {day.number}: {error}") from None
        files, summary = _files(session), summarise(session)
        workspace.write(files)
        summaries.append({key: summary[key] for key in _SHOWN} | {"files": list(files)})
    return {"total": sum(each["total"] for each in summaries), "days": summaries}


def _files(session: Session) -> dict[str, str]:
    day = session.result.day
    printed = (
        f"{day.timestamps[tick]}: {text.rstrip()}\n" for tick, text in session.printed.items()
    )
    stem = f"backtest/round_{day.round}_day_{day.number}"
    return {
        f"{stem}_ticks.csv": _ticks(session.result),
        f"{stem}_fills.csv": _fills(session.result),
        f"{stem}_printed.txt": clipped("".join(printed), _MAX_LOG),
    }


def _ticks(result: Result) -> str:
    day = result.day
    ticks, products = np.indices(result.pnl.shape)
    grids = {
        "timestamp": day.timestamps[ticks],
        "product": np.array(day.products)[products],
        "bid": day.touch(BID),
        "ask": day.touch(ASK),
        "mark": result.marks,
        "position": result.positions,
        "pnl": result.pnl,
        "total_pnl": result.equity[ticks],
    }
    return csv_text(grids, zip(*(grid.ravel().tolist() for grid in grids.values()), strict=True))


def _fills(result: Result) -> str:
    day = result.day
    rows = (
        (day.timestamps[tick], day.products[product], price, quantity, passive)
        for tick, product, price, quantity, passive, _ in result.fills.tolist()
    )
    return csv_text(["timestamp", "product", "price", "quantity", "passive"], rows)
