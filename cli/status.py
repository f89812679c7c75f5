"""What the league's commands share: their arguments, and saying where the league stands."""

import shlex
from collections.abc import Mapping
from typing import Any

import click

from arena.cli.output import print_table, say

folder_argument = click.argument("folder", metavar="DIR")
league_argument = click.argument("league", metavar="DIR|URL")
window_option = click.option("--window", metavar="NAME", help="Which window, if there are several.")
_SHOWN_WINDOWS = 20


def print_windows(status: Mapping[str, Any]) -> None:
    windows = status["windows"]
    older = [each for each in windows[:-_SHOWN_WINDOWS] if not each["waiting_for"]]
    keys = ("name", "track", "evidence", "data", "stage", "entries", "waiting_for")
    rows = [
        ["-" if each[key] is None else str(each[key]) for key in keys]
        for each in windows
        if each not in older
    ]
    if rows:
        headers = ["Window", "Track", "Evidence", "Data", "Stage", "Entries", "Waiting for"]
        print_table(headers, rows, left=len(headers))
    else:
        say("No window has been opened yet.")
    if older:
        say(f"{len(older)} earlier windows are finished; --json lists them.")


def next_step(status: Mapping[str, Any], folder: str) -> str:
    """Return the command that moves the oldest unfinished window on."""
    from arena.core.http import is_url

    league = shlex.quote(folder)
    if is_url(folder):  # The host's commands are of no use to whoever looks from there.
        if any(each["stage"] == "open" for each in status["windows"]):
            return f"arena commit {league} ENTRY --name NAME"
        return f"arena verify {league}"
    window = next((each for each in status["windows"] if each["waiting_for"]), None)
    if window is None and any(each["boards"] for each in status["windows"]):
        return f"arena publish {league}, or open another window with arena open {league}"
    if window is None:
        return f"arena open {league} --data FILE|NAME, or leave out --data for a forward window"
    if window["stage"] == "open":
        return f"arena commit {league} ENTRY --name NAME, and then arena advance {league}"
    if window["stage"] == "scored":
        return f"arena retire {league}, once the data of window {window['name']} may be public"
    needs_data = window["evidence"] == "forward" and window["stage"] == "closed"
    return f"arena advance {league}{' --data FILE' * needs_data}"
