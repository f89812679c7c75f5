"""Write the leagues that a release leaves to later ones: `python write.py FOLDER`.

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

from click.testing import CliRunner  # noqa: E402

from arena.cli.main import main  # noqa: E402
from arena.datasets import load_dataset  # noqa: E402
from arena.ledger import Reader  # noqa: E402
from arena.tables import digest  # noqa: E402
from arena.tracks import find_track  # noqa: E402

BARS = "seeds = 1\nwarmup = 25\nresamples = 200\n"
SMALL = "[synthetic]\nsymbols = 2\nbars = 60\n"
FILES = {
    "bars.toml": f"open_code = true\n{BARS}{SMALL}",
    "withheld.toml": f'reveal = "retire"\nmax_drawdown = 0.2\n{BARS}{SMALL}',
    "forward.toml": f'{BARS}[forward]\nsymbols = ["A", "B"]\nbars = 3\nweekdays = true\n',
    "book.toml": 'track = "book"\nreveal = "retire"\nticks = 200\ntraining_days = 1\n',
    "exam.toml": 'track = "exam"\ndimensions = ["t1"]\nsegments = 1\n',
    "portfolio.toml": 'track = "portfolio"\n[classes]\nA = "equities"\nB = "bonds"',
    "half.py": "def decide(obs):\n    return {obs.symbols[0]: 0.5}\n",
}


GENERATORS = {
    "bars": ({"synthetic": {"symbols": 2, "bars": 300}}, ["synthetic", "synthetic-edge"]),
    "book": ({"ticks": 200, "training_days": 1}, ["all"]),
    "exam": ({}, []),  # it shares the next one's
    "portfolio": ({}, ["synthetic"]),
}


def pins(name, stated, sources):
    """Return a track's house agents, and digests of what it generates and ships."""
    track = find_track(name)
    rules = track.rules_model.parse(stated, name)
    return {
        "rules": rules.model_dump(mode="json", by_alias=True),
        "house": [[key, one.entry.spec, one.role] for key, one in track.house(rules).items()],
        "generated": {each: digest(track.load(each, rules, bytes(32)).table) for each in sources},
        "shipped": {each.name: [digest(each.table), each.tradable] for each in track.shipped()},
    }


def arena(line):
    result = CliRunner().invoke(main, [*line.split(), "--json"])
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return json.loads(result.stdout)


def at(moment):
    NOW[0] = int(datetime.fromisoformat(f"{moment}Z").timestamp()) * 10**9


def write_prices(name, first, last, slip=0):
    """Write two of the bundled shares as A and B. `slip` is added to the last close."""
    table = load_dataset("stocks").market.to_table()
    names = dict(zip(sorted(set(table["symbol"].to_pylist())), "AB", strict=False))
    rows = [r for r in table.to_pylist() if r["symbol"] in names]
    rows = [r for r in rows if first <= f"{r['time']:%F}" <= last]
    rows[-1]["close"] += slip
    lines = [f"{r['time']:%F},{names[r['symbol']]},{r['close']}\n" for r in rows]
    Path(name).write_text("date,symbol,close\n" + "".join(lines))


def start_forward(league):
    arena(f"open {league} --rules forward.toml --window forward --deadline 2016-06-05T12:00Z")
    arena(f"commit {league} live: --name liv --window forward")
    arena(f"post {league} A=0.5 B=0.25 --name liv")


def write_finished():
    at("2016-06-03T12:00")
    arena("init finished --rules bars.toml")
    arena("open finished --data synthetic --window bars")
    arena("commit finished half.py --name ada")
    arena("commit finished builtin:momentum --name bob --carry")
    arena("advance finished")
    for name, data, entry in (
        ("withheld", "synthetic", "random"),
        ("book", "steady", "template"),
        ("exam", "candles.csv", "trivial"),
        ("portfolio", "longer.csv", "equal_weight"),
    ):
        arena(f"open finished --rules {name}.toml --data {data} --window {name}")
        arena(f"commit finished builtin:{entry} --name cy")
        arena("advance finished")
    arena("retire finished --window withheld")
    arena("key rotate finished")
    start_forward("finished")
    at("2016-06-10T12:00")
    arena("advance finished --data slipped.csv")
    arena("correct finished forward --data prices.csv --reason typo")
    windows = [window["name"] for window in arena("status finished")["windows"]]
    boards = [arena(f"board finished --window {window}") for window in windows]
    boards += arena("board finished --standings")["standings"]
    return {b["title"]: [[r["name"], r["rank"], r["score"]] for r in b["rows"]] for b in boards}


def write_unfinished(out):
    """Return the events with which this release would finish it."""
    at("2016-06-03T12:00")
    os.environ["ARENA_HOME"] = str(Path("home").resolve())
    arena("init unfinished --rules bars.toml")
    arena("open unfinished --rules withheld.toml --data synthetic --window sealed")
    arena("commit unfinished half.py --name ada")
    arena("commit unfinished builtin:random --name bob --digest-only")
    start_forward("unfinished")
    shutil.copytree("unfinished", out / "unfinished")
    shutil.copytree("home", out / "home", ignore=shutil.ignore_patterns("receipts", "*lock"))
    size = Reader("unfinished").size
    at("2016-06-10T12:00")
    arena("reveal unfinished --name bob --window sealed")
    arena("advance unfinished --window sealed --trust ada")
    arena("retire unfinished")
    arena("advance unfinished --data prices.csv")
    return [[event.type, event.payload] for event in Reader("unfinished").events(size)]


def write(out):
    for name, text in FILES.items():
        Path(name).write_text(text)
    write_prices("prices.csv", "2016-04-29", "2016-06-08")
    write_prices("longer.csv", "2015-09-01", "2016-02-15")
    write_prices("slipped.csv", "2016-04-29", "2016-06-08", slip=1)
    table = load_dataset("stocks").market.to_table().to_pylist()
    rows = [row for row in table if row["symbol"] == table[0]["symbol"]][-300:]
    lines = [",".join(map(str, row.values())) for row in rows]
    Path("candles.csv").write_text("\n".join([",".join(rows[0]), *lines]))
    os.environ["ARENA_HOME"] = str(Path("first-home").resolve())
    expected = {"boards": write_finished(), "ending": write_unfinished(out)}
    expected["verified"] = arena("verify finished")
    expected["pins"] = {name: pins(name, *given) for name, given in GENERATORS.items()}
    shutil.copytree("finished", out / "finished")
    shutil.copy("prices.csv", out)
    (out / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write(folder)
