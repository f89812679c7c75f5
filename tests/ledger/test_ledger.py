import gc
import json
import pickle
import subprocess
import sys
from pathlib import Path
from types import MappingProxyType

import duckdb
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.ledger import (
    Ledger,
    Reader,
    Receipt,
    VerificationError,
    blob_name,
    canonical_json,
    packing,
    verifier_key,
    verify,
    writer,
)
from arena.ledger.events import canonical_jsons, check_payloads
from tests.leagues import files_of
from tests.ledger.support import (
    FIRST_SEGMENT,
    KEY,
    NEW_KEY,
    ORIGIN,
    events_in,
    filler,
    leaves_of,
    naive_consistency,
    naive_inclusion,
    notes,
    resigned,
    rewrite,
    small_ledger,
)

VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@pytest.fixture
def log(tmp_path):
    return Ledger.create(tmp_path, ORIGIN, KEY, {"title": "Cup"})


@pytest.fixture(scope="module")
def long_log(tmp_path_factory):
    """Four segments, whose ends fall inside tiles and blocks."""
    log = Ledger.create(tmp_path_factory.mktemp("long"), ORIGIN, KEY)
    for count in (61, 0, 4200):
        log.append([*notes(count), filler()])
    log.append(notes(100))
    return log


def nested(depth):
    return {"a": nested(depth - 1)} if depth > 1 else {}


def test_the_first_event_names_the_ledger(log):
    (event,) = log.events()
    key = verifier_key(ORIGIN, KEY)
    assert event.type == "league_created"
    assert json.loads(event.payload) == {"format": 1, "origin": ORIGIN, "key": key, "title": "Cup"}
    assert (log.origin, log.key, log.size, log.head().note) == (ORIGIN, key, 1, event.checkpoint)
    assert [path.relative_to(log.folder) for path in files_of(log.folder)] == [Path(FIRST_SEGMENT)]


def test_hashes_and_signatures_are_those_of_the_format(tmp_path):
    events = list(small_ledger(tmp_path).events())
    signers = {0: [KEY], 3: [KEY], 4: [KEY], 5: [KEY, NEW_KEY], 8: [NEW_KEY]}
    assert events == resigned(events, signers)


def test_a_reader_sees_each_append_whole(log):
    reader = Reader(log.folder)
    before = reader.events()
    added = log.append([("noted", MappingProxyType({"b": [1.5], "a": "é"})), *notes(2)])
    assert added[0].payload == '{"a":"é","b":[1.5]}'
    assert len(list(before)) == 1
    assert list(reader.events(1)) == added
    assert log.append([]) == list(reader.events(9)) == []


@given(st.lists(st.dictionaries(st.text(), VALUES, max_size=3), max_size=3))
def test_any_json_object_is_a_payload(values):
    payloads = canonical_jsons(values)
    assert payloads == list(map(canonical_json, values))
    assert list(map(json.loads, payloads)) == values
    check_payloads(payloads)


@pytest.mark.parametrize(
    ("event", "options", "message"),
    [
        (("noted", {"x": float("nan")}), {}, "cannot be written as JSON"),
        (("noted", {"x": {1}}), {}, "type set"),
        (("noted", {"x": "\ud800"}), {}, "surrogate"),
        (("noted", {2: 0, 10: 0}), {}, "keys must be strings"),
        (("noted", [1]), {}, "not a JSON object"),
        (("noted", nested(101)), {}, "nested more than 100"),
        (("noted", {"x": "x" * (4 << 20)}), {}, "over 4 MiB"),
        (("two\nlines", {}), {}, "the type"),
        (("key_rotated", {}), {}, "only the ledger"),
        (("noted", {}), {"time": 5}, "the time"),
        (("noted", {}), {"time": 1 << 62}, "the time"),
        (("noted", {}), {"blobs": {"../x.txt": b""}}, "use blob_name"),
        (("noted", {}), {"blobs": {blob_name(b"a", "txt"): b"b"}}, "use blob_name"),
    ],
)
def test_a_bad_append_writes_nothing(log, event, options, message):
    before = files_of(log.folder)
    with pytest.raises(ValueError, match=message):
        log.append([*notes(1), event], **{"blobs": {blob_name(b"x", "txt"): b"x"}, **options})
    assert files_of(log.folder) == before


def test_the_largest_deepest_and_dullest_payloads_verify(log):
    log.append([("noted", {"x": "x" * ((4 << 20) - 8)})] * 3 + [("noted", nested(100))])
    assert verify(log.folder).events == 5


def test_opening_is_refused_with_the_cause(log, tmp_path):
    with pytest.raises(ValueError, match="already holds"):
        Ledger.create(log.folder, ORIGIN, KEY)
    with pytest.raises(ValueError, match="sets key itself"):
        Ledger.create(tmp_path / "new", ORIGIN, KEY, {"key": "mine"})
    with pytest.raises(ValueError, match="current key"):
        Ledger(log.folder, NEW_KEY)
    for folder in (tmp_path / "new", log.folder / FIRST_SEGMENT):
        with pytest.raises(ValueError, match="is not a league"):
            verify(folder)


def test_time_never_runs_backwards(log, monkeypatch):
    decided = log.now()
    assert log.append(notes(1), time=decided)[0].time == decided
    monkeypatch.setattr(writer, "time_ns", lambda: 0)
    assert log.append(notes(1))[0].time == log.now() == decided


def test_the_old_key_stops_working_after_a_rotation(log):
    stale = Ledger(log.folder, KEY)
    log.rotate_key(NEW_KEY)
    with pytest.raises(ValueError, match="current key"):
        stale.append(notes(1))
    with pytest.raises(ValueError, match="already signs"):
        log.rotate_key(NEW_KEY)
    Ledger(log.folder, NEW_KEY).append(notes(1))
    assert verify(log.folder).keys == (verifier_key(ORIGIN, KEY), Reader(log.folder).key)


def test_a_blob_is_checked_when_read_and_mended_when_written_again(log):
    name = blob_name(b"prices", "csv.gz")
    log.append(notes(1), {name: b"prices"})
    assert (log.blob_names(), log.read_blob(name)) == ([name], b"prices")
    log.blob_path(name).write_bytes(b"prizes")
    for bad, message in [(name, "changed"), (blob_name(b"", "csv"), "missing"), ("../x", "name")]:
        with pytest.raises(VerificationError, match=message):
            log.read_blob(bad)
    log.append(notes(1), {name: b"prices"})
    assert log.read_blob(name) == b"prices"


def test_events_and_the_table_span_segments(long_log):
    events = events_in(long_log.folder)
    assert len(list(long_log.folder.glob("ledger/*"))) == 4
    assert [event.seq for event in events] == list(range(verify(long_log.folder).events))
    assert list(long_log.events(60, 4270)) == events[60:4270]
    query = f"SELECT hash FROM '{long_log.folder}/ledger/*.parquet'"
    hashes = [row[0] for row in duckdb.connect().sql(query).fetchall()]
    assert hashes == long_log.table()["hash"].to_pylist() == [event.hash for event in events]


@pytest.mark.parametrize("summaries", [True, False])
def test_proofs_across_segments_match_the_naive_tree(long_log, tmp_path, summaries):
    events = events_in(long_log.folder)
    reader = Reader(long_log.folder if summaries else rewrite(tmp_path, events))
    for size in (63, 64, 129, 4097, len(events)):
        leaves = leaves_of(events[:size])
        for seq in (0, 62, size // 2, size - 1):
            assert reader.inclusion_proof(seq, size) == naive_inclusion(seq, leaves)
            assert reader.consistency_proof(seq + 1, size) == naive_consistency(seq + 1, leaves)
    with pytest.raises(ValueError, match="events, not"):
        reader.inclusion_proof(0, len(events) + 1)


def test_a_reader_keeps_proving_as_the_ledger_grows(log):
    reader = Reader(log.folder)
    for _ in range(4):
        last = log.append(notes(50))[-1]
        for seq in (0, last.seq - 49, last.seq):
            assert reader.receipt(seq) == log.receipt(seq)
            assert reader.receipt(seq).check(log.key) == log.head()


def test_a_receipt_survives_json_and_no_change(log):
    log.append(notes(5))
    document = json.loads(json.dumps(log.receipt(3).to_json()))
    assert Receipt.from_json(document) == log.receipt(3)
    for field in ("seq", "time", "type", "payload", "prev", "hash"):
        event = {**document["event"], field: document["event"][field] * 2}
        with pytest.raises(VerificationError):
            Receipt.from_json({**document, "event": event}).check(log.key)
    with pytest.raises(VerificationError, match="event 3: the note has no signature"):
        log.receipt(3).check(verifier_key(ORIGIN, NEW_KEY))
    wrong_type = {**document["event"], "seq": "3"}
    for bad in ([], {}, {**document, "proof": [1]}, {**document, "event": wrong_type}):
        with pytest.raises(ValueError, match="not a receipt"):
            Receipt.from_json(bad)


def test_an_append_needs_only_the_last_segment_and_the_key(tmp_path):
    log = Ledger.create(tmp_path, ORIGIN, KEY)
    for _ in range(3):
        log.append([filler()])
    middle = tmp_path / "ledger/000000000002.parquet"
    content = middle.read_bytes()
    middle.write_bytes(b"unreadable")
    Ledger(tmp_path, KEY).append(notes(1))
    middle.write_bytes(content)
    assert verify(tmp_path).events == 5


def test_an_older_footer_still_reads_its_rows_from_every_later_file(log, monkeypatch):
    """This is what DuckDB does when a query races a rename."""
    monkeypatch.setattr(packing, "MAX_GROUPS_WHILE_OPEN", 4)
    monkeypatch.setattr(packing, "MAX_GROUPS_WHEN_FULL", 2)
    path, versions = log.folder / FIRST_SEGMENT, []
    for events in [notes(2)] * 10 + [[filler()]]:
        versions.append((pq.read_metadata(path), log.table()))
        log.append(events)
    assert [footer.num_row_groups for footer, _ in versions] == [1, 2, 3, 4] * 2 + [1, 2, 3]
    assert pq.read_metadata(path).num_row_groups == 1
    for footer, table in versions:
        assert pq.ParquetFile(path, metadata=footer).read().equals(table)
    full = path.read_bytes()
    log.append(notes(1))
    assert path.read_bytes() == full


@pytest.mark.parametrize("tool", ["pyarrow", "duckdb", "polars"])
def test_a_ledger_saved_by_another_program_verifies_and_grows(tmp_path, tool):
    log = small_ledger(tmp_path)
    table, path = log.table(), tmp_path / FIRST_SEGMENT
    if tool == "duckdb":
        duckdb.connect().from_arrow(table).write_parquet(str(path))
    elif tool == "polars":
        pytest.importorskip("polars").read_parquet(path.read_bytes()).write_parquet(path)
    else:
        pq.write_table(table, path, data_page_version="2.0", row_group_size=4)
    assert Reader(tmp_path).table().equals(table)
    assert verify(tmp_path).events == 9
    Ledger(tmp_path, NEW_KEY).append(notes(1))
    assert verify(tmp_path).events == 10


def test_a_verifier_loads_nothing_that_writes(log):
    script = (
        "import sys, arena.ledger as ledger\n"
        "ledger.open_checkpoint, ledger.check_consistency, ledger.Receipt\n"
        "assert 'pyarrow' not in sys.modules\n"
        "ledger.verify(sys.argv[1]), ledger.Reader(sys.argv[1]).receipt(0)\n"
        "assert not {'arena.ledger.writer', 'arena.ledger.files', 'pandas'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, log.folder], check=True)


def test_an_error_crosses_processes_whole():
    error = pickle.loads(pickle.dumps(VerificationError("bad", 3, {"kind": "cut"})))
    assert (str(error), error.seq, error.evidence) == ("event 3: bad", 3, {"kind": "cut"})


def test_appends_leave_no_footers_for_the_collector(tmp_path):
    def footers():
        return sum(type(each) is pq.FileMetaData for each in gc.get_objects())

    ledger = Ledger.create(tmp_path, ORIGIN, KEY)
    ledger.append(notes(1))
    gc.disable()
    try:
        before = footers()
        for _ in range(5):
            ledger.append(notes(1))
        assert footers() == before
    finally:
        gc.enable()
