"""What a league's events add up to. The fold reads no clock, disk or random source."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from arena.contest.track import Track, house_names
from arena.core.models import Json, unknown
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import bar_starts
from arena.league.protocol.rules import Rules
from arena.tracks import find_track

EventT = TypeVar("EventT", bound=ev.LeagueEvent, covariant=True)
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
class Round(Deferring):
    """One scoring of a window: an interim one, the final one, or that of a correction."""

    LARGE = ("trajectories", "scores")

    data: Logged[ev.DataRevealed]
    trajectories: dict[str, Logged[ev.TrajectoryRecorded]] = field(default_factory=dict)
    scores: dict[str, Logged[ev.ScoreRecorded]] = field(default_factory=dict)
    board: Logged[ev.BoardPublished] | None = None


@dataclass
class Decision:
    """A live entry's latest word on one bar."""

    posted: Logged[ev.DecisionPosted]
    posts: int  # for this bar, replaced ones too
    opened: Logged[ev.DecisionOpened] | None = None


@dataclass
class Window(Deferring):
    LARGE = ("commitments", "entries", "signed", "made", "reveals", "decisions")

    opened: Logged[ev.WindowOpened]
    commitments: list[Logged[ev.EntryCommitted]] = field(default_factory=list)  # replaced ones too
    entries: dict[str, Logged[ev.EntryCommitted]] = field(default_factory=dict)  # those that stand
    signed: dict[str, int] = field(default_factory=dict)  # the seq of each digest that came in
    made: dict[str, int] = field(default_factory=dict)  # commitments by each entrant's key
    commitment_count: int = 0  # these two spare `status` the LARGE fields
    entry_count: int = 0
    closed: Logged[ev.WindowClosed] | None = None
    trials: int = 0  # the league's commitments when this window closed
    reveals: dict[str, Logged[ev.EntryRevealed]] = field(default_factory=dict)
    decisions: dict[str, dict[datetime, Decision]] = field(default_factory=dict)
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
    def bars(self) -> list[datetime]:
        """The starts of a forward window's scheduled bars, once they are known."""
        return self._bars if self.close and self.terms.evidence == "forward" else []

    @cached_property
    def _bars(self) -> list[datetime]:
        assert self.close
        return bar_starts(self.rules.forward, self.close)

    @property
    def house(self) -> dict[str, str]:
        return house_names(self.terms.house, self.entries)

    @property
    def published(self) -> list[Round]:
        return [round_ for round_ in self.rounds if round_.board]

    @property
    def final(self) -> Round | None:
        """The latest round that has a board and is not interim."""
        return next((r for r in reversed(self.published) if not r.data.event.interim), None)

    @property
    def running(self) -> Round | None:
        return self.rounds[-1] if self.rounds and not self.rounds[-1].board else None

    @property
    def unrun(self) -> list[str]:
        """The revealed entries that the running round has no record of yet."""
        round_ = self.running
        return [name for name in self.reveals if name not in round_.trajectories] if round_ else []

    @property
    def withheld(self) -> bool:
        return self.rules.reveal == "retire" and not self.retired

    @property
    def finished(self) -> bool:
        return bool(self.cancelled or (self.final and not self.running))

    def takes_entries(self, now: datetime) -> bool:
        deadline = self.terms.deadline
        return not (self.closed or self.cancelled or (deadline and now >= deadline))

    def stage(self, now: datetime) -> str:
        stages = {
            "cancelled": self.cancelled,
            "retired": self.retired,
            "running": self.running,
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
            window = self.windows[event.window] = Window(logged)
            self._fix_standings(window, event.evidence)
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
                if window.terms.method == 1:
                    window.trials += self.carries
            case ev.EntryRevealed():
                window.reveals[event.name] = logged
            case ev.DecisionPosted():
                bars = window.decisions.setdefault(event.name, {})
                earlier = bars[event.bar].posts if event.bar in bars else 0
                bars[event.bar] = Decision(logged, earlier + 1)
                window.signed[event.digest] = logged.seq
            case ev.DecisionOpened():
                window.decisions[event.name][event.bar].opened = logged
            case ev.DataRevealed():
                window.rounds.append(Round(logged))
                self._fix_standings(window, event.evidence)  # a sealed one may now be a backtest
            case ev.TrajectoryRecorded():
                window.rounds[-1].trajectories[event.name] = logged
            case ev.ScoreRecorded():
                window.rounds[-1].scores[event.name] = logged
            case ev.BoardPublished():
                window.rounds[-1].board = logged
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
        key = window.rules.track, window.terms.evidence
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


def takes_live_entries(terms: ev.WindowOpened) -> bool:
    return terms.evidence == "forward" and terms.rules.forward.bars is not None


def the_window(names: list[str], what: str) -> str:
    """Return the one name of a window of which `what` is true."""
    if not names:
        raise ValueError(f"no window {what}: `arena status` shows them all")
    if len(names) > 1:
        raise ValueError(f"more than one window {what}: choose {' or '.join(names)} with --window")
    return names[0]
