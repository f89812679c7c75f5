"""Training data, from a host's opening to an entrant's folder, and features in other windows."""

import json
import re
from functools import partial
from http.server import SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import arena
from arena.api.dry_run import dry_run
from arena.cli.main import main
from arena.datasets import frozen
from arena.entries import Entry
from arena.league.host.intake import log_name
from arena.sim.panel.known import Document, Reading, documents_table, macro_table
from arena.sim.synthetic import synthetic_market
from tests.arena.agents.support import script
from tests.attestors import listening
from tests.leagues import MONDAY, Forgery, write_prices
from tests.support import ROOT, run_page

MARKET = synthetic_market(b"training", 3, 140)
DAYS = pd.DatetimeIndex(MARKET.times)
RULES = {"seeds": 1, "warmup": 20, "start": str(DAYS[100].date()), "adjusted": True}
FEATURES = pd.DataFrame({"available_at": DAYS, "bar": np.arange(140.0), "close": 1.0})
NEWS = pd.DataFrame({"available_at": DAYS, "text": [f"Bar {bar}" for bar in range(140)]})
PRINTS = "def decide(obs): print(obs.frame(1).reset_index().to_json(orient='records'))"


def opened(folder, training=MARKET.to_table(), **rules):  # noqa: B008
    league = arena.League.init(folder / "league", RULES | rules)
    league.open(MARKET.to_table(), features=FEATURES, news=NEWS, training=training, sealed=True)
    return league


def test_it_ends_before_the_first_scored_bar_and_is_what_a_dry_run_sees(tmp_path):
    league, folder = opened(tmp_path), tmp_path / "train"
    command = ["data", "fetch", "training", str(folder), league.address]
    for _ in range(2):
        assert CliRunner().invoke(main, command).exit_code == 0
    frame, news = (pd.read_parquet(folder / f"{name}.parquet") for name in ("frame", "news"))
    assert (frame.time.max().date(), frame.bar.max()) == (DAYS[99].date(), 98)
    assert news.text.tolist() == [f"Bar {bar}" for bar in range(99)]
    assert league.status()["windows"][0]["evidence"] == "sealed"

    run = dry_run(script(PRINTS), league.address, trusted=True)
    seen = pd.DataFrame(json.loads(run.log.splitlines()[-1]))
    assert [*seen.columns] == [*frame.columns]
    assert seen.columns[-1] == "close_feature"
    np.testing.assert_allclose(seen.iloc[:, 2:].astype(float), frame.iloc[-6:-3, 2:])

    (folder / "news.parquet").write_text("Mine")
    assert CliRunner().invoke(main, command).exit_code == 2
    assert (folder / "news.parquet").read_text() == "Mine"


def test_the_site_links_to_it_and_the_verifier_checks_it(tmp_path, monkeypatch):
    league = opened(tmp_path)
    site = league.publish()
    pages = "".join(page.read_text() for page in site.glob("*.html"))
    links = re.findall(r'href="(.*?)" download="(.*?)"', pages)
    rows = {name: len(pd.read_parquet(site / link)) for link, name in links}
    assert rows == {"prices.parquet": 300, "features.parquet": 99, "news.parquet": 99}
    assert league.verify().ok
    forgery = Forgery(site.parent, tmp_path / "forged")
    named = forgery.payload("window_opened")["training_tables"]
    named["news"]["blob"] = named["features"]["blob"]
    assert "does not match" in arena.League(forgery.sign(monkeypatch)).verify().error


def test_a_download_takes_only_those_files_from_a_server(tmp_path):
    league, asked = opened(tmp_path), []
    league.advance()

    class Files(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with listening(partial(Files, directory=league.address)) as url:
        assert arena.League(url).training() == league.training()
    assert sum("blobs" in path for path in asked) == 3


def test_the_collectors_files_are_taken_as_they_are_and_never_published(tmp_path):
    known = DAYS[110].value // 1000
    macro = macro_table([Reading(known, "RATE", 0, 5.0)])
    filings = documents_table([Document(known, MARKET.symbols[0], "10-K", "We did well")])
    given = {"features": tmp_path / "macro.parquet", "news": tmp_path / "filings.parquet"}
    for path, table, content in zip(
        given.values(), (macro, filings), ("macro", "documents"), strict=True
    ):
        frozen.write(path, table, frozen.Provenance("FRED", "Private", "", {}, content, {}, None))
    league, data = arena.League.init(tmp_path / "league", RULES), MARKET.to_table()
    with pytest.raises(ValueError, match="cannot be --training"):
        league.open(data, training=data, **given)
    league.open(data, **given)
    source = "def decide(obs):\n for n in obs.news: print(n.kind, obs.features['RATE'][-2:, 0])"
    league.commit(script(source), "ada")
    league.advance(trust="ada")
    host = league._host
    assert host.vault.get(log_name(host.state.windows["w1"], "ada")) == b"10-K [nan  5.]\n"
    assert (league.verify().boards, league.verify(data=data, **given).boards) == (0, 1)


def test_a_table_that_could_never_be_published_is_refused_at_the_opening(tmp_path, monkeypatch):
    monkeypatch.setattr("arena.league.host.windows.MAX_FILE_BYTES", 1_000)
    with pytest.raises(ValueError, match="no league can hold"):
        opened(tmp_path)


def test_under_a_mask_it_ends_before_the_warm_up(tmp_path):
    assert opened(tmp_path, mask=True).training()["prices"].num_rows == 3 * 80


def test_scored_bars_are_never_published_under_other_dates(tmp_path):
    earlier = MARKET.with_bars(MARKET.times - np.timedelta64(700, "D"), MARKET.grids)
    with pytest.raises(ValueError, match="repeats bars that the window scores"):
        opened(tmp_path / "a", earlier.to_table(), start=str(DAYS[30].date()))
    with pytest.raises(ValueError, match="no bars to train on"):
        opened(tmp_path / "b", MARKET.between(100, None).to_table())


def test_a_generated_window_trains_on_another_market(tmp_path):
    league = arena.League.init(tmp_path, {"seeds": 1, "synthetic": {"symbols": 2, "bars": 60}})
    league.open("synthetic-edge", training="synthetic-edge")
    league.advance()
    scored = league._host.committed(league._host.state.windows["w1"]).table
    assert not np.isin(league.training()["prices"]["close"][2:], scored["close"]).any()
    assert league.board().to_json()["evidence"] == "sealed"


def test_without_it_a_dry_run_has_noise_under_the_features_names(tmp_path):
    league = opened(tmp_path, None, synthetic={"symbols": 2, "bars": 40})
    entry = script("def decide(obs): assert abs(obs.features['bar'][-1]).min() > 0")
    assert dry_run(entry, league.address, trusted=True).ok
    with pytest.raises(ValueError, match="no bars to train on: ask its host"):
        league.training()


def test_a_forward_window_reads_again_what_its_opening_was_given(tmp_path, clock):
    days = pd.date_range(MONDAY.date() - pd.Timedelta(days=3), periods=7)
    league = arena.League.init(tmp_path / "league", {"seeds": 1, "warmup": 3})
    league.open(features=pd.DataFrame({"available_at": days, "x": 1.0}))
    league.advance()
    clock.wait(days=10)
    later = pd.DataFrame({"available_at": days[4:], "x": 2.0})
    league.advance(write_prices(tmp_path / "p.csv"), features=later)
    window = league._host.state.windows["w1"]
    (table,) = league._host.stored_tables(window, window.final.data.event).values()
    assert table["x"].to_pylist() == [1, 1, 1, 1, 2, 2]


def test_a_portfolio_entry_sees_them_up_to_the_day_before_each_rebalance(tmp_path):
    classes = dict.fromkeys(MARKET.symbols, "equities")
    rules = {"track": "portfolio", "classes": classes, "start": RULES["start"], "lookback": 60}
    league = arena.League.init(tmp_path / "league", rules)
    league.open(MARKET.to_table(), features=FEATURES, news=NEWS, training=MARKET.to_table())
    source = """def decide(obs):
        seen = obs.frame(1).bar.iloc[0], obs.macro["bar"], obs.news[0].text, obs.news[-1]["text"]
        print(len(obs.times), *seen, obs.highs.shape == obs.features["bar"].shape, sep=",")
        return {obs.symbols[0]: 1}
    """
    league.commit(Entry("code", "a.py", {"a.py": source.encode()}), "ada")
    league.advance(trust="ada")
    first, second = (line.split(",") for line in league.entry_log("ada").splitlines()[:2])
    assert first == ["100", "98.0", "98.0", "Bar 98", "Bar 39", "True"]
    assert second[3:] == [f"Bar {int(second[0]) - 2}", "Bar 99", "True"]
    assert league.verify().boards == 1
    assert league.training()["prices"].num_rows == 300


def test_the_page_of_the_docs(tmp_path, monkeypatch):
    assert "Two runs agree" in run_page(ROOT / "docs/features.md", tmp_path, monkeypatch)[-1]
