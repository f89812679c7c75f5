"""The chart of a journal: the best Sharpe ratio so far, against the rising bar."""

import math
from functools import partial
from itertools import accumulate

import numpy as np

from arena.checking.results import TRADING_DAYS
from arena.journal.events import Record
from arena.journal.runs import Runs, standing
from arena.scoring.deflation import MIN_BARS, luck_bar
from arena.web.charts import Chart, Line, plot

_GROWTH = 3  # between the sizes at which trials are counted anew


def progress(logged: Runs, trials: int) -> Chart:
    distinct = logged.distinct
    sizes = [_GROWTH**n for n in range(40) if 2 * _GROWTH**n <= len(distinct)]
    counts = np.minimum.accumulate([trials, *map(logged.trials, reversed(sizes))])[::-1]
    bars = [luck_bar(max(int(count), 1)) for count in counts]
    bar = np.interp(np.log1p(range(len(distinct))), np.log([*sizes, len(distinct)]), bars)
    varying = [at for at, each in enumerate(distinct) if each.record.sharpe is not None]
    # The Sharpe ratio of a few bars would dwarf all others.
    varying = [at for at in varying if distinct[at].record.bars >= MIN_BARS] or varying
    leaders = accumulate((distinct[at] for at in varying), partial(max, key=standing(trials)))
    sharpes, per_t = np.array([_annual(each.record) for each in leaders]).T
    numbers = [distinct[at].number for at in varying]
    return plot(
        "Annual Sharpe ratio",
        Line("Best run so far", numbers, sharpes),
        Line("What it needs to pass", numbers, bar[varying] * per_t),
        level=0,
        x_label="Run",
        note="The bar rises with the effective trials. It is lower for a longer or steadier run.",
    )


def _annual(record: Record) -> tuple[float, float]:
    """Return its Sharpe ratio, and how much of one makes a t of 1."""
    root, sharpe = math.sqrt(record.periods_per_year or TRADING_DAYS), record.sharpe or 0.0
    per_t = sharpe / record.t if record.t else 1 / math.sqrt(record.bars)
    return sharpe * root, per_t * root
