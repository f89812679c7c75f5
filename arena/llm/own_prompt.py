"""A model entry's own file: which model, what it is told, and how it is asked."""

from typing import Literal, Self

from pydantic import Field

from arena.core.models import Json, Model
from arena.core.user_files import parse_toml
from arena.entries import Entry
from arena.llm.access import TraderRules
from arena.llm.providers import Api

SHOWN_FEATURES = 20
_EFFORT = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class OwnPrompt(Model):
    """The host pays, so nothing here can name an address or ask for more than the rules allow."""

    model: str
    prompt: str = Field("", max_length=20_000)
    temperature: float | None = Field(None, ge=0, le=2)
    effort: _EFFORT | None = None
    max_tokens: int | None = Field(None, ge=16)
    every: int | None = Field(None, ge=1)
    history: int | None = Field(None, ge=1)
    features: tuple[str, ...] | None = Field(None, max_length=SHOWN_FEATURES)

    @classmethod
    def of(cls, entry: Entry) -> Self:
        if not entry.files:
            return cls(model=entry.spec)
        name, *others = entry.files
        if others or entry.size > 1 << 17:
            raise ValueError("a model's entry is one TOML file, of up to 128 KiB")
        own = cls.parse(parse_toml(entry.files[name], name), name)
        if own.model.removeprefix("llm:") != entry.spec:
            raise ValueError(f"{name} names another model than the entry does")
        return own

    def check(self, rules: TraderRules) -> None:
        """Raise ValueError unless the rules admit the model and these settings."""
        rules.check(self.model.removeprefix("llm:"))
        for key in ("max_tokens", "history"):
            own, most = getattr(self, key), getattr(rules, key)
            if own and most and own > most:
                raise ValueError(f"the entry's `{key}` is {own:,}, and the rules allow {most:,}")
        if self.every and self.every < rules.every:
            raise ValueError(f"the entry's `every` must be at least the rules' {rules.every}")

    def applied_to(self, rules: TraderRules, api: Api) -> TraderRules:
        keys = {"temperature", "max_tokens", "every", "history"}
        changes = self.model_dump(include=keys, exclude_none=True)
        if self.effort:
            effort: Json = {"reasoning_effort": self.effort}
            if api == "anthropic":
                effort = {"output_config": {"effort": self.effort}}
            changes["extra_body"] = effort | (rules.extra_body or {})
        return rules.model_copy(update=changes)
