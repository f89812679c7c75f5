"""Showing a board."""

from typing import TYPE_CHECKING

from arena.cli.output import print_json, say_lines

if TYPE_CHECKING:
    from arena.api.board import Board as Shown
    from arena.contest.boards import Board


def print_board(board: "Board | Shown", as_json: bool = False, reasons: bool = True) -> None:
    from arena.api.board import Board as Shown

    document = board.to_json()
    print_json(document) if as_json else say_lines(Shown(document).lines(reasons))
