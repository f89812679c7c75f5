"""Write an entry, and find out before the deadline whether it will run."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from arena.cli.group import main
from arena.cli.options import PATH, sandbox_option, value_option, window_option
from arena.cli.output import print_json, print_table, quoted, say, say_lines, say_next
from arena.cli.reading import reading_options, supplement_options
from arena.core.text import log_lines

if TYPE_CHECKING:
    from arena.api.dry_run import DryRun
    from arena.sim.reading import ReadOptions


@main.command()
@click.argument("name", type=PATH)
@click.option(
    "--language",
    type=click.Choice(
        ["python", "javascript", "lightgbm", "prompt", "forecast"], case_sensitive=False
    ),
    help="Python, unless NAME ends in .js or .toml.",
)
def new(name: Path, language: str | None, as_json: bool) -> None:
    """Write a working entry to start from.

    \b
    Examples:
      arena new trend                         writes trend.py
      arena new trend --language javascript   writes the folder trend
      arena new trees --language lightgbm     writes a folder to train in
      arena new oracle.toml                   writes a language model's entry
    """
    from arena.agents.examples import write_example

    language = language or {".js": "javascript", ".toml": "prompt"}.get(name.suffix, "python")
    path = write_example(name, language)
    if as_json:
        return print_json({"path": path, "language": language})
    say(f"Wrote {path}.")
    there = quoted(path)
    steps = {
        "lightgbm": f"python {there}/train.py FRAME.parquet, then arena try {there} DIR|URL",
        "prompt": f"edit it, then arena run {there}",
    }
    say_next(steps.get(language, f"edit it, then arena try {there}"))


@main.command("try")
@click.argument("entry")
@click.argument("league", required=False, metavar="[DIR|URL]")
@value_option("--data", "FILE|NAME", "Use this data, in place of a generated market.")
@supplement_options
@sandbox_option(trusted=False)
@window_option
@reading_options("prices")
def try_(
    entry: str,
    league: str | None,
    data: str | None,
    features: tuple[str, ...],
    news: tuple[str, ...],
    trusted: bool,
    window: str | None,
    options: "ReadOptions",
    as_json: bool,
) -> None:
    """Dry-run an entry under a league's rules and sandbox.

    It runs twice on stand-in data. You see its log, what it used of each limit, and whether the
    two runs agree. Nothing is recorded, and it does not count as a trial.

    \b
    Examples:
      arena try trend.py
      arena try trend.py my-league
    """
    from arena.api.dry_run import dry_run
    from arena.api.inputs import as_data, as_supplement
    from arena.entries import Entry

    dataset = as_data(data, options) if data else None
    supplement = as_supplement(features, news, options)
    report = dry_run(Entry.load(entry), league, dataset, trusted, window, supplement)
    if as_json:
        return print_json(report)
    place = "in the sandbox" if report.sandboxed else "without a sandbox"
    say(f"Ran {entry} {place}, on {report.data} data for the {report.track} track.")
    say_lines(log_lines("Its log", report.log))
    if report.usage:
        say()
        rows = ([item.limit, f"{item.used:,.3f}", f"{item.allowed:,.10g}"] for item in report.usage)
        print_table(["Limit", "Used", "Allowed"], rows)
    say()
    _print_verdict(report)
    if report.ok:
        place = quoted(league) if league else "DIR|URL"
        say_next(f"arena commit {place} {quoted(entry)} --name NAME")
    else:
        say_next("mend that, and try it again")


def _print_verdict(report: "DryRun") -> None:
    from arena.entries.failures import EXPLANATIONS

    if report.ok:
        say("It ran to the end and broke no rule. Two runs agree.", fg="green")
    if report.failure:
        say(f"{EXPLANATIONS[report.failure]} A league would record it as failed.", fg="red")
    if report.violations:
        say(f"It would not be ranked, for: {', '.join(report.violations)}.", fg="red")
    if report.difference:
        say(
            f"Two runs differ: {report.difference}. Nobody could confirm its result by a rerun. "
            "Take all randomness from the seed that it is given, and do not read the clock.",
            fg="red",
        )
