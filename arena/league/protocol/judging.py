"""From a round's data and trajectories to its signed scores. Host and verifier both use this."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from arena.contest.track import Setting
from arena.core import tables
from arena.core.models import Json
from arena.core.times import to_micros
from arena.entries import Entry
from arena.entries.failures import Failure
from arena.league.protocol import events as ev
from arena.league.protocol import forward
from arena.league.protocol.commitments import table_commitment
from arena.league.protocol.state import Round, Window
from arena.ledger import canonical_json
from arena.scoring import places
from arena.scoring.field import Competitor, Field, Scores
from arena.stats.draws import derive_seed

PUBLIC_KEYS = (
    "name",
    "role",
    "rank",
    "eligible",
    "failed_gates",
    "score",
    "provenance",
    "trusted",
    *places.KEYS,
)
PUBLIC_SUMMARY = ("bars", "min_bars")


def digest_of(window: Window, table: pa.Table, salt: str | None) -> str:
    """Return the digest under which a window logs a table."""
    digest = tables.digest(table)
    if window.rules.reveal == "retire":
        assert salt
        return table_commitment(salt, digest)
    return digest


def prepare(window: Window, data: pa.Table, named: Mapping[str, pa.Table], salt: str | None) -> Any:
    """Return the track's material."""
    return window.track.prepare(replace(setting(window, data, salt), tables=named))


def setting(window: Window, data: pa.Table, salt: str | None) -> Setting[Any]:
    """An interim round has no salt, which keeps the final seed secret.

    The seed depends on the salt and on every commitment, so no entrant can know it.
    """
    digests = [logged.event.digest for logged in window.commitments]
    seed = derive_seed(bytes.fromhex(salt or ""), "window", *digests)
    scored_from = None
    if window.terms.evidence == "forward" and window.close:
        last = forward.last_unscored(data, window.rules.forward, window.close)
        scored_from = np.datetime64(last + 1, "us")
    return Setting(data, window.track_rules, seed, scored_from, window.terms.briefing)


def logged_entries(window: Window, round_: Round) -> dict[str, Entry]:
    """Return the entries that the log spells out in full: all but entrants' files."""
    track, rules = window.track, window.track_rules
    agents = track.house(rules)
    entries = {name: agents[own].entry for name, own in window.house.items()}
    for name, logged in window.reveals.items():
        kind = window.entries[name].event.kind
        if kind == "live":
            entries[name] = _live_entry(window, round_, name)
        elif logged.event.spec is not None:
            entries[name] = Entry(kind, logged.event.spec)
    return entries


def _live_entry(window: Window, round_: Round, name: str) -> Entry:
    """Gather a live entry's decisions. Null stands for a hash that was due, and never opened."""
    decisions = {
        str(to_micros(bar)): d.opened.event.weights
        if d.opened and d.opened.seq < round_.data.seq
        else None
        for bar, d in window.decisions.get(name, {}).items()
        if bar <= round_.data.time
    }
    return Entry("live", files={"decisions.json": canonical_json(decisions).encode()})


def competitors(
    window: Window, round_: Round, outcomes: Mapping[str, pa.Table]
) -> list[Competitor]:
    track, rules = window.track, window.track_rules
    agents, house = track.house(rules), window.house
    return [
        Competitor(
            name,
            agents[house[name]].role if name in house else "entrant",
            (window.name,),
            {window.name: outcomes[name]} if name in outcomes else {},
            _failures(round_, name),
            1 if name in house else window.entries[name].event.trials,
        )
        for name in sorted([*window.entries, *house])
    ]


def _failures(round_: Round, name: str) -> tuple[Failure, ...]:
    recorded = round_.trajectories.get(name)
    failure = recorded.event.failure if recorded else "unrevealed"
    return (failure,) if failure else ()


def field_of(window: Window, round_: Round, outcomes: Mapping[str, pa.Table]) -> Field:
    revealed = round_.data.event
    everyone = competitors(window, round_, outcomes)
    return Field(
        everyone,
        revealed.evidence,
        window.trials,
        tradable=revealed.source.tradable,
        interim=revealed.interim,
    )


def provenance(window: Window, round_: Round, name: str) -> Json:
    """Say what ties a trajectory to its entry, since a replay cannot."""
    if name in window.entries:
        kind = window.entries[name].event.kind
        published = name in window.reveals and window.reveals[name].event.code is not None
        public = kind == "builtin" or published
    else:
        track, rules = window.track, window.track_rules
        kind = track.house(rules)[window.house[name]].entry.kind
        public = kind == "builtin" and track.house_is_public(rules, round_.data.event.source.origin)
    tie = "rerunnable" if public else "host-asserted"
    recorded = round_.trajectories.get(name)
    return {
        "provenance": "entrant-signed" if kind == "live" else tie,
        "trusted": bool(recorded and recorded.event.trusted),
    }


def judge(
    window: Window,
    round_: Round,
    outcomes: Mapping[str, pa.Table],
    keep: Callable[[str | None, pa.Table], ev.Artifact],
) -> list[ev.ScoreRecorded | ev.BoardPublished]:
    """Return a round's score events in board order, and then its board.

    `keep` stores an entry's outcome, or under no name the rows that are withheld.
    """
    track, rules = window.track, window.track_rules
    field = field_of(window, round_, outcomes)
    scores = track.score(field, rules)
    rows = [row | provenance(window, round_, row["name"]) for row in scores.rows]
    summary, results = scores.summary, None
    if window.rules.reveal == "retire":
        results = keep(None, results_table(Scores(rows, summary)))
        public = (*PUBLIC_KEYS, *track.public_keys)
        rows = [{key: row[key] for key in public if key in row} for row in rows]
        summary = {key: summary[key] for key in PUBLIC_SUMMARY if key in summary}
    runs = {name: logged.event.trajectory for name, logged in round_.trajectories.items()}
    recorded = [
        ev.ScoreRecorded(
            window=window.name,
            name=(name := row["name"]),
            data=round_.data.event.data.digest,
            trajectory=trajectory.digest if (trajectory := runs.get(name)) else None,
            outcome=keep(name, outcomes[name]) if name in outcomes else None,
            row=row,
        )
        for row in rows
    ]
    board = ev.BoardPublished(
        window=window.name,
        evidence=round_.data.event.evidence,
        commitments=window.trials,
        order=tuple(score.name for score in recorded),
        summary=summary,
        results=results,
    )
    return [*recorded, board]


def results_table(scores: Scores) -> pa.Table:
    return pa.table({"json": [canonical_json({"rows": scores.rows, "summary": scores.summary})]})


def released_scores(results: pa.Table) -> Scores:
    """Read back what `results_table` wrote."""
    return Scores(**json.loads(results["json"][0].as_py()))
