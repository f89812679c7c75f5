"""From a config to the grid of runs that it calls for. Nothing is run here."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from arena.core import tables
from arena.core.models import Json
from arena.core.run_folders import CONFIG_FILE, find_folder, latest_folder, next_folder
from arena.datasets import loading
from arena.datasets.panels import prepared
from arena.entries import Entry
from arena.llm.endpoints import Endpoint
from arena.sim.market import Market
from arena.sim.panel.classes import Period
from arena.sim.panel.known import Known
from arena.stats.draws import derive_seed
from arena.tracks.portfolio.config import AgentSection, Config
from arena.tracks.portfolio.material import Material, prepare
from arena.tracks.portfolio.rules import Marking, PortfolioRules, Terms
from arena.tracks.portfolio.stages import STAGES
from arena.tracks.portfolio.track import TRACK

MOCK = Entry("builtin", "mock")
_MOCK_NOTE = "The mock is no language model: it follows each stage's rule, with seeded errors."
_SYNTHETIC_NOTE = (
    "The market is synthetic: no price in it is real, and its crises are imitations. For real "
    "prices, run this and pass the file as the data: "
    "`arena data fetch yahoo prices.parquet --skip-missing`"
)
_STEM = "portfolio"


class Cell(NamedTuple):
    profile: str
    period: Period


class Job(NamedTuple):
    name: str
    cell: Cell
    repeat: int


@dataclass(frozen=True)
class Plan:
    config: Config
    folder: Path
    resumed: bool
    data: loading.LoadedMarket
    classes: Mapping[str, str]
    known: Known
    agents: Mapping[str, Entry | Endpoint]  # those that trade
    endpoints: Mapping[str, Endpoint]  # every language model
    materials: Mapping[Cell, Material]

    @property
    def notes(self) -> list[str]:
        absent = [name for name in ("equities", "bonds") if name not in self.classes.values()]
        legless = (
            [f"The data has no {' or '.join(absent)}, so 60/40 goes without."] if absent else []
        )
        mock = [_MOCK_NOTE] if MOCK in self.agents.values() else []
        data = [_SYNTHETIC_NOTE] if self.is_synthetic else self.data.notes
        return [*data, *legless, *mock, *filter(None, [self.ignored])]

    @property
    def is_synthetic(self) -> bool:
        return self.data.name == loading.MULTIASSET

    @property
    def ignored(self) -> str:
        """A sentence on the config's keys that have no effect. Empty if there are none."""
        keys = ", ".join(self.config.ignored)
        return keys and f"These settings of PortBench's have no effect here: {keys}."

    def is_baseline(self, name: str) -> bool:
        return self.is_built_in(name) and self.agents[name] != MOCK

    def is_built_in(self, name: str) -> bool:
        agent = self.agents[name]
        return isinstance(agent, Entry) and agent.kind == "builtin"

    def jobs(self) -> Iterator[Job]:
        for cell in self.materials:
            for name in self.agents:
                repeats = 1 if self.is_baseline(name) else self.config.repeats
                yield from (Job(name, cell, repeat) for repeat in range(repeats))

    def folder_of(self, job: Job) -> Path:
        """Return where a run is kept, named by all that its answers depend on."""
        agent, (profile, period) = self.agents[job.name], job.cell
        if isinstance(agent, Endpoint):
            request = agent.generation.model_dump_json(exclude={"timeout", "max_retries"})
            identity = f"{agent.provider.hostname} {agent.model} {request}"
        else:
            identity = agent.digest()
        digest = derive_seed(
            self._inputs, job.name, identity, profile, *map(str, period), job.repeat
        )
        readable = re.sub(r"[^A-Za-z0-9]+", "_", f"{job.name} {profile} {period.name}")[:100]
        return self.folder / "runs" / f"{readable}-{digest[:6].hex()}"

    def trajectory_of(self, job: Job) -> Path:
        return self.folder_of(job) / "trajectory.parquet"

    def grid(self) -> list[Json]:
        """Describe each run. `calls` leaves out those that ask for bad JSON again."""
        rows = []
        for job in self.jobs():
            rebalances = len(self.materials[job.cell].rebalances)
            done = self.trajectory_of(job).exists()
            calls = len(STAGES) * rebalances if job.name in self.endpoints and not done else 0
            label = {"name": job.name, "profile": job.cell.profile, "period": job.cell.period.name}
            rows.append(label | {"rebalances": rebalances, "calls": calls, "done": done})
        return rows

    @cached_property
    def _inputs(self) -> bytes:
        prices = self.data.market.to_table().replace_schema_metadata()  # which no agent sees
        data = map(tables.digest, (prices, *self.known.to_tables()))
        terms = self.config.model_dump_json(include={"seed", *Terms.model_fields})
        return derive_seed(b"", *data, terms, *self.classes.values())


def plan(config_file: Path | None = None, resume: str | None = None, **changes: Any) -> Plan:
    """Work out a sweep. `changes` replace keys of the config, or of the run that is resumed."""
    config = (Config.read(config_file) if config_file else Config()).changed(**changes)
    latest = latest_folder(config.output_root, _STEM)
    if not resume and config.reuse_latest and latest.exists():
        resume = latest.name
    if resume:
        folder = find_folder(resume, config.output_root, CONFIG_FILE)
        config = config if config_file else Config.read(folder / CONFIG_FILE).changed(**changes)
    else:
        folder = next_folder(config.output_root, _STEM)
    data, classes, known = _load(config)
    cells = [Cell(profile, period) for profile in config.profiles for period in config.periods()]
    materials = {cell: _prepare(cell, config, data.market, classes, known) for cell in cells}
    agents = _agents(config.models, config, materials[cells[0]].rules)
    endpoints = {name: each for name, each in agents.items() if isinstance(each, Endpoint)}
    if not config.run_sandbox:
        agents = {name: each for name, each in agents.items() if name not in endpoints}
        agents = agents or {"sixty_forty": Entry("builtin", "sixty_forty")}
    return Plan(config, folder, bool(resume), data, classes, known, agents, endpoints, materials)


def _load(config: Config) -> tuple[loading.LoadedMarket, dict[str, str], Known]:
    """Read the inputs. A prepared folder gives each of them that the config does not."""
    class_map, known = None, Known()
    if config.data != loading.MULTIASSET and Path(config.data).is_dir():
        data, class_map, known = prepared.load(Path(config.data))
    elif Path(config.data).name == "processed":  # PortBench's name for its own folder
        raise ValueError(
            f"there is no folder {config.data}: make it with `arena data prepare {config.data} "
            "--data PRICES`, or give prices with --data"
        )
    else:
        data = loading.load_panel(config.data, config.seed.encode(), config.reading)
    stated = loading.load_known(config.macro, config.documents, config.reading)
    symbols = data.market.symbols
    classes = loading.load_classes(config.classes or class_map, symbols, config.reading)
    return data, classes, Known(stated.macro or known.macro, stated.documents or known.documents)


def _prepare(
    cell: Cell, config: Config, market: Market, classes: Mapping[str, str], known: Known
) -> Material:
    profile, (name, start, end) = cell
    shared = config.model_dump(include={*Terms.model_fields, *Marking.model_fields})
    rules = PortfolioRules(**shared, profile=profile, start=start, end=end, classes=dict(classes))
    try:
        return prepare(market, rules, config.seed.encode(), known=known)
    except ValueError as error:
        raise ValueError(f"period {name}: {error}") from None


def _agents(
    sections: Sequence[AgentSection], config: Config, rules: PortfolioRules
) -> dict[str, Entry | Endpoint]:
    agents: dict[str, Entry | Endpoint] = {}
    for section in sections:
        if section.name in agents:
            raise ValueError(
                f"two models go by the name {section.name!r}: give each its own `label`"
            )
        if section.provider:
            agents[section.name] = config.endpoint(section)
        else:
            agents[section.name] = entry = Entry.load(
                section.entry or f"builtin:{section.baseline}"
            )
            TRACK.admit(entry, rules)
    return agents
