"""Bar trading with no league: `run`, `stress`, `capture` and `verify-trajectory`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena.cli.boards import print_board
from arena.cli.options import (
    FILE,
    PATH,
    Decorator,
    count_option,
    rules_option,
    sandbox_option,
    together,
    trials_option,
    value_option,
    worker_options,
)
from arena.cli.output import json_option, print_json, print_table, progress, say, say_next
from arena.cli.reading import reading_options, supplement_options
from arena.core.text import LOG_LINES

if TYPE_CHECKING:
    from arena.api.backtest import Backtest, Entrants
    from arena.contest.boards import Board
    from arena.contest.workers import Workers
    from arena.sim.reading import ReadOptions


def _backtest_options(default_data: str) -> Decorator:
    return together(
        click.argument("entries", nargs=-1, metavar="[ENTRY]..."),
        value_option(
            "--data",
            "FILE|NAME",
            "Prices, a bundled dataset, synthetic or synthetic-edge.",
            default=default_data,
        ),
        supplement_options,
        value_option("--cmd", "COMMAND", "An agent that speaks JSON lines."),
        value_option("--http", "ADDRESS", "An agent that answers POST /decide."),
        rules_option,
        value_option("--costs", "PROFILE", "frictionless, typical, realistic or stressed."),
        count_option("--seeds", "Runs of each entry.  [default: 8; 1 with --http]"),
        count_option("--seed", "Picks the execution noise and a generated market.", default=0),
        sandbox_option(trusted=True),
        worker_options,
        reading_options("prices"),
    )


@contextmanager
def _prepared(
    entries: tuple[str, ...],
    data: str,
    features: tuple[str, ...],
    news: tuple[str, ...],
    cmd: str | None,
    http: str | None,
    rules: str | None,
    costs: str | None,
    seeds: int | None,
    seed: int,
    trusted: bool,
    jobs: int | None,
    scheduler: str | None,
    options: "ReadOptions",
    trials: int = 1,
    **changes: Any,
) -> Iterator[tuple["Backtest", "Entrants", "Workers"]]:
    from arena.api.backtest import Backtest, Entrants, read_rules
    from arena.api.inputs import as_supplement
    from arena.api.journalled import journalled
    from arena.contest.workers import Workers

    entrants = Entrants.load(entries, cmd, http, trusted)
    if http and seeds is not None and seeds > 1:
        say("A server cannot tell runs apart, so with --http the board has one seed.", err=True)
    chosen = read_rules(rules, not trusted, costs=costs, seeds=1 if http else seeds, **changes)
    supplement = as_supplement(features, news, options)
    backtest = Backtest.on(data, chosen, seed, trials, options, supplement=supplement)
    with progress("Running") as report:
        yield journalled(backtest), entrants, Workers(jobs, scheduler, report)


def _show_logs(board: "Board", when: str = "") -> None:
    """Show what the user's own entries printed, and why any failed."""
    for name, done in board.runs.items():
        if lines := done.log.splitlines():
            what = f"failed ({done.failure})" if done.failure else "printed"
            cut = f", of which the last {LOG_LINES} lines" if len(lines) > LOG_LINES else ""
            say(f"{name} {what}{when}{cut}:", err=True, fg="red" if done.failure else None)
            say("\n".join(lines[-LOG_LINES:]) + "\n", err=True)


@click.command()
@_backtest_options("stocks")
@trials_option
@json_option
def run(as_json: bool, **settings: Any) -> None:
    """Backtest entries beside the house agents.

    An ENTRY is a Python file that defines decide(obs), a folder, builtin:NAME, or a language
    model as llm:PROVIDER/MODEL.

    \b
    Example: arena run my_entry.py --data prices.csv --trials 12
    """
    with _prepared(**settings) as (backtest, entrants, workers):
        board = backtest.run(entrants, workers)
    _show_logs(board)
    print_board(board, as_json)
    if as_json:
        return
    if entrants.names:
        say_next("arena commit DIR|URL ENTRY --name NAME, since a backtest proves little")
    else:
        say_next("arena new NAME writes an entry to run here")


@click.command()
@_backtest_options("synthetic")
@value_option(
    "--scenario scenarios",
    "NAME",
    "calm, flash-crash, whipsaw or jumps. May be repeated.  [default: all]",
    multiple=True,
)
@json_option
def stress(scenarios: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """See how entries fare in a crash, whipsaw and jumps.

    \b
    Example: arena stress my_entry.py --costs stressed
    """
    from arena.api.backtest import STRESS_RULES, stress_rows
    from arena.sim.stress import SCENARIOS

    short = STRESS_RULES if settings["data"] == "synthetic" and not settings["rules"] else {}
    with _prepared(**settings, **short) as (backtest, entrants, workers):
        boards = backtest.stress(entrants, scenarios or list(SCENARIOS), workers)
    for scenario, board in boards.items():
        _show_logs(board, f" in {scenario}")
    rows = stress_rows(boards)
    if as_json:
        return print_json({"data": backtest.dataset.name, "rows": rows})
    say(f"Stress test on {backtest.dataset.name}\n", bold=True)
    print_table(["Name", "Scenario", "Trouble", "Return", "Drawdown"], map(_stress_cells, rows), 3)


def _stress_cells(row: dict[str, Any]) -> list[str]:
    name = row["name"] + ("" if row["role"] == "entrant" else " (house)")
    if row["raw_return"] is None:
        return [name, row["scenario"], ", ".join(row["faults"]), "-", "-"]
    trouble = [*row["faults"], *([] if row["within_mandate"] else ["drawdown over the cap"])]
    figures = [f"{row['raw_return']:+.1%}", f"{row['max_drawdown']:.1%}"]
    return [name, row["scenario"], ", ".join(trouble) or "none", *figures]


@click.command()
@_backtest_options("stocks")
@trials_option
@click.option(
    "--out",
    "-o",
    type=FILE,
    help="The file to write.  [default: NAME.trajectory.parquet]",
)
@json_option
def capture(out: Path | None, as_json: bool, **settings: Any) -> None:
    """Save one entry's decisions, for anyone to replay.

    \b
    Example: arena capture my_entry.py --out mine.parquet
    """
    from arena.api.capture import check_destination, save

    with _prepared(**settings) as (backtest, entrants, workers):
        if len(entrants.names) != 1:
            raise ValueError("name exactly one entry: a file, a folder, --cmd or --http")
        (name,) = entrants.names
        out = out or Path(f"{name}.trajectory.parquet")
        inputs = settings["data"], settings["rules"], *settings["features"], *settings["news"]
        check_destination(out, inputs)
        board = backtest.run(entrants, workers)
    _show_logs(board)
    claim = save(out, backtest, board, name)
    if as_json:
        return print_json({"file": out, **claim.model_dump(mode="json")})
    print_board(board)
    say(f"\nSaved the decisions of {name} in {out}.")
    data = f" --data {shlex.quote(settings['data'])}" if claim.origin == "file" else ""
    say_next(f"arena verify-trajectory {shlex.quote(str(out))}{data}")


@click.command("verify-trajectory")
@click.argument("file", type=PATH)
@value_option("--data", "FILE", "Your copy of the prices, unless they are bundled.")
@reading_options("prices")
@json_option
def verify_trajectory(file: Path, data: str | None, options: "ReadOptions", as_json: bool) -> None:
    """Replay captured decisions, and compare the score.

    \b
    Example: arena verify-trajectory mine.parquet
    """
    from arena.api.capture import verify

    claim, problem = verify(file, data, options)
    if as_json:
        print_json({"ok": problem is None, "problem": problem, **claim.model_dump(mode="json")})
    elif problem:
        say(f"Failed: {problem}.", fg="red")
    else:
        say(f"Verified: the decisions of {claim.name} give exactly the claimed score.", fg="green")
        say(f"On {claim.data}: z {claim.row['z']:.2f}, return {claim.row['raw_return']:+.1%}.")
        say("This shows neither who made the decisions, nor that they were made without hindsight.")
    if problem:
        raise SystemExit(1)


COMMANDS = [run, stress, capture, verify_trajectory]
