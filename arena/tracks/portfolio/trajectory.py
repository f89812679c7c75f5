"""Stage outputs as a table, with a row for each value, so that SQL and reruns can compare them.

Each stage that was attempted has a row whose field is `status`, and whose number is its cost.
"""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from arena.contest.holdings import Statement
from arena.core.models import Json
from arena.sim.buffers import from_rows, to_arrow, to_numpy, to_rows, whole
from arena.tracks.portfolio.material import Material
from arena.tracks.portfolio.stages import STAGES, Answer, Status

Answers = dict[int, dict[str, Answer]]
"""By the bar of the rebalance, and then by stage."""

TIME = pa.timestamp("us", "UTC")
TRAJECTORY = pa.schema(
    {
        "time": TIME,
        "stage": pa.string(),
        "field": pa.string(),
        "symbol": pa.string(),  # as the agent saw it; empty unless the field has one for each
        "number": pa.float64(),
        "text": pa.string(),  # empty where the value is a number
    }
)


def to_table(answers: Answers, material: Material) -> pa.Table:
    ticks = material.times.view(np.int64)
    rows = (
        (ticks[bar], stage, *row)
        for bar, stages in answers.items()
        for stage, answer in stages.items()
        for row in _rows(answer)
    )
    return from_rows(rows, TRAJECTORY)


def from_table(table: pa.Table, material: Material) -> Answers:
    """Undo `to_table`, or raise ValueError. The outputs have still to be read."""
    if not table.schema.equals(TRAJECTORY):
        raise ValueError(f"a portfolio's trajectory has the columns {', '.join(TRAJECTORY.names)}")
    bars = {int(material.times.view(np.int64)[bar]): bar for bar in material.rebalances}
    stated: dict[tuple[int, str], dict[tuple[str, str], tuple[Any, str]]] = {}
    for tick, stage, field, symbol, number, text in to_rows(table):
        values = stated.setdefault((tick, stage), {})
        known = tick in bars and stage in STAGES and field in ("status", *STAGES[stage])
        if not known or (field, symbol) in values or None in (symbol, text):
            raise ValueError("the trajectory has a row that repeats, or answers no stage")
        values[field, symbol] = number, text
    answers: Answers = {bar: {} for bar in material.rebalances}
    for (tick, stage), values in stated.items():
        answers[bars[tick]][stage] = _answer(stage, values)
    return answers


def marked_rows(table: pa.Table) -> pa.Table:
    """Leave out the fields that earn no mark, and with them all free text."""
    scored = {name for fields in STAGES.values() for name, field in fields.items() if field.scored}
    marked = {"status", "detected_regime", *scored}
    return table.filter(to_arrow(np.array([f in marked for f in table["field"].to_pylist()], bool)))


def statements(table: pa.Table, last: int) -> list[Statement]:
    ticks = to_numpy(whole(table["time"]), np.int64)
    made = []
    for tick in np.unique(ticks)[-last:].tolist():
        rows = table.filter(to_arrow(ticks == tick)).drop_columns("time").to_pylist()
        weights = {row["symbol"]: row["number"] for row in rows if row["field"] == "weights"}
        reason = " ".join(r["text"] for r in rows if r["field"] in ("macro_summary", "reasoning"))
        spent = sum(row["number"] or 0 for row in rows if row["field"] == "status")
        made.append(Statement(tick, weights or None, reason, spent))
    return made


def _rows(answer: Answer) -> Iterator[tuple[str, str, float | None, str]]:
    yield "status", "", answer.cost, answer.status
    for field, value in answer.output.items():
        for symbol, item in value.items() if isinstance(value, Mapping) else [("", value)]:
            yield (
                (field, symbol, None, item) if isinstance(item, str) else (field, symbol, item, "")
            )


def _answer(stage: str, values: dict[tuple[str, str], tuple[Any, Any]]) -> Answer:
    cost, status = values.pop(("status", ""), (None, None))
    if status not in get_args(Status) or not 0 <= (cost or 0) < 1e15:
        raise ValueError(f"the trajectory has no valid status for a stage {stage}")
    output: Json = {}
    for (field, symbol), (number, text) in values.items():
        if field != "status" and STAGES[stage][field].by_symbol:
            output.setdefault(field, {})[symbol] = text or number
        else:
            output[field] = text or number
    return Answer(output, status, cost)
