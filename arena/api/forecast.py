"""Score one forecast on one period, with no league."""

from datetime import date
from typing import Any

import numpy as np

from arena.api.inputs import Data
from arena.core.models import Json
from arena.datasets.loading import load_dataset
from arena.sim.bars import Tape
from arena.sim.market import Market
from arena.sim.reading import DEFAULTS, ReadOptions, read_table
from arena.sim.splits import described
from arena.tracks.forecast import forms
from arena.tracks.forecast.rounds import FIGURES, Target


def score_forecast(
    forecast: Any, data: Data, start: date | str, end: date | str, options: ReadOptions = DEFAULTS
) -> Json:
    """Score a file or a data frame on the returns from the close of `start` to that of `end`.

    On a day with no bar, the close before it stands. `options` apply to both files.
    """
    table, loaded = read_table(forecast, options), load_dataset(data, options)
    market = loaded.market
    first, last = (_close_of(market, np.datetime64(day, "D")) for day in (start, end))
    if first >= last:
        raise ValueError(f"no bar lies after {start} and by {end}: give a later --to")
    target = Target.between(Tape.of(market), first, last, np.ones(len(market.symbols), bool))
    if len(target.returns) < 2:
        raise ValueError(f"a forecast compares symbols, and fewer than two have a price on {start}")
    if splits := [split for split in loaded.splits if target.start < split.time <= target.end]:
        raise ValueError(f"{loaded.name}: {' '.join(described(splits))}")
    form = forms.form_of(table)
    grid = forms.as_grid(forms.read(table, market.symbols), form, market.symbols)
    scored = target.score(grid[None], np.ones(1, bool))
    keys = [key for key in ("symbols", "forecasts", *FIGURES[form]) if not np.isnan(scored[key][0])]
    days = np.datetime_as_string([target.start, target.end], "D").tolist()
    return {"form": form, "from": days[0], "to": days[1]} | {k: scored[k][0].item() for k in keys}


def _close_of(market: Market, day: np.datetime64) -> int:
    days = market.times.astype("M8[D]")
    if not days[0] <= day <= days[-1]:
        raise ValueError(f"the prices run from {days[0]} to {days[-1]}, and so lack {day}")
    return int(np.searchsorted(days, day, "right")) - 1
