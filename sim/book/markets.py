"""Seven generated markets, each with an edge that research on a few days can find.

Each takes two streams of draws. `world` is the same on every day of an instance, and sets what
there is to learn. `dice` is the day's own. Products have Prosperity 3's names and limits, so that
files written for it run here unchanged.
"""

from collections.abc import Callable

import numpy as np

from arena.sim.arrays import Floats
from arena.sim.book.day import Day
from arena.sim.book.generator import STEP, Dice, Product, draw_day, fading
from arena.stats.draws import derive_seed

BASKETS = {
    "PICNIC_BASKET1": {"CROISSANTS": 6, "JAMS": 3, "DJEMBES": 1},
    "PICNIC_BASKET2": {"CROISSANTS": 4, "JAMS": 2},
}
STRIKES = (9500, 9750, 10000, 10250, 10500)
EXPIRY_DAY = 8
_DAY_TICKS = 1_000_000 // STEP
_TRADERS = ("Auk", "Crane", "Egret", "Gull", "Heron", "Ibis", "Skua", "Tern")


def steady(number: int, ticks: int, world: Dice, dice: Dice) -> Day:
    value = np.full(ticks, float(round(world.between(9_000, 11_000))))
    resin = Product("RAINFOREST_RESIN", value, round(world.between(4, 7)), 25, 0.25, 0.15)
    return draw_day(number, [resin], dice)


def drift(number: int, ticks: int, world: Dice, dice: Dice) -> Day:
    value = dice.walk(ticks, dice.between(1_900, 2_200), world.between(0.25, 0.45))
    return draw_day(number, [Product("KELP", value, world.between(2.5, 3.5), 25, 0.25, 0.2)], dice)


def spikes(number: int, ticks: int, world: Dice, dice: Dice) -> Day:
    height, memory = world.between(20, 30), world.between(15, 30)
    jumps = (dice.uniform(ticks) < 0.01) * dice.signs(ticks) * height * (0.5 + dice.uniform(ticks))
    value = dice.walk(ticks, dice.between(1_800, 2_200), 0.8) + fading(jumps, 1 - 1 / memory)
    return draw_day(number, [Product("SQUID_INK", value, 1.0, 25, 0.15)], dice)


def baskets(number: int, ticks: int, world: Dice, dice: Dice) -> Day:
    starts = {"CROISSANTS": 4_300, "JAMS": 6_500, "DJEMBES": 13_400}
    values = {name: dice.walk(ticks, start, start / 20_000) for name, start in starts.items()}
    products = [Product(name, value, 0.6, 150) for name, value in values.items()]
    for name, parts in BASKETS.items():
        value = dice.wobble(ticks, world.between(20, 30), world.between(25, 40))
        value += world.between(-60, 60)
        for part, units in parts.items():
            value += units * values[part]
        products.append(Product(name, value, 2.5, 24))
    return draw_day(number, products, dice)


def options(number: int, ticks: int, world: Dice, dice: Dice) -> Day:
    step = world.between(0.9, 1.3)
    rock = dice.walk(ticks, dice.between(9_900, 10_100), step)
    ticks_left = (EXPIRY_DAY - number) * _DAY_TICKS - np.arange(ticks)
    products = [Product("VOLCANIC_ROCK", rock, 0.6, 120)]
    for strike in STRIKES:
        mood = dice.wobble(ticks, world.between(0.05, 0.07), world.between(12, 20))
        value = _call(rock - strike, step * (1 + mood) * np.sqrt(ticks_left))
        products.append(Product(f"VOLCANIC_ROCK_VOUCHER_{strike}", value, 0.6, 60))
    return draw_day(number, products, dice)


def conversions(number: int, ticks: int, world: Dice, dice: Dice) -> Day:
    abroad = np.rint(2 * dice.walk(ticks, dice.between(600, 750), 0.5)) / 2
    transport = _tenths(1.5 + dice.wobble(ticks, 0.2, 500))
    export_tariff = _tenths(world.between(3, 6) + dice.wobble(ticks, 1.0, 1000))
    import_tariff = _tenths(world.between(-3, -1) + dice.wobble(ticks, 0.7, 1000))
    sugar, sunlight = _tenths(dice.walk(ticks, 200, 0.1)), _tenths(55 + dice.wobble(ticks, 8, 2000))
    quotes = [abroad - 0.5, abroad + 0.5, transport, export_tariff, import_tariff, sugar, sunlight]
    value = abroad + dice.wobble(ticks, world.between(2.5, 3.5), 20)
    macarons = Product("MAGNIFICENT_MACARONS", value, 3.0, 18, 0.2)
    return draw_day(number, [macarons], dice, observations=np.column_stack(quotes))


def insider(number: int, ticks: int, world: Dice, dice: Dice) -> Day:
    informed = _TRADERS[world.integers(1, 0, len(_TRADERS) - 1)[0]]
    products = []
    for name in ("KELP", "SQUID_INK"):
        news = (dice.uniform(ticks) < 0.01) * dice.signs(ticks)
        pace = 1 / world.between(15, 25)
        # The news reaches the price slowly, from the tick after the insider has traded on it.
        moves = fading(world.between(8, 12) * pace * np.append(0, news[:-1]), 1 - pace)
        value = dice.walk(ticks, dice.between(1_900, 2_200), 0.4) + moves.cumsum()
        planted = [(tick, int(news[tick]), informed) for tick in np.flatnonzero(news).tolist()]
        products.append(Product(name, value, 1.0, 25, 0.08, planted=planted))
    return draw_day(number, products, dice, _TRADERS)


MARKETS: dict[str, Callable[[int, int, Dice, Dice], Day]] = {
    market.__name__: market
    for market in (steady, drift, spikes, baskets, options, conversions, insider)
}


def generate(market: str, seed: bytes, number: int, ticks: int) -> Day:
    """Return one day of the instance that `seed` picks. No day reveals another's draws."""
    world, dice = derive_seed(seed, market, "world"), derive_seed(seed, market, "day", number)
    return MARKETS[market](number, ticks, Dice(world), Dice(dice))


def _tenths(values: Floats) -> Floats:
    return np.rint(10 * values) / 10


def _call(moneyness: Floats, deviation: Floats) -> Floats:
    """Return Bachelier's price of a call, by arithmetic alone.

    exp(−x) is (1 − x/2²⁰) squared 20 times, and Φ is Abramowitz and Stegun's 26.2.16.
    """
    z = np.abs(moneyness) / deviation
    bell = 1 - z * z / 2 / (1 << 20)
    for _ in range(20):
        bell *= bell
    density, t = 0.3989422804 * bell, 1 / (1 + 0.33267 * z)
    tail = density * t * (0.4361836 + t * (-0.1201676 + t * 0.9372980))
    return np.asarray(np.maximum(moneyness, 0) + deviation * np.maximum(density - z * tail, 0))
