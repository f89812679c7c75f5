"""The host's side of commitments, reveals and live decisions."""

import json

from nacl.public import SealedBox
from nacl.signing import VerifyKey

from arena.agents.packages import check_pandas, check_requirements
from arena.core.models import Json
from arena.entries import Entry
from arena.entries.secrets import check_no_secrets
from arena.league.host.exchanges import forward_sessions
from arena.league.host.host import Batch, Host
from arena.league.protocol import commitments
from arena.league.protocol import events as ev
from arena.league.protocol.order import objection, opens
from arena.league.protocol.requests import Envelope, Post, Request, Reveal
from arena.league.protocol.window import Window
from arena.league.readers.status import status
from arena.ledger import Receipt, canonical_json
from arena.ledger.files import write_file
from arena.sim.wording import listed

MAX_POST_BYTES = 256 << 10  # some 8,000 symbols


class FolderClient:
    """A league folder on the host's own machine."""

    def __init__(self, host: Host) -> None:
        self.host = host

    def status(self) -> Json:
        self.host.refresh()
        return status(self.host)

    def standing_commitment(self, window: str, name: str) -> ev.EntryCommitted:
        return _standing(self.host.refresh().window(window), name)

    def sealed_log(self, window: str, name: str) -> bytes:
        return sealed_log(self.host, self.host.refresh().window(window), name)

    def submit(self, request: Request) -> Receipt | None:
        with self.host.writing() as batch:
            seq = take(self.host, batch, request)
        return None if seq is None else self.host.log.receipt(seq)


def take(host: Host, batch: Batch, request: Request) -> int | None:
    """Add a request to a batch, and return the seq of its event.

    Raises:
        ValueError: If it is refused. The batch is then as it was, so that others can share it.
    """
    if isinstance(request, Reveal):
        return _take_reveal(host, batch, request)
    window = batch.state.window(request.event.window)
    if (seq := window.signed.get(request.event.digest)) is not None:
        return seq
    if reason := objection(batch.state, batch.time, request.event):
        raise ValueError(reason)
    if window.is_forward:
        host.check_clock()
    if isinstance(request, Post):
        batch.secrets |= _check_post(window, request)
    elif request.event.held != (request.envelope is not None):
        raise ValueError("a commitment comes with its entry exactly when it says `held`")
    elif request.envelope:
        batch.secrets |= _keep_entry(host, window, request.event, request.envelope)
    return batch.add(request.event)


def catch_up(host: Host, batch: Batch, window: Window) -> None:
    """Log what the time alone makes due, in a window that may close."""
    if not (window.season and window.takes_entries(batch.time)):
        close(host, batch, window)
    _open_decisions(host, batch, window)


def close(host: Host, batch: Batch, window: Window) -> None:
    """Close a window if it is open, and reveal every entry that the host has by now."""
    if not window.closed:
        plan, fields = window.rules.forward, Json()
        if plan.calendar and window.is_forward and not window.terms.deadline:
            fields["sessions"] = forward_sessions(plan, batch.time)
        batch.add(ev.WindowClosed(window=window.name, **fields))
    for name, committed in () if window.season else window.entries.items():
        if window.rounds or name in window.reveals:
            continue
        if kept := host.secret(batch, f"entry/{committed.event.digest}"):
            envelope = _envelope(host, committed.event.digest, kept)
            entry = envelope.entry()
            # Digests are public, so anyone can commit to one that a rival's entry is kept under.
            if opens(batch.state, committed.event, entry, envelope.salt):
                _reveal(batch, window, name, entry, envelope)


def _open_decisions(host: Host, batch: Batch, window: Window) -> None:
    """Publish the live decisions whose cutoff has passed."""
    for name, decisions in window.decisions.items():
        for bar, decision in sorted(decisions.items()):
            due = window.cutoff_of(bar) <= batch.time and not decision.opened
            if due and (kept := held_post(host, decision.posted.event)):
                batch.add(ev.DecisionOpened(window=window.name, name=name, bar=bar, **kept))


def held_entry(host: Host, committed: ev.EntryCommitted) -> Entry:
    return _held(host, committed).entry()


def reveal_held(host: Host, batch: Batch, window: Window, committed: ev.EntryCommitted) -> None:
    envelope = _held(host, committed)
    _reveal(batch, window, committed.name, envelope.entry(), envelope)


def _held(host: Host, committed: ev.EntryCommitted) -> Envelope:
    kept = host.vault.need(f"entry/{committed.digest}", f"the entry {committed.name}")
    return _envelope(host, committed.digest, kept)


def _envelope(host: Host, digest: str, kept: bytes) -> Envelope:
    return Envelope.model_validate_json(kept).beside(host.vault.archive(digest))


def sealed_log(host: Host, window: Window, name: str) -> bytes:
    """Return what an entry printed, encrypted for its owner."""
    owner = VerifyKey(bytes.fromhex(_standing(window, name).entrant)).to_curve25519_public_key()
    return bytes(SealedBox(owner).encrypt(owners_log(host, window, name)))


def owners_log(host: Host, window: Window, name: str) -> bytes:
    """Return what an entry printed, once it can give no data away."""
    last = window.rounds[-1] if window.rounds else None
    if not last or not (name in last.trajectories or name in last.tally):
        raise ValueError(f"{name} has not been run in window {window.name}")
    # What a season fetched is past, and anyone's to fetch. Without the log, no crash gets fixed.
    if not (window.blob_of(last.data.event.data) or (window.season and window.rules.publish_data)):
        raise ValueError(f"logs stay private while the data of window {window.name} is not public")
    return host.vault.get(log_name(window, name)) or b""


def log_name(window: Window, name: str) -> str:
    return f"log/{window.terms.seed_commitment}/{name}"


def _keep_entry(
    host: Host, window: Window, committed: ev.EntryCommitted, envelope: Envelope
) -> dict[str, bytes]:
    """Check an entry, and return the secret that holds it. A large one is saved at once."""
    entry = envelope.entry()
    if not opens(host.state, committed, entry, envelope.salt):
        raise ValueError(f"that is not the entry that {committed.name} committed to")
    takes_files = entry.kind == "llm" and window.terms.method > 1
    if entry.kind != "code" and (len(entry.spec) > 200 or (entry.files and not takes_files)):
        raise ValueError(f"a {entry.kind} entry is only a short name")
    if committed.held or window.rules.open_code:
        check_no_secrets(entry)
    track, rules = window.track, window.track_rules
    track.admit(entry, rules)
    if window.terms.method > 1:
        check_requirements(entry, window.rules.pins)
        check_pandas(entry, window.rules.pins)
    if envelope.file:
        write_file(host.vault.archive(committed.digest), envelope.file, 0o600)
    return {f"entry/{committed.digest}": envelope.model_dump_json().encode()}


def _check_post(window: Window, request: Post) -> dict[str, bytes]:
    event = request.event
    digest = commitments.decision_commitment(request.salt, event.name, event.bar, request.weights)
    if digest != event.digest:
        raise ValueError("the weights do not match the hash that was signed")
    check_posted(window, request.weights)
    kept = request.model_dump_json(include={"salt", "weights"})
    return {f"decision/{event.digest}": kept.encode()}


def check_posted(window: Window, weights: ev.Posted) -> None:
    """Raise ValueError for what no live entry of a window may post."""
    known = window.postable_symbols
    if strangers := sorted(set(weights) - set(known)) if known else ():
        raise ValueError(f"window {window.name} has no {listed(strangers)}; it has {listed(known)}")
    if len(named := window.by_first_names(weights)) < len(weights):
        raise ValueError("the weights name one symbol twice, under its old name and its new")
    if gone := sorted(filter(named.get, window.delisted)):
        raise ValueError(f"window {window.name} has delisted {listed(gone)}: post without that")
    if lacking := commitments.not_finite(weights):
        raise ValueError(f"{lacking[0]} lacks a number: give it one, or leave the symbol out")
    window.track.admit_weights(weights, window.track_rules)
    # The event that opens them must fit in the log, or the window could never go on.
    if len(canonical_json(weights).encode()) > MAX_POST_BYTES:
        raise ValueError(f"one post may hold {MAX_POST_BYTES >> 10} KiB: leave out weights of 0")


def held_post(host: Host, posted: ev.DecisionPosted) -> Json | None:
    """Return the salt and the weights behind a post."""
    kept = host.vault.get(f"decision/{posted.digest}")
    return json.loads(kept) if kept else None


def _take_reveal(host: Host, batch: Batch, request: Reveal) -> int | None:
    window = batch.state.window(request.window)
    if window.season:
        raise ValueError(f"the host holds every entry of window {window.name} already")
    kept = _keep_entry(host, window, _standing(window, request.name), request.envelope)
    if request.name not in window.reveals and (window.rounds or window.cancelled):
        raise ValueError(f"too late: window {window.name} is {window.stage(batch.time)}")
    batch.secrets |= kept
    if window.takes_entries(batch.time):
        return None
    close(host, batch, window)
    return window.reveals[request.name].seq


def _reveal(batch: Batch, window: Window, name: str, entry: Entry, envelope: Envelope) -> None:
    salt = envelope.salt
    shown: Json = {"salt": None, "spec": None, "code": None}
    if entry.kind != "code" and not entry.files:
        shown |= {"salt": salt, "spec": entry.spec}
    elif window.rules.open_code:
        shown |= {"salt": salt, "code": batch.publish(envelope.file or entry.to_zip(), "zip")}
    batch.add(ev.EntryRevealed(window=window.name, name=name, **shown))


def _standing(window: Window, name: str) -> ev.EntryCommitted:
    if name not in window.entries:
        raise ValueError(f"{name!r} has no commitment in window {window.name}")
    return window.entries[name].event
