"""From a config and options to a run that is ready to start."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from arena.core.models import Json, unknown
from arena.core.run_folders import CONFIG_FILE
from arena.llm import runner
from arena.llm.replies import Reply
from arena.sim.reading import DEFAULTS, ReadOptions
from arena.tracks.exam.case_files import read_cases
from arena.tracks.exam.cases import GENERAL, Case
from arena.tracks.exam.config import Config, RunSection
from arena.tracks.exam.exams import Exam, Slot, find_run, new_folder, run_exam, saved_replies
from arena.tracks.exam.questions.source import DIMENSIONS, Source
from arena.tracks.exam.report import write_reports

_QUESTION_KEYS = {"cases", "data", "seed", "segments", "dimensions"}


@dataclass(frozen=True)
class Plan:
    config: Config
    exam: Exam
    folder: Path
    resumed: bool = False

    def pending(self) -> list[Slot]:
        """Return the calls that `run` would make."""
        saved = saved_replies(self.exam, self.folder)
        return [slot for slot, reply in saved if reply is None or reply.status == "error"]

    def start(self) -> Self:
        """Save the plan, in a folder that no other run has taken, so that it can resume."""
        folder = runner.start(self.folder, self.resumed, self.config, self.exam.models.values())
        return replace(self, folder=folder, resumed=True)

    def run(self, on_end: Callable[[Slot, Reply], None] = lambda slot, reply: None) -> Json:
        """Make the calls, write the reports, and return the summary."""
        folder, settings = self.start().folder, self.config.run
        replies = run_exam(self.exam, folder, settings.concurrency, settings.max_cost, on_end)
        return write_reports(self.exam, folder, replies)


def plan(
    config_file: Path | None = None,
    models: str | None = None,
    resume: str | None = None,
    options: ReadOptions = DEFAULTS,
    **run: Any,
) -> Plan:
    """Work out a run, and write nothing. `run` overrides the keys of the config's `run` section.

    A resumed run keeps whatever is not stated anew.
    """
    config = (Config.read(config_file) if config_file else Config()).with_run(**run)
    asked = config.run.model_dump(exclude_unset=True)
    folder = find_run(resume, config.run.output_dir) if resume else None
    if folder:
        earlier = Config.parse(json.loads((folder / CONFIG_FILE).read_bytes()), str(folder))
        config = config.model_copy(update={"run": earlier.run}) if config_file else earlier
        config = config.with_run(**asked)
    if models:
        config = config.with_models(models)
    if config.run.seed is None:
        config = config.with_run(seed=fresh_seed())
    endpoints = config.endpoints()
    if folder and not _QUESTION_KEYS & asked.keys():
        frozen = Exam.read(folder)
        cases, origin = frozen.cases, frozen.origin
    else:
        cases, origin = questions(config.run, options)
    values = {"cases": cases, "models": endpoints, "rounds": config.run.rounds, "origin": origin}
    exam = Exam.parse(values, "the exam")
    if folder:
        exam.check_continues(folder)
        return Plan(config, exam, folder, resumed=True)
    return Plan(config, exam, new_folder(config.run.output_dir, exam))


def fresh_seed() -> str:
    return secrets.token_hex(8)


def questions(run: RunSection, options: ReadOptions = DEFAULTS) -> tuple[list[Case], str]:
    """Return the cases that the settings call for, and where they came from in words."""
    if run.cases is None:
        from arena.datasets.loading import MULTIASSET, load_panel
        from arena.tracks.exam.generators import generate

        generated = run.dimensions == ["portfolio"] and "data" not in run.model_fields_set
        seed = run.seed or fresh_seed()
        data = load_panel(MULTIASSET if generated else run.data, seed.encode(), options)
        source = Source(data.market.only_priced(), seed.encode(), run.segments)
        return generate(source, run.dimensions or list(DIMENSIONS)), f"{data.name}, seed {seed}"
    if "data" in run.model_fields_set:
        raise ValueError("`cases` brings its own questions, and `data` generates them: give one")
    cases = read_cases(run.cases)
    wanted = [c for c in cases if not run.dimensions or c.dimension in (*run.dimensions, GENERAL)]
    if run.dimensions and not wanted:
        present = sorted({case.dimension for case in cases})
        raise ValueError(f"{run.cases}: {unknown('dimension', run.dimensions[0], present)}")
    return wanted, run.cases.name
