"""Test language models on quant work."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena.cli.group import main
from arena.cli.options import PATH, Decorator, count_option, max_cost_option, together, value_option
from arena.cli.output import (
    print_columns,
    print_json,
    print_table,
    progress,
    quoted,
    say,
    say_lines,
    say_next,
)
from arena.cli.reading import reading_options
from arena.core.columns import Column
from arena.core.text import plain

if TYPE_CHECKING:
    from arena.core.models import Json
    from arena.llm.replies import Reply
    from arena.sim.reading import ReadOptions
    from arena.tracks.exam.exams import Slot
    from arena.tracks.exam.runs import Plan


def _run_plugins(context: click.Context, __: click.Parameter, files: tuple[Path, ...]) -> None:
    import runpy

    context.meta["plugins"] = files
    for file in files:
        runpy.run_path(str(file))


plugin_option = click.option(
    "--plugin",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    expose_value=False,
    callback=_run_plugins,
    help="A Python file of yours that registers scorers or generators.",
)


def list_option(flag: str, text: str) -> Decorator:
    """Return an option that takes `A,B`, and may be repeated."""

    def join(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> str | None:
        return ",".join(values) or None

    return click.option(flag, metavar="A,B", multiple=True, callback=join, help=text)


question_options = together(
    list_option("--dimensions", "Some of t1, t2, t4, t5 and portfolio."),
    value_option("--data", "FILE|NAME", "Candles to ask about.  [default: stocks]"),
    click.option("--seed", help="Any text. Without it, the questions are new each time."),
    count_option("--segments", "Stretches of data for each task.  [default: 3]"),
    reading_options("prices"),
    plugin_option,
)


@main.group()
def exam() -> None:
    """Test language models on questions about candles.

    Example: arena exam run --models local/my-model
    """


@exam.command()
@value_option("--config config_file", "FILE", "YAML that names a provider and models.", type=PATH)
@list_option("--models", "PROVIDER/MODEL, or ids or labels from the config.")
@click.option("--cases", type=PATH, help="A case file or a folder of them, in place of new ones.")
@question_options
@count_option("--rounds", "How often to ask each question.  [default: 1]")
@count_option("--concurrency", "Calls at a time.  [default: 3]")
@max_cost_option
@value_option("--output-dir", "FOLDER", "Where runs are kept.  [default: results]", type=PATH)
@value_option("--resume", "RUN", "Make only the calls that this run still lacks.")
@click.option("--dry-run", is_flag=True, help="List the calls, and make none.")
@click.option("--verbose", "-v", is_flag=True, help="Print each call as it ends.")
def run(dry_run: bool, verbose: bool, as_json: bool, **settings: Any) -> None:
    """Have models take the exam, and rank them.

    \b
    Examples:
      arena exam run --models local/my-model --dimensions t1,t4 --rounds 3
      arena exam run --config exam.yaml --max-cost 5
      arena exam run --resume t1_t4_run1
    """
    from arena.tracks.exam.runs import plan

    planned = plan(**settings)
    if dry_run:
        return _print_calls(planned, as_json)
    planned = planned.start()
    total, ended = planned.exam.calls, 0
    with progress(f"Run {plain(planned.folder.name)}") as report:

        def on_end(slot: "Slot", reply: "Reply") -> None:
            nonlocal ended
            ended += 1
            report(ended, total)
            if verbose:
                score = slot.case.grade(reply.text, reply.status).score
                ending = reply.error if score is None else f"{score:.2f} ({reply.status})"
                line = f"{ended}/{total} {slot.model} {slot.case.id} round {slot.round}: {ending}"
                say(line, err=True)

        try:
            summary = planned.run(on_end)
        except KeyboardInterrupt:
            say(f"\nTo go on: arena exam run --resume {quoted(planned.folder)}", err=True)
            raise
    _print_summary(summary, as_json)


@exam.command()
@click.argument("run_id", metavar="RUN")
@click.option("--cases", type=PATH, help="The run's cases, with corrected keys.")
@value_option("--output-dir", "FOLDER", "Where runs are kept.", type=PATH, default="results")
@plugin_option
def rescore(run_id: str, cases: Path | None, output_dir: Path, as_json: bool) -> None:
    """Mark a run's saved answers again, with no call.

    Example: arena exam rescore t1_t4_run1
    """
    from arena.tracks.exam import rescoring
    from arena.tracks.exam.exams import find_run

    _print_summary(rescoring.rescore(find_run(run_id, output_dir), cases), as_json)


@exam.command()
@click.argument("file", type=PATH)
@question_options
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def generate(file: Path, options: "ReadOptions", force: bool, as_json: bool, **keys: Any) -> None:
    """Write new questions and their keys to a case file.

    Example: arena exam generate cases.yaml --data btc.csv --seed 7
    """
    from arena.core.user_files import check_output
    from arena.tracks.exam.case_files import write_cases
    from arena.tracks.exam.config import Config
    from arena.tracks.exam.runs import questions

    check_output(file, [keys["data"], *click.get_current_context().meta["plugins"]])
    if file.exists() and not force:
        raise ValueError(f"{file} exists: name another file, or replace it with --force")
    cases, origin = questions(Config().with_run(**keys).run, options)
    write_cases(file, cases)
    if as_json:
        return print_json({"file": file, "origin": origin, "cases": len(cases)})
    say(f"Wrote {len(cases)} questions from {origin} to {file}.")
    say_next(f"arena exam run --cases {quoted(file)} --models PROVIDER/MODEL")


@exam.command()
def providers(as_json: bool) -> None:
    """List the providers, and which have a key here.

    Example: arena exam providers
    """
    from arena.llm.providers import catalogue

    rows = catalogue()
    if as_json:
        return print_json({"providers": rows})
    cells = (
        [row["name"], row["base_url"] or "-", row["api_key_env"], "yes" if row["key_set"] else "no"]
        for row in rows
    )
    print_table(["Provider", "Address", "Key variable", "Set"], cells, left=4)
    say_next("arena exam run --models PROVIDER/MODEL --dry-run")


def _print_calls(planned: "Plan", as_json: bool) -> None:
    hosts = {name: endpoint.provider.host for name, endpoint in planned.exam.models.items()}
    calls: list[Json] = [
        slot.label() | {"host": hosts[slot.model], "characters": len(slot.case.prompt)}
        for slot in planned.pending()
    ]
    if as_json:
        return print_json({"dry_run": True, "origin": planned.exam.origin, "calls": calls})
    keys = ("model", "host", "case", "round", "characters")
    print_table([key.capitalize() for key in keys], ([str(c[k]) for k in keys] for c in calls), 3)
    characters = sum(call["characters"] for call in calls)
    say(f"\n{len(calls):,} calls would send {characters:,} characters, from {planned.exam.origin}.")
    say_next("the same command without --dry-run")


def _print_summary(summary: "Json", as_json: bool) -> None:
    from arena.scoring.display import reason_lines, table_lines
    from arena.scoring.headline import headline
    from arena.tracks.exam.ranking import COLUMNS, FURTHER_COLUMNS
    from arena.tracks.exam.report import dimension_title

    if as_json:
        return print_json(summary)
    rows, folder = summary["rows"], Path(summary["folder"])
    say(f"Run {summary['run_id']}: questions from {summary['origin']}", bold=True)
    say(headline(rows, {}) + "\n")
    dimensions = (Column(d, dimension_title(d), ".3f") for d in rows[0]["dimensions"])
    columns = [Column("name", "Name", ""), *dimensions, *FURTHER_COLUMNS]
    print_columns(columns, (row | row["dimensions"] for row in rows))
    say()
    say_lines(table_lines(rows, COLUMNS))
    say("Trivial answers are the floor: the best that ignoring the question can do.")
    say_lines(reason_lines(rows))
    if summary["errors"]:
        say("\nFailed calls, left out of the means:", bold=True)
        for each in summary["errors"][:5]:
            say(f"  {each['model']}, {each['calls']} calls: {each['error']}", fg="yellow")
        say_next(f"mend that, then arena exam run --resume {quoted(folder)}")
    else:
        say_next(f"open {folder / 'report.html'} for every prompt and answer")
