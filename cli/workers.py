"""The options of every command that runs entries."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from arena.cli.options import count_option, together, value_option
from arena.cli.output import progress

if TYPE_CHECKING:
    from arena.contest.workers import Workers

worker_options = together(
    count_option("--jobs", "Entries to run at once.  [default: all cores]", 1),
    value_option("--scheduler", "ADDRESS", "Run on this Dask cluster."),
)


@contextmanager
def working(label: str, jobs: int | None, scheduler: str | None) -> Iterator["Workers"]:
    """Yield workers whose progress is drawn."""
    from arena.contest.workers import Workers

    with progress(label) as report:
        yield Workers(jobs, scheduler, report)
