"""`check`, `score` and `greeks` in the JSON API. They keep nothing, and touch no league."""

import asyncio
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, HTTPException, Response
from pydantic import Discriminator, Field, Tag, model_validator
from pydantic_core import to_json

from arena.checking import verdicts
from arena.checking.results import Reading, Result, Sweep
from arena.core.models import Json, Model
from arena.scoring import wire
from arena.scoring.options import (
    Book,
    Price,
    Quantity,
    Rate,
    Valuation,
    Volatility,
    Years,
    value_book,
    value_option,
)

MAX_VALUES = 100_000  # of any kind, in a request
MAX_KEYS = 10_000
MAX_SERIES = 200  # columns, or runs and candidates
MAX_WAITING = 8

_REMEDY = "for more, use the command line"

Series = list[Annotated[float, Field(strict=True)]]
OneOrSeveral = Annotated[
    Annotated[Series, Tag("series")] | Annotated[dict[str, Series], Tag("by name")],
    Discriminator(lambda value: "by name" if isinstance(value, dict) else "series"),
]


class _Request(Model, defer_build=False):
    @model_validator(mode="before")
    @classmethod
    def _is_small(cls, document: Any) -> Any:
        """Count before anything is checked, since checking is itself work."""
        waiting, values, keys = [document], 0, 0
        while waiting:
            if isinstance(item := waiting.pop(), dict | list):
                values += len(item)
                keys += len(item) * isinstance(item, dict)
                if values > MAX_VALUES or keys > MAX_KEYS:
                    limits = f"{MAX_VALUES:,} values and {MAX_KEYS:,} keys"
                    raise ValueError(f"a request may have {limits}: {_REMEDY}")
                waiting.extend(item.values() if isinstance(item, dict) else item)
        return document


def _check_series(*groups: Collection[list[float]]) -> None:
    """The series of a group are compared with each other, at the length of the longest."""
    padded = sum(len(group) * max(map(len, group), default=0) for group in groups)
    if sum(map(len, groups)) > MAX_SERIES or padded > MAX_VALUES:
        raise ValueError(
            f"a request may have {MAX_SERIES} series and {MAX_VALUES:,} values, with each series "
            f"counted at the length of the longest beside it: {_REMEDY}"
        )


class CheckRequest(_Request):
    returns: OneOrSeveral = Field(description="As fractions. Several, by name, are one search.")
    trials: int | None = Field(None, description="Every variant tried. Several count their own.")
    periods_per_year: float | None = Field(None, description="252, unless given.")
    benchmark: Series | None = None
    risk_free: float = Field(0.0, description="A rate a year, such as 0.04.")

    @model_validator(mode="after")
    def _has_few_series(self) -> Self:
        _check_series(self.returns.values() if isinstance(self.returns, dict) else [])
        if self.trials is None and not (isinstance(self.returns, dict) and len(self.returns) > 1):
            raise ValueError("give `trials`: every variant that was tried, this one too")
        return self


class SubmittedRun(Model, extra="allow"):
    returns: Series


class Submission(Model, extra="allow"):
    """An entry of a submissions file, which may have all of that format's other keys."""

    agent_id: str
    runs: list[SubmittedRun]
    candidates: list[Series] = Field(default_factory=list)


class ScoreRequest(_Request):
    submissions: list[Submission] = Field(max_length=MAX_SERIES)
    periods_per_year: float | None = Field(None, description="252, unless given or stated.")
    seeds_per_window: int | None = Field(None, ge=1)
    benchmark: str | None = Field(None, description="The name of an entry.")
    risk_free: float = Field(0.0, description="A rate a year, such as 0.04.")
    max_drawdown: float | None = None
    cell_psr: float | None = None
    trial_spread: float | None = None

    @model_validator(mode="after")
    def _has_few_series(self) -> Self:
        runs = ([run.returns for run in entry.runs] for entry in self.submissions)
        _check_series(*runs, *(entry.candidates for entry in self.submissions))
        return self


class OptionRequest(_Request):
    spot: Price
    strike: Price
    years: Years
    rate: Rate
    volatility: Volatility
    kind: Literal["call", "put"]
    quantity: Quantity = 1.0


class BookRequest(Book, _Request, defer_build=False):
    """Options on one underlying, as in the file of `arena greeks --book`."""


@dataclass(frozen=True)
class Explained(Result):
    explanation: str


@dataclass(frozen=True)
class ExplainedSweep(Sweep):
    best: Explained


@dataclass(frozen=True)
class HowRead(Reading):
    subtracted: str | None = None


class CheckResponse(Model, defer_build=False):
    results: list[Explained]
    sweep: ExplainedSweep | None
    reading: HowRead


class Row(Model, extra="allow"):
    name: str
    place: int | None
    rank: int | None
    eligible: bool
    failed_gates: list[str]
    reasons: list[str]
    z: float | None
    dsr: float | None
    trials: int
    annual_sharpe: float | None
    raw_return: float | None


class ScoreResponse(Model, defer_build=False):
    headline: str
    evidence: str
    rows: list[Row]
    summary: Json
    notes: list[str]
    unjudged_gates: list[str]


class _Queue:
    """One thread does all this work, so entrants' requests never wait behind it."""

    def __init__(self) -> None:
        self._thread, self._waiting = ThreadPoolExecutor(1), 0

    async def answer(self, work: Callable[[], Any]) -> Response:
        if self._waiting >= MAX_WAITING:
            raise HTTPException(429, "the server is busy: try again in a few seconds")
        self._waiting += 1
        try:
            document = await asyncio.wrap_future(self._thread.submit(work))
        finally:
            self._waiting -= 1
        return Response(to_json(document, inf_nan_mode="null"), media_type="application/json")


def tool_routes() -> APIRouter:
    router, queue = APIRouter(prefix="/api"), _Queue()

    @router.post("/check", response_model=CheckResponse)
    async def check(request: CheckRequest) -> Response:
        """Say whether a Sharpe ratio is skill or the luck of a search."""

        def answer() -> Json:  # not `arena.check`, which would log it in the host's own journal
            several, reading, against = verdicts.read(
                request.returns, request.periods_per_year, request.benchmark
            )
            report = verdicts.judge(several, request.trials, reading, against, request.risk_free)
            return report.to_json()

        return await queue.answer(answer)

    @router.post("/score", response_model=ScoreResponse)
    async def score(request: ScoreRequest) -> Response:
        """Rank submissions by the skill that survives deflation."""
        options = {key: value for key, value in request if value is not None}
        options["submissions"] = [entry.model_dump() for entry in request.submissions]
        return await queue.answer(lambda: wire.score(**options).to_json())

    @router.post("/greeks", response_model=Valuation)
    async def greeks(option: OptionRequest) -> Response:
        """Price a European option, with its greeks."""
        terms = option.spot, option.strike, option.years, option.rate, option.volatility
        is_call = option.kind == "call"
        return await queue.answer(lambda: value_option(*terms, is_call, option.quantity))

    @router.post("/greeks/book", response_model=Valuation)
    async def book_greeks(book: BookRequest) -> Response:
        """Price a book of options on one underlying."""
        return await queue.answer(lambda: value_book(book))

    return router
