"""Showing the verdict of a check."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from arena.cli.output import say, say_wrapped

if TYPE_CHECKING:
    from arena.checking.report import Report

_COLOURS = {"pass": "green", "borderline": "yellow", "fail": "red"}


def print_verdict(title: str, report: "Report") -> None:
    from arena.checking import words

    best = report.best
    say(f"{best.verdict.upper()}: {title}", bold=True, fg=_COLOURS[best.verdict])
    say_wrapped(" ".join(words.story(report)))
    for warning in best.warnings:
        say_wrapped(f"Warning: {warning}", fg="yellow")
    say()
    print_facts(words.figures(best))


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    for label, text in facts:
        say_wrapped(text, f"  {label:19}", " " * 21)
