"""Which windows the standings pool, under which rules, and how they are scored.

Host, readers and verifier all use this. Standings of method 1 are never signed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from arena.contest.track import Track, house_names
from arena.league.protocol import events as ev
from arena.league.protocol import judging
from arena.league.protocol.state import Member, State
from arena.league.protocol.window import Round, Window
from arena.scoring.field import Competitor, Field, Scores
from arena.tracks import find_track

if TYPE_CHECKING:
    import pyarrow as pa

Outcomes = Callable[[Window, Round], Mapping[str, "pa.Table"]]


@dataclass(frozen=True)
class Pool:
    """The final boards of one track and one kind of evidence, oldest window first."""

    members: Sequence[Member]
    track: Track[Any, Any]
    rules: Any
    rules_from: str  # a window's name
    signed: ev.StandingsPublished | None  # of exactly these boards

    @classmethod
    def of(cls, state: State, members: Sequence[Member]) -> "Pool":
        latest, method = members[-1].window, max(each.window.terms.method for each in members)
        track = find_track(latest.rules.track, method)
        if method == 1:
            return cls(members, track, latest.track_rules, latest.name, None)
        standings = state.standings[members[-1].pool]
        rules = track.read_rules(standings.rules_for(method))
        last = standings.published[-1].event if standings.published else None
        signed = last if last and last.boards == tuple(each.seq for each in members) else None
        return cls(members, track, rules, standings.fixed_by, signed)

    @property
    def name(self) -> str:
        return "{} track, {} windows".format(*self.members[-1].pool)

    @property
    def boards(self) -> tuple[int, ...]:
        return tuple(member.seq for member in self.members)

    @property
    def due(self) -> bool:
        """Say whether the host has yet to sign these standings."""
        return self.track.method > 1 and not self.signed

    def field(self, outcomes: Outcomes) -> Field:
        generated = (m for m in self.members if m.round.data.event.source.origin == "generated")
        return Field(
            self._competitors(outcomes),
            self.members[-1].pool[1],
            commitments=max(member.window.trials for member in self.members),
            pooled=True,
            generated=frozenset(member.window.name for member in generated),
        )

    def score(self, field: Field) -> Scores:
        scores = self.track.score(field, self.rules)
        ties = defaultdict(list)
        for window, round_ in in_turn(self.members):
            assert round_.board
            for name in round_.board.event.order:
                ties[name].append(judging.provenance(window, round_, name))
        return Scores([row | _weakest(ties[row["name"]]) for row in scores.rows], scores.summary)

    def event(self, results: ev.Artifact) -> ev.StandingsPublished:
        (track, evidence), boards = self.members[-1].pool, self.boards
        return ev.StandingsPublished(track=track, evidence=evidence, boards=boards, results=results)

    def _competitors(self, outcomes: Outcomes) -> list[Competitor]:
        names = tuple(window.name for window, _ in self.members)
        entrants = {name for window, _ in in_turn(self.members) for name in window.entries}
        pooled: dict[str, Competitor] = {}
        for index, (window, round_) in enumerate(in_turn(self.members)):
            shown = {own: name for name, own in house_names(window.terms.house, entrants).items()}
            renamed = {name: shown[own] for name, own in window.house_in(round_).items()}
            for one in judging.competitors(window, round_, outcomes(window, round_)):
                name = renamed.get(one.name, one.name)
                so_far = pooled.get(name) or Competitor(name, one.role, names[index:], {})
                pooled[name] = replace(
                    so_far,
                    outcomes={**so_far.outcomes, **one.outcomes},
                    failures=so_far.failures + tuple(f for f in one.failures if f != "not_run"),
                    declared_trials=max(so_far.declared_trials, one.declared_trials),
                )
        return [pooled[name] for name in sorted(pooled)]


def in_turn(members: Iterable[Member]) -> Iterator[Member]:
    """Yield members to be read, with the events of only one in memory at a time."""
    for member in members:
        with member.window.briefly(), member.round.briefly():
            yield member


def pools(state: State) -> list[Pool]:
    return [Pool.of(state, members) for members in state.pooled().values()]


def pool_signed_by(state: State, event: ev.StandingsPublished) -> Pool:
    """Return the pool as it was at `event`, whatever has been corrected or cancelled since."""
    rounds = (Member(w, round_) for w in state.windows.values() for round_ in w.published)
    by_seq = {member.seq: member for member in rounds}
    return Pool.of(state, [by_seq[seq] for seq in event.boards])


def _weakest(ties: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A pooled row is only as well founded as its weakest window."""
    kinds = {tie["provenance"] for tie in ties} or {"rerunnable"}
    return {
        "provenance": "host-asserted" if "host-asserted" in kinds else min(kinds),
        "trusted": any(tie["trusted"] for tie in ties),
    }
