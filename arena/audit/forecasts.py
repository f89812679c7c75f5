"""Rankings with no skill, or a known amount, through the forecast track's scorer.

Returns share sector factors, so a ranking that leans on sectors makes few independent bets.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from arena.audit import nulls, verdicts
from arena.audit.verdicts import ENTRIES, Verdicts
from arena.scoring.field import Competitor, Field
from arena.stats.arrays import Floats
from arena.stats.forecasts import ranks
from arena.tracks.forecast import TRACK
from arena.tracks.forecast.rounds import outcome
from arena.tracks.forecast.rules import ForecastRules

SECTORS = 10
SECTOR_SHARE = 0.3  # of a symbol's variance


@dataclass(frozen=True)
class Unskilled:
    """Each field has a market of its own. Its symbols all have the same expected return."""

    fixed: bool  # a ranking that favours some sectors throughout, or else a new one each round
    horizon: int = 5
    step: int = 5
    symbols: int = 50

    def __call__(self, random: Generator, entries: int, bars: int) -> Verdicts:
        rules = ForecastRules(horizon=self.horizon, round_every=self.step, delay=0)
        starts = np.array(rules.rounds(bars))
        shape = (1 if self.fixed else len(starts), ENTRIES, self.symbols)
        views = _unit_ranks(_by_sector(random, shape, 0.7 if self.fixed else 0))
        fields = []
        for _ in range(entries // ENTRIES):
            levels = _by_sector(random, (bars + 1, self.symbols), draw=nulls.student).cumsum(0)
            targets = _unit_ranks(levels[starts + self.horizon] - levels[starts])
            fields.append((views @ targets[..., None])[..., 0].T)
        return judged(np.vstack(fields), rules)


UNSKILLED: Mapping[str, Unskilled] = {
    "random rankings": Unskilled(fixed=False),
    "a fixed ranking of sectors": Unskilled(fixed=True),
    "5 bars' return, on every bar": Unskilled(fixed=True, step=1),
    "20 bars' return, on every fifth": Unskilled(fixed=True, horizon=20),
}


def skilled(
    random: Generator, entries: int, bars: int, spearman: float, symbols: int, leaning: float
) -> Verdicts:
    """Judge weekly rankings of this mean rank correlation. `leaning` is as `SECTOR_SHARE`."""
    rules = ForecastRules(delay=0)
    returns = _by_sector(random, (len(rules.rounds(bars)), symbols))
    targets, sight = _unit_ranks(returns), 2 * math.sin(math.pi * spearman / 6)
    # What all symbols share moves no rank, and few symbols blur the ranks.
    sight *= (
        (symbols + 1) / symbols * math.sqrt((1 - leaning / SECTORS) / (1 - SECTOR_SHARE / SECTORS))
    )
    views = (sight * returns + _by_sector(random, returns.shape, leaning) for _ in range(entries))
    return judged(np.array([(_unit_ranks(each) * targets).sum(1) for each in views]), rules)


def judged(spearman: Floats, rules: ForecastRules) -> Verdicts:
    """Judge entries × rounds as a board does. Only those that could pass are scored in full."""
    entries, rounds = spearman.shape
    sums = np.add.reduceat(spearman, range(0, rounds, rules.overlap), axis=1)
    starts = np.array(rules.rounds(rounds * rules.step + rules.reach)[:rounds], "M8[D]")
    spans = starts, starts + np.timedelta64(rules.horizon, "D")
    passed = np.zeros((2, entries), bool)
    likely = verdicts.could_pass(sums).tolist()
    for first in range(0, len(likely), ENTRIES):
        field = []
        for at in likely[first : first + ENTRIES]:
            columns = {"forecasts": np.ones(rounds), "edge": spearman[at], "spearman": spearman[at]}
            played = {"w": outcome(*spans, columns, rules, unadjusted=False)}
            field.append(Competitor(str(at), "entrant", ("w",), played))
        passed |= verdicts.of_rows(
            TRACK.score(Field(field, "sealed", ENTRIES), rules).rows, entries
        )
    return passed


def _by_sector(
    random: Generator,
    shape: tuple[int, ...],
    share: float = SECTOR_SHARE,
    draw: nulls.Null = nulls.normal,
) -> Floats:
    """Return draws of variance 1, of which `share` is common to a sector. Symbols come last."""
    rows, symbols = math.prod(shape[:-1]), shape[-1]
    common = draw(random, (rows, SECTORS))[:, np.arange(symbols) % SECTORS]
    own = nulls.normal(random, (rows, symbols))
    return (math.sqrt(share) * common + math.sqrt(1 - share) * own).reshape(shape)


def _unit_ranks(values: Floats) -> Floats:
    """Return vectors whose products are rank correlations."""
    symbols = values.shape[-1]
    centred = ranks(values.reshape(-1, symbols)) - (symbols - 1.0)
    return np.reshape(centred / math.sqrt((symbols**3 - symbols) / 3), values.shape)
