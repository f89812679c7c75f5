"""The host's commands: start a league, and move its windows along."""

from pathlib import Path
from typing import Any

import click

import arena
from arena.cli.boards import print_board
from arena.cli.group import main
from arena.cli.options import folder_argument, rules_option, value_option, window_option
from arena.cli.output import print_json, quoted, say, say_next
from arena.cli.reading import reading_options, supplement_options
from arena.cli.status import next_step, print_windows
from arena.cli.workers import worker_options, working

template_option = value_option("--template", "NAME", "Rules that ship with arena.")
trust_option = value_option(
    "--trust", "NAME", "Run this entry's code outside the sandbox.", multiple=True
)


@main.command()
@folder_argument
@template_option
@rules_option
@value_option("--origin", "NAME", "Its name for good: its address, as in example.org/league.")
def init(
    folder: str, template: str | None, rules: str | None, origin: str | None, as_json: bool
) -> None:
    """Start a league in a folder that can be made public.

    Example: arena init my-league --template default
    """
    from arena.core.home import home

    now = arena.League.init(folder, _rules(template, rules), origin).status()
    if as_json:
        return print_json(now)
    say(f"Started the league {now['title']} in {folder}.")
    say(f"Its key, for verifiers: {now['key']}")
    say(f"Its secrets are in {home()}. Back that folder up.")
    if origin is None:
        name = Path(folder).resolve().name
        say(
            "Public witnesses expect a league to be named by its address, and a name cannot "
            f"change. If you will use them, start with --origin example.org/{name} instead."
        )
    say_next(next_step(now, folder))


@main.command("open")
@folder_argument
@value_option("--data", "FILE|NAME", "What it is scored on. Without it: forward.")
@supplement_options
@value_option("--training", "FILE|NAME", "Prices to publish, up to the first scored bar.")
@click.option("--sealed", is_flag=True, help="Declare that no entrant can have seen the data.")
@value_option("--deadline", "TIME", "When entries close: 2030-01-31T16:00Z, or +2h.")
@value_option("--window", "NAME", "Its name.  [default: w1, w2, ...]")
@value_option("--briefing", "FILE", "What every entry is told: text or JSON.")
@template_option
@rules_option
@reading_options("prices")
def open_(
    folder: str, template: str | None, rules: str | None, as_json: bool, **terms: Any
) -> None:
    """Open a window for entries, fixing its rules and data.

    It takes the league's rules, unless --template or --rules gives it others.

    Example: arena open my-league --data stocks --deadline +7d
    """
    opened = arena.League(folder).open(rules=_rules(template, rules), **terms)
    if as_json:
        return print_json(opened)
    for note in opened["notes"]:
        say(note, fg="yellow")
    say(f"Opened window {opened['name']}. Its evidence is {opened['evidence']}.")
    if season := opened["season"]:
        say(f"It is a season of {season['bars']:,} bars, {season['first']} to {season['last']}.")
    say(f"It is waiting for {opened['waiting_for']}.")
    league = quoted(folder)
    running = f"; and keep it running, with arena serve {league}" * bool(season)
    say_next(f"arena commit {league} ENTRY --name NAME{running}")


@main.command()
@folder_argument
@value_option("--data", "FILE", "A forward window's bars, with their history.")
@supplement_options
@window_option
@trust_option
@value_option("--give-up", "NAME", "Score without an entry that will not run.", multiple=True)
@click.option("--interim", is_flag=True, help="Score the bars so far, and keep the window going.")
@value_option("--gaps", "REASON", "Why scheduled bars are missing from the data.")
@click.option("--close-only", is_flag=True, help="Stop after the close, to give time for reveals.")
@value_option("--confirm-date", "DATE", "Today, if the clock has jumped and is right.")
@worker_options
@reading_options("prices")
def advance(
    folder: str,
    data: str | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **orders: Any,
) -> None:
    """Do what is due: close, run the entries, and score.

    It is safe to repeat, and never closes a window before its deadline.

    Example: arena advance my-league
    """
    league = arena.League(folder)
    with working("Running entries", jobs, scheduler) as workers:
        scored = league.advance(data, workers=workers, **orders)
    if data and not scored and not any(each["waiting_for"] for each in league.status()["windows"]):
        say(f"{data} was not used. To change a scored window, see `arena correct`.", err=True)
    _report(league, scored, as_json)


@main.command()
@folder_argument
@value_option("--closed", "DATE", "The market did not open after all.")
@value_option("--split", "SYMBOL RATIO DATE", "Each share became RATIO.", nargs=3)
@value_option("--accept", "SYMBOL DATE", "That bar is right. SYMBOL may be `all`.", nargs=2)
@value_option("--delist", "SYMBOL", "Pay its holders out, and trade it no more.")
@value_option("--price", "P", "What --delist pays.  [default: the last]", type=float)
@value_option("--rename", "OLD NEW", "The source now calls it NEW.", nargs=2)
@value_option("--add", "SYMBOL", "Trade it too, from the next cutoff on.")
@click.option("--reason", required=True, help="Why. It is shown with the amendment.")
@window_option
def amend(folder: str, as_json: bool, **change: Any) -> None:
    """Log what a season's opening could not know.

    It serves forward windows too, and never changes a signed bar or a scoring rule.

    Example: arena amend my-league --split AAPL 4 2030-02-11 --reason "4-for-1 split"
    """
    amended = arena.League(folder).amend(**change)
    if as_json:
        return print_json(amended)
    say(f"Amended window {amended['window']}, in event {amended['seq']}. {amended['text']}")
    say_next(f"arena advance {quoted(folder)}, unless arena serve is running")


@main.command()
@click.argument("rules")
@click.argument("entries", metavar="[ENTRY]...", nargs=-1)
@value_option("--data", "FILE|NAME", "Past prices of its symbols.", required=True)
@supplement_options
@value_option("--out", "DIR", "For the league.", default="rehearsal")
@click.option("--trust", is_flag=True, help="Run the entries' code outside the sandbox.")
@worker_options
@reading_options("prices")
def rehearse(
    out: str, jobs: int | None, scheduler: str | None, as_json: bool, **given: Any
) -> None:
    """Play a whole season on past prices, to see its stalls.

    RULES is a file or a template's name. If the data does not cover the season's dates, as many
    of its last days are played.

    Example: arena rehearse season --data stocks builtin:momentum
    """
    with working("Playing bars", jobs, scheduler) as workers:
        league = arena.League.rehearse(folder=out, workers=workers, **given)
    board, stalls, site = league.board(), league.stalls(), Path(out, "site", "index.html")
    if as_json:
        facts = {"folder": out, "site": site, "stalls": stalls, "board": board.to_json()}
        return print_json(facts | league.status())
    print_board(board)
    say(f"\nIt stalled {len(stalls)} times." if len(stalls) != 1 else "\nIt stalled once.")
    for stall in stalls:
        say(f"  {stall['reason']} Assumed: {stall['remedies'][0]}", fg="yellow")
    say_next(f"open {site} in a browser")


@main.command()
@folder_argument
@click.argument("window")
@value_option("--data", "FILE", "The same bars, with right values.")
@supplement_options
@click.option("--reason", required=True, help="What was wrong. It is shown on the board.")
@trust_option
@worker_options
@reading_options("prices")
def correct(
    folder: str, window: str, jobs: int | None, scheduler: str | None, as_json: bool, **orders: Any
) -> None:
    """Score a window again on corrected data, keeping both.

    Example: arena correct my-league w1 --data fixed.csv --reason "A split was missed"
    """
    league = arena.League(folder)
    with working("Running entries", jobs, scheduler) as workers:
        league.correct(window, workers=workers, **orders)
    _report(league, [window], as_json)


@main.command()
@folder_argument
@click.argument("window")
@click.option("--reason", required=True, help="Why. It is shown wherever the window is.")
def cancel(folder: str, window: str, reason: str, as_json: bool) -> None:
    """Call a window off. Its trials still count.

    Example: arena cancel my-league w1 --reason "The exchange was shut all week"
    """
    league = arena.League(folder)
    league.cancel(window, reason)
    _report(league, [], as_json)


@main.command()
@folder_argument
@window_option
def retire(folder: str, window: str | None, as_json: bool) -> None:
    """Publish the data and results that a window withheld.

    Example: arena retire my-league --window w1
    """
    league = arena.League(folder)
    _report(league, [league.retire(window)], as_json)


@main.command()
@folder_argument
def publish(folder: str, as_json: bool) -> None:
    """Write the league's static site to DIR/site.

    The site is replaced whole. It needs no key to write, and no server to read.

    Example: arena publish my-league
    """
    written = arena.League(folder).publish()
    index, pages = written / "index.html", len(list(written.glob("*.html")))
    if as_json:
        return print_json({"site": written, "index": index, "pages": pages})
    say(f"Wrote {pages:,} pages to {written}.")
    say_next(
        f"open {index.absolute().as_uri()}, or put all of {folder} on a static host, "
        "so that readers can verify it too"
    )


def _rules(template: str | None, file: str | None) -> str | Path | None:
    if template and file:
        raise ValueError("give --template or --rules, not both")
    return Path(file) if file else template


def _report(league: "arena.League", scored: list[str], as_json: bool) -> None:
    now, folder = league.status(), league.address
    if as_json:
        return print_json({"scored": scored, **now})
    for window in scored:
        print_board(league.board(window))
        say()
    print_windows(now)
    publish = scored and not now["stuck"]
    say_next(f"arena publish {quoted(folder)}" if publish else next_step(now, folder))
