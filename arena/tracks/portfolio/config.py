"""A sweep's config file: which agents manage for which investors, over which periods."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from arena.core.models import Json, unknown
from arena.datasets.loading import MULTIASSET
from arena.llm.endpoints import Endpoint, Generation, Price
from arena.sim.panel.classes import NORMAL_PERIOD, STRESS_WINDOWS, Period
from arena.sim.reading import DEFAULTS, ReadOptions
from arena.tracks.exam.yaml_files import Section, listed, read_config
from arena.tracks.portfolio import portbench
from arena.tracks.portfolio.builtin import BASELINES, BUILT_IN, check_built_in
from arena.tracks.portfolio.rules import PROFILES, Day, Marking, ProfileName, Terms

_LISTED = BeforeValidator(listed)
_PATHS = ("classes", "macro", "documents")


class AgentSection(Section):
    """One of `baseline`, `entry`, and `provider` with `model`."""

    baseline: str | None = None
    entry: Path | None = None
    provider: str | None = None
    model: str = ""
    label: str | None = Field(None, min_length=1, max_length=100)
    generation: Generation = Field(default_factory=Generation)
    price: Price | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if [self.baseline, self.entry, self.provider].count(None) != 2:
            raise ValueError("give one of `baseline`, `entry`, and `provider` with `model`")
        if self.baseline is not None:
            check_built_in(self.baseline)
        return self

    @property
    def name(self) -> str:
        model = "/".join(filter(None, (self.provider, self.model)))
        return self.label or self.baseline or (self.entry.stem if self.entry else model)


def _agent(stated: Any) -> Any:
    """Admit a bare word for a built-in agent, a Python entry or PROVIDER/MODEL."""
    if isinstance(stated, dict):
        return _section(dict(stated))
    if not isinstance(stated, str):
        return stated
    word = stated.removeprefix("builtin:").removeprefix("llm:")
    if word not in BUILT_IN and (word.endswith(".py") or Path(word).is_dir()):
        return {"entry": word}
    provider, slash, model = word.partition("/")
    return {"provider": provider, "model": model} if slash else {"baseline": word}


def _section(stated: Json) -> Json:
    """Admit `mock: true`, and settings such as `max_tokens` beside the model's name."""
    if stated.pop("mock", False) is not False or stated.get("provider") == "mock":
        return {"baseline": "mock", "label": stated.get("label")}
    if "generation" not in stated:
        stated["generation"] = {k: stated.pop(k) for k in Generation.model_fields if k in stated}
    return stated


class PeriodSection(Section):
    start: Day
    end: Day
    label: str = ""


class QuestionsSection(Section):
    split: Literal["train", "val", "test"] = "test"
    templates: Annotated[list[str], _LISTED] = Field(default_factory=list)  # all, without it
    max_pairs_per_template: int = Field(50, ge=1, le=1_000)
    info_level: Literal["full", "restricted"] = "full"


class Config(Section, Terms, Marking):
    models: Annotated[list[Annotated[AgentSection, BeforeValidator(_agent)]], _LISTED] = Field(
        default_factory=lambda: [AgentSection(baseline=name) for name in (*BASELINES, "mock")],
        min_length=1,
        max_length=200,
    )
    profiles: Annotated[list[ProfileName], _LISTED] = Field(list(PROFILES), min_length=1)
    stress_scenarios: Annotated[list[str], _LISTED] = Field(["all"])
    run_normal: bool = True
    normal_periods: list[PeriodSection] = Field(default_factory=list, max_length=100)
    data: str = MULTIASSET
    classes: Path | None = None
    macro: Annotated[list[Path], _LISTED] = Field(default_factory=list)
    documents: Annotated[list[Path], _LISTED] = Field(default_factory=list)
    reading: ReadOptions = DEFAULTS
    seed: str = "42"
    repeats: int = Field(1, ge=1, le=20)
    generation: Generation = Field(default_factory=Generation)
    timeout: float = Field(600, gt=0, le=86_400)
    max_cost: float | None = Field(None, ge=0)
    parallel_experiments: int = Field(4, ge=1, le=64)
    workers_per_experiment: int = Field(1, ge=1, le=16)
    on_error: Literal["isolate"] = "isolate"
    reuse_latest: bool = False
    output_root: Path = Path("results")
    run_sandbox: bool = True  # false: models answer the questions, and do not trade
    run_qa: bool = False
    qa: QuestionsSection = Field(default_factory=QuestionsSection)
    ignored: list[str] = Field(default_factory=list)  # what `portbench.restated` left out

    @property
    def workers(self) -> int:
        return self.parallel_experiments * self.workers_per_experiment

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read YAML or JSON. The files that it names are looked for beside it."""
        document = read_config(path)
        try:
            document = portbench.restated(document)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        return cls.parse(document, str(path)).relative_to(path.parent)

    def changed(self, **changes: Any) -> Self:
        """Return this config with some keys replaced. None changes nothing."""
        given = {key: value for key, value in changes.items() if value is not None}
        changed = self.parse(self.model_dump(exclude_unset=True) | given, "the options")
        return changed.relative_to(Path())

    def relative_to(self, folder: Path) -> Self:
        """Make the paths of inputs absolute, so that a run can resume from anywhere."""
        folder = folder.absolute()
        values = self.model_dump(exclude_unset=True)
        for key in _PATHS & values.keys():
            stated = values[key]
            values[key] = (
                [folder / p for p in stated] if isinstance(stated, list) else folder / stated
            )
        for agent in values.get("models", ()):
            if agent.get("entry"):
                agent["entry"] = folder / agent["entry"]
        if self.data != MULTIASSET and (folder / self.data).exists():
            values["data"] = str(folder / self.data)
        return self.model_validate(values)

    def periods(self) -> list[Period]:
        """Return the stress windows and the normal periods, by date."""
        windows = {window.name: window for window in STRESS_WINDOWS}
        names, known = [name.lower() for name in self.stress_scenarios], [*windows, "all", "none"]
        if strange := [name for name in names if name not in known]:
            raise ValueError(unknown("stress window", strange[0], known))
        chosen = [window for name, window in windows.items() if name in names or "all" in names]
        if self.run_normal:
            stated, usual = self.normal_periods, NORMAL_PERIOD.name
            several = sum(not p.label for p in stated) > 1
            chosen += [
                Period(p.label or (f"{usual}_{p.start}" if several else usual), p.start, p.end)
                for p in stated
            ] or [NORMAL_PERIOD]
        if not chosen:
            raise ValueError("there is no period to run: name a stress window, or set run_normal")
        if len({period.name for period in chosen}) < len(chosen):
            raise ValueError("two periods go by one name: give each its own `label`")
        return sorted(chosen, key=lambda period: period.start)

    def endpoint(self, agent: AgentSection) -> Endpoint:
        stated = {"timeout": self.timeout}
        for section in (self.generation, agent.generation):
            stated |= section.model_dump(exclude_unset=True)
        endpoint = Endpoint.named(f"{agent.provider}/{agent.model}", agent.price, **stated)
        limit = {"max_tokens": endpoint.generation.max_tokens or 8192}
        return endpoint.model_copy(
            update={"generation": endpoint.generation.model_copy(update=limit)}
        )
