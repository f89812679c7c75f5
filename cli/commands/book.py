"""`arena book`: Prosperity strategy files on an order book."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena.cli.boards import print_board, print_logs
from arena.cli.findings import figure
from arena.cli.group import main
from arena.cli.options import (
    FILE,
    PATH,
    count_option,
    sandbox_option,
    task_seed_option,
    value_option,
)
from arena.cli.output import print_json, print_table, quoted, say, say_next, say_wrapped

if TYPE_CHECKING:
    from arena.sim.book.session import Session
    from arena.sim.book.terms import Match, Terms


def _parse_limits(_: click.Context, __: click.Parameter, given: Sequence[str]) -> dict[str, int]:
    limits = {}
    for each in given:
        product, _equals, units = each.partition("=")
        if not (units.isdecimal() and len(units) <= 9):
            raise ValueError(f"--limit {each}: give a product and a whole number, as in KELP=80")
        limits[product] = int(units)
    return limits


_limit_option = value_option(
    "--limit limits",
    "PRODUCT=N",
    "A position limit, in place of the task's or Prosperity's.",
    multiple=True,
    callback=_parse_limits,
)
_ticks_option = count_option("--ticks", "In a generated day.", default=10_000)


@main.group()
def book() -> None:
    """Run Prosperity strategies on an order book.

    \b
    Example:
      arena book new mine
      arena book generate steady tasks
      arena book run mine/strategy.py --task tasks/steady
    """


@book.command()
@click.argument("strategies", nargs=-1, required=True, metavar="STRATEGY.py...")
@click.option("--prices", multiple=True, type=PATH, help="A prices file, or a folder of them.")
@click.option(
    "--trades",
    multiple=True,
    type=FILE,
    help="A trades file.  [default: beside the prices, by name]",
)
@click.option(
    "--observations",
    multiple=True,
    type=FILE,
    help="A file of quotes abroad.  [default: likewise]",
)
@click.option("--task", type=PATH, help="A task file, or a task's folder with its training days.")
@_limit_option
@click.option(
    "--match",
    type=click.Choice(["queue", "all", "worse", "none"]),
    default="queue",
    show_default=True,
    help="The others match as prosperity3bt and prosperity4btest do.",
)
@click.option("--anonymous", is_flag=True, help="Hide the counterparties' names.")
@sandbox_option(trusted=True)
@click.option("--html", "--report", "report", type=FILE, help="Write an HTML report.")
@click.option("--log", type=FILE, help="Write a log for the visualiser, with what was printed.")
def run(
    strategies: tuple[str, ...],
    prices: tuple[Path, ...],
    trades: tuple[Path, ...],
    observations: tuple[Path, ...],
    task: Path | None,
    limits: dict[str, int],
    match: "Match",
    anonymous: bool,
    trusted: bool,
    report: Path | None,
    log: Path | None,
    as_json: bool,
) -> None:
    """Backtest strategy files on one or more days.

    \b
    Example:
      arena book run trader.py --prices round1/prices_round_1_day_0.csv --html day.html
    """
    from arena.sim.book.backtests import read_days, run_all
    from arena.sim.book.summary import summarise, totals

    if not prices and not (task and task.is_dir()):
        raise ValueError("give a day with --prices FILE, or a task's folder with --task")
    terms = _terms(task, limits, anonymous)
    play = partial(_player(trusted), terms=terms, match=match, keep_printed=bool(log))
    prices = prices or (Path(task or "", "training"),)
    days = read_days(prices, trades, observations)
    if report or log:
        from arena.tracks.book.outputs import check_outputs, write_outputs

        check_outputs(strategies, prices, [*trades, *observations], task, report, log)
    gc.freeze()  # or the end of the process, a tenth of a short run, searches all that is imported
    runs, kept = [], []
    for name, session in run_all(strategies, days, play):
        runs.append({"strategy": name, **summarise(session)})
        if report or log:
            kept.append((name, session))
        if not as_json:
            _print_run(runs[-1])
        for warning in runs[-1]["warnings"]:
            say(f"Warning: {warning}", fg="yellow", err=True)
    for product in sorted(limits.keys() - {product for each in runs for product in each["pnl"]}):
        say(f"Warning: no day lists {product}, so its --limit did nothing.", fg="yellow", err=True)
    written, overall = write_outputs(kept, report, log) if kept else [], totals(runs)
    if as_json:
        return print_json({**overall[0], "strategies": overall, "runs": runs, "written": written})
    if len(runs) > 1:
        say()
        rows = ([each["strategy"], f"{each['total']:,.1f}"] for each in overall)
        print_table(["Strategy", "P&L over all days"], rows)
    for path in written:
        say(f"Wrote {path}")
    if not report:
        say_next("add --html day.html to see prices, quotes, fills and positions")


def _terms(task: Path | None, limits: dict[str, int], anonymous: bool) -> "Terms":
    """Start-up is much of a run, so here and below only what an option needs is imported."""
    from arena.sim.book.terms import PROSPERITY

    terms = PROSPERITY
    if task:
        from arena.tracks.book.tasks import Sheet

        terms = Sheet.read(task).terms
    return replace(terms, limits={**terms.limits, **limits}, names=terms.names and not anonymous)


def _player(trusted: bool) -> Callable[..., "Session"]:
    if not trusted:
        from arena.tracks.book.sandboxed import play_file_sandboxed

        return play_file_sandboxed
    from arena.sim.book.session import play_file

    return play_file


def _print_run(run: dict[str, Any]) -> None:
    def counts(by_fate: dict[str, int]) -> list[str]:
        return [f"{count:,}" for count in by_fate.values()]

    day = f"round {run['round']} day {run['day']}"
    say(f"\n{run['strategy']} on {day} ({run['ticks']:,} ticks, match {run['match']})", bold=True)
    rows = [
        [product, f"{run['pnl'][product]:,.1f}", f"{run['position'][product]:,}", *counts(units)]
        for product, units in run["units_by_product"].items()
    ]
    rows.append(["Total (units)", f"{run['total']:,.1f}", "", *counts(run["units"])])
    rows.append(["Total (orders)", "", "", *counts(run["orders"])])
    print_table(["Product", "P&L", "Position", *map(str.title, run["units"])], rows)
    sharpe, passive = figure(run["sharpe"], ".2f"), figure(run["passive_share"], ".0%")
    say(f"Drawdown {run['drawdown']:,.1f}, Sharpe {sharpe}, passive share of fills {passive}")
    if any(run["conversions"].values()):
        say("Conversions: " + ", ".join(f"{k} {v:,.0f}" for k, v in run["conversions"].items()))


@book.command()
@click.argument("folder", type=PATH)
def new(folder: Path, as_json: bool) -> None:
    """Write a strategy to start from, and its guide.

    Example: arena book new mine
    """
    from arena.tracks.book.strategies import start

    written = start(folder)
    _print_written(written, as_json, f"arena book score {quoted(written[0])} --data steady")


@book.command()
def tasks(as_json: bool) -> None:
    """List the generated tasks and their suites.

    Example: arena book tasks
    """
    from arena.tracks.book.catalog import DESCRIPTIONS, SUITES

    rows = [
        {"task": name, "suite": suite, "description": DESCRIPTIONS[name]}
        for suite, names in SUITES.items()
        for name in names
    ]
    if as_json:
        return print_json({"tasks": rows})
    for row in rows:
        start = f"{row['task']:13}{row['suite']:10}"
        say_wrapped(row["description"], start, " " * len(start))
    say_next("arena book generate TASK|SUITE|all tasks")


@book.command()
@click.argument("name", metavar="TASK|SUITE|all")
@click.argument("folder", type=PATH)
@task_seed_option
@_ticks_option
def generate(name: str, folder: Path, seed: str | None, ticks: int, as_json: bool) -> None:
    """Write generated tasks as Prosperity CSVs, in FOLDER/TASK.

    Example: arena book generate core tasks --seed 7
    """
    import secrets

    from arena.tracks.book.catalog import find_tasks
    from arena.tracks.book.rules import BookRules
    from arena.tracks.book.tasks import write_tasks

    rules = BookRules.parse({"ticks": ticks}, "refused")
    written = write_tasks(find_tasks(name, (seed or secrets.token_hex()).encode(), rules), folder)
    _print_written(written, as_json, f"arena book run STRATEGY.py --task {quoted(written[0])}")


@book.command("import")
@click.argument("folder", type=PATH)
@click.option(
    "--train", multiple=True, required=True, type=PATH, help="A prices file, or a folder of them."
)
@click.option("--held-out", required=True, type=FILE, help="The prices file that is scored.")
@click.option("--reference", required=True, type=PATH, help="The strategy that scores 80.")
@click.option("--task", type=FILE, help="A task file, for other terms than Prosperity's.")
@_limit_option
@sandbox_option(trusted=False)
def import_(
    folder: Path,
    train: tuple[Path, ...],
    held_out: Path,
    reference: Path,
    task: Path | None,
    limits: dict[str, int],
    trusted: bool,
    as_json: bool,
) -> None:
    """Make a task in FOLDER from your own Prosperity files.

    \b
    Example:
      arena book import tasks/round1 --train round1/prices_round_1_day_-1.csv \\
        --held-out round1/prices_round_1_day_0.csv --reference winner.py
    """
    from arena.sim.book.backtests import expand
    from arena.tracks.book.importing import import_task
    from arena.tracks.book.tasks import Sheet

    sheet = Sheet.read(task) if task else Sheet()
    sheet = sheet.model_copy(update={"limits": sheet.limits | limits})
    made = import_task(folder.resolve().name, expand(train), held_out, reference, sheet, trusted)
    made.write(folder)
    for day in (*made.days("training"), made.held_out()):
        for note in day.notes:
            say(f"Warning: {note}", fg="yellow", err=True)
    _print_written([folder], as_json, f"arena book score STRATEGY.py --data {quoted(folder)}")


@book.command()
@click.argument("strategies", nargs=-1, required=True, metavar="STRATEGY...")
@value_option("--data", "NAME|FOLDER", "A task, a suite, or their folder.", default="all")
@task_seed_option
@_ticks_option
@click.option("--reference", default="", metavar="FILE", help="The strategy that scores 80.")
@sandbox_option(trusted=False)
def score(
    strategies: tuple[str, ...],
    data: str,
    seed: str | None,
    ticks: int,
    reference: str,
    trusted: bool,
    as_json: bool,
) -> None:
    """Score strategies on held-out days, as a league would.

    Example: arena book score mine/strategy.py --data core --seed 7
    """
    import secrets

    from arena.entries import Entry
    from arena.sim.book.backtests import named
    from arena.tracks.book.catalog import find_tasks, is_generated
    from arena.tracks.book.contest import evaluate
    from arena.tracks.book.rules import BookRules

    rules = BookRules.parse({"ticks": ticks, "reference": reference}, "refused")
    entries = {name: Entry.load(given) for name, given in named(strategies).items()}
    seed = seed or secrets.token_hex(4)
    board = evaluate(entries, find_tasks(data, seed.encode(), rules, trusted), rules, trusted)
    if is_generated(data):
        board = replace(board, title=f"{board.title} (seed {seed})")
    print_board(board, as_json)
    print_logs(board)


@book.command()
@click.argument("league", type=PATH)
@click.argument("folder", type=PATH)
@value_option("--window", "NAME", "Which window.  [default: the latest]")
def export(league: Path, folder: Path, window: str | None, as_json: bool) -> None:
    """Write a league's training days as CSVs, in FOLDER/TASK.

    A retired window's held-out days are written too.

    Example: arena book export league tasks
    """
    from arena.research.exporting import public_tasks
    from arena.tracks.book.tasks import write_tasks

    written = write_tasks(public_tasks(league, window), folder)
    _print_written(written, as_json, f"arena book run STRATEGY.py --task {quoted(written[0])}")


def _print_written(paths: Sequence[Path], as_json: bool, step: str) -> None:
    if as_json:
        return print_json({"written": paths})
    for path in paths:
        say(f"Wrote {path}")
    say_next(step)
