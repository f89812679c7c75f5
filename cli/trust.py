"""The one option that says whether code runs outside the sandbox."""

from collections.abc import Callable

import click

from arena.cli.boards import CommandT


def trust_option(default: bool) -> Callable[[CommandT], CommandT]:
    return click.option(
        "--trust/--sandbox",
        "trusted",
        default=default,
        show_default=True,
        help="Run code with all your rights, or isolated as in a league.",
    )
