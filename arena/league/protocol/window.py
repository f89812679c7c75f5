"""One window, as its events left it: its entries, bars, amendments and rounds."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from arena.contest.track import HOUSE_SUFFIX, Track, house_names
from arena.core.times import duration
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import Session, bar_starts
from arena.league.protocol.rules import Plan, Rules, SeasonPlan
from arena.tracks import find_track

EventT = TypeVar("EventT", bound=ev.LeagueEvent, covariant=True)
MAY_BE_LATE = timedelta(days=4)  # after a forward window's bar: a weekend and a holiday


class Logged(NamedTuple, Generic[EventT]):
    seq: int
    time: datetime
    event: EventT


class Deferring:
    """A part of the state whose LARGE fields, if it came from a cache, are read on first use."""

    LARGE: ClassVar[tuple[str, ...]]
    deferred: Mapping[str, Callable[[], Any]]

    if not TYPE_CHECKING:  # which would take any misspelt name for a field

        def __getattr__(self, name: str) -> Any:
            if name not in self.LARGE:
                return object.__getattribute__(self, name)
            return vars(self).setdefault(name, self.deferred[name]())

    @contextmanager
    def briefly(self) -> Iterator[None]:
        """Let go of the fields that are first read inside, where nothing may change them."""
        unread = {*self.LARGE, "entries"} - vars(self).keys()
        yield
        for name in unread:
            vars(self).pop(name, None)


@dataclass
class Decision:
    """A live entry's latest word on one bar."""

    posted: Logged[ev.DecisionPosted]
    digests: tuple[str, ...]  # of its posts for this bar, replaced ones too
    opened: Logged[ev.DecisionOpened] | None = None


@dataclass
class Round(Deferring):
    """One scoring of a window: an interim one, the final one, or that of a correction.

    A season has one for each bar, in which all entries share one trajectory and one outcome table.
    """

    LARGE = ("trajectories", "scores", "posts", "seals", "tally")

    data: Logged[ev.DataRevealed]
    trials: int
    trajectories: dict[str, Logged[ev.TrajectoryRecorded]] = field(default_factory=dict)
    scores: dict[str, Logged[ev.ScoreRecorded]] = field(default_factory=dict)
    board: Logged[ev.BoardPublished] | None = None
    # The rest are a season's.
    cutoff: datetime | None = None  # of its latest bar
    decides: bool = True  # entries are run in it
    posts: dict[str, Decision] = field(default_factory=dict)
    seals: dict[int, Logged[ev.DecisionSealed]] = field(default_factory=dict)  # by commitment
    last_word: Logged[Any] | None = None  # the latest of those posts and seals
    decisions: ev.Artifact | None = None
    outcomes: ev.Artifact | None = None
    # By entrant, on how many bars so far it had each failure and provenance, or was `trusted`.
    tally: dict[str, Counter[str]] = field(default_factory=dict)


class Amendment(NamedTuple):
    logged: Logged[ev.WindowAmended]
    after: datetime | None  # the last bar that was signed by then


@dataclass
class Window(Deferring):
    LARGE = (
        *("commitments", "signed", "made", "reveals", "revealed"),
        *("decisions", "seals", "scales", "revised"),
    )

    opened: Logged[ev.WindowOpened]
    rehearsal: bool = False
    commitments: list[Logged[ev.EntryCommitted]] = field(default_factory=list)  # replaced ones too
    signed: dict[str, int] = field(default_factory=dict)  # the seq of each digest that came in
    made: dict[str, int] = field(default_factory=dict)  # commitments by each entrant's key
    commitment_count: int = 0  # these two spare `status` the LARGE fields
    entry_count: int = 0
    closed: Logged[ev.WindowClosed] | None = None
    trials: int = 0  # the league's commitments when this window closed, or at a season's last bar
    reveals: dict[str, Logged[ev.EntryRevealed]] = field(default_factory=dict)
    revealed: dict[int, Logged[ev.EntryRevealed]] = field(default_factory=dict)  # by commitment
    # In a season, these two hold only what no round has taken yet.
    decisions: dict[str, dict[datetime, Decision]] = field(default_factory=dict)
    seals: dict[tuple[datetime, int], Logged[ev.DecisionSealed]] = field(default_factory=dict)
    history: Logged[ev.HistoryRevealed] | None = None
    last_bar: datetime | None = None  # the latest that is signed
    scales: dict[str, float] = field(default_factory=dict)
    delisted: set[str] = field(default_factory=set)  # by an amendment, or by a season's data
    revised: set[tuple[str, datetime]] = field(default_factory=set)  # and not corrected since
    amendments: list[Amendment] = field(default_factory=list)
    stalled: Logged[ev.WindowStalled] | None = None
    rounds: list[Round] = field(default_factory=list)
    retired: Logged[ev.WindowRetired] | None = None
    cancelled: Logged[ev.WindowCancelled] | None = None

    @cached_property
    def terms(self) -> ev.WindowOpened:
        return self.opened.event

    @property
    def name(self) -> str:
        return self.terms.window

    @cached_property
    def rules(self) -> Rules:
        return self.terms.rules

    @cached_property
    def entries(self) -> dict[str, Logged[ev.EntryCommitted]]:
        """The commitments that stand."""
        return {logged.event.name: logged for logged in self.commitments}

    def enter(self, commitment: Logged[ev.EntryCommitted]) -> None:
        self.commitments.append(commitment)
        self.entries[commitment.event.name] = commitment
        self.commitment_count, self.entry_count = len(self.commitments), len(self.entries)

    @cached_property
    def track(self) -> Track[Any, Any]:
        """The track, under the method that this window opened with."""
        return find_track(self.rules.track, self.terms.method)

    @cached_property
    def track_rules(self) -> Any:
        return self.track.read_rules(self.rules.track_rules)

    @property
    def close(self) -> datetime | None:
        """The instant from which no commitment is taken, if it is known yet."""
        return self.terms.deadline or (self.closed.time if self.closed else None)

    @property
    def is_forward(self) -> bool:
        """It opened with no data, whatever its `evidence` is worth."""
        return self.terms.evidence == "forward"

    @property
    def is_amendable(self) -> bool:
        return self.is_forward and self.terms.method > 1

    @cached_property
    def season(self) -> SeasonPlan | None:
        return self.rules.season if self.is_forward else None

    @property
    def plan(self) -> Plan:
        return self.season or self.rules.forward

    @property
    def evidence(self) -> ev.WindowEvidence:
        """The best that it can give. A host who picks the bars later could pick them to suit."""
        if self.rehearsal:
            return "backtest"
        plan = self.rules.forward
        fixed = self.season or (plan.source and plan.symbols and plan.bars)
        return "sealed" if self.is_amendable and not fixed else self.terms.evidence

    @cached_property
    def scheduled(self) -> tuple[Session, ...]:
        """A forward window's bars as they were planned, once they are known."""
        plan, close = self.rules.forward, self.close
        if not (close and self.is_forward):
            return ()
        if self.plan.calendar:
            return self.terms.sessions or (self.closed.event.sessions if self.closed else ())
        every = duration(plan.every)
        return tuple(Session(start, start, start + every) for start in bar_starts(plan, close))

    @cached_property
    def sessions(self) -> dict[datetime, Session]:
        """Those of them on which the market was not closed after all, by bar."""
        return {each.time: each for each in self.scheduled if not self.was_closed(each.time)}

    @cached_property
    def bars(self) -> list[datetime]:
        return list(self.sessions)

    @cached_property
    def decision_bars(self) -> list[datetime]:
        chosen = self.track.decision_bars(self.track_rules, len(self.scheduled))
        return [bar for index in chosen if (bar := self.scheduled[index].time) in self.sessions]

    def reschedule(self) -> None:
        for name in ("scheduled", "sessions", "bars", "decision_bars"):
            vars(self).pop(name, None)

    def was_closed(self, bar: datetime) -> bool:
        return any(
            logged.event.covers(bar) and not (after and bar <= after)
            for logged, after in self.amended("closed")
        )

    def amended(self, change: ev.Change) -> list[Amendment]:
        return [each for each in self.amendments if each.logged.event.change == change]

    @property
    def symbols(self) -> list[str]:
        """Those that the opening named or an amendment added, each under its first name."""
        return [*self.plan.symbols, *(str(a.logged.event.symbol) for a in self.amended("add"))]

    @property
    def first_names(self) -> dict[str, str]:
        """Map each name that a symbol took on later to its first."""
        names: dict[str, str] = {}
        for event in (each.logged.event for each in self.amended("rename")):
            names[str(event.new_symbol)] = names.get(str(event.symbol), str(event.symbol))
        return names

    def first_name(self, symbol: str | None) -> str:
        return self.first_names.get(str(symbol), str(symbol))

    @property
    def postable_symbols(self) -> list[str]:
        """Every name that a post may use. With none, it may use any."""
        return self.symbols and [*self.symbols, *self.first_names]

    def by_first_names(self, posted: ev.Posted) -> ev.Posted:
        names = self.first_names
        return {names.get(symbol, symbol): value for symbol, value in posted.items()}

    @property
    def unsigned(self) -> Session | None:
        """The first bar that is not signed yet."""
        index = bisect_right(self.bars, self.last_bar) if self.last_bar else 0
        return self.sessions[self.bars[index]] if index < len(self.bars) else None

    @property
    def awaited(self) -> Session | None:
        """The bar whose prices it needs next: in a forward window, the last of all."""
        if not self.season:
            return self.sessions[self.bars[-1]] if self.bars else None
        return self.unsigned if self.history else self.terms.eve

    def is_overdue(self, session: Session, now: datetime) -> bool:
        """Say whether what a delivery lacks of a bar can no longer be just late."""
        allowed = duration(self.season.final_after) if self.season else MAY_BE_LATE
        return now >= session.close + allowed

    def over_by(self, time: datetime) -> list[Session]:
        return [session for session in self.sessions.values() if session.close <= time]

    def next_cutoff(self, now: datetime) -> Session | None:
        """Return the next bar that can still be decided."""
        bars = self.decision_bars
        index = bisect_right(bars, now, key=lambda bar: self.sessions[bar].open)
        return self.sessions[bars[index]] if index < len(bars) else None

    def cutoff_of(self, bar: datetime) -> datetime:
        """Return a scheduled bar's cutoff, even if its market was closed."""
        index = bisect_right(self.scheduled, bar, key=lambda session: session.time)
        return self.scheduled[index - 1].open

    def field_in(self, round_: Round) -> dict[str, Logged[ev.EntryCommitted]]:
        """Return the commitments that stand in a round: in a season, those before its cutoff."""
        if not self.season:
            return self.entries
        cutoff = round_.cutoff or self.opened.time  # which has passed, so the field is fixed
        if cutoff not in self._field:
            self._field.clear()
            self._field[cutoff] = {c.event.name: c for c in self.commitments if c.time < cutoff}
        return self._field[cutoff]

    @cached_property
    def _field(self) -> dict[datetime, dict[str, Logged[ev.EntryCommitted]]]:
        """The last answer of `field_in`, which each event of a round asks for."""
        return {}

    @property
    def playing(self) -> dict[str, Logged[ev.EntryCommitted]]:
        """The commitments that stand in the latest round, or else now."""
        return self.field_in(self.rounds[-1]) if self.rounds else self.entries

    def house_in(self, round_: Round) -> dict[str, str]:
        return house_names(self.terms.house, self.field_in(round_))

    def accounts(self, round_: Round) -> dict[str, str]:
        """Map each name in a season's round to that in its tables, which no late entry can take."""
        house = {name: own + HOUSE_SUFFIX for name, own in self.house_in(round_).items()}
        return {name: name for name in self.field_in(round_)} | house

    @property
    def published(self) -> list[Round]:
        return [round_ for round_ in self.rounds if round_.board]

    @property
    def final(self) -> Round | None:
        """The latest round that has a board and is not interim."""
        latest = next((round_ for round_ in reversed(self.rounds) if round_.board), None)
        return None if latest is None or latest.data.event.interim else latest

    @property
    def running(self) -> Round | None:
        return self.rounds[-1] if self.rounds and not self.rounds[-1].board else None

    @property
    def unrun(self) -> list[str]:
        """The revealed entries that the running round has no record of yet."""
        round_ = self.running
        if not (round_ and round_.decides):
            return []
        return [name for name in self.reveals if name not in round_.trajectories]

    @property
    def withheld(self) -> bool:
        return self.rules.reveal == "retire" and not self.retired

    @property
    def finished(self) -> bool:
        return bool(self.cancelled or (self.final and not self.running))

    def takes_entries(self, now: datetime) -> bool:
        deadline = self.terms.deadline
        return not (self.closed or self.finished or (deadline and now >= deadline))

    def stage(self, now: datetime) -> str:
        stages = {
            "cancelled": self.cancelled,
            "retired": self.retired,
            "running": self.running and not self.takes_entries(now),
            "scored": self.final,
            "open": self.takes_entries(now),
        }
        return next((stage for stage, reached in stages.items() if reached), "closed")

    def salt_in(self, round_: Round) -> str | None:
        """Return the salt, if it is public for a round."""
        return self.retired.event.salt if self.retired else round_.data.event.salt

    def blob_of(self, artifact: ev.Artifact) -> str | None:
        """Return the name under which an artifact is public, if it is."""
        released = self.retired.event.released if self.retired else {}
        return artifact.blob or released.get(artifact.digest)


def tie_of(committed: ev.EntryCommitted, revealed: ev.EntryRevealed | None) -> str:
    """Say what ties an entrant's trajectory to the entry, since a replay cannot."""
    if committed.kind == "live":
        return "entrant-signed"
    published = committed.kind == "code" and revealed and revealed.code
    return "rerunnable" if published or committed.kind == "builtin" else "host-asserted"


def takes_live_entries(terms: ev.WindowOpened) -> bool:
    return terms.evidence == "forward" and bool(terms.rules.season or terms.rules.forward.bars)
