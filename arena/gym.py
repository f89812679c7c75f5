"""Gymnasium environments over the bar simulator.

An action is a target weight for each symbol, and the reward is the next bar's return after costs.
Importing this module registers `arena/Trading-v0`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arena.agents.observation import Item
from arena.api.backtest import Backtest, contest_seed, read_rules
from arena.api.inputs import Data, Tables, as_supplement
from arena.contest.track import Setting
from arena.core.extras import require
from arena.core.models import unknown
from arena.sim.arrays import Floats
from arena.sim.bars import VIOLATIONS, Simulator
from arena.sim.bars.state import Flags
from arena.sim.panel.timeline import Cursor
from arena.tracks.bars import TRACK
from arena.tracks.bars.material import LARGEST, execution_seed
from arena.tracks.bars.trajectory import as_orders

require("gymnasium", "gym")

import gymnasium  # noqa: E402
from gymnasium import spaces  # noqa: E402
from gymnasium.vector import AutoresetMode, VectorEnv  # noqa: E402
from gymnasium.vector.utils import batch_space  # noqa: E402

Observation = dict[str, Floats]
Info = dict[str, Any]
Rules = str | Path | Mapping[str, Any] | None

_NAMES = np.array(VIOLATIONS)
_FIELDS = ["opens", "highs", "lows", "volumes"]


class _Trading:
    """What both environments do, for any number of runs."""

    simulator: Simulator
    """The present episode's. Its `state` can be kept and assigned back."""

    def __init__(
        self,
        runs: int,
        data: Data,
        rules: Rules,
        seed: int,
        history: int,
        features: Tables,
        news: Tables,
        fields: Sequence[str],
    ) -> None:
        if runs < 1 or history < 1:
            raise ValueError("num_envs and history must each be at least 1")
        chosen = read_rules(**rules) if isinstance(rules, Mapping) else read_rules(rules)
        dataset = Backtest.on(data, chosen, seed, supplement=as_supplement(features, news)).dataset
        setting = Setting(dataset.table, chosen, contest_seed(seed), tables=dataset.tables)
        self._material = material = TRACK.prepare(setting)
        self._runs, self._history, self._first_seed = runs, history, seed
        self._started = False
        self.symbols = self._material.shown.symbols
        self.features = material.timeline.features.names
        self._cursor = Cursor(material.timeline.features, self.features)
        grids = {"closes": material.venue.tape.mark} | {name: self._grid(name) for name in fields}
        before = np.zeros((history - 1, len(self.symbols)))
        self._grids = {name: np.vstack([before, grid])[None] for name, grid in grids.items()}

    def _grid(self, field: str) -> Floats:
        if field not in _FIELDS:
            raise ValueError(unknown("field", field, _FIELDS))
        if (grid := self._material.shown.grids.get(field.removesuffix("s"))) is None:
            raise ValueError(f"the data has no {field}: leave that field out")
        return np.nan_to_num(grid)

    def _spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """Return one run's observation and action spaces."""
        symbols = len(self.symbols)
        parts: dict[str, spaces.Space[Any]] = {
            name: spaces.Box(0, LARGEST, (self._history, symbols), np.float64)
            for name in self._grids
        }
        parts["weights"] = spaces.Box(-LARGEST, LARGEST, (symbols,), np.float64)
        if self.features:
            shape = len(self.features), symbols
            parts["features"] = spaces.Box(-np.inf, np.inf, shape, np.float64)
            parts["available"] = spaces.Box(0, 1, shape, np.float64)
        return spaces.Dict(parts), spaces.Box(-1, 1, (symbols,), np.float64)

    def _seed_for(self, given: int | None) -> int | None:
        """Return the seed of a reset. The first one defaults to the environment's own."""
        return self._first_seed if given is None and not self._started else given

    def _start(self, seed: int | None, random: np.random.Generator) -> Observation:
        number = int(random.integers(1 << 62)) if seed is None else seed
        venue = replace(self._material.venue, seed=execution_seed(contest_seed(number)))
        self.simulator = Simulator(venue, self._runs, bar=self._material.start)
        self._started = True
        return self._observe()

    def _orders(self, actions: ArrayLike, shape: tuple[int, ...]) -> Floats:
        if not self._started:
            raise gymnasium.error.ResetNeeded("call reset() first")
        targets = np.asarray(actions, np.float64)
        if targets.shape != shape:
            raise ValueError(f"expected weights of shape {shape}, got {targets.shape}")
        return as_orders(targets)

    def _observe(self) -> Observation:
        bar, observation = self.simulator.bar, {"weights": self.simulator.weights}
        for name, grid in self._grids.items():
            observation[name] = grid[:, bar : bar + self._history].repeat(self._runs, axis=0)
        if self.features:  # with no NaN, which no space contains
            latest = self._cursor.advance(bar)[None]
            available = (latest == latest) & (self._material.timeline.features.listed <= bar)
            observation["features"] = np.where(available, latest, 0.0).repeat(self._runs, axis=0)
            observation["available"] = available.astype(np.float64).repeat(self._runs, axis=0)
        return observation

    def _news(self) -> Info:
        bar = self.simulator.bar
        items = self._material.timeline.news.between(bar, bar + 1)
        return {"news": [Item.of(*item) for item in items]} if items else {}

    @property
    def time(self) -> np.datetime64:
        """That of the bar just observed."""
        return np.datetime64(self._material.shown.times[self.simulator.bar])


class TradingEnv(_Trading, gymnasium.Env[Observation, Floats]):
    """One run. `data`, `rules` and `seed` are those of `arena run`; `rules` may be a mapping."""

    def __init__(
        self,
        data: Data = "stocks",
        rules: Rules = None,
        seed: int = 0,
        history: int = 20,
        features: Tables = None,
        news: Tables = None,
        fields: Sequence[str] = (),
    ) -> None:
        super().__init__(1, data, rules, seed, history, features, news, fields)
        self.observation_space, self.action_space = self._spaces()

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        seed = self._seed_for(seed)
        super().reset(seed=seed)
        return _only(self._start(seed, self.np_random)), self._news()

    @np.errstate(over="ignore")  # the gate blocks such weights
    def step(self, action: Floats) -> tuple[Observation, float, bool, bool, Info]:
        orders, simulator = self._orders(action, (len(self.symbols),)), self.simulator
        if simulator.done:
            raise gymnasium.error.ResetNeeded("the data has ended: call reset()")
        returns, _, violations = simulator.step(orders[None])
        reward, violation = returns.item(), violations.item()
        info = self._news()
        if violation:
            info["violation"] = VIOLATIONS[violation]
        ruined = reward in (-1, 0) and simulator.state.equity.item() == 0
        return _only(self._observe()), reward, ruined, simulator.done, info


class TradingVectorEnv(_Trading, VectorEnv[Observation, Floats, NDArray[Any]]):
    """Many runs in lockstep: the seeds of `arena run --seeds NUM_ENVS`.

    All end together, and restart on the step after. A ruined run earns nothing until then.
    """

    def __init__(
        self,
        num_envs: int = 8,
        data: Data = "stocks",
        rules: Rules = None,
        seed: int = 0,
        history: int = 20,
        features: Tables = None,
        news: Tables = None,
        fields: Sequence[str] = (),
    ) -> None:
        super().__init__(num_envs, data, rules, seed, history, features, news, fields)
        self.num_envs = num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        seed = self._seed_for(seed)
        super().reset(seed=seed)
        return self._start(seed, self.np_random), self._news()

    @np.errstate(over="ignore")  # the gate blocks such weights
    def step(self, actions: Floats) -> tuple[Observation, Floats, Flags, Flags, Info]:
        runs = self.num_envs
        orders, simulator = self._orders(actions, (runs, len(self.symbols))), self.simulator
        terminated, truncated = np.zeros(runs, bool), np.zeros(runs, bool)
        if simulator.done:
            observation = self._start(None, self.np_random)
            return observation, np.zeros(runs), terminated, truncated, self._news()
        returns, _, violations = simulator.step(orders)
        if simulator.done:
            terminated, truncated = simulator.state.equity == 0, ~truncated
        info = self._news()
        if np.count_nonzero(violations):
            info |= {"violation": _NAMES[violations], "_violation": violations > 0}
        return self._observe(), returns, terminated, truncated, info


def _only(observation: Observation) -> Observation:
    return {key: value[0] for key, value in observation.items()}


gymnasium.register(
    "arena/Trading-v0", "arena.gym:TradingEnv", vector_entry_point="arena.gym:TradingVectorEnv"
)
