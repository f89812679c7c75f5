"""What the site has made of a season so far. A large league's is cached, so a day adds one bar."""

import pickle
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
from blake3 import blake3

from arena.core.home import private_folder
from arena.core.tables import split
from arena.league.protocol import events as ev
from arena.league.protocol.window import Window
from arena.league.readers import history, holdings, reader
from arena.league.readers.history import PastBoard
from arena.league.readers.reader import LeagueReader
from arena.league.readers.snapshots import code_digest
from arena.ledger.files import write_file
from arena.site.accounts import READ, Account, Accounts

_PLACES = ("name", "role", "rank", "place", "place_low", "place_high")
_AT_ONCE = 5  # bars, whose decisions for every seed are then in memory


@dataclass
class SeasonSoFar:
    accounts: Accounts  # under their names in the season's tables
    boards: list[PastBoard] = field(default_factory=list)  # with only the places in their rows
    replay: holdings.SeasonReplay = field(default_factory=holdings.SeasonReplay)

    def by_name(self, window: Window) -> dict[str, Account]:
        named = window.accounts(window.published[-1]).items()
        return {name: self.accounts[own] for name, own in named if own in self.accounts}

    def catch_up(self, league: LeagueReader, window: Window) -> None:
        decided = [
            each.decisions for each in window.published[len(self.boards) :] if each.decisions
        ]
        for start in range(max(len(decided) - READ, 0), len(decided), _AT_ONCE):
            tables = map(league.public_table, decided[start : start + _AT_ONCE])
            for name, rows in split(pa.concat_tables(tables).sort_by("name")).items():
                self.accounts[name].add_statements(window.track.statements(rows, READ))
        if self.accounts.replayed:
            self.accounts.add([self.replay.catch_up(league, window, True)])
        for board in history.of_window(window, start=len(self.boards)):
            rows = [{key: row[key] for key in _PLACES if key in row} for row in board.rows]
            self.boards.append(replace(board, rows=rows))


def so_far(league: LeagueReader, window: Window) -> SeasonSoFar:
    """Return a season up to its latest board."""
    worth_caching = league.state.size > reader.SNAPSHOT_EVERY
    season = _cached(league, window) if worth_caching else None
    season = season or SeasonSoFar(Accounts(holdings.can_replay(window)))
    if len(season.boards) < (boards := len(window.published)):
        season.catch_up(league, window)
        with suppress(OSError):
            if worth_caching:
                body = pickle.dumps(season)
                head = pickle.dumps((boards, _stamp(league, window, boards, body)))
                write_file(_path(league, window), head + body, 0o600)
    return season


def _cached(league: LeagueReader, window: Window) -> SeasonSoFar | None:
    faults = OSError, EOFError, ValueError, pickle.PickleError
    with suppress(*faults), _path(league, window).open("rb") as file:
        (boards, stamp), body = pickle.load(file), file.read()
        if boards <= len(window.published) and stamp == _stamp(league, window, boards, body):
            season: SeasonSoFar = pickle.loads(body)
            return season
    return None


def _stamp(league: LeagueReader, window: Window, boards: int, body: bytes) -> object:
    """A correction changes every account from the first bar on, and private data hides them."""
    last = window.published[boards - 1].board
    assert last
    corrections = sum(isinstance(each.data.event, ev.DataCorrected) for each in window.published)
    code = code_digest("site", "league", "contest", "tracks", "sim", "scoring")
    (event,) = league.log.events(last.seq, last.seq + 1)
    return event.hash, corrections, holdings.can_replay(window), blake3(body, key=code).digest()


def _path(league: LeagueReader, window: Window) -> Path:
    name = blake3(bytes(league.folder.resolve() / window.name)).hexdigest(16)
    return private_folder("cache") / f"site-{name}"
