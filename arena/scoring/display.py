"""How a board of any track shows itself: as text, in a notebook, and as a table of data."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from arena.core import text
from arena.core.columns import Column
from arena.core.text import Line

if TYPE_CHECKING:
    import pyarrow as pa

Rows = Sequence[Mapping[str, Any]]

EVIDENCE = {
    "forward": "Every scored bar started after the entries were fixed.",
    "sealed": "The data was fixed at the opening and kept secret from entrants.",
    "backtest": "The data is past and may be public, so an entry could have been fitted to it.",
    "self-reported": "The returns were handed in, and nobody has seen how they were made.",
}

_OF_SKILL = ("z", "dsr", "textbook_dsr", "trials")  # idle where nobody could be certified
_EXPLAINED = ("place_low", "place_high", "chance_first", "annual_sharpe")


class Row(dict[str, Any]):
    """A dict whose keys are also attributes: `row["z"]` or `row.z`."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"a row has no {key!r}")
        return self[key]


class Displayed(ABC):
    """What the boards that the Python API returns have in common."""

    rows: list[Row]
    unjudged_gates: Sequence[str] = ()  # failed by every row, only as the board is too short

    @property
    @abstractmethod
    def columns(self) -> Sequence[Column]: ...

    @abstractmethod
    def preamble(self) -> Iterator[Line]:
        """Yield what stands above the table."""

    def footnotes(self) -> Iterator[Line]:
        """Yield what stands below it."""
        placed = self.unjudged_gates or any(row.get("place") for row in self.rows)
        return reason_lines(self.rows, "Notes:" if placed else "Not ranked:")

    def lines(self, footnotes: bool = True) -> Iterator[Line]:
        yield from (*self.preamble(), Line())
        yield from table_lines(self.rows, self._shown, self.unjudged_gates)
        yield from self.footnotes() if footnotes else ()

    def to_arrow(self) -> "pa.Table":
        """Return a row for each competitor, with every key that any of them has."""
        from arena.core.tables import from_rows

        return from_rows(self.rows)

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas()

    @property
    def _shown(self) -> list[Column]:
        return [c for c in self.columns if not (self.unjudged_gates and c.key in _OF_SKILL)]

    def __repr__(self) -> str:
        return "\n".join(text.plain(line.text) for line in self.lines())

    def _repr_html_(self) -> str:
        headers, cells, folded = _cells(self.rows, self._shown, self.unjudged_gates)
        head = "".join(f"<th>{escape(header)}</th>" for header in headers)
        body = "".join(
            f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in cells
        )
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        return "".join(
            [*map(_html, self.preamble()), table, *map(_html, [*folded, *self.footnotes()])]
        )


def evidence_line(evidence: str) -> Line:
    return Line(f"Evidence: {evidence}. {EVIDENCE[evidence]}")


def table_lines(
    rows: Rows, columns: Sequence[Column], unjudged: Sequence[str] = ()
) -> Iterator[Line]:
    headers, cells, folded = _cells(rows, columns, unjudged)
    yield from (*text.table(headers, cells, len(headers) - len(columns)), *folded)


def reason_lines(rows: Rows, heading: str = "Not ranked:") -> Iterator[Line]:
    """Say why each unranked entrant is so. For house agents, the failed gates are enough."""
    entrants = (row for row in rows if row.get("role", "entrant") == "entrant")
    explained = [row for row in entrants if row.get("reasons")]
    if explained:
        yield Line(f"\n{heading}", "heading")
    for row in explained:
        yield Line(text.item(f"{row['name']}: {' '.join(row['reasons'])}"))


def _cells(
    rows: Rows, columns: Sequence[Column], unjudged: Sequence[str]
) -> tuple[list[str], list[list[str]], list[Line]]:
    """Return headers, cells and notes. Of the unranked random agents only the best is kept."""
    luck = [row["name"] for row in rows if row.get("role") == "luck" and not row["rank"]]
    orders = [key for key in ("place", "rank") if any(row.get(key) for row in rows)] or ["rank"]
    cells = [
        [
            *(str(row[key] or "-") for key in orders),
            row["name"] + _mark(row),
            ", ".join(gate for gate in row["failed_gates"] if gate not in unjudged)
            or ("-" if unjudged else "none"),
            *(column.show(row) for column in columns),
        ]
        for row in rows
        if row["name"] not in luck[1:]
    ]
    headers = [
        *map(str.capitalize, orders),
        "Name",
        "Failed gates",
        *(column.title for column in columns),
    ]
    notes = [f"{c.title}: {c.help}" for c in columns if "place" in orders and c.key in _EXPLAINED]
    if luck[1:]:
        notes.append(
            f"{luck[0]} is the best of {len(luck)} unranked random agents; the JSON has all."
        )
    return headers, cells, list(map(Line, notes))


def _mark(row: Mapping[str, Any]) -> str:
    if row.get("role", "entrant") != "entrant" and not row["name"].endswith("@house"):
        return " (house)"
    return " (trusted)" if row.get("trusted") else ""


def _html(line: Line) -> str:
    words = escape(line.text.strip())
    return f"<p><b>{words}</b></p>" if line.tone == "heading" else f"<p>{words}</p>"
