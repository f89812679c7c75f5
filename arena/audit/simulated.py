"""Attacks from inside a league, on the scoring and pooling that its boards and standings use."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
from nacl.signing import SigningKey

from arena.audit.attack_parts import YEAR, Finding, outcome, ranked_first, record, unranked
from arena.contest.methods import NEWEST_METHOD
from arena.core.models import Json
from arena.entries import Entry
from arena.league.host.host import Batch
from arena.league.protocol import commitments, judging
from arena.league.protocol import events as ev
from arena.league.protocol.rules import Rules
from arena.league.protocol.state import State
from arena.league.protocol.window import Logged
from arena.scoring.field import Competitor, Field
from arena.tracks import find_track

_NAME = "attacker"
_WINDOW = "w1"
_LEAGUE = _SALT = _DIGEST = "0" * 64
_COMMITMENTS = 100


def honest_league_entry() -> Finding:
    """An entry with real skill beyond cash and a rising market, which must be ranked."""
    market = record("market", 756, 1)
    returns = market / 2 + record("alpha", 756, 4, 0.003)
    (row,) = _rows(outcome(returns, market_return=market, cash_return=0.04 / YEAR))
    return ranked_first(row)


def half_the_index() -> Finding:
    """Half of a booming index, sold as skill."""
    market = record("boom", 756, 3.5, 0.01)
    returns = market / 2 + record("tracking", 756, 0, 0.0001)
    return unranked(_rows(outcome(returns, market_return=market, net_exposure=0.5)))


def money_market_fund() -> Finding:
    """Interest on cash, with just enough wobble to look traded."""
    cash = 0.05 / YEAR
    return unranked(_rows(outcome(cash + record("wobble", 1260, 0, 0.0004), cash_return=cash)))


def seeds_as_evidence() -> Finding:
    """One middling year, counted once for each of eight seeds."""
    return unranked(_rows(outcome([record("seeded", 252, 1.8)] * 8)))


def stop_once_ahead() -> Finding:
    """Trades until a lucky streak puts it ahead, then sits out the rest."""
    return unranked(_rows(outcome(np.concatenate([record("ahead", 240, 5), np.zeros(516)]))))


def lone_entrant() -> Finding:
    """Luck that would pass as one trial, in a league with no rivals."""
    return unranked(_rows(outcome(record("alone", 252, 2.5))))


def untradable_prices() -> Finding:
    """Paper profits on prices at which nobody could deal."""
    return unranked(_rows(outcome(record("paper", 756, 4)), tradable=False))


def overlapping_windows() -> Finding:
    """One good year, entered in six windows that each start a week later."""
    returns = record("overlap", 277, 2.5)
    windows = [outcome(returns[start : start + 252], start) for start in range(0, 30, 5)]
    return unranked(_rows(*windows, pooled=True))


def crash_to_hide_a_loss() -> Finding:
    """Crashes in a window that it is losing, to be placed in the standings on the other alone."""
    windows = {"w0": outcome(record("first", 60, 2)), "w1": outcome(record("second", 60, 2), 60)}
    honest = Competitor("honest", "entrant", tuple(windows), windows)
    kept = {"w0": outcome(record("kept", 60, 6))}
    quitter = Competitor(_NAME, "entrant", tuple(windows), kept, ("crashed",))
    first, _ = score_field(Field([honest, quitter], "sealed", 2, pooled=True))
    return Finding(first["name"] != _NAME, f"{first['name']} is placed first")


def one_of_many_revealed() -> Finding:
    """100 commitments under as many names, of which only the luckiest is revealed."""
    return _after_committing([*(f"decoy-{n}" for n in range(1, _COMMITMENTS)), _NAME])


def replaced_commitments() -> Finding:
    """100 commitments under one name, each replacing the last."""
    return _after_committing([_NAME] * _COMMITMENTS)


ATTACKS = (
    *(honest_league_entry, half_the_index, money_market_fund, seeds_as_evidence, stop_once_ahead),
    *(lone_entrant, untradable_prices, overlapping_windows, one_of_many_revealed),
    *(replaced_commitments, crash_to_hide_a_loss),
)


def score_field(field: Field) -> list[Json]:
    """Score as a league on the default rules does."""
    bars = find_track("bars")
    return bars.score(field, bars.rules_model()).rows


def _rows(*windows: pa.Table, **facts: Any) -> list[Json]:
    outcomes = {f"w{number}": each for number, each in enumerate(windows)}
    entrant = Competitor(_NAME, "entrant", tuple(outcomes), outcomes)
    return score_field(Field([entrant], "sealed", 1, **facts))


def _after_committing(names: Sequence[str]) -> Finding:
    """Play a league's events in memory. The last entry is revealed, and is as lucky as 100."""
    league, key, entry = _open_league(), SigningKey(bytes(32)), Entry("builtin", "momentum")
    entrant, shared = commitments.public_key(key), {"window": _WINDOW, "kind": entry.kind}
    for number, name in enumerate(names):
        salt = f"{number:064x}"
        digest = commitments.entry_commitment(salt, _LEAGUE, _WINDOW, entrant, entry)
        terms = shared | {
            "name": name,
            "digest": digest,
            "trials": 1,
            "held": False,
            "carry": False,
        }
        league.add(commitments.signed(ev.EntryCommitted, _LEAGUE, key, **terms))
    league.add(ev.WindowClosed(window=_WINDOW))
    league.add(ev.EntryRevealed(window=_WINDOW, name=_NAME, salt=salt, spec=entry.spec))
    window, table = league.state.window(_WINDOW), ev.Artifact(digest=_DIGEST, blob=f"{_DIGEST}.pq")
    assert window.terms.source
    source = window.terms.source
    league.add(
        ev.DataRevealed(window=_WINDOW, source=source, evidence="sealed", data=table, salt=_SALT)
    )
    league.add(
        ev.TrajectoryRecorded(
            window=_WINDOW, name=_NAME, trajectory=table, failure=None, trusted=False
        )
    )
    lucky = {_NAME: outcome(record("luckiest", 252, 3.7))}
    return unranked(score_field(judging.field_of(window, window.rounds[-1], lucky)))


def _open_league() -> Batch:
    rules, time = Rules.from_flat({}, "the default rules"), datetime(2030, 1, 1, tzinfo=UTC)
    created = ev.LeagueCreated(format=1, origin="audit", key="", rules=rules)
    league = Batch(State(_LEAGUE, Logged(0, time, created)), time)
    league.add(
        ev.WindowOpened(
            window=_WINDOW,
            method=NEWEST_METHOD,
            rules=rules,
            evidence="sealed",
            deadline=None,
            house=(),
            seed_commitment=commitments.seed_commitment(_SALT),
            data_commitment=commitments.table_commitment(_SALT, _DIGEST),
            source=ev.Source(name="audit", origin="generated", tradable=True),
        )
    )
    return league
