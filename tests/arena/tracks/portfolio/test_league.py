"""The portfolio track in a league: anyone can mark the stages again, offline, on any processor."""

import json
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from arena.contest.track import Conditions
from arena.entries import Entry
from arena.sim.market import Market
from arena.tracks.portfolio import TRACK
from arena.tracks.portfolio.rules import PortfolioRules
from tests.arena.tracks.portfolio.support import MARKET, material_of, write_prices
from tests.real_model import real_model
from tests.support import arena, arena_json, refusal

RULES = """\
track = "portfolio"
start = 2024-01-01
end = {end}
resamples = 100

[classes]
{classes}

[llm]
providers = ["local"]
max_tokens = 30
timeout = 600
"""
CLASSES = {"A": "bonds", "B": "cash", "C": "crypto", "D": "equities", "E": "equities"}


def new_league(end, classes=CLASSES):
    closes = MARKET.close[2250:2400, [0, 4, 6, 11, 12]]
    write_prices("prices.csv", Market(MARKET.times[2250:2400], tuple(CLASSES), closes))
    lines = "\n".join(f'{symbol} = "{name}"' for symbol, name in classes.items())
    Path("rules.toml").write_text(RULES.format(end=end, classes=lines))
    arena("init", "league", "--rules", "rules.toml")


def play(entry, *opening):
    arena("open", "league", "--data", "prices.csv", *opening)
    arena("commit", "league", entry, "--name", "model")
    arena("advance", "league")
    return {row["name"]: row for row in arena_json("board", "league")["rows"]}


def test_every_score_is_reproduced_on_an_older_processor(server, on_older_cpu):
    new_league("2024-02-29")
    rows = play("llm:local/good")
    assert rows["model"]["ceps"] > rows["constant"]["ceps"]
    assert rows["sixty_forty"]["versus"] == "same"
    query = "SELECT DISTINCT stage FROM decisions WHERE name = 'model'"
    assert len(arena_json("sql", "league", query)) == 5
    calls = len(server.requests)
    assert "Trajectories replayed: 7" in on_older_cpu("-m", "arena.cli", "verify", "league")
    assert len(server.requests) == calls


def test_an_entry_that_answers_nothing_is_scored_and_verified():
    new_league("2024-01-31")
    row = play("builtin:buy_and_hold")["model"]
    assert (row["stages"], row["faults"]) == (0, [])
    assert arena_json("verify", "league")["ok"]


def test_the_briefing_reaches_a_model_and_python(server):
    new_league("2024-01-31")
    rows = [{"text": "Rates are unchanged.", "kind": kind} for kind in ("fact", "uncertainty")]
    sections = [{"asset_area": area, "rows": rows} for area in ("bonds", "cash", "equities")]
    Path("brief.json").write_text(json.dumps({"sections": sections}))
    play("llm:local/good", "--briefing", "brief.json")
    told = ["Rates are unchanged." in str(each.body["messages"][0]) for each in server.requests]
    assert told == [True] * 5
    Path("told.py").write_text("def decide(obs):\n    print(obs.briefing)\n")
    material = replace(material_of(end="2024-01-31"), briefing="Rates are unchanged.")
    run = TRACK.run("told", Entry.load("told.py"), material, Conditions(trusted=True))
    assert run.log == "Rates are unchanged."


def test_the_class_map_is_checked_at_the_opening():
    new_league("2024-02-29", {"A": "bonds"})
    assert "the class map misses B" in refusal("open", "league", "--data", "prices.csv")


def test_a_synthetic_crisis_is_no_sealed_evidence():
    def origin(year):
        return TRACK.load("synthetic", PortfolioRules(start=date(year, 1, 1)), b"").origin

    assert (origin(2022), origin(2023)) == ("bundled", "generated")


@pytest.mark.model
def test_a_real_model_completes_a_run_in_a_league_that_verifies(monkeypatch):
    new_league("2024-01-31")
    with real_model(context=4096) as address:
        monkeypatch.setenv("LOCAL_BASE_URL", address)
        row = play("llm:local/smollm2")["model"]
    assert (row["stages"], row["faults"]) == (5, [])
    assert row["cost"] > 2000  # tokens
    report = arena_json("verify", "league")
    assert (report["ok"], report["replayed"]) == (True, 7)
