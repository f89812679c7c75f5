import pickle
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from arena.agents.protocol import Decisions
from arena.api.backtest import Backtest, Entrants, read_rules
from arena.contest.track import Conditions, Setting
from arena.core import tables
from arena.entries import Entry
from arena.scoring.outcome import OUTCOME
from arena.sim.market import Market
from arena.sim.synthetic import synthetic_market
from arena.tracks.bars import TRACK, replay
from arena.tracks.bars.recording import Recording
from arena.tracks.bars.trajectory import spelled_out
from tests.sim.bars.markets import market_of

MARKET = synthetic_market(b"", 3, 80)


def prepare(market=MARKET, scored_from=None, **rules):
    return TRACK.prepare(Setting(market.to_table(), read_rules(**rules), b"seed", scored_from))


def built_in(name, material):
    return TRACK.run(name, Entry("builtin", name), material, Conditions()).trajectory


def run_code(source, material):
    entry = Entry("code", "entry.py", {"entry.py": source.encode()})
    return TRACK.run("mine", entry, material, Conditions(trusted=True))


def column(table, name):
    return table[name].to_pylist()


def test_rules_record_a_profiles_numbers_and_read_back_the_same():
    rules = read_rules(costs={"profile": "stressed", "fee_bps": 1}, start="2020-01-02")
    stored = rules.model_dump(mode="json")
    assert (stored["costs"]["fee_bps"], stored["costs"]["delay_bars"]) == (1, 2)
    assert TRACK.rules_model.parse(stored, "rules") == rules


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"costs": "typcal"}, "did you mean 'typical'"),
        ({"costs": {"fee": 1}}, "did you mean 'fee_bps'"),
        ({"costs": {"fee_bps": -1}}, "fee_bps must be from 0"),
        ({"costs": {"max_participation": float("inf")}}, "finite"),
        ({"risk": {"leverage": 1}}, "did you mean 'max_leverage'"),
        ({"risk": {"drawdown_halt": 20}}, "0.2 for 20%"),
        ({"cash": 4}, "0.04 for 4%"),
        ({"cash": "BIL"}, "unknown symbol 'BIL'"),
        ({"start": "2020-01-02", "end": "2020-01-01"}, "is after"),
        ({"start": "2020-01-02"}, "too short to score.*move `start`"),
        ({"synthetic": {"symbols": 1000, "bars": 50_000}}, "at most 10,000,000"),
    ],
)
def test_bad_rules_are_refused_with_the_remedy(rules, message):
    with pytest.raises(ValueError, match=message):
        prepare(**rules)


def test_an_unknown_built_in_agent_is_not_admitted():
    with pytest.raises(ValueError, match="did you mean 'momentum'"):
        TRACK.admit(Entry("builtin", "momentun"), read_rules())


@pytest.mark.parametrize(
    ("settings", "shown", "first", "last"),
    [
        ({}, 0, 20, 79),
        ({"warmup": 5}, 0, 5, 79),
        ({"warmup": 0}, 0, 1, 79),
        ({"warmup": 10, "scored_from": MARKET.times[69] + 1}, 60, 70, 79),
        ({"scored_from": MARKET.times[79]}, 0, 79, 79),
        ({"warmup": 0, "start": "2001-01-08", "end": "2001-01-12"}, 4, 5, 9),
    ],
)
def test_which_bars_are_shown_and_which_are_scored(settings, shown, first, last):
    material = prepare(seeds=1, **settings)
    (outcome,) = TRACK.replay([built_in("buy-and-hold", material)], material)
    assert material.shown.times[0] == MARKET.times[shown]
    assert np.array_equal(outcome["time"].to_numpy(), MARKET.times[first : last + 1])
    assert outcome.schema.equals(OUTCOME)


def test_data_with_nothing_to_score_is_refused():
    with pytest.raises(ValueError, match="too short to score"):
        prepare(MARKET.between(0, 2))
    with pytest.raises(ValueError, match="too short to score"):
        prepare(scored_from=MARKET.times[-1] + 1)


def test_prices_that_could_overflow_are_refused():
    with pytest.raises(ValueError, match="the close of A at 2024-01-02T00:00:00 is 1e-200"):
        prepare(market_of([[1, 1e-200, 1]]))


def test_the_benchmark_is_buy_and_hold_before_costs():
    material = prepare(costs="frictionless")
    (outcome,) = TRACK.replay([built_in("buy-and-hold", material)], material)
    assert column(outcome, "return") == column(outcome, "market_return")
    assert column(outcome, "net_exposure") == column(outcome, "market_exposure")


def test_cash_is_a_rate_by_elapsed_time_or_a_symbols_total_return():
    days = np.diff(MARKET.times[19:]) / np.timedelta64(1, "D")
    assert prepare(cash=0.04).cash_return == pytest.approx(0.04 * days / 365.25)
    market = market_of([[5, 6, 7], [100, 101, 101]], dividend=[[0, 0, 0], [0, 0, 2.02]])
    assert prepare(market, cash="B", mask=True).cash_return == pytest.approx([0.01, 0.02])


def test_a_trajectory_keeps_holds_nans_and_notes_through_storage():
    material = prepare(market_of([[10] * 5, [10] * 5]), seeds=1, costs="frictionless")
    recording, one = Recording(material), np.ones(1)
    recording.write(0, Decisions(np.array([[0.5, 9]]), np.array([[False, True]]), one, one, ["up"]))
    recording.write(2, Decisions(np.array([[np.nan, 0]])))
    stored = tables.from_parquet(tables.to_parquet(recording.to_table()))
    (outcome,) = TRACK.replay([stored], material)
    assert column(outcome, "violation") == [None, None, "non_finite_weight", None]
    assert column(outcome, "net_exposure") == [0, 0.5, 0.5, 0.5]
    assert column(outcome, "cost") == [1, None, None, None]
    assert column(outcome, "confidence") == [None, 1, None, None]  # filled at a close
    rows = TRACK.decisions(stored).select(["symbol", "weight", "rationale"]).to_pylist()
    assert [tuple(row.values()) for row in rows[:3]] == [
        ("A", 0.5, "up"),
        ("B", None, "up"),
        ("A", None, None),
    ]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: table.slice(1),
        lambda table: table.drop_columns("weight:SYN00"),
        lambda table: table.take(np.arange(len(table))[::-1]),
        lambda table: table.set_column(2, "confidence", pa.array(np.full(len(table), 1.5))),
        lambda table: table.set_column(3, "cost", pa.array(np.full(len(table), np.nan))),
    ],
)
def test_a_malformed_trajectory_is_refused(spoil):
    material = prepare()
    with pytest.raises(ValueError, match="the trajectory"):
        TRACK.replay([spoil(built_in("momentum", material))], material)


def test_outcomes_do_not_depend_on_the_batch_or_the_tables_chunks(monkeypatch):
    material = pickle.loads(pickle.dumps(prepare(costs="realistic")))
    field = [built_in(name, material) for name in ("momentum", "random", "risk-managed")]
    together = list(map(tables.digest, TRACK.replay(field, material)))
    monkeypatch.setattr(replay, "BATCH_CELLS", 1)
    monkeypatch.setattr(replay, "BLOCK_CELLS", 170)
    field[1] = pa.concat_tables([field[0][:3], field[1]]).combine_chunks()[3:]
    field[2] = pa.concat_tables([field[2][:5], field[2][5:]])
    assert list(map(tables.digest, TRACK.replay(field, material))) == together
    assert len(set(together)) == 3


DIGESTS = """
from arena.core import tables
from arena.entries import Entry
from arena.tracks.bars import TRACK
from arena.contest.track import Conditions, Setting

costs = {"profile": "realistic", "turnover_rate": 0.001}
size = {"symbols": 19, "bars": 60}
rules = TRACK.rules_model.parse({"costs": costs, "synthetic": size, "mask": True, "seeds": 2}, "")
data = TRACK.load("synthetic-edge", rules, b"").table
material = TRACK.prepare(Setting(data, rules, b""))
names = ("buy-and-hold", "momentum", "risk-managed", "random")
runs = [TRACK.run(n, Entry("builtin", n), material, Conditions()).trajectory for n in names]
outcomes = TRACK.replay(runs, material)
print([tables.digest(table) for table in (data, *runs, *outcomes)])
"""


def test_an_older_processor_gives_the_same_bits(capsys, on_older_cpu):
    exec(DIGESTS, {})
    assert on_older_cpu("-c", DIGESTS) == capsys.readouterr().out


def test_an_entry_is_shown_the_holdings_that_the_replay_arrives_at():
    material = prepare(seeds=2, costs="realistic")
    source = """
def decide(obs):
    weights = {obs.symbols[len(obs.closes) % 3]: 1} if len(obs.closes) % 5 else None
    return {"weights": weights, "rationale": repr(obs.equity)}
"""
    trajectory = run_code(source, material).trajectory
    (outcome,) = TRACK.replay([trajectory], material)
    seen = np.array(column(spelled_out(trajectory), "rationale"), float).reshape(2, -1)
    replayed = np.cumprod(1 + np.reshape(column(outcome, "return"), (2, -1)), axis=1)
    assert seen[:, 1:] == pytest.approx(replayed[:, :-1], rel=1e-12)
    assert seen[0, -1] != seen[1, -1]


def test_seeds_differ_by_run_entry_and_window():
    material = prepare()
    stages = material.stage("a"), material.stage("b"), replace(material, seed=b"").stage("a")
    assert len({seed for stage in stages for seed in stage.seeds}) == 24


def test_a_mask_hides_the_market_from_an_entry_and_not_from_the_record():
    material = prepare(mask=True, seeds=1, risk={"deny": ["syn01"]})
    source = """
def decide(obs):
    print(obs.symbols, obs.time.year, obs.closes[0].round(6).tolist(), obs.risk["deny"][0][:6])
    return {s: 0.5 for s in obs.symbols if s not in obs.risk["deny"]}
"""
    run = run_code(source, material)
    shown = "('ASSET_000', 'ASSET_001', 'ASSET_002') 2100 [100.0, 100.0, 100.0] ASSET_"
    assert set(run.log.splitlines()) == {shown}
    assert [column(run.trajectory, f"weight:{s}")[0] for s in MARKET.symbols] == [0.5, 0, 0.5]
    assert np.array_equal(run.trajectory["time"].to_numpy(), MARKET.times[19:-1])


def test_only_scored_bars_count_as_seen():
    market, rules = synthetic_market(b"", 2, 400), read_rules()
    assert not TRACK.overlaps(market.to_table(), market.between(0, 100).to_table(), rules)
    assert TRACK.overlaps(market.to_table(), market.between(300, 400).to_table(), rules)


def test_zero_and_negative_prices_in_the_shipped_data_give_sane_outcomes():
    odd = [dataset for dataset in TRACK.shipped() if not dataset.tradable]
    assert len(odd) == 2
    for dataset in odd:
        market = Market.from_table(dataset.table)
        bar = int((market.close <= 0).any(axis=1).argmax())
        material = prepare(market.between(bar - 80, bar + 80), seeds=1)
        for outcome in TRACK.replay(
            [built_in(n, material) for n in ("momentum", "random")], material
        ):
            assert all(np.isfinite(column(outcome, name)).all() for name in OUTCOME.names[2:10])
            assert min(column(outcome, "return")) >= -1


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("data", "ranked"), [("synthetic", []), ("synthetic-edge", ["momentum"])])
def test_momentum_alone_is_certified_and_only_where_an_edge_is_planted(data, ranked, seed):
    board = Backtest.on(data, read_rules(seeds=2, resamples=200), seed).run(Entrants())
    assert [row["name"] for row in board.rows if row["eligible"]] == ranked
    luck = [row["annual_sharpe"] for row in board.rows if row["role"] == "luck"]
    assert min(luck) < 0 < max(luck)
