import re

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arena
from arena.league.readers.address import league_address
from arena.league.readers.holdings import holdings
from arena.league.readers.reader import LeagueReader
from arena.sql import VIEWS
from tests.seasons import Season, day, wave
from tests.support import ROOT, arena_json, refusal

STORED = ROOT / "tests/stored/0.1.0/finished"
RECIPE = re.search(r'sql\("""(\s+WITH moves.*?)"""', (ROOT / "docs/sql.md").read_text(), re.S)[1]
SMALL = {"seeds": 2, "warmup": 20, "resamples": 100, "synthetic": {"bars": 50, "symbols": 3}}


def rows(league, query):
    return league.sql(query).to_pylist()


def worst_gap(league, where="true"):
    query = f'SELECT max(abs("return" - rebuilt)) AS gap, stddev("return") AS size FROM ({RECIPE})'
    (found,) = rows(league, f"{query} WHERE {where}")
    assert found["size"] > 1e-4
    return found["gap"]


def played(folder, **rules):
    league = arena.League.init(folder, SMALL | rules)
    league.open("synthetic")
    league.commit("builtin:momentum", "ada")
    league.advance()
    return league


def test_positions_and_fills_add_up_to_the_signed_returns_and_turnover(tmp_path):
    costs = {"profile": "realistic", "delay_bars": 1, "turnover_rate": 0.002}
    league = played(tmp_path, costs=costs, mask=True)
    assert worst_gap(league) < 1e-9
    turnover = """
        SELECT max(abs(turnover - size)) AS gap, min(bought) < 0 AS sells FROM returns JOIN (
            SELECT name, seed, time, sum(abs(traded)) AS size, min(traded) AS bought
            FROM fills GROUP BY ALL
        ) USING (name, seed, time)"""
    assert rows(league, turnover) == [{"gap": pytest.approx(0, abs=1e-8), "sells": True}]


def test_holdings_are_the_same_by_stretches_and_for_the_first_seed_alone(tmp_path, monkeypatch):
    league = played(tmp_path, costs={"profile": "realistic"})
    query = "SELECT name, time, symbol, traded FROM fills WHERE seed = 0 ORDER BY ALL"
    at_once = rows(league, query)
    monkeypatch.setattr("arena.tracks.bars.replay.BLOCK_CELLS", 600)
    reader = LeagueReader(tmp_path)
    stretches = list(holdings(reader, reader.state.window("w1"), first_seed=True))
    assert len(stretches) > 3
    alone = duckdb.from_arrow(pa.concat_tables(stretches)).filter("traded != 0")
    assert alone.query("fills", query).to_arrow_table().to_pylist() == at_once


def test_a_query_too_large_for_memory_is_sent_to_export(tmp_path, monkeypatch):
    league = played(tmp_path / "league")
    positions = league.sql("FROM positions")
    monkeypatch.setattr("arena.sql.queries.MAX_BYTES", 10_000)
    monkeypatch.setattr("arena.sql.exporting._BATCH_ROWS", 500)
    assert "arena export" in refusal("sql", league.address, "FROM positions")
    league.export(tmp_path / "tables")
    assert pq.read_table(tmp_path / "tables/positions.parquet") == positions


def test_intervals_are_printed_in_words():
    query = "SELECT interval 26 hour AS a, interval 14 month AS b, NULL::interval AS c"
    assert arena_json("sql", STORED, query) == [
        {"a": "1 day, 2:00:00", "b": "14 months, 0:00:00", "c": None}
    ]


def test_a_season_with_a_late_entry_a_halt_and_a_correction(tmp_path, clock):
    prices = {d: {s: (c * 0.99, c) for s, c in bar.items()} for d, bar in wave().items()}
    del prices[day("2030-01-08")]["C"]
    season = Season(tmp_path, clock, prices, costs={"fee_bps": 10}, seeds=2)
    league = season.league
    league.commit("builtin:buy-and-hold", "ada")
    league.commit("live:", "borrower")
    league.post("borrower", {"A": 1.2, "B": -0.5})
    season.play("2030-01-08")
    league.commit("builtin:buy-and-hold", "momentum")  # which the house must now give up
    season.play("2030-01-10")
    prices[day("2030-01-07")]["A"] = (100.5, 103.0)
    season.deliver(day("2030-01-10"))
    league.correct("w1", season.file, "A typo.")
    season.play("2030-01-11")

    assert worst_gap(league, "name IN ('ada', 'borrower', 'momentum', 'buy-and-hold')") < 1e-9
    assert rows(league, "SELECT close FROM prices WHERE symbol = 'A' AND time = '2030-01-07'") == [
        {"close": 103.0}
    ]
    first = "SELECT day(min(time)) AS bar, day(min(decided)) AS seen FROM fills WHERE name = '{}'"
    assert rows(league, first.format("ada")) == [{"bar": 7, "seen": 6}]
    assert rows(league, first.format("momentum")) == [{"bar": 10, "seen": 9}]
    history = "SELECT day(time) AS bar FROM standings_history WHERE name = 'ada' ORDER BY version"
    assert [row["bar"] for row in rows(league, history)] == [7, 8, 9, 10, 10, 11]


def test_withheld_and_private_data_yield_no_prices_and_no_accounts(tmp_path):
    counts = "SELECT " + ", ".join(
        f"(SELECT count(*) FROM {view}) > 0 AS {view}" for view in ("prices", "positions", "fills")
    )
    assert not any(rows(played(tmp_path / "private", publish_data=False), counts)[0].values())
    withheld = played(tmp_path / "withheld", reveal="retire")
    assert not any(rows(withheld, counts)[0].values())
    withheld.retire()
    assert all(rows(withheld, counts)[0].values())
    assert worst_gap(withheld, "name = 'buy-and-hold'") < 1e-6


def test_a_league_of_every_track_is_exported_in_both_forms(tmp_path):
    league, file = arena.League(STORED), tmp_path / "new/league.duckdb"
    counts = arena_json("export", STORED, file)["views"]
    assert list(counts) == list(VIEWS)
    assert all(counts.values())
    assert league.export(tmp_path / "tables") == counts
    with duckdb.connect(file, read_only=True) as database:
        for name, count in counts.items():
            assert database.sql(f"SELECT count(*) FROM {name}").fetchall() == [(count,)]
            assert pq.read_metadata(tmp_path / f"tables/{name}.parquet").num_rows == count
        portfolio = "window_name IN (SELECT window_name FROM windows WHERE track = 'portfolio')"
        gap = f'SELECT max(abs("return" - rebuilt)) FROM ({RECIPE}) WHERE {portfolio}'
        assert database.sql(gap).fetchall()[0][0] < 1e-9


def test_an_export_replaces_nothing(tmp_path):
    league = arena.League.init(tmp_path / "league")
    assert league.export(tmp_path / "empty.duckdb")["fills"] == 0
    for target in ("empty.duckdb", "league"):
        assert "would be lost" in refusal("export", league.address, tmp_path / target)
    assert "own files" in refusal("export", league.address, tmp_path / "league/site/tables")
    assert "name a folder" in refusal("export", league.address, tmp_path / "all.parquet")
    assert sorted(path.name for path in tmp_path.glob("[ae]*.*")) == ["empty.duckdb"]


@pytest.mark.parametrize(
    ("copied", "league"),
    [
        ("https://example.org/fin/site/entry-ada.html#trades", "https://example.org/fin"),
        ("https://example.org/site/?from=mail", "https://example.org"),
        ("https://example.org/site/site/index.html", "https://example.org/site"),
        ("https://example.org/site/fin", "https://example.org/site/fin"),
        ("file:///my%20league/site/index.html", "/my league"),
        ("leagues/site", "leagues/site"),
    ],
)
def test_the_address_of_a_page_names_its_league(copied, league):
    assert league_address(copied) == league
