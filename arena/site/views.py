"""A board as the site lays it out. Nothing here asks which track it belongs to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
from markupsafe import Markup

from arena.contest.boards import Board
from arena.core.columns import Column
from arena.core.models import Json
from arena.core.times import to_micros
from arena.league.readers.history import place_of
from arena.scoring.field import Curves
from arena.site.addresses import Listing, row_page
from arena.web.charts import Band, Line, plot

_MOST_LINES = 6
_SCORE = Column("score", "Score", ".2f", "What entries rank by.")


@dataclass(frozen=True)
class Result:
    """One row of one board, kept for its entry's page after the board is let go."""

    row: Json
    label: str
    home: str
    evidence: str
    columns: Sequence[Column]
    diagnostic_columns: Sequence[Column]
    track: str
    unjudged: Sequence[str]
    cancelled: bool

    @property
    def failed_gates(self) -> list[str]:
        return [gate for gate in self.row["failed_gates"] if gate not in self.unjudged]


@dataclass(frozen=True)
class BoardView:
    board: Board
    track: str
    label: str  # how an entry's record names it
    home: str
    commitments: int
    moves: Mapping[str, int | None]  # places gained; None if new
    cancelled: bool = False
    eve: datetime | None = None  # the bar before a season's first

    @cached_property
    def placed(self) -> list[Json]:
        return [row for row in self.board.rows if place_of(row)]

    @cached_property
    def climber(self) -> str | None:
        """Who gained the most places, and of those the highest."""
        gains = {name: gained for name, gained in self.moves.items() if gained and gained > 0}
        return max(gains, key=gains.__getitem__, default=None)

    @cached_property
    def entrants(self) -> list[Json]:
        return [row for row in self.board.rows if row["role"] == "entrant"]

    @cached_property
    def certified(self) -> list[Json]:
        return [row for row in self.entrants if row["eligible"]]

    @cached_property
    def leader(self) -> Json | None:
        return next(iter(self.placed), None)

    @cached_property
    def luck_floor(self) -> list[Json]:
        """The random agents, which are folded away unless one of them is ranked."""
        return [row for row in self.board.rows if _is_plain_luck(row)]

    @cached_property
    def luck_ahead(self) -> int:
        """How many of them score above every entrant, which folding must not hide."""
        scores = [row["score"] for row in self.entrants if row["score"] is not None]
        best = max(scores, default=-math.inf) if self.entrants else math.inf
        return sum(row["score"] is not None and row["score"] > best for row in self.luck_floor)

    @cached_property
    def listing(self) -> Listing:
        rows = [row for row in self.board.rows if not _is_plain_luck(row)]
        return Listing(rows, self.home, "board")

    @cached_property
    def links(self) -> dict[str, str]:
        return {row["name"]: row_page(row) for row in self.board.rows}

    @cached_property
    def columns(self) -> Sequence[Column]:
        """The track's key columns come first, since a phone has room for no more."""
        first = self.board.track.key_columns
        shown = sorted(self.board.columns, key=lambda column: column.key not in first)
        has_score = self.board.field or any(column.key == "score" for column in shown)
        return shown if has_score else [_SCORE, *shown]

    @cached_property
    def diagnostic_columns(self) -> Sequence[Column]:
        columns = self.board.track.diagnostic_columns
        if self.board.field:
            return columns
        return [column for column in columns if any(column.key in row for row in self.board.rows)]

    def result(self, row: Json) -> Result:
        return Result(
            row,
            self.label,
            self.home,
            self.board.evidence,
            self.columns,
            self.diagnostic_columns,
            self.track,
            self.board.unjudged_gates,
            self.cancelled,
        )

    @cached_property
    def _curves(self) -> Curves | None:
        curves = self.board.curves()
        if curves and self.eve:
            curves = curves.since(np.datetime64(to_micros(self.eve), "us"))
        return curves if curves and len(curves.x) > 1 else None  # one point makes no line

    @cached_property
    def chart(self) -> Markup:
        """The leading entries, against the house's references and the luck floor."""
        drawn = self._curves.lines if self._curves else {}
        names = [row["name"] for row in self.entrants if row["name"] in drawn]
        if not names:
            return self._plot(self._references[:_MOST_LINES])
        return self._plot(names[:_MOST_LINES], self._references, len(names))

    @cached_property
    def _references(self) -> list[str]:
        return [row["name"] for row in self.board.rows if row["role"] == "reference"]

    def chart_of(self, row: Json) -> Markup:
        return self._plot([row["name"]])

    def _plot(self, names: Sequence[str], references: Sequence[str] = (), of: int = 0) -> Markup:
        curves = self._curves
        if not curves or not (names := [name for name in names if name in curves.lines]):
            return Markup()
        marks: list[Line | Band] = [Line(name, curves.x, curves.lines[name]) for name in names]
        marks += [
            Line(name, curves.x, curves.lines[name], muted=True)
            for name in references
            if name in curves.lines
        ]
        notes = [f"The first {len(names)} of {of:,} entries."] if of > len(names) else []
        if curves.luck_band:
            marks.append(Band("Luck floor", curves.x, *curves.luck_band))
            notes.append("The band spans the house's random agents, which have no skill at all.")
        return plot(curves.label, *marks, log=True, name_ends=True, note=" ".join(notes))


def _is_plain_luck(row: Json) -> bool:
    return row["role"] == "luck" and not row["eligible"]
