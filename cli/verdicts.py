"""Showing the verdict of a check."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from arena.cli.output import say

if TYPE_CHECKING:
    from arena.checking.report import Report

WIDTH = 100
_COLOURS = {"pass": "green", "borderline": "yellow", "fail": "red"}


def print_verdict(title: str, report: "Report") -> None:
    from arena.checking import words

    best = report.best
    say(f"{best.verdict.upper()}: {title}", bold=True, fg=_COLOURS[best.verdict])
    say(click.wrap_text(" ".join(words.story(report)), WIDTH))
    for warning in best.warnings:
        say(click.wrap_text(f"Warning: {warning}", WIDTH), fg="yellow")
    say()
    print_facts(words.figures(best))


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    for label, text in facts:
        say(click.wrap_text(text, WIDTH, f"  {label:19}", " " * 21))
