"""Opening, cancelling and retiring a window."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count
from typing import Any

import pyarrow as pa

from arena.agents import packages
from arena.contest.methods import NEWEST_METHOD
from arena.contest.track import Setting, Track
from arena.core import tables
from arena.core.dataset import NO_SUPPLEMENT, Dataset, Supplement
from arena.core.models import Json
from arena.league.host import exchanges, sources, supplements
from arena.league.host.host import Batch, Host
from arena.league.host.loading import load, source_of
from arena.league.host.standings import sign_standings
from arena.league.host.training import training_part
from arena.league.protocol import commitments, forward, labels
from arena.league.protocol import events as ev
from arena.league.protocol.order import withheld_digests
from arena.league.protocol.rules import Rules
from arena.league.protocol.state import State
from arena.league.protocol.window import Window
from arena.ledger.layout import MAX_FILE_BYTES
from arena.sim.panel.timeline import FEATURES, NEWS
from arena.sim.splits import described
from arena.tracks import find_track


@dataclass(frozen=True)
class Opening:
    window: Window
    notes: tuple[str, ...]


def open_window(
    host: Host,
    data: str | Dataset | None = None,
    *,
    supplement: Supplement = NO_SUPPLEMENT,
    training: str | Dataset | None = None,
    sealed: bool = False,
    deadline: datetime | None = None,
    name: str | None = None,
    rules: Rules | None = None,
    briefing: str = "",
    method: int = NEWEST_METHOD,
) -> Opening:
    """Fix everything about a window. Without `data` it is a forward one.

    `sealed` declares the data private. It is overruled where the data is known to be public.
    """
    rules, salt = (rules or host.state.rules).for_method(method), secrets.token_hex(32)
    if name is not None:
        ev.check_name(name)
    if sealed and data is None:
        raise ValueError("--sealed describes the data: give --data too, or leave both out")
    track = find_track(rules.track, method)
    track_rules, hours = track.read_rules(rules.track_rules), Json()
    if data is None:
        sources.check(rules.season or rules.forward)
        hours = _hours(host.refresh(), rules, deadline)
        planned = len(hours["sessions"]) if rules.season else rules.forward.bars
        if planned and not track.decision_bars(track_rules, planned):
            raise ValueError(f"these rules score nothing in so few bars ({planned:,}): plan more")
    if briefing and not track.briefs:
        raise ValueError(f"entries on the {rules.track} track are told no briefing: leave it out")
    dataset = None if data is None else supplement.added_to(load(track, track_rules, data, salt))
    if unread := [each for each in supplement.tables if method == 1 or each not in track.tables]:
        raise ValueError(f"the {rules.track} track takes no --{unread[0]}: leave that out")
    bars, setting, public = rules.forward.bars, None, None
    if dataset:
        setting = Setting(dataset.table, track_rules, b"", None, briefing, dataset.tables)
        dataset, bars = _as_scored(dataset, track, setting)
        setting = replace(setting, data=dataset.table)
    if bars and method > 1:  # A season has no `bars`, and stores each apart.
        track.check_size(track_rules, bars, _symbol_count(dataset, rules))
    rules = _pinned(host.state, rules)
    evidence, notes = _evidence(host, track, track_rules, dataset, sealed)
    if training is not None:  # from a seed of its own, if it is generated
        offered = supplement.added_to(load(track, track_rules, training, secrets.token_hex(32)))
        generated = "generated" in (offered.origin, dataset and dataset.origin)
        public = training_part(offered, track, setting, same_dates=not generated)
        notes += public.notes
    elif dataset and dataset.training is not None and dataset.origin != "fetched":
        public = replace(dataset, table=dataset.training, tables={})
    seed_commitment = commitments.seed_commitment(salt)
    with host.writing() as batch:
        batch.secrets[f"salt/{seed_commitment}"] = bytes.fromhex(salt)
        named = Json()
        if dataset and dataset.tables:
            kept = {name: _commit_to(batch, salt, table) for name, table in dataset.tables.items()}
            named = {"table_commitments": kept}
        if public and public.tables:
            named["training_tables"] = {k: _publish(batch, t) for k, t in public.tables.items()}
        if FEATURES in supplement.tables:
            named["features"] = tuple(supplement.tables[FEATURES].column_names[2:])
        if supplement.tables and not dataset:
            supplements.follow(host, batch, seed_commitment, supplement)
        event = ev.WindowOpened(
            window=name or _next_name(batch.state),
            method=method,
            rules=rules,
            evidence=evidence,
            house=tuple(track.house(track_rules)),
            seed_commitment=seed_commitment,
            data_commitment=_commit_to(batch, salt, dataset.table) if dataset else None,
            source=source_of(dataset) if dataset else None,
            training=_publish(batch, public.table) if public else None,
            briefing=briefing,
            **({"deadline": deadline} | hours | named),
        )
        batch.add(event)
    window = host.state.windows[event.window]
    return Opening(window, (*notes, *_advice(window, supplement, bars, host.state.trials)))


def _advice(window: Window, supplement: Supplement, bars: int | None, trials: int) -> Iterator[str]:
    track, rules = window.track, window.track_rules
    if NEWS in supplement.tables and getattr(rules, "mask", False):
        yield "Under `mask`, entries are not shown what the news says."
    if window.season and (shown := track.history_bars(rules)) > 1:
        yield f"Start with a delivery of the {shown:,} bars before it: entries are shown those."
    if window.is_forward and supplement.tables:
        yield from supplement.notes
        yield "Files of features and news are read again with each delivery of prices: add to them."
    bars = len(window.bars) if window.season else bars
    if bars and (warning := track.too_short(bars, rules, trials, window.evidence)):
        yield warning
    if window.is_forward and window.evidence == "sealed":
        yield "It counts as sealed, since [forward] does not name `source`, `symbols` and `bars`."


def _as_scored(
    dataset: Dataset, track: Track[Any, Any], setting: Setting[Any]
) -> tuple[Dataset, int | None]:
    """Return the part of a dataset that a window uses, and how many bars it scores.

    Data that cannot be scored is refused now, and not once entries have come in.
    """
    dataset = dataset.cut_to(track.used(setting))
    setting = replace(setting, data=dataset.table)
    if dataset.tables:
        dataset = replace(dataset, tables=track.used_tables(setting))
    material = track.prepare(replace(setting, tables=dataset.tables))
    bars = track.scored_bars(material)
    dataset = replace(dataset, notes=(*dataset.notes, *track.cautions(material)))
    del material  # which may be large
    if dataset.tradable and dataset.origin != "generated":
        tradable = labels.is_tradable(track, setting.rules, dataset.table)
        dataset = replace(dataset, tradable=tradable)
    if dataset.splits:
        raise ValueError(f"{dataset.name}: {' '.join(described(dataset.splits))}")
    return dataset, bars


def _symbol_count(dataset: Dataset | None, rules: Rules) -> int:
    if dataset and forward.has_bars(dataset.table):
        return len(dataset.table["symbol"].unique())
    return len(rules.forward.symbols)


def _hours(state: State, rules: Rules, deadline: datetime | None) -> Json:
    """Return what the opening of a forward window logs from its calendar."""
    if rules.season:
        for window in state.windows.values():
            if window.season and not window.finished and window.rules == rules:
                raise ValueError(f"that season is open already, as window {window.name}")
        if deadline:
            raise ValueError("a season takes entries to its end: set `join_by`, and not --deadline")
        eve, sessions = exchanges.season_sessions(rules.season)
        return {"eve": eve, "sessions": sessions, "deadline": sessions[-1].open}
    if not rules.forward.calendar:
        return {}
    # Without a deadline they are logged at the close, which a misspelt calendar must not stop.
    sessions = exchanges.forward_sessions(rules.forward, deadline or datetime.now(UTC))
    return {"sessions": sessions} if deadline else {}


def cancel_window(host: Host, name: str, reason: str) -> None:
    """Take a window out of the standings. It stays visible, and its trials still count."""
    with host.writing() as batch:
        fields = {"window": batch.state.window(name).name, "reason": reason.strip()}
        batch.add(ev.WindowCancelled.parse(fields, "refused"))
    sign_standings(host)


def retire_window(host: Host, name: str | None = None) -> Window:
    """Publish what a window withheld, so that anyone can replay it."""
    with host.writing() as batch:
        window = batch.state.choose(
            name, lambda w: w.withheld and w.finished and not w.cancelled, "is scored and withheld"
        )
        released = {
            digest: batch.publish(host.vault.need(f"table/{digest}", "a withheld table"), "parquet")
            for digest in (withheld_digests(window) if window.withheld else ())
        }
        batch.add(ev.WindowRetired(window=window.name, salt=host.salt(window), released=released))
    sign_standings(host)
    return window


def _pinned(state: State, rules: Rules) -> Rules:
    """Fix the packages' versions. Earlier ones stay, so that a trained model still loads."""
    if not (rules.packages or rules.pins):
        return rules
    earlier = [w.rules.pins for w in state.windows.values() if w.rules.packages == rules.packages]
    rules = rules.with_pins(
        rules.pins or (earlier[-1] if earlier else packages.pin(rules.packages))
    )
    packages.prepare(rules.packages, rules.for_track()[1].limits)
    return rules


def _commit_to(batch: Batch, salt: str, table: pa.Table) -> str:
    commitment = commitments.table_commitment(salt, tables.digest(table))
    content = batch.secrets[f"table/{commitment}"] = tables.to_parquet(table)
    if len(content) > MAX_FILE_BYTES:  # Found out at the reveal, it would strand the entries.
        raise ValueError(
            f"a table of {table.num_rows:,} rows and {table.num_columns} columns packs to over "
            f"{MAX_FILE_BYTES >> 20} MiB, which no league can hold: give fewer bars or features"
        )
    return commitment


def _publish(batch: Batch, table: pa.Table) -> ev.Artifact:
    blob = batch.publish(tables.to_parquet(table), "parquet")
    return ev.Artifact(digest=tables.digest(table), blob=blob)


def _evidence(
    host: Host, track: Track[Any, Any], rules: Any, dataset: Dataset | None, sealed: bool
) -> tuple[ev.WindowEvidence, tuple[str, ...]]:
    if dataset is None:
        return "forward", ()
    if dataset.origin == "generated":
        return "sealed", dataset.notes
    if not sealed:
        return "backtest", dataset.notes
    state = host.state
    if seen := labels.seen_in(state, track, rules, dataset.table, host.stored, "", state.size):
        return "backtest", (*dataset.notes, f"Not sealed: these bars are also in {seen}.")
    return "sealed", dataset.notes


def _next_name(state: State) -> str:
    taken = {name.lower() for name in state.windows}
    return next(f"w{n}" for n in count(len(taken) + 1) if f"w{n}" not in taken)
