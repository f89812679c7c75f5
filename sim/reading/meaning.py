"""Whether a series holds returns or levels, and in which unit.

Size alone decides nothing: a price may be 0.80, and a return 150%. The header is heard first,
then signs and smoothness. What still fits two readings is refused.
"""

import re
from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np

from arena.sim.arrays import Floats
from arena.sim.reading.vocabulary import about, only_about, says
from arena.sim.shapes import is_gross, is_running_total, is_smooth, usual_size

Kind = Literal[
    "returns", "basis points", "log returns", "gross returns", "cumulative returns", "levels"
]

_UNIT = r"(?<!\d)(?<!\d )"  # after a number, as in "stop 2%", it is a parameter's unit
_FEWEST_TO_JUDGE = 12
_CHOICE = "pass --unit percent or --unit fraction"


def names_returns(name: str) -> bool:
    profit = only_about(name, "money", "own")
    relative = (profit or about(name, "change")) and (
        names_percent(name) or says(name, "pct|ratio")
    )
    summed = about(name, "cumulative") or says(name, "index")
    return (relative or about(name, "returns")) and not summed


def names_percent(name: str) -> bool:
    # pandas' pct_change gives fractions.
    words = "percent|percentage|prozent" + ("" if about(name, "change") else "|pct")
    return bool(re.search(f"{_UNIT}%", name)) or says(name, f"{_UNIT}({words})")


def is_money(name: str, values: Floats) -> bool:
    named = about(name, "money") or (re.search("[$€£]", name) and values.min() < 0)
    relative = "%" in name or says(name, "pct|percent|ratio")
    return bool(named and not relative and np.abs(values).max() > 1)


def kind_of(name: str, values: Floats, signed: bool, stated: str | None, scale: float) -> Kind:
    """Decide what a series holds. `signed` says that it has percent signs.

    `scale` is the largest return among the series beside it that show losses, or else zero.
    """
    if stated == "prices":
        return "levels"
    if stated == "cumulative":
        return "cumulative returns"
    smooth = is_smooth(values)
    if (
        says(name, f"{_UNIT}(bps|(?-i:bp))")
        and not (signed or smooth)
        and usual_size(values) > 0.25
    ):
        return "basis points"
    logged = says(name, r"logret\w*") or (
        says(name, "log|ln")
        and (says(name, "r") or about(name, "returns") or "(log)" in name.lower())
    )
    relative = signed or about(name, "returns") or names_percent(name)
    if stated == "returns":
        return "log returns" if logged else "returns"
    if about(name, "cumulative") and (relative or says(name, "cumret")):
        return "levels" if values.min() > 0 and values[0] > 0.5 else "cumulative returns"
    if is_money(name, values) and not signed:
        raise ValueError(
            "holds amounts of money, which say nothing of the capital: give returns or the "
            "account's value, or pass --kind returns if these are returns"
        )
    if logged and values.min() < 0:
        return "log returns"
    if is_gross(values) and not signed and not about(name, "levels"):
        if names_returns(name):
            return "gross returns"
        raise ValueError("hovers around 1: subtract 1 from gross returns, or pass --kind prices")
    if names_returns(name) and smooth and not signed and (np.median(values) > 10 or values[0] == 1):
        return "levels"  # a "total return" may be an index
    if is_running_total(values) and not (smooth and about(name, "levels")):
        raise ValueError(
            "drifts like a running total: pass --kind cumulative if it is the compounded return "
            "to date, or else --kind returns or --kind prices"
        )
    if signed or names_returns(name):
        return "returns"
    if about(name, "levels") and is_smooth(values[values != 0]):  # zeros may stand for gaps
        return "levels"
    if smooth and np.median(values) > (scale or 0.2):
        return "levels"
    if (
        values.min() <= 0
        or scale
        or (not smooth and values.max() < 1 and not about(name, "levels"))
    ):
        return "returns"
    if about(name, "levels"):
        return "levels"
    raise ValueError("could be returns or prices: pass --kind returns or --kind prices")


def in_percent(
    columns: Mapping[str, Floats], headed: Collection[str], periods_per_year: float | None
) -> set[str]:
    """Name the columns of returns that are in percent. The headers of those `headed` say so."""
    sizes = {name: usual_size(each) for name, each in columns.items() if np.mean(each < 0) > 0.25}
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
    usual, judged = usual_size(values), np.count_nonzero(values) >= _FEWEST_TO_JUDGE
    frequent = periods_per_year is None or periods_per_year > 52
    if headed:
        smallest = 0.03 if frequent else 0.1
        if judged and usual < smallest and np.abs(values).max() < 0.5:
            raise ValueError(f"are headed as percent, but as small as fractions: {_CHOICE}")
        return True
    if values.min() < -1:
        if usual < 0.05 or usual > 50:
            raise ValueError(f"include {values.min():g}, a loss of more than everything: {_CHOICE}")
        return True
    # As fractions, larger typical moves would mean a volatility of hundreds of percent a year.
    largest_fraction = 0.1 if frequent else 0.25
    if judged and usual > largest_fraction:
        raise ValueError(
            f"are typically {usual:.2g} in size, which is large for fractions: {_CHOICE}, "
            "or --kind prices if they are levels"
        )
    return False
