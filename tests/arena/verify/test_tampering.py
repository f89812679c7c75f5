"""Someone without the host's key changes a copy of the league."""

import shutil
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nacl.signing import SigningKey

from arena.core.home import host_key_path, write_key
from arena.league.client.entrant import post
from arena.league.host.advance import Orders, advance, correct
from arena.league.host.intake import FolderClient
from arena.league.host.windows import cancel_window, open_window, retire_window
from arena.league.protocol import events as ev
from arena.league.protocol.rules import Rules
from arena.ledger import verifier_key
from arena.verify import verify_league
from tests.leagues import code, enter, write_prices
from tests.model_server import ModelServer
from tests.seasons import Season, day, wave

SEASONS_OWN = {
    "decision_sealed",
    "history_revealed",
    "revision_noticed",
    "window_amended",
    "window_stalled",
}
CHANGES = {
    "seq": lambda seq: seq + 1,
    "time": lambda time: time + timedelta(microseconds=1),
    "type": lambda kind: "window_closed" if kind != "window_closed" else "window_opened",
    "payload": lambda payload: payload.replace('":', 'x":', 1),
    "prev": lambda digest: "1" * 64,
    "hash": lambda digest: "1" * 64,
}


@pytest.fixture
def everything(host, clock, tmp_path):
    """A league with an event of every kind that is not a season's own."""
    flat = {"reveal": "retire", "open_code": True, "forward": {"bars": 2}}
    rules = Rules.from_flat({"track": "toy", **flat}, "")
    open_window(host, deadline=clock.after(hours=1), rules=rules)
    enter(host, "ada", code("99"))
    enter(host, "bob", "live:")
    post(FolderClient(host), "bob", {"A": 1})
    clock.wait(days=9)
    advance(host, Orders(data=write_prices(tmp_path / "wrong.csv")))
    correct(host, Orders("w1", write_prices(tmp_path / "right.csv", seed=1)), "Why")
    retire_window(host)
    cancel_window(host, open_window(host, "dice").window.name, "Why")
    with host.writing() as batch:
        batch.add(ev.CheckpointAttested(checkpoint=host.log.head().note))
    key = SigningKey.generate()
    write_key(host_key_path(verifier_key(host.log.origin, key)), key)
    host.log.rotate_key(key)
    assert {event.type for event in host.log.events()} == set(ev.KINDS) - SEASONS_OWN
    assert verify_league(host.folder).error is None
    return host


def change_cell(segment, table, column, row, change):
    values = table[column].to_pylist()
    values[row] = change(values[row])
    field = table.schema.field(column)
    changed = table.set_column(
        table.column_names.index(column), field, pa.array(values, field.type)
    )
    pq.write_table(changed, segment)


def assert_each_change_is_found(folder, kinds):
    (segment,) = folder.glob("ledger/*")
    table = pq.read_table(segment)
    one_of_each = {kind: seq for seq, kind in enumerate(table["type"].to_pylist())}
    for seq in (one_of_each[kind] for kind in kinds):
        for column, change in CHANGES.items():
            change_cell(segment, table, column, seq, change)
            assert verify_league(folder).failed_event == seq, column


def test_each_hashed_column_of_each_kind_of_event(everything):
    assert_each_change_is_found(everything.folder, set(ev.KINDS) - SEASONS_OWN)


def test_each_hashed_column_of_a_seasons_own_events(tmp_path, clock, monkeypatch):
    monkeypatch.setenv("NO_KEY", "unused")
    with ModelServer(lambda request: '{"weights": {"A": 1}}') as server:
        llm = {"gateways": {"own": {"base_url": server.url, "api_key_env": "NO_KEY"}}}
        season = Season(tmp_path, clock, wave(), llm=llm)
        season.league.commit("llm:own/model", "model")
        season.play("2030-01-07")
        season.prices[day("2030-01-07")]["A"] += 1
        season.prices[day("2030-01-09")]["B"] /= 2
        season.play("2030-01-09")
    season.league.amend(accept=("B", "2030-01-09"), reason="It really fell")
    season.verify()
    assert_each_change_is_found(season.folder, SEASONS_OWN)


def test_each_signature(everything):
    (segment,) = everything.folder.glob("ledger/*")
    table = pq.read_table(segment)
    signed = [seq for seq, note in enumerate(table["checkpoint"].to_pylist()) if note]
    assert len(signed) > 15

    def flip(note):
        return note[:-20] + ("A" if note[-20] != "A" else "B") + note[-19:]

    for seq in signed:
        change_cell(segment, table, "checkpoint", seq, flip)
        assert verify_league(everything.folder).failed_event == seq


def test_each_blob_changed_or_removed(traded, tmp_path):
    copy = shutil.copytree(traded[0], tmp_path / "copy")
    payloads = pq.read_table(next(copy.glob("ledger/*")))["payload"].to_pylist()
    for number, blob in enumerate(copy.glob("blobs/*")):
        content = blob.read_bytes()
        blob.write_bytes(content + b"!") if number % 4 else blob.unlink()
        report = verify_league(copy)
        assert blob.name in report.error
        assert report.failed_event == next(i for i, p in enumerate(payloads) if blob.name in p)
        blob.write_bytes(content)
    assert verify_league(copy).blobs == number + 1
