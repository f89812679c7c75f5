"""From a round's data and trajectories to its signed scores. Host and verifier both use this."""

import json
from collections import Counter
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
from arena.entries.failures import EXPLANATIONS, Failure
from arena.league.protocol import events as ev
from arena.league.protocol import forward
from arena.league.protocol.commitments import table_commitment
from arena.league.protocol.window import Round, Window, tie_of
from arena.ledger import canonical_json
from arena.scoring import places
from arena.scoring.field import Competitor, Field, Scores
from arena.sim.buffers import strings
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
STACKED_ROWS = 1 << 16  # from method 2 on, outcomes that have no more in all are stored as one
PUBLIC_SUMMARY = ("bars", "min_bars", "unit")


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
    if window.is_forward and window.close:
        scored_from = np.datetime64(forward.last_unscored(data, window) + 1, "us")
    blind = window.terms.method > 1 and bool(window.scheduled) and not window.plan.calendar
    rules, briefing = window.track_rules, window.terms.briefing
    return Setting(data, rules, seed, scored_from, briefing, opens_known=not blind)


def logged_entries(window: Window, round_: Round) -> dict[str, Entry]:
    """Return the entries that the log spells out in full: all but entrants' files."""
    track, rules = window.track, window.track_rules
    agents = track.house(rules)
    entries = {name: agents[own].entry for name, own in window.house_in(round_).items()}
    for name, committed in window.field_in(round_).items():
        kind, revealed = committed.event.kind, window.revealed.get(committed.seq)
        if revealed and kind == "live":
            entries[name] = (_post if window.season else _posts)(window, round_, name)
        elif revealed and revealed.event.spec is not None:
            entries[name] = Entry(kind, revealed.event.spec)
    return entries


def _post(window: Window, round_: Round, name: str) -> Entry:
    opened = round_.posts[name].opened if name in round_.posts else None
    posted = json.dumps(opened and window.by_first_names(opened.event.weights), sort_keys=True)
    return Entry("live", files={"posted.json": posted.encode()})


def _posts(window: Window, round_: Round, name: str) -> Entry:
    """Gather a live entry's decisions. Null stands for a hash that was due, and never opened."""
    decisions = {
        str(to_micros(bar)): window.by_first_names(d.opened.event.weights)
        if d.opened and d.opened.seq < round_.data.seq
        else None
        for bar, d in window.decisions.get(name, {}).items()
        if window.cutoff_of(bar) <= round_.data.time
    }
    return Entry("live", files={"decisions.json": canonical_json(decisions).encode()})


def competitors(
    window: Window, round_: Round, outcomes: Mapping[str, pa.Table]
) -> list[Competitor]:
    track, rules = window.track, window.track_rules
    agents, entries, house = track.house(rules), window.field_in(round_), window.house_in(round_)
    return [
        Competitor(
            name,
            agents[house[name]].role if name in house else "entrant",
            (window.name,),
            {window.name: outcomes[name]} if name in outcomes else {},
            _failures(window, round_, name),
            1 if name in house else entries[name].event.trials,
        )
        for name in sorted([*entries, *house])
    ]


def _failures(window: Window, round_: Round, name: str) -> tuple[Failure, ...]:
    if window.season:
        # A miss only holds, as the entry was free to. But a host could pick what not to run.
        return ("not_run",) if "not_run" in round_.tally.get(name, ()) else ()
    recorded = round_.trajectories.get(name)
    failure = recorded.event.failure if recorded else "unrevealed"
    return (failure,) if failure else ()


def field_of(window: Window, round_: Round, outcomes: Mapping[str, pa.Table]) -> Field:
    revealed = round_.data.event
    everyone = competitors(window, round_, outcomes)
    return Field(
        everyone,
        revealed.evidence,
        round_.trials,
        tradable=revealed.source.tradable,
        interim=revealed.interim,
    )


def provenance(window: Window, round_: Round, name: str) -> Json:
    """Say what ties a trajectory to its entry, since a replay cannot."""
    if committed := window.field_in(round_).get(name):
        revealed = window.revealed.get(committed.seq)
        tie = tie_of(committed.event, revealed.event if revealed else None)
    else:
        track, rules = window.track, window.track_rules
        kind = track.house(rules)[window.house_in(round_)[name]].entry.kind
        public = kind == "builtin" and track.house_is_public(rules, round_.data.event.source.origin)
        tie = "rerunnable" if public else "host-asserted"
    if not window.season:
        recorded = round_.trajectories.get(name)
        return {"provenance": tie, "trusted": bool(recorded and recorded.event.trusted)}
    tally = round_.tally.get(name, Counter())
    return {
        "provenance": next((t for t in ("host-asserted", "entrant-signed") if t in tally), tie),
        "trusted": "trusted" in tally,
        "misses": sum(tally[failure] for failure in EXPLANATIONS),
    }


def judge(
    window: Window,
    round_: Round,
    outcomes: Mapping[str, pa.Table],
    keep: Callable[[str | None, pa.Table], ev.Artifact | None],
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
    kept = _kept_outcomes(window, outcomes, keep)
    recorded = [
        ev.ScoreRecorded(
            window=window.name,
            name=(name := row["name"]),
            data=round_.data.event.data.digest,
            trajectory=trajectory.digest if (trajectory := runs.get(name)) else None,
            outcome=kept.get(name),
            row=row,
        )
        for row in rows
    ]
    board = ev.BoardPublished(
        window=window.name,
        evidence=round_.data.event.evidence,
        commitments=round_.trials,
        order=tuple(score.name for score in recorded),
        summary=summary,
        results=results,
    )
    return [*recorded, board]


def _kept_outcomes(
    window: Window,
    outcomes: Mapping[str, pa.Table],
    keep: Callable[[str | None, pa.Table], ev.Artifact | None],
) -> dict[str, ev.Artifact | None]:
    """Store short outcomes together, so that standings read one table for each window."""
    each = list(outcomes.values())
    if (
        window.terms.method > 1
        and not window.season
        and 0 < sum(map(len, each)) <= STACKED_ROWS
        and all(len(one) and one.schema.equals(each[0].schema, True) for one in each)
    ):
        return dict.fromkeys(outcomes, keep(min(outcomes), tables.stacked(outcomes)))
    return {name: keep(name, outcome) for name, outcome in outcomes.items()}


def stored_outcomes(
    round_: Round, fetch: Callable[[ev.Artifact], pa.Table | None]
) -> dict[str, pa.Table]:
    """Read back those that `judge` kept, if `fetch` has them. Equal columns share their memory."""
    found: dict[str, pa.Table] = {}
    for name, logged in round_.scores.items():
        artifact = None if name in found else logged.event.outcome
        if artifact is None or (table := fetch(artifact)) is None:
            continue
        if table.schema.names[:1] == ["name"]:
            found |= tables.split(table)
        else:
            found[name] = tables.sharing(table, next(iter(found.values()), table))
    return found


def results_table(scores: Scores) -> pa.Table:
    text = canonical_json({"rows": scores.rows, "summary": scores.summary})
    return pa.Table.from_arrays([strings([text])], ["json"])


def released_scores(results: pa.Table) -> Scores:
    """Read back what `results_table` wrote."""
    return Scores(**json.loads(results["json"][0].as_py()))
