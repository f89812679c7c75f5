"""Reading large tables, beside pandas, and looking for copies of the bundled data."""

import sys
from functools import partial

import numpy as np
import pandas as pd

from arena.datasets.loading import bundled, load_dataset
from arena.sim.overlap import overlaps
from arena.sim.reading import read_prices, read_returns
from tests.benchmarks.harness import Figure, process, ratio, seconds
from tests.support import ARENA

ROWS = 1_000_000
WRITE_BARS = """
import sys, duckdb
duckdb.sql(f'''COPY (
    SELECT DATE '2015-01-05' + (day // 5 * 7 + day % 5)::INT AS date, 'S' || n AS symbol,
        round(100 + random(), 4) AS open, round(101 + random(), 4) AS high,
        round(99 + random(), 4) AS low, round(100 + random(), 4) AS close,
        (random() * 1e7)::INT AS volume
    FROM range(2520) days(day), range({sys.argv[2]}) symbols(n) ORDER BY day, n
) TO '{sys.argv[1]}' ''')
"""


def measure(folder):
    random = np.random.default_rng(0)
    minutes = pd.date_range("2020-01-01", periods=ROWS, freq="min", name="date")
    returns = pd.Series(random.normal(0, 0.001, ROWS).round(6), minutes, name="return")
    returns.to_csv(plain := folder / "returns.csv")
    ours = seconds(lambda: read_returns(plain))
    theirs = seconds(lambda: pd.read_csv(plain, parse_dates=["date"]))
    yield ratio("Read a million dated returns", ours, "pandas.read_csv", theirs, 1)

    spelling = "%d.%m.%Y %H:%M"
    returns.to_csv(german := folder / "de.csv", sep=";", decimal=",", date_format=spelling)
    ours = seconds(lambda: read_returns(german), 1)
    told = {"sep": ";", "decimal": ",", "parse_dates": ["date"], "date_format": spelling}
    theirs = seconds(lambda: pd.read_csv(german, **told), 1)
    yield ratio("The same from a German spreadsheet", ours, "pandas, told the format", theirs, None)

    days = pd.bdate_range("2015-01-01", periods=2500, name="date")
    closes = 100 * np.cumprod(1 + random.normal(0, 0.01, (len(days), 400)), axis=0)
    wide = pd.DataFrame(closes.round(4), days).add_prefix("S").rename_axis(columns="symbol")
    wide.stack().rename("close").to_csv(long := folder / "long.csv")
    wide.to_csv(folder / "wide.csv")
    for shape in ("long", "wide"):
        ours = seconds(partial(read_prices, path := folder / f"{shape}.csv"))
        theirs = seconds(partial(pd.read_csv, path, parse_dates=["date"]))
        yield ratio(f"Read a million closes, {shape}", ours, "pandas.read_csv", theirs, 1)
        wall, _ = process(ARENA, "data", "inspect", path)
        job = f"`arena data inspect`, a million closes, {shape}"
        yield Figure(job, wall, "s", at_most=10)

    read = "import sys, arena.sim.reading as r; r.read_prices(sys.argv[1])"
    taken = {}
    for symbols in (750, 3000):
        # In a process of its own, since a child's peak memory starts at its parent's.
        process(sys.executable, "-c", WRITE_BARS, path := folder / "bars.csv", symbols)
        taken[symbols], memory = process(sys.executable, "-c", read, path)
    yield Figure("Read 3,000 symbols × 10 years of bars, long", taken[3000], "s")
    yield Figure("Its peak memory", memory, "MB", at_most=1500)
    yield Figure("Its time over that of 750 symbols", taken[3000] / taken[750], "×", at_most=5)

    known = [load_dataset(info.name).market for info in bundled()]
    panel = read_prices(long).market
    wall = seconds(lambda: any(overlaps(panel, market) for market in known))
    yield Figure("Compare a million closes with all bundled data", wall, "s", at_most=1)
