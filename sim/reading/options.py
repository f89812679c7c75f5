"""What a caller may say about a file, where the file does not say it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of that name. None leaves it to the reader."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal["point", "comma"] | None = None
    unit: Literal["fraction", "percent"] | None = None
    kind: Literal["returns", "prices", "cumulative"] | None = None
    sheet: str | None = None
    encoding: str | None = None  # of text that is not Unicode, such as cp1252
    columns: tuple[str, ...] = ()  # `--column`: the series or symbols to keep; all if empty
    benchmark: str | None = None  # a column to keep as well, whatever it looks like
    untradable: bool = False  # prices that nobody could deal at; these may be zero or negative
    adjusted: bool = False  # the closes allow for dividends, or none were paid
    accept: tuple[tuple[str, str], ...] = ()  # the symbol and date of each move that is no split
    method_1: bool = False  # no option: know only the headers that its windows' files were read by


DEFAULTS = ReadOptions()
