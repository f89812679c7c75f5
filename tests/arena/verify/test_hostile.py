"""Leagues that their own host has signed, and has made to crash, stall or break into a verifier."""

import io
import json
import random
import subprocess
import sys
import zipfile
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arena.core import tables
from arena.ledger import blob_name
from arena.verify import verify_league
from tests.leagues import Forgery

CAPPED_VERIFIER = """
import json, resource, sys
from arena.verify import verify_league
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
errors = [verify_league(folder).error for folder in sys.argv[1:]]
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([errors, int(peak.split()[1]) >> 10]))
"""


def parquet(column, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table({"x": column}), sink, compression="zstd", **options)
    return sink.getvalue()


def zipped(name, pieces, method=zipfile.ZIP_DEFLATED, stated_size=None):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", method, compresslevel=1) as archive:
        archive.comment = b"code:"
        with archive.open(name, "w") as member:
            member.writelines(pieces)
        archive.infolist()[0].file_size = stated_size or archive.infolist()[0].file_size
    return sink.getvalue()


def blob(forgery, content, extension):
    forgery.blobs[name := blob_name(content, extension)] = content
    return name


def attacks():
    """Yield the event to change, how, and what the failure says."""

    def data(content):
        def publish(forgery, event):
            event["training"] = {"digest": "0" * 64, "blob": blob(forgery, content, "parquet")}

        return "window_opened", publish

    def code(content):
        return "entry_revealed", lambda f, e: e.update(code=blob(f, content, "zip"))

    def rules(table, **changes):
        return "window_opened", lambda _, e: (e["rules"][table] if table else e["rules"]).update(
            changes
        )

    repeated = pa.DictionaryArray.from_arrays([0] * 50_000, ["x" * 100_000])
    prefixed = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    yield *data(b"PAR1" + b"\xff" * 99 + b"PAR1"), "not a readable Parquet"
    yield *data(parquet(pa.nulls(20_000_000, pa.int8()))), "unpacks to"
    yield *data(parquet(repeated, store_schema=False)), "unpacks to"
    yield *data(parquet(["x" * 100_000] * 50, **prefixed)), "not a readable Parquet"
    yield *data(parquet(pa.nulls(9, pa.binary(1 << 20)))), "no table holds"
    yield *data(parquet([[1, 2]])), "no table holds"
    yield "data_revealed", lambda _, e: e["data"].update(blob="../../home/key"), "malformed"
    yield (
        *code(zipped("a.py", [bytes(1 << 20)] * 65, stated_size=9)),
        "archive cannot be read",
    )
    yield *code(zipped("a.py", [b"x"], zipfile.ZIP_BZIP2)), "stored or deflated"
    yield *code(zipped("../a.py", [b"x"])), "not a plain path"
    yield *rules("track_rules", seeds=10**12), "seeds"
    yield *rules("track_rules", resamples=10**12), "resamples"
    yield *rules("forward", bars=10**9), "bars"
    yield *rules("forward", bars=100_000, every="4w"), "100 years"
    yield *rules(None, track="...os"), "unknown track"


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_each_attack_fails_in_little_memory(traded, tmp_path, monkeypatch):
    expected = {}
    for number, (kind, change, message) in enumerate(attacks()):
        forgery = Forgery(traded[0], tmp_path / str(number), traded[1])
        change(forgery, forgery.payload(kind))
        del forgery.events[forgery.seq(kind) + 1 :]
        expected[forgery.sign(monkeypatch)] = message
    output = subprocess.check_output(
        [sys.executable, "-c", CAPPED_VERIFIER, *expected], timeout=120
    )
    errors, megabytes = json.loads(output)
    for error, message in zip(errors, expected.values(), strict=True):
        assert message in error
    assert megabytes < 400


def test_published_code_is_never_run_unasked(traded, monkeypatch):
    monkeypatch.setattr("arena.agents.launch.open_agent", lambda *_, **__: pytest.fail("it ran"))
    assert "was not run again" in verify_league(traded[0]).unchecked[0]


def test_a_mangled_table_is_read_or_refused():
    table = pa.table({"name": ["a", None, "b"] * 20, "value": [1.5, 2.0, None] * 20})
    content, dice, refused = tables.to_parquet(table), random.Random(0), 0
    for at in range(len(content)):
        with suppress(ValueError):
            refused += 1
            tables.digest(tables.from_parquet(content[:at] + dice.randbytes(1) + content[at + 1 :]))
            refused -= 1
    assert refused > len(content) / 3


def test_a_table_of_ours_is_never_taken_for_a_bomb(monkeypatch):
    monkeypatch.setattr(tables, "FREE_BYTES", 1 << 10)
    table = pa.table({"held": pa.nulls(200_000, pa.float64()), "why": ["the same " * 20] * 200_000})
    assert tables.from_parquet(tables.to_parquet(table)).equals(table)
    with pytest.raises(ValueError, match="unpacks to"):
        tables.from_parquet(parquet(table["why"]))
