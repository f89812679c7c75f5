"""The bar simulator, its Gymnasium environments and replay, beside vectorbt and sharpearena."""

import json

import numpy as np

from arena.api.backtest import read_rules
from arena.contest.track import Conditions, Setting
from arena.core import tables
from arena.entries import Entry
from arena.gym import TradingEnv, TradingVectorEnv
from arena.sim.bars import Costs, Simulator, Tape, Venue
from arena.sim.synthetic import synthetic_market
from arena.tracks.bars import TRACK
from arena.tracks.bars.recording import Recording
from tests.benchmarks.harness import Figure, seconds

BARS = 2_520
GOALS = {1: 1, 8: 2, 64: 15}


def measure(folder):
    for symbols, goal in ((6, 2), (60, 2), (400, 5)):
        yield playing(symbols, goal)
    for symbols in (5, 50):
        yield from stepping(symbols)
    yield from replaying()
    yield from saving()


def rules_for(symbols, bars=BARS):
    return {"synthetic": {"symbols": symbols, "bars": bars + 1}, "warmup": 0}


def material_for(symbols, bars=BARS):
    rules = read_rules(**rules_for(symbols, bars))
    return TRACK.prepare(Setting(TRACK.load("synthetic", rules, b"").table, rules, b""))


def weights(*shape):
    """Fresh weights for every symbol on every bar, so that each step trades them all."""
    return np.random.default_rng(shape).random(shape) / shape[-1]


def playing(symbols, goal):
    """Each side goes from closes and weights to one account's returns, with a fee on each trade."""
    import pandas as pd
    import vectorbt

    market = synthetic_market(b"", symbols, BARS + 1)
    market = market.with_bars(market.times, {"close": market.close})
    targets = weights(BARS, 1, symbols)
    closes, sizes = pd.DataFrame(market.close[1:]), pd.DataFrame(targets[:, 0])
    terms = {"size_type": "targetpercent", "group_by": True, "cash_sharing": True, "fees": 5e-4}

    def ours():
        return Simulator(Venue(Tape.of(market), Costs(fee_bps=5))).play(targets).returns[:, 0]

    def theirs():
        return vectorbt.Portfolio.from_orders(closes, sizes, init_cash=1e6, **terms).returns()

    gap = np.abs(ours() - theirs().to_numpy()).max()  # which also compiles theirs
    mine, peer = np.min([[seconds(work, 1) for work in (ours, theirs)] for _ in range(7)], axis=0)
    note = f"{mine * 1e3:.3g} ms; vectorbt {peer * 1e3:.3g} ms; returns differ by {gap:.0e} at most"
    return Figure(f"One run of {symbols} symbols", peer / mine, "×", at_least=goal, note=note)


def stepping(symbols):
    """Both sides get ready-made decisions, and the peer's observations are not even parsed."""
    peer, venue = peer_episode(symbols), material_for(symbols).venue
    for runs, goal in GOALS.items():
        actions = weights(BARS, runs, symbols)

        def simulator(runs=runs, actions=actions):
            step = Simulator(venue, runs).step
            for action in actions:
                step(action)

        settings = {"data": "synthetic", "rules": rules_for(symbols)}
        env = TradingEnv(**settings) if runs == 1 else TradingVectorEnv(runs, **settings)

        def gymnasium(env=env, actions=actions[:, 0] if runs == 1 else actions):
            env.reset()
            for action in actions:
                env.step(action)

        # Taking turns keeps the ratios fair on a machine whose speed wanders.
        rounds = [[seconds(work, 1) for work in (peer, simulator, gymnasium)] for _ in range(5)]
        theirs, *ours = np.min(rounds, axis=0) / BARS * 1e6
        for name, time in zip(("Simulator", "Gymnasium"), ours, strict=True):
            job = f"{name} steps, {symbols} symbols, {runs} run{'s' * (runs > 1)}"
            note = f"{time / runs:.3g} µs a run and bar; sharpearena {theirs:.3g} µs"
            least = None if (name, runs) == ("Gymnasium", 1) else goal
            yield Figure(job, theirs * runs / time, "×", at_least=least, note=note)


def peer_episode(symbols):
    from sharpearena.sharpearena_py import TradingEnv as PeerEnv

    env = PeerEnv(n_symbols=symbols, n_days=BARS)
    names = [each["symbol"] for each in json.loads(env.reset())["symbols"]]
    decisions = [
        json.dumps(
            {
                "orders": [
                    {"symbol": name, "action": "buy", "target_weight": weight}
                    for name, weight in zip(names, row, strict=True)
                ]
            }
        )
        for row in weights(BARS, symbols).tolist()
    ]

    def episode():
        env.reset()
        for decision in decisions:
            env.step(decision)

    return episode


def trajectories_for(material, count):
    shape = (count, len(material.times), len(material.symbols))
    return [Recording.planned(material, plan).to_table() for plan in weights(*shape)]


def replaying():
    material = material_for(5)
    for entries, goal in ((1, None), (33, 1e6)):
        field = trajectories_for(material, entries)
        time = seconds(lambda field=field: TRACK.replay(field, material))
        job = f"Replay, 5 symbols, {entries} × 8 runs"
        yield Figure(job, entries * 8 * BARS / time, "run-bars/s", at_least=goal)

    material = material_for(20)
    house = TRACK.house(material.rules)

    def run_house():
        return [
            TRACK.run(name, Entry("builtin", name), material, Conditions()).trajectory
            for name in house
        ]

    stored = [tables.to_parquet(each) for each in trajectories_for(material, 20) + run_house()]

    def check():
        TRACK.replay([tables.from_parquet(content) for content in stored], material)
        run_house()

    job = "Read and replay 33 entries × 8 seeds × 2,520 bars × 20 symbols, and rerun the house"
    yield Figure(job, seconds(check, 2), "s", at_most=2)


def saving():
    simulator = Simulator(material_for(5, 20_000).venue, 8)
    action = weights(8, 5)

    def save_and_restore():
        for _ in range(100_000):
            saved = simulator.state
            simulator.state = saved

    for bar in (100, 20_000):
        while simulator.bar < bar:
            simulator.step(action)
        yield Figure(f"Save and restore at bar {bar:,}", seconds(save_and_restore) * 1e4, "ns")
