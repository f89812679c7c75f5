"""`arena score`, `disqualify` and `import`: a board from returns that were handed in."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena.cli.group import main
from arena.cli.options import (
    FILE,
    PATH,
    count_option,
    hurdle_options,
    number_option,
    rate,
    together,
    value_option,
)
from arena.cli.output import print_json, print_table, quoted, say, say_lines, say_next, say_wrapped
from arena.cli.reading import reading_options
from arena.core.user_files import write_output

if TYPE_CHECKING:
    from arena.scoring.importing import Imported
    from arena.sim.reading import ReadOptions

_scoring_options = together(
    value_option("--benchmark", "ENTRY", "Take off beta times this entry's returns."),
    hurdle_options,
    count_option(
        "--seeds-per-window", "So many adjacent runs replay the same bars, and are averaged.", 1
    ),
    value_option("--max-drawdown", "CAP", "The cap.  [default: 30%]", type=rate),
    number_option("--cell-psr", "The PSR that each run must pass.  [default: 0.5]"),
    number_option("--trial-spread", "Of the trials' annual Sharpe ratios."),
)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@main.command()
@click.argument("file")
@_scoring_options
@click.option("--diagnostics", is_flag=True, help="Also print every diagnostic of each entry.")
def score(file: str, diagnostics: bool, as_json: bool, **options: Any) -> None:
    """Rank a file of submissions, in SharpeBench's JSON format.

    FILE may be - for standard input.

    Example: arena score submissions.json --seeds-per-window 8
    """
    from arena.scoring import wire
    from arena.scoring.columns import DIAGNOSTIC_COLUMNS

    board = wire.score(wire.read_submissions(file), **_given(options))
    if as_json:
        return print_json(board.to_json())
    say_lines(board.lines())
    if diagnostics:
        say()
        print_table(
            ["Diagnostic", *(row.name for row in board.rows)],
            ([column.title, *map(column.show, board.rows)] for column in DIAGNOSTIC_COLUMNS),
        )
    return say_next(f"arena disqualify {quoted(file)} adds the advisory flags")


@main.command()
@click.argument("source", metavar="FILE|DIR")
@value_option("--window", "NAME", "A league's window.  [default: the latest]")
@_scoring_options
def disqualify(source: str, window: str | None, as_json: bool, **options: Any) -> None:
    """List each entry's failed gates and advisory flags.

    Give a file of submissions, or a league's folder.

    Example: arena disqualify submissions.json
    """
    from arena.api.findings import findings

    found = findings(source, window, _given(options))
    if as_json:
        return print_json(found)
    print_table(
        ["Name", "Hard gates (not ranked)", "Advisory flags"],
        (
            [row["name"], *(", ".join(row[kind]) or "none" for kind in ("hard", "advisory"))]
            for row in found["rows"]
        ),
        left=3,
    )
    if found["totals"]:
        say()
        for row in filter(lambda row: row["explanation"], found["rows"]):
            say_wrapped(f"{row['name']}: {' '.join(row['explanation'])}", "", "  ")
        say()
        totals = ([reason, f"{count:,}"] for reason, count in found["totals"].items())
        print_table(["Reason", "Entries"], totals)


@main.group("import")
def import_() -> None:
    """Convert other boards' returns to submissions."""


_import_options = together(
    click.argument("path", type=PATH),
    click.option("--out", type=FILE, required=True, help="The file of submissions to write."),
    count_option("--trials", "The variants behind each entry.", 0, default=0),
)


@import_.command()
@_import_options
@click.option("--wide", is_flag=True, help="Each column is an entry, and not a run.")
@reading_options("returns")
def csv(
    path: Path, out: Path, trials: int, as_json: bool, wide: bool, options: "ReadOptions"
) -> None:
    """Convert CSV, Excel or Parquet tables of returns or values.

    PATH is a folder with a file for each entry and a column for each run, or one such file, or a
    long file with the columns agent, return and perhaps run and date.

    Example: arena import csv results/ --out submissions.json --trials 20
    """
    from arena.scoring.importing import import_tables

    _write(import_tables(path, options, wide), out, trials, as_json)


@import_.command()
@_import_options
def stockbench(path: Path, out: Path, trials: int, as_json: bool) -> None:
    """Convert the daily NAV files that StockBench's runs write.

    Each folder in PATH is an entry, and each daily_nav file below it is a run.

    Example: arena import stockbench storage/reports/backtest --out submissions.json
    """
    from arena.scoring.importing import import_stockbench

    _write(import_stockbench(path), out, trials, as_json)


def _write(imported: "Imported", out: Path, trials: int, as_json: bool) -> None:
    from arena.scoring.importing import NOTE

    lines = ",\n".join(json.dumps(entry, allow_nan=False) for entry in imported.to_json(trials))
    write_output(out, f"[\n{lines}\n]\n".encode(), imported.files)
    entries: list[dict[str, Any]] = [
        {"name": name, "runs": len(runs), "bars": sum(len(run.returns) for run in runs)}
        for name, runs in imported.entries.items()
    ]
    if as_json:
        return print_json({"out": out, "entries": entries, "notes": [*imported.notes, NOTE]})
    say(f"Wrote {out}", bold=True)
    cells = ([each["name"], f"{each['runs']:,}", f"{each['bars']:,}"] for each in entries)
    print_table(["Entry", "Runs", "Returns"], cells)
    say()
    for note in (*imported.notes, NOTE):
        say_wrapped(f"Note: {note}", "", "  ")
    return say_next(f"arena score {quoted(out)}")
