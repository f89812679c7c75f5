"""Write docs/commands.md from `--help`: `python -m tests.cli.reference`."""

import click

from arena.cli.group import SECTIONS
from arena.cli.main import main
from tests.support import ROOT

PAGE = ROOT / "docs" / "commands.md"
SETTINGS = {**main.context_settings, "terminal_width": 96, "max_content_width": 96}
INTRODUCTION = """\
# Commands

Every command takes `--json`, and then prints one JSON document. Exit code 0 means done, whatever
the verdict on an entry; 1, that a verification or audit failed; 2, that the input or the action was
refused, and the document is then `{"error": "..."}`.

Some commands need an extra: `calendars`, `serve`, `timestamps`, `models`, `mcp`, `plot`, `gym`,
`cluster` or `collect`. In a clone, run `pip install ".[serve]"`. However arena was installed, a
command that lacks one prints the `pip install` line for it.
`make docs` writes this page from `--help`.
"""


def contexts(command, name, parent):
    """Yield a command's context, and then those of the commands under it."""
    context = click.Context(command, parent, name, **SETTINGS)
    yield context
    for child, below in getattr(command, "commands", {}).items():
        yield from contexts(below, child, context)


def page():
    root, parts = click.Context(main, info_name="arena", **SETTINGS), [INTRODUCTION]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}\n")
        for name in names.split():
            for context in contexts(main.commands[name], name, root):
                parts.append(f"### {context.command_path}\n\n```text\n{context.get_help()}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
