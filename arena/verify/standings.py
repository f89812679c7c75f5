"""Score signed standings again, from outcomes that the replay of each window has checked."""

from arena.core import tables
from arena.league.protocol import events as ev
from arena.league.protocol import judging
from arena.league.protocol.standings import pool_signed_by, pools
from arena.league.protocol.state import State
from arena.league.readers.reader import LeagueReader
from arena.verify.replay import difference
from arena.verify.report import Report, blaming

# Each version pools every window before it, so all of them would take quadratic time.
SUPERSEDED_WINDOWS = 50


def check_standings(league: LeagueReader, state: State, report: Report, every: bool) -> None:
    """Check the latest of each, and earlier versions as far back as is quick, or `every` one."""
    chosen, skipped = [], 0
    for standings in state.standings.values():
        pooled = 0
        for logged in reversed(standings.published):
            if logged.seq < report.resumed_from:
                break
            pooled += 0 if logged is standings.published[-1] else len(logged.event.boards)
            if every or pooled <= SUPERSEDED_WINDOWS:
                chosen.append(logged)
            else:
                skipped += 1
    for logged in sorted(chosen, key=lambda logged: logged.seq):
        with blaming(logged):
            _check(league, state, logged.event)
        report.standings += 1
    if skipped:
        report.unchecked.append(
            f"{skipped:,} standings that later ones replace were not scored again: "
            "add --rerun, without --resume."
        )


def unsigned_standings(state: State) -> list[str]:
    return [
        f"The host has yet to sign the standings of the {pool.name}."
        for pool in pools(state)
        if pool.due
    ]


def _check(league: LeagueReader, state: State, event: ev.StandingsPublished) -> None:
    signed, pool = league.public_table(event.results), pool_signed_by(state, event)
    if tables.digest(signed) != event.results.digest:
        raise ValueError(f"blob {event.results.blob} does not hold the table it names")
    scores = pool.score(pool.field(league.outcomes))
    if tables.digest(judging.results_table(scores)) == event.results.digest:
        return
    claimed = judging.released_scores(signed)
    for theirs, ours in zip(claimed.rows, scores.rows, strict=False):
        if theirs != ours:
            raise ValueError(f"the row of {ours['name']}: {difference(theirs, ours)}")
    raise ValueError("its rows or its summary are not those of the replay")
