"""The registry of question generators, one for each dimension."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module

from arena.core.models import unknown
from arena.sim.market import Market
from arena.stats.draws import derive_seed
from arena.tracks.exam.cases import Case

MAX_SEGMENTS = 200


@dataclass(frozen=True)
class Source:
    """All that generated questions depend on."""

    market: Market
    seed: bytes
    segments: int = 3  # stretches of data for each task
    first_new: int = 0  # each stretch ends on this bar or later


DIMENSIONS = {"t1": "indicators", "t2": "structure", "t4": "rules", "t5": "anomalies"}

Generator = Callable[[Source], Iterable[Case]]
GENERATORS: dict[str, Generator] = {}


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
    import_module("arena.tracks.exam.questions")  # registers the built-in generators
    cases: list[Case] = []
    for dimension in dict.fromkeys(dimensions):
        if dimension not in GENERATORS:
            raise ValueError(unknown("dimension", dimension, list(GENERATORS)))
        cases += GENERATORS[dimension](replace(source, seed=derive_seed(source.seed, dimension)))
    return cases
