"""A board as people and programs are shown it, whether it came from a league or not."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from dataclasses import field as default
from typing import Any

from arena.contest.track import Run, Track
from arena.core.columns import Column
from arena.core.models import Json
from arena.scoring.field import Curves, Evidence, Field, Scores
from arena.scoring.headline import headline, judged, unjudged_gates

MISSES = Column("misses", "Misses", "d", "Bars of a season on which it gave no decision.")
PROVENANCE = {
    "rerunnable": "Its code is built in or published, so anyone can run it again.",
    "entrant-signed": "The entrant signed each decision before its bar.",
    "host-asserted": "The host ran private code; only its owner can run it again.",
}


@dataclass(frozen=True)
class Board:
    """Each row has what was scored, its diagnostics, and `reasons` for not being certified."""

    track: Track[Any, Any]
    rules: Any  # the track's
    field: Field | None  # None while the results are withheld
    evidence: Evidence
    rows: list[Json]
    summary: Json
    title: str
    data: str = ""
    windows: tuple[str, ...] = ()  # of a league: one, or those that the standings pool
    interim: bool = False
    caveats: Sequence[str] = ()
    runs: Mapping[str, Run] = default(default_factory=dict)  # outside a league only

    @property
    def headline(self) -> str:
        """One sentence: who is first, how sure that is, and whether any skill is certified."""
        return headline(self.rows, self.summary, self.interim, self.track.certifies)

    @property
    def unjudged_gates(self) -> tuple[str, ...]:
        """Those that every row fails because the board is too short. No view lists them."""
        return unjudged_gates(self.summary)

    @property
    def columns(self) -> list[Column]:
        columns = [c for c in self.track.columns if any(c.key in row for row in self.rows)]
        return columns + [MISSES] * any(row.get(MISSES.key) for row in self.rows)

    def curves(self) -> Curves | None:
        return self.track.curves(self.field, self.rules) if self.field else None

    def to_json(self) -> Json:
        shown = (
            *("title", "headline", "evidence", "data", "windows", "interim", "caveats"),
            *("unjudged_gates", "summary", "rows"),
        )
        columns = list(map(asdict, self.columns))
        return {key: getattr(self, key) for key in shown} | {"columns": columns}


def present(track: Track[Any, Any], rules: Any, field: Field | None, scores: Scores) -> list[Json]:
    """Return scored rows with their diagnostics and reasons."""
    diagnostics = track.diagnose(field, rules, scores.rows) if field else {}
    return [
        {
            **row,
            **{k: v for k, v in diagnostics.get(row["name"], {}).items() if k not in row},
            "reasons": _reasons(track, judged(row, scores.summary), withheld=field is None),
        }
        for row in scores.rows
    ]


def _reasons(track: Track[Any, Any], row: Json, withheld: bool) -> list[str]:
    if not row["failed_gates"]:
        return []
    if withheld:
        return [f"It failed {', '.join(row['failed_gates'])}; the figures are still withheld."]
    return track.explain(row)
