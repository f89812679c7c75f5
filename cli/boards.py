"""Showing a board, and the options of the commands that run entries."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from arena.cli.output import print_json, print_reasons, print_rows, say

if TYPE_CHECKING:
    from arena.contest.boards import Board
    from arena.core.models import Json

CommandT = TypeVar("CommandT", bound=Callable[..., Any])


def worker_options(command: CommandT) -> CommandT:
    """Add `jobs` and `scheduler`, for `arena.contest.workers.Workers`."""
    jobs = click.option(
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Entries to run at once.  [default: all cores]",
    )
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    return jobs(scheduler(command))


def print_board(board: "Board | Json", as_json: bool = False, reasons: bool = True) -> None:
    """Print a board, or the JSON of one, as a server gives it."""
    from arena.contest.boards import EVIDENCE
    from arena.core.columns import Column

    shown = board if isinstance(board, dict) else board.to_json()
    if as_json:
        return print_json(shown)
    say(shown["title"], bold=True)
    say(f"Evidence: {shown['evidence']}. {EVIDENCE[shown['evidence']]}")
    for caveat in shown["caveats"]:
        say(caveat, fg="yellow")
    say()
    print_rows(shown["rows"], [Column(**column) for column in shown["columns"]])
    if reasons:
        print_reasons(shown["rows"])
