"""`arena research`: an AI agent researches one order-book task, against the clock."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from arena.cli.group import main
from arena.cli.options import (
    PATH,
    count_option,
    number_option,
    task_seed_option,
    together,
    value_option,
    window_option,
)
from arena.cli.output import print_json, quoted, say, say_next

_episode_argument = click.argument("episode")
_model_options = together(
    click.argument("model", required=False, metavar="[llm:PROVIDER/MODEL]"),
    count_option("--max-calls", "Of that model.  [default: 200]", 1),
    value_option("--max-cost", "DOLLARS", "A cap on its spending.", type=click.FloatRange(0)),
    value_option("--price", "IN OUT", "Dollars for a million tokens.", type=(float, float)),
)


@main.group()
def research() -> None:
    """Give an AI agent a task, tools and a time budget.

    \b
    Example:
      arena research start ada --task steady
      arena research serve ada
    """


@research.command()
@_episode_argument
@value_option("--task", "NAME|DIR", "One of `arena book tasks`, or a task's folder.")
@value_option("--league", "DIR", "Enter its open window.", type=PATH)
@window_option
@value_option("--name", "NAME", "The entry's name in the league.  [default: the episode's]")
@value_option("--rules", "FILE", "An order-book league's rules, to use without one.")
@number_option("--hours", "The budget.  [default: 6, or 12 for options]")
@count_option("--ticks", "In a generated day.  [default: 10000]")
@task_seed_option
@_model_options
def start(
    episode: str,
    task: str | None,
    league: Path | None,
    window: str | None,
    name: str | None,
    as_json: bool,
    **alone: Any,
) -> None:
    """Make an episode, and have a model work through it.

    With no model, print how an MCP client reaches it. Its clock runs only while it is served.

    \b
    Examples:
      arena research start ada llm:openai/gpt-5 --task steady
      arena research start ada --league my-league --task baskets
    """
    from arena.research.judging import report
    from arena.research.record import folder_of
    from arena.research.starting import rules_alone, start_alone, start_in_league

    drive = _driver(*(alone.pop(key) for key in ("model", "max_calls", "max_cost", "price")))
    folder = folder_of(episode)
    if league:
        if given := [option for option, value in alone.items() if value is not None]:
            raise ValueError(
                f"a window fixed its rules and data at opening: leave out --{given[0]}"
            )
        start_in_league(folder, league, task, window=window, name=name)
    elif task and not (window or name):
        seed = alone.pop("seed")
        start_alone(folder, task, rules_alone(**alone), seed)
    else:
        raise ValueError(
            "give --task, as in --task steady, or --league; --window and --name need it"
        )
    if drive:
        return drive(folder, as_json)
    now, client = report(folder), _client_configuration(episode)
    if as_json:
        return print_json({**now, "client": client})
    _print_report(now)
    say(f"\n{json.dumps(client, indent=2)}")
    say_next("give that configuration to the agent's MCP client, and the agent no other tools")


@research.command()
@_episode_argument
@_model_options
def serve(episode: str, as_json: bool, **model: Any) -> None:
    """Serve an episode to a model, or else over MCP.

    It takes up where the last run ended. An MCP client runs it with no model, and talks to it on
    standard input and output.

    Example: arena research serve ada
    """
    from arena.research.record import folder_of

    if drive := _driver(**model):
        return drive(folder_of(episode), as_json)
    from arena.cli.mcp.research import serve_episode

    serve_episode(folder_of(episode))


@research.command()
@_episode_argument
def status(episode: str, as_json: bool) -> None:
    """Show an episode's time and, once it has one, its score.

    Example: arena research status ada
    """
    from arena.research.judging import report
    from arena.research.record import folder_of

    now = report(folder_of(episode))
    print_json(now) if as_json else _print_report(now)


@research.command()
@_episode_argument
@value_option("--from since", "TIME", "As in 2030-01-31T16:00Z.", required=True)
@click.option("--to", "until", metavar="TIME", default="+0s", help="When it ended.  [default: now]")
@click.option("--reason", required=True, help="What was down. It is shown with the result.")
def outage(episode: str, since: str, until: str, reason: str, as_json: bool) -> None:
    """Confirm a provider's outage, so that it does not count.

    Example: arena research outage ada --from 2030-01-31T16:00Z --reason "The API was down"
    """
    from arena.core.times import instant
    from arena.research.judging import report
    from arena.research.record import confirm_outage, folder_of

    confirm_outage(folder_of(episode), instant(since), instant(until), reason)
    now = report(folder_of(episode))
    print_json(now) if as_json else _print_report(now)


def _driver(
    model: str | None,
    max_calls: int | None,
    max_cost: float | None,
    price: tuple[float, float] | None,
) -> Callable[[Path, bool], None] | None:
    """Refuse what is missing before an episode is made. An MCP client would hide the message."""
    from arena.core.extras import require

    if model is None:
        if max_calls or max_cost is not None or price:
            raise ValueError("--max-calls, --max-cost and --price need llm:PROVIDER/MODEL")
        require("mcp", "mcp,plot")
        require("matplotlib", "mcp,plot")
        return None
    from arena.llm.endpoints import Endpoint, Price
    from arena.research.driving import MAX_CALLS, Turn, drive
    from arena.research.judging import report

    rates = price and Price.parse({"input": price[0], "output": price[1]}, "--price")
    endpoint = Endpoint.named(model.removeprefix("llm:"), rates)
    require(endpoint.provider.api, "models,plot")
    require("matplotlib", "models,plot")
    endpoint.provider.key()

    def run(folder: Path, as_json: bool) -> None:
        def show(turn: Turn) -> None:
            if not as_json:
                say(f"  {turn.tool or '(no tool)':.20}: {turn.result:.100}")

        used = drive(folder, endpoint, max_calls or MAX_CALLS, max_cost, show)
        now = report(folder)
        if as_json:
            return print_json({**now, "model": used})
        _print_report(now)
        cost = "" if used["cost"] is None else f", ${used['cost']:.4f}"
        say(f"Model: {used['calls']:,} calls, {used['tokens']:,} tokens{cost}")
        if used["stopped"]:
            say(f"It stopped before submitting: {used['stopped']}.", fg="red")
            say_next(
                f"arena research serve {quoted(folder.name)} {quoted(model)}, with higher limits"
            )

    return run


def _client_configuration(episode: str) -> dict[str, Any]:
    """A client starts its servers with a path and an environment of its own."""
    from arena.core.home import home

    sandbox = {
        key: os.environ[key] for key in ("ARENA_SANDBOX", "ARENA_IMAGE") if key in os.environ
    }
    server = {
        "command": sys.executable,
        "args": ["-P", "-m", "arena.cli", "research", "serve", episode],
        "env": {"ARENA_HOME": str(home()), **sandbox},
    }
    return {"mcpServers": {"arena-research": server}}


def _print_report(now: dict[str, Any]) -> None:
    from arena.core import times
    from arena.entries.failures import EXPLANATIONS
    from arena.research.clock import show

    say(f"Episode {now['episode']}, on task {now['task']}: {now['stage']}", bold=True)
    if seat := now["seat"]:
        say(f"Entry: {seat.name}, in window {seat.window} of {seat.league}")
    if now["score"] is not None:
        say(f"Score: {now['score']:.1f} (the reference is 80)")
    if now.get("gap_low") is not None:
        say(f"Gap: {now['gap']:+.1f} (95% from {now['gap_low']:+.1f} to {now['gap_high']:+.1f})")
    for failure in now.get("failures", ()):
        say(EXPLANATIONS[failure], fg="red")
    if "problem" in now:
        say(f"The submission has no result: {now['problem']}", fg="red")
    say(f"Active time: {show(now['used_seconds'])}, of a budget of {show(now['budget_seconds'])}")
    if now["outages"]:
        say(f"Not counted: {show(now['excused_seconds'])}")
    for each in now["outages"]:
        say(f"  {times.show(each.start)} to {times.show(each.end)}: {each.reason}")
    say(f"Workspace: {now['workspace']}")
