"""Write docs/commands.md from the commands' help: `python -m tests.cli.reference`."""

import inspect
import re
import textwrap
from collections import Counter

import click

from arena.cli.group import SECTIONS
from arena.cli.main import main
from tests.support import ROOT

PAGE = ROOT / "docs" / "commands.md"
WIDTH = 100
SHARED_BY = 3  # An option that so many commands have, in the same words, is described once.
INTRODUCTION = """\
# Commands

Every command takes `--help`, which adds an example, and `--json`, which prints one JSON document.
Exit code 0 means done, whatever the verdict on an entry; 1, that a verification or audit failed; 2,
bad input or a fault of the machine, and the document is then `{"error": "..."}`.

Some commands need an extra: `calendars`, `serve`, `timestamps`, `models`, `mcp`, `plot`, `gym`,
`cluster` or `collect`. In a clone, run `pip install ".[serve]"`. However arena was installed, a
command that lacks one prints the `pip install` line for it. `make docs` writes this page.

## Shared options

A command names those that it takes after "Also".
"""


def contexts(command, name, parent):
    """Yield a command's context, and then those of the commands under it."""
    context = click.Context(command, parent, name, **main.context_settings)
    yield context
    for child, below in getattr(command, "commands", {}).items():
        yield from contexts(below, child, context)


def runnable(names):
    root = click.Context(main, info_name="arena")
    return [
        context
        for name in names.split()
        for context in contexts(main.commands[name], name, root)
        if getattr(context.command, "invoke_without_command", True)
    ]


def options(context):
    """Return the spelling and help of each option but --json."""
    own = [each for each in context.command.params if isinstance(each, click.Option)]
    records = [option.get_help_record(context) for option in own]
    return [record for record in records if record and record[0] != "--json"]


def flag(record):
    return re.match(r"[^ ]+( / [^ ]+)?", record[0])[0]


def shared_options(sections):
    """Return the common options by flag. A flag with two meanings gets the commoner."""
    counts = Counter(record for each in sections for context in each for record in options(context))
    common = [record for record, count in counts.most_common() if count >= SHARED_BY]
    return {flag(record): record for record in reversed(common)}


def describe(context, shared):
    text, command = click.HelpFormatter(width=WIDTH), context.command
    arguments = command.collect_usage_pieces(context)[1:]
    text.write_text(" ".join([context.command_path, *arguments]))
    paragraphs = inspect.cleandoc(command.help).split("\n\n")
    with text.indentation():
        text.write_text(" ".join(each for each in paragraphs if "Example" not in each))
        if own := [record for record in options(context) if record not in shared.values()]:
            text.write_dl(own)
    also = [flag(record) for record in options(context) if record in shared.values()]
    lines = textwrap.wrap(f"Also {', '.join(also)}.", WIDTH - 2, break_on_hyphens=False)
    return text.getvalue() + "".join(f"  {line}\n" for line in lines if also)


def page():
    sections = {title: runnable(names) for title, names in SECTIONS.items()}
    shared, listed = shared_options(sections.values()), click.HelpFormatter(width=WIDTH)
    listed.write_dl(sorted(shared.values()))
    parts = [INTRODUCTION, f"```text\n{listed.getvalue()}```\n"]
    for title, commands in sections.items():
        described = "\n".join(describe(context, shared) for context in commands)
        parts.append(f"## {title}\n\n```text\n{described}```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
