"""Small leagues for tests, a clock to move, and the tools of a dishonest host."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from arena.core import tables
from arena.core.home import host_key_path, read_key
from arena.core.times import to_micros
from arena.entries import Entry
from arena.league.client.entrant import commit
from arena.league.host.guards import Guard
from arena.league.host.host import Host, create_league
from arena.league.host.intake import FolderClient
from arena.league.protocol.rules import Rules
from arena.league.readers import reader, snapshots
from arena.ledger import Ledger, Reader, blob_name

TOY_TRACK = Path(__file__).parent / "arena" / "toy_track"
MONDAY = datetime(2030, 1, 7, tzinfo=UTC)
SMALL_BARS = {"seeds": 2, "warmup": 25, "synthetic": {"symbols": 3, "bars": 90}}


class Clock:
    """Stands in for the system's clock, at noon on the Friday before MONDAY."""

    def __init__(self, monkeypatch):
        self.now = MONDAY - timedelta(days=2, hours=12)
        for module in ("arena.ledger.writer", "arena.league.readers.reader"):
            monkeypatch.setattr(f"{module}.time_ns", lambda: to_micros(self.now) * 1000)

    def after(self, **span):
        return self.now + timedelta(**span)

    def wait(self, **span):
        self.now = self.after(**span)


def always_cache(monkeypatch):
    """Have every look at a league start from the cache, even in a reader that is kept open."""
    refresh = reader.LeagueReader.refresh

    def parts(state):
        windows = state.windows.values()
        rounds = [round_ for window in windows for round_ in window.rounds]
        return [state, *windows, *rounds, *state.standings.values()]

    def through_the_cache(league):
        snapshots.save(league.log, state := refresh(league))
        for part, cached in zip(parts(state), parts(snapshots.load(league.log)), strict=True):
            part.deferred = cached.deferred
            for name in part.LARGE:
                vars(part).pop(name, None)
        return state

    def writing_unsynced(path, mode):
        path.unlink(missing_ok=True)
        path.touch(mode)
        return path.open("wb")

    monkeypatch.setattr(snapshots, "writing", writing_unsynced)
    monkeypatch.setattr(reader, "SHELVE_EVERY", 7)
    monkeypatch.setattr(reader, "SNAPSHOT_EVERY", 0)
    monkeypatch.setattr(reader.LeagueReader, "refresh", through_the_cache)


def new_league(folder, **rules):
    return create_league(folder, Rules.from_flat(rules, "the test's rules"))


def fork_of(host, folder):
    """Return the host of a copy, who has taken care that its home does not tell on it."""
    fork = Host(shutil.copytree(host.folder, folder))
    (memory := folder.with_name(f"{folder.name}-guard")).mkdir()
    fork._guard = Guard(memory)
    return fork


def enter(host, name, entry="builtin:100", **options):
    return commit(FolderClient(host), entry, name, **options)


def code(text):
    return Entry("code", "agent.py", {"agent.py": text.encode()})


def write_prices(path, first=MONDAY - timedelta(days=40), days=45, symbols="AB", seed=0, skip=()):
    """Write daily closes. `skip` lists rows to leave out, by how they start."""
    steps = np.random.default_rng(seed).normal(0, 0.01, (days, len(symbols)))
    closes = 100 * np.cumprod(1 + steps, axis=0)
    lines = [
        f"{first + timedelta(days=day):%Y-%m-%d},{symbol},{closes[day, index]:.4f}"
        for day in range(days)
        for index, symbol in enumerate(symbols)
    ]
    kept = [line for line in lines if not line.startswith(tuple(skip))]
    path.write_text("\n".join(["date,symbol,close", *kept]) + "\n")
    return str(path)


def rows_by_name(board):
    return {row["name"]: row for row in board.rows}


def files_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


class Forgery:
    """A league's events, to be edited and signed again with the host's own key."""

    def __init__(self, source, folder, key=None):
        log = Reader(source)
        self.source, self.folder = Path(source), Path(folder)
        self.key = key or read_key(host_key_path(log.key))
        self.events = [[e.time, e.type, json.loads(e.payload)] for e in log.events()]
        self.blobs = {}

    def seq(self, kind, **fields):
        fits = [e[1] == kind and fields.items() <= e[2].items() for e in self.events]
        return fits.index(True)

    def payload(self, kind, **fields):
        return self.events[self.seq(kind, **fields)][2]

    def table(self, artifact):
        return tables.from_parquet(Reader(self.source).read_blob(artifact["blob"]))

    def artifact(self, table):
        content = tables.to_parquet(table)
        self.blobs[name := blob_name(content, "parquet")] = content
        return {"digest": tables.digest(table), "blob": name}

    def sign(self, monkeypatch):
        (time, _, created), *rest = self.events
        details = {"rules": created["rules"]}
        with monkeypatch.context() as patch:
            patch.setattr("arena.ledger.writer.time_ns", lambda: time * 1000)
            patch.setattr("arena.ledger.writer.FORMAT", created["format"])
            log = Ledger.create(self.folder, created["origin"], self.key, details)
        if (self.source / "blobs").exists():
            shutil.copytree(self.source / "blobs", self.folder / "blobs")
        for time, kind, payload in rest:
            log.append([(kind, payload)], self.blobs, time)
            self.blobs = {}
        return self.folder
