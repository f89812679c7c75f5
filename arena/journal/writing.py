"""All that adds to a journal: starting it, logging runs, and holding dates out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal

import numpy as np
import orjson

from arena.checking.results import Hurdle, Measured
from arena.core.models import Json
from arena.journal.events import HeldOut, JournalEvent, Opened, Run, TrialsDeclared
from arena.journal.folders import FOLDER, find
from arena.journal.records import record_of
from arena.journal.runs import Runs
from arena.journal.store import Store, store_at
from arena.ledger import files
from arena.scoring.deflation import check_trials
from arena.scoring.series import Series
from arena.sim.wording import counted

_FOR_GIT = {".gitattributes": b"* binary\n", ".gitignore": b".*.tmp\n.lock\n"}


def start(project: Path, hold_out: date | None, trials: int) -> None:
    events: list[JournalEvent] = [HeldOut(start=hold_out)] if hold_out else []
    if trials:
        check_trials(trials)
        events.append(TrialsDeclared(trials=int(trials)))
    project = project.resolve()
    if found := find(project):
        raise ValueError(
            f"{found.parent} already has a journal, and a new one would forget its trials: "
            "use that one, or start the new project outside it"
        )
    for name, content in _FOR_GIT.items():
        files.write_file(project / FOLDER / name, content)
    store_at(project / FOLDER).append(events, {})


def hold_out(store: Store, start: date) -> None:
    with store.locked():
        if held := store.held_from():
            raise ValueError(f"dates from {held} on are held out already, and that cannot be moved")
        used = [opened.start for opened, _ in store.all(Opened)]
        for run, _ in store.all(Run):
            if run.record and run.record.last and not run.generated:
                used.append(run.record.last)
        if used and start <= max(used):
            raise ValueError(
                f"dates up to {max(used)} have been used, so they cannot be held out: "
                f"name {max(used) + timedelta(1)} or later"
            )
        store.append([HeldOut(start=start)], {})


def open_hold_out(store: Store) -> date:
    with store.locked():
        if not (held := store.held_from()):
            raise ValueError(
                "a hold-out opens once, and this one is open already"
                if store.all(Opened)
                else "no dates are held out: name them with `arena journal hold-out DATE`"
            )
        store.append([Opened(start=held)], {})
    return held


@dataclass
class Logger:
    """Logs series that were made elsewhere, as the `Keeper` of a check or with no verdict."""

    store: Store
    source: Literal["check", "log"]
    params: Json
    code: str | None
    _cut: dict[str, int] = field(default_factory=dict)

    def visible(self, several: Sequence[Series]) -> tuple[list[Series], tuple[str, ...]]:
        if not (held := self.store.held_from()):
            return list(several), ()
        kept = [_before(each, held) for each in several]
        pairs = zip(several, kept, strict=True)
        self._cut = {whole.name: len(whole.values) - len(part.values) for whole, part in pairs}
        if not (most := max(self._cut.values())):
            return kept, ()
        return kept, (f"The journal holds out the {counted(most, 'bar')} from {held} on.",)

    def log(self, several: Sequence[Measured], year: float | None, hurdle: Hurdle) -> None:
        blobs: dict[str, bytes] = {}
        runs = [
            Run(
                name=each.edge.name,
                source=self.source,
                params=self.params,
                code=self.code,
                record=record_of(each, year, hurdle, blobs),
                cut_bars=self._cut.get(each.edge.name, 0),
            )
            for each in several
        ]
        self.store.append(runs, blobs)

    def keep(self, several: Sequence[Measured], year: float | None, hurdle: Hurdle) -> int:
        self.log(several, year, hurdle)
        return Runs(self.store).trials()


def _before(series: Series, held: date) -> Series:
    if series.times is None:
        raise ValueError(
            f"{series.name!r} has no dates, so the journal cannot leave out those from {held} on: "
            "give its returns with their dates"
        )
    bars = np.flatnonzero(series.times < np.datetime64(held))
    if len(bars) < min(2, len(series.values)):
        raise ValueError(
            f"{series.name!r} lies in the dates that the journal holds out, from {held} on: "
            "give earlier ones, or end the search with `arena journal open`"
        )
    return series.take(bars)


def plain_params(params: Mapping[str, Any]) -> Json:
    """Return parameters as JSON values. NaN and infinity become null."""
    if not isinstance(params, Mapping):
        raise ValueError("give the parameters as a dict, such as {'fast': 10, 'slow': 50}")
    try:
        text = orjson.dumps(dict(params), _plain, orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise ValueError(f"the parameters cannot be logged ({error}): give plain values") from None
    return dict(orjson.loads(text))


def _plain(value: Any) -> Any:
    """An unknown object gives only its name: its repr may hold a password."""
    for method in ("isoformat", "tolist"):
        if hasattr(value, method) and not isinstance(value, type):
            return getattr(value, method)()
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, tuple | range | set | frozenset):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "__float__") and not isinstance(value, type):
        return float(value)
    return getattr(value, "__name__", type(value).__name__)
