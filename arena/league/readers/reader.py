"""A league folder as anyone may read it: no key, no write access, and nothing but the log."""

import gc
from collections.abc import Container, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from time import time_ns
from typing import TYPE_CHECKING

from arena import ledger
from arena.core.times import from_micros
from arena.league.protocol import events as ev
from arena.league.protocol.commitments import is_signed
from arena.league.protocol.order import UNSIGNED, bad_signature, out_of_order
from arena.league.protocol.state import State
from arena.league.protocol.window import Logged, Round, Window
from arena.league.readers import snapshots
from arena.ledger import Event, Reader, VerificationError
from arena.ledger.errors import NewerArenaError

if TYPE_CHECKING:
    import pyarrow as pa

    from arena.league.protocol.play import Record

SNAPSHOT_EVERY = 1_000  # events
SHELVE_EVERY = 10_000


class LeagueReader:
    """The state and tables of a league. `boards` and `status`, beside this module, build on it.

    Reading checks the order of events. Only `arena.verify` checks the chain, entrants'
    signatures and the scores.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.log = Reader(self.folder)
        self._state: State | None = None
        self.records: dict[str, Record] = {}  # by window: a season's outcomes, as last read

    @property
    def state(self) -> State:
        return self._state or self.refresh()

    @property
    def title(self) -> str:
        return self.state.rules.title or self.state.created.event.origin

    def refresh(self) -> State:
        """Fold in whatever was appended since the last look."""
        state, self._state = self._state, None
        if state is None and self.log.size > SNAPSHOT_EVERY:
            state = snapshots.load(self.log)
        start = state.size if state else 0
        try:
            with _collecting_no_cycles():
                for count, event in enumerate(self.log.events(start), 1):
                    state, _ = follow(state, event, signatures=False)
                    if not count % SHELVE_EVERY:
                        snapshots.shelve(state)
        except NewerArenaError:
            ledger.verify(self.folder)  # Anyone can edit a file to look newer.
            raise
        assert state, "a ledger is never empty"
        if state.size - start > SNAPSHOT_EVERY:
            snapshots.save(self.log, state)
        self._state = state
        return state

    def forget(self) -> None:
        """Drop the state, which no longer matches the log."""
        self._state = None

    def public_table(self, artifact: ev.Artifact) -> "pa.Table":
        assert artifact.blob
        return self._read(artifact.blob)

    def table(self, window: Window, artifact: ev.Artifact | None) -> "pa.Table | None":
        """Return a window's table, or None if it is not public."""
        blob = window.blob_of(artifact) if artifact else None
        return self._read(blob) if blob else None

    def _read(self, blob: str) -> "pa.Table":
        from arena.core.tables import from_parquet

        return from_parquet(self.log.read_blob(blob))

    def outcomes(self, window: Window, round_: Round) -> "dict[str, pa.Table]":
        if window.season:
            from arena.league.protocol.play import Record

            record = self.records.setdefault(window.name, Record())
            rounds = [each for each in window.rounds if each.data.seq <= round_.data.seq]
            record.read(rounds, self.public_table)
            return record.outcomes(window, round_)
        from arena.league.protocol.judging import stored_outcomes

        return stored_outcomes(round_, partial(self.table, window))

    def trajectories(
        self, window: Window, round_: Round, only: Container[str] | None = None
    ) -> "Iterator[tuple[str, pa.Table]]":
        """Yield the public trajectories behind a board: in a season, one for each entry and bar."""
        if not window.season:
            for name, logged in round_.trajectories.items():
                wanted = logged.event.trajectory if only is None or name in only else None
                if (table := self.table(window, wanted)) is not None:
                    yield name, table
            return
        from arena.core.tables import split

        names = {account: name for name, account in window.accounts(round_).items()}
        for each in window.rounds:
            if each.decisions and each.data.seq <= round_.data.seq:
                for account, table in split(self.public_table(each.decisions)).items():
                    if only is None or names[account] in only:
                        yield names[account], table

    def now(self) -> datetime:
        return from_micros(time_ns() // 1000)


def follow(
    state: State | None, event: Event, *, signatures: bool = True
) -> tuple[State, Logged[ev.LeagueEvent]]:
    """Fold one event into a state, or raise VerificationError if it may not come next."""
    try:
        logged = typed(event)
    except NewerArenaError:
        by_entrant = issubclass(ev.KINDS.get(event.type, ev.LeagueEvent), ev.SignedByEntrant)
        if by_entrant and not (state and is_signed(state.id, event.type, event.payload)):
            raise VerificationError(f"{event.type}: {UNSIGNED}", event.seq) from None
        raise
    if state is None:
        if not isinstance(logged.event, ev.LeagueCreated):
            raise VerificationError("a league starts with league_created", event.seq)
        return State(event.hash, Logged(0, logged.time, logged.event)), logged
    unsigned = signatures and bad_signature(state, logged.event, event.payload)
    if reason := unsigned or out_of_order(state, logged.time, logged.event):
        raise VerificationError(f"{event.type}: {reason}", event.seq)
    state.apply(logged)
    return state, logged


@contextmanager
def _collecting_no_cycles() -> Iterator[None]:
    """A fold makes none, and the search for them takes a fifth of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def typed(event: Event) -> Logged[ev.LeagueEvent]:
    try:
        return Logged(event.seq, from_micros(event.time), ev.parse_event(event.type, event.payload))
    except NewerArenaError:
        raise
    except ValueError as error:
        raise VerificationError(f"{event.type}: {error}", event.seq) from None
