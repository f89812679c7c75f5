"""The entrant's commands: commit, reveal and post."""

import json
from typing import TYPE_CHECKING, Any

import click

import arena
from arena.cli.group import main
from arena.cli.options import (
    key_option,
    league_argument,
    trials_option,
    value_option,
    window_option,
)
from arena.cli.output import print_json, quoted, say, say_next
from arena.cli.reading import reading_options

if TYPE_CHECKING:
    from arena.league.client.entrant import Accepted
    from arena.sim.reading import ReadOptions

name_option = value_option("--name", "NAME", "The entry's name on the board.", required=True)


@main.command()
@league_argument
@click.argument("entry")
@name_option
@trials_option
@click.option("--digest-only", is_flag=True, help="Keep the entry to yourself until you reveal it.")
@click.option("--carry", is_flag=True, help="Enter every later window too, until you commit again.")
@value_option(
    "--invitation",
    "CODE",
    "The host's link or its code, to join a served league.",
    envvar="ARENA_INVITATION",
)
@window_option
@key_option
def commit(
    league: str, invitation: str | None, key: str | None, as_json: bool, **terms: Any
) -> None:
    """Commit an entry to the open window, for a receipt.

    ENTRY is a Python file, a folder, builtin:NAME, llm:PROVIDER/MODEL, a model's TOML file, or
    live: for weights that you post bar by bar. Every commitment counts as a trial, even one that
    you replace.

    Example: arena commit my-league agent.py --name ada --trials 12
    """
    accepted = arena.League(league, invitation=invitation, key=key).commit(**terms)
    there, name, trials = quoted(league), accepted.name, terms["trials"]
    step = f"arena advance {there} (the host), and then arena board {there}"
    if accepted.window.get("season"):
        cutoff = accepted.window["next_cutoff"]
        step = f"arena board {there}, once the bar that opens at {cutoff} has closed"
    if terms["entry"] == "live:":
        step = f"arena post {there} WEIGHTS --name {name}, before each bar starts"
    if terms["digest_only"]:
        step = f"arena reveal {there} --name {name}, before the host reveals the data"
    done = f"Committed {name} to window {accepted.window['name']}."
    stated = json.loads(accepted.receipt.event.payload)["trials"] if accepted.receipt else trials
    if stated > trials:
        done += f" It declares {stated:,} trials, from the journal."
    if accepted.files:
        done += "\nIts files:" + "".join(f"\n  {file}" for file in accepted.files)
    _report(accepted, done, step, as_json)


@main.command()
@league_argument
@name_option
@window_option
def reveal(league: str, name: str, window: str | None, as_json: bool) -> None:
    """Hand over an entry that was committed by digest only.

    Example: arena reveal my-league --name ada
    """
    accepted = arena.League(league).reveal(name, window=window)
    done = f"Revealed {name}." if accepted.receipt else f"The host now keeps {name} for the close."
    _report(accepted, done, f"arena board {quoted(league)}, once the host advances", as_json)


@main.command()
@league_argument
@click.argument("weights", nargs=-1, required=True)
@name_option
@value_option("--bar", "TIME", "The bar's date or time.  [default: the next one]")
@window_option
@key_option
@reading_options("table")
def post(
    league: str,
    weights: tuple[str, ...],
    name: str,
    bar: str | None,
    window: str | None,
    key: str | None,
    options: "ReadOptions",
    as_json: bool,
) -> None:
    """Post a live entry's weights or forecast for a coming bar.

    WEIGHTS is SYMBOL=WEIGHT pairs, or a file with the columns symbol and weight. A symbol that is
    left out goes to zero, and a bar with no post holds the position. The forecast track takes
    a file in Numerai's or M6's layout.

    Example: arena post my-league AAPL=0.6 MSFT=0.4 --name ada
    """
    from arena.league.client.weights import read_weights

    targets = read_weights(weights, options)
    accepted = arena.League(league, key=key).post(name, targets, bar=bar, window=window)
    done = f"Posted the decision of {name} for the bar at {bar or accepted.window['next_bar']}."
    done += "" if bar else f" Its cutoff is {accepted.window['next_cutoff']}."
    _report(accepted, done, "post again before the cutoff after that", as_json)


def _report(accepted: "Accepted", done: str, step: str, as_json: bool) -> None:
    if as_json:
        receipt = accepted.receipt.to_json() if accepted.receipt else {}
        facts = {"window": accepted.window["name"], "name": accepted.name}
        facts |= {"files": accepted.files} if accepted.files else {}
        return print_json({**facts, "receipt": accepted.saved, **receipt})
    say(done)
    if accepted.receipt:
        say(f"It is event {accepted.receipt.event.seq}. Your receipt, for `arena verify --since`:")
        say(f"  {accepted.saved}")
    say_next(step)
