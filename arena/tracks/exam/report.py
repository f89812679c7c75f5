"""Write a run's `summary.json` and `report.html`."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup
from pydantic_core import to_json

from arena.core.columns import Column
from arena.core.models import Json
from arena.ledger.files import write_file
from arena.llm.reading import visible
from arena.llm.replies import Reply
from arena.scoring.headline import headline
from arena.tracks.exam.case_files import canary_of
from arena.tracks.exam.cases import Case
from arena.tracks.exam.exams import Exam, Slot
from arena.tracks.exam.questions.source import DIMENSIONS
from arena.tracks.exam.ranking import COLUMNS, FURTHER_COLUMNS, GATES
from arena.tracks.exam.results import grouped
from arena.tracks.exam.summary import summarise
from arena.web import pages
from arena.web.charts import Bar, bars, heatmap

SHOWN_CHARACTERS = 20_000  # of an answer
_COMPARISON = (
    Column("better", "Higher", ""),
    Column("worse", "Lower", ""),
    Column("gap", "Gap", ".3f"),
    Column("low", "Low", ".3f"),
    Column("high", "High", ".3f"),
    Column("p", "p", ".3f", "Adjusted by step-down for all the comparisons made."),
)
_WRONG_CHARACTERS = 600


class _Wrong(NamedTuple):
    case: str
    round: int
    score: float
    answer: str


def write_reports(exam: Exam, folder: Path, replies: Iterable[tuple[Slot, Reply | None]]) -> Json:
    """Return the summary, having saved it and the page."""
    replies = list(replies)
    summary = {"run_id": folder.name, "folder": str(folder), **summarise(exam, replies)}
    write_file(folder / "summary.json", to_json(summary, indent=1))
    write_file(folder / "report.html", _page(exam, summary, replies).encode())
    return summary


def dimension_title(name: str) -> str:
    return f"{name} {DIMENSIONS[name]}" if name in DIMENSIONS else name


def _page(exam: Exam, summary: Json, replies: Sequence[tuple[Slot, Reply | None]]) -> str:
    answers = defaultdict(list)
    wrong: dict[str, dict[str, list[_Wrong]]] = {name: defaultdict(list) for name in exam.models}
    for call, (slot, reply) in zip(summary["calls"], replies, strict=True):
        ending = "no score" if call["score"] is None else f"{call['score']:.2f}"
        text = (reply.error or reply.text) if reply else ""
        if len(text) > SHOWN_CHARACTERS:
            text = f"{text[:SHOWN_CHARACTERS]}\n\n[The rest is in {slot.file}]"
        heading = f"{slot.model}, round {slot.round}: {ending} ({call['status']})"
        answers[slot.case.id].append((heading, text))
        if reply and call["score"] is not None and call["score"] < 1:
            wrong[slot.model][_task(slot.case)].append(_wrong(slot, reply, call["score"]))
    return pages.render(
        Path(__file__).with_name("report.html"),
        title=f"Exam {summary['run_id']}",
        exam=exam,
        canary=canary_of(exam.cases).line,
        summary=summary,
        headline=headline(summary["rows"], {}),
        gates=GATES,
        columns=COLUMNS,
        further_columns=(Column("name", "Model", ""), *FURTHER_COLUMNS),
        comparison_columns=_COMPARISON,
        charts=list(_charts(summary)),
        dimensions=grouped(exam.cases, lambda case: dimension_title(case.dimension)),
        keys={case.id: json.dumps(case.expected, ensure_ascii=False) for case in exam.cases},
        answers=answers,
        wrong=wrong,
        anchors={case.id: f"question-{number}" for number, case in enumerate(exam.cases, 1)},
    )


def _task(case: Case) -> str:
    return ": ".join(filter(None, (dimension_title(case.dimension), str(case.task or ""))))


def _wrong(slot: Slot, reply: Reply, score: float) -> _Wrong:
    text = visible(reply.text).strip() or "[nothing]"
    if len(text) > _WRONG_CHARACTERS:  # a conclusion comes last
        text = f"… {text[-_WRONG_CHARACTERS:]}"
    ending = "" if reply.status == "ok" else f"[{reply.status}] "
    return _Wrong(slot.case.id, slot.round, score, ending + text)


def _charts(summary: Json) -> Iterator[Markup]:
    rows = summary["rows"]
    scores = [
        Bar(row["name"], row["score"], (row["score_low"], row["score_high"]), not row["eligible"])
        for row in rows
        if row["score"] is not None
    ]
    yield bars("Score", scores, ".2f", note="With 95% intervals over questions. Grey is unranked.")
    dimensions = {
        dimension_title(name): {row["name"]: row["dimensions"][name] for row in rows}
        for name in rows[0]["dimensions"]
    }
    names = [row["name"] for row in rows]
    for key, table in {"dimension": dimensions, **summary["breakdown"]}.items():
        values = [[scores[name] for name in names] for scores in table.values()]
        yield heatmap(
            f"By {key.removeprefix('with_').replace('_', ' ')}", list(table), names, values
        )
