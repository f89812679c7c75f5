"""What goes to a model and what comes back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field

from arena.core.models import Json
from arena.llm.endpoints import Price

Status = Literal["ok", "truncated", "refused", "error"]
Count = Annotated[int, Field(ge=0, lt=1 << 48)]


@dataclass(frozen=True)
class Prompt:
    user: str
    system: str | None = None
    history: tuple[tuple[str, str], ...] = ()  # earlier questions, each with the model's answer

    def followed_by(self, answer: str, user: str) -> Self:
        """Return the next turn of the conversation, as when bad JSON is asked for again."""
        return type(self)(user, self.system, (*self.history, (self.user, answer or "(nothing)")))

    def turns(self) -> list[Json]:
        texts = [*(text for pair in self.history for text in pair), self.user]
        return [
            {"role": "assistant" if index % 2 else "user", "content": text}
            for index, text in enumerate(texts)
        ]


class Usage(BaseModel, frozen=True):
    """Tokens and dollars. A cost of None is unknown, which is not the same as free."""

    input_tokens: Count = 0
    output_tokens: Count = 0  # reasoning included
    reasoning_tokens: Count = 0
    cost: float | None = Field(0.0, ge=0, lt=1e15)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def priced(self, price: Price | None) -> Self:
        """Work out the cost if the provider stated only tokens."""
        if self.cost is not None or price is None or not self.tokens:
            return self
        cost = (self.input_tokens * price.input + self.output_tokens * price.output) / 1e6
        return self.model_copy(update={"cost": cost})

    @classmethod
    def total(cls, usages: Iterable["Usage"]) -> Self:
        parts = list(usages)
        costs = [part.cost for part in parts if part.cost is not None]
        return cls(
            input_tokens=sum(part.input_tokens for part in parts),
            output_tokens=sum(part.output_tokens for part in parts),
            reasoning_tokens=sum(part.reasoning_tokens for part in parts),
            cost=round(sum(costs), 12) if len(costs) == len(parts) else None,
        )


class Reply(BaseModel, frozen=True):
    """How a call ended. Only an `error` says nothing about the model, and is worth repeating."""

    status: Status
    text: str = ""
    error: str | None = None
    rejected: bool = False  # the caller's own error: no such model, too long, or over the cap
    timed_out: bool = False  # the provider took the call, and the model stayed silent
    usage: Usage  # of every attempt
    latency: float = 0.0  # seconds, of the last attempt
    attempts: int = 0

    @property
    def outage(self) -> bool:
        """Whether the provider, the network or the account failed, and not what was asked."""
        return self.status == "error" and not (self.rejected or self.timed_out)
