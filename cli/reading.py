"""The options of every command that reads a table."""

import functools
from typing import Any, Literal

import click

from arena.cli.options import Command, Decorator, together, value_option


def _choice(flag: str, choices: str, help: str) -> Decorator:
    return click.option(flag, type=click.Choice(choices.split()), help=help)


def _flag(flag: str, help: str) -> Decorator:
    return click.option(flag, is_flag=True, help=help)


_OPTIONS = {  # by their fields in `ReadOptions`
    "columns": value_option(
        "--column columns", "NAME", "Read only this series. May be repeated.", multiple=True
    ),
    "kind": _choice("--kind", "returns prices cumulative", "What the numbers are."),
    "unit": _choice("--unit", "fraction percent", "Whether 1% is 0.01 or 1."),
    "untradable": _flag(
        "--untradable", "Nobody could deal at these prices: certify nothing on them."
    ),
    "adjusted": _flag("--adjusted", "The closes allow for dividends, or none were paid."),
    "accept": value_option(
        "--accept",
        "SYMBOL DATE",
        "That move is real, and no split. Either may be `all`. May be repeated.",
        nargs=2,
        multiple=True,
    ),
    "date_order": _choice("--date-order", "dmy mdy ymd", "How to read 03/01/24."),
    "decimal": _choice("--decimal", "point comma", "The file's decimal mark."),
    "sheet": value_option("--sheet", "NAME", "The sheet of a workbook, or a section."),
    "encoding": value_option("--encoding", "NAME", "Such as cp1252, if not Unicode."),
}
_EVERY_FILE = ("date_order", "decimal", "sheet", "encoding")
_FIELDS = {
    "table": _EVERY_FILE,
    "columns": ("columns", *_EVERY_FILE),
    "prices": ("columns", "untradable", "adjusted", "accept", *_EVERY_FILE),
    "returns": ("columns", "kind", "unit", "accept", *_EVERY_FILE),
}


_HAS = "Has available_at, symbol and {}. May be repeated."
supplement_options = together(
    value_option("--features", "FILE", _HAS.format("a column for each"), multiple=True),
    value_option("--news", "FILE", _HAS.format("text"), multiple=True),
)


def reading_options(content: Literal["table", "columns", "prices", "returns"]) -> Decorator:
    """Add the options for such a file. The command gets them as `options: ReadOptions`."""
    fields = _FIELDS[content]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(*arguments: Any, **named: Any) -> Any:
            from arena.sim.reading import ReadOptions

            options = ReadOptions(**{field: named.pop(field) for field in fields})
            return command(*arguments, options=options, **named)

        return together(*(_OPTIONS[field] for field in fields))(gather)

    return decorate
