"""Text for a terminal, in which users' words stay text."""

import re
import textwrap
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

_LOG_LINES = 40
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ADVICE = re.compile(r", or pass (--[a-z-]+).*?(?=\.\s|\.?$)", re.M)


class Line(NamedTuple):
    text: str = ""
    tone: Literal["", "heading", "caveat"] = ""


def plain(text: str) -> str:
    """Spell out the characters that would drive a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def advising_only(options: Container[str], message: str) -> str:
    """Drop the ", or pass --option" that ends a sentence, where there is no such option."""
    return _ADVICE.sub(lambda advice: advice[0] if advice[1] in options else "", message)


def item(text: str) -> str:
    """Indent and wrap one of a list of sentences."""
    return textwrap.fill(
        text,
        100,
        initial_indent="  ",
        subsequent_indent="    ",
        break_on_hyphens=False,
        break_long_words=False,
    )


def log_lines(heading: str, log: str) -> Iterator[Line]:
    """Yield the end of what an entry printed, if it printed anything."""
    if lines := log.splitlines():
        cut = f", of which the last {_LOG_LINES} lines" * (len(lines) > _LOG_LINES)
        yield Line(f"\n{heading}{cut}:", "heading")
        yield from (Line(f"  {line}") for line in lines[-_LOG_LINES:])


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> Iterator[Line]:
    """Align columns, never cut short: the first `left` as text, the rest as numbers."""
    from rich.cells import cell_len

    lines = [[plain(cell).replace("\n", "\\n") for cell in row] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            cell + gap if index < left else gap + cell
            for index, (cell, gap) in enumerate(zip(line, gaps, strict=True))
        ]
        yield Line("  ".join(cells).rstrip(), "" if number else "heading")
