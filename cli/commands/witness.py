"""`arena witness`."""

import click

from arena.cli.group import main
from arena.cli.options import listening_options, value_option
from arena.cli.output import print_json, say, say_next


@main.command()
@value_option("--name", "NAME", "Its public name, such as example.org/witness.", default="witness")
@value_option("--follow", "KEY", "A league's key. It is remembered.", multiple=True)
@listening_options(port=7380)
@click.option("--no-serve", is_flag=True, help="Take --follow, print the key, and stop.")
def witness(
    name: str, follow: tuple[str, ...], host: str, port: int, no_serve: bool, as_json: bool
) -> None:
    """Vouch for leagues' times, and for one history of each.

    This is a C2SP witness. It cosigns a log only if that extends all that it has cosigned before.

    Example: arena witness --name example.org/witness --follow LEAGUE-KEY
    """
    from arena.core.extras import require
    from arena.witness.record import Witness

    if not no_serve:
        require("fastapi", "serve")
        require("uvicorn", "serve")
    own = Witness(name)
    for key in follow:
        own.follow(key.strip())

    def announce(url: str | None) -> None:
        if as_json:
            return print_json({"url": url, "key": own.key, "follows": own.followed()})
        say(f"Witness key, for leagues' rules and for verifiers: {own.key}")
        for key in own.followed():
            say(f"Following {key}")
        if url:
            say(f"Listening on {url}")
        if not own.followed():
            say_next("add a league with --follow KEY --no-serve; a running witness sees it at once")

    if no_serve:
        return announce(None)
    from arena.witness.server import serve

    serve(own, host, port, announce)
