"""Markets, papers and pupils for the exam's tests. It imports little, for the emulator's sake."""

import json
import zlib
from functools import cache

import numpy as np

from arena.contest.track import Conditions, Setting
from arena.core import tables
from arena.datasets.loading import load_dataset
from arena.scoring.field import Competitor, Field
from arena.sim.buffers import strings
from arena.sim.market import Market
from arena.stats.draws import uniforms
from arena.tracks.exam import TRACK
from arena.tracks.exam.generators import Source, generate
from arena.tracks.exam.questions.source import DIMENSIONS
from arena.tracks.exam.track import TRIVIAL, ExamRules


def hourly(price, bars=700, seed=0):
    draws = (uniforms(bytes([seed]), (4, bars, 1)) - 0.5) / 60
    close = price * np.cumprod(1 + draws[0], axis=0)
    open_ = np.vstack([[[price]], close[:-1]])
    high = np.maximum(open_, close) * (1 + abs(draws[1]) / 2)
    low = np.minimum(open_, close) * (1 - abs(draws[2]) / 2)
    times = np.datetime64("2031-03-04", "us") + np.arange(bars) * np.timedelta64(1, "h")
    return Market(times, ("COIN",), close, open_, high, low, abs(draws[3]) * 1e6)


MARKETS = {
    "stocks": lambda: load_dataset("stocks").market,
    "cheap": lambda: hourly(0.00002, seed=1),
}


@cache
def paper(market):
    return generate(Source(MARKETS[market](), market.encode()), list(DIMENSIONS))


def pupils(cases):
    """Return a script in which the model `knows-N` has the key to N% of the cases."""
    keys = {case.prompt: json.dumps(case.expected) for case in cases}

    def script(request):
        draw = zlib.crc32(f"{request.model}{request.prompt}".encode()) % 100
        knows = draw < int(request.model.split("-")[1])
        return keys[request.prompt] if knows else "No idea."

    return script


def window_paper(seed=b"", scored_from=None, **rules):
    rules = ExamRules(**{"dimensions": ["t1"], "segments": 2, **rules})
    return TRACK.prepare(Setting(hourly(100, 80).to_table(), rules, seed, scored_from))


def perfect(material):
    table = TRACK.run("trivial", TRIVIAL, material, Conditions()).trajectory
    answers = strings([json.dumps(case.expected) for case, _ in material.questions])
    return table.set_column(3, "response", answers)


@cache
def standings():
    """Three entrants over two windows, on every dimension."""
    material = window_paper(dimensions=list(DIMENSIONS), segments=1)
    trivial = TRACK.run("trivial", TRIVIAL, material, Conditions()).trajectory
    outcomes = TRACK.replay([trivial, perfect(material)], material)
    floor, right = ({"w1": outcome, "w2": outcome} for outcome in outcomes)
    competitors = [
        Competitor("trivial", "reference", ("w1", "w2"), floor),
        Competitor("steady", "entrant", ("w1", "w2"), right),
        Competitor("skipper", "entrant", ("w1", "w2"), {"w1": right["w1"]}),
        Competitor("latecomer", "entrant", ("w2",), {"w2": right["w2"]}),
    ]
    scores = TRACK.score(Field(competitors, "backtest", 3, pooled=True), material.rules)
    signed = [
        [case.model_dump() for case in material.cases],
        tables.digest(floor["w2"]),
        scores.rows,
    ]
    return scores.rows, json.dumps(signed)
