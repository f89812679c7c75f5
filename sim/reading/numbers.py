"""Numbers as locales, spreadsheets and accountants write them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arena.sim.arrays import Floats
from arena.sim.buffers import to_numpy
from arena.sim.reading.cells import (
    MISSING,
    CellError,
    Mask,
    blank,
    cast,
    matches,
    refuse_any,
    replace,
    select,
)

_CURRENCY = r"(?:US|[RACS])?\$|[€£¥₹₩₽円]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|(?:kr|Rs|Fr)\.?|zł"
_PADDING = r"[\s\x{a0}\x{2009}\x{202f}'’\"=]"
_DRESS = rf"(?:{_CURRENCY}|{_PADDING}|[-−–▲△+(),.%\x{{fffd}}])*"
_DIGITS = rf"(?:[\d,.\x{{fffd}}]|{_PADDING})*"
_SCALED = rf"(?:{_DIGITS}\d)?{_PADDING}*(?:[kKMBT]|bps?)"  # not 7203.T, which is a ticker
NUMBER = rf"^{_DRESS}\d(?:{_DIGITS}(?:[eE][-+]?\d+)?|{_SCALED}){_DRESS}$"
"""Looks like a number: enough to tell data from titles, though it may yet be refused."""

_SUFFIXES = {"%": -2, "bps?": -4, "[kK]": 3, "M": 6, "B": 9, "T": 12}  # powers of ten
_EITHER = r"^\D*[1-9]\d{0,2}[.,]\d{3}[^\d.,eE]*$"  # 1,234: a thousand and more, or one and a bit
_MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}  # decimal mark, thousands mark
LARGEST = 1e30  # above any price or count, and safe to divide by its inverse and then square
_NOT_A_NUMBER = "is not a number: correct it, or leave the cell empty"


class Numbers(NamedTuple):
    values: Floats  # NaN where missing; 5% is 0.05
    percent: Mask  # which were written with % or bp


def parse(
    column: pa.Array, stated: str | None, elsewhere: Callable[[], str | None], commas: bool
) -> Numbers:
    """Read a column.

    The decimal mark is the one `stated`, else the one that the column shows, else the one shown
    `elsewhere` in its table. `commas` says that the file's separator hints at a decimal comma.
    """
    percent = np.zeros(len(column), bool)
    if not pa.types.is_string(column.type):
        values = to_numpy(column.cast(pa.float64(), safe=False), np.float64, np.nan)
        return Numbers(_in_range(values), percent)
    present = ~blank(column)
    plain = None if stated == "comma" else _plain(select(column, present))
    if plain is not None and (stated or not _may_be_thousands(plain, commas, elsewhere)):
        values = plain if present.all() else _spread(plain, present)
    else:
        values, present = np.full(len(column), np.nan), ~matches(column, MISSING)
        texts = select(column, present)
        try:
            mark = stated or _decide_mark(texts, elsewhere, commas)
            values[present], percent[present] = _simple(texts, mark) or _dressed(texts, mark)
        except CellError as error:
            raise CellError(np.flatnonzero(present)[error.row], str(error)) from None
        if matches(texts, r"\(").any():  # in the accounting format a dash is zero
            values[~present & matches(column, "[-–—]")] = 0
    return Numbers(_in_range(values), percent)


def _in_range(values: Floats) -> Floats:
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > LARGEST:
        refuse_any(np.isinf(values), _NOT_A_NUMBER)
        problem = f"is beyond {LARGEST:g}: correct it, or leave the cell empty if it is missing"
        refuse_any(np.abs(values) > LARGEST, problem)
    return values


def refuse_tiny(levels: Floats) -> None:
    """Refuse a price so near zero that the return from it would overflow."""
    problem = f"is below {1 / LARGEST:g}: correct it, or leave the cell empty if it is missing"
    refuse_any((levels > 0) & (levels < 1 / LARGEST), problem)


def shown_mark(texts: pa.Array) -> str | None:
    """Return the decimal mark that most of the telling numbers have, or None."""
    texts = replace(texts, r"^(Rs|Fr|kr)\.")
    telling = select(texts, matches(texts, NUMBER) & ~matches(texts, _EITHER))
    points = np.count_nonzero(matches(telling, r"^[^.]*\.[^.,]*$|,\d+,\d"))
    commas = np.count_nonzero(matches(telling, r"^[^,]*,[^.,]*$|\.\d{3}\.\d{3}"))
    return None if points == commas == 0 else "point" if points >= commas else "comma"


def _plain(texts: pa.Array) -> Floats | None:
    try:
        texts[:100].cast(pa.float64())  # Arrow fails slowly, cell by cell
        return cast(texts, pa.float64(), np.float64)
    except pa.ArrowInvalid:
        return None


def _spread(values: Floats, present: Mask) -> Floats:
    spread = np.full(len(present), np.nan)
    spread[present] = values
    return spread


def _may_be_thousands(values: Floats, commas: bool, elsewhere: Callable[[], str | None]) -> bool:
    if not commas and elsewhere() != "comma":
        return False
    fractional = np.abs(values[values != np.floor(values)])
    return bool(len(fractional) and fractional.min() >= 1 and fractional.max() < 1000)


def _decide_mark(texts: pa.Array, elsewhere: Callable[[], str | None], commas: bool) -> str:
    if mark := shown_mark(texts[:1000]) or shown_mark(texts):
        return mark
    either = matches(texts, _EITHER)
    if not either.any():
        return "point"
    has_comma = matches(select(texts, either), ",").any()
    if (mark := elsewhere()) and not (mark == "point" and commas and has_comma):
        return mark
    if matches(texts, r"^\D*\d{3}\D*$").any() and (commas or has_comma):
        return "point" if has_comma else "comma"  # 987 beside 1,004
    if commas or has_comma:
        remedy = "write it like 1234 or 1.2340, or pass --decimal point or comma"
        refuse_any(either, f"may have a decimal or a thousands mark: {remedy}")
    return "point"


def _simple(texts: pa.Array, mark: str) -> tuple[Floats, Mask] | None:
    """Read numbers that have at most a decimal mark and a percent sign, which is much quicker."""
    if not matches(texts, rf"^-?\d+({_MARKS[mark][0]}\d+)?%?$").all():
        return None
    percent = to_numpy(pc.ends_with(texts, "%"), bool)
    bare = pc.replace_substring(pc.ascii_rtrim(texts, "%"), ",", ".")
    values = to_numpy(bare.cast(pa.float64()), np.float64)
    return np.where(percent, values / 100, values), percent


def _dressed(texts: pa.Array, mark: str) -> tuple[Floats, Mask]:
    """Read numbers that may have signs of currency, percent or size, groups and brackets."""
    decimal, thousands = _MARKS[mark]
    texts = pc.utf8_normalize(texts, "NFKC")  # full-width digits, and narrow or fixed spaces
    grouped = r"(\d)[ '’](\d{3})"
    texts = replace(replace(texts, grouped, r"\1_\2"), grouped, r"\1_\2")
    refuse_any(matches(texts, rf"\d[eE]?{_PADDING}+\d"), _NOT_A_NUMBER)
    texts = replace(replace(texts, f"{_CURRENCY}|{_PADDING}"), "[−–▲△]", "-")
    digits = rf"[1-9]\d{{0,2}}(({thousands}|_)\d{{2,3}})*({thousands}|_)\d{{3}}|\d+"
    size = rf"(({digits})({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?({'|'.join(_SUFFIXES)})?"
    faulty = ~matches(texts, rf"^([-+]?{size}|{size}-|\({size}\)%?)$")
    if faulty.any() and matches(select(texts, faulty)[:1], r"^[-+]?\d*[.,]\d+%?$")[0]:
        refuse_any(faulty, f"does not have a decimal {mark}: use one mark, or pass --decimal")
    refuse_any(faulty, _NOT_A_NUMBER)
    bare = replace(texts, rf"^[-+(]|[^\d]+$|{thousands}|_")
    values = to_numpy(pc.replace_substring(bare, ",", ".").cast(pa.float64()), np.float64)
    values = np.where(matches(texts, r"^[-(]|-$"), -values, values)
    percent = np.zeros(len(texts), bool)
    for suffix, power in _SUFFIXES.items() if matches(texts, "|".join(_SUFFIXES)).any() else ():
        if (rows := matches(texts, suffix) & (np.abs(values) <= LARGEST)).any():
            values[rows] = values[rows] * 10**power if power > 0 else values[rows] / 10**-power
            percent |= rows & (power < 0)
    return values, percent
