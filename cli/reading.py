"""The options of every command that reads a table."""

import functools
from typing import Any, Literal

import click

from arena.cli.options import Command, Decorator, together, value_option

_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "columns": (
        "--column",
        {"multiple": True, "metavar": "NAME", "help": "Read only this series. May be repeated."},
    ),
    "kind": (
        "--kind",
        {
            "type": click.Choice(["returns", "prices", "cumulative"]),
            "help": "What the numbers are.",
        },
    ),
    "unit": (
        "--unit",
        {"type": click.Choice(["fraction", "percent"]), "help": "Whether 1% is 0.01 or 1."},
    ),
    "untradable": (
        "--untradable",
        {"is_flag": True, "help": "Nobody could deal at these prices: certify nothing on them."},
    ),
    "adjusted": (
        "--adjusted",
        {"is_flag": True, "help": "The closes allow for dividends, or none were paid."},
    ),
    "accept": (
        "--accept",
        {
            "nargs": 2,
            "multiple": True,
            "metavar": "SYMBOL DATE",
            "help": "That move is real, and no split. Either may be `all`. May be repeated.",
        },
    ),
    "date_order": (
        "--date-order",
        {"type": click.Choice(["dmy", "mdy", "ymd"]), "help": "How to read 03/01/24."},
    ),
    "decimal": (
        "--decimal",
        {"type": click.Choice(["point", "comma"]), "help": "The file's decimal mark."},
    ),
    "sheet": ("--sheet", {"metavar": "NAME", "help": "The sheet of a workbook, or a section."}),
    "encoding": ("--encoding", {"metavar": "NAME", "help": "Such as cp1252, if not Unicode."}),
}
_EVERY_FILE = ("date_order", "decimal", "sheet", "encoding")
_FIELDS = {
    "table": _EVERY_FILE,
    "columns": ("columns", *_EVERY_FILE),
    "prices": ("columns", "untradable", "adjusted", "accept", *_EVERY_FILE),
    "returns": ("columns", "kind", "unit", "accept", *_EVERY_FILE),
}


supplement_options = together(
    *(
        value_option(
            flag, "FILE", f"Has available_at, symbol and {columns}. May be repeated.", multiple=True
        )
        for flag, columns in (("--features", "a column for each"), ("--news", "text"))
    )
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

        decorated: Command = gather
        for field in reversed(fields):
            flag, settings = _OPTIONS[field]
            decorated = click.option(flag, field, **settings)(decorated)
        return decorated

    return decorate
