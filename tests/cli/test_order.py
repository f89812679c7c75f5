"""A series with no dates is never paired with one that had to be sorted."""

import pandas as pd
import pytest

import arena
from tests.arena.scoring.fields import noise
from tests.support import arena_json, refusal

UNKNOWN = "is not oldest first and .* has no dates"
OLDEST = pd.Series(noise(0, 40, 1), pd.bdate_range("2021-01-04", periods=40, name="date"))
NEWEST = OLDEST[::-1].rename("return")
BARE = noise(1, 40, 1)


@pytest.fixture
def files(tmp_path, monkeypatch):
    (tmp_path / "field").mkdir()
    monkeypatch.chdir(tmp_path / "field")
    NEWEST.to_csv("newest.csv")
    pd.Series(BARE, name="bare").to_csv("bare.csv", index=False)


@pytest.mark.parametrize(
    "command",
    [
        "check newest.csv --trials 1 --benchmark bare.csv",
        "check bare.csv --trials 1 --benchmark newest.csv",
        "select newest.csv bare.csv",
        "rediscover newest.csv bare.csv",
    ],
)
def test_commands_refuse_an_unknown_order(files, command):
    assert "has no dates, so its order is unknown" in refusal(*command.split())


def test_an_import_remembers_what_it_sorted(files):
    arena_json("import", "csv", ".", "--out", "../field.json")
    for name in ("newest", "bare"):
        assert "its order is unknown" in refusal("score", "../field.json", "--benchmark", name)


@pytest.mark.parametrize("dated", [NEWEST, NEWEST.to_frame()])
def test_python_refuses_an_unknown_order(dated):
    for own, benchmark in ((dated, BARE), (BARE, dated)):
        with pytest.raises(ValueError, match=UNKNOWN):
            arena.check(own, benchmark=benchmark)
        with pytest.raises(ValueError, match=UNKNOWN):
            arena.rank({"a": own}, benchmark=benchmark)


def test_variants_and_seeds_need_a_known_order_too():
    with pytest.raises(ValueError, match=UNKNOWN):
        arena.check({"a": NEWEST, "b": BARE})
    with pytest.raises(ValueError, match=UNKNOWN):
        arena.rank({"a": [NEWEST, BARE]}, seeds_per_window=2)


def test_a_dated_run_ranks_alike_in_either_order():
    assert arena.rank({"a": NEWEST}).rows == arena.rank({"a": OLDEST}).rows
