"""Showing a board, and the logs of the runs behind it."""

from typing import TYPE_CHECKING

from arena.cli.output import print_json, say_lines
from arena.core.text import log_lines

if TYPE_CHECKING:
    from arena.api.board import Board as Shown
    from arena.contest.boards import Board


def print_board(board: "Board | Shown", as_json: bool = False, reasons: bool = True) -> None:
    from arena.api.board import Board as Shown

    document = board.to_json()
    print_json(document) if as_json else say_lines(Shown(document).lines(reasons))


def print_logs(board: "Board", when: str = "") -> None:
    """Show what the user's own entries printed, and why any failed."""
    for name, run in board.runs.items():
        what, colour = (f"failed ({run.failure})", "red") if run.failure else ("printed", None)
        say_lines(log_lines(f"{name} {what}{when}", run.log), err=True, fg=colour)
