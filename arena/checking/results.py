"""What a check finds. A figure is per period unless named annual, and None where undefined."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from arena.scoring.deflation import Deflation, deflate
from arena.scoring.gates import MIN_ANNUAL_DEVIATION
from arena.scoring.series import Series

BORDERLINE = 0.90
TRADING_DAYS = 252.0  # a year, where nothing says how long one is
PBO_BLOCKS = 16
MIN_SWEEP_BARS = 2 * PBO_BLOCKS

Verdict = Literal["pass", "borderline", "fail"]
TrialsFrom = Literal["given", "assumed", "sweep", "journal"]


class Measured(NamedTuple):
    returns: Series  # on the bars that its benchmark covers
    edge: Series  # what is left to judge
    beta: float | None

    def deflated(self, trials: int, year: float | None) -> Deflation:
        """What a benchmark leaves gets a board's floor, or an index fund's rounding could pass."""
        floor = 0.0 if self.beta is None else MIN_ANNUAL_DEVIATION / math.sqrt(year or TRADING_DAYS)
        return replace(deflate(self.edge.values, trials), min_deviation=floor)


class Hurdle(NamedTuple):
    """What was subtracted from the returns."""

    words: str  # or empty
    has_interest: bool


@dataclass(frozen=True)
class Result:
    """One series against one count of trials. All but return and drawdown describe its edge."""

    name: str
    verdict: Verdict
    dsr: float
    textbook_dsr: float  # by the published formula, which decides nothing
    beta: float | None  # to the benchmark, if there is one
    z: float | None
    trials: int
    fails_from_trials: int | None  # None if no count is enough to fail it
    bars_needed: int | None  # 0 if it passes; None if no number would do
    observations: int
    effective_observations: float
    min_effective_observations: float
    periods_per_year: float | None
    sharpe: float | None
    sharpe_low: float | None
    sharpe_high: float | None
    annual_sharpe: float | None
    annual_sharpe_low: float | None
    annual_sharpe_high: float | None
    luck_sharpe: float | None  # what the best of the trials shows with no skill, on average
    haircut_sharpe: float | None
    psr: float
    min_track_record_length: float | None
    bootstrap_p: float
    sortino: float | None
    skew: float
    kurtosis: float
    autocorrelation: float
    annual_volatility: float | None
    total_return: float
    max_drawdown: float
    warnings: tuple[str, ...]  # what the verdict does not see


@dataclass(frozen=True)
class Sweep:
    """Several series as variants of one search. The tests are None with too few shared bars."""

    best: Result  # at no fewer trials than `effective_trials`
    series: int
    effective_trials: int  # the independent trials that they amount to
    shared_bars: int
    pbo: float | None = None  # also None if all are copies of one
    reality_check_p: float | None = None
    spa_p: float | None = None
    spa_consistent_p: float | None = None
    step_down_p: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """How the input was understood."""

    source: str = "returns"
    periods_per_year: float | None = None
    periods_source: str = "given"
    unit: str = "fraction"
    notes: tuple[str, ...] = ()
    trials_assumed: bool = False
    trials_from: TrialsFrom = "given"


@dataclass(frozen=True, repr=False)
class Findings:
    """A result for each series. The fields of `best` are also attributes of the findings."""

    results: list[Result]
    sweep: Sweep | None
    reading: Reading
    returns: Series  # of `best`
    edge: Series
    hurdle: str  # what was subtracted from the returns, in words, or empty
    net_of_interest: bool

    @property
    def best(self) -> Result:
        """The only series' result, or that of a sweep's best."""
        return self.sweep.best if self.sweep else self.results[0]

    def __getattr__(self, name: str) -> Any:
        if name not in Result.__dataclass_fields__:
            raise AttributeError(f"a check has no {name!r}")
        return getattr(self.best, name)


def standing(result: Result) -> tuple[bool, float]:
    """Order results as a board does: those that pass above the others, and then by z."""
    return result.verdict == "pass", -math.inf if result.z is None else result.z
