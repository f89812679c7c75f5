"""A league from Python. Each method imports what it needs, so that reading starts quickly."""

import json
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from arena.api.board import Board
from arena.api.inputs import (
    Data,
    RulesLike,
    Tables,
    Time,
    as_amendment,
    as_data,
    as_entries,
    as_given,
    as_rules,
    as_supplement,
    as_time,
    several,
)
from arena.core.home import read_key
from arena.core.http import is_url
from arena.core.models import Json, unknown
from arena.core.times import from_micros
from arena.journal import folders
from arena.league.protocol.events import KINDS, WindowStalled
from arena.league.protocol.rules import Rules
from arena.league.readers.address import league_address
from arena.league.readers.reader import LeagueReader
from arena.league.readers.status import status

if TYPE_CHECKING:
    import pyarrow as pa
    from nacl.signing import SigningKey

    from arena.contest.workers import Workers
    from arena.core.dataset import Dataset, Supplement
    from arena.entries import Entry
    from arena.league.client.entrant import Accepted
    from arena.league.host.advance import Orders
    from arena.league.host.host import Host
    from arena.league.protocol.requests import Client
    from arena.sim.reading import ReadOptions
    from arena.verify import Report

File = str | PathLike[str]


class League:
    """A league in a folder, behind `arena serve`, or copied to a static host.

    Reading needs no key. Entering takes the folder on its host's machine, or its server's URL.
    Each method does what the command of its name does. Bad input raises ValueError, and a fault of
    the machine OSError.

    Args:
        address: The folder or the URL.
        invitation: The host's link or its code, to join a served league.
        key: An entrant's key file, in place of the one that is kept in $ARENA_HOME.
    """

    def __init__(
        self, address: File, *, invitation: str | None = None, key: File | None = None
    ) -> None:
        self.address = league_address(fspath(address))
        # A folder stays the same one when the working folder changes.
        self._place = self.address if is_url(self.address) else str(Path(self.address).absolute())
        self._invitation = invitation
        self._key_file = None if key is None else Path(key).absolute()

    def __repr__(self) -> str:
        return f"League({self.address!r})"

    # Hosting

    @classmethod
    def init(cls, folder: File, rules: RulesLike | None = None, origin: str | None = None) -> Self:
        """Start a league in a folder that can be made public."""
        from arena.league.host.host import create_league

        league = cls(folder)
        create_league(league._folder, as_rules("default" if rules is None else rules), origin)
        return league

    def open(
        self,
        data: Data = None,
        *,
        features: Tables = None,
        news: Tables = None,
        training: Data = None,
        sealed: bool = False,
        deadline: Time | None = None,
        window: str | None = None,
        rules: RulesLike | None = None,
        briefing: File | None = None,
        options: "ReadOptions | None" = None,
    ) -> Json:
        """Open a window, and return its status with `notes`. With no data it is a forward one."""
        from arena.league.host.windows import open_window
        from arena.tools.briefing import balanced_text

        chosen = self._host.state.rules if rules is None else as_rules(rules)
        if data is None and options and options.adjusted:
            chosen = _adjusted(chosen)
        opening = open_window(
            self._host,
            _unread(data, options),
            supplement=_unread_tables(features, news, options),
            training=None if training is None else as_data(training, options),
            sealed=sealed,
            deadline=as_time(deadline),
            name=window,
            rules=chosen,
            briefing="" if briefing is None else balanced_text(fspath(briefing)),
        )
        name = opening.window.name
        opened = next(each for each in status(self._host)["windows"] if each["name"] == name)
        return {"window": name, **opened, "notes": opening.notes}

    def advance(
        self,
        data: Data = None,
        *,
        features: Tables = None,
        news: Tables = None,
        window: str | None = None,
        trust: Collection[str] = (),
        give_up: Collection[str] = (),
        interim: bool = False,
        gaps: str | None = None,
        close_only: bool = False,
        confirm_date: Time | None = None,
        workers: "Workers | None" = None,
        options: "ReadOptions | None" = None,
    ) -> list[str]:
        """Do what is due, and return the names of the windows that got a board."""
        from arena.league.host.advance import advance

        if interim and data is None:
            raise ValueError("--interim scores the bars so far: give them with --data")
        more: Json = {"interim": interim, "gaps": gaps, "give_up": several(give_up)}
        more["confirmed"] = (day := as_time(confirm_date)) and day.date()
        more["supplement"] = _unread_tables(features, news, options)
        orders = _orders(window, data, options, trust, workers, close_only=close_only, **more)
        return advance(self._host, orders)

    def amend(
        self,
        reason: str,
        *,
        closed: Time | None = None,
        split: tuple[str, float | str, Time] | None = None,
        accept: tuple[str, Time] | None = None,
        delist: str | None = None,
        price: float | None = None,
        rename: tuple[str, str] | None = None,
        add: str | None = None,
        window: str | None = None,
    ) -> Json:
        """Log one thing that the opening could not know, and return it as `status` lists it.

        `split` is a symbol, the new shares for one old (2, or "3:2") and their first day.
        """
        from arena.league.host.amendments import amend
        from arena.league.readers.notes import amendment

        changes = {"closed": closed, "split": split, "accept": accept, "delist": delist}
        change = as_amendment(changes | {"rename": rename, "add": add}, price)
        amended = amend(self._host, window, change, reason)
        return {"window": amended.name, **amendment(amended, amended.amendments[-1])}

    @classmethod
    def rehearse(
        cls,
        rules: RulesLike,
        data: Data,
        entries: "Sequence[File] | Mapping[str, Entry | File]" = (),
        *,
        features: Tables = None,
        news: Tables = None,
        folder: File = "rehearsal",
        trust: bool = False,
        workers: "Workers | None" = None,
        options: "ReadOptions | None" = None,
    ) -> Self:
        """Play a whole season on past prices, and return its league, with the site published.

        Each stall is settled by the first amendment that it names, and is in `stalls`.
        """
        from arena.contest.workers import Workers
        from arena.league.host.rehearsal import rehearse

        given = _unread(data, options)
        if given is None:
            raise ValueError("a rehearsal is played on past prices: give them as `data`")
        supplement, workers = _unread_tables(features, news, options), workers or Workers()
        rehearse(
            Path(folder), as_rules(rules), given, as_entries(entries), trust, workers, supplement
        )
        (league := cls(folder)).publish()
        return league

    def stalls(self) -> list[Json]:
        """Return each time that a window got stuck: why, and what would have settled it."""
        return [event["payload"] for event in self.log(type=WindowStalled.type)]

    def correct(
        self,
        window: str,
        data: Data,
        reason: str,
        *,
        features: Tables = None,
        news: Tables = None,
        trust: Collection[str] = (),
        workers: "Workers | None" = None,
        options: "ReadOptions | None" = None,
    ) -> None:
        """Score a window again on corrected data, features or news. Both versions stay."""
        from arena.league.host.advance import correct

        supplement = _unread_tables(features, news, options)
        orders = _orders(window, data, options, trust, workers, supplement=supplement)
        correct(self._host, orders, reason)

    def cancel(self, window: str, reason: str) -> None:
        """Call a window off. Its trials still count."""
        from arena.league.host.windows import cancel_window

        cancel_window(self._host, window, reason)

    def retire(self, window: str | None = None) -> str:
        """Publish what a window withheld, and return its name."""
        from arena.league.host.windows import retire_window

        return retire_window(self._host, window).name

    def publish(self) -> Path:
        """Write the static site, and return its folder."""
        from arena.site import publish

        return publish(self._folder)

    def invite(self, count: int = 1, *, url: str | None = None) -> list[str]:
        """Return links that each admit one entrant, to `url` or where it was last served."""
        from arena.league.host.invitations import invite
        from arena.league.readers.address import Address

        self._host.refresh()  # which refuses a league that this release cannot read
        address = Address.parse({"url": url}, "refused") if url else Address.of(self._host.folder)
        return [(address or Address()).link(code) for code in invite(self._host, count)]

    # Entering

    def commit(
        self,
        entry: "Entry | File",
        name: str,
        *,
        window: str | None = None,
        trials: int = 1,
        digest_only: bool = False,
        carry: bool = False,
        journal: bool = True,
    ) -> "Accepted":
        """Commit a file, a folder, `builtin:NAME`, `llm:PROVIDER/MODEL` or `live:`.

        With `journal`, the trials are at least those in the working folder's journal.
        """
        from arena.league.client import entrant

        if callable(entry):
            raise ValueError("a league takes an entry's source: save the function in a file")
        return entrant.commit(
            self._client,
            entry,
            name,
            window=window,
            trials=_with_journal(trials) if journal else trials,
            digest_only=digest_only,
            carry=carry,
            key=self._key,
        )

    def reveal(self, name: str, *, window: str | None = None) -> "Accepted":
        """Hand over an entry that was committed by its digest only."""
        from arena.league.client import entrant

        return entrant.reveal(self._client, name, window=window)

    def post(
        self,
        name: str,
        weights: Mapping[str, Any] | Data,
        *,
        bar: Time | None = None,
        window: str | None = None,
    ) -> "Accepted":
        """Post a live entry's weights or forecast for the next bar, or for `bar`.

        Give them by symbol, or in a file or a data frame.
        """
        from arena.league.client import entrant

        if isinstance(weights, str | PathLike):
            from arena.league.client.weights import read_weights

            weights = read_weights([fspath(weights)])
        elif hasattr(weights, "columns"):
            from arena.sim.reading import read_table

            weights = read_table(weights)
        return entrant.post(
            self._client, name, weights, bar=as_time(bar), window=window, key=self._key
        )

    def training(self, *, window: str | None = None) -> "dict[str, pa.Table]":
        """Return a window's training data: `prices`, any `features` and `news`, and `frame`.

        `frame` has the columns of `obs.frame()`, with each feature as it was known on that bar.
        """
        from arena.api.training import download

        return download(self._place, window)

    def entry_log(self, name: str, *, window: str | None = None) -> str:
        """Return what one's own entry printed."""
        from arena.league.client import entrant

        return entrant.own_log(self._client, name, window=window, key=self._key)

    # Reading

    def status(self) -> Json:
        """Return the league's key and checkpoint, and what each window waits for."""
        return dict(self._ask("status", status, blobs=False))

    def board(self, window: str | None = None, version: int | None = None) -> Board:
        """Return a window's board: by default the latest version of the latest one."""

        def build(reader: LeagueReader) -> Json:
            from arena.league.readers.boards import board

            return board(reader, window, version).to_json()

        return Board(self._ask("board", build, window=window, version=version))

    def standings(self) -> list[Board]:
        """Return a pooled board for each track and kind of evidence."""

        def build(reader: LeagueReader) -> list[Json]:
            from arena.league.readers.boards import standings

            return [board.to_json() for board in standings(reader)]

        return [Board(document) for document in self._ask("standings", build)]

    def log(
        self, *, window: str | None = None, type: str | None = None, last: int | None = None
    ) -> list[Json]:
        """Return the ledger's events: all, or the `last` of a window or a type."""
        if type and type not in KINDS:
            raise ValueError(unknown("type of event", type, list(KINDS)))
        with self.reading(blobs=False) as reader:
            window = window and reader.state.window(window).name
            start = max(0, reader.log.size - last) if last and not (type or window) else 0
            events = (
                {**e._asdict(), "time": from_micros(e.time), "payload": json.loads(e.payload)}
                for e in reader.log.events(start)
                if type in (None, e.type)
            )
            return [
                *deque((e for e in events if window in (None, e["payload"].get("window"))), last)
            ]

    def sql(self, query: str) -> "pa.Table":
        """Run a query on the league's views, in a DuckDB that can reach no file."""
        from arena import sql

        with self.reading() as reader:
            return sql.query(reader, query)

    def export(self, target: File) -> dict[str, int]:
        """Write every view to a new .duckdb file or folder of Parquet, and count their rows."""
        from arena import sql

        with self.reading() as reader:
            return sql.export(reader, Path(target))

    def verify(
        self,
        *,
        key: str | None = None,
        since: "Accepted | File | None" = None,
        resume: File | None = None,
        witnesses: Sequence[str] = (),
        quorum: int | None = None,
        tsa_roots: File | Sequence[File] = (),
        grace: str | None = None,
        data: Data | Sequence[Data] = (),
        features: Tables = None,
        news: Tables = None,
        rerun: bool = False,
        workers: "Workers | None" = None,
        options: "ReadOptions | None" = None,
    ) -> "Report":
        """Check the ledger and replay every score. `ok` says whether all of it held.

        `since` is a receipt's file, or what `commit` returned. `data` is one's own copy, or a list.
        """
        from arena.league.client.entrant import Accepted, own_copy
        from arena.verify import pins, verify_league

        since = since.saved if isinstance(since, Accepted) else since
        return verify_league(
            self._place,
            key=key and pins.read_key(key),
            since=None if since is None else pins.read_since(fspath(since)),
            resume=None if resume is None else pins.read_earlier(fspath(resume)),
            trust=pins.read_trust(several(witnesses), several(tsa_roots), quorum, grace),
            data=[as_given(copy, options) for copy in several(data)],
            supplement=as_supplement(features, news, options),
            rerun=rerun,
            own_copy=own_copy if rerun else None,
            workers=workers,
        )

    @contextmanager
    def reading(self, blobs: bool = True) -> Iterator[LeagueReader]:
        """Yield a reader of the folder, or of a temporary copy of what is at the URL."""
        if not is_url(self.address):
            self._reader.refresh()
            yield self._reader
            return
        from arena.league.readers.mirror import mirrored

        with mirrored(self.address, blobs=blobs) as folder:
            yield LeagueReader(folder)

    def _ask(
        self, route: str, build: Callable[[LeagueReader], Any], blobs: bool = True, **query: Any
    ) -> Any:
        """Have the league's server answer, if it has one of this version. Or work it out here."""
        if is_url(self.address):
            from arena.league.client.remote import VERSION, HttpClient, NoServerError

            with suppress(NoServerError):
                answer = (client := HttpClient(self.address)).get(route, **query)
                if client.version == VERSION:
                    return answer
        with self.reading(blobs) as reader:
            return build(reader)

    @property
    def _folder(self) -> str:
        if is_url(self.address):
            raise ValueError(
                f"only the host can do that, in the league's folder: not {self.address}"
            )
        return self._place

    @cached_property
    def _reader(self) -> LeagueReader:
        return LeagueReader(self._folder)

    @cached_property
    def _host(self) -> "Host":
        from arena.league.host.host import Host

        self._reader = host = Host(self._folder)  # so that the log is folded only once
        return host

    @cached_property
    def _client(self) -> "Client":
        if is_url(self.address):
            from arena.league.client.remote import HttpClient

            return HttpClient(self.address, self._invitation)
        from arena.league.host.intake import FolderClient

        return FolderClient(self._host)

    @property
    def _key(self) -> "SigningKey | None":
        return read_key(self._key_file) if self._key_file else None


def _adjusted(rules: Rules) -> Rules:
    """Put --adjusted in the rules, since a forward window's data comes after this call."""
    if not hasattr(rules.for_track()[1], "adjusted"):
        return rules
    return rules.model_copy(update={"track_rules": rules.track_rules | {"adjusted": True}})


def _unread(data: Data, options: "ReadOptions | None") -> "str | Dataset | None":
    _check_unread(data)
    return None if data is None else as_data(data, options)


def _unread_tables(features: Tables, news: Tables, options: "ReadOptions | None") -> "Supplement":
    _check_unread(*several(features), *several(news))
    return as_supplement(features, news, options)


def _check_unread(*sources: Data) -> None:
    from arena.league.host.loading import check_unread

    for source in sources:
        if isinstance(source, str | PathLike):
            check_unread(fspath(source))


def _with_journal(trials: int) -> int:
    if trials < 1 or not folders.find():
        return trials
    from arena.api.journal import Journal

    return max(trials, Journal().trials())


def _orders(
    window: str | None,
    data: Data,
    options: "ReadOptions | None",
    trust: Collection[str],
    workers: "Workers | None",
    **more: Any,
) -> "Orders":
    from arena.contest.workers import Workers
    from arena.league.host.advance import Orders

    _check_unread(data)
    given = None if data is None else as_given(data, options)
    return Orders(window, given, trust=several(trust), workers=workers or Workers(), **more)
