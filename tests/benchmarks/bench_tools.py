"""The analyst's tools: each command with its start-up, and at ten times the size."""

import json
import os

import numpy as np

from arena.scoring.series import Series
from arena.sim.synthetic import synthetic_market
from arena.tools.rediscovery import rediscover
from tests.arena.tools.files import BRIEFING, days, noise, table
from tests.benchmarks.harness import Figure, process, seconds
from tests.support import ARENA

BARS, TASKS, LEGS, KNOWN = 2520, 500, 100, 10_000

JOBS = {
    "regime": "a.csv b.csv regimes.csv",
    "select": "many.csv --utility sharpe",
    "uncertainty": "a.csv --outcomes hits.csv --confidences judges.csv --reference b.csv",
    "decay-prior": "--measured-ic a.csv --adoption 0.2 --theta 0.05 --delta-max 0.3",
    "score-allocation": "many.csv --allow-shorts",
    "greeks": "--book book.json",
    "rediscover": "a.csv many.csv",
    "canary": "seed --detect many.csv",
    "audit-briefing": "briefing.json",
    "seal": "many.csv",
    "unseal": "many.csv.sealed --out opened.csv",
    "realism": "market.csv",
    "memory": "tasks.csv",
}


def measure(folder):
    usual, tenfold = (_commands(folder / str(scale), scale) for scale in (1, 10))
    for name in JOBS:
        yield Figure(f"`arena {name}`, with start-up", usual[name], "s", at_most=1)
    worst = max(JOBS, key=lambda name: tenfold[name] / usual[name])
    growth, note = tenfold[worst] / usual[worst], f"`{worst}`: {tenfold[worst]:.2f} s"
    yield Figure("The most that a tool slows at ten times the size", growth, "×", 10, note=note)
    yield from _rediscovery()


def _commands(folder, scale):
    """Time each command once, since `seal` and `unseal` never replace a file."""
    _write_inputs(folder, scale)
    options = {"cwd": folder, "env": os.environ | {"ARENA_HOME": str(folder / "home")}}
    return {
        name: process(ARENA, name, *words.split(), **options)[0] for name, words in JOBS.items()
    }


def _write_inputs(folder, scale):
    folder.mkdir()
    bars, random = BARS * scale, np.random.default_rng(0)
    dates = days(bars).astype(str)

    def dated(name, **columns):
        table(folder / name, date=dates, **{key: list(each) for key, each in columns.items()})

    dated("a.csv", a=noise(1, bars))
    dated("b.csv", b=noise(2, bars))
    dated("many.csv", **{f"s{n}": noise(n, bars).round(6).tolist() for n in range(20)})
    dated("regimes.csv", regime=random.choice(["calm", "crisis", "trend"], bars))
    dated("hits.csv", outcome=random.integers(0, 2, bars))
    dated("judges.csv", one=random.random(bars), two=random.random(bars))
    closes = synthetic_market(b"", 5, bars).close.T
    dated("market.csv", **{f"close {n}": each.tolist() for n, each in enumerate(closes)})
    arms = ("baseline", "retrieval", "oracle", "poisoned")
    table(folder / "tasks.csv", **{a: random.random(TASKS * scale) + (a == arms[1]) for a in arms})
    legs = [
        {"strike": 50 + n, "t_years": 1, "is_call": True, "qty": 1} for n in range(LEGS * scale)
    ]
    book = {"spot": 100, "rate": 0.04, "vol": 0.2, "legs": legs}
    (folder / "book.json").write_text(json.dumps(book))
    rows = BRIEFING["sections"][0]["rows"]
    sections = [{"asset_area": f"area {n}", "rows": rows} for n in range(10 * scale)]
    (folder / "briefing.json").write_text(json.dumps({"sections": sections}))


def _rediscovery():
    library, times = noise(0, (KNOWN, BARS)), days(2 * BARS).astype("M8[us]")
    own = Series("new", noise(1, BARS), times[:BARS])
    fields = {
        "as arrays": {str(n): row for n, row in enumerate(library)},
        "on differing dates": [
            Series(str(n), row, times[n % 500 :][:BARS]) for n, row in enumerate(library)
        ],
    }
    for how, known in fields.items():
        job = f"`rediscover` against {KNOWN:,} strategies of {BARS:,} bars, {how}"
        yield Figure(job, seconds(lambda known=known: rediscover(own, known), 2), "s", at_most=2)
