"""The rules of a forecast contest."""

import math
from datetime import date
from typing import Literal, Self

from pydantic import Field, model_validator

from arena.agents.limits import Limits
from arena.core.models import Model
from arena.sim.wording import counted
from arena.tracks.bars.rules import BarsRules, Synthetic, check_span

Form = Literal["ranking", "quintiles"]

_WORDS = {
    "ranking": ("ranks the symbols by their return", "the correlation with the true ranking"),
    "quintiles": (
        "gives each symbol's chances of being in each fifth of the returns",
        "the lowest ranked probability score",
    ),
}
_SHARED = {"warmup", "start", "end", "adjusted", "mask", "limits", "synthetic"}


class ForecastRules(Model):
    form: Form = "ranking"
    horizon: int = Field(5, ge=1, le=1_000)  # the bars whose return is forecast
    round_every: int | None = Field(None, ge=1, le=1_000)  # bars; the horizon without it
    # Bars between the last that is seen and the horizon. Part of the next is known by its cutoff.
    delay: int = Field(1, ge=0, le=100)
    resamples: int = Field(2000, ge=100, le=20_000)
    # The rest are as on the bar track.
    warmup: int = Field(252, ge=0)
    start: date | None = None
    end: date | None = None
    adjusted: bool = False
    mask: bool = False
    limits: Limits = Limits()
    synthetic: Synthetic = Synthetic(symbols=100, bars=1_008)

    @model_validator(mode="after")
    def _starts_before_it_ends(self) -> Self:
        check_span(self.start, self.end)
        return self

    @property
    def bars(self) -> BarsRules:
        """The rules under which the bar track would show entries the same."""
        shared = {key: getattr(self, key) for key in _SHARED}
        return BarsRules(seeds=1, cash=0.0, **shared)

    @property
    def step(self) -> int:
        return self.round_every or self.horizon

    @property
    def reach(self) -> int:
        """The bars from the last that a forecast sees to the one that decides it."""
        return self.delay + self.horizon

    @property
    def overlap(self) -> int:
        """How many rounds in a row share a bar, and so count as one."""
        return math.ceil(self.horizon / self.step)

    def in_words(self) -> list[str]:
        asked, placed = _WORDS[self.form]
        start = f"the close {counted(self.delay, 'bar')} after the" if self.delay else "the"
        return [
            f"Once in {counted(self.step, 'bar')}, each entry {asked} over "
            f"{counted(self.horizon, 'bar')}, from {start} last close that it has seen.",
            "Code defines predict(obs), and a live entry posts a file before each cutoff. A missed "
            "round, or a symbol that is left out, scores as the neutral forecast.",
            f"Places go by {placed}, on average over the rounds.",
            "Skill is certified only if the lead over the neutral forecast is too large to be the "
            "luckiest of all the attempts made in this league.",
        ]

    def rounds(self, bars: int) -> range:
        """Return which of so many bars are the first after a cutoff. Every round ends in time."""
        return range(0, bars - self.reach + 1, self.step)
