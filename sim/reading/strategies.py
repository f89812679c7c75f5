"""Which columns of a table measure a strategy, and which only stand beside one.

A header's word counts only where the values bear it out, since BP and COST are also tickers.
"""

from collections.abc import Mapping

import numpy as np

from arena.sim import shapes
from arena.sim.arrays import Floats
from arena.sim.reading.meaning import is_money, names_returns
from arena.sim.reading.vocabulary import about, only_about, says

_FEWEST_TO_JUDGE = 12
_WEIGHT_OF = r"^(w|wt|weight)(?=[_. ]\w)|(?<=(?-i:[A-Z])[_. ])(w|wt|weight)$"  # not equal_weight


def among(table: Mapping[str, Floats]) -> list[str]:
    """Name the strategies among columns of one length, each of which holds some number."""
    columns = {name: values[~np.isnan(values)] for name, values in table.items()}
    named = [name for name in columns if _is_named_returns(name, columns[name])]
    if plain := _plain_returns(columns, named) or (not named and _plain_equity(columns)):
        return plain
    rest = [name for name in columns if not _is_companion(name, columns[name], bool(named))]
    weights = _weights({name: table[name] for name in rest})
    rest = [name for name in rest if name not in weights]
    if any(shapes.is_smooth(columns[name]) for name in rest):
        rest = [n for n in rest if n in named or not about(n, "change") or _is_level(columns[n])]
    if any(shapes.gains_and_loses(columns[name]) for name in rest):
        rest = [name for name in rest if name in named or not _is_size(columns[name])]
        rest = [name for name in rest if not about(name, "cumulative")]
    return rest


def is_flow(name: str, values: Floats) -> bool:
    """Tell money paid in or out after the first row, which moves a balance but is no return."""
    paid = values[1:]
    moves = bool(about(name, "flows") and paid.any() and np.ptp(paid) > 1)
    return moves and not shapes.wanders(values)


def _is_named_returns(name: str, values: Floats) -> bool:
    if not names_returns(name) or about(name, "hurdle", "to date") or is_money(name, values):
        return False
    return not shapes.is_smooth(values) and not shapes.is_running_total(values)


def _plain_returns(columns: Mapping[str, Floats], named: list[str]) -> list[str]:
    """Return `portfolio_return` alone, or `return` with its like: that may be the market's."""
    plain = [name for name in named if only_about(name, "returns", "money", "own")]
    if any(about(name, "own") for name in plain):
        return [name for name in named if about(name, "own")]
    rivals = [n for n in columns if about(n, "own") and shapes.gains_and_loses(columns[n])]
    rivals = [n for n in rivals if not _is_companion(n, columns[n], True)]
    rivals += [name for name in named if np.ptp(columns[name])]
    return [name for name in columns if name in plain or name in rivals] if plain else []


def _plain_equity(columns: Mapping[str, Floats]) -> list[str]:
    """Return the account's value: `equity`, or else `balance`, which leaves out open trades."""
    levels = [name for name, values in columns.items() if shapes.is_smooth(values)]
    levels = [name for name in levels if not _is_companion(name, columns[name], False)]
    funds = any(not about(name, "levels", "worth") for name in levels)
    for topic in ("equity", "balance", "worth"):
        alike = [name for name in levels if about(name, topic)]
        plain = any(only_about(name, topic, "own", "levels") for name in alike)
        # Beside other funds and nothing else, Equity is only the name of one, as Value always is.
        if plain and not (funds and (topic == "worth" or len(levels) == len(columns))):
            return alike
    return []


def _is_companion(name: str, values: Floats, beside_returns: bool) -> bool:
    """Tell what a backtest writes beside its results, or what restates them."""
    if is_money(name, values) or about(name, "hurdle", "to date"):
        return True
    if beside_returns and (about(name, "cumulative") or shapes.is_running_total(values)):
        return True
    if names_returns(name):
        return False
    if shapes.gains_and_loses(values):
        books = only_about(name, "books", "weights", "flows", "signals")
        return (books or says(name, _WEIGHT_OF)) and shapes.usual_size(values) > 0.05
    if about(name, "books") or (
        beside_returns and about(name, "levels") and shapes.is_smooth(values)
    ):
        return True
    if about(name, "weights") and np.abs(values).max() <= 1:
        return True
    perhaps = about(name, "flows", "weights", "signals", "perhaps books")
    return perhaps and (beside_returns or not shapes.wanders(values))


def _weights(table: Mapping[str, Floats]) -> list[str]:
    """Name the columns that add up to the whole on most rows, as 1 or as 100."""
    shares = [n for n, v in table.items() if not (v < 0).any() and np.nanmax(v) <= 100]
    if len(shares) < 2:
        return []
    sums = np.nansum([table[name] for name in shares], axis=0)
    whole = (np.abs(sums - 1) < 0.005) | (np.abs(sums - 100) < 0.5)
    return shares if len(sums) >= _FEWEST_TO_JUDGE and whole.mean() > 0.9 else []


def _is_level(values: Floats) -> bool:
    return shapes.is_smooth(values) and bool(values.max() > 1)


def _is_size(values: Floats) -> bool:
    """Tell a weight or a count, which never loses, and is too large for a return that cannot."""
    never_loses = len(values) >= _FEWEST_TO_JUDGE and values.min() >= 0
    return bool(never_loses and shapes.usual_size(values) > 0.05 and not _is_level(values))
