"""A league or a journal as SQL views, in a DuckDB that holds only copies and can reach no file."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from threading import Timer
from typing import Any

import duckdb
import pyarrow as pa

from arena.core.tables import from_rows
from arena.journal import views as journal
from arena.journal.store import Store
from arena.league.protocol.state import Round, Window
from arena.league.readers import boards
from arena.league.readers.reader import LeagueReader
from arena.league.readers.status import status

_TEXT, _COUNT, _FLAG, _NUMBER = pa.string(), pa.int64(), pa.bool_(), pa.float64()
_TIME = pa.timestamp("us", "UTC")
_NESTED = ("season", "next", "amendments", "notes")  # of a window's status
_WHO = {"window_name": _TEXT, "name": _TEXT}
_ROW = {"rank": _COUNT, "eligible": _FLAG, "failed_gates": pa.list_(_TEXT), "score": _NUMBER}
_ROW |= {"place": _COUNT, "place_low": _COUNT, "place_high": _COUNT, "chance_first": _NUMBER}


@dataclass(frozen=True)
class View:
    about: str
    build: Callable[[Any], pa.Table]


def query(source: LeagueReader | Store, sql: str, seconds: float | None = None) -> pa.Table:
    """Run SQL on the views. With `seconds` it is stopped after that time, or at 2 GB.

    Raises:
        ValueError: If DuckDB refuses it.
    """
    # Building a view can mean reading every trajectory, so only those that it may use are built.
    views = JOURNAL_VIEWS if isinstance(source, Store) else VIEWS
    words = set(re.findall(r"\w+", sql.lower()))
    catalogue = words & {"show", "information_schema", "duckdb_tables", "duckdb_views"}
    settings = {"enable_external_access": False, "python_enable_replacements": False}
    with duckdb.connect() as database:
        for name in views.keys() if catalogue else views.keys() & words:
            database.register(name, views[name].build(source))
        database.execute("SET TimeZone = 'UTC'; SET temp_directory = ''")
        if seconds:
            database.execute("SET memory_limit = '2GB'")
        for name, value in {**settings, "lock_configuration": True}.items():
            database.execute(f"SET {name} = {value}")
        alarm = Timer(seconds or 0, database.interrupt)
        try:
            if seconds:
                alarm.start()
            result = database.sql(sql)
            return pa.table({}) if result is None else _plain(result)
        except duckdb.Error as error:
            hint = f"\nThe views are {', '.join(views)}." * isinstance(
                error, duckdb.CatalogException
            )
            raise ValueError(f"{error}{hint}") from None
        finally:
            alarm.cancel()


def _plain(result: duckdb.DuckDBPyRelation) -> pa.Table:
    """Return a result that JSON can hold: no two columns share a name, and numbers are numbers."""
    table = result.to_arrow_table()
    names: list[str] = []
    for name in table.column_names:
        numbered = (f"{name}_{number}" for number in count(1))
        taken = {*names, *table.column_names}
        names.append(next(n for n in numbered if n not in taken) if name in names else name)
    return pa.Table.from_arrays(list(map(_without_decimals, table.columns)), names)


def _without_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """DuckDB gives a decimal for `1.5`, and for any sum of integers."""
    if not pa.types.is_decimal(column.type):
        return column
    with suppress(pa.ArrowInvalid):  # past 64 bits
        if column.type.scale == 0:
            return column.cast(_COUNT)
    return column.cast(_TEXT).cast(_NUMBER)  # the direct cast does not give the nearest double


def _windows(league: LeagueReader) -> pa.Table:
    rows = [
        {
            "window_name": row.pop("name"),
            **{key: value for key, value in row.items() if key not in _NESTED},
            "deadline": window.terms.deadline,
            "opened": window.opened.time,
            "closed": window.closed.time if window.closed else None,
            "rules": window.rules.model_dump_json(exclude_unset=True),
        }
        for row, window in zip(
            status(league)["windows"], league.state.windows.values(), strict=True
        )
    ]
    known = {"window_name": _TEXT, "track": _TEXT, "stage": _TEXT, "evidence": _TEXT}
    return from_rows(rows, **known, opened=_TIME, deadline=_TIME, closed=_TIME)


def _commitments(league: LeagueReader) -> pa.Table:
    rows = [
        {
            "seq": logged.seq,
            "time": logged.time,
            "window_name": window.name,
            **logged.event.model_dump(exclude={"window", "signature", "carry"}),
            "carried": logged.event.window != window.name,
            "replaced": window.entries[logged.event.name].seq != logged.seq,
            "revealed": logged.seq in window.revealed,
        }
        for window in league.state.windows.values()
        for logged in window.commitments
    ]
    return from_rows(rows, seq=_COUNT, time=_TIME, **_WHO, trials=_COUNT)


def _trials(league: LeagueReader) -> pa.Table:
    rows = []
    for window in league.state.windows.values():
        made = Counter(logged.event.name for logged in window.commitments)
        scores = window.final.scores if window.final else {}
        rows += [
            {
                "window_name": window.name,
                "name": name,
                "commitments": made[name],
                "declared": logged.event.trials,
                "league_commitments": window.trials if window.closed else league.state.trials,
                "trials": scores[name].event.row.get("trials") if name in scores else None,
            }
            for name, logged in window.entries.items()
        ]
    counts = dict.fromkeys(("commitments", "declared", "league_commitments", "trials"), _COUNT)
    return from_rows(rows, **_WHO, **counts)


def _decisions(league: LeagueReader) -> pa.Table:
    return _stacked(
        [
            _labelled(window, name, window.track.decisions(trajectory))
            for window, round_ in _current(league)
            for name, trajectory in league.trajectories(window, round_)
        ]
    )


def _returns(league: LeagueReader) -> pa.Table:
    return _stacked(
        [
            _labelled(window, name, outcome)
            for window, round_ in _current(league)
            for name, outcome in league.outcomes(window, round_).items()
        ]
    )


def _scores(league: LeagueReader) -> pa.Table:
    rows = [
        {"seq": logged.seq, "window_name": window.name, "version": version, **logged.event.row}
        for window in league.state.windows.values()
        for version, round_ in enumerate(window.published, 1)
        for logged in round_.scores.values()
    ]
    return from_rows(rows, seq=_COUNT, **_WHO, version=_COUNT, **_ROW)


def _leaderboard(league: LeagueReader) -> pa.Table:
    shown = [boards.board(league, window.name) for window, _ in _current(league)]
    rows = [
        {"window_name": board.windows[0], "evidence": board.evidence, "interim": board.interim}
        | row
        for board in shown
        for row in board.rows
    ]
    return from_rows(rows, **_WHO, **_ROW, evidence=_TEXT)


def _standings(league: LeagueReader) -> pa.Table:
    rows = [
        {"track": league.state.windows[board.windows[0]].rules.track, "evidence": board.evidence}
        | row
        for board in boards.standings(league)
        for row in board.rows
    ]
    return from_rows(rows, track=_TEXT, evidence=_TEXT, name=_TEXT, **_ROW)


VIEWS = {
    "events": View("the ledger, as stored", lambda league: league.log.table()),
    "windows": View("each window's stage, evidence, times and rules", _windows),
    "commitments": View("every commitment, replaced and unrevealed ones too", _commitments),
    "trials": View("what each entry's trial count is made of", _trials),
    "decisions": View("the trajectories behind each window's latest board", _decisions),
    "returns": View("their outcomes: in bar trading, a row for each seed and bar", _returns),
    "scores": View("every signed row, of every version of a board", _scores),
    "leaderboard": View("each window's latest board, with diagnostics and reasons", _leaderboard),
    "standings": View("the boards that pool windows", _standings),
}
JOURNAL_VIEWS = {
    "events": View("every ledger, as stored", journal.events),
    "runs": View("each run, with its parameters as JSON and its figures", journal.runs),
    "returns": View("each run's return and edge, bar by bar", journal.returns),
}


def _current(league: LeagueReader) -> Iterator[tuple[Window, Round]]:
    for window in league.state.windows.values():
        if window.published and not window.cancelled:
            yield window, window.published[-1]


def _labelled(window: Window, name: str, table: pa.Table) -> pa.Table:
    for index, (column, value) in enumerate(zip(_WHO, (window.name, name), strict=True)):
        table = table.add_column(index, column, pa.repeat(value, table.num_rows))
    return table


def _stacked(parts: list[pa.Table]) -> pa.Table:
    return pa.concat_tables([from_rows([], **_WHO), *parts], promote_options="permissive")
