"""Methods side by side, and leagues from a newer arena."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arena.contest.methods import NEWEST_METHOD, AddedRule
from arena.core.dataset import Dataset
from arena.datasets import loading
from arena.league.host.advance import advance
from arena.league.host.windows import open_window
from arena.league.protocol.rules import Rules
from arena.league.readers.boards import board, standings
from arena.tracks import find_track
from arena.verify import verify_league
from tests.leagues import SMALL_BARS, Forgery, enter, new_league, rows_by_name, write_prices
from tests.support import arena, arena_json, refusal


def play(host, **options):
    window = open_window(host, "dice", **options).window
    enter(host, "ada")
    advance(host)
    return window


def test_a_league_mixes_methods(host):
    demanding = Rules.from_flat({"track": "toy", "worst_miss": 999, "least_guesses": 9}, "")
    old, new = play(host, rules=demanding, method=1), play(host, rules=demanding)
    assert old.rules.track_rules == {"worst_miss": 999}
    assert (new.terms.method, new.rules.track_rules["least_guesses"]) == (2, 9)
    first, second = (rows_by_name(board(host, name))["ada"] for name in ("w1", "w2"))
    assert (first["eligible"], "largest_miss" in first) == (True, False)
    assert (second["eligible"], "largest_miss" in second) == (False, True)
    assert rows_by_name(standings(host)[0])["ada"]["guesses"] == 16
    report = verify_league(host.folder)
    assert (report.ok, report.boards, report.standings) == (True, 2, 1)


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda opened: opened.update(method=1), "method 1 has no rule `least_guesses`"),
        (
            lambda o: o.update(method=1) or o["rules"]["track_rules"].pop("least_guesses"),
            "largest_miss is signed as",
        ),
        (lambda opened: opened.update(method=0), "malformed"),
    ],
)
def test_a_window_is_held_to_its_method(host, tmp_path, monkeypatch, change, finding):
    play(host)
    forgery = Forgery(host.folder, tmp_path / "forged")
    change(forgery.payload("window_opened"))
    assert finding in verify_league(forgery.sign(monkeypatch)).error


def test_a_rule_may_be_added_to_a_table():
    rule = AddedRule("costs.borrow", since=2, before=0)
    assert rule.assumed_in({"costs": {"fee": 1}}) == {"costs": {"fee": 1, "borrow": 0}}
    assert rule.left_out_of({"costs": {"fee": 1, "borrow": 5}}) == {"costs": {"fee": 1}}


def test_a_dataset_that_ships_later_relabels_no_earlier_window(tmp_path, monkeypatch):
    prices = write_prices(tmp_path / "prices.csv", days=90)
    host = new_league(tmp_path / "league", **SMALL_BARS)
    open_window(host, prices, sealed=True, method=1)
    advance(host)
    shipped = shutil.copytree(loading._FOLDER, tmp_path / "data")
    facts = dict.fromkeys(["title", "source", "terms", "attribution", "caveats"], "")
    checksum = loading.hashlib.sha256((tmp_path / "prices.csv").read_bytes()).hexdigest()
    facts |= {"file": prices, "sha256": checksum, "why_untradable": "it is made up"}
    with (shipped / "datasets.toml").open("a") as catalogue:
        catalogue.write("[later]\nmethod = 2\n" + "".join(f"{k} = {facts[k]!r}\n" for k in facts))
    monkeypatch.setattr(loading, "_FOLDER", shipped)
    assert verify_league(host.folder).ok
    table = loading.load_dataset(prices).market.to_table()
    opening = open_window(host, Dataset(table, "mine", "file"), sealed=True)
    assert any("the dataset later" in note for note in opening.notes)


NEWER = {
    "format": lambda f: f.payload("league_created").update(format=2),
    "method": lambda f: f.payload("window_opened").update(method=NEWEST_METHOD + 1),
    "track": lambda f: f.payload("window_opened")["rules"].update(track="curling"),
    "rule": lambda f: f.payload("window_opened")["rules"].update(handicap=1),
    "event": lambda f: f.events.append([f.events[-1][0], "prize_awarded", {}]),
}


@pytest.fixture(params=NEWER)
def newer(request, host, tmp_path, monkeypatch):
    play(host)
    forgery = Forgery(host.folder, tmp_path / "newer")
    NEWER[request.param](forgery)
    (host.vault.folder / "latest.json").unlink()  # or the copy is refused as a fork
    return forgery.sign(monkeypatch)


def test_every_command_refuses_a_league_from_a_newer_arena(newer):
    for command, *rest in (
        *(["verify"], ["status"], ["board"], ["log"], ["publish"], ["advance"], ["retire"]),
        ["invite"],
        ["serve", "--port", "0"],
        ["sql", "FROM windows"],
        ["open", "--data", "dice"],
        ["commit", "builtin:1", "--name", "bob"],
        ["cancel", "w1", "--reason", "No"],
    ):
        assert "made by a newer arena" in refusal(command, newer, *rest)
    assert "made by a newer arena" in refusal("key", "rotate", newer)


def test_a_broken_chain_cannot_hide_behind_a_newer_arena(newer):
    (segment,) = newer.glob("ledger/*.parquet")
    rows = (table := pq.read_table(segment)).to_pylist()
    rows[3]["payload"] = rows[3]["payload"].replace("w1", "w2")
    pq.write_table(pa.Table.from_pylist(rows, table.schema), segment)
    assert arena_json("verify", newer, exit_code=1)["failed_event"] == 3
    arena("status", newer, exit_code=1)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("entry_committed", lambda payload: payload.update(handicap=1)),
        ("score_recorded", lambda payload: payload.update(handicap=1)),
        ("score_recorded", lambda payload: payload["row"].update(score=0)),
    ],
)
def test_nor_can_a_forgery_that_the_host_signed(host, tmp_path, monkeypatch, kind, change):
    play(host)
    forgery = Forgery(host.folder, tmp_path / "forged")
    change(forgery.payload(kind))
    NEWER["event"](forgery)
    assert verify_league(forgery.sign(monkeypatch)).failed_event == forgery.seq(kind)


@pytest.mark.parametrize("track", ["bars", "portfolio", "exam"])
@pytest.mark.parametrize(
    ("header", "rows", "symbol"),
    [
        ("symbol,Prev Close", ["A,10", "A,9.5"], "A"),
        ("permno,ticker,ret", ["7,A,0", "7,A,0.2"], "A"),
        ("股票代码", ["600000", "600000"], "own"),
    ],
)
def test_method_1_reads_a_file_as_it_did_so_that_a_copy_matches(
    tmp_path, track, header, rows, symbol
):
    text = f"date,close,{header}\n2020-01-02,10,{rows[0]}\n2020-01-03,11,{rows[1]}\n"
    (file := tmp_path / "own.csv").write_text(text)

    def read(method):
        chosen = find_track(track, method)
        rules = chosen.rules_model.parse(
            {"dimensions": ["portfolio"]} if track == "exam" else {}, ""
        )
        return chosen.load(str(file), rules, b"").table.select(["symbol", "close"]).to_pydict()

    assert read(1) == {"symbol": [symbol] * 2, "close": [10, 11]} != read(2)


def test_method_1_reads_a_file_as_it_did_with_options_too(tmp_path, clock):
    host = new_league(tmp_path / "league", publish_data=False, **SMALL_BARS)
    rows = [f"2020-01-{day:02},{10 + day / 10},{9.85 + day / 10:.2f}" for day in range(1, 11)]
    (file := tmp_path / "own.csv").write_text("\n".join(["date,close,Prev Close", *rows]))
    open_window(host, str(file), method=1)
    given = "--data", file, "--decimal", "point"
    arena("advance", host.folder, *given)
    assert arena_json("verify", host.folder, *given)["replayed"]


@pytest.mark.parametrize("track", ["portfolio", "exam"])
def test_method_1_takes_the_numbers_that_it_did(tmp_path, track):
    days = np.arange("2020-01-01", "2020-03-01", dtype="M8[D]")
    prices = [1e-16, *[10] * (len(days) - 1)]
    rows = [f"{day},{p},{p},{p},{p}" for day, p in zip(days, prices, strict=True)]
    (file := tmp_path / "own.csv").write_text("\n".join(["date,open,high,low,close", *rows]))
    stated = {"llm": {"prices": {"local/m": {"input": 1e20, "output": 1}}}}
    old, new = find_track(track, 1), find_track(track)
    rules = old.read_rules(stated)
    assert old.load(str(file), rules, b"").table["close"].to_pylist() == prices
    with pytest.raises(ValueError, match="times the one before"):
        new.load(str(file), rules, b"")
    with pytest.raises(ValueError, match="at most 1e15"):
        new.read_rules(stated)


def test_method_1_takes_prices_from_a_file_of_any_name(tmp_path, toy_track, clock):
    plan = {"source": "folder:..", "symbols": ["A"], "bars": 3}
    host = new_league(tmp_path / "league", track="toy", forward=plan)
    open_window(host, None, deadline=clock.after(hours=1), name="newsroom", method=1)
    write_prices(tmp_path / "newsroom.csv")
    clock.wait(days=7)
    assert advance(host) == ["newsroom"]


def test_an_open_window_shows_the_trials_that_its_method_counts(host):
    open_window(host, "dice", method=1)
    enter(host, "ada", carry=True)
    advance(host)
    for method in (1, 2):
        open_window(host, "dice", method=method)
    query = "SELECT league_commitments AS n FROM trials ORDER BY window_name"
    before = arena_json("sql", host.folder, query)
    advance(host)
    assert before == arena_json("sql", host.folder, query) == [{"n": 1}, {"n": 3}, {"n": 1}]
