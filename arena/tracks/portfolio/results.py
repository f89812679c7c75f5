"""Judge a sweep's runs: each investor and period alone, then each investor over all periods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from arena.contest.boards import present
from arena.contest.track import Conditions, Run
from arena.core.columns import Column
from arena.core.models import Json
from arena.entries import Entry
from arena.scoring import places
from arena.scoring.field import Competitor, Field
from arena.scoring.headline import headline, unjudged_gates
from arena.sim.buffers import to_arrow, to_numpy, whole
from arena.tracks.exam.results import grouped
from arena.tracks.portfolio import scoring
from arena.tracks.portfolio.marking import MARKS
from arena.tracks.portfolio.pipeline import Replay
from arena.tracks.portfolio.plan import Cell, Job, Plan
from arena.tracks.portfolio.rules import Marking
from arena.tracks.portfolio.track import TRACK

RANKING_COLUMNS = (
    Column("within_limit", "Within limit", "", "Whether every run kept to the drawdown limit."),
    *(scoring.CEPS, scoring.CEPS_TRIED, scoring.TRIED, scoring.UNUSABLE),
    *(scoring.GAP, scoring.VERSUS),
)


@dataclass(frozen=True)
class Judged:
    """One investor and period. `jobs` are the runs that finished, in the order of `replay`."""

    jobs: list[Job]
    replay: Replay
    field: Field
    rows: list[Json]
    summary: Json

    @property
    def headline(self) -> str:
        return headline(self.rows, self.summary)

    @property
    def unjudged_gates(self) -> tuple[str, ...]:
        return unjudged_gates(self.summary)


@dataclass(frozen=True)
class Results:
    plan: Plan
    runs: Mapping[Job, Run]
    cells: Mapping[Cell, Judged]
    pooled: Mapping[str, Field]  # by profile
    ranking: list[Json]
    constant_answers: Mapping[str, Json]  # by profile
    questions: Json | None

    @property
    def rows(self) -> list[Json]:
        return [row for judged in self.cells.values() for row in judged.rows]

    @property
    def unusable(self) -> dict[str, tuple[int, int]]:
        """Of each agent that gave unusable answers: how many, and how many it gave in all."""
        counts = {name: np.zeros(2, int) for name in self.plan.agents}
        for judged in self.cells.values():
            for job, outcome in zip(judged.jobs, judged.replay.outcomes, strict=False):
                counts[job.name] += [_total(outcome[key]) for key in ("unusable", "stages")]
        return {name: (int(bad), int(given)) for name, (bad, given) in counts.items() if bad}

    def to_json(self) -> Json:
        return {
            "folder": str(self.plan.folder),
            "data": self.plan.data.name,
            "evidence": "backtest",
            "marking": self.plan.config.model_dump(include=set(Marking.model_fields)),
            "notes": self.plan.notes,
            "rows": self.rows,
            "ranking": self.ranking,
            "constant_answers": self.constant_answers,
            "questions": self.questions,
        }


def judge(plan: Plan, runs: Mapping[Job, Run], questions: Json | None = None) -> Results:
    cells = {cell: _judge_cell(plan, cell, runs) for cell in plan.materials}
    pooled, ranking, floors = {}, [], {}
    for profile in dict.fromkeys(plan.config.profiles):
        own = {cell: judged for cell, judged in cells.items() if cell.profile == profile}
        rules = plan.materials[next(iter(own))].rules
        pooled[profile] = _pool(plan, own)
        ranking += _ranking(profile, own, scoring.figures(pooled[profile], rules))
        constant = {cell.period.name: judged.replay.outcomes[-1] for cell, judged in own.items()}
        floor = Field([Competitor("", "reference", tuple(constant), constant)], "backtest", 0)
        marks = scoring.figures(floor, rules)[""]
        floors[profile] = {key: marks[key] for key in MARKS}
    return Results(plan, runs, cells, pooled, ranking, floors, questions)


def _judge_cell(plan: Plan, cell: Cell, runs: Mapping[Job, Run]) -> Judged:
    material, window = plan.materials[cell], cell.period.name
    own = {job: runs[job] for job in plan.jobs() if job.cell == cell}
    failed = {job.name: run for job, run in own.items() if run.trajectory is None}
    jobs = [job for job in own if job.name not in failed]
    constant = TRACK.run("", Entry("builtin", "constant"), material, Conditions())
    replay = Replay([*(own[job].trajectory for job in jobs), constant.trajectory], material)
    repeats: dict[str, list[pa.Table]] = {}
    for job, outcome in zip(jobs, replay.outcomes, strict=False):
        seed = to_arrow(np.full(outcome.num_rows, job.repeat, np.int32))
        repeats.setdefault(job.name, []).append(outcome.set_column(0, "seed", seed))
    competitors = [
        Competitor(
            name,
            "reference" if plan.is_baseline(name) else "entrant",
            (window,),
            {window: pa.concat_tables(repeats[name])} if name in repeats else {},
            (failure,) if name in failed and (failure := failed[name].failure) else (),
        )
        for name in plan.agents
    ]
    field = Field(competitors, "backtest", 0, tradable=plan.data.tradable)
    scores = TRACK.score(field, material.rules)
    rows = _by_worst_repeat(present(TRACK, material.rules, field, scores), repeats)
    errors = {name: _last_words(run.log) for name, run in failed.items()}
    label = {"profile": cell.profile, "period": window}
    rows = [{"name": row["name"], **label, **row, "error": errors.get(row["name"])} for row in rows]
    return Judged(jobs, replay, field, rows, scores.summary)


def _by_worst_repeat(rows: list[Json], repeats: Mapping[str, Sequence[pa.Table]]) -> list[Json]:
    """Hold each agent to its deepest fall. The gates saw the mean of its repeats, a milder one."""
    for row in rows:
        if len(repeats.get(row["name"], ())) > 1:
            row["max_drawdown"] = row["worst_run_drawdown"]
            if not row["passed"]:
                failed = list(dict.fromkeys([*row["failed_gates"], "mandate"]))
                row |= {"failed_gates": failed, "eligible": False, "rank": None}
                row |= dict.fromkeys(places.KEYS)
                row["reasons"] = TRACK.explain(row)
    for key in ("rank", "place"):
        for number, row in enumerate((row for row in rows if row[key]), 1):
            row[key] = number
    return rows


def _total(column: pa.ChunkedArray) -> int:
    return int(np.nansum(to_numpy(whole(column), np.float64)))


def _last_words(log: str) -> str:
    """A crash's cause is on the line before the sandbox's own."""
    return "; ".join(log.splitlines()[-2:])[:500]


def _pool(plan: Plan, cells: Mapping[Cell, Judged]) -> Field:
    outcomes: dict[str, dict[str, pa.Table]] = {name: {} for name in plan.agents}
    for judged in cells.values():
        for each in judged.field.competitors:
            outcomes[each.name] |= each.outcomes
    everyone = [Competitor(name, "entrant", tuple(own), own) for name, own in outcomes.items()]
    return Field(everyone, "backtest", 0, pooled=True, fixed_end=True)


def _ranking(profile: str, cells: Mapping[Cell, Judged], figures: Mapping[str, Json]) -> list[Json]:
    """Risk comes first: only those within the limit in every period get a place."""
    everyone = (row for judged in cells.values() for row in judged.rows)
    rows: list[Json] = [
        {"name": name, "profile": profile, **scoring.blank(), **figures.get(name, {})}
        | _stress(own)
        | {"certified": [row["period"] for row in own if row["eligible"]]}
        for name, own in grouped(everyone, lambda row: row["name"]).items()
    ]
    rows.sort(key=lambda r: (not r["passed"], r["sharpe_gap"] is None, -(r["sharpe_gap"] or 0)))
    return [row | {"place": n if row["passed"] else None} for n, row in enumerate(rows, 1)]


def _stress(rows: Sequence[Json]) -> Json:
    """Sum up an agent's periods. With no breach, one that did not finish leaves `passed` open."""
    verdicts = [row["passed"] for row in rows]
    passed = False if False in verdicts else None if None in verdicts else True
    return {
        "passed": passed,
        "within_limit": {True: "yes", False: "no", None: "did not finish"}[passed],
        "drawdowns": {row["period"]: row["max_drawdown"] for row in rows},
    }
