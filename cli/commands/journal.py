"""`arena journal`: count a project's trials, so that nobody has to."""

from pathlib import Path

import click

import arena
from arena.cli.group import main
from arena.cli.options import count_option, html_option, value_option
from arena.cli.output import print_columns, print_json, quoted, say, say_next, say_wrapped
from arena.cli.verdicts import print_verdict
from arena.core.user_files import write_output

project_argument = click.argument("folder", metavar="[DIR]", default=".")


@main.group()
def journal() -> None:
    """Log a project's backtests, and judge the best.

    Example: arena journal init
    """


@journal.command()
@project_argument
@value_option("--hold-out", "DATE", "Leave out the dates from this one on.")
@count_option("--trials", "Variants tried before now.", 0, default=0, show_default=False)
def init(folder: str, hold_out: str | None, trials: int, as_json: bool) -> None:
    """Start logging each run and check in a folder.

    Example: arena journal init --hold-out 2024-01-01
    """
    started = arena.Journal.init(folder, hold_out=hold_out, trials=trials)
    if as_json:
        return print_json({"journal": started.folder, "hold_out": started.store.held_from()})
    say(f"Started a journal in {started.folder}. It holds no secret, so it can go in git.")
    if hold_out:
        say(f"Dates from {hold_out} on are held out, until `arena journal open`.")
    return say_next("arena run or arena check in that project, and then arena journal show")


@journal.command()
@project_argument
@html_option("a page with the chart", "journal.html")
def show(folder: str, html: Path | None, as_json: bool) -> None:
    """Count the trials, and judge the best run.

    Example: arena journal show --html
    """
    from arena.journal.summary import COLUMNS

    found = arena.Journal(folder)
    summary = found.show()
    if html:
        write_output(html, summary.to_html().encode(), [found.folder])
    if as_json:
        return print_json(summary.to_json())
    say_wrapped(f"{summary.counts()} {summary.hold_out()}")
    for title, report in summary.verdicts():
        say()
        print_verdict(title, report)
    if not summary.best:
        return say_next("arena run ENTRY, arena check FILE, or arena.Journal().log(returns)")
    say()
    print_columns(COLUMNS, summary.rows(), left=2)
    return say_next(f"open {quoted(html)} in a browser" if html else "add --html for the chart")


@journal.command("hold-out")
@click.argument("start", metavar="DATE")
@project_argument
def hold_out(start: str, folder: str, as_json: bool) -> None:
    """Leave out the unused dates from DATE on.

    Example: arena journal hold-out 2024-01-01
    """
    found = arena.Journal(folder)
    found.hold_out(start)
    if as_json:
        return print_json({"hold_out": found.store.held_from()})
    say(f"Dates from {start} on are held out.")
    return say_next("arena journal open, once you have chosen one variant")


@journal.command("open")
@project_argument
def open_(folder: str, as_json: bool) -> None:
    """End the hold-out, for good.

    Example: arena journal open
    """
    start = arena.Journal(folder).open()
    if as_json:
        return print_json({"opened": start})
    say(f"Runs now use the dates from {start} on. Only the first to do so is a clean test.")
    return say_next("run the variant that you chose, and then arena journal show")
