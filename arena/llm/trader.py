"""A language model as a trader of bars. The host makes its calls, so it needs no sandbox."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from arena.agents.protocol import Decisions, Holdings, Stage
from arena.agents.stated import Listings, invalid
from arena.entries import Entry
from arena.entries.failures import EntryFailedError, Failure
from arena.llm import faults
from arena.llm.access import TraderRules, raise_if_outage
from arena.llm.calls import Call, answer
from arena.llm.own_prompt import OwnPrompt
from arena.llm.reading import as_number, read_object, visible
from arena.llm.replies import Prompt, Reply, Usage
from arena.llm.trading_prompts import FORMAT, Prompter

ATTEMPTS = 3  # at one decision, before nonsense fails it
MAX_WORDS = 2_000  # characters that are kept of its reasoning, and of its notes


class Answer(BaseModel):
    weights: dict[str, float]  # by real names
    confidence: float | None
    rationale: str | None
    spent: float = 0  # dollars, or tokens where there is no price


class Memory(BaseModel):
    """What is carried to the next board or bar, so that none is asked about or paid for twice."""

    answers: dict[int, Answer] = {}  # by the real time of the last bar seen, in microseconds
    failure: tuple[Failure, str] | None = None  # of the bar after those
    notes: str = ""
    calls: list[Usage] = []
    stated_calls: int = 0  # those whose cost is in an answer


@dataclass(frozen=True)
class Unmasked:
    """A stage's real times and symbols. A mask changes from one board to the next."""

    times: NDArray[np.datetime64]
    symbols: tuple[str, ...]


def ask_once(
    entry: Entry,
    stage: Stage,
    holdings: Holdings,
    rules: TraderRules,
    scratch: Path | None,
    memory: bytes,
) -> tuple[Decisions | EntryFailedError, bytes, str]:
    """Ask about a season's last bar. Return the answer, the model's memory and its log."""
    result: Decisions | EntryFailedError
    with Trader(entry, stage, rules, scratch, memory, each_bar=True) as trader:
        try:
            result = trader.decide(len(stage.market.times) - 1, holdings)
        except EntryFailedError as error:
            result = error
    return result, trader.memory, trader.log


class Trader(ExitStack):
    """Asks once for all seeds, since they see the same bars and each call costs money.

    Args:
        scratch: Where calls are kept, so that a retry after an outage repeats none.
        memory: From an earlier trader of the same entry and window.
        each_bar: As in a season, where a failure costs only its bar.
    """

    def __init__(
        self,
        entry: Entry,
        stage: Stage,
        rules: TraderRules,
        scratch: Path | None = None,
        memory: bytes = b"",
        real: Unmasked | None = None,
        *,
        each_bar: bool = False,
    ) -> None:
        super().__init__()
        self._stage, self._scratch, self._each_bar = stage, scratch, each_bar
        self._own, self._memory = OwnPrompt.of(entry), Memory.model_validate_json(memory or b"{}")
        rules = self._own.applied_to(rules, rules.api_of(entry.spec))
        self._rules = rules.model_copy(update={"every": 1}) if each_bar else rules
        self._reference, self._prompter = entry.spec, Prompter(stage, self._rules, self._own)
        real = real or Unmasked(stage.market.times, stage.market.symbols)
        self._times, self._symbols = real.times.astype("M8[us]").view(np.int64), real.symbols
        self._listings = Listings(stage.market)
        # The first bar since its last answer, or 0 if it has given none.
        self._unseen = int(self._times.searchsorted(max(self._memory.answers, default=0), "right"))

    def __enter__(self) -> Self:
        self._client = self.enter_context(self._rules.client(self._reference))
        if budget := self._client.budget:
            for usage in self._memory.calls:
                budget.charge(usage)
        return self

    @property
    def memory(self) -> bytes:
        return self._memory.model_dump_json().encode()

    @property
    def log(self) -> str:
        total, unknown = Usage.total(self._memory.calls), self._prompter.unknown_features
        cost = "an unknown cost" if total.cost is None else f"${total.cost:.4f}"
        lacking = f" There is no feature {', '.join(unknown)}." if unknown else ""
        return (
            f"{len(self._memory.calls):,} calls used {total.tokens:,} tokens, at {cost}.{lacking}"
        )

    def decide(self, bar: int, holdings: Holdings) -> Decisions:
        runs, _ = shape = holdings.weights.shape
        self._listings.advance(bar)
        answers, time = self._memory.answers, self._times.item(bar)
        if self._each_bar or not answers or bar + 1 >= self._unseen + self._rules.every:
            given = self._ask(bar, holdings)
            if self._each_bar:
                answers.clear()
            answers[time], self._unseen = given, bar + 1
        if time not in answers:
            return Decisions(np.zeros(shape), held=np.ones(shape, bool))
        given = answers[time]
        return Decisions(
            np.tile([given.weights.get(symbol, 0.0) for symbol in self._symbols], (runs, 1)),
            confidence=np.full(runs, np.nan if given.confidence is None else given.confidence),
            cost=np.full(runs, given.spent / runs),  # a board adds up the seeds' shares
            rationale=[given.rationale] * runs,
        )

    def _ask(self, bar: int, holdings: Holdings) -> Answer:
        memory, columns = self._memory, self._listings.columns
        if memory.failure and not self._each_bar:
            raise EntryFailedError(*memory.failure)
        unseen = min(self._unseen, bar)  # A new commitment is asked about the same bar.
        news_from = unseen if memory.answers else max(0, bar + 1 - self._rules.every)
        prompt = self._prompter.prompt(bar, columns, holdings.weights[0], news_from, memory.notes)
        try:
            given = self._consult(bar, prompt)
        except EntryFailedError as error:
            memory.failure = error.failure, error.detail
            raise
        usage = Usage.total(memory.calls[memory.stated_calls :])
        given.spent = usage.tokens if usage.cost is None else usage.cost
        memory.stated_calls = len(memory.calls)
        return given

    def _consult(self, bar: int, prompt: Prompt) -> Answer:
        chosen = [key for key in ("temperature", "effort") if getattr(self._own, key) is not None]
        for _ in range(ATTEMPTS):
            reply = answer(Call.kept_in(self._scratch, self._client, prompt, str(bar)))
            if not any(faults.refuses(setting, reply.error) for setting in chosen):
                raise_if_outage(reply)
            if reply.error:
                raise EntryFailedError("timed_out" if reply.timed_out else "crashed", reply.error)
            self._memory.calls.append(reply.usage)
            try:
                return self._read(reply)
            except ValueError as error:
                fault = str(error)
            prompt = prompt.followed_by(reply.text, f"{fault} Reply with JSON alone: {FORMAT}")
        raise invalid(f"{fault} The last of {ATTEMPTS} answers began: {reply.text[:200]!r}")

    def _read(self, reply: Reply) -> Answer:
        if reply.status != "ok":
            raise ValueError(f"The answer was {reply.status}.")
        stated = read_object(visible(reply.text)) or {}
        if not isinstance(stated.get("weights"), dict):
            raise ValueError("The answer has no object named weights.")
        shown = self._stage.market.symbols
        listed = {shown[column]: self._symbols[column] for column in self._listings.columns}
        weights = {}
        for symbol, weight in stated["weights"].items():
            real, number = listed.get(symbol, listed.get(symbol.upper())), as_number(weight)
            if real is None or number is None:
                raise ValueError(f"{symbol[:40]!a} is not a listed symbol with a number.")
            weights[real] = number
        self._memory.notes = _words(stated.get("notes")) or self._memory.notes
        sure = as_number(stated.get("confidence"))
        return Answer(
            weights=weights,
            confidence=sure if sure is not None and 0 <= sure <= 1 else None,
            rationale=_words(stated.get("rationale") or stated.get("reasoning")),
        )


def _words(stated: object) -> str | None:
    return str(stated or "")[:MAX_WORDS].encode(errors="replace").decode() or None
