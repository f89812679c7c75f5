"""`arena demo`."""

import tempfile
from pathlib import Path

import click

from arena.cli.boards import print_board
from arena.cli.group import main
from arena.cli.output import print_json, quoted, say, say_next
from arena.cli.reports import print_report

_INTRODUCTIONS = {
    "planted-edge": "First, a synthetic market with an edge planted in it, so that skill exists.",
    "real-stocks": "Now the same entries on real prices, where nothing is arranged.",
}


@main.command()
@click.argument("folder", metavar="[DIR]", required=False)
def demo(folder: str | None, as_json: bool) -> None:
    """Play a small league, verify it, and catch a forgery.

    Without DIR, the league goes in a new temporary folder.

    Example: arena demo my-demo
    """
    from arena import League
    from arena.demo import play, start, tampered_copy

    folder = folder or tempfile.mkdtemp(prefix="arena-demo-")
    league, boards = start(folder), []
    for window, introduction in _INTRODUCTIONS.items():
        boards.append(play(league, window))
        if not as_json:
            say(f"{introduction}\n", fg="cyan")
            print_board(boards[-1], reasons=window == "planted-edge")
            say()
    site = league.publish() / "index.html"
    honest = league.verify(key=league.status()["key"])
    with tempfile.TemporaryDirectory() as scratch:
        change = tampered_copy(league, Path(scratch, "copy"))
        forged = League(Path(scratch, "copy")).verify()
    if as_json:
        shown = [board.to_json() for board in boards]
        print_json(
            {"folder": folder, "site": site, "boards": shown, "verify": honest, "tampered": forged}
        )
    else:
        say("Anyone can replay the league from its folder.\n", fg="cyan")
        print_report(honest)
        say(f"\nIn a tampered copy, {change}.\n", fg="cyan")
        print_report(forged)
        say_next(f"open {site} in a browser, or try arena board {quoted(folder)}")
    if forged.ok or not honest.ok:
        raise SystemExit(1)
