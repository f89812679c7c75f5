"""What a window needs outsiders to have seen, by when, and what they did see.

A cosignature at time T on a checkpoint of size S shows that the first S events existed by T. It
shows nothing of later events, so a host gains nothing by leaving one out, or by logging it late or
out of order. Hosts, boards and the verifier all reason from here.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any, NamedTuple

from arena.core.times import duration, from_micros
from arena.league.protocol import events as ev
from arena.league.protocol.rules import Rules
from arena.league.protocol.state import State
from arena.league.protocol.window import Logged, Window
from arena.ledger import VerificationError, check_cosignature, parse_checkpoint
from arena.ledger.events import MAX_TIME
from arena.ledger.notes import UnknownKeyError

AUTHORITY = "the timestamp authority"  # stands where a witness's key would
CLOCK_SLACK = timedelta(seconds=60)  # between honest clocks, with a request's time in flight
MAX_GRACE = timedelta(minutes=5)


class Claim(NamedTuple):
    """The host's word that everything up to `last` was logged before a forward window's cutoff."""

    last: Logged[ev.LeagueEvent]
    cutoff: datetime | None  # None until the window's close is known

    @property
    def size(self) -> int:
        return self.last.seq + 1


class Sighting(NamedTuple):
    """A witness, by its key, or AUTHORITY had seen `size` events at `time`."""

    by: str
    size: int
    time: datetime

    def fits(self, last: datetime, following: datetime) -> bool:
        """Say whether the time lies between that of the last event seen and that of the next."""
        return last - self.time <= CLOCK_SLACK and self.time - following <= CLOCK_SLACK


def entries_claim(window: Window) -> Claim:
    """Return the claim that the terms and the field were fixed before the first bar."""
    fixed: list[Logged[ev.LeagueEvent]] = [window.opened]
    # With no planned bars, one could start at any moment after the close.
    cutoff = window.scheduled[0].open if window.scheduled else window.close
    fixed += [each for each in window.commitments if not cutoff or each.time < cutoff][-1:]
    if window.closed and not window.terms.deadline:
        fixed.append(window.closed)  # Its time chooses the bars.
    return Claim(max(fixed, key=lambda logged: logged.seq), cutoff)


def decision_claims(window: Window) -> list[Claim]:
    """Return a claim for each cutoff that a post, a seal or a season's later entry was made for.

    Other bars have nothing to backdate.
    """
    posts = (one.posted for each in window.decisions.values() for one in each.values())
    pending: list[Logged[Any]] = [*posts, *window.seals.values()]
    found = [Claim(each, window.cutoff_of(each.event.bar)) for each in pending]
    found += [Claim(r.last_word, r.cutoff) for r in window.rounds if r.last_word]
    for committed in window.commitments if window.season else ():
        session = window.next_cutoff(committed.time)
        if session and committed.time >= window.scheduled[0].open:
            found.append(Claim(committed, session.open))
    latest = {claim.cutoff: claim for claim in sorted(found, key=lambda claim: claim.size)}
    return [latest[cutoff] for cutoff in sorted(filter(None, latest))]


def grace(window: Window) -> timedelta:
    """Return how long after a cutoff a sighting still counts: a last post takes time to show."""
    return min(duration(window.plan.every) / 10, MAX_GRACE)


def attesting_rules(state: State, window: Window) -> Rules:
    """Return the rules that name a window's witnesses: its own, or else the league's."""
    return window.rules if window.rules.witnesses or window.rules.timestamp_url else state.rules


def cosignatures(note: str, keys: Iterable[str]) -> Iterator[Sighting]:
    """Yield what these witnesses cosigned in a note. A false line raises VerificationError."""
    size = parse_checkpoint(note).size
    for key in keys:
        with suppress(UnknownKeyError):
            yield Sighting(
                key, size, from_micros(min(check_cosignature(note, key) * 10**6, MAX_TIME))
            )


class Sightings:
    """Sightings of one log, in any order."""

    def __init__(self, sightings: Iterable[Sighting]) -> None:
        self._sizes: dict[str, list[int]] = defaultdict(list)
        times: dict[str, list[datetime]] = defaultdict(list)
        for by, size, time in sorted(sightings):
            self._sizes[by].append(size)
            times[by].append(time)
        # To see a size is to see every smaller one.
        self._earliest = {by: [*accumulate(reversed(t), min)][::-1] for by, t in times.items()}

    def first_seen(self, size: int) -> dict[str, datetime]:
        """Return when each attestor first saw at least `size` events, if it ever did."""
        return {
            by: self._earliest[by][bisect_left(sizes, size)]
            for by, sizes in self._sizes.items()
            if sizes[-1] >= size
        }


def is_in_time(seen: datetime, claim: Claim, allowed: timedelta) -> bool:
    return claim.cutoff is not None and seen - claim.cutoff <= allowed


def timely_witnesses(state: State, window: Window) -> list[str]:
    """Name the witnesses that saw all of a forward window's claims in time, by the host's keys."""
    named = {witness.key: witness.name for witness in attesting_rules(state, window).witnesses}
    if not named:
        return []
    end = window.final.data.seq if window.final else state.size
    found: list[Sighting] = []
    for logged in state.attestations:
        if window.opened.seq < logged.seq < end:
            with suppress(VerificationError):  # The verifier reports a false cosignature.
                found += cosignatures(logged.event.checkpoint, named)
    sightings, allowed = Sightings(found), grace(window)
    for claim in (entries_claim(window), *decision_claims(window)):
        seen = sightings.first_seen(claim.size)
        named = {k: named[k] for k in named if k in seen and is_in_time(seen[k], claim, allowed)}
    return list(named.values())
