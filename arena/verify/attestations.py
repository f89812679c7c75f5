"""Who, other than the host, vouches for a league's times. Only the verifier's own keys count."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from arena.core.times import from_micros, show
from arena.league.protocol import claims
from arena.league.protocol import events as ev
from arena.league.protocol.claims import AUTHORITY, Claim, Sighting, Sightings
from arena.league.protocol.state import State
from arena.league.protocol.window import Window
from arena.ledger import Checkpoint, Event, Reader, VerificationError, check_consistency, notes
from arena.verify.report import Cutoff, Verdict, blaming
from arena.witness import stamps

if TYPE_CHECKING:
    from cryptography.x509 import Certificate


@dataclass(frozen=True)
class Trust:
    """The witnesses' keys and the authorities' roots that a verifier has from elsewhere.

    The quorum counts witnesses, and is by default most of them. A stamp counts towards it only
    where no witness is given, since an authority would stamp any number of forks.
    """

    witnesses: Sequence[str] = ()
    roots: "Sequence[Certificate]" = ()
    quorum: int | None = None
    grace: timedelta | None = None  # after a cutoff; by default, as the window's bars suggest

    def __post_init__(self) -> None:
        keys = [notes.parse_key(key, notes.COSIGNATURE) for key in self.witnesses]
        # A cosignature does not sign its name, so one key under two names would count twice.
        if len({key.public for key in keys}) < len(keys):
            raise ValueError("one witness is given twice: give each key once")
        if self.needed > len(self.voters):
            raise ValueError(
                f"a quorum of {self.needed} needs as many keys: add them with --witness"
            )

    @property
    def voters(self) -> Sequence[str]:
        return self.witnesses or ([AUTHORITY] if self.roots else [])

    @property
    def needed(self) -> int:
        most = len(self.voters) // 2 + 1 if self.voters else 0
        return most if self.quorum is None else self.quorum


class Attestations:
    """Follows the events, and then judges each window."""

    def __init__(self, log: Reader, head: Checkpoint, trust: Trust) -> None:
        self.log, self.head, self.trust = log, head, trust
        self._times = array("q")
        self._seen: list[Sighting] = []

    def add(self, stored: Event, event: ev.LeagueEvent, checked_before: bool) -> None:
        """Raise if an attestation is of another history, is false, or belies the log's times."""
        self._times.append(stored.time)
        if not isinstance(event, ev.CheckpointAttested):
            return
        checkpoint = notes.parse_checkpoint(event.checkpoint)
        if not checked_before:
            self._check_is_ours(checkpoint)
        last, following = map(from_micros, self._times[checkpoint.size - 1 : checkpoint.size + 1])
        for sighting in self._sightings(checkpoint, event.timestamp):
            if not sighting.fits(last, following):
                raise _contradiction(sighting, last, following)
            self._seen.append(sighting)

    def add_own(self, note: str) -> None:
        """Count the cosignatures on a checkpoint that the log is known to extend."""
        self._seen += claims.cosignatures(note, self.trust.witnesses)

    def verdicts(self, state: State) -> Iterator[Verdict]:
        sightings = Sightings(self._seen)
        for window in state.windows.values():
            judge = self._forward if window.is_forward else self._prepared
            with blaming(window.opened):
                verdict = judge(window, sightings)
            yield verdict

    def _check_is_ours(self, checkpoint: Checkpoint) -> None:
        proof = self.log.consistency_proof(checkpoint.size, self.head.size)
        try:
            check_consistency(
                checkpoint.size, self.head.size, proof, checkpoint.root, self.head.root
            )
        except VerificationError:
            raise ValueError(
                f"it attests another history of the first {checkpoint.size} events: "
                "the log was rewritten after it was witnessed"
            ) from None

    def _sightings(self, checkpoint: Checkpoint, stamp: str | None) -> Iterator[Sighting]:
        yield from claims.cosignatures(checkpoint.note, self.trust.witnesses)
        if stamp and self.trust.roots:
            reply = notes.from_base64(stamp)
            if time := stamps.trusted_time(reply, checkpoint.text, self.trust.roots):
                yield Sighting(AUTHORITY, checkpoint.size, time)

    def _forward(self, window: Window, sightings: Sightings) -> Verdict:
        allowed = claims.grace(window) if self.trust.grace is None else self.trust.grace

        def cutoff(what: str, claim: Claim) -> Cutoff:
            seen = sightings.first_seen(claim.size)
            timely = [by for by, time in seen.items() if claims.is_in_time(time, claim, allowed)]
            return Cutoff(what, claim.cutoff, claim.last.seq, self._is_quorum(timely), seen, timely)

        cutoffs = [cutoff("entries", claims.entries_claim(window))]
        cutoffs += [cutoff("decisions", claim) for claim in claims.decision_claims(window)]
        attested = all(each.attested for each in cutoffs)
        finding = _in_time(cutoffs) if attested else self._shortfall(cutoffs)
        if not (window.closed or window.season):
            attested, finding = False, "its entries have not closed"
        return Verdict(window.name, window.evidence, attested, finding, cutoffs)

    def _prepared(self, window: Window, sightings: Sightings) -> Verdict:
        """Judge a window whose data the host had all along, and so could have shown to anyone."""
        revealed = window.rounds[0].data if window.rounds else None
        seen = sightings.first_seen(window.closed.seq + 1) if window.closed else {}
        early = [by for by in seen if not revealed or seen[by] <= revealed.time]
        finding = "the host had its data from the opening, so nobody else can attest that"
        finding += " its entries came first"
        if self._is_quorum(early):
            finding += f"; {_names(early)} saw it close before the data was published"
        return Verdict(
            window.name, (revealed.event if revealed else window.terms).evidence, False, finding, []
        )

    def _is_quorum(self, attestors: Sequence[str]) -> bool:
        return sum(by in self.trust.voters for by in attestors) >= max(self.trust.needed, 1)

    def _shortfall(self, cutoffs: Sequence[Cutoff]) -> str:
        if not self.trust.voters:
            return "that its entries came before its data is the host's word alone"
        first, *others = [each for each in cutoffs if not each.attested]
        due = f" due at {show(first.time)}" if first.time else ""
        count = sum(by in self.trust.voters for by in first.in_time)
        finding = f"its {first.what}{due} were seen in time by {count}"
        finding += f" of the {max(self.trust.needed, 1)} needed"
        late = {by: time for by, time in first.seen.items() if by not in first.in_time}
        if late:
            finding += f", and by {_names([*late])} not before {show(min(late.values()))}"
        return finding + (f"; later cutoffs that fall short too: {len(others)}" if others else "")


def require_quorum(state: State, verdicts: Sequence[Verdict]) -> None:
    """Raise for the first forward window that has a final board, stands, and is not attested."""
    for verdict in verdicts:
        window = state.windows[verdict.window]
        if verdict.cutoffs and window.final and not (window.cancelled or verdict.attested):
            raise VerificationError(
                f"window {window.name} is not attested: {verdict.finding}. Backdating looks like "
                "this, and so does an outage; --quorum 0 reports it without failing",
                next(each.last_event for each in verdict.cutoffs if not each.attested),
            )


def _in_time(cutoffs: Sequence[Cutoff]) -> str:
    attestors = list(dict.fromkeys(by for each in cutoffs for by in each.in_time))
    delay = max(each.seen[by] - each.time for each in cutoffs if each.time for by in each.in_time)
    what, which = "its entries", "the"
    if bars := len(cutoffs) - 1:
        what, which = f"its entries, and its decisions for {bars} bars,", "each"
    when = f"within {delay.total_seconds():g} s of" if delay >= timedelta(0) else "before"
    return f"{what} were seen {when} {which} cutoff by {_names(attestors)}"


def _contradiction(sighting: Sighting, last: datetime, following: datetime) -> VerificationError:
    who, when = _names([sighting.by]), show(sighting.time)
    if sighting.time > following:
        reason = f"it is backdated to {show(following)}: at {when} {who} saw the log end before it"
        return VerificationError(reason, sighting.size)
    reason = f"it is dated ahead, to {show(last)}: {who} had seen it by {when}"
    return VerificationError(reason, sighting.size - 1)


def _names(attestors: Sequence[str]) -> str:
    witnesses_first = sorted(attestors, key=lambda by: by == AUTHORITY)
    return ", ".join(by.partition("+")[0] for by in witnesses_first)
