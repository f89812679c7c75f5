"""Who may hand things in to a server, and how many."""

import secrets

from blake3 import blake3

from arena.entries.entry import check_size
from arena.league.host.host import Batch, Host
from arena.league.protocol.events import EntryCommitted
from arena.league.protocol.requests import Commit, Post, Request, Reveal
from arena.league.protocol.state import State


class ForbiddenError(ValueError):
    """The request may be sound, but its sender has no right to make it."""


def invite(host: Host, count: int = 1) -> list[str]:
    """Return new invitations. Each admits the first entrant's key that commits with it."""
    tokens = [secrets.token_hex(16) for _ in range(count)]
    host.vault.put({_name(token): b"" for token in tokens})
    return tokens


def admit(host: Host, batch: Batch, request: Request, invitation: str | None) -> dict[str, bytes]:
    """Return what to remember if the request is taken, or raise ForbiddenError."""
    if isinstance(request, Commit | Reveal) and request.envelope:
        check_size(request.envelope.entry(), batch.state.rules.intake.entry_mb)
    if not isinstance(request, Commit | Post):
        return {}
    event, limits = request.event, batch.state.rules.intake
    window = batch.state.window(event.window)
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
    member = f"member/{event.entrant}"
    if limits.open or host.secret(batch, member) is not None:
        return {}
    if invitation is None:
        raise ForbiddenError("this league is by invitation: ask its host, and add --invitation")
    if host.secret(batch, _name(invitation)) != b"":
        raise ForbiddenError("that invitation is unknown, or another key has used it")
    return {member: b"", _name(invitation): event.entrant.encode()}


def _others_carried(state: State, new: EntryCommitted) -> int:
    """Carried entries join every later window, so without a cap they would pile up."""
    carried = (logged.event for logged in state.carried.values())
    return sum(old.entrant == new.entrant and old.name != new.name for old in carried)


def _name(token: str) -> str:
    return f"invitation/{blake3(token.encode()).hexdigest()}"
