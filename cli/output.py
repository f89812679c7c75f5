"""How every command prints: one JSON document, or text in which users' words stay text."""

import csv
import dataclasses
import json
import math
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from arena.sim.wording import inert

if TYPE_CHECKING:
    from arena.core.columns import Column

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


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


def plain(text: str) -> str:
    """Spell out the characters that would drive a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "", **style: Any) -> None:
    """Print a line; `style` is as for `click.style`."""
    click.secho(plain(text), **style)


def say_item(text: str) -> None:
    """Print one of a list of sentences, indented and wrapped."""
    say(
        textwrap.fill(
            text,
            100,
            initial_indent="  ",
            subsequent_indent="    ",
            break_on_hyphens=False,
            break_long_words=False,
        )
    )


def say_next(step: str) -> None:
    say(f"\nNext: {step}", fg="cyan")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """Print aligned columns, never cut short: the first `left` as text, the rest as numbers."""
    from rich.cells import cell_len

    lines = [[plain(cell).replace("\n", "\\n") for cell in row] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            cell + gap if index < left else gap + cell
            for index, (cell, gap) in enumerate(zip(line, gaps, strict=True))
        ]
        click.secho("  ".join(cells).rstrip(), bold=number == 0)


def print_csv(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print CSV in which no text is taken for a formula by a spreadsheet."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in (headers, *rows):
        writer.writerow(plain(inert(cell)) if isinstance(cell, str) else cell for cell in row)


def print_rows(rows: Sequence[Mapping[str, Any]], columns: Sequence["Column"]) -> None:
    """Print a board of any track. Of the unranked random agents, only the best gets a line."""
    luck = [row for row in rows if row.get("role") == "luck" and not row["rank"]]
    folded = {row["name"] for row in luck[1:]}
    print_table(
        ["Rank", "Name", "Failed gates", *(column.title for column in columns)],
        (
            [
                str(row["rank"] or "-"),
                row["name"] + _mark(row),
                ", ".join(row["failed_gates"]) or "none",
                *(column.show(row) for column in columns),
            ]
            for row in rows
            if row["name"] not in folded
        ),
        left=3,
    )
    if folded:
        say(f"{luck[0]['name']} is the best of {len(luck)} unranked random agents; --json has all.")


def print_reasons(rows: Sequence[Mapping[str, Any]]) -> None:
    """Say why each unranked entrant is so. For house agents, the failed gates are enough."""
    entrants = (row for row in rows if row.get("role", "entrant") == "entrant")
    explained = [row for row in entrants if row.get("reasons")]
    if explained:
        say("\nNot ranked:", bold=True)
    for row in explained:
        say_item(f"{row['name']}: {' '.join(row['reasons'])}")


def _mark(row: Mapping[str, Any]) -> str:
    if row.get("role", "entrant") != "entrant" and not row["name"].endswith("@house"):
        return " (house)"
    return " (trusted)" if row.get("trusted") else ""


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
