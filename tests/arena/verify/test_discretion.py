"""What a host could do to a result that it has seen, and what `verify` then says."""

import json

import pyarrow as pa
import pytest

import arena
from arena.league.host.host import Host
from tests.leagues import Forgery
from tests.seasons import QUICK, Season, day, utc, wave

TUESDAY, THURSDAY = day("2030-01-08"), day("2030-01-10")
PLAN = {"symbols": [*"AB"], "bars": 4, "calendar": "24/7", "source": "The vendor's closes"}


@pytest.fixture
def vendor(tmp_path, clock):
    return Season(tmp_path, clock, wave(), {"last": "2030-01-08"})


@pytest.fixture
def league(tmp_path, vendor, clock):
    """Its forward window's bars, Monday to Thursday, are over, and the vendor has them all."""
    league = arena.League.init(tmp_path / "forward", QUICK | {"forward": PLAN})
    league.open(deadline="2030-01-06T12:00")
    league.commit("builtin:momentum", "ada")
    clock.now = utc("2030-01-20")
    vendor.deliver(THURSDAY)
    return league


def edited(vendor, edit):
    lines = [edit(line) for line in vendor.file.read_text().splitlines()]
    (path := vendor.folder.with_name("edited.csv")).write_text("\n".join(filter(None, lines)))
    return path


def words(report):
    assert report.ok, report.error
    return [line.rpartition(": ")[2] for line in report.unchecked if "host's word" in line]


def test_uncompared_prices_a_correction_and_a_cancellation_are_named(league, vendor):
    league.advance(vendor.file)
    assert words(league.verify()) == ["compare your own with --data."]
    assert words(league.verify(data=[vendor.file])) == []
    vendor.prices[TUESDAY]["A"] += 1
    vendor.deliver(THURSDAY)
    league.correct("w1", vendor.file, "A friend lost")
    league.cancel("w1", "The friend lost again")
    assert words(league.verify(data=[vendor.file])) == [
        "It changed the data after a board was out.",
        "It was cancelled after entries had come in.",
    ]


def test_a_forward_window_cannot_close_a_day_that_traded(league, vendor):
    league.amend("A friend lost on it", closed=TUESDAY)
    league.advance(vendor.file)
    assert "shows trading on 2030-01-08" in league.verify(data=[vendor.file]).error


def test_a_forward_window_cannot_leave_out_a_bar_unseen(league, vendor):
    league.advance(edited(vendor, lambda line: "01-08" not in line and line), gaps="A storm")
    report = league.verify(data=[vendor.file])
    assert words(report) == ["Scheduled prices are missing."]
    assert any("has prices of A, B on bars" in line for line in report.unchecked)


def test_a_forward_window_cannot_invent_a_dividend(league, vendor):
    def pay(line):
        paid = 5 if line.startswith("2030-01-09,A") else 0
        return f"{line},{'dividend' if line.startswith('date') else paid}"

    league.advance(edited(vendor, pay))
    assert "return of A on 2030-01-09 is not that" in league.verify(data=[vendor.file]).error


def test_a_symbol_that_is_added_afterwards_has_no_prices(league, vendor, tmp_path, monkeypatch):
    league.amend("It did well", add="C")
    league.advance(vendor.file)
    forgery = Forgery(league.address, tmp_path / "forged")
    revealed = forgery.payload("data_revealed")
    rows = (data := forgery.table(revealed["data"])).to_pylist()
    rows.append(rows[-1] | {"symbol": "C"})
    revealed["data"] = forgery.artifact(pa.Table.from_pylist(rows, data.schema))
    assert "it prices C on bars" in arena.League(forgery.sign(monkeypatch)).verify().error


def test_a_loose_window_cannot_be_called_a_backtest_to_leave_the_standings(
    vendor, clock, tmp_path, monkeypatch
):
    league = arena.League.init(tmp_path / "loose", QUICK)
    league.open(deadline="2030-01-06T12:00")
    clock.now = utc("2030-01-20")
    vendor.deliver(THURSDAY)
    league.advance(vendor.file)
    forgery = Forgery(league.address, tmp_path / "forged")
    forgery.payload("data_revealed")["evidence"] = "backtest"
    assert "cannot give backtest" in arena.League(forgery.sign(monkeypatch)).verify().error


def test_a_post_that_is_never_opened_is_named(vendor, clock, tmp_path):
    league = arena.League.init(tmp_path / "live", QUICK | {"forward": PLAN})
    league.open(deadline="2030-01-06T12:00")
    league.commit("live:", "ada")
    digest = json.loads(league.post("ada", {"A": 1}).receipt.event.payload)["digest"]
    Host(league.address).vault.drop([f"decision/{digest}"])
    clock.now = utc("2030-01-20")
    vendor.deliver(THURSDAY)
    league.advance(vendor.file)
    assert words(league.verify())[0].startswith("It never opened what ada posted")
    assert next(row for row in league.board().rows if row.name == "ada").place is None


def test_a_seasons_bent_history_and_a_new_name_are_named(vendor):
    vendor.prices[day("2030-01-03")]["B"] += 1
    vendor.league.amend("It did well", rename=("A", "Z"))
    vendor.play(TUESDAY)
    vendor.prices = wave()
    vendor.deliver(TUESDAY)
    report = vendor.verify(data=[vendor.file])
    assert words(report) == ["A is now called Z. Entries still see its first name."]
    assert any("other returns of B in the history" in line for line in report.unchecked)


def test_a_seasons_correction_counts_no_later_trial(vendor):
    league = vendor.league
    league.commit("builtin:momentum", "ada")
    vendor.play(TUESDAY)
    league.open("synthetic")
    league.commit("builtin:momentum", "bob")
    vendor.prices[TUESDAY]["A"] += 1
    vendor.deliver(TUESDAY)
    league.correct("w1", vendor.file, "The close was provisional")
    boards = Forgery(vendor.folder, "unused").events
    assert [e[2]["commitments"] for e in boards if e[1] == "board_published"] == [1, 1, 1]
