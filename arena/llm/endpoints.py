"""A model at a provider, with all the settings of a call to it."""

from typing import Any, Literal, Self

from pydantic import Field, JsonValue, ValidationInfo, field_validator

from arena.core.models import Model
from arena.llm.providers import Provider, prefix_of, variable


class Price(Model):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    @field_validator("input", "output")
    @classmethod
    def _cannot_overflow(cls, price: float, info: ValidationInfo) -> float:
        if price > 1e15 and (info.context or {}).get("method") != 1:  # whose rules had no bound
            raise ValueError("a price is at most 1e15")
        return price


class Generation(Model):
    """How a model is asked.

    A `temperature` of None, which TOML spells "omit", is left out of the request. So is "auto" for
    Anthropic, whose API no longer lists one; elsewhere it is 0, unless the model refuses that.
    """

    temperature: float | Literal["auto", "omit"] | None = "auto"
    max_tokens: int | None = Field(None, gt=0)
    max_tokens_field: Literal["auto", "max_tokens", "max_completion_tokens"] = "auto"
    extra_body: dict[str, JsonValue] | None = None
    timeout: float = Field(600, gt=0, le=86_400)  # seconds; the makers' SDKs wait as long
    max_retries: int = Field(2, ge=0, le=20)

    def temperature_or(self, auto: float | None) -> float | None:
        if isinstance(self.temperature, str):
            return auto if self.temperature == "auto" else None
        return self.temperature


class Endpoint(Model):
    provider: Provider
    model: str = Field(min_length=1, max_length=200)
    generation: Generation = Field(default_factory=Generation)
    price: Price | None = None  # used when the provider does not state a call's cost

    @classmethod
    def named(cls, reference: str, price: Price | None = None, **generation: Any) -> Self:
        """Resolve `PROVIDER/MODEL` on a shipped provider.

        `{PREFIX}_MODEL`, `_TEMPERATURE` and `_MAX_TOKENS` stand in for what is not given.
        """
        name, _, model = reference.partition("/")
        prefix = prefix_of(name)
        model = model or variable(f"{prefix}_MODEL")
        if not model:
            raise ValueError(f"{reference!r} names no model: use {name}/MODEL or {prefix}_MODEL")
        ambient = {key: variable(f"{prefix}_{key.upper()}") for key in _FROM_ENVIRONMENT}
        values = {
            "provider": Provider.named(name),
            "model": model,
            "generation": {key: value for key, value in ambient.items() if value} | generation,
            "price": price,
        }
        return cls.parse(values, reference)


_FROM_ENVIRONMENT = ("temperature", "max_tokens")
