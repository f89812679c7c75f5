"""Gymnasium environments over the bar simulator.

An action is a target weight for each symbol, and the reward is the next bar's return after costs.
Importing this module registers `arena/Trading-v0`.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arena.api.backtest import contest_seed, read_rules
from arena.contest.track import Setting
from arena.core.extras import require
from arena.sim.arrays import Floats
from arena.sim.bars import VIOLATIONS, Simulator
from arena.sim.bars.state import Flags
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


class _Trading:
    """What both environments do, for any number of runs."""

    simulator: Simulator
    """The present episode's. Its `state` can be kept and assigned back."""

    def __init__(self, runs: int, data: str | Path, rules: Rules, seed: int, history: int) -> None:
        if runs < 1 or history < 1:
            raise ValueError("num_envs and history must each be at least 1")
        chosen = read_rules(**rules) if isinstance(rules, Mapping) else read_rules(rules)
        table = TRACK.load(str(data), chosen, contest_seed(seed)).table
        self._material = TRACK.prepare(Setting(table, chosen, contest_seed(seed)))
        self._runs, self._history, self._first_seed = runs, history, seed
        self._started = False
        self.symbols = self._material.shown.symbols
        before_listing = np.zeros((history - 1, len(self.symbols)))
        self._closes = np.vstack([before_listing, self._material.venue.tape.mark])[None]

    def _spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """Return one run's observation and action spaces."""
        symbols = len(self.symbols)
        closes = spaces.Box(0, LARGEST, (self._history, symbols), np.float64)
        weights = spaces.Box(-LARGEST, LARGEST, (symbols,), np.float64)
        return spaces.Dict(closes=closes, weights=weights), spaces.Box(
            -1, 1, (symbols,), np.float64
        )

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
        bar = self.simulator.bar
        closes = self._closes[:, bar : bar + self._history].repeat(self._runs, axis=0)
        return {"closes": closes, "weights": self.simulator.weights}


class TradingEnv(_Trading, gymnasium.Env[Observation, Floats]):
    """One run. `data`, `rules` and `seed` are those of `arena run`; `rules` may be a mapping."""

    def __init__(
        self, data: str | Path = "stocks", rules: Rules = None, seed: int = 0, history: int = 20
    ) -> None:
        super().__init__(1, data, rules, seed, history)
        self.observation_space, self.action_space = self._spaces()

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        seed = self._seed_for(seed)
        super().reset(seed=seed)
        return _only(self._start(seed, self.np_random)), {}

    def step(self, action: Floats) -> tuple[Observation, float, bool, bool, Info]:
        orders, simulator = self._orders(action, (len(self.symbols),)), self.simulator
        if simulator.done:
            raise gymnasium.error.ResetNeeded("the data has ended: call reset()")
        returns, _, violations = simulator.step(orders[None])
        reward, violation = returns.item(), violations.item()
        info = {"violation": VIOLATIONS[violation]} if violation else {}
        ruined = reward in (-1, 0) and simulator.state.equity.item() == 0
        return _only(self._observe()), reward, ruined, simulator.done, info


class TradingVectorEnv(_Trading, VectorEnv[Observation, Floats, NDArray[Any]]):
    """Many runs in lockstep: the seeds of `arena run --seeds NUM_ENVS`.

    All end together, and restart on the step after. A ruined run earns nothing until then.
    """

    def __init__(
        self,
        num_envs: int = 8,
        data: str | Path = "stocks",
        rules: Rules = None,
        seed: int = 0,
        history: int = 20,
    ) -> None:
        super().__init__(num_envs, data, rules, seed, history)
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
        return self._start(seed, self.np_random), {}

    def step(self, actions: Floats) -> tuple[Observation, Floats, Flags, Flags, Info]:
        runs = self.num_envs
        orders, simulator = self._orders(actions, (runs, len(self.symbols))), self.simulator
        terminated, truncated = np.zeros(runs, bool), np.zeros(runs, bool)
        if simulator.done:
            return self._start(None, self.np_random), np.zeros(runs), terminated, truncated, {}
        returns, _, violations = simulator.step(orders)
        if simulator.done:
            terminated, truncated = simulator.state.equity == 0, ~truncated
        info = {}
        if np.count_nonzero(violations):
            info = {"violation": _NAMES[violations], "_violation": violations > 0}
        return self._observe(), returns, terminated, truncated, info


def _only(observation: Observation) -> Observation:
    return {key: value[0] for key, value in observation.items()}


gymnasium.register(
    "arena/Trading-v0", "arena.gym:TradingEnv", vector_entry_point="arena.gym:TradingVectorEnv"
)
