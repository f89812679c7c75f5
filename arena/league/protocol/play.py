"""A season, played from its signed bars and decisions. Host, verifier and readers all use this.

A round's table of decisions, and that of outcomes, is each account's rows in turn, after a column
`name`. Outcomes hold only the rows that the round added, or all of them after a correction.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.contest.track import Setting, Track
from arena.core.tables import split, stacked
from arena.core.times import to_micros
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import Session
from arena.league.protocol.deliveries import as_signed, tick_of
from arena.league.protocol.window import Round, Window
from arena.sim.calendar import DAY, Ticks
from arena.sim.market import Market
from arena.sim.panel.arrivals import Arrivals
from arena.sim.panel.timeline import LAST_SECOND, shown
from arena.stats.draws import derive_seed

Fetch = Callable[[ev.Artifact], pa.Table]


class Record:
    """Every account's outcome so far."""

    def __init__(self) -> None:
        self.rows: pa.Table | None = None
        self.rounds = 0

    def read(self, rounds: Sequence[Round], fetch: Fetch) -> None:
        """Take in the tables that a season's first rounds logged, less those already taken."""
        if len(rounds) < self.rounds:
            self.rows, self.rounds = None, 0
        for round_ in rounds[self.rounds :]:
            if isinstance(round_.data.event, ev.DataCorrected):
                self.rows = None
            self.add(fetch(round_.outcomes) if round_.outcomes else None)

    def add(self, added: pa.Table | None) -> None:
        self.rounds += 1
        if added is not None:
            parts = [added] if self.rows is None else [self.rows, added]
            self.rows = pa.concat_tables(parts).replace_schema_metadata(added.schema.metadata)

    def outcomes(self, window: Window, round_: Round) -> dict[str, pa.Table]:
        """Return them under the names on a round's board."""
        if self.rows is None:
            return {}
        self.rows = _sorted(self.rows, window.track)
        by_account = split(self.rows)
        return {n: by_account[a] for n, a in window.accounts(round_).items() if a in by_account}


class Play:
    """All that a season's next round starts from."""

    def __init__(self, window: Window, history: Market, tables: Mapping[str, pa.Table]) -> None:
        self.market, self.record = history, Record()
        seed = derive_seed(bytes.fromhex(window.terms.seed_commitment), "season")
        ahead = [tick_of(each.time) for each in window.scheduled]
        rules, briefing = window.track_rules, window.terms.briefing
        self.arrivals = Arrivals(tables, _history_closes(window, history.times))
        setting = Setting(
            as_signed(history), rules, seed, ahead[0], briefing, ahead=ahead, arrivals=self.arrivals
        )
        self.season = window.track.season(setting)

    @classmethod
    def through(
        cls,
        window: Window,
        rounds: Sequence[Round],
        fetch: Fetch,
        after_each_bar: Callable[[Self], None] = lambda _: None,
    ) -> Self:
        """Play a season's first rounds from its start, on the data as they last corrected it."""
        assert window.history
        events = [round_.data.event for round_ in rounds]
        corrections = [event for event in events if isinstance(event, ev.DataCorrected)]
        revealed = window.history.event
        known = Market.from_table(fetch((corrections[-1] if corrections else revealed).data))
        first = int(np.searchsorted(known.times, tick_of(window.scheduled[0].time)))
        history = Market.from_table(as_signed(known.between(0, first)))
        play = cls(window, history, _tables(revealed, fetch))
        for round_, event in zip(rounds, events, strict=True):
            if event.bar:
                corrected = tick_of(event.bar) <= known.times[-1]
                data = _bar_in(known, event) if corrected else fetch(event.data)
                play.settle(window, round_, data, fetch)
                after_each_bar(play)
        play.record.rounds = len(rounds)
        return play

    def settle(
        self, window: Window, round_: Round, data: pa.Table, fetch: Fetch
    ) -> pa.Table | None:
        """Move on by a round's bar, and return the outcome rows that this adds."""
        event = round_.data.event
        decided = split(fetch(round_.decisions)) if round_.decisions else {}
        trajectories = {
            account: decided.get(account) for account in window.accounts(round_).values()
        }
        seed = derive_seed(bytes.fromhex(event.data.digest), "bar")  # which no correction moves
        assert event.bar
        self.arrivals.add(_tables(event, fetch), shown_until(window.sessions[event.bar]))
        added = stacked(self.season.settle(data, seed, trajectories))
        self.market = self.market.followed_by(Market.from_table(data))
        self.record.add(added)
        return added


def play_round(play: Play | None, window: Window, fetch: Fetch) -> tuple[Play, pa.Table | None]:
    """Play a season's latest round. Return what it leaves, and its table of outcomes."""
    round_ = window.rounds[-1]
    event = round_.data.event
    if isinstance(event, ev.DataCorrected):
        play = Play.through(window, window.rounds, fetch)
        rows = play.record.rows
        return play, None if rows is None else _sorted(rows, window.track)
    assert play, "only a correction starts over"
    if event.bar:
        return play, play.settle(window, round_, fetch(event.data), fetch)
    play.record.add(None)
    return play, None


def shown_until(session: Session) -> int:
    """Return by when a row must be available for a bar. What has only its date is too late."""
    close = to_micros(session.close)
    at_days_end = close % DAY == 0 and close - to_micros(session.time) >= DAY
    return close - DAY + LAST_SECOND - 1 if at_days_end else close


def _history_closes(window: Window, times: NDArray[np.datetime64]) -> Ticks:
    """No hours are logged for the bars of a season's history, so each takes those of the last."""
    eve = window.terms.eve
    assert eve
    last = shown_until(eve)
    return np.append(times[:-1].view(np.int64) + (last - to_micros(eve.time)), last)


def history_tables(
    window: Window, times: NDArray[np.datetime64], delivered: Mapping[str, pa.Table]
) -> dict[str, pa.Table]:
    """Return the features and news that a season's first decision sees."""
    return shown(delivered, window.plan.symbols, _history_closes(window, times), len(times) - 1)


def _bar_in(market: Market, event: ev.DataRevealed) -> pa.Table:
    """Return the rows that a round would sign, from a longer stretch of bars."""
    times = np.array([tick_of(event.bar)] if event.bar else [], "M8[us]")
    return as_signed(market.on(times, market.symbols))


def _sorted(rows: pa.Table, track: Track[Any, Any]) -> pa.Table:
    """Arrow's sort is stable, so each account's bars stay in order."""
    return rows.sort_by([(key, "ascending") for key in ("name", *track.outcome_order)])


def _tables(event: ev.DataEvent, fetch: Fetch) -> dict[str, pa.Table]:
    return {name: fetch(artifact) for name, artifact in event.tables.items()}
