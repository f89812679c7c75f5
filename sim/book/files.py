"""A day as Prosperity's three CSV files: prices, and optionally trades and observations."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from arena.sim.arrays import Floats, Ints
from arena.sim.book.columns import Columns, File, read_columns
from arena.sim.book.day import ABSENT, BID, DEPTH, MAX_PRICE, Day
from arena.sim.book.strategy import Print

MAX_BYTES = 512 << 20  # of one file
MAX_BOOKS = 5_000_000  # ticks × products
_LATEST = 10**15

_SIDES = ("bid", "ask")
_LEVELS = [
    f"{side}_{part}_{level}"
    for side in _SIDES
    for level in range(1, DEPTH + 1)
    for part in ("price", "volume")
]
PRICES_HEADER = ";".join(["day", "timestamp", "product", *_LEVELS, "mid_price", "profit_and_loss"])
_TRADES_HEADER = "timestamp;buyer;seller;symbol;currency;price;quantity"
_OBSERVATIONS_HEADER = (
    "timestamp,bidPrice,askPrice,transportFees,exportTariff,importTariff,sugarPrice,sunlightIndex"
)
_NUMBERED = re.compile(r"round_(\d+)_day_(-?\d+)", re.IGNORECASE)


def read_day(prices: Path, trades: Path | None = None, observations: Path | None = None) -> Day:
    """Read a day. Files that are not given are looked for beside `prices`, by name."""
    return parse_day(*find_files(prices, trades, observations))


def find_files(
    prices: Path, trades: Path | None = None, observations: Path | None = None
) -> tuple[File, File | None, File | None]:
    def find(kind: str, given: Path | None) -> File | None:
        if given:
            return read_file(given)
        name = companion(prices.name, kind, [path.name for path in prices.parent.iterdir()])
        return read_file(prices.with_name(name)) if name else None

    return read_file(prices), find("trades", trades), find("observations", observations)


def read_file(path: Path) -> File:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES >> 20} MiB: give one day in each file")
    return File(path.name, path.read_bytes())


def prices_among(names: Iterable[str]) -> list[str]:
    """Return the names of prices files, by round and day."""
    found = (n for n in names if n.lower().startswith("prices") and n.lower().endswith(".csv"))
    return sorted(found, key=lambda name: (round_and_day(name) or (0, 0), name))


def round_and_day(name: str) -> tuple[int, int] | None:
    found = _NUMBERED.search(name)
    return (int(found[1]), int(found[2])) if found else None


def companion(prices: str, kind: str, names: Collection[str]) -> str | None:
    """Return which of `names` is a prices file's trades or observations.

    Official downloads may end in `_wn` (with names) or `_nn` (no names).
    """
    stem = Path(prices).stem.lower()
    by_lower_case = {name.lower(): name for name in names if "prices" in stem}
    wanted = (f"{stem.replace('prices', kind, 1)}{ending}.csv" for ending in ("", "_wn", "_nn"))
    return next((by_lower_case[name] for name in wanted if name in by_lower_case), None)


def parse_day(prices: File, trades: File | None = None, observations: File | None = None) -> Day:
    """Raise ValueError, with the file and line, for anything that real days do not have."""
    rows = read_columns(
        prices, PRICES_HEADER, ["timestamp", "day", *_LEVELS, "mid_price"], ["product"]
    )
    count = len(rows.lines)
    if not count:
        raise ValueError(f"{prices.name} has a header but no rows")
    timestamps, ticks = np.unique(rows.integers("timestamp", _LATEST), return_inverse=True)
    products, columns = rows.labels["product"]
    rows.check((columns > 0) | bool(products[0]), "the product is missing")
    shape = len(timestamps), len(products)
    if shape[0] * shape[1] > MAX_BOOKS:
        raise ValueError(
            f"{prices.name} has {shape[0]:,} ticks of {shape[1]:,} products; "
            f"the limit is {MAX_BOOKS:,} books in a day"
        )
    places = ticks * shape[1] + columns
    row_at = np.full(shape[0] * shape[1], count)  # a book with no row reads one past the last
    row_at[places[::-1]] = np.arange(count)[::-1]
    rows.check(row_at[places] == np.arange(count), "this product and timestamp came before")
    levels = _levels(rows)[:, :, :, row_at]
    grids = np.moveaxis(levels, 3, 1).reshape(2, *shape, len(_SIDES), DEPTH)
    named = round_and_day(prices.name)
    numbers = named or (0, int(rows.integers("day", MAX_PRICE, 0, -MAX_PRICE)[0]))
    notes = [*rows.notes]
    prints = _trades(trades, notes) if trades else []
    quotes = _observations(observations, notes) if observations else {}
    return Day(
        *numbers,
        timestamps,
        tuple(products),
        grids[0],
        grids[1],
        np.append(rows.floats("mid_price", MAX_PRICE), 0)[row_at].reshape(shape),
        prints,
        quotes,
        (*_warnings(prices, trades, prints, timestamps, products), *notes),
    )


def _levels(rows: Columns) -> NDArray[np.int32]:
    """Return (price, volume) × sides × levels × rows, with one more row that is an empty book."""
    levels = np.full((2, len(_SIDES), DEPTH, len(rows.lines) + 1), ABSENT, np.int32)
    prices, volumes = levels[..., :-1]
    for side, name in enumerate(_SIDES):
        for level in range(DEPTH):
            price, volume = f"{name}_price_{level + 1}", f"{name}_volume_{level + 1}"
            prices[side, level] = rows.integers(price, MAX_PRICE, ABSENT)
            volumes[side, level] = rows.integers(volume, MAX_PRICE, ABSENT)
            absent = prices[side, level] == ABSENT
            rows.check(absent == (volumes[side, level] == ABSENT), f"{price} goes with {volume}")
            if level:
                here, before = prices[side, level], prices[side, level - 1]
                behind = (here < before) if side == BID else (here > before) & (before != ABSENT)
                rows.check(absent | behind, f"{price} must follow a better price")
    return levels


def _trades(file: File, notes: list[str]) -> list[Print]:
    texts = ["symbol", "buyer", "seller"]
    rows = read_columns(file, _TRADES_HEADER, ["timestamp", "price", "quantity"], texts)
    symbols, buyers, sellers = (
        np.array(labels, object)[indices].tolist() for labels, indices in rows.labels.values()
    )
    prices, quantities = (rows.integers(name, MAX_PRICE).tolist() for name in ("price", "quantity"))
    timestamps = rows.integers("timestamp", _LATEST).tolist()
    notes += rows.notes
    return list(zip(symbols, prices, quantities, buyers, sellers, timestamps, strict=True))


def _observations(file: File, notes: list[str]) -> dict[int, tuple[float, ...]]:
    names = _OBSERVATIONS_HEADER.split(",")
    if b"humidity" in file.content[:1000].lower():  # as in 2024
        names[-2:] = "sunlight", "humidity"
    rows = read_columns(file, _OBSERVATIONS_HEADER, names)
    quotes = zip(*(rows.floats(name, MAX_PRICE).tolist() for name in names[1:]), strict=True)
    notes += rows.notes
    return dict(zip(rows.integers("timestamp", _LATEST).tolist(), quotes, strict=True))


def _warnings(
    prices: File, trades: File | None, prints: list[Print], timestamps: Ints, products: list[str]
) -> Iterable[str]:
    effect = "so resting orders can never fill and strategies see no market trades"
    if trades is None:
        yield f"NO TRADES FILE for {prices.name}, {effect}."
        return
    if not prints:
        yield f"NO TRADES in {trades.name}, {effect}."
    ticks, listed = set(timestamps.tolist()), set(products)
    if stray := sum(trade[0] not in listed or trade[5] not in ticks for trade in prints):
        yield f"{stray:,} trades in {trades.name} have no book in {prices.name}, and fill nothing."
    named = round_and_day(prices.name), round_and_day(trades.name)
    if all(named) and named[0] != named[1]:
        yield f"{trades.name} is named for another day than {prices.name}."


def day_files(day: Day) -> list[File]:
    """Return a day's files under their usual names. `parse_day` undoes this."""
    trades = [
        f"{timestamp};{buyer};{seller};{symbol};SEASHELLS;{price}.0;{quantity}"
        for symbol, price, quantity, buyer, seller, timestamp in day.trades
    ]
    quotes = [",".join(map(str, (time, *quote))) for time, quote in day.observations.items()]
    tables = {
        "prices": [PRICES_HEADER, *price_lines(day, day.timestamps, day.mids, 0 * day.mids)],
        "trades": [_TRADES_HEADER, *trades],
        **({"observations": [_OBSERVATIONS_HEADER, *quotes]} if quotes else {}),
    }
    return [
        File(f"{kind}_round_{day.round}_day_{day.number}.csv", "\n".join([*lines, ""]).encode())
        for kind, lines in tables.items()
    ]


def price_lines(day: Day, timestamps: Ints, mids: Floats, pnl: Floats) -> Sequence[str]:
    """Return the rows of a prices file, which are also those of an official activity log."""
    absent = day.volumes == ABSENT
    numbers = np.stack([np.where(absent, ABSENT, day.prices), day.volumes], axis=-1)
    distinct, indices = np.unique(numbers, return_inverse=True)
    spelt = np.array(["" if value == ABSENT else str(value) for value in distinct.tolist()], object)
    columns = [
        [str(day.number)] * mids.size,
        map(str, np.repeat(timestamps, len(day.products)).tolist()),
        day.products * len(timestamps),
        *spelt[indices.reshape(mids.size, -1).T].tolist(),
        map(str, mids.ravel().tolist()),
        map(str, pnl.ravel().tolist()),
    ]
    return list(map(";".join, zip(*columns, strict=True)))
