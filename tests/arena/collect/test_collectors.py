import logging
from collections import Counter
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arena.core.times import from_micros
from arena.datasets import frozen
from arena.datasets.collect.collector import Request
from arena.datasets.collect.fetching import collect
from arena.datasets.loading import load_dataset, load_known, universe
from arena.league.host.advance import advance
from arena.league.host.windows import open_window
from arena.sim.calendar import iso
from arena.verify import verify_league
from tests.arena.collect.services import FRED_KEY, price_on
from tests.leagues import enter, new_league
from tests.seasons import Season, utc
from tests.support import ROOT, arena, arena_json, refusal, run_page

FILE = Path("data.parquet")
JANUARY = ("--start", "2024-01-01", "--end", "2024-01-09")


def fetch(collector, *arguments):
    return arena_json("data", "fetch", collector, FILE, *arguments)


def refused(collector, *arguments):
    return refusal("data", "fetch", collector, FILE, *arguments)


def test_yahoo_bars_are_adjusted_and_keep_their_exchanges_dates():
    facts = fetch("yahoo", "spy,BHP.AX", *JANUARY)
    loaded = load_dataset(FILE)
    market = loaded.market
    assert (facts["names"], loaded.origin, loaded.tradable) == (["BHP.AX", "SPY"], "fetched", True)
    assert [day[-2:] for day in iso(market.times)] == ["02", "03", "05", "08", "09"]
    assert market.close[0].tolist() == [price_on(date(2024, 1, 2)) / 2] * 2
    assert np.array_equal(market.high, 2 * market.close) and (market.volume == 1000).all()


def test_yahoo_names_a_missing_symbol_and_an_index_is_untradable():
    assert "nothing for GONE" in refused("yahoo", "^VIX", "GONE", *JANUARY)
    assert not FILE.exists()
    assert list(fetch("yahoo", "^VIX", "GONE", "--skip-missing", *JANUARY)["skipped"]) == ["GONE"]
    assert "^VIX is an index" in load_dataset(FILE).why_untradable


@pytest.mark.parametrize("status", [429, 503])
def test_yahoo_is_asked_afresh_after_a_failure(services, status):
    services.faults += [(status, "Too Many Requests")] * 99
    assert "try again" in refused("yahoo", f"S{status}", *JANUARY)
    assert sum(wait > 2 for wait in services.waits) == 2  # between three tries
    services.faults.clear()
    assert fetch("yahoo", f"S{status}", *JANUARY)["rows"] == 5


@pytest.mark.parametrize(("end", "hours"), [("2024-03-24T08:00", 2000), ("2024-02-11T17:30", 1001)])
def test_binance_is_paged_and_an_unfinished_bar_is_left_out(services, end, hours):
    fetch("binance", "BTCUSDT", "--every", "1h", "--start", "2024-01-01", "--end", end)
    market = load_dataset(FILE).market
    assert len(market.times) == hours and (np.diff(market.times) == np.timedelta64(1, "h")).all()
    assert (market.open[0, 0], market.high[0, 0], market.low[0, 0]) == (1, 300, 0.5)
    assert len(services.calls) == 1 + hours // 1000 + 1


def test_binances_own_clock_decides_whether_a_candle_has_closed(services):
    just_before_three = int(np.datetime64("2024-01-01T02:59:59.999", "ms").astype(int))
    services.faults.append((200, {"serverTime": just_before_three}))
    facts = fetch("binance", "BTCUSDT", "--every", "1h", "--start", "2024-01-01", *JANUARY[2:])
    assert facts["rows"] == 2


def test_binance_waits_as_told_and_stops_at_a_ban(services):
    services.faults.append((429, {"code": -1003, "msg": "Too much"}, {"Retry-After": 7}))
    assert fetch("binance", "BTCUSDT", *JANUARY)["rows"] == 9
    assert 7 <= services.waits[1] <= 7.1
    services.faults.append((418, {"code": -1003, "msg": "Banned"}, {"Retry-After": 600}))
    assert "600 seconds" in refused("binance", "BTCUSDT", "--force")
    assert "BTC (no such pair" in refused("binance", "BTC", "--force")
    assert len(services.calls) == 6


def test_ecb_rates_skip_blank_days():
    facts = fetch("ecb", "EURUSD", "jpy", *JANUARY)
    assert (facts["first"], facts["last"]) == ("2024-01-02", "2024-01-09")
    assert load_dataset(FILE).market.close[-1].tolist() == [price_on(date(2024, 1, 9))] * 2
    assert "XXX (no reference rate" in refused("ecb", "XXX", "--force")


def test_fred_keeps_each_version_once_with_the_day_it_came_out(monkeypatch):
    monkeypatch.setattr("arena.datasets.collect.fred.PAGE", 2)
    fetch("fred", "UNRATE", "LATE", "--end", "2025-12-31")
    known = load_known([FILE], [])
    assert [(f"{from_micros(r.known):%F %H}", r.value) for r in known.macro] == [
        ("2015-02-06 23", 5.7),
        ("2015-03-06 23", 5.5),
        ("2021-01-08 23", 5.6),
        ("2022-01-04 23", -0.5),
    ]
    assert known.macro_before(np.datetime64("2015-03-06")) == {"UNRATE": 5.7}
    assert "holds macro, not prices" in refusal("data", "inspect", FILE)
    assert "NOSUCH (no such series" in refused("fred", "NOSUCH", "--force")


def test_fred_series_as_prices_are_untradable():
    fetch("fred", "LATE", "--as", "prices")
    loaded = load_dataset(FILE)
    assert loaded.market.close.tolist() == [[-0.5]] and not loaded.tradable


def test_a_key_reaches_no_file_log_or_message(services, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    shown = str(fetch("fred", "LATE"))
    services.faults.append((404, f"Nothing at /fred?key={FRED_KEY}"))
    shown += refused("fred", "LATE", "--force")
    assert "api_key=[hidden]" in caplog.text and "key=[hidden]" in shown
    assert FRED_KEY not in shown + caplog.text + str(pq.read_schema(FILE).metadata)
    monkeypatch.setenv("FRED_API_KEY", "wrong")
    assert "check FRED_API_KEY" in refused("fred", "LATE", "--force")


@pytest.mark.parametrize(
    ("collector", "name", "variable"),
    [
        ("fred", "DFF", "FRED_API_KEY"),
        ("edgar", "AAPL", "EDGAR_USER_AGENT"),
        ("kaggle", "owner/set", "KAGGLE_API_TOKEN"),
    ],
)
def test_a_missing_key_is_named(monkeypatch, collector, name, variable):
    monkeypatch.delenv(variable)
    assert variable in refused(collector, name)


def test_edgar_pages_through_history_at_a_fair_pace(services):
    fetch("edgar", "AAPL")
    documents = load_known([], [FILE]).documents
    dated = [(d.kind, f"{from_micros(d.known):%F}") for d in documents]
    assert dated == [("10-K", "2016-10-26"), ("10-Q", "2024-05-03")]
    text = documents[0].text
    assert text.startswith("Opening of the report filler") and text.endswith("filler R&D closing")
    assert len(text) == 9001 and len(services.calls) == 5
    assert max(services.waits) > 0.1
    assert "ZZZZ (no company" in refused("edgar", "ZZZZ", "--force")


def test_kaggle_files_are_read_and_the_token_stays_with_kaggle(services):
    fetch("kaggle", "owner/set/prices.csv")
    assert load_dataset(FILE).market.close.tolist() == [[1.5], [1.75]]
    assert ["Authorization" in call.headers for call in services.calls] == [True, False]
    fetch("kaggle", "owner/set/in/news.csv", "--as", "documents", "--force")
    (news,) = load_known([], [FILE]).documents
    assert (from_micros(news.known).hour, news.symbol) == (14, "AAA")
    assert "prices.csv, in/news.csv" in refused("kaggle", "owner/set", "--force")
    assert "no such dataset or file" in refused("kaggle", "owner/set/other.csv", "--force")


@pytest.mark.parametrize(
    "fault",
    [(500, "down"), (200, "KEY,TIME", {"Content-Length": 999}), (200, "<html>\n<p>Sign in</p>")],
)
def test_a_failed_download_leaves_the_old_dataset_whole(services, fault):
    fetch("ecb", "USD", *JANUARY)
    before = FILE.read_bytes()
    services.faults += [None, fault, fault, fault]
    assert "try again later" in refused("ecb", "USD", "JPY", "--force", *JANUARY)
    assert FILE.read_bytes() == before and list(Path().iterdir()) == [FILE]


def test_a_file_is_fetched_once_and_never_replaced_unasked(services):
    first = fetch("ecb", "USD", *JANUARY)
    assert fetch("ecb", "USD", *JANUARY) == first | {"downloaded": False}
    assert "--force" in refused("ecb", "JPY", *JANUARY) and len(services.calls) == 1


def test_a_changed_file_fails_its_checksum():
    fetch("ecb", "USD", *JANUARY)
    pq.write_table(pq.read_table(FILE).slice(1), FILE)
    assert "fails its checksum" in refusal("data", "inspect", FILE)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["yaho"], "did you mean 'yahoo'"),
        (["binance"], "such as BTCUSDT"),
        (["ecb", "../x"], "is no name"),
        (["kaggle", "owner/set/../x"], "is no name"),
        (["yahoo", "--every", "1h"], "not 1h"),
        (["edgar", "--as", "prices"], "not prices"),
        (["ecb", "--start", "2024-02-01", "--end", "2024-01-01"], "must be before"),
        (["ecb", "--start", "soon"], "not a time"),
    ],
)
def test_a_bad_request_is_refused_before_any_call(services, arguments, words):
    assert words in refused(*arguments) and not services.calls


def test_todays_bar_is_left_out():
    request = Request("binance", ("BTCUSDT",), datetime(2024, 1, 1, tzinfo=UTC))
    assert collect(request, datetime(2024, 1, 3, 12, tzinfo=UTC))[0].num_rows == 2


@pytest.mark.parametrize(
    ("source", "symbol"), [("fetch:ecb", "EURUSD"), ("fetch:binance", "BTCUSDT")]
)
def test_a_collector_feeds_a_forward_window(tmp_path, toy_track, clock, arena_home, source, symbol):
    plan = {"source": source, "symbols": [symbol], "bars": 5, "weekdays": True}
    host = new_league(tmp_path / "league", track="toy", forward=plan)
    open_window(host, deadline=clock.after(hours=1))
    enter(host, "ada")
    clock.wait(days=20)
    assert advance(host) == ["w1"]
    revealed = host.state.windows["w1"].final.data.event
    assert revealed.source.origin == "fetched" and revealed.data.blob is None
    (kept,) = (arena_home / "fetched").iterdir()
    times = iso(load_dataset(kept).market.times)
    assert len(times) > 252 and times[-1] == "2030-01-11"
    assert arena_json("verify", host.folder, "--data", kept)["replayed"] > 0
    assert verify_league(host.folder).replayed == 0


def test_a_collector_feeds_a_season(tmp_path, clock, arena_home):
    season = Season(tmp_path, clock, {}, {"source": "fetch:binance", "symbols": ["BTCUSDT"]})
    for time, signed in (("07T01:00", 0), ("08T00:05", 0), ("08T00:20", 1), ("10T01:00", 3)):
        clock.now = utc(f"2030-01-{time}")
        season.league.advance()
        assert season.status["season"]["signed"] == signed
    (kept,) = (arena_home / "fetched").iterdir()
    assert season.verify().boards == 0 and season.verify(data=[kept]).boards == 3


@pytest.mark.parametrize("track", ["toy", "bars"])
def test_a_verifiers_own_download_may_be_longer_or_rescaled(
    tmp_path, toy_track, clock, arena_home, track
):
    plan = {"source": "fetch:ecb", "symbols": ["EURUSD"], "bars": 5, "weekdays": True}
    host = new_league(tmp_path / "league", track=track, forward=plan)
    open_window(host, deadline=clock.after(hours=1))
    enter(host, "ada", *(["builtin:buy-and-hold"] if track == "bars" else []))
    clock.wait(days=20)
    advance(host)
    request = Request("ecb", ("EURUSD", "EURJPY"), datetime(2027, 1, 1, tzinfo=UTC))
    table, provenance = collect(request, datetime(2030, 3, 1, tzinfo=UTC))

    def verify(factors, *others, **options):
        closes = pa.array(table["close"].to_numpy() * factors)
        frozen.write(FILE, table.set_column(2, "close", closes), provenance)
        return arena_json("verify", host.folder, "--data", FILE, *others, **options)

    assert verify(1)["replayed"] > 0
    assert "Ask the host for the file" in verify(0.98, exit_code=1)["error"]
    hosts = "--data", *(arena_home / "fetched").iterdir()
    assert verify(0.98, *hosts)["replayed"] > 0
    one_day = table["time"].to_numpy() == np.datetime64("2030-01-09")
    assert "2030-01-09" in verify(0.98 + 0.01 * one_day, *hosts, exit_code=1)["error"]


def test_the_universe_has_six_classes():
    assert list(Counter(universe().values()).values()) == [126, 15, 16, 10, 12, 4]
    assert arena("data", "universe").stdout.startswith("symbol,class\nSPY,equities\n")


def test_the_manual_runs(tmp_path, monkeypatch):
    assert "Overall" in "".join(run_page(ROOT / "docs/data.md", tmp_path, monkeypatch, "Fetching"))
