"""A league as its host holds it: with the key to append, and the vault of its secrets."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
from nacl.signing import SigningKey

from arena.core import tables
from arena.core.dataset import Dataset
from arena.core.home import Vault, home, host_key_path, private_folder, read_key, write_key
from arena.core.times import show, to_micros
from arena.league.host import guards
from arena.league.host.exchanges import season_sessions
from arena.league.protocol import events as ev
from arena.league.protocol import judging
from arena.league.protocol.order import objection
from arena.league.protocol.rules import Rules
from arena.league.protocol.state import State
from arena.league.protocol.window import Logged, Round, Window
from arena.league.readers.reader import LeagueReader
from arena.ledger import Ledger, blob_name, verifier_key

if TYPE_CHECKING:
    from arena.league.protocol.play import Play

Clock = Callable[[], datetime]


def create_league(
    folder: str | Path, rules: Rules, origin: str | None = None, clock: Clock | None = None
) -> "Host":
    """Start a league in a folder that is new or holds none, with a new key under $ARENA_HOME.

    One with a `clock` of its own is marked as a rehearsal.
    """
    path = Path(folder).resolve()
    check_apart_from_home(Path(folder))
    if any(path.glob("ledger/*.parquet")):
        raise ValueError(f"{folder} already holds a league: choose another folder")
    if rules.season:
        season_sessions(rules.season)  # The rules are for good, so a misspelt calendar stops here.
    key = SigningKey.generate()
    if origin is None:
        name = re.sub(r"[^A-Za-z0-9._-]+", "-", path.name)
        origin = f"arena/{name}-{bytes(key.verify_key).hex()[:8]}"
    origin = re.sub(r"(?i)^https?://", "", origin).rstrip("/")  # as c2sp.org/tlog-checkpoint has it
    write_key(host_key_path(verifier_key(origin, key)), key)
    details = {"rules": rules.model_dump(mode="json"), **({"rehearsal": True} if clock else {})}
    Ledger.create(folder, origin, key, details, to_micros(clock()) if clock else None)
    return Host(folder, clock)


def stored_key(key: str) -> SigningKey:
    """Return the host's signing key for a verifier key."""
    return read_key(host_key_path(key))


def check_apart_from_home(folder: Path) -> None:
    if home().resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{folder} would be public, and $ARENA_HOME is inside it: move one")


@dataclass
class Batch:
    """What one append will hold. `state` already includes its events."""

    state: State
    time: datetime
    events: list[ev.LeagueEvent] = field(default_factory=list)
    blobs: dict[str, bytes | Path] = field(default_factory=dict)
    secrets: dict[str, bytes] = field(default_factory=dict)

    def add(self, event: ev.LeagueEvent) -> int:
        """Return the event's seq, or raise ValueError if it may not come next."""
        if reason := objection(self.state, self.time, event):
            raise ValueError(reason)
        self.state.apply(Logged(self.state.size, self.time, event))
        self.events.append(event)
        return self.state.size - 1

    def publish(self, content: bytes | Path, extension: str) -> str:
        name = blob_name(content, extension)
        self.blobs[name] = content
        return name


class Host(LeagueReader):
    log: Ledger

    def __init__(self, folder: str | Path, clock: Clock | None = None) -> None:
        super().__init__(folder)
        if not host_key_path(self.log.key).exists():
            raise ValueError(
                f"only the host of {folder} can do that, and its key is not in {home()}: "
                "set ARENA_HOME as it was at `arena init`, or use the URL of the host's server"
            )
        self.log = Ledger(self.folder, stored_key)
        self.vault = Vault(private_folder("leagues", self.log.event(0).hash[:32]))
        self.plays: dict[str, Play] = {}  # by window: each season as of its last board
        self.late: dict[str, str] = {}  # by season: what its last delivery lacked, and may yet have
        self.judged: dict[int, dict[str, pa.Table]] = {}  # the last round's outcomes, by its seq
        self._clock, self._guard = clock or super().now, guards.Guard(self.vault.folder)

    def now(self) -> datetime:
        """Return the time, which is never before one that this league has seen."""
        return max(self._clock(), self._guard.latest_time(self.log))

    def check_guards(self) -> None:
        """Raise ValueError for an older copy of the folder, or a clock that has jumped ahead."""
        with self.log.locked():
            self._guard.check_folder(self.log)
            guards.check_not_ahead(self.refresh(), self._guard.latest_time(self.log), self._clock())

    def check_clock(self) -> None:
        """Raise ValueError if the clock has run back, so that no cutoff can be judged."""
        guards.check_not_behind(self._guard.latest_time(self.log), self._clock())

    def confirm_date(self, day: date) -> None:
        """Take the host's word that the clock is right, however far it has moved."""
        if abs((clock := self._clock()).date() - day).days > 1:  # in any time zone
            raise ValueError(f"this machine's clock says {show(clock)}, not {day}: set it first")
        with self.log.locked():
            self._guard.check_folder(self.log)
            self._guard.remember(self.log, clock)

    @contextmanager
    def writing(self) -> Iterator[Batch]:
        """Hold the lock, and append the batch when the block ends: all of it, or nothing."""
        with self.log.locked():
            self.check_guards()
            batch = Batch(self.state, self.now())
            try:
                yield batch
                # Secrets first: an event must never refer to one that a crash has lost.
                self.vault.put(batch.secrets)
                pairs = [(event.type, event.payload()) for event in batch.events]
                self.log.append(pairs, batch.blobs, to_micros(batch.time))
            except BaseException:
                if batch.events:
                    self.forget()
                raise
            finally:
                with suppress(OSError):
                    self._guard.remember(self.log, batch.time)

    def secret(self, batch: Batch, name: str) -> bytes | None:
        """Return a secret, even one that this batch has yet to put in the vault."""
        return batch.secrets[name] if name in batch.secrets else self.vault.get(name)

    def salt(self, window: Window) -> str:
        name = f"salt/{window.terms.seed_commitment}"
        return self.vault.need(name, f"the salt of window {window.name}").hex()

    def store(
        self, batch: Batch, window: Window, table: pa.Table, public: bool = True
    ) -> ev.Artifact:
        """Put a window's table among the blobs or, if it may not be public yet, in the vault."""
        salt = self.salt(window) if window.withheld else None
        digest, content = judging.digest_of(window, table, salt), tables.to_parquet(table)
        if public and not window.withheld:
            return ev.Artifact(digest=digest, blob=batch.publish(content, "parquet"))
        batch.secrets[f"table/{digest}"] = content
        return ev.Artifact(digest=digest, blob=None)

    def committed(self, window: Window) -> Dataset:
        """Return the data and the tables that a window's opening committed to."""

        def kept(commitment: str | None) -> pa.Table:
            content = self.vault.need(f"table/{commitment}", f"the data of {window.name}")
            return tables.from_parquet(content)

        terms, source = window.terms, window.terms.source
        assert source
        named = {name: kept(commitment) for name, commitment in terms.table_commitments.items()}
        data = kept(terms.data_commitment)
        return Dataset(data, source.name, source.origin, source.tradable, tables=named)

    def outcomes(self, window: Window, round_: Round) -> dict[str, pa.Table]:
        return self.judged.get(round_.data.seq) or super().outcomes(window, round_)

    def stored_tables(self, window: Window, revealed: ev.DataRevealed) -> dict[str, pa.Table]:
        return {name: self.stored(window, table) for name, table in revealed.tables.items()}

    def stored(self, window: Window, artifact: ev.Artifact) -> pa.Table:
        """Return a window's table, wherever `store` put it."""
        table = self.table(window, artifact)
        if table is None:
            what = f"a table of window {window.name}"
            table = tables.from_parquet(self.vault.need(f"table/{artifact.digest}", what))
        return table
