import json
import shutil
from base64 import b64decode
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from arena.ledger import (
    Ledger,
    audit,
    canonical_json,
    check_consistency,
    open_checkpoint,
    verifier_key,
    verify,
)
from arena.ledger.notes import sign_note
from arena.ledger.segments import Segment
from arena.ledger.summaries import summary_field
from tests.ledger.support import (
    FIRST_SEGMENT,
    KEY,
    NEW_KEY,
    ORIGIN,
    OTHER_KEY,
    changed,
    events_in,
    failure,
    filler,
    notes,
    resigned,
    rewrite,
    small_ledger,
    table_of,
)

OLD, NEW, OTHER = (verifier_key(ORIGIN, key) for key in (KEY, NEW_KEY, OTHER_KEY))
SIGNERS = {5: [KEY, NEW_KEY], 8: [NEW_KEY]}


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return list(small_ledger(tmp_path_factory.mktemp("honest")).events())


def nudged(value, at=3):
    if isinstance(value, int):
        return value + 1
    return value[:at] + ("b" if value[at] == "a" else "a") + value[at + 1 :]


def plant_summary(folder, **fields):
    segment = Segment(folder, 0)
    summary = {summary_field(segment.end): replace(segment.summary, **fields).to_json()}
    table = table_of(events_in(folder)).replace_schema_metadata(summary)
    pq.write_table(table, folder / FIRST_SEGMENT)


@pytest.mark.parametrize("column", ["seq", "time", "type", "payload", "prev", "hash"])
def test_a_changed_or_empty_cell_is_named(tmp_path, events, column):
    for seq, event in enumerate(events):
        for value in (nudged(getattr(event, column)), None):
            assert failure(rewrite(tmp_path, changed(events, seq, **{column: value}))).seq == seq


def test_every_changed_line_of_every_checkpoint_is_named(tmp_path, events):
    for seq in (0, 3, 4, 5, 8):
        lines = events[seq].checkpoint.split("\n")
        for number in (n for n, line in enumerate(lines) if line):
            for new in ([nudged(lines[number], len(lines[number]) // 2)], []):
                note = "\n".join([*lines[:number], *new, *lines[number + 1 :]])
                assert failure(rewrite(tmp_path, changed(events, seq, checkpoint=note))).seq == seq


def test_the_first_fault_is_the_one_named(tmp_path, events):
    worse = changed(changed(events, 6, payload="{}"), 7, seq=0)
    assert failure(rewrite(tmp_path, worse)).seq == 6
    assert failure(rewrite(tmp_path, changed(worse, 3, checkpoint="x"))).seq == 3


def test_events_cannot_be_dropped_doubled_swapped_or_left_unsigned(tmp_path, events):
    stranger = sign_note("x\n", "stranger", OTHER_KEY).split("\n\n")[1]
    for seq, rows in [
        (2, events[:2] + events[3:]),
        (3, events[:3] + events[2:]),
        (1, [events[0], events[2], events[1], *events[3:]]),
        (7, events[:8]),
        (4, changed(events, 4, checkpoint=events[3].checkpoint)),
        (4, changed(events, 4, checkpoint=events[4].checkpoint + stranger)),
        (3, [*resigned(changed(events[:3], 1, payload="{}"), {}), *events[3:]]),
        (
            8,
            changed(
                resigned(changed(events, 7, payload="{}"), SIGNERS), 8, checkpoint=events[8][-1]
            ),
        ),
    ]:
        assert failure(rewrite(tmp_path, rows)).seq == seq


@pytest.mark.parametrize(
    ("seq", "fields", "message"),
    [
        (2, {"time": 0}, "its time"),
        (8, {"time": 1 << 62}, "its time"),
        (2, {"type": "a\nb"}, "the type"),
        (2, {"type": "league_created"}, "and no other"),
        (0, {"type": "noted"}, "must be league_created"),
        (2, {"payload": '{"b":1,"a":1}'}, "sorted"),
        (2, {"payload": '{"x":{"a":1,"a":2}}'}, "not repeated"),
        (2, {"payload": '{"a": 1}'}, "spaces"),
        (2, {"payload": '{"a":NaN}'}, "not JSON"),
        (2, {"payload": '{"a":1e999}'}, "not JSON"),
        (2, {"payload": "[]"}, "not a JSON object"),
        (0, {"payload": canonical_json({"format": 0, "key": OLD, "origin": ORIGIN})}, "format"),
        (0, {"payload": canonical_json({"format": 1, "key": OLD, "origin": "x"})}, "origin"),
        (5, {"payload": canonical_json({"key": verifier_key("x", NEW_KEY)})}, "origin"),
        (5, {"payload": canonical_json({"key": OLD})}, "the old one"),
        (5, {"payload": '{"key":1}'}, "the host's key"),
    ],
)
def test_even_the_host_cannot_sign_a_malformed_event(tmp_path, events, seq, fields, message):
    error = failure(rewrite(tmp_path, resigned(changed(events, seq, **fields), SIGNERS)))
    assert error.seq == seq
    assert message in str(error)


def test_other_spellings_of_a_value_are_accepted(tmp_path, events):
    spelled = changed(events, 2, payload='{"a":1e-07,"b":"\\u00e9 \\" {"}')
    assert verify(rewrite(tmp_path, resigned(spelled, SIGNERS))).events == 9


@pytest.mark.parametrize(
    ("seq", "signers"),
    [
        (5, {5: [KEY], 8: [NEW_KEY]}),
        (5, {5: [NEW_KEY], 8: [NEW_KEY]}),
        (5, {8: [NEW_KEY]}),
        (8, {5: [KEY, NEW_KEY], 8: [KEY]}),
        (3, {3: [NEW_KEY], **SIGNERS}),
    ],
)
def test_each_key_signs_its_own_era_and_both_the_handover(tmp_path, events, seq, signers):
    assert failure(rewrite(tmp_path, resigned(events, signers))).seq == seq


def test_any_of_the_ledgers_keys_pins_it(tmp_path, events):
    rewrite(tmp_path, events)
    assert verify(tmp_path, OLD).keys == verify(tmp_path, f" {NEW}\n").keys == (OLD, NEW)
    assert "never signed" in str(failure(tmp_path, key=OTHER))
    with pytest.raises(ValueError, match="verifier key"):
        verify(tmp_path, "")


def test_missing_stray_and_overlapping_files_are_named(tmp_path):
    log = Ledger.create(tmp_path / "log", ORIGIN, KEY)
    for _ in range(3):
        log.append([*notes(1), filler()])
    for name in ("copy.parquet", "000000000002.parquet", "000000000099.parquet"):
        stray = shutil.copy(log.folder / FIRST_SEGMENT, log.folder / "ledger" / name)
        assert name in str(failure(log.folder))
        stray.unlink()
    for seq in (3, 0):
        (log.folder / f"ledger/{seq:012d}.parquet").unlink()
        assert failure(log.folder).seq == seq


@pytest.mark.parametrize("field", ["frontier", "key_events", "tiles"])
def test_a_false_summary_is_named(tmp_path, field):
    log = small_ledger(tmp_path)
    log.append(notes(55))
    frontier = Segment(tmp_path, 0).summary.frontier._replace(peaks=(bytes(32),))
    false = {"frontier": frontier, "key_events": (0,), "tiles": (bytes(32),)}
    plant_summary(tmp_path, **{field: false[field]})
    assert f"the summary in {FIRST_SEGMENT}" in str(failure(tmp_path))


@pytest.mark.parametrize("option", ["since", "resume"])
class TestAgainstAnEarlierCheckpoint:
    def test_a_ledger_extends_its_own_past(self, tmp_path, events, option):
        whole = verify(rewrite(tmp_path, events))
        for note in filter(None, (event.checkpoint for event in events)):
            assert verify(tmp_path, OLD, **{option: note}) == whole
            assert verify(tmp_path, since=note, resume=whole.checkpoint) == whole

    def test_a_cut_is_exposed(self, tmp_path, events, option):
        assert verify(rewrite(tmp_path, events[:6])).events == 6
        error = failure(tmp_path, **{option: events[8].checkpoint})
        assert (error.seq, error.evidence["kind"]) == (6, "cut")
        assert error.evidence["current"] == events[5].checkpoint

    def test_a_fork_leaves_evidence_that_a_third_party_can_check(self, tmp_path, events, option):
        rewrite(tmp_path, resigned(changed(events, 2, payload="{}"), SIGNERS))
        assert verify(tmp_path, OLD).events == 9
        error = failure(tmp_path, **{option: events[4].checkpoint})
        evidence = json.loads(json.dumps(error.evidence))
        earlier = open_checkpoint(evidence["earlier"], OLD)
        current = open_checkpoint(evidence["current"], NEW)
        root, proof = b64decode(evidence["root"]), list(map(b64decode, evidence["proof"]))
        check_consistency(earlier.size, current.size, proof, root, current.root)
        assert (evidence["kind"], evidence["keys"]) == ("fork", [OLD, NEW])
        assert root != earlier.root

    def test_a_replaced_ledger_is_exposed(self, tmp_path, events, option):
        Ledger.create(tmp_path, ORIGIN, OTHER_KEY)
        assert failure(tmp_path, **{option: events[3].checkpoint}).evidence["kind"] == "other_key"

    def test_a_forged_checkpoint_accuses_nobody(self, tmp_path, events, option):
        forged = events[3].checkpoint.replace("\n4\n", "\n5\n")
        error = failure(rewrite(tmp_path, events), **{option: forged})
        assert "not genuine" in str(error)
        assert error.evidence is None
        with pytest.raises(ValueError, match="exactly as it was saved"):
            verify(tmp_path, **{option: "hello"})


def test_resuming_checks_what_is_new_and_only_that(tmp_path, monkeypatch):
    log = small_ledger(tmp_path)
    log.append([*notes(100), filler()])
    log.append(notes(100))
    trusted = verify(tmp_path).checkpoint
    log.append([*notes(70), filler()])
    log.rotate_key(OTHER_KEY)
    whole, checked = verify(tmp_path), []
    monkeypatch.setattr(audit, "check_payloads", checked.extend)
    assert verify(tmp_path, OLD, resume=trusted) == whole
    assert len(checked) == 72
    rewrite(tmp_path, changed(events_in(tmp_path), 215, type="changed"))
    assert failure(tmp_path, resume=trusted).seq == 215


@pytest.mark.parametrize("size", [6, 9])
def test_a_stolen_old_key_cannot_hide_a_rotation_from_a_resuming_verifier(tmp_path, events, size):
    forged = resigned([*events[:size], events[8]], {size: [KEY]})
    rewrite(tmp_path, [*events[:size], forged[size]])
    summary = audit.summary_of(tmp_path, Segment(tmp_path, 0))
    metadata = {summary_field(size + 1): replace(summary, key_events=(0,)).to_json()}
    path = tmp_path / FIRST_SEGMENT
    pq.write_table(pq.ParquetFile(path).read().replace_schema_metadata(metadata), path)
    assert failure(tmp_path, resume=events[size - 1].checkpoint).seq == size
