"""A resumable run of model calls, as an exam and a portfolio sweep make outside a league."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from arena.core.extras import require
from arena.core.models import Model
from arena.core.run_folders import CONFIG_FILE, claim_folder
from arena.ledger.files import lock, make_folder, write_file
from arena.llm.budget import Budget
from arena.llm.client import Client
from arena.llm.endpoints import Endpoint

T = TypeVar("T")


def start(folder: Path, resumed: bool, config: Model, endpoints: Iterable[Endpoint]) -> Path:
    """Save a run's config, and return its folder: unless it resumes, one that no other has."""
    for endpoint in endpoints:
        endpoint.provider.key()  # what is missing is refused before anything is written
        require(endpoint.provider.api, "models")
    folder = folder if resumed else claim_folder(folder)
    write_file(folder / CONFIG_FILE, config.model_dump_json(exclude_unset=True).encode())
    return folder


@contextmanager
def running(
    folder: Path, endpoints: Mapping[str, Endpoint], max_cost: float | None
) -> Iterator[dict[str, Client]]:
    """Keep other runs out of a folder, and yield clients that share one spending cap."""
    budget = None if max_cost is None else Budget(max_cost)
    with ExitStack() as stack:
        clients = {name: stack.enter_context(Client(e, budget)) for name, e in endpoints.items()}
        make_folder(folder)
        with lock(folder):
            yield clients


def run_all(
    tasks: Sequence[Callable[[], T]],
    concurrency: int,
    on_end: Callable[[int, T], None] | None = None,
    wait: bool = True,
) -> list[T]:
    """Return each task's result. `on_end` gets its index and result as it ends.

    After an interrupt no task starts. With `wait`, those under way end first.
    """
    pool = ThreadPoolExecutor(concurrency)
    try:
        futures = {pool.submit(task): index for index, task in enumerate(tasks)}
        for future in as_completed(futures):
            result = future.result()
            if on_end:
                on_end(futures[future], result)
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait, cancel_futures=True)
