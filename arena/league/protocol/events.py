"""The events of a league. `docs/protocol.md` describes each; `order.py` gives their order."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator
from pydantic_core import from_json

from arena.contest.methods import NEWEST_METHOD
from arena.core.models import Json, Model, UnknownKeyError, first_fault
from arena.core.times import Instant, instant
from arena.entries import Kind
from arena.entries.failures import Failure
from arena.league.protocol.calendar import Session
from arena.league.protocol.rules import Rules
from arena.ledger.errors import NewerArenaError
from arena.ledger.events import FORMAT
from arena.tracks import track_names

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def check_name(name: str) -> str:
    # Plain ASCII is safe in a path or a URL, and has no look-alikes from other scripts.
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{name!r} cannot be a name: use up to 64 ASCII letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit"
        )
    return name


Name = Annotated[str, AfterValidator(check_name)]
Hex32 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Signature = Annotated[str, Field(pattern=r"^[0-9a-f]{128}$")]
BlobName = Annotated[str, Field(pattern=r"^[0-9a-f]{64}\.[a-z0-9]+$")]
Reason = Annotated[str, Field(min_length=1, max_length=2_000)]
WindowEvidence = Literal["forward", "sealed", "backtest"]
Symbol = Annotated[str, Field(min_length=1, max_length=200)]
Posted = dict[str, float | tuple[float, ...]]  # by symbol; the track says what the numbers mean
Change = Literal["closed", "split", "accept", "delist", "rename", "add"]
EVERY_SYMBOL = "all"


class Artifact(Model):
    """A table. While it is withheld it has no blob, and its digest is salted."""

    digest: Hex32
    blob: BlobName | None = None


class Source(Model):
    name: str
    origin: Literal["generated", "bundled", "file", "fetched"]
    tradable: bool


class LeagueEvent(Model):
    type: ClassVar[str]

    def payload(self) -> Json:
        """Return only the fields that were stated, so that a new optional one changes nothing."""
        return self.model_dump(mode="json", exclude_unset=True)

    def artifacts(self) -> list[Artifact]:
        return [value for value in vars(self).values() if isinstance(value, Artifact)]

    def blobs(self) -> list[str]:
        """Return the names of the blobs that this event makes public."""
        return [artifact.blob for artifact in self.artifacts() if artifact.blob]


class LeagueCreated(LeagueEvent):
    type = "league_created"
    format: Literal[1]
    origin: str
    key: str
    rules: Rules
    rehearsal: bool = False  # its clock was made up, and its prices were known


class KeyRotated(LeagueEvent, extra="allow"):
    """The ledger checks this one itself."""

    type = "key_rotated"


class CheckpointAttested(LeagueEvent):
    type = "checkpoint_attested"
    checkpoint: str  # an earlier checkpoint's note, with any witnesses' lines
    timestamp: str | None = None  # an RFC 3161 reply on its text, in base64


class WindowEvent(LeagueEvent):
    window: Name


class WindowOpened(WindowEvent):
    type = "window_opened"
    method: int = Field(ge=1, le=NEWEST_METHOD, strict=True)
    rules: Rules
    evidence: WindowEvidence
    deadline: Instant | None
    house: tuple[str, ...]
    seed_commitment: Hex32
    data_commitment: Hex32 | None  # with `source`, None in a forward window
    source: Source | None
    training: Artifact | None = None
    training_tables: dict[Name, Artifact] = Field(default_factory=dict)  # its features and news
    features: tuple[str, ...] = ()  # their names, for dry runs
    briefing: str = ""
    table_commitments: dict[Name, Hex32] = Field(default_factory=dict)
    sessions: tuple[Session, ...] = ()  # from the calendar that the rules name
    eve: Session | None = None  # the last bar of a season's history

    def artifacts(self) -> list[Artifact]:
        return [*super().artifacts(), *self.training_tables.values()]


class SignedByEntrant(WindowEvent):
    name: Name
    entrant: Hex32  # an Ed25519 public key
    digest: Hex32
    signature: Signature


class EntryCommitted(SignedByEntrant):
    type = "entry_committed"
    kind: Kind
    trials: int = Field(ge=1, le=10**12)
    held: bool  # the host has the entry, and so must reveal it
    carry: bool  # it also enters each later window of its track


class WindowClosed(WindowEvent):
    type = "window_closed"
    sessions: tuple[Session, ...] = ()  # where no deadline fixed them at the opening


class EntryRevealed(WindowEvent):
    """Private code has only its name here: the host vouches that it matches."""

    type = "entry_revealed"
    name: Name
    salt: Hex32 | None = None
    spec: str | None = None
    code: BlobName | None = None

    def blobs(self) -> list[str]:
        return [self.code] if self.code else []


class DecisionPosted(SignedByEntrant):
    type = "decision_posted"
    bar: Instant  # as in `Session.time`


class DecisionOpened(WindowEvent):
    type = "decision_opened"
    name: Name
    bar: Instant
    weights: Posted
    salt: Hex32


class DecisionSealed(WindowEvent):
    """The salted digest of a model's trajectory for a bar of a season, before the cutoff."""

    type = "decision_sealed"
    name: Name
    commitment: int  # the seq of the entry that was asked
    bar: Instant
    digest: Hex32


class DataEvent(WindowEvent):
    source: Source
    data: Artifact
    tables: dict[Name, Artifact] = Field(default_factory=dict)  # beside `data`, such as news

    def artifacts(self) -> list[Artifact]:
        return [self.data, *self.tables.values()]


class HistoryRevealed(DataEvent):
    """The bars that entries are shown before a season's first."""

    type = "history_revealed"


class DataRevealed(DataEvent):
    """Starts a round: trajectories, scores and a board on this data."""

    type = "data_revealed"
    evidence: WindowEvidence
    salt: Hex32 | None  # None while withheld, and in an interim round
    interim: bool = False
    gaps: Reason | None = None  # why scheduled bars are missing
    # The rest are a season's, whose data is that of one bar.
    bar: Instant | None = None
    halted: tuple[str, ...] = ()  # the symbols that it has no price for
    delisted: tuple[str, ...] = ()  # those whose holders it pays out
    scales: dict[str, float] = Field(default_factory=dict)  # signed ÷ delivered, where that changed


class DataCorrected(DataRevealed):
    type = "data_corrected"
    reason: Reason


class RevisionNoticed(WindowEvent):
    """A delivery gives other returns for signed bars, which stay as they are."""

    type = "revision_noticed"
    returns: tuple[tuple[str, Instant], ...] = Field(min_length=1)  # by symbol and bar


class WindowStalled(WindowEvent):
    """Why the host cannot go on. It stands until the next data, amendment or board."""

    type = "window_stalled"
    reason: Reason
    remedies: tuple[Reason, ...] = ()  # each is options of `arena amend`


class WindowAmended(WindowEvent):
    """A fact about the data that the opening could not know."""

    type = "window_amended"
    change: Change
    reason: Reason
    symbol: Symbol | None = None
    date: str | None = None  # a day, or one bar's time
    ratio: float | None = Field(None, ge=1e-9, le=1e9)  # new shares for one old
    price: float | None = Field(None, ge=0, le=1e15)  # paid for a share, as the source quotes it
    new_symbol: Symbol | None = None

    NEEDS: ClassVar[dict[Change, tuple[str, ...]]] = {
        "closed": ("date",),
        "split": ("symbol", "ratio", "date"),
        "accept": ("symbol", "date"),
        "delist": ("symbol",),
        "rename": ("symbol", "new_symbol"),
        "add": ("symbol",),
    }

    @model_validator(mode="after")
    def _states_what_it_needs(self) -> Self:
        stated = {key for key in self.model_fields_set if getattr(self, key) is not None}
        free = {"window", "change", "reason", *(["price"] if self.change == "delist" else [])}
        if stated - free != set(self.NEEDS[self.change]):
            raise ValueError(f"{self.change} takes {', '.join(self.NEEDS[self.change])}, only")
        if self.date is not None:
            if self.date.startswith("+"):
                raise ValueError("write the date in full, such as 2030-01-31")
            instant(self.date)
        return self

    def covers(self, bar: datetime) -> bool:
        start = instant(self.date or "")
        return start <= bar < start + timedelta(1) if len(self.date or "") <= 10 else bar == start


class TrajectoryRecorded(WindowEvent):
    type = "trajectory_recorded"
    name: str
    trajectory: Artifact | None
    failure: Failure | None
    trusted: bool  # it ran outside the sandbox
    salt: Hex32 | None = None  # which opens a model's sealed decision


class ScoreRecorded(WindowEvent):
    type = "score_recorded"
    name: str
    data: Hex32
    trajectory: Hex32 | None
    outcome: Artifact | None
    row: Json


class BoardPublished(WindowEvent):
    type = "board_published"
    evidence: WindowEvidence
    commitments: int
    order: tuple[str, ...]
    summary: Json
    results: Artifact | None  # the whole rows, where the scores show only part


class WindowRetired(WindowEvent):
    type = "window_retired"
    salt: Hex32
    released: dict[Hex32, BlobName]  # by salted digest

    def blobs(self) -> list[str]:
        return list(self.released.values())


class WindowCancelled(WindowEvent):
    type = "window_cancelled"
    reason: Reason


class StandingsPublished(LeagueEvent):
    type = "standings_published"
    track: str
    evidence: WindowEvidence
    boards: tuple[int, ...]  # the seq of each board that is pooled
    results: Artifact


def _kinds(base: type[LeagueEvent]) -> dict[str, type[LeagueEvent]]:
    found = {base.type: base} if "type" in vars(base) else {}
    for kind in base.__subclasses__():
        found |= _kinds(kind)
    return found


KINDS = _kinds(LeagueEvent)
_SCORED = (ScoreRecorded, BoardPublished, StandingsPublished)


def parse_event(kind: str, payload: str) -> LeagueEvent:
    """Raise NewerArenaError for what a later release could have written, and else ValueError."""
    if kind not in KINDS:
        raise NewerArenaError(f"it has an event of type {kind!r:.80}")
    try:
        fields = from_json(payload)
        if kind in (LeagueCreated.type, WindowOpened.type):
            _require_known(fields)
        return KINDS[kind].model_validate(fields)
    except ValidationError as error:
        cause = error.errors()[0].get("ctx", {}).get("error")
        # A method fixes every byte of its scores, so those never gain a field.
        if isinstance(cause, UnknownKeyError) and KINDS[kind] not in _SCORED:
            raise NewerArenaError(f"its {kind} has the key {cause.key!r:.80}") from None
        raise ValueError(f"its payload is malformed: {first_fault(error)}") from None


def _require_known(fields: Any) -> None:
    match fields:
        case {"format": int(number)} if number > FORMAT:
            raise NewerArenaError(f"it is in format {number}")
        case {"method": int(number)} if number > NEWEST_METHOD:
            raise NewerArenaError(f"it has a window of method {number}")
        case {"rules": {"track": str(name)}} if name.isidentifier() and name not in track_names():
            raise NewerArenaError(f"it has the track {name!r:.80}")
