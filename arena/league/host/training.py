"""The training data of an opening, which ends before anything that it would give away."""

from dataclasses import replace
from typing import Any

import numpy as np

from arena.contest.track import Setting, Track
from arena.core.dataset import Dataset
from arena.league.protocol.deliveries import is_market
from arena.sim.market import Market
from arena.sim.panel.timeline import closing_times, shown


def training_part(
    offered: Dataset, track: Track[Any, Any], setting: Setting[Any] | None, same_dates: bool
) -> Dataset:
    """Return what may be public of `offered`. `setting` is the window's, if it has data yet."""
    if offered.origin == "fetched":
        raise ValueError("fetched data is published as a hash only, so it cannot be --training")
    if not is_market(offered.table):
        raise ValueError("--training takes bars of prices, which this track does not trade")
    market = Market.from_table(offered.table)
    if setting and same_dates:
        end = track.secret_from(setting)
        market = market.between(0, int(np.searchsorted(market.times, end)))
        if len(market.times) < 2:
            raise ValueError(
                f"{offered.name} has no bars to train on before {end.astype('M8[D]')}, from when "
                "the window's are secret: give earlier ones, or set a later `start` in the rules"
            )
    table = market.to_table()
    if setting and track.overlaps(setting.data, table, setting.rules):
        raise ValueError(f"{offered.name} repeats bars that the window scores: leave them out")
    tables = shown(offered.tables, market.symbols, closing_times(market))
    first, last = np.datetime_as_string(market.times[[0, -1]], "D")
    note = f"Published {len(market.times):,} bars to train on, from {first} to {last}."
    return replace(offered, table=table, tables=tables, notes=(note,))
