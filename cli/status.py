"""Showing where a league stands, and what comes next."""

from collections.abc import Mapping
from typing import Any

from arena.cli.output import print_table, quoted, say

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
    for window in windows[-_SHOWN_WINDOWS:]:
        _print_events(window)


def _print_events(window: Mapping[str, Any]) -> None:
    name, season = window["name"], window["season"]
    if season:
        span = f"{season['first']} to {season['last']}"
        say(f"{name} is a season from {span}, with {season['signed']} of {season['bars']} bars in.")
    for amended in window["amendments"]:
        say(f"{name} was amended: {amended['text']} ({amended['reason']})")
    for note in window["notes"]:
        say(f"{name}: {note}", fg="yellow")
    if window["stuck"]:
        say(f"{name} is stuck. {window['stuck']}", fg="red")


def next_step(status: Mapping[str, Any], folder: str) -> str:
    """Return the command that moves the oldest unfinished window on."""
    from arena.core.http import is_url

    league = quoted(folder)
    if is_url(folder):  # The host's commands are of no use to whoever looks from there.
        if any(each["stage"] == "open" for each in status["windows"]):
            return f"arena commit {league} ENTRY --name NAME"
        return f"arena verify {league}"
    waiting = [each for each in status["windows"] if each["waiting_for"]]
    window = min(waiting, key=lambda each: not each["stuck"], default=None)
    if window is None and any(each["boards"] for each in status["windows"]):
        return f"arena publish {league}, or open another window with arena open {league}"
    if window is None and status["has_season"]:
        return f"arena open {league}, which fixes the season's sessions and starts taking entries"
    if window is None:
        return f"arena open {league} --data FILE|NAME, or with no --data for prices still to come"
    commands = ", or ".join(window["next"]["commands"]).replace("LEAGUE", league)
    if window["stage"] == "scored":
        return f"{commands}, once the data of window {window['name']} may be public"
    if window["next"]["who"] == "entrants":
        return f"{commands} (entrants), and then arena advance {league} (the host)"
    return f"{commands} (the host{', from then on' * bool(window['next']['when'])})"
