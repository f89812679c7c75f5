"""How options are made, and those that several commands share. For files, see `reading`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)


def value_option(names: str, metavar: str, help: str, **settings: Any) -> Decorator:
    """Return an option that takes a value, and shows any default in its help.

    `names` has its flags and perhaps its parameter's name, with spaces between.
    """
    settings.setdefault("type", _filled)
    settings.setdefault("show_default", "default" in settings)
    return click.option(*names.split(), metavar=metavar, help=help, **settings)


def _filled(text: str) -> str:
    """A script's unset variable must not pass for an option that was left out."""
    if not text:
        raise click.BadParameter("it is empty: give a value, or leave the option out")
    return text


def count_option(
    names: str, help: str, least: int | None = None, most: int | None = None, **settings: Any
) -> Decorator:
    kind = int if least is None and most is None else click.IntRange(least, most)
    return value_option(names, "N", help, type=kind, **settings)


def number_option(names: str, help: str, **settings: Any) -> Decorator:
    return value_option(names, "NUMBER", help, type=float, **settings)


def together(*decorators: Decorator) -> Decorator:
    """Return several options as one decorator. The help lists them in this order."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def rate(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise click.BadParameter(f"write it as 4% or 0.04, not {text!r}") from None


def sandbox_option(trusted: bool) -> Decorator:
    """Add `trusted`, with that default."""
    about = "Run code with all your rights, or isolated as in a league."
    return click.option(
        "--trust/--sandbox", "trusted", default=trusted, show_default=True, help=about
    )


def html_option(what: str, file: str) -> Decorator:
    about = f"Write {what}, by default to {file}."
    return click.option("--html", type=FILE, is_flag=False, flag_value=file, help=about)


def listening_options(port: int) -> Decorator:
    ports = click.IntRange(0, 65535)
    return together(
        value_option("--host", "ADDRESS", "The address to listen on.", default="127.0.0.1"),
        value_option("--port", "PORT", "0 takes a free one.", type=ports, default=port),
    )


folder_argument = click.argument("folder", metavar="DIR")
league_argument = click.argument("league", metavar="DIR|URL")
window_option = value_option("--window", "NAME", "Which window, if there are several.")
rules_option = value_option("--rules", "FILE", "A league's rules, in TOML.")
key_option = value_option("--key", "FILE", "The entrant's key.  [default: one kept in $ARENA_HOME]")
trials_option = count_option("--trials", "Variants tried, this one too.", 1, 10**12, default=1)
max_cost_option = value_option("--max-cost", "DOLLARS", "Stop before spending more.", type=float)
task_seed_option = click.option(
    "--seed", help="Picks the generated instance.  [default: a fresh one]"
)
hurdle_options = together(
    click.option(
        "--risk-free",
        type=rate,
        default="0",
        metavar="RATE",
        help="Judge the returns above this rate a year: 4% or 0.04.",
    ),
    click.option(
        "--periods-per-year",
        type=float,
        metavar="N",
        help="Bars in a year, such as 252, 365 or 12, if the file does not say.",
    ),
)
