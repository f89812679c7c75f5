"""A year of minute bars."""

from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq

from arena.sim.synthetic import synthetic_market
from tests.benchmarks.bench_wide import figures, window

DAYS, MINUTES = 252, 390


def write_file(path, days=DAYS):
    market = synthetic_market(b"minutes", 5, days * MINUTES)
    opening = np.busday_offset("2021-01-04", np.arange(days)) + np.timedelta64(14 * 60 + 30, "m")
    times = (opening[:, None] + np.arange(MINUTES).astype("m8[m]")).ravel().astype("M8[us]")
    close, opens = (100 * (grid / 100) ** 0.02 for grid in (market.close, market.open))
    volume = (market.volume * market.close / 1e4).round()
    pq.write_table(
        replace(market, times=times, close=close, open=opens, volume=volume).to_table(), path
    )


def measure(folder):
    write_file(file := folder / "minutes.parquet")
    job = f"{DAYS * MINUTES:,} bars of 5 symbols, with 5 Python entries"
    yield from figures(job, window(folder / "league", file, 5))
