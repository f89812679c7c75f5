"""Each table that a host may have cut from the data of which a verifier has a whole copy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np
import pyarrow as pa

from arena.league.protocol import disclosure, forward
from arena.league.protocol import events as ev
from arena.league.protocol.deliveries import as_signed, tick_of
from arena.league.protocol.play import history_tables, shown_until
from arena.league.protocol.window import Round, Window
from arena.sim.market import Market
from arena.sim.panel.arrivals import Arrivals


def of_window(
    window: Window, round_: Round, copy: pa.Table, earlier: pa.Table | None
) -> Iterator[pa.Table]:
    """Yield what a round may have signed. `earlier` has the bars of the round before."""
    for span in _spans(window, round_, copy, earlier):
        yield span
        with suppress(ValueError):
            yield disclosure.used_data(window, span)
    if copy.schema.metadata:  # that dividends are unknown, unless the host gave --adjusted
        yield from of_window(window, round_, copy.replace_schema_metadata(), earlier)


def _spans(
    window: Window, round_: Round, copy: pa.Table, earlier: pa.Table | None
) -> Iterator[pa.Table]:
    yield copy
    if earlier is not None and (same_bars := forward.restricted(copy, earlier)) is not None:
        yield same_bars
    if window.close and window.is_forward:
        revealed, now = round_.data.event, round_.data.time
        options = {"interim": revealed.interim, "gaps": bool(revealed.gaps)}
        with suppress(ValueError):
            planned = forward.cut(forward.until(copy, now), window, now, **options)
            yield planned
            if window.rules.forward.source.startswith("fetch:"):  # a download may go further back
                yield forward.since(planned, forward.fetched_from(window))


def of_season(window: Window, events: Sequence[ev.DataEvent], copy: Market) -> Iterator[pa.Table]:
    """Yield the bars that the last of a season's `events` may have signed."""
    event = events[-1]
    if isinstance(event, ev.DataCorrected):
        chosen = copy.times <= tick_of(_bars(events)[-1])
    elif isinstance(event, ev.DataRevealed):
        chosen = np.isin(copy.times, [tick_of(event.bar)] if event.bar else [])
    else:
        chosen = copy.times < tick_of(window.scheduled[0].time)
    part = copy.on(copy.times[chosen], copy.symbols)
    for unknown in (False, True):
        yield as_signed(replace(part, dividends_unknown=unknown))


def of_arrivals(
    window: Window,
    events: Sequence[ev.DataEvent],
    name: str,
    copy: Mapping[str, pa.Table],
    find_history: Callable[[], pa.Table | None],
) -> Iterator[pa.Table]:
    """Yield the features or news that it may have signed, since a feature can join or drop out."""
    assert window.terms.eve
    if bars := _bars(events):
        sessions = [window.terms.eve, *(window.sessions[bar] for bar in bars)]
        after, close = map(shown_until, sessions[-2:])
        table = Arrivals({}, np.array([after])).due(copy, close, late=False)[name]
    elif (history := find_history()) is not None:
        table = history_tables(window, Market.from_table(history).times, copy)[name]
    else:
        return
    yield table
    stated = [cells.null_count < len(cells) for cells in table.columns]
    yield table.select([at for at, has in enumerate(stated) if has or at < 2])


def _bars(events: Sequence[ev.DataEvent]) -> list[datetime]:
    return [event.bar for event in events if isinstance(event, ev.DataRevealed) and event.bar]
