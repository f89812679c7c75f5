"""A whole season on past prices, through the same code with another clock."""

import secrets
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from arena.contest.workers import Workers
from arena.core.dataset import NO_SUPPLEMENT, Dataset, Supplement
from arena.core.home import own_key
from arena.core.times import duration
from arena.entries import Entry
from arena.league.host import exchanges, intake
from arena.league.host.advance import Orders, advance_window
from arena.league.host.amendments import amend
from arena.league.host.host import Host, create_league
from arena.league.host.loading import load
from arena.league.host.turns import Runners
from arena.league.host.windows import open_window
from arena.league.protocol import commitments
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import spelt
from arena.league.protocol.deliveries import tick_of, time_of
from arena.league.protocol.requests import Commit, Envelope
from arena.league.protocol.rules import Rules, SeasonPlan
from arena.league.protocol.stalls import amendment_of
from arena.league.protocol.window import Window
from arena.league.readers.reader import LeagueReader
from arena.sim.market import Market
from arena.sim.panel.arrivals import of_symbols

REASON = "Assumed in a rehearsal, to go on."


@dataclass
class _Clock:
    now: datetime

    def __call__(self) -> datetime:
        return self.now


def rehearse(
    folder: Path,
    rules: Rules,
    data: str | Dataset,
    entries: Mapping[str, Entry],
    trusted: bool,
    workers: Workers,
    supplement: Supplement = NO_SUPPLEMENT,
) -> None:
    """Leave a league that is marked as a rehearsal, in which every stall has been settled.

    If the data does not reach the season's dates, as many of its last days are played instead.
    """
    if not rules.season:
        raise ValueError(
            "only a season is rehearsed: add [season] to the rules, or use `arena run`"
        )
    track, track_rules = rules.for_track()
    dataset = supplement.added_to(load(track, track_rules, data, secrets.token_hex(32)))
    for entry in entries.values():
        track.admit(entry, track_rules)
    dataset = _narrowed(dataset, rules.season.symbols)
    plan = _within(rules.season, dataset)
    eve, _ = exchanges.season_sessions(plan)
    clock = _Clock(eve.open)
    rules = rules.model_copy(update={"season": plan, "witnesses": (), "timestamp_url": None})
    _clear(folder)
    host = create_league(folder, rules, clock=clock)
    window, tried = open_window(host).window, set[str]()
    for name, entry in entries.items():
        _commit(host, window, name, entry)
    with Runners(Workers(workers.jobs, workers.scheduler), keep=True) as runners:
        orders = Orders(window.name, dataset, trust=[*entries] * trusted, runners=runners)
        for done, session in enumerate([eve, *window.scheduled]):
            clock.now = max(clock.now, session.close + _wait(plan))
            _advance(host, window, orders, tried)
            workers.progress(done, len(window.scheduled))
        clock.now += duration(plan.final_after)
        _advance(host, window, orders, tried)


def _clear(folder: Path) -> None:
    """Make way, if the folder's league is an earlier rehearsal."""
    if any(folder.glob("ledger/*.parquet")) and LeagueReader(folder).state.created.event.rehearsal:
        for part in ("site", "blobs", "ledger"):
            shutil.rmtree(folder / part, ignore_errors=True)


def _wait(plan: SeasonPlan) -> timedelta:
    """Stop short of the next cutoff, where there is time before it to ask a model."""
    return min(duration(plan.final_after), duration(plan.every) / 2)


def _narrowed(dataset: Dataset, symbols: Sequence[str]) -> Dataset:
    """Drop other symbols, since the data is delivered again for every bar."""
    if dataset.origin == "generated":
        raise ValueError("a rehearsal needs real prices: give a file, or a bundled dataset")
    market = Market.from_table(dataset.table)
    if absent := sorted(set(symbols) - set(market.symbols)):
        raise ValueError(
            f"{dataset.name} has no {', '.join(absent[:10])}: give data with the season's symbols"
        )
    table = market.on(market.times, sorted(symbols)).to_table()
    return replace(dataset, table=table, tables=of_symbols(dataset.tables, symbols, {}))


def _within(plan: SeasonPlan, dataset: Dataset) -> SeasonPlan:
    _, sessions = exchanges.season_sessions(plan)
    market = Market.from_table(dataset.table)
    times = market.times[~np.isnan(market.close).all(axis=1)]
    if times[0] < tick_of(sessions[0].time) and tick_of(sessions[-1].time) <= times[-1]:
        return plan.model_copy(update={"join_by": None})
    last = time_of(times[-1]).date()
    first = last - (plan.last - plan.first)
    if first <= time_of(times[0]).date() + timedelta(days=7):
        raise ValueError(
            f"the season lasts {(plan.last - plan.first).days + 1} days, and {dataset.name} has "
            f"too few, from {spelt(time_of(times[0]))} to {last}: give longer data"
        )
    return plan.model_copy(update={"first": first, "last": last, "join_by": None})


def _commit(host: Host, window: Window, name: str, entry: Entry) -> None:
    salt, league = secrets.token_hex(32), host.state.id
    key = own_key("entrant")  # so that `arena log --entry` shows the host what it printed
    digest = commitments.entry_commitment(
        salt, league, window.name, commitments.public_key(key), entry
    )
    terms = {"kind": entry.kind, "trials": 1, "held": True, "carry": False}
    event = commitments.signed(
        ev.EntryCommitted, league, key, window=window.name, name=name, digest=digest, **terms
    )
    envelope = Envelope(salt=salt, archive=entry.to_zip())
    intake.FolderClient(host).submit(Commit(event=event, envelope=envelope))


def _advance(host: Host, window: Window, orders: Orders, tried: set[str]) -> None:
    """Advance, and at each stall make the first amendment that it names and that is new."""
    advance_window(host, window.name, orders)
    while stalled := window.stalled and window.stalled.event:
        remedy = next((each for each in stalled.remedies if each not in tried), None)
        if remedy is None:
            raise ValueError(f"the season would stop here. {stalled.reason} Give other data")
        tried.add(remedy)
        amend(host, window.name, amendment_of(remedy), REASON)
        advance_window(host, window.name, orders)
