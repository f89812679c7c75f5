"""Features and news, from a file or a data frame to an entry and into a league."""

import json
from dataclasses import replace
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arena
from arena.api.backtest import read_rules
from arena.api.inputs import as_supplement
from arena.contest.track import Conditions, Setting
from arena.gym import TradingEnv, TradingVectorEnv
from arena.sim.market import Market
from arena.sim.synthetic import synthetic_market
from arena.tracks.bars import TRACK
from tests.arena.agents.support import folder, script
from tests.leagues import MONDAY, write_prices

SYMBOLS = ["AAA", "BBB", "CCC"]
DAYS = pd.bdate_range("2024-01-01", periods=12)
RULES = {"seeds": 2, "warmup": 3, "cash": 0.0}
READER = """
def decide(obs):
    signal = obs.features["signal"][-1]
    return {s: (0.1 if x > 0 else -0.1) for s, x in zip(obs.symbols, signal) if x == x}
"""
# Its rationale is a digest of all that it was shown, and it reads `y` only after a while.
PYTHON = script("""
    import hashlib
    def decide(obs):
        names = ["x", "y"] if len(obs.closes) > 5 else ["x"]
        grids = obs.opens, obs.highs, obs.lows, obs.closes, obs.volumes, obs.times
        seen = [obs.symbols, obs.news, list(obs.features), obs.time, *(g.tolist() for g in grids)]
        seen += [obs.features[name].tolist() for name in names]
        return {"weights": None, "rationale": hashlib.md5(repr(seen).encode()).hexdigest()}
""")
LINES = folder(
    {
        "arena.toml": 'command = "python agent.py"',
        "agent.py": """
            import hashlib, json, sys
            for line in sys.stdin:
                print(line, end="", file=sys.stderr)
                digest = hashlib.md5(line.encode()).hexdigest()
                print(json.dumps({"orders": [], "reasoning": digest}), flush=True)
        """,
    }
)


def prices():
    close = 100 + np.random.default_rng(0).random((len(DAYS), 3))
    close[:6, 0] = np.nan  # so that the entry's columns are not the market's
    grids = close, close + 0.1, close + 1, close - 1, close * 1e4
    return Market(DAYS.to_numpy("M8[us]"), tuple(SYMBOLS), *grids)


def rows(seed, count=40):
    random = np.random.default_rng(seed)
    hours = random.choice(17 * 24, count, replace=False)
    when = DAYS[0].tz_localize("UTC") + pd.to_timedelta(hours, "h")
    values = np.where(random.random((2, count)) < 0.2, np.nan, random.random((2, count)))
    symbols = random.choice(["", *SYMBOLS], count)
    return pd.DataFrame({"available_at": when, "symbol": symbols, "x": values[0], "y": values[1]})


def news_of(features):
    return features[["available_at", "symbol"]].assign(text=[f"It is {x}" for x in features.x])


def material(features, market=None, **rules):
    named = as_supplement(features, news_of(features)).tables
    table = (market or prices()).to_table()
    return TRACK.prepare(Setting(table, read_rules(RULES | rules), b"seed", tables=named))


def play(entry, on):
    run = TRACK.run("entry", entry, on, Conditions(trusted=True))
    assert run.failure is None, run.log
    return run


@pytest.mark.parametrize("entry", [PYTHON, LINES], ids=["python", "json"])
@settings(max_examples=4)
@given(seed=st.integers(0, 99), bar=st.integers(2, 9))
def test_nothing_that_is_not_yet_available_changes_a_decision(entry, seed, bar):
    close = DAYS[bar].tz_localize("UTC") + pd.Timedelta(hours=21)
    features, others, market = rows(seed), rows(seed + 1, 90), prices()
    early, late = features[features.available_at <= close], others[others.available_at > close]
    later = np.arange(len(DAYS))[:, None] > bar
    moved = replace(market, **{name: grid + later for name, grid in market.grids.items()})
    one, other = (
        play(entry, on).trajectory["rationale"].to_pylist()[: len(DAYS) - 3]
        for on in (material(features, seeds=1), material(pd.concat([early, late]), moved, seeds=1))
    )
    assert one[: bar - 1] == other[: bar - 1]
    assert one[bar - 1] != other[bar - 1]


def test_python_sees_each_field_whenever_it_first_reads_a_feature():
    entry = script("""
        import json, pickle
        def decide(obs):
            assert isinstance(obs.features, dict) and not obs.features["x"].flags.writeable
            print(json.dumps([[n.symbol, n["text"]] for n in obs.news]))
            if len(obs.closes) == 11:
                assert obs.frame(2, ["y"]).shape == (6, 6)
                assert pickle.loads(pickle.dumps(obs.features))["y"].shape == (11, 3)
                print(obs.frame().reset_index().to_json(date_format="iso", double_precision=15))
    """)
    features = rows(1)
    *news, seen = map(json.loads, play(entry, material(features, seeds=1)).log.splitlines())
    seen = pd.DataFrame(seen).set_index(["time", "symbol"])
    market = prices()
    for (time, symbol), row in seen.iterrows():
        bar, column = DAYS.get_loc(time[:10]), SYMBOLS.index(symbol)
        known = features[features.available_at <= pd.Timestamp(time) + pd.Timedelta(hours=21)]
        known = known[known.symbol.isin(["", symbol]) & (bar >= 6 or column > 0)]
        latest = known.sort_values("available_at")[["x", "y"]].ffill().tail(1).max()
        fields = [market.grids[name][bar, column] for name in seen.columns[:5]]
        np.testing.assert_allclose(row, [*fields, *latest])
    after, until = (DAYS[bar].tz_localize("UTC") + pd.Timedelta(hours=21) for bar in (9, 10))
    last = news_of(features[features.available_at.between(after, until, "right")])
    last = last.sort_values("available_at")
    assert news[-1] == last[["symbol", "text"]].to_numpy().tolist() != []
    assert len(seen) == 33


def test_other_languages_get_fundamentals_and_news():
    stated = {"available_at": DAYS[[2, 2]], "symbol": ["", "BBB"], "x": [1.5, 2], "y": [None, 3]}
    lines = play(LINES, material(pd.DataFrame(stated), seeds=1)).log.splitlines()
    seen = [[(s["fundamentals"], s["news"]) for s in json.loads(line)["symbols"]] for line in lines]
    assert seen[0] == [({}, []), ({}, [])]
    assert seen[1] == [({"x": 2, "y": 3}, ["It is 1.5", "It is 2.0"]), ({"x": 1.5}, ["It is 1.5"])]
    assert seen[2] == [({"x": 2, "y": 3}, []), ({"x": 1.5}, [])]


def test_a_mask_moves_features_with_their_symbols_and_hides_what_news_says():
    plain, masked = material(rows(2)), material(rows(2), mask=True)
    order = [SYMBOLS.index(symbol) for symbol in masked.symbols]
    grids = [each.timeline.features.grids("xy", 0, len(DAYS)) for each in (plain, masked)]
    np.testing.assert_array_equal(grids[0][:, :, order], grids[1])
    items = masked.timeline.news.items
    assert order != [0, 1, 2]
    assert {item.symbol for item in items} == {"", *masked.shown.symbols}
    assert {item.text for item in items} == {""}
    assert {item.available_at for item in items} <= {*masked.shown.times.astype(int)}


def test_gymnasium_observes_the_same():
    features, market = rows(3), prices().to_table()
    given = {"rules": RULES, "features": features, "news": news_of(features), "fields": ["highs"]}
    timeline, env = material(features).timeline, TradingEnv(market, **given)
    for _ in range(2):
        observation, info = env.reset()
        for bar, expected in enumerate(timeline.features.grids("xy", 2, 11).swapaxes(0, 1), 2):
            assert observation in env.observation_space
            seen = np.where(observation["available"], observation["features"], np.nan)
            np.testing.assert_array_equal(seen, expected)
            assert observation["highs"][-1, 1] == prices().high[bar, 1]
            assert len(info.get("news", ())) == len(timeline.news.between(bar, bar + 1))
            observation, *_, info = env.step(np.zeros(3))
    several = TradingVectorEnv(2, market, **given)
    assert several.reset()[0] in several.observation_space


@pytest.fixture
def reader(tmp_path):
    (path := tmp_path / "reader.py").write_text(dedent(READER))
    return path


def test_a_planted_feature_earns_a_certificate_unless_it_comes_after_the_move(tmp_path, reader):
    market = synthetic_market(b"planted", 6, 900).only_priced()
    market = Market(market.times, market.symbols, market.close)
    moves = market.close[2:] / market.close[1:-1] - 1  # which a fill at the next close earns
    hint = moves + np.random.default_rng(0).normal(0, 2 * moves.std(), moves.shape)

    def judged(times):
        when = np.repeat(times + np.timedelta64(12, "h"), 6)
        stated = {
            "available_at": when,
            "symbol": market.symbols * len(hint),
            "signal": hint.ravel(),
        }
        rules = {"seeds": 1, "warmup": 5, "adjusted": True, "costs": "frictionless"}
        board = arena.run(reader, market.to_table(), features=pd.DataFrame(stated), **rules)
        return next(row for row in board.rows if row["name"] == "reader")

    early, late = judged(market.times[:-2]), judged(market.times[2:])
    assert (early["eligible"], late["eligible"]) == (True, False)
    assert early["z"] > 4 > 2 > late["z"]


def signals(days=DAYS, symbols=SYMBOLS, sign=1):
    index = pd.MultiIndex.from_product([days, symbols], names=["available_at", "symbol"])
    return pd.DataFrame({"signal": sign * np.sin(np.arange(len(index)) + 1)}, index).reset_index()


def revealed(league, name):
    blob = [e["payload"] for e in league.log() if "tables" in e["payload"]][-1]["tables"][name]
    return pd.read_parquet(f"{league.address}/blobs/{blob['blob']}")


def score(league):
    return next(row for row in league.board().rows if row["name"] == "reader")["raw_return"]


@pytest.mark.parametrize("public", [True, False])
def test_a_window_commits_to_them_and_keeps_only_what_it_shows(tmp_path, reader, public):
    rules = RULES | {"start": "2024-01-10", "publish_data": public, "adjusted": True}
    league, data = arena.League.init(tmp_path / "league", rules), prices().to_table()
    given = {"features": signals(symbols=[*SYMBOLS, "ZZZ"]), "news": news_of(rows(4))}
    assert (
        "Left out the features of ZZZ, for want of prices." in league.open(data, **given)["notes"]
    )
    assert not list((tmp_path / "league").glob("blobs/*"))
    league.commit(reader, "reader")
    league.advance(trust="reader")
    assert (league.verify().ok, league.verify().boards) == (True, int(public))
    assert league.verify(data=data, **given).boards == 1
    assert "not what was logged" in league.verify(data=data, features=signals(sign=-1)).error
    if public:
        features, news = revealed(league, "features"), revealed(league, "news")
        assert features.available_at.dt.day.unique().tolist() == [4, 5, 8, 9, 10, 11, 12]
        assert len(features) == 21
        assert "2024-01-08 21" < str(news.available_at.min()) < str(news.available_at.max())
        assert str(news.available_at.max()) < "2024-01-15 22"


def test_a_forward_window_takes_them_with_its_prices_and_can_correct_them(tmp_path, reader, clock):
    league, data = arena.League.init(tmp_path / "league", RULES), write_prices(tmp_path / "p.csv")
    days = pd.date_range(MONDAY.date() - pd.Timedelta(days=9), periods=30)
    league.open(rules=RULES | {"forward": {"bars": 5}})
    league.commit(reader, "reader")
    league.advance()
    clock.wait(days=5)
    so_far = write_prices(tmp_path / "q.csv", days=42)
    league.advance(so_far, features=signals(days, ["A", "B"]), interim=True, trust="reader")
    clock.wait(days=7)
    with pytest.raises(ValueError, match="give --features"):
        league.advance(data, trust="reader")
    league.advance(data, features=signals(days, ["A", "B"]), trust="reader")
    before = score(league)
    league.correct("w1", None, "Sign", features=signals(days, ["A", "B"], -1), trust="reader")
    assert score(league) != before
    with pytest.raises(ValueError, match="neither adds a table"):
        league.correct("w1", None, "More", news=news_of(rows(0)), trust="reader")
    assert league.verify().boards == 3
