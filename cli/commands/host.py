"""The host's commands: start a league, and move its windows along."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arena.cli.boards import print_board, worker_options
from arena.cli.output import json_option, print_json, progress, say, say_next
from arena.cli.reading import reading_options, source_or_prices
from arena.cli.status import folder_argument, next_step, print_windows, window_option

if TYPE_CHECKING:
    from arena.core.dataset import Dataset
    from arena.league.host.host import Host
    from arena.league.protocol.rules import Rules
    from arena.sim.reading import ReadOptions

template_option = click.option("--template", metavar="NAME", help="Rules that ship with arena.")
rules_option = click.option("--rules", metavar="FILE", help="A league's rules, in TOML.")
trust_option = click.option(
    "--trust", multiple=True, metavar="NAME", help="Run this entry's code outside the sandbox."
)


@click.command()
@folder_argument
@template_option
@rules_option
@click.option(
    "--origin", metavar="NAME", help="The league's public name, such as example.org/league."
)
@json_option
def init(
    folder: str, template: str | None, rules: str | None, origin: str | None, as_json: bool
) -> None:
    """Start a league in a folder that can be made public.

    Example: arena init my-league --template default
    """
    from arena.core.home import home
    from arena.league.host.host import create_league
    from arena.league.protocol.rules import Rules
    from arena.league.readers.status import status

    host = create_league(folder, _rules(template, rules) or Rules.template("default"), origin)
    if as_json:
        return print_json(status(host))
    say(f"Started the league {host.title} in {folder}.")
    say(f"Its key, for verifiers: {host.log.key}")
    say(f"Its secrets are in {home()}. Back that folder up.")
    say_next(next_step(status(host), folder))


@click.command("open")
@folder_argument
@click.option("--data", metavar="FILE|NAME", help="What it is scored on. Without it: forward.")
@click.option("--sealed", is_flag=True, help="Declare that no entrant can have seen the data.")
@click.option("--deadline", metavar="TIME", help="When entries close: 2030-01-31T16:00Z, or +2h.")
@click.option("--window", metavar="NAME", help="Its name.  [default: w1, w2, ...]")
@click.option("--briefing", metavar="FILE", help="What every entry is told, if it is balanced.")
@template_option
@rules_option
@reading_options("prices")
@json_option
def open_(
    folder: str,
    data: str | None,
    sealed: bool,
    deadline: str | None,
    window: str | None,
    briefing: str | None,
    template: str | None,
    rules: str | None,
    options: "ReadOptions",
    as_json: bool,
) -> None:
    """Open a window for entries, fixing its rules and data.

    It takes the league's rules, unless --template or --rules gives it others.

    Example: arena open my-league --data stocks --deadline +7d
    """
    from arena.core.times import instant
    from arena.league.host.host import Host
    from arena.league.host.windows import open_window
    from arena.league.readers.status import status
    from arena.tools.briefing import balanced_text

    host = Host(folder)
    opening = open_window(
        host,
        _data(data, options),
        sealed=sealed,
        deadline=instant(deadline) if deadline else None,
        name=window,
        rules=_rules(template, rules),
        briefing=balanced_text(briefing) if briefing else "",
    )
    now = status(host)
    opened = next(each for each in now["windows"] if each["name"] == opening.window.name)
    if as_json:
        return print_json({"window": opened["name"], **opened, "notes": opening.notes})
    for note in opening.notes:
        say(note, fg="yellow")
    say(f"Opened window {opened['name']}. Its evidence is {opened['evidence']}.")
    say(f"It is waiting for {opened['waiting_for']}.")
    say_next(f"arena commit {shlex.quote(folder)} ENTRY --name NAME")


@click.command()
@folder_argument
@click.option("--data", metavar="FILE", help="A forward window's bars, with their history.")
@window_option
@trust_option
@click.option(
    "--give-up", multiple=True, metavar="NAME", help="Score without an entry that will not run."
)
@click.option("--interim", is_flag=True, help="Score the bars so far, and keep the window going.")
@click.option("--gaps", metavar="REASON", help="Why scheduled bars are missing from the data.")
@click.option("--close-only", is_flag=True, help="Stop after the close, to give time for reveals.")
@worker_options
@reading_options("prices")
@json_option
def advance(
    folder: str,
    data: str | None,
    window: str | None,
    trust: tuple[str, ...],
    give_up: tuple[str, ...],
    interim: bool,
    gaps: str | None,
    close_only: bool,
    jobs: int | None,
    scheduler: str | None,
    options: "ReadOptions",
    as_json: bool,
) -> None:
    """Do what is due: close, run the entries, and score.

    It is safe to repeat, and never closes a window before its deadline.

    Example: arena advance my-league
    """
    from arena.contest.workers import Workers
    from arena.league.host import advance as lifecycle
    from arena.league.host.host import Host

    if interim and data is None:
        raise ValueError("--interim scores the bars so far: give them with --data")
    host = Host(folder)
    with progress("Running entries") as report:
        orders = lifecycle.Orders(
            window=window,
            data=_data(data, options),
            interim=interim,
            gaps=gaps,
            trust=trust,
            give_up=give_up,
            close_only=close_only,
            workers=Workers(jobs, scheduler, report),
        )
        scored = lifecycle.advance(host, orders)
    if data and not scored:
        say(f"{data} was not used. To change a scored window, see `arena correct`.", err=True)
    _report(host, folder, scored, as_json)


@click.command()
@folder_argument
@click.argument("window")
@click.option("--data", metavar="FILE", required=True, help="The same bars, with right values.")
@click.option("--reason", required=True, help="What was wrong. It is shown on the board.")
@trust_option
@worker_options
@reading_options("prices")
@json_option
def correct(
    folder: str,
    window: str,
    data: str,
    reason: str,
    trust: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    options: "ReadOptions",
    as_json: bool,
) -> None:
    """Score a window again on corrected data, keeping both.

    Example: arena correct my-league w1 --data fixed.csv --reason "A split was missed"
    """
    from arena.contest.workers import Workers
    from arena.league.host import advance as lifecycle
    from arena.league.host.host import Host

    host = Host(folder)
    with progress("Running entries") as report:
        workers = Workers(jobs, scheduler, report)
        orders = lifecycle.Orders(window, _data(data, options), trust=trust, workers=workers)
        lifecycle.correct(host, orders, reason)
    _report(host, folder, [window], as_json)


@click.command()
@folder_argument
@click.argument("window")
@click.option("--reason", required=True, help="Why. It is shown wherever the window is.")
@json_option
def cancel(folder: str, window: str, reason: str, as_json: bool) -> None:
    """Call a window off. Its trials still count.

    Example: arena cancel my-league w1 --reason "The exchange was shut all week"
    """
    from arena.league.host.host import Host
    from arena.league.host.windows import cancel_window

    host = Host(folder)
    cancel_window(host, window, reason)
    _report(host, folder, [], as_json)


@click.command()
@folder_argument
@window_option
@json_option
def retire(folder: str, window: str | None, as_json: bool) -> None:
    """Publish the data and results that a window withheld.

    Example: arena retire my-league --window w1
    """
    from arena.league.host.host import Host
    from arena.league.host.windows import retire_window

    host = Host(folder)
    _report(host, folder, [retire_window(host, window).name], as_json)


def _rules(template: str | None, file: str | None) -> "Rules | None":
    from arena.league.protocol.rules import Rules

    if template and file:
        raise ValueError("give --template or --rules, not both")
    if file:
        return Rules.read(Path(file))
    return Rules.template(template) if template else None


def _data(source: str | None, options: "ReadOptions") -> "str | Dataset | None":
    from arena.league.host.windows import check_unread

    if source is None:
        return None
    check_unread(source)
    return source_or_prices(source, options)


def _report(host: "Host", folder: str, scored: list[str], as_json: bool) -> None:
    from arena.league.readers.boards import board
    from arena.league.readers.status import status

    now = status(host)
    if as_json:
        return print_json({"scored": scored, **now})
    for window in scored:
        print_board(board(host, window))
        say()
    print_windows(now)
    say_next(f"arena publish {shlex.quote(folder)}" if scored else next_step(now, folder))


COMMANDS = [init, open_, advance, correct, cancel, retire]
