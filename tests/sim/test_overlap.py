import numpy as np
import pytest

from arena.datasets.loading import bundled, load_dataset
from arena.sim.market import Market
from arena.sim.overlap import overlaps


def market(closes):
    times = (np.datetime64("2031-01-01") + np.arange(len(closes))).astype("M8[us]")
    return Market(times, tuple(f"S{n:04}" for n in range(closes.shape[1])), closes)


def walk(bars, symbols, volatility=0.01, seed=0):
    moves = np.random.default_rng(seed).standard_t(4, (bars, symbols)) * volatility
    return 100 * np.cumprod(1 + moves, axis=0)


DISGUISES = {
    "whole": lambda closes: closes,
    "sliced": lambda closes: closes[3000:3060, 1:2],
    "very short": lambda closes: closes[3000:3020],
    "reordered": lambda closes: closes[::-1, ::-1],
    "rescaled and rounded": lambda closes: np.round(closes[2500:3000] * 7.3, 2),
    "inverted": lambda closes: 1 / closes[2500:3000],
    "single precision": lambda closes: closes[2500:3000].astype(np.float32).astype(float),
    "weekends filled in": lambda closes: np.repeat(closes[2500:3000], [1, 1, 1, 1, 3] * 100, 0),
    "among others": lambda closes: np.column_stack([walk(500, 50), closes[2500:3000, 0]]),
    "extended": lambda closes: np.vstack([closes[2500:2700, :1], walk(800, 1)]),
}


@pytest.mark.parametrize("name", [info.name for info in bundled()])
@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguised_copy_is_found(name, disguise):
    known = load_dataset(name).market
    assert overlaps(market(DISGUISES[disguise](known.close)), known)


def test_prices_rounded_to_cents_are_found():
    stocks = load_dataset("stocks").market
    assert overlaps(market(np.round(stocks.close[:250, :1], 2)), stocks)  # about a dollar each


def test_a_few_shared_bars_are_not_material():
    known = walk(1000, 3)
    assert not overlaps(market(np.vstack([known[-40:], walk(960, 3, seed=1)])), market(known))


INDEPENDENT = {
    "large panel": lambda seed: walk(120, 1000, seed=seed),
    "short panel": lambda seed: walk(14, 500, seed=seed),
    "quiet": lambda seed: walk(500, 20, 1e-6, seed),
    "a tick at a time": lambda seed: np.round(walk(300, 200, 0.001, seed) / 20, 2),
    "mostly flat": lambda seed: np.repeat(walk(30, 50, seed=seed), 20, axis=0),
    "constant": lambda seed: np.zeros((300, 3)),
    "accruing": lambda seed: np.cumprod(np.full((300, 3), 1.0001), axis=0),
}


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_series_raise_no_alarm(kind):
    ours = market(INDEPENDENT[kind](1))
    assert not overlaps(ours, market(INDEPENDENT[kind](2)))
    assert not any(overlaps(ours, load_dataset(info.name).market) for info in bundled())


def test_stocks_that_move_together_are_not_copies():
    closes = load_dataset("stocks").market.close
    assert not overlaps(market(closes[:, ::2]), market(closes[:, 1::2]))


def test_a_fund_that_tracks_a_price_is_not_a_copy():
    spot = walk(2000, 1)
    assert not overlaps(
        market(np.round(spot * walk(2000, 1, 0.001, seed=1) / 100, 2)), market(spot)
    )
