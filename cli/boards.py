"""Showing a board, and the options of the commands that run entries."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from arena.cli.output import print_json, say_lines

if TYPE_CHECKING:
    from arena.api.board import Board as Shown
    from arena.contest.boards import Board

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


def print_board(board: "Board | Shown", as_json: bool = False, reasons: bool = True) -> None:
    from arena.api.board import Board as Shown

    document = board.to_json()
    print_json(document) if as_json else say_lines(Shown(document).lines(reasons))
