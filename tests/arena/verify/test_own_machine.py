"""A fault of the verifier's machine says nothing against the host."""

import errno
import shutil
from concurrent.futures import BrokenExecutor

import pyarrow as pa
import pytest

from tests.support import ROOT, refusal

LEAGUE = ROOT / "leagues" / "example"


@pytest.mark.parametrize(
    ("where", "error", "cause"),
    [
        ("arena.tracks.bars.track.replay", MemoryError(), "out of memory"),
        ("pyarrow.parquet.ParquetFile.read", pa.ArrowMemoryError("malloc"), "out of memory"),
        ("pyarrow.parquet.ParquetFile.read", OSError("ZSTD: not enough memory"), "out of memory"),
        ("pyarrow.parquet.ParquetFile.__init__", pa.ArrowMemoryError("malloc"), "out of memory"),
        ("zipfile.ZipFile.infolist", MemoryError(), "out of memory"),
        ("zipfile.ZipFile.infolist", OSError(errno.EMFILE, "Too many files"), "Too many files"),
        ("arena.tracks.bars.track.prepare", ImportError("No module named 'scipy'"), "scipy"),
        ("arena.tracks.bars.track.prepare", RuntimeError("can't start new thread"), "memory"),
        ("arena.contest.workers.Workers._attempt", BrokenExecutor("killed"), "workers failed"),
    ],
)
def test_it_exits_2_with_the_cause(monkeypatch, where, error, cause):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(where, fail)
    assert cause in refusal("verify", LEAGUE)


def test_a_damaged_install_is_not_the_hosts_fault(monkeypatch, tmp_path):
    data = shutil.copytree(ROOT / "data", tmp_path / "data")
    (data / "energy_eia_1d.csv.gz").write_bytes(b"")
    monkeypatch.setattr("arena.datasets.loading._FOLDER", data)
    assert "install arena again" in refusal("verify", LEAGUE)


def test_nor_does_any_other_command_call_the_league_damaged(monkeypatch):
    def fail(*_, **__):
        raise pa.ArrowMemoryError("malloc")

    monkeypatch.setattr("pyarrow.parquet.ParquetFile.__init__", fail)
    assert "out of memory" in refusal("status", LEAGUE)
