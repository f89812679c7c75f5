"""How little a window may disclose. The host cuts its tables so, and a verifier its own copies."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

import pyarrow as pa

from arena.contest.track import Run
from arena.core.tables import to_parquet
from arena.entries import Kind
from arena.entries.failures import EntryFailedError
from arena.league.protocol import forward, judging
from arena.league.protocol.order import publishes_data
from arena.league.protocol.window import Window
from arena.ledger.layout import MAX_FILE_BYTES


def used_data(window: Window, data: pa.Table) -> pa.Table:
    """Return the part of `data` that the window shows or scores."""
    return window.track.used(judging.setting(window, data, None))


def used_tables(
    window: Window, data: pa.Table, named: Mapping[str, pa.Table]
) -> Mapping[str, pa.Table]:
    """Return as much of the features and news as the window shows beside `data`."""
    if not named:
        return {}
    return window.track.used_tables(replace(judging.setting(window, data, None), tables=named))


def used_forward(
    window: Window, data: pa.Table, now: datetime, *, interim: bool, gaps: bool
) -> pa.Table:
    """Return a forward window's bars, with no more history than it shows."""
    planned = forward.cut(data, window, now, interim=interim, gaps=gaps)
    used = used_data(window, planned)
    # A verifier cuts again, and must find every planned bar and the same first one to score.
    with suppress(ValueError):
        again = forward.cut(used, window, now, interim=interim, gaps=gaps)
        starts = {forward.last_unscored(table, window) for table in (planned, used)}
        if again.num_rows == used.num_rows and len(starts) == 1:
            return used
    return planned


def public_run(window: Window, name: str, run: Run, material: Any) -> Run:
    """Return a run as it is recorded: where the data is private, with no remark to repeat it."""
    committed = window.entries.get(name)
    run = remarks_withheld(window, committed.event.kind, run, material) if committed else run
    large = run.trajectory is not None and run.trajectory.nbytes > MAX_FILE_BYTES // 2
    if large and len(to_parquet(run.trajectory)) > MAX_FILE_BYTES:  # it would hold up the round
        detail = f"its decisions pack to over {MAX_FILE_BYTES >> 20} MiB, which no league can hold"
        return Run.failed(EntryFailedError("too_much_output", detail), run.log)
    return run


def remarks_withheld(window: Window, kind: Kind, run: Run, material: Any) -> Run:
    source = (window.history or window.rounds[0].data).event.source
    if publishes_data(window, source) or run.trajectory is None:
        return run
    return replace(run, trajectory=window.track.without_remarks(run.trajectory, kind, material))
