"""How the analyst's tools, and audits of any kind, print a result."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from arena.cli.output import print_json, say

T = TypeVar("T")


def conclude(result: T, passed: bool, as_json: bool, show: Callable[[T], None]) -> None:
    """Print the result of an audit, and exit 1 if it failed."""
    (print_json if as_json else show)(result)
    if not passed:
        raise SystemExit(1)


def figure(value: float | None, spec: str = ".4g") -> str:
    return "-" if value is None else format(value, spec)


def print_finding(text: str, good: bool) -> None:
    say(text, bold=True, fg="green" if good else "red")


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}", fg="yellow")
