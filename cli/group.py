"""The `arena` command: it lists its commands, and turns errors into exit codes."""

import json
import os
from typing import Any

import click

from arena.core.text import advising_only, plain
from arena.ledger.errors import VerificationError, machine_fault

SECTIONS = {
    "Start here": "demo check run journal verify",
    "Host a league": "init open advance amend rehearse publish retire cancel correct serve invite",
    "Enter a league": "new try commit reveal post",
    "Read a league": "status board log sql export",
    "Score and audit": "score import disqualify audit evidence stress capture verify-trajectory",
    "Other tracks": "book research exam portfolio forecast",
    "Data": "data realism seal unseal canary rediscover audit-briefing",
    "Keys and witnesses": "key witness sign",
    "Analysis": "regime select uncertainty decay-prior score-allocation greeks memory",
    "Integrations": "mcp completion",
}


class Command(click.Command):
    """Every command takes --json, and gets it as `as_json`."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        about = "Print one JSON document."
        self.params.append(click.Option(["--json", "as_json"], is_flag=True, help=about))

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta["options"] = {flag for each in self.params for flag in each.opts}
        return super().invoke(ctx)


class Group(click.Group):
    command_class = Command


class Arena(Group):
    group_class = Group

    def invoke(self, ctx: click.Context) -> Any:
        wants_json = "--json" in ctx.args  # also where the command's own parsing fails
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if wants_json:
                click.echo(json.dumps({"error": error.format_message()}))
            raise
        except BrokenPipeError:
            raise  # click ends quietly when a pager closes
        except Exception as error:
            told = isinstance(error, ValueError | OSError)
            fault = None if told else machine_fault(error)
            failed = isinstance(error, VerificationError) and not fault
            if os.environ.get("ARENA_DEBUG") or not (told or fault or failed):
                raise
            message = fault or advising_only(ctx.meta.get("options", ()), _describe(error))
            if wants_json:
                click.echo(json.dumps({"error": message}))
            click.echo(f"Error: {plain(message)}", err=True)
            ctx.exit(1 if failed else 2)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{n:17}", self.commands[n].get_short_help_str(58)) for n in names.split()]
                )


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


@click.group(cls=Arena, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="arena-ledger")
def main() -> None:
    """Rank trading agents by the skill that survives deflation, and keep the proof."""
