"""Whether a series holds returns or levels, and in which unit.

Size alone decides nothing: a price may be 0.80, and a return 150%. The header is heard first,
then signs and smoothness. A header's word counts only where the values bear it out, since BP and
COST are also tickers. What still fits two readings is refused.
"""

import re
from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np

from arena.sim.arrays import Floats
from arena.sim.reading.vocabulary import says

Kind = Literal[
    "returns", "basis points", "log returns", "gross returns", "cumulative returns", "levels"
]

_RETURNS = r"returns?|rets?|retx|\w*rendite|rendement|rendimento|retorno|rentabilidad"
_CHANGE = r"change|chg"  # in money as often as in percent
_CUMULATIVE = r"cum|cumul\w*|cumret|kumul\w*|since|compounded"
_LEVELS = (
    r"nav|prices?|prc|close|equity|value|balance|wealth|capital|level|index|curve|worth|kurs|cours"
    r"|\w*wert|valeur"
)
_FLOWS = r"deposits?|withdrawals?|contributions?|(in|out|cash)?flows?|transfers?"
_BOOKKEEPING = (
    r"drawdowns?|positions?|volume|turnover|weights?|trades|exposure|leverage|commissions?|count"
    r"|contracts|quantity|qty|ytd|mtd|id|permno|market.?cap|^(holdings|cash)$"
)
_PERHAPS_BOOKKEEPING = (  # these are also tickers, or parts of a fund's or a variant's name
    rf"{_FLOWS}|dividends?|shares|dd|signals?|fees?|costs?|run|seed|fold|trial|[se]?ma\d*|rsi\d*"
    r"|sharpe|sortino|vol|volatility"
)
_MONEY = r"pnl|p&l|p/l|(?<!take.)profit|gain.loss"
_UNIT = r"(?<!\d)(?<!\d )"  # after a number, as in "stop 2%", it is a parameter's unit
_FEWEST_TO_JUDGE = 12
_CHOICE = "pass --unit percent or --unit fraction"


def names_returns(name: str) -> bool:
    relative = says(name, _CHANGE) and (names_percent(name) or says(name, "pct"))
    return (relative or says(name, _RETURNS)) and not says(name, f"{_CUMULATIVE}|index")


def names_percent(name: str) -> bool:
    return bool(re.search(f"{_UNIT}%", name)) or says(name, f"{_UNIT}(percent|prozent)")


def is_flow(name: str, values: Floats) -> bool:
    """Tell money paid in or out after the first row, which moves a balance but is no return."""
    paid = values[1:]
    return says(name, _FLOWS) and bool(paid.any() and np.ptp(paid) > 1) and not _wanders(values)


def companions(columns: Mapping[str, Floats]) -> set[str]:
    """Name the columns that a backtest writes beside its results, or that restate them."""
    smooth = {name for name, values in columns.items() if _is_smooth(values)}
    drifting = {name for name, values in columns.items() if _is_running_total(values)}
    named = {name for name in columns if names_returns(name)}
    returns = named - smooth - drifting
    found = {name for name in columns if _is_money(name, columns[name])}
    found |= {name for name in named if says(name, "ytd|mtd")}
    for name in columns.keys() - named:
        restates = smooth and name not in smooth and says(name, _CHANGE)
        if restates or _is_bookkeeping(name, columns[name], bool(returns)):
            found.add(name)
    if returns:
        found |= {name for name in smooth if says(name, f"{_LEVELS}|cash|open|high|low")}
        found |= {name for name in columns if says(name, _CUMULATIVE)} | drifting
    return found


def _is_bookkeeping(name: str, values: Floats, beside_returns: bool) -> bool:
    if _looks_like_returns(values):
        return says(name, f"^({_BOOKKEEPING}|{_FLOWS}|signals?)$") and _usual(values) > 0.05
    if says(name, _PERHAPS_BOOKKEEPING) and (beside_returns or not _wanders(values)):
        return True
    return says(name, _BOOKKEEPING)


def kind_of(name: str, values: Floats, signed: bool, stated: str | None, scale: float) -> Kind:
    """Decide what a series holds. `signed` says that it has percent signs.

    `scale` is the largest return among the series beside it that show losses, or else zero.
    """
    if stated == "prices":
        return "levels"
    smooth = _is_smooth(values)
    if says(name, f"{_UNIT}(bps|(?-i:bp))") and not (signed or smooth) and _usual(values) > 0.25:
        return "basis points"
    logged = says(name, r"logret\w*") or (
        says(name, "log|ln") and (says(name, f"r|{_RETURNS}") or "(log)" in name.lower())
    )
    if stated == "returns":
        return "log returns" if logged else "returns"
    if says(name, _CUMULATIVE) and (says(name, f"{_RETURNS}|cumret") or signed):
        return "levels" if values.min() > 0 and values[0] > 0.5 else "cumulative returns"
    if _is_money(name, values) and not signed:
        raise ValueError(
            "holds amounts of money, which say nothing of the capital: give returns or the "
            "account's value, or pass --kind returns if these are returns"
        )
    if logged and values.min() < 0:
        return "log returns"
    if _is_gross(values) and not signed and not says(name, _LEVELS):
        if names_returns(name):
            return "gross returns"
        raise ValueError("hovers around 1: subtract 1 from gross returns, or pass --kind prices")
    if names_returns(name) and smooth and not signed and (np.median(values) > 10 or values[0] == 1):
        return "levels"  # a "total return" may be an index
    if _is_running_total(values) and not (smooth and says(name, _LEVELS)):
        raise ValueError("drifts like a running total: name it cum_return, or pass --kind")
    if signed or names_returns(name):
        return "returns"
    if says(name, _LEVELS) and _is_smooth(values[values != 0]):  # zeros may stand for gaps
        return "levels"
    if smooth and np.median(values) > (scale or 0.2):
        return "levels"
    if values.min() <= 0 or scale or (not smooth and values.max() < 1 and not says(name, _LEVELS)):
        return "returns"
    if says(name, _LEVELS):
        return "levels"
    raise ValueError("could be returns or prices: pass --kind returns or --kind prices")


def in_percent(
    columns: Mapping[str, Floats], headed: Collection[str], periods_per_year: float | None
) -> set[str]:
    """Name the columns of returns that are in percent. The headers of those `headed` say so."""
    sizes = {name: _usual(each) for name, each in columns.items() if np.mean(each < 0) > 0.25}
    tiny = min(0.05, max(sizes.values(), default=0) / 20)
    fractions = [name for name, size in sizes.items() if size < tiny and name not in headed]
    rest = [name for name in columns if name not in fractions]
    values = np.concatenate([columns[name] for name in rest])
    if not _is_percent(values, bool(headed), periods_per_year):
        return set()
    if fractions and not headed:
        raise ValueError(
            f"look like fractions in {fractions[0]!r} and percent in {rest[0]!r}: put % in the "
            f"headers of those in percent, or {_CHOICE} for all"
        )
    return set(rest)


def _is_percent(values: Floats, headed: bool, periods_per_year: float | None) -> bool:
    usual, judged = _usual(values), np.count_nonzero(values) >= _FEWEST_TO_JUDGE
    if headed:
        if judged and usual < 0.03 and np.abs(values).max() < 0.5:
            raise ValueError(f"are headed as percent, but as small as fractions: {_CHOICE}")
        return True
    if values.min() < -1:
        if usual < 0.05 or usual > 50:
            raise ValueError(f"include {values.min():g}, a loss of more than everything: {_CHOICE}")
        return True
    # As fractions, larger typical moves would mean a volatility of hundreds of percent a year.
    largest_fraction = 0.1 if periods_per_year is None or periods_per_year > 52 else 0.25
    if judged and usual > largest_fraction:
        raise ValueError(
            f"are typically {usual:.2g} in size, which is large for fractions: {_CHOICE}, "
            "or --kind prices if they are levels"
        )
    return False


def _usual(values: Floats) -> float:
    """Return the median size of the values that are not zero."""
    return float(np.median(np.abs(values[values != 0]))) if values.any() else 0.0


def _looks_like_returns(values: Floats) -> bool:
    """Tell values that gain and lose, and forget where they were."""
    fractional = values.min() < 0 < values.max() and (values != np.floor(values)).any()
    return bool(fractional and np.diff(values).std() > 0.8 * values.std())


def _wanders(values: Floats) -> bool:
    """Tell a price from a moving average or a count: it steps both ways, with little memory."""
    if not _is_smooth(values):
        return False
    steps = np.diff(values)
    return bool(steps.min() < 0 < steps.max() and 1.1 < np.diff(steps).std() / steps.std() < 1.6)


def _is_money(name: str, values: Floats) -> bool:
    named = says(name, _MONEY) or (re.search("[$€£]", name) and values.min() < 0)
    return bool(named and "%" not in name and np.abs(values).max() > 1)


def _is_smooth(values: Floats) -> bool:
    """Tell levels, which are positive, bar a bad cell, and move by a small part of themselves."""
    if len(values) < 2 or np.mean(values > 0) < 0.9 or np.median(values) <= 0:
        return False
    return bool(np.median(np.abs(np.diff(values))) < 0.25 * np.median(values))


def _is_running_total(values: Floats) -> bool:
    """Tell cumulative returns, which set out from about zero and barely move from row to row."""
    if len(values) < 60 or np.abs(values).max() < 0.05:
        return False
    steps = np.diff(values).std()
    return bool(
        steps < 0.3 * values.std() and abs(values[0]) < 3 * np.abs(np.diff(values[:6])).max()
    )


def _is_gross(values: Floats) -> bool:
    """Tell 1 + return from a price near 1, which remembers where it was."""
    near_one = len(values) >= 30 and values.min() > 0 and abs(np.median(values) - 1) < 0.05
    return bool(near_one and np.diff(values).std() > 1.1 * values.std() > 0)
