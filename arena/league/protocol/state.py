"""What a league's events add up to. The fold reads no clock, disk or random source."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from arena.contest.track import HOUSE_SUFFIX, Track, house_names
from arena.core.models import Json, unknown
from arena.core.times import duration
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import Session, bar_starts
from arena.league.protocol.rules import Plan, Rules, SeasonPlan
from arena.tracks import find_track

EventT = TypeVar("EventT", bound=ev.LeagueEvent, covariant=True)
MAY_BE_LATE = timedelta(days=4)  # after a forward window's bar: a weekend and a holiday
PoolKey = tuple[str, ev.WindowEvidence]  # a track, and a kind of evidence


@dataclass(frozen=True)
class Logged(Generic[EventT]):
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
    revised: set[tuple[str, datetime]] = field(default_factory=set)  # and not corrected since
    amendments: list[Amendment] = field(default_factory=list)
    stalled: Logged[ev.WindowStalled] | None = None
    rounds: list[Round] = field(default_factory=list)
    retired: Logged[ev.WindowRetired] | None = None
    cancelled: Logged[ev.WindowCancelled] | None = None

    @property
    def terms(self) -> ev.WindowOpened:
        return self.opened.event

    @property
    def name(self) -> str:
        return self.terms.window

    @property
    def rules(self) -> Rules:
        return self.terms.rules

    @cached_property
    def entries(self) -> dict[str, Logged[ev.EntryCommitted]]:
        """The commitments that stand."""
        return {logged.event.name: logged for logged in self.commitments}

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
    def season(self) -> SeasonPlan | None:
        return self.rules.season if self.terms.evidence == "forward" else None

    @property
    def plan(self) -> Plan:
        return self.season or self.rules.forward

    @property
    def evidence(self) -> ev.WindowEvidence:
        """The best that it can give. A host who picks the bars later could pick them to suit."""
        if self.rehearsal:
            return "backtest"
        plan, terms = self.rules.forward, self.terms
        loose = terms.method > 1 and not (self.season or (plan.symbols and plan.bars))
        return "sealed" if loose and terms.evidence == "forward" else terms.evidence

    @cached_property
    def scheduled(self) -> tuple[Session, ...]:
        """A forward window's bars as they were planned, once they are known."""
        plan, close = self.rules.forward, self.close
        if not close or self.terms.evidence != "forward":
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
        return now >= session.close + (
            duration(self.season.final_after) if self.season else MAY_BE_LATE
        )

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

    def blob_of(self, artifact: ev.Artifact) -> str | None:
        """Return the name under which an artifact is public, if it is."""
        released = self.retired.event.released if self.retired else {}
        return artifact.blob or released.get(artifact.digest)


class Member(NamedTuple):
    """A board that standings pool."""

    window: Window
    round: Round

    @property
    def seq(self) -> int:
        assert self.round.board
        return self.round.board.seq

    @property
    def pool(self) -> PoolKey:
        return self.window.rules.track, self.round.data.event.evidence


@dataclass
class Standings(Deferring):
    """The rules of a pool, which its first window fixed, and each version that was signed."""

    LARGE = ("published",)

    fixed_by: str
    rules: dict[int, Json]  # by method
    published: list[Logged[ev.StandingsPublished]] = field(default_factory=list)

    def rules_for(self, method: int) -> Json:
        return next(rules for since, rules in self.rules.items() if since >= method)

    def add_rules_of(self, window: Window) -> None:
        """The first window of a newer method fixes the rules that are new, and no others."""
        if window.terms.method > (newest := max(self.rules)):
            self.rules[window.terms.method] = _merged(window.rules.track_rules, self.rules[newest])


def _merged(new: Any, fixed: Any) -> Any:
    if not (isinstance(new, dict) and isinstance(fixed, dict)):
        return fixed
    return new | {key: _merged(new.get(key), value) for key, value in fixed.items()}


@dataclass
class State(Deferring):
    LARGE = ("owners", "carried", "attestations")

    id: str  # the hash of the first event, which entrants' signatures name
    created: Logged[ev.LeagueCreated]
    size: int = 1
    windows: dict[str, Window] = field(default_factory=dict)
    trials: int = 0  # commitments: one that is carried into later windows counts once
    carries: int = 0  # how often that happened, which method 1 counted too
    owners: dict[str, tuple[str, str]] = field(default_factory=dict)  # lower case: name, key
    carried: dict[tuple[str, str], Logged[ev.EntryCommitted]] = field(default_factory=dict)
    attestations: list[Logged[ev.CheckpointAttested]] = field(default_factory=list)
    standings: dict[PoolKey, Standings] = field(default_factory=dict)

    @property
    def rules(self) -> Rules:
        return self.created.event.rules

    def window(self, name: str) -> Window:
        if not self.windows:
            raise ValueError(f"unknown window {name!r}: this league has none yet")
        if name not in self.windows:
            raise ValueError(unknown("window", name, list(self.windows)[-20:]))
        return self.windows[name]

    def choose(self, name: str | None, fits: Callable[[Window], object], what: str) -> Window:
        """Return the named window, or else the only one that `fits`."""
        if name is not None:
            return self.window(name)
        names = [window.name for window in self.windows.values() if fits(window)]
        return self.windows[the_window(names, what)]

    def pooled(self) -> dict[PoolKey, list[Member]]:
        """Return the boards that standings pool: none that is cancelled, withheld or untradable."""
        pools: dict[PoolKey, list[Member]] = {}
        for window in self.windows.values():
            final = window.final
            if final and final.data.event.source.tradable and not window.cancelled:
                member = Member(window, final)
                pools.setdefault(member.pool, []).extend([] if window.withheld else [member])
        return {key: members for key, members in pools.items() if members}

    def apply(self, time: datetime, event: ev.LeagueEvent) -> None:
        """Fold in the next event, which `protocol.objection` has let through."""
        logged: Logged[Any] = Logged(self.size, time, event)
        self.size += 1
        if isinstance(event, ev.CheckpointAttested):
            self.attestations.append(logged)
        elif isinstance(event, ev.StandingsPublished):
            self.standings[event.track, event.evidence].published.append(logged)
        elif isinstance(event, ev.WindowOpened):
            window = self.windows[event.window] = Window(logged, self.created.event.rehearsal)
            self._fix_standings(window, window.evidence)
            for (track, _), commitment in self.carried.items():
                if track == window.rules.track and self._may_carry(commitment.event, window):
                    self._enter(window, commitment)
                    self.carries += 1
        elif isinstance(event, ev.WindowEvent):
            self._apply_to(self.windows[event.window], logged)

    def _apply_to(self, window: Window, logged: Logged[Any]) -> None:
        match event := logged.event:
            case ev.EntryCommitted():
                self._enter(window, logged)
                self.trials += 1
                window.signed[event.digest] = logged.seq
                window.made[event.entrant] = window.made.get(event.entrant, 0) + 1
                self.owners[event.name.lower()] = (event.name, event.entrant)
                self.carried.pop((window.rules.track, event.name), None)
                if event.carry:
                    self.carried[window.rules.track, event.name] = logged
            case ev.WindowClosed():
                window.closed, window.trials = logged, self.trials
                window.reschedule()
                if window.terms.method == 1:
                    window.trials += self.carries
            case ev.EntryRevealed():
                window.reveals[event.name] = logged
                window.revealed[window.playing[event.name].seq] = logged
            case ev.DecisionPosted():
                bars = window.decisions.setdefault(event.name, {})
                earlier = bars[event.bar].digests if event.bar in bars else ()
                bars[event.bar] = Decision(logged, (*earlier, event.digest))
                window.signed[event.digest] = logged.seq
            case ev.DecisionOpened():
                window.decisions[event.name][event.bar].opened = logged
            case ev.DecisionSealed():
                window.seals[event.bar, event.commitment] = logged
            case ev.HistoryRevealed():
                assert window.terms.eve
                window.history, window.last_bar = logged, window.terms.eve.time
                window.stalled = None
            case ev.RevisionNoticed():
                window.revised.update(event.returns)
            case ev.WindowStalled():
                window.stalled = logged
            case ev.WindowAmended():
                window.amendments.append(Amendment(logged, window.last_bar))
                window.stalled = None
                window.reschedule()
            case ev.DataRevealed():
                window.trials = self.trials if window.season else window.trials
                _start_round(window, logged)
                self._fix_standings(window, event.evidence)  # a sealed one may now be a backtest
            case ev.TrajectoryRecorded():
                window.rounds[-1].trajectories[event.name] = logged
                if window.season:
                    _tally(window, event)
            case ev.ScoreRecorded():
                window.rounds[-1].scores[event.name] = logged
                if window.season and event.outcome:
                    window.rounds[-1].outcomes = event.outcome
            case ev.BoardPublished():
                window.rounds[-1].board, window.stalled = logged, None
            case ev.WindowRetired():
                window.retired = logged
            case ev.WindowCancelled():
                window.cancelled = logged
                self._release_standings(window)

    def _fix_standings(self, window: Window, evidence: ev.WindowEvidence) -> None:
        own = Standings(window.name, {window.terms.method: window.rules.track_rules})
        self.standings.setdefault((window.rules.track, evidence), own).add_rules_of(window)

    def _release_standings(self, window: Window) -> None:
        """An opening that is taken back before anything rests on it fixes nothing."""
        key = window.rules.track, window.evidence
        like = [w for w in self.windows.values() if w.rules.track == window.rules.track]
        unused = not (window.commitment_count or window.rounds) and like[-1] is window
        alone = not any(r.data.event.evidence == key[1] for w in like for r in w.rounds)
        if unused and alone and self.standings[key].fixed_by == window.name:
            del self.standings[key]

    def _may_carry(self, commitment: ev.EntryCommitted, window: Window) -> bool:
        if commitment.kind == "code":
            # Code that was handed in as private is never published by a later window's rule.
            return self.windows[commitment.window].rules.open_code or not window.rules.open_code
        return commitment.kind != "live" or takes_live_entries(window.terms)

    def _enter(self, window: Window, commitment: Logged[ev.EntryCommitted]) -> None:
        window.commitments.append(commitment)
        window.entries[commitment.event.name] = commitment
        window.commitment_count, window.entry_count = len(window.commitments), len(window.entries)


def _start_round(window: Window, logged: Logged[ev.DataRevealed]) -> None:
    event, round_ = logged.event, Round(logged, window.trials)
    earlier = window.rounds[-1] if window.rounds else None
    window.rounds.append(round_)
    window.stalled = None
    if isinstance(event, ev.DataCorrected):
        window.revised = set()
    if not window.season:
        over = (bar for bar, each in window.sessions.items() if each.close <= logged.time)
        window.last_bar = max(over, default=None)
        return
    window.scales.update(event.scales)
    round_.decides = event.bar in window.decision_bars
    if earlier:
        round_.cutoff = earlier.cutoff
        round_.tally = {name: counts.copy() for name, counts in earlier.tally.items()}
    if event.bar:
        window.last_bar, round_.cutoff = event.bar, window.sessions[event.bar].open
    if event.bar and round_.decides:
        _take_decisions(window, round_, event.bar)


def _take_decisions(window: Window, round_: Round, bar: datetime) -> None:
    """Hand a round the latest word of each entry, which may have been for a day that was closed."""
    for name, pending in window.decisions.items():
        for due in sorted(each for each in pending if each <= bar):
            round_.posts[name] = pending.pop(due)
            for digest in round_.posts[name].digests:
                del window.signed[digest]  # past the cutoff, no repeat could be taken anyway
    for due, commitment in sorted(key for key in window.seals if key[0] <= bar):
        round_.seals[commitment] = window.seals.pop((due, commitment))
    words: list[Logged[Any]] = [*round_.seals.values(), *(d.posted for d in round_.posts.values())]
    round_.last_word = max(words, key=lambda each: each.seq, default=None)


def _tally(window: Window, event: ev.TrajectoryRecorded) -> None:
    round_ = window.rounds[-1]
    round_.decisions = round_.decisions or event.trajectory
    if committed := window.field_in(round_).get(event.name):
        marks = [tie_of(committed.event, window.reveals[event.name].event), event.failure]
        marks.append("trusted" if event.trusted else None)
        round_.tally.setdefault(event.name, Counter()).update(filter(None, marks))


def tie_of(committed: ev.EntryCommitted, revealed: ev.EntryRevealed | None) -> str:
    """Say what ties an entrant's trajectory to the entry, since a replay cannot."""
    if committed.kind == "live":
        return "entrant-signed"
    public = committed.kind == "builtin" or (
        committed.kind == "code" and revealed and revealed.code
    )
    return "rerunnable" if public else "host-asserted"


def takes_live_entries(terms: ev.WindowOpened) -> bool:
    return terms.evidence == "forward" and bool(terms.rules.season or terms.rules.forward.bars)


def the_window(names: list[str], what: str) -> str:
    """Return the one name of a window of which `what` is true."""
    if not names:
        raise ValueError(f"no window {what}: `arena status` shows them all")
    if len(names) > 1:
        raise ValueError(f"more than one window {what}: choose {' or '.join(names)} with --window")
    return names[0]
