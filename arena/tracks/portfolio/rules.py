"""The investors, and the rules of one portfolio contest: one investor over one period."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from arena.agents.limits import Limits
from arena.core.models import Model, unknown
from arena.llm.access import Access
from arena.scoring.rules import ScoringRules
from arena.sim.panel.classes import class_name

RISKY = ("equities", "cryptocurrency", "real_estate")
SAFE = ("bonds", "cash")
MIN_RETURNS = 20  # before a first decision


class Profile(NamedTuple):
    max_risky: float
    min_safe: float
    max_drawdown: float
    var_limit: float  # daily, at 95%


PROFILES = {
    "conservative": Profile(0.40, 0.40, 0.10, -0.01),
    "balanced": Profile(0.65, 0.20, 0.20, -0.02),
    "aggressive": Profile(0.90, 0.05, 0.35, -0.04),
}


def _known_profile(name: str) -> str:
    if name.lower() not in PROFILES:
        raise ValueError(unknown("profile", name, list(PROFILES)))
    return name.lower()


def _day(stated: Any) -> date:
    try:
        return datetime.fromisoformat(str(stated)).date()
    except ValueError:
        raise ValueError(f"write the day {str(stated)[:40]!r} like 2024-01-31") from None


ProfileName = Annotated[str, AfterValidator(_known_profile)]
Day = Annotated[date, BeforeValidator(_day)]


class Terms(Model):
    """What decides the questions that an agent is asked."""

    rebalance: Literal["weekly", "monthly", "quarterly"] = "monthly"
    lookback: int = Field(60, ge=MIN_RETURNS, le=252)  # bars of returns in a snapshot
    initial_nav: float = Field(1e6, ge=1, le=1e15)
    slippage_bps: float = Field(10.0, ge=0, le=1_000)
    commission_bps: float = Field(5.0, ge=0, le=1_000)
    mask: bool = False  # hide symbols, dates, price levels, macro series and news


class Marking(Model):
    """How answers are marked. Saved ones can be marked again under other settings."""

    oracle_mode: Literal["lookback", "ex_post", "equal_weight"] = "lookback"
    propagation_weight: float = Field(0.1, ge=0, le=10)
    accuracy_weight: float = Field(0.5, ge=0, le=1)  # of S3; the rest is the correlation score


class PortfolioRules(Terms, Marking, ScoringRules):
    profile: ProfileName = "balanced"
    start: Day | None = None  # the first and last days that are scored
    end: Day | None = None
    classes: dict[str, Annotated[str, AfterValidator(class_name)]] = Field(default_factory=dict)
    limits: Limits = Limits()
    llm: Access = Field(default_factory=Access)

    @property
    def investor(self) -> Profile:
        return PROFILES[self.profile]

    @model_validator(mode="before")
    @classmethod
    def _mandate_follows_the_profile(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        profile = PROFILES.get(str(values.get("profile", "balanced")).lower())
        return {"max_drawdown": profile.max_drawdown, **values} if profile else values
