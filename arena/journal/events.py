"""What a journal's events say."""

from datetime import date
from typing import ClassVar, Literal, TypeVar

from pydantic import Field, ValidationError

from arena.core.models import Json, Model, first_fault
from arena.ledger import Event, VerificationError
from arena.ledger.events import CREATED

VERSION = 1


class JournalEvent(Model):
    type: ClassVar[str]


class Started(JournalEvent, extra="ignore"):
    type = CREATED
    journal: int
    follows: dict[str, str]  # the checkpoint of each ledger that was already there


class TrialsDeclared(JournalEvent):
    type = "trials_declared"
    trials: int = Field(ge=1)  # made before the journal began


class HeldOut(JournalEvent):
    type = "dates_held_out"
    start: date


class Opened(JournalEvent):
    type = "hold_out_opened"
    start: date


class Record(Model):
    """A run's returns, in blobs, and enough figures to order runs without reading those."""

    returns: str  # little-endian doubles
    edge: str  # likewise: what the hurdle leaves of them
    times: str | None  # little-endian 64-bit microseconds since 1970
    first: date | None
    last: date | None
    bars: int = Field(ge=1)
    periods_per_year: float | None = Field(gt=0)
    hurdle: str
    beta: float | None
    net_of_interest: bool
    sharpe: float | None  # of the edge, per bar; None if it is flat
    t: float  # what the deflation gate compares with its bar
    effective_bars: float


class Run(JournalEvent):
    type = "run_logged"
    name: str
    source: Literal["run", "check", "log"]
    params: Json
    code: str | None  # its BLAKE3
    record: Record | None  # None if it failed
    faults: tuple[str, ...] = ()  # for which a board would not certify it
    generated: bool = False  # its market, whose dates are invented
    cut_bars: int = 0  # that it came with, and that were held out


KINDS = {kind.type: kind for kind in (Started, TrialsDeclared, HeldOut, Opened, Run)}
EventT = TypeVar("EventT", bound=JournalEvent)


def parse(kind: type[EventT], event: Event) -> EventT:
    try:
        return kind.model_validate_json(event.payload)
    except ValidationError as error:
        raise VerificationError(f"{event.type}: {first_fault(error)}", event.seq) from None
