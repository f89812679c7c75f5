"""Calendar dates in the spellings that people use, and the order of day, month and year."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import date
from itertools import pairwise

from arena.sim.reading.cells import CellError

_MONTHS = (  # English, German, French, Spanish, Italian, Portuguese and Dutch
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz maerz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTH_OF = {
    name[:length]: month
    for month, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_FILLER = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|mo|di|mi|do|fr|sa|so|\w+tag|mittwoch"
    r"|(lun|mar|mercre|jeu|vendre|same)di|dimanche|lunes|martes|miercoles|jueves|viernes|sabado"
    r"|domingo|st|nd|rd|th|of|de|er|m|[年月日]"
)
_LAST_YEAR = 2049  # that two digits may stand for
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
NOT_A_DATE = "is not a date: write it like 2024-01-31"


def parse(texts: list[str], stated: str | None) -> tuple[list[int], str | None]:
    """Return each date as days since 1970, and a note if the order of its parts was inferred."""
    readings = [_readings(text) for text in texts]
    orders = [stated] if stated else list(_ORDERS)
    for row, reading in enumerate(readings):
        if not reading:
            raise CellError(row, NOT_A_DATE)
        if not (possible := [order for order in orders if order in reading]):
            fits = " or ".join(_ORDERS[order] for order in orders)
            remedy = "correct it, or pass --date-order"
            raise CellError(row, f"cannot be read {fits} like the rest: {remedy}")
        orders = possible
    days = {order: [reading[order] for reading in readings] for order in orders}
    unsure = [row for row, reading in enumerate(readings) if len(set(reading.values())) > 1]
    if not unsure or stated:
        return days[orders[0]], None
    order = _likeliest(days, dotted="." in texts[unsure[0]])
    if order is None:
        choices = " or ".join(f"--date-order {order}" for order in orders)
        remedy = f"write dates like 2024-01-31, or pass {choices}"
        raise CellError(unsure[0], f"is ambiguous in its order of day and month: {remedy}")
    return days[order], f"Read the dates {_ORDERS[order]}."


def month_of(name: str) -> int | None:
    return _MONTH_OF.get(_unaccented(name).rstrip("."))


def _likeliest(days: dict[str, list[int]], dotted: bool) -> str | None:
    """Choose among orders that all give valid dates, unless more than one makes sense."""
    spans = {order: max(values) - min(values) for order, values in days.items()}
    if len(days) > 1 and spans.get("ymd", 0) > min(spans.values()):
        days = {order: values for order, values in days.items() if order != "ymd"}
    if dotted and "dmy" in days:  # no locale writes month.day.year
        days = {order: values for order, values in days.items() if order != "mdy"}
    best, *others = sorted(days, key=lambda order: _unevenness(days[order]))
    clear = all(_unevenness(days[order]) > 10 * _unevenness(days[best]) for order in others)
    return best if clear or all(days[order] == days[best] for order in others) else None


def _unevenness(days: list[int]) -> float:
    """Return the longest gap over the usual one. Misread months leave gaps of nearly a year."""
    gaps = sorted(later - earlier for earlier, later in pairwise(sorted(set(days))))
    return gaps[-1] / gaps[len(gaps) // 2] if gaps else 1


def _readings(text: str) -> dict[str, int]:
    """Return the day that a text means under each order in which it is valid."""
    text = re.sub(r"^\d{4}-\d\d-\d\d/(?=\d{4}-)", "", _unaccented(text))  # a period of pandas
    text = re.sub(r"\([月火水木金土日]\)$", "", text)  # a weekday
    if len(text) > 40 or re.search(r"^[-+(]|[^\w\s,./'-]", text):
        return {}
    tokens = [word for word in re.findall(r"[0-9]+|[^\W0-9]+", text) if not _FILLER.fullmatch(word)]
    found = {}
    for order in _ORDERS:
        with suppress(ValueError, OverflowError):
            found[order] = _date(tokens, order).toordinal() - date(1970, 1, 1).toordinal()
    return found


def _date(tokens: list[str], order: str) -> date:
    numbers = [token for token in tokens if token.isdigit()]
    words = [token for token in tokens if not token.isdigit()]
    if len(numbers) > 1 and len(numbers[0]) == 4:
        order = "ymd"
    match words, numbers:
        case [], [digits] if len(digits) in (4, 6, 8) and 1800 <= int(digits[:4]) <= 2200:
            return date(int(digits[:4]), int(digits[4:6] or 1), int(digits[6:] or 1))
        case [], [_, _, _]:
            parts = dict(zip(order, numbers, strict=True))
            return date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
        case [], [_, _] if max(map(len, numbers)) == 4:
            month, year = sorted(numbers, key=len)
            return date(int(year), int(month), 1)
        case ["q"], [_, _]:
            quarter, year = sorted(numbers, key=len)
            return _month_end(_year(year), 3 * int(quarter))
        case ["w"], [year, week]:
            return date.fromisocalendar(_year(year), int(week), 1)
        case [name], [year] if name in _MONTH_OF:
            return date(_year(year), _MONTH_OF[name], 1)
        case [name], [first, last] if name in _MONTH_OF:
            year, day = (first, last) if len(first) == 4 else (last, first)
            return date(_year(year), _MONTH_OF[name], int(day))
    raise ValueError(NOT_A_DATE)


def _month_end(year: int, month: int) -> date:
    return date(year, month, calendar.monthrange(year, month)[1])


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(NOT_A_DATE)
    return int(digits) if len(digits) == 4 else _LAST_YEAR - (_LAST_YEAR - int(digits)) % 100


def _unaccented(text: str) -> str:
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
