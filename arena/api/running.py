"""`arena.run`: a backtest of functions or files, beside the house agents."""

import pickle
import sys
from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from arena.api.backtest import Backtest, Entrants, read_rules, short_name
from arena.api.board import Board
from arena.api.inputs import Data, RulesLike, Tables, as_supplement
from arena.api.journalled import journalled, run_logged
from arena.contest.workers import Workers
from arena.core.models import Json
from arena.entries import Entry
from arena.scoring.deflation import check_trials
from arena.sim.reading import DEFAULTS, ReadOptions

Runnable = Callable[[Any], Any] | str | PathLike[str]
Runnables = Runnable | Mapping[str, Runnable] | list[Runnable]

_LOADER = """\
import pathlib, pickle, sys
sys.path += {path!r}
decide = pickle.loads(pathlib.Path(__file__).with_name("decide.pickle").read_bytes())
"""


def run(
    entries: Runnables,
    data: Data = "stocks",
    *,
    features: Tables = None,
    news: Tables = None,
    rules: RulesLike | None = None,
    trials: int = 1,
    seed: int = 0,
    sandbox: bool = False,
    workers: Workers | None = None,
    options: ReadOptions = DEFAULTS,
    **changes: Any,
) -> Board:
    """Backtest entries beside the house agents, as `arena run` does.

    Args:
        entries: A `decide(obs)` function, a file, a folder, `builtin:NAME` or
            `llm:PROVIDER/MODEL`. Give several in a list, or in a dict by name.
        data: Prices in a file or a data frame, a bundled dataset, or `synthetic`.
        features: A file or a data frame with `available_at`, `symbol` and a column for each.
        news: One with `available_at`, `symbol` and `text`. Either may be a list of several.
        rules: A league's rules: a file, a template's name or a dict.
        trials: The variants that you tried, this one too.
        seed: Picks the execution noise, and a generated market.
        sandbox: Run files as a league would.
        **changes: Single rules, such as `costs="stressed"` or `seeds=1`.
    """
    entrants = _entrants(entries, trusted=not sandbox)
    given: Json = {"features": features, "news": news, "rules": rules, "options": options}
    backtest = plan(entrants, data, trials=trials, seed=seed, **given, **changes)
    board = run_logged(backtest, entrants, workers)
    return Board(board.to_json(), {name: run.log for name, run in board.runs.items() if run.log})


def plan(
    entrants: Entrants,
    data: Data,
    *,
    features: Tables,
    news: Tables,
    rules: RulesLike | None,
    seed: int,
    options: ReadOptions,
    trials: int = 1,
    **changes: Any,
) -> Backtest:
    """Return the backtest that `run` gives these entrants."""
    check_trials(trials)
    if entrants.address:  # a server cannot tell runs apart
        changes["seeds"] = 1
    chosen = read_rules(rules, not entrants.trusted, **changes)
    supplement = as_supplement(features, news, options)
    return journalled(Backtest.on(data, chosen, seed, int(trials), options, supplement=supplement))


def _entrants(given: Runnables, trusted: bool) -> Entrants:
    if not isinstance(given, Mapping):
        several = given if isinstance(given, list | tuple) else [given]
        given = dict(zip(_names(several), several, strict=True))
    if not trusted and any(map(callable, given.values())):
        raise ValueError("the sandbox runs an entry's source: save the function in a file")
    entries = {name: _entry(each) for name, each in given.items()}
    params = {name: each.keywords for name, each in given.items() if isinstance(each, partial)}
    return Entrants(entries, trusted=trusted, params=params)


def _names(entries: list[Runnable]) -> list[str]:
    names = list(map(_name, entries))
    return [f"{name}-{at}" if names.count(name) > 1 else name for at, name in enumerate(names, 1)]


def _name(runnable: Runnable) -> str:
    if callable(runnable):
        return getattr(runnable, "__name__", "entry").strip("<>")
    entry = Entry.load(runnable)  # first, since it refuses what is no path
    return short_name(fspath(runnable), entry)


def _entry(runnable: Runnable) -> Entry:
    """A function runs as a file would: elsewhere, and with its own memory for each seed."""
    if not callable(runnable):
        return Entry.load(runnable)
    import cloudpickle

    written = runnable.func if isinstance(runnable, partial) else runnable
    module = sys.modules.get(getattr(written, "__module__", ""), sys.modules["__main__"])
    cloudpickle.register_pickle_by_value(module)
    try:
        pickled = cloudpickle.dumps(runnable)
    except (pickle.PicklingError, TypeError) as error:
        raise ValueError(
            f"the function runs in a process of its own, and uses something that cannot be sent "
            f"there ({error}): make that inside the function"
        ) from None
    finally:
        cloudpickle.unregister_pickle_by_value(module)
    loader = _LOADER.format(path=[str(Path(folder).absolute()) for folder in sys.path])
    return Entry("code", "function.py", {"function.py": loader.encode(), "decide.pickle": pickled})
