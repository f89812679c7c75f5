"""`arena completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from arena.cli.group import main
from arena.cli.output import print_json

_SHELLS = {"bash": BashComplete, "fish": FishComplete, "zsh": ZshComplete}


@main.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(ctx: click.Context, shell: str, as_json: bool) -> None:
    """Print the script that makes a shell complete commands.

    Example: eval "$(arena completion bash)"
    """
    script = _SHELLS[shell](ctx.find_root().command, {}, "arena", "_ARENA_COMPLETE").source()
    if shell == "bash":
        # Most arguments may be a path, and click alone would offer none.
        script = script.replace("complete -o nosort", "complete -o nosort -o default")
    print_json({"shell": shell, "script": script}) if as_json else click.echo(script)
