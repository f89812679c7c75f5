"""Write what a release leaves to later ones: `python -m tests.stored.write FOLDER`.

Run it once, with the release itself. The clock is set to 2016, whose prices ship with arena.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

NOW = [0]
time.time_ns = lambda: NOW[0]  # before arena imports it

from arena import Journal  # noqa: E402
from arena.contest.methods import NEWEST_METHOD  # noqa: E402
from arena.datasets import load_dataset  # noqa: E402
from arena.ledger import Reader  # noqa: E402
from arena.tracks import find_track  # noqa: E402
from tests.model_server import ModelServer  # noqa: E402
from tests.stored.reading import pins, shown_boards  # noqa: E402
from tests.support import arena_json  # noqa: E402

BARS = "seeds = 1\nwarmup = 25\nresamples = 200\n"
RANKS = 'track = "forecast"\nwarmup = 25\nresamples = 200\nhorizon = 1\n'
SMALL = "[synthetic]\nsymbols = 2\nbars = 60\n"
SEASON = """[season]
calendar = "XNYS"
first = 2016-05-27
last = 2016-06-03
symbols = ["A", "B", "C", "D", "E"]
source = "by hand"
"""
FILES = {
    "bars.toml": f"open_code = true\n{BARS}{SMALL}",
    "long.toml": 'seeds = 2\nwarmup = 25\nresamples = 200\n[costs]\nprofile = "realistic"\n',
    "withheld.toml": f'reveal = "retire"\nmax_drawdown = 0.2\n{BARS}{SMALL}',
    "forward.toml": f'{BARS}[forward]\nsymbols = ["A", "B"]\nbars = 3\ncalendar = "XNYS"\n',
    "season.toml": BARS + SEASON,
    "rounds.toml": RANKS + SEASON,
    "ranking.toml": RANKS,
    "quintiles.toml": f'{RANKS}form = "quintiles"\nround_every = 5\n',
    "book.toml": 'track = "book"\nreveal = "retire"\nticks = 200\ntraining_days = 1\n',
    "exam.toml": 'track = "exam"\ndimensions = ["t1"]\nsegments = 1\n',
    "portfolio.toml": 'track = "portfolio"\n[classes]\nA = "equities"\nB = "bonds"',
    "half.py": "def decide(obs):\n    return {obs.symbols[0]: 0.5, obs.symbols[1]: -0.25}\n",
    "features.csv": "available_at,symbol,value\n2015-09-15,A,1.5\n2016-05-31,B,2.5\n",
    "news.csv": "available_at,symbol,text\n2016-01-12,A,Up.\n2016-05-31,,Down.\n",
    "picks.csv": "symbol,prediction\nA,0.9\nB,0.1\nC,0.5\nD,0.3\nE,0.7\n",
}
SUPPLEMENTS = "--features features.csv --news news.csv"
GENERATORS = {
    "bars": ({"synthetic": {"symbols": 2, "bars": 300}}, ["synthetic", "synthetic-edge"]),
    "book": ({"ticks": 200, "training_days": 1}, ["all"]),
    "exam": ({}, []),  # it shares the next one's
    "portfolio": ({}, ["synthetic"]),
    "forecast": ({"synthetic": {"symbols": 5, "bars": 300}}, ["synthetic", "synthetic-edge"]),
}
FINISHING = [
    ["2016-06-10T12:00", line]
    for line in (
        "reveal {league} --name bob --window sealed",
        "advance {league} --window sealed --trust ada",
        "retire {league}",
        "advance {league} --window forward --data {prices}",
        "advance {league} --window season --data {prices} --trust ada",
    )
]


def arena(line):
    return arena_json(*line.split())


def at(moment):
    NOW[0] = int(datetime.fromisoformat(f"{moment}Z").timestamp()) * 10**9


def write_prices(name, first, last, symbols="ABCDE", slip=None, split=None):
    """Write some of the bundled shares under letters.

    On the date `slip`, A's close is one too high. From `split` on, B's prices are halved.
    """
    market = load_dataset("stocks").market
    lines = ["date,symbol,open,close,volume,dividend"]
    for bar, day in enumerate(map(str, market.times.astype("M8[D]"))):
        for column, symbol in enumerate(symbols if first <= day <= last else ""):
            scale = 0.5 if symbol == "B" and split and day >= split else 1
            first_price, close = (scale * grid[bar, column] for grid in (market.open, market.close))
            close += (symbol, day) == ("A", slip)
            lines.append(f"{day},{symbol},{first_price},{close},{market.volume[bar, column]:.0f},0")
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def delivery(last, **faults):
    at(f"{last}T23:00")
    return write_prices("delivery.csv", "2016-04-15", last, **faults)


def start_seasons(league, *windows, options=""):
    at("2016-05-26T22:00")
    for window in windows:
        arena(f"open {league} --rules {window}.toml --window {window} {options}")
        arena(f"commit {league} live: --name liv --window {window}")
    arena(f"commit {league} half.py --name ada --window season")
    arena(f"post {league} A=0.5 B=0.25 E=0.2 --name liv --window season")


def start_forward(league):
    at("2016-06-03T12:00")
    arena(f"open {league} --rules forward.toml --window forward --deadline 2016-06-05T12:00Z")
    arena(f"commit {league} live: --name liv --window forward")
    arena(f"post {league} A=0.5 B=0.25 --name liv --window forward")


def play_windows():
    at("2016-05-20T12:00")
    arena("init finished --rules bars.toml")
    arena("open finished --data synthetic --window bars")
    arena("commit finished half.py --name ada")
    arena("commit finished builtin:momentum --name bob --carry")
    arena("advance finished")
    for name, data, entry in (
        ("withheld", "synthetic", "random"),
        ("long", f"pair.csv --training pair.csv {SUPPLEMENTS}", "risk-managed"),
        ("book", "steady", "template"),
        ("exam", "candles.csv", "trivial"),
        ("portfolio", "pair.csv", "equal_weight"),
        ("ranking", "five.csv", "reversal"),
        ("quintiles", "five.csv", "momentum"),
    ):
        arena(f"open finished --rules {name}.toml --data {data} --window {name}")
        arena(f"commit finished builtin:{entry} --name cy")
        arena("advance finished")
    arena("retire finished --window withheld")
    arena("open finished --data synthetic --window dropped")
    arena("cancel finished dropped --reason leaked")
    arena("key rotate finished")


def play_seasons(model_url):
    """Meet a holiday, a late entrant, a revision, a split, a closure and a delisting."""
    os.environ["NO_KEY"] = "unused"
    gateway = f'[llm.gateways.own]\nbase_url = "{model_url}"\napi_key_env = "NO_KEY"\n'
    Path("season.toml").write_text(FILES["season.toml"] + gateway)
    start_seasons("finished", "season", "rounds", options=SUPPLEMENTS)
    Path("season.toml").write_text(FILES["season.toml"])
    arena("commit finished llm:own/model --name model --window season")
    arena("post finished picks.csv --name liv --window rounds")
    advance, amend = "advance finished --window season --data", "amend finished --window season"
    arena(f"{advance} {delivery('2016-05-27', slip='2016-05-27')}")
    arena("commit finished builtin:momentum --name dee --window season")
    arena(f"{advance} {delivery('2016-05-31')}")
    arena("correct finished season --data delivery.csv --reason typo")
    arena(f"{advance} {delivery('2016-06-01', split='2016-06-01')}")
    arena(f"{amend} --split B 2 2016-06-01 --reason split")
    arena(f"{amend} --closed 2016-06-02 --reason storm")
    arena(f"{amend} --delist E --reason bought")
    arena(f"{advance} {delivery('2016-06-01', split='2016-06-01')}")
    start_forward("finished")
    arena(f"{advance} {delivery('2016-06-03', symbols='ABCD', split='2016-06-01')}")
    arena(f"advance finished --window rounds --data {delivery('2016-06-03')}")


def write_finished():
    play_windows()
    with ModelServer(lambda request: '{"weights": {"C": 0.5}, "rationale": "Why not."}') as model:
        play_seasons(model.url)
    arena(f"advance finished --window forward --data {delivery('2016-06-08', slip='2016-06-08')}")
    arena("correct finished forward --data prices.csv --reason typo")


def write_unfinished(out):
    """Return the events with which this release would finish it."""
    at("2016-05-20T12:00")
    os.environ["ARENA_HOME"] = str(Path("home").resolve())
    arena("init unfinished --rules bars.toml")
    arena("open unfinished --rules withheld.toml --data synthetic --window sealed")
    arena("commit unfinished half.py --name ada")
    arena("commit unfinished builtin:random --name bob --digest-only")
    start_seasons("unfinished", "season")
    arena(f"advance unfinished --window season --data {delivery('2016-05-31')}")
    arena("post unfinished C=1 --name liv --window season")
    start_forward("unfinished")
    shutil.copytree("unfinished", out / "unfinished")
    needless = shutil.ignore_patterns("cache", "receipts", "*lock")
    shutil.copytree("home", out / "home", ignore=needless)
    size = Reader("unfinished").size
    for moment, line in FINISHING:
        at(moment)
        arena(line.format(league="unfinished", prices="prices.csv"))
    return [[event.type, event.payload] for event in Reader("unfinished").events(size)]


def write_journal(out):
    """Return what it shows."""
    market = load_dataset("stocks").market
    changes = market.close[1:201, :3] / market.close[:200, :3] - 1
    Path("project").mkdir()
    arena("journal init project")
    for column, returns in enumerate(changes.T):
        Journal("project").log(returns, {"column": column}, name="hold")
    shutil.copytree("project", out / "project")
    shown = arena("journal show project")
    return {key: shown[key] for key in ("runs", "distinct", "effective_trials")}


def write(out):
    for name, text in FILES.items():
        Path(name).write_text(text)
    write_prices("prices.csv", "2016-04-15", "2016-06-08")
    write_prices("pair.csv", "2015-08-03", "2016-02-15", "AB")
    write_prices("five.csv", "2015-08-03", "2016-02-15")
    table = load_dataset("stocks").market.to_table().to_pylist()
    rows = [row for row in table if row["symbol"] == table[0]["symbol"]][-300:]
    lines = [",".join(map(str, row.values())) for row in rows]
    Path("candles.csv").write_text("\n".join([",".join(rows[0]), *lines]))
    os.environ["ARENA_HOME"] = str(Path("first-home").resolve())
    write_finished()
    expected = {"method": NEWEST_METHOD, "boards": shown_boards("finished"), "pins": {}}
    expected |= {"verified": arena("verify finished"), "journal": write_journal(out)}
    expected |= {"finishing": FINISHING, "ending": write_unfinished(out)}
    for name, (stated, sources) in GENERATORS.items():
        track = find_track(name)
        expected["pins"][name] = pins(track, track.read_rules(stated), sources)
    shutil.copytree("finished", out / "finished")
    shutil.copy("prices.csv", out)
    (out / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write(folder)
