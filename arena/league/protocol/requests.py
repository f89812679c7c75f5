"""What an entrant sends a host, whether across a folder or a network."""

from pathlib import Path
from typing import Protocol, Self

from pydantic import ConfigDict, PrivateAttr

from arena.core.models import Json, Model
from arena.entries import Entry
from arena.league.protocol import events as ev
from arena.ledger import Receipt


class Envelope(Model):
    """An entry, with the salt that opens its commitment."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    salt: ev.Hex32
    archive: bytes  # as `Entry.to_zip` writes it; empty if it is large, and travels apart
    _file: Path | None = PrivateAttr(None)  # so that no request can name one

    @property
    def file(self) -> Path | None:
        return self._file

    def beside(self, file: Path) -> Self:
        """Return the envelope with the file that holds its archive, if it needs one."""
        found = self.model_copy()
        found._file = None if self.archive else file
        return found

    def entry(self) -> Entry:
        return Entry.from_zip(self._file or self.archive)


class Commit(Model, defer_build=False):
    event: ev.EntryCommitted
    envelope: Envelope | None  # None if the entrant keeps the entry for now


class Reveal(Model, defer_build=False):
    """It needs no signature: only the entrant knows what opens the commitment."""

    window: ev.Name
    name: ev.Name
    envelope: Envelope


class Post(Model, defer_build=False):
    event: ev.DecisionPosted
    salt: ev.Hex32
    weights: ev.Posted


Request = Commit | Reveal | Post


class Client(Protocol):
    """Where entrants hand things in."""

    def status(self) -> Json: ...

    def standing_commitment(self, window: str, name: str) -> ev.EntryCommitted: ...

    def sealed_log(self, window: str, name: str) -> bytes: ...

    def submit(self, request: Request) -> Receipt | None:
        """Return the receipt of the event that was logged. A repeat gets the same event's.

        There is none for a reveal before the close, which the host only keeps until then.
        """
        ...
