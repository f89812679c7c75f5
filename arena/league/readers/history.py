"""Boards as they were signed, one after another. Nothing is scored again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from arena.core.models import Json
from arena.league.protocol import judging
from arena.league.protocol.state import PoolKey
from arena.league.protocol.window import Round, Window
from arena.league.readers.reader import LeagueReader


@dataclass(frozen=True)
class PastBoard:
    window: str | None  # None for standings
    track: str
    evidence: str
    time: datetime  # in a season that of its last bar, and else when it was published
    published: datetime
    interim: bool
    rows: Sequence[Json]

    @property
    def places(self) -> dict[str, int]:
        return {row["name"]: place for row in self.rows if (place := place_of(row))}


def place_of(row: Json) -> int | None:
    """Only entrants have one. Method 1 has only the ranks of the certified."""
    place: int | None = row.get("place", row["rank"])
    return place if row["role"] == "entrant" else None


def histories(league: LeagueReader) -> Iterator[list[PastBoard]]:
    """Yield the boards of each window that stands, and of each pool of several windows."""
    yield from (of_window(w) for w in league.state.windows.values() if not w.cancelled)
    for key, members in league.state.pooled().items():
        if len(members) > 1:
            yield of_standings(league, key)


def of_window(window: Window, start: int = 0) -> list[PastBoard]:
    boards, bar = [], None
    for index, round_ in enumerate(window.published):
        bar = round_.data.event.bar or bar  # a correction scores the same bars again
        if index >= start:
            boards.append(of_round(window, round_, bar))
    return boards


def of_round(window: Window, round_: Round, bar: datetime | None = None) -> PastBoard:
    assert round_.board
    board, published = round_.board.event, round_.board.time
    rows = [round_.scores[name].event.row for name in board.order]
    about = window.name, window.rules.track, board.evidence
    return PastBoard(*about, bar or published, published, round_.data.event.interim, rows)


def of_standings(league: LeagueReader, key: PoolKey, last: int = 0) -> list[PastBoard]:
    """Return every signed version, or the `last` few. Method 1 signed none."""
    standings, boards = league.state.standings.get(key), []
    for logged in standings.published[-last:] if standings else ():
        rows = judging.released_scores(league.public_table(logged.event.results)).rows
        boards.append(PastBoard(None, *key, logged.time, logged.time, False, rows))
    return boards
