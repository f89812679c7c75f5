"""Counts, lists and cells, as messages, pages and CSV files write them."""

import csv
import io
from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:60] for name in names[:most]) + rest


def inert(cell: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + cell


def csv_text(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(inert, header))
    writer.writerows(rows)
    return text.getvalue()
