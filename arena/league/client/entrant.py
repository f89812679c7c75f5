"""The entrant's side: commit, reveal and post, at a league's folder or its server."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nacl.exceptions import CryptoError
from nacl.public import SealedBox
from nacl.signing import SigningKey

from arena.agents.packages import check_requirements
from arena.core.home import Vault, own_key, private_folder
from arena.core.models import Json, unknown
from arena.entries import Entry
from arena.entries.contents import PIECE
from arena.entries.entry import check_size
from arena.entries.secrets import check_no_secrets
from arena.league.protocol import commitments
from arena.league.protocol import events as ev
from arena.league.protocol.requests import Client, Commit, Envelope, Post, Reveal
from arena.league.protocol.state import the_window
from arena.ledger import Receipt, VerificationError, canonical_json
from arena.ledger.files import write_file, writing
from arena.tracks import find_track

if TYPE_CHECKING:
    from arena.sim.reading import Table


@dataclass(frozen=True)
class Accepted:
    """What the host took. `saved` is the entrant's copy of the receipt."""

    window: Json  # as in the league's status
    name: str
    receipt: Receipt | None
    saved: Path | None
    files: tuple[str, ...] = ()  # of a committed entry


def commit(
    client: Client,
    entry: Entry | str | PathLike[str],
    name: str,
    *,
    window: str | None = None,
    trials: int = 1,
    digest_only: bool = False,
    carry: bool = False,
    key: SigningKey | None = None,
) -> Accepted:
    """Commit to an entry. With `digest_only` it stays with the entrant until `reveal`."""
    entry = entry if isinstance(entry, Entry) else Entry.load(entry)
    key, league, salt = key or own_key("entrant"), client.status(), secrets.token_hex(32)
    check_no_secrets(entry, bytes(key))
    taking = [w["name"] for w in league["windows"] if w["stage"] == "open"]
    # With none open, the host says why the latest is not.
    latest = [w["name"] for w in league["windows"][-1:]]
    chosen = _window(league, window or the_window(taking or latest, "is open"))
    if (pins := chosen.get("packages")) is not None:  # now, since the host may not see it yet
        check_requirements(entry, pins)
    check_size(entry, league.get("entry_mb", 0))
    entrant = commitments.public_key(key)
    event = commitments.signed(
        ev.EntryCommitted,
        league["id"],
        key,
        window=chosen["name"],
        name=ev.check_name(name),
        digest=commitments.entry_commitment(salt, league["id"], chosen["name"], entrant, entry),
        kind=entry.kind,
        trials=trials,
        held=not digest_only,
        carry=carry,
    )
    envelope = _keep(entry, event.digest, salt)
    kept = commitments.entry_commitment(salt, league["id"], event.window, entrant, envelope.entry())
    if kept != event.digest:
        raise ValueError("the entry's files changed while they were read: commit it again")
    receipt = client.submit(Commit(event=event, envelope=None if digest_only else envelope))
    return replace(_accepted(league, chosen, name, receipt, event), files=tuple(entry.files))


def reveal(client: Client, name: str, *, window: str | None = None) -> Accepted:
    """Hand the host the entry that was committed by its digest only."""
    league = client.status()
    waiting = [w["name"] for w in league["windows"] if w["stage"] in ("open", "closed")]
    chosen = _window(league, window or the_window(waiting, "is waiting for entries"))
    envelope = own_copy(client.standing_commitment(chosen["name"], name))
    if envelope is None:
        raise ValueError(f"{name} was not committed from here: set ARENA_HOME as it was then")
    receipt = client.submit(Reveal(window=chosen["name"], name=name, envelope=envelope))
    return _accepted(league, chosen, name, receipt)


def post(
    client: Client,
    name: str,
    weights: "Mapping[str, Any] | Table",
    *,
    bar: datetime | None = None,
    window: str | None = None,
    key: SigningKey | None = None,
) -> Accepted:
    """Give a live entry's weights or forecast for a bar, by default the next to start."""
    from arena.sim.reading import Table

    league, salt = client.status(), secrets.token_hex(32)
    chosen = _window(league, window or _live_window(client, league, name, bar))
    if bar is None and chosen["next_cutoff"] is None:
        raise ValueError(f"window {chosen['name']} has no bar still to come")
    cutoff = chosen["next_cutoff"] and datetime.fromisoformat(chosen["next_cutoff"])
    if bar is None or bar == cutoff:
        bar = datetime.fromisoformat(chosen["next_bar"])
    if isinstance(weights, Table):
        weights = find_track(chosen["track"]).read_post(weights, chosen.get("symbols", ()), bar)
    try:
        floats = commitments.as_posted(weights)
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise ValueError("give a number for each symbol, as in {'SPY': 0.6} for 60%") from None
    if commitments.not_finite(floats):
        raise ValueError("every weight must be a finite number")
    event = commitments.signed(
        ev.DecisionPosted,
        league["id"],
        key or own_key("entrant"),
        window=chosen["name"],
        name=name,
        bar=bar,
        digest=commitments.decision_commitment(salt, name, bar, floats),
    )
    receipt = client.submit(Post(event=event, salt=salt, weights=floats))
    return _accepted(league, chosen, name, receipt, event)


def own_log(
    client: Client, name: str, *, window: str | None = None, key: SigningKey | None = None
) -> str:
    """Return what one's own entry printed, by default in the latest window with a board."""
    scored = [w["name"] for w in client.status()["windows"] if w["boards"]]
    sealed = client.sealed_log(window or the_window(scored[-1:], "has a board"), name)
    try:
        box = SealedBox((key or own_key("entrant")).to_curve25519_private_key())
        return box.decrypt(sealed).decode(errors="replace")
    except CryptoError:
        raise ValueError(f"only the key that committed {name} can read its log") from None


def own_copy(committed: ev.EntryCommitted) -> Envelope | None:
    """Return the entry behind a commitment, if it was made from this home."""
    kept = _vault().get(committed.digest)
    file = _vault().archive(committed.digest)
    return Envelope.model_validate_json(kept).beside(file) if kept else None


def _keep(entry: Entry, digest: str, salt: str) -> Envelope:
    """Save the entrant's own copy of what a commitment stands for."""
    vault, large = _vault(), entry.size > PIECE
    envelope = Envelope(salt=salt, archive=b"" if large else entry.to_zip())
    if large:
        with writing(vault.archive(digest), 0o600) as file:
            entry.write_zip(file)
    vault.put({digest: envelope.model_dump_json().encode()})
    return envelope.beside(vault.archive(digest))


def _live_window(client: Client, league: Json, name: str, bar: datetime | None) -> str:
    """Choose among the windows with a bar to come: those that `name` is live in, and by the bar."""
    bars = {
        window["name"]: datetime.fromisoformat(window["next_bar"])
        for window in league["windows"]
        if window["next_cutoff"] and window["waiting_for"]
    }
    if len(bars) < 2:
        return the_window([*bars], "has a bar still to come")
    entered = {window: bars[window] for window in bars if _is_live(client, window, name)}
    begun = [w for w, coming in entered.items() if coming <= (bar or min(entered.values()))]
    return the_window(begun, f"has that bar to come and a live entry {name}")


def _is_live(client: Client, window: str, name: str) -> bool:
    try:
        return client.standing_commitment(window, name).kind == "live"
    except ValueError:
        return False


def _vault() -> Vault:
    return Vault(private_folder("entries"))


def _window(league: Json, name: str) -> Json:
    windows: dict[str, Json] = {window["name"]: window for window in league["windows"]}
    if name not in windows:
        raise ValueError(unknown("window", name, list(windows)[-20:] or ["none yet"]))
    return windows[name]


def _accepted(
    league: Json,
    window: Json,
    name: str,
    receipt: Receipt | None,
    sent: ev.LeagueEvent | None = None,
) -> Accepted:
    if receipt is None:
        return Accepted(window, name, None, None)
    receipt.check(league["key"])
    if sent and receipt.event.payload != canonical_json(sent.payload()):
        raise VerificationError("the receipt is for something other than what was sent")
    path = private_folder("receipts") / f"{receipt.event.seq}-{receipt.event.hash[:16]}.json"
    write_file(path, json.dumps(receipt.to_json(), indent=2).encode(), 0o600)
    return Accepted(window, name, receipt, path)
