"""Carry out a plan. A run that fails stops no other, and one that is saved is not repeated."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, nullcontext

from arena.contest.track import Conditions, Run
from arena.core import tables
from arena.entries import Entry
from arena.ledger.files import lock, write_file
from arena.llm.budget import Budget
from arena.llm.client import Client
from arena.tracks.portfolio import TRACK, pipeline
from arena.tracks.portfolio.language import LanguageModel
from arena.tracks.portfolio.plan import CONFIG_FILE, Job, Plan
from arena.tracks.portfolio.questions import examine, paper
from arena.tracks.portfolio.results import Results, judge

_NOT_SAVED = "no finished run is saved for this data, entry and config: resume to make it"


def sweep(
    plan: Plan, trusted: bool = False, progress: Callable[[int, int], None] = lambda *_: None
) -> Results:
    """Make every run that the folder lacks, and judge them all."""
    config, exam, runs = plan.config, paper(plan), _free_runs(plan)
    due = [job for job in plan.jobs() if job not in runs]
    budget = None if config.max_cost is None else Budget(config.max_cost)
    if not trusted and any(job.name not in plan.endpoints for job in due):
        _require_sandbox()
    with ExitStack() as stack:
        # A missing key is refused here, before anything is written.
        wanted = {job.name for job in due} | (plan.agents.keys() if exam else set())
        clients = {
            name: stack.enter_context(Client(endpoint, budget))
            for name, endpoint in plan.endpoints.items()
            if name in wanted
        }
        plan = plan.started()
        stack.enter_context(lock(plan.folder))
        write_file(plan.folder / CONFIG_FILE, config.model_dump_json(exclude_unset=True).encode())
        pool = ThreadPoolExecutor(config.workers)
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        started = {pool.submit(_run, plan, job, clients, trusted): job for job in due}
        for ended, future in enumerate(as_completed(started), 1):
            runs[started[future]] = future.result()
            progress(ended, len(due))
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


def _require_sandbox() -> None:
    from arena.agents.sandbox import find_sandbox

    try:
        find_sandbox()
    except ValueError:
        raise ValueError(
            "a Python entry runs in a sandbox: install bubblewrap, Podman or Docker, "
            "or pass --trust for code of your own"
        ) from None
