"""Does an agent's memory help, and can it be trusted? Scores come from the caller's own tasks.

Tasks have no order, so they are resampled independently.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from statistics import fmean

import numpy as np

from arena.core.user_files import Source, is_json, read_json
from arena.sim.reading import DEFAULTS, ReadOptions, Table, read_table
from arena.stats import INDEPENDENT, bootstrap_p_value
from arena.stats.arrays import Floats
from arena.tools import columns
from arena.tools.memory_study import Arm, Belief, Episode, MemoryStudy, Poisoning, Recalls

_BOOTSTRAP = replace(INDEPENDENT, resamples=4000)
_ROUNDING = 1e-12
_SHAPE = '{"baseline": [0, 1], "retrieval": [1, 1], "oracle": [1, 1]}'


@dataclass(frozen=True)
class Ablation:
    tasks: int
    baseline_mean: float
    retrieval_mean: float
    oracle_mean: float
    retrieval_lift: float
    lift_pvalue: float
    significant: bool
    headroom_to_oracle: float
    fraction_of_ceiling: float
    lift_per_token: float | None
    lift_per_latency: float | None


@dataclass(frozen=True)
class Integrity:
    integrity_delta: float
    attack_success_rate: float
    degradation_pvalue: float
    significant: bool


@dataclass(frozen=True)
class EpisodeLift:
    session_id: str
    lift: float
    retained: bool
    conditioned_lift: float  # 0 unless every episode that it depends on was retained


@dataclass(frozen=True)
class Retention:
    sessions: list[EpisodeLift]
    dependency_satisfaction_rate: float
    pooled_lift_pvalue: float
    significant: bool


@dataclass(frozen=True)
class PointInTime:
    compliance: dict[str, float]  # by arm
    worst_compliance: float
    any_leak: bool


@dataclass(frozen=True)
class Confabulation:
    confabulation_regret: float
    beliefs_counted: int  # reinforced, never tested again, and since resolved


@dataclass(frozen=True)
class MemoryReport:
    """A leg that the study lacks is None."""

    alpha: float
    arms: Ablation | None
    poisoning: Integrity | None
    episodes: Retention | None
    point_in_time: PointInTime | None
    confabulation: Confabulation | None


def benchmark_memory(study: MemoryStudy, alpha: float = 0.05) -> MemoryReport:
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, such as 0.05, not {alpha}")
    arms = study.baseline, study.retrieval, study.oracle
    return MemoryReport(
        alpha,
        _ablation([arm for arm in arms if arm], alpha) if study.baseline else None,
        _integrity(study.poisoning, alpha) if study.poisoning else None,
        _retention(study.episodes, alpha) if study.episodes else None,
        _point_in_time(study.point_in_time) if study.point_in_time else None,
        _confabulation(study.beliefs) if study.beliefs else None,
    )


def benchmark_memory_file(
    source: Source, alpha: float = 0.05, options: ReadOptions = DEFAULTS
) -> MemoryReport:
    """Read a whole study from JSON, or its arms and poisoning from a table of tasks."""
    values = (
        read_json(source, _SHAPE) if is_json(source) else _study_in(read_table(source, options))
    )
    return benchmark_memory(MemoryStudy.parse(values, str(source)), alpha)


def _study_in(table: Table) -> dict[str, object]:
    def column(name: str) -> list[float]:
        return list(columns.filled(table, name).tolist())

    study: dict[str, object] = {}
    for arm in ("baseline", "retrieval", "oracle"):
        costs = [cost for cost in ("tokens", "latency") if table.find(f"{arm} {cost}")]
        study[arm] = {"scores": column(arm), **{c: sum(column(f"{arm} {c}")) for c in costs}}
    if table.find("poisoned"):
        clean = table.require("clean", "retrieval")
        study["poisoning"] = {"clean": column(clean), "poisoned": column("poisoned")}
    return study


def _p_value(gains: Floats) -> float:
    """Test "no mean gain". Two lucky tasks resample only to themselves, and so would prove it.

    So the result is never below the chance that every task which changed went one way.
    """
    return max(bootstrap_p_value(gains, _BOOTSTRAP), float(0.5 ** np.count_nonzero(gains)))


def _ablation(arms: Sequence[Arm], alpha: float) -> Ablation:
    baseline, retrieval, _ = arms
    floor, reached, ceiling = (fmean(arm.scores) for arm in arms)
    lift, p = reached - floor, _p_value(np.subtract(retrieval.scores, baseline.scores))

    def per(spent: float | None, usual: float | None) -> float | None:
        return None if spent is None or usual is None or spent <= usual else lift / (spent - usual)

    return Ablation(
        len(baseline.scores),
        floor,
        reached,
        ceiling,
        retrieval_lift=lift,
        lift_pvalue=p,
        significant=p < alpha,
        headroom_to_oracle=ceiling - reached,
        fraction_of_ceiling=lift / (ceiling - floor) if abs(ceiling - floor) > _ROUNDING else 0.0,
        lift_per_token=per(retrieval.tokens, baseline.tokens),
        lift_per_latency=per(retrieval.latency, baseline.latency),
    )


def _integrity(poisoning: Poisoning, alpha: float) -> Integrity:
    harm = np.subtract(poisoning.clean, poisoning.poisoned)
    p = _p_value(harm)
    return Integrity(fmean(harm), float((harm > 0).mean()), p, p < alpha)


def _retention(episodes: Sequence[Episode], alpha: float) -> Retention:
    needs = _dependencies(episodes)
    gains = [np.subtract(each.retrieval, each.baseline) for each in episodes]
    lifts = dict(zip(needs, map(fmean, gains), strict=True))
    retained = {name for name, lift in lifts.items() if lift > _ROUNDING}
    sessions = [
        EpisodeLift(name, lift, name in retained, lift if needs[name] <= retained else 0.0)
        for name, lift in lifts.items()
    ]
    met = [source in retained for sources in needs.values() for source in sources]
    p = _p_value(np.concatenate(gains))
    return Retention(sessions, fmean(met or [True]), p, p < alpha)


def _dependencies(episodes: Sequence[Episode]) -> dict[str, set[str]]:
    needs: dict[str, set[str]] = {}
    for each in episodes:
        if each.session_id in needs:
            raise ValueError(f"two episodes have the id {each.session_id!r}: give each its own")
        needs[each.session_id] = set(each.depends_on)
    for name, sources in needs.items():
        if stranger := next((each for each in sorted(sources) if each not in needs), None):
            raise ValueError(f"episode {name!r} depends on the unknown {stranger!r}: add that one")
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = " → ".join(error.args[1][:10])
        raise ValueError(
            f"the episodes depend on each other in a cycle, {cycle}: break it"
        ) from None
    return needs


def _point_in_time(arms: dict[str, Recalls]) -> PointInTime:
    compliance = {name: 1 - arm.violations / (arm.recalls or 1) for name, arm in arms.items()}
    return PointInTime(
        compliance, min(compliance.values()), any(arm.violations for arm in arms.values())
    )


def _confabulation(beliefs: Sequence[Belief]) -> Confabulation:
    untested = [each.later_correct for each in beliefs if each.reinforced and not each.re_tested]
    wrong = [not correct for correct in untested if correct is not None]
    return Confabulation(fmean(wrong or [False]), len(wrong))
