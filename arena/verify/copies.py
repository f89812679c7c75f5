"""The table that a hash names: a league's blob, or one of the verifier's own copies of data."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from arena.core.dataset import Dataset, Given, Supplement
from arena.league.protocol import deliveries, disclosure, forward, judging
from arena.league.protocol import events as ev
from arena.league.protocol.deliveries import tick_of
from arena.league.protocol.given import take
from arena.league.protocol.stalls import Stall
from arena.league.protocol.state import State
from arena.league.protocol.window import Round, Window
from arena.league.readers.reader import LeagueReader
from arena.ledger import VerificationError
from arena.sim.market import Market
from arena.sim.panel.arrivals import of_symbols
from arena.verify import cuts
from arena.verify.prices import Comparison, compare_prices
from arena.verify.report import Report, blaming

_RESCALED = (
    ". A vendor rescales its history after each dividend or split, so a later download may differ "
    "with nobody at fault. Ask the host for the file in its $ARENA_HOME/fetched, and give both "
    "files with --data: the host's is replayed, and its returns are checked against yours"
)


def checked_table(
    league: LeagueReader, window: Window, artifact: ev.Artifact | None
) -> pa.Table | None:
    """Return a window's table, or None if it is not public."""
    table = league.table(window, artifact)
    if artifact and table is not None and not _is(window, table, artifact):
        raise ValueError(f"blob {window.blob_of(artifact)} does not hold the table it names")
    return table


def _is(window: Window, table: pa.Table, artifact: ev.Artifact) -> bool:
    salt = window.retired and window.retired.event.salt  # only what was withheld is salted
    return judging.digest_of(window, table, salt) == artifact.digest


class OwnData:
    def __init__(self, copies: Sequence[Given], supplement: Supplement, report: Report) -> None:
        self.files: dict[str, Given] = {}
        for number, copy in enumerate(copies, 1):
            name = copy if isinstance(copy, str) else copy.name  # which all data frames share
            self.files[f"{name} (copy {number})" if name in self.files else name] = copy
        self.report = report
        self._tables = supplement.tables
        self._others: dict[str, Round] = {}  # by table: the last round that had no copy's
        self._unused = set(supplement.tables)
        self._lacking: set[str] = set()  # the copies that fail a season on some bar
        self._arrivals: dict[tuple[str, str], Mapping[str, pa.Table]] = {}  # by window and table
        self._used: set[str] = set()
        self._unmatched: list[Round] = []
        self._latest: dict[str, tuple[Round, pa.Table]] = {}
        self._signed: dict[str, Market] = {}  # the bars so far, where a schedule fixed them
        self.compared: set[str] = set()  # the windows that share prices with a copy
        self._markets: dict[str, list[tuple[str, Market]]] = {}  # the copies, by window
        self._unreadable: dict[str, ValueError] = {}

    def find(self, window: Window, round_: Round) -> pa.Table | None:
        """Return the copy that has the digest which a round logged."""
        earlier = self._latest[window.name][1] if window.name in self._latest else None
        for file, table in self._copies(window):
            for shape in cuts.of_window(window, round_, table, earlier):
                if _is(window, shape, round_.data.event.data):
                    self._used.add(file)
                    return shape
        self._unmatched.append(round_)
        return None

    def named(self, window: Window, round_: Round, name: str, data: pa.Table) -> pa.Table | None:
        """Return the copy of a table that came beside a round's data, cut as the host cut it."""
        copies = [(None, self._tables), *((f, copy.tables) for f, copy in self._datasets(window))]
        for file, tables in copies:
            if name in tables:
                table = disclosure.used_tables(window, data, {name: tables[name]})[name]
                if _is(window, table, round_.data.event.tables[name]):
                    self._used.add(file) if file else self._unused.discard(name)
                    return table
        self._others[name] = round_
        return None

    def in_season(self, window: Window, artifact: ev.Artifact) -> pa.Table | None:
        """Return a table that a season logged, cut from a copy of its bars as they were signed."""
        logged = [window.history, *(round_.data for round_ in window.rounds)]
        events = [each.event for each in logged if each]
        index = next((at for at, event in enumerate(events) if event.data == artifact), None)
        if index is None:
            return self._named_in_season(window, events, artifact)
        for file, market in self._markets_for(window):
            for table in cuts.of_season(window, events[: index + 1], market):
                if _is(window, table, artifact):
                    self._used.add(file)
                    return table
        return None

    def _named_in_season(
        self, window: Window, events: Sequence[ev.DataEvent], artifact: ev.Artifact
    ) -> pa.Table | None:
        """Return features or news that a season logged, cut from a copy by their times."""
        for at, event in enumerate(events):
            for name in self._tables:
                if event.tables.get(name) == artifact:
                    for table in self._parts(window, events[: at + 1], name):
                        if _is(window, table, artifact):
                            self._unused.discard(name)
                            return table
                    self._others.setdefault(name, window.rounds[max(at - 1, 0)])
                    self._lacking.add(name)
        return None

    def _parts(
        self, window: Window, events: Sequence[ev.DataEvent], name: str
    ) -> Iterator[pa.Table]:
        if (window.name, name) not in self._arrivals:
            kept = of_symbols({name: self._tables[name]}, window.symbols, window.first_names)
            self._arrivals[window.name, name] = kept
        history = partial(self.in_season, window, events[0].data)
        return cuts.of_arrivals(window, events, name, self._arrivals[window.name, name], history)

    def remember_bars(self, window: Window, signed: Market) -> None:
        self._signed[window.name] = signed

    def _markets_for(self, window: Window) -> list[tuple[str, Market]]:
        if window.name not in self._markets:
            self._markets[window.name] = [
                (file, Market.from_table(copy.table))
                for file, copy in self._datasets(window)
                if deliveries.is_market(copy.table)
            ]
        return self._markets[window.name]

    def remember(self, window: Window, round_: Round, data: pa.Table) -> None:
        if forward.has_bars(data):
            prices = ["close", "open"] if window.terms.method > 1 else ["close"]
            kept = [name for name in prices if self.files and name in data.column_names]
            self._latest[window.name] = round_, data.select(["time", "symbol", *kept])
        if self.files and window.is_amendable and window.scheduled and deliveries.is_market(data):
            signed = Market.from_table(data)
            due = [tick_of(each.time) for each in window.over_by(round_.data.time)]
            self.remember_bars(window, signed.on(np.union1d(signed.times, due), signed.symbols))

    def keeps_bars(self, window: Window, corrected: pa.Table) -> bool:
        """Say whether a correction has the bars of the round before it, if those are known."""
        if window.name not in self._latest:
            return forward.has_bars(corrected)
        keys = ["time", "symbol"]
        return bool(corrected.select(keys).equals(self._latest[window.name][1].select(keys)))

    def finish(self, state: State) -> None:
        """Compare each window's latest prices with the copies. Refuse a copy of nothing."""
        for name, (round_, data) in self._latest.items():
            origin = round_.data.event.source.origin
            for file, table in self._copies(state.windows[name]) if origin != "generated" else ():
                with blaming(round_.data):
                    shared = compare_prices(Path(file).name, table, data, origin == "fetched")
                self._count(name, file, shared)
        for name in sorted(self._unused | self._lacking):
            if name not in self._others:
                raise ValueError(f"no replay needed a copy of the {name}: leave out --{name}")
            seq = self._others[name].data.seq
            raise VerificationError(f"your copy of the {name} is not what was logged", seq)
        for name, signed in self._signed.items():
            self._compare_bars(state.windows[name], signed)
        for file in sorted(set(self.files) - self._used):
            if file in self._unreadable:
                raise self._unreadable[file]
            if self._unmatched:
                logged = self._unmatched[0].data
                advice = _RESCALED if logged.event.source.origin == "fetched" else ""
                fault = f"{Path(file).name} is not the data that was logged{advice}"
                raise VerificationError(fault, logged.seq)
            raise ValueError(f"{file} shares no bar with any window that has been scored")

    def _compare_bars(self, window: Window, signed: Market) -> None:
        for file, own in self._markets_for(window):
            try:
                comparison = Comparison(window, signed, Path(file).name, own)
            except Stall as stall:  # of another frequency, and so perhaps another window's
                self._unreadable[file] = ValueError(f"{file}: {stall.reason}")
                continue
            self.report.unchecked += comparison.doubts()
            if window.season:
                self._count(window.name, file, comparison.shared_prices)

    def _count(self, window: str, file: str, shared_prices: int) -> None:
        if shared_prices:
            self._used.add(file)
            self.compared.add(window)
            self.report.compared_prices += shared_prices

    def _copies(self, window: Window) -> Iterator[tuple[str, pa.Table]]:
        for file, copy in self._datasets(window):
            table, weekly = copy.table, window.plan.calendar and window.plan.every != "1d"
            if (window.amendments or weekly) and deliveries.is_market(table):
                with suppress(ValueError):  # of another frequency, and so perhaps another window's
                    table = deliveries.as_amended(table, window)
            yield file, table

    def _datasets(self, window: Window) -> Iterator[tuple[str, Dataset]]:
        track, rules = window.track, window.track_rules
        for file, copy in self.files.items():
            try:
                yield file, take(track, rules, copy, b"")
            except ValueError as error:  # it may be for another track's window
                self._unreadable[file] = error
