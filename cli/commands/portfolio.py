"""Run portfolio managers through five stages, for three investors and three crises."""

from typing import TYPE_CHECKING, Any

import click

from arena.cli.findings import figure
from arena.cli.group import main
from arena.cli.options import PATH, max_cost_option, number_option, sandbox_option, value_option
from arena.cli.output import print_columns, print_json, print_table, progress, quoted, say, say_next
from arena.cli.reading import reading_options
from arena.core.columns import Column
from arena.core.text import plain

if TYPE_CHECKING:
    from arena.sim.reading import ReadOptions
    from arena.tracks.portfolio.plan import Plan
    from arena.tracks.portfolio.results import Results


_QUESTIONS = (
    Column("name", "Name", ""),
    Column("score", "Score", ".3f"),
    Column("coverage", "Answered", ".0%"),
)


def _check_images(_: click.Context, __: click.Parameter, kind: str | None) -> str | None:
    if kind:
        from arena.core.extras import require

        require("matplotlib", "plot")
    return kind


_images_option = click.option(
    "--images",
    type=click.Choice(["png", "svg", "pdf"]),
    callback=_check_images,
    help="Also write each figure as such a file.",
)
_root_option = value_option(
    "--output-dir output_root", "FOLDER", "Where runs are kept.  [default: results]", type=PATH
)


@main.group()
def portfolio() -> None:
    """Test portfolio managers through three crises.

    Example: arena portfolio run
    """


@portfolio.command()
@value_option("--config config_file", "FILE", "YAML that names models and periods.", type=PATH)
@value_option("--data", "FILE|NAME", "Daily prices, or a prepared folder.  [default: synthetic]")
@value_option("--classes", "FILE", "A table of symbol and class.", type=PATH)
@value_option("--models", "A,B", "Baselines, mock, FILE.py or PROVIDER/MODEL.")
@value_option("--profiles", "A,B", "Some of conservative, balanced and aggressive.")
@value_option("--stress stress_scenarios", "A,B", "Stress windows, all or none.")
@max_cost_option
@value_option("--resume", "RUN", "Make only what this run still lacks.")
@click.option("--dry-run", is_flag=True, help="List the runs and their calls, and make none.")
@sandbox_option(trusted=False)
@_root_option
@_images_option
@reading_options("prices")
def run(
    dry_run: bool,
    trusted: bool,
    images: str | None,
    options: "ReadOptions",
    as_json: bool,
    **settings: Any,
) -> None:
    """Run agents for each investor and period.

    With no config, five baselines and a mock model trade a synthetic market.

    \b
    Examples:
      arena portfolio run --data prices.csv --classes classes.csv
      arena portfolio run --config sweep.yaml --dry-run
      arena portfolio run --resume portfolio_run1
    """
    from arena.sim.reading import DEFAULTS
    from arena.tracks.portfolio.plan import plan
    from arena.tracks.portfolio.sweep import sweep

    planned = plan(**settings, reading=None if options == DEFAULTS else options)
    if dry_run:
        return _print_grid(planned, as_json)
    if planned.ignored and planned.endpoints:  # before any call is paid for
        say(planned.ignored, err=True)
    with progress(f"Run {plain(planned.folder.name)}") as report:
        try:
            results = sweep(planned, trusted, report)
        except KeyboardInterrupt:
            say(f"\nTo go on: arena portfolio run --resume {quoted(planned.folder)}", err=True)
            raise
    _report(results, images, as_json)


@portfolio.command()
@click.argument("run_id", metavar="RUN")
@value_option("--oracle-mode", "MODE", "lookback, ex_post or equal_weight.")
@number_option("--propagation-weight", "What CEPS takes off for each fall.")
@_root_option
@_images_option
def rescore(run_id: str, images: str | None, as_json: bool, **settings: Any) -> None:
    """Mark a run's saved answers again, with no call.

    Example: arena portfolio rescore portfolio_run1 --oracle-mode ex_post
    """
    from arena.tracks.portfolio import sweep
    from arena.tracks.portfolio.plan import plan

    _report(sweep.rescore(plan(resume=run_id, **settings)), images, as_json)


def _print_grid(plan: "Plan", as_json: bool) -> None:
    from arena.tracks.portfolio.questions import paper

    grid, exam = plan.grid(), paper(plan)
    calls, questions = sum(row["calls"] for row in grid), exam.calls if exam else 0
    if as_json:
        counts = {"calls": calls, "questions": questions}
        return print_json({"runs": grid, **counts, "ignored": plan.config.ignored})
    rows = ([str(value) for value in row.values()] for row in grid)
    print_table([key.capitalize() for key in grid[0]], rows, left=3)
    say(f"\n{len(grid):,} runs and {calls + questions:,} calls, and more for bad JSON.")
    if plan.ignored:
        say(plan.ignored, fg="yellow")
    say_next("the same command without --dry-run")


def _report(results: "Results", images: str | None, as_json: bool) -> None:
    from arena.tracks.portfolio.report import title, write_reports

    write_reports(results, images)
    if as_json:
        return print_json(results.to_json())
    folder = results.plan.folder
    say(f"{title(results.plan)}: a backtest", bold=True)
    for note in results.plan.notes:
        say(note, fg="yellow")
    for profile in results.pooled:
        _print_ranking(results, profile)
    answered = results.questions["rows"] if results.questions else []
    if answered:
        say("\nQuestions", bold=True)
        print_columns(_QUESTIONS, answered)
    for name, (unusable, given) in results.unusable.items():
        say(f"\n{name}: {unusable:,} of {given:,} answers could not be used.", fg="yellow")
    errors = {row["name"]: row["error"] for row in results.rows if row["error"]}
    for name, error in errors.items():
        say(f"\n{name} did not finish every run: {error}", fg="red")
    lacking = errors or any(row["coverage"] < 1 for row in answered)
    mend = f"mend what failed and run `arena portfolio run --resume {quoted(folder)}`, or "
    say_next(f"{mend if lacking else ''}open {folder / 'report.html'}")


def _print_ranking(results: "Results", profile: str) -> None:
    from arena.sim.panel.classes import STRESS_WINDOWS
    from arena.tracks.portfolio.results import RANKING_COLUMNS
    from arena.tracks.portfolio.rules import PROFILES

    rows = [row for row in results.ranking if row["profile"] == profile]
    limit, floor = PROFILES[profile].max_drawdown, results.constant_answers[profile]["ceps"]
    say(f"\n{profile.capitalize()}: drawdown by period, against a limit of {limit:.0%}", bold=True)
    short = {window.name: " ".join(window.name.split("_")[:2]) for window in STRESS_WINDOWS}
    periods = (short.get(name, name) for name in rows[0]["drawdowns"])
    columns = [c for c in RANKING_COLUMNS if c.key != "unusable" or results.unusable]
    print_table(
        ["Place", "Name", *periods, *(column.title for column in columns)],
        (
            [
                str(row["place"] or "-"),
                row["name"],
                *(figure(fall, ".1%") for fall in row["drawdowns"].values()),
                *(column.show(row) for column in columns),
            ]
            for row in rows
        ),
        left=2,
    )
    certified = [f"{row['name']} in {period}" for row in rows for period in row["certified"]]
    say(f"Through all five gates: {', '.join(certified) or 'none'}.")
    say(f"CEPS of constant answers: {floor:.3f}.")
