"""`arena mcp`."""

import os
from pathlib import Path

import click

from arena.cli.group import main


@main.command()
@click.argument(
    "folder", type=click.Path(exists=True, file_okay=False, path_type=Path), default="."
)
@click.option("--write", is_flag=True, help="Also offer the commands that change a league.")
def mcp(folder: Path, write: bool, as_json: bool) -> None:
    """Offer these tools to an AI assistant, over MCP.

    An MCP client runs this command, and talks to it on standard input and output. It reaches no
    file outside FOLDER, which by default is the present one.

    Example: arena mcp my-project
    """
    from arena.core.extras import require
    from arena.core.home import home

    require("mcp", "mcp")
    from arena.cli.mcp.toolbox import serve_toolbox

    if folder.resolve().parent == folder.resolve():  # where some clients start their servers
        raise ValueError("that would serve the whole disk: name a folder, as in arena mcp project")
    os.environ["ARENA_HOME"] = str(home())  # a relative one would move with the present folder
    serve_toolbox(folder, write)
