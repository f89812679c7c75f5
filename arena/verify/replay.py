"""Replay each round from its data and trajectories, and compare what the host signed."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from arena.contest.workers import KeptProcesses, Workers
from arena.core import tables
from arena.core.models import Json
from arena.league.protocol import checks, commitments, forward, judging, labels
from arena.league.protocol import events as ev
from arena.league.protocol.deliveries import is_market
from arena.league.protocol.state import State
from arena.league.protocol.window import Round, Window
from arena.league.readers.reader import LeagueReader
from arena.ledger import Event, VerificationError, canonical_json
from arena.sim.market import Market
from arena.sim.wording import listed
from arena.verify.copies import OwnData, checked_table
from arena.verify.report import Report, blaming
from arena.verify.rerun import Rerun
from arena.verify.seasons import Seasons


class Replay:
    """Checks that need more than the order of events. Each raises ValueError with its finding."""

    def __init__(
        self,
        league: LeagueReader,
        report: Report,
        own_data: OwnData,
        rerun: Rerun,
        workers: Workers,
        processes: KeptProcesses,
    ) -> None:
        self.league, self.report, self.workers = league, report, workers
        self.own_data, self.rerun = own_data, rerun
        self._seasons = Seasons(league, report, own_data, rerun, processes)
        self._signed: dict[int, str] = {}  # payloads as stored, until their round is replayed

    def note(self, stored: Event) -> None:
        """Take every event, even one checked by an earlier run: its round may be replayed later."""
        if stored.type in (ev.ScoreRecorded.type, ev.BoardPublished.type):
            self._signed[stored.seq] = stored.payload

    def check(self, state: State, event: ev.WindowEvent) -> None:
        window = state.windows[event.window]
        if isinstance(event, ev.WindowOpened):
            self._check_opening(window)
        elif isinstance(event, ev.EntryRevealed) and event.code:
            self.rerun.published(state, window, event.name)
        elif isinstance(event, ev.HistoryRevealed):
            self._seasons.check_history(window)
        elif isinstance(event, ev.BoardPublished) and window.season:
            self._check_season_round(state, window)
        elif isinstance(event, ev.BoardPublished) and not window.withheld:
            self._check_round(state, window, window.rounds[-1])
        elif isinstance(event, ev.WindowRetired):
            for round_ in window.rounds:
                self._check_round(state, window, round_)

    def _check_opening(self, window: Window) -> None:
        track, rules = window.track, window.track_rules
        if window.terms.house != tuple(track.house(rules)):
            raise ValueError("its house agents are not those of its rules")
        for training in window.terms.artifacts():
            if tables.digest(self.league.public_table(training)) != training.digest:
                raise ValueError("its training data does not match its digest")

    def _check_round(self, state: State, window: Window, round_: Round) -> None:
        salt = window.salt_in(round_)
        with blaming(round_.data):
            self._recall_corrected(window, round_)
            data = self._data(window, round_)
            named = None if data is None else self._named_tables(window, round_, data)
            if data is None or named is None:
                return self._note_private(window)
            self._check_labels(state, window, round_, data)
            _check_generated(window, data, salt)
            material = judging.prepare(window, data, named, salt)
        self.own_data.remember(window, round_, data)
        del data
        outcomes = self._outcomes(state, window, round_, material)
        self._check_scores(
            window, round_, outcomes, lambda table: judging.digest_of(window, table, salt)
        )
        self.report.replayed += len(outcomes)
        self.report.boards += 1

    def _check_season_round(self, state: State, window: Window) -> None:
        if (replayed := self._seasons.replay(state, window)) is None:
            return self._note_private(window)
        (outcomes, added), round_ = replayed, window.rounds[-1]
        digest = None if added is None else tables.digest(added)
        self._check_scores(window, round_, outcomes, lambda _: digest)
        self.report.replayed += len(round_.trajectories)
        self.report.boards += 1

    def _note_private(self, window: Window) -> None:
        needed = "data", *window.rounds[-1].data.event.tables
        self.report.unchecked.append(
            f"Window {window.name} is not replayed: only its data's hash is public. "
            f"Bring a copy with {', '.join(f'--{name}' for name in needed)}."
        )

    def _recall_corrected(self, window: Window, round_: Round) -> None:
        """Load the data that a correction replaces, if only an earlier run has seen it."""
        if isinstance(round_.data.event, ev.DataCorrected):
            before = [each for each in window.rounds if each.data.seq < round_.data.seq][-1]
            resumed = before.data.seq < self.report.resumed_from
            if resumed and (data := self._data(window, before)) is not None:
                self.own_data.remember(window, before, data)

    def _data(self, window: Window, round_: Round) -> pa.Table | None:
        data = checked_table(self.league, window, round_.data.event.data)
        return self.own_data.find(window, round_) if data is None else data

    def _named_tables(
        self, window: Window, round_: Round, data: pa.Table
    ) -> dict[str, pa.Table] | None:
        """Return all of them, or None if one is neither public nor among the verifier's own."""
        found = {}
        for name, artifact in round_.data.event.tables.items():
            table = checked_table(self.league, window, artifact)
            own = self.own_data.named(window, round_, name, data)
            found[name] = own if table is None else table
        return None if any(table is None for table in found.values()) else found

    def _check_labels(self, state: State, window: Window, round_: Round, data: pa.Table) -> None:
        revealed, track, rules = round_.data.event, window.track, window.track_rules
        amended = window.amendments and is_market(data)
        if amended and (barred := checks.barred(Market.from_table(data), window)):
            raise ValueError(f"it prices {listed(barred)} on bars that its amendments rule out")
        if isinstance(revealed, ev.DataCorrected):
            if not self.own_data.keeps_bars(window, data):
                raise ValueError("a correction changes values only, and this one changes the bars")
        elif window.is_forward:
            options = {"interim": revealed.interim, "gaps": bool(revealed.gaps)}
            kept = forward.cut(data, window, round_.data.time, **options)
            if kept.num_rows != data.num_rows:
                raise ValueError("it has bars that were not planned, or were not over yet")
        else:
            if revealed.source.tradable and not labels.is_tradable(track, rules, data):
                raise ValueError("it is called tradable, and repeats data that is not")
            fetch, seq = self.league.table, round_.data.seq
            if revealed.evidence == "sealed" and (
                seen := labels.seen_in(state, track, rules, data, fetch, window.name, seq)
            ):
                raise ValueError(f"it is called sealed, and its bars are also in {seen}")

    def _outcomes(
        self, state: State, window: Window, round_: Round, material: Any
    ) -> dict[str, pa.Table]:
        track = window.track
        entries = judging.logged_entries(window, round_)

        def trajectories() -> Iterator[tuple[str, pa.Table]]:
            for name, logged in round_.trajectories.items():
                with blaming(logged):
                    table = checked_table(self.league, window, logged.event.trajectory)
                    self.rerun.check(
                        state, window, logged.event, table, entries.get(name), material
                    )
                if table is not None:
                    yield name, table

        try:
            return self.workers.replay(track, material, trajectories())
        except (OSError, MemoryError, VerificationError):
            raise
        except Exception as error:
            # A batch does not say which of its trajectories is malformed.
            for name, table in trajectories():
                with blaming(round_.trajectories[name]):
                    track.replay([table], material)
            raise OSError(f"the workers failed, through no fault of the league: {error}") from None

    def _check_scores(
        self,
        window: Window,
        round_: Round,
        outcomes: Mapping[str, pa.Table],
        digest_of: Callable[[pa.Table], str | None],
    ) -> None:
        assert round_.board
        claimed: dict[str | None, ev.Artifact | None] = {None: round_.board.event.results}
        claimed |= {name: logged.event.outcome for name, logged in round_.scores.items()}

        def keep(name: str | None, table: pa.Table) -> ev.Artifact | None:
            # Parquet's bytes depend on who wrote them, so the blob's name is the host's to give.
            blob = artifact.blob if (artifact := claimed[name]) else None
            digest = digest_of(table)
            return ev.Artifact(digest=digest, blob=blob) if digest else None

        replayed = {
            getattr(event, "name", None): event.payload()
            for event in judging.judge(window, round_, outcomes, keep)
        }
        read = set()
        for name, logged in [*round_.scores.items(), (None, round_.board)]:
            with blaming(logged):
                signed = self._signed.pop(logged.seq)
                if signed != canonical_json(replayed[name]):
                    found = difference(json.loads(signed), replayed[name])
                    raise ValueError(f"{name or 'the board'} in window {window.name}: {found}")
                if (artifact := claimed[name]) and artifact not in read:
                    read.add(artifact)
                    checked_table(self.league, window, artifact)


def _check_generated(window: Window, data: pa.Table, salt: str | None) -> None:
    source = window.terms.source
    if source and source.origin == "generated" and window.terms.method > 1:
        secret = commitments.data_seed(salt or "")
        if not window.track.generates(data, source.name, window.track_rules, secret):
            raise ValueError("it is called generated, and does not follow from the window's salt")


def difference(signed: Json, replayed: Json) -> str:
    # The row first: it is what a reader cares about, and a digest that differs says little.
    for key in sorted({*signed, *replayed}, key=lambda key: (key != "row", key)):
        theirs, ours = signed.get(key), replayed.get(key)
        if canonical_json([theirs]) == canonical_json([ours]):
            continue
        if isinstance(theirs, dict) and isinstance(ours, dict):
            return f"{key}.{difference(theirs, ours)}"
        return f"{key} is signed as {theirs!r:.80}, and the replay gives {ours!r:.80}"
    return "its bytes are not those of the replay"
