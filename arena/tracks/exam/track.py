"""The exam as a league's track. Questions come from the window's data and seed, after the close."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
from pydantic import Field as Default

from arena.contest.track import Conditions, HouseAgent, Run, Setting, Track
from arena.core.columns import Column
from arena.core.dataset import Dataset
from arena.core.models import Json, Model
from arena.datasets.loading import MULTIASSET, bundled, load_panel
from arena.entries import Entry
from arena.entries.entry import Kind
from arena.llm.access import Access, raise_if_outage
from arena.llm.calls import Call, answer_all
from arena.llm.replies import Reply, Status
from arena.scoring.field import Competitor, Field, Scores
from arena.sim.buffers import from_rows, to_rows
from arena.sim.market import Market
from arena.tracks.exam import ranking
from arena.tracks.exam.cases import Case
from arena.tracks.exam.entries import Candidate, read_candidate
from arena.tracks.exam.floor import trivial_answers
from arena.tracks.exam.generators import generate
from arena.tracks.exam.questions.candles import Sampler
from arena.tracks.exam.questions.source import DIMENSIONS, MAX_SEGMENTS, Source
from arena.tracks.exam.results import Mark, mark

OnCandles = Literal["t1", "t2", "t4", "t5"]
Dimension = Literal[OnCandles, "portfolio"]
TRIVIAL = Entry("builtin", "trivial")

_STATUSES = ("ok", "truncated", "refused")
_USAGE = [("tokens", pa.int64()), ("cost", pa.float64())]
TRAJECTORY = pa.schema(
    [
        ("case", pa.string()),
        ("round", pa.int32()),
        ("status", pa.string()),
        ("response", pa.string()),
        *_USAGE,
    ]
)
OUTCOME = pa.schema(  # the fields of a Mark
    [
        ("case", pa.string()),
        ("dimension", pa.string()),
        ("unit", pa.string()),
        ("round", pa.int32()),
        ("status", pa.string()),
        ("score", pa.float64()),
        ("json_compliance", pa.float64()),
        *_USAGE,
    ]
)


class ExamRules(Model):
    dimensions: tuple[Dimension, ...] = Default(get_args(OnCandles), min_length=1)
    segments: int = Default(3, ge=1, le=MAX_SEGMENTS)
    rounds: int = Default(1, ge=1, le=20)
    concurrency: int = Default(3, ge=1, le=500)
    llm: Access = Default(default_factory=Access)


@dataclass(frozen=True)
class Paper:
    rules: ExamRules
    cases: Sequence[Case]

    @property
    def questions(self) -> list[tuple[Case, int]]:
        """Each case with each of its rounds, in the order of a trajectory's rows."""
        return [(case, n) for case in self.cases for n in range(1, self.rules.rounds + 1)]


class ExamTrack(Track[ExamRules, Paper]):
    rules_model = ExamRules
    gates = ranking.GATES
    columns = ranking.COLUMNS
    diagnostic_columns = (
        *(Column(name, title.capitalize(), ".3f") for name, title in DIMENSIONS.items()),
        Column("portfolio", "Portfolio", ".3f"),
        *ranking.FURTHER_COLUMNS,
    )
    runs_code = False
    generators = (MULTIASSET,)

    def load(self, source: str, rules: ExamRules, secret: bytes) -> Dataset:
        dataset = self._read(source, secret)
        if DIMENSIONS.keys() & rules.dimensions:  # refuse data without candles now
            Sampler(Source(Market.from_table(dataset.table), secret, method=self.method))
        return dataset

    def admit(self, entry: Entry, rules: ExamRules) -> None:
        if entry != TRIVIAL:
            rules.llm.check(read_candidate(entry).reference)

    def prepare(self, setting: Setting[ExamRules]) -> Paper:
        market, rules, start = Market.from_table(setting.data), setting.rules, setting.scored_from
        first_new = 0 if start is None else int(np.searchsorted(market.times, start))
        source = Source(market, setting.seed, rules.segments, first_new, self.method)
        return Paper(rules, generate(source, rules.dimensions))

    def run(self, name: str, entry: Entry, material: Paper, conditions: Conditions) -> Run:
        if entry == TRIVIAL:
            guesses = trivial_answers(material.cases)
            free = [(case.id, n, "ok", guesses[case.id], 0, 0.0) for case, n in material.questions]
            return Run(from_rows(free, TRAJECTORY))
        try:
            self.admit(entry, material.rules)
        except ValueError as error:
            return Run(None, "crashed", str(error))
        replies = _ask(read_candidate(entry), material, conditions)
        log = "\n".join(dict.fromkeys(reply.error for reply in replies if reply.error))
        if all(reply.error for reply in replies):
            return Run(None, "timed_out" if any(r.timed_out for r in replies) else "crashed", log)
        # A question that a model cannot take or finish counts against it, or it could skip some.
        rows = [
            (case.id, n, _status(r), r.text, r.usage.tokens, r.usage.cost)
            for (case, n), r in zip(material.questions, replies, strict=True)
        ]
        return Run(from_rows(rows, TRAJECTORY), log=log)

    def without_remarks(self, trajectory: pa.Table, kind: Kind, material: Paper) -> pa.Table:
        """An answer is free text, and a right one quotes the data. So only its marks are kept."""
        return trajectory if kind == "builtin" else self.replay([trajectory], material)[0]

    def replay(self, trajectories: Sequence[pa.Table], material: Paper) -> list[pa.Table]:
        return [from_rows(_marks(each, material), OUTCOME) for each in trajectories]

    def score(self, field: Field, rules: ExamRules) -> Scores:
        (floor,) = (each for each in field.competitors if each.role != "entrant")
        sheets = {each.name: list(_pooled(each, floor)) for each in field.competitors}
        failures = {each.name: each.failures for each in field.competitors}
        rows = ranking.rank(sheets, floor.name, failures, self.method, field.interim).rows
        return Scores(rows, {"questions": len({each.case for each in sheets[floor.name]})})

    def explain(self, row: Json) -> list[str]:
        return ranking.explain(row)

    def diagnose(self, field: Field, rules: ExamRules, rows: Sequence[Json]) -> Mapping[str, Json]:
        return {row["name"]: row["dimensions"] for row in rows}

    def describe(self, rules: ExamRules) -> Sequence[str]:
        return (
            "Every entry answers the same questions, which are made from the window's prices.",
            "A program marks each answer, and places go by the score over all kinds of question.",
        )

    def house(self, rules: ExamRules) -> Mapping[str, HouseAgent]:
        return {TRIVIAL.spec: HouseAgent(TRIVIAL)}

    def overlaps(self, data: pa.Table, known: pa.Table, rules: ExamRules) -> bool:
        from arena.sim.overlap import overlaps

        return overlaps(Market.from_table(data), Market.from_table(known))

    def adopt(self, dataset: Dataset) -> Dataset:
        table = Market.from_table(dataset.table).only_priced().to_table()
        return replace(dataset, table=table, splits=())

    def shipped(self) -> Sequence[Dataset]:
        return [self._read(info.name) for info in bundled(self.method)]

    def _read(self, source: str, secret: bytes = b"") -> Dataset:
        """Nothing is traded in an exam, so all prices will do."""
        loaded = load_panel(source, secret, self.read_options())
        return Dataset(
            loaded.market.only_priced().to_table(), loaded.name, loaded.origin, notes=loaded.notes
        )


def _ask(candidate: Candidate, paper: Paper, conditions: Conditions) -> list[Reply]:
    with paper.rules.llm.client(candidate.reference) as client:
        calls = [
            Call.kept_in(conditions.scratch, client, candidate.question(case), f"{case.id}-{n}")
            for case, n in paper.questions
        ]
        replies = answer_all(calls, paper.rules.concurrency)
    for reply in replies:
        raise_if_outage(reply)
    return replies


def _status(reply: Reply) -> Status:
    return "refused" if reply.rejected else "truncated" if reply.timed_out else reply.status


def _marks(trajectory: pa.Table, paper: Paper) -> Iterator[Mark]:
    if trajectory.schema.equals(OUTCOME):
        yield from _stated_marks(trajectory, paper)
        return
    questions = paper.questions
    if not trajectory.schema.equals(TRAJECTORY) or trajectory.num_rows != len(questions):
        raise ValueError(
            f"an exam's trajectory has {len(questions)} rows of {', '.join(TRAJECTORY.names)}"
        )
    for (case, round_), row in zip(questions, to_rows(trajectory), strict=True):
        name, number, status, response, tokens, cost = row
        sound = None not in row[:-1] and status in _STATUSES and _is_usage(tokens, cost)
        if (name, number) != (case.id, round_) or not sound:
            raise ValueError(f"the trajectory has no valid answer to {case.id}, round {round_}")
        yield mark(case, round_, status, response, tokens, cost)


def _stated_marks(trajectory: pa.Table, paper: Paper) -> Iterator[Mark]:
    """Yield the marks that stand for withheld answers. Like answers, they are the host's word."""
    if trajectory.num_rows != len(paper.questions):
        raise ValueError(f"an exam's trajectory has {len(paper.questions)} rows")
    for (case, round_), each in zip(
        paper.questions, map(Mark._make, to_rows(trajectory)), strict=True
    ):
        shares = (each.score, each.json_compliance or 0)
        if not (
            each[:4] == (case.id, case.dimension, case.unit, round_)
            and each.status in _STATUSES
            and all(share is not None and 0 <= share <= 1 for share in shares)
            and _is_usage(each.tokens, each.cost)
        ):
            raise ValueError(f"the trajectory has no valid mark for {case.id}, round {round_}")
        yield each


def _is_usage(tokens: int | None, cost: float | None) -> bool:
    return tokens is not None and tokens >= 0 and 0 <= (cost or 0) < 1e15


def _pooled(competitor: Competitor, floor: Competitor) -> Iterator[Mark]:
    """Yield the marks of all its windows. One that it skipped or failed earns zeros."""
    for window in competitor.windows:
        answered = window in competitor.outcomes
        for each in map(Mark._make, to_rows((competitor if answered else floor).outcomes[window])):
            own = each._replace(case=f"{window}/{each.case}", unit=f"{window}/{each.unit}")
            yield own if answered else own._replace(score=0.0, json_compliance=None)
