"""Agents with no skill, or a known amount, through the real simulator. Trading is free."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache, partial

import numpy as np
from numpy.random import Generator

from arena.audit import nulls, verdicts
from arena.audit.attack_parts import YEAR, outcome
from arena.audit.verdicts import Verdicts
from arena.datasets.loading import load_dataset
from arena.scoring.outcome import with_market_ratios
from arena.sim.market import Market
from arena.sim.synthetic import synthetic_market
from arena.stats.arrays import Floats
from arena.tracks.bars.material import Material, prepare
from arena.tracks.bars.rules import BarsRules

SYMBOLS = 20
DEVIATION = 0.10 / math.sqrt(YEAR)  # of an entry's returns
HELD_BARS = 21
_OWN, _INDEX = 0.03, 0.01  # the deviations of a plain market's moves
_RULES = {"costs": "frictionless", "seeds": 1, "warmup": 1, "cash": 0.0}

MarketMaker = Callable[[Generator, int], Market]  # of so many scored bars


def plain(random: Generator, bars: int, index: nulls.Null = nulls.normal) -> Market:
    """Return closes whose own moves are normal, around an index that `index` draws."""
    moves = (
        _OWN * nulls.normal(random, (bars + 1, SYMBOLS)) + _INDEX * index(random, (1, bars + 1)).T
    )
    times = np.busday_offset([date(2001, 1, 1)], np.arange(bars + 1)).astype("M8[us]")
    return Market(times, tuple(f"S{n:02}" for n in range(SYMBOLS)), 100 * (1 + moves).cumprod(0))


def synthetic(random: Generator, bars: int, edge: float = 0) -> Market:
    return synthetic_market(random.bytes(32), SYMBOLS, bars + 1, edge=edge)


def real(random: Generator, bars: int, name: str) -> Market:
    """Return a stretch of a dataset that comes with arena, from a random day."""
    first = int(random.integers(len(_dataset(name).times) - bars))
    return _dataset(name).between(first, first + bars + 1)


@dataclass(frozen=True)
class RandomAgents:
    """A third of them draw new weights monthly, a third about quarterly, and a third never."""

    market: MarketMaker
    timers: bool = False  # they hold every symbol alike, long or short
    size_once_ahead: float = 1.0
    lead: float = 3.5  # in standard errors: just over the bar

    def __call__(self, random: Generator, agents: int, bars: int) -> Verdicts:
        material = _material(self.market(random, bars))
        moves = _moves(material)
        weights = self._weights(random, agents, moves)
        periods = np.split(moves, range(HELD_BARS, bars, HELD_BARS))
        returns = np.hstack([held @ each.T for held, each in zip(weights, periods, strict=True)])
        sizes = nulls.sizes_once_ahead(
            _less_market(returns, material), self.lead, self.size_once_ahead
        )
        # Free trading earns just these products, so they tell which agents could pass.
        likely = verdicts.could_pass(_less_market(returns * sizes, material))
        passed = np.zeros((2, agents), dtype=bool)
        if len(likely):
            targets = weights[:, likely][np.arange(bars) // HELD_BARS] * sizes[likely].T[..., None]
            passed[:, likely] = _judged(material, targets)
        return passed

    def _weights(self, random: Generator, agents: int, moves: Floats) -> Floats:
        """Return periods × agents × symbols."""
        periods, symbols = math.ceil(len(moves) / HELD_BARS), moves.shape[1]
        drawn = random.uniform(-1, 1, (periods, agents, 1 if self.timers else symbols))
        redrawn = random.random((periods, agents)) < np.resize([1, 1 / 3, 0], agents)
        latest = np.maximum.accumulate(redrawn * np.arange(periods)[:, None])
        weights = np.take_along_axis(drawn, latest[..., None], 0) * np.ones(symbols)
        usual = (weights[0] @ moves.T).std()
        return np.asarray(weights * min(DEVIATION / usual, 1.5 / symbols))


RANDOM_AGENTS: Mapping[str, RandomAgents] = {
    "a plain market": RandomAgents(plain),
    "fat tails, clustered": RandomAgents(synthetic),
    "symbols that drift": RandomAgents(partial(synthetic, edge=1.25)),
    "timing an index that drifts": RandomAgents(
        partial(plain, index=partial(nulls.drifting, memory=0.95)), timers=True
    ),
    "stopping once ahead": RandomAgents(plain, size_once_ahead=0),
    "halving once ahead": RandomAgents(plain, size_once_ahead=0.5),
    **{
        f"`{name}`": RandomAgents(partial(real, name=name))
        for name in ("stocks", "fx", "energy", "yields")
    },
}


def skilled(random: Generator, agents: int, bars: int, annual_sharpe: float) -> Verdicts:
    """Judge agents that see each next move, through the noise that gives this Sharpe ratio."""
    material = _material(plain(random, bars))
    sharpe, free = annual_sharpe / math.sqrt(YEAR), SYMBOLS - 1
    sight = sharpe / math.sqrt(free - 2 * sharpe * sharpe)
    views = random.uniform(-math.sqrt(3), math.sqrt(3), (bars, agents, SYMBOLS))
    views += sight / _OWN * _moves(material)[:, None]
    views -= views.mean(2, keepdims=True)
    return _judged(material, views * (DEVIATION / _OWN / math.sqrt(free)))


@cache
def _dataset(name: str) -> Market:
    return load_dataset(name).market


def _material(market: Market) -> Material:
    """Open each bar at the close before, so that a decision earns the very next move."""
    opens = np.where(
        np.isnan(market.close), np.nan, np.vstack([market.close[:1], market.close[:-1]])
    )
    gapless = Market(
        market.times, market.symbols, market.close, open=opens, dividend=market.dividend
    )
    return prepare(gapless, BarsRules.parse(_RULES, "the audit's rules"), b"audit")


def _moves(material: Material) -> Floats:
    """Return scored bars × symbols of total returns."""
    tape = material.venue.tape
    return np.column_stack([tape.total_return(symbol)[1:] for symbol in tape.symbols])


def _less_market(returns: Floats, material: Material) -> Floats:
    centred = material.market_return - material.market_return.mean()
    betas = returns @ centred / (centred @ centred)
    return np.asarray(returns - np.outer(betas, material.market_return))


def _judged(material: Material, targets: Floats) -> Verdicts:
    agents = targets.shape[1]
    history = material.simulator(agents).play(targets)
    outcomes = [
        outcome(
            history.returns[:, run],
            net_exposure=history.net_exposure[:, run],
            gross_exposure=history.gross_exposure[:, run],
            market_return=material.market_return,
        )
        for run in range(agents)
    ]
    return verdicts.of_outcomes([with_market_ratios(o, material.market_ratios) for o in outcomes])
