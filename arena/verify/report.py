"""What a verification found, and how it names the event at fault."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from arena.core.models import Json
from arena.league.protocol import events as ev
from arena.league.protocol.window import Logged
from arena.ledger import VerificationError


@dataclass(frozen=True)
class Cutoff:
    """Who saw a forward window's entries, or the live decisions for one of its bars, and when."""

    what: str
    time: datetime | None
    last_event: int  # that had to be seen
    attested: bool
    seen: dict[str, datetime]  # by witness's key, or by the timestamp authority
    in_time: list[str]


@dataclass(frozen=True)
class Verdict:
    """Whether anyone but the host attests that a window's commitments came before its data."""

    window: str
    evidence: str
    attested: bool
    finding: str
    cutoffs: list[Cutoff]


class Earlier(NamedTuple):
    """What a run that passed hands on to one that resumes from it."""

    checkpoint: str
    left_out: tuple[str, ...] = ()


@dataclass
class Report:
    """`ok` covers what was checked. `unchecked` says what could not be, and why."""

    ok: bool = False
    events: int = 0
    resumed_from: int = 0  # the events that an earlier run had checked
    receipt_event: int | None = None
    blobs: int = 0
    replayed: int = 0  # trajectories
    rerun: int = 0  # of those, the ones whose agent was run again
    boards: int = 0
    standings: int = 0
    compared_prices: int = 0  # with the verifier's own
    origin: str | None = None
    key: str | None = None
    checkpoint: str | None = None
    windows: list[Verdict] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # of those, what resuming will not revisit
    error: str | None = None
    failed_event: int | None = None
    evidence: Json | None = None  # of a cut or forked log, for others to check

    def __bool__(self) -> bool:
        """So that `assert league.verify()` cannot pass on a forgery."""
        return self.ok


def blaming(logged: Logged[ev.LeagueEvent]) -> AbstractContextManager[None]:
    return blaming_event(logged.seq, logged.event.type)


@contextmanager
def blaming_event(seq: int, kind: str) -> Iterator[None]:
    """Charge to an event whatever goes wrong in checking it. `verify_league` sifts the causes."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:  # a forged table can break a track in any way at all
        if isinstance(error, VerificationError) and error.seq is not None:
            raise
        plain = isinstance(error, ValueError | VerificationError)
        reason = str(error) if plain else f"it cannot be replayed ({error!r:.200})"
        raise VerificationError(f"{kind}: {reason}", seq) from error
