"""What happened in a window, step by step."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from arena.league.protocol import events as ev
from arena.league.protocol.window import Logged, Round, Window


@dataclass(frozen=True)
class Step:
    """One event, or all the events of one kind."""

    text: str
    first: Logged[Any]
    last: Logged[Any]
    count: int


def timeline(window: Window) -> list[Step]:
    # A commitment that was carried in from an earlier window is no event of this one.
    commitments = [each for each in window.commitments if each.event.window == window.name]
    by_entry = () if window.season else window.decisions.values()  # a season's go with its bars
    decisions = [each for by_bar in by_entry for each in by_bar.values()]
    kinds: list[tuple[str, Iterable[Logged[Any] | None]]] = [
        ("Opened, with its rules fixed", [window.opened]),
        ("Entries committed", commitments),
        ("Closed to entries", [window.closed]),
        ("Entries revealed", window.revealed.values()),
        ("History revealed", [window.history]),
        ("Amended", (each.logged for each in window.amendments)),
        ("Live decisions posted", (each.posted for each in decisions)),
        ("Live decisions opened", (each.opened for each in decisions)),
        ("Interim boards published", (r.board for r in window.rounds if r.data.event.interim)),
        *(kind for round_ in window.rounds for kind in _final_steps(round_)),
        ("Retired: data and results released", [window.retired]),
        ("Cancelled", [window.cancelled]),
    ]
    steps = [step for text, events in kinds if (step := _step(text, events))]
    return sorted(steps, key=lambda step: step.first.seq)


def _final_steps(round_: Round) -> Iterator[tuple[str, Iterable[Logged[Any] | None]]]:
    if (event := round_.data.event).interim:
        return
    if isinstance(event, ev.DataCorrected):
        yield f"Data corrected: {event.reason}", [round_.data]
    else:
        yield "Data revealed" if event.data.blob else "Data logged by hash", [round_.data]
    yield "Runs recorded", round_.trajectories.values()
    yield "Scores recorded", round_.scores.values()
    yield "Board published", [round_.board]


def _step(text: str, events: Iterable[Logged[Any] | None]) -> Step | None:
    logged = sorted(filter(None, events), key=lambda each: each.seq)
    return Step(text, logged[0], logged[-1], len(logged)) if logged else None
