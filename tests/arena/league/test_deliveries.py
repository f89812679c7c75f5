"""Prices as vendors deliver them, and the amendments that settle what cannot be signed."""

import json
import os
import time
from dataclasses import replace
from datetime import timedelta
from http.server import BaseHTTPRequestHandler

import numpy as np
import pytest

import arena
from arena.core.dataset import Dataset
from arena.datasets.loading import load_dataset
from arena.league.host import exchanges, intake
from arena.league.host.advance import Orders
from arena.league.host.host import Host
from arena.league.protocol.rules import SeasonPlan
from arena.league.readers.reader import LeagueReader
from arena.server.alerts import Alerts
from arena.server.app import create_app
from arena.server.scheduler import SHORTEST_BACKOFF, advancer
from tests.arena.server.served import in_a_thread
from tests.attestors import listening
from tests.seasons import QUICK, Season, day, utc, wave
from tests.support import arena as command
from tests.support import arena_json, refusal

MONDAY, TUESDAY, WEDNESDAY, THURSDAY = (day(f"2030-01-{n:02}") for n in (7, 8, 9, 10))
TRUE = wave()


@pytest.fixture
def season(tmp_path, clock):
    """Its entry has held A since Monday's close, and Monday is signed."""
    season = Season(tmp_path, clock, wave(), {"last": "2030-01-09"})
    season.league.commit("live:", "ada")
    season.league.post("ada", {"A": 1})
    season.play(MONDAY)
    return season


def gain(first, last, symbol="A"):
    return pytest.approx(TRUE[last][symbol] / TRUE[first][symbol] - 1)


def scale(prices, factor, days, symbols="A"):
    for each in filter(days, prices):
        prices[each] |= {symbol: prices[each][symbol] * factor for symbol in symbols}


def remedies(season):
    return [
        each.partition("LEAGUE ")[2].removesuffix(" --reason TEXT")
        for each in season.status["next"]["commands"]
    ]


def test_a_rescaled_history_and_a_file_of_one_day_change_nothing(season):
    scale(season.prices, 0.5, lambda each: True)
    season.play(TUESDAY)
    season.play(WEDNESDAY, days=1)
    assert season.returns("ada")[1:] == [gain(MONDAY, TUESDAY), gain(TUESDAY, WEDNESDAY)]
    assert not season.status["notes"]
    season.deliver(WEDNESDAY)
    assert season.verify(data=[season.file]).compared_prices == 39


def save(season, name, text, when):
    (path := season.file.with_name(name)).write_text(text)
    os.utime(path, (utc(when).timestamp(),) * 2)


def test_a_file_for_each_day_serves_after_downtime(season):
    for each, saved in ((TUESDAY, "2030-01-10T02:00"), (WEDNESDAY, "2030-01-10T01:00")):
        rows = "".join(f"{each},{symbol},{close}\n" for symbol, close in TRUE[each].items())
        save(season, f"{each}.csv", f"date,symbol,close\n{rows}", saved)
    save(season, "README.txt", "Prices go here.", "2030-01-10T01:30")
    save(season, "next.csv.crdownload", "date,symbol,close\n2030-01-01,A,1", "2030-01-10T03:00")
    season.clock.now = utc("2030-01-10T05:00")
    assert season.league.advance() == ["w1"]
    assert season.returns("ada")[1:] == [gain(MONDAY, TUESDAY), gain(TUESDAY, WEDNESDAY)]


def test_yahoos_file_for_each_symbol_serves_unless_saved_while_trading(season):
    def download(symbol, saved):  # A dividend has scaled its history.
        rows = "".join(
            f"{each},{close},{close},{close},{close},{close * 0.97},{int(close * 1e6)}\n"
            for each in list(TRUE)[15:20]
            for close in [TRUE[each][symbol]]
        )
        save(season, f"{symbol}.csv", f"Date,Open,High,Low,Close,Adj Close,Volume\n{rows}", saved)

    for symbol, saved in zip("ABC", ("08T23:00", "09T00:30", "09T00:31"), strict=True):
        download(symbol, f"2030-01-{saved}")
    season.clock.now = utc("2030-01-09T01:00")
    assert season.league.advance() == []
    download("A", "2030-01-09T00:40")
    assert season.league.advance() == ["w1"]
    assert season.returns("ada")[1] == gain(MONDAY, TUESDAY) and not season.status["notes"]


def test_a_file_that_starts_too_late_is_not_taken_for_a_holiday(season):
    season.league.cancel("w1", "Too short")
    plan = season.window.season.model_dump() | {"first": "2030-01-10", "last": "2030-01-20"}
    season.league.open(rules=QUICK | {"season": plan})
    season.play("2030-01-09")
    season.play("2030-01-16", days=3)
    stuck = season.league.status()["windows"][1]
    assert stuck["stuck"] == "The data starts on 2030-01-14, and must reach back past 2030-01-10."
    assert stuck["next"]["commands"] == ["arena advance LEAGUE"]


def test_a_few_days_are_not_signed_as_the_history_unasked(tmp_path, clock):
    season = Season(tmp_path, clock, wave(), warmup=60)
    assert season.play(MONDAY, days=5) == []
    assert "shown 60 bars up to 2030-01-06" in season.status["stuck"]
    assert remedies(season)[0] == "--accept all 2030-01-06"
    season.league.amend("There is no more", accept=("all", "2030-01-06"))
    assert season.league.advance() == ["w1"]


@pytest.mark.parametrize(("days", "faults"), [(2, []), (1, ["short_without_dividends"])])
def test_adjusted_closes_of_one_day_alone_show_no_dividend(tmp_path, clock, days, faults):
    season = Season(tmp_path, clock, wave(), adjusted=False)
    season.league.commit("live:", "ada")
    season.league.post("ada", {"A": -0.5})
    for until, count in ((MONDAY, 30), (TUESDAY, days)):
        season.clock.now = utc(f"{until}T00:00") + timedelta(hours=29)
        season.deliver(until, count)
        season.file.write_text(season.file.read_text().replace("close", "Adj Close"))
        season.league.advance()
    assert season.row("ada").faults == faults


def test_a_changed_return_is_reported_and_only_correct_changes_it(season, tmp_path):
    season.play(TUESDAY)
    scale(season.prices, 1.01, lambda each: each >= TUESDAY)
    season.deliver(TUESDAY)
    report = season.league.verify(data=[season.file])
    assert "the return of A on 2030-01-08 is not that in prices.csv" in report.error
    for _ in range(2):
        season.league.advance(season.file)
    assert len(season.league.log(type="revision_noticed")) == 1
    assert "changed past returns: A on 2030-01-08" in season.status["notes"][0]
    assert season.returns("ada")[1] == gain(MONDAY, TUESDAY)

    season.league.correct("w1", season.file, "The close was provisional")
    with pytest.raises(ValueError, match="nothing to correct"):
        season.league.correct("w1", season.file, "Again")
    assert season.league.board().interim and not season.status["notes"]
    season.play(WEDNESDAY, days=1)
    right = 1.01 * TRUE[TUESDAY]["A"] / TRUE[MONDAY]["A"] - 1
    assert season.returns("ada") == [0, pytest.approx(right), gain(TUESDAY, WEDNESDAY)]
    assert any("corrected: The close was" in line for line in season.league.board().caveats)
    assert season.verify().boards == 4


@pytest.mark.parametrize(
    ("factor", "ratio", "typed"), [(2 / 3, "1.5", "3:2"), (100, "0.01", "1:100")]
)
def test_a_split_or_a_wrong_unit_waits_for_an_amendment(season, factor, ratio, typed):
    scale(season.prices, factor, lambda each: each >= TUESDAY)
    assert season.play(TUESDAY) == season.league.advance() == []
    assert len(season.league.stalls()) == 1
    assert remedies(season)[:2] == [f"--split A {ratio} 2030-01-08", "--accept A 2030-01-08"]
    command("amend", season.folder, "--split", "A", typed, "2030-01-08", "--reason", "<b>So</b>")
    assert season.status["amendments"][0]["text"].endswith("logged after the bar's cutoff.")
    season.league.advance()
    scale(season.prices, factor, lambda each: each < TUESDAY)  # The vendor catches up.
    season.play(WEDNESDAY)
    assert season.returns("ada")[1:] == [gain(MONDAY, TUESDAY), gain(TUESDAY, WEDNESDAY)]
    assert not season.status["notes"]


def test_a_real_crash_is_accepted_and_the_site_says_why_it_waited(season):
    season.league.commit("live:", "newcomer")  # too late for Tuesday's board
    scale(season.prices, 0.5, lambda each: each >= TUESDAY)
    season.play(TUESDAY)
    front = (season.league.publish() / "index.html").read_text()
    assert "is stuck" in front and "arena amend LEAGUE --accept A 2030-01-08" in front
    season.league.amend("<b>Fraud</b>", accept=("A", TUESDAY))
    season.league.advance()
    assert season.returns("ada")[1] < -0.45
    site = season.league.publish()
    page = (site / "window-w1.html").read_text()
    assert "&lt;b&gt;Fraud" in page and "2 of 3 are signed" in page and "is stuck" not in page
    assert ">never revealed" not in page and any(site.glob("*newcomer*"))


def test_a_repeated_row_is_not_signed(season):
    season.prices[TUESDAY] = season.prices[MONDAY]
    season.play(TUESDAY)
    assert "repeats the bar before, for A, B, C" in season.status["stuck"]
    assert remedies(season)[:2] == ["--closed 2030-01-08", "--accept all 2030-01-08"]
    season.league.amend("A holiday", closed=TUESDAY)
    season.play(WEDNESDAY)
    assert season.returns("ada") == [0, gain(MONDAY, WEDNESDAY)]
    season.prices = TRUE
    season.deliver(WEDNESDAY)
    assert "shows trading on 2030-01-08" in season.league.verify(data=[season.file]).error


def test_bars_of_another_frequency_are_not_signed(season):
    season.prices = {each: bar for each, bar in wave("2029-11-01").items() if each.weekday() == 1}
    season.play(TUESDAY)
    assert season.status["stuck"] == "The data's bars are 7 days apart, and the rules say 1d."


def test_a_symbol_with_no_price_is_halted_once_the_delivery_is_final(season):
    del season.prices[TUESDAY]["A"]
    assert season.play(TUESDAY, hours=25) == [] and not season.status["stuck"]
    assert season.play(TUESDAY, hours=28) == ["w1"]
    assert season.status["notes"] == ["Halted on this bar, for want of a price: A."]
    season.play(WEDNESDAY)
    assert season.returns("ada")[1:] == [0, gain(MONDAY, WEDNESDAY)]
    season.prices = TRUE
    season.deliver(WEDNESDAY)
    assert any(
        "prices of A on bars" in line for line in season.verify(data=[season.file]).unchecked
    )


def test_the_host_is_told_which_price_a_season_waits_for(season, caplog):
    del season.prices[TUESDAY]["A"]
    season.play(TUESDAY, hours=25)
    advancer(Host(season.folder), Orders(unattended=True))()
    told = (
        "window w1: The data has no price for A on 2030-01-08. "
        "The source may only be late, so wait and advance again."
    )
    assert caplog.messages == [told, told]
    season.prices = TRUE
    assert season.play(TUESDAY, hours=26) == ["w1"] and len(caplog.messages) == 2


@pytest.mark.parametrize("was_late", [True, False])
def test_a_halt_is_waited_for_again_only_if_its_price_came_after_all(season, was_late):
    del season.prices[TUESDAY]["A"], season.prices[WEDNESDAY]["A"]
    season.play(TUESDAY)
    if was_late:
        season.prices[TUESDAY] = TRUE[TUESDAY]
    assert bool(season.play(WEDNESDAY, hours=24)) != was_late


def test_a_file_that_lacks_most_symbols_halts_none_unasked(season):
    season.prices[TUESDAY] = {"C": TRUE[TUESDAY]["C"]}
    assert season.play(TUESDAY) == []
    assert remedies(season)[0] == "--accept all 2030-01-08"
    assert season.status["waiting_for"] == "better data, or else an amendment"
    season.league.amend("Both were suspended", accept=("all", TUESDAY))
    assert season.league.advance() == ["w1"]


def test_an_unfinished_bar_is_never_scored(season):
    assert season.play(TUESDAY, hours=12) == []
    season.clock.now = utc("2030-01-09T05:00")
    assert season.league.advance() == []
    assert "while the bar 2030-01-08 was still trading" in season.status["stuck"]
    assert season.play(TUESDAY) == ["w1"] and not season.status["stuck"]


def test_a_season_whose_last_day_was_closed_still_gets_its_final_board(season):
    season.play(TUESDAY)
    season.league.amend("A storm", closed=WEDNESDAY)
    assert season.league.advance() == ["w1"]
    assert not season.league.board().interim and season.row("ada").place == 1
    assert season.verify().standings == 1


def test_symbols_are_renamed_added_and_delisted(tmp_path, clock):
    prices = wave(symbols="ABCD")
    for each, bar in prices.items():
        bar["NEW"] = bar.pop("B") if each >= TUESDAY else None
        prices[each] = {s: p for s, p in bar.items() if p and (s != "A" or each < WEDNESDAY)}
    season = Season(tmp_path, clock, prices, {"last": "2030-01-10"})
    league, true = season.league, wave(symbols="ABCD")
    for name in "abd":
        league.commit("live:", name)
    league.post("a", {"A": 1})
    with pytest.raises(ValueError, match="has no D"):
        league.post("d", {"D": 1})
    season.play("2030-01-06")
    league.amend("A new ticker", rename=("B", "NEW"))
    league.amend("It was listed", add="D")
    league.post("b", {"NEW": 1})
    league.post("d", {"D": 1})
    season.play(TUESDAY)
    league.amend("Bankrupt", delist="A", price=0)
    with pytest.raises(ValueError, match="has delisted A"):
        league.post("a", {"A": 1})
    league.post("a", {"A": 0})
    season.play(THURSDAY)
    assert season.returns("a") == [0, gain(MONDAY, TUESDAY), -1, 0]
    for name in "bd":
        last = true[THURSDAY][name.upper()] / true[WEDNESDAY][name.upper()] - 1
        assert season.returns(name)[::3] == [0, pytest.approx(last)]
    assert not season.status["notes"]
    season.verify()


def test_a_verifiers_prices_expose_a_bent_open_and_small_nudges(tmp_path, clock):
    true = {each: {s: (p * 0.9991, p * 1.0001) for s, p in TRUE[each].items()} for each in TRUE}
    days = [each for each in true if each >= MONDAY]
    cheats = {
        "the return of A on 2030-01-07 is not that": lambda n, o, c: (o * 0.99, c),
        "the returns of A have drifted": lambda n, o, c: (o * 1.00019**n, c * 1.00019**n),
    }
    for (finding, cheat), last in zip(cheats.items(), (MONDAY, days[14]), strict=True):
        clock.now = utc("2030-01-03")
        bent = {each: true[each] | {"A": cheat(n, *true[each]["A"])} for n, each in enumerate(days)}
        season = Season(tmp_path / str(last), clock, true | bent, {"last": str(last)})
        season.play(last)
        season.prices = true
        season.deliver(last)
        assert finding in season.league.verify(data=[season.file]).error


def test_a_payout_needs_an_amendment_and_verify_names_each(season):
    season.league.amend("A gift", split=("B", 1.01, TUESDAY))
    season.clock.now = utc("2030-01-09T05:00")
    season.deliver(TUESDAY)
    true = season.file.rename(season.folder.with_name("true.csv"))
    market = load_dataset(true).market
    payout = np.full_like(market.close, np.nan)
    payout[-1, 0] = 0.1
    season.league.advance(Dataset(replace(market, delisting_return=payout).to_table(), "a", "file"))
    with pytest.raises(ValueError, match="has delisted A"):
        intake.check_posted(season.window, {"A": 1.0})
    assert season.status["notes"][0].endswith("holders paid out: A.")
    assert any("word in event" in s and "share of B" in s for s in season.verify().unchecked)
    assert "pays holders of A +10.0%" in season.league.verify(data=[true]).error


def test_amendments_that_cannot_hold_are_refused(season):
    for options, message in {
        "--closed 2030-01-07": "are signed: only `arena correct` changes one",
        "--closed 2030-03-01": "has no bar to come on 2030-03-01",
        "--closed soon": "'soon' is not a time",
        "--split Z 2 2030-01-08": "unknown symbol 'Z'",
        "--split A two 2030-01-08": "'two' is no ratio",
        "--split A 0 2030-01-08": "ratio",
        "--add A": "has A already",
        "--rename A B": "has B already",
        "--add D --price 3": "--price says what --delist pays",
        "--add D --delist A": "give exactly one",
    }.items():
        assert message in refusal("amend", season.folder, *options.split(), "--reason", "So")
    assert not season.status["amendments"]


def test_private_bars_are_replayed_from_the_hosts_copy(tmp_path, clock, arena_home):
    season = Season(tmp_path, clock, wave(), {"last": "2030-01-08"}, publish_data=False)
    season.play(MONDAY)
    scale(season.prices, 0.9, lambda each: True)
    season.play(TUESDAY)
    assert season.verify().boards == 0
    (copy,) = (arena_home / "fetched").glob("w1-*.parquet")
    assert season.verify(data=[copy, season.file]).boards == 2


def test_a_source_that_fails_calls_the_webhook_and_names_no_path(season):
    heard = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

    season.file.unlink()
    season.clock.now = utc("2030-01-09T05:00")
    with pytest.raises(ValueError, match="has no file yet"):
        season.league.advance()
    with listening(Hook) as url:
        alerts = Alerts(LeagueReader(season.folder), url)
        for step in (
            alerts.send_due,
            alerts.send_due,
            lambda: season.play(TUESDAY),
            alerts.send_due,
        ):
            step()
    reason = "Its source gave no usable data: the host's `arena advance` says why."
    assert [message["stuck"] for message in heard] == [reason, None]
    assert heard[1]["text"].endswith("window w1 is no longer stuck.")


def test_hours_and_weeks_follow_the_exchange(tmp_path, clock):
    def sessions(calendar, every, first, last):
        plan = SeasonPlan(calendar=calendar, every=every, first=first, last=last, symbols=["A"])
        return [
            (f"{s.open:%d %H:%M}", f"{s.close:%d %H:%M}")
            for s in exchanges.season_sessions(plan)[1]
        ]

    assert sessions("XNYS", "1h", "2029-11-23", "2029-11-23")[2:] == [
        ("23 16:30", "23 17:30"),
        ("23 17:30", "23 18:00"),  # the early close after Thanksgiving
    ]
    assert ("07 04:00", "07 04:30") not in sessions("XHKG", "30m", "2030-01-07", "2030-01-07")
    assert sessions("XNYS", "1w", "2030-01-21", "2030-01-27") == [("22 14:30", "25 21:00")]

    fridays = {each: bar for each, bar in wave("2029-11-01").items() if each.weekday() == 4}
    season = Season(
        tmp_path, clock, fridays, {"calendar": "XNYS", "every": "1w", "last": "2030-01-18"}
    )
    season.league.commit("live:", "ada")
    season.league.post("ada", {"A": 1})
    season.play("2030-01-18")
    held = fridays[day("2030-01-18")]["A"] / fridays[day("2030-01-11")]["A"] - 1
    assert season.returns("ada") == [0, pytest.approx(held)]
    season.verify(data=[season.file])


def test_a_forward_window_has_the_same_checks_and_amendments(tmp_path, clock):
    vendor = Season(tmp_path, clock, wave())
    plan = {"symbols": [*"ABC"], "bars": 4, "calendar": "24/7", "source": "folder:../prices"}
    league = arena.League.init(tmp_path / "forward", QUICK | {"forward": plan})
    league.open()
    league.commit("live:", "ada")
    clock.now = utc("2030-01-06T12:00")
    league.advance()
    league.post("ada", {"A": 0.5, "B": 0.5})
    del vendor.prices[TUESDAY], vendor.prices[THURSDAY]["B"]
    scale(vendor.prices, 0.5, lambda each: each >= WEDNESDAY)
    clock.now = utc("2030-01-20")
    vendor.deliver(THURSDAY)
    league.amend("Bought out", delist="B", price=2 * TRUE[WEDNESDAY]["B"])
    for stall, change in (
        ("no bar for", {"closed": TUESDAY}),
        ("like a split", {"split": ("A", 2, WEDNESDAY)}),
    ):
        with pytest.raises(ValueError, match=stall):
            league.advance()
        assert stall in arena_json("status", league.address)["windows"][0]["stuck"]
        league.amend("So it was", **change)
    assert league.advance() == ["w1"]
    grown = TRUE[THURSDAY]["A"] / TRUE[MONDAY]["A"] + 2 * TRUE[WEDNESDAY]["B"] / TRUE[MONDAY]["B"]
    assert league.board().rows[0].raw_return == pytest.approx(grown / 2 - 1)
    assert league.board().evidence == "forward" and league.verify(data=[vendor.file]).ok


@pytest.mark.parametrize("unnamed", ["source", "symbols", "bars"])
def test_a_forward_window_that_leaves_its_bars_open_is_only_sealed(tmp_path, clock, unnamed):
    vendor = Season(tmp_path, clock, wave())
    plan = {"source": "The vendor's closes", "symbols": [*"AB"], "bars": 4}
    del plan[unnamed]
    league = arena.League.init(tmp_path / "loose", QUICK | {"forward": plan})
    assert league.open(deadline="2030-01-06")["evidence"] == "sealed"
    clock.now = utc("2030-01-12")
    vendor.deliver(THURSDAY)
    league.advance(vendor.file)
    assert league.board().evidence == league.standings()[0].evidence == "sealed"
    assert league.verify().ok


def test_a_server_takes_posts_and_tries_a_late_source_again(season, caplog):
    with in_a_thread(create_app(season.folder)) as url:
        accepted = arena.League(url).post("ada", {"B": 1})
    assert accepted.window["next_bar"] == "2030-01-09T00:00:00+00:00"
    season.clock.now = utc("2030-01-09T00:10")
    advance_all = advancer(Host(season.folder), Orders(unattended=True))
    advance_all()
    [waiting] = caplog.messages
    assert waiting.startswith("window w1: The data was saved while the bar 2030-01-08 was still")
    season.deliver(TUESDAY)
    time.sleep(SHORTEST_BACKOFF)
    advance_all()
    assert season.status["boards"] == 2
