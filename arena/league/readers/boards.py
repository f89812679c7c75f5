"""A league's boards and standings, rebuilt from the log and its blobs."""

from collections.abc import Iterator, Sequence

from arena.contest.boards import Board, present
from arena.core.models import Json
from arena.league.protocol import events as ev
from arena.league.protocol import judging
from arena.league.protocol.claims import timely_witnesses
from arena.league.protocol.standings import Pool, in_turn, pools
from arena.league.protocol.state import Member, State
from arena.league.protocol.window import Round, Window
from arena.league.readers import copies, notes
from arena.league.readers.reader import LeagueReader
from arena.scoring import places
from arena.scoring.field import Scores
from arena.sim.wording import counted


def board(league: LeagueReader, window: str | None = None, version: int | None = None) -> Board:
    """Return a window's board: by default the latest version, of the latest window with one.

    Interim boards and corrections are versions, counted from 1.
    """
    chosen = league.state.window(window) if window else _latest_scored(league.state)
    versions = chosen.published
    if not versions:
        raise ValueError(f"window {chosen.name} has no board yet: `arena status` says what is due")
    if version is not None and not 1 <= version <= len(versions):
        raise ValueError(f"window {chosen.name} has versions 1 to {len(versions)} of its board")
    round_ = versions[(version or 0) - 1]
    assert round_.board
    published, revealed = round_.board.event, round_.data.event
    scores = Scores([round_.scores[name].event.row for name in published.order], published.summary)
    if (results := league.table(chosen, published.results)) is not None:
        scores = judging.released_scores(results)
    track, rules = chosen.track, chosen.track_rules
    field = None
    if not chosen.withheld:
        field = judging.field_of(chosen, round_, league.outcomes(chosen, round_))
    flags = copies.near_copies(league, chosen, round_, field) if field else {}
    rows = copies.flagged(present(track, rules, field, scores), flags)
    rows = _with_unrevealed(rows, [Member(chosen, round_)])
    return Board(
        track,
        rules,
        field,
        published.evidence,
        _voided(rows) if chosen.cancelled else rows,
        scores.summary,
        title=f"Window {chosen.name} {notes.subject(chosen, round_)}",
        data=revealed.source.name,
        windows=(chosen.name,),
        interim=revealed.interim,
        caveats=[
            *_caveats(league.state, chosen, round_),
            *(track.caveats(field) if field else ()),
            *copies.caveats(chosen, flags),
        ],
    )


def standings(league: LeagueReader) -> list[Board]:
    """Return a pooled board for each track and kind of evidence.

    Left out are windows that were cancelled, are still withheld, or ran on untradable data.
    """
    return [_pooled(league, pool) for pool in pools(league.state)]


def _latest_scored(state: State) -> Window:
    scored = [window for window in state.windows.values() if window.published]
    if not scored:
        raise ValueError("no window has a board yet: `arena status` says what is due")
    return next((window for window in reversed(scored) if not window.cancelled), scored[-1])


def _pooled(league: LeagueReader, pool: Pool) -> Board:
    field, group = pool.field(league.outcomes), pool.members
    if pool.signed:
        scores = judging.released_scores(league.public_table(pool.signed.results))
    else:
        scores = pool.score(field)
    caveats = [caveat for member in in_turn(group) for caveat in _doubts(league.state, *member)]
    caveats += [*_left_out(league.state, group), *_footing(pool)]
    return Board(
        pool.track,
        pool.rules,
        field,
        field.evidence,
        _with_unrevealed(present(pool.track, pool.rules, field, scores), group),
        scores.summary,
        title=f"Standings: {pool.name}",
        windows=tuple(window.name for window, _ in group),
        caveats=list(dict.fromkeys([*caveats, *pool.track.caveats(field)])),
    )


def _with_unrevealed(rows: Sequence[Json], members: Sequence[Member]) -> list[Json]:
    """A signed row names a provenance even for an entry that nobody has seen."""
    unseen = {name for window, round_ in in_turn(members) for name in window.field_in(round_)}
    unseen -= {name for window, _ in in_turn(members) for name in window.reveals}
    return [
        row | {"provenance": "never revealed"} if row["name"] in unseen else row for row in rows
    ]


def _voided(rows: Sequence[Json]) -> list[Json]:
    """Take back the places signed before a cancellation, and the order that tells them."""
    voided = [
        row | {key: None for key in ("rank", *places.KEYS) if key in row} | {"eligible": False}
        for row in rows
    ]
    return sorted(voided, key=lambda row: (row["role"] != "entrant", row["name"].lower()))


def _footing(pool: Pool) -> Iterator[str]:
    if pool.track.method == 1:
        yield "Standings of method 1 are not signed, and follow the rules of their latest window."
        return
    if pool.due:
        yield "The host has yet to sign these standings, with `arena advance`."
    if any(window.track_rules != pool.rules for window, _ in pool.members):
        yield f"The windows' rules differ: these standings keep those of window {pool.rules_from}."


def _left_out(state: State, group: Sequence[Member]) -> Iterator[str]:
    """Name the like windows that the host kept out of a pool, perhaps knowing how they went."""
    latest, pool = group[-1].window, group[-1].pool
    pooled = {window.name for window, _ in group}
    for window in state.windows.values():
        evidence = (window.final.data.event if window.final else window).evidence
        alike = (window.rules.track, evidence) == pool
        if alike and window.name not in pooled and (why := _why_left_out(window, latest)):
            yield f"Window {window.name} is left out: {why}"
        opened_as = window.rules.track, window.terms.evidence
        if opened_as == pool and evidence == "backtest" and not alike and window.entries:
            yield f"Window {window.name} is left out: the host revealed it as a backtest."


def _why_left_out(window: Window, latest: Window) -> str | None:
    if not window.entries:
        return None
    if window.cancelled:
        return f"it was cancelled ({window.cancelled.event.reason})."
    if not window.final:
        overtaken = window.opened.seq < latest.opened.seq
        return "it has no final board, though a later window has." if overtaken else None
    return "its results are withheld." if window.withheld else "its data is marked untradable."


def _caveats(state: State, window: Window, round_: Round) -> Iterator[str]:
    revealed = round_.data.event
    if window.cancelled:
        yield f"This window was cancelled: {window.cancelled.event.reason}"
    yield from notes.of_round(window, round_)
    if revealed.interim and not window.cancelled:
        yield "Interim: the window is still running, and this board decides nothing."
    if round_ is not window.published[-1]:
        yield "A later version of this board replaces it."
    if window.withheld:
        yield "Data and raw results are withheld until the host retires this window."
    elif not window.blob_of(revealed.data):
        yield "Only the data's hash is public: a verifier needs a copy of the data."
    if not revealed.source.tradable:
        yield "Nobody could have traded at these prices, so nothing is certified."
    yield from _doubts(state, window, round_)


def _doubts(state: State, window: Window, round_: Round) -> Iterator[str]:
    """Yield what weakens a round's evidence, and so also that of standings that pool it."""
    revealed, plan = round_.data.event, window.rules.forward
    if revealed.source.origin == "generated":
        yield "The market is synthetic: skill here says nothing about real prices."
    elif revealed.evidence == "sealed" and window.is_forward:
        yield "The opening did not fix source, symbols and span: the host chose after the close."
    elif revealed.evidence == "sealed":
        yield "Sealed on the host's word that the data was private."
    if revealed.evidence == "forward":
        if witnesses := ", ".join(timely_witnesses(state, window)):
            yield (
                f"Forward, and cosigned in time by {witnesses}. The host named these witnesses: "
                "to rely on them, bring their keys to `arena verify --witness`."
            )
        else:
            yield "Forward by the host's clock."
        if not (window.season or (plan.symbols and plan.bars)):  # under method 1
            yield "The opening did not fix both symbols and span: the host chose after the close."
        elif window.season and not window.season.source:
            yield "The opening named no source: compare the prices with `arena verify --data`."
    if window.rehearsal:
        yield "A rehearsal on past prices, with a made-up clock: it decides nothing."
    if unrun := notes.given_up(round_):
        yield f"In window {window.name} the host gave up running {', '.join(unrun)}."
    if revealed.gaps:
        yield f"Scheduled bars of window {window.name} are missing: {revealed.gaps}"
    earlier = [r for r in window.rounds if r.data.seq < round_.data.seq] if window.season else []
    for event in (each.data.event for each in (*earlier, round_)):
        if isinstance(event, ev.DataCorrected):
            yield f"The data of window {window.name} was corrected: {event.reason}"
    if count := sum(each.logged.seq < round_.data.seq for each in window.amendments):
        yield f"Window {window.name} has {counted(count, 'amendment')}, which `arena status` lists."
