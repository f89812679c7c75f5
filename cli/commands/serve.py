"""Hosting a league on the network."""

import logging

import click

import arena
from arena.cli.group import main
from arena.cli.options import count_option, folder_argument, listening_options, value_option
from arena.cli.output import print_json, quoted, say, say_next
from arena.cli.workers import worker_options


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


@main.command()
@folder_argument
@listening_options(port=8000)
@value_option(
    "--url", "URL", "The address that entrants use, if a proxy is in front.", envvar="ARENA_URL"
)
@value_option(
    "--install", "WHAT", "What the site tells entrants to `pip install`, such as git+URL."
)
@click.option("--no-advance", is_flag=True, help="Leave `arena advance` to you, or to cron.")
@value_option(
    "--webhook",
    "URL",
    "Post JSON there when a window gets stuck, and when it goes on.",
    envvar="ARENA_WEBHOOK",
)
@worker_options
def serve(
    folder: str,
    host: str,
    port: int,
    url: str | None,
    install: str | None,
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
    from arena.league.readers.address import Address
    from arena.server import app

    def ready(own: str, public: Address) -> None:
        if as_json:
            return print_json({"url": own})
        say(f"Serving {folder} at {own} (Ctrl-C stops it)")
        if public.caveat:
            say(public.caveat)
        say_next(f"arena invite {quoted(folder)}, for a link to send to each entrant")

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger().handlers[0].addFilter(_OnceAMinute())
    logging.getLogger("arena").setLevel(logging.INFO)
    orders = None if no_advance else Orders(unattended=True, workers=Workers(jobs, scheduler))
    app.serve(folder, host, port, orders, ready, webhook, url, install)


@main.command()
@folder_argument
@count_option("--count", "How many to make.", 1, 100_000, default=1)
@value_option(
    "--url",
    "URL",
    "The address in the links.  [default: where it was last served]",
    envvar="ARENA_URL",
)
def invite(folder: str, count: int, url: str | None, as_json: bool) -> None:
    """Make invitations: links, each of which admits one entrant.

    Example: arena invite my-league --count 20
    """
    from arena.league.readers.address import JOIN_PAGE, Address, invitation_in

    links = arena.League(folder).invite(count, url=url)
    if as_json:
        return print_json({"invitations": [*map(invitation_in, links)], "links": links})
    say("\n".join(links))
    if caveat := Address(url=links[0].partition(f"/{JOIN_PAGE}")[0]).caveat:
        click.echo(caveat, err=True)
    say_next("send each to one entrant, to open in a browser or give to arena commit --invitation")
