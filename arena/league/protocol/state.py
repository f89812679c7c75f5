"""What a league's events add up to. The fold reads no clock, disk or random source."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from arena.core.models import Json, unknown
from arena.league.protocol import events as ev
from arena.league.protocol.rules import Rules
from arena.league.protocol.window import (
    Amendment,
    Decision,
    Deferring,
    Logged,
    Round,
    Window,
    takes_live_entries,
    tie_of,
)

PoolKey = tuple[str, ev.WindowEvidence]  # a track, and a kind of evidence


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

    def trials_for(self, window: Window) -> int:
        """Return the trials that a window would count if it closed now."""
        return self.trials + (self.carries if window.terms.method == 1 else 0)

    def apply(self, logged: Logged[Any]) -> None:
        """Fold in the next event, which `order.objection` has let through."""
        self.size += 1
        match event := logged.event:
            case ev.WindowOpened():
                self._open(Window(logged, self.created.event.rehearsal))
            case ev.WindowEvent():
                self._apply_to(self.windows[event.window], logged)
            case ev.CheckpointAttested():
                self.attestations.append(logged)
            case ev.StandingsPublished():
                self.standings[event.track, event.evidence].published.append(logged)

    def _open(self, window: Window) -> None:
        self.windows[window.name] = window
        self._fix_standings(window, window.evidence)
        for (track, _), commitment in self.carried.items():
            if track == window.rules.track and self._may_carry(commitment.event, window):
                window.enter(commitment)
                self.carries += 1

    def _apply_to(self, window: Window, logged: Logged[Any]) -> None:
        match event := logged.event:
            case ev.EntryCommitted():
                window.enter(logged)
                name, entrant, track = event.name, event.entrant, window.rules.track
                self.trials += 1
                window.signed[event.digest] = logged.seq
                window.made[entrant] = window.made.get(entrant, 0) + 1
                self.owners[name.lower()] = name, entrant
                self.carried.pop((track, name), None)
                if event.carry:
                    self.carried[track, name] = logged
            case ev.WindowClosed():
                window.closed, window.trials = logged, self.trials_for(window)
                window.reschedule()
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
                if event.change == "delist":
                    window.delisted.add(window.first_name(event.symbol))
            case ev.DataRevealed():
                if event.bar:  # so a correction counts the trials that the last bar did
                    window.trials = self.trials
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
        first = self.windows[commitment.window]
        if commitment.kind == "code" or (commitment.kind == "llm" and first.terms.method > 1):
            # Code or a prompt that was handed in as private is never published by a later rule.
            return first.rules.open_code or not window.rules.open_code
        return commitment.kind != "live" or takes_live_entries(window.terms)


def _start_round(window: Window, logged: Logged[ev.DataRevealed]) -> None:
    event, round_ = logged.event, Round(logged, window.trials)
    earlier = window.rounds[-1] if window.rounds else None
    window.rounds.append(round_)
    window.stalled = None
    if isinstance(event, ev.DataCorrected):
        window.revised = set()
    if not window.season:
        window.last_bar = max((each.time for each in window.over_by(logged.time)), default=None)
        return
    window.scales.update(event.scales)
    window.delisted.update(event.delisted)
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


def the_window(names: list[str], what: str) -> str:
    """Return the one name of a window of which `what` is true."""
    if not names:
        raise ValueError(f"no window {what}: `arena status` shows them all")
    if len(names) > 1:
        raise ValueError(f"more than one window {what}: choose {' or '.join(names)} with --window")
    return names[0]
