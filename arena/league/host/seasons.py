"""A season on the host's side: a round for each bar that has closed, from where the last ended."""

import pickle
from collections.abc import Callable, Collection
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import pyarrow as pa

from arena.core import tables
from arena.core.home import private_folder
from arena.core.models import Json
from arena.league.host import bars, intake, turns
from arena.league.host.bars import Delivery
from arena.league.host.gathering import gathered
from arena.league.host.host import Batch, Host
from arena.league.host.loading import source_of
from arena.league.host.turns import Runners
from arena.league.protocol import deliveries, judging
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import spelt
from arena.league.protocol.deliveries import as_signed
from arena.league.protocol.order import publishes_data
from arena.league.protocol.play import Play, history_tables, play_round, shown_until
from arena.league.protocol.stalls import Stall
from arena.league.protocol.window import Window
from arena.league.readers.snapshots import code_digest
from arena.ledger.files import write_file, writing
from arena.sim.market import Market


@dataclass
class SeasonHost:
    """One go at a season, under the vault's lock."""

    host: Host
    window: Window
    runners: Runners
    trust: Collection[str] = ()
    give_up: Collection[str] = ()
    scored: bool = False

    def advance(self, deliver: Callable[[], Delivery] | None, now: datetime) -> None:
        """Sign and score every bar that `deliver` has and that closed by `now`. Then ask models."""
        window = self.window
        self.host.late.pop(window.name, None)
        try:
            self._finish()
            if deliver:
                self._take(cache(lambda: gathered(self.host, deliver(), now)), now)
        except Stall as stall:
            bars.log_stall(self.host, window.name, stall)
            if stall.patient:
                self.host.late[window.name] = str(stall)
        finally:
            self._save()
        if not window.finished and window.rounds and not window.unsigned:
            # Its last bars were closed after all, so the final round has none.
            empty = as_signed(self._play().market.between(0, 0))
            self._start(window.rounds[-1].data.event.source, {}, empty, {})
        if turns.models_due(window, self.host.now()):
            turns.ask_models(self.host, window, self._play().season, self.runners)

    def correct(self, delivery: Delivery, reason: str) -> None:
        """Replay every account, with its decisions as they were, on a delivery's values."""
        self._finish()
        window, signed = self.window, self._play().market
        corrected, scales = deliveries.rechained(signed, delivery.market, window)
        table, before = as_signed(corrected), window.rounds[-1].data.event
        if not tables.first_difference(table, as_signed(signed)):
            raise ValueError("that data is the same as the window's: there is nothing to correct")
        bars.check(corrected, window, new=0)
        fields = {"reason": reason.strip(), "scales": scales, "interim": before.interim}
        with self.host.writing() as batch:
            fields |= self._data(batch, before.source, table, {}) | self._terms(before.interim)
            batch.add(ev.DataCorrected.parse(fields, "refused"))
        self._finish()
        self._save()

    def _take(self, deliver: Callable[[], Delivery], now: datetime) -> None:
        host, window, eve = self.host, self.window, self.window.terms.eve
        assert eve
        if not window.history:
            if now < eve.close:
                return
            history = bars.history(deliver(), now)
            named = history_tables(window, history.times, deliver().tables)
            play = Play(window, Market.from_table(as_signed(history)), named)
            with host.writing() as batch:
                fields = self._data(batch, self._source(deliver()), as_signed(history), named)
                batch.add(ev.HistoryRevealed.parse(fields, "refused"))
            host.plays[window.name] = play
        elif window.rounds:
            bars.notice_revisions(host, window, self._play().market, deliver())
        late = True  # Once a delivery has given one bar, it holds nothing that was missed.
        while (session := window.unsigned) and session.close <= now:
            bar, facts = bars.next_bar(deliver(), self._play().market, session, now)
            named = self._play().arrivals.due(deliver().tables, shown_until(session), late)
            self._start(self._source(deliver()), facts, as_signed(bar), named)
            late = False

    def _start(
        self, source: ev.Source, facts: Json, data: pa.Table, named: dict[str, pa.Table]
    ) -> None:
        host, window = self.host, self.window
        interim = facts.get("bar", window.bars[-1]) != window.bars[-1]
        with host.writing() as batch:
            intake.catch_up(host, batch, window)
            if "bar" in facts:
                self._require_opened(facts["bar"])
            fields = self._data(batch, source, data, named) | self._terms(interim)
            fields |= {key: fact for key, fact in facts.items() if fact}
            batch.add(ev.DataRevealed.parse(fields, "refused"))
            for committed in window.field_in(window.rounds[-1]).values():
                if committed.seq not in window.revealed:
                    intake.reveal_held(host, batch, window, committed.event)
        self._finish()

    def _finish(self) -> None:
        host, window, round_ = self.host, self.window, self.window.running
        if round_ is None:
            return
        play = self._play()
        if round_.decides and not round_.trajectories:
            turns.record_decisions(
                host, window, play.season, self.runners, self.trust, self.give_up
            )
        del host.plays[window.name]  # It is half a bar ahead of the log, until the board is in.
        play, added = play_round(play, window, partial(host.stored, window))
        draft = Batch(host.state, host.now())
        shared = None if added is None else host.store(draft, window, added)
        events = judging.judge(
            window, round_, play.record.outcomes(window, round_), lambda *_: shared
        )
        with host.writing() as batch:
            batch.blobs = draft.blobs
            for event in events:
                batch.add(event)
        host.plays[window.name], host.records[window.name] = play, copy(play.record)
        self.scored = True

    def _require_opened(self, bar: datetime) -> None:
        for name, posts in self.window.decisions.items():
            lost = [due for due, post in posts.items() if due <= bar and not post.opened]
            if lost and name not in self.give_up:
                raise ValueError(
                    f"what {name} posted for {spelt(lost[0])} is not in {self.host.vault.folder}: "
                    f"restore $ARENA_HOME from a backup, or go on without it with --give-up {name}"
                )

    def _source(self, delivery: Delivery) -> ev.Source:
        """Once any bar is private or untradable, so is the season that they add up to."""
        window, now = self.window, delivery.dataset
        last = window.rounds[-1].data if window.rounds else window.history
        if not last:
            return source_of(now)
        before = last.event.source
        origin = "fetched" if before.origin == "fetched" else now.origin
        return source_of(replace(now, origin=origin, tradable=before.tradable and now.tradable))

    def _data(
        self, batch: Batch, source: ev.Source, data: pa.Table, named: dict[str, pa.Table]
    ) -> Json:
        public = publishes_data(self.window, source)
        store = partial(self.host.store, batch, self.window, public=public)
        stored = {"tables": {name: store(table) for name, table in named.items()}} if named else {}
        return {"window": self.window.name, "source": source, "data": store(data), **stored}

    def _terms(self, interim: bool) -> Json:
        salt = None if interim else self.host.salt(self.window)
        return {"evidence": self.window.evidence, "interim": interim, "salt": salt}

    def _play(self) -> Play:
        """Return the season after its last board: from memory, the cache, or else from the log."""
        host, window = self.host, self.window
        rounds = window.rounds[: -1 if window.running else None]
        play = host.plays.get(window.name)
        if play is None or play.record.rounds != len(rounds):
            play = self._cached(len(rounds)) or Play.through(
                window, rounds, partial(host.stored, window)
            )
        host.plays[window.name] = play
        return play

    def _cached(self, rounds: int) -> Play | None:
        with suppress(OSError, EOFError, pickle.PickleError), self._cache().open("rb") as file:
            if pickle.load(file) == self._stamp(rounds):
                play: Play = pickle.load(file)
                return play
        return None

    def _save(self) -> None:
        window, play = self.window, self.host.plays.get(self.window.name)
        # A rehearsal is one process, so nothing reads these before its end.
        if not (play and self.scored) or (window.rehearsal and not window.final):
            return
        source = window.rounds[-1].data.event.source
        # No vendor's file has the bars as they were chained.
        if not publishes_data(window, source):
            stem = f"{window.name}-{window.terms.seed_commitment[:12]}"
            copy = private_folder("fetched") / f"{stem}.parquet"
            write_file(copy, tables.to_parquet(as_signed(play.market)), 0o600)
            for name, table in play.arrivals.tables.items():
                write_file(copy.with_suffix(f".{name}.parquet"), tables.to_parquet(table), 0o600)
        if window.final:
            self._cache().unlink(missing_ok=True)
            return
        with suppress(OSError), writing(self._cache(), 0o600) as file:
            pickle.dump(self._stamp(play.record.rounds), file)
            pickle.dump(play, file, 5)

    def _cache(self) -> Path:
        return private_folder("cache") / f"season-{self.window.terms.seed_commitment[:32]}"

    def _stamp(self, rounds: int) -> object:
        board = self.window.rounds[rounds - 1].board if rounds else None
        last = board and self.host.log.event(board.seq).hash
        return last, code_digest("league", "contest", "tracks", "sim", "scoring")
