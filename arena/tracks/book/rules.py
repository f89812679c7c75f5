"""The order-book track's keys in a league's rules."""

from pydantic import Field, PositiveFloat

from arena.agents.limits import Limits
from arena.core.models import Model
from arena.sim.book.session import CALL_SECONDS


class BookRules(Model):
    ticks: int = Field(10_000, ge=200, le=10_000)  # in a generated day
    training_days: int = Field(3, ge=1, le=6)  # of a generated task; vouchers expire on day 8
    reference: str = ""  # a strategy file or folder that replaces each task's own reference
    call_seconds: float = Field(CALL_SECONDS, gt=0)
    limits: Limits = Limits()  # for each task's day
    research_hours: PositiveFloat = 6.0  # of active time, in a research episode
    task_hours: dict[str, PositiveFloat] = Field({"options": 12.0})  # in its place, by task
