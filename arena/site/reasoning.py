"""What each language model decided, and why."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa

from arena.league.protocol.state import Window
from arena.league.readers.reader import LeagueReader

SHOWN = 60  # of an entry's latest decisions


@dataclass
class Decision:
    time: datetime  # of the last bar that it had seen
    weights: dict[str, float] = field(default_factory=dict)
    spent: float = 0
    reasoning: str = ""


def models_decisions(league: LeagueReader, window: Window) -> dict[str, list[Decision]]:
    """Return the public ones behind a window's latest board, by entry, newest first."""
    models = {name for name, each in window.entries.items() if each.event.kind == "llm"}
    found: dict[str, list[Decision]] = defaultdict(list)
    for name, trajectory in league.trajectories(window, window.published[-1]) if models else ():
        if name in models and "rationale" in trajectory.column_names:
            found[name] += _read(window.track.decisions(trajectory))
    return {name: made[::-1][:SHOWN] for name, made in found.items()}


def _read(rows: pa.Table) -> list[Decision]:
    """A model answers once for all seeds, each of which states its share of the cost."""
    import pyarrow.compute as pc

    seeds, made = len(rows["seed"].unique()), dict[datetime, Decision]()
    for row in rows.filter((pc.field("seed") == 0) & pc.field("weight").is_valid()).to_pylist():
        decision = made.setdefault(row["time"], Decision(row["time"]))
        decision.reasoning = decision.reasoning or row["rationale"] or ""
        decision.spent = decision.spent or (row["cost"] or 0) * seeds
        if row["weight"]:
            decision.weights[row["symbol"]] = row["weight"]
    return list(made.values())
