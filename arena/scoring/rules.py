"""What a host may choose about scoring. The other thresholds are part of the method."""

from pydantic import Field

from arena.core.models import Model


class ScoringRules(Model):
    cell_psr: float = Field(default=0.5, gt=0, lt=1)
    """The PSR that every cell's edge must exceed. At 0.5, the edge must be positive."""

    trial_spread: float = Field(default=0.0, ge=0, le=100)
    """The deviation of the trials' annual Sharpe ratios, where wider than luck alone gives."""

    max_drawdown: float = Field(default=0.30, gt=0, le=1)
    """The deepest fall from a peak that the mandate allows."""

    resamples: int = Field(default=2000, ge=100, le=20_000)
    """The size of the bootstrap."""
