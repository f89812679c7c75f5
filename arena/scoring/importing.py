"""Other boards' tables of returns or account values, turned into submissions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from arena.core.models import Json
from arena.scoring.deflation import check_trials
from arena.sim import calendar
from arena.sim.reading import DEFAULTS, ReadOptions, Table, meaning, read_returns, read_table
from arena.sim.reading import series as rows_of
from arena.sim.reading.series import Times
from arena.stats.arrays import Floats

NOTE = (
    "Imported from returns alone: with no trace the process gate sees no broken rule, and trials "
    "that were not declared leave the deflation too lenient."
)
_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".gz"}
_STOCKBENCH_NAV = "daily_nav"
_SUMMARY = "sharpe|sharpe ratio|sortino|sortino ratio|final return|total return|max drawdown"


@dataclass(frozen=True)
class _Run:
    returns: Floats
    times: Times | None
    reordered: bool

    def to_json(self) -> Json:
        dates = {} if self.times is None else {"dates": calendar.iso(self.times)}
        order = {"reordered": True} if self.reordered else {}
        return {"returns": self.returns.tolist(), **dates, **order}


@dataclass
class Imported:
    """Each entry's runs, with the files that they came from and what reading them did."""

    entries: dict[str, list[_Run]] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def to_json(self, trials: int = 0) -> list[Json]:
        """Return submissions that declare `trials` each, where 0 is undeclared."""
        check_trials(trials or 1)
        return [_submission(name, runs, trials) for name, runs in self.entries.items()]


def import_tables(path: Path, options: ReadOptions = DEFAULTS, wide: bool = False) -> Imported:
    """Read one file, or each in a folder.

    A file with a column `agent` is long. Any other is one entry with a run in each column or, if
    `wide`, has an entry in each column.
    """
    files = (
        [file for file in sorted(path.iterdir()) if _is_table(file)] if path.is_dir() else [path]
    )
    if not files:
        raise ValueError(f"{path} has no tables: give a folder with a NAME.csv for each entry")
    imported = Imported(files=files)
    for file in files:
        for name, runs in _entries(file, options, wide, imported.notes).items():
            if name in imported.entries:
                raise ValueError(f"{file.name} has the entry {name!r}, as has another: keep one")
            imported.entries[name] = runs
    return imported


def import_stockbench(path: Path) -> Imported:
    """Read each run's daily NAV. An entry is a folder in `path`, with one run or several below."""
    files = (
        sorted(filter(_is_table, path.rglob(f"{_STOCKBENCH_NAV}.*"))) if path.is_dir() else [path]
    )
    if not files:
        raise ValueError(
            f"{path} has no {_STOCKBENCH_NAV}.parquet, which StockBench writes for each run. "
            "Its leaderboard and metrics.json are summaries, with no returns to test"
        )
    imported = Imported(files=files)
    for file in files:
        below = file.relative_to(path).parts[:-1]
        name = below[0] if below else file.resolve().parent.name
        runs = _entries(file, ReadOptions(kind="prices"), False, [])
        imported.entries.setdefault(name, []).extend(run for each in runs.values() for run in each)
    return imported


def _is_table(path: Path) -> bool:
    hidden = path.name.startswith((".", "~$"))  # the second is Excel's lock
    return path.is_file() and path.suffix.lower() in _SUFFIXES and not hidden


def _entries(
    file: Path, options: ReadOptions, wide: bool, notes: list[str]
) -> dict[str, list[_Run]]:
    table = read_table(file, options)
    if (statistic := table.find(*_SUMMARY.split("|"))) and not rows_of.timeline(table):
        raise ValueError(_summary_refusal(table, f"has a column {statistic!r} and no dates"))
    agent = table.find("agent_id", "agent")
    if agent and (column := table.find("return", "returns", "ret")):
        entries, read_notes = _long(table, agent, column), tuple(table.notes)
    else:
        read = read_returns(file, options)
        runs = {
            name: _Run(values, read.times.get(name), read.reordered)
            for name, values in read.columns.items()
        }
        if agent and not runs.keys() <= set(table.text(agent)):
            raise ValueError(f"{table.name} names agents, so it needs a column 'return': add one")
        apart = {name: [run] for name, run in runs.items()}
        entries = apart if agent or wide else {table.stem: list(runs.values())}
        read_notes = read.notes
    if all(len(run.returns) < 2 for each in entries.values() for run in each):
        raise ValueError(_summary_refusal(table, "has no series of more than one return"))
    for name, each in entries.items():
        if any(len(run.returns) < 2 for run in each):
            raise ValueError(
                f"{table.name}: {name!r} has a run of under 2 returns: "
                "look for a mistyped agent or run, or remove it"
            )
    notes.extend(f"{table.name}: {note}" for note in read_notes)
    return entries


def _summary_refusal(table: Table, sign: str) -> str:
    return (
        f"{table.name} {sign}, so it is a summary, which cannot be tested: "
        "give each bar's return or account value"
    )


def _long(table: Table, agent: str, column: str) -> dict[str, list[_Run]]:
    line = rows_of.timeline(table)
    # Runs share dates, so dates cannot say whether two spellings of a name are one.
    names, who = rows_of.labels(table, table.names.index(agent), None)
    group = who
    if run := table.find("run", "run_id"):
        labels, which = rows_of.labels(table, table.names.index(run), None)
        first_rows = np.unique(which, return_index=True)[1]  # so that run 10 follows run 9
        group = who * len(labels) + first_rows.argsort().argsort()[which]
    times, order = None, np.argsort(group, kind="stable")
    if line:
        times = rows_of.bar_times(table, line, group)
        order = rows_of.in_order(table, line, times, group, [table.numbers(column)])
    returns = _fractions(table, column, times)
    if missing := int(np.isnan(returns[order]).sum()):
        table.notes.append(f"Skipped the rows with no return: {missing:,}.")
    order = order[~np.isnan(returns[order])]
    entries = defaultdict(list)
    for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1) if len(order) else ():
        run_times = None if times is None else times[rows]
        entries[names[who[rows[0]]]].append(
            _Run(returns[rows], run_times, bool((np.diff(rows) < 0).any()))
        )
    return entries


def _fractions(table: Table, column: str, times: Times | None) -> Floats:
    values, signed = table.amounts(column)
    bare = values[~signed & ~np.isnan(values)]
    percent = table.options.unit == "percent"
    if table.options.unit is None and bare.any():
        year = None if times is None else calendar.periods_per_year(times).value
        headed = [column] if meaning.names_percent(column) else []
        try:
            if signed.any():
                raise ValueError("have a % sign on some rows only: add the rest, or pass --unit")
            percent = bool(meaning.in_percent({column: bare}, headed, year))
        except ValueError as error:
            raise ValueError(f"{table.name}: the returns {error}") from None
    if percent:
        table.notes.append("Read the returns as percent.")
    return np.where(signed | (not percent), values, values / 100)


def _submission(name: str, runs: Sequence[_Run], trials: int) -> Json:
    windows = _windows(runs)
    entry: Json = {"agent_id": name, "in_sample_trials": trials, "_import_note": NOTE}
    if (seeds := {len(window) for window in windows}) != {1} and len(seeds) == 1:
        entry["seeds_per_window"] = seeds.pop()
    if (times := max(runs, key=lambda run: len(run.returns)).times) is not None:
        entry["periods_per_year"] = calendar.returns_per_year(times).value
    return entry | {"runs": [run.to_json() for window in windows for run in window]}


def _windows(runs: Sequence[_Run]) -> list[list[_Run]]:
    """Group the runs on the same dates, which replay one window and so are its seeds."""
    by_dates: dict[bytes | int, list[_Run]] = defaultdict(list)
    for number, run in enumerate(runs):
        by_dates[number if run.times is None else run.times.tobytes()].append(run)
    return list(by_dates.values())
