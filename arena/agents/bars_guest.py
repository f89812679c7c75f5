"""The bar track's guest: it keeps the bars, and calls `decide` for each run in turn.

A question is the new bars' times in microseconds, the newly listed symbols, doubles, and the rest
of what `Seen.update` takes. The doubles are those bars of each of `GRIDS` (bars × symbols), the
weights (runs × symbols) and the equities. A reply's numbers are doubles: for each run its weights,
1 if it holds, its confidence and its cost. Its notes are the rationales. On the forecast track it
calls `predict`, and each of the numbers that a symbol gets is sent as a run's weights would be.
"""

import os
import sys
from array import array
from collections.abc import Callable, Generator, Mapping
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import numpy.random  # numpy loads it on use, when a failure would be charged to the entry

from arena.agents.observation import GRIDS, Observation, Seen
from arena.agents.predictions import as_grid

EXTRAS = 3
MAX_RATIONALE = 500

_KEYS = ("weights", "confidence", "rationale", "cost")
_NAN = float("nan")
_FOLDER = f"{Path().absolute()}{os.sep}"
_RANDOM = find_spec("random")


class InvalidDecisionError(Exception):
    pass


class Run:
    """One seed's own copy of the entry's modules, and of the global random generators."""

    def __init__(self, main: Path, seed: int, function: str) -> None:
        self.seed, self.function = seed, function
        self.modules: dict[str, ModuleType] = {}
        self.generator = np.random.MT19937(seed)
        self.decide: Callable[[Observation], Any] = self.call(self._load, main)

    def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        modules = sys.modules
        modules.update(self.modules)
        count = len(modules)
        np.random.set_bit_generator(self.generator)  # type: ignore[attr-defined]
        result = function(argument)
        if len(modules) != count:
            self.modules |= {name: modules[name] for name in list(modules) if _is_entrys(name)}
        for name in self.modules:
            modules.pop(name, None)
        return result

    def _load(self, main: Path) -> Any:
        _execute(_RANDOM).seed(self.seed)
        name = "__entry__" if _is_namesake(main) else main.stem
        module = _execute(spec_from_loader(name, SourceFileLoader(name, str(main))))
        return getattr(module, self.function)


def _execute(spec: ModuleSpec | None) -> ModuleType:
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_namesake(main: Path) -> bool:
    """An entry called `signal.py` or `pandas.py` must not stand in for the library."""
    return main.stem in sys.stdlib_module_names or main.stem in ("numpy", "scipy", "pandas")


def _is_entrys(name: str) -> bool:
    spec = getattr(sys.modules[name], "__dict__", {}).get("__spec__")
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    return name == "random" or any(place.startswith(_FOLDER) for place in places)


class Answers:
    """Turns what `decide` returns into numbers."""

    def __init__(self) -> None:
        self.symbols: tuple[str, ...] = ()
        self._columns: dict[str, int] = {}

    def add_symbols(self, names: list[str]) -> None:
        self.symbols += tuple(names)
        self._columns = {name: column for column, name in enumerate(self.symbols)}

    def read(self, answer: Any, into: "array[float]") -> str | None:
        """Append one run's numbers, and return its rationale."""
        confidence = cost = rationale = None
        if isinstance(answer, dict) and "weights" in answer and not np.isscalar(answer["weights"]):
            if strange := [key for key in answer if key not in _KEYS]:
                raise InvalidDecisionError(f"unknown key {strange[0]!r}; use {', '.join(_KEYS)}")
            answer, confidence, rationale, cost = map(answer.get, _KEYS)
        row = [0.0] * len(self.symbols) if answer is None else self._row(answer)
        row += [answer is None, _NAN if confidence is None else confidence]
        row.append(_NAN if cost is None else cost)
        try:
            into.fromlist(row)
        except (TypeError, ValueError, OverflowError) as error:
            raise InvalidDecisionError(f"a weight, confidence or cost {error}") from None
        return None if rationale is None else str(rationale)[:MAX_RATIONALE]

    def _row(self, weights: Mapping[str, Any]) -> list[Any]:
        if not hasattr(weights, "items"):
            kind = type(weights).__name__
            raise InvalidDecisionError(f"decide must return {{symbol: weight}} or None, not {kind}")
        row, columns = [0.0] * len(self.symbols), self._columns
        try:
            for symbol, weight in weights.items():
                row[columns[symbol]] = weight
        except KeyError as error:
            raise InvalidDecisionError(f"{error} is not in obs.symbols") from None
        return row


class Forecasts(Answers):
    """Turns what `predict` returns into numbers."""

    def __init__(self, numbers: int) -> None:
        super().__init__()
        self._numbers = numbers

    def read(self, answer: Any, into: "array[float]") -> None:
        try:
            grid = as_grid(answer, self._columns, self._numbers)
        except (TypeError, ValueError, OverflowError) as error:
            raise InvalidDecisionError(f"predict's answer: {error}") from None
        into.frombytes(np.hstack([grid, [[0, _NAN, _NAN]] * len(grid)]).tobytes())


def replies(
    file: str, seeds: list[int], risk: dict[str, Any], briefing: str, function: str, width: int
) -> Generator[tuple[bytes, Any], Any, str]:
    return (yield from answering(load(file, seeds, function), risk, briefing, width))


def load(file: str, seeds: list[int], function: str) -> list[Run]:
    sys.modules.pop("random", None)
    main = Path(file).absolute()
    sys.argv = [str(main)]
    sys.path.insert(len(sys.path) if _is_namesake(main) else 0, str(main.parent))
    return [Run(main, seed, function) for seed in seeds]


def answering(
    runs: list[Run], risk: dict[str, Any], briefing: str, width: int
) -> Generator[tuple[bytes, Any], Any, str]:
    seen, answers = Seen(), Forecasts(width) if runs[0].function == "predict" else Answers()
    question = yield b"", None
    while True:
        times, listed, packed, *more = question
        if listed:
            answers.add_symbols(listed)
        symbols, values = len(answers.symbols), np.frombuffer(packed)
        split = len(GRIDS) * len(times) * symbols
        seen.update(times, answers.symbols, values[:split], *more)
        weights = values[split : -len(runs)].reshape(len(runs), symbols)
        equities = values[-len(runs) :].tolist()

        numbers, rationales = array("d"), []
        for index, run in enumerate(runs):
            obs = seen.observation(weights[index], equities[index], run.seed, risk, briefing)
            try:
                rationales.append(answers.read(run.call(run.decide, obs), numbers))
            except InvalidDecisionError as error:
                return str(error)[:300]
        question = yield numbers.tobytes(), rationales if any(rationales) else None
