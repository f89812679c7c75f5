"""`arena publish`: a league's static site."""

from pathlib import Path

import click

import arena
from arena.cli.options import PATH
from arena.cli.output import json_option, print_json, say, say_next


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@json_option
def publish(folder: Path, as_json: bool) -> None:
    """Write the league's static site to DIR/site.

    The site is replaced whole. It needs no key to write, and no server to read.

    Example: arena publish my-league
    """
    written = arena.League(folder).publish()
    index, pages = written / "index.html", len(list(written.glob("*.html")))
    if as_json:
        return print_json({"site": written, "index": index, "pages": pages})
    say(f"Wrote {pages:,} pages to {written}.")
    say_next(
        f"open {index.absolute().as_uri()}, or put all of {folder} on a static host, "
        "so that readers can verify it too"
    )


COMMANDS = [publish]
