"""Have witnesses and a timestamp authority vouch for the log, whenever that is owed.

It is owed after each close. In a forward window it is also owed soon after the opening and each
commitment or live decision, and by the cutoff: what was shown early survives an outage.
"""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from arena.core import http
from arena.core.times import from_micros, show
from arena.league.host.host import Host
from arena.league.protocol import claims
from arena.league.protocol import events as ev
from arena.league.protocol.rules import NamedWitness
from arena.league.protocol.state import State
from arena.league.protocol.window import Window
from arena.ledger import Checkpoint, VerificationError, files, notes
from arena.ledger.layout import EVENTS
from arena.witness import stamps

if TYPE_CHECKING:
    import httpx

Attestor = NamedWitness | str  # a witness, or the URL of a timestamp authority
_log = logging.getLogger(__name__)
_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0  # seconds; longer, and one that is back may miss a cutoff


class _Outage(NamedTuple):
    pause: float
    until: float  # on the monotonic clock


_outages: WeakKeyDictionary[Host, dict[Attestor, _Outage]] = WeakKeyDictionary()


class _Answer(NamedTuple):
    sighting: claims.Sighting
    line: str = ""
    stamp: str | None = None


def attest(host: Host, back_off: bool = False) -> list[str]:
    """Ask all who are owed a look, and log their answers in one event.

    Return a sentence, which is also a logged warning, for each who must be asked again. Writers
    do not wait for this, so never call it inside `host.writing()`.

    With `back_off`, one that fails is left alone for twice as long each time. The others are asked
    as promptly as ever.
    """
    outages = _outages.setdefault(host, {})
    resting = {who for who, outage in outages.items() if back_off and monotonic() < outage.until}
    if not _owed(host, resting):
        return []
    files.make_folder(turn := host.vault.folder / "attesting")
    with files.lock(turn):  # Two at once would overtake each other at the witness.
        owed, head = _owed(host, resting), host.log.head()
        # A witness that saw events which power loss then undid would refuse this log for good.
        files.sync_folder(host.log.folder / EVENTS)
        answers, faults = _ask_all(host, owed, head) if owed else ({}, {})
        if answers:
            faults |= _record(host, head, answers)
    delays = {
        who: f"Not attested by {_label(who)}: {fault}. The next advance asks again."
        for who, fault in faults.items()
    }
    for who in faults.keys() - outages.keys():  # A server would say it at every try.
        _log.warning(delays[who])
    for who in owed:
        earlier = outages.pop(who, None)
        if who in faults:
            pause = min(2 * earlier.pause, _LONGEST_PAUSE) if earlier else _FIRST_PAUSE
            outages[who] = _Outage(pause, monotonic() + pause)
    return list(delays.values())


def _owed(host: Host, resting: set[Attestor]) -> list[Attestor]:
    state, now = host.refresh(), host.now()
    return list(
        dict.fromkeys(who for who, time in _debts(state) if time <= now and who not in resting)
    )


def _debts(state: State) -> Iterator[tuple[Attestor, datetime]]:
    """Yield who has yet to see something, and when it is due."""
    windows = list(state.windows.values())
    for window in windows:
        rules = claims.attesting_rules(state, window)
        attestors: list[Attestor] = [*rules.witnesses, *filter(None, [rules.timestamp_url])]
        # A later window's attestations cover a finished one, so a witness can be given up.
        if attestors and (not window.finished or window is windows[-1]):
            needs = list(_needs(window))
            for who in attestors:
                seen = _size_seen(state, who)
                yield from ((who, time) for size, time in needs if size > seen)


def _needs(window: Window) -> Iterator[tuple[int, datetime]]:
    if window.closed:
        yield window.closed.seq + 1, window.closed.time
    if window.is_forward:
        entries = claims.entries_claim(window)
        entries = entries if window.season else entries._replace(cutoff=window.close)
        for claim in (entries, *claims.decision_claims(window)):
            soon = claim.last.time + claims.grace(window)
            yield claim.size, min(soon, claim.cutoff or soon)


def _size_seen(state: State, who: Attestor) -> int:
    for logged in reversed(state.attestations):
        if _is_by(logged.event, who):
            return notes.parse_checkpoint(logged.event.checkpoint).size
    return 0


def _is_by(event: ev.CheckpointAttested, who: Attestor) -> bool:
    if isinstance(who, str):
        return event.timestamp is not None
    with suppress(VerificationError):
        return who.name in event.checkpoint and bool(
            notes.line_by(event.checkpoint, who.key, notes.COSIGNATURE)
        )
    return False


def _ask_all(
    host: Host, owed: list[Attestor], head: Checkpoint
) -> tuple[dict[Attestor, _Answer], dict[Attestor, str]]:
    answers, faults = {}, {}
    with http.client() as client, ThreadPoolExecutor(len(owed)) as pool:
        asked = {who: pool.submit(_ask, client, host, who, head) for who in owed}
        for who, answer in asked.items():
            try:
                answers[who] = answer.result()
            except (OSError, ValueError) as error:
                faults[who] = str(error)
    return answers, faults


def _ask(session: "httpx.Client", host: Host, who: Attestor, head: Checkpoint) -> _Answer:
    from arena.witness import client

    if isinstance(who, str):
        reply = client.timestamp(session, who, head)
        sighting = claims.Sighting(
            claims.AUTHORITY, head.size, stamps.stated_time(reply, head.text)
        )
        return _Answer(sighting, stamp=notes.to_base64(reply))
    line = client.cosignature(
        session, who.url, who.key, host.log, head, _size_seen(host.state, who)
    )
    (sighting,) = claims.cosignatures(head.note + line, [who.key])
    return _Answer(sighting, line)


def _record(host: Host, head: Checkpoint, answers: dict[Attestor, _Answer]) -> dict[Attestor, str]:
    """Log the answers, but for any whose time would brand this log as backdated for good."""
    with host.writing() as batch:
        around = [
            from_micros(event.time) for event in host.log.events(head.size - 1, head.size + 1)
        ]
        last, following, *_ = *around, batch.time
        kept = [answer for answer in answers.values() if answer.sighting.fits(last, following)]
        note = head.note + "".join(answer.line for answer in kept)
        stamped = {answer.stamp for answer in kept}
        for stamp in stamped - {None} or stamped:  # An event holds one stamp, or none.
            batch.add(ev.CheckpointAttested(checkpoint=note, timestamp=stamp))
    return {
        who: f"its clock says {show(answer.sighting.time)}, and this machine's {show(batch.time)}"
        for who, answer in answers.items()
        if answer not in kept
    }


def _label(who: Attestor) -> str:
    return claims.AUTHORITY if isinstance(who, str) else f"the witness {who.name}"
