"""Hosting a league on the network."""

import logging

import click

from arena.cli.boards import worker_options
from arena.cli.output import json_option, print_json, say, say_next
from arena.cli.status import folder_argument


class _OnceAMinute(logging.Filter):
    """During an outage the same warning would come every second."""

    def __init__(self) -> None:
        self._minute, self._said = 0, set[str]()

    def filter(self, record: logging.LogRecord) -> bool:
        if (minute := int(record.created // 60)) != self._minute:
            self._minute, self._said = minute, set()
        fresh = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return fresh


@click.command()
@folder_argument
@click.option(
    "--host",
    "address",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="The address to listen on.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="PORT",
    show_default=True,
    help="0 takes a free one.",
)
@click.option("--no-advance", is_flag=True, help="Leave `arena advance` to you, or to cron.")
@click.option(
    "--webhook",
    envvar="ARENA_WEBHOOK",
    metavar="URL",
    help="Post JSON there when a window gets stuck, and when it goes on.",
)
@worker_options
@json_option
def serve(
    folder: str,
    address: str,
    port: int,
    no_advance: bool,
    webhook: str | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Serve a league, take entries, and keep its calendar.

    Example: arena serve my-league --port 8000
    """
    from arena.core.extras import require

    require("fastapi", "serve")
    require("uvicorn", "serve")
    from arena.contest.workers import Workers
    from arena.league.host.advance import Orders
    from arena.server import app

    def ready(url: str) -> None:
        if as_json:
            return print_json({"url": url})
        say(f"Serving {folder} at {url} (Ctrl-C stops it)")
        say_next(f"arena invite {folder}, for each entrant who will run arena commit {url}")

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger().handlers[0].addFilter(_OnceAMinute())
    logging.getLogger("arena").setLevel(logging.INFO)
    orders = None if no_advance else Orders(unattended=True, workers=Workers(jobs, scheduler))
    app.serve(folder, address, port, orders, ready, webhook)


@click.command()
@folder_argument
@click.option(
    "--count",
    type=click.IntRange(1, 100_000),
    default=1,
    metavar="N",
    show_default=True,
    help="How many to make.",
)
@json_option
def invite(folder: str, count: int, as_json: bool) -> None:
    """Make invitations, each of which admits one entrant.

    Example: arena invite my-league --count 20
    """
    from arena.league.host.host import Host
    from arena.server.admission import invite as new_invitations

    (host := Host(folder)).refresh()  # which refuses a league that this release cannot read
    tokens = new_invitations(host, count)
    if as_json:
        return print_json({"invitations": tokens})
    say("\n".join(tokens))
    say_next("send each to one entrant, for arena commit URL ENTRY --name NAME --invitation CODE")


COMMANDS = [serve, invite]
