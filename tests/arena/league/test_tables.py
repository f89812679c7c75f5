"""Named tables beside a window's data. On the toy track a bonus and a fine shift every close."""

from dataclasses import replace

import pyarrow as pa
import pytest

from arena.core import tables
from arena.core.dataset import Dataset
from arena.datasets.loading import load_dataset
from arena.league.host.advance import Orders, advance, correct
from arena.league.host.windows import open_window, retire_window
from arena.league.protocol.rules import Rules
from arena.league.readers.boards import board
from arena.ledger import blob_name
from arena.verify import verify_league
from tests.leagues import Forgery, enter, rows_by_name, write_prices

NAMED = {"bonus": pa.table({"amount": [7.0, 3.0]}), "fine": pa.table({"amount": [4.0]})}
DATA = Dataset(pa.table({"close": [100.0, 100.0]}), "flat", "file", tables=NAMED)


def play(host, **rules):
    open_window(host, DATA, rules=Rules.from_flat({"track": "toy", **rules}, ""))
    enter(host, "ada", "builtin:100")
    assert public(host) == []
    advance(host)


def public(host):
    blobs = host.log.blob_names()
    return [name for name in NAMED if blob_name(tables.to_parquet(NAMED[name]), "parquet") in blobs]


def test_they_reach_the_track_and_are_published_with_the_data(host):
    play(host)
    assert rows_by_name(board(host))["ada"]["score"] == -6
    assert (public(host), verify_league(host.folder).boards) == (["bonus", "fine"], 1)


def test_they_are_withheld_until_the_window_retires(host):
    play(host, reveal="retire")
    assert (public(host), verify_league(host.folder).boards) == ([], 0)
    retire_window(host)
    assert (public(host), verify_league(host.folder).boards) == (["bonus", "fine"], 1)


def test_private_ones_are_replayed_from_the_verifiers_own_copy(host):
    play(host, publish_data=False)
    assert public(host) == []
    assert verify_league(host.folder, data=[replace(DATA, tables={})]).boards == 0
    assert verify_league(host.folder, data=[DATA]).boards == 1


def test_a_forward_window_gets_them_with_its_data_and_a_correction_keeps_them(
    host, clock, tmp_path
):
    def prices(seed, named):
        table = load_dataset(write_prices(tmp_path / "p.csv", seed=seed)).market.to_table()
        return Orders("w1", Dataset(table, "p.csv", "file", tables=named))

    open_window(host)
    advance(host)
    clock.wait(days=10)
    advance(host, prices(0, NAMED))
    with pytest.raises(ValueError, match="nothing to correct"):
        correct(host, prices(0, {"bonus": NAMED["bonus"]}), "Wrong")
    correct(host, prices(1, {}), "Wrong")
    assert list(host.state.windows["w1"].final.data.event.tables) == ["bonus", "fine"]
    assert verify_league(host.folder).boards == 2


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda named: named.pop("fine"), "do not match the commitments"),
        (lambda named: named.update(fine=named["bonus"]), "do not match the commitments"),
        (lambda named: named["fine"].update(blob=named["bonus"]["blob"]), "does not hold"),
        (lambda named: named["fine"].update(blob=None), "when the rules say so"),
    ],
)
def test_the_host_cannot_change_one(host, tmp_path, monkeypatch, change, finding):
    play(host)
    forgery = Forgery(host.folder, tmp_path / "forged")
    change(forgery.payload("data_revealed")["tables"])
    assert finding in verify_league(forgery.sign(monkeypatch)).error


def test_one_that_nothing_would_read_is_refused(host):
    with pytest.raises(ValueError, match="reads no table news"):
        open_window(host, replace(DATA, tables={"news": NAMED["fine"]}))
    with pytest.raises(ValueError, match="method 1 reads no table bonus"):
        open_window(host, DATA, method=1)
