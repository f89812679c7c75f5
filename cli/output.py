"""How every command prints: one JSON document, or text in which users' words stay text."""

import csv
import dataclasses
import json
import math
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from arena.core.columns import Column
from arena.core.text import Line, plain, table
from arena.sim.wording import inert

_STYLES: dict[str, dict[str, Any]] = {"": {}, "heading": {"bold": True}, "caveat": {"fg": "yellow"}}


def print_json(document: Any) -> None:
    click.echo(json.dumps(jsonable(document), indent=2, allow_nan=False))


def jsonable(value: Any) -> Any:
    """Return dataclasses, models, arrays and times as JSON values. NaN and infinity are null."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {f.name: jsonable(getattr(value, f.name)) for f in dataclasses.fields(value)}
    for method in ("model_dump", "tolist", "isoformat"):
        if hasattr(value, method):
            return jsonable(getattr(value, method)())
    return str(value)


def say(text: str = "", **style: Any) -> None:
    """Print a line; `style` is as for `click.style`."""
    click.secho(plain(text), **style)


def say_wrapped(text: str, first: str = "", rest: str = "", **style: Any) -> None:
    """Print a paragraph, with `first` before its first line and `rest` before the others."""
    say(click.wrap_text(text, 100, first, rest), **style)


def say_lines(lines: Iterable[Line], **style: Any) -> None:
    for text, tone in lines:
        say(text, **_STYLES[tone] | style)


def say_next(step: str) -> None:
    say(f"\nNext: {step}", fg="cyan")


def quoted(word: object) -> str:
    """Return a path or a name as one word of a command that the user may paste."""
    return shlex.quote(str(word))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    say_lines(table(headers, rows, left))


def print_columns(
    columns: Sequence[Column], rows: Iterable[Mapping[str, Any]], left: int = 1
) -> None:
    cells = ([column.show(row) for column in columns] for row in rows)
    print_table([column.title for column in columns], cells, left)


def print_csv(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print CSV in which no text is taken for a formula by a spreadsheet."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in (headers, *rows):
        writer.writerow(plain(inert(cell)) if isinstance(cell, str) else cell for cell in row)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `report(done, total)`, which draws a bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
