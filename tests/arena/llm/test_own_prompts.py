"""A model's own file, its memory, and what a league shows of it."""

import json
import threading
from datetime import timedelta
from pathlib import Path

import pytest

import arena as api
from tests.leagues import MONDAY, write_prices
from tests.model_server import ModelServer, failure, in_turn
from tests.real_model import real_model
from tests.seasons import Season, wave
from tests.support import arena, refusal

OWN = (
    'model = "local/m"\nprompt = "Secret sauce."\ntemperature = 0.5\neffort = "low"\nhistory = 2\n'
)
LLM = {"providers": ["local"], "prices": {"local/m": {"input": 100, "output": 0}}, "every": 1}


@pytest.fixture
def server(monkeypatch):
    """Each call costs a cent, and is answered with its number."""

    def script(request):
        number = len(server.requests)
        symbol = request.prompt.split("time,")[1].split(",")[0]
        said = {"rationale": f"<b>Reason {number}", "notes": f"Note {number}"}
        return json.dumps({"weights": {symbol: number / 100}, **said})

    Path("own.toml").write_text(OWN)
    with ModelServer(script) as server:
        monkeypatch.setenv("LOCAL_BASE_URL", server.url)
        yield server


def decisions(league):
    query = "SELECT symbol, weight, rationale FROM decisions WHERE name = 'm' AND seed = 0"
    return league.sql(f"{query} AND weight > 0 ORDER BY time").to_pylist()


def test_it_is_told_its_prompt_and_notes_and_only_what_is_available(server):
    write_prices(Path("prices.csv"), MONDAY, days=9)
    Path("features.csv").write_text("available_at,symbol,mood\n2030-01-08,A,7\n2030-01-11,A,8\n")
    Path("news.csv").write_text('available_at,symbol,text\n2030-01-10,B,"Fire\nat B"\n')
    api.run("own.toml", "prices.csv", features="features.csv", news="news.csv", llm={"every": 2})
    first, second, third, _ = server.requests
    assert first.body["messages"][0]["content"].endswith("Secret sauce.")
    assert (first.body["temperature"], first.body["reasoning_effort"]) == (0.5, "low")
    assert "symbol,mood\nA,\nB,\n" in first.prompt
    assert "symbol,mood\nA,7\nB,\n" in second.prompt
    assert 'notes from before: "Note 1"' in second.prompt
    assert ['B: "Fire at B"' in each.prompt for each in server.requests] == [0, 0, 1, 0]
    assert "symbol,mood\nA,8\n" in third.prompt


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max_tokens = 9000", "the rules allow 8,192"),
        ("every = 1", "at least the rules' 21"),
        ('base_url = "http://127.0.0.1:1"', "unknown key"),
        ("extra_body = {n = 9}", "unknown key"),
    ],
)
def test_it_cannot_ask_for_more_than_the_host_pays_for(server, line, message):
    Path("own.toml").write_text(OWN + line)
    assert message in refusal("run", "own.toml", "--data", "synthetic")


def test_a_setting_of_its_own_that_the_model_refuses_is_its_own_fault(server):
    server.script = in_turn(failure(400, "Unsupported value: 'temperature'"))
    arena("new", "example.toml")
    assert "no fault of the entry" in refusal("run", "example.toml", "--data", "synthetic")
    assert (
        "own failed (crashed)"
        in arena("run", "own.toml", "--data", write_prices(Path("p.csv"))).stderr
    )


@pytest.mark.parametrize("open_code", [False, True])
def test_later_boards_ask_about_no_past_bar_and_count_all_that_was_spent(server, clock, open_code):
    rules = {"llm": LLM, "seeds": 2, "mask": True, "open_code": open_code, "resamples": 100}
    league = api.League.init("league", rules | {"forward": {"bars": 5, "interim": "1d"}})
    league.open(deadline=clock.after(hours=1))
    league.commit("own.toml", "m")
    prices = write_prices(Path("prices.csv"))
    clock.wait(days=3, hours=13)
    league.advance(data=prices, interim=True)
    early = decisions(league)
    assert len(early) == len(server.requests) == 3
    clock.wait(days=2)
    league.advance(data=prices)
    assert decisions(league)[:3] == early
    assert "Note 3" in server.requests[3].prompt
    assert league.verify(rerun=True).ok
    assert len(server.requests) == 5
    assert next(row for row in league.board().rows if row.name == "m")["cost"] == pytest.approx(
        0.05
    )
    assert {row["provenance"] for row in league.board().rows if row.name == "m"} == {
        "host-asserted"
    }
    assert bool(list(Path("league").rglob("*.zip"))) == open_code


def test_a_private_prompt_is_not_carried_into_a_window_that_would_publish_it(server):
    league = api.League.init("league", {"llm": LLM})
    league.open()
    league.commit("own.toml", "m", carry=True)
    for open_code in (True, False):
        league.open(rules={"llm": LLM, "open_code": open_code})
    assert [window["entries"] for window in league.status()["windows"]] == [1, 0, 1]


@pytest.mark.parametrize("public", [True, False])
def test_a_season_asks_once_before_each_cutoff_within_one_cap(server, clock, tmp_path, public):
    season = Season(tmp_path, clock, wave(), llm=LLM | {"max_cost": 0.035}, publish_data=public)
    season.league.commit("own.toml", "m")
    season.file.with_name("features.csv").write_text("available_at,mood\n2030-01-07 09:00,7\n")
    season.file.with_name("news.csv").write_text("available_at,text\n2030-01-07 09:00,Fire\n")
    for day in range(5, 11):
        for hours in (25, 30):
            season.play(f"2030-01-{day:02}", hours)
    assert len(server.requests) == 3
    assert "Note 2" in server.requests[2].prompt
    assert ["Fire" in each.prompt for each in server.requests] == [False, True, False]
    assert ["mood\nA,7" in each.prompt for each in server.requests] == [False, True, True]
    assert season.row("m")["cost"] == pytest.approx(0.03)
    season.verify(rerun=True)
    season.league.publish()
    page = next((season.folder / "site").glob("entry-m*.html")).read_text()
    assert ("&lt;b&gt;Reason 3" in page, "Spent on deciding: 0.01" in page, "Note 3" in page) == (
        public,
        True,
        False,
    )


def test_no_model_waits_for_another_and_an_outage_is_tried_again(server, clock, tmp_path):
    season = Season(tmp_path, clock, wave(), llm={"providers": ["local"], "max_retries": 0})
    for name in "mn":
        season.league.commit(f"llm:local/{name}", name)
    answer, both = server.script, threading.Barrier(2, timeout=20)
    server.script = in_turn(failure(400, "Your account is in arrears."))
    with pytest.raises(OSError, match="through no fault of the entry"):
        season.play("2030-01-06", 25)
    server.script = lambda request: [both.wait(), answer(request)][1]
    season.play("2030-01-06", 26)
    assert len(season.window.seals) == 2


@pytest.mark.model
def test_a_real_model_trades_a_season_of_ten_days(clock, tmp_path, monkeypatch):
    def of(**properties):
        return {"type": "object", "properties": properties, "required": [*properties]}

    # One this small keeps to JSON only if its server makes it.
    words, share = {"type": "string", "maxLength": 60}, {"enum": [0, 0.1, 0.2, 0.3]}
    schema = of(rationale=words, weights=of(A=share, B=share, C=share), notes=words)
    form = {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}
    plan = {"calendar": "XNYS", "last": "2030-01-18"}
    llm = {"providers": ["local"], "extra_body": form, "max_tokens": 200}
    Path("own.toml").write_text('model = "local/smollm2"\nprompt = "Buy what rose."\nhistory = 3')
    with real_model() as url:
        monkeypatch.setenv("LOCAL_BASE_URL", url)
        season = Season(tmp_path, clock, wave(weekdays=True), plan, llm=llm)
        season.league.commit("own.toml", "m")
        for days in range(-3, 12):
            season.play((MONDAY + timedelta(days)).date())
    assert season.window.finished
    assert [len(each.seals) for each in season.window.rounds] == [1] * 10
    assert "10 calls used" in season.league.entry_log("m").splitlines()[-1]
    assert season.row("m")["misses"] == 0
    assert any(season.returns("m"))
    season.verify()
