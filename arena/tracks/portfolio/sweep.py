"""Carry out a plan. A run that fails stops no other, and one that is saved is not repeated."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import count

from arena.agents.sandbox import find_sandbox
from arena.contest.track import Conditions, Run
from arena.core import tables
from arena.entries import Entry
from arena.ledger.files import write_file
from arena.llm import runner
from arena.llm.client import Client
from arena.tracks.portfolio import pipeline
from arena.tracks.portfolio.language import LanguageModel
from arena.tracks.portfolio.plan import Job, Plan
from arena.tracks.portfolio.questions import examine, paper
from arena.tracks.portfolio.results import Results, judge
from arena.tracks.portfolio.track import TRACK

_NOT_SAVED = "no finished run is saved for this data, entry and config: resume to make it"


def sweep(
    plan: Plan, trusted: bool = False, progress: Callable[[int, int], None] = lambda *_: None
) -> Results:
    """Make every run that the folder lacks, and judge them all."""
    config, exam, runs = plan.config, paper(plan), _free_runs(plan)
    due = [job for job in plan.jobs() if job not in runs]
    if not trusted and any(job.name not in plan.endpoints for job in due):
        find_sandbox()
    wanted = {job.name for job in due} | (plan.endpoints.keys() if exam else set())
    endpoints = {name: each for name, each in plan.endpoints.items() if name in wanted}
    folder = runner.start(plan.folder, plan.resumed, config, endpoints.values())
    plan, ended = replace(plan, folder=folder, resumed=True), count(1)
    with runner.running(folder, endpoints, config.max_cost) as clients:
        tasks = [partial(_run, plan, job, clients, trusted) for job in due]
        made = runner.run_all(
            tasks, config.workers, lambda *_: progress(next(ended), len(due)), wait=False
        )
        runs |= zip(due, made, strict=True)
        return judge(plan, runs, examine(plan, exam, clients) if exam else None)


def rescore(plan: Plan) -> Results:
    """Judge the saved runs again. No model is called, and no entry's code is run."""
    exam = paper(plan)
    missing = dict.fromkeys(plan.jobs(), Run(None, log=_NOT_SAVED))
    return judge(plan, missing | _free_runs(plan), examine(plan, exam, {}) if exam else None)


def _free_runs(plan: Plan) -> dict[Job, Run]:
    """Return the runs that cost nothing: those of built-in agents, and those that are saved."""
    runs = {}
    for job in plan.jobs():
        if plan.is_built_in(job.name):
            runs[job] = _run_entry(plan, job, trusted=False)
        elif (path := plan.trajectory_of(job)).exists():
            runs[job] = Run(tables.from_parquet(path.read_bytes()))
    return runs


def _run(plan: Plan, job: Job, clients: Mapping[str, Client], trusted: bool) -> Run:
    try:
        if job.name in clients:
            model = LanguageModel(clients[job.name], plan.folder_of(job))
            run = pipeline.run(nullcontext(model), plan.materials[job.cell])
        else:
            run = _run_entry(plan, job, trusted)
    except OSError as error:
        return Run(None, log=str(error))
    if run.log:
        write_file(plan.folder_of(job) / "log.txt", run.log.encode(errors="replace"))
    if run.trajectory is not None:
        write_file(plan.trajectory_of(job), tables.to_parquet(run.trajectory))
    return run


def _run_entry(plan: Plan, job: Job, trusted: bool) -> Run:
    entry = plan.agents[job.name]
    assert isinstance(entry, Entry)
    seeded_as = f"{job.name} {job.repeat}"
    return TRACK.run(seeded_as, entry, plan.materials[job.cell], Conditions(trusted))
