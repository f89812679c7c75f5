"""Prices and accounts behind a window's latest board, by replaying what is public.

A position's drift gives its price away, so data that is withheld or private yields neither.
"""

from collections.abc import Container, Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from arena.contest.holdings import Statement
from arena.league.protocol import events as ev
from arena.league.protocol import judging
from arena.league.protocol.play import Play, split
from arena.league.protocol.state import Window
from arena.league.readers.reader import LeagueReader
from arena.sim.buffers import distinct, strings, to_arrow, whole

_AT_ONCE = 16  # entries of an ordinary window, whose whole trajectories are then in memory


def is_public(window: Window) -> bool:
    """Say whether anyone has the data that the latest board was scored on."""
    events = [round_.data.event for round_ in window.published[0 if window.season else -1 :]]
    history: list[ev.DataEvent] = [window.history.event] if window.history else []
    return all(window.blob_of(table) for each in (*history, *events) for table in each.artifacts())


def prices(league: LeagueReader, window: Window) -> pa.Table | None:
    """Return the public bars as last corrected, with those that entries were only shown."""
    artifacts = [window.history.event.data] if window.history else []
    for event in (round_.data.event for round_ in window.published):
        adds = window.season and not isinstance(event, ev.DataCorrected)
        artifacts = [*artifacts, event.data] if adds else [event.data]
    parts = [table for each in artifacts if (table := league.table(window, each)) is not None]
    return (
        window.track.prices(pa.concat_tables(parts, promote_options="default")) if parts else None
    )


def holdings(
    league: LeagueReader,
    window: Window,
    names: Container[str] | None = None,
    first_seed: bool = False,
) -> Iterator[pa.Table]:
    """Yield tables of `HOLDINGS`, under the names on the board. One entry's rows are in one.

    `names` and `first_seed` say what is needed, which may save time.
    """
    if window.track.has_holdings and is_public(window):
        if window.season:
            yield from _of_season(league, window, first_seed)
        else:
            yield from _of_round(league, window, names, first_seed)


def statements(
    league: LeagueReader, window: Window, last: int, names: Container[str]
) -> dict[str, list[Statement]]:
    """Return each entry's `last` decisions, where they are public."""
    round_, track = window.published[-1], window.track
    if not window.season:
        made = league.trajectories(window, round_, names)
        return {name: track.statements(trajectory, last) for name, trajectory in made}
    artifacts = [each.decisions for each in window.published if each.decisions][-last:]
    if not artifacts:
        return {}
    by_account = split(pa.concat_tables(map(league.public_table, artifacts)).sort_by("name"))
    return {
        name: track.statements(by_account[account], last)
        for name, account in window.accounts(round_).items()
        if name in names and account in by_account
    }


def _of_round(
    league: LeagueReader, window: Window, names: Container[str] | None, first_seed: bool
) -> Iterator[pa.Table]:
    round_ = window.published[-1]
    event = round_.data.event
    salt = window.retired.event.salt if window.retired else event.salt
    named = {name: league.table(window, each) for name, each in event.tables.items()}
    material = judging.prepare(window, league.table(window, event.data), named, salt)
    trajectories = league.trajectories(window, round_, names)
    while batch := dict(islice(trajectories, _AT_ONCE)):
        yield window.track.holdings(batch, material, first_seed)


def _of_season(league: LeagueReader, window: Window, first_seed: bool) -> Iterator[pa.Table]:
    parts = []

    def keep(play: Play) -> None:
        rows = play.season.holdings()
        parts.append(rows.filter(pc.field("seed") == 0) if first_seed else rows)

    Play.through(window, window.published, league.public_table, keep)
    if parts:
        rows = pa.concat_tables(parts)
        shown = {account: name for name, account in window.accounts(window.published[-1]).items()}
        accounts, owners = distinct(whole(rows["name"]))
        yield rows.set_column(
            0, "name", strings([shown[a] for a in accounts]).take(to_arrow(owners))
        )
