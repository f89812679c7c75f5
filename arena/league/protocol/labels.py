"""Whether data is what a host calls it: unseen, and tradable. Host and verifier both ask."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from arena.contest.track import Track
from arena.league.protocol import events as ev
from arena.league.protocol.state import State
from arena.league.protocol.window import Window

Fetch = Callable[[Window, ev.Artifact], pa.Table | None]


def seen_in(
    state: State,
    track: Track[Any, Any],
    rules: Any,
    data: pa.Table,
    fetch: Fetch,
    own: str,
    before: int,
) -> str | None:
    """Say where the data of window `own` was to be seen before event `before`, if anywhere."""
    for dataset in track.shipped():
        if track.overlaps(data, dataset.table, rules):
            return f"the dataset {dataset.name}, which ships with arena"
    for window in state.windows.values():
        for artifact in _shown(window, before) if window.name != own else ():
            known = fetch(window, artifact)
            if window.season and known is not None:
                known = _season_so_far(window, fetch, before)
            # Another track's data may be of another kind altogether.
            alike = known is not None and known.column_names[:2] == data.column_names[:2]
            if alike and track.overlaps(data, known, rules):
                return f"window {window.name}"
    return None


def is_tradable(track: Track[Any, Any], rules: Any, data: pa.Table) -> bool:
    """Say whether data is clear of every shipped dataset that nobody could have traded."""
    untradable = (dataset.table for dataset in track.shipped() if not dataset.tradable)
    return not any(track.overlaps(data, known, rules) for known in untradable)


def _season_so_far(window: Window, fetch: Fetch, before: int) -> pa.Table:
    events = [each.data for each in window.rounds if each.data.event.bar and each.data.seq < before]
    shown = [fetch(window, each.event.data) for each in [window.history, *events] if each]
    closes = [table.select(["time", "symbol", "close"]) for table in shown if table is not None]
    return pa.concat_tables(closes).drop_null()


def _shown(window: Window, before: int) -> Iterator[ev.Artifact]:
    if window.terms.training and window.opened.seq < before:
        yield window.terms.training
    retired = window.retired is not None and window.retired.seq < before
    if retired or window.rules.reveal != "retire":
        # The last round's data covers that of the interim ones. A season's is read as one.
        yield from [r.data.event.data for r in window.rounds if r.data.seq < before][-1:]
