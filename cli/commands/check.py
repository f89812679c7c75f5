"""`arena check`: is the Sharpe ratio in this file real?"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena.cli.group import main
from arena.cli.options import count_option, html_option, hurdle_options, value_option
from arena.cli.output import print_columns, print_json, quoted, say, say_next
from arena.cli.reading import reading_options
from arena.cli.verdicts import print_facts, print_verdict
from arena.core.user_files import write_output

if TYPE_CHECKING:
    from arena.checking.report import Report

_SHOWN_SERIES = 20


@main.command()
@click.argument("file")
@count_option("--trials", "Variants tried, this one too. A sweep or a journal counts its own.")
@value_option("--benchmark", "COLUMN|FILE", "Take off beta times this series.")
@hurdle_options
@html_option("a tearsheet", "tearsheet.html")
@reading_options("returns")
def check(file: str, html: Path | None, as_json: bool, **given: Any) -> None:
    """Say whether a Sharpe ratio is skill, or luck.

    FILE holds returns, prices, an account's value or trades, as CSV, Excel or Parquet; - is
    standard input. Several series are checked as the variants of one search.

    Example: arena check returns.csv --trials 20
    """
    from arena.api.checking import check_file

    report = check_file(file, **given)
    if html:
        write_output(html, report.to_html().encode(), [file, given["benchmark"]])
    if as_json:
        return print_json(report.to_json())
    _print_report(report)
    return say_next(f"open {quoted(html)} in a browser" if html else "add --html for a tearsheet")


def _print_report(report: "Report") -> None:
    from arena.checking import words

    print_verdict(report.best.name, report)
    if report.sweep:
        print_facts(words.sweep_figures(report.sweep))
        say(f"\nEach series on its own, at --trials {report.results[0].trials}", bold=True)
        rows = words.sweep_rows(report)
        print_columns(words.SWEEP_COLUMNS, rows[:_SHOWN_SERIES], left=2)
        if rows[_SHOWN_SERIES:]:
            say(f"... and {len(rows) - _SHOWN_SERIES:,} more, which --json lists.")
    say(f"\nHow {report.reading.source} was read", bold=True)
    print_facts(words.reading_facts(report))
