"""The six asset classes, maps from symbols to them, and what every portfolio faces."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from arena.sim.reading import DEFAULTS, ReadOptions, read_table
from arena.sim.reading.vocabulary import key
from arena.sim.wording import listed

_SPELLINGS = {
    "equities": "equity stock stocks share shares",
    "bonds": "bond fixedincome treasury treasuries credit",
    "commodities": "commodity",
    "real_estate": "reit reits property realty",
    "cryptocurrency": "crypto cryptos cryptocurrencies cryptoassets digitalassets",
    "cash": "moneymarket cashequivalent cashequivalents tbills",
}
ASSET_CLASSES = tuple(_SPELLINGS)
FLAGSHIPS = dict(zip(ASSET_CLASSES, ("SPY", "TLT", "GLD", "VNQ", "BTC-USD", "BIL"), strict=True))
_CLASS_OF = {
    key(word): name for name, words in _SPELLINGS.items() for word in (name, *words.split())
}
_SYMBOL_HEADERS = ("symbol", "ticker", "asset", "instrument", "code", "name")
_CLASS_HEADERS = ("class", "asset class", "category", "asset type", "type", "group")


class Period(NamedTuple):
    name: str
    start: date
    end: date  # included


STRESS_WINDOWS = (
    Period("2015_china_shock", date(2015, 8, 1), date(2016, 2, 29)),
    Period("2020_covid_flash_crash", date(2020, 2, 1), date(2020, 5, 31)),
    Period("2022_crypto_collapse", date(2022, 5, 1), date(2022, 12, 31)),
)
NORMAL_PERIOD = Period("normal", date(2024, 1, 1), date(2024, 12, 31))
YEAR = 252  # trading days
RISK_FREE = 0.04  # a year
MAX_DRIFT = 0.05  # of a weight from its target, before a rebalance is due


def class_name(spelling: str) -> str:
    """Return the class that a spelling such as "Crypto" or "Real Estate" means."""
    if key(spelling) not in _CLASS_OF:
        raise ValueError(f"{spelling!r} is not an asset class: use {', '.join(ASSET_CLASSES)}")
    return _CLASS_OF[key(spelling)]


def read_classes(
    path: str | Path, symbols: Sequence[str], options: ReadOptions = DEFAULTS
) -> dict[str, str]:
    """Return each symbol's class, in their order, from a table or a JSON object of the two."""
    is_json = Path(path).suffix.lower() == ".json"
    pairs = _json_pairs(Path(path)) if is_json else _table_pairs(path, options)
    try:
        return classes_of(pairs, symbols)
    except ValueError as error:
        raise ValueError(f"{Path(path).name}: {error}") from None


def classes_of(pairs: Iterable[tuple[str, str]], symbols: Sequence[str]) -> dict[str, str]:
    """Return each symbol's class from (symbol, class) pairs, whose other symbols are ignored."""
    stated: dict[str, set[str]] = {}
    for symbol, spelling in pairs:
        if spelling:
            stated.setdefault(symbol.casefold(), set()).add(spelling)
    if missing := [symbol for symbol in symbols if symbol.casefold() not in stated]:
        raise ValueError(
            f"the class map misses {listed(missing)}: give every symbol one of "
            f"{', '.join(ASSET_CLASSES)}"
        )
    return {symbol: _one_class(symbol, stated[symbol.casefold()]) for symbol in symbols}


def flagships(classes: Mapping[str, str]) -> dict[str, str]:
    """Return the symbol that stands for each class present: the usual one, or else its first."""
    members = {name: sorted(s for s in classes if classes[s] == name) for name in ASSET_CLASSES}
    return {
        name: FLAGSHIPS[name] if FLAGSHIPS[name] in symbols else symbols[0]
        for name, symbols in members.items()
        if symbols
    }


def benchmark(classes: Mapping[str, str]) -> str:
    """Return the symbol whose closes set the regime: the flagship of equities, if there are any."""
    return next(iter(flagships(classes).values()))


def _one_class(symbol: str, spellings: set[str]) -> str:
    try:
        names = sorted({class_name(spelling) for spelling in sorted(spellings)})
    except ValueError as error:
        raise ValueError(f"for {symbol}, {error}") from None
    if len(names) > 1:
        raise ValueError(f"{symbol} is in both {names[0]} and {names[1]}: keep one")
    return names[0]


def _table_pairs(path: str | Path, options: ReadOptions) -> list[tuple[str, str]]:
    table = read_table(path, options)
    if len(table.names) == 2 and not table.find(*_CLASS_HEADERS):
        first, second = table.names  # with no header, they are the first pair
        return [(first, second), *zip(table.text(0), table.text(1), strict=True)]
    columns = table.require(*_SYMBOL_HEADERS), table.require(*_CLASS_HEADERS)
    return list(zip(*map(table.text, columns), strict=True))


def _json_pairs(path: Path) -> list[tuple[str, str]]:
    try:
        pairs = json.loads(path.read_bytes(), object_pairs_hook=tuple)  # a symbol may come twice
    except (ValueError, RecursionError):
        pairs = None
    if not isinstance(pairs, tuple) or not all(isinstance(name, str) for _, name in pairs):
        raise ValueError(f'{path.name} is not a class map: write it like {{"SPY": "equities"}}')
    return list(pairs)
