"""A season's entries, its host's accidents, and what a dishonest host could try."""

import json
import shutil
from datetime import timedelta

import pytest

import arena
from arena.core.tables import split, stacked
from arena.league.host.host import Host
from arena.league.protocol import claims
from tests.leagues import Forgery, code
from tests.model_server import ModelServer
from tests.seasons import QUICK, Season, day, utc, wave
from tests.support import arena as command
from tests.support import arena_json, need

WEEKDAYS = {"calendar": "XNYS", "last": "2030-01-10"}
COUNTER = code("n = 0\ndef decide(obs):\n    global n\n    n += 1\n    return {'A': n / 10}")


def weights(season, name):
    query = f"SELECT weight FROM decisions WHERE name = '{name}' AND symbol = 'A' ORDER BY time"
    return season.league.sql(query)["weight"].to_pylist()


def swap_first_decision(forgery, name):
    old = forgery.payload("trajectory_recorded", name=name)["trajectory"]
    decided = split(forgery.table(old))
    better = forgery.artifact(stacked(decided | {name: decided["buy-and-hold@house"]}))
    for _, kind, payload in forgery.events:
        if kind == "trajectory_recorded" and payload["trajectory"] == old:
            payload["trajectory"] = better


def forged(forgery, monkeypatch, **options):
    report = arena.League(forgery.sign(monkeypatch)).verify(**options)
    assert not report.ok
    return report.error


def test_a_season_earns_what_one_long_window_does(tmp_path, clock):
    """The house's agents plan from all bars so far, so they show any slip between days."""
    costs = {"fee_bps": 5, "slippage_bps": 0, "delay_bars": 1}
    season = Season(tmp_path, clock, wave(), costs=costs, seeds=2, warmup=18)
    season.league.commit("builtin:momentum", "momentum")
    season.play("2030-01-12")
    rules = QUICK | {"costs": costs, "seeds": 2, "warmup": 18, "start": "2030-01-07"}
    window = arena.League.init(tmp_path / "window", rules)
    window.open(season.file)
    window.commit("builtin:momentum", "momentum")
    window.advance()
    query = "SELECT * FROM returns WHERE name NOT LIKE 'luck%' ORDER BY name, seed, time"
    assert season.league.sql(query).to_pylist() == window.sql(query).to_pylist()


def test_code_is_run_late_on_what_it_was_at_each_cutoff(tmp_path, clock, monkeypatch):
    need("bwrap")
    season = Season(tmp_path, clock, wave(), {"last": "2030-01-10"}, open_code=True)
    season.league.commit(COUNTER, "ada")
    clock.now = utc("2030-01-08T12:00")  # The host is down, and this comes after two cutoffs.
    season.league.commit(code("def decide(obs):\n    return {'A': len(obs.closes) / 100}"), "ada")
    season.league.commit("builtin:momentum", "buy-and-hold")
    season.play("2030-01-10")
    assert weights(season, "ada") == [0.1, 0.2, 0.12, 0.13]
    assert season.returns("buy-and-hold")[:2] == [0, 0]
    assert all(season.returns("buy-and-hold@house")[1:])
    assert [row.name for row in season.league.board(version=1).rows].count("buy-and-hold") == 1
    assert season.league.status()["trials"] == 3
    assert season.verify(rerun=True).rerun == 4 * 14 + 2

    forgery = Forgery(season.folder, tmp_path / "forged")
    swap_first_decision(forgery, "ada")
    assert "the record of ada is forged" in forged(forgery, monkeypatch, rerun=True)


def test_a_host_with_no_pandas_refuses_an_entry_that_needs_it(tmp_path, clock, monkeypatch):
    need("bwrap")
    season = Season(tmp_path, clock, wave())
    monkeypatch.setattr("arena.agents.packages.find_spec", lambda name: None)
    for source in ("import pandas as pd\ndef decide(obs): ...", "def decide(obs): obs.frame()"):
        with pytest.raises(ValueError, match="the host has no pandas"):
            season.league.commit(code(source), "ada")
    season.league.commit(code("def decide(obs): ...  # and not obs.frame()"), "ada")


def test_a_league_stays_put_when_the_working_folder_moves(tmp_path, clock, monkeypatch):
    Season(tmp_path, clock, wave())
    monkeypatch.chdir(tmp_path)
    league = arena.League("league")
    monkeypatch.chdir("prices")
    league.commit("live:", "ada")
    assert league.verify().ok
    for wrong in (lambda: league.commit(None, "bob"), lambda: arena.run(None)):
        with pytest.raises(ValueError, match="None is no entry"):
            wrong()


def test_a_blocked_decision_costs_the_certificate_and_not_the_place(tmp_path, clock):
    season = Season(tmp_path, clock, wave(), {"last": "2030-01-09"})
    greedy = "def decide(obs):\n    return {'A': 9 if len(obs.closes) == 11 else 1}"
    season.league.commit(code(greedy), "greedy")
    season.play("2030-01-09", trust=["greedy"])
    row = season.row("greedy")
    assert (row.place, row.faults, row.misses, row.trusted) == (1, ["leverage"], 0, True)
    assert any("able to look each bar up: greedy" in line for line in season.league.board().caveats)


def test_who_may_join_and_when(tmp_path, clock):
    season = Season(tmp_path, clock, wave(), {"join_by": "2030-01-08"})
    season.league.commit("live:", "ada")
    with pytest.raises(ValueError, match="leave out --digest-only"):
        season.league.commit(COUNTER, "shy", digest_only=True)
    with pytest.raises(ValueError, match="open already"):
        season.league.open()
    clock.now = utc("2030-01-09T00:00")
    with pytest.raises(ValueError, match="the last day to join window w1 was 2030-01-08"):
        season.league.commit("live:", "bob")
    season.league.commit("builtin:momentum", "ada")
    clock.now = utc("2030-01-12T00:00")
    with pytest.raises(ValueError, match="too late"):
        season.league.commit("live:", "ada")


def test_a_model_is_asked_once_before_each_cutoff_or_holds(tmp_path, clock, monkeypatch):
    def script(request):
        return json.dumps({"weights": {"A": len(server.requests) / 10}, "rationale": "a secret"})

    monkeypatch.setenv("NO_KEY", "unused")
    with ModelServer(script) as server:
        llm = {"gateways": {"own": {"base_url": server.url, "api_key_env": "NO_KEY"}}}
        season = Season(tmp_path, clock, wave(weekdays=True), WEEKDAYS, llm=llm)
        season.league.commit("llm:own/model", "model")
        season.play("2030-01-04")
        season.league.advance()
        assert len(server.requests) == len(season.league.log(type="decision_sealed")) == 1
        assert not season.league.log(type="trajectory_recorded")
        season.play("2030-01-07", hours=24 + 15)  # after Tuesday's open
        season.play("2030-01-09")
        season.play("2030-01-10")
    assert weights(season, "model") == [0.1, 0.2]
    assert len(server.requests) == 2 and season.row("model").misses == 2
    assert "no fault of the entry: model" in season.status["notes"][0]
    season.verify()

    forgery = Forgery(season.folder, tmp_path / "forged")
    swap_first_decision(forgery, "model")
    assert "model's decision is not the one in event" in forged(forgery, monkeypatch)


def test_committing_a_model_again_does_not_renew_its_spending_cap(tmp_path, clock, monkeypatch):
    monkeypatch.setenv("NO_KEY", "unused")
    with ModelServer(lambda request: '{"weights": {"A": 1}}') as server:
        llm = {
            "gateways": {"own": {"base_url": server.url, "api_key_env": "NO_KEY"}},
            "prices": {"own/model": {"input": 1e6, "output": 1e6}},
            "max_cost": 1.0,
        }
        season = Season(tmp_path, clock, wave(weekdays=True), WEEKDAYS, llm=llm)
        for _ in range(2):
            season.league.commit("llm:own/model", "model")
            season.play("2030-01-04")
    assert len(server.requests) == 1


@pytest.fixture
def played(tmp_path, clock):
    season = Season(tmp_path, clock, wave(), {"last": "2030-01-08"})
    season.league.commit("live:", "ada")
    season.league.post("ada", {"A": 1})
    season.play("2030-01-06")
    season.league.commit("live:", "bob")
    season.league.post("bob", {"B": 1})
    season.play("2030-01-08")
    return season


def drop_an_opening(forgery):
    del forgery.events[forgery.seq("decision_opened", name="ada")]


def sign_a_bar_early(forgery):
    for event in forgery.events[forgery.seq("decision_posted", name="bob") :]:
        event[0] = min(event[0], int(utc("2030-01-08T12:00").timestamp() * 10**6))


def skip_a_bar(forgery):
    forgery.payload("data_revealed")["bar"] = "2030-01-08T00:00:00Z"


def end_early(forgery):
    forgery.payload("data_revealed")["interim"] = False


def move_a_cutoff(forgery):
    forgery.payload("window_opened")["sessions"][1][0] = "2030-01-11T00:00:00Z"


def hide_a_halt(forgery):
    revealed = forgery.payload("data_revealed")
    revealed["data"] = forgery.artifact(forgery.table(revealed["data"]).slice(1))


def bar_posts_for_a_symbol(forgery):
    forgery.payload("data_revealed")["delisted"] = ["C"]


def claim_a_crash(forgery):
    forgery.payload("trajectory_recorded", name="ada").update(trajectory=None, failure="late")


def raise_a_score(forgery):
    forgery.payload("score_recorded", name="ada")["row"]["misses"] = 1


def amend_a_signed_bar(forgery):
    at = forgery.seq("board_published") + 1
    closed = {"window": "w1", "change": "closed", "date": "2030-01-07", "reason": "It lost"}
    forgery.events.insert(at, [forgery.events[at][0], "window_amended", closed])


def test_a_host_cannot_bend_a_season(played, tmp_path, monkeypatch):
    findings = {
        drop_an_opening: "the host opens what ada posted",
        sign_a_bar_early: "is not over until 2030-01-09",
        skip_a_bar: "signed in order",
        end_early: "last board is final, and no other",
        move_a_cutoff: "are not its own",
        hide_a_halt: "does not name as halted",
        bar_posts_for_a_symbol: "does not name as delisted",
        claim_a_crash: "only a model can be late",
        raise_a_score: "row.misses is signed as 1",
        amend_a_signed_bar: "are signed: only `arena correct`",
    }
    for cheat, finding in findings.items():
        cheat(forgery := Forgery(played.folder, tmp_path / cheat.__name__))
        assert finding in forged(forgery, monkeypatch)


def test_witnesses_must_see_each_late_entry_and_post_by_its_cutoff(played):
    window = played.window
    first = claims.entries_claim(window)
    assert (first.last.event.name, first.cutoff) == ("ada", utc("2030-01-07"))
    later = [
        (c.last.event.type, c.last.event.name, c.cutoff.day) for c in claims.decision_claims(window)
    ]
    assert later == [("decision_posted", "ada", 7), ("decision_posted", "bob", 8)]
    assert not any(window.decisions.values()) and len(window.signed) == 2


def test_a_verifier_resumes_in_mid_season_and_a_host_needs_no_cache(tmp_path, clock, arena_home):
    season = Season(tmp_path, clock, wave(), {"last": "2030-01-09"})
    season.league.commit("builtin:random", "ada")
    season.play("2030-01-07")
    (earlier := tmp_path / "earlier.json").write_text(
        command("verify", season.folder, "--json").stdout
    )
    for last in ("2030-01-08", "2030-01-09"):
        season.league = arena.League(season.folder)
        season.play(last)
        shutil.rmtree(arena_home / "cache", ignore_errors=True)
    assert season.verify(resume=earlier).boards == 2


def test_a_post_that_the_vault_lost_is_given_up_in_public(tmp_path, clock):
    season = Season(tmp_path, clock, wave())
    season.league.commit("live:", "ada")
    digest = json.loads(season.league.post("ada", {"A": 1}).receipt.event.payload)["digest"]
    Host(season.folder).vault.drop([f"decision/{digest}"])
    with pytest.raises(ValueError, match="--give-up ada"):
        season.play("2030-01-07")
    season.play("2030-01-07", give_up=["ada"])
    assert "In window w1 the host gave up running ada." in season.league.board().caveats
    season.verify()


def test_an_older_copy_of_the_folder_is_refused(tmp_path, clock):
    season = Season(tmp_path, clock, wave())
    shutil.copytree(season.folder, tmp_path / "older")
    season.league.commit("live:", "ada")
    older = arena.League(tmp_path / "older")
    for act in (older.advance, lambda: older.commit("live:", "bob")):
        with pytest.raises(ValueError, match="is an older copy of its league: it lacks event 2"):
            act()
    shutil.move(season.folder, tmp_path / "moved")
    arena.League(tmp_path / "moved").commit("live:", "bob")


def test_a_clock_that_ran_back_admits_no_late_decision(tmp_path, clock):
    season = Season(tmp_path, clock, wave(weekdays=True), WEEKDAYS)
    season.league.commit("live:", "ada")
    season.play("2030-01-04")
    clock.now, size = utc("2030-01-07T14:30:10"), season.league.status()["events"]
    season.league.advance()
    assert season.league.status()["events"] == size  # so the ledger alone would not know
    for back, bar, refusal in ((20, 7, "too late"), (3600, 8, "has been at 2030-01-07 14:30:10")):
        clock.now = utc("2030-01-07T14:30:10") - timedelta(seconds=back)
        with pytest.raises(ValueError, match=refusal):
            arena.League(season.folder).post("ada", {"A": 1}, bar=f"2030-01-0{bar}")


@pytest.mark.parametrize(("running", "allowed", "refused"), [(True, 38, 41), (False, 366, 367)])
def test_a_clock_that_jumped_ahead_signs_nothing_until_confirmed(
    tmp_path, clock, running, allowed, refused
):
    leagues = [Season(tmp_path / name, clock, wave()).league for name in "ab"]
    for league in () if running else leagues:
        league.cancel("w1", "Not running")
    start, size = clock.now, leagues[1].status()["events"]
    clock.now = start + timedelta(allowed)
    leagues[0].advance(close_only=True)
    clock.now = start + timedelta(refused)
    with pytest.raises(ValueError, match=f"--confirm-date {clock.now:%Y-%m-%d}"):
        leagues[1].advance(close_only=True)
    with pytest.raises(ValueError, match="not 2030-01-04: set it first"):
        leagues[1].advance(confirm_date=start)
    assert leagues[1].status()["events"] == size
    leagues[1].advance(close_only=True, confirm_date=clock.now.date())


def test_status_says_what_is_next_and_who_must_act(tmp_path, clock):
    season = Season(tmp_path, clock, wave(weekdays=True), WEEKDAYS)

    def at(time):
        clock.now = utc(time)
        return season.status["waiting_for"], season.status["next"]["who"], season.status["stuck"]

    cutoff = "entries and posts for 2030-01-07, until 2030-01-07 14:30:00 UTC"
    assert at("2030-01-04T13:00") == (cutoff, "entrants", None)
    assert at("2030-01-04T22:00") == ("the prices up to 2030-01-04", "host", None)
    season.play("2030-01-04")
    assert at("2030-01-07T15:00")[:2] == (
        "the bar 2030-01-07 to close, at 2030-01-07 21:00:00 UTC",
        "host",
    )
    assert at("2030-01-08T02:00")[2].endswith(
        "closed at 2030-01-07 21:00:00 UTC, and is not signed."
    )
    assert arena_json("status", season.folder)["stuck"] is True
    assert (
        f"Next: arena advance {season.folder} (the host)" in command("status", season.folder).output
    )


@pytest.mark.parametrize(
    ("rules", "refusal"),
    [
        ({"season": {"calendar": "XNYSE"}}, "did you mean 'XNYS'|'NYSE'"),
        ({"season": {"first": "2030-01-05", "last": "2030-01-06"}}, "XNYS has no bar"),
        ({"season": {"every": "2d"}}, "`every` is 1d, 1w or a part of a day"),
        ({"season": {"source": "https://example.org/p.csv?a=1&apiKey=abc"}}, "holds a key"),
        ({"season": {"source": "https://ada:abc@example.org/p.csv"}}, "holds a key"),
        ({"mask": True}, "leave out `mask`"),
        ({"reveal": "retire"}, "leave out `reveal`"),
        ({"forward": {"bars": 3}}, "takes the place of"),
    ],
)
def test_rules_that_no_season_could_follow_are_refused_at_once(tmp_path, rules, refusal):
    plan = {"calendar": "XNYS", "first": "2030-01-07", "last": "2030-02-01", "symbols": ["A"]}
    with pytest.raises(ValueError, match=refusal):
        arena.League.init(tmp_path / "league", rules | {"season": plan | rules.get("season", {})})
    assert not (tmp_path / "league").exists()


def test_a_rehearsal_shows_each_stall_and_is_marked(tmp_path, clock, monkeypatch):
    prices = wave("2019-12-01", "2020-01-20")
    del prices[day("2020-01-17")]
    for each in (day("2020-01-19"), day("2020-01-20")):
        prices[each]["B"] /= 2
    season = Season(tmp_path, clock, prices)
    season.deliver(day("2020-01-20"), days=99)
    monkeypatch.chdir(tmp_path)
    plan = 'calendar = "24/7"\nfirst = 2030-01-07\nlast = 2030-01-11\nsymbols = ["A", "B"]'
    (tmp_path / "rules.toml").write_text(f"seeds = 1\nresamples = 100\n[season]\n{plan}")
    arena.League.rehearse(
        {"season": {**season.window.season.model_dump(), "last": "2030-01-07"}}, season.file
    )
    shown = arena_json("rehearse", "rules.toml", "--data", season.file, "builtin:momentum")
    assert [stall["remedies"][0] for stall in shown["stalls"]] == [
        "--closed 2020-01-17",
        "--split B 2 2020-01-19",
    ]
    assert shown["rehearsal"] and shown["board"]["evidence"] == "backtest"
    assert not shown["board"]["interim"] and shown["windows"][0]["season"]["signed"] == 4
    assert "A rehearsal on past prices" in (tmp_path / shown["site"]).read_text()
    assert any("is a rehearsal" in line for line in arena.League("rehearsal").verify().unchecked)
    with pytest.raises(ValueError, match="already holds a league"):
        arena.League.rehearse("rules.toml", season.file, folder=season.folder)
