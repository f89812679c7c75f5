"""A board as the Python API returns it."""

from collections.abc import Iterator, Mapping
from typing import Any

from arena.core.columns import Column
from arena.core.models import Json
from arena.core.text import Line, log_lines
from arena.scoring.display import Displayed, Row, evidence_line


class Board(Displayed):
    """What `arena board --json` prints, with its keys as attributes: `board.rows[0].name`.

    `logs` holds what each entry printed, and why it failed, for a board that was run here.
    """

    def __init__(self, document: Json, logs: Mapping[str, str] | None = None) -> None:
        self._document, self.logs = document, logs or {}
        self.rows = [Row(row) for row in document["rows"]]
        self.unjudged_gates = document["unjudged_gates"]

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._document:
            raise AttributeError(f"a board has no {key!r}")
        return self._document[key]

    @property
    def columns(self) -> list[Column]:
        return [Column(**column) for column in self._document["columns"]]

    def to_json(self) -> Json:
        return self._document

    def preamble(self) -> Iterator[Line]:
        yield Line(self.title, "heading")
        yield Line(self.headline)
        yield evidence_line(self.evidence)
        yield from (Line(caveat, "caveat") for caveat in self.caveats)

    def footnotes(self) -> Iterator[Line]:
        yield from super().footnotes()
        for name, log in self.logs.items():
            yield from log_lines(f"The log of {name}", log)
