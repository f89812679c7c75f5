"""One window of any track with no league: run, replay and score, and keep nothing."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from blake3 import blake3

from arena.contest.boards import Board, present
from arena.contest.track import Conditions, Run, Setting, Track, house_names
from arena.contest.workers import Workers
from arena.core.dataset import Dataset
from arena.core.home import private_folder
from arena.entries import Entry
from arena.scoring.field import Competitor, Field

_WINDOW = "contest"


def run_contest(
    track: Track[Any, Any],
    rules: Any,
    dataset: Dataset,
    entries: Mapping[str, Entry],
    *,
    seed: bytes,
    trusted: bool = False,
    trials: int = 1,
    workers: Workers | None = None,
    runs: Mapping[str, Callable[[Any], Run]] | None = None,
) -> Board:
    """Return the board of `entries` beside the house agents. It is always a backtest.

    `runs` are further entrants that no `Entry` describes, such as a server: each is called with
    the material. `trials` is how many variants each entrant tried.
    """
    workers, runs = workers or Workers(), runs or {}
    for entry in entries.values():
        track.admit(entry, rules)
    setting = Setting(dataset.table, rules, seed, tables=dataset.tables)
    material = track.prepare(setting)
    notes = (dataset.cut_to(track.used(setting)) if dataset.splits else dataset).notes
    agents = track.house(rules)
    house = {name: agents[own] for name, own in house_names(agents, {*entries, *runs}).items()}
    everyone = {**entries, **{name: agent.entry for name, agent in house.items()}}
    paid = {name: _calls_of(e, dataset, seed) for name, e in entries.items() if e.kind == "llm"}
    tasks = {name: (entry, Conditions(trusted, paid.get(name))) for name, entry in everyone.items()}
    done = dict(workers.run(track, material, tasks))
    for folder in paid.values():
        shutil.rmtree(folder, ignore_errors=True)
    done |= {name: run(material) for name, run in runs.items()}
    trajectories = {
        name: run.trajectory for name, run in done.items() if run.trajectory is not None
    }
    outcomes = workers.replay(track, material, iter(trajectories.items()))
    competitors = [
        Competitor(
            name,
            house[name].role if name in house else "entrant",
            (_WINDOW,),
            {_WINDOW: outcomes[name]} if name in outcomes else {},
            (run.failure,) if run.failure else (),
            1 if name in house else trials,
        )
        for name, run in sorted(done.items())
    ]
    field = Field(competitors, "backtest", len(entries) + len(runs), tradable=dataset.tradable)
    scores = track.score(field, rules)
    rows = present(track, rules, field, scores)
    return Board(
        track,
        rules,
        field,
        "backtest",
        rows,
        scores.summary,
        title=f"Backtest on {dataset.name}",
        data=dataset.name,
        caveats=(*notes, *track.caveats(field)),
        runs=done,
    )


def _calls_of(model: Entry, dataset: Dataset, seed: bytes) -> Path:
    """Return where a model's calls wait until all runs have ended, so none is paid for twice."""
    contest = repr((model.digest(), dataset.name, seed))
    return private_folder("calls") / blake3(contest.encode()).hexdigest(16)
