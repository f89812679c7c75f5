"""Play a season again, bar by bar, from its signed prices and decisions."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from arena.contest.track import Conditions, Run, Season
from arena.contest.workers import KeptProcesses
from arena.core import tables
from arena.entries import Entry
from arena.league.protocol import checks, commitments, judging
from arena.league.protocol import events as ev
from arena.league.protocol.deliveries import ended, tick_of
from arena.league.protocol.disclosure import remarks_withheld
from arena.league.protocol.play import Fetch, Play, play_round
from arena.league.protocol.state import State
from arena.league.protocol.window import Logged, Window
from arena.league.readers.reader import LeagueReader
from arena.sim.market import Market
from arena.verify import rerun
from arena.verify.copies import OwnData, checked_table
from arena.verify.report import Report, blaming
from arena.verify.rerun import Rerun


class _PrivateError(Exception):
    """Only a table's hash is public, and the verifier has no copy."""


class Seasons:
    def __init__(
        self,
        league: LeagueReader,
        report: Report,
        own_data: OwnData,
        reruns: Rerun,
        processes: KeptProcesses,
    ) -> None:
        self._league, self._report, self._own_data = league, report, own_data
        self._reruns, self._processes = reruns, processes
        self._plays: dict[str, Play] = {}
        # By window and commitment: the memories of two reruns, or None once they can show nothing.
        self._memories: dict[tuple[str, int], tuple[bytes, bytes] | None] = {}

    def replay(
        self, state: State, window: Window
    ) -> tuple[Mapping[str, pa.Table], pa.Table | None] | None:
        """Return the latest round's outcomes and the rows that it added, unless data is private."""
        round_, play = window.rounds[-1], self._plays.pop(window.name, None)
        event, found = round_.data.event, dict[str, pa.Table]()
        fetch = partial(self._fetch, window, found)
        if play is None:  # Reruns would lack what the entries remember.
            earlier = [seq for seq, each in window.revealed.items() if each.seq < round_.data.seq]
            self._memories |= {(window.name, seq): None for seq in earlier}
        with blaming(round_.data):
            try:
                data = fetch(event.data)
                # A correction starts over, and so can do without the bars before it.
                needless = [_PrivateError] if isinstance(event, ev.DataCorrected) else []
                with suppress(*needless):
                    play = play or Play.through(window, window.rounds[:-1], fetch)
                _check_bars(window, play.market if play else None, data)
                if play and round_.decides:
                    self._check_decisions(state, window, play.season, fetch)
                play, added = play_round(play, window, fetch)
            except _PrivateError:
                return None
        self._plays[window.name] = play
        self._own_data.remember_bars(window, play.market)
        return play.record.outcomes(window, round_), added

    def check_history(self, window: Window) -> None:
        assert window.history and window.terms.eve
        with suppress(_PrivateError):
            history = Market.from_table(self._fetch(window, {}, window.history.event.data))
            late = history.times[-1] > tick_of(window.terms.eve.time)
            if late or not set(history.symbols) <= set(window.plan.symbols):
                raise ValueError("it has bars or symbols that are no part of the season's history")

    def _fetch(self, window: Window, found: dict[str, pa.Table], artifact: ev.Artifact) -> pa.Table:
        if artifact.digest not in found:
            table = checked_table(self._league, window, artifact)
            if table is None:
                table = self._own_data.in_season(window, artifact)
            if table is None:
                raise _PrivateError
            found[artifact.digest] = table
        return found[artifact.digest]

    def _check_decisions(self, state: State, window: Window, season: Season, fetch: Fetch) -> None:
        round_ = window.rounds[-1]
        accounts, field = window.accounts(round_), window.field_in(round_)
        entries = judging.logged_entries(window, round_)
        with blaming(next(iter(round_.trajectories.values()))):
            decided = tables.split(fetch(round_.decisions)) if round_.decisions else {}
            made = {accounts[n] for n, each in round_.trajectories.items() if each.event.trajectory}
            if decided.keys() != made:
                raise ValueError("its table does not hold the decisions of just those who made one")
        for name, logged in round_.trajectories.items():
            recorded, entry = logged.event, entries.get(name)
            claimed = Run(decided.get(accounts[name]), recorded.failure)
            with blaming(logged):
                if name in field and field[name].event.kind == "llm":
                    self._check_seal(round_.seals.get(field[name].seq), recorded, claimed)
                elif entry is None:
                    self._rerun_code(state, window, season, field[name], recorded, claimed)
                elif recorded.failure != "not_run":
                    again = season.decide(accounts[name], entry, Conditions())
                    self._reruns.require_same(window, name, claimed, again)

    def _check_seal(
        self, seal: Logged[ev.DecisionSealed] | None, recorded: ev.TrajectoryRecorded, claimed: Run
    ) -> None:
        self._report.unchecked.append(rerun.MODELS)
        if seal and recorded.salt:
            digest = commitments.table_commitment(recorded.salt, tables.digest(claimed.trajectory))
            if digest != seal.event.digest:
                raise ValueError(f"{recorded.name}'s decision is not the one in event {seal.seq}")

    def _rerun_code(
        self,
        state: State,
        window: Window,
        season: Season,
        committed: Logged[ev.EntryCommitted],
        recorded: ev.TrajectoryRecorded,
        claimed: Run,
    ) -> None:
        """Run it twice from its first bar on, since chance may lie in a memory for many bars."""
        name, key = recorded.name, (window.name, committed.seq)
        memories = self._memories.get(key, (b"", b""))
        entry = memories and self._reruns.code(state, window, name)
        if not (memories and isinstance(entry, Entry)):
            self._report.unchecked.append(
                rerun.not_rerun(window, name, bool(memories) and self._reruns.wanted)
            )
            return
        first, second = (
            remarks_withheld(window, "code", season.decide(name, entry, conditions), None)
            for conditions in (
                Conditions(memory=memory, kept=self._processes.place_for((*key, twin)))
                for twin, memory in enumerate(memories)
            )
        )
        self._reruns.judge(window, recorded, claimed, first, lambda: second)
        if rerun.difference(window, first, second) or (first.failure and not recorded.failure):
            self._memories[key] = None
        elif not recorded.failure:  # After a miss, the host went on from the older memory.
            self._memories[key] = first.memory, second.memory


def _check_bars(window: Window, signed: Market | None, data: pa.Table) -> None:
    event, market = window.rounds[-1].data.event, Market.from_table(data)
    if isinstance(event, ev.DataCorrected):
        keys = ["time", "symbol"]
        if signed and not data.select(keys).equals(signed.to_table().select(keys)):
            raise ValueError("a correction changes values only, and this one changes the bars")
        return
    if market.times.tolist() != ([tick_of(event.bar).item()] if event.bar else []):
        raise ValueError("its data is not that of its bar alone")
    if list(event.delisted) != checks.named(market, ended(market)):
        raise ValueError("it does not name as delisted just the symbols that it pays out")
    if not (event.bar and signed):
        return
    strangers = set(market.symbols) - set(window.symbols)
    if strangers or checks.barred(market, window) or np.isnan(market.close).all():
        raise ValueError("it prices other symbols than those that could be traded")
    if list(event.halted) != checks.unpriced(signed.followed_by(market), window):
        raise ValueError("it does not name as halted just the symbols that have no price")
