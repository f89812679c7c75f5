"""A config file: which models take which exam."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from arena.core.models import Json
from arena.llm.endpoints import Endpoint, Generation, Price
from arena.llm.providers import SHIPPED, Api, Provider, prefix_of, shipped_at
from arena.tracks.exam.case_files import dimension_named
from arena.tracks.exam.questions.source import MAX_SEGMENTS
from arena.tracks.exam.yaml_files import Section, listed, read_config

DEFAULT_PROVIDER = "openrouter"


def _dimensions(value: Any) -> Any:
    names = listed(value)
    return [dimension_named(str(name)) for name in names] if isinstance(names, list) else names


class ProviderSection(Section, Generation):
    name: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    api: Api | None = None

    def resolve(self) -> Provider:
        """An address brings a default key variable only if it is that provider's own."""
        stated = self.model_dump(include={"base_url", "api_key_env", "api"}, exclude_none=True)
        if self.base_url is None:
            owners = (n for n in SHIPPED if self.api_key_env == f"{prefix_of(n)}_API_KEY")
            name: str | None = self.name or next(owners, DEFAULT_PROVIDER)
        else:
            name = shipped_at(self.base_url)
        defaults = Provider.named(name).model_dump() if name else {}
        if not name and self.name and prefix_of(self.name) == "ANTHROPIC":
            defaults = {"api": "anthropic"}
        return Provider.parse(defaults | stated, "provider")


def _named(key: str) -> BeforeValidator:
    """Admit a bare word for a section that has only this key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class ModelSection(Section, Generation):
    id: str = Field(min_length=1)
    label: str | None = None
    provider: Annotated[ProviderSection, _named("name")] | None = None
    price: Price | None = None

    @property
    def name(self) -> str:
        return self.label or self.id.removeprefix("llm:")

    def endpoint(self, shared: ProviderSection) -> Endpoint:
        if self.id.startswith("llm:"):
            return Endpoint.named(self.id.removeprefix("llm:"), self.price, **_stated(self))
        section = self.provider or shared
        values = {"provider": section.resolve(), "model": self.id, "price": self.price}
        return Endpoint.parse(values | {"generation": _stated(section) | _stated(self)}, self.name)


def _stated(section: Generation) -> Json:
    return section.model_dump(include=set(Generation.model_fields), exclude_unset=True)


class RunSection(Section):
    dimensions: Annotated[list[str], BeforeValidator(_dimensions)] | None = None  # all, without it
    concurrency: int = Field(3, ge=1, le=500)
    rounds: int = Field(1, ge=1, le=1000)
    output_dir: Path = Path("results")
    max_cost: float | None = Field(None, ge=0)
    cases: Path | None = None  # without it, questions are generated from the next three
    data: str = "stocks"
    seed: str | None = None  # a fresh one, without it
    segments: int = Field(3, ge=1, le=MAX_SEGMENTS)


class Config(Section):
    provider: Annotated[ProviderSection, _named("name")] = Field(default_factory=ProviderSection)
    models: list[Annotated[ModelSection, _named("id")]] = Field(default_factory=list)
    run: RunSection = Field(default_factory=RunSection)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_config(path), str(path))

    def with_run(self, **changes: Any) -> Self:
        """Return this config with some keys of `run` replaced. None changes nothing."""
        given = {key: value for key, value in changes.items() if value is not None}
        run = RunSection.parse(self.run.model_dump(exclude_unset=True) | given, "run")
        return self.model_copy(update={"run": run})

    def with_models(self, names: str) -> Self:
        """Choose models by id or label. Any other is at this config's provider, if it has one.

        With no provider and no models, a name is `PROVIDER/MODEL`.
        """
        known = {key: model for model in self.models for key in (model.id, model.name)}
        own_provider = "provider" in self.model_fields_set or any(
            not model.id.startswith("llm:") for model in self.models
        )
        chosen = [
            known.get(name)
            or ModelSection(id=name if own_provider else f"llm:{name.removeprefix('llm:')}")
            for name in dict.fromkeys(filter(None, listed(names)))
        ]
        return self.model_copy(update={"models": chosen})

    def endpoints(self) -> dict[str, Endpoint]:
        """Return each model's endpoint, by the name that reports show."""
        if not self.models:
            raise ValueError("no model is named: give --models PROVIDER/MODEL, or --config FILE")
        endpoints = {model.name: model.endpoint(self.provider) for model in self.models}
        if len(endpoints) < len(self.models):
            raise ValueError("two models go by one name: give each its own `label`")
        return endpoints
