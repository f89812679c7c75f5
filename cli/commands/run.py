"""Bar trading with no league: `run`, `stress`, `capture` and `verify-trajectory`."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena.cli.boards import print_board, print_logs
from arena.cli.findings import conclude
from arena.cli.group import main
from arena.cli.options import (
    FILE,
    PATH,
    Command,
    Decorator,
    count_option,
    rules_option,
    sandbox_option,
    together,
    trials_option,
    value_option,
)
from arena.cli.output import print_json, print_table, quoted, say, say_next
from arena.cli.reading import reading_options, supplement_options
from arena.cli.workers import worker_options, working

if TYPE_CHECKING:
    from arena.api.backtest import Entrants
    from arena.sim.reading import ReadOptions


def _with_entrants(command: Command) -> Command:
    """Hand a command the entries, --cmd, --http and --trust as its first argument."""

    @functools.wraps(command)
    def gather(entries: list[str], cmd: str, http: str, trusted: bool, **others: Any) -> Any:
        from arena.api.backtest import Entrants

        if http and (others["seeds"] or 1) > 1:
            say("A server cannot tell runs apart, so with --http the board has one seed.", err=True)
        return command(Entrants.load(entries, cmd, http, trusted), **others)

    return gather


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
        _with_entrants,
    )


@main.command()
@_backtest_options("stocks")
@trials_option
def run(
    entrants: "Entrants", jobs: int | None, scheduler: str | None, as_json: bool, **settings: Any
) -> None:
    """Backtest entries beside the house agents.

    An ENTRY is a Python file that defines decide(obs), a folder, builtin:NAME, or a language
    model as llm:PROVIDER/MODEL.

    \b
    Example: arena run my_entry.py --data prices.csv --trials 12
    """
    from arena.api.journalled import run_logged
    from arena.api.running import plan

    backtest = plan(entrants, **settings)
    with working("Running", jobs, scheduler) as workers:
        board = run_logged(backtest, entrants, workers)
    print_logs(board)
    print_board(board, as_json)
    if as_json:
        return
    if entrants.names:
        say_next("arena commit DIR|URL ENTRY --name NAME, since a backtest proves little")
    else:
        say_next("arena new NAME writes an entry to run here")


@main.command()
@_backtest_options("synthetic")
@value_option(
    "--scenario scenarios",
    "NAME",
    "calm, flash-crash, whipsaw or jumps. May be repeated.  [default: all]",
    multiple=True,
)
def stress(
    entrants: "Entrants",
    scenarios: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """See how entries fare in a crash, whipsaw and jumps.

    \b
    Example: arena stress my_entry.py --costs stressed
    """
    from arena.api.stress import plan_stress, stress, stress_rows

    backtest = plan_stress(entrants, **settings)
    with working("Running", jobs, scheduler) as workers:
        boards = stress(backtest, entrants, scenarios, workers)
    for scenario, board in boards.items():
        print_logs(board, f" in {scenario}")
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


@main.command()
@_backtest_options("stocks")
@trials_option
@value_option(
    "--out -o", "FILE", "The file to write.  [default: NAME.trajectory.parquet]", type=FILE
)
def capture(
    entrants: "Entrants",
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Save one entry's decisions, for anyone to replay.

    \b
    Example: arena capture my_entry.py --out mine.parquet
    """
    from arena.api.capture import destination, save
    from arena.api.journalled import run_logged
    from arena.api.running import plan

    inputs = settings["data"], settings["rules"], *settings["features"], *settings["news"]
    out, backtest = destination(entrants, out, inputs), plan(entrants, **settings)
    with working("Running", jobs, scheduler) as workers:
        board = run_logged(backtest, entrants, workers)
    print_logs(board)
    claim = save(out, backtest, board)
    if as_json:
        return print_json({"file": out, **claim.model_dump(mode="json")})
    print_board(board)
    say(f"\nSaved the decisions of {claim.name} in {out}.")
    data = f" --data {quoted(settings['data'])}" if claim.origin == "file" else ""
    say_next(f"arena verify-trajectory {quoted(out)}{data}")


@main.command("verify-trajectory")
@click.argument("file", type=PATH)
@value_option("--data", "FILE", "Your copy of the prices, unless they are bundled.")
@reading_options("prices")
def verify_trajectory(file: Path, data: str | None, options: "ReadOptions", as_json: bool) -> None:
    """Replay captured decisions, and compare the score.

    \b
    Example: arena verify-trajectory mine.parquet
    """
    from arena.api.capture import verify

    claim, problem = verify(file, data, options)
    found = {"ok": problem is None, "problem": problem, **claim.model_dump(mode="json")}
    conclude(found, problem is None, as_json, _print_replay)


def _print_replay(found: dict[str, Any]) -> None:
    if found["problem"]:
        return say(f"Failed: {found['problem']}.", fg="red")
    say(f"Verified: the decisions of {found['name']} give exactly the claimed score.", fg="green")
    say("On {data}: z {row[z]:.2f}, return {row[raw_return]:+.1%}.".format_map(found))
    say("This shows neither who made the decisions, nor that they were made without hindsight.")
