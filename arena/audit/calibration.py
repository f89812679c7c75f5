"""How often the gates certify luck, and how often they find skill, by simulation."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from numpy.random import Generator

from arena.audit import forecasts, markets, nulls, sweeps, verdicts
from arena.audit.attack_parts import YEAR, outcome
from arena.audit.markets import DEVIATION, RANDOM_AGENTS
from arena.audit.nulls import NULLS
from arena.audit.verdicts import ENTRIES, Verdicts
from arena.scoring.deflation import deflate, luck_bar
from arena.scoring.gates import ENDLESS_LOOKS
from arena.scoring.market_ratios import MarketRatios
from arena.scoring.outcome import with_market_ratios
from arena.stats.variance_ratios import horizons

GOAL = 0.05
FIELDS = 1000  # which measure a rate at the goal to 0.7 points
NEAR_GOAL = 4  # times as many fields, where a rate lies near the goal
EFFORT = {
    "drifting mean 0.9": NEAR_GOAL,
    "drifting mean 0.95": NEAR_GOAL,
    "sweep: 0.9, drifting mean 0.95": NEAR_GOAL,
    "simulated: `yields`": 3,  # its stretches differ much among themselves
}
NULL_BARS = (126, 252, 756, 2520)
SIMULATED_BARS = (252, 756)
SWEEP_BARS = (252, 756)
FEW_TRIALS_BARS = (252, 383, 756)  # 383 is the most that has no horizon of 64
POWER_ENTRIES = 6  # for each field asked for, since a share near a half is the hardest to measure
WEEK = 5
FORECAST_BARS = (756, 2520)

# A true annual Sharpe ratio, bars, and the least power that method 2 set out to have.
HANDED_IN_POWER = ((3, 252, None), (2, 756, None), (3, 756, 0.83), (1.5, 2520, 0.70))
SIMULATED_POWER = ((3, 252, 0.20), (2, 756, 0.50), (3, 756, 0.94), (1.5, 2520, 0.87))

Trial = Callable[[Generator, int, int], Verdicts]
"""Draws and judges so many records, of so many bars."""


@dataclass(frozen=True)
class Rate:
    """The share of fields, or for power of entries, in which one was certified."""

    returns: str
    bars: int
    certified: float  # by all five gates
    deflation_alone: float  # as in `check`; no board can certify more
    error: float  # the standard error of `certified`
    target: float | None  # the most for luck, and the least for skill


@dataclass(frozen=True)
class Calibration:
    fields: int
    entries: int
    false_certification: list[Rate]
    power: list[Rate]
    missed: list[Rate] | None  # None on too few fields, where chance alone would miss many


@dataclass(frozen=True)
class Experiment:
    name: str
    bars: int
    trial: Trial
    target: float | None = GOAL
    together: int = ENTRIES  # records, of which any one that is certified counts
    batch: int = 20  # groups drawn at once: if simulated, on one market

    def measure(self, groups: int, random: Generator) -> Rate:
        sizes = [min(self.batch, groups - first) for first in range(0, groups, self.batch)]
        drawn = (self.trial(random, size * self.together, self.bars) for size in sizes)
        hits = np.array([each.reshape(2, -1, self.together).any(2).sum(1) for each in drawn])
        certified, alone = (hits.sum(0) / groups).tolist()
        # Groups that share a market are not independent, so the batches' own scatter counts too.
        scatter = np.square(hits[:, 0] - certified * np.array(sizes)).sum()
        error = math.sqrt(max(groups * certified * (1 - certified), scatter)) / groups
        return Rate(self.name, self.bars, certified, alone, error, self.target)


def calibrate(
    fields: int = FIELDS,
    seed: int = 0,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Calibration:
    """Simulate so many fields for each null and length, and six times as many skilled entries."""
    luck, skill = list(luck_experiments()), list(skill_experiments())
    jobs = [(each, EFFORT.get(each.name, 1) * fields) for each in luck]
    jobs += [(each, POWER_ENTRIES * fields) for each in skill]
    jobs += [(each, fields) for each in forecast_experiments()]
    jobs += [(each, NEAR_GOAL * fields) for each in few_trials_experiments()]
    rates = []
    for number, (experiment, groups) in enumerate(jobs):
        rates.append(experiment.measure(groups, np.random.default_rng([seed, number])))
        report(number + 1, len(jobs))
    false = [rate for rate in rates if rate.target == GOAL]
    power = [rate for rate in rates if rate.target != GOAL]
    missed = [rate for rate in false if rate.certified > GOAL]
    missed += [rate for rate in power if rate.certified < (rate.target or 0)]
    return Calibration(fields, ENTRIES, false, power, missed if fields >= FIELDS else None)


def luck_experiments() -> Iterator[Experiment]:
    for (name, null), bars in product(NULLS.items(), NULL_BARS):
        yield Experiment(name, bars, partial(_handed_in, null=null))
    for (name, agents), bars in product(RANDOM_AGENTS.items(), SIMULATED_BARS):
        yield Experiment(f"simulated: {name}", bars, agents)
    for (name, sweep), bars in product(sweeps.SWEEPS.items(), SWEEP_BARS):
        yield Experiment(f"sweep: {name}", bars, partial(sweeps.checked, sweep=sweep))
    yield Experiment("standings, at any weekly look", 10 * YEAR, _ever_certified)


def skill_experiments() -> Iterator[Experiment]:
    alone = partial(Experiment, together=1, batch=250)
    for sharpe, bars, target in HANDED_IN_POWER:
        yield alone(f"Sharpe {sharpe}", bars, partial(_handed_in, annual_sharpe=sharpe), target)
    for sharpe, bars in ((3, 756), (1.5, 2520)):
        trial = partial(_handed_in, null=nulls.student, annual_sharpe=sharpe)
        yield alone(f"Sharpe {sharpe}, Student t3", bars, trial, None)
    for sharpe, bars, target in SIMULATED_POWER:
        trial = partial(markets.skilled, annual_sharpe=sharpe)
        yield alone(f"simulated: Sharpe {sharpe}", bars, trial, target, batch=ENTRIES)


def forecast_experiments() -> Iterator[Experiment]:
    """Luck and then skill on the forecast track. Each skilled entry costs as much as a field."""
    for (name, null), bars in product(forecasts.UNSKILLED.items(), FORECAST_BARS):
        yield Experiment(f"forecast: {name}", bars, null, batch=100)
    sizes = (100, 0, 756), (100, 0, 2520), (500, 0, 756), (500, 0.3, 756), (500, 0.3, 2520)
    for spearman, (symbols, leaning, bars) in product((0.02, 0.05), sizes):
        trial = partial(forecasts.skilled, spearman=spearman, symbols=symbols, leaning=leaning)
        name = f"forecast: {spearman} on {symbols} symbols" + ", with sector bets" * bool(leaning)
        yield Experiment(name, bars, trial, None, together=1, batch=ENTRIES)


def few_trials_experiments() -> Iterator[Experiment]:
    """The hardest null, at the counts that `check` may be given and no board of 50 would try."""
    for trials, bars in product((1, 10), FEW_TRIALS_BARS):
        name = f"check: drifting mean 0.95, best of {trials}"
        yield Experiment(name, bars, partial(_checked, trials=trials), together=trials, batch=100)


def _checked(random: Generator, records: int, bars: int, trials: int) -> Verdicts:
    edges = nulls.drifting(random, (records, bars), memory=0.95) * DEVIATION
    return np.tile(verdicts.deflation_passed(edges, trials), (2, 1))


def _handed_in(
    random: Generator,
    records: int,
    bars: int,
    null: nulls.Null = nulls.normal,
    annual_sharpe: float = 0,
) -> Verdicts:
    returns = null(random, (records, bars))
    returns += annual_sharpe / math.sqrt(YEAR)
    returns *= DEVIATION
    return verdicts.of_handed_in(returns)


def _ever_certified(random: Generator, records: int, bars: int) -> Verdicts:
    """Test noise after every week, on a market so well known that it calls for no caution."""
    returns, trials = nulls.normal(random, (records, bars)) * DEVIATION, ENTRIES * ENDLESS_LOOKS
    market = MarketRatios((1.0,) * len(horizons(bars)), markets.SYMBOLS - 1)
    # For normal returns G is all but t², so only looks at which t is near the bar can pass.
    t = returns.cumsum(1) / np.sqrt(np.square(returns).cumsum(1))
    passed = np.zeros((2, records), dtype=bool)
    for index, week in np.argwhere(t[:, WEEK - 1 :: WEEK] > luck_bar(trials) - 0.2):
        record = returns[index, : WEEK * (week + 1)]
        if not passed[0, index] and replace(deflate(record, trials), market=market).passed:
            look = with_market_ratios(outcome(record), market)
            passed[:, index] |= verdicts.of_outcomes([look], pooled=True)[:, 0]
    return passed
