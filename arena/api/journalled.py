"""A backtest in a project with a journal: it stops before the hold-out, and is logged."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from blake3 import blake3

from arena.api.backtest import Backtest, Entrants
from arena.checking.results import Hurdle, Measured
from arena.contest.boards import Board
from arena.contest.workers import Workers
from arena.core.models import Json
from arena.journal import folders
from arena.journal.events import Record, Run
from arena.journal.records import record_of
from arena.journal.runs import Runs
from arena.journal.store import store_at
from arena.journal.writing import plain_params
from arena.scoring import pooling
from arena.scoring.records import Performance
from arena.scoring.series import Series
from arena.tracks.bars.rules import BarsRules

_HURDLE = Hurdle("beta times the market, and interest on cash", has_interest=True)


def journalled(backtest: Backtest) -> Backtest:
    """Give a backtest the hold-out and the trials of the working folder's journal, if any."""
    if not (folder := folders.find()):
        return backtest
    store = store_at(folder)
    if held := store.held_from():
        backtest = _ending_before(held, backtest)
    return replace(backtest, trials=max(backtest.trials, Runs(store).trials()))


def run_logged(backtest: Backtest, entrants: Entrants, workers: Workers | None) -> Board:
    """Run a backtest, and log each entrant's run in that journal."""
    if not (entrants.names and (folder := folders.find())):
        return backtest.run(entrants, workers)
    own_params = {name: plain_params(own) for name, own in entrants.params.items()}
    board = backtest.run(entrants, workers)
    assert board.field
    runs, blobs = [], dict[str, bytes]()
    for who, parts in pooling.record_parts(board.field):
        if who.role == "entrant":
            scored = pooling.record_of(who, parts, board.field)
            run = Run(
                name=who.name,
                source="run",
                params=own_params.get(who.name, {}) | _params(backtest),
                code=_code(who.name, entrants),
                record=scored.performance and _record(scored.performance, parts, blobs),
                faults=tuple(sorted(scored.faults)),
                generated=backtest.dataset.origin == "generated",
            )
            runs.append(run)
    store_at(folder).append(runs, blobs)
    note = "It is logged: `arena journal show` judges the best of all the project's runs."
    return replace(board, caveats=(*board.caveats, note))


def _ending_before(held: date, backtest: Backtest) -> Backtest:
    """Move the rule `end` and not the data, so that a capture still replays on the whole file."""
    dataset, rules = backtest.dataset, backtest.rules
    days = dataset.table["time"].to_numpy().astype("M8[D]")
    first, last = days.min().item(), days.max().item()
    if dataset.origin == "generated" or min(last, rules.end or last) < held:
        return backtest
    note = f"The journal holds out the dates from {held} on"
    if max(first, rules.start or first) >= held:
        raise ValueError(
            f"{note}, and this backtest has no others: start earlier, or end the search with "
            "`arena journal open`"
        )
    return replace(
        backtest,
        dataset=replace(dataset, notes=(*dataset.notes, f"{note}.")),
        rules=rules.model_copy(update={"end": held - timedelta(1)}),
    )


def _params(backtest: Backtest) -> Json:
    usual, own = (rules.model_dump(mode="json") for rules in (BarsRules(), backtest.rules))
    changed = {key: value for key, value in own.items() if value != usual[key]}
    dataset = backtest.dataset
    others = {"data": dataset.name, "seed": backtest.seed, "tables": [*dataset.tables]}
    return {key: value for key, value in others.items() if value} | changed


def _code(name: str, entrants: Entrants) -> str:
    if name in entrants.entries:
        return entrants.entries[name].digest()
    # Only its hash is kept, since a command or an address may hold a token.
    return blake3(str(entrants.command if name == "cmd" else entrants.address).encode()).hexdigest()


def _record(own: Performance, parts: Sequence[pooling.Part], blobs: dict[str, bytes]) -> Record:
    times = parts[0].window.times.astype("M8[us]")
    returns, edge = (Series("", values, times) for values in (own.returns, own.edge))
    return record_of(Measured(returns, edge, own.market_beta), own.periods_per_year, _HURDLE, blobs)
