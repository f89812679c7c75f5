"""Whether an event may follow a state. Commands, readers and the verifier all ask here.

Each check yields its objections in order, and only the first is ever read.
"""

from collections.abc import Iterable
from datetime import datetime

from arena.core.times import duration, show
from arena.entries import Entry
from arena.league.protocol import commitments, season_order
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import spelt
from arena.league.protocol.season_order import Objections
from arena.league.protocol.state import State
from arena.league.protocol.window import Window, takes_live_entries
from arena.ledger import VerificationError, canonical_json, parse_checkpoint
from arena.tracks import find_track

UNSIGNED = "the entrant's signature is not valid for this league"
_UNSEALED = ("sealed", "backtest")  # another window made the data public in the meantime


def objection(state: State, time: datetime, event: ev.LeagueEvent) -> str | None:
    """Return why `event` may not come next at `time`, or None if it may."""
    return bad_signature(state, event) or out_of_order(state, time, event)


def bad_signature(state: State, event: ev.LeagueEvent, stored: str | None = None) -> str | None:
    """`stored` is the event's payload, if it is in the log already."""
    if isinstance(event, ev.SignedByEntrant):
        payload = stored or canonical_json(event.payload())
        if not commitments.is_signed(state.id, event.type, payload):
            return UNSIGNED
    return None


def out_of_order(state: State, time: datetime, event: ev.LeagueEvent) -> str | None:
    return next(_objections(state, time, event), None)


def reveals_end(window: Window) -> datetime | None:
    """Return until when the data must wait for entries that their owners have yet to reveal."""
    deadline = window.terms.deadline
    return deadline + duration(window.rules.reveal_within) if deadline else None


def _objections(state: State, time: datetime, event: ev.LeagueEvent) -> Objections:
    match event:
        case ev.WindowOpened():
            yield from _opening(state, time, event)
        case ev.WindowEvent():
            yield from _in_window(state, time, event)
        case ev.CheckpointAttested():
            yield from _attestation(state, event)
        case ev.StandingsPublished():
            yield from _standings(state, event)
        case ev.LeagueCreated():
            yield "the league exists already"


def _in_window(state: State, time: datetime, event: ev.WindowEvent) -> Objections:
    if event.window not in state.windows:
        yield f"unknown window {event.window!r}"
    window = state.windows[event.window]
    if window.cancelled or window.retired:
        yield f"window {window.name} is {window.stage(time)}"
    if isinstance(event, ev.SignedByEntrant):
        yield from _authorship(state, window, event)
    yield from season_order.objections(window, time, event)
    match event:
        case ev.EntryCommitted():
            yield from _commitment(window, time, event)
        case ev.WindowClosed():
            yield from _closing(window, time, event)
        case ev.EntryRevealed():
            yield from _reveal(state, window, event)
        case ev.DecisionPosted():
            yield from _posting(window, time, event)
        case ev.DecisionOpened():
            yield from _decision(window, time, event)
        case ev.HistoryRevealed():
            yield from _disclosure(window, event)
            yield from _table_names(window.terms, event.tables)
        case ev.DataRevealed():
            yield from () if window.season else _start_of_round(window, time, event)
            yield from _data(window, event)
            yield from _tables(window, event)
        case ev.TrajectoryRecorded() | ev.ScoreRecorded() | ev.BoardPublished():
            yield from _result(window, event)
        case ev.WindowRetired():
            yield from _retirement(window, event)


def _attestation(state: State, event: ev.CheckpointAttested) -> Objections:
    """Its root is left to the verifier, which has the tree."""
    try:
        checkpoint = parse_checkpoint(event.checkpoint)
    except VerificationError as error:
        yield error.reason
        return
    if checkpoint.origin != state.created.event.origin or not 0 < checkpoint.size <= state.size:
        yield "its checkpoint is not an earlier one of this log"


def _opening(state: State, time: datetime, event: ev.WindowOpened) -> Objections:
    if any(name.lower() == event.window.lower() for name in state.windows):
        yield f"there is already a window {event.window}: choose another name"
    # An earlier method checks less, and signs no standings.
    latest = next(reversed(state.windows.values()), None)
    if latest and event.method < latest.terms.method:
        yield f"a league never goes back from method {latest.terms.method} to {event.method}"
    if event.deadline and event.deadline <= time:
        yield f"the deadline, {show(event.deadline)}, has passed: choose a later one"
    forward = event.evidence == "forward"
    if forward != (event.data_commitment is None) or forward != (event.source is None):
        yield "a window commits to its data, unless it is a forward one"
    if not all(artifact.blob for artifact in event.artifacts()):
        yield "training data is public from the opening on"
    if forward and event.table_commitments:
        yield "a forward window gets its tables with its data"
    yield from _table_names(event, [*event.table_commitments, *event.training_tables])
    yield from season_order.opening(time, event)


def _table_names(terms: ev.WindowOpened, names: Iterable[str]) -> Objections:
    for name in names:
        if terms.method == 1 or name not in find_track(terms.rules.track, terms.method).tables:
            yield f"the {terms.rules.track} track of method {terms.method} reads no table {name}"


def _standings(state: State, event: ev.StandingsPublished) -> Objections:
    members = state.pooled().get((event.track, event.evidence), [])
    if event.boards != tuple(member.seq for member in members):
        yield "standings pool every final board of their track and evidence, and no other"
    if all(member.window.terms.method == 1 for member in members):
        yield "standings are signed from method 2 on"
    published = state.standings[event.track, event.evidence].published
    if published and published[-1].event.boards == event.boards:
        yield f"it repeats event {published[-1].seq}"
    if not event.results.blob:
        yield "standings are public"


def _authorship(state: State, window: Window, event: ev.SignedByEntrant) -> Objections:
    name, owner = state.owners.get(event.name.lower(), (event.name, event.entrant))
    if owner != event.entrant:
        yield f"the name {name} belongs to another entrant's key: use that key, or another name"
    if name != event.name:
        yield f"this entry's name is spelt {name}"
    if event.digest in window.signed:
        yield f"it repeats event {window.signed[event.digest]}"


def _commitment(window: Window, time: datetime, event: ev.EntryCommitted) -> Objections:
    if window.close and not window.takes_entries(time):
        yield f"too late: window {window.name} closed at {show(window.close)}; enter the next one"
    if event.carry and not event.held:
        yield "only an entry that the host keeps can be carried forward"
    if event.kind == "live" and not takes_live_entries(window.terms):
        yield "a live entry needs a forward window whose rules give the number of bars"


def _closing(window: Window, time: datetime, event: ev.WindowClosed) -> Objections:
    if window.closed:
        yield f"window {window.name} is closed already"
    if window.terms.deadline and time < window.terms.deadline:
        yield f"window {window.name} is open until {show(window.terms.deadline)}"
    due = window.is_forward and not window.terms.deadline
    yield from season_order.sessions(window.rules.forward if due else None, time, event.sessions)


def _reveal(state: State, window: Window, event: ev.EntryRevealed) -> Objections:
    entries = window.playing
    if event.name not in entries:
        yield f"{event.name} has no commitment in window {window.name}"
    if not (window.closed or window.season):
        yield f"window {window.name} is still open"
    if window.rounds and not window.season:
        yield f"too late: the data of window {window.name} is revealed"
    if entries[event.name].seq in window.revealed:
        yield f"{event.name} is revealed already"
    committed = entries[event.name].event
    own_prompt = committed.kind == "llm" and event.spec is None and window.terms.method > 1
    if committed.kind == "code" or own_prompt:
        public = window.rules.open_code
        if (bool(event.code), bool(event.salt), event.spec) != (public, public, None):
            yield "code and its salt are published under the rule open_code, and only then"
    elif event.salt is None or event.spec is None or event.code:
        yield "an entry that is not code is revealed by its spec and salt"
    elif not opens(state, committed, Entry(committed.kind, event.spec), event.salt):
        yield f"{event.name} does not match its commitment"


def opens(state: State, committed: ev.EntryCommitted, entry: Entry, salt: str) -> bool:
    """Say whether `entry` is what was committed to."""
    digest = commitments.entry_commitment(
        salt, state.id, committed.window, committed.entrant, entry
    )
    return digest == committed.digest and entry.kind == committed.kind


def _posting(window: Window, time: datetime, event: ev.DecisionPosted) -> Objections:
    committed = window.entries.get(event.name)
    if committed is None or committed.event.kind != "live":
        yield f"{event.name} is not a live entry of window {window.name}: commit `live:` first"
    if event.bar not in window.decision_bars:
        coming = window.next_cutoff(time)
        hint = f": the next is {spelt(coming.time)}" if coming else ""
        yield f"no bar of window {window.name} is known to start at {show(event.bar)}{hint}"
    if time >= (cutoff := window.sessions[event.bar].open):
        yield f"too late: the cutoff for that bar was {show(cutoff)}"


def _decision(window: Window, time: datetime, event: ev.DecisionOpened) -> Objections:
    decision = window.decisions.get(event.name, {}).get(event.bar)
    digest = commitments.decision_commitment(event.salt, event.name, event.bar, event.weights)
    if decision is None or decision.opened:
        yield f"{event.name} has no unopened decision for that bar"
    elif digest != decision.posted.event.digest:
        yield "the weights do not match the hash that was posted"
    if time < window.cutoff_of(event.bar):
        yield "a decision stays hidden until its cutoff"


def _start_of_round(window: Window, time: datetime, event: ev.DataRevealed) -> Objections:
    if not window.closed:
        yield f"window {window.name} is still open"
    if window.running:
        yield f"window {window.name} is still being scored: advance it first"
    if isinstance(event, ev.DataCorrected):
        if not window.final or event.interim:
            yield f"window {window.name} has no final board to correct"
        elif event.source.origin == "generated":
            yield "generated data has no true values to be corrected to"
        elif (event.source, event.evidence) != _labels(window.final.data.event):
            yield "a correction keeps the source and the evidence"
    elif window.final:
        yield f"the data of window {window.name} is revealed already"
    if event.interim and (window.withheld or not takes_live_entries(window.terms)):
        yield "only a forward window with a calendar and public results has interim boards"
    end = reveals_end(window)
    for name, committed in window.entries.items():
        if name not in window.reveals and committed.event.held:
            yield f"the host holds {name}, and has not revealed it"
        if name not in window.reveals and end and time < end:
            yield f"{name} may still be revealed until {show(end)}"


def _labels(event: ev.DataRevealed) -> tuple[ev.Source, str]:
    return event.source, event.evidence


def _data(window: Window, event: ev.DataRevealed) -> Objections:
    terms = window.terms
    if event.evidence != window.evidence and (terms.evidence, event.evidence) != _UNSEALED:
        yield f"a {window.evidence} window cannot give {event.evidence} evidence"
    # Standings never look for overlap in generated data, and only sealed data is checked as new.
    if event.source.origin == "generated" and event.evidence != "sealed":
        yield "generated data gives sealed evidence, and no other"
    if terms.source and event.source != terms.source:
        yield "the data's source is not the one named at the opening"
    yield from _disclosure(window, event)
    if (event.salt is None) != (window.withheld or event.interim):
        yield "the salt is revealed with the final data, unless results are withheld"
    if event.salt and commitments.seed_commitment(event.salt) != terms.seed_commitment:
        yield "the salt does not match its commitment"
    salted = _salted(event, event.data)
    if terms.data_commitment not in (None, salted) and not isinstance(event, ev.DataCorrected):
        yield f"the data does not match the commitment of window {window.name}"


def _disclosure(window: Window, event: ev.DataEvent) -> Objections:
    if event.source.origin == "generated" and window.is_forward:
        yield "a forward window needs real bars, not generated ones"
    public = publishes_data(window, event.source) and not window.withheld
    if any(bool(artifact.blob) != public for artifact in event.artifacts()):
        yield "the data is published when the rules say so, and only then"


def _tables(window: Window, event: ev.DataRevealed) -> Objections:
    yield from _table_names(window.terms, event.tables)
    if isinstance(event, ev.DataCorrected):
        kept = window.final.data.event.tables if window.final and not window.season else {}
        if {*event.tables} != {*kept}:
            yield "a correction changes values only, and neither adds a table nor drops one"
    elif not window.is_forward:
        salted = {name: _salted(event, table) for name, table in event.tables.items()}
        if salted != window.terms.table_commitments:
            yield f"the tables do not match the commitments of window {window.name}"


def _salted(event: ev.DataRevealed, table: ev.Artifact) -> str:
    """A withheld table's digest is salted already."""
    return commitments.table_commitment(event.salt, table.digest) if event.salt else table.digest


def publishes_data(window: Window, source: ev.Source) -> bool:
    return window.rules.publish_data and source.origin != "fetched"


def _result(
    window: Window, event: ev.TrajectoryRecorded | ev.ScoreRecorded | ev.BoardPublished
) -> Objections:
    round_ = window.running
    if round_ is None:
        yield f"window {window.name} is not being scored"
        return
    for artifact in event.artifacts():
        if bool(artifact.blob) == window.withheld:
            yield "results are public at once, unless the rules withhold them"
    entries, house = window.field_in(round_), window.house_in(round_)
    running = (entries if window.season else window.reveals, house) if round_.decides else ()
    if isinstance(event, ev.TrajectoryRecorded):
        if event.name in round_.trajectories or not any(event.name in each for each in running):
            yield f"{event.name} is not waiting to be run"
        if (event.trajectory is None) == (event.failure is None):
            yield "a run has either a trajectory or a failure"
        kind = entries[event.name].event.kind if event.name in entries else "builtin"
        if event.failure == "not_run" and kind in ("builtin", *["live"] * (not window.season)):
            yield f"{event.name} needs nothing but arena to be run"
    elif len(round_.trajectories) < sum(map(len, running)):
        yield "some entries have not been run"
    elif isinstance(event, ev.ScoreRecorded):
        if event.name in round_.scores or not (event.name in entries or event.name in house):
            yield f"{event.name} is not waiting to be scored"
    elif not sorted(event.order) == sorted(round_.scores) == sorted([*entries, *house]):
        yield "a board lists every entry and house agent, each with its score"
    elif event.commitments != round_.trials:
        yield f"it counts {event.commitments} commitments, and the log has {round_.trials}"


def _retirement(window: Window, event: ev.WindowRetired) -> Objections:
    if not window.withheld:
        yield f"window {window.name} withholds nothing, so there is nothing to retire"
    if not window.finished:
        yield f"window {window.name} is not scored yet: advance it first"
    if commitments.seed_commitment(event.salt) != window.terms.seed_commitment:
        yield "the salt does not match its commitment"
    if set(event.released) != withheld_digests(window):
        yield "retiring releases all that was withheld, and nothing else"


def withheld_digests(window: Window) -> set[str]:
    """Return the digests of the tables that retiring a window makes public."""
    artifacts: list[ev.Artifact | None] = []
    for round_ in window.rounds:
        revealed = round_.data.event
        artifacts += revealed.artifacts() if publishes_data(window, revealed.source) else []
        artifacts += [logged.event.trajectory for logged in round_.trajectories.values()]
        artifacts += [logged.event.outcome for logged in round_.scores.values()]
        artifacts += [round_.board.event.results] if round_.board else []
    return {artifact.digest for artifact in artifacts if artifact}
