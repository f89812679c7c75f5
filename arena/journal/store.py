"""A journal on disk.

Each copy of a project appends to a ledger of its own, under a key that stays in $ARENA_HOME, and
reads them all. So a clone needs no secret, and git merges two copies with no conflict.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

from arena.core.home import own_key
from arena.journal.events import VERSION, EventT, HeldOut, JournalEvent, Opened, Started, parse
from arena.journal.folders import ledgers_in
from arena.ledger import Checkpoint, Event, Ledger, Reader, files
from arena.ledger.errors import NewerArenaError


class Stored(NamedTuple):
    event: Event
    log: Reader  # which has its blobs


class _Followed:
    """One ledger's events by type, read once and then only as they are appended."""

    def __init__(self, log: Reader) -> None:
        self.log = log
        self.by_type: dict[str, list[Event]] = {}
        self._last: Event | None = None
        self._head: Checkpoint | None = None

    def refresh(self) -> None:
        if (head := self.log.head()) == self._head:
            return
        events = self.log.events(self._last.seq if self._last else 0)
        if self._last and next(events, None) != self._last:  # as after a checkout in git
            self.by_type, self._last, events = {}, None, self.log.events()
        self.add(list(events), head)

    def add(self, events: Sequence[Event], head: Checkpoint) -> None:
        for event in events:
            if event.seq == 0 and (version := parse(Started, event).journal) > VERSION:
                raise NewerArenaError(f"the journal is of version {version}")
            self.by_type.setdefault(event.type, []).append(event)
            self._last = event
        self._head = head


class Store:
    """Threads and processes may share one, and each call sees all that they have logged."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._ledgers: dict[str, _Followed] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        with files.lock(self.folder):
            known = self._ledgers
            self._ledgers = {
                path.name: known.get(path.name) or _Followed(Reader(path))
                for path in ledgers_in(self.folder)
            }
            for followed in self._ledgers.values():
                followed.refresh()
            yield

    def logs(self) -> list[Reader]:
        with self.locked():
            return [followed.log for followed in self._ledgers.values()]

    def all(self, kind: type[EventT]) -> list[tuple[EventT, Stored]]:
        """Return the events of one kind, oldest first."""
        with self.locked():
            found = self._stored(kind)
        return [(parse(kind, each.event), each) for each in found]

    def held_from(self) -> date | None:
        """Return the first date that is held out, if any is."""
        with self.locked():
            held, opened = (
                {parse(HeldOut, each.event).start for each in self._stored(kind)}
                for kind in (HeldOut, Opened)
            )
        return min(held - opened, default=None)

    def append(self, events: Sequence[JournalEvent], blobs: Mapping[str, bytes]) -> None:
        new = [(event.type, event.model_dump(mode="json")) for event in events]
        with self.locked():
            followed, ledger = self._own()
            followed.add(ledger.append(new, blobs), ledger.head())

    def _stored(self, kind: type[JournalEvent]) -> list[Stored]:
        found = [
            Stored(event, followed.log)
            for followed in self._ledgers.values()
            for event in followed.by_type.get(kind.type, ())
        ]
        return sorted(found, key=lambda each: each.event.time)

    def _own(self) -> tuple[_Followed, Ledger]:
        key = own_key("journal")
        name = blake3(bytes(key.verify_key) + bytes(self.folder)).hexdigest(6)
        if name not in self._ledgers:
            follows = {other: each.log.head().note for other, each in self._ledgers.items()}
            details = Started(journal=VERSION, follows=follows).model_dump()
            created = Ledger.create(self.folder / name, f"arena/journal-{name}", key, details)
            self._ledgers[name] = _Followed(created)
            self._ledgers[name].refresh()
        followed = self._ledgers[name]
        if not isinstance(followed.log, Ledger):
            followed.log = Ledger(self.folder / name, key)
        return followed, followed.log


@lru_cache(maxsize=8)
def store_at(folder: Path) -> Store:
    """Return this process's one store, so that a loop does not read the journal at every turn."""
    return Store(folder)
