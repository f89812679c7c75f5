"""The tables that SQL sees of a league or a journal."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from arena.contest.holdings import HOLDINGS
from arena.core.tables import from_rows
from arena.journal import views as journal
from arena.league.protocol.window import Round, Window
from arena.league.readers import boards, history, holdings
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
    build: Callable[[Any], pa.Table | Iterator[pa.Table]]  # a large one comes in parts
    cut: Callable[[pa.Table], pa.Table] = lambda table: table


def parts_of(views: Mapping[str, View], source: Any) -> Iterator[tuple[str, pa.Table]]:
    """Yield the views' parts, each with its view's name. Neighbours with one `build` share it."""
    for build, group in groupby(views.items(), key=lambda item: item[1].build):
        made, sharing = build(source), dict(group)
        for part in [made] if isinstance(made, pa.Table) else made:
            yield from ((name, view.cut(part)) for name, view in sharing.items())


def joined(parts: Iterable[pa.Table]) -> pa.Table:
    """Return one table with the columns of all the parts, since tracks differ in theirs."""
    return pa.concat_tables(parts, promote_options="permissive")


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
        so_far = window.trials if window.closed else league.state.trials_for(window)
        scores = window.final.scores if window.final else {}
        rows += [
            {
                "window_name": window.name,
                "name": name,
                "commitments": made[name],
                "declared": logged.event.trials,
                "league_commitments": so_far,
                "trials": scores[name].event.row.get("trials") if name in scores else None,
            }
            for name, logged in window.entries.items()
        ]
    counts = dict.fromkeys(("commitments", "declared", "league_commitments", "trials"), _COUNT)
    return from_rows(rows, **_WHO, **counts)


def _decisions(league: LeagueReader) -> Iterator[pa.Table]:
    yield from_rows([], **_WHO)
    for window, round_ in _current(league):
        for name, trajectory in league.trajectories(window, round_):
            yield _labelled(window, name, window.track.decisions(trajectory))


def _returns(league: LeagueReader) -> Iterator[pa.Table]:
    yield from_rows([], **_WHO)
    for window, round_ in _current(league):
        for name, outcome in league.outcomes(window, round_).items():
            yield _labelled(window, name, outcome)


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


def _standings_history(league: LeagueReader) -> pa.Table:
    rows = [
        {
            "window_name": past.window,
            "track": past.track,
            "evidence": past.evidence,
            "version": version,
            "time": past.time,
            "published": past.published,
            "interim": past.interim,
            **{key: row.get(key) for key in ("name", "role", *_ROW)},
        }
        for boards_ in history.histories(league)
        for version, past in enumerate(boards_, 1)
        for row in past.rows
    ]
    when = {"version": _COUNT, "time": _TIME, "published": _TIME, "interim": _FLAG}
    return from_rows(rows, **_WHO, track=_TEXT, evidence=_TEXT, **when, role=_TEXT, **_ROW)


def _prices(league: LeagueReader) -> Iterator[pa.Table]:
    floats = dict.fromkeys(("close", "open", "dividend", "delisting_return"), _NUMBER)
    yield from_rows([], window_name=_TEXT, time=_TIME, symbol=_TEXT, **floats)
    for window, _ in _current(league):
        if (table := holdings.prices(league, window)) is not None:
            yield _in_window(window, table)


def _holdings(league: LeagueReader) -> Iterator[pa.Table]:
    yield HOLDINGS.insert(0, pa.field("window_name", _TEXT)).empty_table()
    for window, _ in _current(league):
        yield from (_in_window(window, table) for table in holdings.holdings(league, window))


def _positions(rows: pa.Table) -> pa.Table:
    return rows.select([*_WHO, "seed", "time", "symbol", "weight"]).filter(pc.field("weight") != 0)


def _fills(rows: pa.Table) -> pa.Table:
    return rows.drop_columns("weight").filter(pc.field("traded") != 0)


VIEWS = {
    "events": View("the ledger, as stored", lambda league: league.log.table()),
    "windows": View("each window's stage, evidence, times and rules", _windows),
    "commitments": View("every commitment, replaced and unrevealed ones too", _commitments),
    "trials": View("what each entry's trial count is made of", _trials),
    "decisions": View("the trajectories behind each window's latest board", _decisions),
    "returns": View("their outcomes: in bar trading, a row for each seed and bar", _returns),
    "prices": View("the public bars that they were scored on", _prices),
    "positions": View("what each run held at each close, by replay", _holdings, _positions),
    "fills": View("each trade and its cost, as shares of equity", _holdings, _fills),
    "scores": View("every signed row, of every version of a board", _scores),
    "leaderboard": View("each window's latest board, with diagnostics and reasons", _leaderboard),
    "standings": View("the boards that pool windows", _standings),
    "standings_history": View("each place on every board so far", _standings_history),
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
    return _in_window(window, table.add_column(0, "name", pa.repeat(name, table.num_rows)))


def _in_window(window: Window, table: pa.Table) -> pa.Table:
    return table.add_column(0, "window_name", pa.repeat(window.name, table.num_rows))
