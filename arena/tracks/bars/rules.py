"""The rules of a bar contest."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from datetime import date
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from arena.agents.limits import Limits
from arena.core.models import Model, unknown
from arena.llm.access import TraderRules
from arena.scoring.rules import ScoringRules
from arena.sim.bars import PROFILES, Costs, Risk
from arena.sim.wording import listed

TREASURY = "treasury"
MAX_SEEDS = 256
MAX_SYNTHETIC_CELLS = 10_000_000
MAX_WEIGHTS = 200_000_000  # seeds × bars × symbols
MAX_LEAGUE_DECISIONS = 5_000_000  # seeds × bars, so that any outcome fits in a blob


def check_span(start: date | None, end: date | None) -> None:
    if start and end and start > end:
        raise ValueError(f"`start` ({start}) is after `end` ({end})")


def _check_keys(table: Any, known: list[str]) -> Any:
    for key in table if isinstance(table, Mapping) else ():
        if key not in known:
            raise ValueError(unknown("key", str(key), known))
    return table


def _spell_out_costs(costs: Any) -> Any:
    """Turn a profile's name, or a table that changes a profile, into all of its numbers."""
    table = {"profile": costs} if isinstance(costs, str) else costs
    if not isinstance(table, Mapping):
        return table
    changes = dict(_check_keys(table, ["profile", *(field.name for field in fields(Costs))]))
    profile = str(changes.pop("profile", "typical"))
    if profile not in PROFILES:
        raise ValueError(unknown("cost profile", profile, list(PROFILES)))
    return asdict(PROFILES[profile]) | changes


CostsRule = Annotated[Costs, BeforeValidator(_spell_out_costs)]
RiskRule = Annotated[
    Risk, BeforeValidator(lambda table: _check_keys(table, [field.name for field in fields(Risk)]))
]


class Synthetic(Model):
    """The size of a generated market, warm-up included."""

    symbols: int = Field(20, ge=1, le=10_000)
    bars: int = Field(2_772, ge=40, le=100_000)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.symbols * self.bars > MAX_SYNTHETIC_CELLS:
            raise ValueError(f"symbols × bars must be at most {MAX_SYNTHETIC_CELLS:,}")
        return self


class BarsRules(ScoringRules):
    seeds: int = Field(8, ge=1, le=MAX_SEEDS)
    warmup: int = Field(252, ge=0)
    start: date | None = None  # the first and last days that are scored
    end: date | None = None
    cash: float | str = TREASURY  # or a yearly rate, or a symbol
    adjusted: bool = False  # the host's word that the closes allow for dividends
    capital: float = Field(1e6, ge=1, le=1e15)
    mask: bool = False
    costs: CostsRule = PROFILES["typical"]
    risk: RiskRule = Risk()
    limits: Limits = Limits()
    synthetic: Synthetic = Synthetic()
    llm: TraderRules = Field(default_factory=TraderRules)

    @field_validator("cash")
    @classmethod
    def _is_a_fraction(cls, cash: float | str) -> float | str:
        if not isinstance(cash, str) and not -0.1 <= cash < 1:
            raise ValueError("give a yearly rate from -0.1 up to 1, such as 0.04 for 4%")
        return cash

    @model_validator(mode="after")
    def _starts_before_it_ends(self) -> Self:
        check_span(self.start, self.end)
        return self

    def check_fits_a_league(self, bars: int, symbols: int) -> None:
        fit = min(MAX_WEIGHTS // max(symbols, 1), MAX_LEAGUE_DECISIONS) // bars
        if self.seeds > fit:
            remedy = f"set `seeds = {fit}`, or use less data" if fit else "use less data"
            raise ValueError(
                f"{self.seeds} seeds × {bars:,} bars × {symbols:,} symbols is past a league's "
                f"limit of {MAX_LEAGUE_DECISIONS:,} decisions and {MAX_WEIGHTS:,} weights "
                f"for each entry: {remedy}"
            )

    def in_words(self) -> Iterator[str]:
        costs, risk = self.costs, self.risk
        when = f"{1 + costs.delay_bars} bars later" if costs.delay_bars else "on the next bar"
        yield (
            f"Each entry starts with {self.capital:,.0f} in cash. After each bar it says what "
            f"share of its equity to hold in each symbol, and its orders fill {when}. With no "
            "decision, it keeps what it holds."
        )
        paid = [
            *[f"a fee of {costs.fee_bps / 100:g}%"] * bool(costs.fee_bps),
            *[f"a commission of {costs.turnover_rate * 100:g}%"] * bool(costs.turnover_rate),
            *[f"slippage from {costs.slippage_bps / 100:g}%"] * bool(costs.slippage_bps),
            *["an impact that grows with its size"] * bool(costs.impact_bps),
        ]
        yield f"Each trade pays {' plus '.join(paid)}." if paid else "Trades pay no fee."
        limits = f"Longs and shorts together may reach {risk.max_leverage * 100:g}% of equity"
        if risk.max_position:
            limits += f", and any one symbol {risk.max_position * 100:g}%"
        yield f"{limits}. A decision past a limit is blocked."
        if risk.deny:
            yield f"Nobody may hold {listed(risk.deny)}."
        if risk.drawdown_halt:
            yield f"An account that falls {risk.drawdown_halt * 100:g}% from its peak is closed."
        if self.mask:
            yield "Entries are not told the real symbols, dates or price levels."
