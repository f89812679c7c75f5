"""Reading large tables, beside pandas, and looking for copies of the bundled data."""

import numpy as np
import pandas as pd

from arena.datasets.loading import bundled, load_dataset
from arena.sim.overlap import overlaps
from arena.sim.reading import read_prices, read_returns
from tests.benchmarks.harness import Figure, process, ratio, seconds
from tests.support import ARENA

ROWS = 1_000_000


def measure(folder):
    random = np.random.default_rng(0)
    minutes = pd.date_range("2020-01-01", periods=ROWS, freq="min", name="date")
    returns = pd.Series(random.normal(0, 0.001, ROWS).round(6), minutes, name="return")
    returns.to_csv(plain := folder / "returns.csv")
    ours = seconds(lambda: read_returns(plain))
    theirs = seconds(lambda: pd.read_csv(plain, parse_dates=["date"]))
    yield ratio("Read a million dated returns", ours, "pandas.read_csv", theirs, None)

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
        wall, _ = process(ARENA, "data", "inspect", folder / f"{shape}.csv")
        job = f"`arena data inspect`, a million closes, {shape}"
        yield Figure(job, wall, "s", at_most=10)

    known = [load_dataset(info.name).market for info in bundled()]
    panel = read_prices(long).market
    wall = seconds(lambda: any(overlaps(panel, market) for market in known))
    yield Figure("Compare a million closes with all bundled data", wall, "s", at_most=1)
