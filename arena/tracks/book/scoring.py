"""From equity curves to a board's rows. Scores are averaged over tasks; profits never are."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa

from arena.contest.methods import NEWEST_METHOD
from arena.core.models import Json
from arena.scoring import places
from arena.scoring.field import Competitor, Field, Scores
from arena.sim import buffers
from arena.sim.arrays import Floats, Ints
from arena.sim.book.score import REFERENCE_SCORE, Performance, normalised, resampled
from arena.stats import ordered_mean
from arena.stats.draws import derive_seed

_TAIL = 0.025  # outside the interval, on each side


@dataclass(frozen=True)
class Played:
    """One task's part of an outcome."""

    task: str
    timestamps: Ints
    equity: Floats
    reference: Floats  # the reference's equity
    facts: Json


def to_outcome(played: list[Played]) -> pa.Table:
    columns = {
        "task": buffers.strings([each.task for each in played for _ in each.timestamps]),
        "timestamp": buffers.to_arrow(np.concatenate([each.timestamps for each in played])),
        "equity": buffers.to_arrow(np.concatenate([each.equity for each in played])),
        "reference_equity": buffers.to_arrow(np.concatenate([each.reference for each in played])),
    }
    tasks = [(each.task, len(each.timestamps), each.facts) for each in played]
    metadata = {"tasks": json.dumps(tasks, sort_keys=True)}
    return pa.Table.from_arrays(list(columns.values()), list(columns), metadata=metadata)


def from_outcome(outcome: pa.Table) -> Iterator[Played]:
    start = 0
    for task, ticks, facts in json.loads(outcome.schema.metadata[b"tasks"]):
        _, timestamps, equity, reference = map(buffers.whole, outcome.slice(start, ticks).columns)
        ours, theirs = (buffers.to_numpy(column, np.float64) for column in (equity, reference))
        yield Played(task, buffers.to_numpy(timestamps, np.int64), ours, theirs, facts)
        start += ticks


def score_field(field: Field, method: int = NEWEST_METHOD) -> Scores:
    tasks = {
        window: [played.task for played in from_outcome(outcome)]
        for who in field.competitors
        for window, outcome in who.outcomes.items()
    }
    scored = [_row(who, tasks, field.pooled) for who in field.competitors]
    rows = [row for row, _ in scored]
    rows.sort(key=lambda row: (not row["eligible"], -row["score"], -row["ratio"], row["name"]))
    for rank, row in enumerate(rows, 1):
        row["rank"] = rank if row["eligible"] else None
    if method > 1:
        contenders = {row["name"]: contender for row, contender in scored if contender}
        rows = places.award(rows, contenders, field.interim)
    return Scores(rows, {"entries": sum(row["role"] == "entrant" for row in rows)})


def _row(
    who: Competitor, tasks: Mapping[str, list[str]], pooled: bool
) -> tuple[Json, places.Contender | None]:
    """Each task of each window that a competitor answers for counts once: as 0, if not played."""
    ratios: list[tuple[str, float]] = []
    resamples: list[Floats] = []
    results, traded = {}, False
    for window in who.windows:
        if window not in who.outcomes:
            ratios += [(task, 0.0) for task in tasks.get(window, ())]
            continue
        for played in from_outcome(who.outcomes[window]):
            ours, theirs = Performance.of(played.equity), Performance.of(played.reference)
            traded |= bool(played.equity.any())
            ratios.append((played.task, ours.combined / theirs.combined))
            resamples.append(_resampled_scores(played, len(resamples)))
            results[played.task] = {**asdict(ours), **played.facts, "reference": asdict(theirs)}
    names, values = [task for task, _ in ratios], np.array([ratio for _, ratio in ratios])
    scores = normalised(values)
    by_task = {task: _mean(scores[np.array(names) == task]) for task in dict.fromkeys(names)}
    eligible = bool(who.outcomes) and not who.failures
    means = np.cumsum(resamples, axis=0)[-1] / len(ratios) if resamples else None
    low, high = _interval(means)
    row = {
        "name": who.name,
        "role": who.role,
        "eligible": eligible,
        "failed_gates": [] if eligible else ["process"],
        "failures": sorted(set(who.failures)),
        "score": _mean(scores),
        "ratio": _mean(values),
        "gap": _mean(scores) - REFERENCE_SCORE,
        "gap_low": low,
        "gap_high": high,
        "tasks": by_task,
        "by_task": ", ".join(f"{task} {score:.0f}" for task, score in by_task.items()),
        **({} if pooled else {"results": results}),
    }
    return row, places.Contender(_mean(scores), means) if traded else None


def _resampled_scores(played: Played, place: int) -> Floats:
    """Where a resample leaves the reference with nothing, any profit is twice as good."""
    seed = derive_seed(b"", "order book", place)
    ours, theirs = resampled(played.equity, seed), resampled(played.reference, seed)
    return normalised(np.divide(ours, theirs, out=1.0 + (ours > 0), where=theirs > 0))


def _interval(means: Floats | None) -> tuple[float | None, float | None]:
    """Return the 95% percentile interval of the gap between the mean score and the reference's."""
    if means is None:
        return None, None
    gaps = np.sort(means) - REFERENCE_SCORE
    outside = int(_TAIL * len(gaps))
    return float(gaps[outside]), float(gaps[-1 - outside])


def _mean(values: Floats) -> float:
    return float(ordered_mean(values)) if len(values) else 0.0
