"""Prices and accounts behind a window's latest board, by replaying what is public.

A position's drift gives its price away, so data that is withheld or private yields neither.
"""

from collections.abc import Container, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from arena.contest.holdings import HOLDINGS
from arena.contest.workers import next_batch
from arena.league.protocol import events as ev
from arena.league.protocol import judging
from arena.league.protocol.play import Play
from arena.league.protocol.window import Window
from arena.league.readers.reader import LeagueReader
from arena.sim.buffers import distinct, strings, to_arrow, whole


def can_replay(window: Window) -> bool:
    """Say whether there are holdings, and anyone has the data that they follow from."""
    events = [round_.data.event for round_ in window.published[0 if window.season else -1 :]]
    history: list[ev.DataEvent] = [window.history.event] if window.history else []
    tables = (table for each in (*history, *events) for table in each.artifacts())
    return window.track.has_holdings and all(map(window.blob_of, tables))


def prices(league: LeagueReader, window: Window) -> pa.Table | None:
    """Return the public bars as last corrected, with those that entries were only shown."""
    artifacts = [window.history.event.data] if window.history else []
    for event in (round_.data.event for round_ in window.published):
        adds = window.season and not isinstance(event, ev.DataCorrected)
        artifacts = [*artifacts, event.data] if adds else [event.data]
    parts = [table for each in artifacts if (table := league.table(window, each)) is not None]
    if not parts:
        return None
    return window.track.prices(pa.concat_tables(parts, promote_options="default"))


def holdings(
    league: LeagueReader,
    window: Window,
    names: Container[str] | None = None,
    first_seed: bool = False,
) -> Iterator[pa.Table]:
    """Yield tables of `HOLDINGS`, under the names on the board. A run's rows come oldest first.

    `names` and `first_seed` say what is needed, which may save time.
    """
    if can_replay(window):
        if window.season:
            yield _of_season(league, window, first_seed)
        else:
            yield from _of_round(league, window, names, first_seed)


def _of_round(
    league: LeagueReader, window: Window, names: Container[str] | None, first_seed: bool
) -> Iterator[pa.Table]:
    round_ = window.published[-1]
    event, salt = round_.data.event, window.salt_in(round_)
    named = {name: league.table(window, each) for name, each in event.tables.items()}
    material = judging.prepare(window, league.table(window, event.data), named, salt)
    trajectories = league.trajectories(window, round_, names)
    while batch := dict(next_batch(trajectories)):
        yield from window.track.holdings(batch, material, first_seed)
        del batch  # before the next is read


def _of_season(league: LeagueReader, window: Window, first_seed: bool) -> pa.Table:
    rows = SeasonReplay().catch_up(league, window, first_seed)
    shown = {account: name for name, account in window.accounts(window.published[-1]).items()}
    accounts, owners = distinct(whole(rows["name"]))
    return rows.set_column(0, "name", strings([shown[a] for a in accounts]).take(to_arrow(owners)))


class SeasonReplay:
    """It pickles, to go on another day. After a correction, start a new one."""

    def __init__(self) -> None:
        self._play: Play | None = None
        self._rounds = 0

    def catch_up(self, league: LeagueReader, window: Window, first_seed: bool) -> pa.Table:
        """Return the `HOLDINGS` of the bars since the last call, under their accounts' names."""
        parts, fetch = [HOLDINGS.empty_table()], league.public_table

        def keep(play: Play) -> None:
            rows = play.season.holdings()
            parts.append(rows.filter(pc.field("seed") == 0) if first_seed else rows)
            play.record.rows = None  # readers take outcomes from the ledger

        if self._play is None:
            self._play = Play.through(window, window.published, fetch, keep)
        else:
            for round_ in window.published[self._rounds :]:
                if round_.data.event.bar:
                    self._play.settle(window, round_, fetch(round_.data.event.data), fetch)
                    keep(self._play)
        self._rounds = len(window.published)
        return pa.concat_tables(parts)
