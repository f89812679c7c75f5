"""Who may hand things in to a server, and how many. Each window's own `[intake]` decides."""

from collections.abc import Callable
from functools import partial

from arena.entries.entry import check_size
from arena.league.host.host import Batch, Host
from arena.league.host.invitations import UNUSED, secret_name
from arena.league.protocol.events import EntryCommitted
from arena.league.protocol.requests import Commit, Envelope, Post, Request, Reveal
from arena.league.protocol.state import State
from arena.league.protocol.window import Window

_NAMES_BYTES = 16 << 10  # what a zip file may add to each MiB


class ForbiddenError(ValueError):
    """The request may be sound, but its sender has no right to make it."""


def admit(host: Host, batch: Batch, request: Request, invitation: str | None) -> dict[str, bytes]:
    """Return what to remember if the request is taken, or raise ForbiddenError."""
    window = batch.state.window(
        request.window if isinstance(request, Reveal) else request.event.window
    )
    limits = window.rules.intake
    if isinstance(request, Commit | Reveal) and request.envelope:
        _check_sizes(request.envelope, limits.entry_mb)
    if isinstance(request, Reveal):
        return {}
    event = request.event
    if event.digest in window.signed:  # a retry, which only gets its receipt again
        return {}
    if isinstance(request, Post):
        earlier = window.decisions.get(event.name, {}).get(request.event.bar)
        if earlier and len(earlier.digests) >= limits.posts:
            raise ForbiddenError(f"the rules allow {limits.posts} posts for one bar")
        return {}
    if window.made.get(event.entrant, 0) >= limits.commitments:
        raise ForbiddenError(
            f"the rules allow each entrant {limits.commitments} commitments in a window"
        )
    if request.event.carry and _others_carried(batch.state, request.event) >= limits.commitments:
        raise ForbiddenError(
            f"the rules allow each entrant {limits.commitments} carried entries: "
            "leave out --carry, or commit one of the others again without it"
        )
    return membership(partial(host.secret, batch), window, event.entrant, invitation)


def membership(
    secret: Callable[[str], bytes | None], window: Window, entrant: str, invitation: str | None
) -> dict[str, bytes]:
    """Return the secrets that make a key a member, if it needs any, or raise ForbiddenError."""
    member = f"member/{entrant}"
    if window.rules.intake.open or secret(member) is not None:
        return {}
    if invitation is None:
        raise ForbiddenError("this league is by invitation: ask its host, and add --invitation")
    if secret(secret_name(invitation)) != UNUSED:
        raise ForbiddenError("that invitation is unknown, or another key has used it")
    return {member: b"", secret_name(invitation): entrant.encode()}


def most_zipped(entry_mb: int) -> int:
    """Return the bytes that an entry's zip file may have."""
    return (entry_mb << 20) + min(entry_mb * _NAMES_BYTES, 2 << 20)


def _check_sizes(envelope: Envelope, entry_mb: int) -> None:
    zipped = envelope.file.stat().st_size if envelope.file else len(envelope.archive)
    if zipped > most_zipped(entry_mb):
        raise ValueError(f"the rules allow {entry_mb} MiB for an entry, once zipped")
    check_size(envelope.entry(), entry_mb)


def _others_carried(state: State, new: EntryCommitted) -> int:
    """Carried entries join every later window, so without a cap they would pile up."""
    carried = (logged.event for logged in state.carried.values())
    return sum(old.entrant == new.entrant and old.name != new.name for old in carried)
