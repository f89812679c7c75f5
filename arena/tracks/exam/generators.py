"""The registry of question generators, one for each dimension."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from arena.core.models import unknown
from arena.stats.draws import derive_seed
from arena.tracks.exam.cases import Case
from arena.tracks.exam.questions.portfolio.sampling import portfolio_cases
from arena.tracks.exam.questions.source import Source
from arena.tracks.exam.questions.t1_indicators import indicator_cases
from arena.tracks.exam.questions.t2_structure import structure_cases
from arena.tracks.exam.questions.t4_rules import rule_cases
from arena.tracks.exam.questions.t5_anomalies import anomaly_cases

Generator = Callable[[Source], Iterable[Case]]
GENERATORS: dict[str, Generator] = {
    "t1": indicator_cases,
    "t2": structure_cases,
    "t4": rule_cases,
    "t5": anomaly_cases,
    "portfolio": portfolio_cases,
}


def generator(dimension: str) -> Callable[[Generator], Generator]:
    """Register the function that writes a dimension's cases."""

    def register(function: Generator) -> Generator:
        if dimension in GENERATORS:
            raise ValueError(f"dimension {dimension!r} has a generator: choose another name")
        GENERATORS[dimension] = function
        return function

    return register


def generate(source: Source, dimensions: Sequence[str]) -> list[Case]:
    """Return the cases of some dimensions. Each has its own seed, so none affects another."""
    cases: list[Case] = []
    for dimension in dict.fromkeys(dimensions):
        if dimension not in GENERATORS:
            raise ValueError(unknown("dimension", dimension, list(GENERATORS)))
        cases += GENERATORS[dimension](replace(source, seed=derive_seed(source.seed, dimension)))
    return cases
